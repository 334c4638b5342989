"""What is measured on each sample. To add a column to the table, add a measure."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bench.suites.truth.trial import Report, Trial

Z = statistics.NormalDist().inv_cdf(0.975)
Ends = Sequence[float | None]
Values = dict[str, float]  # by figure: "loss", and for classes "error"


def _covers(ends: Ends | None, truth: float) -> bool:
    return ends is not None and (ends[0] or 0) <= truth and (ends[1] is None or truth <= ends[1])


def _coverage(figures: Report, trial: Trial) -> Values:
    return {name: _covers(figures["intervals"][name], truth) for name, truth in trial.truth.items()}


def _usual_interval(name: str, mean: float, error: float, rows: int) -> tuple[float, float]:
    """The normal interval for a loss, and Wilson's for an error rate."""
    if name == "loss":
        return max(mean - Z * error, 0), mean + Z * error
    pull = Z * Z / rows
    margin = math.sqrt(pull * mean * (1 - mean) + pull * pull / 4)
    return (mean + pull / 2 - margin) / (1 + pull), (mean + pull / 2 + margin) / (1 + pull)


def held_out(trial: Trial) -> Report:
    """The fit's figures; the audit's if it tuned nothing."""
    figures: Report = trial.fit.report.get("loo") or trial.audit["loo"]
    return figures


def by_fit(trial: Trial) -> Values:
    return _coverage(trial.fit.report["loo"], trial) if "loo" in trial.fit.report else {}


def by_audit(trial: Trial) -> Values:
    return _coverage(trial.audit["loo"], trial)


def by_eval(trial: Trial) -> Values:
    return _coverage(trial.evaluation, trial)


def by_nested(trial: Trial) -> Values:
    groups, covered = trial.deal.train.groups, Values()
    for name, values in trial.nested.items():
        units = np.arange(len(values)) if groups is None else groups
        pulls = np.bincount(units, values - values.mean()) / len(values)
        count = len(np.unique(units))
        error = math.sqrt((pulls**2).sum() * count / (count - 1))
        ends = _usual_interval(name, float(values.mean()), error, len(values))
        covered[name] = _covers(ends, trial.truth[name])
    return covered


def width(trial: Trial) -> Values:
    figures, ratios = held_out(trial), Values()
    for name in trial.truth:
        low, high = figures["intervals"][name]
        usual = _usual_interval(
            name, figures[name], figures["standard_error"], len(trial.deal.train.y)
        )
        if high is not None and usual[1] > usual[0]:
            ratios[name] = (high - low) / (usual[1] - usual[0])
    return ratios


def typical_error(trial: Trial) -> Values:
    figures = held_out(trial)
    if "typical_error" not in figures:
        return {}
    return {"typical": _covers(figures["intervals"]["typical_error"], trial.typical_error)}


def predictions(trial: Trial) -> Values:
    """The share of `eval`'s rows that their 90% intervals or sets hold."""
    found = trial.evaluation.get("interval")
    return {"rows": found["coverage"]} if found else {}


def is_open(trial: Trial) -> Values:
    return {"loss": held_out(trial)["intervals"]["loss"][1] is None}


def skill(trial: Trial) -> Values:
    """As the summary has it: in the loss, or in the errors alone."""
    figures = held_out(trial)
    errs_less = (
        "error" in figures and figures["intervals"]["error"][1] < figures["constant"]["error"]
    )
    return {"any": figures["has_skill"] or errs_less}


@dataclass(frozen=True)
class Measure:
    heading: str
    of: Callable[[Trial], Values]
    is_share: bool = True  # a mean, in percent; otherwise a median
    least: float = 0  # a figure below this misses the target
    part: float = 1  # of the samples, for one that is dear

    def sum_up(self, samples: list[Values]) -> Values:
        names = dict.fromkeys(name for sample in samples for name in sample)
        average = statistics.fmean if self.is_share else statistics.median
        return {name: average([each[name] for each in samples if name in each]) for name in names}

    def cell(self, figures: Values) -> str:
        def show(value: float) -> str:
            text = f"{100 * value:.0f}" if self.is_share else f"{value:.2f}"
            return f"**{text}**" if value < self.least else text

        return ", ".join(map(show, figures.values()))


MEASURES = [
    Measure("`fit`", by_fit, least=0.9),
    Measure("`audit`", by_audit, least=0.9),
    Measure("`eval`", by_eval, least=0.9),
    Measure("nested", by_nested, least=0.9, part=0.25),
    Measure("width", width, is_share=False),
    Measure("open", is_open),
    Measure("typical", typical_error),
    Measure("skill", skill),
    Measure("90% predictions", predictions, part=0.2),
]
