"""The iolaus command, its control socket, and --stacks. Jobs are named, since others may run on this machine."""

import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import termios
from pathlib import Path

import pytest
from insight_support import own_network, ranks_of, stuck
from support import (
    await_true,
    collect,
    finish,
    mpi_probe,
    need,
    on_cluster,
    read_until,
    run,
    start,
    start_piped,
    stat_fields,
)

NOBODY = 65534


@pytest.fixture(autouse=True)
def is_alone():
    with own_network() as isolated:
        yield isolated


def launch(arguments, ready=0, **options):
    job = start_piped(f"exec $L --oversubscribe {arguments}", **options)
    read_until(job.stdout, "ready", ready)
    await_true(lambda: socket_names(job))
    return job


def idle_job(ranks=1, options=""):
    return launch(f"{options} -n {ranks} sh -c 'echo ready; exec sleep 600'", ranks)


def socket_names(job):
    return set(re.findall(rf"@(iolaus/\d+/{job.pid}/\w+)", Path("/proc/net/unix").read_text(errors="replace")))


def connect(job):
    client = socket.socket(socket.AF_UNIX)
    client.connect("\0" + socket_names(job).pop())
    return client


def await_states(job, *states):
    await_true(lambda: tuple(rank["state"] for rank in ranks_of(job)) == states)


def stacks_of(job):
    result = run(f"$IOLAUS stacks {job.pid}")
    assert (result.status, result.err) == (0, "")
    return result.out


def await_stacks(job, pattern):
    await_true(lambda: re.search(pattern, stacks_of(job), re.S))


def at_time_limit(command, text):
    """Runs a job under ever longer limits, until one leaves it the time to get as far as `text`."""
    for limit in (0.5, 2, 8, 32):
        result = run(command.replace("$L", f"$L --timeout {limit} --stacks"))
        assert result.status == 124, result
        if text in result.err:
            return result
    pytest.fail(f"no {text!r} in {result}")


def test_help_and_version():
    assert all(word in run("$IOLAUS --help").out for word in ("ps", "top", "stacks", "wait"))
    assert "--json" in run("$IOLAUS ps --help").out
    assert re.fullmatch(r"iolaus \d+\.\d+\.\d+\n", run("$IOLAUS --version").out)


@pytest.mark.parametrize("words", ["", "pss", "ps x", "ps 1 2", "wait", "wait nap", "top -d 0", "top -n 0", "stacks 0"])
def test_bad_usage(words):
    result = run(f"$IOLAUS {words}")
    assert (result.status, result.out) == (125, "") and re.fullmatch(r"iolaus: .*\n", result.err)


def test_a_job_need_be_named_only_among_several(is_alone):
    need(is_alone, "hiding other jobs needs root")
    result = run("""
        $IOLAUS ps; $IOLAUS ps --json; $IOLAUS stacks
        exec 3< <($L sh -c 'echo; exec sleep 600' 2>&1); read -u 3; $IOLAUS stacks | head -n 1
        exec 4< <($L sh -c 'echo; exec sleep 600' 2>&1); read -u 4; $IOLAUS stacks; $IOLAUS ps | grep -c ^job""")
    assert re.fullmatch(r'\{"schema":1,"jobs":\[\]\}\nrank 0 on .*\n2\n', result.out), result
    assert re.fullmatch(r"iolaus: you have no job .*\niolaus: you have 2 jobs here; name one of .*\n", result.err)


def test_ps_shows_each_state():
    probe = mpi_probe("mpich4")
    job = launch(f"-n 1 {probe} : -n 1 sleep 600")
    await_states(job, "in a fence", "not yet initialised")
    job = launch(f"-n 1 {probe} init : -n 1 sh -c '{probe} init; exec sleep 600'")
    await_states(job, "exited", "finalized")
    assert re.search(r"^ +0 .* exited \(0\)\n +1 .* finalized$", run(f"$IOLAUS ps {job.pid}").out, re.M)
    job = launch(f"-n 1 {probe} hang")
    await_states(job, "running")
    assert Path(f"/proc/{ranks_of(job)[0]['pid']}/exe").resolve() == Path(probe)


def test_top_prints_views_to_a_pipe():
    job = launch("sh -c 'echo ready; while :; do :; done'", 1)

    def shows_work():
        result = run(f"$IOLAUS top -d 0.3 -n 2 {job.pid}")
        assert result.out.count("RANK") == 2 and "\33" not in result.out, result
        return any(int(cpu) > 0 for cpu in re.findall(r"^ +0 .*? (\d+)% +\d+% ", result.out, re.M))

    await_true(shows_work)


@pytest.mark.parametrize("ending", ["key", "signal", "job"])
def test_top_gives_the_terminal_back(ending):
    job = idle_job(30)
    outer, inner = pty.openpty()
    modes = termios.tcgetattr(inner)
    top = start(f"exec $IOLAUS top -d 0.1 {job.pid}", stdin=inner, stdout=inner)
    read_until(outer, "1-20 of 30")
    os.write(outer, b" ")
    read_until(outer, "11-30 of 30")
    {"key": lambda: os.write(outer, b"q"), "signal": top.terminate, "job": job.terminate}[ending]()
    read_until(outer, "\33[?1049l")
    assert finish(top) == (143 if ending == "signal" else 0) and termios.tcgetattr(inner) == modes


@pytest.mark.parametrize(
    ("library", "options"), [("mpich4", ""), ("mpich5", "--wait=sleep"), ("ompi4", ""), ("impi", "")]
)
def test_stacks_are_grouped_and_cut_at_the_mpi_call(library, options):
    Path("wrapper").write_text(f"{mpi_probe(library)} hang | cat")
    job = launch(f"{options} -n 3 sh wrapper")
    odd = r"rank 2 on \S+, in \w+:\n(    [^\n]*\n)*    forgotten_send \(mpi_probe.c:\d+\)\n    main [^\n]*\n"
    await_stacks(job, rf"^{odd}\nranks 0-1 on \S+, in \w+:\n    MPI_Barrier\n    main \(mpi_probe.c:\d+\)\n$")
    assert job.poll() is None


def test_stacks_show_the_programs_other_threads_and_ranks_that_have_gone():
    job = launch(f"-n 2 {stuck('thread')} : -n 1 true", 2)
    await_stacks(job, r"^rank 2 on \S+:\n    \(exited with status 0\)")
    await_stacks(job, r"ranks 0-1 on \S+, in another thread of stuck:.*solver::await_input\(int\)")


def test_stacks_name_the_functions_of_a_program_that_was_since_removed():
    shutil.copy(stuck("").strip(), "solver")
    job = launch("./solver thread", 1)
    os.remove("solver")
    await_stacks(job, "solver::await_input")


def test_stacks_find_the_libraries_of_a_container():
    need(os.geteuid() == 0, "a mount namespace needs root")
    Path("job").write_text(f"""
        mkdir inside && mount -t tmpfs none inside && cp $(g++ -print-file-name=libstdc++.so.6) inside &&
        LD_LIBRARY_PATH=$PWD/inside exec {stuck("thread")}""")
    job = launch("unshare --mount --propagation private sh job", 1)
    await_stacks(job, "std::thread::join")


def test_a_rank_that_cannot_stop_is_named_and_let_go():
    job = launch(stuck("blocked"), 1, stdin=subprocess.PIPE)
    await_stacks(job, "is in uninterruptible sleep")
    assert collect(job).status == 0


def test_stacks_lose_no_signal():
    job = launch(stuck("signals"), 1, stdin=subprocess.PIPE)
    for _ in range(30):
        await_stacks(job, "main")
    assert collect(job).figure("lost") == 0


def test_stacks_lose_no_exit():
    script = "echo ready; read go; sleep 0.$((PMI_RANK + 30)); exit 7"
    job = launch(f"--stdin all -n 24 sh -c '{script}'", 24, stdin=subprocess.PIPE)
    job.stdin.write(b"\n")
    while job.poll() is None:
        run(f"$IOLAUS stacks {job.pid}")
    assert collect(job).status == 7


def test_a_stopped_rank_stays_stopped():
    job = idle_job()
    await_stacks(job, "nanosleep")
    pid = ranks_of(job)[0]["pid"]
    os.kill(pid, signal.SIGSTOP)
    await_true(lambda: stat_fields(pid)[0] == "T")
    await_stacks(job, "libc.so")
    await_true(lambda: stat_fields(pid)[0] == "T")


def test_stacks_at_the_time_limit():
    assert at_time_limit(f"$L {stuck('thread')}", "solver::await_input").out in ("ready\n", "")


def test_a_host_without_libdw_says_so():
    Path("libdw.so.1").write_text("no library")
    assert at_time_limit("LD_LIBRARY_PATH=$PWD $L sleep 60", "stacks need elfutils' libdw").out == ""


def test_questions_reach_every_host_of_a_tree():
    result = on_cluster(
        "--nodes 3",
        f"""
        exec 3< <($L --fanout 1 --wait=sleep -hosts node1,node2,node3 {stuck("thread")} 2>&1)
        head -n 3 <&3 >/dev/null; $IOLAUS wait spin && $IOLAUS ps || exit
        until $IOLAUS stacks | grep -F 'ranks 0-2 on node[1-3], in stuck:'; do :; done""",
    )
    assert result.status == 0 and "ranks 0-2 on node[1-3], in stuck:" in result.out, result
    assert len(re.findall(r"^ +\d +node\d +\d+ ", result.out, re.M)) == 3


def test_wait_needs_a_job_that_can_change():
    result = run(f"$IOLAUS wait sleep {idle_job().pid}")
    assert result.status == 125 and "not started with --wait=yield or --wait=sleep" in result.err
    job = idle_job(options="--wait=yield")
    for mode in ("sleep", "spin", "auto", "yield"):
        result = run(f"$IOLAUS wait {mode} {job.pid}")
        assert (result.status, result.out, result.err) == (0, "", "")


def test_clients_that_stall_or_talk_nonsense_disturb_nobody():
    job = launch("sh -c 'echo ready; cat'", 1, stdin=subprocess.PIPE)
    version = run("$IOLAUS --version").out.split()[1]
    requests = [b"", b"half a li", b"\xff" * 9999, f"{version} usage\n".encode(), f"{version} wait \n".encode()]
    clients = []
    for request in requests * 20:
        clients.append(connect(job))
        clients[-1].sendall(request)
    with connect(job) as client:
        client.sendall(b"0.0.0 usage\n")
        assert b"use the iolaus command of that version" in client.recv(999)
    assert len(ranks_of(job)) == 1 and len(os.listdir(f"/proc/{job.pid}/fd")) < 64
    result = collect(job)
    assert (result.status, result.err) == (0, "")


def as_another_user(action):
    """Runs a function in a child process, whose status says whether it returned true."""
    need(os.geteuid() == 0, "changing users needs root")
    pid = os.fork()
    if pid == 0:
        try:
            os.setuid(NOBODY)
            os._exit(0 if action() else 1)
        finally:
            os._exit(2)
    return pid


def test_another_user_gets_no_answer():
    job = idle_job()
    assert os.waitpid(as_another_user(lambda: connect(job).recv(1) == b""), 0)[1] == 0


def test_another_users_socket_is_no_job():
    def pose_as_a_job():
        server = socket.socket(socket.AF_UNIX)
        server.bind(f"\0iolaus/0/{os.getpid()}/00")
        server.listen()
        os.write(writer, b"ready")
        return server.accept()[0].recv(1) == b""

    reader, writer = os.pipe()
    impostor = as_another_user(pose_as_a_job)
    read_until(reader, "ready")
    assert "you have no job" in run(f"$IOLAUS stacks {impostor}").err
    assert os.waitpid(impostor, 0)[1] == 0


def test_the_socket_goes_with_a_killed_mpiexec():
    job = launch("sh -c 'trap \"\" TERM; echo ready; sleep 600'", 1)
    job.kill()
    finish(job)
    assert not socket_names(job)
