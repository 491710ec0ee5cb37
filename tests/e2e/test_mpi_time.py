"""Time in MPI. The probe times its own calls, and the report must agree, however busy the machine is."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from harness.probes import MPI_LIBRARIES, PEERS
from insight_support import ranks_of
from support import TESTS, await_true, build, collect, mpi_probe, need, need_program, read_until, run, start_piped

REPORT = "$L --oversubscribe --report-json report.json"


def probe(library):
    return mpi_probe(library, "mpi_time_probe.c")


def report():
    return json.loads(Path("report.json").read_text())


def blamed(kind):
    return [finding["ranks"] for finding in report()["findings"] if finding["kind"] == kind]


@pytest.mark.parametrize("library", MPI_LIBRARIES)
def test_the_slow_rank_behind_a_reduction_is_named(library):
    result = run(f"{REPORT} -n 2 {probe(library)} heavy light")
    waiting = report()["ranks"][0]
    assert waiting["mpi_seconds"] == pytest.approx(result.figure("waited_0"), abs=0.15 * waiting["wall_seconds"])
    assert waiting["mpi_calls"][0]["name"] == "MPI_Allreduce"
    assert 0 < waiting["init_seconds"] < waiting["wall_seconds"] - waiting["mpi_seconds"]
    assert blamed("imbalance") == [[1]]


def test_even_work_is_not_blamed_on_a_shared_cpu():
    assert run(f"{REPORT} -bind-to user:0,0,1 -n 3 {probe('mpich4')} heavy heavy").status == 0
    assert not blamed("imbalance")


@pytest.mark.parametrize("mode, polling", [("auto", [[0]]), ("sleep", [])])
def test_sleeping_is_advised_only_where_it_is_off(mode, polling):
    result = run(f"{REPORT} --report --wait={mode} -n 2 {probe('mpich4')} compute")
    assert blamed("polling") == polling and blamed("imbalance") == [[1]]
    assert ("--wait=sleep" in result.err) == bool(polling)
    assert re.search(r"MPI took \d+% of the ranks' time: MPI_Barrier \d+%.*\nThe start took", result.err)


def top_shows_rank_1_in(call, command):
    job = start_piped(f"exec {REPORT} -n 2 {command}", stdin=subprocess.PIPE)
    read_until(job.stdout, "pid")
    await_true(lambda: ranks_of(job)[1]["mpi_seconds"] > 0.1)
    view = run(f"$IOLAUS top -n 1 -d 0.1 {job.pid}").out
    assert re.search(rf"^ +1 .* (9\d|100)% +{call} ", view, re.M), view
    assert collect(job).status == 0
    assert report()["ranks"][1]["mpi_calls"][0]["name"] == call


@pytest.mark.parametrize("compiler", ["mpif90.mpich", "mpif90.openmpi"])
@pytest.mark.parametrize("binding", ["HEADER", "F08"])
def test_fortran_is_measured(compiler, binding):
    need_program("gfortran")
    need_program(compiler)
    program = build("wait_probe.F90", f"wait_probe.{binding}.{compiler}", f"{compiler} -D{binding}")
    top_shows_rank_1_in("MPI_Bcast", f"{program} bcast")


@pytest.mark.parametrize("library", ["mpich5", "mvapich", "impi", "ompi5"])
def test_fortran_of_the_other_libraries_is_measured(library):
    need_program("gfortran")
    *environment, _ = probe(library).split()
    prefix, bindings = PEERS / library, "mpi_mpifh" if library == "ompi5" else "mpifort"
    headers = next(Path("/usr/include").glob("*/mpich")) if library == "impi" else prefix / "include"
    flags = f"-L{prefix}/lib -l{bindings} -lmpi -Wl,-rpath,{prefix}/lib,--allow-shlib-undefined,--disable-new-dtags"
    program = build("wait_probe.F90", f"wait_probe.HEADER.{library}", f"gfortran -w -I{headers}", flags)
    top_shows_rank_1_in("MPI_Bcast", f"{' '.join(environment)} {program} bcast")


def test_python_is_measured():
    need(run("/usr/bin/python3 -c 'import mpi4py'").status == 0, "python3-mpi4py is not installed")
    top_shows_rank_1_in("MPI_Wait", f"/usr/bin/python3 {TESTS}/probes/wait_probe.py wait")


def test_a_rank_that_cannot_be_measured_is_unknown_and_the_report_says_why():
    program = mpi_probe("mpich4")
    result = run(f"{REPORT} --report -n 1 {program} ring : -n 1 env -u LD_PRELOAD {program} ring")
    measured, unmeasured = report()["ranks"]
    assert result.figure("size") == 2 and "warning" not in result.err
    assert measured["mpi_seconds"] is not None and unmeasured["mpi_seconds"] is unmeasured["init_seconds"] is None
    assert f"Time in MPI is unknown for rank 1: {unmeasured['mpi_unknown_reason']}" in result.err


def test_a_program_without_mpi_has_no_such_figures():
    result = run(f"{REPORT} --report -n 1 true")
    assert "MPI" not in result.err and report()["ranks"][0]["mpi_seconds"] is None


def test_spawned_ranks_are_measured():
    assert run(f"{REPORT} -n 1 {mpi_probe('ompi4')} spawn").status == 0
    assert {rank["job"] for rank in report()["ranks"] if rank["init_seconds"]} == {0, 1}


def test_an_mpi_3_library_does_not_seem_to_have_the_functions_of_mpi_4():
    result = run(f"{REPORT} -n 1 {mpi_probe('ompi4', 'weak_probe.c')}")
    assert (result.figure("send_c"), result.figure("barrier")) == (0, 1)


def test_measuring_sets_no_variable_of_an_mpi_library():
    assert not re.search("YIELD|THROTTLE|SPIN_COUNT", run(f"{REPORT} -n 1 env").out, re.I)
