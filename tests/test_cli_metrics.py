"""predict, eval and show, against NumPy, SciPy and scikit-learn."""

import csv
import io

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics


class Table:
    """Seeded rows with many tied scores, saved as t.csv, and a model of them."""

    def __init__(self, steadfit, classes, *options, weighted=False):
        random = np.random.default_rng(classes)
        self.x = random.integers(-2, 3, size=(400, 3)).astype(float)
        signal = self.x @ random.normal(size=(3, max(classes, 1)))
        signal += 2 * random.normal(size=signal.shape)
        self.y = np.array(list("abcd"))[signal.argmax(1)] if classes else signal[:, 0]
        self.weights = random.uniform(0, 3, 400) if weighted else np.ones(400)
        with (steadfit.folder / "t.csv").open("w", newline="") as file:
            rows = zip(*self.x.T, self.y, self.weights, strict=True)
            csv.writer(file).writerows([["p", "q", "r", "y", "w"], *rows])
        roles = ["--target", "y", "--weight" if weighted else "--ignore", "w"]
        self.fit = steadfit.json("fit", "t.csv", *roles, "--lambda", 0.01, *options, "-o", "m")
        shown = steadfit.json("show", "m")
        assert shown["features"] == ["p", "q", "r"]
        self.scores = self.x @ np.transpose(shown["weights"]) + shown["intercept"]


def predict(steadfit, *options):
    text = steadfit.run("predict", "m", "t.csv", *options).stdout
    return {
        name: np.array(cells) for name, *cells in zip(*csv.reader(io.StringIO(text)), strict=True)
    }


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("positive", "negative"), ["ab", "ba"])
def test_two_classes(steadfit, weighted, positive, negative):
    t = Table(steadfit, 2, "--positive", positive, weighted=weighted)
    expected = np.where(t.scores > 0, positive, negative)
    columns = predict(steadfit)
    assert list(columns) == ["prediction", "score", "probability_a", "probability_b"]
    assert list(columns["prediction"]) == list(expected)
    assert columns["score"].astype(float) == close(t.scores)
    assert columns[f"probability_{positive}"].astype(float) == close(special.expit(t.scores))
    assert columns[f"probability_{negative}"].astype(float) == close(special.expit(-t.scores))

    result = steadfit.json("eval", "m", "t.csv")
    weights = {"sample_weight": t.weights}
    truth = t.y == positive
    assert result["loss"] == close(metrics.log_loss(truth, special.expit(t.scores), **weights))
    assert result["error"] == close(metrics.zero_one_loss(t.y, expected, **weights))
    assert result["auc"] == close(metrics.roc_auc_score(truth, t.scores.round(9), **weights))
    assert result["confusion"] == close(metrics.confusion_matrix(t.y, expected, **weights))
    assert [result["loss"], result["error"]] == close(
        [t.fit["train"][k] for k in ("loss", "error")]
    )


def test_intervals(steadfit):
    t = Table(steadfit, 2)
    result = steadfit.json("eval", "m", "t.csv")
    intervals = result["intervals"]
    wrong = int(((t.scores > 0) != (t.y == "b")).sum())
    assert intervals["error"] == close(stats.binomtest(wrong, 400).proportion_ci(method="wilson"))
    losses = np.logaddexp(0, np.where(t.y == "b", -t.scores, t.scores))
    normal = stats.norm.interval(0.95, losses.mean(), stats.sem(losses))
    assert normal[0] < intervals["loss"][0] < losses.mean() < normal[1] < intervals["loss"][1]
    assert np.ptp(intervals["loss"]) < 1.15 * np.ptp(normal)

    scores = t.scores.round(9)
    wins = (np.sign(scores[t.y == "b", None] - scores[t.y == "a"]) + 1) / 2
    auc = wins.mean()
    fewer = min(wins.shape)
    variance = sum(wins.mean(axis).var() / wins.shape[1 - axis] for axis in (0, 1))
    margin = stats.t.ppf(0.975, fewer - 1) * np.sqrt(variance * fewer / (fewer - 1))
    ends = special.logit(auc) + np.array([-margin, margin]) / (auc * (1 - auc))
    assert intervals["auc"] == pytest.approx(special.expit(ends), rel=1e-6)
    assert f"{100 * intervals['error'][0]:.1f}% to" in steadfit.run("eval", "m", "t.csv").stdout


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_the_threshold_is_kept_and_can_be_overridden(steadfit, loss):
    t = Table(steadfit, 2, "--loss", loss, "--threshold", 0.8)
    for threshold, options in [(0.8, []), (0.5, ["--threshold", 0.5])]:
        columns = predict(steadfit, *options)
        expected = np.where(columns["probability_b"].astype(float) > threshold, "b", "a")
        assert list(columns["prediction"]) == list(expected)
        assert steadfit.json("eval", "m", "t.csv", *options)["error"] == close(
            np.mean(expected != t.y)
        )
    assert t.fit["train"]["error"] == close(steadfit.json("eval", "m", "t.csv")["error"])


def test_hinge_has_no_probabilities(steadfit):
    t = Table(steadfit, 2, "--loss", "hinge")
    assert list(predict(steadfit)) == ["prediction", "score"]
    assert steadfit.json("eval", "m", "t.csv")["loss"] == close(metrics.hinge_loss(t.y, t.scores))
    assert "probabilities" in steadfit.refuses("eval", "m", "t.csv", "--threshold", 0.3, status=2)


@pytest.mark.parametrize("weighted", [False, True])
def test_many_classes(steadfit, weighted):
    t = Table(steadfit, 4, weighted=weighted)
    probabilities = special.softmax(t.scores, axis=1)
    expected = np.array(list("abcd"))[t.scores.argmax(1)]
    predicted = steadfit.json("predict", "m", "t.csv")
    assert predicted["predictions"] == list(expected)
    assert predicted["scores"] == close(t.scores)
    assert predicted["probabilities"] == close(probabilities)
    assert predict(steadfit)["score_c"].astype(float) == close(t.scores[:, 2])

    result = steadfit.json("eval", "m", "t.csv")
    weights = {"sample_weight": t.weights}
    auc = metrics.roc_auc_score(t.y, probabilities.round(12), multi_class="ovr", **weights)
    assert result["auc"] == close(auc)
    assert result["loss"] == close(metrics.log_loss(t.y, probabilities, **weights))
    assert result["confusion"] == close(metrics.confusion_matrix(t.y, expected, **weights))


@pytest.mark.parametrize("weighted", [False, True])
def test_regression(steadfit, weighted):
    t = Table(steadfit, 0, "--loss", "huber", "--huber-k", 1.5, weighted=weighted)
    assert predict(steadfit)["prediction"].astype(float) == close(t.scores)
    result = steadfit.json("eval", "m", "t.csv")
    weights = {"sample_weight": t.weights}
    assert result["loss"] == close(
        np.average(special.huber(1.5, t.scores - t.y), weights=t.weights)
    )
    assert result["rmse"] == close(metrics.root_mean_squared_error(t.y, t.scores, **weights))
    assert result["r2"] == close(metrics.r2_score(t.y, t.scores, **weights))


@pytest.mark.release_only
def test_imdb_from_compressed_files(steadfit, shared_data):
    fit = steadfit.json("fit", shared_data("imdb.svm.xz"), "--lambda", "1e-5", "-o", "m")
    assert (fit["rows"], fit["columns"], fit["converged"]) == (25000, 74849, True)
    result = steadfit.json("eval", "m", shared_data("imdb.t.svm.xz"))
    assert result["error"] == pytest.approx(0.114, abs=0.003)
    assert np.sum(result["confusion"]) == 25000
