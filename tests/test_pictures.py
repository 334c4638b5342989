"""Curves and pairs, as `show`, the page and Python draw them."""

import io
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
import steadfit as sf
from pages import Chart

matplotlib.use("agg")

DRUG = "<b>$\\drug$"


def bump(dose):
    return 3 * np.exp(-((dose - 3) ** 2))


@pytest.fixture(scope="module")
def report():
    """Half of the doses lie under 2.5, and the second drug's effect grows with age."""
    random = np.random.default_rng(0)
    x = pd.DataFrame({"dose": 10 * random.random(1500) ** 2, "age": random.uniform(20, 80, 1500)})
    x[DRUG] = random.choice(["a", DRUG], 1500)
    x["cost"] = random.lognormal(0, 2, 1500)
    x["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 300, 1500), "D")
    y = bump(x.dose) + np.where(x[DRUG] == "a", -1, 1) * (x.age - 50) / 30 + np.log(x.cost) / 4
    y += (x.day.dt.weekday == 5) + x.day.dt.month / 9 + random.normal(0, 0.5, 1500)
    return sf.audit(sf.Regressor(curves="auto", pairs=f"age:{DRUG}"), x, y)


def position_of(report, *names):
    found = [[axis["name"] for axis in term["axes"]] for term in report["terms"]]
    return found.index(list(names))


def test_the_page_draws_a_curve_in_its_band_over_its_rows(report):
    chart = Chart(report.to_html(), f"term-{position_of(report, 'dose')}")
    x, y = chart.points("pen-1")
    assert np.ptp(y - bump(x)) < 0.7
    lows, highs = chart.points("band")[1].reshape(2, -1)
    assert np.all((lows < y) & (y < highs[::-1]))
    edges, heights = chart.points("density")
    areas = np.diff(edges) * (heights[1:] - heights[0])
    assert areas[edges[1:] < 2.5].sum() / areas.sum() == pytest.approx(0.5, abs=0.06)


def test_the_page_shades_a_pair_and_names_days(report):
    page = report.to_html()
    assert "<b>" not in page
    pair = Chart(page, f"term-{position_of(report, 'age', DRUG)}").markup
    [of_a] = [re.findall(r"class='(\w+)-", line) for line in pair.split("<tr>") if ">a<" in line]
    assert (of_a[0], of_a[-1]) == ("up", "down")
    assert "Highest at Sat" in Chart(page, f"term-{position_of(report, 'day:weekday')}").finding
    assert ">2020-01-0" in Chart(page, f"term-{position_of(report, 'day')}").markup
    assert "not to scale" in Chart(page, f"term-{position_of(report, 'cost')}").text("x-title")


def test_show_draws_them(report, steadfit, tmp_path):
    report.estimator.save(tmp_path / "m")
    text = steadfit.run("show", "m").stdout
    assert max(map(len, text.splitlines())) <= 80
    *plot, rows, ruler = text.split("Curve      dose")[1].splitlines()[1:12]
    start = rows.index("rows") + len("rows  ")
    peak = next(line for line in plot if "*" in line).index("*")
    assert 10 * (peak - start) / (len(ruler) - start) == pytest.approx(3, abs=0.6)
    assert rows[start] == "#" != rows[-1]
    heading, youngest = text.split("up to four\n")[1].splitlines()[:2]
    signs = dict(zip(heading.split(), youngest.split(), strict=True))
    assert (signs["a"][:3], signs[DRUG][:3]) == ("+++", "---")


def test_python_plots_them(report):
    model = report.estimator
    assert model.terms_ == report["terms"]
    model.plot_terms().savefig(io.BytesIO(), dpi=20)
    x, y = model.plot_terms("dose").axes[0].lines[0].get_data()
    assert np.ptp(y - bump(x)) < 0.7
    [pair] = model.plot_terms(DRUG).axes
    of_a = pair.images[0].get_array()[[t.get_text() for t in pair.get_yticklabels()].index("a")]
    assert of_a[0] > 0.5 > -0.5 > of_a[-1]
    with pytest.raises(ValueError, match="no such term"):
        model.plot_terms("weight")
