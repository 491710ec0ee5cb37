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
                for pid in [process.pid, *descendants(process.pid)]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)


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


def descendants(ancestor: int) -> dict[int, str]:
    """Each with its name."""
    children: dict[int, list[tuple[int, str]]] = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            head, _, rest = Path(f"/proc/{entry}/stat").read_text(errors="replace").rpartition(")")
            children.setdefault(int(rest.split()[1]), []).append((int(entry), head.partition("(")[2]))
    found = list(children.get(ancestor, []))
    for pid, _ in found:
        found += children.get(pid, [])
    return dict(found)


def await_sleepers(process: subprocess.Popen[str], count: int) -> dict[int, str]:
    while list((found := descendants(process.pid)).values()).count("sleep") < count:
        if process.poll() is not None:
            raise Failed(process.args)
        time.sleep(0.05)
    time.sleep(0.3)
    return found


def launcher_share(command: str) -> float:
    """The launcher's share of a core, once 255 ranks sleep."""
    with running(command) as process:
        pids = [pid for pid, name in await_sleepers(process, 255).items() if name not in ("sleep", "emit", "cat")]
        tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").glob("*/schedstat")]
        before = sum(int(task.read_text().split()[0]) for task in tasks)
        time.sleep(1)
        return (sum(int(task.read_text().split()[0]) for task in tasks) - before) / 1e9


def shutdown_time(command: str) -> float:
    """From the death of one of 256 sleeping ranks to the launcher's exit."""
    with running(command) as process:
        victim = max(pid for pid, name in await_sleepers(process, 256).items() if name == "sleep")
        began = time.perf_counter()
        os.kill(victim, signal.SIGKILL)
        process.wait()
        return time.perf_counter() - began
