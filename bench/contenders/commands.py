"""Whole commands: from a text file to a saved model."""

import json
import subprocess
import time
from dataclasses import dataclass

import numpy as np

from bench import paths
from bench.contenders import Run, Solve
from bench.problem import Problem

MODEL = paths.CACHE / "command.model"


def run_command(*command: object) -> tuple[float, int]:
    """Wall time and peak resident bytes.

    GNU time reads the peak, because a direct child of Python would inherit Python's own.
    """
    MODEL.unlink(missing_ok=True)
    start = time.perf_counter()
    finished = subprocess.run(
        ["time", "--format=%M", *map(str, command)], capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if finished.returncode != 0:
        raise RuntimeError(finished.stderr)
    return seconds, 1024 * int(finished.stderr.split()[-1])


@dataclass(frozen=True)
class SteadfitCommand:
    more: tuple[object, ...] = ()
    setting: str = "--tol"  # the option that a solve's number goes to
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        options = ("--loss", problem.loss, "--lambda", problem.penalty, "--no-intercept")
        command = (paths.PROGRAM, "fit", problem.text(), *options, *self.more, "-o", MODEL)

        def solve(tolerance: float) -> Run:
            seconds, peak = run_command(*command, self.setting, tolerance)
            shown = subprocess.check_output([paths.PROGRAM, "show", MODEL, "--json"])
            return Run(seconds, np.array(json.loads(shown)["weights"]), peak)

        return solve


@dataclass(frozen=True)
class LiblinearCommand:
    solver: int

    @property
    def name(self) -> str:
        return f"liblinear-train -s {self.solver}"

    def prepare(self, problem: Problem) -> Solve:
        command = ("liblinear-train", "-q", "-s", self.solver, "-c", problem.c())
        text = problem.text()

        def solve(tolerance: float) -> Run:
            seconds, peak = run_command(*command, "-e", tolerance, text, MODEL)
            header, weights = MODEL.read_text().split("\nw\n")
            first_label = float(header.split("\nlabel ")[1].split()[0])
            return Run(seconds, first_label * np.array(weights.split(), float), peak)

        return solve
