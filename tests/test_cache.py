"""A cache gives the results of its source, or is refused."""

import gzip
import json
import resource
from pathlib import Path

import numpy as np
import pytest
from tables import make_problem, write_csv, write_libsvm

FIXTURES = Path(__file__).parent / "fixtures"
ROLES = ("--target", "y", "--id", "name", "--weight", "w")


def write_table(path, rows=120, seed=0, colours=("red", "green", "blue"), unlabelled=()):
    random = np.random.default_rng(seed)
    lines = ["name,size,colour,day,team,w,y"]
    for i in range(rows):
        size = random.normal()
        target = "" if i in unlabelled else "yes" if size + random.normal() > 0 else "no"
        cells = (f"row {i}", "" if i % 17 == 3 else f"{size:.3f}", random.choice(colours))
        more = (f"2024-03-{1 + i % 28:02}", f"t{i % 15}", 1 + i % 3, target)
        lines.append(",".join(map(str, cells + more)))
    path.write_text("\n".join(lines) + "\n")
    return path


def untimed(report):
    if isinstance(report, dict):
        return {key: untimed(value) for key, value in report.items() if key != "seconds"}
    return report


def convert(steadfit, source, *options, **more):
    cache = steadfit.folder / f"{Path(source).name}.cache"
    steadfit.run("convert", source, *options, "-o", cache, **more)
    return cache


def assert_same_scoring(steadfit, source, cache, *options, notes=True):
    for command in ("predict", "eval"):
        expected, actual = (steadfit.json(command, "m", x, *options) for x in (source, cache))
        assert actual | ({} if notes else {"notes": expected["notes"]}) == expected


@pytest.mark.parametrize(
    "run",
    [
        "fit -o m",
        "fit --l1 0.01 -o m",
        "fit --solver sgd --epochs 5 --lambda 0.1 -o m",
        "audit --bootstrap 10 --rows m",
        "path",
    ],
)
@pytest.mark.parametrize("kind", ["table", "dense", "sparse", "ones"])
def test_training_gives_the_same_bits(steadfit, tmp_path, kind, run):
    x, y = make_problem("logistic", 80, 6)
    reading = (*ROLES, "--group", "team") if kind == "table" else ()
    if kind == "table":
        source = write_table(tmp_path / "data", unlabelled=(0, 7, 119))
    else:
        matrix = {"dense": x + 1, "sparse": x * (x > 1), "ones": (x > 1) * 1.0}[kind]
        source = write_libsvm(tmp_path / "data", matrix, y)
    cache = convert(steadfit, source, *reading)
    command, *options = run.split()
    results = []
    for data in ((source, *reading), (cache,), (cache, *reading)):
        (tmp_path / "m").write_text("")
        report = untimed(steadfit.json(command, *data, *options))
        results.append((report, (tmp_path / "m").read_text()))
    assert results[0] == results[1] == results[2]


@pytest.mark.release_only
@pytest.mark.parametrize("kind", ["table", "libsvm"])
def test_arrays_in_scratch_files_give_the_same_bits(steadfit, tmp_path, kind):
    """Large enough that every array leaves the heap, also a text column's words."""
    rows = 140_000
    random = np.random.default_rng(0)
    a, b, c = random.integers(0, 9, (3, rows)).tolist()
    if kind == "table":
        reading = ("--target", "y", "--id", "name", "--group", "g", "--missing", "8")
        lines = ["name,a,b,code,note,g,y"] + [
            f"n{i:08},{a[i]},k{b[i]},{c[i] or 'x'},some words {i},g{i // 9},{(a[i] + c[i]) % 9}.5"
            for i in range(rows)
        ]
        reading += ("--categorical", "code")
    else:
        reading = ()
        lines = [f"{a[i] + c[i] / 7:.2f} 0:{a[i]} 1:{b[i]} 2:{c[i]}" for i in range(rows)]
    lines[-1] = lines[-1].removesuffix(lines[-1].rpartition(",")[2] if reading else "")
    (tmp_path / "data").write_text("\n".join(lines))
    cache = convert(steadfit, "data", *reading)
    for name, data in (("expected", ("data", *reading)), ("actual", (cache,))):
        steadfit.run("fit", *data, "--loss", "squared", "--lambda", 0.1, "-o", name)
    assert (tmp_path / "actual").read_text() == (tmp_path / "expected").read_text()
    assert not list(tmp_path.glob(".steadfit*"))


def test_any_way_in_gives_the_same_cache(steadfit, tmp_path):
    text = write_table(tmp_path / "data").read_bytes()
    (tmp_path / "packed").write_bytes(gzip.compress(text))
    expected = convert(steadfit, "data", *ROLES).read_bytes()
    assert convert(steadfit, "packed", *ROLES, "--threads", 1).read_bytes() == expected
    assert convert(steadfit, "-", *ROLES, input=text).read_bytes() == expected
    report = steadfit.json("convert", "data", *ROLES, "-o", "c")
    assert (report["rows"], report["cache_bytes"]) == (120, len(expected))


# ---- With a model -----------------------------------------------------------------------------


def test_a_table_converted_apart_needs_the_models_encoding(steadfit, tmp_path):
    train = convert(steadfit, write_table(tmp_path / "train"), *ROLES)
    steadfit.run("fit", train, "-o", "m")
    assert_same_scoring(steadfit, "train", train, notes=False)

    # The same features, and only another mean in the place of missing cells.
    test = write_table(tmp_path / "test", seed=1)
    for command in ("predict", "eval"):
        assert "--like MODEL" in steadfit.refuses(command, "m", convert(steadfit, test, *ROLES))
    write_table(test, seed=2, colours=("red", "pink"), unlabelled=(5,))
    like = convert(steadfit, test, "--like", "m")
    assert_same_scoring(steadfit, test, like)
    assert steadfit.run("predict", "m", like).stdout == steadfit.run("predict", "m", test).stdout
    assert "without --like" in steadfit.refuses("fit", like)
    steadfit.run("fit", test, *ROLES, "-o", "other")
    assert "other features" in steadfit.refuses("predict", "other", like)


def test_tables_of_plain_numbers_need_no_model(steadfit, tmp_path):
    x, y = make_problem("squared", 60, 4)
    steadfit.run("fit", write_csv(tmp_path / "train", x[:40], y[:40]), "--target", "y", "-o", "m")
    test = write_csv(tmp_path / "test", x[40:], y[40:])
    assert_same_scoring(steadfit, test, convert(steadfit, test, "--target", "y"))
    test.write_text(test.read_text().replace("x0,x1", "x1,x0"))
    assert "--like" in steadfit.refuses("eval", "m", convert(steadfit, test, "--target", "y"))


def test_rows_that_training_left_out_are_not_lost_from_predictions(steadfit, tmp_path):
    cache = convert(steadfit, write_table(tmp_path / "train", unlabelled=(4,)), *ROLES)
    steadfit.run("fit", cache, "-o", "m")
    assert "without a target" in steadfit.refuses("predict", "m", cache)


def test_new_rows_need_no_targets(steadfit, tmp_path):
    steadfit.run("fit", write_table(tmp_path / "train"), *ROLES, "-o", "m")
    (tmp_path / "new").write_text("colour,size,day,team\nred,1,2024-01-01,t1\n")
    cache = convert(steadfit, "new", "--like", "m")
    assert steadfit.json("predict", "m", cache) == steadfit.json("predict", "m", "new")
    assert steadfit.refuses("eval", "m", cache) == steadfit.refuses("eval", "m", "new")

    (tmp_path / "new").write_text("key,colour,size,day,team\nk1,red,1,2024-01-01,t1\n")
    cache = convert(steadfit, "new", "--like", "m", "--id", "key")
    expected = steadfit.run("predict", "m", "new", "--id", "key").stdout
    assert steadfit.run("predict", "m", cache).stdout == expected


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    "rows",
    [
        "1 qid:1 1:2 4:-1\n-1 qid:2 2:1\n",
        "1 2:3\n-1\n",
        "1 1:2 2:3\n-1 1:-1 2:5\n",
        "1 1:2 9:30\n-1 3:1\n",
        "1 1:1 2:2 3:3 4:4 5:5\n-1 1:5 2:4 4:2 5:1\n",
        "1 1:1 7:1\n-1 2:1\n",
        "1 0:2 3:1\n-1 2:1\n",
    ],
)
def test_a_libsvm_cache_suits_any_width_and_first_index(steadfit, tmp_path, first, rows):
    (tmp_path / "train").write_text(f"1 {first}:1 2:2\n-1 3:1 4:2\n1 2:1 4:-1\n-1 3:2\n")
    steadfit.run("fit", "train", "--certify", 3, "--lambda", 0.1, "-o", "m")
    (tmp_path / "test").write_text(rows)
    if first == 1 and " 0:" in rows:
        assert "index 0" in steadfit.refuses("predict", "m", convert(steadfit, "test"))
    else:
        assert_same_scoring(steadfit, "test", convert(steadfit, "test"))
        assert_same_scoring(steadfit, "test", convert(steadfit, "test", "--like", "m"))


def test_validation_and_resuming_take_caches(steadfit, tmp_path):
    x, y = make_problem("logistic", 90, 5)
    files = (
        write_libsvm(tmp_path / "a", x[:60], y[:60]),
        write_libsvm(tmp_path / "b", x[60:], y[60:]),
    )
    models = []
    for train, held in (files, [convert(steadfit, file) for file in files]):
        sgd = ("--solver", "sgd", "--lambda", 0.1, "--epochs", 4)
        steadfit.run("fit", train, *sgd, "--validation", held, "-o", "m")
        steadfit.run("fit", held, *sgd, "--resume", "m", "-o", "m")
        models.append((tmp_path / "m").read_text())
    assert models[0] == models[1]


# ---- Refusals ---------------------------------------------------------------------------------


@pytest.mark.parametrize(
    "option",
    ["--target colour", "--ignore size", "--count w", "--group team", "--missing 0", "--no-header"],
)
def test_options_cannot_contradict_the_cache(steadfit, tmp_path, option):
    cache = convert(steadfit, write_table(tmp_path / "data"), *ROLES)
    message = steadfit.refuses("fit", cache, *option.split(), status=2)
    assert option.split()[0] in message
    assert "convert the source again" in message


@pytest.mark.parametrize("option", ["--no-intercept", "--certify 4"])
def test_options_that_keep_constant_columns(steadfit, tmp_path, option):
    x, y = make_problem("logistic", 40, 3)
    reading, keeping = ("--target", "y"), (*option.split(), "--lambda", 0.1)
    cache = convert(steadfit, write_csv(tmp_path / "varied", x, y), *reading)
    expected = untimed(steadfit.json("fit", "varied", *reading, *keeping))
    assert untimed(steadfit.json("fit", cache, *keeping)) == expected

    cache = convert(steadfit, write_csv(tmp_path / "data", x, y, one=np.ones(40)), *reading)
    assert "constant column 'one'" in steadfit.refuses("fit", cache, *keeping, status=2)
    cache = convert(steadfit, "data", *reading, *option.split())
    expected = untimed(steadfit.json("fit", "data", *reading, *keeping))
    assert untimed(steadfit.json("fit", cache, *keeping)) == expected
    assert option.split()[0] in steadfit.refuses("fit", cache, status=2)


def test_damage_is_named(steadfit, tmp_path):
    cache = convert(steadfit, write_libsvm(tmp_path / "data", *make_problem("squared", 900, 90)))
    whole = cache.read_bytes()
    middle = len(whole) // 2
    for content, cause in [
        (whole[:middle], "cut short"),
        (whole[:20], "cut short"),
        (whole + b"\n", "should have"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "damaged cache"),
        (whole[:8] + b"\3" + whole[9:], "version 3"),
        (whole.replace(b"\r\n", b"\n"), "NUL bytes"),
        (gzip.compress(whole, 1), "uncompressed"),
    ]:
        cache.write_bytes(content)
        assert cause in steadfit.refuses("fit", cache)
    assert "path of the cache" in steadfit.refuses("fit", "-", input=whole)


def test_a_failed_conversion_changes_nothing(steadfit, tmp_path):
    (tmp_path / "data").write_text("1 1:2 2:3\n" * 100_000 + "1 1:x\n")
    (tmp_path / "old").write_text("old")
    assert "line 100001" in steadfit.refuses("convert", "data", "-o", "old")

    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    for rows, cause in ((100_000, "scratch files"), (5000, "cannot write old")):
        (tmp_path / "data").write_text("1 1:2 2:3\n" * rows)
        assert cause in steadfit.refuses("convert", "data", "-o", "old", preexec_fn=full_disk)
    assert "also an input" in steadfit.refuses("convert", "data", "-o", "./data", status=2)
    assert "-o CACHE" in steadfit.refuses("convert", "data", status=2)
    assert "regular file" in steadfit.refuses("convert", "data", "-o", ".", status=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "old"]
    assert (tmp_path / "old").read_text() == "old"
    assert "a cache already" in steadfit.refuses("convert", convert(steadfit, "data"), "-o", "old")


def test_a_cache_of_version_1_still_opens(steadfit):
    """Its rows lie on y = 1 + 2 size + 3 [colour is red]; one has no target."""
    cache = FIXTURES / "version-1.cache"
    steadfit.run("audit", cache, "--lambda", 1e-12, "--rows", "rows", "-o", "m")
    shown = json.loads(steadfit.run("show", "m", "--json").stdout)
    weights = dict(zip(shown["features"], shown["weights"], strict=True))
    assert weights["size"] == pytest.approx(2)
    assert weights["colour=red"] - weights["colour=blue"] == pytest.approx(3)
    lines = (steadfit.folder / "rows").read_text().splitlines()
    assert len(lines) == 8
    assert "seventh" in lines[-1]
