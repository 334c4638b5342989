"""steadfit plan: its numbers, and that its commands do what it says."""

import math
import shlex

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

R, B, EPSILON, DELTA = 2, 1.5, 0.3, 0.05
BETA = R * R / 4
PLAN = ("plan", "--row-norm", R, "--weight-norm", B)


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def plans(steadfit, *options):
    return by_name(steadfit.json(*PLAN, "--epsilon", EPSILON, *options)["plans"])


def write_rows(path, count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 2))
    dump_svmlight_file(
        x, np.sign(x[:, 0] + 2 * rng.normal(size=count)), str(path), zero_based=False
    )


def carry_out(steadfit, way):
    words = shlex.split(way["command"])
    assert words[:3] == ["steadfit", "fit", "DATA"]
    return steadfit.json(*words[1:])


def test_the_table_of_rates(steadfit):
    penalty, e = 0.2, EPSILON
    rho, beta = R + penalty * B, BETA + penalty
    lipschitz = math.ceil((B * rho / e) ** 2)
    expected = {
        "gd-lipschitz": (lipschitz, B / (rho * math.sqrt(lipschitz))),
        "gd-strongly-convex": (2 * rho**2 / (penalty * e), 1 / penalty),
        "gd-smooth": (beta * B**2 / (2 * e), 1 / beta),
        "gd-smooth-strongly-convex": (beta / penalty * math.log(beta * B**2 / (2 * e)), 1 / beta),
        "sgd-lipschitz": (lipschitz, B / (rho * math.sqrt(lipschitz))),
        "sgd-strongly-convex": (15 * rho**2 / (penalty * e), 1 / penalty),
        "sgd-smooth": (12 * beta * B**2 / e**2, 1 / (beta * (1 + 3 / e))),
        "sgd-smooth-strongly-convex": (2 * beta * rho**2 / (penalty**2 * e), 1 / penalty),
    }
    found = plans(steadfit, "--lambda", penalty)
    for name, (steps, step) in expected.items():
        way = found[name]["in_expectation"]
        assert way["steps"] == math.ceil(steps - 1e-9), name
        assert way["step"] == pytest.approx(step), name


@pytest.mark.parametrize("name", ["rlm-oracle", "rlm-smooth-oracle", "sgd-one-pass"])
def test_a_plan_earns_its_guarantee(steadfit, tmp_path, name):
    plan = plans(steadfit)[name]
    way = plan["with_high_probability" if name == "sgd-one-pass" else "in_expectation"]
    spread = 1 + math.sqrt(2 * math.log(1 / DELTA))
    rows = {
        "rlm-oracle": 4 * R**2 * B**2,
        "rlm-smooth-oracle": 150 * BETA * B**2,
        "sgd-one-pass": (2 * B * R * spread) ** 2,
    }
    assert way["rows"] == math.ceil(rows[name] / EPSILON**2 - 1e-9)
    write_rows(tmp_path / "DATA", way["rows"])
    entry = by_name(carry_out(steadfit, way)["guarantees"])[name]
    penalty = way["lambda"] * B**2 / 2 if name == "rlm-oracle" else 0
    assert entry["status"] == "proven"
    assert entry["value"] + penalty == pytest.approx(EPSILON, rel=0.003)
    assert entry.get("rival_norm", B) == pytest.approx(B)


@pytest.mark.release_only
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_each_rate_reaches_its_error(steadfit, tmp_path, loss):
    write_rows(tmp_path / "DATA", 50)
    best = steadfit.json("fit", "DATA", "--loss", loss, "--certify", R, "--lambda", 0.5)
    found = plans(steadfit, "--loss", loss, "--lambda", 0.5, "--rows", 50, "--epsilon", 0.01)
    rates = [plan for plan in found.values() if plan.get("about") == "training rows"]
    assert len(rates) == (8 if loss == "logistic" else 4)
    assert best["objective"] < (math.log(2) if loss == "logistic" else 1) - 0.01
    for plan in rates:
        report = carry_out(steadfit, plan["in_expectation"])
        assert report["solver"]["steps"] >= plan["in_expectation"]["steps"]
        assert report["objective"] <= best["objective"] + 0.01, plan["name"]


def test_high_probability(steadfit):
    found = plans(steadfit)
    runs = math.ceil(math.log2(2 / DELTA))
    for name in ("sgd-lipschitz", "rlm-oracle"):
        way = found[name]["with_high_probability"]
        each = (1 if name == "sgd-lipschitz" else 2) * R * B / math.sqrt(way["rows"])
        norm = B if name == "sgd-lipschitz" else math.sqrt(math.log(2) / way["lambda"])
        choice = R * norm * math.sqrt(2 * math.log(4 * runs / DELTA) / way["validation_rows"])
        assert way["runs"] == runs
        assert 0.99 * EPSILON < 2 * each + choice <= EPSILON * (1 + 1e-12)
    strong = found["sgd-strongly-convex"]
    assert strong["with_high_probability"]["lambda"] == strong["in_expectation"]["lambda"]
    assert found["gd-smooth"]["with_high_probability"]["runs"] == 1

    seeds = plans(steadfit, "--rows", 10)["sgd-lipschitz"]["with_high_probability"]
    assert (seeds["runs"], seeds["steps"]) == (5, round((2 * R * B / EPSILON) ** 2))


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("step", [(), ("--step", 0.001)])
def test_how_long_sgd_may_run(steadfit, tmp_path, loss, step):
    write_rows(tmp_path / "DATA", 100)
    way = steadfit.json(*PLAN, "--loss", loss, "--rows", 100, "--gamma", 0.25, *step)["stability"]

    def gamma(epochs):
        longer = {"command": f"{way['command']} --epochs {epochs}"}
        return by_name(carry_out(steadfit, longer)["guarantees"])["sgd-stability"]["value"]

    assert gamma(way["epochs"]) <= 0.25 * (1 + 1e-12) < gamma(way["epochs"] + 1)
    if loss == "logistic":
        assert way["without_limit"]["lambda"] == pytest.approx(2 * R**2 / (0.25 * 100))


def test_theorems_that_do_not_apply_say_why(steadfit):
    found = plans(steadfit, "--loss", "squared", "--target-bound", 3)
    assert "bounded set" in found["rlm-oracle"]["reason"]
    assert "at most 1" in found["rlm-smooth-oracle"]["reason"]
    assert found["gd-lipschitz"]["in_expectation"]["steps"] == ((R * B + 3) * R * B * 10 / 3) ** 2
    assert "curvature has no bound" in plans(steadfit, "--loss", "hinge")["gd-smooth"]["reason"]
    assert "lambda > 0" in plans(steadfit, "--lambda", 0)["gd-strongly-convex"]["reason"]
    too_long = steadfit.json(*PLAN, "--rows", 9, "--gamma", 1, "--step", 2.1 / BETA)
    assert "2 / beta" in too_long["stability"]["reason"]


def test_the_terminal_prints_whole_commands(steadfit):
    options = ("--epsilon", EPSILON, "--classes", "a b,it's,$c", "--rows", 99, "--gamma", 1)
    command = plans(steadfit, *options)["rlm-oracle"]["in_expectation"]["command"]
    assert "a b,it's,$c" in shlex.split(command)
    assert f"  $ {command}" in steadfit.run(*PLAN, *options).stdout.splitlines()


def test_the_terminal_says_what_a_plan_is_about(steadfit):
    text = steadfit.run(*PLAN, "--epsilon", EPSILON).stdout
    lines = [line.removeprefix("Theorem").strip() for line in text.splitlines()]
    assert "sgd-strongly-convex, on new rows, for the loss plus the penalty" in lines
    assert {"rlm-oracle, on new rows", "sgd-lipschitz, on new rows"} <= set(lines)
    assert not any("more epochs" in line for line in lines)
    assert "more epochs than fit can run" in steadfit.run(*PLAN, "--epsilon", 1e-6).stdout


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ((), "--epsilon"),
        (("--gamma", 1), "--rows"),
        (("--epsilon", 0), "must be a number"),
        (("--epsilon", 1, "--step", 1), "--gamma"),
        (("--epsilon", 1, "--loss", "squared"), "--target-bound"),
        (("--epsilon", 1, "--loss", "softmax"), "--classes"),
    ],
)
def test_an_incomplete_question_is_refused(steadfit, options, reason):
    assert reason in steadfit.refuses(*PLAN, *options, status=2)


@pytest.mark.parametrize("size", [1e-50, 1e50])
def test_extreme_sizes_give_a_report(steadfit, size):
    options = ("--row-norm", size, "--weight-norm", size, "--epsilon", 1e-50)
    assert "gd-smooth" in steadfit.run("plan", *options, "--rows", 1, "--gamma", size).stdout
