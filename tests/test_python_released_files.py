"""Python loads the models that a release saved, and saves them again without changing them."""

import pickle
from pathlib import Path

import pandas as pd
import pytest
from steadfit import load
from test_released_files import cases, expect_results


@cases("models")
def test_saving_again_changes_no_prediction(steadfit, tmp_path, saved, expected):
    load(f"{saved}.model").save(tmp_path / "again")
    expect_results(steadfit, "again", saved, expected)


@cases("python")
def test_an_estimator_predicts_as_it_did(saved, expected):
    rows = expected["rows"]
    rows = pd.DataFrame(rows).astype({"code": "category"}) if isinstance(rows, dict) else rows
    loaded = load(f"{saved}.model")
    for model in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert model.predict(rows).tolist() == expected["predictions"]
        assert model.decision_function(rows) == pytest.approx(expected["scores"], rel=1e-12)


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_a_level_that_the_release_rounded_is_still_found(dtype):
    """The release fitted targets 0, 1 and 2 to these three levels, and saved them as float64."""
    model = load(Path(__file__).parent / "fixtures" / "version-1-long-levels.model")
    rows = pd.DataFrame({"v": [1234567890123456789 + k * 10**18 for k in range(3)]}, dtype=dtype)
    assert model.predict(rows) == pytest.approx([0, 1, 2], abs=1e-5)
