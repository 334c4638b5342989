"""SGD, in steadfit and its peers. Their solves take the number of epochs for a tolerance."""

import time
from dataclasses import dataclass, field

import numpy as np

from bench import datasets, paths
from bench.contenders import Run, Solve
from bench.contenders.library import Library
from bench.datasets import Matrix, Vector
from bench.problem import Problem


def _arrays(problem: Problem, single: bool) -> tuple[Matrix, Vector]:
    x, y = problem.arrays()
    return x.astype(np.float32) if single else x, y


@dataclass(frozen=True)
class SteadfitSgd:
    single: bool = False
    settings: dict[str, object] = field(default_factory=dict)
    classes: int = 1  # above 1: softmax on that many arbitrary classes, timed per class
    name = "steadfit"

    def prepare(self, problem: Problem) -> Solve:
        library = Library()
        x, y = _arrays(problem, self.single)
        settings = {"loss": problem.loss, "lambda": problem.penalty, "no-intercept": "true"}
        settings |= {"solver": "sgd"} | self.settings
        if self.classes > 1:
            y = np.arange(len(y), dtype=np.float64) % self.classes
            settings["loss"] = "softmax"

        def solve(epochs: float) -> Run:
            run = library.fit(x, y, settings | {"epochs": int(epochs)})
            return Run(run.seconds / self.classes, run.weights)

        return solve


@dataclass(frozen=True)
class ScikitSgd:
    single: bool = False
    name = "SGDClassifier"

    def prepare(self, problem: Problem) -> Solve:
        # Imported late: the process that times steadfit must not load scikit-learn's OpenMP.
        from sklearn.linear_model import SGDClassifier

        x, y = _arrays(problem, self.single)
        loss = {"logistic": "log_loss", "hinge": "hinge"}[problem.loss]

        def solve(epochs: float) -> Run:
            estimator = SGDClassifier(
                loss=loss,
                alpha=problem.penalty,
                fit_intercept=False,
                max_iter=int(epochs),
                tol=None,
                random_state=0,
            )
            start = time.perf_counter()
            estimator.fit(x, y)
            return Run(time.perf_counter() - start, estimator.coef_.ravel().astype(np.float64))

        return solve


@dataclass(frozen=True)
class VowpalWabbit:
    """Its command line, run inside this process, so that the clock misses Python's start."""

    update: str = ""

    @property
    def name(self) -> str:
        return f"Vowpal Wabbit {self.update}".strip()

    def prepare(self, problem: Problem) -> Solve:
        import vowpalwabbit

        text = paths.CACHE / f"{problem.data}.vw"
        lines = datasets.text(problem.data).read_text().splitlines(keepends=True)
        text.write_text("".join(line.replace(" ", " | ", 1) for line in lines))
        columns = problem.arrays()[0].shape[1]
        arguments = ["--data", text, "--final_regressor", paths.CACHE / "vw.model", "--quiet"]
        arguments += ["--loss_function", problem.loss, "--l2", problem.penalty, "--noconstant"]
        arguments += ["--bit_precision", columns.bit_length(), *self.update.split()]
        again = ["--holdout_off", "--kill_cache", "--cache_file", paths.CACHE / "vw.cache"]

        def solve(epochs: float) -> Run:
            passes = ["--passes", int(epochs), *again] if epochs > 1 else []
            start = time.perf_counter()
            vowpalwabbit.Workspace(arg_list=[str(word) for word in arguments + passes]).finish()
            seconds = time.perf_counter() - start
            # Only a saved model has the lazy penalty folded into its weights.
            saved = vowpalwabbit.Workspace(arg_list=["-i", str(arguments[3]), "--quiet"])
            return Run(seconds, np.array([saved.get_weight(j + 1) for j in range(columns)]))

        return solve
