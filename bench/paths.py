"""Where the benchmark finds the build and the data, and keeps its caches."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "build" / "steadfit"
LIBRARY = ROOT / "build" / "libsteadfit.so"
CACHE = ROOT / "build" / "bench"
SHARED_DATA = Path(os.environ.get("STEADFIT_DATA", ROOT.parent / "shared" / "data"))
FASHION = Path("/usr/share/datasets/fashion-mnist")
