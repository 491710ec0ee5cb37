"""Real programs of the libraries that speak PMI-1 and PMI-2."""

import socket
from pathlib import Path

import pytest
from support import mpi_probe, on_cluster, run

LIBRARIES = ["mpich4", "mpich5", "mvapich", "impi"]
# Debian's MPICH 4.0.2 cannot spawn, and may hang in MPI_Finalize across hosts, under any launcher.
RECENT = LIBRARIES[1:]
PMI2 = "MPIR_CVAR_PMI_VERSION=2"


def dynamic(library):
    return mpi_probe(library, "mpi_dynamic.c")


def children(result):
    return [line for line in result.sorted_lines() if line.startswith("child ")]


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_ring_on_one_host(library):
    result = run(f"$L -n 2 {mpi_probe(library)} ring")
    assert (result.status, result.out) == (0, "size 2\nsum 1\nhosts 1\n"), result


def test_an_uneven_wrapped_layout_reaches_every_library():
    commands = [*map(dynamic, RECENT), f"env {PMI2} {dynamic('mvapich')}"]
    script = " && ".join(f"$L -hosts node1,node2:2 -n 5 {command} neighbours" for command in commands)
    result = on_cluster("--nodes 2", script)
    assert (result.status, result.out) == (0, "size 5\nfirst 0,1,1,0,1\n" * len(commands)), result


@pytest.mark.parametrize(("library", "setting"), [*((library, "") for library in LIBRARIES), ("mvapich", PMI2)])
def test_abort(library, setting):
    result = run(f"{setting} $L -n 2 {mpi_probe(library)} abort 42")
    assert result.status == 42 and "rank 1" in result.err, result


@pytest.mark.parametrize("library", LIBRARIES)
def test_universe_size(library):
    result = run(f"$L -usize 7 -n 1 {dynamic(library)} universe")
    assert (result.figure("size"), result.figure("universe")) == (1, 7)


@pytest.mark.parametrize(
    ("transport", "libraries"), [("", ["mpich5", "mpich5", "mvapich", "mvapich"]), ("-pmi-port", LIBRARIES)]
)
def test_programs_in_turn(transport, libraries):
    script = " && ".join(f"{mpi_probe(library)} ring" for library in libraries)
    result = run(f"$L {transport} -n 2 sh -c '{script}'")
    assert (result.status, result.out) == (0, "size 2\nsum 1\nhosts 1\n" * 4), result


def test_a_library_that_shuts_its_socket_down_gets_a_remedy():
    ring = f"{mpi_probe('mpich4')} ring"
    result = run(f"$L -n 2 sh -c '{ring} && {ring}'")
    assert (result.status, result.out.count("size 2")) == (141, 1) and "use -pmi-port" in result.err, result


@pytest.mark.parametrize("library", ["mpich5", "mvapich"])
def test_two_sessions_in_turn(library):
    result = run(f"$L -n 2 {dynamic(library)} sessions")
    assert (result.status, result.out) == (0, "size 2\n" * 4), result


@pytest.mark.parametrize("library", LIBRARIES)
def test_publish_within_a_job(library):
    result = run(f"$L -n 2 {dynamic(library)} publish")
    assert (result.figure("size"), result.figure("found")) == (2, 1)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_survivor_is_told_of_a_death(library):
    result = run(f"$L -disable-auto-cleanup -n 2 {dynamic(library)} survive")
    assert (result.status, result.sorted_lines()) == (137, ["size 2", "told 1"]), result


def test_killed_ranks_leave_no_shared_memory():
    script = f"$L -hosts node1:2 {dynamic('mpich5')} survive; echo $?; cluster on node1 ls /dev/shm"
    assert on_cluster("--nodes 1", script).out == "size 2\n137\n"


@pytest.mark.parametrize(("library", "setting"), [*((library, "") for library in RECENT), ("mvapich", PMI2)])
def test_spawn_multiple(library, setting):
    Path("elsewhere").mkdir()
    result = run(f"{setting} $L -n 1 {dynamic(library)} spawn wdir elsewhere")
    assert (result.figure("size"), result.figure("children")) == (1, 3)
    host = socket.gethostname()
    assert children(result) == [
        f"child 0 of 3, app 0, [a b=c] in {Path.cwd().name} on {host}",
        f"child 1 of 3, app 1, [-] in elsewhere on {host}",
        f"child 2 of 3, app 1, [-] in elsewhere on {host}",
    ]


def test_spawn_on_a_named_host():
    result = on_cluster("--nodes 2", f"$L -hosts node1:2 -n 1 {dynamic('mpich5')} spawn host node2")
    assert (result.figure("size"), result.figure("children")) == (1, 3)
    assert [line.split()[-1] for line in children(result)] == ["node1", "node2", "node2"]


@pytest.mark.parametrize("library", RECENT)
def test_a_spawn_that_cannot_start_is_reported_to_its_parent(library):
    result = run(f"$L -n 1 {dynamic(library)} spawn_absent")
    assert (result.figure("size"), result.figure("failed")) == (1, 1)
    assert "absent" in result.err


def test_a_spawn_is_refused_where_it_would_oversubscribe():
    result = run(f"taskset -c 0 $L --oversubscribe=refuse -n 1 {dynamic('mpich5')} spawn")
    assert (result.figure("size"), result.figure("failed")) == (1, 1)
    assert "oversubscribed" in result.err


@pytest.mark.parametrize("library", ["mpich5", "mvapich"])
def test_a_singleton_spawns(library):
    result = run(f"PATH=$(dirname $L):$PATH {dynamic(library)} spawn")
    assert (result.figure("size"), result.figure("children"), len(children(result))) == (1, 3, 3)
