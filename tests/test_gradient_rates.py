"""Each cell of the table of rates: the error that its steps leave is under its bound."""

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from tables import write_libsvm

ROWS = 50
LAMBDA = 0.05


class Problem:
    """Rows of norm 1 and no intercept, with the optimum from SciPy."""

    def __init__(self, loss, penalty):
        random = np.random.default_rng(1)
        x = random.normal(size=(ROWS, 3))
        self.x = x / np.linalg.norm(x, axis=1, keepdims=True)
        self.y = np.sign(self.x[:, 0] + 0.5 * random.normal(size=ROWS))
        self.loss, self.penalty = loss, penalty
        self.margins = self.y[:, None] * self.x
        best = self.minimiser()
        self.optimum, self.distance = self.objective(best), np.linalg.norm(best)

    def objective(self, w):
        margins = self.margins @ w
        losses = np.maximum(0, 1 - margins) if self.loss == "hinge" else np.logaddexp(0, -margins)
        return losses.mean() + self.penalty / 2 * w @ w

    def minimiser(self):
        if self.loss == "logistic":
            return minimize(self.objective, np.zeros(3), tol=1e-12).x
        # Over w and each row's shortfall.
        costs = np.r_[np.zeros(3), np.full(ROWS, 1 / ROWS)]
        covers = np.hstack([self.margins, np.eye(ROWS)])
        bounds = [(None, None)] * 3 + [(0, None)] * ROWS
        if self.penalty == 0:
            return linprog(costs, -covers, -np.ones(ROWS), bounds=bounds).x[:3]
        return minimize(
            lambda v: costs @ v + self.penalty / 2 * v[:3] @ v[:3],
            np.r_[np.zeros(3), np.ones(ROWS)],
            constraints={"type": "ineq", "fun": lambda v: covers @ v - 1, "jac": lambda v: covers},
            bounds=bounds,
            tol=1e-12,
        ).x[:3]


def lipschitz(b, steps):
    return f"--schedule lipschitz --radius {b} --average visited", b / np.sqrt(steps)


def smooth_sgd(b, steps):
    error = np.sqrt(12 * 0.25 * b**2 / steps)
    return f"--schedule smooth --tol {error} --average visited", error


# With a penalty the iterates stay within 1 / lambda, so rho = 2.
BETA = 0.25 + LAMBDA
CELLS = {
    "gd, Lipschitz": ("hinge", 0, 2000, lipschitz),
    "gd, Lipschitz and strongly convex": (
        "hinge",
        LAMBDA,
        5000,
        lambda b, steps: ("--schedule strong-shifted --average by-time", 2 * 4 / (LAMBDA * steps)),
    ),
    "gd, smooth": (
        "logistic",
        0,
        100,
        lambda b, steps: ("--schedule smooth", 0.25 * b**2 / (2 * steps)),
    ),
    "gd, smooth and strongly convex": (
        "logistic",
        LAMBDA,
        30,
        lambda b, steps: ("--schedule smooth", BETA * b**2 / 2 * np.exp(-LAMBDA * steps / BETA)),
    ),
    "sgd, Lipschitz": ("hinge", 0, 200, lipschitz),
    "sgd, Lipschitz and strongly convex": (
        "hinge",
        LAMBDA,
        1000,
        lambda b, steps: ("--schedule strong --average tail", 15 * 4 / (LAMBDA * steps)),
    ),
    "sgd, smooth": ("logistic", 0, 1000, smooth_sgd),
    "sgd, smooth and strongly convex": (
        "logistic",
        LAMBDA,
        1000,
        lambda b, steps: ("--schedule strong", 2 * BETA * 4 / (LAMBDA**2 * steps)),
    ),
}


@pytest.mark.release_only
@pytest.mark.parametrize("cell", CELLS)
def test_the_error_stays_under_the_bound(steadfit, tmp_path, cell):
    loss, penalty, fewest_epochs, prescribe = CELLS[cell]
    problem = Problem(loss, penalty)
    path = write_libsvm(tmp_path / "d.svm", problem.x, problem.y)
    solver = cell.split(",")[0]
    run = ("fit", path, "--solver", solver, "--loss", loss, "--lambda", penalty, "--no-intercept")
    for epochs in (fewest_epochs, 3 * fewest_epochs):
        options, bound = prescribe(problem.distance, epochs * (ROWS if solver == "sgd" else 1))
        options = (*options.split(), "--epochs", epochs, "--order", "replacement")
        seeds = range(4 if solver == "sgd" else 1)
        reached = [steadfit.json(*run, *options, "--seed", seed)["objective"] for seed in seeds]
        assert -1e-8 < np.mean(reached) - problem.optimum <= bound
        # A bound that standing still would meet would test nothing.
        assert bound < (problem.objective(np.zeros(3)) - problem.optimum) / 3
