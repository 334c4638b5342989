"""Whole commands, from plain LIBSVM text to a saved model: wall time and peak memory."""

from bench.contenders.commands import LiblinearCommand, SteadfitCommand
from bench.problem import Problem
from bench.race import Race


def race(problem: Problem, target: float) -> Race:
    work = f"whole command, logistic, {problem.data} as text"
    peers = [LiblinearCommand(0), LiblinearCommand(7)]
    return Race(problem.data, work, problem, SteadfitCommand(), lambda _: peers, target)


ROWS = [
    race(Problem("imdb", "logistic", 1e-5, from_text=True), target=5),
    race(Problem("fashion", "logistic", 1e-4, from_text=True), target=20),
]
