"""Each rank gets a signal exactly once, whoever else was signalled."""

import os
import signal
from pathlib import Path

import pytest
from cluster_support import on_nodes, write_program
from support import await_processes, await_true, collect, descendants, named, read_until, start_piped

# Counts one signal until SIGALRM, which mpiexec passes on in order behind any copy of it.
COUNTER = """
import os, signal, sys
counted = signal.Signals[sys.argv[1]]
signal.pthread_sigmask(signal.SIG_BLOCK, {counted, signal.SIGALRM})
print("up", flush=True)
count = 0
while signal.sigwait({counted, signal.SIGALRM}) == counted:
    count += 1
    print("got", flush=True)
print("count", count + (counted in signal.sigpending()))
"""
RECEIVERS = {
    "mpiexec": lambda: named("mpiexec.iolaus"),
    "proxies": lambda: named("iolaus-proxy"),
    "mpiexec and proxies": lambda: named("mpiexec.iolaus") + named("iolaus-proxy"),
    "everybody": lambda: sorted(descendants()),
    "everybody, ranks first": lambda: sorted(descendants(), reverse=True),
}


@pytest.mark.parametrize("name", ["SIGTERM", "SIGUSR1"])
@pytest.mark.parametrize("receivers", RECEIVERS)
def test_a_signal_arrives_once(receivers, name):
    Path("rank.py").write_text(COUNTER)
    job = start_piped(f"exec $L --oversubscribe -launcher fork -hosts localhost,other /usr/bin/python3 rank.py {name}")
    read_until(job.stdout, "up\n", 2)
    await_processes("signal-sentinel", 2)
    for pid in RECEIVERS[receivers]():
        os.kill(pid, signal.Signals[name])
    read_until(job.stdout, "got\n", 2)
    job.send_signal(signal.SIGALRM)
    result = collect(job)
    assert (result.status, result.out) == (0, "count 1\n" * 2), result
    assert not descendants()


def test_a_later_signal_to_mpiexec_alone_is_still_passed_on():
    Path("rank.py").write_text(COUNTER)
    job = start_piped("exec $L -v /usr/bin/python3 rank.py SIGUSR1")
    read_until(job.stdout, "up\n")
    await_processes("signal-sentinel", 1)
    for pid in sorted(descendants()):
        os.kill(pid, signal.SIGUSR1)
    read_until(job.stdout, "got\n")
    read_until(job.stderr, "from somebody else")
    job.send_signal(signal.SIGUSR1)
    read_until(job.stdout, "got\n")
    job.send_signal(signal.SIGALRM)
    assert collect(job).out == "count 2\n"


def test_stopping_a_job_that_has_had_sigterm_sends_no_second_one():
    Path("rank.py").write_text(COUNTER)
    job = start_piped("exec $L -launcher fork -hosts localhost,other /usr/bin/python3 rank.py SIGTERM")
    read_until(job.stdout, "up\n", 2)
    job.terminate()
    read_until(job.stdout, "got\n", 2)
    os.kill(max(named("iolaus-proxy")), signal.SIGKILL)  # a lost host stops the job
    result = collect(job)
    assert (result.status, result.out) == (125, ""), result
    await_true(lambda: not descendants())


@pytest.mark.parametrize(
    "nodes, scancel, name",
    [(1, "", "TERM"), (2, "", "TERM"), (2, "--signal=USR1", "USR1"), (2, "--batch --signal=USR1", "USR1")],
)
def test_scancel_reaches_each_rank_once(nodes, scancel, name):
    Path("rank.py").write_text(COUNTER)
    write_program("job", f"exec $L -n 2 /usr/bin/python3 rank.py SIG{name}")
    result = on_nodes(
        2,
        f"""id=$(sbatch --parsable -o out -N{nodes} -n2 --overcommit job)
        await '[ "$(grep -cs up out)" = 2 ]'; await_count signal-sentinel {nodes}
        scancel {scancel} $id; await '[ $(grep -c got out) -ge 2 ]'
        kill -ALRM $(pgrep -x mpiexec); await '[ $(grep -c count out) = 2 ]'; grep count out""",
        "--slurm",
    )
    assert result.out == "count 1\n" * 2, result
