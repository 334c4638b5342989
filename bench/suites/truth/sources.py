"""Populations: each deals training samples, and the many rows on which a model's truth is known."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench import datasets
from bench.datasets import Vector


@dataclass(frozen=True, eq=False)
class Rows:
    x: NDArray[np.float64]
    y: Vector
    groups: NDArray[np.int64] | None = None

    def take(self, chosen: NDArray[Any]) -> "Rows":
        groups = None if self.groups is None else self.groups[chosen]
        return Rows(self.x[chosen], self.y[chosen], groups)


@dataclass(frozen=True)
class Deal:
    train: Rows
    test: Rows  # as many again, for `eval`
    population: Rows
    unseen: NDArray[np.bool_] | slice  # those of the population that are not in `train`


class Source(Protocol):
    def deal(self, rows: int, random: Generator) -> Deal: ...


# ---- Simulated: from each row's signal to its target

Target = Callable[[Vector, Generator], Vector]


def normal(signal: Vector, random: Generator) -> Vector:
    return signal + random.normal(size=len(signal))


def uneven(signal: Vector, random: Generator) -> Vector:
    return signal + random.normal(size=len(signal)) * np.where(signal > 0, 1.3, 0.7)


def student(freedom: float) -> Target:
    return lambda signal, random: signal + random.standard_t(freedom, len(signal))


def prices(spread: float) -> Target:
    return lambda signal, random: np.exp(spread * normal(signal, random))


def blunders(signal: Vector, random: Generator) -> Vector:
    """One row in a hundred has twenty times the noise."""
    size = len(signal)
    return signal + random.normal(size=size) * np.where(random.random(size) < 0.01, 20, 1)


def two_classes(shift: float = 0) -> Target:
    return lambda signal, random: (signal + shift > random.logistic(size=len(signal))).astype(float)


def three_classes(signal: Vector, random: Generator) -> Vector:
    utilities = np.outer(signal, [-1, 0, 1]) + random.gumbel(size=(len(signal), 3))
    return np.asarray(utilities.argmax(axis=1), float)


def counts(shift: float) -> Target:
    return lambda signal, random: random.poisson(np.exp(signal + shift)).astype(float)


def amounts(signal: Vector, random: Generator) -> Vector:
    return random.gamma(2, np.exp(signal) / 2)


def claims(signal: Vector, random: Generator) -> Vector:
    return random.gamma(random.poisson(np.exp(signal)), 1)


@dataclass(frozen=True)
class Simulated:
    """Normal columns, of which the first five carry a signal of this standard deviation."""

    target: Target
    columns: int = 10
    signal: float = 1
    group_rows: int = 0  # on average; the sizes are uneven
    group_effect: float = 0  # the standard deviation of what a group adds to the signal
    skewed: bool = False  # the columns are log-normal, and the signal is of their logarithms
    bent: bool = False  # the signal is a wave, a product and a slope
    rounded: bool = False  # to whole numbers, so that rows repeat by chance
    codes: int = 0  # a last column numbers so many shops, which make no difference
    population: int = 20_000

    def draw(self, rows: int, random: Generator) -> Rows:
        x = random.normal(size=(rows, self.columns))
        groups, effects = None, np.zeros(rows)
        if self.group_rows:
            count = rows // self.group_rows
            sizes = np.resize([1, 2, 3], count)
            groups = random.choice(count, rows, p=sizes / sizes.sum())
            x = (x + random.normal(size=(count, self.columns))[groups]) / math.sqrt(2)
            effects = self.group_effect * random.normal(size=count)[groups]
        x = x.round() if self.rounded else x
        signal = x[:, :5].sum(axis=1) * self.signal / math.sqrt(min(self.columns, 5))
        if self.bent:
            signal = (np.sin(2 * x[:, 0]) + (x[:, 1] * x[:, 2] + x[:, 3]) / 2) * self.signal
        if self.codes:
            x = np.column_stack([x, random.integers(self.codes, size=rows)])
        return Rows(np.exp(x) if self.skewed else x, self.target(signal + effects, random), groups)

    def deal(self, rows: int, random: Generator) -> Deal:
        train, test = self.draw(rows, random), self.draw(rows, random)
        return Deal(train, test, _population(self, max(self.population, 30 * rows)), slice(None))


@lru_cache(maxsize=1)
def _population(source: Simulated, rows: int) -> Rows:
    """Its groups are small, so that it has many."""
    apart = replace(source, group_rows=min(source.group_rows, 1))
    return replace(apart.draw(rows, np.random.default_rng(0)), groups=None)


# ---- Real


@lru_cache(maxsize=1)
def _table(name: str) -> Rows:
    x, y = datasets.arrays(name)
    return Rows(np.ascontiguousarray(x if isinstance(x, np.ndarray) else x.toarray()), y)


@dataclass(frozen=True)
class Subsampled:
    """Rows of a real table. The truth is the figure on all its other rows."""

    table: str

    def deal(self, rows: int, random: Generator) -> Deal:
        table = _table(self.table)
        chosen = random.choice(len(table.y), 2 * rows, replace=False)
        unseen = np.ones(len(table.y), bool)
        unseen[chosen[:rows]] = False
        return Deal(table.take(chosen[:rows]), table.take(chosen[rows:]), table, unseen)
