"""Gives each test an empty directory and a known environment, and ends whatever it leaves running."""

import os
import signal

import pytest
from harness.processes import become_subreaper, end_descendants

pytest.register_assert_rewrite("support")
from support import PREFIX, build  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def environment():
    become_subreaper()
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):  # if ignored, launchers would inherit that
        signal.signal(number, signal.default_int_handler)
    for name in list(os.environ):
        if name.startswith(("SLURM_", "PBS_", "HYDRA_", "MPIEXEC_", "OMP_")):
            del os.environ[name]
    os.environ.update(L=f"{PREFIX}/bin/mpiexec", IOLAUS=f"{PREFIX}/bin/iolaus", EMIT=build("emit.c", "emit"))
    os.environ.update(UCX_TLS="self,sm,tcp", UCX_LOG_LEVEL="error")


@pytest.fixture(autouse=True)
def clean_slate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    end_descendants()
