"""Many classes: probes of images, and the queries of banking77 as text, words and embeddings."""

from typing import Any

import numpy as np

from bench import paths

PROBE_ROWS, PROBE_COLUMNS = 25_000, 768
ENCODER = "Xenova/all-MiniLM-L6-v2"
QUERIES_TO_TEST = 3080
FLIPPED_SHARE = 0.05


def probes(pixels: Any, labels: Any, parts: int) -> tuple[Any, Any]:
    """Random ReLU features with unit rows. k-means splits each class into so many."""
    from sklearn.cluster import KMeans

    pixels, labels = pixels[:PROBE_ROWS] / 255, labels[:PROBE_ROWS]
    projection = np.random.default_rng(0).normal(size=(pixels.shape[1], PROBE_COLUMNS))
    x = np.maximum((pixels - pixels.mean(axis=0)) @ projection, 0).astype(np.float32)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    y = labels * parts
    for label in np.unique(labels):
        y[labels == label] += KMeans(parts, n_init=1, random_state=0).fit_predict(
            x[labels == label]
        )
    return x, y


def with_flips(x: Any, y: Any, rows: int) -> tuple[Any, Any]:
    """The rows twice: first with some labels changed, and then with their true ones."""
    random = np.random.default_rng(0)
    classes = int(y.max()) + 1
    shifts = random.integers(1, classes, rows) * (random.random(rows) < FLIPPED_SHARE)
    return np.vstack([x[:rows]] * 2), np.concatenate([(y[:rows] + shifts) % classes, y[:rows]])


def queries() -> tuple[Any, Any]:
    """The training rows, and then those to test on."""
    import pandas as pd

    from bench.datasets import existing

    files = [existing(paths.SHARED_DATA / f"banking77{part}.csv.xz") for part in ("", ".t")]
    table = pd.concat(map(pd.read_csv, files), ignore_index=True)
    return table[["text"]], pd.factorize(table.category, sort=True)[0]


def query_words() -> tuple[Any, Any]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    x, y = queries()
    return TfidfVectorizer().fit(x.text[:-QUERIES_TO_TEST]).transform(x.text), y


def query_embeddings() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer.padding = None
    encoder = tokenizer.compile()
    session = onnxruntime.InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"))
    table, y = queries()
    rows = []
    for text in table.text:
        ids = np.array([encoder.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        rows.append(session.run(None, inputs)[0][0].mean(axis=0))
    x = np.array(rows)
    return x / np.linalg.norm(x, axis=1, keepdims=True), y
