"""Seeded problems, and the files that hold them."""

import numpy as np

LOSSES = ["logistic", "softmax", "hinge", "squared-hinge", "squared", "huber"]


def make_problem(loss, rows, columns, seed=0):
    """Columns of unequal scale and mean, a third of them zeros, and noisy linear targets."""
    random = np.random.default_rng(seed)
    x = (random.normal(size=(rows, columns)) + 0.5) * random.uniform(0.3, 3, columns)
    x *= random.random(x.shape) < 0.67
    signal = (x - x.mean(0)) @ random.normal(size=columns)
    signal = signal / signal.std() + 0.6 * random.normal(size=rows)
    if loss in ("squared", "huber"):
        return x, 3 + signal
    if loss == "softmax":
        return x, np.digitize(signal, [-0.5, 0.6]).astype(float)
    return x, np.where(signal > 0.3, 1.0, -1.0)


def make_amounts(loss, rows, columns, seed=0, exposure=1):
    """Counts, costs, or sums of costs, whose means have a log link."""
    random = np.random.default_rng(seed + 1)
    x, signal = make_problem("squared", rows, columns, seed)
    means = exposure * np.exp(0.5 * (signal - 2))
    if loss == "gamma":
        return x, random.gamma(2, means / 2)
    counts = random.poisson(means)
    return x, counts.astype(float) if loss == "poisson" else random.gamma(2 * counts, 0.5)


def write_libsvm(path, x, y):
    lines = (
        " ".join([repr(target), *(f"{j + 1}:{v!r}" for j, v in enumerate(row) if v)])
        for row, target in zip(x.tolist(), y.tolist(), strict=True)
    )
    path.write_text("\n".join(lines) + "\n")
    return path


def write_csv(path, x, y, **more):
    """The columns are x0, x1, ..., y and any others by their names."""
    names = [f"x{j}" for j in range(x.shape[1])] + ["y", *more]
    table = np.column_stack([x, y, *more.values()])
    np.savetxt(path, table, "%.17g", ",", header=",".join(names), comments="")
    return path
