"""Several targets in one call. Each must get what a fit of it alone gives."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from steadfit import Caution, Classifier, Regressor, audit, load

NAMES = ["cost", "sold", "weight, kg"]
LIST = 'cost,sold,"weight, kg"'


def amounts(rows=80, columns=6, targets=3, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + 1
    noise = rng.normal(size=(rows, targets)) * np.geomspace(0.2, 8, targets)
    return x, x @ rng.normal(size=(columns, targets)) + noise


@pytest.fixture
def table(tmp_path):
    """A level, a gap in a feature, and targets of both kinds that are missing in other rows."""
    x, y = amounts()
    frame = pd.DataFrame(x[:, :4], columns=list("abcd"))
    frame["shop"] = ["rare"] * 2 + ["north", "south"] * 39
    frame.loc[5:7, "a"] = np.nan
    frame["cost"], frame["weight, kg"] = y[:, 0], y[:, 2]
    frame["sold"] = np.where(y[:, 1] > np.median(y[:, 1]), "yes", "no")
    frame.loc[[0, 9], "cost"] = np.nan
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame.drop(columns=NAMES).to_csv(tmp_path / "new.csv", index=False)
    for k, name in enumerate(NAMES):
        frame.drop(columns=set(NAMES) - {name}).to_csv(tmp_path / f"{k}.csv", index=False)
    return frame


def test_each_target_of_a_table_is_as_if_alone(steadfit, table):
    fit = steadfit.json("fit", "all.csv", "--target", LIST, "-o", "model")
    predicted = steadfit.json("predict", "model", "new.csv")
    printed = pd.read_csv(io.StringIO(steadfit.run("predict", "model", "new.csv").stdout))
    measured = steadfit.json("eval", "model", "all.csv")
    shown = steadfit.json("show", "model")
    assert predicted["targets"] == [own["target"] for own in fit["targets"]] == NAMES
    assert "cost: rows left out for having no target: 2" in fit["notes"]
    for k, name in enumerate(NAMES):
        alone = steadfit.json("fit", f"{k}.csv", "--target", name, "-o", "alone")
        own = fit["targets"][k]
        assert (own["rows"], own["lambda"]) == (alone["rows"], alone["lambda"])
        assert own["loo"]["loss"] == pytest.approx(alone["loo"]["loss"], rel=1e-9)
        assert shown["targets"][k]["weights"] == pytest.approx(
            steadfit.json("show", "alone")["weights"]
        )
        expected = steadfit.json("predict", "alone", "new.csv")
        assert [row[k] for row in predicted["scores"]] == pytest.approx(expected["scores"])
        assert [row[k] for row in predicted["predictions"]] == pytest.approx(
            expected["predictions"]
        )
        assert list(printed[f"prediction_{name}"]) == pytest.approx(expected["predictions"])
        test = steadfit.json("eval", "alone", f"{k}.csv")
        assert measured["targets"][k]["loss"] == pytest.approx(test["loss"])
        assert measured["targets"][k]["rows"] == test["rows"]
    assert list(printed["probability_sold"]) == pytest.approx(
        list(1 / (1 + np.exp(-printed["score_sold"])))
    )
    for command in (
        ("fit", "all.csv", "--target", LIST),
        ("show", "model"),
        ("eval", "model", "all.csv"),
    ):
        text = steadfit.run(*command).stdout
        assert all(name in text for name in NAMES)
        assert "RMSE" in text
        assert "% wrong" in text


def test_a_pipe_serves_every_target(steadfit, table):
    text = table.to_csv(index=False)
    piped = steadfit.json("fit", "-", "--target", LIST, "-o", "model", input=text)
    read = steadfit.json("fit", "all.csv", "--target", LIST)
    assert [own["objective"] for own in piped["targets"]] == [
        own["objective"] for own in read["targets"]
    ]
    assert steadfit.json("eval", "model", "-", input=text) == steadfit.json(
        "eval", "model", "all.csv"
    )


def test_a_name_with_a_comma_is_one_target(steadfit, table, tmp_path):
    frame = table[list("abcd")].assign(**{"b,c": table["weight, kg"]})
    assert (
        steadfit.json("fit", "-", "--target", "b,c", input=frame.to_csv(index=False))["target"]
        == "b,c"
    )
    frame["b,c"] = np.nan
    frame.to_csv(tmp_path / "empty.csv", index=False)
    assert "missing in every row" in steadfit.refuses("fit", "empty.csv", "--target", "b,c")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("audit", "all.csv"), "`audit` does not go with several targets"),
        (("path", "all.csv"), "`path` does not go with several targets"),
        (("convert", "all.csv", "-o", "cache"), "a cache does not go with several targets"),
        (("fit", "all.csv", "--checkpoint", "saved"), "--checkpoint does not go"),
        (
            ("fit", "all.csv", "--solver", "sgd", "--validation", "all.csv"),
            "--validation does not go",
        ),
        (("fit", "all.csv", "--no-header"), "--no-header does not go"),
    ],
)
def test_what_takes_one_target_is_refused(steadfit, table, words, message):
    assert message in steadfit.refuses(*words, "--target", LIST, status=2)


def test_a_fault_names_its_target(steadfit, table):
    refuses = lambda targets: steadfit.refuses("fit", "all.csv", "--target", targets, status=2)  # noqa: E731
    assert "no column 'sodl'" in refuses("cost,sodl")
    assert "target 'shop': each of several targets must have one score" in refuses("cost,shop")


def test_a_changed_model_is_refused(steadfit, table, tmp_path):
    steadfit.run("fit", "all.csv", "--target", LIST, "-o", "model")
    assert "does not go" in steadfit.refuses("eval", "model", "all.csv", "--html", "page", status=2)
    assert "--resume does not go" in steadfit.refuses(
        "fit", "all.csv", "--resume", "model", status=2
    )
    for change in (
        lambda m: m["models"].reverse(),
        lambda m: m["models"][1]["intercepts"].__setitem__(0, 1),
    ):
        model = json.loads((tmp_path / "model").read_text())
        change(model)
        (tmp_path / "changed").write_text(json.dumps(model))
        assert "damaged" in steadfit.refuses("show", "changed")


def test_python_aligns_features_that_differ_by_target(steadfit, table, tmp_path):
    steadfit.run(
        "fit", "all.csv", "--target", 'cost,"weight, kg"', "--ignore", "sold", "-o", "model"
    )
    model = load(tmp_path / "model")
    rare = model.coef_names_.index("shop=rare")
    assert model.coef_[0, rare] == 0 != model.coef_[1, rare]
    scores = steadfit.json("predict", "model", "new.csv")["scores"]
    with pytest.warns(UserWarning, match="shop|imputed"):
        assert model.predict(pd.read_csv(tmp_path / "new.csv")) == pytest.approx(np.array(scores))


SHAPES = {
    "tall": lambda x: (x, {}),
    "sparse": lambda x: (sparse.csr_matrix(x * (x > 1)), {}),
    "floats": lambda x: (x.astype(np.float32), {}),
    "wide": lambda x: (np.hstack([x, np.random.default_rng(1).normal(size=(len(x), 200))]), {}),
    "unscaled": lambda x: (x * np.geomspace(1e-4, 1e6, x.shape[1]), {}),
    "dependent": lambda x: (np.hstack([x, x[:, :2], np.ones((len(x), 1))]), {}),
    "frame": lambda x: (pd.DataFrame(x).add_prefix("x").assign(k=list("abcd") * 20), {}),
    "weights": lambda x: (x, {"sample_weight": np.random.default_rng(2).uniform(0, 2, len(x))}),
    "counts": lambda x: (x, {"sample_weight": np.arange(len(x)) % 3}),
    "groups": lambda x: (x, {"groups": np.arange(len(x)) // 4}),
}


@pytest.mark.parametrize(
    "settings", [{}, {"fit_intercept": False, "one_se": True, "tol": 1e-13}, {"alpha": 0.3}]
)
@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_gives_each_target_its_own_fit(shape, settings):
    x, y = amounts()
    x, more = SHAPES[shape](x)
    whole = Regressor(**settings).fit(x, y, **more)
    for k, own in enumerate(whole.estimators_):
        alone = Regressor(**settings).fit(x, y[:, k], **more)
        assert whole.alpha_[k] == alone.alpha_
        assert whole.predict(x)[:, k] == pytest.approx(alone.predict(x), rel=1e-5, abs=1e-5)
        assert own.report_["objective"] == pytest.approx(alone.report_["objective"], rel=2e-6)
        assert own.report_["converged"]
        if alone.loo_ is not None:
            assert whole.loo_[k]["method"] == alone.loo_["method"]
            assert whole.loo_[k]["loss"] == pytest.approx(alone.loo_["loss"], rel=1e-6)
            assert whole.loo_[k]["intervals"]["loss"] == pytest.approx(
                alone.loo_["intervals"]["loss"], rel=1e-5
            )


@pytest.mark.parametrize(
    ("settings", "more"),
    [
        ({"time": "x0"}, {}),
        ({"hold_back": 0.25}, {}),
        ({"non_negative": True}, {}),
        ({"penalty_factors": {"x1": 0}}, {}),
        ({}, {"offset": np.linspace(0, 3, 80)}),
    ],
)
def test_ridge_is_shared_only_where_it_is_the_same(settings, more):
    x, y = amounts()
    x = pd.DataFrame(x).add_prefix("x")
    whole, *alone = (Regressor(**settings).fit(x, own, **more) for own in (y, *y.T))
    assert whole.alpha_.tolist() == [own.alpha_ for own in alone]
    assert [own["loss"] for own in whole.loo_] == pytest.approx([own.loo_["loss"] for own in alone])
    expected = np.column_stack([own.predict(x, **more) for own in alone])
    assert whole.predict(x, **more) == pytest.approx(expected)


def test_ridge_over_several_batches_and_copies():
    x, y = amounts(rows=300, columns=12, targets=11)
    x, y = np.vstack([x, x[:150]]), np.vstack([y, y[:150]])
    with pytest.warns(Caution, match="copies"):
        whole, *alone = (Regressor().fit(x, own) for own in (y, *y.T))
    assert whole.alpha_.tolist() == [own.alpha_ for own in alone]
    assert [own["loss"] for own in whole.loo_] == pytest.approx([own.loo_["loss"] for own in alone])
    assert whole.coef_ == pytest.approx(np.array([own.coef_ for own in alone]))


def test_ridge_matches_scikit_learn(tmp_path):
    x, y = amounts()
    ours = Regressor().fit(x, y)
    theirs = Ridge(ours.alpha_ * len(x)).fit(x, y)
    assert len(set(ours.alpha_)) == 3
    ours.save(tmp_path / "model")
    for model in (ours, load(tmp_path / "model"), pickle.loads(pickle.dumps(ours))):
        assert model.coef_ == pytest.approx(theirs.coef_)
        assert model.intercept_ == pytest.approx(theirs.intercept_)
        assert model.predict(x) == pytest.approx(theirs.predict(x))
        assert model.estimators_[1].predict(x) == pytest.approx(theirs.predict(x)[:, 1])
        assert model.loo_ == ours.loo_
    assert ours.fit(x, y[:, 0]).predict(x).shape == (len(x),)


@pytest.mark.parametrize(
    "settings", [{"l1": "auto"}, {"loss": "huber"}, {"solver": "sgd", "alpha": 0.1}]
)
def test_other_fits_are_each_as_if_alone(settings):
    x, y = amounts()
    whole = Regressor(**settings).fit(x, y)
    assert whole.coef_.tolist() == [Regressor(**settings).fit(x, own).coef_.tolist() for own in y.T]


@pytest.mark.parametrize("positive", [None, 0])
def test_labels_match_scikit_learn(positive):
    x, y = amounts()
    y = (y > np.median(y, axis=0)).astype(int)
    ours = Classifier(C=0.5, tol=1e-12, positive=positive).fit(x, y)
    theirs = OneVsRestClassifier(LogisticRegression(C=0.5, tol=1e-10)).fit(x, y)
    assert ours.predict_proba(x) == pytest.approx(theirs.predict_proba(x), abs=1e-6)
    assert ours.decision_function(x) == pytest.approx(x @ ours.coef_.T + ours.intercept_)
    assert ours.predict(x).tolist() == theirs.predict(x).tolist()
    assert ours.classes_.tolist() == theirs.classes_.tolist()


def test_labels_keep_their_names_and_types():
    x, y = amounts()
    frame = pd.DataFrame(x).add_prefix("x")
    labels = pd.DataFrame({"late": y[:, 0] > 0, "paid": np.where(y[:, 1] > 0, "yes", "no")})
    whole = Classifier().fit(frame, labels)
    alone = [Classifier().fit(frame, labels[name]) for name in labels]
    assert [own["target"] for own in whole.report_["targets"]] == ["late", "paid"]
    assert whole.alpha_.tolist() == [own.alpha_ for own in alone]
    assert whole.predict(frame).T.tolist() == [own.predict(frame).tolist() for own in alone]
    assert whole.feature_importances_ == pytest.approx(
        np.hypot(*(own.feature_importances_ for own in alone))
    )


def test_python_refuses_what_takes_one_target():
    x, y = amounts()
    with pytest.raises(ValueError, match="`audit` does not go with several"):
        audit(Regressor(), x, y)
    with pytest.raises(ValueError, match="partial_fit does not go with several"):
        Regressor(solver="sgd").partial_fit(x, y)
    with pytest.raises(ValueError, match="'1' has more than two classes"):
        Classifier().fit(x, np.arange(len(x))[:, None] % [2, 3])
    with pytest.raises(ValueError, match="class_weight dict"):
        Classifier(class_weight={0: 1, 1: 2}).fit(x, y > 0)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_shared_gap_bounds_the_distance_from_the_optimum(intercept):
    x, y = amounts()
    x = x * np.geomspace(1, 30, x.shape[1]) + 3
    for own, target in zip(
        Regressor(fit_intercept=intercept).fit(x, y).estimators_, y.T, strict=True
    ):
        peer = Ridge(own.alpha_ * len(x), fit_intercept=intercept, solver="svd").fit(x, target)
        least = (
            np.mean((peer.predict(x) - target) ** 2) + own.alpha_ * peer.coef_ @ peer.coef_
        ) / 2
        assert own.report_["solver"]["method"] == "eigenvectors"
        assert own.report_["objective"] == pytest.approx(least, rel=1e-11)
        assert own.coef_ == pytest.approx(peer.coef_, rel=1e-8)


def test_counts_are_summed_up_by_deviance_with_what_was_proven(steadfit, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=2000)
    frame = pd.DataFrame({"x": x, "a": random.poisson(np.exp(x)), "b": random.poisson(np.exp(-x))})
    frame.to_csv(tmp_path / "counts.csv", index=False)
    words = ["fit", "counts.csv", "--target", "a,b", "--loss", "poisson", "--hold-back", 0.2]
    printed = " ".join(steadfit.run(*words, "--explain", "-o", "model").stdout.split())
    for own in steadfit.json(*words)["targets"]:
        assert f"deviance {2 * own['loo']['loss']:#.3g} (" in printed
        assert f" {own['loo']['deviance_explained']:.1%} " in printed
        assert f"Target {own['target']} Guarantee" in printed
        [bound] = [one for one in own["guarantees"] if one["name"] == "holdout-bound"]
        assert f"{own['target']}: {bound['statement']}" in printed.split("Time")[0]
        stated = bound["statement"].split("mean deviance on new rows is at most ")[1].split(",")[0]
        assert float(stated) == pytest.approx(2 * bound["value"], rel=0.01)
    printed = steadfit.run("eval", "model", "counts.csv").stdout
    for own in steadfit.json("eval", "model", "counts.csv")["targets"]:
        assert f"deviance {own['deviance']:#.3g} (" in printed


def test_the_typical_error_that_a_caution_points_to_is_given(steadfit, tmp_path):
    x, y = amounts(rows=500, targets=2)
    y[0, 0] = 1e4
    frame = pd.DataFrame(x).add_prefix("x").assign(wild=y[:, 0], tame=y[:, 1])
    frame.to_csv(tmp_path / "data.csv", index=False)
    printed = steadfit.run("fit", "data.csv", "--target", "wild,tame").stdout
    assert "wild: typical error" in printed
    assert "tame: typical error" not in printed
