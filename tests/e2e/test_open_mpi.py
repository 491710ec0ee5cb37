"""Open MPI 4 and 5 and mpi4py, which start through PMIx."""

import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from support import (
    PEERS,
    PREFIX,
    await_true,
    collect,
    descendants,
    mpi_probe,
    named,
    need,
    on_cluster,
    read_until,
    run,
    start_piped,
)

L = "$L --oversubscribe"
both = pytest.mark.parametrize("library", ["ompi4", "ompi5"])


@pytest.fixture(autouse=True)
def plain_transports(monkeypatch):
    need((PREFIX / "lib/iolaus/iolaus-pmix").exists(), "built without OpenPMIx")
    monkeypatch.setenv("OMPI_MCA_pml", "ob1")  # looking for network cards would take most of the time
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")


@pytest.fixture
def tcp_on_loopback(monkeypatch):
    """Ranks of different jobs share no memory."""
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader,tcp")
    monkeypatch.setenv("OMPI_MCA_btl_tcp_if_include", "lo")


def across(nodes, script):
    return on_cluster(f"--nodes {nodes}", f"set -e; export OMPI_MCA_btl=self,vader,tcp; {script}")


def special_probe(library):
    return mpi_probe(library, "open_mpi_probe.c")


@both
def test_two_programs_in_turn(library):
    result = run(f"{L} -n 4 sh -c '{mpi_probe(library)} ring && {mpi_probe(library)} ring'")
    assert (result.status, result.out, result.err) == (0, "size 4\nsum 6\nhosts 1\n" * 2, "")


def test_open_mpi_3_which_speaks_pmix_2():
    result = run(f"{L} -n 2 {mpi_probe('ompi3')} ring")
    assert (result.status, result.out, result.err) == (0, "size 2\nsum 1\nhosts 1\n", "")


@both
def test_application_numbers_and_universe(library):
    facts = f"{special_probe(library)} facts"
    result = run(f"{L} -usize 7 -n 1 {facts} : -n 2 {facts}")
    assert result.sorted_lines() == ["0/3 app=0 universe=7", "1/3 app=1 universe=7", "2/3 app=1 universe=7"]


@both
def test_abort(library):
    result = run(f"{L} -n 2 {mpi_probe(library)} abort 42")
    assert result.status == 42 and "mpiexec: rank 1" in result.err
    assert result.err.count("\nMPI_ABORT was invoked") == 1  # The closing message may quote it.


@both
def test_a_missing_finalize(library):
    result = run(f"{L} -n 2 {mpi_probe(library)} quit 0")
    assert result.status == 1 and "MPI_Finalize" in result.err


@both
def test_a_failed_spawn_reaches_the_parent(library):
    assert "failed 1" in run(f"{L} -n 1 {special_probe(library)} spawn-nothing").out


@both
def test_across_hosts(library):
    common, special = mpi_probe(library), special_probe(library)
    result = across(
        3,
        f"""
        {L} -hosts node1:2,node2 -n 5 {common} ring
        OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 {L} -hosts node1,node2 {common} ring
        {L} -hosts head,node1 {common} publish
        {L} -hosts node1,node2 -n 3 {special} connect
        {L} -hosts node1,node2 -n 2 {special} spawn node3 | sort""",
    )
    assert result.status == 0, result
    assert result.out.splitlines() == [
        *("size 5", "sum 10", "hosts 2"),
        *("size 2", "sum 1", "hosts 2"),
        "found 1",
        *("size 3", "connected 1"),
        "child 0/2 app=0 'a' parents=2",
        "child 1/2 app=1 'b c' parents=2 in node3:/usr",
        "children 2",
    ]


@both
def test_ranks_do_not_run_alone_without_a_loopback_interface(library):
    need(run("unshare --net true").status == 0, "no network namespaces")
    result = run(f"unshare --net {L} -n 2 {mpi_probe(library)} ring")
    assert result.status != 0 and "size" not in result.out


def test_a_fault_tolerant_survivor_is_told_of_a_death():
    result = run(f"OMPI_MCA_mpi_ft_enable=1 {L} -disable-auto-cleanup -n 2 {mpi_probe('ompi5')} signal 9")
    assert result.status == 137 and "MPI_ERR_PROC_FAILED" in result.err


@pytest.mark.parametrize("status", [0, 3])
def test_under_ulfm_the_survivors_decide_the_status(status):
    result = run(f"{L} --with-ft ulfm -n 3 {special_probe('ompi5')} recover {status}")
    assert (result.status, result.out) == (status, "survivors 2\n" * 2), result
    assert "rank 2" in result.err and "SIGKILL" in result.err


def test_ulfm_across_hosts():
    result = across(2, f"{L} --with-ft ulfm -hosts node1:2,node2 {special_probe('ompi5')} recover 0")
    assert (result.status, result.out) == (0, "survivors 2\n" * 2), result


def test_under_ulfm_a_job_without_survivors_fails():
    assert run(f"{L} --with-ft ulfm -n 2 sh -c 'kill -KILL $$'").status == 137


def test_mpi4py():
    need(run("/usr/bin/python3 -c 'import mpi4py'").status == 0, "mpi4py is not installed")
    Path("gather.py").write_text(
        "from mpi4py import MPI\n"
        "hosts = MPI.COMM_WORLD.gather(MPI.Get_processor_name())\n"
        "if hosts: print(MPI.COMM_WORLD.size, *hosts)\n"
    )
    assert run(f"{L} -n 2 /usr/bin/python3 gather.py").out.startswith("2 ")
    result = across(2, f"{L} -hosts node1:2,node2 /usr/bin/python3 gather.py")
    assert (result.status, result.out) == (0, "3 node1 node1 node2\n")


def test_sessions_need_no_setting():
    session = f"{special_probe('ompi5')} session"
    result = across(2, f"{L} -hosts node1:2,node2 {session}; {L} -hosts node1,node2 sh -c '{session}; true'")
    assert (result.status, result.out) == (0, "size 3\n" * 3 + "size 2\n" * 2), result


def test_sessions_with_an_unfit_server_are_one_line():
    built_with = run("pkg-config --variable=libdir pmix").out.strip()
    result = run(f"IOLAUS_PMIX_LIBRARY={built_with}/libpmix.so {L} -n 2 {special_probe('ompi5')} session")
    if run("pkg-config 'pmix >= 4.2.4' 'pmix < 6'").status == 0:
        assert result.out == "size 2\n" * 2
    else:
        assert result.status != 0
        refusal = r"mpiexec: the PMIx \S+ server is too (?:old|new) .*IOLAUS_PMIX_LIBRARY"
        assert len(re.findall(refusal, result.err)) == 1


def test_a_clients_library_that_cannot_serve_gives_way_to_ours():
    library = (PEERS / "ompi5/lib/libpmix.so.2").read_bytes()
    Path("libpmix.so.2").write_bytes(library.replace(b"PMIx_server_init\0", b"PMIx_server_gone\0"))
    result = run(f"{L} -v -n 2 -genv LD_PRELOAD $PWD/libpmix.so.2 {mpi_probe('ompi5')} ring")
    assert result.figure("size") == 2 and "PMIx_server_init" in result.err, result


@both
def test_info_env(library):
    keys = "wdir ompi_num_apps ompi_first_rank ompi_np maxprocs"
    info = f"{special_probe(library)} info {keys}"
    result = run(f"{L} -n 1 {info} : -n 2 -wdir /usr {info}")
    assert result.out.splitlines() == [
        "wdir=/usr",
        "ompi_num_apps=2",
        "ompi_first_rank=0 1",
        "ompi_np=1 2",
        "maxprocs=3",
    ]


@both
def test_the_universe_is_the_slots(library):
    assert run(f"{L} -host localhost:6 -n 1 {special_probe(library)} facts").out == "0/1 app=0 universe=6\n"


@both
def test_a_spawn_is_bound_as_its_info_says(library, tcp_on_loopback):
    result = run(f"{L} -n 1 {special_probe(library)} spawn-in-turn 1 bind_to hwthread")
    assert result.figure("cpus") == 1


def test_spawns_in_turn_leave_nothing_on_a_host_between_them():
    spawn = f"{special_probe('ompi4')} spawn-in-turn 3 host node2"
    result = across(2, f"{L} -v -hosts node1 -n 1 {spawn}")
    assert result.status == 0 and result.out.count("cpus") == 3, result
    assert result.err.count("is serving") > 2  # the second host's server ends with each job


@both
def test_connecting_to_another_launch_is_an_error(library):
    os.mkfifo("port")
    acceptor = start_piped(f"exec {L} -n 1 {special_probe(library)} accept-from port")
    result = run(f"{L} -n 1 {special_probe(library)} connect-to port")
    acceptor.terminate()
    collect(acceptor)
    assert result.out == "failed 1\n" and "reach only the running jobs of one mpiexec" in result.err, result


def test_a_port_of_this_launch_is_waited_for_longer_than_a_foreign_one():
    jobs = [start_piped(f"{L} -n 2 {special_probe(library)} connect 4") for library in ("ompi3", "ompi4", "ompi5")]
    assert [collect(job).figure("connected") for job in jobs] == [1, 1, 1]


def test_an_ordinary_user():
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        for part in ("bin", "lib"):
            shutil.copytree(PREFIX / part, f"{directory}/{part}", symlinks=True)
        shutil.copy(mpi_probe("ompi4"), f"{directory}/probe")
        nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups" if os.geteuid() == 0 else ""
        result = run(f"HOME={directory} {nobody} bin/mpiexec --oversubscribe -n 2 ./probe ring", cwd=directory)
    assert (result.figure("size"), result.err) == (2, "")


@both
@pytest.mark.parametrize("victim", ["mpiexec.iolaus", "iolaus-proxy", "rank"])
def test_no_file_is_left_after_sigkill(library, victim, tmp_path):
    probe = special_probe(library)
    job = start_piped(f"TMPDIR={tmp_path} {L} -n 2 {probe} stay")
    read_until(job.stdout, "ready 2", 2)
    maps = Path(f"/proc/{named(Path(probe).name)[0]}/maps").read_text()
    segments = set(re.findall(r"/\S+(?:vader|sm)_segment\S+", maps))
    [scratch] = {Path(segment).parent for segment in segments}
    assert len(segments) == 2 and scratch.name.startswith("iolaus.")
    os.kill(named(Path(probe).name if victim == "rank" else victim)[0], signal.SIGKILL)
    collect(job)
    await_true(lambda: not descendants())
    assert not scratch.exists() and not list(tmp_path.iterdir())
