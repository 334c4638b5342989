"""The data sets, as arrays and as plain LIBSVM text, each made once and cached."""

import gzip
import lzma
import pickle
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bench import embedded, generated, paths, shapes

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = Any  # a dense array or SciPy CSR; SciPy ships no types


class MissingDataError(Exception):
    """A data set that this machine lacks."""


def bytes_of(x: Matrix) -> int:
    parts = [x] if isinstance(x, np.ndarray) else [x.data, x.indices, x.indptr]
    return sum(part.nbytes for part in parts)


def existing(path: Path) -> Path:
    if not path.is_file():
        raise MissingDataError(f"{path} is missing")
    return path


def _cached(name: str, make: Callable[[], bytes]) -> Path:
    path = paths.CACHE / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(name + ".partial")
        partial.write_bytes(make())
        partial.replace(path)
    return path


def _fashion(part: str = "train", ten: bool = False) -> tuple[NDArray[np.uint8], Vector]:
    """Pixels, and classes 0, 2, 4 and 6 against the rest, or else all ten."""

    def read(name: str, header: int) -> NDArray[np.uint8]:
        content = gzip.decompress(existing(paths.FASHION / name).read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    pixels = read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784)
    labels = read(f"{part}-labels-idx1-ubyte.gz", 8)
    signs = np.where(np.isin(labels, (0, 2, 4, 6)), 1.0, -1.0)
    return pixels, labels.astype(np.float64) if ten else signs


def _make_text(name: str) -> bytes:
    if name == "heart_scale":
        return existing(paths.SHARED_DATA / f"{name}.svm").read_bytes()
    if name != "fashion":
        return lzma.decompress(existing(paths.SHARED_DATA / f"{name}.svm.xz").read_bytes())
    pixels, targets = _fashion()
    cells = np.array(
        [[f" {column + 1}:{level / 255:.4g}" for level in range(256)] for column in range(784)],
        dtype=object,
    )
    lines = []
    for row, target in zip(pixels, targets, strict=True):
        (columns,) = row.nonzero()
        lines.append(f"{target:.0f}{''.join(cells[columns, row[columns]])}\n")
    return "".join(lines).encode()


def text(name: str) -> Path:
    """The data set as a plain LIBSVM file."""
    return _cached(f"{name}.svm", lambda: _make_text(name))


def _table(file: str, target: str) -> tuple[Matrix, Vector]:
    import pandas as pd

    separator = ";" if file.startswith("wine") else ","
    table = pd.read_csv(existing(paths.SHARED_DATA / file), sep=separator)
    if not pd.api.types.is_numeric_dtype(table[target]):
        table[target] = pd.factorize(table[target], sort=True)[0]
    table = table.select_dtypes("number").dropna().astype(float)
    return np.ascontiguousarray(table.drop(columns=target)), table[target].to_numpy(copy=True)


def _standardised(x: Matrix) -> Matrix:
    spreads = x.std(axis=0)
    return (x - x.mean(axis=0)) / np.where(spreads > 0, spreads, 1)


# What each suffix of a name does to the rows and the targets.
FORMS: dict[str, Callable[[Matrix, Vector], tuple[Matrix, Vector]]] = {
    "dense": lambda x, y: (x.toarray(), y),
    "float": lambda x, y: (x.astype(np.float32), y),
    "scaled": lambda x, y: (_standardised(x), y),
    "signs": lambda x, y: (x, np.where(y > 0, 1.0, -1.0)),
    "classes": lambda x, y: (x, y.argmax(axis=1).astype(float)),
    "first": lambda x, y: (x[: len(y) * 4 // 5], y[: len(y) * 4 // 5]),
    "centred": lambda x, y: (x, y - np.median(y)),
}
TABLES = {
    "wine": ("winequality-white.csv", "quality"),
    "california": ("california_housing.csv.xz", "median_house_value"),
    "concrete": ("concrete.csv.xz", "compressive_strength"),
    "spam": ("spam7.csv.xz", "yesno"),
    "wages": ("cps1988.csv.xz", "lwage"),
}


def _probes(parts: int) -> tuple[Matrix, Vector]:
    return embedded.probes(*_fashion(ten=True), parts)


MADE = generated.SETS | {
    "probes": lambda: _probes(10),
    "queries": embedded.queries,
    "query_words": embedded.query_words,
    "query_embeddings": embedded.query_embeddings,
}


def _make_arrays(name: str) -> tuple[Matrix, Vector]:
    # Imported late: the process that times steadfit must not load scikit-learn's OpenMP.
    from sklearn import datasets as bundled

    base, _, form = name.rpartition("-")
    if form in FORMS:
        return FORMS[form](*arrays(base))
    if name in ("fashion", "fashion.t", "fashion10"):
        pixels, targets = _fashion("t10k" if name.endswith(".t") else "train", name == "fashion10")
        return pixels / 255, targets
    if name == "fashion-text":
        pixels, targets = _fashion()
        return np.array([float(f"{level / 255:.4g}") for level in range(256)])[pixels], targets
    family, _, number = name.partition(".")
    if family == "shape":
        return shapes.draw(int(number)).data()
    if family == "flips":
        return embedded.with_flips(*_probes(1 if int(number) < 1000 else 10), int(number))
    if name in MADE:
        return MADE[name]()
    if name in TABLES:
        return _table(*TABLES[name])
    if name in ("digits", "breast_cancer"):
        x, y = getattr(bundled, f"load_{name}")(return_X_y=True)
        return np.ascontiguousarray(x), y.astype(float)
    x, y = bundled.load_svmlight_file(text(name), zero_based=False)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    return x, y


def remembered(name: str, make: Callable[[], Any]) -> Any:
    path = _cached(f"{name}.pickle", lambda: pickle.dumps(make(), protocol=4))
    with path.open("rb") as file:
        return pickle.load(file)


@lru_cache(maxsize=1)
def arrays(name: str) -> tuple[Matrix, Vector]:
    """Rows and targets, in the FORMS that end the name. "fashion-text" has the file's values."""
    x, y = remembered(name, lambda: _make_arrays(name))
    return x, y
