"""The summary's words are used where they are true, and seldom where they are not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from steadfit import Classifier, Regressor, audit

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def sample(kind, random):
    """The estimator, then the arguments of an audit. Columns x0 and x1 alone are real."""
    rows, columns = {"wide": (100, 200), "unpenalised": (100, 45)}.get(kind, (200, 12))
    x, noise, groups = random.normal(size=(rows, columns)), random.normal(size=rows), None
    if kind == "groups":
        groups = np.arange(rows) // 5
        x, noise = 0.3 * x + x[groups], noise[groups]
    score = x[:, 0] + x[:, 1]
    if kind == "correlated":
        x[:, 2:] += score[:, None]
    x = pd.DataFrame(x).add_prefix("x")
    if kind == "levels":
        x = x.assign(x2=random.integers(0, 30, rows).astype(str))
    if kind == "classes":
        return Classifier(), x, score + random.logistic(size=rows) > 0, None, None
    weights = random.exponential(size=rows) if kind == "weights" else None
    return (
        Regressor(alpha=1e-6 if kind in ("unpenalised", "correlated") else 0.1),
        x,
        score + noise,
        weights,
        groups,
    )


@pytest.mark.parametrize(
    "kind", ["classes", "wide", "unpenalised", "groups", "levels", "weights", "correlated"]
)
def test_noise_is_marked_and_real_columns_are_not(kind):
    random = np.random.default_rng(0)
    vouched = []
    for _ in range(60):
        leading = audit(*sample(kind, random))["leading_columns"]
        vouched.append({entry["column"] for entry in leading if not entry["could_be_chance"]})
    assert np.mean([bool(names - {"x0", "x1"}) for names in vouched]) <= 0.1
    assert np.mean([names >= {"x0", "x1"} for names in vouched]) >= 0.8


def test_columns_that_matter_only_together_are_not_chance():
    random = np.random.default_rng(0)
    start, length = 100 * random.normal(size=300), random.normal(size=300)
    x = pd.DataFrame({"start": start, "end": start + length, "noise": random.normal(size=300)})
    report = audit(Regressor(alpha=1e-9), x, length + random.normal(size=300))
    assert [entry["could_be_chance"] for entry in report["leading_columns"]] == [False, False, True]
    assert report.text().count("could be chance") == 1


def test_each_class_of_many_sparse_rows_vouches_for_its_column():
    random = np.random.default_rng(0)
    x = (random.random((9000, 30)) < 0.1) * 1.0
    y = np.argmax(x[:, :3] + random.gumbel(size=(9000, 3)), axis=1)
    leading = audit(Classifier(alpha=1e-3), sparse.csr_array(x), y)["leading_columns"]
    assert {entry["column"] for entry in leading if not entry["could_be_chance"]} == {"0", "1", "2"}


def test_resamples_do_not_vouch_for_the_luckiest_noise():
    random = np.random.default_rng(0)
    chosen, alone = [], []
    for _ in range(30):
        x, y = random.normal(size=(100, 30)), random.normal(size=100)
        report = audit(Regressor(alpha=1), x, y, bootstrap=40)
        chosen.append(max(entry["sign_stability"] for entry in report["leading_columns"]))
        alone.append(max(entry["sign_stability"] for entry in report["coefficients"]))
    assert np.mean(np.array(alone) >= 0.95) > 0.8
    assert np.mean(np.array(chosen) >= 0.95) <= 0.1


def test_a_label_is_suspect_only_if_it_is_too_unlikely_for_so_many_rows():
    random = np.random.default_rng(0)
    accused = 0
    for _ in range(40):
        x = random.normal(size=(400, 4))
        y = 5 * x[:, 0] + random.logistic(size=400) > 0
        accused += "suspect label" in audit(Classifier(), x, y).text()
    assert accused <= 4
    y[x[:, 0].argmax()] = False
    report = audit(Classifier(), x, y)
    assert report["suspects"][0]["row"] == x[:, 0].argmax()
    assert report.text().count("suspect label") == 1
    assert report.text().count("badly predicted") == 2


def test_copies_are_no_evidence_for_a_column(steadfit, tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)), columns=[*"abcdey"])
    pd.concat([noise] * 20).to_csv(tmp_path / "pasted.csv", index=False)
    assert steadfit.run("fit", "pasted.csv", "--target", "y").stdout.count("could be chance") == 5


def test_cells_of_very_different_exposure_vouch_for_real_rates_alone():
    random = np.random.default_rng(0)
    vouched = []
    for _ in range(100):
        x, years = random.normal(size=(64, 6)), random.lognormal(5, 1.5, 64)
        claims = random.poisson(0.1 * years * np.exp(0.2 * x[:, 0] + 0.2 * x[:, 1]))
        table = pd.DataFrame(x).add_prefix("x")
        report = audit(Regressor(loss="poisson", alpha=0.01), table, claims, offset=np.log(years))
        leading = report["leading_columns"]
        vouched.append({entry["column"] for entry in leading if not entry["could_be_chance"]})
    assert np.mean([bool(names - {"x0", "x1"}) for names in vouched]) <= 0.1
    assert np.mean([names >= {"x0", "x1"} for names in vouched]) >= 0.8


def test_noise_does_not_pass_in_the_round_of_the_column_that_it_stands_in_for():
    random = np.random.default_rng(0)
    marked = 0
    for _ in range(30):
        balance, student, other = random.normal(size=(3, 1000))
        x = np.c_[balance, student, student + other]
        y = 30 * balance + student + random.normal(size=1000)
        marked += audit(Regressor(alpha=1e-6), x, y)["leading_columns"][2]["could_be_chance"]
    assert marked >= 26
