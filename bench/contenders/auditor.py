"""steadfit's side of the rows that tune or resample. Each run's weights end with the intercept."""

import json
import subprocess
from dataclasses import dataclass

import numpy as np

from bench import paths
from bench.contenders import Run, Solve
from bench.contenders.commands import MODEL, run_command
from bench.contenders.library import Library
from bench.problem import Problem


@dataclass(frozen=True)
class SteadfitCall:
    """The library's `fit` or `audit`. A problem without a penalty is tuned."""

    function: str
    resamples: int = 0
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        library = Library()
        x, y = problem.arrays()
        settings: dict[str, object] = {"loss": problem.loss, "lambda": problem.penalty or "auto"}
        if self.resamples:
            settings["bootstrap"] = self.resamples
        return lambda _: library.fit(x, y, settings, self.function, with_intercept=True)


@dataclass(frozen=True)
class SteadfitTunedCommand:
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        command = (paths.PROGRAM, "fit", problem.text(), "--no-intercept", "-o", MODEL)

        def solve(_: float) -> Run:
            seconds, _peak = run_command(*command)
            shown = subprocess.check_output([paths.PROGRAM, "show", MODEL, "--json"])
            return Run(seconds, np.append(json.loads(shown)["weights"], 0))

        return solve
