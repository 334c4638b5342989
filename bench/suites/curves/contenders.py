"""Each contender goes from a file to a tuned model, on one thread, and is timed by its CPU."""

import io
import json
import os
import resource
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bench import datasets, paths
from bench.contenders.commands import MODEL, run_command
from bench.suites.curves.tables import Table

SERVERS = paths.ROOT / "bench" / "served"
LONGEST_SECONDS = 60
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Outcome:
    """On one split."""

    seconds: float
    error: float | None  # None if it was stopped, so that its time is a lower bound
    megabytes: float | None = None
    expected_cut: float | None = None  # of the error by curves and pairs, as a plain fit reports it


@dataclass(frozen=True)
class Peer:
    name: str
    program: tuple[str | Path, ...]
    splits: int

    def _run(self, table: Table) -> list[Outcome]:
        folders = table.folders()[: self.splits]
        command = map(str, [*self.program, self.name, table.loss, LONGEST_SECONDS, *folders])
        done = subprocess.run(
            list(command), stdout=subprocess.PIPE, env=os.environ | ONE_THREAD, check=False
        )
        if done.returncode == -signal.SIGPROF:
            return [Outcome(LONGEST_SECONDS, None)]
        done.check_returncode()
        return [
            Outcome(float(seconds), table.error(folder, np.fromfile(folder / "predictions")))
            for folder, seconds in zip(folders, done.stdout.split(), strict=True)
        ]

    def run(self, table: Table) -> list[Outcome]:
        """Peers are slow, so their outcomes are kept."""
        outcomes: list[Outcome] = datasets.remembered(
            f"curves-{table.name}-{self.name}", lambda: self._run(table)
        )
        return outcomes


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _ask(*arguments: str | Path) -> bytes:
    return subprocess.check_output([paths.PROGRAM, *arguments], stderr=subprocess.DEVNULL)


@dataclass(frozen=True)
class Ours:
    name: str
    options: tuple[str, ...] = ()

    def _run_split(self, table: Table, folder: Path) -> Outcome:
        options = ["--target", "y", "--loss", table.loss, "--threads", "1", *self.options]
        options += ["--exposure", "exposure"] * (table.loss == "poisson")
        start = _seconds_of_children()
        _, peak = run_command(paths.PROGRAM, "fit", folder / "train.csv", *options, "-o", MODEL)
        seconds = _seconds_of_children() - start
        printed = pd.read_csv(io.BytesIO(_ask("predict", MODEL, folder / "test.csv")))
        predictions = printed["probability_1" if table.loss == "logistic" else "prediction"]
        cut = json.loads(_ask("show", MODEL, "--json"))["training"].get("curves_would_cut")
        return Outcome(seconds, table.error(folder, predictions.to_numpy()), peak / 1e6, cut)

    def run(self, table: Table) -> list[Outcome]:
        return [self._run_split(table, folder) for folder in table.folders()]


LINEAR = Ours("linear")
CURVES = Ours("curves", ("--curves", "auto"))
PAIRS = Ours("pairs", ("--curves", "auto", "--pairs", "auto"))
TREES = Peer("trees", (sys.executable, SERVERS / "curved.py"), 5)
EBM = Peer("ebm", (sys.executable, SERVERS / "curved.py"), 1)
BAM = Peer("bam", ("Rscript", SERVERS / "curved.R"), 5)
PYGAM = Peer("pygam", (paths.CACHE / "pygam-venv" / "bin" / "python", SERVERS / "curved.py"), 1)
