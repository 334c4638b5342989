"""What --certify enforces and refuses, and how each look at the data changes a status."""

import json

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import LogisticRegression, Ridge

N = 40
RNG = np.random.default_rng(1)
X = RNG.normal(size=(N, 3)) * RNG.choice([0.1, 3], size=(N, 1))
X[::3, 1] = 0
NUMBERS = X @ [1, -1, 0.5] + 1
SIGNS = np.where(NUMBERS + RNG.normal(size=N) > 1, 1, -1)


def shrunk(rows, norm):
    return rows * np.minimum(1, norm / np.linalg.norm(rows, axis=1, keepdims=True))


def by_name(report):
    return {entry["name"]: entry for entry in report["guarantees"]}


@pytest.fixture(autouse=True)
def files(tmp_path):
    dump_svmlight_file(X, SIGNS, str(tmp_path / "signs"), zero_based=False)
    dump_svmlight_file(X, NUMBERS, str(tmp_path / "numbers"), zero_based=False)
    dump_svmlight_file(X, np.arange(N) % 3, str(tmp_path / "three"), zero_based=False)
    table = np.column_stack([X, SIGNS, 1 + np.arange(N) % 2])
    np.savetxt(tmp_path / "table", table, delimiter=",", header="a,b,c,y,w", comments="")
    lines = [f"{x[0]},{'pq'[i % 2]},{y}" for i, (x, y) in enumerate(zip(X, SIGNS, strict=True))]
    (tmp_path / "words").write_text("\n".join(["a,b,y", *lines]))


@pytest.mark.parametrize("source", ["signs", "table --target y --ignore w"])
@pytest.mark.parametrize("intercept", [True, False])
def test_rows_are_scaled_in_training_and_prediction(steadfit, source, intercept):
    options = f"{source} --certify 1.5 --lambda 0.1 --tol 1e-12 -o model"
    report = steadfit.json("fit", *options.split(), *["--no-intercept"] * (not intercept))
    raw = np.column_stack([X, np.full(N, intercept)])
    rows = shrunk(raw, 1.5)
    peer = LogisticRegression(C=1 / (0.1 * N), fit_intercept=False, tol=1e-12).fit(rows, SIGNS)
    model = steadfit.json("show", "model")
    assert [*model["weights"], model["intercept"]] == pytest.approx(peer.coef_[0], abs=1e-5)
    assert report["intercept"] == intercept
    assert report["certify"]["shrunk_rows"] == np.sum(np.linalg.norm(raw, axis=1) > 1.5)
    assert by_name(report)["rlm-stability"]["status"] == "proven"
    data = source.split()[0]
    scores = steadfit.json("predict", "model", data)["scores"]
    assert np.ravel(scores) == pytest.approx(peer.decision_function(rows), abs=1e-5)
    assert steadfit.json("eval", "model", data)["loss"] == pytest.approx(report["train"]["loss"])


def test_rows_of_ones_get_their_intercept(steadfit):
    text, rows = "1 1:1 9:1\n-1 2:1\n1\n", np.zeros((3, 10))
    rows[0, [0, 8]] = rows[1, 1] = rows[:, 9] = 1
    for norm in (1.5, 2):
        steadfit.run(
            "fit", "-", "--certify", norm, "--lambda", 1, "--tol", 1e-12, "-o", "m", input=text
        )
        peer = LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-12)
        peer.fit(shrunk(rows, norm), [1, -1, 1])
        model = steadfit.json("show", "m")
        assert [*model["weights"], model["intercept"]] == pytest.approx(peer.coef_[0], abs=1e-5)


def test_targets_are_clipped(steadfit):
    options = "numbers --certify 2 --target-bound 1.5 --lambda 0.1 -o model"
    report = steadfit.json("fit", *options.split())
    rows = shrunk(np.column_stack([X, np.ones(N)]), 2)
    peer = Ridge(alpha=0.1 * N, fit_intercept=False).fit(rows, NUMBERS.clip(-1.5, 1.5))
    model = steadfit.json("show", "model")
    assert [*model["weights"], model["intercept"]] == pytest.approx(peer.coef_, abs=1e-6)
    assert report["certify"]["clipped_targets"] == np.sum(abs(NUMBERS) > 1.5)


def test_a_feature_that_training_lacked_counts_in_a_rows_length(steadfit):
    """Otherwise one training row, by mentioning it, could change a score without limit."""
    steadfit.run("fit", "signs", "--certify", 1, "--lambda", 0.1, "--no-intercept", "-o", "model")
    scores = steadfit.json("predict", "model", "-", input="1 1:3\n1 1:3 7:4\n")["scores"]
    assert np.ravel(scores)[1] == pytest.approx(0.6 * np.ravel(scores)[0])


@pytest.mark.parametrize("limit", [None, {"norm": 2, "counts_intercept": True}, {"norm": -1}])
def test_a_model_cannot_lose_its_row_limit(steadfit, tmp_path, limit):
    steadfit.run("fit", "signs", "--certify", 1, "--lambda", 0.1, "-o", "model")
    model = json.loads((tmp_path / "model").read_text())
    del model["row_limit"]
    (tmp_path / "model").write_text(json.dumps(model | ({"row_limit": limit} if limit else {})))
    assert "damaged" in steadfit.refuses("predict", "model", "signs")


def test_declared_classes_need_not_occur(steadfit):
    run = ("fit", "three", "--certify", 1, "--lambda", 0.1, "--classes")
    report = steadfit.json(*run, "10, 2,1,0")
    assert report["classes"] == ["0", "1", "2", "10"]
    assert by_name(report)["rlm-stability"]["status"] == "proven"
    assert "'2' is not one of" in steadfit.refuses(*run, "0,1,3")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("table --target y --weight w", "weights"),
        ("table --target y --group w", "independent"),
        ("signs --class-weight balanced", "weights"),
        ("signs --scale standard", "learns from the data"),
        ("signs --lambda 0", "lambda = 0"),
        ("numbers", "--target-bound"),
        ("numbers --loss huber --target-bound 1", "--huber-k"),
        ("three", "--classes"),
        ("three --classes 0,,1", "empty name"),
        ("three --classes 0 --loss softmax", "only one class"),
        ("signs --target-bound 1", "regression"),
        ("signs --stop-by-bound", "--solver"),
        ("signs --solver sgd --validation signs", "--validation"),
        ("signs --solver sgd --precondition on", "--precondition"),
        ("signs --solver sgd --clip 1 --clipping drop", "dropping"),
        ("signs --solver sgd --loss hinge --gradient-dropout 0.1", "not smooth"),
        ("signs --solver sgd --loss hinge --step 11", "1 / lambda"),
    ],
)
def test_what_cannot_be_certified_is_refused(steadfit, options, reason):
    run = ("fit", "--certify", 1, "--lambda", 0.1, *options.split())
    assert reason in steadfit.refuses(*run, status=2)


def test_the_bound_has_no_standard_error(steadfit):
    assert "--one-se" in steadfit.refuses("fit", "signs", "--certify", 1, "--one-se", status=2)


def test_a_certified_run_cannot_be_resumed(steadfit):
    run = ("fit", "signs", "--solver", "sgd", "--epochs", 1)
    steadfit.run(*run, "--certify", 1, "--lambda", 0.1, "-o", "model")
    assert "--resume" in steadfit.refuses(*run, "--resume", "model", status=2)


@pytest.mark.parametrize("option", ["--target-bound=1", "--stop-by-bound"])
def test_declarations_need_certify(steadfit, option):
    assert "needs --certify" in steadfit.refuses("fit", "three", "--lambda", 1, option, status=2)


def test_declared_classes_are_no_look_at_the_data(steadfit):
    report = steadfit.json("fit", "three", "--lambda", 1, "--no-intercept", "--classes", "0,1,2")
    (remedy,) = by_name(report)["rlm-stability"]["remedies"]
    assert "--certify R" in remedy


SGD = "--solver sgd --epochs 3 --precondition off"


@pytest.mark.parametrize(
    ("options", "status", "words", "margin"),
    [
        ("signs --certify 1", "proven", "independent", "proven"),
        (f"signs --certify 1 {SGD}", "proven", "independent", "proven"),
        ("signs --certify 1 --solver gd --loss hinge", "proven", "independent", "proven"),
        ("signs --no-intercept", "conditional", "R = ", "proven"),
        ("signs --no-intercept --scale standard", "conditional", "scales", "proven"),
        ("signs --no-intercept --lambda auto", "conditional", "tuned", "proven"),
        ("numbers --no-intercept", "conditional", "Y = ", None),
        ("numbers --no-intercept --loss huber", "conditional", "Huber", None),
        ("three --no-intercept", "conditional", "other class", None),
        ("words --target y --certify 1", "conditional", "encoding", "conditional"),
        ("table --target y --group w --no-intercept", "conditional", "group", "conditional"),
        (f"signs {SGD}", "conditional", "step size", "proven"),
        (f"signs {SGD} --step 0.1 --validation signs", "conditional", "last epoch", "proven"),
        (f"signs {SGD} --step 0.1 --scale standard", "conditional", "centres", "proven"),
        (f"numbers {SGD}", "conditional", "start", None),
        ("signs", "none", "intercept", "proven"),
        ("signs --no-intercept --lambda 0", "none", "lambda > 0", "proven"),
        ("signs --solver sgd --precondition on", "none", "step of its own", "proven"),
        (f"signs {SGD} --clip 1 --clipping drop", "none", "dropping", "proven"),
        ("table --target y --weight w --no-intercept", "none", "weights", "none"),
        (f"table --target y --count w {SGD}", "none", "weights", "none"),
    ],
)
def test_each_look_at_the_data_shows(steadfit, options, status, words, margin):
    found = by_name(steadfit.json("fit", "--lambda", 0.1, *options.split()))
    stability = found["sgd-stability" if "--solver" in options else "rlm-stability"]
    assert words in " ".join([*stability["assumptions"], stability.get("reason", "")])
    assert bool(stability.get("remedies")) == (status == "conditional")
    for entry in (stability, found["expected-gap"], found["gap-mcdiarmid"], found["gap-moments"]):
        assert entry["status"] == status
    assert found.get("margin-bound", {}).get("status") == margin


def test_a_certified_step_ignores_the_data(steadfit):
    run = ("--certify", 5, "--lambda", 0.1, "--solver", "sgd", "--epochs", 2, "--batch", 4)
    first = steadfit.json("fit", "signs", *run)
    second = steadfit.json("fit", "-", *run, input="1 1:0.01\n-1 9:0.02\n" * (N // 2))
    assert by_name(first)["sgd-stability"] == by_name(second)["sgd-stability"]
    assert first["solver"]["step"] == second["solver"]["step"]


@pytest.mark.parametrize("loss", ["squared", "huber --huber-k 1"])
def test_a_certified_regressions_bound_ignores_the_data(steadfit, loss):
    run = f"--certify 5 --target-bound 9 --lambda 1000 --tol 1e-15 --loss {loss}".split()
    first = steadfit.json("fit", "numbers", *run)
    second = steadfit.json("fit", "-", *run, input="90 1:1\n-90 9:2\n" * (N // 2))
    assert by_name(first)["rlm-stability"] == by_name(second)["rlm-stability"]


def test_the_lasso_needs_the_l2_penalty_too(steadfit):
    run = ("fit", "signs", "--no-intercept", "--l1", 0.01)
    assert "lasso alone" in by_name(steadfit.json(*run))["rlm-stability"]["reason"]
    found = by_name(steadfit.json(*run, "--certify", 1, "--lambda", 5))
    assert (found["rlm-stability"]["status"], found["rlm-smooth"]["status"]) == ("proven", "none")


def test_guarantees_can_be_left_out(steadfit):
    run = ("fit", "signs", "--lambda", 0.1, "--solver", "sgd", "--step", 0.1)
    plain, bare = steadfit.json(*run), steadfit.json(*run, "--no-guarantees")
    assert (bare["guarantees"], bare["objective"]) == ([], plain["objective"])


def test_the_terminal_shows_a_few_lines_and_all_on_request(steadfit):
    def shown(*arguments, **options):
        return " ".join(steadfit.run(*arguments, **options).stdout.split())

    run = ("fit", "-", "--no-intercept", "--lambda", 1e-3, "-o", "model")
    rows = "1 1:1\n-1 1:-1\n" * 200
    brief = shown(*run, input=rows)
    assert "Proven with probability 95%, the error rate on new rows is at most" in brief
    assert "replacing one training row" not in brief  # that bound is vacuous here
    assert "gap-moments" not in brief
    names = by_name(steadfit.json("show", "model")["training"])
    for full in (shown(*run, "--explain", input=rows), shown("show", "model", "--explain")):
        assert all(f"Guarantee {name}" in full for name in names)
        assert "rlm-stability, conditional but vacuous" in full
        assert "to prove it: give --certify R" in full
    assert "training loss gamma gap bound" in shown("fit", "signs", "--certify", 1, "--explain")
