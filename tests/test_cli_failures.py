"""A run that fails says why, and loses nothing."""

import json
import os
import re
import resource
import signal
import subprocess

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

GOOD = "+1 1:1 2:0.5\n-1 1:-1 2:2\n+1 1:2\n-1 2:1\n"
FIT = ["fit", "good.svm", "--lambda", 0.1]


@pytest.fixture
def model(steadfit, tmp_path):
    """An existing model, which must outlive the test unchanged and with no litter beside it."""
    (tmp_path / "good.svm").write_text(GOOD)
    path = tmp_path / "models" / "kept.model"
    path.parent.mkdir()
    steadfit.run("fit", "good.svm", "--lambda", 7, "-o", path)
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        ("+1 1:1\n-1 1:x\n", r"bad\.svm.*\b2\b"),
        ("+1 1:1\n-1 1:2\n+1 1:nan\n", r"bad\.svm.*\b3\b"),
        ("+1 1:1\n+1 1:2\n", r"bad\.svm"),
        ("", r"bad\.svm"),
    ],
)
def test_bad_data(steadfit, model, tmp_path, content, pattern):
    (tmp_path / "bad.svm").write_text(content)
    message = steadfit.refuses("fit", "bad.svm", "--loss", "logistic", "--lambda", 1, "-o", model)
    assert re.search(pattern, message)


def test_missing_files(steadfit, model):
    assert "absent.svm" in steadfit.refuses("fit", "absent.svm", "--lambda", 1, "-o", model)
    assert "absent.model" in steadfit.refuses("show", "absent.model")
    assert "absent/m" in steadfit.refuses(*FIT, "-o", "absent/m")


def test_truncated_model(steadfit, model, tmp_path):
    (tmp_path / "cut.model").write_bytes(model.read_bytes()[:-40])
    assert "cut.model" in steadfit.refuses("eval", "cut.model", "good.svm")


def test_a_missed_tolerance_fails_and_writes_no_model(steadfit, model, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 20))
    dump_svmlight_file(x, np.sign(x[:, 0] + random.normal(size=300)), str(tmp_path / "hard.svm"))
    options = ["--lambda", 1e-6, "--max-passes", 1, "--json", "-o", model]
    result = steadfit.run("fit", "hard.svm", *options, status=1)
    report = json.loads(result.stdout)
    assert report["converged"] is False
    assert f"gap of {report['optimality_gap']:.2g}" in result.stderr


def test_no_room_for_the_model(steadfit, model):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "kept.model" in steadfit.refuses(*FIT, "-o", model, preexec_fn=limit_file_size)


def every_command(model):
    return [
        ["--help"],
        ["predict", model, "good.svm"],
        ["predict", model, "good.svm", "--json"],
        ["eval", model, "good.svm"],
        ["show", model],
    ]


def test_no_room_for_standard_output(steadfit, model):
    for arguments in [*every_command(model), [*FIT, "-o", model]]:
        with open("/dev/full", "w") as full:
            assert "No space left" in steadfit.refuses(*arguments, stdout=full)


def test_a_closed_pipe_is_quiet_and_the_model_is_still_saved(steadfit, model, tmp_path):
    (tmp_path / "long.svm").write_text(GOOD * 5000)
    reader, writer = os.pipe()
    os.close(reader)
    for arguments in [*every_command(model), ["predict", model, "long.svm"], [*FIT, "-o", "new"]]:
        assert steadfit.run(*arguments, stdout=writer).stderr == ""
    os.close(writer)
    assert steadfit.json("show", "new")["training"]["lambda"] == 0.1


def test_an_output_that_is_an_input_is_refused(steadfit, tmp_path):
    data = tmp_path / "good.svm"
    data.write_text(GOOD)
    (tmp_path / "link").symlink_to(data)
    for output in ("good.svm", "./good.svm", "link"):
        assert "also an input" in steadfit.refuses(*FIT, "-o", output, status=2)
    with data.open() as file:
        steadfit.refuses("fit", "-", "--lambda", 1, "-o", data, stdin=file, status=2)
    assert data.read_text() == GOOD


def test_ctrl_c_while_waiting_for_input(steadfit, model):
    arguments = ["fit", "-", "--lambda", 1, "-o", model]
    with steadfit.start(*arguments, stdin=subprocess.PIPE) as fit:
        fit.stdin.write(GOOD.encode() * 10000)  # more than a pipe holds, so it has begun to read
        fit.stdin.flush()
        fit.send_signal(signal.SIGINT)
        assert fit.wait(timeout=10) == -signal.SIGINT
        assert fit.stderr.read() == b""


def test_no_library_is_loaded_from_the_current_folder(steadfit, tmp_path):
    (tmp_path / "libjansson.so.4").write_text("came with the data")
    assert steadfit.run("--version").stdout.startswith("steadfit")
