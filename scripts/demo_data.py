"""Writes the data of the demo and the manual, from scikit-learn's tables, in the given folder."""

import csv
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_diabetes

CREDIT = (
    "Data: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian, from the UCI\n"
    "Machine Learning Repository; and the diabetes table of Efron, Hastie, Johnstone and\n"
    "Tibshirani. Both by way of scikit-learn."
)


def write_table(path: Path, header: list[str], columns: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    cancer = load_breast_cancer()
    is_test = np.arange(len(cancer.target)) % 4 == 0
    # LIBSVM files are fitted as they are, so these are standardised.
    scaled = (cancer.data - cancer.data[~is_test].mean(0)) / cancer.data[~is_test].std(0)
    for name, rows in (("train", ~is_test), ("test", is_test)):
        diagnoses = cancer.target_names[cancer.target[rows]]
        header = [*cancer.feature_names, "diagnosis"]
        write_table(folder / f"{name}.csv", header, [*cancer.data[rows].T, diagnoses])
        signs = np.where(diagnoses == "malignant", 1, -1)
        dump_svmlight_file(scaled[rows], signs, str(folder / f"{name}.svm"), zero_based=False)

    diabetes = load_diabetes(scaled=False)
    header = [*diabetes.feature_names, "progression"]
    write_table(folder / "diabetes.csv", header, [*diabetes.data.T, diabetes.target])
    print(CREDIT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
