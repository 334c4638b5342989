"""--curves and --pairs, against known functions, fresh rows, and the manual's own formula."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import steadfit as sf

SHOPS = {"a": 1.0, "b": -1.0, "c": 0.0}


def table(rows, seed, noise=0.3):
    """`wave` bends, `line` is straight, `idle` does nothing, and `u` goes with `v` and `shop`."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.uniform(-2, 2, (rows, 5)), columns=["wave", "line", "idle", "u", "v"])
    x["shop"] = random.choice(list(SHOPS), rows, p=[0.5, 0.3, 0.2])
    truth = np.sin(2 * x.wave) + x.line / 2 + x.u * x.v / 2 + x.u * x.shop.map(SHOPS) / 2
    return x, truth.to_numpy(), truth.to_numpy() + noise * random.normal(size=rows)


def fit(steadfit, x, y, *options, command="fit"):
    x.assign(y=y).to_csv(steadfit.folder / "train.csv", index=False)
    return steadfit.json(command, "train.csv", "--target", "y", "-o", "model", *options)


def predict(steadfit, x, *options):
    x.to_csv(steadfit.folder / "new.csv", index=False)
    return pd.read_csv(io.StringIO(steadfit.run("predict", "model", "new.csv", *options).stdout))


def terms_of(steadfit):
    terms = steadfit.json("show", "model")["terms"]
    return {":".join(axis["name"] for axis in term["axes"]): term for term in terms}


def hats(axis, x):
    cells = x[axis["name"]].to_numpy()
    if "levels" in axis:
        return 1.0 * (cells[:, None] == np.array(axis["levels"]))
    return np.column_stack([np.interp(cells, axis["knots"], e) for e in np.eye(len(axis["knots"]))])


def value_of(term, x):
    sides = [hats(axis, x) for axis in term["axes"]]
    values = np.reshape(term["values"], [side.shape[1] for side in sides])
    return sides[0] @ values if len(sides) == 1 else ((sides[0] @ values) * sides[1]).sum(axis=1)


def test_the_true_terms_are_found_and_the_others_shrink(steadfit):
    x, _, y = table(2000, 0)
    report = fit(steadfit, x, y, "--curves", "auto", "--pairs", "auto")
    terms = terms_of(steadfit)
    assert {name for name in terms if ":" in name} == {"u:v", "u:shop"}
    assert terms["wave"]["edf"] > 8 > 4 > terms["line"]["edf"] > 0.9
    assert terms["idle"]["spread"] < 0.02
    new, truth, _ = table(2000, 1)
    assert np.std(predict(steadfit, new).prediction - truth) < 0.09
    assert report["converged"]
    assert report["loo"]["method"] == "approximate"

    wave = terms["wave"]
    true = np.sin(2 * np.array(wave["axes"][0]["knots"])) - np.sin(2 * x.wave).mean()
    scores = (wave["values"] - true) / wave["standard_errors"]
    assert 0.4 < np.sqrt(np.mean(scores**2)) < 1.5


def test_what_is_shown_is_the_model_centred_and_pure(steadfit):
    x, _, y = table(600, 2)
    report = fit(steadfit, x, y, "--curves", "wave", "--pairs", "u:v,shop:u")
    shown, terms = steadfit.json("show", "model"), terms_of(steadfit)
    assert set(terms) == {"wave", "u", "v", "u:v", "u:shop"}
    weights = dict(zip(shown["features"], shown["weights"], strict=True))
    assert weights["wave"] == weights["u"] == 0 != weights["line"]
    for term in terms.values():
        values = value_of(term, x)
        assert values.mean() == pytest.approx(0, abs=1e-9)
        assert values.std() == pytest.approx(term["spread"])
        sides = [hats(axis, x) for axis in term["axes"]]
        assert sides[0].mean(axis=0) == pytest.approx(term["axes"][0]["density"])
        if len(sides) == 2:
            parts = (
                sides[0].T @ sides[1] / len(x) * np.reshape(term["values"], (sides[0].shape[1], -1))
            )
            assert abs(np.r_[parts.sum(axis=0), parts.sum(axis=1)]).max() < 1e-9

    rows = pd.concat([x, x[:50].assign(wave=1e9, u=-50.0)], ignore_index=True)
    levels = rows.shop.map(lambda level: weights[f"shop={level}"])
    by_hand = (
        shown["intercept"] + levels + weights["line"] * rows.line + weights["idle"] * rows.idle
    )
    by_hand += sum(value_of(term, rows) for term in terms.values())
    out = predict(steadfit, rows, "--contributions")
    assert out.prediction.to_numpy() == pytest.approx(by_hand.to_numpy())
    assert out.drop(columns=["prediction", "score"]).sum(axis=1).to_numpy() == pytest.approx(
        by_hand.to_numpy()
    )
    assert np.mean((by_hand[: len(x)] - y) ** 2) / 2 == pytest.approx(report["train"]["loss"])


def test_a_wild_cell_does_no_harm_and_no_knot_is_a_rows_own(steadfit):
    x, _, y = table(500, 3)
    new, truth, _ = table(1000, 4)
    errors = []
    for rows in (x, x.assign(line=np.r_[1e12, x.line[1:]])):
        fit(steadfit, rows, y, "--pairs", "auto")
        errors.append(np.std(predict(steadfit, new).prediction - truth))
    assert errors[1] < 1.1 * errors[0]
    assert not set(terms_of(steadfit)["wave"]["axes"][0]["knots"]) & set(x.wave)


def test_a_date_offers_its_weekday_hour_and_season(steadfit):
    random = np.random.default_rng(5)
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 26280, 3000), unit="h")
    truth = np.sin(when.day_of_year / 58.1) + (when.day_of_week >= 5) * np.cos(when.hour / 3.82)
    x = pd.DataFrame({"when": when})
    fit(steadfit, x, truth + 0.3 * random.normal(size=len(x)), "--pairs", "auto")
    assert {"when:season", "when:weekday:when:hour"} <= set(terms_of(steadfit))
    assert np.std(predict(steadfit, x).prediction - truth) < 0.1


@pytest.mark.parametrize(
    "loss", ["huber", "poisson", "gamma", "tweedie", "logistic", "squared-hinge", "softmax"]
)
def test_every_smooth_loss_gains_and_its_figure_holds(steadfit, loss):
    random = np.random.default_rng(6)
    x, truth, y = table(5000, 6)
    if loss in ("poisson", "tweedie"):
        y = random.poisson(np.exp(truth / 2))
    elif loss == "gamma":
        y = random.gamma(4, np.exp(truth) / 4)
    elif loss != "huber":
        y = np.digitize(y + random.normal(size=len(y)) / 2, [-1, 1] if loss == "softmax" else [0])
    x.assign(y=y)[1000:].to_csv(steadfit.folder / "test.csv", index=False)
    options = ["--loss", loss, *["--huber-k", 0.5] * (loss == "huber")]
    straight = fit(steadfit, x[:1000], y[:1000], *options)["loo"]["loss"]
    report = fit(steadfit, x[:1000], y[:1000], *options, "--pairs", "auto")
    fresh = steadfit.json("eval", "model", "test.csv")["loss"]
    assert report["converged"]
    assert fresh < 0.9 * straight
    assert report["loo"]["loss"] == pytest.approx(fresh, rel=0.15)


def test_pairs_that_are_picked_from_noise_do_not_flatter_the_figure():
    ratios = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        x, y = random.normal(size=(3200, 12)), random.normal(size=3200)
        y[:200] /= y[:200].std()
        model = sf.Regressor(pairs=8, n_jobs=1).fit(x[:200], y[:200])
        assert not model.report_["loo"]["has_skill"]
        fresh = (1 + np.mean(model.predict(x[200:]) ** 2)) / 2
        ratios.append(model.report_["loo"]["loss"] / fresh)
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)


def test_frames_arrays_and_files_agree(steadfit):
    x, _, y = table(400, 7)
    x = x.drop(columns="shop")
    fit(steadfit, x, y, "--curves", "wave", "--pairs", "u:v")
    expected = predict(steadfit, x).prediction.to_numpy()
    frame = sf.Regressor(curves=["wave"], pairs="u:v").fit(x, y)
    array = sf.Regressor(curves="0", pairs="3:4").fit(x.to_numpy(), y)
    assert frame.predict(x) == pytest.approx(expected, abs=1e-6)
    assert array.predict(x.to_numpy()) == pytest.approx(expected, abs=1e-6)


def test_the_audit_and_the_bootstrap_speak_only_of_true_slopes(steadfit):
    x, _, y = table(300, 8)
    y[17] += 5
    options = ["--curves", "wave", "--pairs", "u:v", "--bootstrap", 20, "--html", "page.html"]
    report = fit(steadfit, x.assign(shop=None), y, *options, command="audit")
    assert report["suspects"][0]["row"] == 18
    slopes = {entry["feature"]: entry for entry in report["coefficients"]}
    assert set(slopes) == {"line", "idle"}
    assert slopes["line"]["low"] < 0.5 < slopes["line"]["high"]
    assert report["bootstrap"]["failed"] == 0
    assert any("curves" in step for step in report["bootstrap"]["not_repeated"])


def test_groups_are_not_learned_by_heart(steadfit):
    random = np.random.default_rng(9)
    subject = np.repeat(np.arange(40), 15)
    x = pd.DataFrame(random.normal(size=(40, 3))[subject]).add_prefix("x").assign(who=subject)
    y = random.normal(size=40)[subject] + 0.2 * random.normal(size=600)
    report = fit(steadfit, x, y, "--pairs", "auto", "--group", "who")
    assert not report["loo"]["has_skill"]
    new = pd.DataFrame(random.normal(size=(500, 3))).add_prefix("x")
    assert predict(steadfit, new).prediction.std() < 0.4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--curves", "shop"], "no column 'shop' of numbers"),
        (["--pairs", "u:w"], "not 'u:w'"),
        (["--pairs", "u:u"], "not 'u:u'"),
        (["--pairs", "1" * 30], "at most"),
        (["--curves", "auto", "--lambda", 1], "penalty of its own"),
        (["--curves", "auto", "--loss", "quantile"], "kink"),
        (["--curves", "auto", "--solver", "sgd"], "--solver"),
    ],
)
def test_refusals(steadfit, options, words):
    x, _, y = table(50, 10)
    x.assign(y=y).to_csv(steadfit.folder / "train.csv", index=False)
    assert words in steadfit.refuses("fit", "train.csv", "--target", "y", *options, status=2)


def test_terms_that_do_no_better_leave_the_linear_model(steadfit):
    """Of many close columns, one penalty for all does better than one for each."""
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(80, 30))).add_prefix("x")
    y = x.sum(axis=1) + random.normal(size=80) / 5
    plain = fit(steadfit, x, y)
    expected = predict(steadfit, x)
    report = fit(steadfit, x, y, "--pairs", "auto", "--bootstrap", 5, command="audit")
    assert "smoothing" not in report
    assert any("the model is linear" in note for note in report["notes"])
    assert report["lambda"] == plain["lambda"]
    pd.testing.assert_frame_equal(predict(steadfit, x), expected)
    assert fit(steadfit, x, y, "--curves", "x0")["smoothing"]["curves"] == 1


@pytest.mark.parametrize("by", ["rows", "group", "time"])
def test_held_out_rows_meet_the_flat_ends_that_new_rows_do(steadfit, by):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"size": np.arange(36.0), "lot": np.arange(36) // (1 if by == "rows" else 6)})
    y = x["size"] + random.normal(size=36) / 20
    options = {"rows": ["--ignore", "lot"], "group": ["--group", "lot"], "time": ["--time", "size"]}
    ignored = ["--ignore", "lot"] * (by == "time")
    report = fit(steadfit, x, y, "--curves", "size", *options[by], *ignored)
    errors = []
    for lot in range(2 if by == "time" else 0, x.lot.max() + 1):
        kept = x.lot < lot if by == "time" else x.lot != lot
        errors += list(y[x.lot == lot] - y[x.lot == lot].clip(y[kept].min(), y[kept].max()))
    assert report["loo"]["loss"] == pytest.approx(np.mean(np.square(errors)) / 2, rel=0.15)


def test_huber_keeps_the_plain_threshold_and_takes_no_pairs_from_outliers(steadfit):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(150, 6))).add_prefix("x")
    y = 3 * np.sin(2 * x.x0) + random.standard_t(2, 150)
    plain = fit(steadfit, x, y, "--loss", "huber")
    report = fit(steadfit, x, y, "--loss", "huber", "--pairs", "auto")
    assert report["huber_k"] == plain["huber_k"]
    assert report["smoothing"]["edf"] < 30
    assert report["loo"]["loss"] < 0.8 * plain["loo"]["loss"]


@pytest.mark.parametrize(
    ("curve", "words"),
    [
        (lambda v: np.exp(3 * v) / 100, "higher"),
        (lambda v: np.exp(-3 * v) / 100, "lower"),
        (np.square, "far from"),
        (np.cos, "near"),
    ],
)
def test_a_curve_is_told_by_its_shape(steadfit, curve, words):
    x, _, _ = table(400, 0)
    y = curve(x.wave) + np.random.default_rng(1).normal(size=400) / 20
    report = fit(steadfit, x, y, "--curves", "auto", command="audit")
    assert report["leading_columns"][0]["raised_by"].startswith(words)


def test_true_means_auto_in_python():
    x, _, y = table(200, 0)
    assert sf.Regressor(curves=True, pairs=False).fit(x, y).report_["smoothing"]["pairs"] == 0


def test_a_named_pair_is_never_dropped_in_silence(steadfit):
    x, _, y = table(60, 10)
    x.assign(shop=[f"s{k // 3}" for k in range(60)], y=y).to_csv(steadfit.folder / "t", index=False)
    options = ["--target", "y", "--categorical", "shop", "--pairs", "u:shop"]
    assert "a level of 10 rows" in steadfit.refuses("fit", "t", *options, status=2)


def test_a_file_with_unsound_terms_is_refused(steadfit):
    x, _, y = table(100, 11)
    fit(steadfit, x, y, "--pairs", "u:shop")
    model = json.loads((steadfit.folder / "model").read_text())
    model["terms"][0]["values"].pop()
    (steadfit.folder / "model").write_text(json.dumps(model))
    assert "damaged" in steadfit.refuses("show", "model")
