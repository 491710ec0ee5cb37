"""Python's frames in stacks, which come from py-spy."""

import re
from pathlib import Path

import pytest
from support import PEERS, await_true, need, read_until, run, start_piped

PY_SPY = PEERS / "py-spy/bin"
SLEEPER = """import threading, time
def side(): time.sleep(600)
def main():
    threading.Thread(target=side).start()
    print("up", flush=True)
    time.sleep(600)
main()
"""
RAISES = """from mpi4py import MPI
def solve_step():
    if MPI.COMM_WORLD.rank == 1: raise ValueError("bad cell")
    MPI.COMM_WORLD.Barrier()
solve_step()
"""


@pytest.fixture(autouse=True)
def py_spy():
    need((PY_SPY / "py-spy").exists(), "py-spy is not installed; ./dev setup test installs it")


def await_stacks(job, pattern):
    found = []
    await_true(lambda: found.append(run(f"$IOLAUS stacks {job.pid}").out) or re.search(pattern, found[-1], re.S))
    return found[-1]


def start_sleepers(path, wrapper=""):
    Path("sleeper.py").write_text(SLEEPER)
    job = start_piped(f"PATH={path} exec $L --oversubscribe -n 2 {wrapper} /usr/bin/python3 sleeper.py")
    read_until(job.stdout, "up", 2)
    return job


def test_python_frames_replace_the_interpreters():
    job = start_sleepers(f"{PY_SPY}:$PATH")
    text = await_stacks(
        job, r"ranks 0-1 [^\n]*:\n[^\n]*libc[^\n]*\n    main \(sleeper.py:6\)\n    <module> \(sleeper.py:7\)\n\n"
    )
    assert "PyEval" not in text and "py-spy" not in text
    await_stacks(job, r"ranks 0-1 on \S+, in another thread.*side \(sleeper.py:2\)")


def test_py_spy_is_found_on_the_path_that_a_wrapper_set():
    await_stacks(start_sleepers("/usr/bin", f"env PATH={PY_SPY}"), r"main \(sleeper.py:6\)")


def test_without_py_spy_one_notice_says_how_to_get_it():
    text = await_stacks(start_sleepers("/usr/bin"), "_PyEval_EvalFrameDefault")
    assert text.count("py-spy") == 1 and "conda-forge" in text


@pytest.mark.parametrize(
    ("script", "reason"), [("exec sleep 600", "gave no answer"), ("echo Permission denied >&2", "Permission denied")]
)
def test_a_py_spy_that_fails_leaves_the_native_frames(script, reason):
    Path("py-spy").write_text(f"#!/bin/sh\n{script}\n")
    Path("py-spy").chmod(0o755)
    text = await_stacks(start_sleepers("$PWD:/usr/bin"), "_PyEval_EvalFrameDefault")
    assert text.count(reason) == 1


def test_a_finalizing_interpreter_keeps_its_native_frames():
    Path("solver.py").write_text(RAISES)
    job = start_piped(f"PATH={PY_SPY}:$PATH exec $L --oversubscribe --wait=sleep -n 2 /usr/bin/python3 solver.py")
    read_until(job.stderr, "bad cell")
    text = await_stacks(job, r"MPI_Barrier\n    solve_step \(solver.py:4\)\n.*inalize\n.*Py_RunMain")
    assert "py-spy" not in text
