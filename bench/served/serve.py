"""Runs one Python peer of the lasso suite. bench/contenders/served.py describes the protocol."""

import os
import sys
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

MOST_ITERATIONS = 100_000


@dataclass(frozen=True)
class Task:
    x: Any
    y: Any
    l1s: Any
    logistic: bool
    variant: str


def in_turn(estimator: Any, task: Task, settings: Iterable[dict[str, float]]) -> Any:
    """Fits at each setting, from the last solution."""
    fits = (estimator.set_params(**setting).fit(task.x, task.y) for setting in settings)
    return [np.append(fit.coef_, fit.intercept_) for fit in fits]


def scikit_learn(task: Task, tolerance: float) -> Any:
    from sklearn.linear_model import Lasso, LogisticRegression, lars_path_gram, lasso_path

    common = {"tol": tolerance, "max_iter": MOST_ITERATIONS}
    rows = len(task.y)
    if task.logistic:
        saga = LogisticRegression(solver="saga", l1_ratio=1, warm_start=True, **common)
        return in_turn(saga, task, ({"C": 1 / (rows * l1)} for l1 in task.l1s))
    if task.variant == "plain" and len(task.l1s) == 1:
        return in_turn(Lasso(copy_X=False, **common), task, [{"alpha": task.l1s[0]}])
    means, y = np.asarray(task.x.mean(axis=0)).ravel(), task.y - task.y.mean()
    common |= {"alphas": task.l1s, "copy_X": False, "check_input": False}
    if scipy.sparse.issparse(task.x):
        scales = np.ones_like(means)
        weights = lasso_path(task.x, y, precompute=False, X_offset=means, X_scale=scales, **common)[
            1
        ]
    elif task.variant == "plain":
        weights = lasso_path(task.x - means, y, precompute=False, **common)[1]
    else:
        gram, products = task.x.T @ task.x - rows * np.outer(means, means), task.x.T @ y
        if task.variant == "LARS":
            knots, _, at_knots = lars_path_gram(
                products,
                gram,
                n_samples=rows,
                method="lasso",
                alpha_min=task.l1s[-1],
                max_iter=5000,
            )
            weights = np.array([np.interp(-task.l1s, -knots, line) for line in at_knots])
        else:
            weights = lasso_path(task.x, y, precompute=gram, Xy=products, **common)[1]
    return np.column_stack([weights.T, task.y.mean() - means @ weights])


def skglm(task: Task, tolerance: float) -> Any:
    from skglm import Lasso, SparseLogisticRegression

    if task.logistic:
        estimator = SparseLogisticRegression(tol=tolerance, max_iter=1000, warm_start=True)
    else:
        estimator = Lasso(tol=tolerance, max_iter=1000, warm_start=True)
        if len(task.l1s) > 1:
            return estimator.path(task.x, task.y, task.l1s)[1].T
    return in_turn(estimator, task, ({"alpha": l1} for l1 in task.l1s))


def adelie(task: Task, tolerance: float) -> Any:
    import adelie as ad

    threads = int(os.environ.get("OMP_NUM_THREADS", "1")) if task.variant == "threads" else 1
    wrap = ad.matrix.sparse if scipy.sparse.issparse(task.x) else ad.matrix.dense
    state = ad.grpnet(
        wrap(task.x, n_threads=threads),
        ad.glm.binomial((task.y + 1) / 2) if task.logistic else ad.glm.gaussian(task.y),
        lmda_path=task.l1s,
        tol=tolerance,
        irls_tol=tolerance,
        early_exit=False,
        n_threads=threads,
        progress_bar=False,
    )
    return scipy.sparse.hstack([state.betas, state.intercepts[:, None]])


def glum(task: Task, tolerance: float) -> Any:
    from glum import GeneralizedLinearRegressor

    fit = GeneralizedLinearRegressor(
        family="binomial" if task.logistic else "normal",
        l1_ratio=1,
        alpha_search=True,
        alpha=list(task.l1s),
        gradient_tol=tolerance,
        max_iter=1000,
    ).fit(task.x, (task.y + 1) / 2 if task.logistic else task.y)
    return np.column_stack([fit.coef_path_, fit.intercept_path_])


def read_task(folder: Path, loss: str, variant: str) -> Task:
    y, l1s, values = (np.fromfile(folder / name) for name in ("y", "penalties", "values"))
    x: Any
    if (folder / "rows").exists():
        rows, starts = (np.fromfile(folder / name, np.int32) for name in ("rows", "starts"))
        x = scipy.sparse.csc_matrix((values, rows, starts), shape=(len(y), len(starts) - 1))
    else:
        x = values.reshape(len(y), -1, order="F")
    return Task(x, y, l1s, loss == "logistic", variant)


def rehearsal(task: Task) -> Task:
    """A small problem of the same kind, hard enough to import and compile all of a solver."""
    random = np.random.default_rng(0)
    x = np.asfortranarray(random.normal(size=(200, 30)) + random.normal(size=(200, 1)))
    y = np.sign(x[:, 0] - x[:, 1] + random.normal(size=200))
    l1s = np.array([0.1, 0.003][-len(task.l1s) :])
    sparse = scipy.sparse.issparse(task.x)
    return replace(task, x=scipy.sparse.csc_matrix(x) if sparse else x, y=y, l1s=l1s)


def main() -> None:
    folder, loss, peer, variant, _ = sys.argv[1:]
    solve = {"scikit-learn": scikit_learn, "skglm": skglm, "adelie": adelie, "glum": glum}[peer]
    task = read_task(Path(folder), loss, variant)
    warnings.simplefilter("ignore")  # convergence is judged by the objective
    solve(rehearsal(task), 1e-8)
    print("ready", flush=True)
    for line in sys.stdin:
        task = read_task(Path(folder), loss, variant)  # a peer may centre the data in place
        start = time.perf_counter()
        result = solve(task, float(line))
        seconds = time.perf_counter() - start
        result = result.toarray() if scipy.sparse.issparse(result) else np.asarray(result)
        result.tofile(Path(folder) / "result")
        print(seconds, flush=True)


if __name__ == "__main__":
    main()
