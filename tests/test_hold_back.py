"""--hold-back and its bound."""

import json

import numpy as np
import pandas as pd
import pytest
import steadfit as sf
from scipy.stats import beta, norm
from tables import make_problem, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def bound_of(report):
    (bound,) = (each for each in report["guarantees"] if each["name"] == "holdout-bound")
    return bound


def held_rows(steadfit, path, *options):
    steadfit.run("audit", path, "--target", "y", "--rows", "rows.csv", *options)
    return pd.read_csv(steadfit.folder / "rows.csv")["score"].isna().to_numpy()


@pytest.mark.parametrize(
    "options", ["", "--solver sgd", "--l1 auto", "--certify 5", "--loss hinge"]
)
def test_the_bound_is_clopper_and_pearsons_for_the_saved_model(steadfit, options):
    x, y = make_problem("logistic", 500, 4)
    path = write_csv(steadfit.folder / "all.csv", x, y)
    held = held_rows(steadfit, path, "--hold-back", 0.2)
    report = steadfit.json(
        "fit", path, "--target", "y", "--hold-back", 0.2, "-o", "model", *options.split()
    )
    rest = write_csv(steadfit.folder / "held.csv", x[held], y[held])
    errors = round(100 * steadfit.json("eval", "model", rest)["error"])
    bound = bound_of(report)
    assert (report["rows"], bound["rows"], bound["errors"]) == (400, 100, errors)
    assert bound["status"] == "proven"
    assert bound["value"] == pytest.approx(beta.ppf(0.95, errors + 1, 100 - errors), rel=1e-8)


@pytest.mark.parametrize("grouped", [False, True])
def test_nothing_is_learned_from_the_rows_held_back(steadfit, grouped):
    random = np.random.default_rng(0)
    x, y = make_problem("softmax", 300, 3)
    table = pd.DataFrame(x).assign(
        kind=random.choice(["p", "q"], 300), same=1.0, g=random.integers(50, size=300)
    )
    table["y"] = np.array(["a", "b", "c"])[y.astype(int)]
    table.loc[::7, 0] = np.nan
    table.loc[5, "y"] = None
    options = ("--hold-back", 0.3, *(["--group", "g"] if grouped else []))
    path = steadfit.folder / "t.csv"
    table.to_csv(path, index=False)
    held = held_rows(steadfit, path, *options) & table["y"].notna()
    models = []
    for _ in range(2):
        table.to_csv(path, index=False)
        bound = bound_of(steadfit.json("fit", path, "--target", "y", "-o", "model", *options))
        assert bound["status"] == "proven"
        assert bound["rows"] == (15 if grouped else 90)
        models.append(json.loads((steadfit.folder / "model").read_text()))
        table.loc[held, [1, "kind", "same", "y"]] = [np.nan, "new", 7.0, "d"]
        table.loc[held, 0] = 1000 * random.random(held.sum())
    assert bound["errors"] == bound["rows"]
    assert "Columns" in steadfit.run("fit", path, "--target", "y", *options).stdout
    differing = {key for key in models[0] if models[0][key] != models[1][key]}
    assert differing <= {"training", "checksum", "conformal_quantiles"}


def test_an_encoding_that_saw_them_leaves_the_bound_conditional(steadfit):
    x, y = make_problem("logistic", 200, 3)
    for status in ("proven", "conditional"):
        steadfit.run(
            "convert", write_csv(steadfit.folder / "t.csv", x, y), "--target", "y", "-o", "c"
        )
        assert bound_of(steadfit.json("fit", "c", "--hold-back", 0.2))["status"] == status
        x[::9, 0] = np.nan


def test_the_bound_covers_the_true_error():
    """Each class is normal around its sign in the first column, so the error has a closed form."""
    misses = 0
    for seed in range(300):
        random = np.random.default_rng(seed)
        y = random.choice([-1, 1], 150)
        x = random.normal(size=(150, 8))
        x[:, 0] += y
        model = sf.Classifier(hold_back=0.4, delta=0.2, random_state=seed).fit(x, y)
        w, b = model.coef_[0], model.intercept_[0]
        error = norm.cdf(-(w[0] + np.array([b, -b])) / np.linalg.norm(w)).mean()
        misses += error > bound_of(model.report_)["value"]
    assert 20 <= misses <= 60


@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize("limit", [None, 4])
def test_a_regressions_bound_is_hoeffdings_on_the_capped_loss(steadfit, loss, limit):
    x, y = make_problem(loss, 2000, 4)
    path = write_csv(steadfit.folder / "t.csv", x, y)
    options = ["--hold-back", 0.5, "--loss", loss, *(["--huber-k", 1] if loss == "huber" else [])]
    options += ["--target-bound", limit] if limit else []
    held = held_rows(steadfit, path, *options)
    bound = bound_of(steadfit.json("fit", path, "--target", "y", "-o", "model", *options))
    targets = np.clip(y, -limit, limit) if limit else y
    rest = write_csv(steadfit.folder / "held.csv", x[held], targets[held])
    assert bound["loss"] == pytest.approx(steadfit.json("eval", "model", rest)["loss"])
    seen, most = bound["loss"] / bound["trivial"], bound["value"] / bound["trivial"]
    divergence = seen * np.log(seen / most) + (1 - seen) * np.log((1 - seen) / (1 - most))
    assert most > seen
    assert 1000 * divergence == pytest.approx(np.log(20), rel=1e-4)


def test_counted_rows_are_drawn_copy_by_copy_and_pasted_rows_together():
    x, y = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    model = sf.Classifier(hold_back=0.1).fit(x, y, count=[8000, 2000, 2000, 8000])
    assert 0.19 < bound_of(model.report_)["value"] < 0.24
    random = np.random.default_rng(0)
    x, y = random.normal(size=(100, 150)), random.integers(2, size=100)
    model = sf.Classifier(hold_back=0.3, alpha=1e-3).fit(np.tile(x, (3, 1)), np.tile(y, 3))
    assert bound_of(model.report_)["value"] > 0.45


def test_the_summary_offers_it_and_bad_shares_are_refused(steadfit):
    path = write_csv(steadfit.folder / "t.csv", *make_problem("logistic", 100, 3))
    fit = ("fit", path, "--target", "y")
    assert "--hold-back 0.1" in steadfit.run(*fit).stdout
    assert "10 rows held back" in steadfit.run(*fit, "--hold-back", 0.1).stdout
    assert "none to test on" in steadfit.refuses(*fit, "--hold-back", 0.001)
    assert "--hold-back" in steadfit.refuses(*fit, "--hold-back", 1, status=2)
