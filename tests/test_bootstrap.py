"""audit --bootstrap, against scikit-learn refitted on rows that are really repeated."""

import numpy as np
import pandas as pd
import pytest
from draws import resample
from sklearn import metrics
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from tables import LOSSES, make_problem, write_csv, write_libsvm

LAMBDA = 0.02
RESAMPLES = 45  # the interval's ends fall between two ranks
FILES = ("--rows", "rows.csv", "--coefficients", "coefficients.csv")


def audit(steadfit, *arguments):
    report = steadfit.json("audit", *arguments, *FILES)
    return report, *(pd.read_csv(steadfit.folder / name) for name in FILES[1::2])


class Peer:
    """Scaling and fit, with coefficients in the data's units, in the order of our table."""

    def __init__(self, loss, x, y, weights):
        self.loss = loss
        self.scaler = StandardScaler().fit(x, sample_weight=weights)
        total = weights.sum()
        self.model = {
            "squared": Ridge(LAMBDA * total),
            "lasso": Lasso(0.08, tol=1e-12),
        }.get(loss, LogisticRegression(C=1 / (LAMBDA * total), tol=1e-10, solver="newton-cg"))
        self.model.fit(self.scaler.transform(x), y, weights)
        slopes = np.atleast_2d(self.model.coef_) / self.scaler.scale_
        intercepts = self.model.intercept_ - slopes @ self.scaler.mean_
        self.coefficients = np.vstack([slopes.T, intercepts]).ravel()

    def __call__(self, method, x):
        return getattr(self.model, method)(self.scaler.transform(x))

    def figures(self, x, y, weights):
        given = {"sample_weight": weights}
        predicted = self("predict", x)
        if self.loss in ("squared", "lasso"):
            return {
                "loss": metrics.mean_squared_error(y, predicted, **given) / 2,
                "r2": metrics.r2_score(y, predicted, **given),
                "calibration_slope": np.polyfit(predicted, y, 1, w=np.sqrt(weights))[0],
            }
        chances = self("predict_proba", x)
        figures = {
            "loss": metrics.log_loss(y, chances, **given),
            "error": np.average(predicted != y, weights=weights),
            "brier": metrics.brier_score_loss(y, chances, **given),
        }
        if self.loss == "logistic":
            scores = self("decision_function", x)
            recalibrated = LogisticRegression(C=np.inf, tol=1e-10, solver="newton-cholesky")
            figures["auc"] = metrics.roc_auc_score(y, scores, **given)
            figures["calibration_slope"] = recalibrated.fit(scores[:, None], y, weights).coef_[0, 0]
        return figures


def expect_spread(table, prefix, samples):
    low, high = np.quantile(samples, [0.025, 0.975], axis=0, method="weibull")
    assert table[f"{prefix}low"].to_numpy() == pytest.approx(low, abs=2e-5)
    assert table[f"{prefix}high"].to_numpy() == pytest.approx(high, abs=2e-5)


@pytest.mark.parametrize(
    ("loss", "role"),
    [
        ("logistic", None),
        ("logistic", "group"),
        ("softmax", None),
        ("squared", "weight"),
        ("lasso", None),
    ],
)
def test_every_figure_matches_refits(steadfit, tmp_path, loss, role):
    named = "squared" if loss == "lasso" else loss
    x, y = make_problem(named, 90, 4)
    x[60:70] = x[:10]  # ties, for the AUC
    weights = np.random.default_rng(1).uniform(0.2, 3, 90) if role == "weight" else np.ones(90)
    groups = np.arange(90) % 37 if role == "group" else np.arange(90)
    roles = {"weight": {"extra": weights}, "group": {"extra": groups}, None: {}}[role]
    report, rows, coefficients = audit(
        steadfit,
        write_csv(tmp_path / "data.csv", x, y, **roles),
        *("--target", "y", "--loss", named, "--tol", 1e-13, "--bootstrap", RESAMPLES),
        *(("--l1", 0.08) if loss == "lasso" else ("--lambda", LAMBDA)),
        *((f"--{role}", "extra") if role else ()),
    )

    whole = Peer(loss, x, y, weights)
    apparent = whole.figures(x, y, weights)
    refits, optimism = [], []
    for number in range(RESAMPLES):
        units = resample(number, groups.max() + 1)
        drawn = np.concatenate([np.flatnonzero(groups == unit) for unit in units])
        sample = x[drawn], y[drawn], weights[drawn]
        refits.append(Peer(loss, *sample))
        own, other = refits[-1].figures(*sample), refits[-1].figures(x, y, weights)
        optimism.append({name: own[name] - other[name] for name in own})

    performance = report["bootstrap"]["performance"]
    assert performance.keys() == apparent.keys()
    for name, mean in pd.DataFrame(optimism).mean().items():
        assert performance[name]["apparent"] == pytest.approx(apparent[name], abs=1e-5)
        assert performance[name]["corrected"] == pytest.approx(apparent[name] - mean, abs=1e-5)

    samples = np.array([refit.coefficients for refit in refits])
    expect_spread(coefficients, "", samples)
    assert coefficients["sd"].to_numpy() == pytest.approx(samples.std(0, ddof=1), abs=1e-5)
    same_sign = (np.sign(samples) == np.sign(whole.coefficients)).mean(0)
    assert coefficients["sign_stability"].to_numpy() == pytest.approx(same_sign)
    assert coefficients["selected"].to_numpy() == pytest.approx((samples != 0).mean(0))
    assert loss != "lasso" or coefficients["selected"].min() < 1

    def predictions(peer):
        if named == "squared":
            return peer("predict", x)
        chosen = whole("predict", x).astype(int) if loss == "softmax" else 1
        return peer("predict_proba", x)[np.arange(90), chosen]

    samples = np.array([predictions(refit) for refit in refits])
    change = abs(samples - predictions(whole)).mean(0)
    summary = report["bootstrap"]["predictions"]
    expect_spread(rows, "bootstrap_", samples)
    assert rows["bootstrap_change"].to_numpy() == pytest.approx(change, abs=1e-5)
    assert summary["mean_absolute_change"] == pytest.approx(change @ weights / weights.sum(), 1e-4)
    if named != "squared":
        flips = np.mean([refit("predict", x) != whole("predict", x) for refit in refits], axis=0)
        assert rows["bootstrap_flips"].to_numpy() == pytest.approx(flips)
        assert summary["flips"] == pytest.approx(flips.mean())


@pytest.mark.release_only
def test_counted_rows_are_drawn_one_copy_at_a_time(steadfit, tmp_path):
    """A log odds ratio has the standard error sqrt(1/a + 1/b + 1/c + 1/d)."""
    counts = np.array([4e9, 1e9, 2e9, 3e9])
    x, y = np.array([[0.0], [0], [1], [1]]), np.array([0.0, 1, 0, 1])
    data = write_csv(tmp_path / "data.csv", x, y, n=counts)
    options = ("--target", "y", "--count", "n", "--lambda", 0, "--tol", 1e-14, "--bootstrap", 800)
    report, _, coefficients = audit(steadfit, data, *options)
    assert report["bootstrap"]["unit"] == "copies"
    assert coefficients["sd"][0] == pytest.approx(np.sqrt((1 / counts).sum()), rel=0.1)


def test_tuning_is_repeated_and_never_sees_a_held_out_row_twice(steadfit, tmp_path):
    """With a row's other draws left in, a weak penalty would seem to predict pure noise."""
    random = np.random.default_rng(0)
    data = write_libsvm(tmp_path / "noise", random.normal(size=(60, 40)), random.normal(size=60))
    spread = steadfit.json("audit", data, "--bootstrap", 30)["bootstrap"]["lambda"]
    assert spread["low"] < spread["high"]
    assert spread["median"] > 1


def test_hubers_k_is_learned_again(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("huber", 80, 3))
    report = steadfit.json("audit", data, "--loss", "huber", "--lambda", 0.01, "--bootstrap", 20)
    spread = report["bootstrap"]["huber_k"]
    assert spread["low"] < report["huber_k"] < spread["high"]


def test_a_resample_that_loses_a_class_is_counted(steadfit, tmp_path):
    x, y = make_problem("softmax", 50, 3)
    y[7] = 3
    data = write_libsvm(tmp_path / "data", x, y)
    found = steadfit.json("audit", data, "--lambda", 0.1, "--bootstrap", 30)["bootstrap"]
    assert found["lost_class"] == sum(7 not in resample(number, 50) for number in range(30)) > 0
    assert (found["resamples"], found["failed"]) == (30, 0)
    assert found["performance"]["loss"]["corrected"] < 2


def test_separable_resamples_are_left_out_and_counted(steadfit, tmp_path):
    x = np.arange(1.0, 21)[:, None]
    y = np.where(x[:, 0] > 10, 1.0, -1)
    y[[2, 17]] *= -1
    arguments = ("audit", write_libsvm(tmp_path / "data", x, y), "--lambda", 0, "--bootstrap", 40)
    found = steadfit.json(*arguments)["bootstrap"]
    separable = sum({2, 17}.isdisjoint(resample(number, 20)) for number in range(40))
    assert found["failed"] == separable > 0
    assert found["resamples"] == 40 - separable
    assert "could not be fitted" in steadfit.run(*arguments).stdout


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.release_only
def test_the_default_tolerance_and_any_thread_count_suffice(steadfit, tmp_path, loss):
    x, y = make_problem(loss, 600, 6)
    x[3:, 5] = 0  # a rare column, which some resamples lose
    data = write_libsvm(tmp_path / "data", x, y)
    options = (data, "--loss", loss, "--lambda", 1e-3, "--bootstrap", 30)
    one = audit(steadfit, *options, "--threads", 1)[2]
    three = audit(steadfit, *options, "--threads", 3)[2]
    tight = audit(steadfit, *options, "--tol", 1e-7 if loss == "hinge" else 1e-12)[2]
    assert one["sd"].to_numpy() == pytest.approx(three["sd"].to_numpy(), rel=1e-2)
    assert one["sd"].to_numpy() == pytest.approx(tight["sd"].to_numpy(), rel=3e-2)


def test_sgd_varies_about_as_much_as_the_exact_solver(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 400, 4))
    options = (data, "--lambda", 0.01, "--bootstrap", 30)
    exact = audit(steadfit, *options)[2]
    sgd = audit(steadfit, *options, "--solver", "sgd", "--epochs", 40)[2]
    assert sgd["sd"].to_numpy() == pytest.approx(exact["sd"].to_numpy(), rel=0.15)


@pytest.mark.parametrize("solver", ["exact", "sgd"])
def test_a_certified_run_keeps_its_choice(steadfit, tmp_path, solver):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 60, 3))
    options = ("--certify", 2, "--solver", solver, "--bootstrap", 8)
    report, _, coefficients = audit(steadfit, data, *options)
    assert report["bootstrap"]["not_repeated"] == ["the choice by the bound"]
    assert report["bootstrap"]["lambda"]["low"] == report["lambda"]
    assert (coefficients["sd"] > 0).all()
