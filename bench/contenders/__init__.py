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
    growth_bytes: int = 0  # the worker measures it
    solver: dict[str, Any] = field(default_factory=dict)  # that part of steadfit's report
    serial_share: float | None = None  # of steadfit's time, that on one thread

    def memory(self) -> int:
        """A command's peak; or else what the contender adds to the rows that it was given."""
        return self.peak_bytes or self.growth_bytes


Solve: TypeAlias = Callable[[float], Run]


class Contender(Protocol):
    """Must pickle, since it runs in a process of its own."""

    @property
    def name(self) -> str: ...

    def prepare(self, problem: Problem) -> Solve:
        """Does the work that is not timed. The result takes the contender's own tolerance."""
        ...
