"""Files that a release saved give what they gave then. fixtures/make_release.py made them."""

import json
from pathlib import Path

import numpy as np
import pytest

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("*/results.json"))


def cases(group):
    """Parameters `saved`, a path without its suffix, and `expected`."""
    return pytest.mark.parametrize(
        ("saved", "expected"),
        [
            pytest.param(results.with_name(name), case, id=f"{results.parent.name}-{name}")
            for results in RELEASES
            for name, case in json.loads(results.read_text())[group].items()
        ],
    )


def expect_predictions(found, expected):
    for key, values in expected.items():
        if isinstance(values[0], str):
            assert found[key] == values
        else:
            np.testing.assert_allclose(found[key], values, rtol=1e-12, atol=1e-12)


def expect_results(steadfit, model, saved, expected):
    arguments = (model, f"{saved}.rows", *expected["options"])
    expect_predictions(steadfit.json("predict", *arguments), expected["predict"])
    assert steadfit.json("eval", *arguments)["loss"] == pytest.approx(expected["loss"], rel=1e-10)
    if saved.with_suffix(".like").exists():
        expect_predictions(steadfit.json("predict", model, f"{saved}.like"), expected["predict"])


@cases("models")
def test_a_model_predicts_as_it_did(steadfit, saved, expected):
    expect_results(steadfit, f"{saved}.model", saved, expected)


@pytest.mark.parametrize("results", RELEASES, ids=lambda results: results.parent.name)
def test_a_model_without_quantiles_is_told_how_to_get_intervals(steadfit, results):
    saved = results.with_name("lasso")
    asked = ("predict", f"{saved}.model", f"{saved}.rows", "--interval", 0.9)
    assert "fit it again" in steadfit.refuses(*asked, status=2)


@pytest.mark.parametrize("name", ["sgd", "lasso", "quantile", "softmax"])
@pytest.mark.parametrize("results", RELEASES, ids=lambda results: results.parent.name)
def test_a_model_resumes_with_its_penalty_and_its_clock(steadfit, results, name):
    saved = results.with_name(name)
    before = json.loads(saved.with_suffix(".model").read_text())["training"]
    rows = (f"{saved}.rows", "--solver", "sgd", "--epochs", 1, "--step", 1e-12, "-o", "resumed")
    report = steadfit.json("fit", *rows, "--resume", f"{saved}.model")
    for key in ("loss", "lambda", "l1", "scale", "quantile"):
        assert report.get(key) == before.get(key)
    assert report["solver"]["earlier_epochs"] == before["solver"].get("epochs", 0)
    assert report["solver"]["earlier_steps"] == before["solver"].get("steps", 0)
    weights = [steadfit.json("show", model)["weights"] for model in ("resumed", f"{saved}.model")]
    np.testing.assert_allclose(*weights, atol=1e-9)


@cases("caches")
def test_a_cache_gives_its_model_the_same_rows(steadfit, saved, expected):
    found = steadfit.json("predict", f"{saved}.model", f"{saved}.cache")
    expect_predictions(found, expected["predict"])


@cases("caches")
def test_a_cache_fits_as_it_did(steadfit, saved, expected):
    steadfit.run("fit", f"{saved}.cache", "--lambda", 0.05, "--tol", 1e-12, "-o", "model")
    shown = steadfit.json("show", "model")
    assert shown["features"] == expected["fit"]["features"]
    for key in ("weights", "intercept"):
        np.testing.assert_allclose(shown[key], expected["fit"][key], rtol=1e-4, atol=1e-5)
