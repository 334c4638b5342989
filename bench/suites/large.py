"""The exact solver on about a gigabyte of rows, of structures that make a sample mislead."""

from bench.suites.exact import race

ROWS = [
    race("logistic", "spectrum-signs", 1e-6, "intercept"),
    race("squared", "spectrum", 1e-6, "intercept"),
    race("logistic", "tails-signs", 1e-6, "intercept"),
    race("logistic", "rare-signs", 1e-7, "intercept"),
    race("logistic", "drift-signs", 1e-5, "intercept"),
    race("logistic", "sorted-signs", 1e-7),
    race("hinge", "sorted-signs", 1e-6),
]
