"""Runs an exported model on a pandas frame. Each runtime returns the results as a frame."""

import ctypes
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_sqlite(query, frame, table="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql(table, database, index=False)
        return pd.read_sql(query, database)


def in_duckdb(query, frame):
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'America/St_Johns'")
        database.register("data", frame)
        return database.execute(query).df()


@contextmanager
def postgres_server():
    """Yields a runtime. The server listens only on a socket in a folder of its own."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    programs = programs or Path(shutil.which("initdb")).parent
    user = {"user": "nobody"} if os.getuid() == 0 else {}  # it refuses to run as root

    def run(program, *arguments, **options):
        done = subprocess.run(
            [programs / program, *arguments], capture_output=True, cwd="/", check=False, **options
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def in_postgres(query, frame):
        types = {"f": "double precision", "i": "bigint", "b": "boolean", "M": "timestamp"}
        columns = ", ".join(
            f"{quoted(name)} {types.get(cells.dtype.kind, 'text')}"
            + "tz" * hasattr(cells.dtype, "tz")
            for name, cells in frame.items()
        )
        script = (
            f"SET TimeZone = 'Asia/Kolkata'; CREATE TEMP TABLE data ({columns});\n"
            "COPY data FROM STDIN (FORMAT csv, NULL '\\N');\n"
            + frame.to_csv(index=False, header=False, na_rep="\\N")
            + f"\\.\n{query};"
        )
        options = ["-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1", "-U", "tester", "-h", folder]
        printed = run("psql", *options, "postgres", input=script.encode())
        return pd.read_csv(io.BytesIO(printed), dtype=str, keep_default_na=False, na_values="")

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, **user)
        data = f"--pgdata={folder}/data"
        run("initdb", data, "--no-sync", "-U", "tester", "-E", "UTF8", "--locale=C.UTF-8", **user)
        settings = f"-k {folder} -c listen_addresses= -c fsync=off"
        run("pg_ctl", "start", data, "-o", settings, "-l", f"{folder}/log", **user)
        try:
            yield in_postgres
        finally:
            run("pg_ctl", "stop", data, "-m", "immediate", **user)


def as_numbers(cells):
    if cells.dtype.kind == "M":
        cells = (pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return cells.to_numpy(np.float64)


def as_texts(cells):
    return [None if pd.isna(cell) else str(cell) for cell in cells]


def in_c(source, frame):
    """A model of arrays takes the frame's first columns."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC"]
        command = ["cc", *flags, "-xc", "-", "-o", f"{folder}/model.so", "-lm"]
        subprocess.run(command, input=source.encode("ascii"), check=True)
        model = ctypes.CDLL(f"{folder}/model.so")

    def names(kind):
        first = ctypes.pointer(ctypes.c_char_p.in_dll(model, f"model_{kind}"))
        count = next(k for k in range(10**6) if first[k] is None)
        return [name.decode() for name in first[:count]]

    model.model_class.restype = ctypes.c_char_p
    width = ctypes.c_long.in_dll(model, "model_width").value
    numbers = [as_numbers(frame[name]) for name in [*frame.columns[:width], *names("numbers")]]
    texts = [
        [None if text is None else text.encode() for text in as_texts(frame[name])]
        for name in names("texts")
    ]
    results = (ctypes.c_double * len(names("results")))()
    lines = []
    for row in range(len(frame)):
        is_finite = model.model_predict(
            (ctypes.c_double * len(numbers))(*(own[row] for own in numbers)),
            (ctypes.c_char_p * len(texts))(*(own[row] for own in texts)),
            results,
        )
        assert is_finite == np.isfinite(results).all()
        classes = [model.model_class(results, k) for k in range(len(results))]
        lines.append([a.decode() if a else b for a, b in zip(classes, results, strict=True)])
    return pd.DataFrame(lines, columns=names("results"))


def in_onnxruntime(content, frame):
    onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
    session = onnxruntime.InferenceSession(content)
    feeds = {}
    for source in session.get_inputs():
        if len(source.shape) == 2:
            feeds[source.name] = frame.iloc[:, : source.shape[1]].to_numpy(np.float64)
            continue
        cells = frame[source.name if source.name in frame else source.name.rstrip("_")]
        is_text = source.type == "tensor(string)"
        feeds[source.name] = (
            np.array([text or "" for text in as_texts(cells)], object)
            if is_text
            else as_numbers(cells)
        )
    names = [result.name for result in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, feeds), strict=True)))
