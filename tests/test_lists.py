"""Options that take lists: all of them read their items as a table's cells."""

import pytest

TABLE = """x,"town, state","a ""b"" c",z,y,code
1,5,2,3,"no, never",01
2,3,"n,a",1,yes,02
3,8,1,4,"no, never",10
4,1,5,1,yes,01
5,9,3,5,yes,02
6,2,8,9,"no, never",10
"""
FIT = ["fit", "rows.csv", "--lambda", 0.1, "--missing", '-,"n,a"', "-o", "model"]


@pytest.fixture(autouse=True)
def table(tmp_path):
    (tmp_path / "rows.csv").write_text(TABLE)


def shown(steadfit, *options):
    steadfit.run(*FIT, *options)
    return steadfit.json("show", "model")


@pytest.mark.parametrize(
    "names", ['code, "town, state" ,"a ""b"" c",', 'code\n"town, state"\na "b" c\n']
)
def test_names_with_commas_and_quotes(steadfit, names):
    assert shown(steadfit, "--target", "y", "--ignore", names)["features"] == ["x", "z"]


def test_a_single_name_needs_no_quotes(steadfit):
    features = shown(steadfit, "--target", "y", "--ignore", "town, state")["features"]
    assert "town, state" not in features
    assert 'a "b" c' in features  # a number, since "n,a" is missing


def test_declared_classes_keep_their_commas_and_zeros(steadfit):
    classes = shown(steadfit, "--target", "y", "--classes", 'yes,"no, never",maybe')["classes"]
    assert classes == ["maybe", "no, never", "yes"]
    coded = shown(steadfit, "--target", "code", "--classes", "10,01,02")
    assert coded["classes"] == ["01", "02", "10"]
    assert coded["weights"] == shown(steadfit, "--target", "code", "--classes", "1,2,10")["weights"]


@pytest.mark.parametrize("factors", ["town, state=1e9,x=1", 'x=1,"town, state=1e9"'])
def test_a_factor_for_a_name_with_a_comma(steadfit, factors):
    model = shown(steadfit, "--target", "y", "--penalty-factors", factors)
    weights = dict(zip(model["features"], model["weights"], strict=True))
    assert abs(weights["town, state"]) < 1e-6 < abs(weights["z"])


@pytest.mark.parametrize("option", ["--ignore", "--classes", "--penalty-factors"])
def test_an_open_quote_is_named(steadfit, option):
    message = steadfit.refuses(*FIT, "--target", "y", option, 'x,"town', status=2)
    assert f"{option}: a quote is never closed" in message
