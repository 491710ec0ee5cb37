"""The Streams contract for stdout and stderr."""

import os
import re
import socket
import subprocess
from pathlib import Path

import pytest
from launch_support import GATE, assert_whole_lines, await_stillness, everywhere, is_sanitized, peak_mib
from support import (
    await_processes,
    await_true,
    collect,
    finish,
    mpi_probe,
    named,
    need_program,
    read_until,
    run,
    start,
    start_piped,
)


@everywhere
@pytest.mark.parametrize("sink", ["", "| cat", ">file; cat file", "2>&1"])
def test_lines_stay_whole(mpiexec, sink):
    assert_whole_lines(run(f"{mpiexec} -n 6 $EMIT lines 8000 {sink}").out, 48000)


@everywhere
def test_labels_go_at_line_starts_only(mpiexec):
    assert_whole_lines(run(f"{mpiexec} -l -n 6 $EMIT lines 5000").out, 30000, r"\[[0-5]\] ")
    assert run(f"{mpiexec} -l -n 1 sh -c 'printf a; sleep .1; echo b; echo; printf c'").out == "[0] ab\n[0] \n[0] c"


def test_a_line_that_stdio_cut_waits_for_its_other_half():
    result = run("$L --oversubscribe -n 4 sh -c 'echo start; exec $EMIT bursts 100'")
    assert_whole_lines(result.out.replace("start\n", ""), 400)


@everywhere
def test_lines_of_a_mebibyte_are_not_mixed(mpiexec):
    Path("rank").write_text("$| = 1; print $ENV{PMI_RANK} x ((1 << 20) - 1) . qq(\\n) for 1..4")
    lines = run(f"{mpiexec} -n 6 perl rank").out.splitlines()
    assert sorted((line[0], len(line), len(set(line))) for line in lines) == [
        (str(rank), (1 << 20) - 1, 1) for rank in range(6) for _ in range(4)
    ]


@everywhere
@pytest.mark.parametrize("before", ["", "seq 9999;"])
def test_a_prompt_shows_while_its_rank_waits(mpiexec, before):
    job = start_piped(f"{mpiexec} -n 1 sh -c '{before} printf \"N = \"; {GATE}; echo 5' : -n 1 true")
    assert read_until(job.stdout, "N = ").endswith("N = ")
    Path("go").touch()
    assert collect(job).out == "5\n"


def test_an_unfinished_line_holds_up_nobody():
    result = run(f"$L -n 1 sh -c 'head -c 4096 /dev/zero; {GATE}' : -n 1 sh -c '$EMIT blocks 20; touch go' | wc -c")
    assert (result.status, int(result.out)) == (0, (20 << 20) + 4096)


@everywhere
@pytest.mark.parametrize("others", ["", ": -n 1 true"])
def test_bytes_arrive_unchanged(mpiexec, others):
    Path("a").write_bytes(os.urandom(5 << 20) + bytes(9 << 20))
    assert run(f"{mpiexec} -n 1 cat a {others} | cmp - a").status == 0
    assert run(f"{mpiexec} -n 1 sh -c 'cat a >&2' {others} 2>b && cmp a b").status == 0


@everywhere
def test_streams_that_end_in_one_place_keep_their_order(mpiexec):
    assert run(f"{mpiexec} -n 1 sh -c 'echo a; echo b >&2; echo c' 2>&1").out == "a\nb\nc\n"


def test_our_message_starts_on_a_line_of_its_own():
    assert run("$L sh -c 'printf half; kill -SEGV $$' 2>&1").out.startswith("half\nmpiexec: rank 0 ")


def sink_pair(kind):
    return os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]


@everywhere
@pytest.mark.parametrize("kind", ["pipe", "socket"])
@pytest.mark.parametrize("blocking", [True, False])
def test_a_stalled_reader_costs_no_time_and_little_memory(mpiexec, kind, blocking):
    reader, writer = sink_pair(kind)
    os.set_blocking(writer, blocking)
    job = start(f"exec {mpiexec} -n 4 $EMIT blocks 25", stdout=writer)
    await_processes("emit", 4)
    if not is_sanitized():
        await_stillness()
        assert peak_mib() <= 32
    assert os.get_blocking(writer) == blocking
    os.close(writer)
    assert int(subprocess.run(["wc", "-c"], stdin=reader, capture_output=True, check=True).stdout) == 100 << 20
    assert finish(job) == 0


def test_long_lines_from_many_hosts_wait_where_they_are_written():
    Path("line").write_text("x" * 1_000_000 + "\n")
    job = start_piped(
        "exec $L --oversubscribe -launcher fork -hosts 'node[1-32]' sh -c 'cat line line & cat line line >&2; wait'"
    )
    await_processes("iolaus-proxy", 1 + 2 * 32)
    if not is_sanitized():
        await_stillness()
        assert peak_mib() <= 32
    result = collect(job)
    assert result.status == 0 and result.out == result.err == Path("line").read_text() * 64


def test_held_tails_share_one_cap():
    job = start_piped(f"exec $L --oversubscribe -n 64 sh -c 'head -c 1000K /dev/zero; echo >&2; {GATE}' > >(wc -c)")
    read_until(job.stderr, "\n", 64)
    assert is_sanitized() or peak_mib() <= 32
    Path("go").touch()
    assert int(collect(job).out) == 64 * 1024000


@everywhere
def test_stderr_flows_while_stdout_is_stalled(mpiexec):
    job = start_piped(f"{mpiexec} -n 2 sh -c '$EMIT blocks 99 & {GATE}; seq 99999 >&2; wait'")
    await_processes("emit", 2)
    Path("go").touch()
    read_until(job.stderr, "\n99999\n", 2)


def test_mpi_starts_and_aborts_while_stdout_is_stalled():
    job = start_piped(f"$L -n 2 sh -c '$EMIT blocks 99 & {mpi_probe('mpich4')} abort 42'")
    read_until(job.stderr, "called MPI_Abort with code 42")
    await_true(lambda: not named("emit"))
    assert collect(job).status == 42


@everywhere
def test_output_outlives_a_crash_however_slow_the_reader(mpiexec):
    job = start_piped(f"{mpiexec} -n 1 sh -c 'seq 20000; kill -SEGV $$'")
    read_until(job.stderr, "SIGSEGV")
    result = collect(job)
    assert (result.status, result.out.split()) == (139, [str(n) for n in range(1, 20001)])


def test_the_time_limit_does_not_wait_for_a_stalled_reader():
    reader, writer = os.pipe()
    job = start("$L --timeout 2 -n 2 $EMIT blocks 999", stdout=writer, stderr=subprocess.PIPE)
    assert finish(job) == 124
    assert re.search(r"\d+ bytes of output were lost", job.stderr.read().decode())
    os.close(reader)
    os.close(writer)


@everywhere
def test_a_reader_that_leaves_ends_the_job(mpiexec):
    result = run(f"{mpiexec} -n 2 yes | head -1")
    assert (result.status, result.out, result.err) == (141, "y\n", "mpiexec: the reader of stdout has left\n")
    assert not named("yes")


@everywhere
@pytest.mark.parametrize(
    "setup, sink, cause",
    [("", ">/dev/full", "No space left"), ("", ">&-", "Bad file descriptor"), ("ulimit -f 1;", ">file", "too large")],
)
def test_output_that_cannot_be_written_is_a_failure(mpiexec, setup, sink, cause):
    result = run(f"{setup} {mpiexec} -n 1 seq 9999 {sink}")
    assert result.status == 125 and re.fullmatch(f"mpiexec: cannot write to stdout: .*{cause}.*\n", result.err)


def test_closed_streams_that_nothing_uses_do_no_harm():
    assert run("taskset -c 0 $L -n 2 cat <&- >&- 2>&-").status == 0  # not even the lost warning


# The five ways in which Hydra has been seen to spin. ssh is played by a script that runs the proxy here.
IDLE_JOBS = {
    "unused_pmi_socket_closes": "$L -n 1 true : -n 1 $EMIT mute 99 : -n 1 sleep 99",
    "ssh_chatter_and_a_full_stdout": "$L -launcher-exec ./chatty -hosts far sh -c 'yes & sleep 99'",
    "ssh_closes_its_pipes_and_lives_on": "$L -launcher-exec ./mute -hosts far sleep 99",
    "time_limit_pending": "MPIEXEC_TIMEOUT=99 $L sleep 99",
    "sigchld_ignored": "env --ignore-signal=CHLD $L -n 1 true : -n 1 sleep 99",
    "stdin_unread": "yes | $L --stdin all -n 2 sleep 99",
}


@pytest.mark.parametrize("name", IDLE_JOBS)
def test_an_idle_job_lets_the_launcher_sleep(name):
    run_proxy = 'until [ "$1" = far ]; do shift; done; shift; sh -c "$*"'
    for script, text in {
        "chatty": f"echo hello; echo hello >&2; {run_proxy}",
        "mute": f"exec 2>&-; {run_proxy}",
    }.items():
        Path(script).write_text(f"#!/bin/sh\n{text}\n")
        Path(script).chmod(0o755)
    job = start_piped(IDLE_JOBS[name])
    await_processes("sleep", 1)
    if not is_sanitized():
        await_stillness()
    assert job.poll() is None


def test_the_last_second_of_a_time_limit_is_slept_through():
    need_program("strace")
    result = run(
        "ASAN_OPTIONS=detect_leaks=0 strace -qq -c -e trace=epoll_wait,epoll_pwait -o calls"
        " $L --timeout 1 sleep 99; awk '/total/ {print $4}' calls"
    )
    assert int(result.out) < 50
