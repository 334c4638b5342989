"""Reference levels, separation and fixed effects, against plain refits in NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from steadfit import Caution, Classifier, Regressor, audit
from tables import make_problem, write_libsvm

SITES = ["A", "B", "C", "D"]


def make_trial(rows=400, seed=0):
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "arm": random.choice(["drug", "placebo"], rows, p=[0.4, 0.6]),
            "site": random.choice(SITES, rows, p=[0.2, 0.2, 0.4, 0.2]),
            "age": random.normal(50, 10, rows),
        }
    )
    score = (x.arm == "placebo") + 0.7 * (x.site == "A") + (x.age - 70) / 20
    return x, score.to_numpy() + random.logistic(size=rows)


def weights_of(model):
    return dict(zip(model.coef_names_, np.ravel(model.coef_), strict=True))


def treatment_coded(x, references):
    indicators = pd.get_dummies(x, prefix_sep="=", dtype=float)
    dropped = [f"{column}={level}" for column, level in references.items()]
    return indicators.drop(columns=dropped).assign(one=1.0)


@pytest.mark.parametrize("given", [None, {"arm": "drug", "site": "B"}])
@pytest.mark.parametrize("lone_level", [False, True])
def test_weights_are_those_of_treatment_coding(given, lone_level):
    x, y = make_trial()
    if lone_level:
        x.loc[7, "site"] = "E"
    references = given or {"arm": "placebo", "site": "C"}
    model = Regressor(alpha=0, reference=given).fit(x, y)
    assert model.report_["references"] == references
    coded = treatment_coded(x, references)
    expected = dict(zip(coded, np.linalg.lstsq(coded, y, rcond=None)[0], strict=True))
    for name, weight in weights_of(model).items():
        assert weight == pytest.approx(expected.get(name, 0), abs=1e-10)
    assert model.intercept_ == pytest.approx(expected["one"])


@pytest.mark.parametrize(
    "penalty",
    [
        {"alpha": 0},
        {"alpha": 0, "loss": "softmax"},
        {"alpha": 0, "fit_intercept": False},
        {"alpha": 0, "solver": "sgd", "epochs": 30},
        {"l1": "auto", "penalty_factors": {"arm": 0}},
        {"penalty_factors": {"arm": 0}},
    ],
)
def test_a_blank_or_new_level_predicts_as_the_average_one(tmp_path, penalty):
    x, y = make_trial()
    model = Classifier(**penalty).fit(x, y > 0)
    new = pd.DataFrame({"arm": ["drug", "placebo", None, "other"], "site": "A", "age": 50.0})
    with pytest.warns(UserWarning, match="missing cells|unseen levels"):
        chances = model.predict_proba(new)
    drug, placebo, blank, other = np.log(chances[:, 1] / chances[:, 0])
    share = np.mean(x.arm == "drug")
    assert blank == other == pytest.approx(share * drug + (1 - share) * placebo)


def test_a_saved_model_keeps_the_average_level(steadfit, tmp_path):
    x, y = make_trial()
    x.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "new.csv").write_text("arm,site,age\ndrug,A,50\nplacebo,A,50\n,A,50\n")
    steadfit.json("fit", "data.csv", "--target", "y", "--lambda", 0, "-o", "model")
    drug, placebo, blank = steadfit.json("predict", "model", "new.csv")["predictions"]
    assert blank == pytest.approx(placebo + np.mean(x.arm == "drug") * (drug - placebo))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("settings", [{"alpha": 0.1}, {"l1": 0.01}, {"alpha": 0}])
def test_a_reference_changes_no_prediction(settings):
    x, y = make_trial()
    plain = Regressor(**settings).fit(x, y)
    named = Regressor(reference={"site": "D"}, **settings).fit(x, y)
    assert weights_of(named)["site=D"] == 0
    x.loc[0, "site"] = "new"
    assert named.predict(x) == pytest.approx(plain.predict(x), abs=1e-9)


def test_every_resample_has_the_same_reference(steadfit, tmp_path):
    """The arms are as good as tied, so a resample's own most frequent one would vary."""
    x, y = make_trial(rows=600)
    x["arm"] = ["drug", "placebo"] * 300
    x.assign(y=y + 2 * (x.arm == "placebo") > 0).to_csv(tmp_path / "data.csv", index=False)
    report = steadfit.json("audit", "data.csv", "--target", "y", "--lambda", 0, "--bootstrap", 60)
    placebo = next(c for c in report["coefficients"] if c["feature"] == "arm=placebo")
    assert 0.5 * placebo["coefficient"] < placebo["low"] < placebo["high"]
    assert placebo["high"] < 1.5 * placebo["coefficient"]
    arm = next(c for c in report["leading_columns"] if c["column"] == "arm")
    assert arm["sign_stability"] == 1


def test_a_group_that_is_a_category_is_held_out_as_the_average_level(steadfit, tmp_path):
    x, y = make_trial(rows=120)
    x.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    squares = 0
    for site in SITES:
        held = (x.site == site).to_numpy()
        coded = pd.get_dummies(x, prefix_sep="=", dtype=float)
        weights = np.linalg.lstsq(coded[~held], y[~held], rcond=None)[0]
        levels = [f"site={level}" for level in SITES]
        coded.loc[held, levels] = coded.loc[~held, levels].mean().to_numpy()
        squares += np.sum((coded[held] @ weights - y[held]) ** 2)
    both = ["data.csv", "--target", "y", "--group", "site", "--lambda", 0]
    report = steadfit.json("audit", *both, "--categorical", "site")
    assert (report["columns"], report["loo"]["unit"]) == (7, "group")
    assert report["loo"]["loss"] == pytest.approx(squares / 120 / 2)
    assert steadfit.json("fit", *both)["columns"] == 3


def make_panel(rows=70):
    """Lone firms have a slope of their own. Without them the firm `pair` is left one row, as one of
    its two has a year to itself."""
    random = np.random.default_rng(1)
    x = pd.DataFrame(
        {
            "firm": [f"lone{k}" for k in range(12)]
            + ["pair"] * 2
            + ["two"] * 2
            + [f"f{k % 6}" for k in range(rows - 16)],
            "year": random.choice(["y1", "y2", "y3"], rows),
            "x": random.normal(size=rows),
        }
    )
    x.loc[12, "year"] = "y0"
    y = 0.6 * x.x.to_numpy() + random.normal(size=rows)
    x.loc[:13, "x"] += np.arange(14)
    y[:14] += 2 * np.arange(14)
    return x, y


def test_fixed_effects_absorb_their_lone_rows(steadfit, tmp_path):
    x, y = make_panel()
    x.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    options = ["--target", "y", "--lambda", 0, "--categorical", "firm", "-o", "model"]
    report = steadfit.json("audit", "data.csv", *options, "--bootstrap", 100)
    slope = next(c for c in report["coefficients"] if c["feature"] == "x")
    coded = pd.get_dummies(x, dtype=float).to_numpy()
    assert slope["coefficient"] == pytest.approx(np.linalg.lstsq(coded, y, rcond=None)[0][0])
    inverse = np.linalg.pinv(coded[14:])
    hat = coded[14:] @ inverse
    moves = inverse[0] * (y[14:] - hat @ y[14:]) / (1 - np.diag(hat))
    assert slope["standard_error"] == pytest.approx(np.linalg.norm(moves))
    assert slope["low"] < slope["coefficient"] < slope["high"] < np.polyfit(x.x, y, 1)[0]
    assert report["absorbed"] == 14
    assert any("14 rows" in note for note in report["notes"])
    saved = (tmp_path / "model").read_text()
    assert not any(name in saved for name in ("lone", '"pair"', "y0"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("loss", ["squared", "gamma"])
@pytest.mark.parametrize("grouped", [False, True])
def test_absorbed_rows_count_in_the_held_out_figure(loss, grouped):
    x, y = make_panel(rows=46)
    y = y if loss == "squared" else np.exp(y / 5)
    units = np.arange(len(y)) % (11 if grouped else len(y))
    model = Regressor(loss=loss, alpha=0, categorical=["firm"])
    predicted = np.empty(len(y))
    for held in (units == unit for unit in set(units)):
        predicted[held] = model.fit(x[~held], y[~held]).predict(x[held])
    ratios = y / predicted
    losses = (y - predicted) ** 2 / 2 if loss == "squared" else ratios - np.log(ratios) - 1
    loo = audit(model, x, y, groups=units if grouped else None)["loo"]
    assert loo["loss"] == pytest.approx(losses.mean(), rel=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("rare", [["E"], ["E", "E"], ["E", "F", "G", "G"]])
def test_rare_levels_are_held_out_as_saved_models_predict_them(rare):
    x, y = make_trial(rows=40)
    x.loc[: len(rare) - 1, "site"] = rare
    model = Regressor(alpha=0, categorical=["site"])
    errors = [model.fit(x.drop(i), np.delete(y, i)).predict(x.loc[[i]])[0] - y[i] for i in x.index]
    loo = audit(model, x, y)["loo"]
    assert loo["method"] == "exact"
    assert loo["loss"] == pytest.approx(np.mean(np.square(errors)) / 2)


def test_a_category_dtype_does_not_make_the_group_a_feature():
    x, y = make_trial()
    x["site"] = pd.Categorical(x.site.map(SITES.index))
    assert Regressor(group="site").fit(x, y).report_["columns"] == 3
    both = audit(Regressor(group="site", categorical=["site"], alpha=0), x, y)
    assert (both["columns"], both["loo"]["unit"]) == (7, "group")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--reference", "arm=plasebo"], "placebo"),
        (["--reference", "age=50"], "--categorical"),
        (["--reference", "arm"], "NAME=LEVEL"),
        (["--reference", "arm=drug", "--no-intercept"], "--no-intercept"),
        (["--group", "age", "--numeric", "age"], "--numeric"),
    ],
)
def test_what_cannot_be_honoured_is_refused(steadfit, tmp_path, options, words):
    x, y = make_trial(rows=40)
    x.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    assert words in steadfit.refuses("fit", "data.csv", "--target", "y", *options, status=2)


def separated_text(model):
    found = [c["text"] for c in model.report_["cautions"] if c["code"] == "separated"]
    return found[0] if found else None


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 0},
        {"alpha": 0, "tol": 1e-3},
        {"alpha": 0, "tol": 1e-13},
        {"alpha": 0, "loss": "softmax"},
        {"alpha": 0.1, "penalty_factors": {"flag": 0}},
        {"l1": 0.01, "penalty_factors": {"flag": 0}},
    ],
)
def test_partial_separation_is_named(settings):
    x, y = make_trial()
    x["flag"] = 1.0 * (np.cumsum(y > 0) <= 6) * (y > 0)
    with pytest.warns(Caution):
        model = Classifier(**settings).fit(x, y > 0)
    assert separated_text(model).startswith("'flag' separates the classes in 6 rows")


def test_a_level_without_counts_is_named():
    x, y = make_trial()
    counts = np.random.default_rng(0).poisson(np.exp(y / 4)) * (x.site != "B")
    with pytest.warns(Caution):
        model = Regressor(loss="poisson", alpha=0).fit(x, counts)
    assert separated_text(model).startswith("'site=B' separates")


@pytest.mark.filterwarnings("ignore::steadfit.Caution")
def test_separation_is_named_just_where_a_linear_program_finds_it():
    verdicts = []
    for seed in range(200):
        random = np.random.default_rng(seed)
        x = np.column_stack([random.normal(size=(50, 2)), random.random((50, 3)) < 0.15])
        y = x @ random.normal(size=5) + random.logistic(size=50) > 0
        margins = np.column_stack([x, np.ones(50)]) * np.where(y, 1, -1)[:, None]
        best = linprog(-margins.sum(0), -margins, np.zeros(50), bounds=(-1, 1))
        if (margins @ best.x).min() < 1e-9 and 0 < y.sum() < 50:
            try:
                named = separated_text(Classifier(alpha=0).fit(x, y)) is not None
            except (RuntimeError, ValueError):  # wholly separable
                continue
            assert named == (best.fun < -1e-6), seed
            verdicts.append(named)
    assert 20 < sum(verdicts) < len(verdicts) - 20


def test_resuming_on_other_rows_says_what_it_does(steadfit, tmp_path):
    x, y = make_problem("logistic", 300, 5)
    old = write_libsvm(tmp_path / "old", x[:280], y[:280])
    new = write_libsvm(tmp_path / "new", x[280:], y[280:])
    steadfit.json("fit", old, "--solver", "sgd", "--lambda", 0.01, "--epochs", 5, "-o", "model")
    (note,) = steadfit.json("fit", new, "--resume", "model")["notes"]
    assert "these 20 rows alone" in note
    assert "the old and the new together" in note
    assert steadfit.json("fit", old, "--resume", "model")["notes"] == []
