"""Many classes: probes on embeddings, intents from words and from raw text, and bad labels."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import steadfit

from bench import paths
from bench.contenders.scikit import ScikitLearn
from bench.duel import Duel, Judge
from bench.embedded import QUERIES_TO_TEST
from bench.field import CYANURE, INTEL_LBFGS, INTEL_NEWTON
from bench.suites.exact import race

C = 30
VOWPAL_PASSES = 10


def log_loss(model: Any) -> Judge:
    return lambda x, y: -float(np.log(model.predict_proba(x)[range(len(y)), y.astype(int)]).mean())


def error(model: Any) -> Judge:
    return lambda x, y: float(np.mean(model.predict(x) != y))


# ---- Tuning


def tuned(x: Any, y: Any) -> Judge:
    return log_loss(steadfit.Classifier().fit(x, y))


def untuned(x: Any, y: Any) -> Judge:
    return log_loss(steadfit.Classifier(alpha=1 / C / len(y)).fit(x, y))


def tuned_by_folds(x: Any, y: Any) -> Judge:
    from sklearn.linear_model import LogisticRegressionCV

    return log_loss(LogisticRegressionCV(scoring="neg_log_loss").fit(x, y))


# ---- Bad labels


def misranking(suspicions: Any, given: Any) -> Judge:
    from sklearn.metrics import roc_auc_score

    return lambda _, true: 1 - float(roc_auc_score(given != true, suspicions))


def audited(x: Any, y: Any) -> Judge:
    report = steadfit.audit(steadfit.Classifier(alpha=1 / C / len(y)), x, y)
    return misranking(report.rows["loo_loss"], y)


def by_cleanlab(x: Any, y: Any) -> Judge:
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    chances = cross_val_predict(LogisticRegression(C=C), x, y, method="predict_proba")
    return misranking(-get_label_quality_scores(y.astype(int), chances), y)


# ---- Raw text


def from_text(x: Any, y: Any) -> Judge:
    return error(steadfit.Classifier(text="text").fit(x, y))


def by_tfidf(x: Any, y: Any) -> Judge:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    judge = error(make_pipeline(TfidfVectorizer(), LinearSVC()).fit(x.text, y))
    return lambda x, y: judge(x.text, y)


def words_of(x: Any) -> list[str]:
    return [" ".join(re.findall(r"\w+", text.lower())) for text in x.text]


def written(name: str, labels: list[str], x: Any) -> str:
    lines = (f"{label} {words}\n" for label, words in zip(labels, words_of(x), strict=True))
    (paths.CACHE / name).write_text("".join(lines))
    return str(paths.CACHE / name)


def shuffled(x: Any, y: Any) -> tuple[Any, Any]:
    """The file is sorted by class, which would undo these two."""
    order = np.random.default_rng(0).permutation(len(y))
    return x.iloc[order], y[order]


def by_fasttext(x: Any, y: Any) -> Judge:
    import fasttext

    x, y = shuffled(x, y)
    file = written("queries.txt", [f"__label__{k}" for k in y], x)
    # Each thread initialises a tenth of its vectors, so with fewer it may meet NaN.
    model = fasttext.train_supervised(file, epoch=25, lr=1, thread=10, verbose=0)
    return lambda x, y: float(
        np.mean([int(best[0][9:]) for best in model.predict(words_of(x))[0]] != y)
    )


def by_vowpal_wabbit(x: Any, y: Any) -> Judge:
    import vowpalwabbit

    x, y = shuffled(x, y)
    arguments = f"--oaa {y.max() + 1} --loss_function logistic -b 22 --quiet --holdout_off -k"
    files = ["--data", written("queries.vw", [f"{k + 1} |" for k in y], x)]
    files += ["--cache_file", str(paths.CACHE / "vw.cache"), "--passes", str(VOWPAL_PASSES)]
    model = vowpalwabbit.Workspace(arg_list=arguments.split() + files)
    return lambda x, y: float(np.mean([model.predict(f"| {w}") - 1 for w in words_of(x)] != y))


ONE_FIT = race("softmax", "probes-first-float", 1 / C / 20_000, "intercept, one thread", target=3)
SOLVERS = [INTEL_NEWTON, ScikitLearn("newton-cg"), INTEL_LBFGS, ScikitLearn("lbfgs"), *CYANURE[-2:]]
FOLDS = [("`LogisticRegressionCV`", tuned_by_folds)]
CLEANLAB = [("five folds and cleanlab", by_cleanlab)]
SINGLE = [(f"steadfit at C = {C}", untuned)]
on_probes = partial(Duel, data="probes", test_rows=5000, ours=tuned)
on_queries = partial(Duel, test_rows=QUERIES_TO_TEST, ours=tuned, peers=FOLDS, target=10)
on_flips = partial(Duel, ours=audited, peers=CLEANLAB, target=2, figure="1 - AUC", slack=0.1)
on_text = partial(on_queries, data="queries", ours=from_text, figure="test error", slack=0)

ROWS = [
    replace(ONE_FIT, name="probes", work=f"probes, C = {C}", peers=lambda _: SOLVERS),
    on_probes("tuned-probes", "probes, tuned", peers=FOLDS, target=10),
    on_probes("tuned-probes-own", "probes, tuned", peers=SINGLE, target=0.5),
    on_queries("tuned-embeddings", "banking77 embeddings, tuned", "query_embeddings"),
    on_queries("tuned-words", "banking77 TF-IDF, tuned", "query_words"),
    on_flips("audit-500", "`audit`, 500 probes, 10 classes", "flips.500", 500),
    on_flips("audit-3000", "`audit`, 3,000 probes, 100 classes", "flips.3000", 3000),
    on_text("text-tfidf", "banking77 text, tuned", peers=[("`LinearSVC`", by_tfidf)], target=0.5),
    on_text("text-fasttext", "banking77 text, tuned", peers=[("fastText", by_fasttext)], target=1),
    on_text(
        "text-vowpal",
        "banking77 text, tuned",
        peers=[("Vowpal Wabbit", by_vowpal_wabbit)],
        target=1,
    ),
]
