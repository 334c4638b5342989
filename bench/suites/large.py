"""The exact solver on about a gigabyte of rows, of structures that make a sample mislead."""

from collections.abc import Sequence
from dataclasses import replace

from bench.contenders import Contender
from bench.contenders.liblinear import Liblinear
from bench.contenders.rivals import Cyanure, Glum, SnapMl
from bench.contenders.scikit import ScikitLearn
from bench.field import GLMNET, INTEL_LBFGS
from bench.race import Race
from bench.suites import exact

# A search of the whole field would take hours. These win the smaller rows of their kind.
DENSE: list[Contender] = [
    INTEL_LBFGS,
    ScikitLearn("newton-cholesky"),
    Glum(),
    Cyanure("catalyst-miso"),
    SnapMl(dual=False),
]
RIDGE = [ScikitLearn("cholesky"), ScikitLearn("auto", intel=True), ScikitLearn("sparse_cg")]
SPARSE: list[Contender] = [
    Liblinear(7),
    Liblinear(0, threaded=True),
    SnapMl(),
    SnapMl(dual=False),
    GLMNET,
]


def race(loss: str, data: str, penalty: float, how: str, peers: Sequence[Contender]) -> Race:
    return replace(exact.race(loss, data, penalty, how), peers=lambda _: peers)


ROWS = [
    race("logistic", "spectrum-signs", 1e-6, "intercept", DENSE),
    race("squared", "spectrum", 1e-6, "intercept", RIDGE),
    race("logistic", "tails-signs", 1e-6, "intercept", DENSE),
    race("logistic", "rare-signs", 1e-7, "intercept", DENSE),
    race("logistic", "drift-signs", 1e-5, "intercept", DENSE),
    race("logistic", "sorted-signs", 1e-7, "", SPARSE),
]
