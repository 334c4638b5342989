"""A category with thousands of rare levels."""

import numpy as np
import pandas as pd


def test_an_audit_probes_rather_than_inverts_a_huge_hessian(steadfit, tmp_path):
    random = np.random.default_rng(0)
    levels, rows = 9000, 20_000
    level = np.r_[np.arange(levels), random.integers(levels, size=rows - levels)]
    signal = random.normal(size=levels)[level] + random.normal(size=rows)
    table = pd.DataFrame({"user": [f"u{k}" for k in level], "y": signal > 0})
    table.to_csv(tmp_path / "data.csv", index=False)
    options = ["--target", "y", "--lambda", 1e-4, "--bootstrap", 0]
    report = steadfit.json("audit", tmp_path / "data.csv", *options)
    assert report["columns"] == levels
    assert "randomised leverages" in report["loo"]["how"]
    assert report["loo"]["has_skill"]
