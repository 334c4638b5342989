"""Writes the sdist, and a self-contained wheel that is built from it, into the given folder.

The bundled libraries' licences are taken from Debian's or Ubuntu's packages.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPILED_IN = {"libfast-float-dev", "libxxhash-dev"}  # headers alone, which auditwheel cannot see

# auditwheel's own launcher looks only in the default site-packages, so --user would break it.
LAUNCHER = """\
#!python
import os
import sys
from importlib.util import find_spec

packages = os.path.dirname(os.path.dirname(find_spec("steadfit").origin))
os.execv(os.path.join(packages, "steadfit.scripts", "steadfit"), sys.argv)
"""


def run(module: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def packages_with(library: Path) -> set[str]:
    """auditwheel adds a hash to the name of each library that it bundles."""
    original = re.sub(r"-[0-9a-f]{8}\.", ".", library.name, count=1)
    owners = subprocess.check_output(["dpkg-query", "--search", f"*/{original}"], text=True)
    return {line.split(":")[0] for line in owners.splitlines()}


def add_licences(tree: Path) -> None:
    folder = only(tree, "*.dist-info") / "licenses" / "bundled"
    folder.mkdir()
    for package in COMPILED_IN.union(*map(packages_with, (tree / "steadfit.libs").iterdir())):
        notice = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / f"{package}.txt").write_text(notice)
        # Debian's notices point to the long licences, and do not repeat them.
        for cited in map(Path, re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice)):
            if cited.is_file():
                shutil.copy(cited, folder)


def main(folder: Path) -> None:
    work = folder / "work"
    shutil.rmtree(work, ignore_errors=True)
    run("build", "--sdist", "--no-isolation", "--outdir", work, ROOT)
    sdist = only(work, "*.tar.gz")
    subprocess.run(["tar", "--extract", "--file", sdist, "--directory", work], check=True)
    source = work / sdist.name.removesuffix(".tar.gz")
    # Laid out like the checkout's own build, so that a compiler cache serves both.
    run("build", "--wheel", "--no-isolation", "-Cbuild-dir=build", "--outdir", work, source)

    repaired = work / "repaired"
    run("auditwheel", "repair", "-z", "0", "--wheel-dir", repaired, only(work, "*.whl"))
    run("wheel", "unpack", "--dest", repaired, only(repaired, "*.whl"))
    tree = repaired / source.name
    add_licences(tree)
    only(tree, "*.data/scripts/steadfit").write_text(LAUNCHER)
    run("wheel", "pack", "--dest-dir", folder, tree)
    shutil.copy(sdist, folder)
    shutil.rmtree(work)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
