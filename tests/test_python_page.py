"""The HTML report from Python."""

import html
import pickle

import pandas as pd
import pytest
import steadfit as package
from pages import Chart, drawn, field
from sklearn.datasets import load_diabetes


def test_python_draws_what_the_program_draws(steadfit, tmp_path):
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    pd.concat([x, y], axis=1).to_csv(tmp_path / "data.csv", index=False)
    steadfit.run("audit", "data.csv", "--target", "target", "--lambda", 0.1, "--html", "cli.html")
    report = package.audit(package.Regressor(alpha=0.1), x, y, html=tmp_path / "python.html")
    ours, theirs = ((tmp_path / name).read_text() for name in ("python.html", "cli.html"))
    assert drawn(ours) == drawn(theirs)
    for name in set(drawn(ours)) - {"leverage"}:  # a frame's rows have no lines
        assert Chart(ours, name).markup == Chart(theirs, name).markup
    again = eval(field(ours, "command"), {"steadfit": package, "X": x, "y": y})
    assert again["checksum"] == field(ours, "checksum")
    assert again["bootstrap"] == report["bootstrap"]


def test_a_plain_audit_says_what_it_lacks(tmp_path):
    report = package.audit(package.Regressor(alpha=0.1), *load_diabetes(return_X_y=True))
    page = pickle.loads(pickle.dumps(report)).to_html()
    assert "full=True" in Chart(page, "curve").finding
    assert html.escape(page) in report._repr_html_()
    with pytest.raises(OSError, match="missing"):
        report.to_html(tmp_path / "missing" / "page.html")


def test_a_page_that_cannot_be_written_is_refused_before_the_data(tmp_path):
    with pytest.raises(OSError, match="missing"):
        package.audit(package.Regressor(), [[1.0]], [], html=tmp_path / "missing" / "page.html")
