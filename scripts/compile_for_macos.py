"""Compiles every file of the library and the program for macOS on arm64, against Apple's headers.

Its argument is the wheel's toolchain, for the other libraries' headers. Nothing is linked or run.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import ziglang

ROOT = Path(__file__).resolve().parent.parent
ZIG = Path(ziglang.__file__).parent / "zig"
FLAGS = [
    *("-target", "aarch64-macos.13.3", "-O0", "-g0", "-fno-sanitize=all", "-fopenmp-simd"),
    *("-Wall", "-Werror", "-Iinclude", "-Isrc", "-Icli", "-Impi"),
    *("-DSF_LANES=2", "-DSF_SET=set", '-DSF_SET_NAME="set"', '-DMODULE_FOLDER="."'),
]
LANGUAGES = {
    ".c": ["cc", "-std=gnu17", "-include", "src/platform/darwin.h"],
    ".cpp": ["c++", "-std=c++17"],
}
LINUX_ONLY = ROOT / "cli" / "limits.c"


def compiles(headers: list[str], folder: Path, source: Path) -> bool:
    output = folder / "-".join(source.with_suffix(".o").parts[1:])
    flags = [*LANGUAGES[source.suffix], *FLAGS, *headers]
    done = subprocess.run([ZIG, *flags, "-c", source, "-o", output], cwd=ROOT, check=False)
    return done.returncode == 0


def main(toolchain: Path, folder: Path) -> bool:
    # GCC's other headers would take the place of Clang's.
    shutil.copy(next(toolchain.glob("lib/gcc/*/*/include/omp.h")), folder)
    headers = [
        f"-idirafter{toolchain}/include",
        f"-idirafter{folder}",
        "-D__malloc__(f)=__malloc__",
    ]
    files = {path for part in ("src", "cli") for path in (ROOT / part).rglob("*")}
    sources = [path for path in files - {LINUX_ONLY} if path.suffix in LANGUAGES]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(partial(compiles, headers, folder), sources)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(sys.argv[1]).resolve(), Path(scratch)))
