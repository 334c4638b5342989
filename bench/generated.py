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


SETS: dict[str, Callable[[], tuple[Any, Any]]] = {
    "tall": lambda: _correlated(500_000, 40),
    "wide": lambda: _correlated(600, 20_000),
    "square": lambda: _correlated(4000, 2500),
    "clicks": lambda: _zipf_rows(400_000, 100_000, 20),
    "topics": lambda: _zipf_rows(20_000, 30_000, 80, outputs=12),
    "sensors": lambda: _correlated(80_000, 180),
    "baskets": lambda: _zipf_rows(120_000, 3000, 12),
}
