"""Data four times the memory that the process may use.

The kernel enforces RLIMIT_DATA, on all that is allocated but not on mapped files. It does not
enforce RLIMIT_RSS, which steadfit obeys of itself. Under both, the peak of resident memory is
asserted too, and that does count mapped files.
"""

import json
import os
import resource
from typing import NamedTuple

import numpy as np
import pytest
from conftest import Program

pytestmark = pytest.mark.release_only  # a sanitizer's own memory would count

MIB = 1 << 20
PART = 10_000


def table_text(rows, columns):
    """Digits, which take four times as much room once they are read."""
    random = np.random.default_rng(0)
    weights = (random.normal(size=columns) / columns**0.5).astype(np.float32)
    yield ",".join(["y", *(f"x{j}" for j in range(columns))]).encode() + b"\n"
    for _ in range(rows // PART):
        x = random.integers(0, 10, (PART, columns), np.uint8)
        text = np.full((PART, 2 * columns + 2), ord(","), np.uint8)
        text[:, 0] = ord("0") + ((x - np.float32(4.5)) @ weights + random.logistic(size=PART) > 0)
        text[:, 2::2] = ord("0") + x
        text[:, -1] = ord("\n")
        yield text.tobytes()


class Limited(NamedTuple):
    program: Program
    kind: int
    limit: int

    def restrict(self):
        resource.setrlimit(self.kind, (self.limit, self.limit))

    def run(self, *arguments, input=None, status=0):
        """The output, and the peak resident bytes; GNU time keeps Python's own out of them."""
        timed = Program("time", self.program.folder)
        result = timed.run(
            *("--format=%M", self.program.path, *arguments),
            input=input,
            status=status,
            preexec_fn=self.restrict,
            env=ONE_THREAD,
        )
        return result, 1024 * int(result.stderr.split()[-1])

    def within(self, *arguments, **more):
        result, peak = self.run(*arguments, **more)
        assert peak < self.limit
        return result.stdout


# OpenBLAS reserves 256 MiB for each thread, which RLIMIT_DATA counts though little is touched.
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def weights_of(path):
    model = json.loads(path.read_text())
    return model["weights"], model["intercepts"]


def test_a_fit_on_four_times_an_enforced_limit(steadfit, tmp_path):
    limited = Limited(steadfit, resource.RLIMIT_DATA, 320 * MIB)
    with (tmp_path / "data").open("wb") as text:
        text.writelines(table_text(340_000, 500))
    fit = ("--lambda", 1e-3, "-o")
    try:
        refused, _ = limited.run("fit", "data", "--target", "y", *fit, "m", status=1)
        assert "memory" in refused.stderr
        _, peak = limited.run("convert", "data", "--target", "y", "-o", "cache")
        assert peak < 64 * MIB
        assert (tmp_path / "cache").stat().st_size > 4 * limited.limit
        assert "streams" in limited.within("fit", "cache", *fit, "streamed")
        steadfit.run("fit", "data", "--target", "y", *fit, "in-memory", env=ONE_THREAD)
        assert weights_of(tmp_path / "streamed") == weights_of(tmp_path / "in-memory")
    finally:
        for name in ("data", "cache"):
            (tmp_path / name).unlink(missing_ok=True)


@pytest.mark.parametrize("kind", [resource.RLIMIT_DATA, resource.RLIMIT_AS])
def test_a_limit_too_small_for_openblas_never_hangs(steadfit, tmp_path, kind):
    (tmp_path / "data").write_bytes(b"".join(table_text(PART, 40)))
    fit = ("fit", "data", "--target", "y", "--lambda", 1e-3, "--method", "newton")

    def within(mebibytes, threads=1):
        restrict = Limited(steadfit, kind, mebibytes * MIB).restrict
        # malloc would reserve 64 MiB of addresses for each thread.
        env = {"OMP_NUM_THREADS": str(threads), "MALLOC_ARENA_MAX": "1"}
        return {"preexec_fn": restrict, "timeout": 30, "env": env}

    assert "ulimit" in steadfit.refuses(*fit, **within(130))
    assert "ulimit" in steadfit.refuses(*fit, **within(250))
    if os.cpu_count() > 1:
        assert "OMP_NUM_THREADS" in steadfit.refuses(*fit, **within(250, threads=2))
    assert steadfit.json(*fit, **within(500, threads=2))["solver"]["threads"] == 1
    # There is room for one buffer, at which the threads take turns.
    crowded = steadfit.json(*fit, "--threads", 4, **within(400))
    assert crowded["objective"] == steadfit.json(*fit, "--threads", 4)["objective"]


@pytest.fixture(scope="module")
def limited(program_path, tmp_path_factory):
    program = Program(program_path, tmp_path_factory.mktemp("large"))
    limited = Limited(program, resource.RLIMIT_RSS, 56 * MIB)
    text = b"".join(table_text(100_000, 300))
    limited.within("convert", "-", "--target", "y", "-o", "cache", input=text)
    assert (program.folder / "cache").stat().st_size > 4 * limited.limit
    yield limited
    (program.folder / "cache").unlink()


def in_memory(limited, *arguments):
    return limited.program.json(*arguments, env=ONE_THREAD)


@pytest.mark.parametrize(
    "run",
    [
        "fit --l1 0.003",
        "fit --loss squared",
        "audit --lambda 0.01",
        "fit --solver sgd --order file --epochs 1 --lambda 0.01",
    ],
)
def test_streaming_changes_no_bit(limited, run):
    command, *options = run.split()
    streamed = json.loads(limited.within(command, "cache", *options, "-o", "a", "--json"))
    expected = in_memory(limited, command, "cache", *options, "-o", "b")
    assert weights_of(limited.program.folder / "a") == weights_of(limited.program.folder / "b")
    assert streamed.get("loo") == expected.get("loo")
    assert streamed["notes"] != expected["notes"]


def test_predictions_stream(limited):
    in_memory(limited, "fit", "cache", "--lambda", 0.01, "-o", "m")
    expected = limited.program.run("predict", "m", "cache").stdout
    assert limited.within("predict", "m", "cache") == expected


@pytest.mark.parametrize(
    "options",
    [
        "--solver sgd --order blocks --epochs 2 --lambda 0.01",
        "--l1 0.01 --method columns",
        "--certify 200 --lambda 1",
    ],
)
def test_windows_and_copies_in_scratch_files_change_no_bit(limited, options):
    """Their pages are the system's to take back, so the resident peak says nothing here."""
    limited.run("fit", "cache", *options.split(), "-o", "a")
    in_memory(limited, "fit", "cache", *options.split(), "-o", "b")
    assert weights_of(limited.program.folder / "a") == weights_of(limited.program.folder / "b")


def test_a_full_disk_is_named(limited):
    def restrict():
        limited.restrict()
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))

    copying = ("--certify", 200, "--lambda", 1)
    assert "scratch files" in limited.program.refuses("fit", "cache", *copying, preexec_fn=restrict)


def test_sparse_rows_are_not_visited_at_random(steadfit, tmp_path):
    random = np.random.default_rng(0)
    columns = np.sort(random.integers(0, 400, (3000, 50)) * 50 + np.arange(1, 51))
    (tmp_path / "data").write_text(
        "".join(f"{row[0] % 2} {' '.join(f'{j}:0.1' for j in row)}\n" for row in columns.tolist())
    )
    steadfit.run("convert", "data", "-o", "cache")
    limited = Limited(steadfit, resource.RLIMIT_RSS, MIB // 4)
    fit = ("fit", "cache", "--loss", "hinge", "--lambda", 1e-3)
    expected = steadfit.json(*fit)
    streamed = json.loads(limited.run(*fit, "--json")[0].stdout)
    assert (expected["solver"]["method"], streamed["solver"]["method"]) == (
        "dual-ascent",
        "newton-cg",
    )
    assert streamed["objective"] == pytest.approx(expected["objective"], rel=1e-4)
    assert "at random" in limited.run(*fit, "--method", "dual-ascent", status=2)[0].stderr


def test_the_default_order_goes_by_the_number_of_rows_alone(steadfit, tmp_path):
    sgd = ("--solver", "sgd", "--epochs", 1, "--lambda", 0.1)
    (tmp_path / "data").write_text("1 1:1\n-1 2:1\n" * 500_000)
    assert steadfit.json("fit", "data", *sgd)["solver"]["order"] == "reshuffle"
    (tmp_path / "data").write_text("1 1:1\n" * 500_000 + "-1 2:1\n" * 500_001)
    steadfit.run("convert", "data", "-o", "cache")
    source, cache = (steadfit.json("fit", name, *sgd) for name in ("data", "cache"))
    assert source["solver"]["order"] == cache["solver"]["order"] == "blocks"
    assert source["objective"] == cache["objective"]
    # The classes are sorted, which is the worst case for blocks.
    best = steadfit.json("fit", "cache", "--lambda", 0.1)["objective"]
    assert best <= source["objective"] < best * 1.001
