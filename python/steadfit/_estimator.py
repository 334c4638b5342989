"""What the classifier and the regressor share."""

import os
import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from steadfit import _cautions, _export, _inputs, _native, _options, _plots, _several, _tables
from steadfit._handles import Model, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Array = NDArray[Any]
Targets = tuple[Array, tuple[str, ...] | None]  # numbers, or positions in class names

ARRAY_CHECKS = {"accept_sparse": "csr", "ensure_all_finite": False}
FLOATS = [np.float64, np.float32]
WEIGHTS, COUNTS, REPEATS = range(3)  # as in native/training.c
MOST_DENSE_FEATURES = 1000
SMALL_PREDICTION = 10_000  # in products of a cell and a coefficient


def _refuse_unused(parameters: dict[str, Any], is_table: bool, weights: Any, groups: Any) -> None:
    """The library would pass these over."""
    if not is_table and (unused := _options.TABLE_PARAMETERS.intersection(parameters)):
        raise ValueError(f"{min(unused)} needs X to be a DataFrame with text column names")
    if weights is not None and ("weight" in parameters or "count" in parameters):
        raise ValueError(
            "a weight or count column cannot be used with sample_weight or a class_weight dict; "
            "pass the column as sample_weight"
        )
    if groups is not None and "group" in parameters:
        raise ValueError("give either a group column or groups, not both")


def _kind_of(weights: Array | None, given: Array | None, sample_weight: Any, count: Any) -> int:
    """`weights` are those that were given, times any of the classes'."""
    if count is not None:
        if sample_weight is not None or weights is not given:
            raise ValueError("count cannot be used with sample_weight or a class_weight dict")
        return COUNTS
    # A class's weight makes no copies: they would stay behind when a row is held out.
    are_whole = weights is given and given is not None and bool(np.all(given == np.floor(given)))
    return REPEATS if are_whole else WEIGHTS


def _read_only(name: str) -> Any:
    """Predictions come from the library's model, which a change to these would not reach."""

    def read(estimator: "Estimator") -> Any:
        if name not in estimator.__dict__:
            raise AttributeError(f"{type(estimator).__name__} has no {name} before it is fitted")
        value = estimator.__dict__[name]
        if isinstance(value, np.ndarray):
            value.setflags(write=False)  # here, because a copy or a pickle forgets it
        return value

    def refuse(_estimator: "Estimator", _value: Any) -> None:
        raise AttributeError(f"{name} cannot be set: predictions come from the fitted model")

    return property(read, refuse)


def _warn_unless_converged(report: object, within: str, stacklevel: int) -> None:
    if not _native.report_number(report, f"{within}converged"):
        gap = _native.report_number(report, f"{within}optimality_gap")
        message = f"the solver stopped at a gap of {gap:.2g}; try a larger alpha or tol"
        if within:
            message = f"{_native.report_text(report, f'{within}target')}: {message}"
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


def uses_gradients(estimator: "Estimator") -> bool:
    return estimator.solver in ("sgd", "gd")


class Estimator(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    coef_: Array = _read_only("coef_")
    intercept_: Any = _read_only("intercept_")
    alpha_: Any  # a number, or one for each of several targets
    n_iter_: Any
    n_features_in_: int
    feature_names_in_: Array
    _layout: _tables.Layout | None = None
    _effects: Array | None = None
    _targets: tuple[Self, ...] = ()  # each one's estimator, if there are several

    def __init__(
        self,
        loss: str | None = None,
        *,
        alpha: float | str | None = None,
        l1: float | str | None = None,
        fit_intercept: bool = True,
        solver: str | None = None,
        tol: float | None = None,
        epochs: int | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        **options: Any,
    ) -> None:
        for name in _options.FIT_PARAMETERS:
            setattr(self, name, options.pop(name, None))
        if options:
            raise TypeError(_options.unknown_parameter(type(self).__name__, next(iter(options))))
        self.loss = loss
        self.alpha = alpha
        self.l1 = l1
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.tol = tol
        self.epochs = epochs
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state

    _options.declare_parameters(__init__)

    def set_params(self, **params: Any) -> Self:
        if foreign := params.keys() & _options.EQUIVALENTS:
            raise ValueError(_options.unknown_parameter(type(self).__name__, min(foreign)))
        super().set_params(**params)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older release's pickle lacks the newer parameters."""
        super().__setstate__(dict.fromkeys(_options.FIT_PARAMETERS) | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        offset: Any = None,
        count: Any = None,
    ) -> Self:
        """Whole-number weights are taken as repeated rows, and `count` as independent ones.

        Rows of the same group are held out together. An `offset` is added to each row's score, and
        predictions then need one too.
        """
        parameters = self._parameters()
        last = self._model if self.warm_start and self.__sklearn_is_fitted__() else None
        start, guess = (last, None) if uses_gradients(self) else (None, last)
        self._train(
            parameters, X, y, sample_weight, groups, start, guess, offset=offset, count=count
        )
        return self

    def contributions(self, X: Any, *, offset: Any = None, baseline: bool = False) -> Array:
        """Each column's part of a row's score: rows x columns, and x scores if there are several.

        The score is their sum plus a baseline, which `baseline=True` gives as one more column. A
        part is measured from the column's mean in training if the model was standardised, as it is
        for a DataFrame. Otherwise it is measured from 0, and the baseline is the intercept.
        """
        self._require_fit()
        parts = self._as_scores(self._contributions(X, offset))
        return parts if baseline else parts[:, :-1]

    def transform(self, X: Any) -> Any:
        """The features that `coef_` multiplies, in the data's own units, with gaps filled in.

        A table gives an array, or a CSR matrix if the model has over 1,000 features.
        """
        self._require_fit()
        if not self._by_name:
            return validate_data(self, X, reset=False, dtype=FLOATS, accept_sparse="csr")
        if self._targets or self._layout is None:
            raise ValueError("each of estimators_ has its own transform")
        report = self._ask(_native.transform, X, self._new_rows(X), None, {}, None)
        features = self._layout.features(report)
        return features if features.shape[1] > MOST_DENSE_FEATURES else features.toarray()

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        table = _tables.as_table(X)  # a reader gives its rows only once
        X = X if table is None else table
        return self.fit(X, y, **fit_params).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of `transform`'s columns."""
        names: Array = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(self.coef_names_, object) if self._by_name else names

    def plot_terms(self, *columns: str | int, count: int = 12) -> "Figure":
        """The largest curves, with their bands over the rows' density, and pairs as heat maps.

        Given `columns`, only the terms that have one of them.
        """
        names = set(map(str, columns))
        chosen = [term for term in self.terms_ if not names or names & set(term["columns"])]
        if not chosen[:count]:
            raise ValueError("there is no such term to plot; `curves` and `pairs` make them")
        return _plots.terms(chosen[:count])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that the command line and `steadfit.load` read."""
        check_is_fitted(self)
        _native.model_save(self._model.handle, os.fsencode(path))

    def export(self, to: str, *, table: str | None = None) -> str | bytes:
        """The model as text in "sql" or "c", or as the bytes of "onnx", which needs that package.

        `table` is what the SQL reads, in the place of `data`.
        """
        check_is_fitted(self)
        given = {"to": to, "table": table, "threshold": self.__dict__.get("threshold")}
        return _export.export(self._model, _options.to_options(given, "export"))

    @property
    def report_(self) -> dict[str, Any]:
        """What `steadfit fit --json` prints."""
        check_is_fitted(self)
        return self._summary.entries

    @property
    def estimators_(self) -> list[Self]:
        """After a fit of several targets, each one's own estimator."""
        check_is_fitted(self)
        if not self._targets:
            raise AttributeError("estimators_ is made by a fit of several targets")
        return list(self._targets)

    @property
    def loo_(self) -> Any:
        """The held-out figures if a penalty was tuned, or else None; a list for several targets."""
        return [own.loo_ for own in self._targets] or self.report_.get("loo")

    @property
    def guarantees_(self) -> list[Any]:
        return [own.guarantees_ for own in self._targets] or self.report_["guarantees"]

    @property
    def coef_names_(self) -> list[str]:
        """The name of each coefficient. A table's text column has one for each level."""
        check_is_fitted(self)
        if self._targets:
            return _several.all_names(self._targets)
        names: list[str] = self._model.describe()["features"]
        return names if self._layout is None else self._layout.coefficient_names(names)

    @property
    def terms_(self) -> list[dict[str, Any]]:
        """The curves and pairs, as `steadfit show --json` has them."""
        check_is_fitted(self)
        if self._targets:
            raise AttributeError("each of estimators_ has its own terms_")
        terms: list[dict[str, Any]] = self._model.describe().get("terms", [])
        return terms

    @property
    def feature_importances_(self) -> Array:
        """For each column of the frame, the standard deviation of its part of the score."""
        check_is_fitted(self)
        if self._effects is None:
            raise AttributeError("feature_importances_ is measured by a fit on a DataFrame")
        return self._effects

    def _parameters(self) -> dict[str, Any]:
        own = self.__dict__
        return {name: own[name] for name in _options.FIT_PARAMETERS if own.get(name) is not None}

    def _prepare_targets(
        self, y: Array, weights: Array | None, parameters: dict[str, Any], resumes: bool
    ) -> tuple[Targets, Array | None]:
        """Also settles the parameters and weights that depend on the targets."""
        raise NotImplementedError

    def _coefficients(
        self, weights: Array, intercepts: Array, names: list[str], y: Array | None
    ) -> tuple[Array, Any]:
        """`coef_` and `intercept_`, from the library's. Also settles the classes."""
        raise NotImplementedError

    def _keep(self, model: Model, summary: Summary, y: Array | None) -> None:
        weights, intercepts, names = _native.model_parts(model.handle)
        self._summary = summary
        self._targets = ()
        offsets = np.frombuffer(intercepts)
        slopes = np.frombuffer(weights).reshape(len(offsets), -1)
        self._layout = self._effects = None
        if self._by_name:
            self._layout = _tables.Layout(self.feature_names_in_, model.inputs)
            slopes = self._layout.coefficients(slopes)
        self.__dict__["coef_"], self.__dict__["intercept_"] = self._coefficients(
            slopes, offsets, names, y
        )
        self._model = model

    def _settle_targets(self) -> None:
        """Sets what follows from the estimators of several targets."""

    def _keep_fit(
        self, model: Model, summary: Summary, y: Array | None, report: object, within: str
    ) -> None:
        """`within` leads to this fit's entries in the report."""
        self._keep(model, summary, y)
        self.alpha_ = _native.report_number(report, f"{within}lambda")
        self.n_iter_ = max(1, int(_native.report_number(report, f"{within}solver.iterations")))
        if not uses_gradients(self):
            _warn_unless_converged(report, within, stacklevel=5 if within else 4)

    def _prepare_several(
        self, columns: dict[str, Array], weights: Array | None, parameters: dict[str, Any]
    ) -> tuple[Any, ...]:
        """Each target's name, values and class names."""
        return tuple(
            (name, *self._prepare_targets(y, weights, parameters, False)[0])
            for name, y in columns.items()
        )

    def _training_rows(self, x: Any, parameters: dict[str, Any]) -> _inputs.Rows:
        table = _tables.as_table(x)
        self._by_name = table is not None
        if not self._by_name:
            self.__dict__.pop("feature_names_in_", None)
            if not _inputs.is_ready(x):
                _inputs.refuse_hidden_gaps(x, "X")
                x = validate_data(self, x, dtype=FLOATS, **ARRAY_CHECKS)
            self.n_features_in_ = x.shape[1]
            return _inputs.matrix_rows(x)
        self.feature_names_in_ = np.array([str(name) for name in table.columns], object)
        self.n_features_in_ = table.shape[1]
        return _tables.frame_rows(table, parameters, None)

    def _new_rows(self, x: Any) -> _inputs.Rows:
        """Rows for the model that is there."""
        if self._by_name:
            return self._new_table(x)
        has_names = "feature_names_in_" in self.__dict__
        if has_names or not _inputs.is_ready(x) or x.shape[1] != self.n_features_in_:
            _inputs.refuse_hidden_gaps(x, "X")
            x = validate_data(self, x, reset=False, dtype=FLOATS, **ARRAY_CHECKS)
        return _inputs.matrix_rows(x)

    def _new_table(self, x: Any) -> _inputs.Rows:
        if (table := _tables.as_table(x)) is not None:
            roles = {} if self.missing is None else {"missing": self.missing}
            return _tables.frame_rows(table, roles, self._model.inputs)
        gaps = _inputs.hidden_gaps(x)
        x = validate_data(
            self, x, reset=False, dtype=[*FLOATS, np.int64, np.uint64], **ARRAY_CHECKS
        )
        x = x if gaps is None else np.where(gaps, np.nan, x)
        # Where a number may mean missing, the library must see every cell.
        may_be_sparse = self._model.inputs if self.missing is None else ()
        return _tables.array_rows(x, self.feature_names_in_, may_be_sparse)

    def _train(
        self,
        parameters: dict[str, Any],
        x: Any,
        y: Any,
        sample_weight: Any,
        groups: Any = None,
        start: Model | None = None,
        guess: Model | None = None,
        command: str = "fit",
        offset: Any = None,
        count: Any = None,
    ) -> tuple[object, list[str] | None]:
        """Goes on from `start`, while `guess` only saves time.

        Returns the library's report and, for an audit with an id column, the rows' ids.
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if start is None:
            self.__dict__.pop("_model", None)  # a failed fit must not leave the last one's model
        rows = self._training_rows(x, parameters) if start is None else self._new_rows(x)
        if hasattr(x, "iloc"):
            _inputs.warn_of_other_orders(
                x, y=y, sample_weight=sample_weight, groups=groups, offset=offset, count=count
            )
        columns = _inputs.target_columns(y)
        if start is not None and (columns or self._targets):
            raise ValueError("a gradient method cannot go on from a model with several targets")
        y = next(iter(columns.values())) if columns else _inputs.targets(y)
        if len(y) != rows[1]:
            raise ValueError(f"X and y have inconsistent numbers of samples: {rows[1]}, {len(y)}")
        given = _inputs.row_weights(
            sample_weight if count is None else count,
            len(y),
            "sample_weight" if count is None else "count",
        )
        targets: tuple[Any, Any]
        if columns:
            targets, weights = (self._prepare_several(columns, given, parameters), None), given
        else:
            targets, weights = self._prepare_targets(y, given, parameters, start is not None)
        _refuse_unused(parameters, self._by_name, weights, groups)
        options = _options.to_options(parameters, command)
        if not self.fit_intercept or start is not None:
            options["no-intercept"] = _options.as_text(not self.fit_intercept)
        kind = _kind_of(weights, given, sample_weight, count)
        table_options = options if self._by_name else None
        if self._by_name and start is None and given is not None:
            rows = _tables.with_weights(rows, given)
            table_options = options | {
                "count" if kind == COUNTS else "weight": _tables.WEIGHT_COLUMN
            }
        model, report, effects, ids = _options.call(
            _native.train,
            command == "audit",
            options,
            table_options,
            rows,
            targets,
            (weights, kind),
            _inputs.group_keys(groups, len(y)),
            _inputs.row_offsets(offset, len(y)),
            start and start.handle,
            guess and guess.handle,
        )
        labels = declared if isinstance(declared := parameters.get("classes"), np.ndarray) else y
        if columns:
            _several.keep_fits(
                self,
                Model(model),
                report,
                [own if labels is y else labels for own in columns.values()],
            )
        else:
            self._keep_fit(
                Model(model), Summary(report), labels if start is None else None, report, ""
            )
        _cautions.warn_of(report, stacklevel=3)
        if self._layout is not None:
            [(_, by_input)] = _native.report_table(effects, "columns")
            self._effects = self._layout.by_column(np.frombuffer(by_input))
            for sentence in _tables.lost_columns(self._model.inputs) if start is None else ():
                warnings.warn(sentence, stacklevel=3)
        return report, ids

    def _train_once_more(
        self, parameters: dict[str, Any], x: Any, y: Any, sample_weight: Any, offset: Any
    ) -> None:
        if _inputs.target_columns(y):
            raise ValueError("partial_fit does not go with several targets; give one at a time")
        start = self._model if self.__sklearn_is_fitted__() else None
        is_pandas = hasattr(x, "iloc")
        if start is None and is_pandas and _tables.as_table(x) is not None:
            for sentence in _tables.declare_levels(_tables.items_of(x), parameters):
                warnings.warn(sentence, stacklevel=3)
        self._train(parameters | {"epochs": 1}, x, y, sample_weight, offset=offset, start=start)
        if start is None and self._by_name and not is_pandas:
            for sentence in _tables.fixed_levels(self._model.inputs, parameters):
                warnings.warn(sentence, stacklevel=3)

    def _ask(
        self,
        function: Any,
        x: Any,
        rows: _inputs.Rows,
        offset: Any,
        options: dict[str, str],
        *outputs: Any,
    ) -> object:
        """Has the library fill the outputs for new rows, and passes on what it says of those.

        Returns its last report.
        """
        if offset is not None and hasattr(x, "iloc"):
            _inputs.warn_of_other_orders(x, offset=offset)
        offsets = _inputs.row_offsets(offset, rows[1])
        if self.n_jobs is not None:
            options |= _options.to_options({"n_jobs": self.n_jobs}, "predict")
        elif rows[1] * self.__dict__["coef_"].size <= SMALL_PREDICTION:
            options["threads"] = "1"  # counting the CPUs takes longer than a small prediction
        notes, *reports = _options.call(
            function, self._model.handle, options, rows, offsets, *outputs
        )
        for note in notes:
            warnings.warn(_options.with_parameter_names(note), stacklevel=4)
        for report in reports:
            _cautions.warn_of(report, stacklevel=4)
        return reports[-1]

    def _predict(self, x: Any, offset: Any, position: int, columns: int | None = None) -> Array:
        """Asks the library for its predictions (0), scores (1) or probabilities (2)."""
        rows = self._new_rows(x)
        columns = len(self._targets) or columns
        result = np.empty(rows[1] if columns is None else (rows[1], columns))
        outputs: list[Array | None] = [None, None, None]
        outputs[position] = result
        options = {}
        if position == 0 and (threshold := self.__dict__.get("threshold")) is not None:
            options["threshold"] = _options.as_text(threshold)
        self._ask(_native.predict, x, rows, offset, options, *outputs)
        return result

    def _predict_interval(self, x: Any, level: float, offset: Any, width: int) -> Array:
        rows = self._new_rows(x)
        result = np.empty((rows[1], len(self._targets), 2) if self._targets else (rows[1], width))
        given = {"interval": level, "threshold": self.__dict__.get("threshold")}
        options = _options.to_options(given, "predict")
        self._ask(_native.predict_interval, x, rows, offset, options, result)
        return result

    def _contributions(self, x: Any, offset: Any) -> Array:
        """Rows x (columns and the baseline) x the library's outputs."""
        rows = self._new_rows(x)
        inputs = len(self._model.inputs) if self._by_name else self.n_features_in_
        parts = np.empty((rows[1], inputs + 1, np.size(self.__dict__["intercept_"])))
        self._ask(_native.contributions, x, rows, offset, {}, parts)
        return parts if self._layout is None else self._layout.parts(parts)

    def _as_scores(self, values: Array) -> Array:
        """From the library's outputs, on the last axis, to those of this estimator."""
        return values if self._targets else values[..., 0]

    def _require_fit(self) -> None:
        if "_model" not in self.__dict__:
            check_is_fitted(self)
