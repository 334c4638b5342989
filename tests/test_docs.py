"""Runs what the README and the manual show.

A page's fenced blocks run in order, in a folder that holds the demo's data:

    sh        commands that must succeed
    console   commands after "$ ", each with its output; a line "..." stands for any lines
    python    code; the blocks of a page share their variables
    c         a program is saved as example.c, compiled and run
"""

import os
import re
import runpy
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

pytestmark = pytest.mark.release_only

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"(\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)")

NOT_RUN = {
    r"make\b": "it would run these tests, or build in the checkout; CI runs the targets",
    r"mpirun ": "it needs a CPU for each rank; test_cluster.py runs it with fewer",
    r"sudo ": "it changes the system; test_install.py installs in a folder of its own",
    r"python3 -m venv ": "it makes an environment for pip",
    r"pip install ": "it needs a package registry; `make test-wheel` covers it",
    r"cc .*pkg-config": "it needs an installed library; test_install.py runs it",
    r"build/examples/network ": "it needs pendigits; test_gradient.py runs it where that is there",
}
NOT_CODE = {"text", "json", "cmake"}  # test_install.py builds with the last


def is_listed(command):
    return any(re.match(pattern, command) for pattern in NOT_RUN)


def shell(script):
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return done.stdout


def is_close(shown, printed):
    """Another CPU may move the last digit or two."""
    ours, theirs = (Decimal(text.replace(",", "")) for text in (shown, printed))
    exponent = ours.as_tuple().exponent
    return abs(ours - theirs) <= (Decimal(10) ** exponent + ours / 1000 if exponent < 0 else 0)


def is_same_line(shown, printed):
    machine = r"[\d.]+ m?s\b|\w+, \d+ threads?"
    ours, theirs = (
        NUMBER.split(" ".join(re.sub(machine, "", line).split())) for line in (shown, printed)
    )
    return ours[::2] == theirs[::2] and all(map(is_close, ours[1::2], theirs[1::2]))


def matches(shown, printed):
    if not shown:
        return not printed
    if shown[0].strip() == "...":
        return any(matches(shown[1:], printed[k:]) for k in range(len(printed) + 1))
    return bool(printed) and is_same_line(shown[0], printed[0]) and matches(shown[1:], printed[1:])


def run_session(text):
    for entry in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, *shown = entry.rstrip().splitlines()
        if not is_listed(command):
            printed = shell(command)
            assert matches(shown, printed.splitlines()), f"$ {command}\n{printed}"


def run_block(language, text, variables):
    if language == "sh":
        lines = text.replace("\\\n", "").splitlines()
        shell("\n".join(line for line in lines if not is_listed(line)))
    elif language == "console":
        run_session(text)
    elif language == "python":
        exec(text, variables)
    elif language == "c":
        Path("example.c").write_text(text)
        shell(
            "cc -Wall -Wextra -Werror example.c -Iinclude -Lbuild -lsteadfit "
            '-Wl,-rpath,"$PWD/build" -o example && ./example'
        )
    else:
        assert language in NOT_CODE, f"a block needs a known language:\n{text}"


@pytest.fixture
def demo_folder(program_path, tmp_path, monkeypatch):
    """It stands for the checkout too, as far as the pages use that."""
    runpy.run_path(ROOT / "scripts" / "demo_data.py")["main"](tmp_path)
    build = tmp_path / "build"
    build.mkdir()
    (build / "demo").symlink_to(tmp_path)
    for path in program_path.parent.iterdir():
        if path.name.startswith(("steadfit", "libsteadfit", "examples")):
            (build / path.name).symlink_to(path)
    for name in ("include", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{build}:{Path(sys.executable).parent}", prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(program_path.parent / "python"))


@pytest.mark.usefixtures("demo_folder")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_does_what_it_shows(page):
    text = page.read_text()
    variables = {}
    for language, block in FENCE.findall(text):
        run_block(language, block, variables)
    indented = re.findall(
        r"^ {4}(?:\$ )?(?:steadfit|python|cc|build/).*", FENCE.sub("", text), re.M
    )
    assert indented == [], "these would not be run; put them in a fenced block"


def test_the_comparison_sees_a_wrong_figure_or_word():
    shown = ["Wrong  2.1% in 12 ms", "...", "rows 426"]
    assert matches(shown, ["Wrong 2.2% in 1.5 s", "more", "rows 426"])
    assert not matches(shown, ["Wrong 2.4% in 12 ms", "rows 426"])
    assert not matches(shown, ["Right 2.1% in 12 ms", "rows 426"])
    assert not matches(shown, ["Wrong 2.1% in 12 ms", "rows 427"])
    assert not matches(shown, ["Wrong 2.1% in 12 ms", "rows 426", "more"])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_and_make_targets_exist():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for page in PAGES:
        text = page.read_text()
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text):
            name, _, anchor = link.partition("#")
            path = page.parent / name if name else page
            assert path.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(path), f"{page.name}: {link}"
        named = re.findall(r"`make ([\w-]+)", text)
        for _, block in FENCE.findall(text):
            named += re.findall(r"^make ([\w-]+)", block, re.MULTILINE)
        assert set(named) <= set(targets), page.name


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name}" not in PAGES[0].read_text()
    ] == []
