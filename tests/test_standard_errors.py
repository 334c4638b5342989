"""An audit's standard errors, against the formulas of statsmodels and R's sandwich."""

import numpy as np
import pandas as pd
import pytest
from jackknife import draw_targets, standard_errors, with_ones
from scipy import sparse, special, stats
from steadfit import Classifier, Regressor, audit

pytestmark = pytest.mark.filterwarnings("ignore::steadfit.Caution")

LOSSES = ["squared", "logistic", "poisson", "gamma"]


def estimator(loss, **parameters):
    return (Classifier if loss == "logistic" else Regressor)(loss=loss, **parameters)


def sample(loss, rows=120, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3)) * [1, 10, 0.1] + [0, 50, 0]
    return random, x, draw_targets(random, loss, 0.5 * x[:, 0] + x[:, 2])


def errors_of(report):
    return report.coefficients["standard_error"]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("clusters", [None, 4, 60])
@pytest.mark.parametrize("alpha", [0, 0.05])
def test_they_are_the_jackknifes(loss, clusters, alpha):
    random, x, y = sample(loss)
    weights = random.uniform(0.5, 2, len(y))
    groups = None if clusters is None else random.integers(clusters, size=len(y))
    ridge = alpha * weights.sum() * np.array([1, 1, 1, 0])
    expected = standard_errors(with_ones(x), y, loss, weights, ridge, groups)
    for rows in x, sparse.csr_matrix(x):
        report = audit(estimator(loss, alpha=alpha), rows, y, weights, groups)
        assert errors_of(report) == pytest.approx(expected, rel=1e-5)
    assert ("p_value" in report.coefficients) == (alpha == 0)
    assert ("variability" in report.text(verbose=True)) == (alpha > 0)


@pytest.mark.parametrize(("rows", "clusters"), [(9, None), (2000, None), (2000, 5)])
def test_intervals_and_p_values_are_students(rows, clusters):
    _, x, y = sample("squared", rows)
    groups = None if clusters is None else np.arange(rows) % clusters
    table = audit(Regressor(alpha=0), x, y, groups=groups).coefficients
    student = stats.t(rows - 4 if clusters is None else clusters - 1)
    values, errors = table["coefficient"], table["standard_error"]
    assert errors == pytest.approx(standard_errors(with_ones(x), y, clusters=groups), rel=1e-6)
    assert table["p_value"] == pytest.approx(2 * student.sf(abs(values / errors)), 1e-6, 0)
    assert table["interval_high"] - values == pytest.approx(student.isf(0.025) * errors, 1e-4)


@pytest.mark.parametrize("clusters", [None, 12])
def test_intervals_cover(clusters):
    covered = []
    for seed in range(300):
        random = np.random.default_rng(seed)
        groups = np.arange(96) % (clusters or 96)
        x, noise = random.normal(size=(2, 96))[:, groups] + random.normal(size=(2, 96))
        y = x + noise * abs(x)
        table = audit(Regressor(alpha=0), x[:, None], y, groups=clusters and groups).coefficients
        covered.append(table["interval_low"][0] < 1 < table["interval_high"][0])
    assert 0.9 <= np.mean(covered) <= 0.98


def test_counts_are_copies():
    random, x, y = sample("poisson")
    counts = random.integers(0, 4, len(y))
    report = audit(Regressor(loss="poisson", alpha=0), x, y, count=counts)
    expected = standard_errors(with_ones(x).repeat(counts, 0), y.repeat(counts), "poisson")
    assert errors_of(report) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("clusters", [None, 10])
def test_softmax(clusters):
    random, x, _ = sample("squared")
    y = np.argmax(x[:, :1] * [-1, 0, 1] + random.gumbel(size=(len(x), 3)), axis=1)
    groups = np.arange(len(y)) % (clusters or len(y))
    report = audit(Classifier(alpha=0.01, tol=1e-14), x, y, groups=clusters and groups)
    z = with_ones(x)
    p = special.softmax(z @ report.coefficients["coefficient"].reshape(4, 3), axis=1)
    parts = np.array(
        [np.kron(np.outer(a, a), np.diag(b) - np.outer(b, b)) for a, b in zip(z, p, strict=True)]
    )
    pulls = np.array([np.kron(a, b) for a, b in zip(z, p - np.eye(3)[y], strict=True)])
    ridge = np.diag([0.01 * len(y)] * 9 + [0] * 3)
    moves = [
        np.linalg.pinv(parts[groups != g].sum(0) + ridge, 1e-13) @ pulls[groups == g].sum(0)
        for g in np.unique(groups)
    ]
    scale = 1 - 1 / clusters if clusters else 1
    assert errors_of(report) == pytest.approx(np.sqrt(scale * np.square(moves).sum(0)), rel=1e-4)


def panel(loss="squared", firms=15, years=8):
    _, x, y = sample(loss, firms * years, seed=3)
    frame = pd.DataFrame(x, columns=["a", "b", "c"])
    frame["firm"], frame["year"] = np.divmod(np.arange(len(y)), years)
    return frame, y


@pytest.mark.parametrize("loss", ["squared", "poisson"])
@pytest.mark.parametrize("role", ["cluster", "group"])
def test_fixed_effects_and_clusters_on_one_column(steadfit, loss, role):
    frame, y = panel(loss)
    frame.assign(y=y).to_csv(steadfit.folder / "panel.csv", index=False)
    command = f"audit panel.csv --target y --loss {loss} --categorical firm,year --lambda 0"
    report = steadfit.json(*command.split(), f"--{role}", "firm")
    found = {entry["feature"]: entry["standard_error"] for entry in report["coefficients"]}
    x = pd.get_dummies(frame, columns=["year", "firm"], prefix_sep="=").drop(columns="year=0")
    expected = standard_errors(x.to_numpy(float), y, loss, clusters=frame["firm"])
    for name, error in zip(x, expected, strict=True):
        assert found[name] == (None if "firm" in name else pytest.approx(error, rel=1e-5))
    assert found["year=0"] is None
    assert report["standard_errors"]["clusters"] == 15


@pytest.mark.parametrize(
    ("parameters", "features"),
    [({}, "a b c year"), ({"ignore": "firm"}, "a b c year"), ({"numeric": "firm"}, None)],
)
def test_a_cluster_is_a_feature_only_if_asked(parameters, features):
    frame, y = panel()
    y[5] = np.nan
    report = audit(Regressor(alpha=0, **parameters), frame.drop(5), np.delete(y, 5), cluster="firm")
    x = frame[features.split() if features else frame.columns].drop(5)
    expected = standard_errors(with_ones(x), np.delete(y, 5), clusters=frame["firm"].drop(5))
    assert errors_of(report) == pytest.approx(expected, rel=1e-6)


def test_clusters_follow_their_rows(steadfit):
    """Past rows without a target, copies in other clusters, and groups of another column."""
    frame, y = panel()
    frame = pd.concat([frame.assign(y=y)] * 2, ignore_index=True)
    frame["firm"] = [f"f{k % 7}" for k in range(len(frame))]
    frame.loc[[3, 123], "y"] = np.nan
    frame.to_csv(steadfit.folder / "rows.csv", index=False)
    kept = frame.dropna()
    expected = standard_errors(with_ones(kept[["a", "b", "c"]]), kept.y.values, clusters=kept.firm)
    for role in "--ignore", "--group":
        command = f"audit rows.csv --target y --lambda 0 --cluster firm {role} year"
        report = steadfit.json(*command.split())
        found = {entry["feature"]: entry["standard_error"] for entry in report["coefficients"]}
        assert [found[name] for name in "abc"] == pytest.approx(expected[:3], rel=1e-6)


def test_what_the_data_leaves_open_has_none():
    _, x, y = sample("squared")
    x = np.column_stack([x, x[:, 1] + x[:, 2], np.arange(len(y)) == 7, np.zeros(len(y))])
    errors = errors_of(audit(Regressor(alpha=0), x, y))
    assert errors[0] == pytest.approx(standard_errors(with_ones(x), y)[0], rel=1e-6)
    assert np.isnan(errors[1:6]).all()


def test_powers_of_a_year_are_not_taken_for_dependent():
    random, x, y = sample("squared")
    powers = random.integers(-15, 15, (len(y), 1)) ** np.arange(1, 4)
    x[:, 0] += powers[:, 2] / 300
    years = (powers[:, :1] + 2000.0) ** np.arange(1, 4)
    errors = errors_of(audit(Regressor(alpha=0), np.column_stack([x, years]), y))
    expected = standard_errors(with_ones(np.column_stack([x, powers])), y)
    assert errors[[0, 5]] == pytest.approx(expected[[0, 5]], rel=0.01)


@pytest.mark.parametrize("twist", ["plain", "nested", "nearly"])
def test_many_fixed_effects_have_the_coefficients_of_a_dense_fit(twist):
    """These are solved by the Gram matrix, unless a column nearly depends on the others."""
    random = np.random.default_rng(0)
    firms = np.arange(3000) % 200
    extra = {"plain": 1, "nested": 0, "nearly": 1e-6}[twist] * random.normal(size=3000)
    x = np.column_stack([np.eye(200)[firms], random.normal(size=3000), firms % 7 + extra])
    y = x @ random.normal(size=202) + random.normal(size=3000)
    found = Regressor(alpha=0).fit(sparse.csr_matrix(x), y).coef_
    expected = np.linalg.lstsq(x - x.mean(0), y - y.mean(), rcond=1e-12)[0]
    assert found == pytest.approx(expected, abs=1e-7 * abs(expected).max())


def test_a_separating_column_has_none():
    _, x, y = sample("logistic")
    flag = (y == 1) & (np.arange(len(y)) < 20)
    errors = errors_of(audit(Classifier(alpha=0), np.column_stack([x, flag]), y))
    expected = standard_errors(with_ones(x[~flag]), y[~flag], "logistic")
    assert np.isnan(errors[3])
    assert np.delete(errors, 3) == pytest.approx(expected, rel=1e-4)


def test_a_coefficient_at_a_bound_has_none():
    _, x, y = sample("squared")
    errors = errors_of(audit(Regressor(alpha=0, bounds=":0.1,:,:", tol=1e-12), x, y))
    assert np.isnan(errors[0])
    expected = standard_errors(with_ones(x[:, 1:]), y - 0.1 * x[:, 0])
    assert errors[1:3] == pytest.approx(expected[:2], rel=1e-5)


def test_they_say_what_they_need(steadfit):
    frame, y = panel()
    report = audit(Regressor(loss="quantile", alpha=0.1), frame, y)
    assert np.isnan(errors_of(report)).all()
    assert "kink" in report["standard_errors"]["need"]
    with pytest.raises(ValueError, match="kink"):
        audit(Regressor(loss="quantile", alpha=0.1), frame, y, cluster="firm")
    with pytest.raises(ValueError, match="two independent"):
        audit(Regressor(), frame.assign(firm=1), y, cluster="firm")
    with pytest.raises(ValueError, match="no column 'frim'"):
        audit(Regressor(), frame, y, cluster="frim")
    (steadfit.folder / "rows.svm").write_text("1.5 1:1\n2.5 1:3\n0.1 1:2\n")
    assert "groups serve" in steadfit.refuses("audit", "rows.svm", "--cluster", "1", status=2)
