"""The search for lambda, against a fine grid on columns of mixed scales and close columns."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_predict
from steadfit import Classifier, Regressor
from tables import write_csv, write_libsvm


def awkward_problem(random, rows, columns):
    """Columns, and a score that needs the small ones and the differences of the close ones."""
    sources = random.normal(size=(rows, columns))
    weights = random.normal(size=columns) * (random.random(columns) < random.uniform(0.1, 1))
    x = sources.copy()
    for j in np.flatnonzero(random.random(columns - 1) < random.choice([0, 0.1, 0.4])) + 1:
        x[:, j] = x[:, random.integers(j)] + 10 ** random.uniform(-4, -1) * sources[:, j]
    span = random.choice([0, 1, 2.5])
    by_blocks = random.random() < 0.5
    x *= 10 ** (
        span * (random.choice([-1, 1], columns) if by_blocks else random.uniform(-1, 1, columns))
    )
    score = sources @ weights
    return x, score / max(score.std(), 1e-9)


def least_ridge_loss(x, y):
    """Exact leave-one-out at 20 values to a decade."""
    u, s, _ = np.linalg.svd(x - x.mean(0))
    squares = np.zeros(len(y))
    squares[: len(s)] = s**2
    u = u - u.mean(0)
    least = s[min(len(y) - 1, len(s)) - 1] ** 2
    alphas = 10 ** np.arange(np.log10(least) - 5, np.log10(squares[0]) + 4, 0.05)
    left = alphas / (squares[:, None] + alphas)
    residuals = u @ (left * (u.T @ y)[:, None]) / (u**2 @ left)
    return (residuals**2).mean(0).min() / 2


def excess_over_grid(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([30, 60, 150, 400]))
    x, score = awkward_problem(random, rows, int(random.choice([2, 5, 12, 25, 70])))
    y = score + 10 ** random.uniform(-2, 0.7) * random.normal(size=rows)
    report = Regressor().fit(x, y).report_
    return (
        min(point["loo_loss"] or np.inf for point in report["tuning"]["curve"])
        / least_ridge_loss(x, y)
        - 1
    )


def test_the_search_is_within_one_percent_of_a_fine_grid():
    assert max(excess_over_grid(seed) for seed in range(150)) < 0.01


@pytest.mark.parametrize("classes", [2, 4])
def test_separated_classes_end_the_search_before_it_is_surer_than_the_rows_allow(classes):
    y = np.arange(400) % classes
    x = np.random.default_rng(0).normal(size=(400, 6))
    x[np.arange(400), y] += 14
    model = Classifier().fit(x, y)
    assert model.loo_["error"] == 0
    assert 0.01 / 400 < model.loo_["loss"] < 0.1 / 400


def test_a_class_that_weights_make_rare_does_not_pass_for_separated():
    y = np.arange(400) % 2
    x = np.random.default_rng(0).normal(size=(400, 3)) + np.outer(y, [1, 0, 0])
    model = Classifier().fit(x, y, np.where(y, 1, 100_000.5))
    assert model.coef_[0, 0] > 0.4  # the truth is 1


@pytest.mark.parametrize("rows", [300, 20000])
@pytest.mark.parametrize("loss", ["logistic", "squared-hinge", "softmax"])
def test_a_plateau_does_not_hide_columns_of_small_scale(rows, loss):
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, 10)) * np.repeat([2e4, 1], [6, 4])
    y = x[:, 6:].sum(1) + random.normal(size=rows) > 0
    assert Classifier(loss=loss).fit(x, y).report_["loo"]["error"] < 0.2


@pytest.mark.parametrize("rows", [500, 12000])
@pytest.mark.parametrize("other", [0, 3])
@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_the_difference_of_close_columns_is_found(steadfit, tmp_path, rows, other, loss):
    """Also where another column gives the model some skill."""
    random = np.random.default_rng(2)
    start, length, third, noise = random.normal(size=(4, rows))
    x = np.column_stack([start, start + 1e-4 * length, third])
    data = write_csv(tmp_path / "data", x, length + other * third + 0.1 * noise)
    report = steadfit.json("fit", data, "--target", "y", "--loss", loss)
    assert report["loo"]["loss"] < 1.2 * 0.1**2 / 2


def test_no_skill_is_said_only_after_a_nearly_unpenalised_fit(steadfit, tmp_path):
    random = np.random.default_rng(3)
    x = random.normal(size=(9000, 4))
    x[:, 1] = x[:, 0] + 1e-3 * x[:, 1]
    report = steadfit.json("fit", write_libsvm(tmp_path / "data", x, random.normal(size=9000)))
    assert not report["loo"]["has_skill"]
    assert report["tuning"]["curve"][-1]["lambda"] < np.linalg.eigvalsh(np.cov(x.T))[0] / 10


@pytest.mark.parametrize("shape", [(12, 30), (12, 11), (25, 200)])
def test_wide_least_squares_is_held_out_as_it_is_refitted(steadfit, tmp_path, shape):
    random = np.random.default_rng(4)
    x, y = random.normal(size=shape), 10 + random.normal(size=shape[0])
    errors = []
    for row in range(len(y)):
        rest_x, rest_y = np.delete(x, row, 0), np.delete(y, row)
        weights = np.linalg.pinv(rest_x - rest_x.mean(0), 1e-10) @ (rest_y - rest_y.mean())
        errors.append((x[row] - rest_x.mean(0)) @ weights + rest_y.mean() - y[row])
    loo = steadfit.json("audit", write_libsvm(tmp_path / "data", x, y), "--lambda", 0)["loo"]
    assert loo["method"] == "exact"
    assert loo["loss"] == pytest.approx(np.mean(np.square(errors)) / 2, rel=1e-6)


def test_wide_huber_is_held_out_as_it_is_refitted(steadfit, tmp_path):
    random = np.random.default_rng(5)
    x, y = random.normal(size=(12, 30)), 10 + random.normal(size=12)
    model = Regressor(loss="huber", huber_k=1, alpha=0)
    sizes = np.abs(cross_val_predict(model, x, y, cv=12) - y)
    data = write_libsvm(tmp_path / "data", x, y)
    loo = steadfit.json("audit", data, "--lambda", 0, "--loss", "huber", "--huber-k", 1)["loo"]
    assert loo["loss"] == pytest.approx(np.where(sizes < 1, sizes**2 / 2, sizes - 0.5).mean())


@pytest.mark.parametrize("effect", [0, 30])
def test_a_rare_level_leads_the_search_only_as_far_as_it_gains(effect):
    random = np.random.default_rng(0)
    shares = 0.75 ** np.arange(22)
    levels = np.eye(22)[random.choice(22, 5000, p=shares / shares.sum())]
    x = np.c_[random.normal(size=(5000, 2)), levels]
    y = x[:, 0] + effect * levels[:, -1] + random.normal(size=5000)
    model = Regressor().fit(sparse.csr_matrix(x), y)
    assert effect or min(point["lambda"] for point in model.report_["tuning"]["curve"]) >= 1e-4
    best = RidgeCV(np.logspace(-3, 3, 25)).fit(x, y).best_score_
    assert model.loo_["loss"] <= 1.003 * -best / 2


@pytest.mark.filterwarnings("ignore::steadfit.Caution")
@pytest.mark.parametrize("seed", range(4))
def test_an_all_but_unpenalised_fit_does_not_remember_its_held_out_groups(seed):
    """Each group has a label at random and a level of its own, so the classes separate."""
    groups = np.arange(600) // 2
    y = np.random.default_rng(seed).integers(2, size=300)[groups]
    x = pd.DataFrame({"name": [f"n{group}" for group in groups], "noise": np.arange(600) % 7})
    model = Classifier(categorical=["name", "noise"]).fit(x, y, groups=groups)
    assert min(point["loo_loss"] for point in model.report_["tuning"]["curve"]) > 0.65
    assert not model.loo_["has_skill"]


def test_wide_huber_without_a_penalty_is_the_shortest_interpolation():
    for seed in range(200):
        random = np.random.default_rng(seed)
        x, y = random.normal(size=(11, 30)), 10 + random.normal(size=11)
        shortest = np.linalg.pinv(x - x.mean(axis=0), rcond=1e-10) @ (y - y.mean())
        model = Regressor(loss="huber", huber_k=1, alpha=0).fit(x, y)
        np.testing.assert_allclose(model.coef_, shortest, atol=1e-6, err_msg=str(seed))
