"""The manual's table of coverage, and the sentences above it, from the recorded results."""

import statistics
from collections import Counter
from typing import Any

from bench.suites.truth import HEADER
from bench.suites.truth.measures import MEASURES
from bench.suites.truth.settings import CLEAN, KINDS, LIMIT, NOISE

Entry = dict[str, Any]


def _coverages(entries: list[Entry]) -> list[str]:
    lines = ["| interval | mean coverage | least | below 90% |", "| --- | ---: | ---: | ---: |"]
    for heading in (measure.heading for measure in MEASURES if measure.least):
        shares = [share for entry in entries for share in entry["figures"][heading].values()]
        lines.append(
            f"| {heading} | {statistics.fmean(shares):.1%} | {min(shares):.0%} |"
            f" {sum(share < 0.9 for share in shares)} of {len(shares)} |"
        )
    return lines


def _false_alarms(entries: list[Entry]) -> str:
    clean = [entry for entry in entries if entry["kind"] in CLEAN]
    fits = sum(entry["samples"] for entry in clean)
    fired = sum((Counter(entry["cautions"]) for entry in clean), Counter[str]())
    rates = [
        f"`{code}` on {count / fits:.2%} (at most"
        f" {max(entry['cautions'].get(code, 0) / entry['samples'] for entry in clean):.1%}"
        " in one setting)"
        for code, count in fired.most_common()
    ]
    skill = max(entry["figures"]["skill"]["any"] for entry in entries if entry["kind"] == NOISE)
    return (
        f"On noise, skill is claimed in at most {skill:.1%} of a setting's samples."
        f" Of {fits:,} fits to simulated rows with light tails, these cautions fire:"
        f" {', '.join(rates) or 'none'}."
    )


def text(entries: list[Entry]) -> str:
    within = [entry for entry in entries if entry["kind"] != LIMIT]
    samples = sorted({entry["samples"] for entry in entries})
    lines = [
        f"{len(entries)} settings, of {' or '.join(map(str, samples))} samples each. Over the"
        f" {len(within)} that are not listed as limits, counting losses and error rates:",
        "",
        *_coverages(within),
        "",
        _false_alarms(entries),
        "",
        HEADER,
    ]
    for kind in KINDS:
        lines.append(f"| **{kind}** |{' |' * (len(MEASURES) + 1)}")
        lines += [entry["line"] for entry in entries if entry["kind"] == kind]
    return "\n".join([*lines, ""])
