"""Cells that can be read in two ways: codes, spellings, decimal marks, counters and labels."""

import numpy as np
import pytest


def table(separator=",", **columns):
    """With a target y, unless there is one."""
    count = len(next(iter(columns.values())))
    columns.setdefault("y", [(k * k) % 7 + k % 11 / 16 for k in range(count)])
    rows = [columns, *zip(*columns.values(), strict=True)]
    quote = lambda cell: f'"{cell}"' if separator in str(cell) else str(cell)  # noqa: E731
    return "".join(separator.join(map(quote, row)) + "\n" for row in rows)


def classes_of(labels):
    return table(x=[k % 7 for k in range(len(labels))], y=labels)


@pytest.fixture
def fit(steadfit):
    def run(text, *options):
        target = ["--target", "y"] if "y" in text.partition("\n")[0] else []
        report = steadfit.json("fit", "-", *target, "--lambda", 0.1, "--tol", 1e-12, *options,
                               "-o", "m", input=text)  # fmt: skip
        shown = steadfit.json("show", "m")
        return shown | {"classes": report.get("classes"), "notes": "\n".join(report["notes"])}

    return run


def question(steadfit, text, *options, status=1):
    return steadfit.refuses("fit", "-", "--target", "y", *options, input=text, status=status)


def scores(steadfit, text, *options):
    return steadfit.json("predict", "m", "-", *options, input=text)["scores"]


def levels(model):
    return [name.removeprefix("x=") for name in model["features"]]


@pytest.mark.parametrize("kernels", [[], ["--kernels", "portable"]])
@pytest.mark.parametrize(
    ("codes", "options"),
    [
        (["0071", "071", "612.3", "612.30", "71"], ["--categorical", "x"]),
        (["0071", "071", "612.3", "612.30", "K20"], []),
        (["00412", "31208", "90114"], []),
        (["1 23", "12 3", "a"], []),
        (["1", "1.0", "AA", "Aa", "NA"], ["--verbatim", "x"]),
    ],
)
def test_each_code_is_a_level_with_its_own_prediction(steadfit, fit, codes, options, kernels):
    text = table(x=codes * 60, y=[k + 0.5 for k in range(len(codes))] * 60)
    assert levels(fit(text, *options, *kernels, "--loss", "squared")) == codes
    found = scores(steadfit, table(x=codes), *kernels)
    assert (np.diff(found) > 0.1).all()


def test_a_code_is_found_late_in_a_file(fit):
    assert levels(fit(table(x=["31208", "90114"] * 20_000 + ["00412"] * 2)))[0] == "00412"


def test_whole_numbers_have_one_level(fit):
    assert levels(fit(table(x=["1", "+1", "1.0", "2"] * 9), "--categorical", "x")) == ["1", "2"]


def test_zeros_that_a_spreadsheet_dropped_are_restored_only_where_that_is_safe(steadfit, fit):
    fit(table(x=["0071", "2.50", "K"] * 9), "--categorical", "x")
    assert scores(steadfit, table(x=[71, 2.5])) == scores(steadfit, table(x=["0071", "2.50"]))
    fit(table(x=["0071", "071", "2.50"] * 9), "--categorical", "x")
    assert scores(steadfit, table(x=[71, 2.5])) == scores(steadfit, table(x=["new", "new"]))


def test_groups_are_codes(steadfit):
    text = table(x=[k % 7 for k in range(48)], g=["1.1", "1.10", "01", "1"] * 12)
    report = steadfit.json("fit", "-", "--target", "y", "--group", "g", input=text)
    plain = table(x=[k % 7 for k in range(48)], g=list("abcd") * 12)
    assert (
        report["loo"]
        == steadfit.json("fit", "-", "--target", "y", "--group", "g", input=plain)["loo"]
    )


@pytest.mark.parametrize(
    "cells",
    [
        [k * 3 for k in range(39)] + ["07"],
        [f"{k * 37:06}" for k in range(40)],
        [f"{k % 9 * 1.5:05}" for k in range(40)],
    ],
)
def test_padded_amounts_are_a_question(steadfit, fit, cells):
    assert "may be a code or an amount" in question(steadfit, table(x=cells))
    plain = fit(table(x=[float(cell) for cell in cells]))["weights"]
    assert fit(table(x=cells), "--numeric", "x")["weights"] == pytest.approx(plain)


@pytest.mark.parametrize(
    "names", [["2.1", "2.10", "2.2"], [str(71 * 10**17 + k) for k in range(3)], ["01", "1", "2"]]
)
def test_classes_are_codes(steadfit, fit, names):
    assert fit(classes_of(names * 20), "--loss", "softmax")["classes"] == names
    assert steadfit.json("eval", "m", "-", input=classes_of(names * 20))["rows"] == 60
    assert "--categorical for classes" in question(steadfit, classes_of(names * 20))
    assert fit(classes_of(names * 20), "--loss", "squared")["classes"] is None


def test_classes_that_start_whole_keep_their_spelling(fit):
    labels = ["1"] * 300 + ["2.1", "2.10"] * 9
    assert fit(classes_of(labels), "--loss", "softmax")["classes"] == ["1", "2.1", "2.10"]


@pytest.mark.parametrize("pair", [("2.1", "2.10"), ("7100000000000000001", "7100000000000000002")])
def test_libsvm_labels_do_not_merge(steadfit, fit, pair):
    text = "".join(f"{(*pair, 3)[k % 3]} 1:{k}\n" for k in range(30))
    assert "line 2" in steadfit.refuses("fit", "-", "--loss", "softmax", input=text)
    fit(text, "--loss", "squared")


def test_letter_case_and_spacing_merge(steadfit, fit):
    x, y = ["New York", "new york", "NewYork", "Oslo", "New York"] * 8, ["Yes", "No"] * 20
    clean = fit(table(x=[c if c == "Oslo" else "New York" for c in x], y=y))
    typed = table(x=x, y=[c.lower() if k % 3 == 0 else c for k, c in enumerate(y)])
    model = fit(typed)
    assert (model["weights"], model["classes"]) == (clean["weights"], ["No", "Yes"])
    assert "level that differs only in letter case" in model["notes"]
    assert "class that differs only in letter case" in model["notes"]
    assert steadfit.json("eval", "m", "-", input=typed)["rows"] == 40
    assert fit(typed, "--positive", "no")["weights"] == fit(typed, "--positive", "No")["weights"]
    presses = ["MIT Press", "MIT press", "MIT Press", "Wiley"]
    assert levels(fit(table(x=presses * 9))) == ["MIT Press", "Wiley"]


@pytest.mark.parametrize(
    "cells",
    [
        ["AA", "Aa", "aa"],
        ["AA", "Aa", "unknown"],
        ["a", "A", "b"],
        ["mW", "MW", "W"],
        ["aXb", "aXB", "other"],
    ],
)
def test_letter_case_that_may_mean_something_is_a_question(steadfit, fit, cells):
    assert "--verbatim" in question(steadfit, table(x=cells * 9))
    assert levels(fit(table(x=cells * 9), "--verbatim", "x")) == sorted(cells)


def test_a_class_named_na_can_be_kept(steadfit, fit):
    text = classes_of(["NA", "EU", "AS"] * 9)
    assert "'NA' may be a class or a gap" in question(steadfit, text)
    assert fit(text, "--classes", "AS,EU")["classes"] == ["AS", "EU"]
    assert fit(text, "--missing", "NA")["classes"] == ["AS", "EU"]
    assert fit(text, "--verbatim", "y")["classes"] == ["AS", "EU", "NA"]
    assert steadfit.json("eval", "m", "-", input=text)["rows"] == 27
    assert "'null' may be a class" in question(steadfit, classes_of(["null", "effect"] * 9))


@pytest.mark.parametrize("classes", [["yes", "no"], ["YES", "NO"], ["M", "F"], ["TRUE", "FALSE"]])
def test_na_beside_other_words_is_a_gap(fit, classes):
    notes = fit(classes_of([*classes, "NA"] * 9))["notes"]
    assert "9 ('NA' means missing; give the target to --verbatim" in notes


def test_na_beside_longer_codes_is_a_class_only_if_it_is_as_common(steadfit, fit):
    assert fit(classes_of(["PASS", "FAIL"] * 20 + ["NA"] * 3))["classes"] == ["FAIL", "PASS"]
    assert "'NA' may be a class" in question(steadfit, classes_of(["EMEA", "APAC", "NA"] * 9))


@pytest.mark.parametrize("trained", [["TRUE", "FALSE"], [1, 0]])
def test_one_is_true_and_zero_is_false(steadfit, fit, trained):
    fit(table(x=(trained + trained[:1]) * 9, y=trained * 13 + trained[:1]))
    truths, numbers = (table(x=c, y=c) for c in (["True", "false"], [1, 0]))
    first, second = scores(steadfit, truths)
    assert first != second
    assert scores(steadfit, numbers) == [first, second]
    losses = [steadfit.json("eval", "m", "-", input=text)["loss"] for text in (truths, numbers)]
    assert losses[0] == losses[1]


@pytest.mark.parametrize("form", ["{}", "${}", "2020-01-{:02}"])
@pytest.mark.parametrize("share", [10, 2])
def test_a_word_among_measurements_is_a_question(steadfit, fit, form, share):
    cells = [form.format(k % 27 + 1) if k % share else "not asked" for k in range(80)]
    assert "'not asked' is n" in question(steadfit, table(x=cells))
    gaps = fit(table(x=[cell.replace("not asked", "") for cell in cells]))["weights"]
    assert fit(table(x=cells), "--missing", "not asked")["weights"] == gaps


@pytest.mark.parametrize(("form", "zero"), [(" ${:,.2f} ", " $-   "), ("{:.2f} €", " -   € ")])
def test_an_accountant_s_zero(fit, form, zero):
    values = [k % 4 * k * 31.5 for k in range(40)]
    saved = fit(table(x=[form.format(value) if value else zero for value in values]))
    assert saved["weights"] == pytest.approx(fit(table(x=values))["weights"])


RENTS = [850, 1972, 3902, 473, 1109, 2000, 1500, 626] * 5
WHOLE = [k % 13 * 3 for k in range(40)]


def grouped(sign, amounts=RENTS):
    return [f"{amount:,}".replace(",", sign) for amount in amounts]


@pytest.mark.parametrize(
    ("separator", "sign", "amounts", "other"),
    [
        ("\t", ".", RENTS, WHOLE),
        (",", ".", RENTS, WHOLE),
        (";", ",", RENTS, WHOLE),
        ("\t", ".", [1972, 3902] * 20, WHOLE),
        ("\t", ".", [850] * 300 + RENTS, WHOLE * 9),
        (",", ".", RENTS, [k / 8 for k in WHOLE]),
        (";", ",", RENTS, [f"{k},5" for k in WHOLE]),
        ("\t", ".", [30380, 85] * 20, [k / 8 for k in WHOLE]),
        (",", ",", [1972, 3902] * 20, ["2,1", "3", "1,2", "4"] * 10),
    ],
)
def test_a_factor_of_a_thousand_is_a_question(steadfit, separator, sign, amounts, other):
    y = [k * k % 41 for k in range(len(amounts))]
    text = table(separator, x=grouped(sign, amounts), z=other[: len(amounts)], y=y)
    assert "column 'x': the value" in question(steadfit, text)
    assert "--decimal point or --decimal comma" in question(steadfit, text)


@pytest.mark.parametrize("kernels", [[], ["--kernels", "portable"]])
@pytest.mark.parametrize(("separator", "sign"), [(",", "."), (";", ",")])
def test_thousands_are_seen_in_a_file_that_falls(steadfit, fit, separator, sign, kernels):
    amounts = list(range(9000, 800, -37))
    y = [k * k % 41 for k in amounts]
    text = table(separator, x=grouped(sign, amounts), y=y)
    assert "'971' follows numbers that may have" in question(steadfit, text, *kernels)
    fixed = table(separator, x=[f"{k / 100:.3f}".replace(".", sign) for k in amounts], y=y)
    plain = fit(table(x=[k / 100 for k in amounts], y=y), "--loss", "squared")["weights"]
    assert fit(fixed, "--loss", "squared", *kernels)["weights"] == pytest.approx(plain)


def test_thirds_are_no_thousands(fit):
    cells = [f"{k / 3:.3f}".removesuffix(".000") for k in range(30, 90)]
    assert fit(table(x=cells))["features"] == ["x"]


def test_one_new_row_is_not_read_by_a_guess(steadfit, fit):
    fit(table("\t", x=RENTS, y=WHOLE), "--loss", "squared")
    assert "--decimal" in steadfit.refuses("predict", "m", "-", input="x\ty\n1.972\t3\n")


def test_ticked_answers_are_no_decimals(steadfit, fit):
    answers = ["1", "1,2", "3", "2,3"] * 10
    text = table(z=answers, x=grouped(","), y=WHOLE)
    assert "'1,2' may be a list" in question(steadfit, text, "--loss", "squared")
    options = ["--categorical", "z", "--loss", "squared"]
    clean = fit(table(z=answers, x=RENTS, y=WHOLE), *options)["weights"]
    assert fit(text, *options, "--decimal", "point")["weights"] == pytest.approx(clean)


@pytest.mark.parametrize(("sign", "mark"), [(".", "comma"), (",", "point")])
def test_the_model_keeps_the_mark_that_it_was_given(steadfit, fit, sign, mark):
    fit(table("\t", x=grouped(sign), y=WHOLE), "--decimal", mark, "--loss", "squared")
    expected = scores(steadfit, table(x=RENTS))
    assert scores(steadfit, table("\t", x=grouped(sign), y=WHOLE)) == expected
    assert scores(steadfit, f"x\n1{sign}972\n") == expected[1:2]


def test_a_bare_number_beyond_the_percentages_is_refused(steadfit, fit):
    fit(table(x=[f"{k / 20}%" for k in range(40)]))
    assert "no % sign" in steadfit.refuses("predict", "m", "-", input="x\n0.5\n")
    assert scores(steadfit, "x\n0.015\n") == scores(steadfit, "x\n1.5%\n")


@pytest.mark.parametrize("shape", [lambda k: k / 2, lambda k: (k - 30) ** 2 / 4])
def test_a_predictor_that_counts_is_not_lost(steadfit, fit, shape):
    cells = {"z": [k * k % 7 for k in range(60)], "y": [shape(k) for k in range(60)]}
    text = table(heat=range(60), **cells)
    assert "'heat' counts the rows" in question(steadfit, text)
    assert fit(text, "--numeric", "heat")["features"] == ["heat", "z"]
    gap = [k + (k > 30) for k in range(60)]
    assert fit(table(**{"row.names": gap}, **cells))["features"] == ["z"]


def test_libsvm_counts_are_a_question_and_classes_are_not(steadfit, fit):
    random = np.random.default_rng(0)
    counts, digits = (
        "".join(f"{label} 1:{k % 9}\n" for k, label in enumerate(labels))
        for labels in (random.poisson(3, 300), random.integers(10, size=300))
    )
    assert "classes or amounts" in steadfit.refuses("fit", "-", input=counts, status=2)
    assert len(fit(digits)["classes"]) == 10


def test_a_target_that_names_its_rows_is_refused(steadfit, fit):
    names = [f"person {k}" for k in range(40)]
    assert "differs on nearly every row" in question(steadfit, classes_of(names))
    assert len(fit(table(x=WHOLE, n=[5] * 40, y=names), "--count", "n")["classes"]) == 40


def test_first_index_says_how_a_file_counts(steadfit, fit):
    rows = [(k % 2, k % 5, k % 3) for k in range(30)]
    from_one, from_zero = (
        "".join(f"{y} {first + 1}:{a} {first + 2}:{b}\n" for y, a, b in rows) for first in (1, 0)
    )
    weights = fit(from_one)["weights"]
    assert scores(steadfit, from_zero, "--first-index", 0) == scores(steadfit, from_one)
    assert fit(from_zero, "--first-index", 0)["weights"] == weights
    assert "index 0" in steadfit.refuses("fit", "-", "--first-index", 1, input="1 0:1\n0 1:1\n")


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_numbered_labels_are_levels(steadfit, separator, mark):
    labels = ["1. White", "2. Black", "3. Asian"]
    rows = [f"{labels[k % 3]}{separator}{k % 7}{mark}5\n" for k in range(30)]
    (steadfit.folder / "t.csv").write_text(f"race{separator}y\n" + "".join(rows))
    report = steadfit.json("fit", "t.csv", "--target", "y")
    assert "read as categories: 'race' (3 levels)" in report["notes"]


@pytest.mark.parametrize("others", [["V10"], ["401.1"]])
def test_codes_that_differ_only_in_zeros_after_the_point_never_merge_unasked(
    steadfit, tmp_path, others
):
    codes = ["250.0", "250.00", *others]
    lines = [f"{codes[k % 3]},{k % 3 + k / 99}" for k in range(60)]
    (tmp_path / "data.csv").write_text("\n".join(["code,y", *lines]))
    fit = ("fit", "data.csv", "--target", "y")
    assert "'250.00' may or may not be '250.0'" in steadfit.refuses(*fit, "--categorical", "code")
    assert steadfit.json(*fit, "--verbatim", "code")["columns"] == 3


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_blank_line_in_one_column_never_shifts_predictions(steadfit, tmp_path, ending):
    (tmp_path / "data.csv").write_text("x,y\n" + "".join(f"{k * k % 7},{k}.5\n" for k in range(30)))
    steadfit.run("fit", "data.csv", "--target", "y", "-o", "m")
    # The last ones lie about the end of the first chunk.
    end = (192 << 10) // len(f"1234{ending}")
    for place in (0, 2, *range(end - 2, end + 2)):
        lines = ["x", *["1234"] * place, "", "1234", "1234"]
        (tmp_path / "new.csv").write_bytes(ending.join(lines).encode())
        assert f"line {place + 2} is blank" in steadfit.refuses("predict", "m", "new.csv")
    (tmp_path / "new.csv").write_bytes(ending.join(["x", "1", "NA", "2", "", "", ""]).encode())
    assert steadfit.json("predict", "m", "new.csv")["rows"] == 3
