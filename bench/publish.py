"""Keeps each row's last result, and writes the manual's tables and chart from them."""

import json
import re
import statistics
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from bench import paths
from bench.suites import Result
from bench.suites.curves import page as curves
from bench.suites.truth import page as truth
from bench.table import HEADER

RESULTS = paths.CACHE / "results.json"
PAGE = paths.ROOT / "docs" / "benchmarks.md"
OWN_PAGES = {"truth/": ("intervals.md", truth.text), "curves/": ("against-trees.md", curves.text)}
CHART = paths.ROOT / "docs" / "speed.svg"
BETWEEN_MARKS = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)

# The rows that face a peer. The others compare steadfit with itself.
FITS_TO_ONE_OBJECTIVE = {
    "Exact fits": ["exact/*"],
    "Exact fits, data not tuned on": ["fresh/*"],
    "Lasso": ["lasso/*"],
}
SECTIONS = FITS_TO_ONE_OBJECTIVE | {
    "SGD": ["sgd/logistic-*", "sgd/hinge-*", "sgd/whole-*"],
    "Tuning and auditing": ["stability/*"],
    "Commands and tables": ["whole/*", "tables/*"],
    "Prediction": ["python/predict-*"],
}


def _load() -> dict[str, Any]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def record(name: str, result: Result) -> None:
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    RESULTS.write_text(json.dumps(_load() | {name: result.entry()}, indent=1))


def _recorded(names: list[str]) -> dict[str, Any]:
    known = _load()
    if absent := [name for name in names if name not in known]:
        raise SystemExit(f"run these rows first: {' '.join(absent)}")
    return {name: known[name] for name in names}


def _write(page: Path, text: str) -> None:
    page.write_text(BETWEEN_MARKS.sub(lambda _: text, page.read_text()))


def _draw(sections: dict[str, list[float]]) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes = figure.subplots()
    for line, ratios in enumerate(sections.values()):
        heights = [line + 0.13 * (k % 5 - 2) for k in range(len(ratios))]
        axes.scatter(sorted(ratios), heights, s=22, color="#0072b2", alpha=0.8, linewidths=0)
        axes.vlines(statistics.geometric_mean(ratios), line - 0.4, line + 0.4, "#d55e00", lw=2.5)
    axes.axvline(1, color="black", lw=1)
    axes.axvline(2, color="black", lw=1, ls=":")
    ticks = [0.5, 1, 2, 5, 10, 20, 50]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_yticks(range(len(sections)), list(sections))
    axes.set_xlabel("Fastest peer's time / steadfit's. A dot is a row; a bar, the geometric mean.")
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def _tally(ratios: list[float]) -> str:
    lost = sum(ratio < 1 for ratio in ratios)
    return (
        f"the geometric mean is {statistics.geometric_mean(ratios):.1f}x;"
        f" {sum(ratio >= 2 for ratio in ratios)} reach 2x and"
        f" {lost} {'is' if lost == 1 else 'are'} lost"
    )


def _publish_timings(names: list[str], machine: str) -> None:
    sections = {
        title: [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]
        for title, patterns in SECTIONS.items()
    }
    known = _recorded([name for rows in sections.values() for name in rows])
    ratios = {title: [known[name]["ratio"] for name in rows] for title, rows in sections.items()}
    every = [ratio for section in ratios.values() for ratio in section]
    worse = sum(not known[name]["accurate"] for rows in sections.values() for name in rows)
    fits = [ratio for title in FITS_TO_ONE_OBJECTIVE for ratio in ratios[title]]
    summary = (
        f"Over the {len(fits)} exact and lasso fits, which reach the same objective as the peer,"
        f" {_tally(fits)}. The target is a mean of 5x. Over all {len(every)} rows, which include"
        f" work whose results differ, {_tally(every)}."
        f" These figures are of time alone: in {worse} rows steadfit's result is the worse one."
    )
    lines = [summary, "", f"![Ratios of time, by kind of work]({CHART.name})", "", HEADER]
    for title, rows in sections.items():
        mean = statistics.geometric_mean(ratios[title])
        lines.append(f"| **{title}** | | | **{mean:.1f}x** | | | |")
        lines += [known[name]["line"] for name in rows]
    _write(PAGE, "\n".join([*lines, "", machine, ""]))
    _draw(ratios)


def publish(names: list[str], machine: str) -> None:
    """Writes each page that has some of these rows."""
    for suite, (page, text) in OWN_PAGES.items():
        if rows := [name for name in names if name.startswith(suite)]:
            _write(PAGE.with_name(page), text(list(_recorded(rows).values())))
    if not all(name.startswith(tuple(OWN_PAGES)) for name in names):
        _publish_timings(names, machine)
