"""Every key that a renderer reads is written by some command.

A missing key is never an error to a renderer, so a misspelt or renamed one would only drop a line.
The keys that are read come from the sources, and those that are written from real reports.
"""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, Program
from ranks import Ranks
from steadfit import Classifier, _native, audit
from steadfit._handles import parse

pytestmark = pytest.mark.release_only

# ---- What is read --------------------------------------------------------------------------------

# The position of the key among a function's arguments. Ours are found by that parameter's name.
LIBRARY_READERS = {"json_object_get": 1, "steadfit_report_number": 1, "steadfit_report_text": 1}
TOKEN = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S""", re.DOTALL)


def calls(source):
    """Each name before a bracket, and each braced list, with its arguments as lists of tokens."""
    stack, before = [], ""
    for token in TOKEN.findall(source):
        if token in "({[":
            stack.append((before if token == "(" else token, [[]]))
        elif token in ")}]":
            yield stack.pop()
            if stack:
                stack[-1][1][-1].append("()")
        elif token == "," and stack:
            stack[-1][1].append([])
        elif stack:
            stack[-1][1][-1].append(token)
        before = token


def keys_in(tokens):
    return {part for token in tokens if token[0] == '"' for part in token[1:-1].split(".")}


def read_in_c(sources):
    found = [call for source in texts("src/base/tree.h") + sources for call in calls(source)]
    readers = set(LIBRARY_READERS.items())
    for name, arguments in found:
        readers |= {(name, k) for k, a in enumerate(arguments) if a[-3:] == ["char", "*", "key"]}
    keys = set()
    for name, arguments in found:
        is_list_column = name == "{" and len(arguments) == 4 and "_cell" in "".join(arguments[2])
        for position, argument in enumerate(arguments):
            if (name, position) in readers or (is_list_column and position == 1):
                keys |= keys_in(argument)
    return keys


def read_in_python(source):
    """Subscripts and `get`s of anything but the package's own dictionaries."""
    own = re.compile(r"parameters|options|modules|__dict__|\bown\b|DESCRIPTIONS|_SPELLINGS|\.rows$")
    keys = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            owner, key = node.value, node.slice
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args:
            if node.func.attr not in ("get", "report_number", "report_text"):
                continue
            owner, key = node.func.value, node.args[0 if node.func.attr == "get" else 1]
        else:
            continue
        for part in key.values if isinstance(key, ast.JoinedStr) else [key]:
            text = part.value if isinstance(part, ast.Constant) else None
            if isinstance(text, str) and not own.search(ast.unparse(owner)):
                keys |= set(filter(None, text.split(".")))
    return keys


def texts(*patterns):
    return [path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


# ---- What is written -----------------------------------------------------------------------------

COMMANDS = """
audit two.csv --target y --id id --full --bootstrap 20 --replace 20 -o two.model
audit two.csv --target y --id id --l1 auto --full --bootstrap 5
audit two.csv --target y --id id --solver sgd --lambda 0.1 --replace 5 --full --trace
audit three.csv --target y --id id --bootstrap 5
audit amount.csv --target y --cluster id --lambda 0 --focus a
audit two.csv --target y --id id --loss hinge --lambda 0.1
audit two.csv --target y --id id --lambda 0.1 --loo-estimator refined-alo
audit two.csv --target y --id id --lambda 0.1 --loo-estimator hutchinson
fit amount.csv --target y,a --id id
fit two.csv --target y --id id --lambda 0.1 --no-intercept -o plain.model
show plain.model
audit amount.csv --target y --id id --bootstrap 5 -o amount.model
audit amount.csv --target y --id id --loss huber --bootstrap 5
fit two.csv --target y --id id --solver sgd --lambda 0.1 --validation two.csv --trace
fit amount.csv --target y --id id --certify 3 --target-bound 2
fit two.csv --target y --id id --certify 3 --solver sgd --stop-by-bound
fit amount.csv --target y --id id --non-negative
fit visits.csv --target y
fit visits.csv --target y --text patient
fit two.csv --target y --id id --time a --l1 auto --hold-back 0.2 -o held.model
show held.model
fit amount.csv --target y --id id --pairs 1 -o bent.model
show bent.model
audit shops.csv --target y --pairs a:shop
fit twice.csv --target y --threshold cost=2
audit counts.csv --target y --loss poisson --exposure c --offset b -o counts.model
eval counts.model counts.csv
path two.csv --target y --id id
eval two.model two.csv --group id
eval amount.model amount.csv
eval amount.model prices.csv
predict two.model two.csv --interval 0.9
show two.model
export bent.model
fit shops.csv --target y -o shops.model
export shops.model
convert two.csv --target y -o cache
plan --row-norm 1 --weight-norm 10 --epsilon 0.1 --rows 100000 --gamma 0.1
"""


def keys_of(tree):
    if isinstance(tree, dict):
        return set(tree).union(*map(keys_of, tree.values()))
    return set().union(*map(keys_of, tree)) if isinstance(tree, list) else set()


@pytest.fixture(scope="module")
def written(program_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(120, 3)), columns=["a", "b", "c"])
    amount = x.a + random.normal(size=120)
    three = np.where(x.index == 0, "c", np.where(amount > 0, "a", "b"))
    for name, y in {"two": amount > 0, "three": three, "amount": amount}.items():
        x.assign(id=x.index, y=y).to_csv(folder / f"{name}.csv", index=False)
    x.assign(id=x.index, y=np.exp(2 * amount)).to_csv(folder / "prices.csv", index=False)
    pd.concat([x.assign(y=amount > 0)] * 2).to_csv(folder / "twice.csv", index=False)
    visits = x.assign(patient=[f"P{k // 4}" for k in x.index], y=x.index // 4 % 2)
    visits.to_csv(folder / "visits.csv", index=False)
    x.assign(shop=three, y=amount).to_csv(folder / "shops.csv", index=False)
    x.assign(c=x.c**2 + 1, y=np.exp(amount).round()).to_csv(folder / "counts.csv", index=False)
    program = Program(program_path, folder)
    reports = [program.json(*line.split()) for line in COMMANDS.strip().splitlines()]
    report = audit(Classifier(), x, amount > 0, bootstrap=5)
    reordered = Classifier().fit(x.astype({"a": pd.SparseDtype(float, 0)}), amount > 0)
    handles = [_native.report_summary(report._handle), _native.describe_options()]
    reports += [report.rows, report.coefficients, reordered._model.describe(), *map(parse, handles)]
    return keys_of(reports)


# ---- The comparison ------------------------------------------------------------------------------

OF_A_CLUSTER = {"cluster", "ranks", "bytes", "rounds"}

# No small input gives these, so they are only looked for in the writers' sources.
OF_A_BOOTSTRAP_IN_TROUBLE = {"bootstrap_too_slow", "first_failure"}


@pytest.mark.parametrize(
    ("pattern", "some", "own"),
    [
        (
            "src/report/text/*.c",
            {"overfit", "sign_stability", "corrected"},
            {"why", "mark", "changes"},
        ),
        ("src/report/html/**/*.[ch]", {"checksum", "effects", "tone"}, set()),
        (
            "cli/**/*.[ch]",
            {"entries", "converged", "placeholder"},
            {"contributions", "full", "highs", "is_file", "lows", "short"},
        ),
    ],
)
def test_the_library_and_the_program_read_only_keys_that_are_written(written, pattern, some, own):
    """`own` keys are of objects that the renderer makes for itself."""
    read = read_in_c(texts(pattern))
    assert some <= read
    assert read - written - OF_A_CLUSTER - OF_A_BOOTSTRAP_IN_TROUBLE == own


def test_python_reads_only_keys_that_are_written(written):
    read = set().union(*map(read_in_python, texts("python/steadfit/*.py")))
    assert {"encodings", "iterations", "points", "level"} <= read
    assert read - written == set()


def test_a_cluster_writes_its_keys(steadfit, tmp_path):
    (tmp_path / "rows").write_text("".join(f"{k % 2} 1:{k % 7}\n" for k in range(100)))
    assert keys_of(Ranks(steadfit).json(2, "fit", "rows", "--lambda", 1)) >= OF_A_CLUSTER


@pytest.mark.parametrize("key", sorted(OF_A_BOOTSTRAP_IN_TROUBLE))
def test_a_rare_key_has_a_writer(key):
    assert any(f'"{key}"' in text for text in texts("src/report/json/*.c", "src/audit/*.c"))


@pytest.mark.parametrize(
    ("reader", "source"),
    [
        (read_in_c, ['number_at(json_object_get(report, "loo"), "lost")']),
        (read_in_c, ['has(loo, rare ? "lost" : "loss")']),
        (read_in_c, ['void say(int to, const char *key); say("title", "lost");']),
        (read_in_c, ['columns[] = {{"heading", "lost", sf_plain_cell, true}};']),
        (read_in_c, ['steadfit_report_number(report, "loo.lost")']),
        (read_in_python, 'self.report_["loo"].get("lost")'),
        (read_in_python, '_native.report_text(report, f"inputs.{k}.lost")'),
    ],
)
def test_a_misspelt_key_is_caught(written, reader, source):
    assert reader(source) - written == {"lost"}
