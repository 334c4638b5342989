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
