"""The suite's tables."""

import math
from dataclasses import asdict, dataclass
from statistics import geometric_mean, mean
from typing import Any

from bench.suites.curves.contenders import Outcome

TITLES = {
    "linear": "linear",
    "curves": "curves",
    "pairs": "curves and pairs",
    "trees": "trees",
    "ebm": "EBM",
    "bam": "bam",
    "pygam": "pyGAM",
}
HEADER = (
    f"| table | {' | '.join(TITLES.values())} | cut: expected, real |\n"
    f"| --- |{' ---: |' * (len(TITLES) + 1)}"
)


@dataclass(frozen=True)
class Standing:
    table: str
    group: str
    outcomes: dict[str, list[Outcome]]  # by contender, for its first splits
    header = HEADER

    def finished(self, name: str) -> bool:
        return name in self.outcomes and self.outcomes[name][0].error is not None

    def ratio(self, figure: str, name: str, other: str) -> float:
        """Over the splits that both ran."""
        both = zip(self.outcomes[name], self.outcomes[other], strict=False)
        return geometric_mean(getattr(a, figure) / getattr(b, figure) for a, b in both)

    def _cell(self, name: str) -> str:
        if name not in self.outcomes:
            return ""
        seconds = mean(outcome.seconds for outcome in self.outcomes[name])
        if not self.finished(name):
            return f"over {seconds:.0f} s"
        time = f"{seconds:.{2 if seconds < 1 else 1}f} s"
        return time if name == "trees" else f"{self.ratio('error', name, 'trees'):.3f}, {time}"

    def __str__(self) -> str:
        expected = mean(outcome.expected_cut or 0 for outcome in self.outcomes["linear"])
        cuts = f"{expected:.0%}, {round(100 * (1 - self.ratio('error', 'pairs', 'linear')))}%"
        return f"| {self.table} | {' | '.join(map(self._cell, TITLES))} | {cuts} |"

    def entry(self) -> dict[str, Any]:
        return asdict(self)


def _standing(entry: dict[str, Any]) -> Standing:
    outcomes = {name: [Outcome(**o) for o in each] for name, each in entry["outcomes"].items()}
    return Standing(entry["table"], entry["group"], outcomes)


def _mean(what: str, ratios: list[float]) -> str:
    value = geometric_mean(ratios) if ratios else math.nan
    return f"| {what} | {len(ratios)} | {value:.{1 if value > 2 else 3}f} |"


def _means(standings: list[Standing]) -> list[str]:
    def errors(name: str, other: str, *groups: str) -> list[float]:
        chosen = [s for s in standings if s.group in (groups or ("ten", "new"))]
        return [s.ratio("error", name, other) for s in chosen if s.finished(other)]

    def times(name: str, other: str) -> list[float]:
        chosen = [s for s in standings if s.group != "policies" and name in s.outcomes]
        return [s.ratio("seconds", name, other) for s in chosen]

    return [
        "| ratio | tables | geometric mean |",
        "| --- | ---: | ---: |",
        _mean("error to trees', first ten", errors("pairs", "trees", "ten")),
        _mean("error to trees', new tables", errors("pairs", "trees", "new")),
        _mean("error to EBM's", errors("pairs", "ebm")),
        _mean("error to linear, at worst", sorted(errors("pairs", "linear"))[-1:]),
        _mean("time to trees'", times("pairs", "trees")),
        _mean("EBM's time to ours", times("ebm", "pairs")),
        _mean("curves alone: error to bam's", errors("curves", "bam")),
        _mean("curves alone: bam's time to ours", times("bam", "curves")),
        _mean("curves alone: error to pyGAM's", errors("curves", "pygam")),
        _mean("curves alone: pyGAM's time to ours", times("pygam", "curves")),
        _mean("freMTPL2: deviance to trees'", errors("pairs", "trees", "policies")[-1:]),
    ]


def _growth(quarter: Outcome, whole: Outcome) -> str:
    assert quarter.megabytes is not None
    assert whole.megabytes is not None
    return (
        f"On freMTPL2, four times the rows take {whole.seconds / quarter.seconds:.1f} times the"
        f" time, and {whole.megabytes:.0f} MB in place of {quarter.megabytes:.0f}."
    )


def text(entries: list[dict[str, Any]]) -> str:
    standings = [_standing(entry) for entry in entries]
    ratios = {s.table: s.ratio("error", "pairs", "trees") for s in standings}
    lost = sorted((name for name in ratios if ratios[name] > 1.01), key=lambda name: -ratios[name])
    named = ", ".join(f"{name} ({ratios[name] - 1:.0%})" for name in lost) or "no table"
    lines = [f"**Trees still win** on {named}; that is how much higher our error is.", ""]
    lines += [HEADER, *map(str, standings), "", *_means(standings), ""]
    policies = [s.outcomes["pairs"][0] for s in standings if s.group == "policies"]
    if len(policies) > 1:
        lines += [_growth(*policies), ""]
    return "\n".join(lines)
