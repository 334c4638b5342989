"""Every output is written whole, for the same people, or is refused before the work."""

import os
import shlex
import signal
import struct
import subprocess

import pytest
from conftest import Program

ROWS = "+1 1:1 2:0.5\n-1 1:-1 2:2\n+1 1:2\n-1 2:1\n+1 1:0.5 2:1\n-1 1:0.2\n"
AUDIT = ("audit", "data", "--lambda", 0.1, "--full=false")
FIT = ("fit", "data", "--lambda", 0.1)

# Each command line lacks only the output's name.
OUTPUTS = {
    "model": (*FIT, "-o"),
    "audited model": (*AUDIT, "-o"),
    "page": (*AUDIT, "--html"),
    "rows": (*AUDIT, "--rows"),
    "coefficients": (*AUDIT, "--coefficients"),
    "path": ("path", "data", "--path-check", "none", "--path-points", 3, "-o"),
    "cache": ("convert", "data", "-o"),
    "checkpoint": (
        *FIT,
        "--solver=sgd",
        "--keep-checkpoint",
        "--checkpoint-every=0",
        "--checkpoint",
    ),
}
RENAMED_ONLY = ("cache", "checkpoint")
each_output = pytest.mark.parametrize("output", OUTPUTS)
each_result = pytest.mark.parametrize("output", [name for name in OUTPUTS if name != "checkpoint"])

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
UNPRIVILEGED = "unshare --user --map-user=1000 --map-group=1000"


@pytest.fixture(autouse=True)
def data(tmp_path):
    (tmp_path / "data").write_text(ROWS)


@pytest.fixture
def old(steadfit, tmp_path, output):
    """An output that exists, alone in its folder. Its content is not what a run would write."""
    path = tmp_path / "out" / "old"
    path.parent.mkdir()
    if output == "checkpoint":
        steadfit.run(*OUTPUTS[output], path)
    else:
        path.write_text("old\n" * 100_000)
    yield path
    assert list(path.parent.iterdir()) == [path]


def expect_new(steadfit, output, path):
    content = path.read_bytes()
    assert b"old\nold\n" not in content
    if output == "page":  # it has its name and times
        assert content.endswith(b"</html>\n")
    else:
        steadfit.run(*OUTPUTS[output], "fresh")
        assert content == (steadfit.folder / "fresh").read_bytes()


def within(steadfit, namespace, setup="true"):
    """The program, started in a namespace of its own after a shell has set that up."""
    words = [*namespace.split(), "sh", "-c"]
    if subprocess.run([*words, setup], cwd=steadfit.folder, check=False).returncode != 0:
        pytest.skip("needs user namespaces")
    script = steadfit.folder / "within"
    command = shlex.join([*words, f'{setup} && exec "$0" "$@"', str(steadfit.path)])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o700)
    return Program(script, steadfit.folder)


def with_mounts(steadfit, setup):
    return within(steadfit, "unshare --map-root-user --mount", setup)


def expect_early_refusal(program, output, path, cause):
    """Reading would have failed first."""
    (program.folder / "data").write_text("+1 1:x\n")
    message = program.refuses(*OUTPUTS[output], path)
    assert str(path) in message
    assert cause in message


def expect_copy_or_refusal(steadfit, program, output, old, cause):
    before = old.read_bytes()
    if output in RENAMED_ONLY:
        expect_early_refusal(program, output, old, cause)
        assert old.read_bytes() == before
    else:
        program.run(*OUTPUTS[output], old)
        expect_new(steadfit, output, old)


def share_with_one_user(path, attribute):
    """user::rw- user:4242:r-- group::--- mask::r-- other::---"""
    anyone = 0xFFFFFFFF
    entries = [(1, 6, anyone), (2, 4, 4242), (4, 0, anyone), (16, 4, anyone), (32, 0, anyone)]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, attribute, value)
        os.setxattr(path, "user.project", b"trial")
    except OSError:
        pytest.skip("needs ACLs and extended attributes")


def access_of(path):
    facts = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return facts.st_mode, facts.st_uid, facts.st_gid, attributes


@each_result
@pytest.mark.parametrize("holder", ["file", "folder"])
def test_the_same_people_may_use_the_new_file(steadfit, output, old, holder):
    old.chmod(0o640)
    share_with_one_user(*((old, ACL) if holder == "file" else (old.parent, DEFAULT_ACL)))
    before = access_of(old)
    with old.open("rb") as held:
        steadfit.run(*OUTPUTS[output], old)
        assert os.fstat(held.fileno()).st_nlink == 0
    assert access_of(old) == before
    expect_new(steadfit, output, old)


@each_output
@pytest.mark.parametrize("stranger", ["acl", "group"])
def test_rights_that_cannot_be_given_to_a_new_file(steadfit, output, old, stranger):
    old.chmod(0o640)
    if stranger == "acl":
        share_with_one_user(old, ACL)
    elif os.geteuid() == 0:
        os.chown(old, -1, 4242)
    else:
        pytest.skip("only root can give a file to a strange group")
    before = access_of(old)
    expect_copy_or_refusal(steadfit, within(steadfit, UNPRIVILEGED), output, old, "group or ACL")
    assert access_of(old) == before


@each_output
def test_a_mounted_file(steadfit, output, old):
    program = with_mounts(steadfit, "mount --bind out/old out/old")
    expect_copy_or_refusal(steadfit, program, output, old, "mount point")


@each_output
def test_a_file_in_a_read_only_folder(steadfit, output, old):
    old.parent.chmod(0o500)
    expect_copy_or_refusal(steadfit, within(steadfit, UNPRIVILEGED), output, old, "its folder")
    old.parent.chmod(0o700)


@each_output
def test_what_cannot_be_written_is_refused_before_the_work(steadfit, tmp_path, output, old):
    expect_early_refusal(steadfit, output, "absent/new", "No such file")
    expect_early_refusal(steadfit, output, "n" * 300, "too long")
    (tmp_path / "link").symlink_to("absent/new")
    expect_early_refusal(steadfit, output, "link", "No such file")
    if output not in RENAMED_ONLY:
        expect_early_refusal(steadfit, output, "out", "Is a directory")
    old.chmod(0o400)
    expect_early_refusal(within(steadfit, UNPRIVILEGED), output, old, "Permission denied")
    read_only = with_mounts(steadfit, "mount -t tmpfs -o ro none out")
    expect_early_refusal(read_only, output, "out/new", "Read-only")
    full = with_mounts(steadfit, "mount -t tmpfs -o size=4k none out && echo > out/filler")
    expect_early_refusal(full, output, "out/new", "No space")


def test_a_mounted_file_on_a_full_disk_is_left_as_it_was(steadfit, tmp_path):
    script = (
        "mkdir disk && touch page && mount -t tmpfs -o size=8k none disk && echo old > disk/page"
        ' && mount --bind disk/page page && ! "$0" "$@" --html page --rows rows >log; cat page'
    )
    with_mounts(steadfit, "true")
    shell = Program("unshare", tmp_path)
    result = shell.run("--map-root-user", "--mount", "sh", "-c", script, steadfit.path, *AUDIT)
    assert "cannot write page: No space" in result.stderr
    assert result.stdout == "old\n"
    assert not (tmp_path / "rows").exists()


def test_a_closed_standard_output_is_refused_before_the_work(steadfit):
    message = steadfit.refuses("predict", "absent", "data", preexec_fn=lambda: os.close(1))
    assert "standard output" in message


@each_result
def test_a_report_that_is_lost_replaces_nothing(steadfit, output, old):
    before = old.read_bytes()
    with open("/dev/full", "w") as full:
        assert "No space" in steadfit.refuses(*OUTPUTS[output], old, stdout=full)
    assert old.read_bytes() == before


AUDIT_FILES = {"--html": "page", "--rows": "rows", "--coefficients": "coefficients", "-o": "model"}


def audit_over_old_files(folder, flag, path):
    """The arguments of an audit with every output, and the files that the other flags name."""
    files = {other: folder / AUDIT_FILES[other] for other in AUDIT_FILES if other != flag}
    for file in files.values():
        file.write_text("old\nold\n")
    return (*AUDIT, flag, path, *(word for pair in files.items() for word in pair)), files.values()


def expect_untouched(folder, files):
    assert {file.read_text() for file in files} == {"old\nold\n"}
    assert not list(folder.glob(".steadfit*"))


@pytest.mark.parametrize("flag", AUDIT_FILES)
def test_an_audit_that_fails_at_one_file_replaces_none(steadfit, tmp_path, flag):
    arguments, files = audit_over_old_files(tmp_path, flag, "/dev/full")
    assert "cannot write /dev/full" in steadfit.refuses(*arguments)
    expect_untouched(tmp_path, files)


def test_an_audit_that_is_interrupted_while_it_writes_replaces_none(steadfit, tmp_path):
    (tmp_path / "data").write_text(ROWS * 1000)  # its rows are more than a pipe holds
    os.mkfifo(tmp_path / "pipe")
    arguments, files = audit_over_old_files(tmp_path, "--rows", "pipe")
    with steadfit.start(*arguments) as audit, (tmp_path / "pipe").open() as pipe:
        audit.send_signal(signal.SIGINT)
        pipe.read()
        assert audit.wait(timeout=20) == -signal.SIGINT
    expect_untouched(tmp_path, files)


@pytest.mark.parametrize("flag", AUDIT_FILES)
@pytest.mark.parametrize("is_standard", [True, False])
def test_a_closed_pipe_loses_no_other_output(steadfit, tmp_path, flag, is_standard):
    reader, writer = os.pipe()
    os.close(reader)
    path = "/dev/stdout" if is_standard else f"/dev/fd/{writer}"
    arguments, files = audit_over_old_files(tmp_path, flag, path)
    streams = {"stdout": writer} if is_standard else {"pass_fds": [writer]}
    message = steadfit.run(*arguments, **streams).stderr
    os.close(writer)
    assert message == "" if is_standard else f"{path} closed it" in message
    for file in files:
        expect_new(steadfit, file.name.replace("model", "audited model"), file)
