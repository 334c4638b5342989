"""Two ranks against one process, a thread each, by the program's own clock.

Two independent processes, side by side, show what the memory allows: the ceiling.
"""

import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from bench import datasets, generated, paths
from bench.table import Comparison, Timing

REPEATS = 5
TARGET = 1.7
AGREEMENT = 2e-6  # of two objectives that are each within the default tolerance

ON_THIS_MACHINE = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
TWO_RANKS = ["mpirun", "-n", "2", "--allow-run-as-root", "--bind-to", "none", *ON_THIS_MACHINE]


def text_of(name: str) -> Path:
    path = paths.CACHE / f"cluster-{name}.svm"
    if not path.exists():
        x, signal = generated.SETS[name]()
        values = x.data if scipy.sparse.issparse(x) else x
        values[:] = values.round(4)
        paths.CACHE.mkdir(parents=True, exist_ok=True)
        dump_svmlight_file(x, 2 * (signal > 0) - 1, f"{path}.partial", zero_based=False)
        Path(f"{path}.partial").replace(path)
    return path


def run_together(*commands: Sequence[object]) -> list[dict[str, Any]]:
    running = [
        subprocess.Popen(list(map(str, words)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        for words in commands
    ]
    return [json.loads(process.communicate()[0]) for process in running]


def seconds_of(reports: Sequence[dict[str, Any]]) -> float:
    seconds: list[float] = [own["seconds"]["read"] + own["seconds"]["fit"] for own in reports]
    return statistics.median(seconds)


@dataclass(frozen=True)
class Sharing:
    name: str
    work: str
    data: str
    from_text: bool
    options: str

    def source(self) -> Path:
        return text_of(self.data).with_suffix(".svm" if self.from_text else ".cache")

    def prepare(self) -> None:
        if not shutil.which("mpirun") or not paths.PROGRAM.with_name("steadfit-mpi.so").exists():
            raise datasets.MissingDataError("the build has no MPI")
        if len(os.sched_getaffinity(0)) < 2:
            raise datasets.MissingDataError("there is one CPU")
        if not self.from_text:
            convert = [paths.PROGRAM, "convert", text_of(self.data), "-o", self.source()]
            subprocess.run(list(map(str, convert)), check=True, stdout=subprocess.DEVNULL)

    def command(self) -> list[object]:
        return [paths.PROGRAM, "fit", self.source(), "--threads=1", "--json", *self.options.split()]

    def time_ours(self) -> Timing:
        self.prepare()
        return self.compare().ours

    def compare(self) -> Comparison:
        fit = self.command()
        one, two, both = [], [], []
        for _ in range(REPEATS):
            one += run_together(fit)
            two += run_together([*TWO_RANKS, *fit])
            both += run_together(fit, fit)
        gap = abs(two[0]["objective"] / one[0]["objective"] - 1)
        exchanged = two[0]["cluster"]
        work = f"{self.work}: {exchanged['rounds']} rounds, {exchanged['bytes'] / 1e6:.2g} MB"
        ceiling = 2 * seconds_of(one) / seconds_of(both)
        alone = f"one process, {one[0]['solver']['method']}; ceiling {ceiling:.1f}x"
        return Comparison(
            work,
            Timing("two ranks", seconds_of(two), gap, gap <= AGREEMENT),
            Timing(alone, seconds_of(one), 0, True),
            TARGET,
        )


ROWS = [
    Sharing("dense-text", "dense, text", "tall", True, "--lambda 1e-5"),
    Sharing("dense-cache", "dense, cache", "tall", False, "--lambda 1e-5"),
    Sharing("dense-tuned", "dense, cache, tuned", "tall", False, ""),
    Sharing("dense-lasso", "dense, cache, lasso", "tall", False, "--l1 1e-3"),
    Sharing("sparse-text", "sparse, text", "clicks", True, "--lambda 1e-5"),
    Sharing("sparse-cache", "sparse, cache", "clicks", False, "--lambda 1e-5"),
    Sharing(
        "sparse-same-method",
        "sparse, cache, newton-cg",
        "clicks",
        False,
        "--lambda 1e-5 --method newton-cg",
    ),
]
