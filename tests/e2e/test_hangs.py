"""--hang-timeout. The probe's parts that end take three times the timeout."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from harness.probes import MPI_LIBRARIES
from insight_support import ranks_of
from support import await_true, collect, mpi_probe, need, on_cluster, run, start_piped, stat_fields

WATCH = "$L --oversubscribe --hang-timeout 0.5"
RAISES = """from mpi4py import MPI
if MPI.COMM_WORLD.rank == 1:
    raise ValueError("bad cell")
MPI.COMM_WORLD.Barrier()
"""


def probe(library="mpich4"):
    return mpi_probe(library, "mpi_time_probe.c")


def assert_hung(result, *patterns):
    assert result.status == 124, result
    for pattern in patterns:
        assert re.search(pattern, result.err), result.err


@pytest.mark.parametrize("library", MPI_LIBRARIES)
def test_a_deadlock_ends_with_its_place(library):
    result = run(f"{WATCH} -n 2 {probe(library)} receive receive")
    assert_hung(result, r"ranks 0-1 on \S+: in MPI_Recv", "deadlock", r"unmatched_receive \(mpi_time_probe.c:\d+\)")


@pytest.mark.parametrize(
    "parts, patterns",
    [
        ("sleep", [r"rank 2 on \S+: idle, outside MPI", r"ranks 0-1 on \S+: in MPI_Barrier", "forgotten_send"]),
        ("reduce", ["different collectives: rank 2 is in MPI_Allreduce"]),
        ("finalize receive", ["rank 2 has reached MPI_Finalize"]),
        ("probe probe_and_sleep", [r"ranks 0-2 on \S+: in a loop of MPI_Iprobe"]),
        ("stop", ["rank 2 is stopped"]),
    ],
)
def test_each_kind_of_hang_is_explained(parts, patterns):
    assert_hung(run(f"{WATCH} --wait=sleep -n 3 {probe('ompi4')} {parts}"), *patterns)


def test_ranks_in_a_pid_namespace_are_watched():
    need(os.geteuid() == 0, "a PID namespace needs root")
    assert_hung(run(f"{WATCH} -n 1 unshare --pid --kill-child --mount-proc {probe()} receive"), "in MPI_Recv")


def test_a_rank_that_never_calls_init_is_named():
    assert_hung(run(f"{WATCH} -n 1 {probe()} barrier : -n 1 sleep 1000"), "rank 1 has not called MPI_Init")


def test_a_python_exception_gets_its_remedy():
    need(run("/usr/bin/python3 -c 'import mpi4py'").status == 0, "python3-mpi4py is not installed")
    Path("solver.py").write_text(RAISES)
    assert_hung(run(f"{WATCH} -n 2 /usr/bin/python3 solver.py"), "rank 1 has reached MPI_Finalize", "-m mpi4py")


def test_the_report_has_the_hang():
    assert_hung(run(f"{WATCH} --report-json report.json -n 2 {probe()} sleep"), "rank 1 is missing")
    findings = json.loads(Path("report.json").read_text())["findings"]
    assert (findings[0]["kind"], findings[0]["ranks"]) == ("hang", [1])
    assert "imbalance" not in [finding["kind"] for finding in findings]


@pytest.mark.parametrize("parts", ["compute", "compute_and_probe", "child", "thread", "write", "exchange exchange"])
def test_work_is_no_hang(parts):
    result = run(f"{WATCH} -n 2 {probe()} {parts}")
    assert (result.status, result.err) == (0, "")


def test_a_stalled_reader_is_no_hang():
    result = run(f"{WATCH} -n 2 {probe()} print | (sleep 1.5; wc -l)")
    assert (result.status, result.out, result.err) == (0, "100000\n", "")


def test_ranks_that_all_sleep_outside_mpi_are_no_hang():
    assert run(f"{WATCH} -n 2 sleep 1.5").status == 0


@pytest.mark.parametrize("with_proxy", [False, True])
def test_a_suspended_job_is_no_hang(with_proxy):
    job = start_piped(f"exec {WATCH} -n 2 {probe()} compute")
    await_true(lambda: any((rank["mpi_seconds"] or 0) > 0.1 for rank in ranks_of(job)))
    pids = [rank["pid"] for rank in ranks_of(job)]
    pids += [int(stat_fields(pids[0])[1]), job.pid] if with_proxy else []
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    run("sleep 1.5")
    for pid in reversed(pids):
        os.kill(pid, signal.SIGCONT)
    result = collect(job)
    assert (result.status, result.err) == (0, "")


def test_ranks_that_cannot_be_watched_get_a_warning():
    result = run(f"{WATCH} -n 2 env -u LD_PRELOAD {probe()} compute")
    assert result.status == 0
    assert re.fullmatch(r"mpiexec: warning: --hang-timeout cannot take effect in rank \d on .*\n", result.err)


def test_work_on_one_host_is_no_hang_on_another():
    job = f"{WATCH} -hosts node1,node2 -n 2 {probe()}"
    result = on_cluster("--nodes 2", f"{job} compute && echo fine && {job} sleep")
    assert result.out.startswith("fine\n")  # UCX may add complaints as the job is stopped
    assert_hung(result, "rank 1 on node2: idle", "rank 0 on node1: in MPI_Barrier", "forgotten_send")


def test_a_parent_may_wait_for_the_ranks_that_it_spawned():
    result = run(f"{WATCH} -n 1 {probe('ompi4')} spawn")
    assert (result.status, result.err) == (0, "")
