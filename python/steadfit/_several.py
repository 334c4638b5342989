"""An estimator of several targets, from the estimator of each."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from steadfit._handles import Model, Summary, TargetSummary

if TYPE_CHECKING:
    from steadfit._estimator import Estimator


def all_names(targets: tuple["Estimator", ...]) -> list[str]:
    """Their features differ if they were fitted on different rows of a table."""
    lists = [own.coef_names_ for own in targets]
    if all(names == lists[0] for names in lists):
        return lists[0]
    return list(dict.fromkeys(name for names in lists for name in names))


def _stacked_coefficients(targets: tuple["Estimator", ...]) -> NDArray[Any]:
    names = all_names(targets) if targets[0]._by_name else None
    lines = []
    for own in targets:
        line = own.coef_.ravel()
        if names is not None and (own_names := own.coef_names_) != names:
            by_name = dict(zip(own_names, line, strict=True))
            line = np.array([by_name.get(name, 0.0) for name in names])
        lines.append(line)
    return np.array(lines)


def join(whole: "Estimator", model: Model, summary: Summary, targets: tuple[Any, ...]) -> None:
    whole._summary, whole._targets = summary, targets
    whole._layout, whole._effects = targets[0]._layout, None
    whole.__dict__["coef_"] = _stacked_coefficients(targets)
    whole.__dict__["intercept_"] = np.hstack([own.intercept_ for own in targets])
    whole.alpha_ = np.array([own.alpha_ for own in targets])
    whole.n_iter_ = np.array([own.n_iter_ for own in targets])
    whole._model = model
    whole._settle_targets()


def keep_fits(whole: "Estimator", model: Model, report: object, labels: list[NDArray[Any]]) -> None:
    summary = Summary(report)
    whole._targets = ()
    targets = tuple(copy.copy(whole) for _ in labels)
    for k, (own, own_model) in enumerate(zip(targets, model.targets(), strict=True)):
        own._keep_fit(own_model, TargetSummary(summary, k), labels[k], report, f"targets.{k}.")
    join(whole, model, summary, targets)
