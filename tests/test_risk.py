"""The figures of a risk model, in eval and on held-out rows, and thresholds chosen from those."""

import numpy as np
import pandas as pd
import pytest
from pages import Chart
from ranks import Ranks
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from steadfit import Classifier, audit, load

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def patients(rows, seed, shift=-3.5):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"]).round(2)
    return x, (random.random(rows) < expit(1.5 * x.a - x.b + shift)).astype(int).to_numpy()


def calibration(scores, y, weights=None):
    line = LogisticRegression(C=np.inf, tol=1e-10).fit(scores[:, None], y, weights)
    return line.coef_[0, 0], line.intercept_[0]


@pytest.fixture
def tables(tmp_path):
    for seed, name in enumerate(["train.csv", "test.csv"]):
        x, y = patients(1500, seed)
        x.assign(y=y).to_csv(tmp_path / name, index=False)


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
@pytest.mark.parametrize("positive", [0, 1])
def test_eval_agrees_with_scikit_learn(steadfit, tmp_path, tables, loss, positive):
    options = ["--loss", loss, "--positive", positive, "--lambda", 0.03, "--threshold", 0.2]
    steadfit.run("fit", "train.csv", "--target", "y", *options, "-o", "m")
    x, y = patients(800, 5)
    x, weights = x.round(), np.random.default_rng(0).exponential(size=800)  # with ties
    x.assign(y=y, w=weights).to_csv(tmp_path / "new.csv", index=False)
    found = steadfit.json("eval", "m", "new.csv", "--weight", "w")
    risks = load(tmp_path / "m").predict_proba(x)[:, positive]
    y = y == positive
    for key, metric, given in [
        ("auc", metrics.roc_auc_score, risks),
        ("average_precision", metrics.average_precision_score, risks),
        ("brier", metrics.brier_score_loss, risks),
        ("precision", metrics.precision_score, risks > 0.2),
        ("recall", metrics.recall_score, risks > 0.2),
        ("f1", metrics.f1_score, risks > 0.2),
    ]:
        assert found[key] == pytest.approx(metric(y, given, sample_weight=weights)), key
    line = found["calibration"]
    expected = calibration(np.log(risks / (1 - risks)), y, weights)
    assert (line["slope"], line["intercept"]) == pytest.approx(expected, abs=1e-4)
    assert line["mean_probability"] == pytest.approx(np.average(risks, weights=weights))


def test_eval_gives_only_what_applies(steadfit, tmp_path, tables):
    steadfit.run("fit", "train.csv", "--target", "y", "--loss", "hinge", "--lambda", 1, "-o", "m")
    found = steadfit.json("eval", "m", "test.csv")
    assert {"auc", "average_precision", "recall"} <= set(found)
    assert not {"brier", "calibration", "threshold"} & set(found)
    x, y = patients(300, 0, shift=0)
    y = y + (x.c > 1)
    x.assign(y=y).to_csv(tmp_path / "three.csv", index=False)
    steadfit.run("fit", "three.csv", "--target", "y", "--loss", "softmax", "-o", "m")
    found = steadfit.json("eval", "m", "three.csv", "--html", "page.html")
    expected = metrics.brier_score_loss(y, load(tmp_path / "m").predict_proba(x))
    assert found["brier"] == pytest.approx(expected)
    assert "precision" not in found
    assert "hardest to tell" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("group", ["patient", "ward"])
def test_rows_that_repeat_within_groups_do_not_narrow_the_intervals(steadfit, tmp_path, group):
    """The ward is also a feature of the model."""
    x, y = patients(200, 0, shift=0)
    table = x.assign(y=y, patient=x.index, ward=[f"w{k}" for k in x.index])
    table.to_csv(tmp_path / "once.csv", index=False)
    table.loc[table.index.repeat(9)].to_csv(tmp_path / "often.csv", index=False)
    options = ["--ignore", "patient", "--all-levels", "ward", "--lambda", 1]
    steadfit.run("fit", "once.csv", "--target", "y", *options, "-o", "m")
    once = steadfit.json("eval", "m", "once.csv")["intervals"]
    grouped = steadfit.json("eval", "m", "often.csv", "--group", group)
    assert grouped["groups"] == 200
    for key in (
        "auc",
        "average_precision",
        "brier",
        "calibration_slope",
        "error",
        "recall",
    ):
        assert np.ptp(grouped["intervals"][key]) == pytest.approx(np.ptp(once[key]), rel=0.1), key
    assert "no column 'bed'" in steadfit.refuses(
        "eval", "m", "once.csv", "--group", "bed", status=2
    )


def test_eval_groups_a_libsvm_file_and_a_cache_by_qid(steadfit, tmp_path):
    (tmp_path / "rows").write_text("".join(f"{k % 2} qid:{k // 5} 1:{k % 7}\n" for k in range(60)))
    steadfit.run("fit", "rows", "--lambda", 1, "-o", "m")
    steadfit.run("convert", "rows", "--group", "qid", "-o", "cache")
    for name in ("rows", "cache"):
        assert steadfit.json("eval", "m", name, "--group", "qid")["groups"] == 12
        assert "groups" not in steadfit.json("eval", "m", name)


def test_the_decision_curve_shows_the_net_benefit(steadfit, tmp_path, tables):
    steadfit.run("fit", "train.csv", "--target", "y", "-o", "m")
    steadfit.run("eval", "m", "test.csv", "--html", "page.html")
    chart = Chart((tmp_path / "page.html").read_text(), "decisions")
    assert "beats acting on every row" in chart.finding
    thresholds, drawn = (values[:50] for values in chart.points("pen-1"))
    x, y = patients(1500, 1)
    risks = load(tmp_path / "m").predict_proba(x)[:, 1]
    odds = (thresholds / (1 - thresholds))[:, None]
    benefits = ((risks > thresholds[:, None]) * (y - (1 - y) * odds)).mean(axis=1)
    assert drawn == pytest.approx(benefits, abs=0.0015)


def test_held_out_figures_are_those_of_the_held_out_rows():
    x, y = patients(3000, 0)
    report = audit(Classifier(alpha=0.01), x, y)
    scores, risks = report.rows["loo_score"], report.rows["loo_probability"]
    assert report.loo["brier"] == pytest.approx(metrics.brier_score_loss(y, risks))
    assert report.loo["recall"] == pytest.approx(metrics.recall_score(y, risks > 0.5))
    others = (y.sum() - y) / (len(y) - 1)
    scores = scores - np.log(others / (1 - others))
    assert report.loo["auc"] == pytest.approx(metrics.roc_auc_score(y, scores), abs=2e-4)
    assert report.loo["calibration"]["slope"] == pytest.approx(calibration(scores, y)[0], abs=2e-3)
    assert f"AUC {report.loo['auc']:.3f} (95% interval" in report.text().splitlines()[1]
    assert "calibration slope" in report.text().splitlines()[2]
    assert " wrong " in audit(Classifier(), *patients(300, 0, shift=0)).text().splitlines()[1]


@pytest.mark.parametrize("parameters", [{}, {"alpha": 1e4}, {"l1": 1}, {"loss": "softmax"}])
def test_noise_has_a_held_out_auc_of_one_half(parameters):
    """Pooled as they are, the scores of a strong penalty give 0."""
    random = np.random.default_rng(0)
    samples = [(random.normal(size=(100, 5)), np.arange(100) < 15) for _ in range(40)]
    areas = [audit(Classifier(**parameters), x, y).loo["auc"] for x, y in samples]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.06)


def test_balancing_the_classes_shows_as_probabilities_that_are_too_high():
    x, y = patients(1500, 0)
    assert "probabilities average" in audit(Classifier(class_weight="balanced"), x, y).text()
    assert "probabilities average" not in audit(Classifier(), x, y).text()


@pytest.mark.parametrize("alpha", [None, 0.05])
@pytest.mark.parametrize("rule", ["f1", "cost=8"])
def test_a_chosen_threshold_is_the_best_on_held_out_rows(tmp_path, rule, alpha):
    x, y = patients(1500, 0)
    report = audit(Classifier(alpha=alpha, threshold=rule), x, y)
    model, risks = report.estimator, report.rows["loo_probability"]

    def merit(threshold):
        called = risks > np.reshape(threshold, (-1, 1))
        found, alarms = called @ y, called @ (1 - y)
        return 2 * found / (y.sum() + found + alarms) if rule == "f1" else 8 * found - alarms

    assert merit(model.threshold_)[0] == pytest.approx(merit(risks).max(), rel=0.02)
    assert report.loo["error"] == pytest.approx(np.mean((risks > model.threshold_) != y))
    expected = model.predict_proba(x)[:, 1] > model.threshold_
    assert np.array_equal(model.predict(x), expected)
    model.save(tmp_path / "m")
    assert np.array_equal(load(tmp_path / "m").predict(x), expected)


@pytest.mark.parametrize("options", ["--l1 auto", "--solver sgd --lambda 0.001", "--hold-back 0.2"])
def test_every_kind_of_fit_saves_the_threshold_that_it_chose(steadfit, tables, options):
    arguments = ["train.csv", "--target", "y", "--threshold", "cost=9", *options.split()]
    chosen = steadfit.json("fit", *arguments, "-o", "m")["threshold"]
    assert 0.04 < chosen < 0.25
    assert steadfit.json("eval", "m", "test.csv")["threshold"] == chosen


def test_ranks_give_the_figures_of_one_process(steadfit, tables):
    arguments = ["fit", "train.csv", "--target", "y", "--threshold", "f1"]
    alone, shared = steadfit.json(*arguments), Ranks(steadfit).json(2, *arguments)
    assert shared["threshold"] == pytest.approx(alone["threshold"], rel=1e-4)
    for key in ("auc", "brier", "f1"):
        assert shared["loo"][key] == pytest.approx(alone["loo"][key], rel=1e-4)


def test_a_rule_is_refused_where_it_cannot_be_followed(steadfit, tables):
    table = ["train.csv", "--target", "y"]
    steadfit.run("fit", *table, "-o", "m")
    for arguments, message in [
        (["eval", "m", "test.csv", "--threshold", "f1"], "only a fit can choose"),
        (["path", *table, "--threshold", "f1"], "no one model"),
        (["fit", *table, "--threshold", "f1", "--loss", "hinge"], "gives probabilities"),
        (["fit", *table, "--threshold", "cost=0"], "R above 0"),
    ]:
        assert message in steadfit.refuses(*arguments, status=2)
