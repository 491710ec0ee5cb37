"""Where Linux divides CPU time among sessions, ranks lead their own, unless that would do harm."""

import os
import signal
from pathlib import Path

import pytest
from support import await_processes, await_true, collect, descendants, need, read_until, run, start_piped, stat_fields

AUTOGROUPS = Path("/proc/sys/kernel/sched_autogroup_enabled")
SHOW = "-n 2 cat /proc/self/stat"


@pytest.fixture(autouse=True)
def two_cpus():
    need(len(os.sched_getaffinity(0)) >= 2, "two ranks would oversubscribe this machine")


def ranks_lead_sessions(command):
    result = run(command)
    ranks = [line.split() for line in result.out.splitlines()]
    assert result.status == 0 and len(ranks) == 2, result
    return [fields[5] == fields[0] for fields in ranks]


def test_ranks_lead_sessions_exactly_where_sessions_share_the_cpus():
    has_effect = AUTOGROUPS.exists() and AUTOGROUPS.read_text() == "1\n" and os.nice(0) == 0
    assert ranks_lead_sessions(f"$L {SHOW}") == [has_effect] * 2


@pytest.mark.parametrize(
    "launcher",
    [
        "PBS_JOBID=7.head $L -genvnone",
        "LSB_JOBID=7 $L",
        "nice $L",
        "chrt --idle 0 $L",
        "$L --nice 5",
        "$L --wait=yield",
        f"taskset -c {min(os.sched_getaffinity(0))} $L --oversubscribe",
    ],
)
def test_ranks_stay_in_our_session_for_a_batch_system_and_to_give_way(launcher):
    assert ranks_lead_sessions(f"{launcher} {SHOW}") == [False, False]


def test_a_signal_to_our_session_reaches_each_rank_once():
    rank = "trap 'echo got' USR1; trap 'echo last; exit' USR2; echo up; mkfifo f$$; while :; do read <>f$$; done"
    Path("rank").write_text(rank)
    job = start_piped("exec $L -n 2 bash rank")
    read_until(job.stdout, "up\n", 2)
    (sentinel,) = await_processes("signal-sentinel", 1)
    await_true(lambda: stat_fields(sentinel)[0] == "S")
    for pid in [pid for pid in descendants() if os.getsid(pid) == job.pid]:
        os.kill(pid, signal.SIGUSR1)
    read_until(job.stdout, "got\n", 2)
    job.send_signal(signal.SIGUSR2)
    assert collect(job).out == "last\nlast\n"
