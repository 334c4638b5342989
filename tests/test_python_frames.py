"""What a frame says must reach the model, and what the model says must match the frame."""

import copy
import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import get_scorer
from steadfit import Classifier, Regressor, audit, load

pytestmark = pytest.mark.release_only

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
NOISE = RANDOM.normal(size=200)
AMOUNT = 3 * X[:, 1] + 0.3 * NOISE
Y = (AMOUNT > 0).astype(int)
LEVEL = RANDOM.integers(0, 3, 200)
TOWN = np.array(["u", "v", "w"])[LEVEL]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def exact(kind=Regressor, **parameters):
    return kind(**{"alpha": 1e-3, "tol": 1e-13} | parameters)


def reloaded(model, folder):
    model.save(folder / "model")
    return load(folder / "model")


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize(
    ("cells", "parameters"),
    [
        (1.0, {}),
        (np.nan, {}),
        (np.arange(200), {}),
        ([f"text {k}" for k in range(200)], {}),
        (NOISE, {"ignore": " first"}),
        (LEVEL + 1, {"weight": " first"}),
        (LEVEL, {"id": " first"}),
    ],
)
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_a_column_without_features_shifts_no_other(kind, cells, parameters):
    frame = FRAME.copy()
    frame.insert(0, " first", cells)
    parameters = {role: name.strip() for role, name in parameters.items()}
    selector = SelectFromModel(exact(kind, **parameters), max_features=1).fit(frame, Y)
    assert selector.get_feature_names_out().tolist() == ["b"]
    assert selector.estimator_.coef_names_ == frame.columns.tolist()
    assert np.ravel(selector.estimator_.coef_)[0] == 0


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_levels_never_make_up_for_columns_that_were_left_out(output):
    frame = pd.DataFrame({"one": 1, "two": 2, "b": X[:, 1], "code": pd.Categorical(LEVEL)})
    selector = SelectFromModel(exact(), max_features=1).set_output(transform=output)
    with pytest.raises((IndexError, ValueError)):
        selector.fit_transform(frame, AMOUNT)
    selector.set_params(importance_getter="feature_importances_").fit(frame, AMOUNT)
    assert selector.get_feature_names_out().tolist() == ["b"]


@pytest.mark.filterwarnings("ignore:missing cells")
def test_an_importance_is_the_spread_of_the_columns_part_of_the_score():
    frame = FRAME.assign(a=np.where(NOISE > 1, np.nan, 1000 * X[:, 0]), one=1, town=TOWN)
    model = exact().fit(frame, AMOUNT + LEVEL + X[:, 0])
    first = frame.iloc[[0] * 200].reset_index(drop=True)
    spreads = [model.predict(first.assign(**{name: frame[name]})).std() for name in frame]
    np.testing.assert_allclose(model.feature_importances_, spreads, atol=1e-9)
    assert not hasattr(model.fit(X, AMOUNT), "feature_importances_")


def test_an_audit_names_features_past_a_column_that_was_left_out():
    table = audit(exact(), FRAME.assign(a=1), AMOUNT).coefficients
    assert table["feature"][np.argmax(table["coefficient"])] == "b"


@pytest.mark.parametrize("scale", [1, 0.37])
def test_weights_reach_the_encoding(tmp_path, scale):
    counts = np.arange(200) % 4
    frame = FRAME.assign(
        a=np.where(NOISE > 1, np.nan, np.where(counts == 0, 1e4, X[:, 0] + counts)),
        town=np.where(counts == 0, "secret", TOWN),
    )
    weighted = exact().fit(frame, AMOUNT, scale * counts)
    repeated = exact().fit(frame.loc[frame.index.repeat(counts)], AMOUNT.repeat(counts))
    assert weighted.coef_names_ == repeated.coef_names_
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-8)
    loaded = reloaded(weighted, tmp_path)
    assert "secret" not in (tmp_path / "model").read_text()
    np.testing.assert_allclose(loaded.fit(frame, AMOUNT, scale * counts).coef_, weighted.coef_)


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", "category"])
def test_large_whole_numbers_stay_apart(dtype):
    frame = pd.DataFrame({"key": pd.Series(2**60 + LEVEL).astype(dtype)})
    model = exact(alpha=1e-9, categorical="key").fit(frame, LEVEL)
    assert model.coef_names_ == [f"key={2**60 + k}" for k in range(3)]
    np.testing.assert_allclose(model.predict(frame), LEVEL, atol=1e-6)
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_allclose(model.predict(2**60 + LEVEL[:, None]), LEVEL, atol=1e-6)
    groups = np.arange(200) // 4
    keyed = FRAME.assign(key=pd.Series(2**60 + groups).astype(dtype))
    expected = Regressor().fit(FRAME, AMOUNT, groups=groups).loo_["loss"]
    assert Regressor(group="key").fit(keyed, AMOUNT).loo_["loss"] == pytest.approx(expected)


def test_large_whole_numbers_are_still_amounts():
    frame = pd.DataFrame({"time": (1e17 * (9 + X[:, 1])).astype(np.int64)})
    assert exact(alpha=0).fit(frame, X[:, 1]).coef_ == pytest.approx([1e-17], rel=1e-9, abs=0)


def test_a_categorys_levels_and_gaps_are_taken_as_they_are(tmp_path):
    levels = ["3.1", "3.10", "NA", "null", "a", "A", " a", "01", "1", ""]
    codes = np.arange(220) % 11 - 1
    frame = pd.DataFrame({"x, y": pd.Categorical.from_codes(codes, levels)})
    model = exact(alpha=1e-9).fit(frame, codes)
    assert set(model.coef_names_) == {f"x, y={level}" for level in levels} | {"x, y (missing)"}
    for each in (model, reloaded(model, tmp_path)):
        for new in (frame, frame.astype(object)):
            with pytest.warns(UserWarning, match="missing cells"):
                np.testing.assert_allclose(each.predict(new), codes, atol=1e-5)
    groups = np.arange(200) % 9
    keyed = FRAME.assign(key=pd.Categorical.from_codes(groups, levels[:9]))
    expected = Regressor().fit(FRAME, AMOUNT, groups=groups).loo_["loss"]
    assert Regressor(group="key").fit(keyed, AMOUNT).loo_["loss"] == pytest.approx(expected)


def test_a_category_of_numbers_matches_by_value():
    model = exact(alpha=1e-9).fit(pd.DataFrame({"k": pd.Categorical(LEVEL * 1.0)}), LEVEL)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"k": LEVEL})), LEVEL, atol=1e-5)


def test_the_decimal_mark_holds_for_new_rows(tmp_path):
    amounts = np.round(5 + X[:, 1], 3)
    frame = pd.DataFrame({"price": [f"{amount:.3f}".replace(".", ",") for amount in amounts]})
    model = exact(alpha=0, decimal="comma").fit(frame, amounts)
    new = pd.DataFrame({"price": ["1,234", "1.234"]})
    for each in (model, pickle.loads(pickle.dumps(model)), reloaded(model, tmp_path)):
        predictions = [each.predict(new[k : k + 1])[0] for k in range(2)]
        assert predictions == pytest.approx([1.234, 1234])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    "classes",
    [
        ["10", "2"],
        ["2.1", "2.10"],
        ["1", "1.0", "10", "2"],
        [9 * 10**16, 10**17],
        [-(2**60) - 1, -(2**60), 5],
        [9, 2**60, 2**60 + 1],
    ],
)
def test_classes_are_sorted_and_everything_follows_them(tmp_path, classes, method):
    codes = np.arange(200) % len(classes)
    x, y = 4 * np.eye(len(classes))[codes] + 0.3 * X[:, :1], np.array(classes)[codes]
    model = Classifier(solver="sgd", alpha=1e-3)
    model.fit(x, y) if method == "fit" else model.partial_fit(x, y, classes).partial_fit(x, y)
    assert model.classes_.tolist() == classes
    assert get_scorer("roc_auc_ovr")(model, x, y) == 1
    for each in (model, reloaded(model, tmp_path)):
        assert each.classes_.tolist() == sorted(each.classes_)
        assert each.predict(x).astype(str).tolist() == y.astype(str).tolist()
        assert (each.classes_[each.predict_proba(x).argmax(1)] == each.predict(x)).all()
        scores = x @ each.coef_.T + each.intercept_
        np.testing.assert_allclose(each.decision_function(x), scores.squeeze())
        best = scores.argmax(1) if len(classes) > 2 else (scores[:, 0] > 0).astype(int)
        assert (each.classes_[best] == each.predict(x)).all()


@pytest.mark.parametrize("dtype", ["int64", "Int64"])
def test_large_labels_keep_their_threshold_and_their_rows(dtype):
    y = pd.Series(np.array([10**17 - 1, 10**17])[Y], dtype=dtype)
    report = audit(exact(Classifier, alpha=0.1, threshold=0.9), X, y)
    likely = report.estimator.predict_proba(X)[:, 1] > 0.9
    assert (report.estimator.predict(X) == 10**17).tolist() == likely.tolist()
    assert report.rows["target"].tolist() == y.tolist()


MASKED = np.ma.masked_array(AMOUNT, np.arange(200) == 7)
DAYS = np.where(np.arange(200) == 7, np.timedelta64("NaT", "D"), LEVEL.astype("m8[D]"))


@pytest.mark.parametrize(
    "arguments",
    [
        {"X": MASKED[:, None]},
        {"X": DAYS[:, None]},
        {"X": pd.DataFrame(DAYS)},
        {"y": MASKED},
        {"y": DAYS},
        {"y": pd.Series(DAYS)},
        {"y": pd.Series(pd.Timestamp("2020-01-01") + DAYS)},
        {"y": list(DAYS)},
        {"sample_weight": abs(MASKED)},
        {"groups": MASKED},
    ],
)
def test_a_missing_value_is_never_a_number(arguments):
    with pytest.raises(ValueError, match="row 7"):
        exact().fit(**{"X": X, "y": AMOUNT} | arguments)


@pytest.mark.filterwarnings("ignore:X does not have valid", "ignore:missing cells")
def test_a_mask_holds_in_new_rows():
    masked = np.ma.masked_greater(X, 2)
    with pytest.raises(ValueError, match="masked"):
        exact().fit(np.ma.masked_array(X), AMOUNT).predict(masked)
    model = exact().fit(FRAME, AMOUNT)
    np.testing.assert_array_equal(model.predict(masked), model.predict(FRAME.mask(FRAME > 2)))


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
def test_the_same_index_in_another_order_is_pointed_out(name):
    values = pd.Series(LEVEL + 1)
    with pytest.warns(UserWarning, match=f"X and {name} have the same index") as caught:
        exact().fit(FRAME, **{"y": AMOUNT, name: values[::-1]})
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        exact().fit(FRAME, **{"y": AMOUNT, name: values})
        exact().fit(FRAME, **{"y": AMOUNT, name: values.set_axis(range(1, 201))})


@pytest.mark.parametrize("dtype", ["i2", "u2", "u4", "u8", ">i4", ">i8"])
def test_indices_of_any_type_are_read_as_they_are(dtype):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(dtype), matrix.indptr.astype(dtype)
    expected = exact().fit(X, AMOUNT).predict(X)
    np.testing.assert_allclose(exact().fit(matrix, AMOUNT).predict(matrix), expected, atol=1e-6)


def test_coefficients_cannot_be_changed():
    fitted = exact(Classifier).fit(X, Y)
    for model in (fitted, copy.deepcopy(fitted), pickle.loads(pickle.dumps(fitted))):
        for name in ("coef_", "intercept_"):
            with pytest.raises(AttributeError, match="cannot be set"):
                setattr(model, name, 0)
            with pytest.raises(ValueError, match="read-only"):
                getattr(model, name)[0] = 0


def sparse_frame(rows, columns, density):
    matrix = sparse.random_array(
        (rows, columns), density=density, random_state=np.random.default_rng(0)
    ).tocsr()
    names = [f"word {j}" for j in range(columns)]
    return matrix, pd.DataFrame.sparse.from_spmatrix(matrix, columns=names)


@pytest.mark.parametrize("parameters", [{}, {"ignore": "word 2"}, {"missing": "0"}])
@pytest.mark.parametrize("others", [{}, {"one": 1}, {"town": TOWN, "a": FRAME["a"].mask(Y > 0)}])
@pytest.mark.parametrize("weights", [None, LEVEL])
@pytest.mark.filterwarnings("ignore:missing cells", "ignore:unseen")
def test_a_sparse_frame_gives_the_dense_ones_model(tmp_path, weights, others, parameters):
    _, words = sparse_frame(200, 6, 0.2)
    frame, dense = words.assign(**others), words.sparse.to_dense().assign(**others)
    ours, expected = (exact(**parameters).fit(x, AMOUNT, weights) for x in (frame, dense))
    assert ours.coef_names_ == expected.coef_names_
    np.testing.assert_allclose(ours.coef_, expected.coef_, atol=1e-6)
    np.testing.assert_allclose(ours.feature_importances_, expected.feature_importances_, atol=1e-6)
    gaps = dense.assign(**{"word 3": np.nan})
    for model in (ours, expected, reloaded(ours, tmp_path)):
        for x, same in ((frame[frame.columns[::-1]], dense), (gaps, gaps)):
            np.testing.assert_allclose(model.predict(x), expected.predict(same), atol=1e-6)


@pytest.mark.filterwarnings("ignore:X does not have valid")
def test_a_sparse_frame_is_never_made_dense():
    matrix, frame = sparse_frame(20_000, 400, 0.002)
    y = matrix @ np.arange(400)
    tracemalloc.start()
    model = exact(alpha=1e-9).fit(frame, y)
    predictions = model.predict(frame), model.predict(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 400 * 8 / 10
    np.testing.assert_allclose(predictions, [y, y], atol=1e-3)


def test_sparse_dummies_and_dense_ones_can_be_mixed_up():
    stored, dense = (pd.get_dummies(TOWN, sparse=is_sparse) for is_sparse in (True, False))
    for trained, new in ((stored, dense), (dense, stored)):
        model = exact(alpha=1e-9).fit(trained, LEVEL)
        np.testing.assert_allclose(model.predict(new), LEVEL, atol=1e-5)


def test_sparse_columns_may_not_repeat_a_name():
    _, frame = sparse_frame(200, 3, 0.2)
    with pytest.raises(ValueError, match="several columns are named 'a'"):
        exact().fit(frame.set_axis(["a", "b", "a"], axis=1), AMOUNT)


@pytest.mark.filterwarnings("ignore:X does not have valid")
@pytest.mark.parametrize("order", ["sabt", "astb", "abst", "isatb", "sitab"])
def test_a_saved_model_keeps_the_order_of_sparse_and_dense_columns(tmp_path, order):
    s, t = (pd.arrays.SparseArray(np.eye(3)[LEVEL, k], fill_value=0) for k in (0, 1))
    frame = FRAME.assign(s=s, t=t, i=NOISE)[list(order)]
    model = exact(id="i" if "i" in order else None).fit(frame, AMOUNT + LEVEL)
    inputs = [name for name in order if name != "i"]
    loaded = reloaded(reloaded(model, tmp_path), tmp_path)
    assert loaded.feature_names_in_.tolist() == loaded.coef_names_ == inputs
    np.testing.assert_allclose(loaded.predict(frame[inputs].to_numpy(float)), model.predict(frame))


MAIL = np.array([f"p{k}@x.org" if k < 60 else "none" for k in range(200)])


def test_only_a_declared_count_stands_for_several_rows_of_a_level():
    frame, weights = FRAME.assign(mail=MAIL), 1 + 2 * Y
    weighted = Classifier().fit(frame, Y, weights)
    assert weighted.coef_names_ == ["a", "b", "c", "mail=none"]
    assert b"@x.org" not in pickle.dumps(weighted)
    counted = Classifier(count="n").fit(frame.assign(n=weights), Y)
    named = {name.removeprefix("mail=") for name in counted.coef_names_ if "@" in name}
    assert named == set(MAIL[:60][Y[:60] == 1])


def test_a_copy_that_is_held_out_leaves_its_row_in_the_level():
    frame = pd.DataFrame({"a": X[:24, 0], "k": pd.Categorical(np.arange(24) // 2)})
    y, counts = NOISE[:24] + np.arange(24) // 2, 1 + np.arange(24) % 3
    model = exact(alpha=0.05, scale="none")
    losses = []
    for row in range(24):
        refit = copy.copy(model).fit(frame, y, counts - (np.arange(24) == row))
        with warnings.catch_warnings(action="ignore"):
            losses.append((refit.predict(frame)[row] - y[row]) ** 2 / 2)
    held_out = audit(model, frame, y, counts).loo["loss"]
    assert held_out == pytest.approx(np.average(losses, weights=counts), rel=0.02)


@pytest.mark.parametrize("dtypes", [("int64", "float64"), ("float64", "int64")])
def test_a_large_level_matches_its_exact_value_in_another_type(dtypes):
    trained, new = (pd.DataFrame({"k": (LEVEL + 1) * 10**16}).astype(dtype) for dtype in dtypes)
    model = exact(alpha=1e-9, categorical="k").fit(trained, LEVEL)
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(model.predict(new), LEVEL, atol=1e-6)
    with pytest.warns(UserWarning, match=r"unseen.*\(200 cells"):
        model.predict(new.astype("int64") + 1)


def stream(frame, y, **parameters):
    model = Classifier(solver="sgd", alpha=1e-3, **parameters)
    for rows in [slice(0, 2), *(slice(k, k + 18) for k in range(2, 200, 18))] * 3:
        model.partial_fit(frame[rows], y[rows], classes=[0, 1])
    return model


@pytest.mark.parametrize("levels", [list("pqrstuvw"), list(range(8))])
def test_a_category_declares_the_levels_of_a_stream(levels):
    codes = np.arange(200) % 8
    frame = pd.DataFrame({"k": pd.Categorical.from_codes(codes, levels)})
    with pytest.warns(UserWarning, match="'k'; the model names them"):
        model = stream(frame, codes % 2)
    assert model.coef_names_ == [f"k={level}" for level in levels]
    assert model.score(frame, codes % 2) == 1
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(stream(frame, codes % 2, all_levels="k").coef_, model.coef_)


@pytest.mark.parametrize(
    ("dtype", "parameters"), [("str", {}), ("category", {"min_level_rows": 2})]
)
def test_a_stream_keeps_no_rare_level_that_was_not_declared(dtype, parameters):
    frame = FRAME.assign(mail=pd.Series(MAIL, dtype=dtype))
    with pytest.warns(UserWarning, match="'mail'; no later batch can add"):
        model = Classifier(solver="sgd", **parameters).partial_fit(frame, Y, classes=[0, 1])
    assert model.coef_names_ == ["a", "b", "c", "mail=none"]


def test_a_selectors_indices_are_the_frames_with_importances_and_else_the_coefficients():
    frame = pd.DataFrame({"flag": NOISE > 0, "b": X[:, 1], "a": X[:, 0]})
    selector = SelectFromModel(exact(), max_features=1).fit(frame, AMOUNT)
    assert [selector.estimator_.coef_names_[k] for k in selector.get_support(True)] == ["b"]
    selector.set_params(importance_getter="feature_importances_").fit(frame, AMOUNT)
    assert frame.columns[selector.get_support(True)].tolist() == ["b"]


def test_a_saved_note_quotes_no_part_of_a_cell(steadfit, tmp_path):
    town = np.where(np.arange(200) == 0, "O') Secret", np.where(Y > 0, "o') secret", "v"))
    frame = FRAME.assign(town=town, mail=MAIL)
    model = exact().fit(frame, AMOUNT)
    assert any("O') Secret" in note for note in model.report_["notes"])
    assert model.report_["notes"][-1].endswith("'mail' (60)")
    assert model.report_["notes"][0] == "read as categories: 'town' (2 levels), 'mail' (1 level)"
    frame.assign(y=AMOUNT).to_csv(tmp_path / "data.csv", index=False)
    steadfit.run("convert", "data.csv", "--target", "y", "-o", "cache")
    steadfit.run("fit", "cache", "-o", "cached")
    for saved in (reloaded(model, tmp_path), load(tmp_path / "cached")):
        assert "Secret" not in str(saved.report_)
        assert any(note.endswith("zeros: 'town' (1 cell)") for note in saved.report_["notes"])


def test_errors_name_parameters_and_leave_cells_alone():
    frame = pd.DataFrame({"k": ["--lambda", *map(str, X[1:, 0])]})
    with pytest.raises(ValueError, match=r"'--lambda'.*`(missing|categorical)`"):
        exact().fit(frame, AMOUNT)
    with pytest.raises(ValueError, match="`alpha`"):
        exact(alpha=-1).fit(X, AMOUNT)
