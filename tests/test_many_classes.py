"""Softmax on many classes: dual ascent against the objective's own formula, and its folds."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from steadfit import Classifier, audit


def embeddings(rows, columns, classes, seed=0):
    """Unit rows off the origin, whose classes overlap in pairs."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    centers = random.normal(size=(classes, columns))
    x = 1 + centers[y // 2] + 0.2 * centers[y] + random.normal(size=(rows, columns))
    return x / np.linalg.norm(x, axis=1, keepdims=True), y


def words(rows, columns, classes, seed=0):
    """TF-IDF's like: eight words from a long tail, of which some belong to the class."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    common = (columns ** random.random((rows, 8))).astype(int)
    own = 37 * y[:, None] + random.integers(12, size=(rows, 8))
    drawn = np.where(random.random((rows, 8)) < 0.3, own, common) % columns
    x = sparse.csr_matrix((np.ones(drawn.size), drawn.ravel(), 8 * np.arange(rows + 1)))
    x.sum_duplicates()
    return x / np.sqrt(8), y


def objective(model, x, y, penalty, weights=None):
    chances = log_softmax(x @ model.coef_.T + model.intercept_, axis=1)[np.arange(len(y)), y]
    return np.average(-chances, weights=weights) + penalty / 2 * np.sum(model.coef_**2)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("make", [embeddings, words])
def test_the_gap_covers_the_distance_to_scikit_learns_optimum(make, intercept):
    x, y = make(450, 90, 21)
    weights = np.random.default_rng(1).integers(4, size=len(y)).astype(float)
    penalty = 1 / (10 * weights.sum())
    peer = LogisticRegression(C=10, fit_intercept=intercept, solver="newton-cg", tol=1e-10)
    best = objective(peer.fit(x, y, weights), x, y, penalty, weights)
    for more in ({}, {"kernels": "portable"}, {"tol": 1e-12}, {"tol": 1e-2}):
        model = Classifier(alpha=penalty, fit_intercept=intercept, method="dual-ascent", **more)
        report = model.set_params(scale="none").fit(x, y, weights).report_
        assert report["converged"]
        assert report["gap_kind"] == "duality gap"
        found = objective(model, x, y, penalty, weights)
        assert report["objective"] == pytest.approx(found, rel=1e-12)
        assert -1e-12 <= found - best <= report["optimality_gap"] + 1e-14


@pytest.mark.parametrize("make", [embeddings, words])
def test_scaled_columns_give_newtons_optimum(make):
    x, y = make(300, 40, 9)
    duals, primal = (
        Classifier(alpha=0.05, scale="standard", method=method).fit(x, y)
        for method in ("dual-ascent", "newton")
    )
    assert duals.report_["objective"] == pytest.approx(primal.report_["objective"], rel=1e-6)
    assert duals.predict_proba(x) == pytest.approx(primal.predict_proba(x), abs=3e-3)


@pytest.mark.parametrize("store", [np.asarray, np.float32, sparse.csr_matrix])
@pytest.mark.parametrize("tol", [1e-6, 1e-12])
def test_threads_share_a_block_by_columns(store, tol):
    x, y = embeddings(305, 701, 61)
    x = store(x * (x > 0.01))
    one, two, again = (
        Classifier(C=30, scale="none", method="dual-ascent", tol=tol, n_jobs=jobs).fit(x, y)
        for jobs in (1, 3, 3)
    )
    assert two.report_["objective"] == pytest.approx(objective(two, x, y, two.alpha_), rel=1e-9)
    assert two.report_["objective"] == pytest.approx(one.report_["objective"], rel=1e-6)
    assert np.array_equal(two.coef_, again.coef_)


@pytest.mark.parametrize("make", [embeddings, words])
def test_a_weak_penalty_takes_few_passes(make):
    report = Classifier(C=100, scale="none").fit(*make(1000, 300, 50)).report_
    assert report["converged"]
    assert report["solver"]["method"] == "dual-ascent"
    assert report["solver"]["passes"] < 120


@pytest.mark.parametrize("seed", range(3))
def test_a_search_on_many_rows_samples_its_leverages(seed):
    """The overfit is what they estimate. The last class has a few dozen rows."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(30_000, 60))
    scores = x[:, :4] @ random.normal(size=(4, 6)) - [0, 0, 0, 1, 3, 7]
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    model = Classifier().fit(x, y)
    whole = audit(Classifier(alpha=model.alpha_, loo_estimator="alo"), x, y).loo
    own = objective(model, x, y, 0)
    assert model.loo_["estimator"] == "sampled-alo"
    assert model.loo_["loss"] - own == pytest.approx(whole["loss"] - own, rel=0.1)
    assert model.loo_["error"] == pytest.approx(whole["error"], abs=1e-3)


def test_a_sample_of_leverages_holds_the_rows_that_lie_far_out():
    random = np.random.default_rng(0)
    x = random.normal(size=(30_000, 40))
    y = (x[:, :8] + random.gumbel(size=(30_000, 8))).argmax(axis=1)
    x[np.arange(10), 10 + np.arange(10)] = 1e4
    sampled, whole = (
        Classifier(scale="standard", loo_estimator=name).fit(x, y) for name in (None, "alo")
    )
    assert sampled.loo_["estimator"] == "sampled-alo"
    assert sampled.loo_["loss"] == pytest.approx(whole.loo_["loss"], rel=3e-4)


def test_one_split_tunes_and_its_figure_holds_for_new_rows():
    x, y = words(14_000, 3000, 100)
    model = Classifier().fit(x[:6000], y[:6000])
    loo = model.report_["loo"]
    assert (loo["how"], loo["folds"], loo["folds_fitted"]) == ("one held-out split", 5, 1)
    low, high = loo["intervals"]["error"]
    assert low < 1 - model.score(x[6000:], y[6000:]) < high


def test_an_audit_by_folds_finds_wrong_labels_and_their_true_moves():
    x, y = embeddings(400, 600, 10)
    wrong = np.arange(0, 400, 33)
    y[wrong] = (y[wrong] + 4) % 10
    model = Classifier(C=10, scale="none")
    report = audit(model, x, y)
    assert (report["loo"]["method"], report["loo"]["folds_fitted"]) == ("k-fold", 10)
    assert {row["row"] for row in report["suspects"]} <= set(wrong)
    suspect = report["suspects"][0]
    moves = suspect["moves"]
    kept = np.arange(400) != suspect["row"]
    peer = LogisticRegression(C=10, solver="newton-cg", tol=1e-9).fit(x[kept], y[kept])
    without = peer.coef_[int(moves["class"]), int(moves["feature"])]
    assert abs(moves["without"] - without) < 0.03 * abs(without - moves["coefficient"])


@pytest.mark.parametrize("l1", [5e-5, 1e-4, 2e-4])
def test_the_lasso_does_not_stall(l1):
    report = Classifier(l1=l1, alpha=0).fit(*words(600, 500, 30)).report_
    assert report["converged"]


@pytest.mark.parametrize("method", [None, "newton", "newton-cg"])
@pytest.mark.parametrize("classes", [2, 17])
def test_the_intercepts_are_found_beside_huge_columns(classes, method):
    """Scaling the rows and the penalty together leaves the optimum as it is."""
    x, y = embeddings(600, 70, classes)
    y = np.where(np.arange(600) % 5 < 2, 0, y)
    objectives = [
        Classifier(alpha=1e-3 * size**2, method=method).fit(x * size, y).report_["objective"]
        for size in (1, 1e10, 1e20)
    ]
    assert objectives[1:] == pytest.approx([objectives[0]] * 2, rel=2e-6)
