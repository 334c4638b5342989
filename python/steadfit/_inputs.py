"""Arrays, sparse matrices and data frames, in the forms that the library borrows."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array

Rows: TypeAlias = tuple[Any, ...]  # native/call.h has the forms

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
SECONDS_PER_DAY = 86400


def is_table(x: Any) -> bool:
    """A pandas frame with text for column names. Without such names it is just an array."""
    columns = getattr(x, "columns", None)
    return hasattr(x, "iloc") and columns is not None and any(isinstance(c, str) for c in columns)


def is_ready(x: Any) -> bool:
    """Whether scikit-learn's checks, which take longer than a small fit, would change nothing."""
    if type(x) is not np.ndarray and not (sparse.issparse(x) and x.format == "csr"):
        return False
    return x.ndim == 2 and x.dtype in FLOATS and 0 not in x.shape


def _contiguous(array: NDArray[Any]) -> NDArray[Any]:
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy(order="C")


def matrix_rows(x: Any) -> Rows:
    if isinstance(x, np.ndarray):
        return ("dense", *x.shape, _contiguous(x))
    return ("csr", *x.shape, *map(_contiguous, (x.indptr, x.indices, x.data)))


def _column(name: object, cells: Any) -> tuple[str, NDArray[Any], tuple[str, ...] | None]:
    """Booleans are levels, as "True" and "False" are in a file."""
    if cells.dtype.kind == "c":
        raise ValueError(f"the column {name!r} holds complex numbers")
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds() / SECONDS_PER_DAY
    if cells.dtype.kind in "iuf":
        return str(name), _contiguous(cells.to_numpy(np.float64, na_value=np.nan)), None
    codes, levels = cells.factorize()
    return str(name), codes.astype(np.int32), tuple(map(str, levels))


def table_rows(frame: Any) -> Rows:
    return ("table", *frame.shape, tuple(_column(name, cells) for name, cells in frame.items()))


def named_rows(x: Any, names: Sequence[str]) -> Rows:
    """A matrix of numbers, for a model that was fitted on a table."""
    columns = np.array((x.toarray() if sparse.issparse(x) else x).T, np.float64, order="C")
    return ("table", *x.shape, tuple((n, c, None) for n, c in zip(names, columns, strict=True)))


def with_booleans(table: Rows, names: set[str]) -> Rows:
    """Reads 0 and 1 in these columns as False and True, which `to_numpy` turns into them."""
    columns = list(table[3])
    for j, (name, cells, levels) in enumerate(columns):
        if levels is None and name in names and np.isin(cells[~np.isnan(cells)], (0, 1)).all():
            columns[j] = name, np.nan_to_num(cells, nan=-1).astype(np.int32), ("False", "True")
    return (*table[:3], tuple(columns))


def categorical_columns(frame: Any) -> list[str]:
    """Their dtype says what the library could not tell from levels that look like numbers.

    The library's lists are split at commas, so a name with one is left out if its levels are words.
    """
    return [
        str(name)
        for name, dtype in frame.dtypes.items()
        if dtype.name == "category"
        and not ("," in str(name) and all(str(level)[:1].isalpha() for level in dtype.categories))
    ]


def row_weights(sample_weight: Any, rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights: NDArray[np.float64] = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but there are {rows} rows")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    return weights


def distinct(values: NDArray[Any], name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted values, and each item's position among them."""
    message = f"{name} has missing values, or mixes text with numbers"
    try:
        found, positions = np.unique(values, return_inverse=True)
        if np.any(found != found):
            raise ValueError(message)
    except TypeError as error:
        raise ValueError(message) from error
    return found, positions


def group_keys(groups: Any, rows: int) -> NDArray[np.int64] | None:
    if groups is None:
        return None
    keys = distinct(np.asarray(groups), "groups")[1].astype(np.int64)
    if keys.shape != (rows,):
        raise ValueError(f"groups has the shape {keys.shape}, but there are {rows} rows")
    return keys
