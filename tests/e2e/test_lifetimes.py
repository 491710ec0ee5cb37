"""Every job ends in bounded time, blames its first real failure, and gives back what it held."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from cluster_support import on_nodes
from launch_support import GATE, is_sanitized, launcher_pids
from support import (
    await_processes,
    await_true,
    build,
    collect,
    descendants,
    mpi_probe,
    named,
    read_until,
    run,
    start_piped,
)

# Shell functions for a rank that speaks PMI. `spawn PROGRAM [HOST]` fails if the spawn does.
PMI = r"""
ask() { printf "$1\n" >&$PMI_FD; read -r reply <&$PMI_FD; [[ $reply != *rc=[1-9-]* ]]; }
spawn() {
    local info='info_num=0'
    [[ -z $2 ]] || info="info_num=1\ninfo_key_0=host\ninfo_val_0=$2"
    ask "mcmd=spawn\nnprocs=1\nexecname=$1\ntotspawns=1\nspawnssofar=1\nargcnt=0\npreput_num=0\n$info\nendcmd"
}
ask 'cmd=init pmi_version=1 pmi_subversion=1'
"""


def write_rank(name, text):
    Path(name).write_text("#!/bin/bash\n" + text + "\n")
    Path(name).chmod(0o755)


def private_kib():
    text = "".join(Path(f"/proc/{pid}/status").read_text() for pid in launcher_pids())
    return sum(map(int, re.findall(r"RssAnon:\s*(\d+)", text)))


def test_ended_jobs_are_freed_on_every_host():
    spawns = "while read -r n; do for ((; n > 0; n--)); do spawn /bin/true other || exit; done; echo done; done"
    write_rank("parent", f"{PMI}{spawns}; ask cmd=finalize")
    reader, writer = os.pipe()
    job = start_piped("$L --oversubscribe -launcher fork -hosts localhost,other -n 1 ./parent", stdin=reader)
    sizes = []
    for count in (100, 600):
        os.write(writer, b"%d\n" % count)
        read_until(job.stdout, "done")
        sizes.append(private_kib())
    os.close(writer)
    assert collect(job).status == 0
    assert is_sanitized() or sizes[1] - sizes[0] < 200, sizes


def test_a_job_is_sent_only_to_its_own_hosts():
    write_rank("parent", PMI + "((PMI_RANK > 0)) || spawn /bin/true b; ask cmd=finalize")
    result = run("$L -v --oversubscribe -launcher fork -hosts a,b,c ./parent 2>&1 | grep 'checking job'")
    checked = sorted(re.findall(r" (\S+)\] checking job (\d)", result.out))
    assert checked == [("a", "0"), ("b", "0"), ("b", "1"), ("c", "0")], result


def test_a_refused_spawn_stops_only_its_own_ranks():
    """Its first rank starts and leaves a daemon. Its second passes the checks, but cannot be executed."""
    write_rank("first", "setsid $EMIT mute 99 & wait")
    Path("second").write_text("#!/nowhere\n")
    Path("second").chmod(0o755)
    command = r"mcmd=spawn\nnprocs=1\nexecname=./{}\ntotspawns=2\nspawnssofar={}\n"
    command += r"argcnt=0\npreput_num=0\ninfo_num=0\nendcmd"
    request = command.format("first", 1) + "\\n" + command.format("second", 2)
    write_rank(
        "parent", PMI + f"(setsid sleep 99 &>/dev/null &); ask '{request}' || echo refused; {GATE}; ask cmd=finalize"
    )
    job = start_piped("$L --oversubscribe ./parent")
    read_until(job.stdout, "refused")
    await_true(lambda: len(named("bash")) == 1 and not named("emit"))
    Path("go").touch()
    result = collect(job)
    assert result.status == 0 and "interpreter" in result.err, result
    assert named("sleep"), "the parent's daemon was ended with the other job"


def test_a_failure_also_ends_what_ended_jobs_left_running():
    write_rank("child", "setsid $EMIT mute 99 &>/dev/null &")
    write_rank("parent", PMI + f"spawn ./child other; {GATE}; kill -SEGV $$")
    job = start_piped("$L -v --oversubscribe -launcher fork -hosts localhost,other -n 1 ./parent")
    read_until(job.stderr, "job 1 is over")
    await_processes("emit", 1)
    Path("go").touch()
    assert collect(job).status == 139
    assert not named("emit")


@pytest.mark.parametrize("library", ["mpich5", "ompi4", "ompi5"])
@pytest.mark.parametrize("program", ["/bin/true", "/bin/false"])
def test_spawned_ranks_that_never_initialise_end_the_job(library, program):
    result = run(f"$L --oversubscribe -host localhost:3 -n 1 {mpi_probe(library, 'blame_probe.c')} spawn {program}")
    assert result.status == 1 and f"{program} never called MPI_Init" in result.err, result


def test_spawns_avoid_a_spare_host_that_cannot_be_reached():
    write_rank("child", "hostname")
    write_rank("parent", PMI + "spawn ./child && spawn ./child && ! spawn ./child node2 && ask cmd=finalize")
    result = on_nodes(
        3, "cluster crash node2; $L --oversubscribe --host-timeout 2 -hosts node1,node2,node3:2 -n 1 ./parent"
    )
    assert (result.status, result.out) == (0, "node3\nnode3\n"), result
    assert result.err.count("cannot start on node2") == 1 and "node2 could not be reached" in result.err, result


def test_a_crash_is_blamed_and_not_the_peers_that_abort():
    probe = mpi_probe("ompi5", "blame_probe.c")
    result = on_nodes(2, f"for i in 1 2 3; do $L --oversubscribe -hosts node1:2,node2:2 {probe} crash; echo $?; done")
    assert result.out.split() == ["139"] * 3 and result.err.count("rank 3 on node2 was killed by SIGSEGV") == 3, result


def test_a_death_is_blamed_even_if_its_host_reports_it_after_an_abort():
    write_rank("rank", PMI + f"((PMI_RANK == 0)) || exec $EMIT mute 99; {GATE}; ask 'cmd=abort exitcode=14'")
    job = start_piped("exec $L -v --oversubscribe -launcher fork -hosts localhost,other ./rank")
    victim = await_processes("emit", 1)[0]
    proxy = max(named("iolaus-proxy"))
    os.kill(proxy, signal.SIGSTOP)
    os.kill(victim, signal.SIGSEGV)
    Path("go").touch()
    read_until(job.stderr, "asking for earlier deaths")
    os.kill(proxy, signal.SIGCONT)
    result = collect(job)
    assert result.status == 139 and "rank 1 on other was killed by SIGSEGV" in result.err, result


def block_checks():
    os.mkfifo("hung")
    return "HWLOC_XMLFILE=hung", "-bind-to core true"


def block_exec():
    shutil.copy("/bin/true", "program")
    read_until(start_piped(f"{build('hung_exec.c', 'hung_exec')} program").stdout, "held")
    return "", "./program"


blocked = pytest.mark.parametrize("block", [block_checks, block_exec])


def assert_launcher_is_gone():
    await_true(lambda: set(descendants().values()) <= {"hung_exec"})


@blocked
def test_the_time_limit_ends_a_blocked_launch(block):
    variables, arguments = block()
    result = run(f"{variables} $L --timeout 0.3 {arguments}")
    assert (result.status, result.err) == (124, "mpiexec: the time limit of 0.3 s has passed\n")
    assert_launcher_is_gone()


@blocked
def test_sigterm_ends_a_blocked_launch(block):
    variables, arguments = block()
    job = start_piped(f"{variables} exec $L -v {arguments}")
    read_until(job.stderr, "checking job" if block is block_checks else "passed its checks")
    job.terminate()
    assert collect(job).status == 143
    assert_launcher_is_gone()


@blocked
def test_a_blocked_host_is_named_and_not_called_lost(block):
    variables, arguments = block()
    result = run(f"{variables} $L --host-timeout 1 -launcher fork -hosts other {arguments}")
    assert result.status == 125 and re.search("other: .* a file system may hang", result.err), result
    assert_launcher_is_gone()


@pytest.mark.parametrize("command", ["pool --host-timeout 1 true", "tasks --host-timeout 1 list"])
def test_a_pool_names_a_blocked_host(command):
    variables, _ = block_checks()
    result = run(f"echo true >list; {variables} $IOLAUS {command}")
    assert result.status == 125 and re.search("cannot use .* a file system may hang", result.err), result
    assert_launcher_is_gone()


@pytest.mark.parametrize(
    "command",
    [
        "$L --timeout 0.3 -f hung true",
        "$IOLAUS pool $L --timeout 0.3 -f hung true",
        "$L -configfile hung --timeout 0.3",
        "ln -s hung .mpiexec.hydra.conf; HOME=$PWD MPIEXEC_TIMEOUT=1 $L true",
    ],
)
def test_the_time_limit_ends_a_blocked_read_of_a_file(command):
    os.mkfifo("hung")
    result = run(command)
    assert result.status == 124 and "a file system may hang" in result.err, result


def test_output_to_a_blocked_file_is_counted_as_lost():
    result = run("mkfifo hung; $L --timeout 1 -outfile-pattern hung echo hi")
    assert result.status == 124 and "3 bytes of output were lost" in result.err, result


def test_a_stuck_root_proxy_is_killed_and_named():
    """A debugger's stop, unlike SIGSTOP, is not undone by mpiexec's SIGCONT."""
    job = start_piped("exec $L -n 2 $EMIT mute 99")
    await_processes("emit", 2)
    (proxy,) = named("iolaus-proxy")
    hold = f"shell until grep -q zombie /proc/{proxy}/status; do sleep .1; done"
    debugger = start_piped(f"gdb -q -nx -batch -p {proxy} -ex 'echo held\\n' -ex '{hold}'")
    read_until(debugger.stdout, "held")
    job.terminate()
    result = collect(job)
    assert result.status == 125 and "stopped answering" in result.err, result
    assert not named("emit")
