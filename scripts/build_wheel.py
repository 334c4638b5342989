"""Writes the sdist, and a self-contained wheel that is built from it.

Usage: build_wheel.py TOOLCHAIN FOLDER, where `make wheel` has created TOOLCHAIN.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLATFORM = "manylinux_2_28_x86_64"

# Headers and archives, which auditwheel cannot see.
COMPILED_IN = {"fast_float", "libarchive", "libgfortran5", "libstdcxx", "openblas", "xxhash"}

# auditwheel's own launcher looks only in the default site-packages, so --user would break it.
LAUNCHER = """\
#!python
import os
import sys
from importlib.util import find_spec

packages = os.path.dirname(os.path.dirname(find_spec("steadfit").origin))
os.execv(os.path.join(packages, "steadfit.scripts", "steadfit"), sys.argv)
"""


@dataclass
class Package:
    name: str
    licence: str
    notices: list[Path]


def run(module: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def bundled_packages(toolchain: Path, tree: Path) -> list[Package]:
    # auditwheel adds a hash to the name of each library that it bundles.
    libraries = {
        "lib/" + re.sub(r"-[0-9a-f]{8}\.", ".", path.name, count=1)
        for path in (tree / "steadfit.libs").iterdir()
    }
    packages = []
    for path in sorted((toolchain / "conda-meta").glob("*.json")):
        record = json.loads(path.read_text())
        if record["name"] in COMPILED_IN or libraries.intersection(record["files"]):
            notices = Path(record["extracted_package_dir"])
            found = [*notices.glob("info/licenses/**/*"), *notices.glob("share/licenses/**/*")]
            packages.append(Package(record["name"], record["license"], found))
    return packages


def add_licences(packages: list[Package], metadata: Path) -> None:
    """Copies their notices, and names those and their licences in the metadata."""
    licences = metadata.parent / "licenses"
    fields = [
        "License-Expression: " + " AND ".join(sorted({"MIT", *(p.licence for p in packages)}))
    ]
    for package in packages:
        texts = [path.read_bytes() for path in sorted(package.notices) if path.is_file()]
        if not texts:
            sys.exit(f"{package.name} has no notice of its licence")
        name = f"bundled/{package.name}.txt"
        (licences / name).parent.mkdir(exist_ok=True)
        (licences / name).write_bytes(b"\n\n".join(texts))
        fields.append(f"License-File: {name}")
    metadata.write_text(
        metadata.read_text().replace("License-Expression: MIT", "\n".join(fields), 1)
    )


def main(toolchain: Path, folder: Path) -> None:
    work = folder / "work"
    shutil.rmtree(work, ignore_errors=True)
    run("build", "--sdist", "--no-isolation", "--outdir", work, ROOT)
    sdist = only(work, "*.tar.gz")
    subprocess.run(["tar", "--extract", "--file", sdist, "--directory", work], check=True)
    source = work / sdist.name.removesuffix(".tar.gz")
    os.environ["STEADFIT_TOOLCHAIN"] = str(toolchain)
    settings = ["-Cbuild-dir=build", f"-Ccmake.toolchain-file={source}/cmake/wheel.cmake"]
    run("build", "--wheel", "--no-isolation", *settings, "--outdir", work, source)

    repaired = work / "repaired"
    os.environ["AUDITWHEEL_LD_LIBRARY_PATH"] = f"{source}/build:{toolchain}/lib"
    repair = ["repair", "--plat", PLATFORM, "--only-plat", "--strip", "-z", "0"]
    run("auditwheel", *repair, "--wheel-dir", repaired, only(work, "*.whl"))
    run("wheel", "unpack", "--dest", repaired, only(repaired, "*.whl"))
    tree = repaired / source.name
    add_licences(bundled_packages(toolchain, tree), only(tree, "*.dist-info/METADATA"))
    only(tree, "*.data/scripts/steadfit").write_text(LAUNCHER)
    run("wheel", "pack", "--dest-dir", folder, tree)
    shutil.copy(sdist, folder)
    shutil.rmtree(work)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
