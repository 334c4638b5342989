"""The checkpoint options as parameters of an estimator."""

import numpy as np
import pytest
from steadfit import Classifier
from tables import make_problem


def test_python_resumes_from_a_kept_checkpoint(tmp_path):
    x, y = make_problem("logistic", 600, 5)
    settings = {"solver": "sgd", "alpha": 0.01, "epochs": 3}
    path = tmp_path / "progress"
    kept = {"checkpoint": path, "checkpoint_every": 0}
    Classifier(**settings, **kept, keep_checkpoint=True).fit(x, y)
    with pytest.raises(ValueError, match="other data"):
        Classifier(**settings, **kept).fit(x[1:], y[1:])
    resumed = Classifier(**settings, **kept).fit(x, y)
    np.testing.assert_array_equal(resumed.coef_, Classifier(**settings).fit(x, y).coef_)
    assert not path.exists()
