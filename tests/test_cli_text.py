"""Users' text stays text: in CSV, in JSON and on the terminal."""

import csv
import io

ESCAPE = "\x1b[31mred"
IDS = {
    "plain": "plain",
    'say "a,b"': 'say "a,b"',
    "größe;2": "größe;2",
    "-1": "-1",
    "+1.5e3": "+1.5e3",
    "=1+2": "'=1+2",
    "-2+3": "'-2+3",
    "+cmd": "'+cmd",
    "@SUM(A1)": "'@SUM(A1)",
}


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def test_predictions_are_quoted_and_never_formulas(steadfit, tmp_path):
    rows = [[name, i % 2 + i / 100, ["=A1", "no, never"][i % 2]] for i, name in enumerate(IDS)]
    write_table(tmp_path / "t.csv", [["=id", "x", "y"], *rows])
    steadfit.run("fit", "t.csv", "--target", "y", "--id", "=id", "--lambda", 0.01, "-o", "m")

    header, *lines = csv.reader(io.StringIO(steadfit.run("predict", "m", "t.csv").stdout))
    assert header == ["'=id", "prediction", "score", "probability_=A1", "probability_no, never"]
    assert [line[0] for line in lines] == list(IDS.values())
    assert [line[1] for line in lines[:2]] == ["'=A1", "no, never"]

    result = steadfit.json("predict", "m", "t.csv")
    assert result["ids"] == list(IDS)
    assert result["predictions"] == [row[2] for row in rows]


def test_the_terminal_is_sent_no_escapes(steadfit, tmp_path):
    rows = [[i * i, [ESCAPE, "größe\u202e\x9b"][i % 2]] for i in range(6)]
    write_table(tmp_path / "t.csv", [[ESCAPE, "y"], *rows])
    outputs = [
        steadfit.run("fit", "t.csv", "--target", "y", "--lambda", 1, "-o", "m").stdout,
        steadfit.run("show", "m", env={"LC_ALL": "C"}).stdout,
        steadfit.run("eval", "m", "t.csv").stdout,
    ]
    assert all("größe" in text for text in outputs)
    for text in [*outputs, steadfit.refuses("show", ESCAPE)]:
        assert r"\x1b[31mred" in text
        assert not set(text) & set("\x1b\u202e\x9b")
    assert steadfit.json("show", "m")["features"] == [ESCAPE]
