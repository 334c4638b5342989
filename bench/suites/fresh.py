"""The exact solver on data sets that played no part in tuning it."""

from bench.suites.exact import race

ROWS = [
    race("softmax", "digits", 1e-2, "intercept, Python"),
    race("squared", "california", 1e-3, "intercept"),
    race("huber", "wine-scaled", 1e-4, "intercept, one thread"),
    race("logistic", "baskets-signs", 1e-5, "intercept"),
    race("hinge", "baskets-signs", 1e-5),
]
