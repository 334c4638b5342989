"""Python loads the models that a release saved, and saves them again without changing them."""

import pickle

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
