"""Generated tables of about 200 MB, and small public ones, as plain CSV files."""

import lzma
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from bench import paths
from bench.datasets import MissingDataError

ROWS_PER_PART = 100_000


def _outcome(random: np.random.Generator, score: np.ndarray) -> np.ndarray:
    return np.asarray(score + random.logistic(size=len(score)) > 0, dtype=int)


def numeric_part(random: np.random.Generator, first: int) -> pl.DataFrame:
    """49 measurements with four to six decimals, on scales from 1 to 100."""
    del first
    x = random.normal(size=(ROWS_PER_PART, 49))
    columns = {f"x{j}": np.round(x[:, j] * 10 ** (j % 3), 6 - j % 3) for j in range(49)}
    return pl.DataFrame(columns | {"y": _outcome(random, x @ np.cos(np.arange(49)) / 3)})


def mixed_part(random: np.random.Generator, first: int) -> pl.DataFrame:
    """A counter, quoted names, dates, four categories, and six numbers, two of them with gaps."""
    rows = ROWS_PER_PART
    counter = np.arange(first, first + rows) + 1
    x = random.normal(size=(rows, 6))
    columns: dict[str, object] = {
        "id": counter,
        "name": [f"Person{k * 7919 % 10_000_019}, A. B." for k in counter],
        "date": np.datetime64("2020-01-01") + random.integers(1500, size=rows),
    }
    score = x @ np.cos(np.arange(6)) / 2
    for name, levels in {"plan": 2, "channel": 8, "region": 50, "city": 500}.items():
        codes = (levels * random.random(rows) ** 2).astype(int)
        columns[name] = np.char.add(f"{name}-", codes.astype(str))
        score += np.sin(codes) / 2
    for j in range(6):
        values = np.round(50 + 10 * x[:, j], j % 4)
        columns[f"x{j}"] = np.where(random.random(rows) < 0.05 * (j < 2), np.nan, values)
    return pl.DataFrame(columns | {"y": _outcome(random, score)}).fill_nan(None)


@dataclass(frozen=True)
class Generated:
    name: str
    part: Callable[[np.random.Generator, int], pl.DataFrame]
    megabytes: int
    target = "y"

    def path(self) -> Path:
        path = paths.CACHE / f"{self.name}-{self.megabytes}.csv"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            random = np.random.default_rng(0)
            with path.with_suffix(".part").open("wb", buffering=0) as file:
                first = 0
                while file.tell() < self.megabytes * 10**6:
                    file.write(
                        self.part(random, first).write_csv(include_header=first == 0).encode()
                    )
                    first += ROWS_PER_PART
            path.with_suffix(".part").rename(path)
        return path


@dataclass(frozen=True)
class Public:
    name: str
    target: str

    def path(self) -> Path:
        source = paths.SHARED_DATA / self.name
        if not source.exists():
            raise MissingDataError(f"{source} is missing")
        if source.suffix != ".xz":
            return source
        path = paths.CACHE / source.stem
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(lzma.decompress(source.read_bytes()))
        return path
