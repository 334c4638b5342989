"""steadfit timed beside its peers. docs/benchmarks.md gives the method."""

import sys

from bench import paths

sys.path.insert(0, str(paths.ROOT / "build" / "python"))
