"""Several processes must give what one gives: every figure of the report, and every file."""

import csv
import gzip
import json
import lzma

import numpy as np
import pytest
from ranks import Ranks

# Entries that describe the run, not its result.
OF_THE_RUN = {"seconds", "cluster", "threads", "optimality_gap", "checksum"}


@pytest.fixture
def ranks(steadfit):
    return Ranks(steadfit)


def name_of(item):
    """Rounding decides the order of columns whose effects mirror each other."""
    named = isinstance(item, dict) and (item.get("feature") or item.get("column"))
    return named and f"{named} {item.get('class')}"


def flatten(tree, path=""):
    if isinstance(tree, dict):
        items = [(key, value) for key, value in tree.items() if key not in OF_THE_RUN]
    elif isinstance(tree, list):
        items = [(name_of(item) or place, item) for place, item in enumerate(tree)]
    else:
        return {path: tree}
    return {k: v for key, value in items for k, v in flatten(value, f"{path}/{key}").items()}


def assert_same(shared, alone, ignore=(), rel=1e-6):
    shared, alone = (
        {key: value for key, value in flatten(tree).items() if not key.startswith(ignore)}
        for tree in (shared, alone)
    )
    assert shared == {
        key: pytest.approx(value, rel=rel, abs=1e-7) if isinstance(value, float) else value
        for key, value in alone.items()
    }


def compare(steadfit, ranks, count, *arguments, **tolerance):
    report = ranks.json(count, *arguments)
    assert_same(report, steadfit.json(*arguments), **tolerance)
    assert report.get("cluster", {"ranks": 1})["ranks"] == count
    return report


def libsvm(x, y):
    entries = (" ".join(f"{j + 1}:{row[j]:.5g}" for j in np.flatnonzero(row)) for row in x)
    return "".join(f"{label} {row}\n" for label, row in zip(y, entries, strict=True))


def uneven(kind):
    """Sorted by target, so that shares hold one class. Only the last rows have the last column."""
    random = np.random.default_rng(1)
    rows, columns = {"wide": (30, 80), "tall": (6000, 40)}.get(kind, (120, 7))
    x = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.5)
    y = np.sort(x[:, 0] - x[:, 1] + random.standard_t(3, rows))
    x[:, 2] += y / 2
    x[: -rows // 5, -1] = 0
    if kind == "amounts":
        return libsvm(x * np.geomspace(1, 50, columns), y)
    if kind == "words":  # the last class has one row
        return libsvm(x, [*np.array(["b", "a", "c"])[np.digitize(y[:-1], [-1, 1])], "lone"])
    return libsvm(x, np.where(y > 0, 1, -1))


CASES = [
    (1, "signs", "fit"),
    (2, "signs", "fit --lambda 0.01 --no-intercept --positive -1 --threshold 0.3 --delta 0.1"),
    (3, "signs", "fit --C 1 --loss squared-hinge --method newton-cg --scale standard --tol 1e-9"),
    (2, "signs", "audit --lambda 0.05 --class-weight balanced --bootstrap 4 --seed 3"),
    (3, "signs", "fit --l1 auto --one-se --path-points 5 --path-ratio 0.01 --max-passes 900"),
    (2, "signs", "fit --l1 0.02 --lambda 0.01 --penalty-factors 1=0,2=3 --no-guarantees"),
    (3, "signs", "audit --l1 0.03 --full --bootstrap 0 --threads 2 --kernels portable"),
    (2, "signs", "fit --non-negative --bounds 2=-0.1:"),
    (3, "amounts", "audit --non-negative --lambda 0"),
    (3, "words", "fit"),
    (2, "words", "audit --lambda 0.1 --bootstrap 3"),
    (3, "words", "fit --l1 0.02 --method columns"),
    (3, "amounts", "audit --bootstrap 3"),
    (3, "amounts", "audit --lambda 0"),
    (2, "amounts", "fit --loss huber"),
    (3, "amounts", "path --loss huber --huber-k 2 --path-points 4 --path-check folds"),
    (3, "wide", "audit --bootstrap 2"),
    (2, "wide", "fit --l1 auto --path-points 3 --path-ratio 0.3 --path-folds 2"),
    (3, "tall", "audit"),
    (3, "signs", "audit --solver sgd --batch 16 --epochs 3 --lambda 0.01 --bootstrap 2"),
    (2, "signs", "fit --solver sgd --batch 50 --epochs 2 --order replacement --average tail"),
    (3, "amounts", "fit --solver sgd --batch 7 --epochs 3 --l1 0.1 --dropout 0.2 --trace"),
    (2, "amounts", "audit --solver gd --epochs 5 --lambda 0.1 --full --bootstrap 0"),
    (2, "amounts", "fit --solver gd --epochs 20 --lambda 0.1 --precondition off --proximal"),
    (
        3,
        "words",
        "fit --solver sgd --batch 9 --epochs 3 --lambda 0.1 --step 0.5 --schedule constant "
        "--radius 1 --clip 0.5 --clipping truncate --gradient-dropout 0.2",
    ),
]


@pytest.mark.parametrize(("count", "kind", "command"), CASES)
def test_every_figure_is_that_of_one_process(steadfit, ranks, count, kind, command):
    (steadfit.folder / "data").write_text(uneven(kind))
    name, *options = command.split()
    # Paired runs, which --full adds to a gradient method, need one process.
    compare(steadfit, ranks, count, name, "data", *options, ignore=("/replace",))


@pytest.mark.parametrize(
    "command",
    [
        "audit --bootstrap 3",
        "fit --loss squared --lambda 0",
        "fit --loss squared --l1 0.01 --method columns",
        "fit --solver sgd --batch 2 --epochs 3 --lambda 1 --order replacement",
    ],
)
def test_a_share_may_be_empty(steadfit, ranks, command):
    (steadfit.folder / "data").write_text("1 0:1 3:2\n-1 2:1")
    name, *options = command.split()
    assert compare(steadfit, ranks, 3, name, "data", *options)["rows"] == 2


def test_sparse_rows_that_one_process_takes_one_by_one_reach_the_same_optimum(steadfit, ranks):
    random = np.random.default_rng(2)
    columns = np.sort([random.choice(9000, 8, replace=False) + 1 for _ in range(9000)])
    lines = (f"{int(row[0] < 700)} " + " ".join(f"{j}:1" for j in row) for row in columns)
    (steadfit.folder / "data").write_text("\r\n".join(lines))
    arguments = ["fit", "data", "--lambda", 0.001, "--tol", 1e-12]
    assert steadfit.json(*arguments)["solver"]["method"] == "dual-ascent"
    report = compare(steadfit, ranks, 3, *arguments, ignore=("/solver",), rel=1e-4)
    assert report["solver"]["method"] == "newton-cg"
    assert report["optimality_gap"] <= 1e-12
    assert report["cluster"]["bytes"] >= (report["solver"]["passes"] - 1) * 8 * report["columns"]


def table(remark="plain", separator=","):
    """Each column has something that a single share would get wrong."""
    random = np.random.default_rng(3)
    lines = [["row", "name", "user_id", "size", "town", "code", "day", "flat", "w", "remark", "y"]]
    for i in range(90):
        size = random.normal(i / 30)
        lines.append(
            [
                i + 1,
                f"person {i}",
                i * 37 % 91,
                "" if i > 80 else "-999" if i == 40 else f"{size:.3f}",
                ["north", "sõuth", "east"][i // 30] if i % 4 else "west",
                i % 3 if i < 60 else "none",
                f"{1 + i // 4:02}/0{1 + i % 3}/2024",
                i // 30,
                0 if i == 7 else 1 + i % 3,
                f'"{remark}{i % 5}"',
                "" if i in (3, 70) else "yes" if size + random.normal() > 1.5 else "no",
            ]
        )
    return "Exported today\n\n" + "".join(separator.join(map(str, line)) + "\n" for line in lines)


def read_cells(path):
    def cell(text):
        try:
            return float(text)
        except ValueError:
            return text

    with path.open(newline="") as file:
        return [[cell(text) for text in line] for line in csv.reader(file)]


@pytest.mark.parametrize(
    ("count", "text", "options"),
    [
        (3, table(), "--id name --weight w --missing -999 --categorical flat"),
        (2, table("a\n1,2\n" * 20), "--count w --numeric user_id --ignore name"),
        (3, table(separator=";"), "--separator ; --decimal point --format csv --encoding utf-8"),
    ],
    ids=["weights", "quoted-lines", "recoded"],
)
def test_a_table_is_encoded_as_a_whole_and_one_rank_writes(steadfit, ranks, count, text, options):
    folder = steadfit.folder
    (folder / "data").write_text(text)
    common = ["audit", "data", "--target", "y", "--lambda", 0.1, "--bootstrap", 3, *options.split()]

    def files(name):
        return [
            "-o",
            name,
            *(f"--{kind}={name}.{kind}" for kind in ("rows", "coefficients", "html")),
        ]

    report = ranks.json(count, *common, *files("shared"))
    assert_same(report, steadfit.json(*common, *files("alone")))
    assert len(report["notes"]) >= 5
    assert (folder / "shared.html").stat().st_size > 0.9 * (folder / "alone.html").stat().st_size
    assert_same(*(json.loads((folder / name).read_text()) for name in ("shared", "alone")))
    # An end of an interval is a difference, and keeps fewer digits than its terms.
    for ending, rel in (("rows", 1e-6), ("coefficients", 1e-5)):
        cells = (read_cells(folder / f"{name}.{ending}") for name in ("shared", "alone"))
        assert_same(*cells, rel=rel)


def test_the_summary_is_printed_once(steadfit, ranks):
    (steadfit.folder / "data").write_text("".join(table().splitlines(keepends=True)[3:]))
    arguments = ["fit", "data", "--no-header", "--target", "column 11", "--lambda", 0.1]
    arguments += ["--ignore", 1]
    shared, alone = ranks.run(3, *arguments), steadfit.run(*arguments)
    assert shared.stderr == ""
    timed = [
        (a, b)
        for a, b in zip(shared.stdout.splitlines(), alone.stdout.splitlines(), strict=True)
        if a != b
    ]
    assert len(timed) <= 1, timed


@pytest.mark.release_only
@pytest.mark.parametrize("pack", [gzip.compress, lambda text: lzma.compress(text, preset=0)])
def test_a_compressed_file_is_shared_too(steadfit, ranks, pack):
    (steadfit.folder / "data").write_bytes(pack(uneven("tall").encode()))
    compare(steadfit, ranks, 3, "audit", "data", "--loss", "squared", "--lambda", 0.01)


@pytest.mark.parametrize(
    ("text", "options"),
    [(table(), "--target y --id name --weight w"), ("1 1:1 3:2\n-1 2:1\n", "")],
    ids=["table", "empty-share"],
)
def test_each_rank_maps_its_rows_of_a_cache(steadfit, ranks, text, options):
    (steadfit.folder / "data").write_text(text)
    steadfit.run("convert", "data", "-o", "cache", *options.split())
    compare(steadfit, ranks, 3, "audit", "cache", "--lambda", 0.1, "--bootstrap", 2)


def test_heavy_tails_and_rescaled_rows_are_those_of_one_process(steadfit, ranks):
    random = np.random.default_rng(0)
    x = random.normal(size=(61, 3))
    y = x.sum(axis=1) + random.normal(size=61)
    x[5, 0], x[50, 1] = 40, -30
    (steadfit.folder / "rows").write_text(libsvm(x, y))
    loo = compare(steadfit, ranks, 3, "fit", "rows", "--scale", "standard")["loo"]
    assert (loo["rescaled"], loo["heavy_tail"]["of"]) == (2, "loss")
