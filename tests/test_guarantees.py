"""The reported guarantees, against formulas that are written out again here."""

import math

import numpy as np
import pytest
from scipy import optimize, special
from sklearn.datasets import dump_svmlight_file

N, COLUMNS, R, Y, K = 60, 4, 2.0, 1.2, 0.7
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, COLUMNS)) + 0.5
NUMBERS = X @ [1, -1, 0.5, 0] + 0.3 * RNG.normal(size=N)
SIGNS = np.where(NUMBERS > 0, 1, -1)


def huber(r):
    return r * r / 2 if r <= K else K * (r - K / 2)


# For scores up to s: the slope, the curvature, the range, and the loss at 0.
CONSTANTS = {
    "logistic": lambda s: (1, 0.25, s, math.log(2)),
    "hinge": lambda s: (1, math.inf, 1 + s - max(0, 1 - s), 1),
    "squared-hinge": lambda s: (2 * (1 + s), 2, (1 + s) ** 2 - max(0, 1 - s) ** 2, 1),
    "squared": lambda s: (s + Y, 1, (s + Y) ** 2 / 2, Y * Y / 2),
    "huber": lambda s: (K, 1, huber(s + Y), huber(Y)),
    "softmax": lambda s: (math.sqrt(2), 0.5, None, math.log(3)),
}
DECLARED = {
    "squared": ("--target-bound", Y),
    "huber": ("--target-bound", Y, "--huber-k", K),
    "softmax": ("--classes", "0,1,2"),
}


def targets_for(loss):
    if loss == "softmax":
        return np.digitize(NUMBERS, [-0.5, 1])
    return NUMBERS if loss in DECLARED else SIGNS


def by_name(report):
    return {entry["name"]: entry for entry in report["guarantees"]}


@pytest.fixture
def fit(steadfit, tmp_path):
    def run(options, loss="logistic", certify=True, **keywords):
        dump_svmlight_file(X, targets_for(loss), str(tmp_path / "data"), zero_based=False)
        enforced = ("--certify", R, *DECLARED.get(loss, ())) if certify else ()
        return steadfit.json("fit", "data", "--loss", loss, *enforced, *options.split(), **keywords)

    return run


def mcdiarmid(gammas, spread, delta):
    squares = np.sum((2 * gammas + spread / N) ** 2)
    return gammas.mean() + math.sqrt(math.log(1 / delta) / 2 * squares)


def moments(gamma, spread, delta):
    q = max(2, math.log(1 / delta))
    first = 24 * math.sqrt(2) * gamma * math.ceil(math.log2(N)) * q
    return 2 * gamma + math.e * (first + 4 * spread * math.sqrt(q / N))


# ---- The exact solver


@pytest.mark.parametrize("loss", CONSTANTS)
@pytest.mark.parametrize("penalty", [0.05, 20])
def test_the_exact_solvers_formulas(fit, loss, penalty):
    tolerance, delta = 1e-5, 0.01
    found = by_name(fit(f"--lambda {penalty} --tol {tolerance} --delta {delta}", loss))
    slope, curvature, _, at_zero = CONSTANTS[loss](math.inf)
    norm = min(math.sqrt(at_zero / penalty), slope * R / penalty)
    e = math.sqrt(2 * tolerance * at_zero / (1 - tolerance) / penalty)
    slope, _, spread, _ = CONSTANTS[loss](R * (norm + e))
    rho, beta = slope * R, curvature * R * R
    gamma = 2 * rho**2 / (penalty * N) + 2 * rho * e
    exact = 2 * (CONSTANTS[loss](R * norm)[0] * R) ** 2 / (penalty * N)
    spread = spread or found["rlm-stability"]["constants"]["range"]
    epsilon = 100 * beta / (penalty * N)
    expected = {
        "rlm-stability": gamma,
        "rlm-oracle": gamma,
        "expected-gap": gamma,
        "rlm-smooth": 96 * beta / (penalty * N) * at_zero + 2 * rho * e
        if penalty >= 4 * beta / N
        else None,
        "rlm-smooth-oracle": epsilon + 2 * rho * e if epsilon < 1 and at_zero <= 1 else None,
        "gap-mcdiarmid": mcdiarmid(np.full(N, gamma), spread, delta),
        "gap-moments": moments(gamma, spread, delta),
    }
    for name, value in expected.items():
        assert found[name]["value"] == pytest.approx(value), name
        assert found[name]["status"] == ("none" if value is None else "proven")
        assert found[name]["vacuous"] == (value is not None and value >= min(spread, at_zero))
    assert found["rlm-stability"]["exact_minimiser"] == pytest.approx(exact)
    if expected["rlm-smooth-oracle"]:
        rival = found["rlm-smooth-oracle"]["rival_norm"]
        assert penalty == pytest.approx(2 * epsilon / (3 * rival**2))
        assert 150 * beta * rival**2 / epsilon**2 == pytest.approx(N)


def test_the_range_of_softmax_covers_every_score(fit):
    constants = by_name(fit("--lambda 1", "softmax"))["rlm-stability"]["constants"]
    scores = RNG.normal(size=(20000, 3))
    scores *= R * constants["weight_norm"] / np.linalg.norm(scores, axis=1, keepdims=True)
    spread = np.ptp(special.logsumexp(scores, axis=1) - scores[:, 0])
    assert 0.75 * constants["range"] < spread <= constants["range"]


def test_the_smooth_bound_starts_at_four_beta_over_n(fit):
    edge = 4 * (R * R / 4) / N
    assert by_name(fit(f"--lambda {0.99 * edge}"))["rlm-smooth"]["status"] == "none"
    assert by_name(fit(f"--lambda {1.01 * edge}"))["rlm-smooth"]["factor"] == pytest.approx(
        24 / 1.01
    )


@pytest.mark.parametrize("loss", CONSTANTS)
def test_a_certified_fit_leaves_little_slack(fit, loss):
    entry = by_name(fit("--lambda 0.1", loss))["rlm-stability"]
    assert 1 < entry["value"] / entry["exact_minimiser"] < 1.011


# ---- The recurrence


def reference_distances(steps, weights, batch, expansion, longest):
    """Row by row and forwards, in the file's order. weights[0] is the start's."""
    batches = [range(first, min(first + batch, N)) for first in range(0, N, batch)]
    iterate, total = np.zeros(N), np.zeros(N)
    for t, step in enumerate(steps):
        rows = batches[t % len(batches)]
        iterate *= expansion(step)
        iterate[rows] += 2 * step * longest / len(rows)
        total += weights[t + 1] * iterate
    return total / sum(weights)


BETA, L2 = R * R / 4, 0.3


def convex(beta):
    return lambda a: max(abs(1 - a * L2), abs(1 - a * (L2 + beta)))


def any_smooth(beta):
    return lambda a: abs(1 - a * L2) + a * beta


@pytest.mark.parametrize(
    ("loss", "options", "expansion", "longest"),
    [
        ("logistic", "", convex(BETA), R),
        ("logistic", "--l1 0.1", convex(BETA), R),
        ("logistic", "--clip 0.5", convex(BETA), 0.5),
        ("logistic", "--dropout 0.2", convex(BETA / 0.64), R / 0.8),
        ("logistic", "--proximal", lambda a: 1 / (1 + a * L2), R),
        ("logistic", "--gradient-dropout 0.2", any_smooth(BETA / 0.8), R / 0.8),
        ("logistic", "--clip 0.5 --clipping truncate", any_smooth(BETA), R),
        ("softmax", "", convex(2 * BETA), math.sqrt(2) * R),
        ("softmax", "--clip 0.5", any_smooth(2 * BETA), 0.5),
        ("squared", "--radius 9", convex(R * R), (9 * R + Y) * R),
    ],
)
@pytest.mark.parametrize(("batch", "average"), [(1, "none"), (7, "uniform"), (60, "by-step")])
def test_the_recurrence(fit, loss, options, expansion, longest, batch, average):
    count = 3 * math.ceil(N / batch)
    steps = 0.01 / np.sqrt(np.arange(1, count + 1))
    weights = {"none": [0] * count + [1], "uniform": [0] + [1] * count, "by-step": [*steps, 0]}
    distances = reference_distances(steps, weights[average], batch, expansion, longest)
    found = by_name(
        fit(
            f"--solver sgd --lambda {L2} --step 0.01 --schedule inverse-sqrt --order file "
            f"--epochs 3 --batch {batch} --average {average} {options}",
            loss,
        )
    )
    entry = found["sgd-stability"]
    gammas = CONSTANTS[loss](9 * R)[0] * R * distances
    spread = entry["constants"]["range"]
    assert entry["status"] == "proven"
    assert entry["distance"] == pytest.approx(distances.max())
    assert entry["value"] == pytest.approx(gammas.max())
    assert found["expected-gap"]["value"] == pytest.approx(gammas.mean())
    assert found["gap-mcdiarmid"]["value"] == pytest.approx(mcdiarmid(gammas, spread, 0.05))
    assert found["gap-moments"]["value"] == pytest.approx(moments(gammas.max(), spread, 0.05))


def mean_gamma(fit, options, loss="logistic"):
    return by_name(fit(options, loss))["expected-gap"]["value"]


@pytest.mark.parametrize("order", ["reshuffle", "replacement"])
def test_the_mean_gives_the_textbook_formulas(fit, order):
    run, steps = f"--solver sgd --order {order} --epochs 4", 4 * N
    harmonic = np.sum(0.5 / np.arange(1, steps + 1))
    falling = mean_gamma(fit, f"{run} --lambda 0 --step 0.5 --schedule inverse")
    assert falling == pytest.approx(2 * R**2 * harmonic / N)
    averaged = mean_gamma(
        fit, f"{run} --lambda 0 --step 0.01 --schedule constant --average uniform"
    )
    assert averaged == pytest.approx(0.01 * (steps + 1) * R**2 / N)
    hinge = mean_gamma(fit, f"{run} --lambda 0 --step 0.01 --schedule constant", "hinge")
    assert hinge == pytest.approx(R**2 * 0.01 * (2 * math.sqrt(steps) + 4 * steps / N))


def test_descent_gives_the_textbook_formula(fit):
    found = mean_gamma(fit, "--solver gd --lambda 0 --step 0.5 --epochs 30")
    assert found == pytest.approx(2 * R**2 * 0.5 * 30 / N)


@pytest.mark.parametrize("threads", [1, 2])
def test_decay_bounds_a_run_of_any_length(fit, threads):
    step = 2 / (BETA + 2 * L2)
    run = f"--solver sgd --lambda {L2} --step {step} --schedule constant --epochs 2000"
    assert mean_gamma(fit, f"{run} --threads {threads}") == pytest.approx(2 * R**2 / (L2 * N))


def test_a_ball_caps_an_expanding_run(fit):
    run = "--solver sgd --lambda 0 --step 50 --schedule constant --epochs 30 --radius 0.25"
    for average in ("none", "tail"):
        assert by_name(fit(f"{run} --average {average}"))["sgd-stability"]["distance"] == 0.5


def test_steps_of_one_over_lambda_t(fit, steadfit):
    def weights(options):
        report = fit(f"--lambda {L2} --no-intercept -o model {options}")
        return np.array(steadfit.json("show", "model")["weights"]), report

    best, exact = weights("")
    run = "--solver sgd --schedule strong --order replacement --epochs 2"
    runs = [weights(f"{run} --seed {seed}") for seed in range(8)]
    entry = by_name(runs[0][1])["sgd-convergence"]
    assert entry["value"] == pytest.approx(4 * R**2 / (L2**2 * 2 * N))
    assert entry["objective_gap"] == pytest.approx(2 * (BETA + L2) * R**2 / (L2**2 * 2 * N))
    assert np.mean([np.sum((w - best) ** 2) for w, _ in runs]) <= entry["value"]
    assert np.mean([r["objective"] for _, r in runs]) <= exact["objective"] + entry["objective_gap"]


def test_one_pass(fit):
    diameter = 3
    run = f"--solver sgd --lambda 0 --epochs 1 --radius {diameter / 2} --average by-step"
    found = by_name(fit(f"{run} --schedule constant --step {diameter / (R * math.sqrt(N))}"))
    expected = diameter * R / math.sqrt(N)
    assert found["sgd-one-pass-mean"]["value"] == pytest.approx(expected)
    likely = expected * (1 + math.sqrt(2 * math.log(20)))
    assert found["sgd-one-pass"]["value"] == pytest.approx(likely)

    steps = 0.3 / np.sqrt(np.arange(1, N + 1))
    found = by_name(fit(f"{run} --schedule inverse-sqrt --step 0.3"))
    expected = (diameter**2 + R**2 * np.sum(steps**2)) / (2 * steps.sum())
    assert found["sgd-one-pass-mean"]["value"] == pytest.approx(expected)
    assert found["sgd-one-pass"]["status"] == "none"
    for spoiler in ("--epochs 2", "--order replacement", "--batch 2", "--clip 1", "--lambda 0.1"):
        spoiled = by_name(fit(f"{run} --schedule constant --step 0.1 {spoiler}"))
        assert spoiled["sgd-one-pass"]["status"] == spoiled["sgd-one-pass-mean"]["status"] == "none"


# ---- The margin bound


def margin_bound(rows, w, signs, delta=0.05):
    cosines = signs * (rows @ w) / (np.linalg.norm(w) * np.linalg.norm(rows, axis=1))

    def bound(log_scale):
        scale = math.exp(log_scale)
        q = special.ndtr(-scale * cosines).mean()
        budget = (scale**2 / 2 + math.log(2 * math.sqrt(len(rows)) / delta)) / len(rows)

        def excess(t):
            return special.rel_entr(q, t) + special.rel_entr(1 - q, 1 - t) - budget

        return 2 * optimize.brentq(excess, q, 1 - 1e-15)

    return optimize.minimize_scalar(bound, bounds=(-2, 3), method="bounded").fun


@pytest.mark.parametrize(
    ("options", "cut"),
    [
        ("", 0),
        ("--no-intercept", 0),
        ("--scale standard", 0),
        ("--positive -1 --loss hinge", 0),
        ("--solver sgd --epochs 3", 0),
        (f"--certify {R}", 0),
        ("--loss softmax --scale standard", 0),
        ("--threshold 0.75", math.log(3)),
        ("--threshold 0.75 --no-intercept --loss softmax", math.log(3)),
    ],
)
def test_the_margin_bound_is_on_the_raw_rows(fit, steadfit, options, cut):
    entry = by_name(fit(f"--lambda 0.01 -o model {options}", certify=False))["margin-bound"]
    model = steadfit.json("show", "model")
    w = np.column_stack([np.atleast_2d(model["weights"]), np.atleast_1d(model["intercept"])])
    w = w[1] - w[0] if len(w) == 2 else w[0]
    w[-1] -= cut
    rows = np.column_stack([X, np.full(N, options != "--no-intercept")])
    expected = margin_bound(rows, w, SIGNS * int(model["positive"]))
    assert entry["status"] == "proven"
    assert expected - 1e-9 <= entry["value"] <= expected + 2e-4


def test_margins_of_zero_over_zero(steadfit):
    report = steadfit.json("fit", "-", "--lambda", 1, "--no-intercept", input="1 1:0\n-1 1:0\n" * 9)
    entry = by_name(report)["margin-bound"]
    assert entry["vacuous"]
    assert 1 < entry["value"] < 2


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("name", "penalty", "margin", "gamma"), [("a9a", 1e-4, 0.44, 8.6), ("imdb", 1e-5, 0.64, 8.0)]
)
def test_public_data(steadfit, shared_data, name, penalty, margin, gamma):
    path = shared_data(f"{name}.svm.xz")
    found = by_name(steadfit.json("fit", path, "--lambda", penalty, "--no-intercept"))
    assert found["margin-bound"]["value"] == pytest.approx(margin, abs=0.006)
    assert found["rlm-stability"]["exact_minimiser"] == pytest.approx(gamma, abs=0.02)
    assert found["rlm-stability"]["vacuous"]
    assert not found["margin-bound"]["vacuous"]


# ---- Choosing by the bound


def test_lambda_is_chosen_on_a_fixed_grid_with_delta_shared(fit):
    report = fit("")
    runs, chosen = report["selection"]["runs"], report["selection"]["chosen"]
    unit = R**2 / math.log(2)
    assert [run["lambda"] for run in runs] == pytest.approx(16 * unit / 2.0 ** np.arange(12))
    assert chosen == np.argmin([run["loss"] + run["gap"] for run in runs])
    assert np.all(np.diff([run["loss"] for run in runs]) < 0)
    assert np.all(np.diff([run["gamma"] for run in runs]) > 0)

    alone = fit(f"--lambda {report['lambda']!r} --delta {0.05 / len(runs)!r}")
    assert report["objective"] == pytest.approx(alone["objective"], rel=1e-5)
    found = by_name(report)
    assert found["gap-mcdiarmid"]["value"] == pytest.approx(
        by_name(alone)["gap-mcdiarmid"]["value"]
    )
    assert found["gap-mcdiarmid"]["value"] == runs[chosen]["gap"]
    assert found["gap-mcdiarmid"]["status"] == "proven"
    assert found["expected-gap"]["status"] == found["rlm-stability"]["status"] == "conditional"


@pytest.mark.release_only
def test_many_rows_earn_a_closer_fit(steadfit):
    rows = "1 1:1\n-1 1:-1\n" * 10000
    run = ("fit", "-", "--certify", 1, "--no-intercept")
    report = steadfit.json(*run, input=rows)
    assert 0 < report["selection"]["chosen"] < len(report["selection"]["runs"]) - 1
    assert by_name(report)["gap-mcdiarmid"]["risk"] < 0.65

    run += ("--solver", "sgd", "--lambda", 0, "--step", 2e-5, "--schedule", "constant")
    report = steadfit.json(*run, "--epochs", 50, "--stop-by-bound", input=rows)
    runs, epochs = report["selection"]["runs"], report["solver"]["epochs"]
    assert [run["epochs"] for run in runs] == [1, 2, 4, 8, 16, 32, 50]
    assert 1 < epochs < 50
    assert epochs == min(runs, key=lambda run: run["risk"])["epochs"]
    alone = steadfit.json(*run, "--epochs", epochs, "--delta", 0.05 / 7, input=rows)
    assert alone["objective"] == report["objective"]
    assert by_name(alone)["gap-mcdiarmid"]["risk"] == by_name(report)["gap-mcdiarmid"]["risk"]
