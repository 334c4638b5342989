"""The L1 solver against optimality conditions, closed forms and other libraries."""

import numpy as np
import pytest
from lasso_cases import LOSSES, Case, make_case
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression
from sklearn.svm import LinearSVC
from tables import make_problem, write_csv

METHODS = ["gram", "columns"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", range(8))
def test_optimality_conditions_and_gap(steadfit, method, loss, seed):
    """The seeds cover dense and sparse, weights, no intercept, L2, factors and a wide shape."""
    case = make_case(loss, seed, rows=30 if seed == 3 else 150, columns=60 if seed == 3 else 12)
    random = np.random.default_rng(seed)
    case.sparse = seed in (1, 3, 5, 6)
    case.intercept = seed not in (2, 5)
    case.weights = random.integers(0, 4, len(case.y)) / 2 if seed in (2, 4) else None
    case.l2 = 0.03 if seed in (4, 5) else 0
    if seed >= 5:
        case.factors = np.append([0, 0], random.uniform(0.2, 3, 10))
    l1 = 0.03 * case.top()

    report, w, b = case.fit(steadfit, l1, "--method", method, "--tol", 1e-13)
    assert report["converged"]
    assert report["gap_kind"] == "duality gap"
    assert case.violation(w, b, l1) < 1e-5 * l1
    best = case.objective(w, b, l1)
    assert report["objective"] == pytest.approx(best, rel=1e-10)
    assert report["train"]["loss"] == pytest.approx(case.mean_loss(w, b), rel=1e-9)
    assert report["support"] == np.count_nonzero(w.any(axis=1))

    rough, w, b = case.fit(steadfit, l1, "--method", method, "--tol", 0.05)
    left = 1 - best / case.objective(w, b, l1)
    assert left - 1e-10 <= rough["optimality_gap"] <= 0.05


@pytest.mark.parametrize("method", METHODS)
def test_orthogonal_columns_give_the_soft_threshold(steadfit, method):
    random = np.random.default_rng(0)
    x = np.linalg.qr(random.normal(size=(40, 8)))[0] * np.sqrt(40)
    case = Case("squared", x, random.normal(size=40), intercept=False, l2=0.5)
    case.factors = np.array([0, 0.5, 1, 1, 1, 1, 2, 4])
    products = x.T @ case.y / 40
    expected = np.sign(products) * (abs(products) - 0.1 * case.factors).clip(min=0)
    _, w, _ = case.fit(steadfit, 0.1, "--method", method, "--tol", 1e-12)
    np.testing.assert_allclose(w[:, 0], expected / (1 + 0.5 * case.factors), atol=1e-9)
    assert 0 < np.count_nonzero(w) == np.count_nonzero(expected) < 8


@pytest.mark.parametrize("options", [(), ("--method", "columns")])
@pytest.mark.parametrize("loss", LOSSES)
def test_dependent_columns_of_wild_scales(steadfit, options, loss):
    case = make_case(loss, 1, rows=120, columns=8)
    x = case.x
    case.x = np.column_stack([x * np.logspace(-3, 3, 8), x[:, 0] * 1e-3, x[:, 1] > 0, x[:, 1] <= 0])
    case.x[:, 3] += 1e5
    for share in (1e-2, 1e-6):
        l1 = share * case.top()
        report, w, b = case.fit(steadfit, l1, *options)
        assert report["converged"]
        assert case.violation(w, b, l1) < 1e-2 * l1


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_large_data_agrees_across_methods_and_threads(steadfit, loss):
    """Large enough for a sampled Gram matrix, and for threads to share the copying."""
    case = make_case(loss, 2, rows=2500, columns=150)
    case.sparse = loss == "logistic"
    l1 = 0.02 * case.top()
    for method, threads in (("gram", 2), ("columns", 1), ("columns", 3)):
        _, w, b = case.fit(steadfit, l1, "--method", method, "--threads", threads)
        assert case.violation(w, b, l1) < 1e-3 * l1


def test_ridge_with_factors_has_its_closed_form(steadfit):
    case = make_case("squared", 0)
    case.l2, case.factors = 0.3, np.arange(12) / 4
    x, y = case.x - case.x.mean(axis=0), case.y
    expected = np.linalg.solve(x.T @ x / len(y) + np.diag(0.3 * case.factors), x.T @ y / len(y))
    _, w, _ = case.fit(steadfit, 0, "--tol", 1e-13)
    np.testing.assert_allclose(w[:, 0], expected, atol=1e-6)


def conversions(rows, l1, l2):
    """The penalties of scikit-learn, as docs/migrating.md converts them."""
    tight = {"tol": 1e-10, "max_iter": 100_000, "random_state": 0}
    mixed = {"C": 1 / (rows * (l1 + l2)), "l1_ratio": l1 / (l1 + l2), "solver": "saga"}
    return {
        "Lasso": ("squared", 0, Lasso(alpha=l1, **tight)),
        "ElasticNet": ("squared", l2, ElasticNet(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2), **tight)),
        "LogisticRegression": ("logistic", l2, LogisticRegression(**mixed, **tight)),
        "multinomial": ("softmax", l2, LogisticRegression(**mixed, **tight)),
        "LinearSVC": (
            "squared-hinge",
            0,
            LinearSVC(penalty="l1", C=1 / (rows * l1), fit_intercept=False, **tight),
        ),
    }


@pytest.mark.parametrize("name", conversions(1, 1, 1))
def test_agrees_with_scikit_learn(steadfit, name):
    loss, l2, estimator = conversions(150, 0.02, 0.05)[name]
    case = make_case(loss, 4)
    case.l2, case.intercept = l2, estimator.fit_intercept
    _, w, _ = case.fit(steadfit, 0.02, "--tol", 1e-12)
    theirs = estimator.fit(case.x, case.y).coef_.T.reshape(w.shape)
    np.testing.assert_allclose(w, theirs, atol=1e-5)
    np.testing.assert_array_equal(w == 0, theirs == 0)


def test_factors_by_name_cover_a_category_and_are_not_renormalised(steadfit):
    random = np.random.default_rng(0)
    lines = [
        f"{random.normal():.4f},{random.normal():.4f},{'xyz'[i % 3]},{random.normal():.4f}"
        for i in range(60)
    ]
    (steadfit.folder / "t.csv").write_text('a,"b, c",kind,y\n' + "\n".join(lines))

    def weights(*options):
        steadfit.run("fit", "t.csv", "--target", "y", "--tol", 1e-12, "-o", "m", *options)
        shown = steadfit.json("show", "m")
        return dict(zip(shown["features"], shown["weights"], strict=True))

    kept = weights("--l1", 10, "--penalty-factors", "b, c=0, kind = 0, kind=z=1")
    assert {name for name, weight in kept.items() if weight} == {"b, c", "kind=x", "kind=y"}
    doubled = weights("--l1", 0.01, "--penalty-factors", "a=2,b, c=2,kind=2")
    assert doubled["a"] == pytest.approx(weights("--l1", 0.02)["a"], abs=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--l1 0.1 --loss hinge", "smooth loss"),
        ("--l1 auto --loss hinge", "smooth loss"),
        ("--l1 0.1 --method newton", "gram or columns"),
        ("--l1 0.1 --penalty-factors 1,2", "lists 2 numbers, but there are 12"),
        ("--l1 0.1 --penalty-factors 99=1", "no feature named '99'"),
        ("--l1 0.1 --penalty-factors 1=-1", "from 0 up"),
        ("--l1 0.1 --penalty-factors 1=1,1=2", "twice"),
        ("--l1 0.1 --penalty-factors 1=1,2", "NAME=X"),
        ("--l1 0.1 --penalty-factors 1=0 --solver sgd", "exact solver"),
        ("--l1 0.1 --path-points 5", "needs --l1 auto"),
        ("--l1 auto --lambda 1 --certify 1", "--certify"),
        ("--l1 auto --path-check none", "held-out"),
    ],
)
def test_bad_usage_is_named(steadfit, options, message):
    case = make_case("logistic", 0)
    case.sparse = True
    assert message in steadfit.refuses("fit", case.write(steadfit), *options.split(), status=2)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", ["tall", "wide", "copied", "strong"])
def test_factors_without_l1_go_to_a_smooth_method_with_a_true_gap(steadfit, loss, shape):
    columns = 90 if shape == "wide" else 12
    case = make_case(loss, 4, rows=60 if shape == "wide" else 150, columns=columns)
    case.sparse, case.l2 = shape == "wide", 300 if shape == "strong" else 0.01
    case.factors = np.append([0, 0], np.random.default_rng(0).uniform(0.2, 3, columns - 2))
    if shape == "copied":
        case.x[:, 1] = case.x[:, 0]
    _, w, b = case.fit(steadfit, 0, "--method", "columns", "--tol", 1e-13)
    best = case.objective(w, b, 0)
    for tolerance in (0.05, 1e-9):
        report, w, b = case.fit(steadfit, 0, "--tol", tolerance)
        assert report["solver"]["method"] in ("newton", "newton-cg")
        assert report["gap_kind"] == "duality gap"
        left = 1 - best / case.objective(w, b, 0)
        assert left - 1e-12 <= report["optimality_gap"] <= tolerance


@pytest.mark.parametrize(("l1", "l2"), [(0.1, 0), (0, 0.1)])
def test_unpenalised_columns_that_separate_the_classes_are_refused(steadfit, l1, l2):
    case = make_case("logistic", 0)
    case.y, case.factors = np.sign(case.x[:, 0] - 0.1), np.append(0, np.ones(11))
    case.l2 = l2
    words = [*case.arguments(steadfit), "--l1", l1]
    assert "separate the classes" in steadfit.refuses("fit", *words)


def test_stability_needs_every_column_under_the_l2_penalty(steadfit):
    case = make_case("logistic", 0)
    case.intercept = False

    def stability():
        guarantees = case.fit(steadfit, 0.01)[0]["guarantees"]
        return next(entry for entry in guarantees if entry["name"] == "rlm-stability")

    assert stability()["status"] == "none"
    assert "lambda > 0" in stability()["reason"]
    case.l2 = 0.1
    plain = stability()["value"]
    case.factors = np.append(0.5, np.ones(11))
    assert stability()["value"] == pytest.approx(2 * plain, rel=0.02)
    case.factors[0] = 0
    assert stability()["status"] == "none"


@pytest.mark.parametrize("method", METHODS)
def test_a_softmax_column_without_a_penalty_has_weights_that_sum_to_zero(
    steadfit, tmp_path, method
):
    data = write_csv(tmp_path / "data", *make_problem("softmax", 120, 4))
    steadfit.run("fit", data, "--target", "y", "--loss", "softmax", "--l1", 0.03,
                 "--method", method, "--penalty-factors", "x0=0", "-o", "m")  # fmt: skip
    weights = np.array(steadfit.json("show", "m")["weights"])[:, 0]
    assert abs(weights.sum()) < 1e-12 < abs(weights).max()
