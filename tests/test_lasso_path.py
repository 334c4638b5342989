"""Paths over l1, their held-out losses, and --l1 auto."""

import csv

import numpy as np
import pytest
from lasso_cases import LOSSES, make_case
from sklearn.linear_model import ElasticNet, LogisticRegression


@pytest.mark.parametrize("method", ["gram", "columns"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("free_column", [False, True])
def test_every_point_is_optimal_from_the_empty_model_down(steadfit, loss, method, free_column):
    case = make_case(loss, 1)
    case.sparse = method == "columns"
    if free_column:
        case.factors, case.l2 = np.append(0, np.linspace(0.5, 2, 11)), 0.01
    options = ["--path-points", 15, "--path-ratio", 1e-3, "--path-check", "none", "--tol", 1e-10]
    path = case.path(steadfit, "--method", method, *options)
    l1s = [point["l1"] for point in path["points"]]
    np.testing.assert_allclose(l1s, l1s[0] * np.geomspace(1, 1e-3, 15), rtol=1e-5)
    for point in path["points"]:
        w, b = case.model_at(path, point)
        assert case.violation(w, b, point["l1"]) < 1e-4 * (point["l1"] + case.l2)
        assert point["support"] == np.count_nonzero(w.any(axis=1))
        assert point["train_loss"] == pytest.approx(case.mean_loss(w, b), rel=1e-9)
    assert path["points"][0]["support"] == free_column
    assert case.fit(steadfit, 0.999 * l1s[0], "--tol", 1e-12)[0]["support"] > free_column


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("kind", ["plain", "no intercept", "tiny", "huge", "nearly dependent"])
def test_sparse_paths_go_beyond_single_precision(steadfit, loss, kind):
    """Rows this sparse get a Gram matrix of floats, in several blocks and tiles."""
    case = make_case(loss, 3, rows=2200, columns=90)
    random = np.random.default_rng(3)
    case.x *= random.random(case.x.shape) < np.geomspace(0.4, 0.02, 90)
    case.x[:, 7] = random.normal(size=2200) + 1
    case.sparse, case.intercept = True, kind != "no intercept"
    if kind == "nearly dependent":
        case.x[:, 4] = case.x[:, 0] * (1 + 1e-4 * case.y)
    case.x *= {"tiny": 1e-25, "huge": 1e25}.get(kind, 1)
    options = ["--path-points", 12, "--path-ratio", 1e-5, "--path-check", "none", "--threads", 2]
    path = case.path(steadfit, "--method", "columns", "--tol", 1e-8, *options)
    assert path["points"][-1]["support"] > 85
    for point in path["points"]:
        w, b = case.model_at(path, point)
        assert point["converged"]
        slopes = case.gradients(w, b)[0] / point["l1"]
        np.testing.assert_allclose(slopes[w != 0], -np.sign(w[w != 0]), atol=1e-2)
        assert abs(slopes).max() < 1.01


SHORT_PATH = ["--path-points", 15, "--path-ratio", 0.01, "--path-check", "none", "--tol", 1e-9]


@pytest.mark.parametrize("loss", ["squared", "logistic", "huber"])
def test_the_columns_units_change_no_objective(steadfit, loss):
    """In small enough units, l1 is below the rounding of the intercept's slope."""
    case = make_case(loss, 2, rows=200, columns=20)
    expected = case.path(steadfit, *SHORT_PATH)["points"]
    case.x *= 1e-20
    points = case.path(steadfit, "--method", "columns", *SHORT_PATH)["points"]
    for point, plain in zip(points, expected, strict=True):
        assert point["converged"]
        assert point["objective"] == pytest.approx(plain["objective"], rel=1e-8)


@pytest.mark.parametrize("loss", ["logistic", "squared-hinge"])
def test_an_unpenalised_column_may_all_but_separate_the_classes(steadfit, loss):
    case = make_case(loss, 7, rows=200, columns=20)
    case.x[:, 2:] += 5 * case.x[:, :1]
    case.x[:, 0] += 2 * case.y
    case.factors = np.append([0, 0], np.ones(18))
    path = case.path(steadfit, "--method", "columns", *SHORT_PATH)
    for point in path["points"]:
        assert point["converged"]
        assert case.violation(*case.model_at(path, point), point["l1"]) < 1e-3 * point["l1"]


@pytest.mark.parametrize(("ratio", "method"), [(0.5, "columns"), (1e-3, "gram")])
def test_a_path_goes_over_to_the_gram_matrix_when_most_columns_are_in(steadfit, ratio, method):
    case = make_case("logistic", 1, rows=600, columns=40)
    options = ["--path-points", 12, "--path-ratio", ratio, "--path-check", "none"]
    report = steadfit.json("path", *case.arguments(steadfit), *options)
    assert report["solver"]["method"] == method
    for point in report["path"]["points"]:
        w, b = case.model_at(report["path"], point)
        assert case.violation(w, b, point["l1"]) < 1e-3 * point["l1"]


def refitted_losses(case, l1):
    """Each row's loss under scikit-learn's fit without it, with n l1 and n lambda held fixed."""
    rows, scores = len(case.y), []
    share = l1 / (l1 + case.l2)
    if case.loss == "squared":
        peer = ElasticNet(
            (l1 + case.l2) * rows / (rows - 1), l1_ratio=share, tol=1e-8, max_iter=100_000
        )
    else:
        cost = 1 / (rows * (l1 + case.l2))
        peer = LogisticRegression(C=cost, l1_ratio=share, solver="saga", tol=1e-4, max_iter=5000)
    for row in range(rows):
        peer.set_params(warm_start=True).fit(np.delete(case.x, row, 0), np.delete(case.y, row))
        scores.append(case.x[row] @ peer.coef_.ravel() + np.ravel(peer.intercept_))
    return case.losses_and_slopes(np.array(scores))[0]


@pytest.mark.parametrize(("loss", "l2"), [("squared", 0), ("squared", 0.2), ("logistic", 0)])
def test_leave_one_out_on_the_support_is_near_real_refits(steadfit, loss, l2):
    case = make_case(loss, 3)
    case.l2 = l2
    path = case.path(steadfit, "--path-points", 3, "--path-ratio", 0.01)
    assert path["method"] == "approximate"
    for point in path["points"][1:]:
        losses = refitted_losses(case, point["l1"])
        optimism = losses.mean() - point["train_loss"]
        assert abs(point["loo_loss"] - losses.mean()) < 0.2 * optimism
        assert point["standard_error"] == pytest.approx(losses.std(ddof=1) / np.sqrt(150), rel=0.05)


def test_a_row_that_holds_up_a_column_alone_is_refitted(steadfit):
    case = make_case("squared", 3)
    case.x[:, 11] = np.arange(150) == 0
    case.y[0] += 10
    path = case.path(steadfit, "--path-points", 2, "--path-ratio", 0.01)
    point = path["points"][1]
    assert path["method"] == "approximate"
    assert 11 in path["positions"]
    assert point["loo_loss"] == pytest.approx(refitted_losses(case, point["l1"]).mean(), rel=0.01)


@pytest.mark.parametrize("method", ["gram", "columns"])
def test_as_many_folds_as_rows_equal_real_refits(steadfit, method):
    case = make_case("squared", 5, rows=25, columns=40)
    options = ["--path-points", 4, "--path-folds", 25, "--tol", 1e-12, "--method", method]
    path = case.path(steadfit, *options)
    assert (path["method"], path["folds"]) == ("k-fold", 25)
    for point in path["points"]:
        losses = refitted_losses(case, point["l1"] * 24 / 25)
        assert point["loo_loss"] == pytest.approx(losses.mean(), rel=1e-3)
        assert point["standard_error"] == pytest.approx(losses.std(ddof=1) / 5, rel=1e-3)


@pytest.mark.parametrize(("loss", "columns"), [("logistic", 25), ("softmax", 25), ("huber", 200)])
def test_auto_takes_the_best_point_or_the_one_se_point(steadfit, loss, columns):
    case = make_case(loss, 2, columns=columns)
    case.sparse = True
    arguments = [case.write(steadfit), "--loss", loss, "--l1", "auto", "--path-points", 15]
    best = steadfit.json("fit", *arguments)
    points = best["path"]["points"]
    least = min(points, key=lambda point: point["loo_loss"])
    assert (best["l1"], best["lambda"], best["support"]) == (least["l1"], 0, least["support"])
    assert best["loo"]["loss"] == pytest.approx(least["loo_loss"], rel=0.01)
    assert best["loo"]["method"] == best["path"]["method"]
    assert best["loo"]["has_skill"]

    simple = steadfit.json("fit", *arguments, "--one-se")
    near = [p["l1"] for p in points if p["loo_loss"] <= least["loo_loss"] + least["standard_error"]]
    assert simple["l1"] == max(near)
    assert simple["support"] <= best["support"] < columns


@pytest.mark.parametrize("useless", [1, 60])
def test_auto_looks_past_useless_columns_in_large_units(steadfit, useless):
    """They have the path to themselves for more than a decade."""
    case = make_case("squared", 0, rows=500, columns=5 + useless)
    case.x[:, 5:] = 3000 * np.random.default_rng(1).normal(size=(500, useless))
    report, w, _ = case.fit(steadfit, "auto")
    assert report["loo"]["has_skill"]
    assert w[:4].any()


def test_a_fold_without_which_the_classes_are_separated_is_left_out(steadfit):
    case = make_case("logistic", 0, rows=20, columns=30)
    case.x[:, 0] = np.linspace(-1, 1, 20)
    case.y = np.append(np.sign(case.x[:-1, 0]), -1)
    case.factors = np.append(0, np.ones(29))
    report = case.fit(steadfit, "auto")[0]
    assert report["converged"]
    assert (report["path"]["folds"], report["path"]["folds_left_out"]) == (10, 1)
    assert any("leave out 1 of the 10 folds" in note for note in report["notes"])
    chosen = next(point for point in report["path"]["points"] if point["l1"] == report["l1"])
    assert report["loo"]["loss"] == pytest.approx(chosen["loo_loss"], rel=0.01)
    two_folds = [*case.arguments(steadfit), "--l1", "auto", "--path-folds", 2]
    assert "too few folds" in steadfit.refuses("fit", *two_folds)


@pytest.mark.parametrize("columns", [20, 300])
def test_on_noise_the_one_se_rule_keeps_nothing(steadfit, columns):
    case = make_case("logistic", 0, rows=200, columns=columns)
    case.y = np.random.default_rng(1).permutation(case.y)
    report, w, _ = case.fit(steadfit, "auto", "--one-se")
    assert not w.any()
    assert not report["loo"]["has_skill"]


def test_groups_leave_whole(steadfit):
    """Every row has a near twin, which predicts it unless the two are held out together."""
    random = np.random.default_rng(0)
    rows = np.repeat(np.column_stack([np.arange(30), random.normal(size=(30, 51))]), 2, axis=0)
    rows[:, 1:] += random.normal(scale=0.01, size=(60, 51))
    header = "g,y," + ",".join(f"x{j}" for j in range(50))
    np.savetxt(steadfit.folder / "t.csv", rows, "%.6g", ",", header=header, comments="")

    def last_over_first(*options):
        path = steadfit.json("path", "t.csv", "--target", "y", "--path-points", 5, *options)["path"]
        return path["points"][-1]["loo_loss"] / path["points"][0]["loo_loss"]

    assert last_over_first("--ignore", "g") < 0.5 < 1 < last_over_first("--group", "g")


@pytest.mark.parametrize("loss", ["squared", "softmax"])
def test_the_table_is_printed_and_saved_in_the_data_s_units(steadfit, loss):
    case = make_case(loss, 0)
    case.x *= np.logspace(-2, 2, 12)
    arguments = [case.write(steadfit), "--target", "y", "--loss", loss, "--path-points", 6]
    text = steadfit.run("path", *arguments, "-o", "path.csv").stdout
    assert ("approximate" if loss == "squared" else "10-fold") in text
    assert sum(line.lstrip().startswith("best ") for line in text.splitlines()) == 1
    with (steadfit.folder / "path.csv").open() as file:
        lines = list(csv.DictReader(file))[-3 if loss == "softmax" else -1 :]
    w = np.array([[float(line[f"weight_x{j}"]) for line in lines] for j in range(12)])
    b = np.array([float(line["intercept"]) for line in lines])
    assert case.mean_loss(w, b) == pytest.approx(float(lines[0]["train_loss"]), rel=1e-9)


@pytest.mark.parametrize("loss", ["huber", "logistic", "softmax"])
def test_a_path_needs_no_intercept_and_learns_huber_s_k(steadfit, loss):
    case = make_case(loss, 0)
    case.sparse = True
    options = ["--loss", loss, "--no-intercept", "--path-points", 4]
    report = steadfit.json("path", case.write(steadfit), *options)
    assert report["converged"]
    assert [point["support"] for point in report["path"]["points"]][::3] == [0, 12]
    assert loss != "huber" or 0.5 < report["huber_k"] < 4


def test_a_constant_target_has_no_path(steadfit):
    case = make_case("squared", 0)
    case.y[:] = 0
    assert "every l1 gives the empty model" in steadfit.refuses("path", *case.arguments(steadfit))


def test_the_bootstrap_chooses_l1_again(steadfit):
    arguments = make_case("logistic", 0).arguments(steadfit)
    options = ["--l1", "auto", "--path-points", 10, "--bootstrap", 8]
    report = steadfit.json("audit", *arguments, *options)
    assert report["bootstrap"]["l1"]
    assert "selected" in steadfit.run("audit", *arguments, *options, "-v").stdout
