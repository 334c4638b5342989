"""A contender is one way to solve a problem: steadfit, or one solver of a peer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from bench.datasets import Vector
from bench.problem import Problem


@dataclass(frozen=True)
class Run:
    seconds: float
    weights: Vector
    peak_bytes: int | None = None


Solve: TypeAlias = Callable[[float], Run]


class Contender(Protocol):
    """Must pickle, since it runs in a process of its own."""

    @property
    def name(self) -> str: ...

    def prepare(self, problem: Problem) -> Solve:
        """Does the work that is not timed. The result takes the contender's own tolerance."""
        ...
