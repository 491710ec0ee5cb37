"""Ways to measure one bash command. Each returns a cost: less is better."""

import contextlib
import os
import re
import resource
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness.processes import Process, cpu_seconds, descendants, kill_all


class Failed(Exception):
    """The launcher could not do this work."""


@contextlib.contextmanager
def running(command: str) -> Iterator[subprocess.Popen[str]]:
    # Hydra can die of an early end of input, so stdin stays open.
    with subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_all([process.pid, *descendants(process.pid)])


def output_of(command: str) -> str:
    with running(command) as process:
        assert process.stdout
        text = process.stdout.read()
        if process.wait() != 0:
            raise Failed(command)
        return text


def wall(command: str) -> float:
    began = time.perf_counter()
    output_of(command)
    return time.perf_counter() - began


def forwarding_cpu(command: str) -> float:
    """CPU seconds of the command and all below it, less the ranks' and the reader's."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(f"rm -f cpu; EMIT_CPU=$PWD/cpu {command} | (TIMEFORMAT='%U %S'; time cat >/dev/null) 2>>cpu")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return total - sum(map(float, Path("cpu").read_text().split()))


def fence_time(command: str) -> float:
    found = re.search(r"^fence_s (\S+)$", output_of(command), re.M)
    if not found:
        raise Failed(command)
    return float(found[1])


def await_sleepers(job: subprocess.Popen[str], count: int) -> dict[int, Process]:
    """Returns all the job's processes."""
    while sum(process.name == "sleep" for process in descendants(job.pid).values()) < count:
        if job.poll() is not None:
            raise Failed(job.args)
        time.sleep(0.05)
    time.sleep(0.3)
    return descendants(job.pid)


def launcher_share(command: str) -> float:
    """The launcher's share of a core, once 255 ranks sleep."""
    with running(command) as job:
        everyone = await_sleepers(job, 255)
        pids = [pid for pid, process in everyone.items() if process.name not in ("sleep", "emit", "cat")]
        before = cpu_seconds(pids)
        time.sleep(1)
        return cpu_seconds(pids) - before


def shutdown_time(command: str) -> float:
    """From the death of one of 256 sleeping ranks to the launcher's exit."""
    with running(command) as job:
        victim = max(pid for pid, process in await_sleepers(job, 256).items() if process.name == "sleep")
        began = time.perf_counter()
        os.kill(victim, signal.SIGKILL)
        job.wait()
        return time.perf_counter() - began
