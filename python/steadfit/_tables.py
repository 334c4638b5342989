"""Data frames as the library's tables, and its features back in a frame's order."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from steadfit import _fields, _inputs, _native, _options
from steadfit._fields import Field, Held, Stream
from steadfit._handles import Input
from steadfit._inputs import Rows

Items: TypeAlias = list[tuple[str, Any]]  # a frame's columns, under the library's names

LEVEL_PARAMETERS = {"categorical", "verbatim", "all_levels"}
WEIGHT_COLUMN = "(sample_weight)"

WHY_LEFT_OUT = {
    "counter": "a row counter (`numeric` keeps it)",
    "free text": "text that differs on nearly every row (`text` reads its words)",
    "unclear date": "times, or dates whose order or century is unclear (write 2024-01-31)",
}


def as_table(x: Any) -> Any:
    """A pandas frame with text for column names, or else any table of Arrow's; otherwise None."""
    kind = type(x)
    if kind is Stream:
        return x
    if hasattr(kind, "iloc"):
        return x if any(isinstance(name, str) for name in getattr(x, "columns", ())) else None
    if hasattr(kind, "__arrow_c_stream__") and not hasattr(kind, "dtype"):
        return Stream(x)
    if hasattr(kind, "collect"):
        raise TypeError("X is a lazy frame; give X.collect()")
    return None


def _library_name(name: object, position: int) -> str:
    return str(name).strip(" \t") or f"column {position + 1}"


def _can_stay_sparse(cells: Any) -> bool:
    """A missing cell is imputed, so only zeros may be left unstored."""
    return (
        not isinstance(cells, Held)
        and hasattr(cells.dtype, "fill_value")
        and cells.dtype.kind in "iufb"
        and str(cells.dtype.fill_value) in ("0", "0.0", "False")
        and bool(np.isfinite(cells.array.sp_values).all())
    )


def _sparse_matrix(columns: Iterable[Any], rows: int) -> Any:
    arrays = [cells.array for cells in columns]
    values = np.concatenate([array.sp_values for array in arrays], dtype=np.float64)
    indices = np.concatenate([array.sp_index.to_int_index().indices for array in arrays])
    offsets = np.cumsum([0, *(array.npoints for array in arrays)])
    return sparse.csc_array((values, indices, offsets), (rows, len(arrays))).tocsr()


def _table(rows: int, columns: Sequence[Field], more: Any, more_names: Sequence[str]) -> Rows:
    table = ("table", rows, len(columns), tuple(columns))
    return (*table, _inputs.matrix_rows(more), tuple(more_names)) if more_names else table


def _last_numbers(inputs: Sequence[Input], available: Mapping[str, Any]) -> list[str]:
    """The library takes sparse columns only as a model's last ones."""
    names = []
    for name, kind, features in reversed(inputs):
        if (kind, features) != ("number", 1) or name not in available:
            break
        names.append(name)
    return names[::-1]


def _named_in(parameters: Mapping[str, Any]) -> set[str]:
    given = _options.TABLE_PARAMETERS.intersection(parameters)
    names = {str(parameters[key]) for key in given}
    return names.union(*(_options.as_list(parameters[key]) for key in given))


def items_of(frame: Any) -> Items:
    return [(_library_name(name, j), cells) for j, (name, cells) in enumerate(frame.items())]


def frame_rows(table: Any, parameters: Mapping[str, Any], inputs: Sequence[Input] | None) -> Rows:
    """With a model, only the last of its `inputs` may stay sparse."""
    rows, items = table.shape[0], items_of(table)
    stored = {name: cells for name, cells in items if _can_stay_sparse(cells)}
    if stored:
        # A column with a role needs its cells, and so does any in which a number may mean missing.
        named = stored if "missing" in parameters else _named_in(parameters)
        stored = {name: cells for name, cells in stored.items() if name not in named}
        if inputs is not None:
            stored = {name: stored[name] for name in _last_numbers(inputs, stored)}
    whole = _options.as_list(parameters["all_levels"]) if "all_levels" in parameters else ()
    for_levels = {name for name, kind, _ in inputs or () if kind == "category"}
    for_levels |= _named_in({key: parameters[key] for key in LEVEL_PARAMETERS & parameters.keys()})
    columns = [
        _fields.of_column(name, cells, name in for_levels, name in whole)
        for name, cells in items
        if stored.get(name) is not cells
    ]
    more = _sparse_matrix(stored.values(), rows) if stored else None
    fields = _table(rows, columns, more, list(stored))
    if stored and inputs is None:
        positions = [j for j, (name, cells) in enumerate(items) if stored.get(name) is cells]
        return (*fields, np.array(positions, np.int64))
    return fields


def array_rows(x: Any, names: Iterable[str], inputs: Sequence[Input]) -> Rows:
    """A matrix of numbers, for a model that was fitted on a table."""
    places = {_library_name(name, j): j for j, name in enumerate(names)}
    last, more = [], None
    if sparse.issparse(x):
        last = _last_numbers(inputs, places) if np.isfinite(x.data).all() else []
        more = x[:, [places.pop(name) for name in last]].astype(np.float64)
        x = x[:, list(places.values())].toarray()
    columns = [_fields.of_numbers(name, cells) for name, cells in zip(places, x.T, strict=True)]
    return _table(len(x), columns, more, last)


def with_weights(table: Rows, weights: NDArray[np.float64]) -> Rows:
    """As a column they reach the encoding, which then learns nothing from a row of weight 0."""
    return (
        *table[:2],
        table[2] + 1,
        (*table[3], _fields.of_numbers(WEIGHT_COLUMN, weights)),
        *table[4:],
    )


def declare_levels(items: Items, parameters: dict[str, Any]) -> list[str]:
    """A stream's first batch fixes the levels, but cannot tell which are rare. A dtype lists them.

    Returns a warning for each way in which that may not be what the user wants.
    """
    least = int(
        parameters.get("min_level_rows", _options.DESCRIPTIONS["min_level_rows"]["default"])
    )
    trusts_dtypes = least == 1 or "min_level_rows" not in parameters
    others = _named_in(
        {k: v for k, v in parameters.items() if k not in ("categorical", "verbatim")}
    )
    as_levels = _named_in(parameters)
    declared: list[str] = []
    named: list[str] = []
    lost: list[str] = []
    for name, cells in items:
        if name in others or (cells.dtype.kind not in "ObU" and name not in as_levels):
            continue
        is_declared = trusts_dtypes and _fields.is_category(cells)
        if is_declared:
            declared.append(name)
        if least > 1 and (cells.value_counts() < least).any():
            (named if is_declared else lost).append(repr(name))
    if declared:
        parameters["all_levels"] = _options.as_list(parameters.get("all_levels", ())) + declared
    rare = f"the first batch has fewer than {least} rows of some levels of"
    advice = (
        (
            named,
            "the model names them all the same, since the dtype lists them "
            "(list the columns in `all_levels` if that is no secret)",
        ),
        (
            lost,
            "no later batch can add them "
            "(a category dtype declares its levels, unless `min_level_rows` is given)",
        ),
    )
    return [f"{rare} {', '.join(names)}; {text}" for names, text in advice if names]


def fixed_levels(inputs: Sequence[Input], parameters: Mapping[str, Any]) -> list[str]:
    """Arrow's dictionaries declare nothing: Polars shares one between columns."""
    whole = _options.as_list(parameters.get("all_levels", ()))
    names = [repr(name) for name, kind, _ in inputs if kind == "category" and name not in whole]
    sentence = (
        f"the first batch has fixed the levels of {', '.join(names)}, and no later batch can add "
        "one that it lacked or that was rare in it (`all_levels` keeps all that an enum lists)"
    )
    return [sentence] if names else []


def lost_columns(inputs: Sequence[Input]) -> list[str]:
    """A sentence for each kind of column that was left out although it may hold information."""
    lost: dict[str, list[str]] = {}
    for name, kind, _ in inputs:
        if kind in WHY_LEFT_OUT:
            lost.setdefault(kind, []).append(repr(name))
    return [f"left out as {WHY_LEFT_OUT[kind]}: {', '.join(names)}" for kind, names in lost.items()]


class Layout:
    """Puts what the library lists by input or by feature in the order of a frame's columns.

    A column without features gets one place too. So a list with as many entries as there are
    columns has exactly one for each, as scikit-learn's selectors take for granted.
    """

    def __init__(self, names: Iterable[str], inputs: Sequence[Input]) -> None:
        spans, first = {}, 0
        for position, (name, _, features) in enumerate(inputs):
            spans[name] = position, range(first, first + features)
            first += features
        self._inputs: list[int] = []  # -1 stands for none, here and below
        self._features: list[int] = []
        self._unused: list[str] = []
        for j, name in enumerate(names):
            position, span = spans.pop(_library_name(name, j), (-1, range(0)))
            self._inputs.append(position)
            self._features += span or [-1]
            if not span:
                self._unused.append(name)

    def by_column(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.append(values, 0)[self._inputs]

    def parts(self, parts: NDArray[np.float64]) -> NDArray[np.float64]:
        """The second axis has the inputs, and then the baseline."""
        with_none = np.concatenate([parts, np.zeros_like(parts[:, :1])], axis=1)
        return with_none[:, [*self._inputs, -2]]

    def coefficients(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """`weights` has a row for each output."""
        return np.hstack([weights, np.zeros((len(weights), 1))]).take(self._features, axis=1)

    def features(self, report: object) -> Any:
        """The library's transform, with a column for each coefficient."""
        [(_, ends)] = _native.report_table(report, "rows")
        (_, features), (_, values) = _native.report_table(report, "entries")
        places = np.flatnonzero(np.array(self._features) >= 0)
        places = places[np.argsort(np.array(self._features)[places])]
        starts = np.append(0, np.frombuffer(ends)).astype(np.int64)
        columns = places[np.frombuffer(features).astype(np.int64)]
        shape = len(starts) - 1, len(self._features)
        return sparse.csr_matrix((np.frombuffer(values), columns, starts), shape).sorted_indices()

    def coefficient_names(self, features: Sequence[str]) -> list[str]:
        unused = iter(self._unused)
        return [features[k] if k >= 0 else next(unused) for k in self._features]
