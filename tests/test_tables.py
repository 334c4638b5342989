"""Tables as users save them: their dialects, their columns' types, and what a model keeps."""

import csv
import datetime
import gzip
import io
import lzma

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge

HEADER = ["size", "mass, kg", "colour", "y"]
COLOURS = ["red", 'say "a;b"', "grün,\nblau"]


def sample(seed, rows=60):
    random = np.random.default_rng(seed)
    size, mass = np.round(random.normal(size=(2, rows)) * [[3], [3000]], 2).tolist()
    codes = random.integers(3, size=rows).tolist()
    y = np.round(np.add(size, codes) + random.normal(size=rows), 3).tolist()
    size[3::7] = [""] * len(size[3::7])
    return [list(row) for row in zip(size, mass, [COLOURS[k] for k in codes], y, strict=True)]


def text_of(rows, header=HEADER, number=str, **dialect):
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n"} | dialect)
    writer.writerows([header] if header else [])
    writer.writerows([number(c) if isinstance(c, float) else c for c in row] for row in rows)
    return out.getvalue()


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


@pytest.fixture
def fit(steadfit):
    """Fits a table from standard input, and returns what `show` says of the model."""

    def run(table, *options, target="y"):
        steadfit.run("fit", "-", "--target", target, "--lambda", 0.1, "--tol", 1e-12, *options,
                     "-o", "m", input=table)  # fmt: skip
        shown = steadfit.json("show", "m")
        return shown | {"notes": "\n".join(shown["training"]["notes"])}

    return run


def columns(**named):
    """A table of the columns, and a target."""
    rows = [[*row, (i * i) % 7 + 0.5] for i, row in enumerate(zip(*named.values(), strict=True))]
    return text_of(rows, [*named, "y"])


FORMS = {
    "semicolons": lambda rows: text_of(rows, delimiter=";"),
    "tabs": lambda rows: text_of(rows, delimiter="\t"),
    "decimal commas": lambda rows: text_of(rows, number=german, delimiter=";"),
    "quoted decimal commas": lambda rows: text_of(rows, number=german),
    "thousands": lambda rows: text_of(rows, number="{:,}".format),
    "exponents": lambda rows: text_of(rows, number="{:+.17e}".format),
    "all quoted": lambda rows: text_of(rows, quoting=csv.QUOTE_ALL),
    "windows": lambda rows: "\ufeff" + text_of(rows).replace("\n", "\r\n").rstrip(),
    "title": lambda rows: 'Survey, "2024"; y\nTarget,y\n\n' + text_of(rows),
    "padded title": lambda rows: "sep=;\ny;;;\n;;;\n" + text_of(rows, delimiter=";"),
    "empty rows": lambda rows: text_of([r for row in rows for r in (row, [], [""] * 4)]),
    "spaces": lambda rows: text_of([[f" {cell} " for cell in row] for row in rows]),
    "no targets": lambda rows: text_of([["cm", "kg", "", ""], *rows, [9e9, 1.0, "pink", "NA"]]),
    "separate accents": lambda rows: text_of(rows).replace("ü", "u\u0308", 5),
    "gzip": lambda rows: gzip.compress(text_of(rows).encode()),
    "xz": lambda rows: lzma.compress(text_of(rows).encode()),
}


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_each_form_gives_the_clean_model(fit, seed, form):
    clean, saved = fit(text_of(sample(seed))), fit(FORMS[form](sample(seed)))
    for key in ("features", "weights", "intercept"):
        assert saved[key] == clean[key]


@pytest.mark.release_only
@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_other_encodings_need_the_option(steadfit, fit, encoding):
    text = text_of(sample(0, rows=6000))
    assert "--encoding" in steadfit.refuses(
        "fit", "-", "--target", "y", input=text.encode(encoding)
    )
    assert fit(text.encode(encoding), "--encoding", encoding) | {"settings": 0} == fit(text) | {
        "settings": 0
    }


def test_no_header(steadfit, fit):
    rows = [[row[3], *row[:3]] for row in sample(1)]
    weights = fit(text_of(sample(1)))["weights"]
    expected = steadfit.json("predict", "m", "-", input=text_of(sample(1)))["scores"]
    table = text_of(rows, header=None)
    assert "--no-header" in steadfit.refuses("fit", "-", "--target", 1, input=table, status=2)
    assert fit(table, "--no-header", target=1)["weights"] == weights
    for new in (table, text_of([row[1:] for row in rows], header=None)):
        assert steadfit.json("predict", "m", "-", input=new)["scores"] == expected


def test_the_model_is_ridge_on_the_documented_encoding(steadfit, fit):
    rows = sample(2)
    rows[0][2], rows[1][2], rows[2][2], rows[4][0], rows[5][0] = "pink", "teal", "?", "nA", "NULL"
    model = fit(text_of(rows), "--min-level-rows", 1)
    size = np.array([row[0] if isinstance(row[0], float) else np.nan for row in rows])
    colour = np.array([row[2] for row in rows])
    x = {
        "size": np.nan_to_num(size, nan=np.nanmean(size)),
        "size (missing)": np.isnan(size),
        "mass, kg": [row[1] for row in rows],
        **{f"colour={level}": colour == level for level in sorted([*COLOURS, "pink", "teal"])},
        "colour (missing)": colour == "?",
    }
    assert model["features"] == list(x)
    x = np.column_stack(list(x.values()))
    spreads = np.where(np.isin(range(9), [0, 2]), x.std(axis=0), 0.5)
    peer = Ridge(alpha=0.1 * len(rows)).fit(x / spreads, [row[3] for row in rows])
    assert_allclose(model["weights"], peer.coef_ / spreads, rtol=1e-7)
    predictions = steadfit.json("predict", "m", "-", input=text_of(rows))["predictions"]
    assert_allclose(predictions, peer.predict(x / spreads), atol=1e-7)


def test_counts_equal_copies_in_the_encoding_too(fit):
    rows = sample(3)
    rows[1][2], rows[2][2], rows[3][2] = "once", "twice", "never"
    counted = fit(
        text_of([[*r, i % 3] for i, r in enumerate(rows)], [*HEADER, "n"]), "--count", "n"
    )
    copied = fit(text_of([row for i, row in enumerate(rows) for _ in range(i % 3)]))
    assert counted["features"] == copied["features"]
    assert_allclose(counted["weights"], copied["weights"], rtol=1e-7)


def test_useless_columns_are_named_and_measurements_stay(fit):
    n = np.arange(40)
    useless = {
        "n": n + 1,
        "userId": n * 7 % 41,
        "same": [5] * 40,
        "word": ["a"] * 40,
        "blank": [""] * 40,
        "name": [f"person {k}" for k in n],
        "when": [f"01/{k % 12 + 1}/2020" for k in n],
        "clock": [f"10:{k % 5}0" for k in n],
    }
    kept = {"year": n + 1980, "day": n + 1, "price": n * n * 1000, "lipid": n * 7 % 41}
    model = fit(columns(**useless, **kept))
    assert model["features"] == list(kept)
    assert all(f"'{name}'" in model["notes"] for name in useless)
    forced = fit(columns(n=n + 1, code=n % 2), "--numeric", "n", "--categorical", "code")
    assert forced["features"] == ["n", "code=0", "code=1"]


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%a, %d %b %Y %H:%M +0000"],
)
def test_dates_are_days(fit, form):
    days = np.arange(40) * 367.25 + 58
    start = datetime.datetime(1970, 1, 1)
    dated = fit(columns(d=[(start + datetime.timedelta(day)).strftime(form) for day in days]))
    plain = fit(columns(d=days))
    assert dated["features"] == ["d (days)"]
    assert (dated["weights"], dated["intercept"]) == (plain["weights"], plain["intercept"])


def test_rare_levels_are_pooled_only_among_too_many(fit):
    usual = ["usual"] * 2000
    unpooled = fit(columns(x=usual + [f"p{k}" for k in range(9999)]), "--min-level-rows", 1)
    assert len(unpooled["features"]) == 10_000
    singles = [f"p{k}" for k in range(10_000)]
    assert fit(columns(x=[*usual, *singles, "p0"]))["features"] == ["x=p0", "x=usual", "x (other)"]
    many_pairs = fit(columns(x=usual + singles + singles[:200]))
    assert many_pairs["features"] == ["x=usual", "x (other)"]


def test_units_and_missing_words(fit):
    values = np.arange(40) ** 2 / 4
    plain = fit(columns(x=values))["weights"]
    for form in ("${:,.2f}", "{} kg"):
        assert fit(columns(x=[form.format(v) for v in values]))["weights"] == plain
    assert fit(columns(x=[f"{100 * v}%" for v in values]))["weights"] == plain
    gaps = fit(columns(x=["", "", *values]))["weights"]
    assert fit(columns(x=["-", -99, *values]), "--missing=-,-99")["weights"] == gaps


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("({:,.2f})", "{:,.2f}"),
        ("{:.2f}-", "{:.2f}"),
        ("(${:,.2f})", "${:,.2f}"),
        ("$ ({:,.2f})", "$ {:,.2f}"),
        ("({} €)", "{} €"),
        ("{}- €", "{} €"),
    ],
)
def test_negatives_as_accountants_write_them(fit, negative, positive):
    for values in (-(np.arange(1, 41) ** 2) * 1.25, np.arange(-20, 20) ** 3 / 4):
        model = fit(columns(x=[(negative if v < 0 else positive).format(abs(v)) for v in values]))
        assert model["weights"] == fit(columns(x=values))["weights"]
        assert "read as negative: 'x'" in model["notes"]


def test_a_target_may_have_such_negatives(fit):
    model = fit("x;y\n1;(1.002,5)\n2;3,5-\n4;7\n")
    assert model["weights"] == fit("x,y\n1,-1002.5\n2,-3.5\n4,7\n")["weights"]
    assert "in the target, numbers such as (12)" in model["notes"]


@pytest.mark.parametrize("form", ["({}) low", "(-{})", "(+{})", "({}"])
def test_other_brackets_are_text(fit, form):
    levels = [form.format(k) for k in (1, 2)]
    assert fit(columns(x=levels * 20))["features"] == [f"x={level}" for level in levels]


def test_five_percent_of_words_separate_strays_from_text(steadfit, fit):
    cells = [k % 4 for k in range(38)]
    message = steadfit.refuses(
        "fit", "-", "--target", "y", input=columns(x=[*cells, "12.5kg", "a"])
    )
    assert "line 40, column 'x': the value '12.5kg'" in message
    mixed = fit(columns(x=[*cells, "a", "a", "1.0", "b"]), "--min-level-rows", 1)
    assert mixed["features"] == ["x=0", "x=1", "x=2", "x=3", "x=a", "x=b"]
    assert "mixing numbers with words: 'x'" in mixed["notes"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('x,y\n"1,234",1\n5,2\n', "line 2, column 'x': the value '1,234' may have decimals"),
        ("x;y\n5;2\n1.234;1\n", "--decimal point or --decimal comma"),
        ("x;y\n1,5;2,5\n1.5;1,5\n", "line 3, column 'x': the value '1.5' has a decimal point"),
        ("x,y\n1,2\n3,4,5\n", "line 3: the row has 3 cells, and the header has 2"),
        ("k,y\na,1\na,2\nTotal,3\n", "line 4: the last row is a row of totals"),
        ("same,y\n5,1\n5,2\n", "no column left to predict from; left out as constant: 'same'"),
    ],
)
def test_ambiguous_and_bad_tables_are_explained(steadfit, table, message):
    assert message in steadfit.refuses("fit", "-", "--target", "y", input=table)


def test_predict_matches_names_and_counts_what_is_new(steadfit, fit):
    model = fit(text_of(sample(4)))
    weight = dict(zip(model["features"], model["weights"], strict=True))
    new = 'COLOUR,y,extra,"mass, kg",size\nred,,x,0,1\nRed,1,x,0,1\nmauve,,,0,1\nmauve,2,,0,1\n'
    result = steadfit.run("predict", "m", "-", input=new)
    scores = [float(row["score"]) for row in csv.DictReader(io.StringIO(result.stdout))]
    base = model["intercept"] + weight["size"]
    assert_allclose(scores, [base + weight["colour=red"]] * 2 + [base] * 2)
    assert "unseen levels, or rare in training: 'COLOUR' (2 cells" in result.stderr
    evaluation = steadfit.json("eval", "m", "-", input=new)
    assert evaluation["rows"] == 2
    assert_allclose(evaluation["rmse"], np.hypot(scores[1] - 1, scores[3] - 2) / np.sqrt(2))
    assert "'size', 'colour'" in steadfit.refuses("predict", "m", "-", input='"mass, kg",a\n1,2\n')


def test_predict_keeps_a_row_whose_every_value_is_missing(steadfit, fit):
    def scores(table):
        return steadfit.json("predict", "m", "-", input=table)["scores"]

    fit(columns(a=[1, 4, 2, 8], b=[3, 1, 1, 2]))
    assert scores("a,b\n1,2\n,\n\n3,4\n,") == scores("a,b\n1,2\nNA,NA\n3,4\nNA,NA")
    assert scores("k,a,b\nr,1,2\n,,\ns,3,4\n") == scores("a,b\n1,2\n3,4\n")
    fit(columns(a=[1, 4, 2, 8]))
    assert scores('a\n1\n""\n3\n\n') == scores("a\n1\nNA\n3\n")


def test_the_model_remembers_a_decimal_comma(steadfit, fit):
    fit("a;y\n1.234,5;1,5\n2.000;2,5\n17;4,5\n")
    assert "--decimal" in steadfit.refuses("predict", "m", "-", input="a\n1.234\n")
    saved, plain = (steadfit.json("predict", "m", "-", input=t) for t in ("a\n1.5\n", 'a\n"1,500"'))
    assert saved["scores"] == plain["scores"]


def test_a_percentage_without_its_sign_is_refused(steadfit, fit):
    cells = [f"{k * k}%" for k in range(30)]
    table = columns(x=[*cells, 12])
    assert "line 32, column 'x'" in steadfit.refuses("fit", "-", "--target", "y", input=table)
    fit(columns(x=[*cells, 0]))
    assert "no % sign" in steadfit.refuses("predict", "m", "-", input="x\n12\n")
    first, second = steadfit.json("predict", "m", "-", input="x\n12%\n0.12\n")["scores"]
    assert first == second


@pytest.mark.parametrize("mark", ["-", "—", "."])
def test_many_placeholders_do_not_lose_a_measurement(steadfit, fit, mark):
    table, gaps = (columns(x=[k * 1.5 if k % 4 else gap for k in range(40)]) for gap in (mark, ""))
    assert "--missing" in steadfit.refuses("fit", "-", "--target", "y", input=table)
    assert fit(table, f"--missing={mark}")["weights"] == fit(gaps)["weights"]


def test_units_and_footnotes_do_not_turn_counters_into_features(fit):
    rows = "".join(f"{k + 1},{k * 7 % 41},{k % 3},{k % 5 / 4}\n" for k in range(30))
    assert fit(f"n,id,x,y\n,,cm,\n{rows}Source: a survey,,,\n")["features"] == ["x"]


def test_a_row_that_spells_the_target_is_no_header(fit):
    rows = "".join(f"{k * k},{k % 3},{'ny'[k % 2]}\n" for k in range(8))
    assert fit("a,,y\n" + rows)["weights"] == fit("a,b,y\n" + rows)["weights"]


@pytest.mark.parametrize("classes", [2, 3])
def test_balanced_classes_match_scikit_learn(fit, classes):
    random = np.random.default_rng(classes)
    y = np.minimum(random.geometric(0.7, size=200), classes)
    x = random.normal(size=(200, 2)) + y[:, None]
    table = text_of([[*row, f"c{k}"] for row, k in zip(x, y, strict=True)], ["a", "b", "y"])
    model = fit(table, "--class-weight", "balanced", "--scale", "none")
    peer = LogisticRegression(C=1 / (0.1 * 200), class_weight="balanced", tol=1e-10).fit(x, y)
    assert_allclose(np.ravel(model["weights"]), peer.coef_.ravel(), atol=1e-5)
    assert "probabilities" in model["notes"]


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("name", "options", "metric", "least"),
    [
        ("titanic.csv", ["--target", "Survived"], "auc", 0.8),
        ("california_housing.csv.xz", ["--target", "median_house_value"], "r2", 0.6),
        ("winequality-red.csv", ["--target", "quality", "--loss", "squared"], "r2", 0.3),
        ("winequality-white.csv", ["--target", "quality", "--loss", "squared"], "r2", 0.2),
    ],
)
def test_public_tables_need_no_preparation(steadfit, shared_data, name, options, metric, least):
    with (lzma.open if name.endswith(".xz") else open)(shared_data(name), "rt") as file:
        header, *lines = file
    steadfit.run("fit", "-", *options, "-o", "m", input="".join([header, *lines[::2]]))
    assert steadfit.json("eval", "m", "-", input="".join([header, *lines[1::2]]))[metric] > least
