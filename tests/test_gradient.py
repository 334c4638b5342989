"""SGD and gradient descent, through the program."""

import lzma
import re
import subprocess

import numpy as np
import pytest
from scipy.special import expit
from tables import LOSSES, make_problem, write_csv, write_libsvm

SGD = ("--solver", "sgd")


def coefficients(steadfit, model="m"):
    shown = steadfit.json("show", model)
    return np.append(shown["weights"], shown["intercept"])


def fitted(steadfit, *arguments):
    steadfit.run("fit", *arguments, "-o", "m")
    return coefficients(steadfit)


@pytest.fixture
def signs(tmp_path):
    x, y = make_problem("logistic", 40, 5)
    return write_libsvm(tmp_path / "signs.svm", x, y), np.column_stack([x, np.ones(40)]), y


def reference(z, y, steps, penalty):
    """Every iterate of logistic SGD in the file's order, the start included."""
    w = [np.zeros(z.shape[1])]
    penalised = np.arange(z.shape[1]) < z.shape[1] - 1
    for t, step in enumerate(steps):
        row, label = z[t % len(y)], y[t % len(y)]
        gradient = -label * expit(-label * row @ w[-1]) * row + penalty * penalised * w[-1]
        w.append(w[-1] - step * gradient)
    return np.array(w)


T = np.arange(1, 121)
SCHEDULES = {
    "constant": 0.1 + 0 * T,
    "linear": 0.1 * (121 - T) / 120,
    "quadratic": 0.1 * ((121 - T) / 120) ** 2,
    "inverse": 0.1 / T,
    "inverse-sqrt": 0.1 / np.sqrt(T),
    "strong": 1 / (2 * T),
    "strong-shifted": 2 / (2 * (T + 1)),
}
AVERAGES = {
    "none": lambda w, steps: w[-1],
    "uniform": lambda w, steps: w[1:].mean(0),
    "tail": lambda w, steps: w[61:].mean(0),
    "visited": lambda w, steps: w[:-1].mean(0),
    "by-step": lambda w, steps: np.average(w[:-1], 0, steps),
    "by-time": lambda w, steps: np.average(w[:-1], 0, T),
}


@pytest.mark.parametrize(
    ("schedule", "average"),
    [*((name, "none") for name in SCHEDULES), *(("inverse-sqrt", name) for name in AVERAGES)],
)
def test_a_scripted_order_follows_the_reference(steadfit, signs, schedule, average):
    path, z, y = signs
    step = () if schedule.startswith("strong") else ("--step", 0.1)
    options = ("--schedule", schedule, "--average", average, "--order", "file", *step)
    actual = fitted(steadfit, path, *SGD, "--lambda", 2, "--epochs", 3, *options)
    steps = SCHEDULES[schedule]
    assert actual == pytest.approx(AVERAGES[average](reference(z, y, steps, 2), steps), abs=1e-13)


def test_steps_of_one_over_lambda_t_average_the_gradients(steadfit, signs):
    """No row reaches the margin under so strong a penalty, so w = mean(y x) / lambda."""
    path, z, y = signs
    options = ("--loss", "hinge", "--lambda", 500, "--no-intercept", "--schedule", "strong")
    actual = fitted(steadfit, path, *SGD, *options, "--epochs", 7)
    assert actual[:-1] == pytest.approx(y @ z[:, :-1] / 40 / 500, rel=1e-12)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("method", [SGD, (*SGD, "--batch", 16), ("--solver", "gd")], ids=str)
def test_defaults_reach_the_optimum_of_unscaled_weighted_rows(steadfit, tmp_path, loss, method):
    x, y = make_problem(loss, 300, 6)
    x = x * [1, 1e4, 1e-3, 30, 1, 1] + [0, 0, 0, 5e4, 0, 0]
    path = write_csv(tmp_path / "d.csv", x, y, w=np.arange(300) % 4)
    problem = (path, "--target", "y", "--weight", "w", "--loss", loss, "--lambda", 1e-3)
    for scale in ("none", "standard"):
        best = steadfit.json("fit", *problem, "--scale", scale)["objective"]
        report = steadfit.json("fit", *problem, "--scale", scale, *method, "--epochs", 300)
        excess = 1 - best / report["objective"]
        assert excess - 1e-4 <= report["optimality_gap"]
        assert -1e-4 < excess < 0.01
        assert report["solver"]["preconditioned"] == (scale == "none")


@pytest.mark.release_only
@pytest.mark.parametrize("loss", ["logistic", "softmax", "hinge", "squared-hinge"])
@pytest.mark.parametrize("solver", ["sgd", "gd"])
def test_a_strong_penalty_does_not_hold_the_intercept_back(steadfit, tmp_path, loss, solver):
    x, signal = make_problem("squared", 300, 4)
    y = np.digitize(signal, [4.5, 5.2] if loss == "softmax" else [4.8]).astype(float)
    path = write_libsvm(tmp_path / "d.svm", x, y)
    for penalty in (1, 100):
        problem = (path, "--loss", loss, "--lambda", penalty)
        report = steadfit.json("fit", *problem, "--solver", solver, "--epochs", 100)
        assert report["objective"] < 1.01 * steadfit.json("fit", *problem)["objective"]


@pytest.mark.parametrize("order", ["reshuffle", "file"])
def test_a_last_batch_of_one_row_counts_as_one_row(steadfit, tmp_path, order):
    x, y = make_problem("squared", 301, 8)
    problem = (write_csv(tmp_path / "d.csv", x, y), "--target", "y", "--lambda", 1e-3)
    report = steadfit.json("fit", *problem, *SGD, "--batch", 300, "--epochs", 100, "--order", order)
    assert report["objective"] < 1.001 * steadfit.json("fit", *problem)["objective"]


def test_sparse_counts_are_preconditioned_and_stay_sparse(steadfit, tmp_path):
    random = np.random.default_rng(0)
    x = random.poisson(30, (400, 200)) * (random.random((400, 200)) < 0.03)
    x[:, 0] = 2000 + random.integers(20, size=400)
    y = np.sign(x[:, 0] - 2010 + x[:, 1:] @ random.normal(size=199) / 9 + 0.01)
    problem = (write_libsvm(tmp_path / "d.svm", x, y), "--lambda", 1)
    report = steadfit.json("fit", *problem, *SGD, "--epochs", 200)
    assert report["solver"]["preconditioned"]
    assert report["objective"] < 1.01 * steadfit.json("fit", *problem)["objective"]


def test_l1_gives_the_lassos_zeros(steadfit, signs):
    problem = (signs[0], "--l1", 0.08)
    exact = fitted(steadfit, *problem, "--tol", 1e-12)
    assert 0 < np.sum(exact == 0) < 5
    descended = fitted(steadfit, *problem, "--solver", "gd")
    assert descended == pytest.approx(exact, abs=1e-5)
    assert np.array_equal(descended == 0, exact == 0)
    assert steadfit.json("fit", *problem, *SGD)["optimality_gap"] < 1e-3


@pytest.mark.release_only
@pytest.mark.parametrize(
    "name", ["a9a.svm.xz", "w8a.svm.xz", "heart_scale.svm", "cpusmall.svm.xz", "pendigits.svm.xz"]
)
def test_defaults_come_within_a_percent_on_real_data(steadfit, shared_data, name):
    problem = (shared_data(name), "--lambda", 1e-4)
    report = steadfit.json("fit", *problem, *SGD)
    excess = 1 - steadfit.json("fit", *problem)["objective"] / report["objective"]
    assert excess < 0.01
    assert excess - 1e-6 <= report["optimality_gap"] < excess + 0.01


def test_a_loose_gap_is_not_called_a_failure_to_converge(steadfit, signs):
    text = steadfit.run("fit", signs[0], *SGD, "--lambda", 1e-4, "--epochs", 2).stdout
    assert "not shown to have converged (gap at most " in text


def test_a_seed_repeats_and_watching_changes_nothing(steadfit, signs):
    run = (signs[0], *SGD, "--lambda", 0.01, "--epochs", 4, "--dropout", 0.2, "--average", "tail")
    first = fitted(steadfit, *run)
    assert np.array_equal(fitted(steadfit, *run, "--trace", "--threads", 1), first)
    assert not np.allclose(fitted(steadfit, *run, "--seed", 1), first)


@pytest.mark.parametrize("epochs", [1, 200])
def test_divergence_names_the_step_and_saves_nothing(steadfit, signs, tmp_path, epochs):
    options = ("--loss", "squared", "--lambda", 0.01, "--step", 3, "--epochs", epochs)
    message = steadfit.refuses("fit", signs[0], *SGD, *options, "-o", "m")
    assert "diverged" in message
    assert "starts at 3" in message
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("loss", ["logistic", "softmax", "huber"])
def test_a_resumed_run_is_one_longer_run(steadfit, tmp_path, loss):
    data = write_csv(tmp_path / "d.csv", *make_problem(loss, 50, 4))
    options = ("--target", "y", "--loss", loss, "--C", 3, *SGD, "--seed", 5, "--dropout", 0.1)
    options += ("--schedule", "inverse-sqrt", "--step", 0.1, "--batch", 3)
    whole = fitted(steadfit, data, *options, "--epochs", 6)
    steadfit.run("fit", data, *options, "--epochs", 2, "-o", "m")
    for more in (1, 3):
        steadfit.run("fit", data, "--resume", "m", "--epochs", more, "-o", "m")
    assert coefficients(steadfit) == pytest.approx(whole, abs=1e-12)


def test_a_short_resumed_run_learns_from_new_rows(steadfit, tmp_path):
    x, y = make_problem("logistic", 2030, 10)
    old = write_libsvm(tmp_path / "old.svm", x[:30], y[:30])
    new = write_libsvm(tmp_path / "new.svm", x[30:], y[30:])
    steadfit.run("fit", old, *SGD, "--lambda", 1e-3, "-o", "m")
    best = steadfit.json("fit", new, "--lambda", 1e-3)["objective"]
    assert steadfit.json("eval", "m", new)["loss"] > 1.5 * best
    assert steadfit.json("fit", new, "--resume", "m", "--epochs", 1)["objective"] < 1.05 * best


def test_new_rows_keep_the_models_classes_and_scaling(steadfit, tmp_path):
    x, y = make_problem("softmax", 60, 3)
    old = write_csv(tmp_path / "old.csv", x, y)
    new = write_csv(tmp_path / "new.csv", 5 * x[y > 0], y[y > 0])
    problem = ("--target", "y", "--loss", "softmax", "--lambda", 0.1)
    before = fitted(steadfit, old, *problem)
    report = steadfit.json("fit", new, "--resume", "m", *SGD, "--step", 1e-12, "-o", "m")
    assert coefficients(steadfit) == pytest.approx(before, abs=1e-6)
    weights = before[:-3].reshape(3, 3) * x.std(0)
    assert report["objective"] - report["train"]["loss"] == pytest.approx(0.05 * np.sum(weights**2))
    assert "cannot change" in steadfit.refuses(
        "fit", new, "--resume", "m", *SGD, "--loss", "squared", status=2
    )


def test_early_stopping_keeps_the_best_epoch(steadfit, tmp_path):
    x, y = make_problem("logistic", 260, 30)
    train = write_csv(tmp_path / "train.csv", x[:60], y[:60])
    held = write_csv(tmp_path / "held.csv", x[60:], y[60:])
    run = (train, "--target", "y", "--lambda", 1e-6, *SGD, "--step", 0.01, "--epochs", 300)
    report = steadfit.json("fit", *run, "--validation", held, "--trace", "-o", "m")
    losses = [line["validation_loss"] for line in report["trace"]]
    best = int(np.argmin(losses))
    assert 0 < best == len(losses) - 6 == report["solver"]["epochs"] - 1
    assert steadfit.json("eval", "m", held)["loss"] == pytest.approx(losses[best])
    assert report["objective"] == pytest.approx(report["trace"][best]["objective"])
    assert report["trace"][0]["step"] == pytest.approx(0.01 * (1 - 59 / 18000) ** 2)

    endless = steadfit.json("fit", *run, "--validation", held, "--patience", 0)
    assert endless["validation"]["epoch"] == 300
    assert endless["validation"]["loss"] > losses[best]
    text = steadfit.run("fit", *run, "--validation", held, "--trace").stdout
    assert re.search(r"epoch +step +objective +gap +validation", text)
    assert "overwritten" in steadfit.refuses(
        "fit", *run, "--validation", held, "-o", held, status=2
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--epochs 3", "needs --solver sgd or gd"),
        ("--solver gd --batch 3", "gd takes every row"),
        ("--solver sgd --clipping drop", "--clip"),
        ("--solver sgd --patience 2", "--validation"),
        ("--solver sgd --schedule strong", "--lambda above 0"),
        ("--solver sgd --schedule strong --step 1", "sets its own"),
        ("--solver sgd --schedule lipschitz", "--radius"),
        ("--solver sgd --schedule smooth", "--tol"),
        ("--solver sgd --precondition on --radius 1", "--precondition"),
        ("--solver sgd --dropout 1", "from 0 to 0.99"),
    ],
)
def test_options_that_cannot_work_are_refused(steadfit, signs, options, cause):
    assert cause in steadfit.refuses("fit", signs[0], "--lambda", 0, *options.split(), status=2)


@pytest.mark.release_only
def test_the_network_example_beats_any_linear_model(program_path, shared_data):
    """Softmax regression gets about 10% of the test digits wrong."""
    command = [program_path.parent / "examples" / "network", "/dev/stdin"]
    printed = subprocess.check_output(
        [*command, shared_data("pendigits.t.svm")],
        input=lzma.decompress(shared_data("pendigits.svm.xz").read_bytes()),
    ).decode()
    assert float(re.search(r"test error ([\d.]+)", printed)[1]) < 0.04
    assert '"sgd-stability"' in printed
