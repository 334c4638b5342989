"""Columns that no row stores change nothing but the numbers of the others."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from steadfit import Classifier, Regressor, audit
from test_cluster import flatten

USED, WIDTH = 40, 100_000
PLACES = np.r_[np.sort(np.random.default_rng(0).choice(WIDTH - 1, USED - 1, False)), WIDTH - 1]


def make_rows(classes):
    random = np.random.default_rng(1)
    x = sparse.random_array((150, USED), density=0.3, format="csr", rng=random)
    signal = x @ random.normal(size=USED) + 0.3 * random.normal(size=150)
    wide = sparse.csr_array((x.data, PLACES[x.indices], x.indptr), (150, WIDTH))
    return x, wide, pd.qcut(signal, classes, labels=False) if classes else signal


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"l1": "auto"}, {"scale": "standard", "hold_back": 0.2}], ids=str
)
def test_the_model_is_that_of_the_other_columns(classes, options):
    x, wide, y = make_rows(classes)
    kind = Classifier if classes else Regressor
    narrow, model = kind(**options).fit(x, y), kind(**options).fit(wide, y)
    np.testing.assert_array_equal(model.coef_[..., PLACES], narrow.coef_)
    assert np.count_nonzero(model.coef_) == np.count_nonzero(narrow.coef_)
    np.testing.assert_allclose(model.predict(wide), narrow.predict(x))
    assert (model.loo_, model.report_["columns"]) == (narrow.loo_, WIDTH)


def test_an_audit_and_a_path_name_columns_as_the_file_does(steadfit):
    x, wide, y = make_rows(2)
    for name, rows in {"narrow": x, "wide": wide}.items():
        entries = (zip(row.indices + 1, row.data, strict=True) for row in sparse.csr_matrix(rows))
        lines = (" ".join(f"{j}:{value}" for j, value in row) for row in entries)
        text = "".join(f"{label} {line}\n" for label, line in zip(y, lines, strict=True))
        (steadfit.folder / name).write_text(text)
    renamed = {str(j + 1): str(place + 1) for j, place in enumerate(PLACES)}
    for command in (["audit", "--bootstrap", 10], ["path"]):
        narrow, found = (
            list(flatten(steadfit.json(*command, name) | {"columns": 0, "data": 0}).items())
            for name in ("narrow", "wide")
        )
        for (key, value), (_, own) in zip(narrow, found, strict=True):
            is_name = key.endswith(("/feature", "/column")) or "/features/" in key
            expected = PLACES[value] if "/positions/" in key else value
            assert own == (renamed.get(value, value) if is_name else pytest.approx(expected)), key
    tables = [audit(Classifier(alpha=0.1), rows, y, bootstrap=0).coefficients for rows in (x, wide)]
    np.testing.assert_array_equal(tables[1]["coefficient"], tables[0]["coefficient"])
    assert list(tables[1]["feature"]) == [*map(str, PLACES), "(intercept)"]
