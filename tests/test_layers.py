"""Which folder of src may use which, and where ranks, paging and the system may be named.

Each list of exceptions must match exactly, so one that is no longer needed fails too."""

import re

import pytest
from conftest import ROOT

SOURCES = {
    path.relative_to(ROOT / "src").as_posix(): re.sub(
        r"/\*.*?\*/", "", path.read_text(), flags=re.S
    )
    for path in (ROOT / "src").rglob("*")
    if path.suffix in (".c", ".h", ".cpp")
}

# A folder may include those before it.
LAYERS = [
    "base",
    "platform",
    "kernels",
    "linalg",
    "objective",
    "solvers",
    "scan",
    "dataset",
    "resample",
    "validate",
    "bounds",
    "options",
    "model",
    "table",
    "io",
    "export",
    "fit",
    "audit",
    "report",
    "api",
]

NUMERICAL = [
    "objective",
    "solvers",
    "resample",
    "validate",
    "bounds",
    "model",
    "fit",
    "audit",
    "report",
]


def folder(name):
    return name.split("/")[0]


def naming(pattern, folders):
    return {
        name
        for name, text in SOURCES.items()
        if folder(name) in folders and re.search(pattern, text)
    }


def all_but(*folders):
    return set(LAYERS) - set(folders)


def test_a_folder_includes_only_those_below_it():
    assert {folder(name) for name in SOURCES} == set(LAYERS)
    upward = {
        (name, header)
        for name, text in SOURCES.items()
        for header in re.findall(r'#include "(\w+/\S+)"', text)
        if LAYERS.index(folder(header)) > LAYERS.index(folder(name))
    }
    # Large arrays are mapped pages.
    assert upward == {
        ("base/arena.c", "platform/mapping.h"),
        ("base/buffer.c", "platform/mapping.h"),
    }


@pytest.mark.parametrize("front_end", ["cli", "mpi", "python"])
def test_a_front_end_includes_nothing_of_src(front_end):
    paths = list((ROOT / front_end).rglob("*.[ch]"))
    assert paths
    for path in paths:
        assert not set(re.findall(r'#include "(\S+)"', path.read_text())) & set(SOURCES), path


def test_numerical_code_names_no_cluster():
    exchanges = set(re.findall(r"\b((?:sf|SF)_\w+)\(", SOURCES["platform/cluster.h"]))
    assert "sf_total" in exchanges
    names = "|".join([*exchanges, "steadfit_cluster", "sf_cluster_of", "sf_join_shards"])
    assert naming(rf"\b({names})\b|(->|\.)cluster\b|\bx(->|\.)global\b", NUMERICAL) == {
        "fit/checkpoint.c",  # one rank has the file
        "fit/rules.c",  # the data and the options must have one cluster
        "fit/shards.c",  # all ranks must reach one model
        "fit/shards.h",
        "solvers/footprint.c",  # a message says "rank" or "process"
    }


def test_numerical_code_does_no_paging():
    pattern = r"linalg/paging.h|sf_\w*(paged|page_rows|page_out|passed|spill)|SPILLED|(->|\.)paged"
    # SGD's order of rows is known to it alone, so it fetches and drops their windows.
    assert naming(pattern, NUMERICAL) == {
        "solvers/stochastic/linear.c",
        "solvers/stochastic/loop.c",
    }


def test_only_platform_calls_the_system():
    headers = "sys/|linux/|unistd|fcntl|pthread|sched|signal|dlfcn|link|dirent|poll|omp|time"
    assert naming(rf"#include <({headers})|openblas_|<cblas|<lapack", all_but("platform")) == {
        # These open, read or map the user's files.
        "api/convert.c",
        "io/cache/file.c",
        "io/cache/write.c",
        "io/checkpoint_file.c",
        "io/shard.c",
        "io/source.c",
        # pthread_once fills the tables.
        "options/options.c",
        "options/table.c",
    }


def test_a_design_changes_its_context_only_by_binding():
    assert naming(r"\w*(design|view)\w*(->|\.)run = ", LAYERS) == set()
