"""Columns that alone give the target away."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import steadfit as sf
from tables import make_problem

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def leaks(x, y, loss, alpha=0.01):
    estimator = sf.Regressor if loss == "squared" else sf.Classifier
    cautions = estimator(alpha=alpha).fit(x, y).report_["cautions"]
    return [caution["text"] for caution in cautions if caution["code"] == "leak"]


def amounts(random, y):
    return random.lognormal(0, 2, len(y))


LEAKS = {
    "a flag with slips": ("logistic", lambda r, y: (y > 0) != (np.arange(len(y)) % 100 == 0)),
    "a refund": ("logistic", lambda r, y: (y > 0) * amounts(r, y)),
    "a status": ("logistic", lambda r, y: np.where(y > 0, r.choice(["a", "b"], len(y)), "open")),
    "a blank": ("logistic", lambda r, y: np.where(y > 0, np.nan, amounts(r, y))),
    "a reason that some gave": (
        "logistic",
        lambda r, y: np.where((y > 0) & (r.random(len(y)) < 0.7), "price", None),
    ),
    "a code": ("softmax", lambda r, y: np.array([5, 9, 1])[y.astype(int)] + r.random(len(y))),
    "another unit": ("squared", lambda r, y: -2.2 * y + r.normal(0, 0.1, len(y))),
    "an exponential": ("squared", lambda r, y: np.exp(3 * y)),
}


@pytest.mark.parametrize("rows", [200, 6000])
@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_named(kind, rows):
    loss, make = LEAKS[kind]
    x, y = make_problem(loss, rows, 6)
    table = pd.DataFrame(x).add_prefix("x").assign(after=make(np.random.default_rng(1), y))
    (text,) = leaks(table, y, loss)
    assert text.startswith("'after'")
    assert ("missing" in text) == (kind in ("a blank", "a reason that some gave"))


def test_a_leak_of_a_rare_class_is_found_among_sparse_columns():
    y = np.arange(30000) % 500 == 0
    x = scipy.sparse.random(len(y), 300, 0.02, "lil", random_state=np.random.default_rng(0))
    x[np.flatnonzero(y), 123] = 5
    (text,) = leaks(x.tocsr(), y, "logistic")
    assert "'123'" in text


def test_a_strong_column_is_no_leak():
    named = 0
    for seed in range(150):
        loss = ["logistic", "softmax", "squared"][seed % 3]
        named += len(leaks(*make_problem(loss, [40, 100][seed % 2], 2, seed), loss))
    assert named <= 3


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_shared_trend_is_no_leak_but_a_series_in_other_units_is(shuffled):
    random = np.random.default_rng(0)
    y, *others = (1 + random.normal(size=(3, 300))).cumsum(1) + 100
    table = pd.DataFrame({"people": others[0], "prices": others[1], "before": np.r_[99, y[:-1]]})
    table["day"] = pd.date_range("2020-01-01", periods=300)
    order = random.permutation(300) if shuffled else np.arange(300)
    assert leaks(table.iloc[order], y[order], "squared") == []
    table["euros"] = np.round(0.9 * y, 1)
    (text,) = leaks(table.iloc[order], y[order], "squared")
    assert text.startswith("'euros' alone")


def test_leaks_are_found_in_rows_that_are_sorted_by_the_target():
    x, y = make_problem("squared", 200, 3)
    y = np.sort(y)
    x[:, :2] = y[:, None] + np.random.default_rng(0).normal(0, 0.03 * y.std(), (200, 2))
    (text,) = leaks(x, y, "squared")
    assert text.startswith("columns '")


@pytest.mark.parametrize(
    ("loss", "make", "word"),
    [
        ("squared", np.subtract, "difference"),
        ("squared", np.add, "sum"),
        ("logistic", np.greater, "difference"),
    ],
)
def test_two_columns_that_define_the_target_are_named(loss, make, word):
    x = np.random.default_rng(0).normal(50, 10, (300, 5)).round(1)
    table = pd.DataFrame(x).add_prefix("x")
    table.insert(0, "town", ["a", "b", "c"] * 100)
    y = make(x[:, 3], x[:, 1])
    (text,) = leaks(table, y, loss, "auto")
    assert text.startswith(f"the {word} of")
    assert "'x1'" in text
    assert "'x3'" in text
    assert leaks(x[:, [1, 3]], y, loss, "auto") == []


def test_an_easy_table_is_no_leak():
    for seed in range(20):
        random = np.random.default_rng(seed)
        x = random.normal(size=(200, 4))
        y = x[:, 0] - x[:, 1] + random.normal(0, 0.05, 200)
        assert leaks(x, y, "squared", "auto") == []
        y = np.arange(200) % 2
        x[:, :2] += np.outer(y, [4, -4])
        assert not any("difference" in text for text in leaks(x, y, "logistic", "auto"))
