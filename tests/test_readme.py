"""What the README shows is what happens."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression

ROOT = Path(__file__).resolve().parent.parent
README = (ROOT / "README.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", README, re.DOTALL)[1]


@pytest.mark.release_only
def test_the_c_example(program_path, tmp_path):
    (tmp_path / "example.c").write_text(block("c"))
    (tmp_path / "include").symlink_to(ROOT / "include")
    (tmp_path / "build").symlink_to(program_path.parent)
    command = re.search(r"^    (cc .*)", README, re.MULTILINE)[1]
    script = f"{command} -Wall -Wextra -Werror && ./example"
    printed = subprocess.check_output(script, shell=True, cwd=tmp_path, text=True)

    peer = LogisticRegression(C=1 / (0.1 * 4), tol=1e-10)
    peer.fit([[0, 1], [1, 3], [2, 0], [3, 2]], [0, 0, 1, 1])
    assert list(map(float, printed.split())) == pytest.approx(peer.coef_[0], abs=3e-3)


def test_the_demo(steadfit, tmp_path):
    def stable(text):
        """Without what depends on the machine, or on where the solver happened to stop."""
        lines = [re.sub(r"(\d\.\d\d)\d+", r"\1", line) for line in text.splitlines() if line]
        return [line for line in lines if not line.startswith("Model")]

    script = ROOT / "scripts" / "demo_data.py"
    subprocess.run([sys.executable, script, tmp_path / "build" / "demo"], check=True)
    sessions = block("console").split("$ build/steadfit ")[1:]
    assert len(sessions) == 2
    for session in sessions:
        command, shown = session.split("\n", 1)
        assert stable(steadfit.run(*shlex.split(command)).stdout) == stable(shown)
