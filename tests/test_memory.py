"""A fit that memory cannot hold is refused before it starts, and one that it can hold is not."""

import resource

import numpy as np
import pytest
from test_beyond_memory import MIB, Limited

pytestmark = pytest.mark.release_only  # a sanitizer's own memory would count


def write_classes(path, rows, classes, columns):
    """Every column is stored, or the fit would do without it."""
    values = np.random.default_rng(0).normal(size=rows)
    cells = (
        " ".join(f"{j + 1}:{values[i]:.2f}" for j in range(i % columns, columns, rows))
        for i in range(rows)
    )
    lines = (f"{i % classes} {row}\n" for i, row in enumerate(cells))
    path.write_text("".join(lines))


def limited(steadfit, size, kind=resource.RLIMIT_RSS):
    return Limited(steadfit, kind, int(size))


def test_the_refusal_gives_the_size_and_its_cause(steadfit, tmp_path):
    write_classes(tmp_path / "data", rows=20_000, classes=10_000, columns=5)
    done, peak = limited(steadfit, 4096 * MIB).run("fit", "data", "--loss", "softmax", status=1)
    assert "10000 classes times 20000 rows need at least 8.9 GiB" in done.stderr
    assert "may use 4.0 GiB" in done.stderr
    assert peak < 64 * MIB


def test_a_limit_on_mappings_is_explained_too(steadfit, tmp_path):
    write_classes(tmp_path / "data", rows=20_000, classes=400, columns=5)
    limit = limited(steadfit, 600 * MIB, resource.RLIMIT_DATA)
    done, _ = limit.run("fit", "data", "--loss", "softmax", status=1)
    assert "400 classes times 20000 rows need many arrays of 61 MiB" in done.stderr


@pytest.mark.parametrize("cause", ["rows", "features"])
@pytest.mark.parametrize(
    ("run", "mebibytes"),
    [
        ("fit", 3),
        ("fit --lambda 1e6", 18),
        ("fit --lambda 1e6 --no-intercept", 18),
        ("fit --lambda 0.01 --method newton-cg", 9),
        ("fit --l1 1e3", 9),
        ("path --path-points 2 --path-check none --path-ratio 0.99", 4),
        ("fit --solver sgd --epochs 1 --lambda 1 --no-intercept --no-guarantees", 18),
        ("fit --solver sgd --epochs 1 --no-intercept --no-guarantees", 4),
    ],
)
def test_a_fit_runs_within_its_peak_and_not_in_a_quarter(steadfit, tmp_path, cause, run, mebibytes):
    """`mebibytes` is the size of one array."""
    classes = 50
    length = mebibytes * MIB // 8 // classes
    rows, columns = (length, 2) if cause == "rows" else (2 * classes, length)
    write_classes(tmp_path / "data", rows, classes, columns)
    command = (*run.split(), "data", "--loss", "softmax")
    _, peak = limited(steadfit, 1 << 40).run(*command)
    limited(steadfit, peak).run(*command)
    refused, _ = limited(steadfit, peak / 4).run(*command, status=1)
    assert f"{classes} classes times {length} {cause}" in refused.stderr
