"""Fits and their standard errors from the textbook's formulas, on plain matrices."""

import numpy as np
from scipy import special


def derivatives(loss, scores, y):
    """Slopes and curvatures."""
    if loss == "logistic":
        p = special.expit(scores)
        return p - y, p * (1 - p)
    if loss == "poisson":
        return np.exp(scores) - y, np.exp(scores)
    if loss == "gamma":
        return 1 - y * np.exp(-scores), y * np.exp(-scores)
    return scores - y, np.ones(len(y))


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


def fit(x, y, loss="squared", weights=1.0, ridge=0.0):
    """`ridge` is n times lambda, for each column."""
    w = np.zeros(x.shape[1])
    for _ in range(1 if loss == "squared" else 25):
        slopes, curvatures = derivatives(loss, x @ w, y)
        hessian = (x.T * (weights * curvatures)) @ x + ridge * np.eye(len(w))
        w -= np.linalg.lstsq(hessian, x.T @ (weights * slopes) + ridge * w, rcond=1e-12)[0]
    return w


def standard_errors(x, y, loss="squared", weights=1.0, ridge=0.0, clusters=None):
    """By a Newton step without each unit, which for squared loss is the refit."""
    w = fit(x, y, loss, weights, ridge)
    slopes, curvatures = (weights * part for part in derivatives(loss, x @ w, y))
    units = np.arange(len(y)) if clusters is None else np.asarray(clusters)
    moves = []
    for unit in np.unique(units):
        stays = units != unit
        hessian = (x.T * (curvatures * stays)) @ x + ridge * np.eye(len(w))
        moves.append(np.linalg.lstsq(hessian, x.T @ (slopes * ~stays), rcond=1e-12)[0])
    scale = 1 if clusters is None else 1 - 1 / len(moves)
    return np.sqrt(scale * np.sum(np.square(moves), axis=0))


def draw_targets(random, loss, scores):
    if loss == "logistic":
        return (random.random(len(scores)) < special.expit(scores)).astype(float)
    if loss == "poisson":
        return random.poisson(np.exp(scores)).astype(float)
    if loss == "gamma":
        return random.gamma(3, np.exp(scores) / 3)
    return scores + random.normal(size=len(scores)) * np.exp(scores / 2)
