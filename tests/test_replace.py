"""audit --replace, against pairs that are fitted here."""

import numpy as np
import pytest
from draws import pair
from tables import make_problem, write_csv, write_libsvm

LAMBDA = 0.05


def ridge(x, y, weights):
    gram = x.T @ (weights[:, None] * x) / weights.sum() + LAMBDA * np.eye(x.shape[1])
    return np.linalg.solve(gram, x.T @ (weights * y) / weights.sum())


def expect_gap(found, gaps):
    margin = 1.959964 * np.std(gaps, ddof=1) / np.sqrt(len(gaps))
    ends = np.mean(gaps) + np.array([-margin, 0, margin])
    assert [found["gap"][key] for key in ("low", "value", "high")] == pytest.approx(ends, rel=1e-3)


@pytest.mark.parametrize("role", [None, "weight", "count", "group"])
def test_ridge_pairs_match_the_closed_form(steadfit, tmp_path, role):
    x, y = make_problem("squared", 40, 3)
    extra = np.arange(40) % (13 if role == "group" else 3) + 1.0
    weights = extra if role in ("weight", "count") else np.ones(40)
    units = {
        "count": np.repeat(np.eye(40), extra.astype(int), axis=0),
        "group": np.array([extra == group for group in range(1, 14)], float),
    }.get(role, np.diag(weights))
    data = write_csv(tmp_path / "data.csv", x, y, extra=extra)
    found = steadfit.json(
        *("audit", data, "--target", "y", f"--{role or 'ignore'}", "extra", "--replace", 25),
        *("--lambda", LAMBDA, "--no-intercept", "--scale", "none"),
    )["replace"]

    gaps, distances = [], []
    for number in range(25):
        a, b = units[list(pair(number, len(units)))]
        has_a, has_b = ridge(x, y, weights - b), ridge(x, y, weights - a)
        rise = ((x @ has_b - y) ** 2 - (x @ has_a - y) ** 2) / 2
        gaps.append((a - b) @ rise / 2 / units.sum(1).mean())
        distances.append(np.linalg.norm(has_a - has_b))
    expect_gap(found, gaps)
    assert found["distance"]["mean"] == pytest.approx(np.mean(distances), rel=1e-3)
    assert found["distance"]["max"] == pytest.approx(max(distances), rel=1e-3)
    if role is None:
        assert 0 < found["distance"]["share_of_bound"] < 1
    else:
        assert found["distance"]["max_bound"] is None
        assert found["no_bound"]


@pytest.mark.release_only
def test_the_gap_agrees_with_leave_one_out(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 150, 8))
    report = steadfit.json("audit", data, "--lambda", 0.01, "--replace", 1000)
    measured = report["loo"]["loss"] - report["train"]["loss"]
    assert report["replace"]["gap"]["value"] == pytest.approx(measured, rel=0.2)


def test_sgd_pairs_match_a_plain_loop_epoch_by_epoch(steadfit, tmp_path):
    x, y = make_problem("logistic", 30, 4)
    x /= np.linalg.norm(x, axis=1).max()
    step, epochs = 0.5, 4
    found = steadfit.json(
        *("audit", write_libsvm(tmp_path / "data", x, y), "--lambda", LAMBDA, "--no-intercept"),
        *("--solver", "sgd", "--order", "file", "--schedule", "constant", "--average", "none"),
        *("--step", step, "--epochs", epochs, "--batch", 1, "--replace", 12),
    )["replace"]

    def descend(rows):
        w = np.zeros(4)
        for _ in range(epochs):
            for i in rows:
                w = (1 - step * LAMBDA) * w + step * y[i] * x[i] / (1 + np.exp(y[i] * x[i] @ w))
            yield w

    gaps, distances, bounds = [], [], []
    for number in range(12):
        a, b = pair(number, 30)
        rows = [i for i in range(30) if i != b]
        has_a = np.array(list(descend(rows)))
        has_b = np.array(list(descend([b if i == a else i for i in rows])))
        rise = np.logaddexp(0, -y * (x @ has_b[-1])) - np.logaddexp(0, -y * (x @ has_a[-1]))
        gaps.append((rise[a] - rise[b]) / 2)
        distances.append(np.linalg.norm(has_a - has_b, axis=1))
        later_steps = 28 - rows.index(a) + 29 * np.arange(epochs)
        bounds.append(np.cumsum(2 * step * (1 - step * LAMBDA) ** later_steps))
    expect_gap(found, gaps)
    for key, expected in {
        "epoch": [1, 2, 3, 4],
        "mean": np.mean(distances, 0),
        "max": np.max(distances, 0),
        "mean_bound": np.mean(bounds, 0),
        "share_of_bound": np.max(np.divide(distances, bounds), 0),
    }.items():
        assert [epoch[key] for epoch in found["epochs"]] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        "--loss logistic --solver sgd --epochs 120 --dropout 0.2 --average uniform",
        "--loss softmax --solver sgd --epochs 5 --batch 7 --order replacement",
        "--loss hinge --solver sgd --epochs 5",
        "--loss logistic --solver gd --epochs 30",
        "--loss hinge",
    ],
)
def test_certified_pairs_stay_under_their_bounds(steadfit, tmp_path, settings):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 60, 5))
    arguments = ("audit", data, "--lambda", LAMBDA, "--certify", 2, *settings.split())
    classes = ("--classes=-1,1",) if "softmax" in settings else ()
    found = steadfit.json(*arguments, *classes, "--replace", 30)["replace"]
    assert 0.01 < found["distance"]["share_of_bound"] <= 1
    assert all(epoch["share_of_bound"] <= 1 for epoch in found.get("epochs", []))
    assert len(found.get("epochs", [])) <= 50
