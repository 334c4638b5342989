"""What a person at a terminal gets: progress, colour, suggestions and completion."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import time

import pytest

TABLE = "Body mass,site,outcome\n1,a,no\n2,b,no\n3,a,yes\n4,b,no\n5,a,yes\n7,b,yes\n"
FIT = ["fit", "train.csv", "--target", "outcome", "--lambda", "0.1"]
ENDLESS = [*FIT, "--solver", "sgd", "--epochs", "1000000000"]
ERASE = "\r\x1b[K"


@pytest.fixture(autouse=True)
def table(tmp_path):
    (tmp_path / "train.csv").write_text(TABLE)


def on_terminal(steadfit, arguments, interrupt_at=None, **variables):
    """All that the terminal was sent."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    shown = b""
    with subprocess.Popen(
        [steadfit.path, *arguments],
        cwd=steadfit.folder,
        env=environment,
        stdout=theirs,
        stderr=theirs,
    ) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how a terminal says that the program has gone
            while part := os.read(ours, 4096):
                shown += part
                if interrupt_at and re.search(interrupt_at, shown.decode(errors="replace")):
                    process.send_signal(signal.SIGINT)
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def test_long_work_shows_progress_and_erases_it(steadfit):
    shown = on_terminal(steadfit, ENDLESS, interrupt_at=r"\d s: \w+, \d+%")
    assert re.match(r"\r[1-9]\d* s: ", shown)
    assert shown.endswith(ERASE)
    assert "\n" not in shown


def test_no_progress_reaches_a_pipe(steadfit):
    with steadfit.start(*ENDLESS, env={"TERM": "xterm"}) as process:
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30) == (b"", b"")


def test_colour_is_for_terminals_that_want_it(steadfit):
    def timeless(text):
        return re.sub(r"; [\d.]+ m?s", "", text)

    plain = timeless(steadfit.run(*FIT, env={"TERM": "xterm"}).stdout)
    coloured = timeless(on_terminal(steadfit, FIT))
    assert "\x1b[1mData\x1b[0m" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    assert timeless(on_terminal(steadfit, FIT, NO_COLOR="1")) == plain
    assert timeless(on_terminal(steadfit, FIT, TERM="dumb")) == plain
    assert "\x1b" not in on_terminal(steadfit, [*FIT, "--json"])


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (["fti"], "'fit'"),
        (["perdict"], "'predict'"),
        (["--verison"], "'--version'"),
        ([*FIT, "--lamda", 1], "--lambda"),
        ([*FIT, "--no_intercept"], "--no-intercept"),
        ([*FIT, "-target", "x"], "--target"),
        ([*FIT, "--verb"], "--verbose"),
        ([*FIT, "--ouptut=m"], "--output"),
        ([*FIT, "--loss", "logisitc"], "'logistic'"),
        ([*FIT, "--solver", "SGD"], "'sgd'"),
        ([*FIT, "--positive", "Yse"], "'yes'"),
        (["fit", "train.csv", "--target", "outcom"], "'outcome'"),
        ([*FIT, "--ignore", "site,bodymas"], "'Body mass'"),
        ([*FIT, "--penalty-factors", "sit=0"], "'site'"),
        (["train"], None),
        ([*FIT, "--colour"], None),
        ([*FIT, "--ignore", "weather"], None),
    ],
)
def test_a_slip_gets_the_nearest_word(steadfit, arguments, meant):
    message = steadfit.refuses(*arguments, status=2)
    assert f"(did you mean {meant}?)" in message if meant else "did you mean" not in message


def completed(steadfit, *words):
    script = """source <("$0" --completion bash)
        COMP_WORDS=(steadfit "$@") COMP_CWORD=$#
        [[ $(complete -p steadfit) == *"-F _steadfit "* ]] && _steadfit
        echo "${COMPREPLY[*]}" """
    return subprocess.check_output(["bash", "-c", script, steadfit.path, *words], text=True).split()


def test_bash_completes_commands_options_and_values(steadfit):
    assert completed(steadfit, "au") == ["audit"]
    assert completed(steadfit, "fit", "t.csv", "--lam") == ["--lambda"]
    assert completed(steadfit, "predict", "--lam") == []
    assert completed(steadfit, "fit", "--loss", "squ") == ["squared-hinge", "squared"]
    assert completed(steadfit, "fit", "--solver", "=", "s") == ["sgd"]
    assert completed(steadfit, "fit", "--lambda", "") == ["auto"]
    assert completed(steadfit, "fit", "tr") == []  # left to bash, which completes files


def test_every_shell_knows_every_option_of_the_help(steadfit):
    commands = re.findall(r"^  steadfit (\w+)", steadfit.run("--help").stdout, re.MULTILINE)
    zsh, fish = (steadfit.run("--completion", shell).stdout for shell in ("zsh", "fish"))
    assert "audit" in commands
    for command in commands:
        text = steadfit.run("help", command).stdout
        assert re.search(rf"Example:\n  steadfit {command} ", text)
        names = sorted(re.findall(r"^  (?:-\w, )?--(\S+)", text, re.MULTILINE))
        assert sorted(word[2:] for word in completed(steadfit, command, "--")) == names
        assert sorted(re.findall(rf"from {command}' -l (\S+)", fish)) == names
        own = zsh.split(f"\n{command}) ")[1].split(";;")[0]
        assert sorted(re.findall(r"'\*--([\w-]+)", own)) == names
    assert "bash, zsh or fish" in steadfit.refuses("--completion", status=2)
