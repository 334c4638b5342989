"""Running the program under mpirun, on this machine alone."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from conftest import SANITIZER_OPTIONS

ENVIRONMENT = SANITIZER_OPTIONS | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # Shared memory and loopback only. Probing for networks would also slow each start.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Open MPI keeps memory until the end.
    "ASAN_OPTIONS": SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":detect_leaks=0",
}


class Ranks:
    """Like the `steadfit` fixture, with the number of ranks as the first argument."""

    def __init__(self, program):
        if not (program.path.parent / "steadfit-mpi.so").is_file() or not shutil.which("mpirun"):
            pytest.skip("needs Open MPI, and a build that found it")
        self.path = program.path
        self.folder = program.folder

    def launch(self, *words):
        """Starts mpirun with any command line."""
        return subprocess.Popen(
            ["mpirun", *map(str, words)],
            cwd=self.folder,
            env=os.environ | ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def start(self, count, *arguments):
        return self.launch("-n", count, self.path, *arguments)

    def finish(self, process, timeout=120):
        with process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.send_signal(signal.SIGTERM)  # mpirun then ends its ranks
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def run(self, count, *arguments, status=0):
        done = self.finish(self.start(count, *arguments))
        assert done.returncode == status, done.stderr
        return done

    def json(self, count, *arguments):
        return json.loads(self.run(count, *arguments, "--json").stdout)

    def refuses(self, count, *arguments, status=1):
        """The program's messages, without those of mpirun."""
        return messages(self.run(count, *arguments, status=status).stderr)


def messages(text):
    return [line for line in text.splitlines() if line.startswith("steadfit: ")]
