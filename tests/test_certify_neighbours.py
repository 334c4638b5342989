"""One row of a file can change how all the others are read. A proven bound must survive that."""

import numpy as np
import pytest


def by_name(report):
    return {entry["name"]: entry for entry in report["guarantees"]}


def require_stable(steadfit, texts, *options):
    """Fits each text, and compares the distance between the models with both of their bounds."""
    weights, bounds = [], []
    for text in texts:
        report = steadfit.json("fit", "-", "--certify", 1, "-o", "model", *options, input=text)
        entry = report["guarantees"][0]
        assert entry["status"] == "proven"
        bounds.append(entry["distance"])
        model = steadfit.json("show", "model")
        weights.append(dict(zip(model["features"], model["weights"], strict=True)))
    first, second = weights
    distance = np.linalg.norm([first.get(k, 0) - second.get(k, 0) for k in first | second])
    assert 0 < distance <= min(bounds)


@pytest.mark.parametrize("mask", ["--dropout", "--gradient-dropout"])
def test_an_index_of_zero_moves_no_mask(steadfit, mask):
    rest = "1 1:1 2:1\n-1 1:-1 2:-1\n" * 20000
    run = "--no-intercept --lambda 0 --solver sgd --epochs 6 --step 1e-6 --schedule constant"
    require_stable(steadfit, ["1 0:1\n" + rest, "1 1:1\n" + rest], *run.split(), mask, 0.5)


def test_a_column_stays_when_it_becomes_constant(steadfit):
    texts = [f"a,c,y\n1,{cell},1\n" + "1,5,1\n-1,5,0\n" * 200 for cell in (5, 6)]
    require_stable(steadfit, texts, "--target", "y", "--lambda", 1)


def test_a_new_feature_has_a_factor_of_one(steadfit):
    rest = "1 1:1\n-1 1:-1\n" * 20
    run = ("--no-intercept", "--lambda", 1, "--penalty-factors", "1=100")
    require_stable(steadfit, ["1 1:1\n" + rest, "1 2:1\n" + rest], *run)


ROWS = "1 1:1 2:0.5\n-1 1:-1 2:0.2\n" * 2000


@pytest.mark.parametrize(
    ("options", "least"),
    [("0.5,3", 0.5), ("50,30", 1), ("50,30 --no-intercept", 30), ("2=0.01", 0.01)],
)
def test_the_least_factor_multiplies_lambda(steadfit, options, least):
    run = ("fit", "-", "--certify", 1, "--lambda", 0.01, "--penalty-factors", *options.split())
    found = by_name(steadfit.json(*run, input=ROWS))
    entry = found["rlm-stability"]
    assert entry["exact_minimiser"] == pytest.approx(2 / (0.01 * least * 4000))
    assert 1 < entry["value"] / entry["exact_minimiser"] < 1.006
    assert (entry["status"], found["rlm-smooth"]["status"]) == ("proven", "none")


@pytest.mark.parametrize(
    ("options", "reason"), [("--penalty-factors 2=0", "factor of 0"), ("--l1 auto", "path")]
)
def test_penalties_without_a_bound_are_refused(steadfit, options, reason):
    run = ("fit", "-", "--certify", 1, "--lambda", 1, *options.split())
    assert reason in steadfit.refuses(*run, input=ROWS, status=2)


def test_a_tuned_l1_is_a_look_at_the_data(steadfit):
    run = ("fit", "-", "--no-intercept", "--lambda", 1, "--l1", "auto", "--path-points", 4)
    entry = by_name(steadfit.json(*run, input=ROWS))["rlm-stability"]
    assert entry["status"] == "conditional"
    assert any("tuned" in assumption for assumption in entry["assumptions"])


def test_a_statement_names_what_it_leaves_out(steadfit):
    text = "x,y\n" + "0.5,90.5\n-0.5,-90.5\n0.1,3.5\n" * 3
    run = ("fit", "-", "--target", "y", "--loss", "squared", "--no-intercept", "--lambda", 1)
    certified = steadfit.json(*run, "--certify", 1, "--target-bound", 2, input=text)
    entry = by_name(certified)["gap-mcdiarmid"]
    assert entry["statement"].endswith("with every target clipped to size 2")
    assert any("no gaps" in assumption for assumption in entry["assumptions"])
    assert "clipped" not in by_name(steadfit.json(*run, input=text))["gap-mcdiarmid"]["statement"]
