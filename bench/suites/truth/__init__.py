"""How often the 95% intervals cover a known truth, beside nested cross-validation."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from bench.suites.truth.measures import MEASURES, Values
from bench.suites.truth.settings import SETTINGS, Setting

SAMPLES = 300
HEADER = (
    f"| setting | rows | {' | '.join(measure.heading for measure in MEASURES)} |\n"
    f"| --- |{' ---: |' * (len(MEASURES) + 1)}"
)


@dataclass(frozen=True)
class Coverage:
    setting: Setting
    samples: int
    figures: dict[str, Values]  # by the measure's heading
    cautions: dict[str, int]  # how many fits had each
    header = HEADER

    def entry(self) -> dict[str, Any]:
        kept = {"kind": self.setting.kind, "samples": self.samples, "cautions": self.cautions}
        return kept | {"line": str(self), "figures": self.figures}

    def __str__(self) -> str:
        cells = [measure.cell(self.figures[measure.heading]) for measure in MEASURES]
        return f"| {self.setting.title} | {self.setting.rows:,} | {' | '.join(cells)} |"


@dataclass(frozen=True)
class Study:
    setting: Setting
    samples: int = SAMPLES

    @property
    def name(self) -> str:
        return self.setting.name

    def prepare(self) -> None:
        next(self.setting.trials(1))

    def compare(self) -> Coverage:
        found: dict[str, list[Values]] = {measure.heading: [] for measure in MEASURES}
        cautions = Counter[str]()
        for number, trial in enumerate(self.setting.trials(self.samples)):
            for measure in MEASURES:
                if number < math.ceil(measure.part * self.samples):
                    found[measure.heading].append(measure.of(trial))
            cautions.update({caution["code"] for caution in trial.fit.report["cautions"]})
        figures = {measure.heading: measure.sum_up(found[measure.heading]) for measure in MEASURES}
        return Coverage(self.setting, self.samples, figures, dict(cautions))


ROWS = [Study(setting) for setting in SETTINGS]
