"""Runs a contender in a process of its own, so that no other's idle threads spin beside it."""

import multiprocessing
import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bench import machine
from bench.contenders import Contender, Run
from bench.problem import Problem

# Peers start from a process that has these loaded. steadfit starts afresh, beside no other OpenMP.
PRELOADED = ["sklearn.linear_model", "sklearn.svm", "bench.contenders.rivals", "glum", "snapml"]


class FailedError(RuntimeError):
    """The contender raised an error, or crashed."""


def _resident(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", status)[0])


def _serve(connection: Connection, contender: Contender, problem: Problem) -> None:
    os.setpgrp()  # so that the commands that it starts end with it
    if problem.one_thread:
        machine.use_threads(1)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    solve = contender.prepare(problem)
    threadpool_limits(machine.threads())
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _resident("RssAnon")
    connection.send("ready")
    while True:
        run = solve(connection.recv())
        # Pages of code are left out.
        growth = max(_resident("VmHWM") - _resident("RssFile") - before, 0)
        connection.send(replace(run, growth_bytes=growth))


class Worker:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def solve(self, tolerance: float, timeout: float | None = None) -> Run:
        """After a TimeoutError the worker is of no more use."""
        self._connection.send(tolerance)
        if not self._connection.poll(timeout):
            raise TimeoutError
        try:
            run: Run = self._connection.recv()
        except EOFError:
            raise FailedError("the solver failed") from None
        return run


@contextmanager
def start(contender: Contender, problem: Problem) -> Iterator[Worker]:
    multiprocessing.set_forkserver_preload(PRELOADED)
    is_ours = contender.name.startswith("steadfit")
    context: Any = multiprocessing.get_context("spawn" if is_ours else "forkserver")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, contender, problem))
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield Worker(ours)
    except EOFError:
        raise FailedError(f"{contender.name} failed on {problem}") from None
    finally:
        assert process.pid is not None
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
