"""Help, flags and exit statuses."""

import json
import math
import os
import re
import shlex

import pytest

COMMANDS = ["fit", "predict", "eval", "show"]
TABLE = "size,noise,outcome\n1,5,no\n2,3,no\n3,4,yes\n4,1,no\n5,2,yes\n6,6,yes\n"
FIT = ["fit", "train.csv", "--target", "outcome", "--lambda", 0.1]


@pytest.fixture(autouse=True)
def tables(tmp_path):
    for name in ("train.csv", "test.csv", "new.csv"):
        (tmp_path / name).write_text(TABLE)


def test_version_names_the_kernels_and_the_blas(steadfit):
    pattern = r"steadfit \d+\.\d+\.\d+ \(kernels: (avx512|avx2|portable), OpenBLAS core: \w+\)\n"
    assert re.fullmatch(pattern, steadfit.run("--version").stdout)


def test_the_example_in_each_help_runs(steadfit):
    overview = steadfit.run("--help").stdout
    for command in COMMANDS:
        text = steadfit.run(command, "--help").stdout
        example = re.search(r"Example:\n  steadfit ([^>\n]*)", text)[1]
        assert example in overview
        assert steadfit.run(*shlex.split(example)).stdout
        assert max(map(len, text.splitlines())) <= 80


def test_the_help_of_fit_opens_with_ten_common_options(steadfit):
    text = steadfit.run("fit", "--help").stdout
    common, rest = text.split("\n\nCommon options:\n")[1].split("\n\n", 1)
    flag = re.compile(r"^  (?:-\w, )?--(\S+)", re.MULTILINE)
    names = ["target", "output", "ignore", "categorical", "text"]
    names += ["group", "time", "loss", "lambda", "l1"]
    assert flag.findall(text)[:10] == flag.findall(common) == names
    assert set(flag.findall(rest)).isdisjoint(names)
    assert "save the model" in steadfit.run("--man").stdout.split(".SS steadfit ")[1]


def test_help_lists_only_the_options_of_its_command(steadfit):
    assert "--lambda X" in steadfit.run("fit", "-h").stdout
    assert "--lambda" not in steadfit.run("predict", "-h").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is needed"),
        (["train"], "unknown command 'train'"),
        (["fit"], "needs a DATA file"),
        (["eval", "m"], "needs a DATA file"),
        ([*FIT, "extra"], "unexpected argument 'extra'"),
        ([*FIT, "--lam", 1], "unknown option --lam"),
        ([*FIT, "--tol"], "--tol needs a value"),
        ([*FIT, "-o", "--json"], "-o needs a value"),
        ([*FIT, "-o", "-"], "name of a file"),
        ([*FIT, "--lambda", -1], "--lambda must be a number from 0 up"),
        ([*FIT, "--lambda", "0,1"], "decimal mark"),
        ([*FIT, "--C", 1], "--lambda or --C"),
        ([*FIT, "--loss", "log"], "squared-hinge"),
        ([*FIT, "--method", "guess"], "guess"),
        ([*FIT, "--threads", 0], "--threads"),
        (["predict", "m", "d", "--lambda", 1], "not an option of predict"),
    ],
)
def test_bad_usage(steadfit, arguments, message):
    result = steadfit.run(*arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_flags_in_any_order_and_either_form(steadfit, tmp_path):
    (tmp_path / "-odd.csv").write_text(TABLE)
    other = steadfit.run("fit", "--json", "--lambda=0.1", "--target=outcome", "--", "-odd.csv")
    assert json.loads(other.stdout)["objective"] == steadfit.json(*FIT)["objective"]


def test_standard_input(steadfit):
    piped = steadfit.json("fit", "-", *FIT[2:], input=TABLE)
    assert piped["objective"] == steadfit.json(*FIT)["objective"]


def test_a_repeated_list_grows(steadfit):
    table = "a,b,c,y\n1,2,3,no\n2,1,5,yes\n3,3,4,no\n"
    options = ["--target", "y", "--lambda", 1, "--ignore", "a", "--ignore", "c", "-o", "m"]
    steadfit.run("fit", "-", *options, input=table)
    assert steadfit.json("show", "m")["features"] == ["b"]


def test_default_threads_obey_the_affinity(steadfit):
    one_cpu = {min(os.sched_getaffinity(0))}
    report = steadfit.json(*FIT, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert report["solver"]["threads"] == 1


def test_the_terminal_shows_the_reported_figures(steadfit):
    report = steadfit.json(*FIT, "-o", "m")
    for text in (steadfit.run(*FIT, "-v").stdout, steadfit.run("show", "m", "--verbose").stdout):
        assert f"{report['objective']:.10g}, converged" in text
        assert f"loss {report['train']['loss']:.4g}" in text
        assert "no, yes; the positive one is yes" in text
    weight = steadfit.json("show", "m")["weights"][0]
    line = rf"^ +size +{weight:.6g} +{math.exp(weight):.3g}$"
    assert re.search(line, steadfit.run("show", "m").stdout, re.MULTILINE)
