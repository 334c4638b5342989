"""No row is lost or invented: titles, labels, repeated headers, totals, quotes and separators."""

import numpy as np
import pytest

HEADER = ["width", "kind", "depth", "y"]


def sample(seed=0, count=60):
    random = np.random.default_rng(seed)
    width, depth, noise = np.round(random.uniform(5, 50, (3, count)), 2)
    kinds = random.choice(["oak", "ash", "elm"], count)
    y = np.round(width + depth + noise / 9, 2)
    return [list(map(str, row)) for row in zip(width, kinds, depth, y, strict=True)]


def survey(count=60):
    random = np.random.default_rng(1)
    answers = [["bus", "car", "bike"], ["town", "farm"], ["yes", "no"]]
    return [[random.choice(options) for options in answers] for _ in range(count)]


def lines(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def aligned(rows):
    return "".join("".join(f"{cell:>9}" for cell in row) + "  \n" for row in rows)


def r_table(rows, separator, quote='"'):
    names = [[quote + name + quote for name in HEADER]]
    return lines(names + [[f"{quote}{k + 1}{quote}", *r] for k, r in enumerate(rows)], separator)


@pytest.fixture
def fit(steadfit):
    """The report and the weights of a fit, which leaves the model m."""

    def run(table, *options):
        report = steadfit.json("fit", "-", "--target", "y", "--lambda", 0.1, "--tol", 1e-12,
                               *options, "-o", "m", input=table)  # fmt: skip
        return report, steadfit.json("show", "m")["weights"]

    return run


def scores(steadfit, table, *options):
    return steadfit.json("predict", "m", "-", *options, input=table)["scores"]


def question(steadfit, table, *options, target="y"):
    return steadfit.refuses("fit", "-", "--target", target, *options, input=table)


UNITS = ["cm", "", "m", ""]
LABELS = [["How wide?", "Which tree?", "How deep?", "Its worth"], ['"{""Q"":1}"', "q2", "q3", "q4"]]
JOINED = lambda rows, again: [HEADER, *rows[:25], again, *rows[25:]]  # noqa: E731

FORMS = {
    "single spaces": (lambda rows: lines([HEADER, *rows], " "), []),
    "aligned": (lambda rows: aligned([HEADER, *rows]), []),
    "aligned under a title": (lambda rows: "Trees of y\n\n" + aligned([HEADER, *rows]), []),
    "tabs and spaces": (lambda rows: lines([HEADER, *rows], " \t ").replace("\t", " ", 70), []),
    "R with spaces": (lambda rows: r_table(rows, " "), []),
    "R with commas": (lambda rows: r_table(rows, ","), []),
    "R without quotes": (lambda rows: r_table(rows, "\t", ""), []),
    "trailing separator": (lambda rows: lines([HEADER]) + lines(rows, end=",\n"), []),
    "carets": (lambda rows: lines([HEADER, *rows], "^"), ["--separator", "^"]),
    "repeated header": (lambda rows: lines(JOINED(rows, HEADER)), []),
    "repeated in quotes": (lambda rows: lines(JOINED(rows, [f'"{n}"' for n in HEADER])), []),
    "repeated with a mark": (lambda rows: lines(JOINED(rows, ["\ufeffwidth", *HEADER[1:]])), []),
    "units": (lambda rows: lines([HEADER, UNITS, *rows]), []),
    "labels": (lambda rows: lines([HEADER, *LABELS, *rows]), ["--skip-rows", 2]),
    "labels and a gap": (lambda rows: lines([HEADER, LABELS[0], [], *rows]), ["--skip-rows", 2]),
    "joined with labels": (
        lambda rows: lines([HEADER, *LABELS, *rows[:9], HEADER, *LABELS, *rows[9:]]),
        ["--skip-rows", 2],
    ),
    "utf-16": (lambda rows: lines([HEADER, *rows]).encode("utf-16"), ["--encoding", "utf-16"]),
}


@pytest.mark.parametrize("kernels", [[], ["--kernels", "portable"]])
@pytest.mark.parametrize("form", FORMS)
def test_fit_and_predict_read_each_form_as_the_clean_table(steadfit, fit, form, kernels):
    write, options = FORMS[form]
    clean = lines([HEADER, *sample()])
    _, weights = fit(clean, *kernels)
    expected = scores(steadfit, clean)
    assert fit(write(sample()), *options, *kernels)[1] == weights
    assert scores(steadfit, write(sample())) == expected
    assert steadfit.json("eval", "m", "-", input=write(sample()))["rows"] == 60
    if form == "utf-16":
        assert "give its --encoding" in steadfit.refuses("predict", "m", "-", input=clean)
    else:
        assert scores(steadfit, clean) == expected
        assert scores(steadfit, lines([HEADER, sample()[0]])) == expected[:1]


def test_headers_repeat_across_chunks(fit):
    rows = survey(40_000)
    header = ["mode", "place", "y"]
    joined = [line for k in range(0, 40_000, 997) for line in (header, *rows[k : k + 997])]
    report, weights = fit(lines(joined))
    assert "lines that repeat the header are skipped: 40" in report["notes"]
    assert weights == fit(lines([header, *rows]))[1]


def test_a_row_that_equals_the_header_stays_where_rows_look_so(steadfit, fit):
    rows = [["ab"[k % 2], "yn"[k % 3 == 0]] for k in range(30)]
    fit(lines([["a", "y"], *rows]))
    assert len(scores(steadfit, lines([["a", "y"], *rows]))) == 30


def test_two_spaces_enclose_an_empty_cell_in_a_file_of_single_ones(fit):
    rows = sample()
    rows[7][2] = ""
    assert fit(lines([HEADER, *rows], " "))[1] == fit(lines([HEADER, *rows]))[1]


def test_new_labels_are_skipped_where_the_model_had_labels(steadfit, fit):
    fit(lines([HEADER, *LABELS, *sample()]), "--skip-rows", 2)
    reworded = [[cell + " now" for cell in LABELS[0]], ["a", "b", "c", "d"]]
    assert len(scores(steadfit, lines([HEADER, *reworded, *sample()]))) == 60
    half = lines([HEADER, reworded[0], *sample()])
    assert "--skip-rows" in steadfit.refuses("predict", "m", "-", input=half)
    assert len(scores(steadfit, half, "--skip-rows", 1)) == 60


@pytest.mark.parametrize("rows", [sample(), survey()], ids=["numbers", "text"])
def test_labels_that_have_a_target_are_a_question(steadfit, rows):
    header = HEADER[-len(rows[0]) :]
    labels = [row[-len(header) :] for row in LABELS]
    message = question(steadfit, lines([header, *labels, *rows]))
    assert "line 2" in message
    assert "--skip-rows 2" in message


@pytest.mark.parametrize("line", [0, 12])
def test_a_row_is_no_header_although_it_spells_the_target(steadfit, line):
    rows = sample()
    rows[line][2] = "4"
    message = question(steadfit, lines(rows), target=4)
    assert f"line {line + 1}: this looks like a row" in message
    assert "--no-header" in message


@pytest.mark.parametrize("names", [["0", "1", "2", "3"], ["2019", "kind", "2010", "2008"]])
def test_numbers_in_sequence_are_names(steadfit, names):
    table = lines([names, *sample()])
    steadfit.run("fit", "-", "--target", names[3], "-o", "m", input=table)
    assert len(scores(steadfit, table)) == 60


@pytest.mark.parametrize("order", [[0, 1, 3], [3, 0]])
def test_a_table_above_the_header_is_no_title(steadfit, fit, order):
    upper = lines([[row[j] for j in order] for row in [HEADER, *sample(1, 20)]])
    lower = lines([HEADER, *sample()])
    assert "line 2: this looks like a row" in question(steadfit, upper + lower)
    assert fit(upper + lower, "--skip-rows", 0)[1] == fit(lower)[1]


def test_a_header_that_lacks_its_last_name_is_not_shifted(steadfit):
    table = lines([HEADER, *[[*row, "1"] for row in sample()]], "\t")
    assert "line 2: the row has 5 cells" in question(steadfit, table)


def total_of(rows, name=""):
    sums = [f"{sum(float(row[j]) for row in rows):.1f}" for j in (0, 2, 3)]
    return [sums[0], name, *sums[1:]]


@pytest.mark.parametrize(
    ("arrange", "line"),
    [
        (lambda rows: [*rows, total_of(rows)], 302),
        (lambda rows: [*rows, total_of(rows, "Summe"), ["", "Source: a survey", "", ""]], 302),
        (lambda rows: [*rows, ["", "Total", "", "1"], ["1", "Mean", "1", "1"]], 302),
        (lambda rows: [*rows, total_of(rows), *[["", "A note", "", ""]] * 4], 302),
        (lambda rows: [*rows, ["27", "All", "28", total_of(rows)[3]]], 302),
        (lambda rows: [total_of(rows, "World"), *rows], 2),
        (lambda rows: [*rows[:8], total_of(rows[:8], "North"), *rows[8:]], 10),
    ],
)
def test_totals_are_refused_wherever_they_would_count(steadfit, fit, arrange, line):
    rows = sample(count=300)
    table = lines([HEADER, *arrange(rows)])
    assert f"line {line}: this is a row of totals" in question(steadfit, table)
    fit(lines([HEADER, *rows]))
    assert "totals" in steadfit.refuses("eval", "m", "-", input=table)
    assert len(scores(steadfit, table)) == len(arrange(rows))


@pytest.mark.release_only
def test_clean_tables_raise_no_question(steadfit):
    random = np.random.default_rng(2)
    draws = [
        lambda n: random.poisson(1, n),
        lambda n: random.integers(0, 30, n),
        lambda n: np.round(random.pareto(0.8, n), 2),
        lambda n: np.round(random.normal(size=n), 1),
        lambda n: 2 ** (np.arange(n) % 40),
        lambda n: np.round(random.integers(3, 16, n) / 3, 3),
        lambda n: np.sort(random.choice(list("abcdef"), n)),
    ]
    for _ in range(150):
        count = random.integers(20, 120)
        cells = [draws[k](count) for k in (*random.integers(7, size=3), random.integers(6))]
        rows = zip(*(map(str, column) for column in cells), strict=True)
        table = lines([HEADER, *rows])
        report = steadfit.json("convert", "-", "--target", "y", "-o", "c", input=table)
        assert report["rows"] == count


@pytest.mark.parametrize("rows", [sample(), survey()], ids=["numbers", "text"])
@pytest.mark.parametrize(("first", "last"), [(10, 11), (10, 50), (0, 59)])
def test_stray_quotes_do_not_swallow_rows(steadfit, rows, first, last):
    rows = [list(row) for row in rows]
    rows[first][1] = '"' + rows[first][1]
    rows[last][1] += '"'
    message = question(steadfit, lines([HEADER[-len(rows[0]) :], *rows]))
    assert f"line {first + 2}: a quote in column 2 closes {last - first} line" in message


def test_a_ragged_line_does_not_hide_a_stray_quote(steadfit):
    rows = sample()
    rows[10][1], rows[40][1], rows[13] = '"oak', 'elm"', ["# a comment"]
    assert "line 12: a quote" in question(steadfit, lines([HEADER, *rows]))


@pytest.mark.parametrize("again", [["place", "mode", "y"], ["MODE", "PLACE", "Y"], ["a", "b", "c"]])
def test_another_header_is_no_class(steadfit, again):
    table = lines([["mode", "place", "y"], *survey(), again, *survey()])
    assert "line 62: this looks like another header" in question(steadfit, table)


def test_a_label_may_be_a_number(steadfit):
    rows = [[str(k % 9), *row[1:]] for k, row in enumerate(survey())]
    table = lines([["a", "b", "y"], ["2020", "Where?", "Again?"], *rows])
    assert "--skip-rows 1" in question(steadfit, table)


def test_levels_beside_one_number_are_no_header(steadfit):
    rows = [[*row[:2], str(2 + k / 7)] for k, row in enumerate(survey())]
    rows[0][2] = "2"
    assert "--no-header" in question(steadfit, lines(rows), target=2)


def test_new_rows_that_look_like_a_heading_get_their_predictions(steadfit, fit):
    rows = [[["smoker", "no"][k % 2], ["drinker", "no"][k % 3 == 0], str(k / 7)] for k in range(30)]
    fit(lines([["smoker", "drinker", "y"], *rows]))
    assert len(scores(steadfit, "smoker,drinker\nsmoker,drinker\nno,no\n")) == 2
    fit(lines([HEADER, UNITS, *sample()]), "--missing", "unknown")
    new = lines([HEADER, ["unknown", "oak", "unknown", ""], *sample()])
    assert len(scores(steadfit, new)) == 61


def test_a_validation_file_loses_no_row_to_the_training_file_s_labels(steadfit, tmp_path):
    (tmp_path / "train").write_text(lines([HEADER, *LABELS, *sample()]))
    reports = []
    for labels in (LABELS, []):
        (tmp_path / "more").write_text(lines([HEADER, *labels, *sample(1, 9)]))
        reports.append(steadfit.json("fit", "train", "--target", "y", "--skip-rows", 2, "--solver",
                                     "sgd", "--lambda", 0.1, "--validation", "more"))  # fmt: skip
        del reports[-1]["seconds"]
    assert reports[0] == reports[1]


def test_an_address_may_have_a_row_s_commas(steadfit, fit):
    rows = sample()
    rows[5][1] = '"12 Elm St, Flat 4, Floor 2\nLeeds, UK"'
    fit(lines([HEADER, *rows]))
    assert len(scores(steadfit, lines([HEADER, *rows]))) == 60


def test_columns_without_names_are_found_again(steadfit, fit):
    table = "Trees;;;\n" + lines([["", "", "depth", "y"], *sample()], ";")
    fit(table)
    assert len(scores(steadfit, table)) == 60


@pytest.mark.parametrize(("encoding", "word"), [("windows-1255", "כן"), ("windows-1258", "co")])
def test_the_last_letter_of_a_file_is_kept(fit, encoding, word):
    table = "x,y\n" + "\n".join(f"{k % 3},{['no', word][k % 2]}" for k in range(20))
    assert word in fit(table.encode(encoding), "--encoding", encoding)[0]["classes"]
    assert len(fit(table.encode(encoding), "--encoding", encoding)[0]["classes"]) == 2


def test_a_model_s_encoding_does_not_spoil_utf_8(steadfit, fit):
    table = lines([HEADER, *sample()]).replace("oak", "chêne")
    fit(table.encode("windows-1252"), "--encoding", "windows-1252")
    expected = scores(steadfit, table.encode("windows-1252"))
    assert "looks like UTF-8" in steadfit.refuses("predict", "m", "-", input=table)
    assert scores(steadfit, table, "--encoding", "utf-8") == expected


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"PAR1\x15\x04\x15\x00", "Parquet"),
        (b"ARROW1\0\0", "Feather"),
        (b"\x93NUMPY\x01\0", ".npy"),
        (b"% plots\n\n@RELATION plots\n@attribute y numeric\n@data\n1\n", "ARFF"),
        (b'x,item,y\n1,"3\\" nail",2\n', "escaped with a backslash"),
        (b"a,b,a,y\n1,2,3,4\n", "(columns 1 and 3); rename one"),
    ],
)
def test_what_cannot_be_read_is_named(steadfit, start, message):
    assert message in question(steadfit, start)
