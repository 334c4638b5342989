"""The scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import mean_tweedie_deviance, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from steadfit import _options
from steadfit._estimator import Array, Estimator, Targets, uses_gradients


def _deviance_explained(
    y: Array, means: Array, exposures: Array, weights: Any, power: float
) -> float:
    """Of the best constant rate's, so that the exposures earn nothing."""
    rate = np.average(y * exposures ** (1 - power), weights=weights)
    rate /= np.average(exposures ** (2 - power), weights=weights)
    left, whole = (
        mean_tweedie_deviance(y, own, sample_weight=weights, power=power)
        for own in (means, np.maximum(rate * exposures, np.finfo(float).tiny))
    )
    return float(1 - left / whole) if whole > 0 else float(left == 0)


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Ridge, lasso, elastic-net, Huber, quantile, Poisson, gamma and Tweedie regression.

    Minimises mean loss + (alpha / 2) |w|^2 + l1 |w|_1, where squared loss is half the squared
    error, so Ridge's alpha is this alpha times n. A DataFrame is encoded and standardised; an array
    is taken as it is. With `warm_start`, a fit starts from the last one. Each column of a 2-D `y`
    gets its own model and alpha.
    """

    __doc__ = (__doc__ or "") + _options.parameter_help()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma", "tweedie")
        return tags

    @available_if(uses_gradients)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """One more epoch, on these rows."""
        self._train_once_more(self._parameters(), X, y, sample_weight, offset)
        return self

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        self._require_fit()
        return self._predict(X, offset, 0)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """R squared; with a log link the share of deviance explained, as in PoissonRegressor."""
        predicted = self.predict(X, offset=offset)
        given = self.__dict__["tweedie_power"] or _options.DESCRIPTIONS["tweedie_power"]["default"]
        power = {"poisson": 1, "gamma": 2, "tweedie": given}.get(self.loss or "")
        if power is None:
            return float(r2_score(y, predicted, sample_weight=sample_weight))
        exposures = np.exp(np.zeros(len(predicted)) + (0 if offset is None else np.asarray(offset)))
        for name, factor in (("exposure", np.asarray), ("offset", np.exp)):
            if (column := self.__dict__[name]) is not None:
                exposures *= factor(np.asarray(X[column], np.float64))
        columns = (np.reshape(np.asarray(own), (len(predicted), -1)).T for own in (y, predicted))
        shares = [
            _deviance_explained(own, means, exposures, sample_weight, float(power))
            for own, means in zip(*columns, strict=True)
        ]
        return float(np.mean(shares))

    def predict_interval(self, X: Any, level: float = 0.9, *, offset: Any = None) -> Array:
        """Each row's low and high end, which hold that share of new targets; with several targets,
        rows x targets x 2. The fit must have tuned its penalty, or been audited, or have had
        `hold_back`. `report_["interval"]` says whether the coverage is proven."""
        self._require_fit()
        return self._predict_interval(X, level, offset, 2)

    def _prepare_targets(
        self, y: Array, weights: Array | None, parameters: dict[str, Any], resumes: bool
    ) -> tuple[Targets, Array | None]:
        if not resumes:
            parameters.setdefault("loss", "squared")
        return (np.ascontiguousarray(y, np.float64), None), weights

    def _coefficients(
        self, weights: Array, intercepts: Array, names: list[str], y: Array | None
    ) -> tuple[Array, Any]:
        if names:
            raise ValueError(f"the {self.loss} loss is for steadfit.Classifier")
        return weights[0], float(intercepts[0])
