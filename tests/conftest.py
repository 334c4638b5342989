"""Fixtures shared by the tests that drive the program.

STEADFIT_PROGRAM names the program under test (default: build/steadfit), and STEADFIT_DATA the
folder of public data sets (default: ../shared/data).
"""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# A background job ignores Ctrl-C, and so would the programs that it starts. A handler they drop.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A sanitizer's default exit status is 1, which a test of bad input would take for a clean refusal.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


class Program:
    """Runs the program in a folder of the test's own. Arguments may be paths or numbers."""

    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    def start(self, *arguments, env=None, **options):
        """Starts the program; `options` go to subprocess.Popen."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        return subprocess.Popen(
            [self.path, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | SANITIZER_OPTIONS | (env or {}),
            stderr=subprocess.PIPE,
            **(defaults | options),
        )

    def run(self, *arguments, status=0, input=None, timeout=120, **options):
        """Asserts the exit status, and returns the process with its output as text."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
            input = input.encode() if isinstance(input, str) else input
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(input, timeout)
            finally:
                process.kill()
        assert process.returncode == status, err.decode(errors="replace")
        return subprocess.CompletedProcess(arguments, status, (out or b"").decode(), err.decode())

    def json(self, *arguments, **options):
        """The result of a command that must succeed."""
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def refuses(self, *arguments, status=1, **options):
        """The message of a command that must fail."""
        return self.run(*arguments, status=status, **options).stderr


@pytest.fixture(scope="session")
def program_path():
    path = Path(os.environ.get("STEADFIT_PROGRAM", ROOT / "build" / "steadfit")).resolve()
    assert path.is_file(), f"{path} is missing: run make"
    return path


@pytest.fixture
def steadfit(program_path, tmp_path):
    return Program(program_path, tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    """shared_data("a9a.svm.xz") gives the file's path, or skips the test."""
    folder = Path(os.environ.get("STEADFIT_DATA", ROOT.parent / "shared" / "data")).resolve()

    def find(name):
        if not (folder / name).is_file():
            pytest.skip("needs the data sets in ../shared/data")
        return folder / name

    return find
