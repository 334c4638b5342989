"""--offset and --exposure, against fits that must be equivalent."""

import numpy as np
import pandas as pd
import pytest
from ranks import Ranks
from scipy.special import expit
from tables import make_amounts, make_problem, write_csv

POISSON = ["--target", "y", "--loss", "poisson"]


def claims(rows=400, seed=0):
    years = np.random.default_rng(seed).uniform(0.1, 4, rows)
    return *make_amounts("poisson", rows, 4, seed, years), years


def parameters(steadfit, data, *options):
    steadfit.json("fit", data, *options, "-o", "model")
    shown = steadfit.json("show", "model")
    return np.append(shown["weights"], shown["intercept"])


@pytest.mark.parametrize("penalty", ["--lambda", "--l1"])
def test_counts_over_an_exposure_are_rates_weighted_by_it(steadfit, tmp_path, penalty):
    x, y, years = claims()
    options = [*POISSON, "--scale", "none", "--tol", 1e-13]
    rates = write_csv(tmp_path / "rates.csv", x, y / years, years=years)
    expected = parameters(
        steadfit, rates, *options, "--weight", "years", penalty, 0.1 / years.mean()
    )
    split = write_csv(tmp_path / "split.csv", x, y, years=years**2, log=-np.log(years))
    both = ["--exposure", "years", "--offset", "log", penalty, 0.1]
    assert parameters(steadfit, split, *options, *both) == pytest.approx(expected, abs=1e-5)
    counts = write_csv(tmp_path / "counts.csv", x, y, years=years)
    found = parameters(steadfit, counts, *options, "--exposure", "years", penalty, 0.1)
    assert found == pytest.approx(expected, abs=1e-5)
    predicted = steadfit.json("predict", "model", counts)["predictions"]
    assert predicted == pytest.approx(years * np.exp(x @ found[:-1] + found[-1]))


@pytest.mark.parametrize(
    "options",
    [
        ["--loss", "squared"],
        ["--loss", "squared", "--l1", "auto"],
        ["--loss", "squared", "--lambda", 0],
        ["--loss", "huber"],
        ["--loss", "quantile", "--lambda", 0.1, "--tol", 1e-8],
        ["--loss", "squared", "--lambda", 0.1, "--solver", "sgd", "--epochs", 20],
    ],
)
def test_an_offset_is_a_shift_of_the_target(steadfit, tmp_path, options):
    x, y = make_problem("squared", 150, 4)
    shift = 1000 + 50 * np.random.default_rng(3).normal(size=150)
    options = ["--target", "y", *options]
    plain = write_csv(tmp_path / "plain.csv", x, y)
    shifted = write_csv(tmp_path / "shifted.csv", x, y + shift, o=shift)
    expected = steadfit.json("audit", plain, *options, "--rows", "a.csv")
    found = steadfit.json("audit", shifted, *options, "--offset", "o", "--rows", "b.csv")
    assert found["objective"] == pytest.approx(expected["objective"], rel=1e-4)
    assert found["loo"]["loss"] == pytest.approx(expected["loo"]["loss"], rel=1e-3)
    assert found["loo"]["constant"] == pytest.approx(expected["loo"]["constant"], rel=1e-3)
    a, b = pd.read_csv(tmp_path / "a.csv"), pd.read_csv(tmp_path / "b.csv")
    for column in ["prediction", "score", "loo_prediction", "loo_score"]:
        assert (b[column] - shift).values == pytest.approx(a[column].values, abs=0.01)


@pytest.mark.parametrize("loss", ["logistic", "squared-hinge"])
def test_a_classifier_is_judged_with_its_offsets(steadfit, tmp_path, loss):
    random = np.random.default_rng(0)
    x, known = random.normal(size=(600, 2)), 4 * random.normal(size=600)
    y = random.random(600) < expit(known + 0.3 * x[:, 0])
    data = write_csv(tmp_path / "data.csv", x, y, o=known)
    options = ["--target", "y", "--loss", loss, "--offset", "o", "-o", "model"]
    report = steadfit.json("audit", data, *options, "--bootstrap", 10, "--rows", "rows.csv")
    judged = steadfit.json("eval", "model", data)
    assert report["train"]["error"] == pytest.approx(judged["error"])
    assert report["train"]["loss"] == pytest.approx(judged["loss"])
    for error in [report["loo"]["error"], report["loo"]["constant"]["error"]]:
        assert error == pytest.approx(judged["error"], abs=0.02)
    assert report["loo"].get("auc", judged["auc"]) == pytest.approx(judged["auc"], abs=0.01)
    scores = steadfit.json("predict", "model", data)["scores"]
    assert pd.read_csv(tmp_path / "rows.csv")["score"].values == pytest.approx(scores, abs=1e-4)
    assert {bound["status"] for bound in report["guarantees"]} == {"none"}


def test_caches_and_ranks_keep_the_exposure(steadfit, tmp_path):
    x, y, years = claims()
    y[[5, 300]] = years[5] = np.nan
    data = write_csv(tmp_path / "data.csv", x, y, years=years)
    kept = ~np.isnan(y)
    clean = write_csv(tmp_path / "clean.csv", x[kept], y[kept], years=years[kept])
    options = [*POISSON, "--exposure", "years"]
    expected = steadfit.json("fit", clean, *options, "-o", "model")["loo"]["loss"]
    steadfit.run("convert", data, "--target", "y", "--exposure", "years", "-o", "cache")
    for source in [data, "cache"]:
        assert steadfit.json("fit", source, *options)["loo"]["loss"] == pytest.approx(expected)
    steadfit.run("convert", clean, "--like", "model", "-o", "like")
    assert steadfit.json("eval", "model", "like") == steadfit.json("eval", "model", clean)
    for source in [data, "cache"]:
        shared = Ranks(steadfit).json(2, "fit", source, *options)
        assert shared["loo"]["loss"] == pytest.approx(expected)


def test_what_cannot_be_an_exposure_is_refused(steadfit, tmp_path):
    x, y, years = claims(40)
    data = write_csv(tmp_path / "data.csv", x, y, years=years, days=365 * years)
    options = [*POISSON, "--exposure", "years", "--ignore", "days"]
    steadfit.json("fit", data, *options, "-o", "model")
    renamed = write_csv(tmp_path / "renamed.csv", x, y, time=years)
    for command in ["predict", "eval"]:
        assert "no exposure column 'years'" in steadfit.refuses(command, "model", renamed)
        steadfit.run(command, "model", renamed, "--exposure", "time")
    assert "--exposure takes" in steadfit.refuses("fit", data, *POISSON, "--offset", "days")
    for wrong, message in [
        (["--loss", "squared", "--exposure", "years"], "--exposure needs --loss poisson"),
        (["--loss", "softmax", "--offset", "years"], "one score"),
        (["--loss", "squared", "--offset", "years", "--certify", 1], "cannot cover offsets"),
    ]:
        assert message in steadfit.refuses("fit", data, "--target", "y", *wrong, status=2)
    for value in [0, -1, np.nan]:
        years[3] = value
        bad = write_csv(tmp_path / "bad.csv", x, y, years=years, days=years)
        assert "line 5, column 'years'" in steadfit.refuses("fit", bad, *options)
        assert "line 5, column 'years'" in steadfit.refuses("predict", "model", bad)


def test_unequal_exposures_hide_no_real_column_and_make_none(steadfit, tmp_path):
    found = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        x, years = random.normal(size=(64, 3)), np.exp(random.normal(5, 1.5, 64))
        y = random.poisson(years * np.exp(0.2 * x[:, 0] + 0.2 * x[:, 1] - 2))
        frame = pd.DataFrame(x, columns=["a", "b", "noise"]).assign(y=y, years=years)
        frame.to_csv(tmp_path / "data.csv", index=False)
        report = steadfit.json("audit", "data.csv", *POISSON, "--exposure", "years")
        found.append(
            {own["column"]: not own["could_be_chance"] for own in report["leading_columns"]}
        )
    shares = pd.DataFrame(found).mean()
    assert min(shares["a"], shares["b"]) >= 0.85
    assert shares["noise"] <= 0.1


def test_deaths_over_time_at_risk_are_not_called_overdispersed(steadfit, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 1))
    years = random.exponential(np.exp(x[:, 0]))
    data = write_csv(tmp_path / "data.csv", x, (years < 3) * 1, years=np.minimum(years, 3))
    figures = steadfit.json("fit", data, *POISSON, "--exposure", "years")["train"]
    assert figures["dispersion"] > 2
    assert not figures["overdispersed"]
