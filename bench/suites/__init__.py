"""Each module here is a suite: a list named ROWS."""

import importlib
import pkgutil
from typing import Any, Protocol, runtime_checkable

from bench.table import Timing


class Result(Protocol):
    """Its `str` is a line of a table."""

    @property
    def header(self) -> str: ...

    def entry(self) -> dict[str, Any]:
        """What is kept for publishing."""


class Row(Protocol):
    @property
    def name(self) -> str: ...

    def prepare(self) -> None:
        """Fills the caches: the data, and the search for the fastest peer."""

    def compare(self) -> Result: ...


@runtime_checkable
class Timed(Protocol):
    def time_ours(self) -> Timing: ...


def all_rows() -> dict[str, Row]:
    """Every row, by its name of the form suite/row."""
    return {
        f"{suite.name}/{row.name}": row
        for suite in pkgutil.iter_modules(__path__)
        for row in importlib.import_module(f"{__name__}.{suite.name}").ROWS
    }
