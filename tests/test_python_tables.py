"""Data frames, audits and saved models, against the command line."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from steadfit import Classifier, Regressor, audit, load, plan
from tables import make_problem, write_libsvm

pytestmark = pytest.mark.release_only


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": np.where(random.random(300) < 0.1, np.nan, random.normal(50, 12, 300).round(1)),
            "<b>$town$": random.choice(["Åre", "Bonn", "a, b", None], 300),
            "visits": pd.array(random.poisson(3, 300), "Int64"),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 300), "D"),
        }
    )
    risk = (
        table["age"].fillna(60) / 10 + 2 * (table["<b>$town$"] == "Bonn") + random.normal(size=300)
    )
    return table, np.where(risk > 5.5, "ill", "well")


def test_a_frame_is_read_as_the_command_line_reads_it(steadfit, tmp_path, frame):
    table, y = frame
    table.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    steadfit.run("fit", "data.csv", "--target", "y", "-o", "theirs")
    theirs = steadfit.json("show", "theirs")
    ours = Classifier().fit(table, y)
    assert ours.coef_names_ == theirs["features"]
    assert ours.feature_names_in_.tolist() == table.columns.tolist()
    np.testing.assert_allclose(ours.coef_[0], theirs["weights"], rtol=1e-7)

    ours.save(tmp_path / "ours")
    printed = pd.read_csv(io.StringIO(steadfit.run("predict", "ours", "data.csv").stdout))
    assert printed["prediction"].tolist() == ours.predict(table).tolist()
    loaded = load(tmp_path / "theirs")
    shuffled = table[table.columns[::-1]].assign(extra=1)
    np.testing.assert_allclose(loaded.decision_function(shuffled), printed["score"], atol=1e-6)
    assert loaded.classes_.tolist() == ["ill", "well"]
    assert loaded.loo_ == theirs["training"]["loo"]


def test_new_frames_name_what_is_missing_or_unseen(frame):
    table, y = frame
    fitted = Classifier(alpha=0.01).fit(table, y)
    with pytest.raises(ValueError, match="age"):
        fitted.predict(table.drop(columns="age"))
    with pytest.warns(UserWarning, match="town"):
        fitted.predict(table.assign(**{"<b>$town$": "Oslo"}))


def test_a_categorical_dtype_makes_levels_of_numbers(frame):
    table, y = frame
    fitted = Classifier(alpha=0.01).fit((table[["visits"]] % 3).astype("category"), y)
    assert len(fitted.coef_names_) == 3


@pytest.mark.parametrize("loss", ["logistic", "softmax", "squared"])
def test_array_models_pass_both_ways(steadfit, tmp_path, loss):
    x, y = make_problem(loss, 50, 4)
    write_libsvm(tmp_path / "data", x, y)
    ours = (Regressor if loss == "squared" else Classifier)(alpha=0.1).fit(x, y)
    ours.save(tmp_path / "ours")
    printed = pd.read_csv(io.StringIO(steadfit.run("predict", "ours", "data").stdout))
    np.testing.assert_allclose(printed["prediction"], ours.predict(x), rtol=1e-12)
    steadfit.run("fit", "data", "--lambda", 0.1, "-o", "theirs")
    loaded = load(tmp_path / "theirs")
    assert (type(loaded), loaded.alpha) == (type(ours), 0.1)
    np.testing.assert_allclose(loaded.predict(x), ours.predict(x), rtol=1e-6)


def test_an_audits_rows_are_real_leave_one_out():
    x, y = make_problem("logistic", 40, 3)
    estimator = Classifier(alpha=0.05)
    report = audit(estimator, x, y)
    assert not hasattr(estimator, "coef_")
    for row in (0, 17):
        refit = Classifier(alpha=0.05 * 40 / 39, tol=1e-14).fit(
            np.delete(x, row, 0), np.delete(y, row)
        )
        assert report.rows["loo_score"][row] == pytest.approx(
            refit.decision_function(x)[row], abs=1e-5
        )
    assert report.rows["target"].tolist() == y.tolist()
    assert report.loo["loss"] == pytest.approx(report.rows["loo_loss"].mean())
    with pytest.raises(TypeError, match="bootstrp"):
        audit(estimator, x, y, bootstrp=5)


def test_a_report_reads_plots_and_pickles(frame):
    from matplotlib.figure import Figure

    report = pickle.loads(pickle.dumps(audit(Classifier(), *frame, bootstrap=10)))
    coefficients = pd.DataFrame(report.coefficients).set_index("feature")
    assert coefficients.loc["age", "coefficient"] == report.estimator.coef_[0, 0]
    assert coefficients.loc["age", "sign_stability"] == 1
    assert report["lambda"] in report.path["lambda"]
    assert "New rows" in repr(report)
    assert "&#60;b&#62;$town$" in report.to_html()
    assert "<b>" not in report.to_html() + report._repr_html_()
    figure = Figure()
    plots = (report.plot_path, report.plot_coefficients, report.plot_rows)
    for plot, ax in zip(plots, figure.subplots(3), strict=True):
        assert plot(ax=ax).lines
    figure.savefig(io.BytesIO())


def test_a_lasso_report_has_its_path():
    report = audit(Regressor(l1="auto"), *make_problem("squared", 60, 8))
    assert report["l1"] in report.path["l1"]
    assert len(report.path["loo_loss"]) > 10


def test_plan_is_the_command_lines(steadfit):
    printed = steadfit.json(
        "plan", "--loss", "logistic", "--row-norm", 1, "--weight-norm", 10, "--epsilon", 0.05
    )
    assert plan(loss="logistic", row_norm=1, weight_norm=10, epsilon=0.05) == printed
