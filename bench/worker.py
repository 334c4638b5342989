"""Runs a contender in a process of its own, so that no other's idle threads spin beside it."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from bench.contenders import Contender, Run
from bench.problem import Problem


def _serve(connection: Connection, contender: Contender, problem: Problem) -> None:
    os.setpgrp()  # so that the commands that it starts end with it
    solve = contender.prepare(problem)
    connection.send("ready")
    while True:
        connection.send(solve(connection.recv()))


class Worker:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def solve(self, tolerance: float, timeout: float | None = None) -> Run:
        """After a TimeoutError the worker is of no more use."""
        self._connection.send(tolerance)
        if not self._connection.poll(timeout):
            raise TimeoutError
        run: Run = self._connection.recv()
        return run


@contextmanager
def start(contender: Contender, problem: Problem) -> Iterator[Worker]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, contender, problem))
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield Worker(ours)
    except EOFError:
        raise RuntimeError(f"{contender.name} failed on {problem}") from None
    finally:
        assert process.pid is not None
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
