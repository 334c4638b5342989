"""Parameters, labels and columns that are easy to pass over or to get wrong."""

import numpy as np
import pandas as pd
import pytest
from steadfit import Classifier, Regressor, audit, load

pytestmark = pytest.mark.release_only

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
AMOUNT = X @ [2, -1, 0] + RANDOM.normal(size=200)
Y = (AMOUNT > 0).astype(int)
LEVEL = RANDOM.integers(0, 3, 200)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def exact(**parameters):
    return Classifier(alpha=0.01, **parameters)


def sgd(**parameters):
    return Classifier(alpha=0.01, solver="sgd", **parameters)


@pytest.mark.parametrize(
    ("name", "ours"),
    [("max_iter", "max_passes"), ("penalty", "l1"), ("l1_ratio", "l1"), ("cv", "loo_estimator")],
)
def test_a_parameter_of_scikit_learn_is_refused_with_its_equivalent(name, ours):
    assert ours in Classifier().get_params()
    advice = f"no parameter '{name}': .*`{ours}"
    with pytest.raises(TypeError, match=advice):
        Classifier(**{name: 1})
    with pytest.raises(ValueError, match=advice):
        Regressor().set_params(**{name: 1})
    with pytest.raises(TypeError, match=advice):
        audit(exact(), X, Y, **{name: 1})


def test_a_threshold_set_after_the_fit_applies():
    model = exact().fit(X, Y).set_params(threshold=0.9)
    assert model.predict(X).tolist() == (model.predict_proba(X)[:, 1] > 0.9).tolist()


@pytest.mark.parametrize("labels", [Y, Y > 0])
def test_a_boolean_can_be_the_positive_class(labels):
    model = exact(positive=False, threshold=0.9).fit(X, labels)
    assert model.predict(X).tolist() == (model.predict_proba(X)[:, 0] <= 0.9).tolist()


def test_scores_keep_their_sign_however_the_positive_class_was_given(tmp_path):
    resumed = sgd(positive=0).fit(X, Y).set_params(positive=None).partial_fit(X, Y)
    resumed.save(tmp_path / "model")
    for model in (resumed, load(tmp_path / "model"), audit(exact(), X, Y, positive=0).estimator):
        assert model.coef_[0, 0] > 1
        assert (model.decision_function(X) > 0).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    "classes", [["10", "9"], ["01", "02"], ["a, b", "c"], ["no", "yes"], [False, True]]
)
def test_partial_fit_keeps_labels_apart(classes):
    labels = np.array(classes)[Y]
    model = sgd().partial_fit(X, labels, classes).partial_fit(X, labels, classes)
    assert model.score(X, labels) > 0.8


def test_partial_fit_weighs_classes_that_a_batch_lacks():
    model = sgd(class_weight={2: 3}).partial_fit(X, Y, [0, 1, 2]).partial_fit(X, Y)
    assert model.coef_.shape == (3, 3)
    with pytest.raises(ValueError, match="dict"):
        sgd(class_weight="balanced").partial_fit(X, Y, [0, 1])


def test_a_warm_start_can_gain_an_intercept():
    model = sgd(warm_start=True, fit_intercept=False).fit(X + 1, Y)
    assert model.set_params(fit_intercept=True).fit(X + 1, Y).intercept_[0] < -0.3


def test_whole_class_weights_leave_no_copy_of_a_held_out_row():
    whole, near = (audit(exact(class_weight={1: k}), X, Y).loo["loss"] for k in (3, 3 + 1e-9))
    assert whole == pytest.approx(near, rel=1e-6)


@pytest.mark.parametrize(
    ("parameters", "x", "arguments", "message"),
    [
        ({"ignore": [0]}, X, {}, "DataFrame"),
        ({"weight": "w"}, X, {}, "DataFrame"),
        ({"weight": "w", "class_weight": {1: 2}}, FRAME.assign(w=LEVEL), {}, "sample_weight"),
        ({"count": "w"}, FRAME.assign(w=LEVEL), {"sample_weight": Y + 1}, "sample_weight"),
        ({"group": "g"}, FRAME.assign(g=LEVEL), {"groups": Y}, "not both"),
        ({}, X, {"groups": np.where(LEVEL == 0, np.nan, LEVEL)}, "groups has missing"),
        ({}, X, {"y": pd.Series(Y).map({0: "no"})}, "y has missing"),
        ({}, FRAME.assign(z=AMOUNT + 1j), {}, "complex"),
    ],
)
def test_what_cannot_be_used_is_refused(parameters, x, arguments, message):
    with pytest.raises(ValueError, match=message):
        exact(**parameters).fit(x, **({"y": Y} | arguments))


def test_boolean_columns_are_the_command_lines(steadfit, tmp_path):
    frame = FRAME.assign(flag=AMOUNT > 1)
    frame.assign(y=Y > 0).to_csv(tmp_path / "data.csv", index=False)
    steadfit.run("fit", "data.csv", "--target", "y", "--lambda", 0.01, "-o", "theirs")
    ours, theirs = exact().fit(frame, Y > 0), load(tmp_path / "theirs")
    np.testing.assert_allclose(theirs.predict_proba(frame), ours.predict_proba(frame), atol=1e-6)
    assert theirs.score(frame, Y > 0) == ours.score(frame, Y > 0)
    assert theirs.n_iter_ >= 1
    scores = ours.decision_function(frame).tolist()
    assert ours.decision_function(frame.astype(float)).tolist() == scores
    with pytest.warns(UserWarning, match="feature names"):
        assert ours.decision_function(frame.to_numpy()).tolist() == scores


def test_durations_are_days_and_lost_columns_are_named():
    frame = pd.DataFrame({"stay": pd.to_timedelta(AMOUNT, "D")})
    assert Regressor(alpha=0).fit(frame, AMOUNT).coef_ == pytest.approx([1])
    with pytest.warns(UserWarning, match="remark"):
        exact().fit(FRAME.assign(remark=[f"text {k}" for k in range(200)]), Y)


def test_category_columns_may_be_numeric_or_have_commas():
    frame = FRAME.assign(g=pd.Categorical(LEVEL))
    assert exact(numeric=["g"]).fit(frame, Y).coef_names_ == ["a", "b", "c", "g"]
    words = frame.assign(**{"town, state": pd.Categorical(np.array(["u", "v"])[Y])})
    assert "town, state=u" in exact().fit(words, Y).coef_names_
    assert 'x,"y"=1' in exact().fit(frame.assign(**{'x,"y"': pd.Categorical(Y)}), Y).coef_names_


def test_a_first_batch_may_lack_a_label_with_a_comma():
    classes = ["a, b", "c", "d"]
    model = sgd().partial_fit(X, np.array(classes[1:])[Y], classes)
    assert list(model.classes_) == classes


def test_an_audit_names_its_rows_and_its_penalty():
    names = [f"p{k}" for k in range(200)]
    report = audit(Regressor(l1=0.1, id="who"), FRAME.assign(who=names), AMOUNT)
    assert report.rows["id"].tolist() == names
    assert report.rows["row"].tolist() == list(range(200))
    assert "l1 0.1" in repr(report)
    assert names[report["suspects"][0]["row"]] in repr(report)
