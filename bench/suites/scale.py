"""Caches of 100 thousand to 10 million generated rows, and one of four times the memory allowed.

Each row compares steadfit with itself. The files are deleted as soon as they are measured.
"""

import json
import resource
import statistics
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench import paths
from bench.table import Comparison, Timing

PART = 20_000
SIZES = {"100k": 100_000, "1m": 1_000_000, "10m": 10_000_000}
FIT = ("--lambda", 1e-4)
BYTES_PER_ROW = 100  # the O(n) that a fit may take beside 1.2 times its matrix
PROGRAM_BYTES = 32e6
LIMIT = 320 << 20  # of which OpenBLAS reserves 256 MiB for one thread


def _labels(random: np.random.Generator, scores: Any) -> Any:
    return ord("0") + (scores + random.logistic(size=PART) > 0)


def _table(rows: int, width: int) -> Iterator[bytes]:
    random = np.random.default_rng(0)
    weights = (random.normal(size=width) / width**0.5).astype(np.float32)
    yield ",".join(["y", *(f"x{j}" for j in range(width))]).encode() + b"\n"
    for _ in range(rows // PART):
        x = random.integers(0, 10, (PART, width), np.uint8)
        text = np.full((PART, 2 * width + 2), ord(","), np.uint8)
        text[:, 0] = _labels(random, (x - np.float32(4.5)) @ weights)
        text[:, 2::2] = ord("0") + x
        text[:, -1] = ord("\n")
        yield text.tobytes()


def _libsvm(rows: int, width: int) -> Iterator[bytes]:
    """A row has one of each hundred columns."""
    random = np.random.default_rng(0)
    weights = random.normal(size=(width, 100)) / width**0.5 / 3
    line = ("0" + "".join(f" {k + 1:02}00:0" for k in range(width)) + "\n").encode()
    for _ in range(rows // PART):
        places = random.integers(0, 100, (PART, width), np.uint8)
        values = random.integers(1, 10, (PART, width), np.uint8)
        text = np.tile(np.frombuffer(line, np.uint8), (PART, 1))
        text[:, 0] = _labels(random, (weights[np.arange(width), places] * values).sum(axis=1))
        text[:, 4::7] += places // 10
        text[:, 5::7] += places % 10
        text[:, 7::7] += values
        yield text.tobytes()


@dataclass(frozen=True)
class Shape:
    name: str
    text: Callable[[int, int], Iterator[bytes]]
    width: int  # entries in a row
    entry_bytes: int
    reading: tuple[str, ...] = ()


DENSE = Shape("dense", _table, 16, 8, ("--target", "y"))
SPARSE = Shape("sparse", _libsvm, 10, 12)
WIDE = Shape("wide", _table, 500, 8, ("--target", "y"))


@dataclass(frozen=True)
class Measured:
    """Medians, of the seconds that the program reports and of its peak resident bytes."""

    read: float
    total: float
    peak: int
    report: dict[str, Any]


def _measure(repeats: int, *arguments: object, limit: int | None = None) -> Measured:
    def restrict() -> None:
        if limit is not None:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))

    command = ["time", "--format=%M", *map(str, arguments), "--json"]
    runs = [
        subprocess.run(command, capture_output=True, text=True, check=True, preexec_fn=restrict)
        for _ in range(repeats)
    ]
    reports = [json.loads(run.stdout) for run in runs]
    return Measured(
        statistics.median(report["seconds"]["read"] for report in reports),
        statistics.median(
            report["seconds"]["read"] + report["seconds"]["fit"] for report in reports
        ),
        1024 * statistics.median_high(int(run.stderr.split()[-1]) for run in runs),
        reports[0],
    )


@contextmanager
def _files(shape: Shape, rows: int) -> Iterator[tuple[Path, Path]]:
    paths.CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=paths.CACHE) as folder:
        with Path(folder, "text").open("wb") as text:
            text.writelines(shape.text(rows, shape.width))
        yield Path(folder, "text"), Path(folder, "cache")


@cache
def _steps(shape: Shape, size: str) -> dict[str, Measured]:
    rows = SIZES[size]
    repeats = {"100k": 9, "1m": 3, "10m": 1}[size]
    with _files(shape, rows) as (text, cached):
        convert = (paths.PROGRAM, "convert", text, *shape.reading, "-o", cached)
        return {
            "convert": _measure(repeats, *convert),
            "fit": _measure(repeats + 2, paths.PROGRAM, "fit", cached, *FIT),
            "text": _measure(repeats, paths.PROGRAM, "fit", text, *shape.reading, *FIT),
        }


class Unprepared(ABC):
    def prepare(self) -> None:  # noqa: B027
        """The files are too large to keep."""

    @abstractmethod
    def compare(self) -> Comparison: ...

    def time_ours(self) -> Timing:
        return self.compare().ours


class Level(Comparison):
    """Neither time may pass the other by more than the target, nor the memory its allowance."""

    def checks(self) -> dict[str, bool]:
        return super().checks() | {
            "time": max(self.ratio, 1 / self.ratio) <= self.target,
            "memory": self.ours.megabytes <= self.peer.megabytes,
        }


@dataclass(frozen=True)
class PerRow(Unprepared):
    """The time for a million rows, beside that of the size most unlike it, and the memory
    allowed."""

    step: str
    shape: Shape
    size: str

    @property
    def name(self) -> str:
        return f"{self.step}-{self.shape.name}-{self.size}"

    def compare(self) -> Comparison:
        ours = _steps(self.shape, self.size)[self.step]
        times = {n: _steps(self.shape, size)[self.step].total / n for size, n in SIZES.items()}
        rows = SIZES[self.size]
        other = max(times, key=lambda n: max(times[n] / times[rows], times[rows] / times[n]))
        matrix = rows * self.shape.width * self.shape.entry_bytes
        allowed = int(1.2 * matrix + BYTES_PER_ROW * rows + PROGRAM_BYTES)
        converged = ours.report.get("converged", True)
        return Level(
            f"{self.step}, {rows:,} {self.shape.name} rows, for each million, either way",
            Timing("steadfit", 1e6 * times[rows], 0, converged, ours.peak),
            Timing(f"at {other:,} rows", 1e6 * times[other], 0, True, allowed),
            target=1.3,
        )


@dataclass(frozen=True)
class Start(Unprepared):
    """Mapping and checking a cache, beside parsing its source. Both must give the same fit."""

    shape: Shape
    size: str

    @property
    def name(self) -> str:
        return f"start-{self.shape.name}-{self.size}"

    def compare(self) -> Comparison:
        cached, text = (_steps(self.shape, self.size)[step] for step in ("fit", "text"))
        gap = abs(cached.report["objective"] / text.report["objective"] - 1)
        return Comparison(
            f"start of a fit, {SIZES[self.size]:,} {self.shape.name} rows",
            Timing("steadfit", cached.read, gap, accurate=gap == 0),
            Timing("from the text", text.read, 0, accurate=True),
            target=2,
        )


class BeyondMemory(Unprepared):
    """The limit leaves the file in the page cache, so this is the cost of streaming without that
    of the disk."""

    name = "beyond-memory"

    def compare(self) -> Comparison:
        with _files(WIDE, 340_000) as (text, cached):
            _measure(1, paths.PROGRAM, "convert", text, *WIDE.reading, "-o", cached)
            fit = ("env", "OMP_NUM_THREADS=1", paths.PROGRAM, "fit", cached, *FIT)
            streamed, whole = _measure(3, *fit, limit=LIMIT), _measure(3, *fit)
            times = cached.stat().st_size / LIMIT
        gap = abs(streamed.report["objective"] / whole.report["objective"] - 1)
        return Comparison(
            f"fit, {times:.1f} times `ulimit -d`, one thread",
            Timing("steadfit", streamed.total, gap, gap == 0, streamed.peak),
            Timing("without the limit", whole.total, 0, True, whole.peak),
            target=0.5,
        )


ROWS = [
    *(
        PerRow(step, shape, size)
        for step in ("convert", "fit")
        for shape in (DENSE, SPARSE)
        for size in ("1m", "10m")
    ),
    *(Start(shape, size) for shape in (DENSE, SPARSE) for size in SIZES),
    BeyondMemory(),
]
