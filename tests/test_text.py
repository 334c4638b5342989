"""--text: TF-IDF of a column's words, held to scikit-learn's TfidfVectorizer."""

import io

import numpy as np
import pandas as pd
import pytest
from ranks import Ranks
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from steadfit import Classifier, Regressor
from test_cluster import compare

TEXT = ("data.csv", "--target", "y", "--text", "note")
SHAPE = {"token_pattern": r"\w+", "sublinear_tf": True, "smooth_idf": False, "norm": None}


def make_table(rows=150, seed=0):
    """Words by Zipf's law, in any case and punctuation, beside a number and a category."""
    random = np.random.default_rng(seed)
    words = np.array([f"{'aéжZ'[k % 4]}w{k}" for k in range(2000)])
    y = random.normal(size=rows)
    notes = []
    for value in y.tolist():
        own = list(words[random.zipf(1.3, random.integers(1, 12)) % len(words)])
        own += ["Superb"] * (value > 0.5) + ["AWFUL"] * (value < -0.5)
        notes.append("".join(word + random.choice([" ", ", ", "!\n", ' "', "-"]) for word in own))
    size = (y + 2 * random.normal(size=rows)).round(2)
    return pd.DataFrame(
        {"size": size, "note": notes, "shop": random.choice(list("pqr"), rows), "y": y.round(3)}
    )


@pytest.fixture
def table(steadfit):
    table = make_table()
    table.to_csv(steadfit.folder / "data.csv", index=False)
    return table


def predictions(steadfit, table, model="model"):
    text = steadfit.run("predict", model, "-", input=table.to_csv(index=False)).stdout
    return pd.read_csv(io.StringIO(text))["prediction"].to_numpy()


def words_of(model):
    return [name.removeprefix("note=") for name in model.coef_names_ if name.startswith("note=")]


@pytest.mark.parametrize("least", [1, 2, 4])
def test_a_fit_is_ridge_on_scikit_learns_features(steadfit, table, least):
    options = ["--lambda", 0.01, "--scale", "none", "--min-level-rows", least, "-o", "model"]
    report = steadfit.json("fit", *TEXT, "--ignore", "shop", *options)
    vectors = TfidfVectorizer(min_df=least, **SHAPE).fit(table.note)
    every = TfidfVectorizer(**SHAPE).fit(table.note)
    typical = np.sqrt(np.mean(every.idf_[every.transform(table.note).indices] ** 2))

    def features(rows):
        frequencies = TfidfVectorizer(use_idf=False, **SHAPE).fit_transform(rows.note).toarray()
        lengths = np.linalg.norm(frequencies, axis=1, keepdims=True).clip(1)
        return np.c_[rows["size"], vectors.transform(rows.note).toarray() / lengths / typical]

    peer = Ridge(0.01 * len(table)).fit(features(table), table.y)
    shown = steadfit.json("show", "model")
    assert shown["features"][1:] == [f"note={word}" for word in vectors.get_feature_names_out()]
    np.testing.assert_allclose(shown["weights"], peer.coef_, atol=1e-5)
    new = make_table(40, seed=1)
    new.loc[:2, "note"] = ["?!", "never seen", "12"]
    np.testing.assert_allclose(predictions(steadfit, new), peer.predict(features(new)), atol=1e-5)
    assert f"'note' ({len(peer.coef_) - 1} words)" in " ".join(report["notes"])
    falling = np.sort(peer.coef_[1:])[::-1]
    named = [1 + vectors.vocabulary_[entry["word"]] for entry in report["strongest_words"]]
    np.testing.assert_allclose(peer.coef_[named], np.r_[falling[:8], falling[:-9:-1]], atol=1e-5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Straße STRASSE ｆｕｌｌ cafe\u0301 CAFÉ so\u00adft", "strasse full café soft"),
        ("ΟΔΟΣ οδος—Привет", "οδοσ привет"),
        ("नमस्ते दुनिया। مرحبا، שלום", "नमस्ते दुनिया مرحبا שלום"),
        ("东京大学。好iPhone很", "东 京 大 学 东京 京大 大学 好 iphone 很"),
        ("ｶﾀが 서울에", "カ タ が カタ タが 서 울 에 서울 울에"),
        ("ที่ดี", "ที่ ดี ที่ดี"),
        ("ok👍👍 ❤️ don't 3.5", "ok 👍 ❤ don t 3 5"),
    ],
)
def test_words_in_any_script(text, words):
    model = Regressor(alpha=1, text="note", min_level_rows=1)
    model.fit(pd.DataFrame({"note": [text, "."]}), [0, 1])
    assert words_of(model) == sorted(words.split())


def test_held_out_rows_lose_the_words_that_they_leave_too_rare(steadfit):
    """Pairs of rows share a name and a target, which a fit on one of them would not keep."""
    random = np.random.default_rng(0)
    names = np.r_[0:100, 0:150]
    notes = [f"name{name} w{random.integers(5)} x{k}" for k, name in enumerate(names)]
    y = random.normal(size=150)[names] + 0.05 * random.normal(size=250)
    pd.DataFrame({"note": notes, "y": y}).to_csv(steadfit.folder / "data.csv", index=False)
    assert steadfit.json("fit", *TEXT)["loo"]["r2"] < 0.1
    assert steadfit.json("fit", *TEXT, "--min-level-rows", 1)["loo"]["r2"] > 0.5


def test_no_word_of_one_row_is_saved_even_if_the_row_repeats(steadfit, table):
    table.loc[0, "note"] += " secret secret"
    pd.concat([table, table]).to_csv(steadfit.folder / "data.csv", index=False)
    steadfit.run("fit", *TEXT, "-o", "model")
    assert "secret" not in (steadfit.folder / "model").read_text()


def test_a_frame_a_cache_and_repeated_rows_give_the_files_model(steadfit, table):
    table.loc[[3, 8], "note"] = None
    table["other"] = make_table(seed=2).note.astype("category")
    table.to_csv(steadfit.folder / "data.csv", index=False)
    reading = ["data.csv", "--target", "y", "--text", "note,other"]
    steadfit.run("fit", *reading, "--lambda", 0.1, "-o", "model")
    expected = predictions(steadfit, table)
    x = table.drop(columns="y")
    model = Regressor(alpha=0.1, text=["note", "other"]).fit(x, table.y)
    np.testing.assert_allclose(model.predict(x[9:]), expected[9:], atol=1e-6)

    steadfit.run("convert", *reading, "-o", "cache")
    steadfit.run("fit", "cache", "--lambda", 0.1, "-o", "again")
    np.testing.assert_allclose(predictions(steadfit, table, "again"), expected, atol=1e-6)
    rmse = np.sqrt(np.mean((expected - table.y) ** 2))
    assert steadfit.json("eval", "model", "cache")["rmse"] == pytest.approx(rmse)

    times = np.arange(len(x)) % 3
    weighted = model.set_params(min_level_rows=1).fit(x, table.y, times).coef_
    repeated = table.loc[table.index.repeat(times)]
    model.fit(repeated[x.columns], repeated.y)
    np.testing.assert_allclose(model.coef_, weighted, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_text_is_one_column_of_the_score(table, classes):
    x, y = table.drop(columns="y"), pd.qcut(table.y, classes, labels=False)
    model = Classifier(alpha=0.01, text="note").fit(x, y)
    parts = model.contributions(x, baseline=True)
    np.testing.assert_allclose(parts.sum(axis=1), model.decision_function(x), atol=1e-9)
    effects = np.sqrt(parts[:, :3].var(axis=0).reshape(3, -1).sum(axis=1))
    np.testing.assert_allclose(model.feature_importances_, effects)


def test_the_summary_names_the_words(steadfit, table):
    table.assign(y=np.where(table.y > 0, "up", "down")).to_csv(
        steadfit.folder / "data.csv", index=False
    )
    text = " ".join(steadfit.run("audit", *TEXT, "--bootstrap", 0).stdout.split())
    assert "in 'note' for up: superb," in text
    assert "in 'note' for down: awful," in text
    assert "it lacks e.g. awful" in text or "it has e.g. superb" in text


def test_free_text_that_is_left_out_offers_the_option(steadfit, table):
    offer = "--text reads its words"
    assert offer in " ".join(steadfit.json("fit", *TEXT[:3])["notes"])
    assert offer in steadfit.refuses("fit", *TEXT[:3], "--ignore", "size,shop")
    table.loc[::4, "note"] = "as the row before"
    table.to_csv(steadfit.folder / "data.csv", index=False)
    assert offer in " ".join(steadfit.json("fit", *TEXT[:3])["notes"])


@pytest.mark.parametrize("option", ["--categorical", "--numeric", "--group", "--id"])
def test_a_text_has_no_other_role(steadfit, table, option):
    assert "--text" in steadfit.refuses("fit", *TEXT, option, "note", status=2)


def test_several_processes_agree(steadfit, table):
    compare(steadfit, Ranks(steadfit), 2, "fit", *TEXT, "--lambda", 0.01)
