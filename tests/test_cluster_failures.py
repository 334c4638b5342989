"""Whatever fails under mpirun ends every rank, with one message."""

import gzip
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from ranks import Ranks, messages

GOOD = [f"{i % 2} 1:{i} 2:0.{i}" for i in range(60)]
TABLE = ["x,share,w,y"] + [f"{i * i},{i}%,1,{'yes' if i % 2 else 'no'}" for i in range(60)]


@pytest.fixture
def ranks(steadfit):
    (steadfit.folder / "good").write_text("\n".join(GOOD))
    return Ranks(steadfit)


def changed(lines, **by_line):
    return "\n".join(by_line.get(f"line{k + 1}", line) for k, line in enumerate(lines))


BAD_FILES = {
    "line 35": changed(GOOD, line2="# a comment", line35="1 1:x", line55="1 1:y"),
    "line 1": "yes 1:1 #" + "." * 2000 + "\n" + "\n".join(GOOD),
    "only one class": "1 1:1\n1 1:2\n",
    "no rows": "# nothing\n",
    "line 30": changed(TABLE, line30="oops,1%,1,no", line60="again,1%,1,no"),
    "line 50": changed(TABLE, line50="1,12,1,no"),
    "line 51": changed(TABLE, line51="1,1%,-1,no"),
    "line 52": changed(TABLE, line52="01,1%,1,no"),
    "line 53": changed(TABLE, line53='"1,2",1%,1,no'),
    "line 12": changed(TABLE, line12='1,1%,1,"no', line45='1,1%,1,no"'),
    "line 62": "\n".join([*TABLE, f"{sum(i * i for i in range(60))},1770%,1,no"]),
    "counts the rows": "x,z,w,y\n" + "".join(f"{i},{i % 3},1,{i / 2}\n" for i in range(60)),
    "line 33": changed(TABLE, line33='1,1%,1,"no'),
    "line 61": changed(TABLE, line61="Total,1%,1,no"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_the_first_fault_is_named_as_one_process_names_it(steadfit, ranks, cause):
    text = BAD_FILES[cause]
    (steadfit.folder / "bad").write_text(text)
    arguments = ["fit", "bad", *(["--target", "y", "--weight", "w"] if text[0] == "x" else [])]
    alone = messages(steadfit.refuses(*arguments))
    assert cause in alone[0]
    assert ranks.refuses(3, *arguments) == alone


def test_a_bad_line_late_in_a_compressed_file_has_its_true_number(steadfit, ranks):
    text = "".join(f"{i % 2} 1:{i * 7919 % 10007}.{i * i}\n" for i in range(40000))
    (steadfit.folder / "bad").write_bytes(gzip.compress((text + "1 1:x\n").encode(), 1))
    [message] = ranks.refuses(2, "fit", "bad")
    assert "line 40001" in message


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("fit good --loss hinge", "--loss hinge"),
        ("fit good --certify 1", "--certify"),
        ("fit good --solver sgd", "--batch"),
        ("fit good --lambda 1 --method dual-ascent", "several processes"),
        ("fit good --solver gd --validation good", "--validation"),
        ("fit -", "standard input"),
        ("convert good -o cache", "steadfit convert"),
    ],
)
def test_what_is_not_covered_is_refused(ranks, command, named):
    [message] = ranks.refuses(2, *command.split(), status=2)
    assert named in message


@pytest.mark.parametrize("output", ["missing/model", "folder"])
def test_an_unwritable_output_fails_all(ranks, output):
    (ranks.folder / "folder").mkdir()
    [message] = ranks.refuses(3, "fit", "good", "--lambda", 1, "-o", output)
    assert output in message


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("absent", "rank 1: cannot open absent"),
        ("other", "different files"),
        ("good --seed 1", "different options"),
    ],
)
def test_ranks_must_have_the_same_work(ranks, second, expected):
    (ranks.folder / "other").write_text("\n".join(reversed(GOOD)))
    start = ["-n", 1, ranks.path, "fit"]
    done = ranks.finish(ranks.launch(*start, "good", ":", *start, *second.split()))
    [message] = messages(done.stderr)
    assert done.returncode in (1, 2)
    assert expected in message


@pytest.mark.release_only
def test_a_rank_that_runs_out_of_memory_ends_the_others(ranks):
    (ranks.folder / "wide").write_text("1 1:1\n0 30000000:1\n")
    fit = [ranks.path, "fit", "wide", "--lambda", 1, "--threads", 1]
    limited = ["prlimit", f"--data={400 << 20}", *fit]
    done = ranks.finish(ranks.launch("-n", 1, *fit, ":", "-n", 1, *limited))
    assert done.returncode == 1
    (message,) = messages(done.stderr)
    assert message.startswith("steadfit: rank 1: out of memory: 30000000 features need")


def busy_ranks(launcher, count):
    """The process ids, once every rank has set up its handler for the interrupt's deadline."""

    def is_ready(pid):
        caught = Path(f"/proc/{pid}/status").read_text().split("SigCgt:")[1].split()[0]
        return int(caught, 16) >> (signal.SIGALRM - 1) & 1

    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        found = subprocess.run(["pgrep", "-P", str(launcher.pid)], capture_output=True, check=False)
        pids = [int(pid) for pid in found.stdout.split()]
        if len(pids) == count and all(map(is_ready, pids)):
            return pids
        time.sleep(0.02)
    raise TimeoutError


@pytest.mark.parametrize("victim", ["launcher", "rank"])
def test_an_interrupt_ends_all_and_writes_nothing(ranks, victim):
    endless = ["--solver", "gd", "--epochs", 10**9, "--lambda", 1]
    launcher = ranks.start(2, "fit", "good", *endless, "-o", "model")
    try:
        pids = busy_ranks(launcher, 2)
        os.kill(launcher.pid if victim == "launcher" else pids[1], signal.SIGINT)
    finally:
        done = ranks.finish(launcher, timeout=30)
    assert done.returncode != 0
    assert not (ranks.folder / "model").exists()


def test_a_build_without_mpi_refuses_to_run_as_copies(steadfit):
    (steadfit.folder / "good").write_text("\n".join(GOOD))
    steadfit.path = Path(shutil.copy(steadfit.path, steadfit.folder))
    launched = {"OMPI_COMM_WORLD_SIZE": "2"}
    assert "built without MPI" in steadfit.refuses("fit", "good", env=launched)
    assert steadfit.json("fit", "good", env=launched | {"STEADFIT_MPI": "off"})["rows"] == 60
