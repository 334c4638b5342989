"""What `cmake --install` gives works on its own, away from the checkout."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.release_only

ROOT = Path(__file__).resolve().parent.parent
MANUAL = (ROOT / "docs" / "c.md").read_text()
EXAMPLE = re.search(r"```c\n(.*?)```", MANUAL, re.DOTALL)[1]
WARNINGS = "-Wall -Wextra -Wpedantic -Werror"


def shell(command, folder, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(program_path, tmp_path_factory):
    """Moved after it is installed, so that no file can rely on where it was put."""
    folder = tmp_path_factory.mktemp("installed")
    shell('cmake --install "$BUILD" --prefix "$PWD/first"', folder, BUILD=program_path.parent)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libsteadfit.a")).parent


def check_example(folder, program, linked_statically):
    peer = LogisticRegression(C=1 / (0.1 * 4), tol=1e-10)
    peer.fit([[0, 1], [1, 3], [2, 0], [3, 2]], [0, 0, 1, 1])
    weights = list(map(float, shell(program, folder).split()))
    assert weights == pytest.approx(peer.coef_[0], abs=3e-3)
    assert ("libsteadfit.so.0" not in shell(f"ldd {program}", folder)) == linked_statically
    check_blas_is_threaded_by_openmp(folder / program)


def check_blas_is_threaded_by_openmp(binary):
    blas = re.search(r"libopenblas\S* => (\S+)", shell('ldd "$FILE"', "/", FILE=binary))[1]
    assert re.search(r"libg?omp", shell('readelf --dynamic "$FILE"', "/", FILE=blas))


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11 -x c++"])
@pytest.mark.parametrize("static", [False, True])
def test_the_example_builds_through_pkg_config(libraries, tmp_path, compiler, static):
    (tmp_path / "example.c").write_text(EXAMPLE)
    command = re.findall(r"^cc (.*pkg-config.*)", MANUAL, re.MULTILINE)[static]
    run_path = "" if static else '-Wl,-rpath,"$LIBRARIES"'
    shell(
        f"{compiler} {WARNINGS} {command} {run_path}",
        tmp_path,
        PKG_CONFIG_PATH=libraries / "pkgconfig",
        LIBRARIES=libraries,
    )
    check_example(tmp_path, "./example", static)


@pytest.mark.parametrize(("language", "source"), [("C", "example.c"), ("CXX", "example.cpp")])
def test_the_example_builds_through_find_package(prefix, tmp_path, language, source):
    (tmp_path / source).write_text(EXAMPLE)
    documented = re.search(r"```cmake\n(.*?)```", MANUAL, re.DOTALL)[1]
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\n"
        f"project(example {language})\n"
        f"add_compile_options({WARNINGS})\n"
        f"{documented.replace('example.c', source)}"
        f"add_executable(static_example {source})\n"
        "target_link_libraries(static_example PRIVATE steadfit::static)\n"
    )
    shell("cmake -S . -B build && cmake --build build", tmp_path, CMAKE_PREFIX_PATH=prefix)
    check_example(tmp_path, "build/example", linked_statically=False)
    check_example(tmp_path, "build/static_example", linked_statically=True)


def test_the_program_and_the_files_agree_on_the_version(prefix, libraries):
    version = shell("pkg-config --modversion pkgconfig/steadfit.pc", libraries).strip()
    assert shell("bin/steadfit --version", prefix).startswith(f"steadfit {version} ")
    assert (libraries / "libsteadfit.so").resolve().name == f"libsteadfit.so.{version}"
    check_blas_is_threaded_by_openmp(prefix / "bin" / "steadfit")


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("bash", "bash-completion/completions/steadfit"),
        ("zsh", "zsh/site-functions/_steadfit"),
        ("fish", "fish/vendor_completions.d/steadfit.fish"),
    ],
)
def test_completions_are_where_the_shells_look(prefix, name, path):
    assert (prefix / "share" / path).read_text() == shell(
        f"bin/steadfit --completion {name}", prefix
    )


def test_nothing_else_is_installed(prefix, libraries):
    folders = {"bin", "include", "share", libraries.relative_to(prefix).parts[0]}
    assert {path.name for path in prefix.iterdir()} == folders


def test_the_shared_library_exports_the_header_and_no_more(prefix, libraries):
    header = (prefix / "include" / "steadfit.h").read_text()
    declared = set(re.findall(r"^STEADFIT_API [^(]*?(steadfit_\w+)\(", header, re.MULTILINE))
    exported = shell("nm --dynamic --defined-only --portability libsteadfit.so", libraries)
    assert {line.split()[0] for line in exported.splitlines()} == declared


def test_the_static_library_cannot_clash_with_a_callers_names(libraries):
    listed = shell("nm --extern-only --defined-only --portability libsteadfit.a", libraries)
    strong = re.findall(r"^(\S+) [BDRT] ", listed, re.MULTILINE)
    assert "steadfit_fit" in strong
    assert [name for name in strong if not name.startswith(("steadfit_", "sf_"))] == []


def test_the_manual_has_every_command_and_option(prefix):
    page = shell("groff -man -ww -Tascii -P-cbou -rLL=999n share/man/man1/steadfit.1 2>&1", prefix)
    assert "warning" not in page
    commands = re.findall(r"^  steadfit (\w+)", shell("bin/steadfit --help", prefix), re.MULTILINE)
    assert "fit" in commands
    words = " ".join(page.split())
    for command in commands:
        assert f"steadfit {command} " in words
        usage = shell(f"bin/steadfit {command} --help", prefix)
        entries = re.findall(r"^  (-.*(?:\n {3,}.*)*)", usage, re.MULTILINE)
        assert entries
        for entry in entries:
            assert " ".join(entry.split()) in words
