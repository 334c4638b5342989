"""Files for a model that was trained on arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file
from steadfit import Regressor


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_how_a_libsvm_file_counts_is_never_guessed(steadfit, tmp_path, first, cached):
    x = np.random.default_rng(0).normal(size=(40, 4))
    model = Regressor(alpha=0.1).fit(x, x @ [1, 2, 3, 4])
    model.save(tmp_path / "m")

    def arguments(rows, *options):
        dump_svmlight_file(rows, rows[:, 1], str(tmp_path / "new"), zero_based=first == 0)
        if not cached:
            return "predict", "m", "new", *options
        steadfit.run("convert", "new", *options, "-o", "cache")
        return "predict", "m", "cache"

    assert_allclose(steadfit.json(*arguments(x))["scores"], model.predict(x))
    inner = x * [0, 1, 1, 0]
    assert "--first-index" in steadfit.refuses(*arguments(inner))
    scores = steadfit.json(*arguments(inner, "--first-index", first))["scores"]
    assert_allclose(scores, model.predict(inner))
