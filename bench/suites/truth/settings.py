"""The settings. To add one, add a line."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from bench.suites.truth import sources
from bench.suites.truth.sources import Simulated, Source, Subsampled
from bench.suites.truth.trial import Trial

# What a setting is there to show. Noise and light tails are clean: nothing merits a caution.
LIGHT = "Light tails"
NOISE = "Noise"
GROUPS = "Groups"
TERMS = "Curves and pairs"
REAL = "Real tables"
HEAVY = "Heavy tails"
LIMIT = "A tail that a sample can miss"
KINDS = (LIGHT, NOISE, GROUPS, TERMS, REAL, HEAVY, LIMIT)
CLEAN = (LIGHT, NOISE, GROUPS)

FEWEST_OF_A_CLASS = 2  # or a fold could lack it


@dataclass(frozen=True)
class Setting:
    kind: str
    title: str
    source: Source
    rows: int
    options: dict[str, object] = field(default_factory=dict)
    table: bool = False

    @property
    def name(self) -> str:
        return "-".join([*self.title.replace(",", "").replace("%", "").split(), str(self.rows)])

    def trials(self, count: int, seed: int = 0) -> Iterator[Trial]:
        for number in range(count):
            random = np.random.default_rng([zlib.crc32(self.name.encode()), seed, number])
            deal = self.source.deal(self.rows, random)
            while self.options["loss"] in CLASSES and _lacks_a_class(deal):
                deal = self.source.deal(self.rows, random)
            yield Trial(deal, self.options, self.table, random)


def _lacks_a_class(deal: sources.Deal) -> bool:
    classes = np.maximum(deal.train.y, 0).astype(int)
    count = int(deal.population.y.max()) + 1
    return bool(np.bincount(classes, minlength=count).min() < FEWEST_OF_A_CLASS)


def each(
    kind: str,
    title: str,
    source: Source,
    loss: str,
    *rows: int,
    table: bool = False,
    **more: object,
) -> list[Setting]:
    options = {"loss": loss} | {name.strip("_").replace("_", "-"): more[name] for name in more}
    return [Setting(kind, title, source, count, options, table) for count in rows]


CLASSES = ("logistic", "softmax", "hinge", "squared-hinge")
NUMBERS = Simulated(sources.normal)
LABELS = Simulated(sources.two_classes(), signal=2)
RARE = Simulated(sources.two_classes(-4.4), population=50_000)
DISCRETE = replace(LABELS, columns=4, rounded=True)
LASSO = {"l1": "auto", "path_points": 40}


def wide(source: Simulated, columns: int = 200) -> Simulated:
    return replace(source, columns=columns, signal=2 * source.signal, population=5000)


def with_pairs(title: str, source: Source, loss: str, *rows: int) -> list[Setting]:
    return each(TERMS, f"pairs, {title}", source, loss, *rows, table=True, pairs="auto")


def bent(source: Simulated) -> Simulated:
    return replace(source, bent=True)


def noise(source: Simulated) -> Simulated:
    return replace(source, signal=0)


def grouped(source: Simulated, rows: int, effect: float) -> Simulated:
    return replace(source, group_rows=rows, group_effect=effect)


def heavy(target: sources.Target, skewed: bool = False) -> Simulated:
    return Simulated(target, columns=3, skewed=skewed, population=100_000)


SETTINGS = [
    *each(LIGHT, "squared", NUMBERS, "squared", 30, 100, 500, 5000, table=True),
    *each(LIGHT, "squared, uneven noise", Simulated(sources.uneven), "squared", 100),
    *each(LIGHT, "squared, unscaled", NUMBERS, "squared", 50, scale="none"),
    *each(LIGHT, "squared, no penalty", NUMBERS, "squared", 30, lambda_=0),
    *each(LIGHT, "squared, wide", wide(NUMBERS), "squared", 50),
    *each(LIGHT, "squared, 100 columns", wide(NUMBERS, 100), "squared", 150, 500),
    *each(LIGHT, "squared, 250 columns", wide(NUMBERS, 250), "squared", 500),
    *each(LIGHT, "lasso", NUMBERS, "squared", 100, table=True, **LASSO),
    *each(LIGHT, "lasso, wide", wide(NUMBERS), "squared", 50, table=False, **LASSO),
    *each(LIGHT, "elastic net", NUMBERS, "squared", 40, table=False, lambda_=0.1, **LASSO),
    *each(LIGHT, "penalty factors", NUMBERS, "squared", 60, table=True, penalty_factors="x0=0"),
    *each(LIGHT, "non-negative", NUMBERS, "squared", 50, non_negative="true"),
    *each(LIGHT, "squared, shop numbers", replace(NUMBERS, codes=40), "squared", 300, table=True),
    *each(LIGHT, "huber", NUMBERS, "huber", 30, 200),
    *each(LIGHT, "quantile 0.9", NUMBERS, "quantile", 60, quantile=0.9),
    *each(LIGHT, "poisson", Simulated(sources.counts(1), signal=0.5), "poisson", 50, 500),
    *each(LIGHT, "poisson, rare", Simulated(sources.counts(-3), signal=0.5), "poisson", 1000),
    *each(LIGHT, "gamma", Simulated(sources.amounts, signal=0.5), "gamma", 100),
    *each(LIGHT, "tweedie", Simulated(sources.claims, signal=0.5), "tweedie", 200),
    *each(LIGHT, "logistic", LABELS, "logistic", 30, 100, 500, 5000, table=True),
    *each(LIGHT, "logistic, nearly separable", replace(LABELS, signal=12), "logistic", 60),
    *each(LIGHT, "logistic, 2% positive", RARE, "logistic", 200, 1000),
    *each(LIGHT, "logistic, discrete", DISCRETE, "logistic", 300, table=True),
    *each(LIGHT, "logistic, wide", wide(LABELS), "logistic", 50),
    *each(LIGHT, "logistic, lasso", LABELS, "logistic", 100, table=False, **LASSO),
    *each(LIGHT, "logistic, SGD", LABELS, "logistic", 200, solver="sgd", epochs=30),
    *each(LIGHT, "hinge", LABELS, "hinge", 60),
    *each(LIGHT, "squared hinge", LABELS, "squared-hinge", 100),
    *each(LIGHT, "softmax", Simulated(sources.three_classes, 5), "softmax", 45, 500),
    *each(NOISE, "noise, squared", noise(NUMBERS), "squared", 30, 500, table=True),
    *each(NOISE, "noise, logistic", noise(LABELS), "logistic", 40, 500, table=True),
    *each(NOISE, "noise, 2% positive", noise(RARE), "logistic", 300),
    *each(NOISE, "noise, logistic, wide", noise(wide(LABELS)), "logistic", 50),
    *each(NOISE, "noise, lasso, wide", noise(wide(NUMBERS)), "squared", 50, table=False, **LASSO),
    *each(
        NOISE,
        "noise, logistic lasso, wide",
        noise(wide(LABELS)),
        "logistic",
        40,
        table=False,
        **LASSO,
    ),
    *each(GROUPS, "12 groups, squared", grouped(NUMBERS, 10, 0.7), "squared", 120),
    *each(GROUPS, "60 groups, squared", grouped(NUMBERS, 5, 1), "squared", 300),
    *each(GROUPS, "20 groups, logistic", grouped(LABELS, 10, 1.5), "logistic", 200),
    *each(GROUPS, "54 groups, logistic", grouped(LABELS, 30, 0.3), "logistic", 1620),
    *with_pairs("bent", bent(NUMBERS), "squared", 100, 1000),
    *with_pairs("straight", NUMBERS, "squared", 200),
    *with_pairs("noise", noise(NUMBERS), "squared", 60, 500),
    *with_pairs("logistic, bent", bent(LABELS), "logistic", 150, 1000),
    *with_pairs("logistic, noise", noise(LABELS), "logistic", 200),
    *with_pairs("poisson", bent(Simulated(sources.counts(1), signal=0.5)), "poisson", 300),
    *with_pairs("60 groups", bent(grouped(NUMBERS, 5, 1)), "squared", 300),
    *with_pairs("wine", Subsampled("wine"), "squared", 500),
    *with_pairs("concrete", Subsampled("concrete"), "squared", 200),
    *with_pairs("spam", Subsampled("spam"), "logistic", 400),
    *each(REAL, "a9a", Subsampled("a9a"), "logistic", 100, 500),
    *each(REAL, "breast cancer", Subsampled("breast_cancer"), "logistic", 50),
    *each(REAL, "spam", Subsampled("spam"), "logistic", 200, table=True),
    *each(REAL, "wine", Subsampled("wine"), "squared", 50, 500, table=True),
    *each(REAL, "concrete", Subsampled("concrete"), "squared", 80, table=True),
    *each(REAL, "wages", Subsampled("wages"), "squared", 100, 2000, table=True),
    *each(REAL, "california", Subsampled("california"), "squared", 100, 1000, table=True),
    *each(HEAVY, "t, 3 degrees", heavy(sources.student(3)), "squared", 200, 2000),
    *each(HEAVY, "t, 3 degrees, huber", heavy(sources.student(3)), "huber", 100),
    *each(HEAVY, "prices", heavy(sources.prices(0.7)), "squared", 100, 1000),
    *each(HEAVY, "very skewed prices", heavy(sources.prices(1.2)), "squared", 50, 500),
    *each(HEAVY, "skewed columns", heavy(sources.normal, skewed=True), "squared", 100),
    *each(HEAVY, "cpusmall", Subsampled("cpusmall"), "squared", 100, 1000, table=True),
    *each(LIMIT, "1% blunders", heavy(sources.blunders), "squared", 50),
    *each(LIMIT, "t, 3 degrees", heavy(sources.student(3)), "squared", 30),
]
