"""A contender is one way to solve a problem: steadfit, or one solver of a peer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

from bench.datasets import Vector
from bench.problem import Problem


@dataclass(frozen=True)
class Run:
    seconds: float
    weights: Vector
    peak_bytes: int | None = None  # of a whole command
    data_bytes: int | None = None  # of the rows in a layout of the contender's own
    growth_bytes: int = 0  # the worker measures it
    solver: dict[str, Any] = field(default_factory=dict)  # that part of steadfit's report

    def memory(self, problem: Problem) -> int:
        """A command's peak; or else the rows as the contender takes them, and what it adds."""
        return self.peak_bytes or (self.data_bytes or problem.data_bytes()) + self.growth_bytes


Solve: TypeAlias = Callable[[float], Run]


class Contender(Protocol):
    """Must pickle, since it runs in a process of its own."""

    @property
    def name(self) -> str: ...

    def prepare(self, problem: Problem) -> Solve:
        """Does the work that is not timed. The result takes the contender's own tolerance."""
        ...
