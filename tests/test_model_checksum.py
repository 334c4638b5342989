"""A model whose content has changed is refused, and one that was only rewritten is not."""

import json
from decimal import Decimal

import pytest

TABLE = "size,huge,colour,y\n" + "".join(
    f"{'' if k == 3 else k % 7},{k % 5}e20,{('red', 'grün', 'a/b 1.5')[k % 3]},{'ab'[k % 4 > 1]}\n"
    for k in range(30)
)


@pytest.fixture
def model(steadfit, tmp_path):
    (tmp_path / "rows").write_text(TABLE)
    options = ("--target", "y", "--lambda", 1, "--threshold", 0.4, "--missing", "none")
    steadfit.run("fit", "rows", *options, "--no-guarantees", "-o", "model")
    return json.loads((tmp_path / "model").read_text())


def variants(node):
    """Each copy of the tree that differs from it in one value, or lacks or adds one key."""
    if isinstance(node, dict):
        yield node | {"added": True}
        for key, value in node.items():
            yield {other: node[other] for other in node if other != key}
            yield from (node | {key: changed} for changed in variants(value))
    elif isinstance(node, list):
        for k, value in enumerate(node):
            yield from ([*node[:k], changed, *node[k + 1 :]] for changed in variants(value))
    elif isinstance(node, bool) or node is None:
        yield not node
    elif isinstance(node, float):
        yield node * (1 + 1e-15) or 0.5
    else:
        yield node + (1 if isinstance(node, int) else "x")


@pytest.mark.release_only
def test_every_change_is_refused(steadfit, tmp_path, model):
    for changed in variants(model):
        (tmp_path / "copy").write_text(json.dumps(changed))
        assert steadfit.refuses("show", "copy").startswith("steadfit: copy")


@pytest.mark.parametrize("version", [1, 2])
def test_a_plausible_edit_is_refused_under_either_version(steadfit, tmp_path, model, version):
    flipped = model["classes"] | {"positive": "a"}
    for edit in ({"classes": flipped}, {"threshold": 0.5}, {"loss": "squared-hinge"}):
        (tmp_path / "copy").write_text(json.dumps(model | edit | {"version": version}))
        assert "checksum" in steadfit.refuses("predict", "copy", "rows")


def rewritten(node, spell):
    """Without spaces, with the keys reversed, and with ASCII only."""
    if isinstance(node, dict):
        members = (f"{json.dumps(key)}:{rewritten(node[key], spell)}" for key in reversed(node))
        return "{" + ",".join(members) + "}"
    if isinstance(node, list):
        return "[" + ",".join(rewritten(value, spell) for value in node) + "]"
    return spell(node) if isinstance(node, float) else json.dumps(node).replace("/", "\\/")


SPELLINGS = {
    "whole numbers bare": lambda x: str(int(x)) if x.is_integer() else repr(x),
    "with exponents": lambda x: f"{x:.20E}",
    "every digit": lambda x: f"{Decimal(x):f}",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_json_tool_may_rewrite_the_file(steadfit, tmp_path, model, spelling):
    (tmp_path / "copy").write_text(rewritten(model, SPELLINGS[spelling]))
    assert steadfit.json("predict", "copy", "rows") == steadfit.json("predict", "model", "rows")
    assert steadfit.json("show", "copy") == steadfit.json("show", "model")
