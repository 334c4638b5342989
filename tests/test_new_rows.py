"""The caution `out-of-range`, and each column's part of a score."""

import csv
import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
import steadfit as sf
from scipy import sparse


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "age": rng.normal(62, 15, rows).clip(18, 101),
            "creatinine": rng.lognormal(0.3, 0.65, rows),
            "ward": rng.choice(["a", "b", "c"], rows, p=[0.6, 0.3, 0.1]),
            "cost": rng.lognormal(8, 1.5, rows) * (rng.random(rows) < 0.3),
        }
    )
    x.loc[rng.random(rows) < 0.1, "cost"] = np.nan
    return x, x.age / 20 + x.creatinine + (x.ward == "b") + rng.normal(size=rows)


def cautions(model, x):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(x)
    found = [w.message for w in caught if isinstance(w.message, sf.Caution)]
    assert all(caution.code == "out-of-range" for caution in found)
    return " ".join(map(str, found))


@pytest.fixture(scope="module")
def fitted():
    return sf.Regressor(alpha=0.01).fit(*patients(3000, 0))


@pytest.mark.parametrize("rows", [1, 20, 5000])
@pytest.mark.parametrize("column", ["age", "creatinine"])
def test_a_code_or_a_wrong_unit_is_named(fitted, rows, column):
    x, _ = patients(rows, 1)
    assert not cautions(fitted, x)
    if column == "age":
        x.loc[rows // 2, "age"] = -999
    else:
        x["creatinine"] *= 88.4
    said = cautions(fitted, x)
    assert [name for name in x if f"'{name}'" in said] == [column]
    assert column != "age" or f"-999 in row {rows // 2}" in said


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("age", lambda v: v + 15, "are above"),
        ("creatinine", lambda v: v / 88.4, "100% are at most"),
        ("ward", lambda v: "c", "100% are ward=c"),
        ("cost", lambda v: np.nan, "missing"),
    ],
)
def test_a_move_within_the_range_is_named(fitted, column, change, words):
    x, _ = patients(200, 2)
    x[column] = change(x[column])
    said = cautions(fitted, x)
    assert [name for name in x if f"'{name}'" in said] == [column]
    assert words in said


def test_a_slight_move_is_not_one_however_many_rows_show_it(fitted):
    x, _ = patients(50_000, 3)
    assert not cautions(fitted, x.assign(age=x.age + 2))


def mixed_tails(rng, rows):
    draws = [
        rng.normal(size=rows),
        rng.random(rows),
        rng.exponential(size=rows),
        rng.lognormal(size=rows),
        rng.lognormal(0, 2, rows),
        rng.standard_t(3, rows),
        rng.pareto(2, rows),
        rng.poisson(0.3, rows),
        rng.random(rows) < 0.02,
        rng.lognormal(size=rows) * (rng.random(rows) < 0.1),
    ]
    return np.column_stack(draws)


@pytest.mark.parametrize("trained", [40, 300, 3000])
def test_clean_batches_seldom_raise_it(trained):
    rng = np.random.default_rng(trained)
    fired = dict.fromkeys([1, 10, 200, 3000], 0)
    for _ in range(200):
        x = mixed_tails(rng, trained)
        model = sf.Regressor(alpha=1.0, n_jobs=1).fit(x, rng.normal(size=trained))
        assert not cautions(model, x)
        for rows in fired:
            fired[rows] += bool(cautions(model, mixed_tails(rng, rows)))
    assert max(fired.values()) <= 4, fired


def test_later_dates_and_new_subjects_are_expected():
    rng = np.random.default_rng(4)
    days = pd.date_range("2020-01-01", periods=1200).strftime("%Y-%m-%d")
    x = pd.DataFrame({"day": days, "trait": rng.normal(size=60).repeat(20)})
    y = rng.normal(size=1200)
    model = sf.Regressor(alpha=1.0).fit(x[:1000], y[:1000], groups=np.arange(1000) // 20)
    assert not any(cautions(model, x[k : k + 20]) for k in range(1000, 1200, 20))
    assert "'day'" in cautions(model, x[:3].assign(day="1900-01-01"))


def test_the_model_keeps_no_rows_value(tmp_path):
    x, y = patients(500, 5)
    kept = []
    for wild in (1_100_003.0, 1_100_211.0):
        x.loc[7, "creatinine"] = wild
        sf.Regressor(alpha=1.0).fit(x, y).save(tmp_path / "m")
        kept.append(json.loads((tmp_path / "m").read_text())["ranges"])
    assert kept[0] == kept[1]
    for j, name in enumerate(["age", "creatinine"]):
        assert kept[0]["lows"][j] < x[name].min()
        assert kept[0]["highs"][j] > x[name].max()


def test_storage_changes_nothing_and_wide_rows_are_judged_by_length():
    rng = np.random.default_rng(6)
    x, y = mixed_tails(rng, 500) + 100 * np.eye(10)[0], rng.normal(size=500)
    new = x[:50].copy()
    new[3, 0] = 0
    said = {
        cautions(sf.Regressor(alpha=1.0).fit(first(x), y), then(new))
        for first in (np.asarray, sparse.csr_array)
        for then in (np.asarray, sparse.csr_array)
    }
    assert len(said) == 1
    assert "column 0 (0 in row 3" in said.pop()
    wide = sparse.random_array((500, 5000), density=0.004, format="csr", rng=rng)
    model = sf.Regressor(alpha=1.0).fit(wide[:400], y[:400])
    assert not cautions(model, wide[400:])
    assert "length" in cautions(model, wide[400:] * 100)


def test_one_wild_cell_is_found_in_a_large_array():
    rng = np.random.default_rng(13)
    x = rng.normal(size=(60_000, 3)) * [1e6, 15, 1] + [0, 60, 0]
    model = sf.Regressor(alpha=1e-3).fit(x, x[:, 1] / 15 + x[:, 2] + rng.normal(size=len(x)))
    assert not cautions(model, x)
    x[31_234, 1] = -999
    assert "column 1 (-999 in row 31234" in cautions(model, x)


def test_a_code_for_missing_is_named_on_any_scale():
    rng = np.random.default_rng(0)
    x = rng.uniform(2000, 8000, size=(500, 2))
    model = sf.Regressor(alpha=1e-3).fit(x, x[:, 0] + rng.normal(size=500))
    assert "column 1 (-999 in row 0" in cautions(model, np.array([[5000, -999]]))
    assert not cautions(model, np.array([[5000, 1500]]))


def test_a_stream_widens_the_ranges():
    rng = np.random.default_rng(7)
    model = sf.Regressor(solver="sgd", alpha=0.1)
    narrow, broad = rng.normal(size=(2, 200, 2)) * np.array([1, 100])[:, None, None]
    y = rng.normal(size=200)
    model.partial_fit(narrow, y)
    assert cautions(model, broad)
    model.partial_fit(broad, y)
    assert not cautions(model, broad)
    assert not cautions(model, narrow)


def test_the_command_cautions_in_predict_and_eval(steadfit, tmp_path):
    x, y = patients(1000, 8)
    x.assign(y=y, z=-y).to_csv(tmp_path / "train.csv", index=False)
    x.loc[4, "age"] = -999
    x.assign(y=y, z=-y).to_csv(tmp_path / "new.csv", index=False)
    for roles in (["--target", "y", "--ignore", "z"], ["--target", "y,z"]):
        steadfit.run("fit", "train.csv", *roles, "-o", "m")
        for command in ("predict", "eval"):
            for file, count in (("train.csv", 0), ("new.csv", 1)):
                found = steadfit.json(command, "m", file)["cautions"]
                assert [c["code"] for c in found].count("out-of-range") == count
        assert "'age' (-999 in line 6" in steadfit.run("predict", "m", "new.csv").stderr


# ---- Contributions ----


def test_a_part_is_the_columns_term_less_its_mean():
    x, y = patients(400, 9)
    x.insert(1, "same", 1.0)
    model = sf.Regressor(alpha=0.01).fit(x, y)
    parts = model.contributions(x)
    weight = dict(zip(model.coef_names_, model.coef_, strict=True))
    assert parts.shape == x.shape
    np.testing.assert_allclose(parts[:, 0], weight["age"] * (x.age - x.age.mean()), atol=1e-12)
    assert not parts[:, 1].any()
    ward = np.array([weight[f"ward={level}"] for level in x.ward])
    np.testing.assert_allclose(parts[:, 3], ward - ward.mean(), atol=1e-12)
    np.testing.assert_allclose(parts.std(axis=0), model.feature_importances_, atol=1e-9)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("options", "cuts"),
    [
        ({"alpha": 0}, [5]),
        ({"positive": 0}, [5]),
        ({"loss": "softmax"}, [5]),
        ({}, [4, 6]),
        ({"certify": 50, "alpha": 0.1}, [5]),
    ],
)
def test_the_parts_sum_to_the_score(options, cuts):
    x, y = patients(400, 10)
    if "certify" in options:
        x = sparse.csr_array(x[["age", "creatinine"]].to_numpy())
    model = sf.Classifier(**options).fit(x, np.digitize(y, cuts))
    if "certify" not in options:
        x.loc[:3, "ward"] = "new"
    parts = model.contributions(x, baseline=True)
    np.testing.assert_allclose(parts.sum(axis=1), model.decision_function(x), atol=1e-10)


def test_an_arrays_baseline_is_its_intercept_and_offset():
    rng = np.random.default_rng(11)
    x, y, offset = rng.normal(size=(50, 3)), rng.normal(size=50), rng.normal(size=50)
    model = sf.Regressor(alpha=0.1).fit(x, y, offset=offset)
    expected = np.column_stack([x * model.coef_, model.intercept_ + offset])
    np.testing.assert_allclose(model.contributions(x, offset=offset, baseline=True), expected)


@pytest.mark.parametrize("target", ["y", "grade", "y,z"])
def test_the_command_prints_parts_that_sum_to_the_score(steadfit, tmp_path, target):
    x, y = patients(200, 12)
    targets = {"y": y, "z": y**2, "grade": np.array(list("pqr"))[np.digitize(y, [4, 6])]}
    x.assign(**{k: targets[k] for k in target.split(",")}).to_csv(tmp_path / "t.csv", index=False)
    steadfit.run("fit", "t.csv", "--target", target, "-o", "m")
    result = steadfit.json("predict", "m", "t.csv", "--contributions")
    assert result["inputs"] == list(x)
    total = np.sum(result["contributions"], axis=1) + result["baselines"]
    np.testing.assert_allclose(total, result["scores"], atol=1e-10)
    text = steadfit.run("predict", "m", "t.csv", "--contributions").stdout
    for line in csv.DictReader(io.StringIO(text)):
        for score in (name for name in line if name.startswith("score")):
            end = score.removeprefix("score")
            total = sum(float(line[f"contribution_{name}{end}"]) for name in x)
            assert total + float(line[f"baseline{end}"]) == pytest.approx(float(line[score]))
