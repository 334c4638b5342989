"""Tables that come by Arrow's stream, against the same table in a file."""

import datetime
import decimal
import gc
import tracemalloc
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import shap
from steadfit import Classifier, Regressor, audit, load

pytestmark = [
    pytest.mark.release_only,
    pytest.mark.filterwarnings("ignore:missing cells", "ignore:unseen"),
]

ROWS = 300
RANDOM = np.random.default_rng(0)
LEVEL = RANDOM.integers(0, 3, ROWS)
COUNT = RANDOM.integers(0, 100, ROWS)
NUMBER = RANDOM.normal(size=ROWS)
GAPS = RANDOM.random(ROWS) < 0.1
Y = LEVEL + COUNT / 30 + NUMBER + GAPS + RANDOM.normal(size=ROWS)
WORDS = np.array(["Åre", "a town with a long name", "it's"])[LEVEL].tolist()
DAY = [datetime.date(1969, 12, 1) + datetime.timedelta(int(k)) for k in COUNT]
MOMENT = [datetime.datetime(1969, 12, 1) + datetime.timedelta(hours=17.25 * k) for k in COUNT]
PARIS = [moment.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=1))) for moment in MOMENT]
PRICE = [decimal.Decimal(int(k) - 50).scaleb(-2) for k in COUNT]

COLUMNS = {
    **{kind: COUNT.tolist() for kind in (pa.int8(), pa.uint8(), pa.uint16(), pa.uint32())},
    **{kind: (COUNT - 50).tolist() for kind in (pa.int16(), pa.int32())},
    pa.int64(): [-(2**62) + 2**50 * int(k) for k in COUNT],
    pa.uint64(): [2**63 + 2**55 * int(k) for k in COUNT],
    **{kind: (COUNT / 8 - 3).tolist() for kind in (pa.float16(), pa.float32(), pa.float64())},
    pa.bool_(): (LEVEL > 0).tolist(),
    **dict.fromkeys((pa.string(), pa.large_string(), pa.string_view(), pa.binary()), WORDS),
    pa.dictionary(pa.int8(), pa.string()): WORDS,
    **dict.fromkeys((pa.decimal32(5, 2), pa.decimal64(12, 3), pa.decimal128(30, 20)), PRICE),
    pa.decimal256(60, 40): PRICE,
    **dict.fromkeys((pa.date32(), pa.date64()), DAY),
    **{pa.timestamp(unit): MOMENT for unit in ("s", "ms", "us", "ns")},
    pa.timestamp("us", "Asia/Tokyo"): PARIS,
}


def exact(kind=Regressor, **parameters):
    return kind(**{"alpha": 1e-3, "tol": 1e-13} | parameters)


def with_gaps(cells):
    return [None if gap else cell for gap, cell in zip(GAPS, cells, strict=True)]


def in_pieces(table):
    """Several chunks, one of them empty, that start in the middle of a byte of bits."""
    longer = pa.concat_tables([table.slice(0, 3), table]).combine_chunks().slice(3)
    return pa.concat_tables([longer.slice(0, 101), longer.slice(101, 0), longer.slice(101)])


def from_a_file(steadfit, tmp_path, columns, *options):
    texts = {name: ["" if c is None else str(c) for c in own] for name, own in columns.items()}
    pd.DataFrame(texts).assign(y=Y).to_csv(tmp_path / "data.csv", index=False)
    steadfit.run(
        "fit", "data.csv", "--target", "y", "--lambda", 1e-3, "--tol", 1e-13, "-o", "m", *options
    )
    return load(tmp_path / "m")


def assert_same(ours, theirs):
    assert ours.coef_names_ == theirs.coef_names_
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-6)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, rel=1e-6)


@pytest.mark.parametrize("gaps", [list, with_gaps])
@pytest.mark.parametrize("kind", COLUMNS, ids=str)
def test_each_type_gives_the_model_of_its_text(steadfit, tmp_path, kind, gaps):
    columns = {"x": gaps(COLUMNS[kind]), "z": NUMBER.tolist()}
    theirs = from_a_file(steadfit, tmp_path, columns)
    table = in_pieces(pa.table({"x": pa.array(columns["x"], kind), "z": NUMBER}))
    ours = exact().fit(table, Y)
    assert_same(ours, theirs)
    expected = theirs.predict(pd.read_csv(tmp_path / "data.csv", dtype=str))
    np.testing.assert_allclose(theirs.predict(table.select(["z", "x"])), expected, atol=1e-9)


MIXED = {
    "town": with_gaps(WORDS),
    "count": with_gaps(COUNT.tolist()),
    "number": NUMBER.tolist(),
    "flag": (NUMBER > 1).tolist(),
    "day": DAY[::-1],
    "seen": with_gaps(PARIS[5:] + PARIS[:5]),
    "price": PRICE[9:] + PRICE[:9],
}


def parquet(table, folder):
    pyarrow.parquet.write_table(table, folder / "data.parquet", row_group_size=64)
    return str(folder / "data.parquet")


SOURCES = {
    "polars": lambda table, folder: pl.read_parquet(parquet(table, folder)),
    "polars enum": lambda table, _: pl.DataFrame(table).cast({"town": pl.Enum(sorted(set(WORDS)))}),
    "polars categorical": lambda table, _: pl.DataFrame(table).cast({"town": pl.Categorical}),
    "duckdb": lambda table, folder: duckdb.read_parquet(parquet(table, folder)),
    "reader": lambda table, _: table.to_reader(50),
    "batch": lambda table, _: table.to_batches()[0],
    "pandas": lambda table, _: table.to_pandas(),
    "pandas nullable": lambda table, _: table.to_pandas().convert_dtypes(),
    "pandas on arrow": lambda table, _: table.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_library_gives_the_files_model(steadfit, tmp_path, source):
    theirs = from_a_file(steadfit, tmp_path, MIXED)
    table = pa.table(MIXED)
    ours = exact().fit(SOURCES[source](table, tmp_path), pl.Series(Y))
    assert_same(ours, theirs)
    assert ours.feature_names_in_.tolist() == list(MIXED)
    new = SOURCES[source](table, tmp_path)
    np.testing.assert_allclose(ours.predict(new), theirs.predict(table), atol=1e-6)


def test_long_codes_dates_and_times_can_be_levels(steadfit, tmp_path):
    columns = {
        "key": [2**60 + int(k) for k in LEVEL],
        "day": [DAY[k % 4] for k in COUNT],
        "time": [datetime.time(int(k) % 5, 30) for k in COUNT],
    }
    theirs = from_a_file(steadfit, tmp_path, columns, "--categorical", "key,day,time")
    assert_same(exact(categorical=list(columns)).fit(pa.table(columns), Y), theirs)


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame])
def test_a_duration_is_in_days(make):
    table = make({"wait": [datetime.timedelta(hours=6 * int(k)) for k in COUNT]})
    assert exact(alpha=0).fit(table, COUNT).coef_ == pytest.approx([4])


def test_a_numeric_frame_is_scaled_as_a_pandas_one_is():
    columns = {"small": NUMBER / 1000, "large": 1000.0 * COUNT}
    assert_same(*(exact(alpha=1).fit(kind(columns), Y) for kind in (pl.DataFrame, pd.DataFrame)))


def test_chunks_may_have_dictionaries_of_their_own():
    halves = [pa.array(WORDS[:7]).dictionary_encode(), pa.array(WORDS[7:]).dictionary_encode()]
    assert halves[0].dictionary != halves[1].dictionary
    ours = exact().fit(pa.table({"town": pa.chunked_array(halves)}), Y)
    assert_same(ours, exact().fit(pa.table({"town": WORDS}), Y))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("weights", [None, LEVEL])
def test_a_float32_frame_gives_the_doubles_model(order, weights):
    x = np.array(np.c_[NUMBER, np.ones(ROWS), COUNT / 7, LEVEL], np.float32, order=order)
    singles = pd.DataFrame(x, columns=list("abcd"), copy=False)[::-1]
    ours, theirs = (exact().fit(x, Y[::-1], weights) for x in (singles, singles.astype(float)))
    assert_same(ours, theirs)
    for new in (singles, singles.mask(singles > 9)):
        np.testing.assert_allclose(ours.predict(new), theirs.predict(new.astype(float)), atol=1e-6)
    clustered = [
        audit(exact(numeric="d"), x, Y, cluster="d").coefficients["standard_error"]
        for x in (singles, singles.astype(float))
    ]
    np.testing.assert_allclose(*clustered, rtol=1e-5)


def test_no_cell_becomes_a_python_object():
    rows = 200_000
    frame = pl.DataFrame(MIXED).sample(rows, with_replacement=True, seed=0)
    model = exact().fit(pl.DataFrame(MIXED), Y)
    tracemalloc.start()
    model.predict(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 8 * rows  # the predictions and their scores


def test_a_stream_is_released_whatever_happens():
    gc.collect()
    before = pa.total_allocated_bytes()
    exact().fit(pa.table(MIXED).to_reader(50), Y)
    with pytest.raises(ValueError, match="inconsistent"):
        exact().fit(pa.table(MIXED).to_reader(50), Y[1:])
    gc.collect()
    assert pa.total_allocated_bytes() == before


def test_a_failing_stream_gives_its_own_message():
    def batches():
        yield pa.record_batch({"x": NUMBER})
        raise OSError("the disk is gone")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), batches())
    with pytest.raises(ValueError, match="the disk is gone"):
        exact().fit(reader, Y)


def test_a_reader_is_fitted_and_transformed_from_one_reading():
    table = pa.table({"x": NUMBER})
    assert np.array_equal(exact().fit_transform(table.to_reader(), Y), np.c_[NUMBER])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (pa.array([[1]] * ROWS), "'x' has the Arrow type .* nested.*`ignore`"),
        (pa.array([b"ok"] * (ROWS - 1) + [b"\xff"]), "row 299, column 'x': .*not UTF-8"),
        (pa.array([10**15] * ROWS, pa.timestamp("s")), "outside the years"),
        (pa.array([*NUMBER[1:], np.inf]), "'x'"),
    ],
)
def test_what_cannot_be_read_is_named_and_can_be_ignored(cells, message):
    table = pa.table({"z": NUMBER, "x": cells})
    with pytest.raises(ValueError, match=message):
        exact().fit(table, Y)
    assert exact(ignore="x").fit(table, Y).coef_[1] == 0


def test_the_index_that_pandas_puts_in_a_parquet_file_is_no_feature(tmp_path):
    frame = pd.DataFrame({"z": NUMBER}).sample(frac=1, random_state=0)
    frame.to_parquet(tmp_path / "data.parquet")
    model = exact().fit(pl.read_parquet(tmp_path / "data.parquet"), frame.index)
    assert model.coef_[1] == 0


def test_an_audit_of_a_stream_has_its_ids():
    table = pa.table({"key": [f"k{k}" for k in range(ROWS)], "z": NUMBER})
    assert audit(exact(id="key"), table.to_reader(), Y).rows["id"][7] == "k7"


def test_a_stream_of_batches_says_that_its_levels_are_fixed():
    frame = pl.DataFrame({"town": pl.Series(WORDS, dtype=pl.Enum([*set(WORDS), "late"]))})
    with pytest.warns(UserWarning, match="fixed the levels of 'town'"):
        Regressor(solver="sgd").partial_fit(frame, Y)
    model = Regressor(solver="sgd", all_levels="town").partial_fit(frame, Y)
    assert "town=late" in model.coef_names_


@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_shap_explains_a_mixed_frame_through_transform(kind):
    frame = pl.DataFrame(MIXED | {"one": [1] * ROWS}).select("one", *MIXED)
    model = exact(kind).fit(frame, Y if kind is Regressor else Y > 2)
    features, names = model.transform(frame), model.get_feature_names_out().tolist()
    scores = model.predict(frame) if kind is Regressor else model.decision_function(frame)
    np.testing.assert_allclose(features @ model.coef_.ravel() + model.intercept_, scores, atol=1e-9)
    assert features[:, names.index("town=Åre")].tolist() == (~GAPS & (LEVEL == 0)).tolist()
    masker = shap.maskers.Independent(features, max_samples=ROWS)
    values = shap.LinearExplainer(model, masker).shap_values(features)
    of_town = values[:, [name.startswith("town") for name in names]].sum(1)
    np.testing.assert_allclose(of_town, model.contributions(frame)[:, 1], atol=1e-9)
    named = model.set_output(transform="pandas").transform(frame)
    assert named.columns.tolist() == names


def test_many_features_stay_sparse_and_curves_are_refused():
    frame = pd.DataFrame({"key": pd.Categorical(np.arange(3000) // 2), "z": np.tile(NUMBER, 10)})
    model = exact().fit(frame, frame["z"])
    assert model.transform(frame).nnz == 6000
    curved = Regressor(curves="z").fit(frame[["z"]], frame["z"] ** 2)
    with pytest.raises(ValueError, match="contributions"):
        curved.transform(frame)


@pytest.mark.parametrize("words", [("no", "yes"), ("N", "Y"), ("F", "T")])
def test_truths_and_the_words_that_a_database_reads_as_such_match(words):
    truths, texts = pa.table({"a": GAPS}), pa.table({"a": np.array(words)[GAPS * 1]})
    for trained, new in ((truths, texts), (texts, truths)):
        model = exact(alpha=1e-9).fit(trained, GAPS * 1.0)
        with warnings.catch_warnings(action="error"):
            np.testing.assert_allclose(model.predict(new), GAPS, atol=1e-6)


def test_a_null_among_labels_or_groups_is_never_a_level():
    labels = pa.chunked_array([pa.array(with_gaps(WORDS)).dictionary_encode()])
    several = pa.table({"a": labels, "b": LEVEL > 0})
    for arguments in ({"y": labels}, {"y": LEVEL, "groups": labels}, {"y": several}):
        with pytest.raises(ValueError, match=f"missing values.*row {GAPS.argmax()}"):
            exact(Classifier).fit(pa.table({"z": NUMBER}), **arguments)


def test_pandas_lists_matter_only_in_a_column_that_is_used():
    frame = pd.DataFrame({"z": NUMBER, "tags": [[1]] * ROWS})
    with pytest.raises(ValueError, match=r"'tags'.*nested"):
        exact().fit(frame, Y)
    assert exact(ignore="tags").fit(frame, Y).score(frame, Y) > 0.2
