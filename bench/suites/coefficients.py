"""From a frame to a coefficient's standard error, and to the rows that flip its sign."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import pandas as pd
import steadfit

from bench import datasets, paths
from bench.table import Comparison, Timing

TARGET, FOCUS = "lngdp14", "lndn13_fiw"
EFFECTS = ["countrycode", "year"]
MOST_RUNS = 9
ENOUGH_SECONDS = 1.5
TOLERANCE = 1e-6


def nightlights() -> Any:
    return pd.read_csv(datasets.existing(paths.SHARED_DATA / "nightlights.csv.xz"))


def least_time(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        start = perf_counter()
        result = work(*arguments)
        times.append(perf_counter() - start)
    return min(times), result


def audit(frame: Any, cluster: str | None, focus: str | None = None) -> Any:
    model = steadfit.Regressor(alpha=0, categorical=EFFECTS)
    x = frame.drop(columns=TARGET)
    with warnings.catch_warnings(action="ignore", category=steadfit.Caution):
        return steadfit.audit(model, x, frame[TARGET], cluster=cluster, focus=focus)


def by_steadfit(frame: Any, cluster: str | None) -> float:
    table = audit(frame, cluster).coefficients
    return float(table["standard_error"][list(table["feature"]).index(FOCUS)])


def by_statsmodels(frame: Any, cluster: str | None) -> float:
    """Without a formula and by QR, which is its quickest way. It refuses to jackknife clusters
    that have fixed effects."""
    assert cluster is None
    from statsmodels.regression.linear_model import OLS

    x = pd.get_dummies(frame.drop(columns=TARGET), columns=EFFECTS, drop_first=True, dtype=float)
    model = OLS(frame[TARGET], x.assign(constant=1.0))
    return float(model.fit("qr", "HC3").bse[FOCUS])


def by_pyfixest(frame: Any, cluster: str | None) -> float:
    """It has no HC3 once fixed effects are absorbed."""
    import pyfixest

    slopes = f"{TARGET} ~ {' + '.join(frame.columns.drop([TARGET, *EFFECTS]))}"
    plain = pyfixest.ssc(k_adj=False, G_adj=False)
    if cluster is None:
        formula = slopes + "".join(f" + C({name})" for name in EFFECTS)
        return float(pyfixest.feols(formula, frame, "HC3", ssc=plain).se()[FOCUS])
    formula = f"{slopes} | {' + '.join(EFFECTS)}"
    fit = pyfixest.feols(formula, frame, {"CRV3": cluster}, ssc=plain)
    return float(fit.se()[FOCUS] * (1 - 1 / frame[cluster].nunique()) ** 0.5)


PEERS = {"statsmodels": by_statsmodels, "pyfixest": by_pyfixest}


@dataclass(frozen=True)
class StandardError:
    name: str
    cluster: str | None
    peer: str

    def prepare(self) -> None:
        nightlights()

    def compare(self) -> Comparison:
        seconds, error = least_time(by_steadfit, nightlights(), self.cluster)
        peer_seconds, peer_error = least_time(PEERS[self.peer], nightlights(), self.cluster)
        gap = abs(error / peer_error - 1)
        return Comparison(
            f"{'cluster jackknife' if self.cluster else 'HC3'}, nightlights",
            Timing("steadfit", seconds, gap, gap <= TOLERANCE),
            Timing(self.peer, peer_seconds, 0, True),
            target=2,
        )


@dataclass(frozen=True)
class Flip:
    timing: Timing
    found: int
    at_least: int
    header = "| work | time | rows found | proven least |\n| --- | ---: | ---: | ---: |"

    def entry(self) -> dict[str, Any]:
        return {"line": str(self)}

    def __str__(self) -> str:
        return f"| `--focus`, nightlights | {self.timing} | {self.found} | {self.at_least} |"


class Focus:
    name = "focus"

    def prepare(self) -> None:
        nightlights()

    def compare(self) -> Flip:
        seconds, report = least_time(audit, nightlights(), None, FOCUS)
        sign = report["focus"]["sign"]
        return Flip(Timing("steadfit", seconds, 0, True), sign["found"], sign["at_least"])


ROWS = [
    *(StandardError(f"hc3-{peer}", None, peer) for peer in PEERS),
    StandardError("clusters-pyfixest", "countrycode", "pyfixest"),
    Focus(),
]
