"""The held-out figures are about rows that are really new: no copy, and no known subject."""

import warnings

import numpy as np
import pandas as pd
import pytest
from ranks import Ranks
from scipy import sparse
from steadfit import Caution, Classifier, Regressor, audit

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def codes(report):
    return [caution["code"] for caution in report["cautions"]]


def noise(seed, rows=60, columns=80):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.permutation(rows) % 2


def ridge_without(x, y, alpha, groups):
    """The mean loss of real refits, which keep n alpha."""
    z = np.c_[x, np.ones(len(y))]
    penalty = np.diag(np.r_[np.full(x.shape[1], alpha * len(y)), 0])
    losses = np.empty(len(y))
    for group in np.unique(groups):
        out = groups == group
        w = np.linalg.solve(z[~out].T @ z[~out] + penalty, z[~out].T @ y[~out])
        losses[out] = (z[out] @ w - y[out]) ** 2 / 2
    return losses


# ---- Copies --------------------------------------------------------------------------------------


@pytest.mark.parametrize(
    "options", [{}, {"l1": "auto"}, {"loss": "hinge"}, {"solver": "sgd", "epochs": 20}]
)
def test_noise_pasted_twice_has_no_skill(options):
    x, y = noise(0)
    with pytest.warns(Caution, match="60 of 120 rows are copies"):
        report = Classifier(**options).fit(np.r_[x, x], np.r_[y, y]).report_
    assert report["loo"]["error"] > 0.35
    assert not report["loo"]["has_skill"]


def test_pasting_twice_changes_neither_the_model_nor_its_interval():
    x, y = noise(1, 200, 20)
    y = (x[:, 0] + y > 0.5).astype(int)
    once, twice = Classifier().fit(x, y), Classifier().fit(np.r_[x, x], np.r_[y, y])
    assert twice.alpha_ == once.alpha_
    assert twice.coef_ == pytest.approx(once.coef_, abs=1e-4)
    assert twice.loo_["intervals"]["loss"] == pytest.approx(once.loo_["intervals"]["loss"], 1e-3)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, np.float32])
def test_every_copy_gets_the_loss_of_a_refit_without_them_all(store):
    x, _ = noise(2, 50, 12)
    x = x.astype(np.float32).astype(float)
    rng = np.random.default_rng(2)
    drawn = rng.permutation(np.r_[np.arange(50), rng.integers(50, size=40)])
    x, y = x[drawn], (x[:, 0] + rng.normal(size=50))[drawn]
    report = audit(Regressor(alpha=0.05), store(x), y)
    assert report.rows["loo_loss"] == pytest.approx(ridge_without(x, y, 0.05, drawn), 1e-4)


def test_an_oversampled_class_is_found_among_many_rows():
    x, _ = noise(3, 20_000, 6)
    drawn = np.r_[np.arange(20_000), np.arange(2_000) % 15]
    report = Classifier().fit(x[drawn], drawn < 15).report_
    assert report["copies"] == 2_000
    assert not report["loo"]["has_skill"]


def test_whole_weights_take_the_test_of_repeated_rows_and_counts_do_not():
    x, y = noise(4, 100, 80)
    weights = np.where(np.arange(100) % 2, 4, 1)
    weighted = Classifier().fit(x, y, weights)
    repeated = Classifier().fit(x.repeat(weights, 0), y.repeat(weights))
    assert codes(weighted.report_) == ["copies"]
    assert weighted.loo_["loss"] == pytest.approx(repeated.loo_["loss"], 1e-3)
    assert weighted.loo_["error"] > 0.35
    for rows in (x, pd.DataFrame(x).add_prefix("x")):
        counted = Classifier().fit(rows, y, count=weights)
        assert "copies" not in codes(counted.report_)
        assert counted.loo_["error"] < 0.25
    with pytest.raises(ValueError, match="count cannot be used with sample_weight"):
        Classifier().fit(x, y, weights, count=weights)
    with pytest.raises(ValueError, match="not a whole number"):
        Classifier().fit(x, y, count=weights / 2)


@pytest.mark.parametrize("counts", [[400, 100, 150, 350], [50, 0, 0, 50], [4, 4, 4, 4]])
def test_a_table_of_counts_holds_independent_rows(counts):
    x, y = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    declared = Classifier().fit(x, y, count=counts).loo_
    assert Classifier().fit(x, y, counts).loo_ == declared
    written_out = Classifier().fit(x.repeat(counts, 0), y.repeat(counts)).report_
    assert "copies" not in codes(written_out)
    assert written_out["loo"]["loss"] == pytest.approx(declared["loss"], 1e-3, 1e-4)


def test_chance_repeats_are_no_copies():
    rng = np.random.default_rng(5)
    fired = 0
    for _ in range(100):
        rows, columns = rng.choice([40, 300, 1500]), rng.integers(1, 13)
        shared = rng.normal(size=(rows, 1)) * rng.choice([0, 1, 2])
        x = np.floor((rng.normal(size=(rows, columns)) + shared).clip(0, rng.choice([1, 3])))
        y = x[:, 0] + rng.logistic(size=rows) * rng.choice([0.05, 1]) > 0.5
        y[:2], y[2:4] = True, False
        fired += "copies" in codes(Classifier().fit(x, y).report_)
    assert fired <= 2


def test_rows_of_one_rating_cell_are_neither_copies_nor_in_line():
    rng = np.random.default_rng(9)
    fired = 0
    for _ in range(50):
        x = rng.normal(size=(100, 4))[rng.integers(100, size=600)]
        fired += "copies" in codes(Classifier().fit(x, rng.random(600) < 0.05).report_)
    assert fired <= 1


@pytest.mark.release_only
@pytest.mark.parametrize("name", ["a9a.svm.xz", "w8a.svm.xz"])
def test_the_repeats_of_public_discrete_data_are_chance(steadfit, shared_data, name):
    assert "copies" not in codes(steadfit.json("fit", shared_data(name)))


def test_a_name_that_only_its_copy_shares_is_not_saved(steadfit):
    x, y = noise(6, 40, 3)
    table = pd.DataFrame(x).add_prefix("x").assign(name=[f"Smith{k}" for k in range(40)], y=y)
    pd.concat([table, table]).to_csv(steadfit.folder / "twice.csv", index=False)
    assert "copies" in codes(steadfit.json("fit", "twice.csv", "--target", "y", "-o", "model"))
    assert "Smith" not in (steadfit.folder / "model").read_text()


@pytest.mark.parametrize(("columns", "decimals"), [(6, 4), (40, 3)])
def test_interpolated_rows_are_caught(columns, decimals):
    caught = 0
    for seed in range(10):
        x, _ = noise(seed, 200, columns)
        y = np.arange(200) < 30
        assert "copies" not in codes(Classifier().fit(x.round(decimals), y).report_)
        rng = np.random.default_rng(seed)
        nearest = ((x[:30, None] - x[:30]) ** 2).sum(2).argsort(1)
        start = rng.integers(30, size=140)
        end = nearest[start, rng.integers(1, 6, 140)]
        made = x[start] + rng.random((140, 1)) * (x[end] - x[start])
        model = Classifier().fit(np.r_[x, made].round(decimals), np.r_[y, np.ones(140, bool)])
        caught += "copies" in codes(model.report_)
    assert caught >= 9


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, np.float32])
@pytest.mark.parametrize(("columns", "copies", "jitter"), [(40, 3, 0.2), (8, 60, 1e-4)])
def test_near_copies_get_the_loss_of_refits_without_them_all(store, columns, copies, jitter):
    x, _ = noise(7, 30, columns)
    rng = np.random.default_rng(7)
    drawn = rng.permutation(np.arange(30 * copies) % 30)
    y = (x[:, 0] + rng.normal(size=30))[drawn]
    x = (x[drawn] + rng.normal(0, jitter, (len(y), columns))) * rng.uniform(0.1, 10, columns)
    report = audit(Regressor(alpha=0.05), store(x), y)
    assert codes(report) == ["copies"]
    expected = ridge_without(x, y, 0.05, drawn).mean()
    assert report["new_groups"]["loss"] == pytest.approx(expected, 0.01)


def test_a_class_that_was_oversampled_with_noise_is_caught(steadfit):
    x, _ = noise(8, 400, 20)
    drawn = np.r_[np.arange(400), np.arange(360) % 20]
    x = x[drawn] + 0.1 * noise(9, len(drawn), 20)[0]
    table = pd.DataFrame(x).add_prefix("x").assign(y=drawn < 20)
    table.to_csv(steadfit.folder / "t.csv", index=False)
    fit = ("fit", "t.csv", "--target", "y")
    report = steadfit.json(*fit)
    assert report["new_groups"]["error"] > 0.35 > report["loo"]["error"]
    assert "no near copies" in " ".join(steadfit.run(*fit).stdout.split())
    assert "new_groups" not in steadfit.json(*fit, "--lambda", 0.01)
    assert "new_groups" not in Ranks(steadfit).json(2, *fit)


def test_rows_of_one_level_or_one_cluster_are_no_near_copies():
    rng = np.random.default_rng(10)
    for _ in range(20):
        level = rng.integers(40, size=300)
        x = rng.normal(size=(300, 5))
        y = rng.normal(size=40)[level] + rng.normal(0, 0.3, 300)
        for rows in (
            np.c_[x / 100, np.eye(40)[level]],
            x + 20 * rng.normal(size=(3, 5))[level % 3],
        ):
            assert "copies" not in codes(Regressor().fit(rows, y).report_)


def test_the_clusters_of_a_mixture_are_kinds_of_row():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        kind = rng.integers(20, size=2000)
        x = rng.normal(size=(20, 15))[kind] + rng.normal(0, 0.1, (2000, 15))
        y = rng.normal(size=20)[kind] + rng.normal(0, 0.3, 2000)
        assert "copies" not in codes(Regressor().fit(x, y).report_)


# ---- Subjects ------------------------------------------------------------------------------------


def visits(seed, patients=60):
    rng = np.random.default_rng(seed)
    patient = np.arange(patients).repeat(5)
    return pd.DataFrame(
        {
            "patient": [f"P{k:03}" for k in patient],
            "x": rng.normal(size=len(patient)),
            "y": rng.permutation(patients)[patient] % 2,
        }
    )


def fingerprints(seed):
    """The features tell the patients apart, and say nothing else."""
    rng = np.random.default_rng(seed)
    patient = np.arange(60).repeat(5)
    x = rng.normal(size=(60, 30))[patient] + 0.3 * rng.normal(size=(300, 30))
    table = pd.DataFrame(x).add_prefix("x")
    return table.assign(patient=1000 + patient, y=rng.permutation(60)[patient] % 2)


def test_a_list_of_names_with_labels_is_left_out_of_the_model(steadfit):
    visits(0).to_csv(steadfit.folder / "visits.csv", index=False)
    fit = ("fit", "visits.csv", "--target", "y", "-o", "model")
    report = steadfit.json(*fit)
    assert codes(report) == ["subjects"]
    assert report["new_groups"]["column"] == "patient"
    assert min(report["new_groups"]["error"], report["loo"]["error"]) > 0.35
    assert report["new_groups"]["with_levels"]["error"] == 0
    assert "P0" not in (steadfit.folder / "model").read_text()
    assert steadfit.json("eval", "model", "visits.csv")["error"] == report["train"]["error"]
    assert "for a new value of 'patient'" in " ".join(steadfit.run(*fit).stdout.split())

    assert codes(steadfit.json(*fit, "--lambda", 0.01)) == ["subjects"]
    assert "P0" not in (steadfit.folder / "model").read_text()


def test_categorical_keeps_the_names_even_through_a_cache(steadfit):
    visits(1).to_csv(steadfit.folder / "visits.csv", index=False)
    steadfit.run(
        "convert", "visits.csv", "--target", "y", "--categorical", "patient", "-o", "cache"
    )
    report = steadfit.json("fit", "cache", "-o", "model")
    assert "subjects" in codes(report)
    assert report["loo"]["error"] == 0
    assert report["new_groups"]["error"] > 0.35
    assert "P059" in (steadfit.folder / "model").read_text()


def test_a_category_dtype_alone_does_not_keep_them():
    table = visits(2).astype({"patient": "category"})
    assert Classifier().fit(table[["patient", "x"]], table.y).coef_names_ == ["patient", "x"]
    uneven = table.sample(frac=0.6, random_state=0)
    with pytest.raises(ValueError, match="only list names"):
        Classifier().fit(uneven[["patient"]], uneven.y)


def test_shops_keep_their_levels_and_new_ones_match_refits():
    rng = np.random.default_rng(3)
    shop = np.arange(40).repeat(6)
    table = pd.DataFrame({"shop": [f"S{k:02}" for k in shop], "x": rng.normal(size=240)})
    y = (3 * rng.normal(size=40)[shop] + table.x + rng.normal(size=240)).to_numpy()
    model = Regressor(scale="none").fit(table, y)
    assert len(model.coef_) == 41
    assert "subjects" in codes(model.report_)
    truth = ridge_without(np.c_[np.eye(40)[shop], table.x], y, model.alpha_, shop).mean()
    assert model.report_["new_groups"]["loss"] == pytest.approx(truth, 1e-4)


def test_very_many_new_shops_need_no_refits():
    rng = np.random.default_rng(8)
    shop = np.arange(300).repeat(4)
    table = pd.DataFrame({"shop": [f"S{k:03}" for k in shop], "x": rng.normal(size=1200)})
    y = (5 + 2 * rng.normal(size=300)[shop] + table.x + rng.normal(size=1200)).to_numpy()
    model = Regressor().fit(table, y)
    unseen = []
    for fold in range(20):
        out = shop % 20 == fold
        refit = Regressor(alpha=model.alpha_).fit(table[~out], y[~out])
        with warnings.catch_warnings(action="ignore"):
            unseen.extend((refit.predict(table[out]) - y[out]) ** 2 / 2)
    assert model.report_["new_groups"]["loss"] == pytest.approx(np.mean(unseen), 0.02)


@pytest.mark.parametrize("how", ["feature", "id", "array", "audit"])
def test_a_number_that_repeats_is_a_subject(how):
    table = fingerprints(4)
    x, y = table.drop(columns="y"), table.y
    if how == "audit":
        report = audit(Classifier(alpha=0.01), x, y).estimator.report_
    else:
        model = Classifier(id="patient" if how == "id" else None)
        report = model.fit(x.to_numpy() if how == "array" else x, y).report_
    assert "subjects" in codes(report)
    assert report["new_groups"]["column"] == ("30" if how == "array" else "patient")
    assert report["new_groups"]["error"] > 0.35
    assert how == "audit" or report["loo"]["error"] < 0.3


def test_ordinary_columns_are_no_subjects():
    rng = np.random.default_rng(6)
    fired = 0
    for _ in range(60):
        rows = rng.choice([80, 400])
        table = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")
        table["age"] = rng.integers(18, 70, rows)
        table["town"] = [f"T{k}" for k in rng.integers(30, size=rows)]
        y = table.x0 + ((table.age - 40) / 15) ** rng.choice([1, 2]) + rng.normal(size=rows)
        fired += "subjects" in codes(Regressor().fit(table, y).report_)
    assert fired <= 1


@pytest.mark.release_only
def test_several_processes_find_the_same(steadfit):
    table = visits(7).assign(**{f"z{k}": noise(k, 300, 1)[0] for k in range(3)})
    pd.concat([table, table]).to_csv(steadfit.folder / "both.csv", index=False)
    alone = steadfit.json("fit", "both.csv", "--target", "y")
    shared = Ranks(steadfit).json(2, "fit", "both.csv", "--target", "y")
    assert codes(shared) == codes(alone) == ["copies", "subjects"]
    assert shared["loo"]["loss"] == pytest.approx(alone["loo"]["loss"], 1e-6)
    assert any("one process" in note for note in shared["notes"])


def test_a_product_of_many_rows_is_known_by_its_rate_and_keeps_its_level():
    rng = np.random.default_rng(10)
    product = np.arange(30).repeat(300)
    table = pd.DataFrame({"product": [f"P{k}" for k in product], "x": rng.normal(size=9000)})
    model = Classifier().fit(table, (product % 2 == 0) != (rng.random(9000) < 0.04))
    assert model.coef_.size == 31
    assert model.loo_["error"] < 0.05


def test_shops_are_found_where_another_column_makes_most_of_the_target():
    rng = np.random.default_rng(11)
    shop = np.arange(40).repeat(4)
    table = pd.DataFrame({"shop": [f"S{k:02}" for k in shop], "x": rng.normal(size=160)})
    y = (20 * table.x + 3 * rng.normal(size=40)[shop] + rng.normal(size=160)).to_numpy()
    model = Regressor(scale="none").fit(table, y)
    assert "subjects" in codes(model.report_)
    truth = ridge_without(np.c_[np.eye(40)[shop], table.x], y, model.alpha_, shop).mean()
    assert model.report_["new_groups"]["loss"] == pytest.approx(truth, 1e-4)
