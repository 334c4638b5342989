"""Arrays, sparse matrices and what goes with their rows, in the forms that the library borrows."""

import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

Rows: TypeAlias = tuple[Any, ...]  # native/call.h has the forms

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
INDICES = (np.dtype(np.int32), np.dtype(np.int64))


def is_ready(x: Any) -> bool:
    """Whether scikit-learn's checks, which take longer than a small fit, would change nothing."""
    if type(x) is not np.ndarray and not (sparse.issparse(x) and x.format == "csr"):
        return False
    return x.ndim == 2 and x.dtype in FLOATS and 0 not in x.shape


def contiguous(array: NDArray[Any]) -> NDArray[Any]:
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy(order="C")


def _indices(array: NDArray[Any]) -> NDArray[Any]:
    return contiguous(
        array if array.dtype in INDICES else array.astype(np.int64, casting="same_kind")
    )


def matrix_rows(x: Any) -> Rows:
    if isinstance(x, np.ndarray):
        return ("dense", *x.shape, contiguous(x))
    return ("csr", *x.shape, _indices(x.indptr), _indices(x.indices), contiguous(x.data))


def hidden_gaps(values: Any) -> NDArray[np.bool_] | None:
    """The missing values that would turn into numbers: masked ones, NaT and Arrow's nulls."""
    if hasattr(type(values), "is_null") and hasattr(type(values), "null_count"):
        nulls: NDArray[np.bool_] = np.asarray(values.is_null())
        return nulls if nulls.any() else None
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        return np.ma.getmaskarray(values)
    dtypes = [values.dtype] if hasattr(values, "dtype") else getattr(values, "dtypes", ())
    if not any(isinstance(dtype, np.dtype) and dtype.kind in "mM" for dtype in dtypes):
        return None
    gaps: NDArray[np.bool_] = np.asarray(values != values)
    return gaps if gaps.any() else None


def refuse_hidden_gaps(values: Any, name: str) -> None:
    if (gaps := hidden_gaps(values)) is not None:
        row = np.nonzero(np.atleast_1d(gaps))[0][0]
        raise ValueError(f"{name} has missing values (masked, null or NaT), first in row {row}")


def warn_of_other_orders(x: Any, **others: Any) -> None:
    """pandas would match these by index."""
    for name, other in others.items():
        if (
            hasattr(other, "iloc")
            and len(other) == len(x)
            and not other.index.equals(x.index)
            and set(other.index) == set(x.index)
        ):
            warnings.warn(
                f"X and {name} have the same index in another order, but rows are matched by "
                f"position; to match them by index, pass {name}.loc[X.index]",
                stacklevel=4,
            )


def targets(y: Any) -> NDArray[Any]:
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind not in "cmM":
        return y
    refuse_hidden_gaps(y, "y")
    array = np.asanyarray(y)  # scikit-learn would make floats of pandas's nullable integers
    refuse_hidden_gaps(array, "y")
    flat: NDArray[Any] = column_or_1d(array, warn=True)
    return flat


def target_columns(y: Any) -> dict[str, NDArray[Any]]:
    """Several targets by name; empty if there is one."""
    if not hasattr(y, "columns"):
        y = y.toarray() if sparse.issparse(y) else np.asanyarray(y)
    if len(y.shape) != 2 or y.shape[1] < 2:
        return {}
    if hasattr(y, "iloc"):
        columns = {str(name): targets(cells) for name, cells in y.items()}
    elif hasattr(y, "columns"):
        columns = {name: targets(y[name]) for name in getattr(y, "column_names", y.columns)}
    else:
        names = range(y.shape[1])
        columns = dict(zip(map(str, names), map(targets, np.asanyarray(y).T.copy()), strict=True))
    if len(columns) < y.shape[1]:
        raise ValueError("several columns of y have the same name")
    return columns


def row_weights(given: Any, rows: int, name: str = "sample_weight") -> NDArray[np.float64] | None:
    if given is None:
        return None
    refuse_hidden_gaps(given, name)
    if np.isscalar(given):
        given = np.full(rows, given)
    weights: NDArray[np.float64] = check_array(
        given, ensure_2d=False, dtype=np.float64, order="C", input_name=name
    )
    if weights.shape != (rows,):
        raise ValueError(f"{name} has the shape {weights.shape}, but there are {rows} rows")
    if not weights.any():
        raise ValueError(f"{name} is zero for every row")
    return weights


def row_offsets(offset: Any, rows: int) -> NDArray[np.float64] | None:
    if offset is None:
        return None
    refuse_hidden_gaps(offset, "offset")
    offsets = np.asarray(offset, np.float64)
    if offsets.shape not in ((), (rows,)):
        raise ValueError(f"offset has the shape {offsets.shape}, but there are {rows} rows")
    return np.ascontiguousarray(np.broadcast_to(offsets, rows))


def distinct(values: NDArray[Any], name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted values, and each item's position among them."""
    message = f"{name} has missing values, or mixes text with numbers"
    try:
        if values.dtype == object and values.ndim == 1:  # sorting them all takes longer than a fit
            ranks = {item: k for k, item in enumerate(sorted(set(values)))}
            found = np.fromiter(ranks, object)
            positions = np.fromiter(map(ranks.__getitem__, values), np.intp, len(values))
        else:
            found, positions = np.unique(values, return_inverse=True)
        if np.any(found != found):
            raise ValueError(message)
    except TypeError as error:
        raise ValueError(message) from error
    return found, positions


def group_keys(groups: Any, rows: int) -> NDArray[np.int64] | None:
    if groups is None:
        return None
    refuse_hidden_gaps(groups, "groups")
    keys = distinct(np.asarray(groups), "groups")[1].astype(np.int64)
    if keys.shape != (rows,):
        raise ValueError(f"groups has the shape {keys.shape}, but there are {rows} rows")
    return keys
