"""The hardware and software that the figures belong to."""

import os
import platform
import re
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench import paths

PEER_PACKAGES = (
    "scikit-learn",
    "scikit-learn-intelex",
    "liblinear-multicore",
    "snapml",
    "cyanure",
    "glum",
    "skglm",
    "vowpalwabbit",
    "scipy",
    "numpy",
)


def use_threads(count: int) -> None:
    """Gives every contender the same threads, and the same freedom to detect the CPU."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(count)
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    threadpool_limits(1)  # this process only judges results, and must leave no pool spinning


def threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


def _hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {threads()} threads"


def _peers() -> str:
    return ", ".join(f"{package} {version(package)}" for package in PEER_PACKAGES)


@cache
def search_key() -> str:
    """A search holds for as long as this stays the same."""
    return f"{_hardware()}; {_peers()}"


def describe() -> str:
    ours = subprocess.check_output([paths.PROGRAM, "--version"], text=True).strip()
    return f"{_hardware()}. {ours}. {_peers()}."
