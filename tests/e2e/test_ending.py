"""How a job ends: its status, the stated cause, and what is left."""

import os
import re
import signal
from pathlib import Path

import pytest
from launch_support import GATE, everywhere, launcher_pids, state_of
from support import (
    await_processes,
    await_true,
    collect,
    descendants,
    finish,
    mpi_probe,
    named,
    read_until,
    run,
    start_piped,
    stat_fields,
)

# name: (arguments, status, our one line)
ENDINGS = {
    "plain_failure": ("-n 1 false : -n 1 sh -c 'sleep .2; exit 2'", 1, r"rank 0 on \S+ exited with status 1"),
    "segfault": ("-n 3 {mpi} signal 11", 139, r"rank 2 on \S+ was killed by SIGSEGV; stopping the other 2 ranks"),
    "abort": ("-n 2 {mpi} abort 42", 42, r"rank 1 on \S+ called MPI_Abort with code 42; stopping the other rank"),
    "abort_0": ("-n 2 {mpi} abort 0", 0, r"rank 1 on \S+ called MPI_Abort with code 0.*"),
    "no_finalize": ("-n 2 {mpi} quit 0", 1, r"rank 1 on \S+ exited with status 0 without calling MPI_Finalize.*"),
    "before_init": ("-n 1 {mpi} ring : -n 1 false", 1, r"rank 1 on \S+ exited with status 1, but .* MPI_Init.*"),
    "not_found": ("-n 3 ./nothing", 127, r"\S+: cannot run ./nothing: No such file or directory"),
    "not_executable": ("-n 3 /etc/passwd", 126, r"\S+: cannot run /etc/passwd: Permission denied"),
    "bad_directory": ("-wdir /nowhere true", 125, r"\S+: cannot enter the working directory /nowhere: .*"),
    "time_limit": ("--timeout .2 -n 3 sleep 99", 124, r"the time limit of 0.2 s has passed"),
}
STUBBORN = "sh -c 'trap \"\" TERM INT; setsid sleep 99 & sleep 99'"


def our_lines(result):
    return [line.removeprefix("mpiexec: ") for line in result.err.splitlines() if line.startswith("mpiexec: ")]


@pytest.mark.parametrize("name", ENDINGS)
def test_one_line_states_the_first_cause(name):
    arguments, status, cause = ENDINGS[name]
    result = run("$L --oversubscribe " + arguments.format(mpi=mpi_probe("mpich4")))
    line, *rest = our_lines(result)
    assert result.status == status and re.fullmatch(cause, line) and not descendants()
    # Only a failed rank's own stderr may follow.
    assert not rest or (status != 0 and re.fullmatch(r"the last lines of rank \d were:(\n    .*)+", "\n".join(rest)))


@everywhere
def test_a_plain_failure_lets_the_others_finish(mpiexec):
    result = run(f"{mpiexec} -n 1 sh -c 'touch go; exit 3' : -n 2 sh -c '{GATE}; sleep .1; echo done'")
    assert (result.status, result.out) == (3, "done\ndone\n")


@everywhere
def test_no_rank_starts_unless_all_can(mpiexec):
    result = run(f"{mpiexec} -n 2 touch ran : -n 1 nothing")
    assert result.status == 127 and "not found in PATH" in result.err and not Path("ran").exists()


@everywhere
def test_a_death_ends_all_descendants_with_sigterm_first(mpiexec):
    saver = "bash -c 'trap \"touch saved; exit\" TERM; sleep 99 & wait'"
    job = start_piped(
        f"mkfifo gate; {mpiexec} --kill-after 1 -n 1 sh -c 'cat gate; kill -ABRT $$'"
        f" : -n 1 {STUBBORN} : -n 1 setsid -w {saver}"
    )
    await_processes("sleep", 3)
    Path("gate").write_text("")
    assert collect(job).status == 134 and Path("saved").exists() and not descendants()


@everywhere
@pytest.mark.parametrize("victim", ["mpiexec", "first proxy", "last proxy", "guardian"])
def test_nothing_outlives_a_killed_launcher_process(mpiexec, victim):
    job = start_piped(f"exec {mpiexec} --kill-after .2 --wait=sleep -n 3 {STUBBORN}")
    await_processes("sleep", 6)
    environments = "".join(Path(f"/proc/{pid}/environ").read_text() for pid in named("sleep"))
    directories = [Path(name) for name in re.findall(r"/dev/shm/iolaus\.\w+", environments)]
    assert any(directory.exists() for directory in directories)
    proxies = sorted(named("iolaus-proxy"), key=depth)
    guardian = int(stat_fields(proxies[-1])[1])
    targets = {"mpiexec": job.pid, "first proxy": proxies[0], "last proxy": proxies[-1], "guardian": guardian}
    os.kill(targets[victim], signal.SIGKILL)
    assert finish(job) == (137 if targets[victim] == job.pid else 125)
    await_true(lambda: not descendants())
    assert not any(directory.exists() for directory in directories)


def depth(pid):
    return 0 if pid == os.getpid() else 1 + depth(int(stat_fields(pid)[1]))


@everywhere
@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "ALRM"])
def test_signals_are_passed_on(mpiexec, name):
    rank = f"$| = 1; $SIG{{{name}}} = sub {{ print qq(got\\n); exit }}; print qq(up\\n); sleep 1 while 1"
    job = start_piped(f"exec {mpiexec} -n 2 perl -e '{rank}'")
    read_until(job.stdout, "up\n", 2)
    job.send_signal(signal.Signals["SIG" + name])
    result = collect(job)
    assert (result.status, result.out, result.err) == (0, "got\ngot\n", "")


@everywhere
def test_copies_of_a_signal_are_passed_on_as_one(mpiexec):
    counter = (
        "$| = 1; $SIG{USR1} = sub { print ++$n, qq(\\n) }; $SIG{USR2} = sub { exit }; print qq(up\\n); sleep 1 while 1"
    )
    job = start_piped(f"exec {mpiexec} -n 1 perl -e '{counter}'")
    read_until(job.stdout, "up\n")
    for pid in launcher_pids():
        os.kill(pid, signal.SIGUSR1)
    read_until(job.stdout, "1\n")
    job.send_signal(signal.SIGUSR2)
    assert collect(job).out == ""


def test_work_is_saved_behind_a_wrapper_and_beside_a_dead_neighbour():
    Path("app").write_text(f"trap '{GATE}; echo saved; exit' TERM; echo up; sleep 99 & wait")
    job = start_piped("exec $L --oversubscribe -n 1 sleep 99 : -n 1 bash app : -n 1 sh -c 'bash app; true'")
    read_until(job.stdout, "up\n", 2)
    await_processes("sleep", 3)
    job.terminate()
    assert "still waiting for ranks 1-2 to stop" in read_until(job.stderr, "SIGKILL\n")
    Path("go").touch()
    result = collect(job)
    assert (result.status, result.out) == (143, "saved\nsaved\n")


@pytest.mark.parametrize("wrapper", ["bash app; true", "timeout 99 bash app; true"])
def test_work_is_saved_when_a_scheduler_signals_the_wrapper_first(wrapper):
    Path("app").write_text(
        f"trap 'trap \"\" TERM; echo saving; {GATE}; echo saved; exit' TERM; echo up; sleep 99 & wait"
    )
    job = start_piped(f"exec $L --kill-after 50 sh -c 'echo $$; {wrapper}'")
    await_processes("sleep", 1)
    os.killpg(int(read_until(job.stdout, "up\n").split()[0]), signal.SIGTERM)
    job.terminate()
    read_until(job.stdout, "saving\n")
    Path("go").touch()
    result = collect(job)
    assert (result.status, result.out.split()[-1:], len(our_lines(result))) == (143, ["saved"], 1)


def test_ctrl_c_for_a_whole_pipeline_gives_130():
    job = start_piped("trap : INT; $L -n 2 yes | cat >/dev/null; echo ${PIPESTATUS[0]}")
    await_processes("yes", 2)
    os.killpg(job.pid, signal.SIGINT)
    assert collect(job).out == "130\n"


def test_a_rank_that_dies_of_sigterm_leaves_no_descendant():
    assert run("$L sh -c 'sleep 99 >/dev/null 2>&1 & kill -TERM $$'").status == 143
    assert not descendants()


@everywhere
def test_kill_after_follows_a_request_to_stop(mpiexec):
    job = start_piped(f"exec {mpiexec} --kill-after .1 -n 2 {STUBBORN}")
    await_processes("sleep", 4)
    job.terminate()
    assert collect(job).status == 137 and not descendants()


def test_a_second_interrupt_kills():
    job = start_piped(f"exec $L -n 2 {STUBBORN}")
    await_processes("sleep", 4)
    await_true(lambda: job.send_signal(signal.SIGINT) or job.poll() is not None)
    assert finish(job) == 130 and not descendants()


def test_an_interrupt_ends_background_children_that_ignore_it():
    job = start_piped("exec $L sh -c 'sleep 99 & sleep 99'")
    await_processes("sleep", 2)
    job.send_signal(signal.SIGINT)
    assert collect(job).status == 130 and not descendants()


@everywhere
def test_a_signal_inherited_as_ignored_stays_so(mpiexec):
    job = start_piped(f"exec env --ignore-signal=HUP {mpiexec} -n 1 sh -c 'grep SigIgn /proc/self/status; {GATE}'")
    assert int(read_until(job.stdout, "\n").split()[1], 16) & 0x7FFFFFFF == 1
    job.send_signal(signal.SIGHUP)
    Path("go").touch()
    assert collect(job).status == 0


def test_the_time_limit_holds_while_the_proxy_is_stopped():
    job = start_piped("exec $L --timeout 3 sleep 99")
    await_processes("sleep", 1)
    (proxy,) = named("iolaus-proxy")
    os.kill(proxy, signal.SIGSTOP)
    await_true(lambda: state_of(proxy) == "T")
    assert collect(job).status == 124 and not descendants()


def test_a_stopped_proxy_is_blamed_and_not_the_children_that_gave_it_up():
    job = start_piped("exec $L -launcher fork -hosts a --host-timeout 2 sleep 99")
    await_processes("sleep", 1)
    os.kill(min(named("iolaus-proxy"), key=depth), signal.SIGSTOP)
    result = collect(job)
    assert result.status == 125 and "its proxy was stopped for too long" in result.err and not descendants()


def test_background_writers_are_awaited_and_named():
    job = start_piped("mkfifo gate; $L sh -c 'cat gate & echo early'")
    assert re.search(r"output of rank 0: cat \(pid \d+ on ", read_until(job.stderr, "\n"))
    Path("gate").write_text("late\n")
    result = collect(job)
    assert (result.status, result.out) == (0, "early\nlate\n")


@everywhere
def test_a_detached_daemon_is_left_alone(mpiexec):
    assert run(f"{mpiexec} -n 1 sh -c 'setsid sleep 99 </dev/null >/dev/null 2>&1 &'").status == 0
    await_processes("sleep", 1)


def test_the_callers_own_children_are_spared():
    job = start_piped("mkfifo gate; exec $L sh -c 'echo last; kill -9 $PPID' > >(cat gate -)")
    assert finish(job) == 125
    Path("gate").write_text("spared\n")
    assert collect(job).out.startswith("spared\n")
