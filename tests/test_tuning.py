"""--lambda auto, against leave-one-out by brute force."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from tables import LOSSES, make_problem, write_csv, write_libsvm


def test_ridge_curve_is_scikit_learns(steadfit, tmp_path):
    x, y = make_problem("squared", 60, 25)
    report = steadfit.json("fit", write_libsvm(tmp_path / "data", x, y), "-o", "model")
    curve = report["tuning"]["curve"]
    alphas = [60 * point["lambda"] for point in curve]
    peer = RidgeCV(alphas, store_cv_results=True).fit(x, y)
    losses = peer.cv_results_ / 2
    assert [point["loo_loss"] for point in curve] == pytest.approx(losses.mean(0), rel=1e-8)
    errors = losses.std(0, ddof=1) / np.sqrt(60)
    assert [point["standard_error"] for point in curve] == pytest.approx(errors, rel=1e-8)
    assert 60 * report["lambda"] == pytest.approx(peer.alpha_)
    assert report["loo"]["method"] == "exact"
    assert report["loo"]["loss"] == pytest.approx(losses.mean(0).min(), rel=1e-8)
    held_out_variance = y.var() * (len(y) / (len(y) - 1)) ** 2
    assert report["loo"]["constant"]["loss"] == pytest.approx(held_out_variance / 2, rel=1e-6)
    assert report["tuning"]["edge"] is None
    weights = steadfit.json("show", "model")["weights"]
    assert weights == pytest.approx(Ridge(peer.alpha_).fit(x, y).coef_, abs=1e-9)

    finest = RidgeCV(60 * np.logspace(-4, 3, 200)).fit(x, y)
    assert report["loo"]["loss"] <= -finest.best_score_ / 2 * 1.003


def test_one_standard_error_takes_the_strongest_that_is_near_enough(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 200, 10))
    report = steadfit.json("fit", data, "--one-se")
    curve = report["tuning"]["curve"]
    best = min(curve, key=lambda point: point["loo_loss"])
    near = [
        point for point in curve if point["loo_loss"] <= best["loo_loss"] + best["standard_error"]
    ]
    assert report["lambda"] == max(point["lambda"] for point in near) > best["lambda"]
    assert report["loo"]["loss"] == pytest.approx(near[0]["loo_loss"], rel=1e-3)
    assert "auto" in steadfit.refuses("fit", data, "--one-se", "--lambda", 1, status=2)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("shape", [(300, 40), (40, 120)])
def test_pure_noise_gets_a_strong_penalty_and_no_skill(steadfit, tmp_path, loss, shape):
    x, _ = make_problem(loss, *shape, seed=1)
    _, y = make_problem(loss, *shape, seed=2)
    data = write_csv(tmp_path / "data", x, y)
    report = steadfit.json("fit", data, "--target", "y", "--loss", loss)
    assert report["lambda"] >= 0.1
    assert not report["loo"]["has_skill"]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("solver", ["exact", "sgd"])
def test_the_choice_predicts_new_rows_about_as_well_as_any(steadfit, tmp_path, loss, solver):
    x, y = make_problem(loss, 2400, 30, seed=3)
    train = [write_libsvm(tmp_path / "train", x[:400], y[:400]), "--loss", loss]
    train += ["--solver", solver, *(["--huber-k", 1] * (loss == "huber"))]
    test = write_libsvm(tmp_path / "test", x[400:], y[400:])

    def test_loss(penalty):
        report = steadfit.json("fit", *train, "--lambda", penalty, "-o", "model")
        return steadfit.json("eval", "model", test)["loss"], report

    tuned, report = test_loss("auto")
    assert report["loo"]["has_skill"]
    assert tuned <= 1.1 * min(test_loss(penalty)[0] for penalty in (1e-3, 1e-2, 1e-1))
    assert report["loo"]["stability"] == pytest.approx(
        report["loo"]["loss"] - report["train"]["loss"]
    )


def test_counts_tune_like_rows_that_repeat_by_chance(steadfit, tmp_path):
    x, y = make_problem("logistic", 50, 3)
    x = 1.0 * (x > 0)
    counts = np.arange(50) % 3
    counted = write_csv(tmp_path / "counted", x, y, n=counts)
    copied = write_csv(tmp_path / "copied", x.repeat(counts, 0), y.repeat(counts))
    first = steadfit.json("fit", counted, "--target", "y", "--count", "n")
    second = steadfit.json("fit", copied, "--target", "y")
    assert first["lambda"] == second["lambda"]
    assert first["loo"]["errors"] == second["loo"]["errors"]
    assert first["loo"]["intervals"]["loss"] == pytest.approx(
        second["loo"]["intervals"]["loss"], rel=1e-3
    )


def test_groups_show_the_leak_that_single_rows_hide(steadfit, tmp_path):
    random = np.random.default_rng(0)
    patient = np.arange(120) // 4
    x = random.normal(size=(30, 40))[patient] + 0.05 * random.normal(size=(120, 40))
    y = (np.arange(30) % 2)[patient]
    data = [write_csv(tmp_path / "data", x, y, patient=patient), "--target", "y"]
    by_row = steadfit.json("fit", *data, "--ignore", "patient")["loo"]
    by_patient = steadfit.json("fit", *data, "--group", "patient")["loo"]
    assert by_row["error"] == 0
    assert by_patient["error"] > 0.3
    assert not by_patient["has_skill"]


def test_a_class_with_one_row_is_named_and_counted_as_an_error(steadfit, tmp_path):
    x, y = make_problem("softmax", 90, 4)
    y[5] = 7
    data = write_libsvm(tmp_path / "data", x, y)
    loo = steadfit.json("fit", data)["loo"]
    assert loo["alone"] == {"rows": 1, "classes": ["7"]}
    assert 0 < loo["loss"] < 1
    assert loo["errors"] == pytest.approx(90 * loo["error"])
    assert "(7)" in steadfit.run("fit", data).stdout


def test_rows_that_cannot_be_held_out_still_get_a_model(steadfit):
    report = steadfit.json("fit", "-", input="1 1:1\n-1 1:-1\n")
    assert report["tuning"]["rule"] == "none"
    assert report["lambda"] > 0
    assert "loo" not in report


def test_separable_classes_end_at_the_weak_edge(steadfit):
    rows = "".join(f"{sign} 1:{sign * (1 + k / 10)}\n" for sign in (1, -1) for k in range(15))
    report = steadfit.json("fit", "-", input=rows)
    assert report["tuning"]["edge"] == "weak"
    assert report["loo"]["error"] == 0
    text = " ".join(steadfit.run("fit", "-", input=rows).stdout.split())
    assert "only make the model surer" in text
    assert text.count("tuning flatters it") == 1


def test_a_given_lambda_is_a_plain_fit(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 50, 3))
    assert not {"loo", "tuning"} & steadfit.json("fit", data, "--lambda", 0.1).keys()


def test_rare_levels_do_not_lure_the_search_to_no_penalty(steadfit, tmp_path):
    """Without one of its few rows a level is often separable, which a Newton step cannot see."""
    random = np.random.default_rng(4)
    levels = np.eye(40)[np.arange(160) % 40]
    y = np.where(levels @ random.normal(0, 4, 40) + random.logistic(size=160) > 0, 1, -1)
    data = write_libsvm(tmp_path / "data", levels, y.astype(float))
    tuned = steadfit.json("fit", data)
    exact = steadfit.json("audit", data, "--lambda", tuned["lambda"])["loo"]
    assert exact["method"] == "exact"
    assert tuned["tuning"]["edge"] is None
    assert tuned["loo"]["loss"] == pytest.approx(exact["loss"], rel=0.01)
