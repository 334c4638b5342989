"""Hinge and squared hinge on more than two classes, against LIBLINEAR and fits of two classes."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC
from steadfit import Classifier, audit, load

LOSSES = ["hinge", "squared-hinge"]


def blobs(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 4
    return rng.normal(size=(rows, 5)) + 2 * np.eye(5)[y], y


def summed_loss(loss, scores, y):
    signs = 2 * np.eye(scores.shape[1])[y] - 1
    return (np.maximum(0, 1 - signs * scores) ** (1 if loss == "hinge" else 2)).sum(axis=1)


@pytest.mark.parametrize("loss", LOSSES)
def test_matches_liblinear(loss):
    x, y = blobs(120)
    ours = Classifier(loss, C=0.5, fit_intercept=False, tol=1e-10).fit(x, y)
    theirs = LinearSVC(
        loss=loss.replace("-", "_"), C=0.5, fit_intercept=False, tol=1e-9, max_iter=10**6
    ).fit(x, y)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-4)
    assert list(ours.predict(x)) == list(theirs.predict(x))
    assert ours.report_["train"] == pytest.approx(
        {
            "loss": summed_loss(loss, ours.decision_function(x), y).mean(),
            "error": 1 - theirs.score(x, y),
        }
    )


@pytest.mark.parametrize("settings", [{"loss": "hinge"}, {"loss": "squared-hinge", "l1": 0.02}])
def test_each_class_is_a_fit_of_two(settings):
    x, y = blobs(90)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    make = lambda: Classifier(alpha=0.05, tol=1e-10, **settings)  # noqa: E731
    whole = make().fit(x, y, weights)
    each = [make().fit(x, y == k, weights) for k in range(4)]
    assert whole.coef_ == pytest.approx(np.vstack([fit.coef_ for fit in each]), abs=1e-4)
    assert whole.report_["objective"] == pytest.approx(sum(f.report_["objective"] for f in each))


@pytest.mark.parametrize("loss", LOSSES)
def test_the_audit_is_that_of_refits(loss, tmp_path):
    x, y = blobs(32)
    report = audit(
        Classifier(loss, C=0.3, fit_intercept=False),
        x,
        y,
        html=tmp_path / "page.html",
        bootstrap=4,
        replace=3,
    )
    scores = np.vstack(
        [
            Classifier(loss, C=0.3, fit_intercept=False, tol=1e-10)
            .fit(np.delete(x, i, 0), np.delete(y, i))
            .decision_function(x[i : i + 1])
            for i in range(len(y))
        ]
    )
    assert report["loo"]["method"] == "exact"
    assert report["loo"]["loss"] == pytest.approx(summed_loss(loss, scores, y).mean(), rel=1e-4)
    assert report["loo"]["error"] == pytest.approx(np.mean(scores.argmax(axis=1) != y))
    page = (tmp_path / "page.html").read_text()
    assert "hardest to tell from the rest" in page
    assert "gives scores and no probabilities" in page


@pytest.mark.parametrize("loss", LOSSES)
def test_a_tuned_model_is_saved_and_measured(loss, steadfit, tmp_path):
    x, y = blobs(400)
    for name, rows in (("train", slice(200)), ("test", slice(200, None))):
        table = np.column_stack([x[rows], y[rows]])
        np.savetxt(tmp_path / f"{name}.csv", table, "%.17g", ",", header="a,b,c,d,e,y", comments="")
    fit = steadfit.json("fit", "train.csv", "--target", "y", "--loss", loss, "-o", "model")
    scores = np.array(steadfit.json("predict", "model", "test.csv")["scores"])
    test = steadfit.json("eval", "model", "test.csv")
    assert fit["lambda"] == fit["tuning"]["best"]
    assert fit["loo"]["error"] == pytest.approx(test["error"], abs=0.08)
    assert test["error"] == pytest.approx(np.mean(scores.argmax(axis=1) != y[200:]))
    assert test["loss"] == pytest.approx(summed_loss(loss, scores, y[200:]).mean())
    assert test["auc"] == pytest.approx(roc_auc_score(np.eye(4)[y[200:]], scores))
    assert load(tmp_path / "model").coef_.shape == (4, 5)
    assert "give --l1 a number" in steadfit.refuses(
        "fit", "train.csv", "--target", "y", "--loss", loss, "--l1", "auto", status=2
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_sgd_bounds_its_distance_from_the_optimum(loss):
    x, y = blobs(200)
    best = Classifier(loss, alpha=0.1, tol=1e-9).fit(x, y).report_["objective"]
    run = Classifier(loss, alpha=0.1, solver="sgd", epochs=40).fit(x, y)
    reached = run.report_["objective"]
    assert 0 < 1 - best / reached <= run.report_["optimality_gap"] + 1e-9 < 0.05
    assert run.partial_fit(x, y).coef_.shape == (4, 5)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("commonest", range(3))
def test_the_constant_guess_is_the_commonest_class(loss, commonest):
    y = (np.repeat([0, 1, 2], [90, 70, 40]) + commonest) % 3
    x = np.random.default_rng(0).normal(size=(200, 2))
    figures = Classifier(loss).fit(x, y).loo_
    assert figures["constant"]["error"] == pytest.approx(0.55)
    assert not figures["has_skill"]
