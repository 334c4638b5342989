"""Tables: reading them, and the whole way from a file to a tuned model."""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from bench import paths
from bench.contenders import readers
from bench.table import Comparison, Timing
from bench.tables import Generated, Public, mixed_part, numeric_part

NUMERIC = Generated("numeric", numeric_part, 200)
MIXED = Generated("mixed", mixed_part, 200)
LOSS_TOLERANCE = 0.01
PIPELINES: dict[str, tuple[readers.Contender, readers.Contender]] = {
    "file": (readers.steadfit_command, readers.scikit_pipeline),
    "frame": (readers.steadfit_on_frame, partial(readers.scikit_pipeline, from_frame=True)),
}
READERS = {
    "pandas": readers.pandas_reader,
    "pyarrow": readers.pyarrow_reader,
    "Polars": readers.polars_reader,
}


def _repeat(contender: readers.Contender, path: Path, target: str) -> tuple[float, float]:
    work = contender(path, target)
    seconds: list[float] = []
    result = None
    while not seconds or (sum(seconds) < 2 and len(seconds) < 15):
        result = None  # frees the last one, outside the clock
        start = time.perf_counter()
        result = work.run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), work.judge(result)


def measure(contender: readers.Contender, path: Path, target: str) -> tuple[float, float]:
    """The median time in a process of its own, and the figure that the result is judged by."""
    os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_repeat, contender, path, target).result()


@dataclass(frozen=True)
class Reading:
    """Every reader must find the same number of rows."""

    table: Generated

    @property
    def name(self) -> str:
        return f"read-{self.table.name}"

    def prepare(self) -> None:
        self.table.path()

    def _time(self, name: str, contender: readers.Contender) -> Timing:
        seconds, rows = measure(contender, self.table.path(), self.table.target)
        gap = abs(rows / (self.table.path().read_bytes().count(b"\n") - 1) - 1)
        return Timing(name, seconds, gap, accurate=gap == 0)

    def time_ours(self) -> Timing:
        return self._time("steadfit", readers.steadfit_reader)

    def compare(self) -> Comparison:
        work = f"read a {self.table.name} table, {self.table.path().stat().st_size / 1e6:.0f} MB"
        peers = [self._time(f"{name} {version(name)}", own) for name, own in READERS.items()]
        return Comparison(work, self.time_ours(), min(peers, key=lambda peer: peer.seconds), 2)


@dataclass(frozen=True)
class Pipeline:
    """Both learn from four rows in five. A gap is the excess over the better loss on the rest."""

    name: str
    table: Generated | Public
    source: str = "file"

    def _train_path(self) -> Path:
        train = paths.CACHE / f"{self.name}.train.csv"
        if not train.exists():
            header, *lines = self.table.path().read_bytes().splitlines(keepends=True)
            readers.test_path(train).write_bytes(header + b"".join(lines[4::5]))
            del lines[4::5]
            train.write_bytes(header + b"".join(lines))
        return train

    def prepare(self) -> None:
        self._train_path()

    def time_ours(self) -> Timing:
        seconds, _ = measure(PIPELINES[self.source][0], self._train_path(), self.table.target)
        return Timing("steadfit", seconds, 0, accurate=True)

    def compare(self) -> Comparison:
        ours, peer = (
            measure(contender, self._train_path(), self.table.target)
            for contender in PIPELINES[self.source]
        )
        best = min(ours[1], peer[1])
        ours_timing, peer_timing = (
            Timing(name, seconds, loss / best - 1, loss <= best * (1 + LOSS_TOLERANCE))
            for name, (seconds, loss) in (("steadfit", ours), ("pandas and scikit-learn", peer))
        )
        work = f"{self.source} to tuned model, {self.name.removeprefix('tune-')}"
        return Comparison(work, ours_timing, peer_timing, target=10)


ROWS = [
    Reading(NUMERIC),
    Reading(MIXED),
    Pipeline("tune-titanic", Public("titanic.csv", "Survived")),
    Pipeline("tune-california", Public("california_housing.csv.xz", "median_house_value")),
    Pipeline("tune-mixed", Generated("mixed", mixed_part, 10)),
    Pipeline("tune-numeric", NUMERIC),
    Pipeline("tune-million", Generated("mixed", mixed_part, 130), "frame"),
]
