"""The wheel in build/dist works in a fresh virtual environment, away from the checkout.

`make test-wheel` runs this file. Its name keeps it out of `make test`.
"""

import json
import lzma
import os
import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.metadata import Metadata
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

ROOT = Path(__file__).resolve().parent.parent

# What the manylinux policy expects of every system.
SYSTEM_LIBRARIES = {"c", "m", "mvec", "dl", "pthread", "rt", "gcc_s", "z"}

FIT = """
import json, numpy, steadfit
cells = numpy.loadtxt("train.csv", dtype=str, delimiter=",", skiprows=1)
x, y = cells[:, :-1].astype(float), cells[:, -1]
model = steadfit.Classifier(alpha=0.01, scale="standard", tol=1e-10).fit(x, y)
print(json.dumps({"file": steadfit.__file__, "weights": model.coef_[0].tolist()}))
"""


def install(folder, *requirements):
    venv.create(folder, symlinks=True)
    (wheel,) = (ROOT / "build" / "dist").glob("*.whl")
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(folder, *pip, "install", "--no-compile", *requirements, f"{wheel}[pandas]")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    install(folder, "--constraint", ROOT / "tests" / "requirements.txt")
    run(folder, sys.executable, ROOT / "scripts" / "demo_data.py", folder)
    return folder


@pytest.fixture(scope="module")
def packages(home):
    (folder,) = home.glob("lib/python*/site-packages")
    return folder


@pytest.fixture(scope="module")
def true_weights(home):
    _, *rows = (line.split(",") for line in (home / "train.csv").read_text().splitlines())
    scaler = StandardScaler()
    x = scaler.fit_transform([list(map(float, row[:-1])) for row in rows])
    peer = LogisticRegression(C=1 / (0.01 * len(rows)), solver="newton-cholesky", tol=1e-12)
    return peer.fit(x, [row[-1] for row in rows]).coef_[0] / scaler.scale_


def run(folder, *command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def test_python_fits_the_demo_table(home, packages, true_weights):
    result = json.loads(run(home, "bin/python", "-c", FIT))
    assert Path(result["file"]).is_relative_to(packages)
    assert result["weights"] == pytest.approx(true_weights, rel=5e-3)


def test_the_command_fits_the_demo_table(home, true_weights):
    fit = "fit train.csv --target diagnosis --lambda 0.01 --tol 1e-10 -o model"
    run(home, "bin/steadfit", *fit.split())
    shown = json.loads(run(home, "bin/steadfit", "show", "model", "--json"))
    assert shown["weights"] == pytest.approx(true_weights, rel=5e-3)


def test_it_runs_the_readmes_examples(home):
    text = (ROOT / "README.md").read_text()
    commands = re.findall(r"^steadfit (?:fit|eval|predict|show|audit) .*", text, re.MULTILINE)
    (script,) = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert "New rows" in run(home, "sh", "-ec", "\n".join(f"bin/{line}" for line in commands))
    assert "New rows" in run(home, "bin/python", "-c", script)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="those releases are built for Python 3.11")
def test_it_works_with_the_oldest_libraries_that_it_names(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    named = project["dependencies"] + project["optional-dependencies"]["pandas"]
    oldest = [requirement.replace(">=", "==") for requirement in named if ">=" in requirement]
    install(tmp_path, *oldest, "numpy==1.23.5", "scipy==1.12.0", f"pytest=={pytest.__version__}")
    topics = ("estimators", "frames", "edge_cases", "offsets")
    tests = [ROOT / "tests" / f"test_python_{topic}.py" for topic in topics]
    without_build = ["--override-ini", f"pythonpath={ROOT}", "-p", "no:cacheprovider"]
    run(tmp_path, "bin/python", "-m", "pytest", *without_build, *tests)


@pytest.mark.parametrize("binary", ["steadfit/_native.abi3.so", "steadfit.scripts/steadfit"])
def test_it_brings_its_own_libraries(packages, binary):
    loaded = dict(re.findall(r"lib([\w+]+)\S* => (\S+)", run(packages, "ldd", binary)))
    bundled = {
        name for name, path in loaded.items() if Path(path).resolve().is_relative_to(packages)
    }
    assert {"steadfit", "gomp"} <= bundled
    assert set(loaded) - bundled <= SYSTEM_LIBRARIES


def test_it_is_small_and_names_the_oldest_glibc():
    (wheel,) = (ROOT / "build" / "dist").glob("*.whl")
    assert wheel.name.endswith("manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size < 15e6


def test_it_runs_on_that_glibc(home, packages, true_weights):
    """The toolchain holds one. Its loader is kept from the system's libraries."""
    toolchain = ROOT / "build" / "toolchain"
    old = toolchain / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"
    loader = [old / "ld-linux-x86-64.so.2", "--inhibit-cache"]
    loader += ["--library-path", f"{old}:{toolchain / 'lib'}"]
    program = packages / "steadfit.scripts" / "steadfit"
    assert "version 2.28" in run(home, *loader, old / "libc.so.6")
    loaded = re.findall(r"=> (\S+)", run(home, *loader, "--list", program))
    assert all(Path(path).is_relative_to(toolchain) or str(packages) in path for path in loaded)

    (home / "train.csv.xz").write_bytes(lzma.compress((home / "train.csv").read_bytes()))
    fit = "fit train.csv.xz --target diagnosis --lambda 0.01 --tol 1e-10 -o old.model"
    run(home, *loader, program, *fit.split())
    shown = json.loads(run(home, *loader, program, "show", "old.model", "--json"))
    assert shown["weights"] == pytest.approx(true_weights, rel=5e-3)


def test_it_has_its_types_and_licences(packages):
    assert (packages / "steadfit" / "py.typed").is_file()
    (info,) = packages.glob("steadfit-*.dist-info")
    metadata = Metadata.from_email((info / "METADATA").read_text())
    assert {"MIT", "BSD-3-Clause", "LGPL-2.1-only"} <= set(metadata.license_expression.split())
    notices = {name: (info / "licenses" / name).read_text() for name in metadata.license_files}
    assert "The OpenBLAS Project" in notices["bundled/openblas.txt"]
    assert "GCC RUNTIME LIBRARY EXCEPTION" in notices["bundled/libgomp.txt"]
    for library in (packages / "steadfit.libs").iterdir():
        name = re.match(r"lib([a-z]+)", library.name)[1]
        assert name == "steadfit" or any(name.replace("bz", "bzip") in each for each in notices)
