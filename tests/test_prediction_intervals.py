"""An interval or a set for each prediction: coverage against a known truth, and ridge's proof."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from ranks import Ranks
from scipy import sparse
from steadfit import Caution, Classifier, Regressor, audit

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")

NEW = 1000

TARGETS = {
    "even": lambda s, random: s + random.normal(size=s.shape),
    "uneven": lambda s, random: s + np.exp(s / 2) * random.normal(size=s.shape),
    "noise": lambda s, random: random.standard_t(1.5, s.shape),
    "counts": lambda s, random: 1.0 * random.poisson(np.exp(1 + s / 2)),
    "costs": lambda s, random: random.gamma(2, np.exp(s)),
}


def draw(seed, rows, columns=4, target="even"):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    return x, TARGETS[target](x.sum(axis=1) / np.sqrt(columns), random)


def hits(ends, y):
    return (ends[..., 0] <= y) & (y <= ends[..., 1])


def width(model, x):
    return np.diff(model.predict_interval(x))[:, 0]


def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return json.loads((tmp_path / "model").read_text())


def write(path, x, y):
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)


@pytest.mark.parametrize(
    ("target", "rows", "columns", "options"),
    [
        ("even", 40, 4, {}),
        ("even", 50, 120, {}),
        ("even", 100, 4, {"l1": "auto", "path_points": 10}),
        ("even", 200, 4, {"pairs": "auto"}),
        ("uneven", 200, 4, {"hold_back": 0.25, "alpha": 0.1}),
        ("noise", 400, 4, {}),
        ("counts", 200, 4, {"loss": "poisson"}),
        ("costs", 200, 4, {"loss": "gamma"}),
    ],
)
def test_intervals_cover_at_their_level(target, rows, columns, options):
    found = []
    for seed in range(40):
        x, y = draw(seed, rows + NEW, columns, target)
        model = Regressor(n_jobs=1, **options).fit(x[:rows], y[:rows])
        found.append([hits(model.predict_interval(x[rows:], p), y[rows:]) for p in (0.7, 0.9)])
    at_70, at_90 = np.mean(found, axis=(0, 2))
    assert 0.68 < at_70 < 0.77
    assert 0.885 < at_90 < 0.94
    assert model.report_["interval"]["status"] == (
        "proven" if "hold_back" in options else "conditional"
    )


@pytest.mark.parametrize(("target", "loss"), [("uneven", "squared"), ("costs", "gamma")])
def test_the_width_follows_the_noise(target, loss):
    x, y = draw(0, 30_000, target=target)
    model = Regressor(loss=loss).fit(x[:10_000], y[:10_000])
    x, y = x[10_000:], y[10_000:]
    covered = hits(model.predict_interval(x), y)[np.argsort(model.predict(x))]
    assert covered.reshape(5, -1).mean(axis=1) == pytest.approx(0.9, abs=0.03)


def test_rare_counts_start_at_0_and_follow_their_exposure():
    random = np.random.default_rng(0)
    x, offset = random.normal(size=(8000, 2)), random.uniform(-5, 3, 8000)
    y = random.poisson(np.exp(x[:, 0] / 2 + offset))
    model = Regressor(loss="poisson").fit(x[:4000], y[:4000], offset=offset[:4000])
    ends = model.predict_interval(x, offset=offset)
    assert (ends[offset < -2, 0] == 0).all()
    for part in (offset < -2, offset > 2):
        assert 0.86 < hits(ends, y)[4000:][part[4000:]].mean() < 0.98


@pytest.mark.parametrize(
    ("columns", "layout"), [(4, np.array), (400, np.array), (400, sparse.csr_array)]
)
def test_far_rows_get_wider_intervals(columns, layout, tmp_path):
    x, y = draw(0, 200, columns)
    model = Regressor().fit(layout(x), y)
    aside = x[0] - model.coef_ * (x[0] @ model.coef_) / (model.coef_ @ model.coef_)
    near, far, farther = width(model, layout(np.outer([0, 40, 120], aside)))
    assert 1.5 * near < far < farther / 2
    assert ("conformal_factor" in saved(model, tmp_path)) == (columns == 4)


def test_a_row_that_breaks_a_correlation_is_far():
    x, y = draw(0, 300, 2)
    x[:, 1] = x[:, 0] + x[:, 1] / 100
    model = audit(Regressor(alpha=1e-9, scale="standard"), x, y).estimator
    along, across = width(model, np.array([[1.0, 1.0], [1.0, -1.0]]))
    assert across > 5 * along


@pytest.mark.parametrize("intercept", [True, False])
def test_fixed_ridge_contains_the_full_conformal_set(intercept):
    rows, alpha = 39, 0.05
    x, y = draw(1, rows + 12, 3, "uneven")
    x[-4:] *= 2
    ridge = Regressor(alpha=alpha, fit_intercept=intercept)
    report = audit(ridge, x[:rows], y[:rows])
    assert report.estimator.report_["interval"]["status"] == "proven"
    z = np.column_stack([x, np.ones(len(x))]) if intercept else x
    penalty = np.diag([rows * alpha] * 3 + [0] * intercept)
    grid, ratios = np.linspace(-30, 30, 6001), []
    for new, (low, high) in zip(z[rows:], report.estimator.predict_interval(x[rows:]), strict=True):
        both = np.vstack([z[:rows], new])
        targets = np.vstack([np.tile(y[:rows, None], len(grid)), grid])
        sizes = abs(targets - both @ np.linalg.solve(both.T @ both + penalty, both.T @ targets))
        kept = grid[sizes[-1] <= np.sort(sizes[:-1], axis=0)[36 - 1]]
        assert low <= kept[0]
        assert kept[-1] <= high
        ratios.append((high - low) / np.ptp(kept))
    assert np.median(ratios) < 1.25


@pytest.mark.parametrize("options", [{"scale": "standard"}, {"l1": 0.01}, {"loss": "huber"}])
def test_anything_else_that_is_learned_leaves_ridge_conditional(options):
    report = audit(Regressor(alpha=0.1, **options), *draw(0, 60))
    assert report.estimator.report_["interval"]["status"] == "conditional"


@pytest.mark.parametrize(
    ("classes", "options"),
    [(2, {}), (2, {"positive": "a", "class_weight": "balanced"}), (3, {}), (3, {"hold_back": 0.4})],
)
def test_sets_cover_every_class(classes, options):
    found = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = random.normal(size=(4000, 3))
        y = (x - np.array([0, 3, 0]) + random.gumbel(size=x.shape))[:, :classes].argmax(axis=1)
        model = Classifier(n_jobs=1, **options).fit(x[:2000], np.array(list("abc"))[y[:2000]])
        sets, y = model.predict_set(x[2000:]), y[2000:]
        assert sets.any(axis=1).all()
        found.append([sets[y == k, k].mean() for k in range(classes)])
    assert np.mean(found, axis=0) == pytest.approx(0.91, abs=0.04)


@pytest.mark.parametrize(
    ("classes", "cell", "words"),
    [(False, "-inf,inf", "ends are open"), (True, "rare", "1 class had")],
)
def test_too_few_rows_leave_the_answer_open_and_say_so(steadfit, classes, cell, words):
    x, y = draw(0, 60)
    write(
        steadfit.folder / "rows.csv",
        x,
        np.where(y > np.sort(y)[-7], "rare", "usual") if classes else y,
    )
    steadfit.run("fit", "rows.csv", "--target", "y", "-o", "m")
    low, high = (
        steadfit.run("predict", "m", "rows.csv", "--interval", p)
        for p in (0.7, 0.9 if classes else 0.99)
    )
    assert all(cell in line.split(",", 1)[1] for line in high.stdout.splitlines()[1:])
    assert words in high.stderr
    assert words not in low.stderr


def test_a_start_that_may_have_seen_the_held_back_rows_proves_nothing(steadfit):
    write(steadfit.folder / "rows.csv", *draw(0, 200))
    fit = ("fit", "rows.csv", "--target", "y", "--solver", "sgd", "--hold-back", 0.2)
    assert steadfit.json(*fit, "-o", "m")["interval"]["status"] == "proven"
    assert steadfit.json(*fit, "--resume", "m", "--seed", 5)["interval"]["status"] == "conditional"


def test_groups_are_respected():
    found = []
    for seed in range(40):
        x, y = draw(seed, 300, 20)
        noise = np.random.default_rng(100 + seed).normal(size=(200, 21)) / 20
        groups = np.arange(200) // 5
        model = Regressor(n_jobs=1).fit(
            x[groups] + noise[:, 1:], y[groups] + noise[:, 0], groups=groups
        )
        found.append(hits(model.predict_interval(x[40:]), y[40:]).mean())
    assert 0.87 < np.mean(found) < 0.96
    assert model.report_["interval"]["holds_for"] == "rows of new groups"


def test_time_is_respected_or_said_not_to_be():
    x, y = draw(0, 900, 2)
    day = np.arange(900)
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "day": day})
    y += x[:, 0] * day / 100
    blind = Regressor().fit(table[:800], y[:800])
    with pytest.warns(Caution, match="do not allow for time"):
        ends = blind.predict_interval(table[800:])
    timed = Regressor(time="day").fit(table[:800], y[:800])
    assert timed.report_["interval"]["holds_for"] == "later rows"
    assert timed.report_["interval"]["cautions"] == timed.report_["interval"]["remedies"] == []
    assert hits(timed.predict_interval(table[800:]), y[800:]).mean() > hits(ends, y[800:]).mean()


def test_counts_weigh_as_their_rows():
    x, y = draw(0, 2000)
    counts = np.where(abs(y - x.sum(axis=1) / 2) < 1, 4, 1)
    ends = Regressor().fit(x, y, count=counts).predict_interval(x)
    assert np.average(hits(ends, y), weights=counts) == pytest.approx(0.9, abs=0.01)


def test_several_targets_get_their_own():
    x, y = draw(0, 200)
    both = np.column_stack([y, 10 * y + x[:, 0]])
    ends = Regressor().fit(x, both).predict_interval(x)
    sets = Classifier().fit(x, both > 0).predict_set(x)
    for k in range(2):
        assert ends[:, k] == pytest.approx(
            Regressor().fit(x, both[:, k]).predict_interval(x), abs=0.01
        )
        assert (sets[:, k] == Classifier().fit(x, both[:, k] > 0).predict_set(x)).all()


def test_eval_lists_each_target_s_coverage(steadfit):
    write(steadfit.folder / "rows.csv", *draw(0, 200))
    steadfit.run("fit", "rows.csv", "--target", "y,x0", "-o", "m")
    printed = steadfit.run("eval", "m", "rows.csv").stdout
    for target in steadfit.json("eval", "m", "rows.csv")["targets"]:
        assert f"{target['interval']['coverage']:.1%} at 90%" in printed


def test_the_file_does_not_grow_with_the_rows_and_loses_nothing(tmp_path):
    counts = []
    for rows in (6000, 60_000):
        x, y = draw(0, rows)
        model = Regressor().fit(x, y)
        file = saved(model, tmp_path)
        counts.append(sum(len(file[key]) for key in file if key.startswith("conformal_")))
    assert max(counts) <= 72 + 4 * 16 + 4 + 4 + 15
    assert (
        pickle.loads(pickle.dumps(model)).predict_interval(x) == model.predict_interval(x)
    ).all()


def test_a_row_with_a_direction_of_its_own_stays_out_of_the_factor(tmp_path):
    """The Gram matrix's line for a column of one row would be that row."""
    factors = []
    for secret in (0.5, -1.5):
        x, y = draw(0, 100)
        x[:, 3] = np.arange(100) == 7
        x[7, :3] = secret
        model = audit(Regressor(alpha=0.1), x, y).estimator
        assert model.report_["interval"]["status"] == "conditional"
        file = saved(model, tmp_path)
        factors.append(file["conformal_factor"] + file["conformal_centers"])
    assert factors[0] == pytest.approx(factors[1], abs=1e-12)


def test_the_command_prints_them_and_eval_measures_them(steadfit):
    x, y = draw(0, 300, target="uneven")
    write(steadfit.folder / "numbers.csv", x, y)
    steadfit.run("fit", "numbers.csv", "--target", "y", "-o", "m")
    asked = ("m", "numbers.csv", "--interval", 0.8)
    printed, listed = steadfit.run("predict", *asked), steadfit.json("predict", *asked)
    ends = np.column_stack([listed["lows"], listed["highs"]])
    header, *lines = printed.stdout.splitlines()
    assert header == "prediction,score,low,high"
    assert (np.loadtxt(lines, delimiter=",")[:, 2:] == ends).all()
    assert "at least 80% of new rows (conditional" in printed.stderr
    measured = steadfit.json("eval", *asked)["interval"]
    assert measured["coverage"] == pytest.approx(hits(ends, y).mean())
    assert measured["width"] == pytest.approx(np.diff(ends).mean())

    labels = np.array(["=a", "b,c", "d"])[np.digitize(y, [-0.5, 0.5])]
    write(steadfit.folder / "classes.csv", x, labels)
    steadfit.run("fit", "classes.csv", "--target", "y", "-o", "m")
    asked = ("m", "classes.csv", "--interval", 0.8)
    sets = steadfit.json("predict", *asked)["sets"]
    assert ""","'=a|b,c"\n""" in steadfit.run("predict", *asked).stdout
    measured = steadfit.json("eval", *asked)["interval"]
    assert measured["coverage"] == pytest.approx(
        np.mean(list(map(list.__contains__, sets, labels)))
    )
    assert measured["set_size"] == pytest.approx(np.mean(list(map(len, sets))))


def test_other_models_are_told_how_to_refit(steadfit):
    write(steadfit.folder / "rows.csv", *draw(0, 50))
    steadfit.run("fit", "rows.csv", "--target", "y", "--lambda", 1, "-o", "m")
    assert "interval" not in steadfit.json("eval", "m", "rows.csv")
    for command in ("predict", "eval"):
        assert "--hold-back" in steadfit.refuses(
            command, "m", "rows.csv", "--interval", 0.9, status=2
        )


@pytest.mark.release_only
@pytest.mark.parametrize("options", [(), ("--hold-back", 0.2)])
def test_ranks_give_one_process_s_intervals(steadfit, options):
    write(steadfit.folder / "rows.csv", *draw(0, 6000, target="uneven"))
    fit = ("fit", "rows.csv", "--target", "y", *options, "-o")
    steadfit.run(*fit, "one")
    Ranks(steadfit).json(3, *fit, "three")
    one, three = (
        steadfit.json("predict", m, "rows.csv", "--interval", 0.9) for m in ("one", "three")
    )
    assert three["highs"] == pytest.approx(one["highs"], abs=2e-3)
