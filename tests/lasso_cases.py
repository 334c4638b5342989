"""Seeded lasso problems, with their objective and optimality conditions in NumPy."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, softmax

LOSSES = ["squared", "logistic", "huber", "squared-hinge", "softmax"]
HUBER_K = 0.5


@dataclass
class Case:
    loss: str
    x: np.ndarray
    y: np.ndarray
    sparse: bool = False
    intercept: bool = True
    l2: float = 0
    weights: np.ndarray | None = None
    factors: np.ndarray | None = None

    def write(self, steadfit):
        """Sparse rows go into a LIBSVM file, and dense or weighted ones into a table."""
        if self.sparse:
            lines = [
                f"{y:.17g} " + " ".join(f"{j + 1}:{row[j]:.17g}" for j in np.flatnonzero(row))
                for row, y in zip(self.x, self.y, strict=True)
            ]
            (steadfit.folder / "data").write_text("\n".join(lines) + "\n")
        else:
            names = ["y", *(f"x{j}" for j in range(self.x.shape[1]))]
            weights = [] if self.weights is None else [self.weights]
            header = ",".join(names + ["w"] * len(weights))
            table = np.column_stack([self.y, self.x, *weights])
            np.savetxt(steadfit.folder / "data", table, "%.17g", ",", header=header, comments="")
        return "data"

    def arguments(self, steadfit):
        words = [self.write(steadfit), "--loss", self.loss, "--lambda", self.l2, "--scale", "none"]
        words += [] if self.sparse else ["--target", "y"]
        words += [] if self.intercept else ["--no-intercept"]
        words += [] if self.weights is None else ["--weight", "w"]
        words += ["--huber-k", HUBER_K] if self.loss == "huber" else []
        if self.factors is not None:
            words += ["--penalty-factors", ",".join(map(str, self.factors))]
        return words

    def fit(self, steadfit, l1, *options):
        """The report, the weights as columns x outputs, and the intercepts."""
        report = steadfit.json("fit", *self.arguments(steadfit), "--l1", l1, "-o", "m", *options)
        shown = steadfit.json("show", "m")
        return report, np.atleast_2d(shown["weights"]).T, np.atleast_1d(shown["intercept"])

    def path(self, steadfit, *options):
        return steadfit.json("path", *self.arguments(steadfit), *options)["path"]

    def model_at(self, path, point):
        listed = np.atleast_2d(point["weights"]).T
        w = np.zeros((self.x.shape[1], listed.shape[1]))
        w[path["positions"]] = listed
        return w, np.atleast_1d(point["intercept"])

    def losses_and_slopes(self, scores):
        y = self.y[:, None]
        if self.loss == "softmax":
            own = y == np.arange(scores.shape[1])
            return logsumexp(scores, axis=1) - scores[own], softmax(scores, axis=1) - own
        if self.loss == "logistic":
            losses, slopes = np.logaddexp(0, -y * scores), -y * expit(-y * scores)
        elif self.loss == "squared-hinge":
            short = (1 - y * scores).clip(min=0)
            losses, slopes = short**2, -2 * y * short
        else:
            k = HUBER_K if self.loss == "huber" else np.inf
            slopes = (scores - y).clip(-k, k)
            losses = slopes * (scores - y - slopes / 2)
        return losses[:, 0], slopes

    def shares(self):
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return weights / weights.sum()

    def column_factors(self):
        return np.ones((self.x.shape[1], 1)) if self.factors is None else self.factors[:, None]

    def mean_loss(self, w, b):
        return self.shares() @ self.losses_and_slopes(self.x @ w + b)[0]

    def objective(self, w, b, l1):
        penalties = self.column_factors() * (l1 * abs(w) + self.l2 / 2 * w**2)
        return self.mean_loss(w, b) + penalties.sum()

    def gradients(self, w, b):
        slopes = self.shares()[:, None] * self.losses_and_slopes(self.x @ w + b)[1]
        x = self.x - self.intercept * (self.shares() @ self.x)
        return x.T @ slopes, self.intercept * slopes.sum(axis=0)

    def top(self):
        """About the l1 of the empty model."""
        outputs = 3 if self.loss == "softmax" else 1
        return abs(self.gradients(np.zeros((self.x.shape[1], outputs)), 0)[0]).max()

    def violation(self, w, b, l1):
        """How far the subgradient condition is from holding."""
        gradient, of_intercepts = self.gradients(w, b)
        factors = self.column_factors()
        active = abs(gradient + factors * (l1 * np.sign(w) + self.l2 * w))
        worst = np.where(w == 0, abs(gradient) - factors * l1, active).max()
        return max(worst, abs(of_intercepts).max())


def make_case(loss, seed, rows=150, columns=12):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1)) + 0.3
    x *= random.random((rows, columns)) < 0.7
    scores = x[:, :4] @ random.normal(size=(4, 3)) + random.normal(size=(rows, 3))
    if loss == "softmax":
        y = (scores - scores.mean(axis=0)).argmax(axis=1)
    elif loss in ("squared", "huber"):
        y = scores[:, 0] + 2
    else:
        y = np.where(scores[:, 0] > np.quantile(scores[:, 0], 0.6), 1, -1)
    return Case(loss, x, y.astype(float))
