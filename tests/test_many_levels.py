"""Categories with thousands of rare levels. Two of them make the Hessian too large to factor."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import steadfit as sf
from ranks import Ranks
from scipy.special import expit

LEVELS, ROWS = 9000, 20_000
EVERY_LEVEL = ("--min-level-rows", 1)


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    level = np.r_[np.arange(LEVELS), random.integers(LEVELS, size=ROWS - LEVELS)]
    signal = random.normal(size=LEVELS)[level] + random.normal(size=ROWS)
    return pd.DataFrame({"user": [f"u{k}" for k in level], "y": np.where(signal > 0, "yes", "no")})


def audit(steadfit, path, table, penalty, levels=EVERY_LEVEL):
    table.to_csv(path, index=False)
    options = ["--target", "y", "--lambda", penalty, "--bootstrap", 0, *levels]
    return steadfit.json("audit", path, *options)


def test_an_audit_of_one_is_bracketed(steadfit, tmp_path, table):
    report = audit(steadfit, tmp_path / "data.csv", table, 1e-3)
    assert report["columns"] == LEVELS
    assert report["loo"]["method"] == "bracketed"


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_rows_solved_within_their_levels_are_bracketed_closely(steadfit, tmp_path, loss):
    """Levels of one row to a hundred, beside numbers, with counts and offsets."""
    random = np.random.default_rng(0)
    level = np.r_[0:300, 0:300, 0:200, [0] * 100]
    table = pd.DataFrame(random.normal(size=(900, 3)), columns=["a", "b", "shift"])
    signal = table["a"] / 2 + table["shift"] + random.normal(size=300)[level]
    counts = random.poisson(np.exp(signal / 2))
    table = table.assign(user=[f"u{k}" for k in level], n=random.integers(1, 3, 900))
    table.assign(y=counts if loss == "poisson" else counts > 0).to_csv(
        tmp_path / "data.csv", index=False
    )
    options = ["audit", "data.csv", "--target", "y", "--loss", loss, "--lambda", 0.003]
    options += ["--offset", "shift", "--count", "n", "--bootstrap", 0, *EVERY_LEVEL]
    found, exact = (
        steadfit.json(*options, "--loo-estimator", name)["loo"] for name in ("refined-alo", "refit")
    )
    low, high = found["loss_bracket"]
    assert (found["method"], exact["method"]) == ("bracketed", "exact")
    assert low <= exact["loss"] <= high
    assert found["loss"] == pytest.approx(exact["loss"], rel=1e-4)
    assert found.get("errors") == exact.get("errors")


def test_no_bracket_is_claimed_where_too_many_levels_are_dropped_to_refit(
    steadfit, tmp_path, table
):
    loo = audit(steadfit, tmp_path / "data.csv", table, 1e-3, levels=())["loo"]
    assert loo["method"] == "approximate"
    assert "loss_bracket" not in loo


@pytest.mark.parametrize("least", [1, 2, 3])
def test_squared_loss_has_the_closed_form_of_shrunken_means(steadfit, tmp_path, table, least):
    table["y"] = (table["y"] == "yes") + np.random.default_rng(1).normal(size=ROWS)
    table.to_csv(tmp_path / "data.csv", index=False)
    options = ["--target", "y", "--lambda", 1e-4, "--no-intercept", "--scale", "none"]
    loo = steadfit.json("audit", "data.csv", *options, "--min-level-rows", least)["loo"]
    by_user = table.groupby("user")["y"]
    others = by_user.transform("count") - 1
    held_out = (by_user.transform("sum") - table["y"]) / (others + ROWS * 1e-4) * (others >= least)
    assert loo["method"] == "exact"
    assert loo["loss"] == pytest.approx(((held_out - table["y"]) ** 2).mean() / 2, rel=1e-9)


def test_processes_agree_on_the_levels(steadfit, tmp_path, table):
    table[-3000:].sort_values("user").to_csv(tmp_path / "data.csv", index=False)
    arguments = ["audit", "data.csv", "--target", "y", "--lambda", 1e-3]
    shared, alone = Ranks(steadfit).json(2, *arguments)["loo"], steadfit.json(*arguments)["loo"]
    assert shared["loss_bracket"] == pytest.approx(alone["loss_bracket"], rel=1e-6)
    assert shared["errors"] == alone["errors"]


def test_a_checkpoint_keeps_the_eliminated_hessian(steadfit, tmp_path, table):
    table[table["user"].str.len() <= 4].to_csv(tmp_path / "data.csv", index=False)
    arguments = ["audit", "data.csv", "--target", "y", "--lambda", 0.01, "--checkpoint", "kept"]
    arguments += ["--checkpoint-every", 0, "--keep-checkpoint"]
    first, resumed = steadfit.json(*arguments), steadfit.json(*arguments)
    assert first["columns"] > 500
    assert (first["checkpoint"]["resumed"], resumed["checkpoint"]["resumed"]) == (False, True)
    # A run that ignored the file would go through every stage, and write after each, once more.
    assert resumed["checkpoint"]["written"] <= 1 < first["checkpoint"]["written"]
    assert (resumed["loo"], resumed["influential"]) == (first["loo"], first["influential"])


def test_the_policy_gives_two_large_categories_to_hutchinson(steadfit, tmp_path, table):
    table["item"] = [f"i{k}" for k in np.random.default_rng(1).integers(5000, size=ROWS)]
    report = audit(steadfit, tmp_path / "data.csv", table, 1e-4)
    assert report["loo"]["estimator"] == "hutchinson"
    assert report["loo"]["has_skill"]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_row_moves_its_own_level_however_slightly(steadfit, tmp_path, table, classes):
    if classes == 3:
        table.loc[::3, "y"] = "maybe"
    report = audit(steadfit, tmp_path / "data.csv", table, 0.1)
    for entry in report["influential"]:
        assert entry["moves"]["feature"] == f"user={table['user'][entry['row'] - 1]}"
        # Under so strong a penalty the move is the row's gradient, of at most 2, over n lambda.
        # Indicators are doubled, so in the data's units it is twice as large again.
        move = abs(entry["moves"]["without"] - entry["moves"]["coefficient"])
        assert 1 < move * ROWS * 0.1 < 4


def few_rows_each(path, rows):
    random = np.random.default_rng(0)
    level = (500 * random.random(rows) ** 2).astype(int)
    y = random.normal(size=500)[level] + random.normal(size=rows)
    table = pd.DataFrame({"user": [f"u{k}" for k in level], "y": y})
    table.to_csv(path, index=False)
    return table


@pytest.mark.parametrize("intercept", [False, True])
def test_a_negligible_penalty_does_not_let_a_level_remember_its_only_row(
    steadfit, tmp_path, intercept
):
    table = few_rows_each(tmp_path / "data.csv", 500)
    options = ["--target", "y", "--lambda", 1e-15, *["--no-intercept"] * (not intercept)]
    loo = steadfit.json("audit", "data.csv", *options, *EVERY_LEVEL)["loo"]
    by_user = table.groupby("user")["y"]
    others = by_user.transform("count") - 1
    means = by_user.mean()
    # The least penalty puts the intercept at the mean of the other levels' means.
    unseen = (means.sum() - table["y"]) / (len(means) - 1) * intercept
    held_out = ((by_user.transform("sum") - table["y"]) / others).where(others > 0, unseen)
    assert loo["method"] == "exact"
    assert loo["loss"] == pytest.approx(((held_out - table["y"]) ** 2).mean() / 2, rel=1e-3)


@pytest.mark.parametrize("least", [1, 2])
def test_a_weak_penalty_does_not_stop_logistic_refits_short(steadfit, tmp_path, least):
    table = few_rows_each(tmp_path / "data.csv", 500)
    table["y"] = (table["y"] > 0).astype(int)
    table.to_csv(tmp_path / "data.csv", index=False)
    options = ["--target", "y", "--lambda", 1e-9, "--no-intercept", "--scale", "none"]
    options += ["--min-level-rows", least]
    loo = steadfit.json("audit", "data.csv", *options, "--bootstrap", 0)["loo"]
    by_user = table.groupby("user")["y"]
    ones = (by_user.transform("sum") - table["y"]).to_numpy()
    zeros = by_user.transform("count").to_numpy() - 1 - ones
    held_out = np.zeros(500)
    for step in 32 * 0.5 ** np.arange(50):  # each level's weight, by bisection
        slope = zeros * expit(held_out) - ones * expit(-held_out) + 500 * 1e-9 * held_out
        held_out -= step * np.sign(slope)
    losses = np.logaddexp(0, (1 - 2 * table["y"]) * held_out * (ones + zeros >= least))
    assert loo["method"] == "exact"
    assert loo["loss"] == pytest.approx(losses.mean(), rel=2e-8)


@pytest.mark.parametrize(("loss", "alpha"), [("squared", 0), ("softmax", 1e-3)])
def test_a_row_alone_scores_as_it_does_in_a_batch(loss, alpha):
    """Alone, it is scored by its entries, and its text is found in the model's shared index."""
    random = np.random.default_rng(0)
    shops = np.repeat([f"Shop {k}" for k in range(600)], 3)
    x = pd.DataFrame({"shop": shops, "size": random.normal(size=len(shops))})
    y = random.integers(3, size=len(shops))
    kind = sf.Regressor if loss == "squared" else sf.Classifier
    model = kind(loss, alpha=alpha, categorical=["shop"]).fit(x, y)
    score = model.predict if loss == "squared" else model.decision_function
    x.loc[:3, "shop"] = ["SHOP  7", "unseen", None, "Shop 599"]
    x["shop"] = x.shop.astype("category")
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(score, (x[k : k + 1] for k in range(8)))))
    assert alone == pytest.approx(score(x)[:8], abs=1e-12)
    assert alone[0] == pytest.approx(score(x[:1].assign(shop="Shop 7"))[0], abs=1e-12)
