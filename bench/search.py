"""Finds the peers' fastest solvers, each at the loosest tolerance that is accurate enough."""

import json
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from bench import machine, paths, worker
from bench.contenders import Contender
from bench.problem import Problem

CACHE = paths.CACHE / "search.json"
LOOSEST_EXPONENT = 4
DECADES = 12
STALLED_DECADES = 5
BISECTIONS = 3  # settles the tolerance to an eighth of a decade
CLEARLY_SLOWER = 1.3
COLD = 2.5  # how much slower the first run in a process may be


@dataclass(frozen=True)
class Finalist:
    peer: Contender
    tolerance: float
    seconds: float


def remembered(key: str, measure: Callable[[], Sequence[float]]) -> Sequence[float]:
    """Measures once for each machine and set of peers, so that a search can be resumed."""
    key = f"{machine.search_key()}; {key}"
    known = json.loads(CACHE.read_text()) if CACHE.exists() else {}
    if key not in known:
        known[key] = measure()
        partial = CACHE.with_suffix(".partial")
        partial.write_text(json.dumps(known, indent=1))
        partial.replace(CACHE)
    figures: Sequence[float] = known[key]
    return figures


class Trials(ExitStack):
    """One solver's time and gap at any tolerance."""

    def __init__(self, peer: Contender, problem: Problem, timeout: float) -> None:
        super().__init__()
        self._peer, self._problem, self._timeout = peer, problem, timeout
        self._worker: worker.Worker | None = None
        self._gaps: list[float] = []

    def at(self, tolerance: float) -> tuple[float, bool]:
        """The seconds (infinite after a timeout), and whether the result is accurate enough."""
        key = f"{self._problem}; {self._peer.name}; {tolerance}"
        seconds, gap = remembered(key, lambda: self._measure(tolerance))
        self._gaps.append(gap)
        return seconds, gap <= self._problem.tolerance

    def have_stalled(self) -> bool:
        """Whether the gap no longer falls, as when the solver penalises the intercept."""
        last = self._gaps[-STALLED_DECADES:]
        return len(last) == STALLED_DECADES and min(last) > 0.99 * last[0]

    def _measure(self, tolerance: float) -> tuple[float, float]:
        trial = f"  {self._peer.name}, {tolerance}:"
        try:
            if self._worker is None:
                self._worker = self.enter_context(worker.start(self._peer, self._problem))
            runs = [self._worker.solve(tolerance, self._timeout)]
            while len(runs) < 3 and sum(run.seconds for run in runs) < 0.1:
                runs.append(self._worker.solve(tolerance, self._timeout))
        except (TimeoutError, worker.FailedError) as error:
            self.close()
            self._worker = None
            print(trial, str(error) or "too slow", file=sys.stderr)
            return math.inf, math.inf
        seconds, gap = min(run.seconds for run in runs), self._problem.gap(runs[0].weights)
        print(trial, f"{seconds:.3g} s, gap {gap:.1e}", file=sys.stderr)
        return seconds, gap


def _tolerance(exponent: float) -> float:
    return float(f"{10**exponent:.2g}")


def _loosest(trials: Trials, limit: float, first: int) -> float | None:
    """Moves by decades from 10^first, then bisects. An inaccurate run over `limit` ends it."""
    for exponent in range(first, first - DECADES - 1, -1):
        seconds, accurate = trials.at(_tolerance(exponent))
        if accurate or seconds == math.inf:
            break
        if seconds > limit * (COLD if exponent == first else 1) or trials.have_stalled():
            return None
    # LIBLINEAR's dual solvers can be accurate enough at tolerances above 1.
    while accurate and exponent >= first and trials.at(_tolerance(exponent + 1))[1]:
        exponent += 1
        if exponent == LOOSEST_EXPONENT:
            return _tolerance(exponent)
    found = _tolerance(exponent) if accurate else None
    if exponent == first and not accurate:
        return None
    tight, loose = float(exponent), exponent + 1.0
    for _ in range(BISECTIONS):
        middle = (tight + loose) / 2
        seconds, accurate = trials.at(_tolerance(middle))
        if accurate:
            tight, found = middle, _tolerance(middle)
        elif seconds == math.inf:
            tight = middle
        elif seconds > limit:
            break
        else:
            loose = middle
    return found


def survey(problem: Problem, peers: Sequence[Contender], limit: float) -> list[Finalist]:
    """The fastest solver within `limit` seconds, and those too close for a few runs to tell."""
    found = []
    for peer in peers:
        with Trials(peer, problem, timeout=limit + 0.5) as trials:
            first = getattr(peer, "first_exponent", 0)
            tolerance = _loosest(trials, limit, first)
            if tolerance is not None:
                seconds = trials.at(tolerance)[0]
                limit = min(limit, CLEARLY_SLOWER * seconds)
                at_best = seconds / (COLD if tolerance == _tolerance(first) else 1)
                found.append(Finalist(peer, tolerance, at_best))
    return [finalist for finalist in found if finalist.seconds <= limit]
