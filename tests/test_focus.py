"""The fewest rows that overturn a coefficient, against refits and against every subset."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from jackknife import draw_targets, fit, standard_errors, with_ones
from scipy import stats
from steadfit import Classifier, Regressor, audit

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def without(rows, count):
    return ~np.isin(np.arange(count), rows)


def fewest_to_flip(x, y, most, ridge=0.0):
    """Of least squares' first coefficient, by trying every subset. Infinite beyond `most`."""
    sign = np.sign(fit(x, y, ridge=ridge)[0])
    squares, products = x[:, :, None] * x[:, None, :], x * y[:, None]
    hessian = squares.sum(0) + (ridge + 1e-11) * np.eye(x.shape[1])
    for size in range(1, most + 1):
        subsets = np.array(list(itertools.combinations(range(len(y)), size)))
        sums = products.sum(0) - products[subsets].sum(1)
        values = np.linalg.solve(hessian - squares[subsets].sum(1), sums[:, :, None])[:, 0, 0]
        if (sign * values < -1e-6).any():
            return size
    return math.inf


def masked(seed, rows):
    """A few far rows set the slope between them, and none matters while another stays."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2))
    y = -x[:, 0] + x[:, 1] + 0.3 * random.normal(size=rows)
    far = 2 + seed % 3
    x[:far, 0] = rows + 0.1 * random.normal(size=far)
    y[:far] = rows + x[:far, 1]
    return x, y, far


def weak(seed, rows):
    random = np.random.default_rng(seed)
    x = random.standard_t(3 + seed % 9, size=(rows, 2))
    return x, random.uniform(0.2, 0.8) * x[:, 0] + x[:, 1] + random.standard_t(4, size=rows)


@pytest.mark.parametrize("alpha", [0, 0.3])
def test_small_data_gets_the_smallest_set(alpha):
    for seed in range(20):
        x, y = (masked if seed % 2 else weak)(seed, 14)[:2]
        sign = audit(Regressor(alpha=alpha), x, y, focus=0)["focus"]["sign"]
        fewest = fewest_to_flip(with_ones(x), y, 7, alpha * 14 * np.array([0, 1, 0]))
        assert (sign["found"] or math.inf) == fewest
        assert sign["at_least"] == min(fewest, 8)


def test_the_greedy_search_finds_rows_that_mask_one_another():
    for seed in range(3):
        x, y, far = masked(seed, 3000)
        report = audit(Regressor(alpha=0), x, y, focus=0)
        assert report["focus"]["sign"]["rows"] == list(range(far))
        assert np.sort(report.rows["focus_effect"])[:50].sum() > -report["focus"]["coefficient"]


@pytest.mark.parametrize("code", [9999, 9999999, 1e9])
@pytest.mark.parametrize("count", [1, 3])
def test_codes_for_missing_values_that_set_the_slope(code, count):
    x, y = weak(0, 500)
    x[:count, 0], y[:count] = code, -9
    sign = audit(Regressor(alpha=0), x, y, focus=0)["focus"]["sign"]
    assert sign["at_least"] <= count
    assert sign["rows"] == list(range(count)) or code == 1e9


def test_the_bound_holds_for_every_subset_of_counted_rows():
    """Subsets of counted rows are never tried one by one, so this is the formula's bound alone."""
    bounds, slack = [], []
    for seed in range(60):
        x, y = (weak if seed % 4 else masked)(seed, 18)[:2]
        counts = 1 + (np.arange(18) > 15)
        alpha = 0.2 * (seed % 2)
        sign = audit(Regressor(alpha=alpha), x, y, count=counts, focus=0)["focus"]["sign"]
        ridge = alpha * 20 * np.array([0, 1, 0])
        fewest = fewest_to_flip(with_ones(x).repeat(counts, 0), y.repeat(counts), 5, ridge)
        assert sign["at_least"] <= fewest <= (sign["found"] or math.inf) or fewest == math.inf
        bounds.append(sign["at_least"])
        slack.append(fewest - sign["at_least"])
    assert max(bounds) >= 4
    assert slack.count(0) >= 10


def panel(seed, rows, levels):
    random = np.random.default_rng(seed)
    level = np.append(np.arange(levels).repeat(2), random.integers(levels, size=rows - 2 * levels))
    x, y = weak(seed, rows)
    frame = pd.DataFrame({"x": x[:, 0], "z": x[:, 1], "level": level})
    return frame, y + level, np.column_stack([x, np.eye(levels)[level]])


def test_fixed_effects_whose_levels_may_go_whole():
    for seed in range(12):
        frame, y, x = panel(seed, 18, 2 + seed % 4)
        sign = audit(Regressor(alpha=0, categorical="level"), frame, y, focus="x")["focus"]["sign"]
        fewest = fewest_to_flip(x, y, 5)
        assert sign["at_least"] <= fewest
        assert sign["found"] == fewest or fewest == math.inf


def test_levels_of_one_row_absorb_it():
    frame, y, _ = panel(0, 60, 8)
    frame.loc[50:, "level"] = np.arange(10, 20)
    frame.loc[50:, "x"] += np.arange(10)
    y[50:] += np.arange(10)
    model = Regressor(alpha=0, categorical="level")
    report, rest = (audit(model, frame[:n], y[:n], focus="x") for n in (60, 50))
    value = fit(pd.get_dummies(frame, columns=["level"]).to_numpy(float), y)[0]
    assert report["focus"]["coefficient"] == pytest.approx(value)
    assert report["focus"]["standard_error"] == pytest.approx(rest["focus"]["standard_error"])
    for key in "rows", "at_least":
        assert report["focus"]["sign"][key] == rest["focus"]["sign"][key]
    assert report["focus"]["in_model"] == pytest.approx(value)


def is_significant(x, y, loss, clusters):
    freedom = len(y) - x.shape[1] if clusters is None else len(set(clusters)) - 1
    error = standard_errors(x, y, loss, clusters=clusters)[0]
    return abs(fit(x, y, loss)[0]) > stats.t.isf(0.025, freedom) * error


def test_significance_may_come_on_the_other_side():
    x, y = (part[1:] for part in masked(0, 200)[:2])
    report = audit(Regressor(alpha=0), x, y, focus=0)
    assert not report["focus"]["significant"]
    assert report["focus"]["significance"]["rows"] == [0]
    assert "across 0" in " ".join(report.text().split())


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "gamma"])
@pytest.mark.parametrize("role", [None, "cluster", "group"])
@pytest.mark.parametrize("slope", [-0.1, 0.35])
def test_refits_bear_the_sets_out(loss, role, slope):
    random = np.random.default_rng(1)
    x = random.normal(size=(160, 2))
    y = draw_targets(random, loss, x @ [slope, 0.3])
    frame, site = pd.DataFrame(x, columns=["x", "z"]), np.arange(160) // 2
    model = (Classifier if loss == "logistic" else Regressor)(loss=loss, alpha=0)
    roles = {role: "site"} if role else {}
    report = audit(model, frame.assign(site=site) if role else frame, y, focus="x", **roles)
    focus, x = report["focus"], with_ones(x)
    assert focus["coefficient"] == pytest.approx(fit(x, y, loss)[0], rel=1e-6)
    assert focus["standard_error"] == pytest.approx(report.coefficients["standard_error"][0], 1e-5)
    assert focus["significant"] == is_significant(x, y, loss, site if role else None)
    for key in "sign", "significance":
        rows = focus[key]["rows"]
        assert len(rows) == focus[key]["found"] * (2 if role == "group" else 1)
        assert rows == list(np.flatnonzero(report.rows[f"focus_{key}"]))
        kept = without(rows, 160)
        value = fit(x[kept], y[kept], loss)[0]
        assert focus[key]["path"][-1]["coefficient"] == pytest.approx(value, rel=1e-5)
        if key == "sign":
            assert value * focus["coefficient"] < 0
        else:
            clusters = site[kept] if role else None
            assert is_significant(x[kept], y[kept], loss, clusters) != focus["significant"]
    assert (focus["sign"]["at_least"] is None) == (loss != "squared")


def test_the_side_fit_frees_the_focus_alone():
    x, y = weak(0, 60)
    report = audit(Regressor(alpha=5), x, y, focus=0, full=True)
    ridge = 300 * np.array([0, 1, 0])
    value = fit(with_ones(x), y, ridge=ridge)[0]
    assert report["focus"]["coefficient"] == pytest.approx(value)
    assert "p_value" not in report["focus"]
    assert np.array_equal(report.estimator.coef_, Regressor(alpha=5).fit(x, y).coef_)
    refits = [fit(with_ones(x), y, weights=without(i, 60), ridge=ridge)[0] for i in range(60)]
    assert report.rows["focus_effect"] == pytest.approx(np.array(refits) - value)
    assert "id='focus-sign'" in report.to_html()


@pytest.mark.parametrize("parameters", [{"alpha": 0}, {"alpha": 9}, {"reference": "arm=a"}])
def test_a_level_is_compared_with_the_other(parameters):
    random = np.random.default_rng(0)
    treated = np.arange(50) < 20
    y = treated + random.normal(size=50)
    frame = pd.DataFrame({"arm": np.where(treated, "b", "a")})
    focus = audit(Regressor(**parameters), frame, y, focus="arm=b")["focus"]
    assert focus["coefficient"] == pytest.approx(y[treated].mean() - y[~treated].mean())
    kept = without(focus["sign"]["rows"], 50)
    assert y[treated & kept].mean() < y[~treated & kept].mean()


def test_copies_go_together():
    x, y = weak(1, 40)
    sign = audit(Regressor(alpha=0), np.tile(x, (2, 1)), np.tile(y, 2), focus=0)["focus"]["sign"]
    once = audit(Regressor(alpha=0), x, y, focus=0)["focus"]["sign"]
    assert sign["rows"] == once["rows"] + [row + 40 for row in once["rows"]]


@pytest.mark.parametrize(
    ("parameters", "focus", "message"),
    [
        ({}, "level", "choose among .*level=1"),
        ({}, "zz", "no feature 'zz'"),
        ({"reference": "level=1"}, "level=1", "compared with"),
        ({"l1": 0.1}, "x", "without l1"),
        ({"loss": "quantile"}, "x", "kink"),
        ({"solver": "sgd"}, "x", "exact solver"),
        ({"alpha": 0}, "twice", "follows from other columns"),
    ],
)
def test_refusals(parameters, focus, message):
    frame, y, _ = panel(0, 40, 3)
    model = Regressor(categorical="level", **parameters)
    with pytest.raises(ValueError, match=message):
        audit(model, frame.assign(twice=2 * frame.z), y, focus=focus)


@pytest.mark.release_only
def test_nightlights(steadfit, shared_data):
    options = "--target lngdp14 --categorical year,countrycode --lambda 0 --focus lndn13_fiw"
    sign = steadfit.json("audit", shared_data("nightlights.csv.xz"), *options.split())["focus"][
        "sign"
    ]
    assert 20 <= sign["at_least"] <= sign["found"] <= 110
