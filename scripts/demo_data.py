"""Writes scikit-learn's breast-cancer table as train.csv and test.csv in the given folder."""

import csv
import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer

CREDIT = (
    "Data: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian,\n"
    "from the UCI Machine Learning Repository by way of scikit-learn."
)


def main(folder: Path) -> None:
    table = load_breast_cancer()
    rows = [
        [*measurements, table.target_names[target]]
        for measurements, target in zip(table.data, table.target, strict=True)
    ]
    parts = {"train.csv": [row for i, row in enumerate(rows) if i % 4 != 0], "test.csv": rows[::4]}
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in parts.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([[*table.feature_names, "diagnosis"], *part])
    print(CREDIT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
