"""The HTML report's charts, against independent calculations."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from pages import Chart, drawn, field
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score, roc_curve
from sklearn.model_selection import LeaveOneOut, cross_val_predict

QUICK = ("--lambda", 0.01, "--bootstrap", 40)
RESAMPLED = ["coefficients", "leverage", "instability", "changes"]


def classes(count=2, rows=300):
    return make_classification(
        rows, 6, n_informative=4, n_redundant=0, n_classes=count, flip_y=0.1, random_state=1
    )


def numbers(rows=120):
    return make_regression(rows, 6, n_informative=4, noise=40, random_state=2)


@pytest.fixture
def audit(steadfit, tmp_path):
    """Gives the page, the JSON and the table of rows."""

    def run(x, y, *options, **columns):
        table = pd.DataFrame(x).add_prefix("x").assign(y=y, **columns)
        table.to_csv(tmp_path / "data.csv", index=False)
        files = ("--html", "page.html", "--rows", "rows.csv")
        report = steadfit.json("audit", "data.csv", "--target", "y", *files, *options)
        return (tmp_path / "page.html").read_text(), report, pd.read_csv(tmp_path / "rows.csv")

    return run


def assert_same_shape(drawn_points, true_points, tolerance):
    """Each point of one set is near one of the other, as a share of their range."""
    ours, theirs = np.column_stack(drawn_points), np.column_stack(true_points)
    distances = np.abs((ours[:, None] - theirs) / np.ptp(theirs, axis=0)).max(axis=2)
    assert distances.min(axis=1).max() < 0.003
    assert distances.min(axis=0).max() < tolerance


def assert_roc(chart, labels, scores, weights=None, auc=None):
    """With two classes, the page gives the report's AUC, which is a little above the pooled one."""
    curve = roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    assert_same_shape(chart.points("pen-1"), curve[:2], 0.004)
    pooled = roc_auc_score(labels, scores, sample_weight=weights)
    assert auc is None or auc == pytest.approx(pooled + 0.002, abs=0.003)
    assert f"{auc or pooled:.3f}" in chart.finding


def test_html_alone_gives_every_chart_and_the_same_model(audit, steadfit, tmp_path):
    page, report, _ = audit(*classes(rows=60), "-o", "audited")
    assert drawn(page) == ["calibration", "roc", "decisions", "curve", *RESAMPLED]
    assert report["bootstrap"]["resamples"] == 200
    for name in drawn(page):
        chart = Chart(page, name)
        assert re.search(r"\d.*\.$", chart.finding)
        assert chart.text("x-title")
        assert name == "coefficients" or chart.text("y-title")
    steadfit.run("fit", "data.csv", "--target", "y", "-o", "fitted")
    assert (tmp_path / "audited").read_bytes() == (tmp_path / "fitted").read_bytes()


@pytest.mark.parametrize("options", [(), ("--positive", 0), ("--loss", "softmax")])
def test_roc_and_calibration_are_those_of_the_held_out_rows(audit, options):
    page, report, rows = audit(*classes(), *QUICK, *options)
    labels = rows.target == int(report["positive"])
    assert_roc(Chart(page, "roc"), labels, rows.loo_probability, auc=report["loo"]["auc"])

    chart = Chart(page, "calibration")
    observed, predicted = calibration_curve(labels, rows.loo_probability, n_bins=10)
    np.testing.assert_allclose(chart.points("dots pen-1"), (predicted, observed), atol=0.002)
    lowest = labels[rows.loo_probability < 0.1]
    interval = binomtest(int(lowest.sum()), len(lowest)).proportion_ci(method="wilson")
    np.testing.assert_allclose(chart.points("pen-1 thin")[1][:2], interval, atol=0.002)


def test_weights_and_rows_without_a_target_are_respected(audit):
    x, y = classes()
    weights = np.random.default_rng(0).choice([0, 0.5, 4], len(y))
    y = pd.array(y, "Int64")
    y[::17] = None
    page, report, rows = audit(x, y, *QUICK, "--weight", "w", w=weights)
    rows = rows[rows.weight > 0]
    assert_roc(Chart(page, "roc"), rows.target, rows.loo_score, rows.weight, report["loo"]["auc"])


def test_many_classes_show_the_hardest(audit):
    page, _, rows = audit(*classes(4), *QUICK, "--loss", "softmax")
    chances = softmax(rows[[f"loo_score_{k}" for k in range(4)]].to_numpy(), axis=1)
    hardest = np.argmin([roc_auc_score(rows.target == k, chances[:, k]) for k in range(4)])
    assert f"“{hardest}” is the hardest" in Chart(page, "roc").finding
    assert_roc(Chart(page, "roc"), rows.target == hardest, chances[:, hardest])
    right = chances.argmax(axis=1) == rows.target
    observed, predicted = calibration_curve(right, chances.max(axis=1), n_bins=10)
    points = Chart(page, "calibration").points("dots pen-1")
    np.testing.assert_allclose(points, (predicted, observed), atol=0.002)


def test_clouds_keep_every_row(audit):
    x, y = numbers(1500)
    y[700] += 2000
    page, _, rows = audit(x, y, *QUICK)
    residuals = rows.target - rows.loo_prediction
    ends = np.tile(rows.score, 2), np.concatenate([rows.bootstrap_low, rows.bootstrap_high])
    for name, truth in {
        "residuals": (rows.loo_prediction, residuals),
        "leverage": (rows.leverage, rows.loo_loss),
        "instability": ends,
        "changes": (rows.score, rows.bootstrap_change),
    }.items():
        assert_same_shape(Chart(page, name).points("dots cloud shade-."), truth, 0.03)
    assert "line 702" in Chart(page, "leverage").finding
    quoted = re.findall(r"-?\d+(?:\.\d+)?", Chart(page, "histogram").finding)
    quantiles = np.quantile(residuals, [0.25, 0.75, 0.05, 0.95], method="inverted_cdf")
    np.testing.assert_allclose(np.array(quoted, float), quantiles, rtol=0.02)


def test_a_given_lambda_is_on_a_curve_of_true_losses(audit):
    x, y = numbers(40)
    page, report, _ = audit(x, y, "--lambda", 0.037, "--scale", "none", "--bootstrap", 0)
    points = pd.DataFrame(report["sweep"]["points"]).set_index("lambda")
    assert points.index.is_monotonic_decreasing
    for penalty in (0.037, points.index[0]):
        held_out = cross_val_predict(Ridge(penalty * len(y)), x, y, cv=LeaveOneOut())
        assert points.loo_loss[penalty] == pytest.approx(np.mean((held_out - y) ** 2) / 2)
    chart = Chart(page, "curve")
    np.testing.assert_allclose(chart.points("pen-1"), (points.index, points.loo_loss), rtol=0.03)
    np.testing.assert_allclose(chart.points("pen-2")[1], points.train_loss, rtol=0.03)
    np.testing.assert_allclose(chart.points("chosen")[0], 0.037, rtol=0.03)
    assert "--bootstrap 200" in Chart(page, "instability").finding


@pytest.mark.parametrize("l1", [3, "auto"])
def test_the_path_is_the_lasso_s(audit, l1):
    x, y = numbers()
    page, report, _ = audit(x * 5, y, "--l1", l1, "--bootstrap", 0)
    penalties, effects = Chart(page, "path").points("pen-1")
    column = int(report["coefficients"][0]["feature"][1:])
    truth = [Lasso(penalty).fit(x / x.std(axis=0), y).coef_[column] for penalty in penalties]
    np.testing.assert_allclose(effects, truth, atol=0.01 * np.abs(truth).max())
    assert penalties.min() < report["l1"] < penalties.max()


def test_a_lasso_s_influences_are_those_of_real_refits(audit):
    x, y = numbers(30)
    _, report, _ = audit(x, y, "--l1", 3, "--scale", "none", "--bootstrap", 0)

    def objective(kept):
        fit = Lasso(3 * len(y) / kept.sum(), tol=1e-12).fit(x[kept], y[kept])
        return np.sum((fit.predict(x) - y) ** 2) / 2 + 3 * len(y) * np.abs(fit.coef_).sum()

    for row in report["worst_rows"]:
        rise = objective(np.arange(len(y)) != row["row"] - 1) - objective(np.full(len(y), True))
        assert row["influence"] == pytest.approx(rise, rel=1e-3, abs=1e-3)


def test_coefficients_show_their_spread_per_standard_deviation(audit):
    x, y = numbers()
    page, report, _ = audit(x * 7, y, *QUICK)
    chart = Chart(page, "coefficients")
    table = pd.DataFrame(report["coefficients"])
    sds = 7 * x.std(axis=0)[table.feature.str[1:].astype(int)]
    dots = re.findall(r"class='(\w*steady)' cx='([\d.]+)%", chart.markup)
    lines = re.findall(r"class='pen-1' x1='([\d.]+)%' x2='([\d.]+)%", chart.markup)
    ours = chart.values("x", np.column_stack([[place for _, place in dots], lines]))
    np.testing.assert_allclose(ours, table[["coefficient", "low", "high"]].mul(sds, 0), atol=0.05)
    real = [entry["column"] for entry in report["leading_columns"] if not entry["could_be_chance"]]
    steady = (table.sign_stability >= 0.95) & table.feature.isin(real)
    assert [style == "steady" for style, _ in dots] == list(steady)


def test_sgd_shows_its_learning_and_its_pairs(audit):
    x, y = classes()
    page, report, _ = audit(x, y, *QUICK, "--solver", "sgd", "--epochs", 20)
    assert drawn(page) == [
        "calibration",
        "roc",
        "decisions",
        "curve",
        "learning",
        "pairs",
        *RESAMPLED,
    ]
    epochs, held_out = Chart(page, "learning").points("pen-1")
    np.testing.assert_allclose(epochs, range(21), atol=0.02)
    peer = LogisticRegression(C=1 / (0.01 * 240))
    chances = cross_val_predict(peer, x / x.std(axis=0), y, method="predict_proba")
    assert held_out[[0, -1]] == pytest.approx([np.log(2), log_loss(y, chances)], rel=0.04)
    assert Chart(page, "learning").points("pen-2")[1][-1] < held_out[-1]
    pairs = pd.DataFrame(report["replace"]["epochs"])
    for style, key in {"pen-1": "mean", "pen-2": "max", "pen-4": "max_bound"}.items():
        np.testing.assert_allclose(Chart(page, "pairs").points(style)[1], pairs[key], rtol=0.02)


def test_the_command_on_the_page_repeats_it(steadfit, tmp_path):
    x, y = numbers(30)
    name, target = "Bob's $data <1>.csv", "the target"

    def run(*arguments):
        pd.DataFrame(x).add_prefix("x").assign(**{target: y}).to_csv(tmp_path / name, index=False)
        steadfit.run(*arguments)
        return re.sub(r"[\d.,]+ m?s\b", "", (tmp_path / "page.html").read_text())

    arguments = ["audit", name, "--target", target, "--seed", str(2**62 + 1), "--html=page.html"]
    page = run(*arguments)
    assert shlex.split(field(page, "command")) == ["steadfit", *arguments]
    assert field(page, "seed") == str(2**62 + 1)
    assert str(tmp_path) not in page
    assert run(*arguments) == page
    x[3, 3] += 1e-9
    assert field(run(*arguments), "checksum") != field(page, "checksum")
    assert "checksum" not in steadfit.json(*arguments[:-1])


def test_the_page_overwrites_nothing_else(audit, steadfit, tmp_path):
    page, _, _ = audit(*numbers(30))
    data = (tmp_path / "data.csv").read_bytes()
    command = ("audit", "data.csv", "--target", "y", "--html")
    assert "also an input" in steadfit.refuses(*command, "./data.csv", status=2)
    assert "same file" in steadfit.refuses(*command, "both", "-o", "both", status=2)
    steadfit.refuses(*command, "page.html", "--loss", "logistic")
    assert (tmp_path / "data.csv").read_bytes() == data
    assert (tmp_path / "page.html").read_text() == page


SGD = ("--solver", "sgd", "--epochs", 1)
ODD_RUNS = {
    "two rows": ([[1.5], [2.5]], [0.5, 1.5], ()),
    "one row of each class": ([[1.5], [2.5]], ["a", "b"], ()),
    "a lone class": (classes(rows=20)[0], ["a", "b"] * 9 + ["a", "c"], ()),
    "constant target": (numbers(20)[0], [2.5] * 20, ("--loss", "squared")),
    "huge target": (numbers(20)[0], numbers(20)[1] * 1e140, ()),
    "tiny target": (numbers(20)[0], numbers(20)[1] * 1e-160, ()),
    "far target": (numbers(20)[0], numbers(20)[1] + 1e13, ()),
    "no penalty": (*numbers(20), ("--lambda", 0)),
    "empty lasso": (*numbers(20), ("--l1", 1e6)),
    "factors": (*numbers(20), ("--lambda", 1, "--penalty-factors", "x0=0")),
    "softmax lasso": (*classes(3, 40), ("--loss", "softmax", "--l1", 0.05)),
    "hinge": (*classes(rows=20), ("--loss", "hinge", "--lambda", 1)),
    "huber": (*numbers(20), ("--loss", "huber", "--lambda", 1)),
    "certified": (*classes(rows=20), ("--certify", 3, "--scale", "none")),
    "certified sgd": (*classes(rows=20), ("--certify", 3, "--scale", "none", *SGD)),
    "sgd lasso": (*classes(rows=20), ("--l1", 0.01, *SGD)),
    "sgd on two rows": ([[1.5], [2.5]], [0.5, 1.5], SGD),
    "groups": (np.arange(40).reshape(20, 2) % 7, numbers(20)[1], ("--group", "x0", *SGD)),
}


@pytest.mark.parametrize("case", ODD_RUNS)
def test_odd_runs_draw_or_say_why_not(audit, case):
    x, y, options = ODD_RUNS[case]
    page, _, _ = audit(x, y, *options, "--bootstrap", 5)
    body = page[page.index("<main>") : page.index("</main>")]
    assert not re.search(r"\b(nan|inf)\b|\(null\)", body)
    for name, style in re.findall(r"<figure id='(\w+)' class='(\w+)'", body):
        chart = Chart(page, name)
        assert "n/a" not in chart.finding
        assert chart.finding.startswith("Not drawn: ") == (style == "absent")
        assert style == "absent" or "x-tick" in chart.markup


@pytest.mark.release_only
def test_many_classes_and_long_names_leave_the_page_small(audit):
    rng = np.random.default_rng(0)
    names = [f"{k:03}" + "é&" * 2000 for k in range(60)]
    ids = [f"{k}" + "<" * 5000 for k in range(240)]
    options = ("--lambda", 1, "--bootstrap", 2, "--id", "id")
    page, _, _ = audit(rng.normal(size=(240, 2)), names * 4, *options, id=ids)
    assert len(page.encode()) < 400_000
    assert "20 commonest of the 60 classes" in page
