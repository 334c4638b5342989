"""The scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from steadfit import _inputs, _options
from steadfit._estimator import Array, Estimator, Targets, uses_gradients

LARGEST_EXACT = 2**53


def _are_numbers(labels: Array) -> bool:
    """Labels that doubles cannot tell apart go as text."""
    return (
        labels.size > 0
        and labels.dtype.kind in "iuf"
        and labels.item(labels.argmin()) > -LARGEST_EXACT
        and labels.item(labels.argmax()) < LARGEST_EXACT
    )


def _has_long_numbers(labels: Any) -> bool:
    return (
        isinstance(labels, np.ndarray) and labels.dtype.kind in "iuf" and not _are_numbers(labels)
    )


def _are_whole(numbers: Array) -> bool:
    return numbers.dtype.kind != "f" or not np.count_nonzero(np.floor(numbers) != numbers)


def _has_third_class(labels: Array) -> bool:
    """Without sorting, which takes as long as a fit of narrow rows."""
    if labels.size < 3:
        return False
    unlike_first = labels != labels[0]
    return bool(np.count_nonzero(unlike_first & (labels != labels[unlike_first.argmax()])))


def _labels_named(names: list[str]) -> Array:
    """A saved model's classes: booleans, whole numbers, other numbers, or text."""
    if names == ["False", "True"]:
        return np.array([False, True])
    for kind in (int, float):
        try:
            labels = np.array([kind(name) for name in names])
        except ValueError:
            continue
        if [str(label).removesuffix(".0") for label in labels] == names:
            return labels
    return np.array(names)


def _as_number(name: str) -> float | str:
    """In a list of classes, the library reads "+1" and "1.0" as 1."""
    try:
        return float(name)
    except ValueError:
        return name


def _labels_like(y: Array, names: list[str]) -> Array:
    """The model's classes, with the type that they had in y."""
    if y.dtype.kind in "iuf" and all(abs(float(name)) < LARGEST_EXACT for name in names):
        return np.array([float(name) for name in names]).astype(y.dtype)
    by_name = {str(label): label for label in (set(y) if y.dtype == object else np.unique(y))}
    by_number = {_as_number(name): label for name, label in by_name.items()}
    return np.array(
        [by_name.get(name, by_number.get(_as_number(name), name)) for name in names],
        object if y.dtype == object else None,
    )


def _class_weights(by_class: Mapping[Any, float], y: Array, known: Any) -> Array:
    """Each row's weight. `known` lists classes that this batch may lack."""
    classes = np.unique(y) if known is None or isinstance(known, str) else np.union1d(y, known)
    weights: Array = compute_class_weight(dict(by_class), classes=classes, y=y)
    return weights[np.searchsorted(classes, y)]


def _has_probabilities(classifier: "Classifier") -> bool:
    return classifier.loss in (None, "logistic", "softmax")


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Logistic and softmax regression, and linear support vector machines.

    Minimises mean loss + (alpha / 2) |w|^2 + l1 |w|_1, so scikit-learn's C is 1 / (alpha n).
    A DataFrame is encoded and standardised; an array is taken as it is. `class_weight` may also be
    a dict. With `warm_start`, a fit starts from the last one. Each column of a 2-D `y` is a yes/no
    label, with its own model and alpha.
    """

    __doc__ = (__doc__ or "") + _options.parameter_help()
    classes_: Any  # an array, or a list of them for several targets that are not all 0 or 1
    _ranks: Array | None = None  # where each of the library's classes stands, if in another order

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss != "logistic"
        tags.classifier_tags.multi_label = self.loss != "softmax"
        return tags

    @available_if(uses_gradients)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> Self:
        """One more epoch, on these rows. The first call must list all the classes."""
        parameters = self._parameters()
        if parameters.get("class_weight") == "balanced":
            raise ValueError("one batch cannot tell how to balance; give class_weight as a dict")
        if self.__sklearn_is_fitted__():
            if classes is not None and set(np.unique(classes)) != set(self.classes_):
                raise ValueError(f"classes={classes!r} differs from the first {self.classes_!r}")
            self._train_once_more(parameters, X, y, sample_weight, offset)
            return self
        if classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        classes = parameters["classes"] = np.unique(classes)
        self._train_once_more(parameters, X, y, sample_weight, offset)
        return self

    @property
    def threshold_(self) -> float:
        """The probability above which the fit predicts the positive class, if it has one."""
        if "threshold" not in self.report_:
            raise AttributeError("threshold_ needs probabilities for two classes")
        return float(self.report_["threshold"])

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        self._require_fit()
        positions = self._predict(X, offset, 0).astype(np.intp)
        if not self._targets:
            return self._library_classes()[positions]
        labels = [own._library_classes()[positions[:, k]] for k, own in enumerate(self._targets)]
        are_alike = len({column.dtype.kind for column in labels}) == 1
        return np.column_stack([own if are_alike else own.astype(object) for own in labels])

    def decision_function(self, X: Any, *, offset: Any = None) -> Array:
        """With two classes, how strongly each row speaks for `classes_[1]`."""
        self._require_fit()
        return self._as_scores(self._predict(X, offset, 1, len(self.__dict__["coef_"])))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        self._require_fit()
        if self._targets:
            of_positive = self._predict(X, offset, 2)
            return np.where(self._signs() > 0, of_positive, 1 - of_positive)
        return self._by_class(self._predict(X, offset, 2, len(self.classes_)))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any, *, offset: Any = None) -> Array:
        logarithms: Array = np.log(self.predict_proba(X, offset=offset))
        return logarithms

    def predict_set(self, X: Any, level: float = 0.9, *, offset: Any = None) -> Array:
        """Which of `classes_` are in each row's set; with several targets, rows x targets x 2. The
        sets hold that share of each class's new rows. The fit must have tuned its penalty, or been
        audited, or have had `hold_back`. `report_["interval"]` says whether that is proven."""
        self._require_fit()
        sets: Array = self._predict_interval(X, level, offset, len(self.classes_)) != 0
        for k, own in enumerate(self._targets):
            sets[:, k] = own._by_class(sets[:, k])
        return self._by_class(sets)

    def _signs(self) -> Array:
        return np.array([own._sign for own in self._targets])

    def _prepare_several(
        self, columns: dict[str, Array], weights: Array | None, parameters: dict[str, Any]
    ) -> tuple[Any, ...]:
        if isinstance(parameters.get("class_weight"), Mapping):
            raise ValueError(
                "a class_weight dict does not go with several targets; give 'balanced'"
            )
        for name, y in columns.items():
            if _has_third_class(y if weights is None else y[weights > 0]):
                check_classification_targets(y)
                raise ValueError(
                    f"each of several targets must be a yes/no label, but {name!r} has more than "
                    "two classes; fit it alone"
                )
        return super()._prepare_several(columns, weights, parameters)

    def _settle_targets(self) -> None:
        """As in scikit-learn, the classes of an indicator matrix are its columns' numbers."""
        classes = [own.classes_ for own in self._targets]
        are_indicators = all(own.tolist() == [0, 1] for own in classes)
        self.classes_ = np.arange(len(classes)) if are_indicators else classes
        self._ranks = None

    def _library_classes(self) -> Array:
        classes: Array = self.classes_ if self._ranks is None else self.classes_[self._ranks]
        return classes

    def _as_scores(self, values: Array) -> Array:
        if self._targets:
            signed: Array = values * self._signs()
            return signed
        scores = self._by_class(values)
        if len(self.classes_) > 2:
            return scores
        if scores.shape[-1] == 2:
            return scores[..., 1] - scores[..., 0]
        return self._sign * scores[..., 0]

    def _by_class(self, values: Array) -> Array:
        """Puts the last axis in the order of `classes_`, unless it is a single score."""
        if self._ranks is None or values.shape[-1] == 1:
            return values
        return values[..., np.argsort(self._ranks)]

    def _prepare_targets(
        self, y: Array, weights: Array | None, parameters: dict[str, Any], resumes: bool
    ) -> tuple[Targets, Array | None]:
        declared = parameters.get("classes")
        numeric = _are_numbers(y) and not _has_long_numbers(declared)
        if not numeric:
            names, codes = _inputs.distinct(y, "y")
        if isinstance(positive := parameters.get("positive"), bool | np.bool_):
            parameters["positive"] = str(int(positive) if numeric else positive)
        if not (numeric and _are_whole(y)) and y.dtype.kind not in "bU":
            check_classification_targets(y)
        if isinstance(parameters.get("class_weight"), Mapping):
            known = self.classes_ if resumes else declared
            by_class = _class_weights(parameters.pop("class_weight"), y, known)
            weights = by_class if weights is None else by_class * weights
        if not resumes:
            labels = parameters.get("classes", y if weights is None else y[weights > 0])
            listed = np.asarray(_options.as_list(labels) if isinstance(labels, str) else labels)
            if "loss" not in parameters:
                parameters["loss"] = "softmax" if _has_third_class(listed) else "logistic"
            elif parameters["loss"] == "logistic" and _has_third_class(listed):
                raise ValueError(
                    "Only binary classification is supported. The logistic loss needs two classes; "
                    "give `loss` softmax"
                )
            if (
                not numeric
                and listed.size
                and _has_long_numbers(listed)
                and not _has_third_class(listed)
            ):
                parameters.setdefault("positive", str(listed.max()))  # not the last as text
        if numeric:
            return (np.ascontiguousarray(y, np.float64), None), weights
        return (codes.astype(np.int32), tuple(map(str, names))), weights

    def _keep_classes(self, labels: Array) -> None:
        """The library sorts large numbers as text, and a file's text may spell numbers."""
        if (listed := labels.tolist()) == sorted(listed):
            self.classes_, self._ranks = labels, None
        else:
            self.classes_, self._ranks = np.unique(labels, return_inverse=True)

    def _coefficients(
        self, weights: Array, intercepts: Array, names: list[str], y: Array | None
    ) -> tuple[Array, Any]:
        if not names:
            raise ValueError(f"the {self.loss} loss is for steadfit.Regressor")
        if y is not None or "classes_" not in self.__dict__:  # a resumed model keeps its classes
            self._keep_classes(_labels_named(names) if y is None else _labels_like(y, names))
            # scikit-learn's scores always speak for the second class.
            self._sign = 1
            if len(intercepts) == 1 and (
                y is None or self.positive is not None or self._ranks is not None
            ):
                first = names[0 if self._ranks is None else self._ranks.argmin()]
                self._sign = -1 if self._summary.entries.get("positive") == first else 1
        return self._sign * self._by_class(weights.T).T, self._sign * self._by_class(intercepts)
