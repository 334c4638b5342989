"""Runs a Python peer of the suite `curves`: curved.py PEER LOSS LONGEST_SECONDS FOLDER...

Each folder has train.csv and test.csv, with the target in "y". For each, this writes the test
rows' predictions to the file "predictions", and prints the CPU seconds from the file to the model.
A fit that takes too long is ended by SIGPROF.
"""

import signal
import sys
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

Predict = Callable[[pd.DataFrame], Any]
Learn = Callable[[pd.DataFrame, Any], Predict]


def categories(x: pd.DataFrame) -> list[str]:
    return [name for name in x if not pd.api.types.is_numeric_dtype(x[name])]


def predictor(model: Any, loss: str) -> Predict:
    return lambda x: model.predict_proba(x)[:, 1] if loss == "logistic" else model.predict(x)


def trees(loss: str) -> Learn:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    def learn(x: pd.DataFrame, y: Any) -> Predict:
        types = dict.fromkeys(categories(x), "category")
        if loss == "poisson":
            exposure = x.pop("exposure")
            model = HistGradientBoostingRegressor(loss="poisson", random_state=0)
            model.fit(x.astype(types), y / exposure, sample_weight=exposure)
            return lambda new: new.pop("exposure") * model.predict(new.astype(types))
        is_class = loss == "logistic"
        kind = HistGradientBoostingClassifier if is_class else HistGradientBoostingRegressor
        predict = predictor(kind(random_state=0).fit(x.astype(types), y), loss)
        return lambda new: predict(new.astype(types))

    return learn


def ebm(loss: str) -> Learn:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if loss == "logistic" else ExplainableBoostingRegressor
    return lambda x, y: predictor(kind(n_jobs=1).fit(x, y), loss)


def pygam(loss: str) -> Learn:
    """It takes only numbers: levels become indicators, and a gap the mean with an indicator."""
    from pygam import LinearGAM, LogisticGAM, l, s
    from pygam.terms import TermList

    def learn(x: pd.DataFrame, y: Any) -> Predict:
        means = x.mean(numeric_only=True)
        gappy = [name for name in means.index if x[name].isna().any()]

        def encode(rows: pd.DataFrame) -> pd.DataFrame:
            gaps = rows[gappy].isna().add_suffix(" missing")
            return pd.get_dummies(rows.fillna(means).join(gaps)).astype(float)

        numbers = encode(x)
        terms = TermList(*(s(j) if n > 2 else l(j) for j, n in enumerate(numbers.nunique())))
        model = (LogisticGAM if loss == "logistic" else LinearGAM)(terms)
        model.gridsearch(numbers.to_numpy(), y, progress=False)
        return lambda new: model.predict_mu(
            encode(new).reindex(columns=numbers.columns, fill_value=0).to_numpy()
        )

    return learn


def main() -> None:
    peer, loss, longest, *folders = sys.argv[1:]
    learn = {"trees": trees, "ebm": ebm, "pygam": pygam}[peer](loss)
    answers, sys.stdout = sys.stdout, sys.stderr  # pyGAM prints its warnings
    for folder in map(Path, folders):
        signal.setitimer(signal.ITIMER_PROF, float(longest))
        start = process_time()
        x = pd.read_csv(folder / "train.csv")
        y = x.pop("y").to_numpy()
        predict = learn(x, y)
        seconds = process_time() - start
        signal.setitimer(signal.ITIMER_PROF, 0)
        predictions = predict(pd.read_csv(folder / "test.csv").drop(columns="y"))
        np.asarray(predictions, dtype=float).tofile(folder / "predictions")
        print(seconds, file=answers, flush=True)


if __name__ == "__main__":
    main()
