"""Inputs that other tools got wrong, and inputs past the limits."""

import ctypes
import json
import resource
import subprocess
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(50, 3)).round(3)
SIGNS = X @ [1, -1, 0.5] + RANDOM.normal(size=50) > 0


def libsvm(labels, x=X, first=1, order=1):
    entries = [[f"{j + first}:{v}" for j, v in enumerate(row)][::order] for row in x]
    return "".join(
        f"{y} {' '.join(row)} # note\n\n" for y, row in zip(labels, entries, strict=True)
    )


def fitted(steadfit, text, *options):
    steadfit.run("fit", "-", "--lambda", 0.1, "--tol", 1e-12, *options, "-o", "m", input=text)
    return steadfit.json("show", "m")


@pytest.mark.parametrize("first", [0, 1])
def test_the_base_and_the_width_come_from_the_model(steadfit, first):
    model = fitted(steadfit, libsvm(SIGNS * 1, first=first, order=-1))
    peer = LogisticRegression(C=1 / 5, tol=1e-10).fit(X, SIGNS)
    assert_allclose(model["weights"], peer.coef_[0], atol=1e-5)
    for text, row in [
        (f"{first + 1}:2", [0, 2, 0]),
        (f"{first + 2}:1 9:5", [0, 0, 1]),
        ("", [0] * 3),
    ]:
        scores = steadfit.json("predict", "m", "-", input=f"1 {text}\n")["scores"]
        assert_allclose(scores, peer.decision_function([row]), atol=1e-5)


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [
        ("0", "1", "1"),
        ("1", "2", "2"),
        ("-1", "+1", "1"),
        ("0.0", "1.0", "1"),
        ("no", "yes", "yes"),
    ],
)
def test_labels_keep_their_signs_in_any_order(steadfit, low, high, shown):
    peer = LogisticRegression(C=1 / 5, tol=1e-10).fit(X, SIGNS)
    for order in (np.argsort(SIGNS), np.argsort(~SIGNS)):
        labels = np.where(SIGNS[order], high, low)
        rows = (f"{y},{a},{b},{c}\n" for y, (a, b, c) in zip(labels, X[order], strict=True))
        table = "y,a,b,c\n" + "".join(rows)
        for text, options in [(libsvm(labels, X[order]), []), (table, ["--target", "y"])]:
            model = fitted(steadfit, text, "--scale", "none", *options)
            assert_allclose(model["weights"], peer.coef_[0], atol=1e-5)
    assert f"predicts {shown} or" in steadfit.run("fit", "-", "--C", 1, input=libsvm(labels)).stdout


@pytest.mark.release_only
@pytest.mark.parametrize("loss", [b"squared", b"logistic"])
def test_a_million_floats_shifted_and_scaled_reach_the_optimum(program_path, loss):
    random = np.random.default_rng(1)
    z = random.normal(size=(10**6, 3))
    x = (z * [1, 1e-6, 1] + [1e6, 0, 0]).astype(np.float32)
    y = (z @ [1, -1, 0.5] + random.logistic(size=len(z)) > 0).astype(float)

    c = ctypes.CDLL(str(program_path.parent / "libsteadfit.so"))
    c.steadfit_options_create.restype = ctypes.c_void_p
    c.steadfit_model_weights.restype = ctypes.POINTER(ctypes.c_double)
    options = ctypes.c_void_p(c.steadfit_options_create())
    for name, value in {b"loss": loss, b"lambda": b"1e-6", b"scale": b"standard"}.items():
        assert c.steadfit_options_set(options, name, value, None) == 0
    data, model = ctypes.c_void_p(), ctypes.c_void_p()
    shape = map(ctypes.c_int64, x.shape)
    assert c.steadfit_data_from_dense(*shape, 1, x.ctypes, None, ctypes.byref(data), None) == 0
    assert c.steadfit_data_set_targets(data, y.ctypes, None) == 0
    assert c.steadfit_fit(data, options, ctypes.byref(model), None, None) == 0
    weights = np.array(c.steadfit_model_weights(model)[:3])
    c.steadfit_model_free(model)
    c.steadfit_data_free(data)
    c.steadfit_options_free(options)

    exact = x.astype(float)
    peer = (
        Ridge(1) if loss == b"squared" else LogisticRegression(solver="newton-cholesky", tol=1e-9)
    )
    peer.fit((exact - exact.mean(axis=0)) / exact.std(axis=0), y)
    assert_allclose(weights * exact.std(axis=0), peer.coef_.ravel(), rtol=2e-3)


def test_constant_columns_with_weights_and_a_column_of_ones(steadfit):
    y = X @ [1, 2, 3] + 7
    weights = np.random.default_rng(2).random(50) * (np.arange(50) > 0)
    rows = zip(y, X[:, 0], weights, strict=True)
    # The first row differs in `c`, but has no weight.
    table = "y,x,w,c,one\n" + "".join(f"{t},{x},{w},{0.1 + (w == 0)},1\n" for t, x, w in rows)
    options = ["--target", "y", "--weight", "w", "--lambda", 0]
    line = np.polyfit(X[:, 0], y, 1, w=np.sqrt(weights))
    for extra, expected in [([], line[:1]), (["--numeric", "c,one"], [line[0], 0, 0])]:
        steadfit.run("fit", "-", *options, *extra, "-o", "m", input=table)
        model = steadfit.json("show", "m")
        assert_allclose([*model["weights"], model["intercept"]], [*expected, line[1]], atol=1e-9)
    steadfit.run("fit", "-", *options, "--no-intercept", "--ignore", "c", "-o", "m", input=table)
    assert_allclose(steadfit.json("show", "m")["weights"], line)


@pytest.mark.parametrize("labels", ["aabb", "aabc"])
def test_separable_data_is_named_and_extreme_scores_give_probabilities(steadfit, labels):
    table = "x,y\n" + "".join(f"{k * k},{label}\n" for k, label in enumerate(labels))
    assert "separable" in steadfit.refuses("fit", "-", "--target", "y", "--lambda", 0, input=table)
    fitted(steadfit, table, "--target", "y")
    chances = steadfit.json("predict", "m", "-", input="x\n-1e150\n1e150\n")["probabilities"]
    assert_allclose(chances, np.eye(len(set(labels)))[[0, -1]], atol=1e-100)


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


CAPPED = {"preexec_fn": cap, "env": {"OMP_NUM_THREADS": "1"}}


@pytest.mark.release_only
def test_sizes_past_the_limits_are_refused_under_a_cap(steadfit, tmp_path):
    assert "limit" in steadfit.refuses("fit", "-", input=f"1 {10**18}:1\n", **CAPPED)
    wide = "y" + ",a" * (1 << 22) + "\n"
    assert "limit" in steadfit.refuses("fit", "-", "--target", "y", input=wide, **CAPPED)
    many = "y\n" + "".join(f"c{k}\n" for k in range(100_001))
    assert "limit" in steadfit.refuses("fit", "-", "--target", "y", input=many, **CAPPED)
    fitted(steadfit, libsvm(SIGNS * 1))
    model = json.loads((tmp_path / "m").read_text())
    (tmp_path / "m").write_text(json.dumps(model | {"features": 10**12}))
    assert "damaged" in steadfit.refuses("show", "m", **CAPPED)


@pytest.mark.release_only
@pytest.mark.parametrize("form", ["entries", "numbers", "long words"])
def test_rows_that_would_fill_the_memory_are_refused(steadfit, form):
    def small_memory():
        resource.setrlimit(resource.RLIMIT_RSS, (2 << 20, 2 << 20))

    options = [] if form == "entries" else ["--target", "y"]
    for rows, status in [(5000, 0), (100_000, 1)]:
        text = {
            "entries": "1 1:1\n0 1:2\n" * (rows // 2),
            "numbers": "x,y\n" + "1,1\n2,0\n" * (rows // 2),
            "long words": "x,z,y\n"
            + "".join(f"{k:w>400},{k % 3},{k % 2}\n" for k in range(rows // 20)),
        }[form]
        result = steadfit.run("fit", "-", "--lambda", 1, *options, input=text, status=status,
                              preexec_fn=small_memory)  # fmt: skip
    assert "three quarters of the memory, which is 2 MiB" in result.stderr


@pytest.mark.release_only
def test_an_endless_compressed_stream_is_refused(steadfit):
    member = zlib.compress((b"1 1:1" + b" " * 3000 + b"\n") * 2000, wbits=31)
    with steadfit.start("fit", "-", stdin=subprocess.PIPE, bufsize=0, **CAPPED) as fit:
        with pytest.raises(BrokenPipeError):  # noqa: PT012
            for _ in range(200):
                fit.stdin.write(member)
        assert fit.wait() == 1
        assert b"unpacks to more than the limit" in fit.stderr.read()
