"""The estimators, as scikit-learn's users meet them."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from steadfit import Classifier, Regressor
from tables import make_problem

pytestmark = pytest.mark.release_only


@parametrize_with_checks([Classifier(), Regressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_alpha_converts_to_ridge_elastic_net_and_c():
    x, y = make_problem("squared", 80, 5)
    ours, peer = Regressor(alpha=0.1).fit(x, y), Ridge(0.1 * 80).fit(x, y)
    np.testing.assert_allclose(ours.predict(x), peer.predict(x), rtol=1e-10)
    ours = Regressor(alpha=0.05, l1=0.15, tol=1e-12).fit(x, y)
    np.testing.assert_allclose(
        ours.coef_, ElasticNet(0.2, l1_ratio=0.75, tol=1e-12).fit(x, y).coef_, atol=1e-6
    )
    for loss in ("logistic", "softmax"):
        x, y = make_problem(loss, 80, 5)
        peer = LogisticRegression(C=2, class_weight={1: 3}, solver="newton-cg", tol=1e-12).fit(x, y)
        ours = Classifier(C=2, class_weight={1: 3}, tol=1e-14).fit(x, y)
        np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-6)
        np.testing.assert_allclose(ours.decision_function(x), peer.decision_function(x), atol=1e-5)
        np.testing.assert_allclose(ours.predict_proba(x), peer.predict_proba(x), atol=1e-6)


def wide_indices(x):
    matrix = sparse.csr_array(x)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


BORROWED = [
    np.array,
    np.float32,
    sparse.csr_matrix,
    wide_indices,
    lambda x: sparse.csr_array(np.float32(x)),
]
CONVERTED = [
    np.asfortranarray,
    np.int16,
    sparse.csc_array,
    sparse.coo_matrix,
    np.ndarray.tolist,
    lambda x: x.astype(">f8"),
    lambda x: np.repeat(x, 2, 1)[:, ::2],
]


@pytest.mark.parametrize("storage", BORROWED + CONVERTED)
def test_storage_changes_nothing(storage):
    x, y = make_problem("logistic", 100, 6)
    x = np.round(x)
    expected = Classifier(alpha=0.1, tol=1e-14).fit(x, y)
    fitted = Classifier(alpha=0.1, tol=1e-14).fit(storage(x), y)
    np.testing.assert_allclose(
        fitted.predict_proba(storage(x)), expected.predict_proba(x), atol=1e-7
    )


@pytest.mark.parametrize("storage", BORROWED)
def test_arrays_are_borrowed(storage):
    x, y = make_problem("logistic", 2000, 200)
    stored = storage(x)
    tracemalloc.start()
    Classifier(alpha=0.1).fit(stored, y).predict(stored)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@pytest.mark.parametrize(
    "labels",
    [[False, True], ["b", "é"], [2, 10], [-1.0, 1.0], [2**60, 2**60 + 1], ["10", "9", "x"]],
)
def test_labels_come_back_as_they_went_in(labels):
    x = np.repeat(np.eye(len(labels)), 5, 0)
    y = np.repeat(labels, 5)
    fitted = pickle.loads(pickle.dumps(Classifier(alpha=1e-3).fit(x, y)))
    assert fitted.classes_.tolist() == labels
    assert fitted.predict(x).tolist() == y.tolist()
    assert fitted.predict(x).dtype == y.dtype


def test_scores_speak_for_the_second_class_whichever_is_positive():
    x, y = make_problem("logistic", 60, 3)
    usual = Classifier(alpha=0.1, tol=1e-14).fit(x, y)
    flipped = Classifier(alpha=0.1, tol=1e-14, positive=-1).fit(x, y)
    np.testing.assert_allclose(flipped.decision_function(x), usual.decision_function(x), atol=1e-6)
    np.testing.assert_allclose(flipped.coef_, usual.coef_, atol=1e-6)


def test_pipelines_and_searches_reach_every_option():
    x, y = make_problem("logistic", 120, 4)
    pipeline = make_pipeline(StandardScaler(), Classifier(solver="sgd", epochs=5, alpha=0.01))
    search = GridSearchCV(pipeline, {"classifier__dropout": [None, 0.9]}, cv=2).fit(x, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert clone(Regressor("huber", huber_k=2)).get_params()["huber_k"] == 2
    assert repr(Regressor(huber_k=2)) == "Regressor(huber_k=2)"
    assert "huber_k : number" in Regressor.__doc__


def test_tuning_is_the_default_and_reports_itself():
    x, y = make_problem("logistic", 200, 5)
    tuned = pickle.loads(pickle.dumps(Classifier().fit(x, y)))
    assert (
        tuned.alpha_ == Classifier(alpha="auto").fit(x, y).alpha_ == tuned.report_["tuning"]["best"]
    )
    assert tuned.loo_["error"] < tuned.loo_["constant"]["error"]
    assert "margin-bound" in [bound["name"] for bound in tuned.guarantees_]
    assert Classifier(alpha=1).fit(x, y).loo_ is None
    assert Classifier().fit(x, y, groups=[f"p{i // 4}" for i in range(200)]).loo_["unit"] == "group"


def test_a_pickle_may_predate_a_parameter():
    old = Classifier(alpha=0.1)
    del old.min_level_rows
    assert pickle.loads(pickle.dumps(old)).get_params() == Classifier(alpha=0.1).get_params()


def test_a_warm_start_saves_steps_and_changes_no_result():
    x, y = make_problem("softmax", 300, 8)
    warm = Classifier(alpha=1e-3, warm_start=True, scale="standard", tol=1e-12).fit(x, y)
    cold = clone(warm).set_params(alpha=9e-4).fit(x[10:], y[10:])
    warm.set_params(alpha=9e-4).fit(x[10:], y[10:])
    assert warm.n_iter_ < cold.n_iter_
    np.testing.assert_allclose(warm.coef_, cold.coef_, atol=1e-4)
    assert warm.fit(x[:, :3], y).coef_.shape == (3, 3)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_partial_fit_learns_from_batches(kind):
    x, y = make_problem("softmax" if kind is Classifier else "squared", 1500, 5)
    first = {"classes": [0.0, 1.0, 2.0]} if kind is Classifier else {}
    streamed = kind(solver="sgd", alpha=1e-3).partial_fit(x[y != 2][:100], y[y != 2][:100], **first)
    for batch in np.split(np.tile(np.arange(1500), 3), 15):
        streamed.partial_fit(x[batch], y[batch])
    assert streamed.score(x, y) > kind(alpha=1e-3).fit(x, y).score(x, y) - 0.03
    assert not hasattr(kind(), "partial_fit")


def test_faults_are_the_usual_exceptions():
    x, y = make_problem("logistic", 60, 3)
    with pytest.raises(TypeError, match="dropuot"):
        Classifier(dropuot=0.1)
    with pytest.raises(ValueError, match="from 0 up"):
        Classifier(alpha=-1).fit(x, y)
    with pytest.raises(ValueError, match="Regressor"):
        Classifier("squared").fit(x, y)
    with pytest.raises(ValueError, match="first call"):
        Classifier(solver="sgd").partial_fit(x, y)
    with pytest.warns(ConvergenceWarning):
        fitted = Classifier(alpha=1e-4, max_passes=2).fit(x, y)
    with pytest.raises(OSError, match="nowhere"):
        fitted.save("/nowhere/model")
    broken = sparse.csr_array(x)
    broken.indptr[-1] += 100
    with pytest.raises(ValueError, match="needed"):
        fitted.fit(broken, y)
    with pytest.raises(NotFittedError):
        fitted.predict(x)
    assert not hasattr(Classifier("hinge"), "predict_proba")
