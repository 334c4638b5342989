"""The wheel in build/dist works in a fresh virtual environment, away from the checkout.

`make test-wheel` runs this file. Its name keeps it out of `make test`.
"""

import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

ROOT = Path(__file__).resolve().parent.parent

# What the manylinux policy expects of every system.
SYSTEM_LIBRARIES = {"c", "m", "mvec", "dl", "pthread", "gcc_s", "stdc++", "z"}

FIT = """
import json, numpy, steadfit
cells = numpy.loadtxt("train.csv", dtype=str, delimiter=",", skiprows=1)
x, y = cells[:, :-1].astype(float), cells[:, -1]
model = steadfit.Classifier(alpha=0.01, scale="standard", tol=1e-10).fit(x, y)
print(json.dumps({"file": steadfit.__file__, "weights": model.coef_[0].tolist()}))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    venv.create(folder, symlinks=True)
    (wheel,) = (ROOT / "build" / "dist").glob("*.whl")
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    pins = ["--constraint", ROOT / "tests" / "requirements.txt"]
    run(folder, *pip, "install", "--no-compile", *pins, wheel)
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


@pytest.mark.parametrize("binary", ["steadfit/_native.abi3.so", "steadfit.scripts/steadfit"])
def test_it_brings_its_own_libraries(packages, binary):
    loaded = dict(re.findall(r"lib([\w+]+)\S* => (\S+)", run(packages, "ldd", binary)))
    bundled = {
        name for name, path in loaded.items() if Path(path).resolve().is_relative_to(packages)
    }
    assert "gomp" in bundled
    assert set(loaded) - bundled <= SYSTEM_LIBRARIES
    (blas,) = (path for name, path in loaded.items() if name.startswith("openblas"))
    assert "libgomp" in run(packages, "readelf", "--dynamic", blas)


def test_it_has_its_types_and_licences(packages):
    assert (packages / "steadfit" / "py.typed").is_file()
    (licences,) = packages.glob("steadfit-*.dist-info/licenses")
    names = {path.name for path in licences.rglob("*")}
    assert names >= {"LICENSE", "libopenblas0-openmp.txt", "libgomp1.txt", "GPL-3"}
