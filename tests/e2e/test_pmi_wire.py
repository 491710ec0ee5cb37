"""PMI as a client sees it, through a probe that speaks the protocol by hand and through Slurm's libpmi2."""

import re
import sys
import textwrap
from pathlib import Path

import pytest
from support import PEERS, TESTS, build, need, run

THREE_HOSTS = "-launcher fork -hosts a:2,b,c"


def launch(options, script):
    """Runs the script in each rank, after PMI's init, with the names of probes/pmi_client.py."""
    opening = f"import signal, sys\nsys.path.append({str(TESTS / 'probes')!r})\nfrom pmi_client import *\ninit()\n"
    Path("rank.py").write_text(opening + textwrap.dedent(script))
    return run(f"$L --oversubscribe {options} {sys.executable} -BS rank.py")


def slurm_client():
    need(Path("/usr/include/slurm/pmi2.h").exists(), "libpmi2 is not installed")
    return build("pmi2_client.c", "pmi2_client", flags="-lpmi2")


@pytest.mark.parametrize("transport", ["", "-pmi-port"])
def test_keys_cross_hosts_with_a_barrier(transport):
    result = launch(
        f"{transport} {THREE_HOSTS} -n 6",
        """
        ask(f"put key=k{RANK} value={str(RANK) * 16384}")
        ask("barrier_in")
        assert all(get(f"k{rank}") == str(rank) * 16384 for rank in range(6))
        print(get("PMI_process_mapping"))
        ask("finalize")""",
    )
    assert (result.status, result.out) == (0, "(vector,(0,1,2),(1,2,1),(0,1,2))\n" * 6), result


@pytest.mark.parametrize(
    ("library", "expected"),
    [
        (None, "None"),
        ("mvapich", "(vector,(0,2,1))"),
        ("mpich5", "(vector" + ",(0,2,1)" * 100 + ")"),
        ("impi", "(vector" + ",(0,2,1)" * 100 + ")"),
    ],
    ids=["unknown", "mvapich", "mpich5", "impi"],
)
def test_a_long_mapping_suits_the_library_that_the_rank_has_loaded(library, expected):
    script = "import ctypes, pmi_client\n"
    if library:
        need((PEERS / library).is_dir(), f"{library} is not installed in {PEERS}")
        script += f"ctypes.CDLL('{PEERS}/{library}/lib/libmpi.so')\n"
    Path("rank.py").write_text(script + "print(pmi_client.get('PMI_process_mapping'))")
    asker = f"-env PYTHONPATH {TESTS}/probes -n 1 sh -c '{sys.executable} -BS rank.py; true'"
    result = run(f"$L --oversubscribe -launcher fork -hosts a,b {asker} : -n 199 true")
    assert (result.status, result.out) == (0, expected + "\n"), result


def test_the_port_replaces_the_descriptor():
    result = run("$L -pmi-port -n 1 env")
    assert re.search(r"^PMI_PORT=127.0.0.1:\d+$", result.out, re.MULTILINE) and "PMI_ID=0" in result.sorted_lines()
    assert not re.search(r"^PMI_(FD|RANK|SIZE)=", result.out, re.MULTILINE)


def test_a_group_barrier_leaves_other_ranks_and_hosts_out():
    result = launch(
        f"{THREE_HOSTS} -n 4",
        """
        if RANK in (1, 3):
            ask(f"put key=k{RANK} value=v{RANK}")
            print(ask("barrier_in group=1,3:9")["tag"], get(f"k{4 - RANK}"))
        assert ask("barrier_in group=NODE:2")["tag"] == "2"
        ask("finalize")""",
    )
    assert (result.status, result.sorted_lines()) == (0, ["9 v1", "9 v3"]), result


def test_bad_requests_get_errors_and_the_job_goes_on():
    result = launch(
        "-n 2",
        """
        for request in ("nonsense", "get kvsname=other key=k", "put key=k value=" + "v" * 5_000_000, "\\0\\xff"):
            assert ask(request)["rc"] == "1"
        print(ask("barrier_in")["rc"])
        ask("finalize")""",
    )
    assert (result.status, result.out, result.err) == (0, "0\n0\n", "")


def test_a_rank_that_never_reads_its_replies_holds_nobody_up():
    result = launch(
        "-n 2",
        """
        if RANK == 0:
            server.setblocking(False)
            try:
                while True:
                    server.send(b"cmd=get_maxes\\n" * 1000)
            except BlockingIOError:
                open("flooded", "w").close()
                signal.pause()
        while not os.path.exists("flooded"):
            ask("get_appnum")
        send("abort exitcode=7")
        signal.pause()""",
    )
    assert result.status == 7, result


@pytest.mark.parametrize("transport", ["", "-pmi-port"])
def test_an_abort_counts_although_the_rank_exits_at_once(transport):
    result = launch(
        f"{transport} -n 2",
        """
        if RANK == 1:
            send("abort exitcode=42")
            os._exit(3)
        ask("barrier_in")""",
    )
    assert result.status == 42 and "rank 1" in result.err, result


def test_keys_that_the_launcher_provides():
    script = """
        topology = get("PMI_hwloc_xmlfile")
        print(get("PMI_mpi_memory_alloc_kinds"), ask("get_universe_size")["size"], repr(get("PMI_dead_processes")))
        print(topology and "<topology" in open(topology).read(), topology)
        ask("finalize")"""
    settings, topology = launch("-n 1 -usize 7 -memory-alloc-kinds mpi,system", script).out.splitlines()
    assert settings == "mpi,system 7 ''"
    assert topology.split()[0] == "True" and not Path(topology.split()[1]).exists()
    assert launch("-n 1 -genv HWLOC_XMLFILE own.xml", script).out == "None -1 ''\nNone None\n"


@pytest.mark.parametrize("hosts", ["", "-launcher fork -hosts a:2,b"])
def test_survivors_are_told_of_a_death_and_can_still_meet(hosts):
    result = launch(
        f"-disable-auto-cleanup {hosts} -n 3",
        """
        if RANK == 0:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        ask("barrier_in")
        if RANK == 2:
            os._exit(5)
        if RANK == 0:
            signal.sigwait([signal.SIGUSR1])
            print("dead", get("PMI_dead_processes"))
        for _ in range(2):
            ask("barrier_in")
        print("survived")
        ask("finalize")""",
    )
    assert (result.status, result.sorted_lines()) == (5, ["dead 2", "survived", "survived"]), result


def test_a_group_barrier_does_not_wait_for_a_host_whose_members_died():
    result = launch(
        f"-disable-auto-cleanup {THREE_HOSTS} -n 4",
        """
        if RANK == 3:
            os._exit(5)
        if RANK != 0:
            for _ in range(2):
                ask("barrier_in group=1-3:9")
            print("survived")
        ask("finalize")""",
    )
    assert (result.status, result.sorted_lines()) == (5, ["survived", "survived"]), result


def test_an_initial_error_handler_that_cannot_be_passed_on_is_named_once():
    result = launch("-initial-errhandler mpi_errors_return -n 2", 'ask("finalize")')
    assert (result.status, result.err.count("ignores -initial-errhandler")) == (0, 1), result


def test_profile_counts_the_calls_of_all_hosts():
    result = launch(f"-profile {THREE_HOSTS} -n 4", 'ask("barrier_in"), ask("finalize")')
    assert (result.status, result.out, result.err) == (0, "", "mpiexec: PMI calls seen by the server: 12\n")


@pytest.mark.parametrize("transport", ["", "-pmi-port"])
def test_slurms_pmi2_client(transport):
    result = run(f"$L --oversubscribe {transport} {THREE_HOSTS} -n 4 {slurm_client()}")
    expected = [f"{rank} of 4: from; {(rank + 1) % 4}, port-42" for rank in range(4)]
    assert (result.status, result.sorted_lines()) == (0, [*expected, "mapping (vector,(0,1,2),(1,2,1))"]), result


def test_slurms_pmi2_client_aborts():
    result = run(f"$L -n 2 {slurm_client()} enough")
    assert result.status == 1 and "rank 1" in result.err and "enough\n" in result.err, result


def test_a_pmi2_length_that_is_no_number_gets_an_error():
    result = launch(
        "-n 1",
        """
        ask("init pmi_version=2 pmi_subversion=0")
        for request in (b"-00001", b"    13cmd=finalize;"):
            server.sendall(request)
            print(server.recv(999).decode())""",
    )
    assert result.status == 0 and "rc=1;errmsg=bad length;" in result.out, result
