"""A table's columns as Arrow's arrays, which is how the library reads them all."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from steadfit import _native

Field: TypeAlias = tuple[Any, ...]  # native/call.h has the forms

AS_IN_A_FILE, CATEGORICAL, VERBATIM = range(3)  # steadfit_levels
FORMATS = {np.dtype(name): code for name, code in zip("bBhHiIqQefd", "cCsSiIlLefg", strict=True)}


class Held(NamedTuple):
    """A column of a stream."""

    table: object
    position: int


class Stream:
    """What `__arrow_c_stream__` gave, which some sources give only once. Nothing is copied."""

    def __init__(self, source: Any) -> None:
        self.handle, rows, self.columns = _native.hold_stream(source.__arrow_c_stream__())
        self.shape = rows, len(self.columns)

    def items(self) -> Iterator[tuple[str, Held]]:
        return ((name, Held(self.handle, j)) for j, name in enumerate(self.columns))


def is_category(cells: Any) -> bool:
    return not isinstance(cells, Held) and hasattr(cells.dtype, "categories")


def of_numbers(name: str, numbers: NDArray[Any], gaps: Any = None, code: str = "") -> Field:
    if numbers.dtype not in FORMATS:
        wide = np.float64 if numbers.dtype.kind in "fb" else numbers.dtype.newbyteorder("=")
        numbers = numbers.astype(wide)
    if numbers.strides == (0,):  # which the library takes for packed
        numbers = numbers.copy()
    valid = None if gaps is None else np.packbits(~gaps.to_numpy(), bitorder="little")
    return name, numbers, code or FORMATS[numbers.dtype], valid, None, AS_IN_A_FILE


def _of_levels(name: str, cells: Any, with_unused: bool) -> Field:
    kind = AS_IN_A_FILE
    if is_category(cells):
        # Numbers match by value, so that 1 in a new frame finds the level 1.0.
        kind = CATEGORICAL if cells.dtype.categories.dtype.kind in "iufb" else VERBATIM
    if kind != AS_IN_A_FILE and (with_unused or len(cells.dtype.categories) <= len(cells)):
        codes, levels = cells.array.codes, cells.dtype.categories
    else:
        try:
            codes, levels = cells.factorize()
        except TypeError:  # lists, which the library refuses only if it needs the column
            return of_numbers(name, np.zeros(len(cells), np.int8), code="+l")
    return *of_numbers(name, codes)[:4], tuple(map(str, levels)), kind


def _of_times(name: str, cells: Any) -> Field:
    times = cells.to_numpy(cells.dtype.base)  # in UTC, if they have a zone
    unit = np.datetime_data(times.dtype)[0][0]
    code = f"ts{unit}:" if times.dtype.kind == "M" else f"tD{unit}"
    return of_numbers(name, times.view(np.int64), cells.isna(), code)


def of_column(name: str, cells: Any, is_for_levels: bool, with_unused: bool) -> Field:
    """pandas would export a frame only with pyarrow, and not its objects or sparse columns."""
    if isinstance(cells, Held):
        return name, *cells
    dtype = cells.dtype
    if dtype.kind == "c":
        raise ValueError(f"the column {name!r} holds complex numbers")
    if getattr(dtype, "storage", None) == "pyarrow":
        chunks = cells.array.__arrow_array__()
        if hasattr(chunks, "__arrow_c_stream__"):
            return name, Stream(chunks).handle, 0
    elif dtype.kind in "iu" and hasattr(dtype, "numpy_dtype"):
        return of_numbers(name, cells.to_numpy(dtype.numpy_dtype, na_value=0), cells.isna())
    elif dtype.kind in "iuf":
        return of_numbers(name, cells.to_numpy(getattr(dtype, "numpy_dtype", None)))
    elif (
        dtype.kind in "mM" and hasattr(dtype, "base") and not (is_for_levels and dtype.kind == "M")
    ):
        return _of_times(name, cells)
    return _of_levels(name, cells, with_unused)
