"""Seeded data of shapes that the public sets lack. Each gives rows, and a noisy linear signal."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse


def _signal(random: np.random.Generator, x: Any, outputs: int = 1) -> Any:
    scores = x @ random.normal(size=(x.shape[1], outputs))
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    return (2 * scores + random.logistic(size=scores.shape) / 2 - 0.5).squeeze()


def _correlated(rows: int, columns: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 8)) @ random.normal(size=(8, columns)) / 3
    x += random.normal(size=x.shape)
    return x, _signal(random, x)


def _zipf_rows(rows: int, columns: int, entries: int, outputs: int = 1) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    ranks = (columns ** random.random((rows, entries))).astype(np.int32) - 1
    indices = random.permutation(columns).astype(np.int32)[ranks]
    starts = np.arange(rows + 1, dtype=np.int32) * entries
    x = scipy.sparse.csr_matrix((np.ones(indices.size), indices.ravel(), starts), (rows, columns))
    x.sum_duplicates()
    x.data[:] = entries**-0.5
    return x, _signal(random, x, outputs)


def _decaying(rows: int, columns: int) -> tuple[Any, Any]:
    """The k-th direction has a variance of 1 / k, so that no few of them stand for the rest."""
    random = np.random.default_rng(1)
    directions = np.linalg.qr(random.normal(size=(columns, columns)))[0]
    spreads = np.arange(1, columns + 1) ** -0.5
    x = random.normal(size=(rows, columns)) @ (spreads[:, None] * directions)
    return x, _signal(random, x)


def _heavy_tailed(rows: int, columns: int) -> tuple[Any, Any]:
    """Student's t with 2.5 degrees of freedom: a few rows hold most of a column's variance."""
    random = np.random.default_rng(2)
    x = random.standard_t(2.5, (rows, columns))
    x[:, 1::2] += x[:, ::2]
    return x, _signal(random, x)


def _rare_columns(rows: int, columns: int) -> tuple[Any, Any]:
    """Half of the columns are flags of 1 row in 100 to 1 in 20,000, with large effects."""
    random = np.random.default_rng(3)
    half = columns // 2
    x = random.normal(size=(rows, columns))
    signal = _signal(random, x[:, :half]) / 2
    x[:, half:] = random.random((rows, half)) < np.geomspace(1e-2, 5e-5, half)
    return x, signal + x[:, half:] @ random.choice([-4.0, 4.0], half)


def _drifting(rows: int, columns: int) -> tuple[Any, Any]:
    """In the order of time: the columns' means wander, and their spreads grow tenfold."""
    random = np.random.default_rng(4)
    x = random.normal(size=(rows, columns)) * np.geomspace(0.3, 3, rows)[:, None]
    x += np.repeat(random.normal(size=(100, columns)).cumsum(axis=0) / 3, rows // 100, axis=0)
    return x, _signal(random, x)


def _by_class(x: Any, y: Any) -> tuple[Any, Any]:
    order = np.argsort(y > 0, kind="stable")
    return x[order], y[order]


SETS: dict[str, Callable[[], tuple[Any, Any]]] = {
    "tall": lambda: _correlated(500_000, 40),
    "wide": lambda: _correlated(600, 20_000),
    "square": lambda: _correlated(4000, 2500),
    "clicks": lambda: _zipf_rows(400_000, 100_000, 20),
    "topics": lambda: _zipf_rows(20_000, 30_000, 80, outputs=12),
    "sensors": lambda: _correlated(80_000, 180),
    "baskets": lambda: _zipf_rows(120_000, 3000, 12),
    "spectrum": lambda: _decaying(100_000, 1500),
    "tails": lambda: _heavy_tailed(2_000_000, 60),
    "rare": lambda: _rare_columns(1_000_000, 120),
    "drift": lambda: _drifting(1_000_000, 120),
    "sorted": lambda: _by_class(*_zipf_rows(2_000_000, 1_000_000, 30)),
}
