"""examples/stability.py, and the conversions in docs/migrating.md."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.svm import SVC, LinearSVC
from steadfit import Classifier, Regressor
from tables import make_problem

ROOT = Path(__file__).resolve().parent.parent
CONVERSIONS = re.findall(
    r"^\| `(\w+\(.*?\))` \| `((?:Classifier|Regressor)\(.+?\))` \|",
    (ROOT / "docs" / "migrating.md").read_text(),
    re.MULTILINE,
)


def test_measured_stability_lies_under_its_bounds():
    lines = list(runpy.run_path(ROOT / "examples" / "stability.py")["measure"]())
    assert len(lines) == 21
    for line in lines:
        assert 0 < line.distance < line.distance_bound
        assert 0 < line.overfit < line.overfit_bound
        assert 0 < line.worst_share <= 1
    for first, second, third in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
        assert first.overfit > third.overfit
        assert first.training_loss < second.training_loss < third.training_loss
        if first.title != "dropout":  # its rescaling lengthens the rows
            assert first.distance > second.distance > third.distance
            assert first.distance_bound > second.distance_bound > third.distance_bound


@pytest.mark.parametrize(("theirs", "ours"), CONVERSIONS)
def test_a_conversion_gives_the_peers_model(theirs, ours):
    kinds = (SVC, LinearSVC, Classifier, Regressor)
    names = {kind.__name__: kind for kind in kinds} | {"a": 0.05, "c": 0.3, "r": 0.25, "n": 120}
    names |= vars(linear_model)
    x, y = make_problem("squared" if ours.startswith("Regressor") else "logistic", 120, 5)
    if theirs.startswith(("Poisson", "Gamma", "Tweedie")):
        y = np.exp(y - 3)
    peer = eval(theirs, names)
    tight = {"tol": 1e-10, "max_iter": 1_000_000}
    peer.set_params(**{key: tight[key] for key in tight.keys() & peer.get_params()}).fit(x, y)
    fitted = eval(ours, names).set_params(tol=1e-11).fit(x, y)
    np.testing.assert_allclose(fitted.coef_, peer.coef_, atol=1e-4)
    np.testing.assert_allclose(fitted.intercept_, peer.intercept_, atol=1e-4)


def test_every_conversion_was_found():
    assert len(CONVERSIONS) == 14
