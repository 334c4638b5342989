"""audit, plan and load."""

import copy
import os
from typing import Any

import numpy as np
from sklearn.base import clone

from steadfit import _native, _options, _several
from steadfit._classifier import Classifier
from steadfit._estimator import Estimator
from steadfit._handles import Model, Summary, parse
from steadfit._regressor import Regressor
from steadfit._report import Report


def _as_call(estimator: Estimator, arrays: dict[str, Any], options: dict[str, Any]) -> str:
    """The call that repeats an audit. The estimator's own repr would shorten long values."""
    parameters = estimator._parameters()
    if not estimator.fit_intercept:
        parameters["fit_intercept"] = False
    settings = ", ".join(f"{name}={value!r}" for name, value in parameters.items())
    words = [f"steadfit.{type(estimator).__name__}({settings})", "X", "y"]
    words += [f"{name}={name}" for name, array in arrays.items() if array is not None]
    words += [f"{name}={value!r}" for name, value in options.items()]
    return f"steadfit.audit({', '.join(words)})"


def audit(
    estimator: Estimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    offset: Any = None,
    count: Any = None,
    html: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Report:
    """Fits a copy of the estimator, and measures how much it depends on single rows.

    `options` are those of `steadfit audit`, such as `bootstrap=200` and `replace=100`.
    `html` names a file for the report's page, and implies `full=True`.
    """
    if not isinstance(estimator, Estimator):
        raise TypeError("audit needs a steadfit.Classifier or a steadfit.Regressor")
    if html is not None:
        _native.check_output(os.fsencode(html))
        options = {"full": True} | options
    if isinstance(offset, str):  # the estimator's parameter, which names a column
        options, offset = options | {"offset": offset}, None
    if isinstance(count, str):
        options, count = options | {"count": count}, None
    own = {name: options.pop(name) for name in estimator.get_params() if name in options}
    fitted = clone(estimator).set_params(**own)
    parameters = fitted._parameters() | options
    handle, ids = fitted._train(
        parameters, X, y, sample_weight, groups, command="audit", offset=offset, count=count
    )
    arrays = {"sample_weight": sample_weight, "groups": groups, "offset": offset, "count": count}
    report = Report(fitted, handle, _as_call(fitted, arrays, options))
    if hasattr(X, "iloc") and fitted.id in X.columns:
        cells = X[fitted.id]  # a gap would turn whole numbers into floats
        report.rows["id"] = (cells.astype(object) if cells.hasnans else cells).to_numpy()
    elif ids is not None:
        report.rows["id"] = np.array(ids, object)
    if html is not None:
        report.to_html(html)
    return report


def plan(**options: Any) -> dict[str, Any]:
    """The rows, penalty and steps that theory asks for, from the options of `steadfit plan`.

    For example: `plan(loss="logistic", row_norm=1, weight_norm=10, epsilon=0.05)`.
    """
    return parse(_options.call(_native.plan, _options.to_options(options, "plan")))


def load(path: str | os.PathLike[str]) -> Classifier | Regressor:
    """A fitted estimator, from a model that `save` or the command line wrote."""
    model = Model(_native.model_load(os.fsencode(path)))
    targets: tuple[Any, ...] = tuple(map(_estimator_of, model.targets()))
    if not targets:
        return _estimator_of(model)
    if len(set(map(type, targets))) > 1:
        raise ValueError("the model predicts both numbers and classes, which no one estimator does")
    summary = Summary(None)
    summary.entries = model.describe()["training"]
    estimator: Classifier | Regressor = copy.copy(targets[0])
    _several.join(estimator, model, summary, targets)
    return estimator


def _estimator_of(model: Model) -> Classifier | Regressor:
    description = model.describe()
    kind = Classifier if "classes" in description else Regressor
    estimator = kind(
        **_options.from_settings(description["settings"]) | {"loss": description["loss"]}
    )
    summary = Summary(None)
    summary.entries = description["training"]
    estimator.alpha_ = summary.entries["lambda"]
    estimator.n_iter_ = max(1, summary.entries.get("solver", {}).get("iterations", 1))
    estimator._by_name = "inputs" in description
    estimator.n_features_in_ = len(description.get("inputs", description["features"]))
    if estimator._by_name:
        positions = [encoding.get("position", 0) for encoding in description["encodings"]]
        names = np.array(description["inputs"], object)
        estimator.feature_names_in_ = names[np.argsort(positions, kind="stable")]
    estimator._keep(model, summary, None)
    return estimator
