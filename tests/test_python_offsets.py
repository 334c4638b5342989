"""Offsets as arrays, and as a frame's columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
import steadfit
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import PoissonRegressor
from tables import make_amounts

YEARS = np.random.default_rng(0).uniform(0.1, 4, 300)
X, Y = make_amounts("poisson", 300, 4, exposure=YEARS)
PEER = PoissonRegressor(alpha=0.1 / YEARS.mean(), solver="newton-cholesky", tol=1e-12)
EXPECTED = YEARS * PEER.fit(X, Y / YEARS, YEARS).predict(X)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_an_array_of_offsets_serves_fit_predict_and_audit(layout):
    model = steadfit.Regressor("poisson", alpha=0.1, tol=1e-13)
    model = pickle.loads(pickle.dumps(model.fit(layout(X), Y, offset=np.log(YEARS))))
    assert model.predict(layout(X), offset=np.log(YEARS)) == pytest.approx(EXPECTED, rel=1e-5)
    assert model.predict(layout(X), offset=0) == pytest.approx(EXPECTED / YEARS, rel=1e-5)
    rows = steadfit.audit(model, layout(X), Y, offset=np.log(YEARS)).rows
    assert np.asarray(rows["prediction"]) == pytest.approx(EXPECTED, rel=1e-5)
    with pytest.raises(ValueError, match="fitted with offsets"):
        model.predict(layout(X))
    with pytest.raises(ValueError, match="offset has the shape"):
        model.predict(layout(X), offset=[1, 2])
    with pytest.raises(ValueError, match="row 0: the offset is NaN"):
        model.fit(layout(X), Y, offset=np.nan)


def test_a_frame_brings_its_exposure_along(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(years=YEARS)
    model = steadfit.Regressor("poisson", alpha=0.1, tol=1e-13, scale="none", exposure="years")
    model.fit(frame, Y).save(tmp_path / "model")
    for fitted in [model, steadfit.load(tmp_path / "model")]:
        assert fitted.predict(frame) == pytest.approx(EXPECTED, rel=1e-5)
    with pytest.raises(ValueError, match="no exposure column 'years'"):
        model.predict(frame.drop(columns="years"))
    with pytest.raises(ValueError, match="no other offsets"):
        model.predict(frame, offset=0)


def test_a_classifier_adds_its_offsets_to_the_log_odds():
    model = steadfit.Classifier(alpha=0.1, tol=1e-13).fit(X, Y > 2, offset=YEARS)
    odds = X @ model.coef_[0] + model.intercept_ + YEARS
    assert model.decision_function(X, offset=YEARS) == pytest.approx(odds)
    assert model.predict_proba(X, offset=YEARS)[:, 1] == pytest.approx(expit(odds))
    gradient = X.T @ (expit(odds) - (Y > 2)) / len(Y) + 0.1 * model.coef_[0]
    assert gradient == pytest.approx(0, abs=1e-6)


def test_the_score_of_a_log_link_is_its_share_of_deviance():
    peer = PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12).fit(X, Y)
    model = steadfit.Regressor("poisson", alpha=0.1, tol=1e-13)
    assert model.fit(X, Y).score(X, Y, YEARS) == pytest.approx(peer.score(X, Y, YEARS))
    both = np.column_stack([Y, Y])
    assert model.fit(X, both).score(X, both) == pytest.approx(peer.score(X, Y))
    found = model.fit(X, Y, offset=np.log(YEARS)).score(X, Y, offset=np.log(YEARS))
    assert found == pytest.approx(PEER.score(X, Y / YEARS, YEARS), rel=1e-5)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_the_score_credits_no_exposure_just_as_eval(tmp_path, loss, request):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(years=YEARS)
    frame.assign(y=Y).to_csv(tmp_path / "data.csv", index=False)
    program = request.getfixturevalue("steadfit")
    program.run("fit", "data.csv", "--target=y", "--exposure=years", "--loss", loss, "-o", "model")
    expected = program.json("eval", "model", "data.csv")["deviance_explained"]
    assert steadfit.load(tmp_path / "model").score(frame, Y) == pytest.approx(expected, rel=1e-5)
