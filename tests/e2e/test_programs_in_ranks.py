"""A rank that starts another MPI program while it is inside MPI itself, as a worker calls system()."""

import shlex
from pathlib import Path

import pytest
from support import PREFIX, mpi_probe, need, run

L = "$L --oversubscribe"
ALONE = "size 1\nsum 0\nhosts 1\nstatus 0\n"


@pytest.fixture(autouse=True)
def plain_transports(monkeypatch):
    need((PREFIX / "lib/iolaus/iolaus-pmix").exists(), "built without OpenPMIx")
    monkeypatch.setenv("OMPI_MCA_pml", "ob1")
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")


def worker(parent, command):
    return f"{mpi_probe(parent)} system {shlex.quote(command)}"


@pytest.mark.parametrize(
    ("parent", "child"),
    [("mpich4", "ompi4"), ("mpich5", "ompi5"), ("ompi4", "mpich5"), ("ompi5", "mpich4"), ("ompi4", "impi")],
)
def test_a_program_of_the_other_library_runs_as_a_job_of_one(parent, child):
    result = run(f"{L} -n 2 {worker(parent, mpi_probe(child))}")
    assert (result.status, result.out) == (0, ALONE), result


@pytest.mark.parametrize(
    ("options", "parent", "child"),
    [
        ("env", "mpich4", "ompi4"),  # behind env, as behind a script, the rank's library is unknown
        ("env", "ompi4", "mpich4"),
        ("", "mpich4", "mpich4"),
        ("", "ompi4", "ompi4"),
        ("-pmi-port", "mpich4", "mpich4"),
    ],
)
def test_a_second_claim_to_a_rank_ends_the_job_with_a_remedy(options, parent, child):
    result = run(f"{L} -n 2 {options} {worker(parent, mpi_probe(child))}")
    assert result.status == 125, result
    assert "rank 1 on" in result.err and "second MPI program" in result.err and "mpiexec -n 1" in result.err


@pytest.mark.parametrize(("parent", "child"), [("mpich4", "mpich4"), ("ompi4", "ompi4"), ("ompi5", "mpich4")])
def test_the_remedy_works(parent, child):
    result = run(f"{L} -n 2 env {worker(parent, f'$L -n 1 {mpi_probe(child)}')}")
    assert (result.status, result.out) == (0, ALONE), result


def test_a_script_may_run_programs_of_both_libraries_in_turn():
    script = " && ".join(mpi_probe(library) for library in ("ompi4", "mpich4", "ompi4"))
    result = run(f"{L} -n 2 sh -c '{script}'")
    assert (result.status, result.out) == (0, "size 2\nsum 1\nhosts 1\n" * 3), result


def test_an_mpich_that_links_libpmix_is_still_offered_pmix():
    Path("empty.c").touch()
    Path("show.c").write_text('#include <stdlib.h>\nint main(void) { return !getenv("PMIX_RANK"); }\n')
    link = "gcc -shared empty.c -o libmpi.so.12 -Wl,--no-as-needed,-soname,libmpi.so.12 -lc"
    launch = f"LD_LIBRARY_PATH=$PWD {L} -n 1 ./show; echo $?"
    program = "gcc show.c -o show -Wl,--no-as-needed libmpi.so.12"
    assert run(f"{link}; {program}; {launch}; {link} $(pkg-config --libs pmix); {launch}").out == "1\n0\n"


def test_an_open_mpi_program_that_links_libpmi2_is_still_offered_pmi():
    Path("show.c").write_text('#include <stdlib.h>\nint main(void) { return !getenv("PMI_FD"); }\n')
    link = "mpicc.openmpi show.c -o show -Wl,--no-as-needed"
    launch = f"{L} -n 1 ./show; echo $?"
    assert run(f"{link}; {launch}; {link} -lpmi2; {launch}").out == "1\n0\n"


@pytest.mark.parametrize("library", ["ompi4", "ompi5"])
def test_a_program_without_a_launcher_may_call_mpiexec(library):
    result = run(worker(library, f"{L} -n 2 {mpi_probe(library)}"))
    assert (result.status, result.out) == (0, "size 2\nsum 1\nhosts 1\nstatus 0\n"), result
