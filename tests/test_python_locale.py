"""Under a locale with decimal commas, threads read and write JSON side by side."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import steadfit

# The race aborts the process, so it has one of its own.
SCRIPT = """
import locale, pickle, sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from steadfit import Regressor

locale.setlocale(locale.LC_ALL, "de_DE")
assert locale.localeconv()["decimal_point"] == ","
random = np.random.default_rng(0)
x, y = random.normal(size=(4, 5000)), random.normal(size=4)
wide = Regressor(alpha=0.5, n_jobs=1).fit(x, y)
pickled, done = pickle.dumps(wide), threading.Event()

def read_report():
    assert Regressor(alpha=0.25, n_jobs=1).fit(x[:, :2], y).report_["lambda"] == 0.25

def repeat(work):
    while not done.is_set():
        work()

sys.setswitchinterval(1e-4)
with ThreadPoolExecutor() as pool:
    other = pool.submit(repeat, {"report": read_report, "host": locale.localeconv}[sys.argv[1]])
    try:
        for _ in range(150):
            assert np.array_equal(pickle.loads(pickled).coef_, wide.coef_)
    finally:
        done.set()
    other.result()
"""


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """Few machines have the locale installed, so it is compiled."""
    folder = tmp_path_factory.mktemp("locales")
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"]
    if not shutil.which("localedef") or subprocess.run(command, check=False).returncode:
        pytest.skip("needs the sources of glibc's locales")
    return {"LOCPATH": str(folder), "PYTHONPATH": str(Path(steadfit.__file__).parent.parent)}


@pytest.mark.parametrize("other_thread", ["report", "host"])
def test_unpickling_beside_another_thread(german, other_thread):
    command = [sys.executable, "-c", SCRIPT, other_thread]
    subprocess.run(command, env=os.environ | german, check=True, timeout=120)
