"""The process tree, as /proc shows it."""

import contextlib
import ctypes
import os
import signal
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Process:
    parent: int
    name: str


def become_subreaper() -> None:
    """From now on, orphans stay among this process's descendants."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def shell_status(returncode: int) -> int:
    """A child's status as a shell would show it."""
    return 128 - returncode if returncode < 0 else returncode


def read_stat(pid: int | str) -> tuple[str, list[str]]:
    """The name in /proc/PID/stat, and the fields that follow it: state, parent and so on."""
    head, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
    return head.partition("(")[2], rest.split()


def descendants(ancestor: int) -> dict[int, Process]:
    """Those that live, parents first."""
    children: dict[int, list[int]] = {}
    living = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError, ValueError):  # it has just ended
            name, (state, parent, *_) = read_stat(pid)
            children.setdefault(int(parent), []).append(pid)
            if state not in "ZX":
                living[pid] = Process(int(parent), name)
    found = list(children.get(ancestor, []))
    for pid in found:
        found += children.get(pid, [])
    return {pid: living[pid] for pid in found if pid in living}


def kill_all(pids: Iterable[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def end_descendants() -> None:
    deadline = time.monotonic() + 60
    while left := descendants(os.getpid()):
        assert time.monotonic() < deadline, f"SIGKILL does not end {left}"
        kill_all(left)
        time.sleep(0.005)


def cpu_seconds(pids: Iterable[int]) -> float:
    """Of their present threads together."""
    files = [file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9
