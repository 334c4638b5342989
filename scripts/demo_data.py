"""Writes the data of the demo and the manual in the given folder."""

import csv
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_diabetes

CREDIT = (
    "Data: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian, from the UCI\n"
    "Machine Learning Repository; and the diabetes table of Efron, Hastie, Johnstone and\n"
    "Tibshirani. Both by way of scikit-learn. The houses, claims and reviews are generated."
)


def write_table(path: Path, header: list[str], columns: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])


def write_houses(folder: Path) -> None:
    random = np.random.default_rng(0)
    area = random.integers(40, 200, 1000)
    age = random.integers(0, 80, 1000)
    district = random.choice(["centre", "harbour", "suburb"], 1000)
    mean = 30_000 + 2500 * area - 600 * age + 60_000 * (district == "centre")
    price = (mean * random.normal(1, 0.1, 1000)).round(-2).astype(int)
    header = ["area", "age", "district"]
    write_table(folder / "houses.csv", [*header, "price"], [area, age, district, price])
    write_table(folder / "for-sale.csv", header, [[55, 160], [40, 5], ["suburb", "centre"]])
    # The same house, with its area in square feet.
    write_table(folder / "wrong-units.csv", header, [[1722], [5], ["centre"]])


def write_claims(folder: Path) -> None:
    random = np.random.default_rng(0)
    age = random.integers(18, 80, 20_000)
    area = random.choice(["city", "town", "country"], 20_000)
    years = random.uniform(0.1, 1, 20_000).round(2)
    claims = random.poisson(0.3 * 0.98**age * np.where(area == "city", 2, 1) * years)
    header = ["age", "area", "years", "claims"]
    write_table(folder / "claims.csv", header, [age, area, years, claims])


def write_reviews(folder: Path) -> None:
    random = np.random.default_rng(0)
    parts = ["battery", "screen", "sound", "case", "cable", "manual", "price", "delivery"]
    praise, blame = ["great", "superb", "good", "fine"], ["awful", "poor", "bad", "fine"]
    liked = random.random(600) < 0.5
    reviews = [
        " ".join(
            f"The {part} is {random.choice(praise if likes == (random.random() < 0.9) else blame)}."
            for part in random.choice(parts, 3, replace=False)
        )
        for likes in liked
    ]
    write_table(
        folder / "reviews.csv", ["review", "liked"], [reviews, np.where(liked, "yes", "no")]
    )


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
    write_houses(folder)
    write_claims(folder)
    write_reviews(folder)
    print(CREDIT)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
