"""What fit, audit and show say: its length, its figures, and the problems that it must not hide."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from tables import make_problem, write_csv, write_libsvm

FIT_LINES, AUDIT_LINES = 23, 30
TABLE = ("people.csv", "--target", "outcome")


def write_columns(path, **columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


@pytest.fixture
def people(tmp_path):
    """A table with a row counter, names, categories and gaps, as a dict of columns."""
    random = np.random.default_rng(1)
    rows = 400
    age, dose = random.normal(50, 12, rows), random.exponential(2, rows)
    site = random.choice(["north", "south", "east"], rows, p=[0.2, 0.5, 0.3])
    gap = random.random(rows) < 0.15
    score = 2.5 * (site == "north") - (age - 50) / 8 * ~gap + 0.2 * dose + gap
    columns = {
        "id": np.arange(1, rows + 1),
        "name": [f"person {k}" for k in range(rows)],
        "age": np.where(gap, "", age.round(1).astype(str)),
        "dose": dose.round(2),
        "site": site,
        "smoker": random.choice(["no", "yes"], rows),
        **{f"lab{k}": random.normal(size=rows).round(3) for k in range(4)},
        "outcome": np.where(score + random.logistic(size=rows) > 1, "well", "ill"),
    }
    write_columns(tmp_path / "people.csv", **columns)
    return columns


def words(result):
    return " ".join(result.stdout.split())


def check_fits_the_screen(steadfit, arguments):
    for command, most in (("fit", FIT_LINES), ("audit", AUDIT_LINES)):
        text = steadfit.run(command, *arguments).stdout
        assert len(text.splitlines()) <= most, text
        assert max(map(len, text.splitlines())) <= 80, text
        assert "n/a" not in text
        headings = [line[:10].strip() for line in text.splitlines() if line[0] != " "]
        assert headings[:2] == ["Data", "New rows"]
        assert {"Columns", "Proven"} <= set(headings)
        assert not re.search("objective|duality|iteration|stability", text)


@pytest.mark.parametrize("options", ["", "--l1 auto", "--loss hinge --lambda 0.1"])
def test_a_table_fits_one_screen(steadfit, people, options):
    check_fits_the_screen(steadfit, [*TABLE, *options.split()])


def test_many_categories_and_gaps_fit_one_screen(steadfit, tmp_path, people):
    for k in range(30):
        people[f"grade{k}"] = np.roll(people["site"], 1 + k)
        people[f"reading{k}"] = np.roll(people["age"], 1 + k)
    write_columns(tmp_path / "people.csv", **people)
    check_fits_the_screen(steadfit, TABLE)


@pytest.mark.release_only
@pytest.mark.parametrize(
    "arguments",
    [
        "titanic.csv --target Survived",
        "winequality-red.csv --target quality --loss softmax",
        "california_housing.csv.xz --target median_house_value",
        "heart_scale.svm --certify 4",
        "heart_scale.svm --solver sgd --epochs 100",
    ],
)
def test_real_data_fits_one_screen(steadfit, shared_data, arguments):
    name, *options = arguments.split()
    check_fits_the_screen(steadfit, [shared_data(name), *options])


def test_the_figures_are_the_reports(steadfit, people):
    report = steadfit.json("audit", *TABLE)
    text = words(steadfit.run("audit", *TABLE))
    loo = report["loo"]
    low, high = loo["intervals"]["error"]
    assert f"{loo['error']:.1%} wrong (95% interval {low:.1%} to {high:.1%})" in text
    assert f"the same is {loo['constant']['error']:.1%} wrong" in text
    assert f"loss {report['train']['loss']:.3f} in training, {loo['loss']:.3f} held out" in text
    assert f" {int(100 * loo['overfit']['share_lost'])}% of gain lost" in text
    assert f"by {loo['method']} leave-one-out" in text
    assert all(note in text for note in report["notes"])
    assert any("left out" in note for note in report["notes"])
    for row in report["suspects"][:3] + report["influential"][:3]:
        assert f" {row['line']} {row['target']} {row['loo_prediction']} " in text


def test_a_regression_is_told_in_the_targets_units(steadfit, tmp_path):
    x, y = make_problem("squared", 60, 3)
    write_csv(tmp_path / "t.csv", x, y)
    text = words(steadfit.run("audit", "t.csv", "--target", "y", "--lambda", 0))
    z = np.column_stack([x, np.ones(60)])
    refits = [np.linalg.lstsq(np.delete(z, i, 0), np.delete(y, i))[0] for i in range(60)]
    rmse = np.sqrt(np.mean((np.sum(z * refits, axis=1) - y) ** 2))
    assert f"New rows off by {rmse:#.3g} " in text
    assert f"the same is off by {y.std() * 60 / 59:#.3g} (RMSE)" in text


def test_a_columns_effect_is_the_spread_of_its_part_of_the_score(steadfit, people, tmp_path):
    leading = steadfit.json("audit", *TABLE, "-o", "m")["leading_columns"]
    assert [(c["column"], c["raised_by"]) for c in leading[:2]] == [
        ("age", "lower"),
        ("site", "north"),
    ]
    for entry in leading:
        name = entry["column"]
        alone = {key: cells if key == name else [cells[0]] * 400 for key, cells in people.items()}
        write_columns(tmp_path / "alone.csv", **alone)
        lines = csv.DictReader(io.StringIO(steadfit.run("predict", "m", "alone.csv").stdout))
        assert entry["effect"] == pytest.approx(np.std([float(row["score"]) for row in lines]))
    assert re.search(
        r"age [\d.]+ lower \(.*\) site [\d.]+ north", words(steadfit.run("fit", *TABLE))
    )


@pytest.mark.parametrize("stride", [1, 1000])
def test_unscaled_columns_are_ranked_by_effect_and_not_by_weight(steadfit, tmp_path, stride):
    x, y = make_problem("softmax", 200, 6)
    x = np.kron(x * [1000, 1, 0.01, 1, 1, 1], np.eye(stride)[-1])  # with empty columns between
    data = write_libsvm(tmp_path / "data", x, y)
    leading = steadfit.json("audit", data, "--lambda", 1e-6, "-o", "m")["leading_columns"]
    effects = np.linalg.norm(steadfit.json("show", "m")["weights"], axis=0) * x.std(axis=0)
    assert [int(c["column"]) - 1 for c in leading] == np.argsort(-effects)[:6].tolist()
    assert [c["effect"] for c in leading] == pytest.approx(-np.sort(-effects)[:6])


def test_problems_need_no_verbose(steadfit, people, tmp_path):
    unfinished = steadfit.run("fit", *TABLE, "--lambda", 1e-4, "--max-passes", 1, status=1)
    assert unfinished.stdout.splitlines()[1].startswith("Warning    NOT converged")
    assert "Unproven" in steadfit.run("fit", *TABLE, "--certify", 1, "--lambda", 1).stdout
    assert "no bound was computed" in steadfit.run("fit", *TABLE, "--no-guarantees").stdout
    assert "the model is a constant" in steadfit.run("fit", *TABLE, "--l1", 10).stdout

    random = np.random.default_rng(0)
    noise = random.normal(size=(60, 40))
    data = write_libsvm(tmp_path / "noise", noise, np.sign(random.normal(size=60)))
    text = words(steadfit.run("audit", data, "--lambda", 1e-3))
    assert "no skill" in text
    assert "suspect label" not in text
    assert "Overfit large: " in text


def test_a_tuned_fit_does_not_claim_to_have_done_nothing(steadfit, people):
    assert " 0 iterations" not in steadfit.run("fit", *TABLE, "--verbose").stdout


def test_show_lists_only_the_largest_of_many_weights(steadfit):
    rows = "".join(f"{(-1) ** k} {k + 1}:1 {5000 + k % 2}:{2 + k % 2}\n" for k in range(100))
    steadfit.run("fit", "-", "--lambda", 1, "-o", "m", input=rows)
    weights = np.array(steadfit.json("show", "m")["weights"])
    lines = steadfit.run("show", "m").stdout.split("(intercept)")[1].splitlines()[1:]
    assert len(lines) == 30
    assert lines[0].split()[:2] == ["5001", f"{weights[5000]:.6g}"]
    assert abs(weights).argmax() == 5000


def test_a_long_name_is_cut_between_characters(steadfit, tmp_path):
    for name in ("é" * 3000, "a" + "é" * 3000):
        (tmp_path / "t.csv").write_text(f"{name},y\n1,a\n2,b\n4,a\n3,b\n")
        steadfit.run("audit", "t.csv", "--target", "y", "--lambda", 1, "-v", "-o", "m")
        assert "éé" in steadfit.run("show", "m").stdout


@pytest.mark.parametrize("weighted", [False, True])
def test_levels_that_only_remember_a_row_have_no_effect(steadfit, tmp_path, weighted):
    random = np.random.default_rng(2)
    x = random.normal(size=200)
    tickets = [f"t{k}" if k < 120 else "group" for k in range(200)]
    y = 0.5 * x + random.normal(size=200)
    write_columns(tmp_path / "t.csv", x=x, ticket=tickets, w=random.uniform(1, 4, 200), y=y)
    options = ["--weight" if weighted else "--ignore", "w", "--lambda", 1e-4, "-o", "m"]
    options += ["--min-level-rows", 1]
    leading = steadfit.json("audit", "t.csv", "--target", "y", *options)["leading_columns"]
    assert np.std(steadfit.json("show", "m")["weights"]) > 0.5
    assert leading[0]["column"] == "x"
    assert leading[1]["effect"] < 0.15


def test_a_category_is_named_by_a_level_only_if_that_speaks_for_it(steadfit, tmp_path):
    rows = np.arange(300)
    y = 3 * (rows % 7 == 0) + np.sin(rows % 30)
    kind = np.where(rows % 7 == 0, "rare", "usual")
    write_columns(tmp_path / "t.csv", kind=kind, shop=[f"s{k % 30}" for k in rows], y=y)
    leading = steadfit.json("audit", "t.csv", "--target", "y", "--bootstrap", 5)["leading_columns"]
    assert leading[0]["raised_by"] == "rare"
    assert leading[1]["raised_by"].startswith("many levels")
    assert "sign_stability" not in leading[1]


def test_long_names_and_ids_fit_the_line(steadfit, tmp_path):
    x, y = make_problem("logistic", 60, 1)
    ids = [f"{'record-' * 9}{k:02}" for k in range(60)]
    write_columns(tmp_path / "t.csv", id=ids, y=y, **{"é" * 90: x[:, 0]})
    arguments = ("audit", "t.csv", "--target", "y", "--id", "id", "--lambda", 0.1)
    worst = steadfit.json(*arguments)["suspects"][0]
    text = steadfit.run(*arguments).stdout
    assert max(map(len, text.splitlines())) <= 80, text
    assert re.search(rf"record\S*\.\.\.\S*{worst['id'][-3:]} +{worst['line']} ", text)
    assert worst["id"] in steadfit.run(*arguments, "--verbose").stdout


def test_right_answers_with_timid_scores_are_not_called_skill_less(steadfit, tmp_path):
    x = np.linspace(-1, 1, 100)
    data = write_libsvm(tmp_path / "data", x[:, None], np.sign(x))
    text = words(steadfit.run("audit", data, "--lambda", 1e8, "--no-intercept"))
    assert "New rows 0.0% wrong" in text
    assert "no skill" not in text
    assert "trust only its answers" in text


@pytest.mark.parametrize(("columns", "grade"), [(2, "slight"), (8, "moderate"), (30, "large")])
def test_the_json_has_the_overfit_and_r_squared(steadfit, tmp_path, columns, grade):
    random = np.random.default_rng(0)
    x = random.normal(size=(80, columns))
    y = x[:, 0] + random.normal(size=80)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    z = np.column_stack([x, np.ones(80)])
    hat = z @ np.linalg.pinv(z)
    residuals = y - hat @ y
    trained, held_out = np.mean(residuals**2), np.mean((residuals / (1 - hat.diagonal())) ** 2)
    constant = y.var()

    arguments = ["audit", "data.csv", "--target", "y", "--lambda", 1e-10]
    loo = steadfit.json(*arguments)["loo"]
    assert loo["r2"] == pytest.approx(1 - held_out / (constant * (80 / 79) ** 2), rel=1e-6)
    lost = (held_out - trained) / (constant - trained)
    assert loo["overfit"] == {"grade": grade, "share_lost": pytest.approx(lost, rel=1e-6)}
    text = " ".join(steadfit.run(*arguments).stdout.split())
    assert f"Overfit {grade}:" in text
    assert f"R squared is {loo['r2']:.2f}" in text
