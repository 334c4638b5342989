"""Checks the glmnet, glum and LIBLINEAR lines of the tables in docs/migrating.md."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from glum import GeneralizedLinearRegressor, TweedieDistribution
from liblinear.liblinearutil import train

from bench import paths
from bench.datasets import Matrix, Vector

ROWS, L1, L2 = 300, 0.02, 0.05
FACTORS = "0,0.5,1,1,1,2,3,4"
AGREEMENT = 1e-5


def ours(table: Path, *options: object) -> Vector:
    model = table.with_suffix(".model")
    fit = ["fit", table, "--target", "y", "--l1", L1, "--tol", 1e-13, "-o", model, *options]
    subprocess.check_output([paths.PROGRAM, *map(str, fit)])
    shown = json.loads(subprocess.check_output([paths.PROGRAM, "show", model, "--json"]))
    return np.ravel(shown["weights"])


def glmnet(table: Path, family: str) -> Vector:
    script = paths.ROOT / "bench" / "served" / "convert.R"
    printed = subprocess.check_output(
        ["Rscript", *map(str, [script, table, family, L1, L2, FACTORS])]
    )
    return np.array(printed.split(), dtype=float)


def liblinear(x: Matrix, y: Vector, solver: int) -> Vector:
    model = train(y, x, f"-q -s {solver} -B 1 -R -e 1e-9 -c {1 / (ROWS * L1)}")
    return np.asarray(model.get_labels()[0] * np.array(model.get_decfun()[0]))


def glum(x: Matrix, y: Vector, power: float, exposure: Vector) -> Vector:
    model = GeneralizedLinearRegressor(
        family=TweedieDistribution(power),
        link="log",
        alpha=L1 + L2,
        l1_ratio=L1 / (L1 + L2),
        gradient_tol=1e-10,
    )
    return np.asarray(model.fit(x, y, offset=np.log(exposure)).coef_)


def write(table: Path, y: Vector, x: Matrix) -> None:
    header = ",".join("yabcdefghi"[: x.shape[1] + 1])
    np.savetxt(table, np.column_stack([y, x]), "%.17g", ",", header=header, comments="")


def log_link_differences(table: Path, x: Matrix, scores: Vector) -> dict[str, float]:
    random = np.random.default_rng(1)
    exposure = random.uniform(0.5, 2, ROWS)
    counts = random.poisson(exposure * np.exp(scores / 4))
    found = {}
    for loss, power, y, family in (
        ("poisson", 1, counts.astype(np.float64), "poisson"),
        ("gamma", 2, random.gamma(counts + 1), "Gamma"),
        ("tweedie", 1.5, random.gamma(counts), None),
    ):
        options = ["--loss", loss, "--lambda", L2]
        write(table, y, np.column_stack([x, exposure]))
        weights = ours(table, *options, "--scale", "none", "--exposure", "i")
        found[f"glum, {loss}"] = abs(weights - glum(x, y, power, exposure)).max()
        if family:
            write(table, y, x)
            weights = ours(table, *options, "--penalty-factors", FACTORS)
            found[f"glmnet, {family}"] = abs(weights - glmnet(table, family)).max()
    return found


def differences(table: Path) -> dict[str, float]:
    random = np.random.default_rng(0)
    x = random.normal(size=(ROWS, 8)) * np.linspace(0.5, 2, 8) + 1
    scores = (x[:, :4] - 1) @ random.normal(size=(4, 3)) + random.normal(size=(ROWS, 3))
    found = {}
    for loss, y, family, solver in (
        ("squared", 3 * scores[:, 0], "gaussian", None),
        ("logistic", np.sign(scores[:, 0]), "binomial", 6),
        ("softmax", scores.argmax(axis=1), "multinomial", None),
        ("squared-hinge", np.sign(scores[:, 0]), None, 5),
    ):
        write(table, y, x)
        if family:
            weights = ours(table, "--loss", loss, "--lambda", L2, "--penalty-factors", FACTORS)
            gaps = weights - glmnet(table, family)
            if loss == "softmax":  # the unpenalised column's weights may all shift together
                gaps[::8] -= gaps[::8].mean()
            found[f"glmnet, {family}"] = abs(gaps).max()
        if solver:
            weights = ours(table, "--loss", loss, "--scale", "none")
            found[f"LIBLINEAR -s {solver}"] = abs(weights - liblinear(x, y, solver)).max()
    return found | log_link_differences(table, x, scores[:, 0])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        found = differences(Path(folder) / "table.csv")
    for peer, difference in found.items():
        print(f"{peer}: the weights differ by at most {difference:.0e}", file=sys.stderr)
    if not all(difference <= AGREEMENT for difference in found.values()):
        sys.exit("a table in docs/migrating.md is wrong")


if __name__ == "__main__":
    main()
