"""Intervals cover a known truth, and the constant guess and skill are judged fairly.

bench/suites/truth measures coverage at length. These samples are few, and their limits wide."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from steadfit import Classifier, Regressor, audit
from tables import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def covers(ends, truth):
    return ends[0] <= truth and (ends[1] is None or truth <= ends[1])


def codes(report):
    return [caution["code"] for caution in report["cautions"]]


def regress(x, y, **options):
    return Regressor(n_jobs=1, **options).fit(x, y)


@pytest.mark.parametrize(("rows", "columns"), [(30, 10), (40, 120)])
def test_few_rows_cover_the_model_s_true_loss(rows, columns):
    random = np.random.default_rng(0)
    weights = (np.arange(columns) < 5) / 2
    covered, opened = [], []
    for _ in range(300):
        x = random.normal(size=(rows, columns))
        model = regress(x, x @ weights + random.normal(size=rows))
        truth = (1 + ((model.coef_ - weights) ** 2).sum() + model.intercept_**2) / 2
        covered.append(covers(model.loo_["intervals"]["loss"], truth))
        opened.append(model.loo_["intervals"]["loss"][1] is None)
    assert 0.9 <= np.mean(covered) < 0.995
    assert np.mean(opened) <= 0.02


def test_few_rows_cover_a_classifier_s_true_loss_and_error():
    random = np.random.default_rng(0)

    def draw(rows):
        x = random.normal(size=(rows, 10))
        return x, x[:, :4].sum(axis=1) > random.logistic(size=rows)

    new_x, new_y = draw(5000)
    covered = []
    for _ in range(200):
        model = Classifier(n_jobs=1).fit(*draw(40))
        margins = np.where(new_y, 1, -1) * model.decision_function(new_x)
        truths = {"loss": np.logaddexp(0, -margins).mean(), "error": np.mean(margins < 0)}
        intervals = model.loo_["intervals"]
        assert intervals["loss"][1] is not None
        covered.append([covers(intervals[name], truth) for name, truth in truths.items()])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.045)


def test_skewed_prices_get_an_open_end_and_a_typical_error_that_covers():
    random = np.random.default_rng(0)

    def draw(rows):
        x = random.normal(size=(rows, 2))
        return x, np.exp(x[:, 0] + random.normal(size=rows))

    new_x, new_y = draw(20000)
    covered = []
    for _ in range(100):
        model = regress(*draw(200))
        intervals = model.loo_["intervals"]
        if "heavy-tails" in codes(model.report_):
            assert intervals["loss"][1] is None
            truth = np.median(abs(model.predict(new_x) - new_y))
            covered.append(covers(intervals["typical_error"], truth))
    assert len(covered) >= 97
    assert np.mean(covered) >= 0.88


def test_fit_audit_and_eval_each_say_once_that_a_tail_is_heavy(steadfit, tmp_path):
    random = np.random.default_rng(1)
    x = random.normal(size=(101, 2))
    y = x[:, 0] + random.normal(size=101)
    y[7] = 60
    data = (write_csv(tmp_path / "data", x, y), "--target", "y")
    for command in (("fit", *data, "-o", "m"), ("audit", *data), ("eval", "m", data[0])):
        assert codes(steadfit.json(*command)) == ["heavy-tails"]
        text = steadfit.run(*command).stdout
        assert "or more)" in text
        assert "typical error" in text
        assert "nan" not in text
    report = steadfit.json("eval", "m", data[0])
    misses = abs(np.array(steadfit.json("predict", "m", data[0])["predictions"]) - y)
    assert report["typical_error"] == pytest.approx(np.median(misses))
    assert report["intervals"]["rmse"][1] is report["intervals"]["r2"][0] is None


def test_a_rare_event_is_no_heavy_tail():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3))
    y = np.arange(400) < 8
    assert codes(Classifier().fit(x, y).report_) == []
    assert codes(regress(x, 1.0 * y).report_) == []
    assert codes(regress(x, 1.0 * y, loss="poisson").report_) == []


@pytest.mark.parametrize("effect", [0, 3])
def test_an_error_rate_by_groups_has_the_cluster_robust_width(effect):
    random = np.random.default_rng(0)
    site = np.repeat(np.arange(54), 40)
    x = random.normal(size=(len(site), 2))
    y = 2 * x[:, 0] + effect * random.normal(size=54)[site] > random.logistic(size=len(site))
    model = Classifier().fit(x, y, groups=site)
    rates = (model.predict(x) != y).reshape(54, 40).mean(axis=1)
    width = np.ptp(model.loo_["intervals"]["error"])
    assert width == pytest.approx(2 * stats.t.ppf(0.975, 53) * stats.sem(rates), rel=0.2)


@pytest.mark.parametrize("by_groups", [False, True])
@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "quantile"])
def test_the_constant_is_held_out_as_the_model_is(steadfit, tmp_path, loss, by_groups):
    random = np.random.default_rng(0)
    classes = {"logistic": 2, "softmax": 3}.get(loss)
    y = random.integers(classes, size=36) if classes else random.normal(size=36)
    unit = np.arange(36) // (3 if by_groups else 1)
    data = write_csv(tmp_path / "data", random.normal(size=(36, 2)), y, unit=unit)
    options = ("--target", "y", "--group" if by_groups else "--ignore", "unit", "--loss", loss)
    loo = steadfit.json("audit", data, *options, "--lambda", 1)["loo"]

    def loss_of(row):
        rest = y[unit != unit[row]]
        if loss == "quantile":
            return abs(y[row] - np.median(rest)) / 2
        return -np.log(np.mean(rest == y[row])) if classes else (y[row] - rest.mean()) ** 2 / 2

    assert loo["constant"]["loss"] == pytest.approx(np.mean([*map(loss_of, range(36))]), rel=1e-4)


def test_an_empty_lasso_is_the_constant_in_every_fold():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(60, 3)), random.normal(size=60)
    loo = audit(Regressor(l1=100, loo_estimator="k-fold"), x, y).loo
    assert loo["constant"]["loss"] == pytest.approx(loo["loss"], rel=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_balanced_noise_reads_as_chance(classes):
    random = np.random.default_rng(0)
    y = np.arange(42) % classes
    figures = [Classifier().fit(random.normal(size=(42, 3)), y).loo_ for _ in range(40)]
    chance = 1 - 1 / classes
    errors = [loo["error"] for loo in figures]
    assert np.mean(errors) == pytest.approx(chance, abs=0.05)
    assert max(errors) < chance + 0.12
    assert [loo["constant"]["error"] for loo in figures] == pytest.approx([chance] * 40)


def test_an_odd_label_leaves_its_group_in_the_figure():
    random = np.random.default_rng(0)
    site = np.r_[np.zeros(300), np.arange(100) // 5 + 1]
    x = random.normal(size=(400, 1))
    y = np.where(site > 0, x[:, 0] > 0, random.random(400) < 0.5).astype(int)
    y[0] = 2
    loo = Classifier().fit(x, y, groups=site).loo_
    assert loo["alone"]["rows"] == 1
    assert loo["error"] > 0.3


@pytest.mark.parametrize("change", [1000, -1000])
def test_one_large_row_does_not_overturn_skill(change):
    random = np.random.default_rng(0)
    x = np.exp(2 * random.normal(size=(40, 1)))
    x[0] = change * x.max()
    assert regress(x, x[:, 0] * (1 + random.normal(size=40) / 100)).loo_["has_skill"]


def test_one_wild_target_does_not_overturn_a_robust_loss_s_skill():
    random = np.random.default_rng(0)
    x = random.normal(size=(100, 2))
    y = x.sum(axis=1) + random.normal(size=100)
    y[0] = 1e5
    assert regress(x, y, loss="huber").loo_["has_skill"]


def test_a_wide_lasso_rarely_claims_skill_on_noise():
    random = np.random.default_rng(0)
    claims = [
        regress(
            random.normal(size=(30, 60)), random.normal(size=30), l1="auto", path_points=20
        ).loo_["has_skill"]
        for _ in range(100)
    ]
    assert np.mean(claims) <= 0.05


def test_a_row_that_sets_a_column_s_scale_is_held_out_of_the_scaling(steadfit, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(50, 3))
    y = x.sum(axis=1) + random.normal(size=50)
    x[0, 0] = 40
    data = write_csv(tmp_path / "data", x, y)
    options = ("--target", "y", "--lambda", 0.5, "--rows", "rows.csv")
    assert steadfit.json("audit", data, *options)["loo"]["rescaled"] == 1
    z = (x - x[1:].mean(axis=0)) / x[1:].std(axis=0)
    weights = np.linalg.solve(z[1:].T @ z[1:] + 25 * np.eye(3), z[1:].T @ y[1:])
    score = pd.read_csv(tmp_path / "rows.csv")["loo_score"][0]
    assert score == pytest.approx(y[1:].mean() + z[0] @ weights, rel=1e-3)
