"""A plain fit says how much curves and pairs would cut its error."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import steadfit as sf
from sklearn import datasets

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")


def caution(model):
    return next((c["text"] for c in model.report_["cautions"] if c["code"] == "curves"), None)


def parabola(rows, seed=0, size=1.0):
    """The bend has a variance of size squared, and the noise one of 1."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, 5))
    return x, x[:, 0] + size * (x[:, 2] ** 2 - 1 / 3) * np.sqrt(45 / 4) + random.normal(size=rows)


@pytest.mark.parametrize("rows", [500, 30_000])
@pytest.mark.parametrize("size", [0.25, 1, 3])
def test_the_cut_is_that_of_the_true_curve(rows, size):
    models = [sf.Regressor().fit(*parabola(rows, seed, size)) for seed in range(4)]
    cuts = [model.report_["curves_would_cut"] for model in models]
    assert np.mean(cuts) == pytest.approx(1 - (1 + size**2) ** -0.5, abs=0.03)
    for model in models:
        assert caution(model) is None if size < 1 else "column '2' bends" in caution(model)


def test_a_pair_is_named_though_neither_column_matters_alone():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2000, 3)), columns=["a", "dose", "b"])
    frame["drug"] = random.choice(["x", "y"], 2000)
    y = frame.a + np.where(frame.drug == "x", 1, -1) * frame.dose + random.normal(size=2000)
    text = caution(sf.Regressor().fit(frame, y))
    assert "'drug' interacts with 'dose'" in text
    assert "bend" not in text


@pytest.mark.parametrize("loss", ["logistic", "softmax", "poisson", "huber"])
def test_other_losses_find_a_bend_and_only_that(loss):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 4))
    for size in (0, 1.5):
        score = x[:, 0] + size * np.cos(2 * x[:, 1])
        if loss == "poisson":
            exposure = random.uniform(0.2, 5, 3000)
            y = random.poisson(exposure * np.exp(score))
            model = sf.Regressor(loss=loss).fit(x, y, offset=np.log(exposure))
        elif loss == "huber":
            model = sf.Regressor(loss=loss).fit(x, score + random.standard_t(3, 3000) / 2)
        else:
            scores = np.outer(score, [-1, 1] if loss == "logistic" else [-1, 0, 1])
            model = sf.Classifier().fit(x, (scores + random.gumbel(size=scores.shape)).argmax(1))
        assert "column '1' bends" in caution(model) if size else caution(model) is None


def test_linear_tables_are_left_alone():
    """With skewed columns, and noise that is heavy or grows with a column."""
    fired = 0
    for seed in range(150):
        random = np.random.default_rng(seed)
        rows, columns = random.choice([110, 200, 600]), random.integers(1, 12)
        x = random.lognormal(0, random.uniform(0.2, 1.5), (rows, columns))
        noise = random.standard_t(random.choice([2, 30]), rows) * x[:, 0] ** (seed % 2)
        fired += bool(caution(sf.Regressor().fit(x, x @ random.normal(size=columns) + noise)))
    assert fired <= 3


def test_rows_count_by_their_weights():
    x, y = parabola(1000)
    straight = parabola(1000, 1, size=0)
    x, y = np.vstack([x, straight[0]]), np.concatenate([y, straight[1]])
    assert caution(sf.Regressor().fit(x, y, sample_weight=np.repeat([100, 1], 1000)))
    assert not caution(sf.Regressor().fit(x, y, sample_weight=np.repeat([1, 100], 1000)))


def test_a_curve_that_only_recognises_groups_is_no_gain():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(15), 30)
    x = np.column_stack([random.normal(size=15)[groups], random.normal(size=450)])
    y = x.sum(axis=1) + random.normal(size=15)[groups] + random.normal(0, 0.3, 450)
    assert caution(sf.Regressor().fit(x, y))
    assert not caution(sf.Regressor().fit(x, y, groups=groups))


def test_sparse_rows_give_the_same_estimate():
    x, y = parabola(500)
    x[abs(x) < 0.3] = 0
    dense, sparse = (sf.Regressor().fit(rows, y) for rows in (x, scipy.sparse.csr_matrix(x)))
    assert sparse.report_["curves_would_cut"] == pytest.approx(dense.report_["curves_would_cut"])


@pytest.mark.parametrize("name", ["diabetes", "iris", "wine", "breast_cancer"])
def test_nearly_linear_textbook_data_gets_no_warning(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert not caution((sf.Regressor if name == "diabetes" else sf.Classifier)().fit(x, y))


def test_only_a_tuned_fit_warns():
    with pytest.warns(sf.Caution, match='curves="auto", pairs="auto"` would cut the error'):
        sf.Regressor().fit(*parabola(500))
    with warnings.catch_warnings(action="error"):
        assert "curves_would_cut" not in sf.Regressor(alpha=0.01).fit(*parabola(500)).report_


def test_rounding_is_no_bend():
    x, y = datasets.make_regression(300, 5, random_state=0)
    assert sf.Regressor().fit(x, y).report_["curves_would_cut"] == 0


def test_nothing_is_promised_for_later_rows():
    x, y = parabola(1000)
    model = sf.Regressor(time="day").fit(pd.DataFrame(x).add_prefix("x").assign(day=range(1000)), y)
    assert "curves_would_cut" not in model.report_
