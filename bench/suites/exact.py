"""The exact solver on data in memory: every loss, shape, penalty and precision."""

from functools import partial

from bench.contenders import Contender
from bench.contenders.library import SteadfitLibrary
from bench.contenders.package import SteadfitPackage
from bench.field import peers_for
from bench.problem import Problem
from bench.race import Race

FORMS_LEFT_UNSAID = ("dense", "signs", "classes", "centred", "first")


def race(loss: str, data: str, penalty: float, how: str = "", target: float = 2) -> Race:
    """`how` may name an intercept, one thread and Python."""
    problem = Problem(
        data, loss, penalty, intercept="intercept" in how, one_thread="one thread" in how
    )
    ours: Contender = SteadfitPackage() if "Python" in how else SteadfitLibrary()
    forms = [
        form
        for form in data.replace("colon-cancer", "colon").split("-")
        if form not in FORMS_LEFT_UNSAID
    ]
    work = ", ".join([loss, *forms, f"λ = {penalty:g}", *filter(None, [how])])
    name = "-".join([loss, *forms, f"{penalty:g}"])
    return Race(name, work, problem, ours, partial(peers_for, from_python="Python" in how), target)


ROWS = [
    race("logistic", "heart_scale", 1e-2, "Python", target=3),
    race("logistic", "breast_cancer-signs", 1e-3, "intercept, Python"),
    race("logistic", "colon-cancer-dense", 1e-2, "intercept"),
    race("logistic", "a9a", 1e-4, target=3),
    race("logistic", "a9a", 1e-6, "intercept, one thread"),
    race("logistic", "w8a", 1e-4, target=3),
    race("logistic", "imdb", 1e-3, "intercept, Python"),
    race("logistic", "imdb", 1e-5, target=3),
    race("logistic", "imdb-float", 1e-6, "one thread"),
    race("logistic", "clicks-signs", 1e-6, "intercept"),
    race("logistic", "tall-signs", 1e-5, "intercept"),
    race("logistic", "tall-signs-float", 1e-2, "one thread"),
    race("logistic", "sensors-signs", 1e-4, "intercept"),
    race("logistic", "wide-signs", 1e-1, "intercept"),
    race("logistic", "square-signs", 1e-2),
    race("logistic", "fashion", 1e-4, target=10),
    race("logistic", "fashion-scaled-float", 1e-2, "intercept, Python"),
    race("softmax", "pendigits-dense", 1e-2, "intercept"),
    race("softmax", "pendigits-dense-scaled", 1e-4, "intercept, one thread"),
    race("softmax", "topics-classes", 1e-5, "intercept"),
    race("softmax", "fashion10", 1e-3, "intercept"),
    race("hinge", "colon-cancer-dense", 1e-2),
    race("hinge", "a9a", 1e-4),
    race("hinge", "w8a", 1e-3, "one thread, Python"),
    race("hinge", "imdb", 1e-5),
    race("hinge", "tall-signs", 1e-3),
    race("squared-hinge", "a9a", 1e-5, "intercept"),
    race("squared-hinge", "imdb", 1e-4, "one thread"),
    race("squared-hinge", "clicks-signs", 1e-5),
    race("squared-hinge", "fashion", 1e-3),
    race("squared", "cpusmall-dense", 1e-2, "intercept, Python"),
    race("squared", "tall-float", 1e-4, "intercept"),
    race("squared", "sensors-float", 1e-3, "one thread"),
    race("squared", "wide", 1, "intercept, one thread"),
    race("squared", "imdb", 1e-4, "intercept"),
    race("squared", "clicks", 1e-5),
    race("squared", "fashion", 1e-4, target=2.5),
    race("huber", "cpusmall-dense-scaled", 1e-3, "intercept"),
    race("huber", "imdb", 1e-4, "one thread"),
    race("quantile", "cpusmall-dense-scaled-centred", 1e-3),
    race("quantile", "tall", 1e-3),
]
