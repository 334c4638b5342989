"""The audit command: its files, and the rows that it names."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from tables import LOSSES, make_problem, write_csv, write_libsvm

FASHION = Path("/usr/share/datasets/fashion-mnist")


def read_rows(folder):
    with (folder / "rows.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("loss", LOSSES)
def test_it_saves_the_model_that_fit_does_and_its_intervals(steadfit, tmp_path, loss):
    data = write_libsvm(tmp_path / "data", *make_problem(loss, 80, 4))
    options = (data, "--loss", loss, "--lambda", 0.02)
    steadfit.run("fit", *options, "-o", "fitted")
    experiments = ("--bootstrap", 5, "--replace", 5, "--rows", "rows.csv", "-v")
    shown = steadfit.run("audit", *options, *experiments, "-o", "audited").stdout
    audited, fitted = (json.loads((tmp_path / name).read_text()) for name in ("audited", "fitted"))
    assert audited["conformal_quantiles"]
    del audited["training"]["interval"], audited["checksum"], fitted["checksum"]
    assert {key: audited[key] for key in audited if not key.startswith("conformal")} == fitted
    assert all(title in shown for title in ("Columns", "Rows", "Resampled", "Swapped"))
    assert "n/a" not in shown
    needed = {"row", "target", "score", "loo_score", "loo_loss", "leverage", "influence"}
    assert needed <= read_rows(tmp_path)[0].keys()


def test_rows_and_moves_match_refits_of_ridge(steadfit, tmp_path):
    x, y = make_problem("squared", 50, 3)
    y[17] += 9
    options = ("--target", "y", "--lambda", 0.1, "--scale", "none", "--rows", "rows.csv")
    report = steadfit.json("audit", write_csv(tmp_path / "data.csv", x, y), *options)
    z = np.column_stack([x, np.ones(50)])

    def fit(kept):
        return np.linalg.solve(z[kept].T @ z[kept] + np.diag([5, 5, 5, 0]), z[kept].T @ y[kept])

    whole = fit(np.arange(50))
    refits = np.array([fit(np.arange(50) != i) for i in range(50)])
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["row"].tolist() == (rows["line"] - 1).tolist() == list(range(1, 51))
    assert rows["target"].to_numpy() == pytest.approx(y)
    assert rows["score"].to_numpy() == pytest.approx(z @ whole)
    assert rows["loo_score"].to_numpy() == pytest.approx((z * refits).sum(1))
    for key, column in (("influential", "influence"), ("suspects", "loo_loss")):
        assert [entry["row"] for entry in report[key]] == rows.nlargest(5, column)["row"].tolist()
        assert report[key][0]["line"] == 19
        for entry in report[key]:
            without = refits[entry["row"] - 1]
            most = np.argmax(abs(without - whole)[:3] * x.std(0))
            assert entry["moves"]["feature"] == f"x{most}"
            assert entry["moves"]["without"] == pytest.approx(without[most])
    effects = [entry["effect"] for entry in report["coefficients"]]
    assert effects == pytest.approx(sorted(whole[:3] * x.std(0), key=abs, reverse=True))


def test_users_text_stays_text(steadfit, tmp_path):
    ids = ["=1+1", 'a,"b"', "two\nlines", "\x1b[2J", *(f"p{i}" for i in range(8))]
    with (tmp_path / "data.csv").open("w", newline="") as file:
        lines = ([name, i % 5, ["@a", "=b", "c"][i % 3]] for i, name in enumerate(ids))
        csv.writer(file).writerows([["who", "=x", "y"], *lines])
    options = ("--target", "y", "--id", "who", "--lambda", 0.1)
    files = ("--rows", "rows.csv", "--coefficients", "coefficients.csv", "-o", "model")
    assert "\x1b" not in steadfit.run("audit", "data.csv", *options, *files).stdout
    rows = read_rows(tmp_path)
    assert [row["id"] for row in rows] == ["'=1+1", *ids[1:]]
    assert [row["line"] for row in rows[:4]] == ["2", "3", "4", "6"]
    assert [row["target"] for row in rows[:3]] == ["'@a", "'=b", "c"]
    assert rows[0]["score"] == rows[0]["score_@a"]
    coefficients = pd.read_csv(tmp_path / "coefficients.csv")
    assert coefficients["feature"].tolist() == ["'=x"] * 3 + ["(intercept)"] * 3
    assert "p3" not in (tmp_path / "model").read_text()


def test_a_row_that_takes_no_part_keeps_its_line(steadfit, tmp_path):
    lines = [f"r{i},{i % 7},{'ab'[i % 2]},1" for i in range(12)]
    lines[3], lines[5] = "r3,3,,1", "r5,5,unseen,0"
    (tmp_path / "data.csv").write_text("\n".join(["who,x,y,w", *lines]))
    options = ("--target", "y", "--id", "who", "--weight", "w", "--lambda", 0.1, "--bootstrap", 5)
    report = steadfit.json("audit", "data.csv", *options, "--rows", "rows.csv")
    rows = read_rows(tmp_path)
    assert [row["id"] for row in rows] == [f"r{i}" for i in range(12)]
    assert {key for key, cell in rows[3].items() if cell} == {"row", "id", "line"}
    assert rows[5]["target"] == rows[5]["loo_loss"] == ""
    assert float(rows[5]["score"]) == pytest.approx(float(rows[5]["loo_score"]), rel=1e-3)
    for entry in report["suspects"] + report["influential"]:
        assert entry["id"] == f"r{entry['row'] - 1}" not in ("r3", "r5")


def test_no_output_overwrites_another_file_of_the_run(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 30, 2))
    steadfit.run("fit", data, "--lambda", 0.1, "--solver", "sgd", "-o", "model")
    for outputs, message in (
        (("--rows", data), "also an input"),
        (("--resume", "model", "--rows", "model"), "also an input"),
        (("-o", "new", "--rows", "./new"), "the same file"),
        (("-o", "model", "--coefficients", "./model"), "the same file"),
    ):
        assert message in steadfit.refuses("audit", data, *outputs, status=2)
    assert "not an option of fit" in steadfit.refuses("fit", data, "--bootstrap", 5, status=2)


def test_a_failed_audit_leaves_its_files_alone(steadfit, tmp_path):
    data = write_libsvm(tmp_path / "data", *make_problem("logistic", 200, 5))
    (tmp_path / "rows.csv").write_text("old")
    steadfit.refuses("audit", data, "--lambda", 1e-4, "--max-passes", 1, "--rows", "rows.csv")
    assert (tmp_path / "rows.csv").read_text() == "old"


@pytest.mark.release_only
@pytest.mark.skipif(not FASHION.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_flipped_fashion_labels_are_found(steadfit, tmp_path):
    def read(name, header):
        content = gzip.decompress((FASHION / f"train-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    flipped = np.random.default_rng(0).random(60_000) < 0.05
    tops = np.isin(read("labels-idx1", 8), (0, 2, 4, 6)) ^ flipped
    cells = np.array([b"%3d," % level for level in range(256)])
    table = cells[np.column_stack([tops, read("images-idx3", 16).reshape(-1, 784)])].view(np.uint8)
    table[:, -1] = ord("\n")
    header = ",".join(["y", *(f"p{j}" for j in range(784))]).encode() + b"\n"
    options = ("--target", "y", "--scale", "none", "--lambda", 1e-3 * 255**2, "--rows", "rows.csv")
    report = steadfit.json("audit", "-", *options, input=header + table.tobytes())
    found = roc_auc_score(flipped, pd.read_csv(tmp_path / "rows.csv")["loo_loss"])
    assert found >= 0.98
    assert all(flipped[entry["row"] - 1] for entry in report["suspects"])
