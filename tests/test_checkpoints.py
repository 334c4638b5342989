"""Runs that are killed and started again, and files that must not be taken for their checkpoint.

tests/unit/test_checkpoint.c resumes from every kind of loop; these tests use real kills.
"""

import json
import os
import resource
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from ranks import Ranks
from tables import make_problem, write_csv, write_libsvm

OFTEN = ["--checkpoint", "progress", "--checkpoint-every", 0]
SGD = ["--solver", "sgd", "--lambda", 0.01, "--epochs", 5]
KILLS = 3
# Jobs that run side by side share a mark or not, as the scheduler has it.
COUNTABLE = ["--threads", 1]


@pytest.fixture
def tmp_path():
    """In memory: on a busy disk, thousands of synced writes would take minutes."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


@pytest.fixture
def rows(tmp_path):
    return write_libsvm(tmp_path / "rows.svm", *make_problem("logistic", 2000, 12)).name


def content(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def kill_after_progress(process, checkpoint, victim=None):
    """Kills once the checkpoint has changed twice. False if the process ended before that."""
    with process:
        try:
            seen = {content(checkpoint)}
            deadline = time.monotonic() + 100
            while len(seen) < 3 and process.poll() is None:
                assert time.monotonic() < deadline
                seen.add(content(checkpoint))
            if process.poll() is None:
                os.kill(victim(process) if victim else process.pid, signal.SIGKILL)
        except (ProcessLookupError, IndexError):
            pass
        except BaseException:
            process.terminate()
            raise
        errors = str(process.communicate(timeout=100)[1])
    assert "steadfit: the checkpoint" not in errors
    return process.returncode != 0 and checkpoint.exists()


def kill_repeatedly(start, checkpoint, victim=None):
    """On a busy machine a run can end before the test sees its progress; it then starts anew."""
    for _ in range(10):
        if all(kill_after_progress(start(), checkpoint, victim) for _ in range(KILLS)):
            return
    pytest.fail("the run ended before it could be killed")


def killed_and_whole(steadfit, *command):
    """The reports of a run that was killed several times, and of one without a checkpoint."""
    checkpoint = steadfit.folder / "progress"
    whole = steadfit.json(*command, "-o", "whole")
    all_marks = steadfit.json(*command, *OFTEN)["checkpoint"]
    again = [*command, *OFTEN, "-o", "resumed", "--json"]
    kill_repeatedly(lambda: steadfit.start(*again), checkpoint)
    last = steadfit.run(*again)
    resumed = json.loads(last.stdout)

    assert "resuming from the checkpoint progress" in last.stderr
    marks = resumed.pop("checkpoint")
    assert marks["resumed"]
    assert not all_marks["resumed"]
    assert not checkpoint.exists()
    del whole["seconds"], resumed["seconds"]
    return resumed, whole, all_marks["written"] - marks["written"]


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "--solver", "sgd", "--lambda", 0.01, "--epochs", 200, "--average", "tail"],
        ["fit", "--solver", "gd", "--lambda", 0.01, "--epochs", 800, "--trace"],
        ["path", "--path-points", 300],
        ["path", "--path-points", 300, "--non-negative"],
        ["audit", "--solver", "sgd", "--lambda", 0.01, "--epochs", 1, "--bootstrap", 150],
    ],
    ids=["sgd", "gd", "path", "bounded", "bootstrap"],
)
def test_a_killed_run_gives_the_same_bits(steadfit, rows, command):
    resumed, whole, skipped = killed_and_whole(steadfit, *command, rows, *COUNTABLE)
    assert resumed == whole
    assert content(steadfit.folder / "resumed") == content(steadfit.folder / "whole")
    assert skipped >= KILLS


def test_killed_jobs_that_ran_side_by_side_give_the_same_bits(steadfit, rows):
    command = ["audit", *SGD[:4], "--epochs", 1, "--bootstrap", 150, "--threads", 2]
    resumed, whole, _ = killed_and_whole(steadfit, *command, rows)
    assert resumed == whole
    assert content(steadfit.folder / "resumed") == content(steadfit.folder / "whole")


def test_a_killed_exact_fit_meets_the_same_tolerance(steadfit, rows):
    slow = ["--loss", "hinge", "--lambda", 0.0003, "--method", "dual-ascent"]
    resumed, whole, _ = killed_and_whole(steadfit, "fit", rows, *slow)
    assert resumed["converged"]
    assert resumed["objective"] == pytest.approx(whole["objective"], rel=whole["tolerance"])


@pytest.mark.release_only
def test_a_killed_search_finds_the_same_curve(steadfit, rows):
    resumed, whole, skipped = killed_and_whole(steadfit, "fit", rows, "--loss", "hinge", *COUNTABLE)
    assert (resumed["tuning"], resumed["lambda"]) == (whole["tuning"], whole["lambda"])
    assert resumed["objective"] == pytest.approx(whole["objective"], rel=whole["tolerance"])
    assert skipped >= KILLS


def last_rank(mpirun):
    return int(Path(f"/proc/{mpirun.pid}/task/{mpirun.pid}/children").read_text().split()[-1])


@pytest.mark.parametrize(
    "command",
    [
        ["fit", "--solver", "sgd", "--batch", 64, "--lambda", 0.01, "--epochs", 60],
        ["path"],
        ["audit", "--loss", "squared", "--bootstrap", 60],
    ],
    ids=["mini-batches", "path", "bootstrap"],
)
@pytest.mark.release_only
def test_a_cluster_goes_on_after_one_rank_is_killed(steadfit, rows, command):
    ranks = Ranks(steadfit)
    checkpoint = steadfit.folder / "progress"
    again = [*command, rows, *OFTEN]
    whole = ranks.json(2, *again)
    kill_repeatedly(lambda: ranks.start(2, *again), checkpoint, last_rank)
    assert "another number of processes" in steadfit.refuses(*again)
    last = ranks.run(2, *again, "--json")
    resumed = json.loads(last.stdout)

    assert last.stderr.count("resuming from") == 1
    assert resumed["checkpoint"]["written"] <= whole["checkpoint"]["written"] - KILLS
    assert not checkpoint.exists()
    differing = {key for key in whole if resumed[key] != whole[key]}
    assert differing <= {"seconds", "checkpoint", "cluster"}


def test_all_ranks_stop_at_a_checkpoint_of_other_data(steadfit, rows):
    ranks = Ranks(steadfit)
    command = ["fit", rows, "--lambda", 0.01, *OFTEN, "--keep-checkpoint"]
    ranks.run(2, *command)
    x, y = make_problem("logistic", 2000, 12)
    x[-1] *= -1  # in the second rank's share
    write_libsvm(steadfit.folder / rows, x, y)
    (message,) = (line for line in ranks.refuses(2, *command) if "resuming" not in line)
    assert "other data" in message
    (message,) = ranks.refuses(2, "fit", rows, "--checkpoint", rows)
    assert message.startswith(f"steadfit: {rows} exists and is not a checkpoint")


@pytest.fixture
def saved(steadfit, rows):
    """The checkpoint of a fit to `rows` with the options SGD."""
    steadfit.run("fit", rows, *SGD, *OFTEN, "--keep-checkpoint", "--threads", 3)
    return steadfit.folder / "progress"


def refusal(steadfit, saved, *command, **options):
    before = content(saved)
    message = steadfit.refuses(*command, *OFTEN, **options)
    assert content(saved) == before
    return message


def test_a_resumed_run_takes_the_threads_of_the_first(steadfit, rows, saved):
    report = steadfit.json("fit", rows, *SGD, "--checkpoint", saved, "--kernels", "portable")
    assert report["checkpoint"] == {"resumed": True, "written": 0}
    assert report["solver"]["threads"] == 3


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["fit", *SGD, "--seed", 1], "a run with no --seed, and this one has --seed 1"),
        (["fit", *SGD, "--lambda", 0.1], "with --lambda 0.01, and this one has --lambda 0.1"),
        (["fit", *SGD, "--threads", 1], "with --threads 3, and this one has --threads 1"),
        (["fit", *SGD, "--validation", "rows.svm"], "other validation data"),
        (["audit", *SGD], "another command"),
        (["path"], "another command"),
    ],
)
def test_the_checkpoint_of_another_run_is_refused(steadfit, rows, saved, command, cause):
    assert cause in refusal(steadfit, saved, *command, rows)


@pytest.mark.parametrize("part", ["value", "target", "order"])
def test_the_checkpoint_of_other_data_is_refused(steadfit, rows, saved, part):
    x, y = make_problem("logistic", 2000, 12)
    if part == "value":
        x[-1, np.flatnonzero(x[-1])[0]] *= 1 + 1e-15
    elif part == "target":
        y[1000] *= -1
    else:
        x, y = x[::-1], y[::-1]
    write_libsvm(steadfit.folder / rows, x, y)
    assert "other data" in refusal(steadfit, saved, "fit", rows, *SGD)


def test_other_weights_are_other_data(steadfit):
    x, y = make_problem("logistic", 50, 3)
    command = ["fit", "rows.csv", "--target", "y", "--weight", "w", *SGD]
    write_csv(steadfit.folder / "rows.csv", x, y, w=np.full(50, 2))
    steadfit.run(*command, *OFTEN, "--keep-checkpoint")
    write_csv(steadfit.folder / "rows.csv", x, y, w=np.arange(50))
    assert "other data" in refusal(steadfit, steadfit.folder / "progress", *command)


def test_damage_anywhere_is_refused(steadfit, rows, saved):
    whole = content(saved)
    for at in np.linspace(whole.index(b"\n") + 1, len(whole) - 1, 12, dtype=int):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]:
            saved.write_bytes(damaged)
            assert "is damaged or cut short" in refusal(steadfit, saved, "fit", rows, *SGD)


def test_no_other_file_is_overwritten_or_removed(steadfit, rows):
    steadfit.run("fit", rows, *SGD, "-o", "model")
    (steadfit.folder / "empty").touch()
    (steadfit.folder / "link").symlink_to(rows)
    os.mkfifo(steadfit.folder / "pipe")
    before = {name: content(steadfit.folder / name) for name in (rows, "model", "empty", "link")}
    for name in *before, "pipe", ".":
        assert "is not a checkpoint" in steadfit.refuses("fit", rows, "--checkpoint", name)
    assert {name: content(steadfit.folder / name) for name in before} == before
    same = ["--checkpoint", "new", "-o", "./new"]
    assert "name the same file" in steadfit.refuses("fit", rows, *same, status=2)
    for name in "one", "two":
        (steadfit.folder / name).symlink_to("absent")
    same = ["--checkpoint", "one", "-o", "two"]
    assert "name the same file" in steadfit.refuses("fit", rows, *same, status=2)


def test_a_path_that_cannot_be_written_fails_before_the_data_is_read(steadfit):
    message = steadfit.refuses("fit", "absent.svm", "--checkpoint", "no/folder")
    assert "cannot write no/folder" in message


def test_the_other_options_need_a_checkpoint(steadfit, rows):
    message = steadfit.refuses("fit", rows, "--checkpoint-every", 5, status=2)
    assert "--checkpoint-every needs --checkpoint" in message


def test_the_checkpoint_outlives_results_that_could_not_be_written(steadfit, rows):
    steadfit.refuses("fit", rows, *SGD, *OFTEN, "-o", "/dev/full")
    report = steadfit.json("fit", rows, *SGD, *OFTEN, "-o", "model")
    assert report["checkpoint"] == {"resumed": True, "written": 0}
    assert sorted(os.listdir(steadfit.folder)) == ["model", rows]


def test_a_write_that_fails_leaves_the_former_checkpoint(steadfit, rows):
    def limit_files():  # the fit's records fit, and those of its held-out rows do not
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    command = ["audit", rows, *SGD, *OFTEN]
    assert "cannot write progress" in steadfit.refuses(*command, preexec_fn=limit_files)
    assert steadfit.json(*command)["checkpoint"]["resumed"]


def test_only_its_own_unfinished_writes_are_cleared_away(steadfit, rows, saved):
    own, foreign = (steadfit.folder / f".steadfit-1-{k}.tmp" for k in range(2))
    own.write_bytes(content(saved)[:-50])
    foreign.write_bytes(content(saved).replace(b'"fit"', b'"path"'))
    steadfit.run("fit", rows, *SGD, *OFTEN)
    assert (own.exists(), foreign.exists()) == (False, True)


def test_a_short_run_writes_none(steadfit, rows):
    report = steadfit.json("fit", rows, "--checkpoint", "progress", "--keep-checkpoint")
    assert report["checkpoint"] == {"resumed": False, "written": 0}
    assert os.listdir(steadfit.folder) == [rows]


def test_a_path_resumes_with_too_little_memory_for_its_matrix(steadfit, rows):
    def resident_limit(size):
        return lambda: resource.setrlimit(resource.RLIMIT_RSS, (size, size))

    steadfit.run("convert", rows, "-o", "cache")
    free = ",".join(f"{j}=0" for j in range(3, 13))
    command = ["path", "cache", "--method", "columns", "--penalty-factors", free, *OFTEN]
    command += ["--path-points", 300, "--path-check", "none"]
    whole = steadfit.json(*command)["path"]["points"]
    kill_repeatedly(
        lambda: steadfit.start(*command, preexec_fn=resident_limit(100_000)),
        steadfit.folder / "progress",
    )
    resumed = steadfit.json(*command, preexec_fn=resident_limit(4096))
    assert resumed["checkpoint"]["resumed"]
    for point, expected in zip(resumed["path"]["points"], whole, strict=True):
        assert point["converged"]
        assert point["objective"] == pytest.approx(expected["objective"], rel=1e-6)
