"""--min-level-rows: what a saved model names, and held-out figures that describe that model."""

import re

import numpy as np
import pandas as pd
import pytest
from ranks import Ranks
from test_cluster import assert_same

Y = ("--target", "y")


def levels(random, sizes, rows, prefix):
    """Numbers and names of levels of these sizes; the other rows share three large ones."""
    small = np.repeat(np.arange(len(sizes)), sizes)
    numbers = random.permutation(np.r_[small, len(sizes) + np.arange(rows - len(small)) % 3])
    return numbers, [f"{prefix}{number}z" for number in numbers]


def make_table(loss, rows=48, numbers=2, sizes=(1,) * 6 + (2,) * 8 + (3,) * 3):
    random = np.random.default_rng(3)
    x = random.normal(size=(rows, numbers)).round(3)
    table = pd.DataFrame(x).add_prefix("x")
    signal = x[:, 0] + 0.5 * random.normal(size=rows)
    for name, own in (("who", sizes), ("where", (1, 2, 2, 2, 2, 3, 4))):
        number, table[name] = levels(random, own, rows, name)
        signal += 1.5 * random.normal(size=rows)[number]
    classes = {"logistic": 2, "hinge": 2, "softmax": 3}.get(loss)
    table["y"] = pd.qcut(signal, classes, list("abc")[:classes]) if classes else signal.round(3)
    return table


def save(steadfit, table, name="data.csv"):
    table.to_csv(steadfit.folder / name, index=False)
    return name


def named(steadfit, model="model"):
    return set(re.findall(r"wh[a-z]+\d+z", (steadfit.folder / model).read_text().lower()))


def frequent(table, least=2, rows=1):
    counts = (table.assign(rows=rows).groupby(name)["rows"].sum() for name in ("who", "where"))
    return {level for count in counts for level in count.index[count >= least]}


# ---- The model ------------------------------------------------------------------------------


@pytest.mark.parametrize("least", [1, 2, 3])
@pytest.mark.parametrize(
    "command",
    [("fit",), ("audit",), ("fit", "--l1", "auto"), ("fit", "--solver", "sgd", "--lambda", 0.1)],
)
def test_a_model_names_only_levels_of_enough_rows(steadfit, command, least):
    table = make_table("logistic")
    option = () if least == 2 else ("--min-level-rows", least)
    report = steadfit.json(*command, save(steadfit, table), *Y, *option, "-o", "model")
    assert named(steadfit) == frequent(table, least)
    assert report["columns"] == 2 + len(frequent(table, least))
    assert any("--min-level-rows" in note for note in report["notes"]) == (least > 1)
    seen = steadfit.json("eval", "model", "data.csv")
    assert (seen["loss"], seen["error"]) == pytest.approx(tuple(report["train"].values()))


def test_the_model_is_the_optimum_without_their_indicators(steadfit):
    table = make_table("squared")
    options = (*Y, "--lambda", 0.01, "--scale", "none", "-o", "model")
    steadfit.run("fit", save(steadfit, table), *options)
    z = pd.get_dummies(table.drop(columns="y"), prefix_sep="=", dtype=float)
    z = z.loc[:, (z != 0).sum() > 1]
    centred = z - z.mean()
    weights = np.linalg.solve(centred.T @ centred + 0.48 * np.eye(z.shape[1]), centred.T @ table.y)
    shown = steadfit.json("show", "model")
    assert shown["features"] == list(z)
    assert np.ravel(shown["weights"]) == pytest.approx(weights)


@pytest.mark.parametrize("role", ["weight", "count"])
def test_a_count_is_rows_and_a_weight_is_not(steadfit, role):
    table = make_table("squared").assign(w=np.arange(48) % 3)
    steadfit.run("fit", save(steadfit, table), *Y, f"--{role}", "w", "-o", "model")
    assert named(steadfit) == frequent(table, rows=table.w if role == "count" else table.w > 0)


def test_a_note_does_not_spell_a_level_that_left(steadfit):
    table = make_table("squared")
    table.loc[table.index[table.who == "who14z"][0], "who"] = "WHO14Z"
    steadfit.run("fit", save(steadfit, table), *Y, "--min-level-rows", 4, "-o", "model")
    assert named(steadfit) == frequent(table, 4)


def test_a_column_of_nothing_but_rare_levels_is_not_needed(steadfit):
    table = make_table("squared").assign(who=[f"who{i}z" for i in range(48)])
    options = (*Y, "--categorical", "who")
    steadfit.run("fit", save(steadfit, table), *options, "-o", "model")
    assert named(steadfit) == frequent(table)
    steadfit.run("predict", "model", save(steadfit, table.drop(columns="who")))
    assert "--min-level-rows" in steadfit.refuses(
        "fit", save(steadfit, table[["who", "y"]]), *options
    )


@pytest.mark.parametrize("option", [(), ("--min-level-rows", 3)])
def test_a_cache_serves_as_its_source_does(steadfit, option):
    table = make_table("logistic")
    steadfit.run("convert", save(steadfit, table), *Y, "-o", "cache")
    sgd = ("--solver", "sgd", "--lambda", 0.1, "--epochs", 3, *option)
    results = []
    for data in (("data.csv", *Y), ("cache",)):
        steadfit.run("fit", *data, *sgd, "--validation", data[0], "-o", "first")
        steadfit.run("fit", *data, *sgd, "--resume", "first", "-o", "model")
        assert named(steadfit) == frequent(table, 3 if option else 2)
        results.append(steadfit.json("predict", "model", data[0])["scores"])
    assert results[1] == pytest.approx(results[0])
    steadfit.run("convert", "data.csv", "--like", "model", "-o", "like")
    steadfit.run("fit", "cache", *sgd, "--validation", "like")
    raised = ("--resume", "model", "--min-level-rows", 4)
    assert "cannot change the levels" in steadfit.refuses("fit", "cache", *raised, status=2)


def test_pooled_levels_join_those_that_leave(steadfit):
    """Past 10,000 levels the reader pools some, and prediction cannot tell the two kinds apart."""
    random = np.random.default_rng(0)
    number, who = levels(random, (1,) * 10000 + (3,) * 50, 12000, "who")
    table = pd.DataFrame({"who": who, "y": random.normal(size=12000) + (number < 10000)})
    options = (*Y, "--lambda", 0.001, "--min-level-rows", 4, "-o", "model")
    report = steadfit.json("fit", save(steadfit, table), *options)
    assert report["columns"] == 3
    seen = steadfit.json("eval", "model", "data.csv")
    assert seen["loss"] == pytest.approx(report["train"]["loss"])


# ---- Held-out figures, against real refits --------------------------------------------------


def refit_scores(steadfit, table, units, options, penalties, whole=True):
    """The scores of each unit's rows, by a model that the program saved without them. With `whole`,
    n times each penalty stays as it is."""
    counts = table.get("n", pd.Series(1, table.index))
    scores = {}
    for rows in units:
        left = counts - table.index.isin(rows) * (counts if "g" in table else 1)
        rest = (table.assign(n=left) if "n" in table else table)[left > 0]
        growth = counts.sum() / left.sum() if whole else 1
        scaled = [item for name, value in penalties.items() for item in (name, value * growth)]
        data = save(steadfit, rest, "rest.csv")
        steadfit.run("fit", data, *options, *scaled, "--tol", 1e-12, "-o", "refit")
        found = steadfit.json("predict", "refit", save(steadfit, table.loc[rows], "held.csv"))
        scores.update(zip(rows, found["scores"], strict=True))
    return pd.DataFrame.from_dict(scores, orient="index").sort_index()


def row_losses(loss, table, scores):
    scores = np.asarray(scores)
    if loss == "squared":
        return (scores[:, 0] - table.y.to_numpy()) ** 2 / 2
    own = table.y.cat.codes.to_numpy()
    if loss == "softmax":
        return np.log(np.exp(scores).sum(1)) - scores[np.arange(len(own)), own]
    margins = scores[:, 0] * (2 * own - 1)
    return np.maximum(1 - margins, 0) if loss == "hinge" else np.logaddexp(0, -margins)


def plain(loss, *more):
    return (*Y, "--loss", loss, "--scale", "none", "--no-guarantees", *more)


def audit(steadfit, table, options, penalties):
    given = [item for pair in penalties.items() for item in pair]
    files = ("--bootstrap", 0, "--rows", "rows.csv")
    loo = steadfit.json("audit", save(steadfit, table), *options, *given, *files)["loo"]
    return loo, pd.read_csv(steadfit.folder / "rows.csv")


def units_of(table):
    return [list(rows) for rows in table.groupby(table.get("g", table.index)).groups.values()]


RIDGE = {"--lambda": 0.004}
SMALL = {
    "factor": ("squared", {}, (), RIDGE),
    "three rows": ("squared", {}, ("--min-level-rows", 3), RIDGE),
    "no penalty": ("squared", {"rows": 80}, (), {"--lambda": 0}),
    "no intercept": ("squared", {}, ("--no-intercept",), RIDGE),
    "counts": ("squared", {}, ("--count", "n"), RIDGE),
    "groups": ("squared", {}, ("--group", "g"), RIDGE),
    "counted groups": ("squared", {}, ("--group", "g", "--count", "n"), RIDGE),
    "wide": ("squared", {"numbers": 400}, (), RIDGE),
    "wide groups": ("squared", {"numbers": 400}, ("--group", "g"), RIDGE),
    "iterated": ("logistic", {}, (), RIDGE),
    "wide iterated": ("logistic", {"numbers": 400}, (), RIDGE),
    "softmax": ("softmax", {}, (), RIDGE),
    "hinge": ("hinge", {}, ("--no-intercept",), RIDGE),
    "wide hinge": ("hinge", {"numbers": 400}, ("--no-intercept",), RIDGE),
    "elastic net": ("squared", {}, (), RIDGE | {"--l1": 0.01}),
}


def with_roles(table, options):
    roles = {"n": 1 + (table.index % 4 == 0), "g": table.index // 4}
    return table.assign(**{name: values for name, values in roles.items() if name in options})


@pytest.mark.parametrize("case", SMALL)
def test_an_exact_audit_is_what_refits_give(steadfit, case):
    loss, shape, more, penalties = SMALL[case]
    table = with_roles(make_table(loss, **shape), more)
    loo, rows = audit(steadfit, table, plain(loss, *more), penalties)
    truth = refit_scores(steadfit, table, units_of(table)[::2], plain(loss, *more), penalties)
    assert loo["method"] == "exact"
    losses = row_losses(loss, table.loc[truth.index], truth)
    assert rows["loo_loss"][truth.index].to_numpy() == pytest.approx(losses, abs=1e-4)


@pytest.mark.parametrize(
    ("loss", "more", "error"),
    [
        ("squared", (), 1e-8),
        ("logistic", (), 0.02),
        ("softmax", (), 0.02),
        ("logistic", ("--group", "g"), 0.02),
        ("squared", ("--l1", "auto", "--path-check", "leave-one-out"), 0.05),
    ],
)
def test_tuning_measures_the_saved_model(steadfit, loss, more, error):
    table = with_roles(make_table(loss, 120, sizes=(1,) * 10 + (2,) * 40), more)
    report = steadfit.json("fit", save(steadfit, table), *plain(loss, *more))
    name = "l1" if "--l1" in more else "lambda"
    options = plain(loss, *(more if name == "lambda" else ()))
    truth = refit_scores(steadfit, table, units_of(table), options, {f"--{name}": report[name]})
    assert report["loo"]["loss"] == pytest.approx(row_losses(loss, table, truth).mean(), rel=error)


@pytest.mark.parametrize(
    ("loss", "method", "error"), [("squared", "exact", 1e-6), ("logistic", "bracketed", 1e-4)]
)
def test_many_levels(steadfit, loss, method, error):
    """Levels are dropped both from the one-hot block that is eliminated, and beside it."""
    table = make_table(loss, 3000, sizes=(1,) * 100 + (2,) * 100 + (5,) * 500)
    penalties = {"--lambda": 1e-4}
    loo, rows = audit(steadfit, table, plain(loss), penalties)
    pairs = [table.index[table.groupby(name).y.transform("size") == 2] for name in ("who", "where")]
    sample = [[row] for row in sorted({*pairs[0][:6], *pairs[1][:6]})]
    truth = refit_scores(steadfit, table, sample, plain(loss), penalties)[0]
    assert loo["method"] == method
    assert rows["loo_score"][truth.index].to_numpy() == pytest.approx(truth.to_numpy(), abs=error)


@pytest.mark.parametrize(
    ("more", "name"),
    [(("--l1", "auto", "--path-check", "folds", "--path-folds", 5), "l1"), ((), "lambda")],
)
def test_folds_are_what_refits_give(steadfit, more, name):
    """Five groups make the five folds."""
    table = make_table("logistic", 120, sizes=(2,) * 30 + (3,) * 15).assign(g=np.arange(120) % 5)
    options = plain("logistic", "--group", "g")
    report = steadfit.json("fit", save(steadfit, table), *options, *more)
    penalty = {f"--{name}": report[name]}
    truth = refit_scores(steadfit, table, units_of(table), options, penalty, name == "lambda")
    assert report["loo"]["method"] == "k-fold"
    assert report["loo"]["loss"] == pytest.approx(
        row_losses("logistic", table, truth).mean(), rel=5e-3
    )


@pytest.mark.parametrize(
    ("estimator", "command"),
    [
        ("alo", ("fit",)),
        ("sampled-alo", ("fit",)),
        ("k-fold", ("fit", "--loss", "hinge")),
        ("k-fold", ("audit", "--solver", "sgd", "--lambda", 1e-3, "--epochs", 20)),
        ("hutchinson", ("audit", "--lambda", 1e-3)),
    ],
)
def test_twins_do_not_give_each_other_away(steadfit, estimator, command):
    """Two rows share a level and a label that is noise. Without one, the other is alone."""
    random = np.random.default_rng(0)
    pairs = 150
    pair = np.arange(2 * pairs) // 2
    table = pd.DataFrame(random.normal(size=(2 * pairs, 24)).round(2)).add_prefix("x")
    table = table.assign(who=[f"p{k}" for k in pair], y=random.choice(["a", "b"], pairs)[pair])
    command += (save(steadfit, table), *Y, "--loo-estimator", estimator)
    loo = steadfit.json(*command)["loo"]
    assert loo["estimator"] == estimator
    assert loo["error"] > 0.4
    assert not loo["has_skill"]
    assert steadfit.json(*command, "--min-level-rows", 1)["loo"]["error"] < 0.25


def test_a_checkpoint_changes_nothing(steadfit):
    table = make_table("logistic", 600, sizes=(1,) * 50 + (2,) * 30 + (3,) * 60)
    command = (
        "audit",
        save(steadfit, table),
        *Y,
        "--lambda",
        1e-4,
        "--loo-estimator",
        "refined-alo",
    )
    whole = steadfit.json(*command)["loo"]
    assert whole["method"] == "bracketed"
    command += ("--checkpoint", "kept", "--checkpoint-every", 1000, "--keep-checkpoint")
    assert steadfit.json(*command)["loo"] == steadfit.json(*command)["loo"] == whole


def test_titanic_is_tuned_by_a_curve_that_refits_bear_out(steadfit, shared_data):
    data = (shared_data("titanic.csv"), "--target", "Survived")
    for point in steadfit.json("fit", *data)["tuning"]["curve"][-3:]:
        loo = steadfit.json("audit", *data, "--lambda", point["lambda"], "--bootstrap", 0)["loo"]
        assert loo["method"] != "approximate"
        assert point["loo_loss"] == pytest.approx(loo["loss"], rel=0.01)


@pytest.mark.parametrize(
    ("loss", "shape", "more"),
    [
        ("logistic", {"rows": 1500, "sizes": (1,) * 50 + (2,) * 30}, ("--lambda", 0.001)),
        ("squared", {"numbers": 400}, ()),
        ("softmax", {}, ()),
        ("squared", {}, ("--l1", "auto")),
    ],
)
def test_ranks_count_a_levels_rows_together(steadfit, loss, shape, more):
    table = make_table(loss, **shape)
    data = save(steadfit, table)
    command = ("audit", data, *Y, *more, "--min-level-rows", 2, "--bootstrap", 0, "-o", "model")
    shared = Ranks(steadfit).json(3, *command)
    assert named(steadfit) == frequent(table)
    alone = steadfit.json(*command)
    assert_same(shared["loo"], alone["loo"], rel=1e-4)
