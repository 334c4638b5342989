"""Every export, run where it is meant to be, against `predict`."""

import io
import os
import re
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
import runtimes
from conftest import ROOT
from steadfit import Classifier, Regressor, _export, _handles, _native, load

TOWNS = ["Åre", "O'Hare", 'say "hi"', "a\\b %s @#$~??/", "İzmir Port", "*/ --; x"]
ODD = 'it\'s "odd" */ $~@# %s'
SQL = ["sqlite", "duckdb", "postgres"]


def draw(rows, seed):
    random = np.random.default_rng(seed)
    town = random.integers(0, 6, rows)
    x, z = random.normal(size=(2, rows))
    seconds = random.integers(-(10**8), 10**8, rows)
    frame = pd.DataFrame(
        {
            "key": np.arange(rows),
            "x": np.where(random.random(rows) < 0.1, np.nan, x),
            ODD: z,
            "score": random.integers(0, 9, rows),
            "town": np.where(random.random(rows) < 0.1, None, np.array(TOWNS)[town]),
            "code": random.choice([7, 10, 250], rows),
            "flag": random.random(rows) < 0.4,
            "when": pd.to_datetime(seconds * 1000 + 250, unit="ms"),
            "years": random.uniform(0.5, 2, rows),
        }
    )
    frame.loc[random.random(rows) < 0.05, "when"] = pd.NaT
    signal = np.sin(2 * x) + x * z + z * (town % 2) + town / 3 + frame["flag"] + (frame["code"] > 9)
    signal += np.sin(seconds / 86400 * 2 * np.pi) + (seconds // 86400 % 7 == 2) + seconds / 1e8
    signal += np.cos(seconds / 86400 / 365.25 * 2 * np.pi)
    amount = signal + 0.3 * random.normal(size=rows)
    return frame.assign(
        amount=amount,
        count=random.poisson(frame["years"] * np.exp(amount / 3)),
        ill=np.where(amount > 2, "it's bad", "well"),
        grade=[f"g'{k}" for k in np.digitize(amount, np.linspace(-1, 5, 14))],
        three=np.digitize(amount, [1, 3]),
    )


TARGETS = ["amount", "count", "ill", "grade", "three"]
TRAIN, NEW = draw(1500, 0), draw(120, 1)
NEW.loc[:7, "town"] = ["Oslo", "o'_hare.", " O'  HARE", "åre", "ÅRE", "NA", "", "x" * 99]
NEW.loc[8:10, ["code", ODD, "score"]] = [[8, 50, -999], [7, -50, 3], [250, np.nan, 3]]

CASES = {
    "ridge": ("amount",),
    "missing": ("amount", "--missing", "-999,*/ --; x"),
    "verbatim": ("amount", "--verbatim", "town"),
    "lasso": ("amount", "--l1", 0.2),
    "curves": ("amount", "--curves", "auto", "--pairs", "auto"),
    "poisson": ("count", "--loss", "poisson", "--exposure", "years"),
    "offset": ("amount", "--loss", "huber", "--offset", "years"),
    "logistic": ("ill", "--positive", "it's bad", "--threshold", 0.3),
    "hinge": ("ill", "--loss", "hinge", "--lambda", 0.01),
    "two by softmax": ("ill", "--loss", "softmax"),
    "softmax": ("grade", "--lambda", 0.001),
    "softmax with curves": ("three", "--loss", "softmax", "--curves", "x", "--pairs", "x:town"),
    "against the rest": ("three", "--loss", "squared-hinge", "--lambda", 0.01),
    "several": ("amount,ill",),
}


@pytest.fixture(scope="session")
def postgres():
    with runtimes.postgres_server() as run:
        yield run


@pytest.fixture
def run(request, steadfit, tmp_path):
    def run(runtime, frame):
        if runtime == "onnx":
            return runtimes.in_onnxruntime(as_onnx(tmp_path / "m"), frame)
        text = steadfit.run("export", "m", "--to", "c" if runtime == "c" else "sql").stdout
        if runtime == "postgres":
            return request.getfixturevalue("postgres")(text, frame)
        return getattr(runtimes, f"in_{runtime}")(text, frame)

    return run


def as_onnx(path):
    """`load` would refuse a model of both numbers and classes."""
    return _export.export(_handles.Model(_native.model_load(bytes(path))), {"to": "onnx"})


def predictions(steadfit, name):
    return pd.read_csv(io.StringIO(steadfit.run("predict", "m", name).stdout), dtype=str)


def assert_same(got, expected, runtime):
    expected = expected if runtime in SQL else expected.drop(columns="key", errors="ignore")
    assert got.columns.tolist() == expected.columns.tolist()
    for name, cells in expected.items():
        if pd.to_numeric(cells, errors="coerce").isna().any():
            assert got[name].tolist() == cells.tolist(), runtime
        else:
            np.testing.assert_allclose(
                got[name].astype(float), cells.astype(float), 1e-9, 1e-10, err_msg=runtime
            )


def fit(steadfit, tmp_path, target, *options, train=TRAIN):
    others = [name for name in TARGETS if name not in target.split(",")]
    train.drop(columns=others).to_csv(tmp_path / "train.csv", index=False)
    roles = ["--id", "key", "--categorical", "code"]
    steadfit.run("fit", "train.csv", "--target", target, *roles, *options, "-o", "m")


@pytest.mark.parametrize("case", CASES)
def test_an_export_predicts_as_the_model_does(steadfit, tmp_path, run, case):
    fit(steadfit, tmp_path, *CASES[case])
    new = NEW.drop(columns=TARGETS)
    new.to_csv(tmp_path / "new.csv", index=False)
    expected = predictions(steadfit, "new.csv")
    if case == "curves":
        terms = str(steadfit.json("show", "m")["terms"])
        assert all(kind in terms for kind in ("weekday", "hour", "season", "levels"))
    for runtime in [*SQL, "c", "onnx"]:
        assert_same(run(runtime, new), expected, runtime)


def test_sql_reads_dates_in_any_zone_and_numbers_of_any_type(steadfit, tmp_path, run):
    fit(steadfit, tmp_path, *CASES["curves"])
    new = NEW.drop(columns=TARGETS).astype({"code": float})
    days = ["2200-03-01", "2000-02-29", "2100-01-31", "1969-12-31"]
    new.loc[:3, "when"] = pd.to_datetime(days)
    new["when"] = new["when"].dt.tz_localize("-03:30")
    new.to_csv(tmp_path / "new.csv", index=False)
    expected = predictions(steadfit, "new.csv")
    for runtime in SQL:
        assert_same(run(runtime, new), expected, runtime)
    as_imported = pd.read_csv(tmp_path / "new.csv", dtype=str, keep_default_na=False)
    assert_same(run("sqlite", as_imported), expected, "sqlite")


def test_sqlite_predicts_nothing_from_a_cell_that_it_cannot_read(steadfit, tmp_path, run):
    fit(steadfit, tmp_path, "grade", "--lambda", 0.01)
    new = NEW[20:25].astype({"x": str, "when": str}).reset_index(drop=True)
    new.loc[0, "x"] = "$12"
    new.loc[1:3, "when"] = ["31/01/2024", "2020-13-01", "2020-01-31 9:30:00"]
    results = run("sqlite", new).drop(columns="key").isna()
    assert results.all(axis=1).tolist() == results.any(axis=1).tolist() == [1, 1, 1, 1, 0]
    with pytest.raises(Exception, match="no such column"):
        run("sqlite", new.drop(columns="town"))


@pytest.mark.parametrize("options", [["--l1", 0.05], ["--certify", 2, "--lambda", 0.1]])
def test_a_model_of_numbered_features_takes_them_in_order(steadfit, tmp_path, run, options):
    x = np.random.default_rng(0).normal(size=(200, 5))
    lines = [
        f"{int(row[0] + row[3] > row[1] / 9)} " + " ".join(f"{j}:{v}" for j, v in enumerate(row, 1))
        for row in x
    ]
    (tmp_path / "rows.svm").write_text("\n".join(lines))
    steadfit.run("fit", "rows.svm", *options, "-o", "m")
    for runtime in [*SQL, "c", "onnx"]:
        frame = pd.DataFrame(x, columns=list("12345"))
        assert_same(run(runtime, frame), predictions(steadfit, "rows.svm"), runtime)


def test_many_levels_and_long_sums(steadfit, tmp_path, run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1500, 1100)).round(2)).add_prefix("x")
    frame = frame.assign(shop=[f"shop {k // 3}" for k in range(1500)], y=frame["x0"] + frame["x7"])
    frame.to_csv(tmp_path / "train.csv", index=False)
    frame[::37].to_csv(tmp_path / "new.csv", index=False)
    steadfit.run("fit", "train.csv", "--target", "y", "--lambda", 0.1, "-o", "m")
    for runtime in ("sqlite", "duckdb", "c", "onnx"):
        assert_same(run(runtime, frame[::37]), predictions(steadfit, "new.csv"), runtime)


def test_released_models_export(steadfit, tmp_path):
    models = sorted((ROOT / "tests").glob("**/*.model"))
    assert models
    for path in models:
        # The first format let users edit the threshold, even to its ends.
        for text in (
            path.read_text(),
            re.sub(r'"threshold": [\d.]+', '"threshold": 0', path.read_text(), count=1),
        ):
            (tmp_path / "m").write_text(text)
            assert "model_predict" in steadfit.run("export", "m", "--to", "c").stdout


def test_what_cannot_be_exported_is_named_and_writes_nothing(steadfit, tmp_path):
    fit(steadfit, tmp_path, "amount", "--text", "town")
    (tmp_path / "out").write_text("kept")
    for to in ("sql", "c"):
        assert "'town' is free text" in steadfit.refuses(
            "export", "m", "--to", to, "-o", "out", status=2
        )
    assert "python -m steadfit" in steadfit.refuses("export", "m", "--to", "onnx", status=2)
    assert (tmp_path / "out").read_text() == "kept"
    wide = Regressor(alpha=1).fit(np.random.default_rng(0).normal(size=(9, 2000)), range(9))
    with pytest.raises(ValueError, match="2002 columns"):
        wide.export("sql")


@pytest.mark.release_only
def test_python_exports_with_its_threshold_offsets_and_table(tmp_path):
    x = TRAIN[[ODD, "years"]].to_numpy()
    model = Classifier().fit(x, TRAIN["ill"], offset=x[:, 1]).set_params(threshold=0.8)
    frame = pd.DataFrame(x, columns=["0", "1"]).assign(offset=x[:, 1])
    expected = model.predict(x, offset=x[:, 1]).tolist()
    query = model.export("sql", table=f"main.{ODD}")
    assert runtimes.in_sqlite(query, frame, ODD)["prediction"].tolist() == expected
    assert runtimes.in_onnxruntime(model.export("onnx"), frame)["prediction"].tolist() == expected
    model.save(tmp_path / "m")
    command = [sys.executable, "-m", "steadfit", "export", "m", "--to", "onnx", "-o", "m.onnx"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build" / "python")}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "m.onnx").read_bytes() == load(tmp_path / "m").export("onnx")


def test_duckdb_may_type_a_file_in_its_own_way(steadfit, tmp_path):
    text = TRAIN.assign(flag=np.where(TRAIN["flag"], "yes", "no"), x=TRAIN["x"].fillna(-999))
    text["x"] = text["x"].astype(str).mask(text.index == 5, "NA")
    fit(steadfit, tmp_path, "amount", "--missing", -999, train=text)
    query = steadfit.run("export", "m", "--to", "sql").stdout
    with duckdb.connect() as database:
        source = f"read_csv('{tmp_path}/train.csv', types = {{code: 'decimal(12, 4)'}})"
        database.execute(f"CREATE TABLE data AS FROM {source}")
        assert database.table("data").df().dtypes["flag"].kind == "b"
        assert_same(database.execute(query).df(), predictions(steadfit, "train.csv"), "duckdb")


def test_sql_refuses_names_that_differ_only_in_case():
    model = Regressor().fit(TRAIN[["years", ODD]].set_axis(["c", "C"], axis=1), TRAIN["amount"])
    with pytest.raises(ValueError, match="'c' and 'C'"):
        model.export("sql")
