"""A category with thousands of rare levels, which makes the Hessian too large to factor."""

import numpy as np
import pandas as pd
import pytest

LEVELS, ROWS = 9000, 20_000


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    level = np.r_[np.arange(LEVELS), random.integers(LEVELS, size=ROWS - LEVELS)]
    signal = random.normal(size=LEVELS)[level] + random.normal(size=ROWS)
    return pd.DataFrame({"user": [f"u{k}" for k in level], "y": np.where(signal > 0, "yes", "no")})


def audit(steadfit, path, table, penalty):
    table.to_csv(path, index=False)
    return steadfit.json("audit", path, "--target", "y", "--lambda", penalty, "--bootstrap", 0)


def test_an_audit_probes_the_leverages(steadfit, tmp_path, table):
    report = audit(steadfit, tmp_path / "data.csv", table, 1e-4)
    assert report["columns"] == LEVELS
    assert "randomised leverages" in report["loo"]["how"]
    assert report["loo"]["has_skill"]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_row_moves_its_own_level_however_slightly(steadfit, tmp_path, table, classes):
    if classes == 3:
        table.loc[::3, "y"] = "maybe"
    report = audit(steadfit, tmp_path / "data.csv", table, 0.1)
    for entry in report["influential"]:
        assert entry["moves"]["feature"] == f"user={table['user'][entry['row'] - 1]}"
        # Under so strong a penalty the move is the row's gradient, of at most 2, over n lambda.
        # Indicators are doubled, so in the data's units it is twice as large again.
        move = abs(entry["moves"]["without"] - entry["moves"]["coefficient"])
        assert 1 < move * ROWS * 0.1 < 4
