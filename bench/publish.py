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

README = paths.ROOT / "README.md"

# The rows that face a peer. The others compare steadfit with itself.
FITS_TO_ONE_OBJECTIVE = {
    "Exact fits": ["exact/*"],
    "Data not tuned on": ["fresh/*"],
    "Large, of other structure": ["large/*"],
    "Lasso": ["lasso/*"],
}
SECTIONS = FITS_TO_ONE_OBJECTIVE | {
    "Whole commands": ["whole/*"],
    "SGD": ["sgd/logistic-*", "sgd/hinge-*", "sgd/whole-*"],
    "Tuning and auditing": ["stability/*", "tables/tune-*"],
    "Reading": ["tables/read-*"],
    "Prediction": ["python/predict-*"],
}
INTERFACES = "Each feature through each interface, from a generated table's file to the result:"
IN_README = [
    "exact/logistic-a9a-0.0001",
    "exact/logistic-imdb-1e-05",
    "exact/logistic-fashion-0.0001",
    "exact/softmax-fashion10-0.001",
    "exact/squared-fashion-0.0001",
    "large/logistic-sorted-1e-07",
    "lasso/squared-imdb-path",
    "whole/imdb",
]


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


def _headline(fits: list[dict[str, Any]]) -> str:
    ratios = [fit["ratio"] for fit in fits]
    weighed = [fit["megabytes"] for fit in fits if all(fit["megabytes"])]
    return (
        f"Over {len(fits)} fits to the same objective as the fastest peer, the geometric mean of"
        f" the ratios is **{statistics.geometric_mean(ratios):.1f}x**. {sum(r < 2 for r in ratios)}"
        f" are under 2x, and the lowest is {min(ratios):.1f}x. Beyond the caller's data, steadfit"
        f" takes more whole megabytes than that peer in {sum(a > b for a, b in weighed)} and fewer"
        f" in {sum(a < b for a, b in weighed)} of the {len(weighed)} where the peer can be weighed,"
        " which leaves out most of the lasso."
    )


def _write_readme(known: dict[str, Any], headline: str, machine: str) -> None:
    lines = ["| work | steadfit | fastest peer | ratio |", "| --- | ---: | --- | ---: |"]
    for row in map(known.__getitem__, IN_README):
        lines.append(f"| {row['work']} | {row['ours']} | {row['peer']} | {row['ratio']:.1f}x |")
    _write(README, "\n".join([*lines, "", f"{headline} {machine.partition('. ')[0]}.", ""]))


def _publish_timings(names: list[str], machine: str) -> None:
    sections = {
        title: [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]
        for title, patterns in SECTIONS.items()
    }
    if lacking := [title for title, rows in sections.items() if not rows]:
        raise SystemExit(f"the page also needs the rows of: {', '.join(lacking)}")
    known = _recorded([name for rows in sections.values() for name in rows])
    ratios = {title: [known[name]["ratio"] for name in rows] for title, rows in sections.items()}
    fits = [known[name] for title in FITS_TO_ONE_OBJECTIVE for name in sections[title]]
    if not all(fit["accurate"] for fit in fits):
        raise SystemExit(
            "steadfit did not reach the objective in some fit, so there is no headline"
        )
    lines = [_headline(fits), "", f"![Ratios of time, by kind of work]({CHART.name})", "", HEADER]
    for title, rows in sections.items():
        mean = statistics.geometric_mean(ratios[title])
        lines.append(f"| **{title}** | | | **{mean:.1f}x** |")
        lines += [known[name]["line"] for name in rows]
    if own := list(_recorded([name for name in names if name.startswith("interfaces/")]).values()):
        lines += ["", INTERFACES, "", own[0]["header"], *(row["line"] for row in own)]
    _write(PAGE, "\n".join([*lines, "", machine, ""]))
    _write_readme(known, _headline(fits), machine)
    _draw(ratios)


def publish(names: list[str], machine: str) -> None:
    """Writes each page that has some of these rows."""
    for suite, (page, text) in OWN_PAGES.items():
        if rows := [name for name in names if name.startswith(suite)]:
            _write(PAGE.with_name(page), text(list(_recorded(rows).values())))
    if not all(name.startswith(tuple(OWN_PAGES)) for name in names):
        _publish_timings(names, machine)
