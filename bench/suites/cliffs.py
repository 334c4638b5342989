"""Shapes at random, each beside the obvious call to scikit-learn with its default tolerance."""

import math
from functools import partial
from typing import Any

import numpy as np
import steadfit

from bench import shapes
from bench.duel import Duel, Judge
from bench.shapes import Shape

COUNT = 60
L1 = 0.01


def judge_by(model: Any, shape: Shape) -> Judge:
    if shape.loss in ("squared", "poisson"):
        return lambda x, y: float(np.mean((model.predict(x) - y) ** 2))
    return lambda x, y: float(np.mean(model.predict(x) != y))


def groups_of(shape: Shape) -> Any:
    return np.arange(shape.rows) // shape.group_rows if shape.group_rows > 1 else None


def by_steadfit(shape: Shape, x: Any, y: Any) -> Judge:
    kind = steadfit.Regressor if shape.loss in ("squared", "poisson") else steadfit.Classifier
    penalties: dict[str, dict[str, Any]] = {"tuned": {}, "lasso": {"l1": L1}}
    model = kind(shape.loss, **penalties.get(shape.command, {"alpha": 1 / shape.rows}))
    if shape.command == "audit":
        return judge_by(steadfit.audit(model, x, y, groups=groups_of(shape)).estimator, shape)
    return judge_by(model.fit(x, y, groups=groups_of(shape)), shape)


def obvious_estimator(shape: Shape, folds: Any) -> Any:
    from sklearn import linear_model, model_selection, svm

    if shape.command == "lasso":
        if shape.loss == "squared":
            return linear_model.Lasso(L1)
        return linear_model.LogisticRegression(
            C=1 / L1 / shape.rows, l1_ratio=1, solver="liblinear"
        )
    model, name, middle = {
        "squared": (linear_model.Ridge(), "alpha", 1),
        "poisson": (linear_model.PoissonRegressor(alpha=1 / shape.rows), "alpha", 1 / shape.rows),
        "squared-hinge": (svm.LinearSVC(), "C", 1),
    }.get(shape.loss, (linear_model.LogisticRegression(), "C", 1))
    if shape.command != "tuned":
        return model
    if shape.loss in ("logistic", "softmax"):
        return linear_model.LogisticRegressionCV(cv=folds, scoring="neg_log_loss")
    grid = middle * np.logspace(-3, 3, 7)
    if shape.loss == "squared" and shape.group_rows == 1 and shape.entries == shape.columns:
        return linear_model.RidgeCV(grid)
    return model_selection.GridSearchCV(model, {name: grid}, cv=folds)


def by_scikit_learn(shape: Shape, x: Any, y: Any) -> Judge:
    from sklearn import compose, model_selection, pipeline, preprocessing

    groups = groups_of(shape)
    folds = 5 if groups is None else list(model_selection.GroupKFold().split(x, y, groups))
    model = obvious_estimator(shape, folds)
    if shape.levels:
        encoder = compose.make_column_transformer(
            (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["shop"]),
            remainder=preprocessing.StandardScaler(),
        )
        model = pipeline.make_pipeline(encoder, model)
    if shape.command == "audit":
        model_selection.cross_val_predict(model, x, y, cv=folds)
    return judge_by(model.fit(x, y), shape)


def duel(shape: Shape) -> Duel:
    ours, theirs = partial(by_steadfit, shape), partial(by_scikit_learn, shape)
    return Duel(
        str(shape.number),
        str(shape),
        f"shape.{shape.number}",
        shapes.TEST_ROWS,
        ours,
        [("scikit-learn", theirs)],
        target=1,
        figure="test error",
        slack=0.1 if shape.command == "tuned" else math.inf,  # a fit that stops early may do better
        longest_seconds=15,
    )


ROWS = [duel(shapes.draw(number)) for number in range(COUNT)]
