"""Finds the peers' fastest solvers, each at the loosest tolerance that is accurate enough."""

import json
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from bench import machine, paths, worker
from bench.contenders import Contender
from bench.problem import Problem

CACHE = paths.CACHE / "search.json"
LOOSEST_EXPONENT = 2
DECADES = 12
BISECTIONS = 3  # settles the tolerance to an eighth of a decade
CLEARLY_SLOWER = 1.3
LONGEST_SECONDS = 300.0


class NoPeerError(RuntimeError):
    """No peer reached the tolerance in time."""


@dataclass(frozen=True)
class Finalist:
    peer: Contender
    tolerance: float
    seconds: float


class Trials(ExitStack):
    """One solver's time and gap at any tolerance. Each is cached, so a search can be resumed."""

    def __init__(self, peer: Contender, problem: Problem, timeout: float) -> None:
        super().__init__()
        self._peer, self._problem, self._timeout = peer, problem, timeout
        self._worker: worker.Worker | None = None

    def at(self, tolerance: float) -> tuple[float, bool]:
        """The seconds (infinite after a timeout), and whether the result is accurate enough."""
        key = f"{machine.search_key()}; {self._problem}; {self._peer.name}; {tolerance}"
        known = json.loads(CACHE.read_text()) if CACHE.exists() else {}
        if key not in known:
            known[key] = self._measure(tolerance)
            partial = CACHE.with_suffix(".partial")
            partial.write_text(json.dumps(known, indent=1))
            partial.replace(CACHE)
        seconds, gap = known[key]
        return seconds, gap <= self._problem.tolerance

    def _measure(self, tolerance: float) -> tuple[float, float]:
        if self._worker is None:
            self._worker = self.enter_context(worker.start(self._peer, self._problem))
        try:
            runs = [self._worker.solve(tolerance, self._timeout)]
            while len(runs) < 5 and sum(run.seconds for run in runs) < 0.3:
                runs.append(self._worker.solve(tolerance, self._timeout))
            seconds, gap = min(run.seconds for run in runs), self._problem.gap(runs[0].weights)
        except TimeoutError:
            self.close()
            self._worker = None
            seconds, gap = math.inf, math.inf
        print(f"  {self._peer.name}, {tolerance}: {seconds:.3g} s, gap {gap:.1e}", file=sys.stderr)
        return seconds, gap


def _tolerance(exponent: float) -> float:
    return float(f"{10**exponent:.2g}")


def _loosest(trials: Trials, limit: float, first: int) -> float | None:
    """Moves by decades from 10^first, then bisects. An inaccurate run over `limit` ends it."""
    for exponent in range(first, first - DECADES - 1, -1):
        seconds, accurate = trials.at(_tolerance(exponent))
        if accurate or seconds == math.inf:
            break
        if seconds > limit:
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


def finalists(
    problem: Problem, peers: Sequence[Contender], limit: float = LONGEST_SECONDS
) -> list[Finalist]:
    """The fastest solver, and those too close to it for the search's few runs to tell."""
    found = []
    for peer in peers:
        with Trials(peer, problem, timeout=limit + 0.5) as trials:
            tolerance = _loosest(trials, limit, getattr(peer, "first_exponent", 0))
            if tolerance is not None:
                found.append(Finalist(peer, tolerance, trials.at(tolerance)[0]))
                limit = min(limit, CLEARLY_SLOWER * found[-1].seconds)
    if not found:
        raise NoPeerError(f"no peer reaches the tolerance of {problem}")
    return [finalist for finalist in found if finalist.seconds <= limit]
