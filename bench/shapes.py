"""Problems of shapes that are drawn at random, each from its number."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

MOST_ENTRIES = 3e6
MOST_PRODUCTS = 6e7  # entries times classes
TEST_ROWS = 1000
LOSSES = ("squared", "squared", "logistic", "logistic", "softmax", "squared-hinge", "poisson")


@dataclass(frozen=True)
class Shape:
    number: int
    rows: int
    columns: int
    entries: int  # in a row
    loss: str
    classes: int
    levels: int  # of a category that a frame has besides, or 0 for an array
    group_rows: int
    decades: int  # between the columns' scales
    command: str

    def __str__(self) -> str:
        parts = {
            f"{self.command}, {self.loss}, {self.rows:,} x {self.columns:,}": True,
            f"{self.entries} in a row": self.entries < self.columns,
            f"{self.classes} classes": self.classes > 2,
            f"{self.levels:,} levels": self.levels,
            f"groups of {self.group_rows}": self.group_rows > 1,
            f"scales over {self.decades} decades": self.decades,
        }
        return ", ".join(part for part, is_said in parts.items() if is_said)

    def _rows(self, random: np.random.Generator, rows: int) -> Any:
        if self.entries == self.columns:
            shared = random.normal(size=(rows, 3)) @ random.normal(size=(3, self.columns))
            return random.normal(size=(rows, self.columns)) + shared / 2
        places = (self.columns ** random.random(rows * self.entries)).astype(np.int32) - 1
        starts = np.arange(rows + 1, dtype=np.int32) * self.entries
        x = scipy.sparse.csr_matrix(
            (random.random(len(places)), places, starts), (rows, self.columns)
        )
        x.sum_duplicates()
        return x

    def data(self) -> tuple[Any, Any]:
        random = np.random.default_rng(self.number)
        rows = self.rows + TEST_ROWS
        x = self._rows(random, rows)
        signal = x @ random.normal(size=(self.columns, self.classes))
        signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
        scales = 10 ** (self.decades * (random.random(self.columns) - 0.5))
        x = x * scales if self.entries == self.columns else x @ scipy.sparse.diags(scales).tocsr()
        if self.levels:
            import pandas as pd

            codes = random.integers(self.levels, size=rows)
            signal += random.normal(size=(self.levels, self.classes))[codes] / 2
            x = pd.DataFrame(x).add_prefix("x").assign(shop=[f"s{code}" for code in codes])
        if self.loss == "squared":
            return x, signal[:, 0] + random.normal(size=rows) / 2
        if self.loss == "poisson":
            return x, random.poisson(np.exp(signal[:, 0] / 2))
        return x, (2 * signal + random.gumbel(size=signal.shape)).argmax(axis=1)


def draw(number: int) -> Shape:
    random = np.random.default_rng([22, number])

    def between(low: float, high: float) -> int:
        return int(low * (high / low) ** random.random())

    while True:
        loss = str(random.choice(LOSSES))
        layout = random.choice(["dense", "sparse", "frame"])
        rows = between(200, 200_000)
        columns = between(*{"dense": (3, 5000), "sparse": (300, 3e5), "frame": (3, 100)}[layout])
        entries = between(3, 100) if layout == "sparse" else columns
        classes = between(3, 200) if loss == "softmax" else 2
        command = str(random.choice(["fit", "fit", "tuned", "tuned", "lasso", "audit"]))
        if (
            rows * entries <= MOST_ENTRIES
            and max(rows * entries, 20 * columns) * classes <= MOST_PRODUCTS
            and rows >= 30 * classes
            and (command != "lasso" or loss in ("squared", "logistic"))
        ):
            levels = between(3, rows / 5) if layout == "frame" else 0
            in_groups = command in ("tuned", "audit") and random.random() < 0.3
            group_rows = between(2, rows / 20) if in_groups else 1
            decades = int(random.choice([0, 0, 2, 4]))
            return Shape(
                number, rows, columns, entries, loss, classes, levels, group_rows, decades, command
            )
