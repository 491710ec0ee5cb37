"""The harms that the campaign does, and the verdicts that fit each."""

import contextlib
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

UNUSED_UID = "61234"


@dataclass
class Job:
    hosts: int  # forked proxies, besides the root
    ranks: int
    lines: int
    held: bool  # its ranks never end by themselves, so the fault cannot come too late
    wrapper: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    pid: int = 0
    reader: int = 0


Strike = Callable[[Job, Random], bool]  # false while there is nothing to strike yet


@dataclass
class Fault:
    name: str
    verdicts: dict[int, str]  # by status, all that mpiexec may give as the cause
    strike: Strike = lambda job, chance: True
    prepare: Callable[[Job, Random], None] = lambda job, chance: None
    always_ends_the_job: bool = True
    needs_root: bool = False


@dataclass
class Process:
    parent: int
    name: str


def live_descendants(ancestor: int) -> dict[int, Process]:
    processes = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            head, _, rest = Path(f"/proc/{entry}/stat").read_text(errors="replace").rpartition(")")
            if rest.split()[0] not in "ZX":
                processes[int(entry)] = Process(int(rest.split()[1]), head.partition("(")[2])
    found = [ancestor]
    for parent in found:
        found += [pid for pid, process in processes.items() if process.parent == parent]
    return {pid: processes[pid] for pid in found[1:]}


def proxies(job: Job) -> list[int]:
    """Guardians too."""
    return [pid for pid, process in live_descendants(job.pid).items() if process.name == "iolaus-proxy"]


def ranks(job: Job) -> list[int]:
    below = live_descendants(job.pid)
    parents = {pid for pid, process in below.items() if process.name == "iolaus-proxy"}
    return [pid for pid, process in below.items() if process.parent in parents and pid not in parents]


def send(number: int, victims: Callable[[Job], list[int]]) -> Strike:
    def strike(job: Job, chance: Random) -> bool:
        with contextlib.suppress(ProcessLookupError, IndexError):
            os.kill(chance.choice(victims(job)), number)
            return True
        return False

    return strike


def limit_time(job: Job, chance: Random) -> None:
    job.options += ["--timeout", f"{chance.uniform(0.002, 0.3):.3f}"]


def stall(job: Job, chance: Random) -> None:
    job.lines = 4000
    limit_time(job, chance)


def fill_disk(job: Job, chance: Random) -> None:
    job.wrapper = ["sh", "-c", 'exec "$@" >/dev/full', "-"]


def limit_descriptors(job: Job, chance: Random) -> None:
    job.wrapper = ["prlimit", f"--nofile={chance.randint(5, 130)}"]


def limit_processes(job: Job, chance: Random) -> None:
    job.wrapper = ["setpriv", f"--reuid={UNUSED_UID}", "prlimit", f"--nproc={chance.randint(1, 40)}"]


def fill_scratch(job: Job, chance: Random) -> None:
    mount = f'mount -t tmpfs -o size=4k,nr_inodes={chance.randint(1, 6)} tmpfs /dev/shm && exec "$@"'
    job.wrapper = ["unshare", "--mount", "sh", "-c", mount, "-"]


def died_of(name: str) -> str:
    return rf"rank \d+ on \S+ was killed by {name}(; stopping the other.*)?"


def stopped_by(name: str) -> str:
    return rf"{died_of(name)}|stopped by {name}|"  # nothing, where it died before it had started anything


LOST = r"(lost|cannot start on) \S+: .*"
TIME_IS_UP = r"the time limit of \S+ s has passed"
# A shell that cannot fork or open exits with a status of its own choice.
RANK_FAILED = r"rank \d+ on \S+ exited with status \d+.*"
FAULTS = [
    Fault("kill a rank", {137: died_of("SIGKILL")}, send(signal.SIGKILL, ranks)),
    # A rank has its proxy's name until it executes its program.
    Fault("kill a proxy", {125: LOST, 137: died_of("SIGKILL")}, send(signal.SIGKILL, proxies)),
    Fault("kill mpiexec", {137: ".*"}, send(signal.SIGKILL, lambda job: [job.pid])),
    Fault("terminate mpiexec", {143: stopped_by("SIGTERM")}, send(signal.SIGTERM, lambda job: [job.pid])),
    Fault("terminate a proxy", {143: stopped_by("SIGTERM"), 125: LOST}, send(signal.SIGTERM, proxies)),
    Fault("stop a proxy", {125: LOST}, send(signal.SIGSTOP, proxies), always_ends_the_job=False),
    Fault("stop a rank", {124: TIME_IS_UP}, send(signal.SIGSTOP, ranks), limit_time),
    Fault(
        "close the sink",
        {141: "the reader of stdout has left"},
        send(signal.SIGKILL, lambda job: [job.reader]),
        always_ends_the_job=False,
    ),
    Fault(
        "stall the sink",
        {124: TIME_IS_UP},
        send(signal.SIGSTOP, lambda job: [job.reader]),
        stall,
    ),
    Fault("fill the sink", {125: "cannot write to stdout: No space left on device"}, prepare=fill_disk),
    Fault(
        "run out of descriptors",
        {125: r"(.*(open files|ulimit).*\n?)+"},
        prepare=limit_descriptors,
        always_ends_the_job=False,
    ),
    Fault(
        "run out of processes",
        {125: ".*temporarily unavailable.*", 2: RANK_FAILED},
        prepare=limit_processes,
        always_ends_the_job=False,
        needs_root=True,
    ),
    Fault(
        "run out of scratch space",
        {125: r"(.*No space left.*\n?)+"},
        prepare=fill_scratch,
        always_ends_the_job=False,
        needs_root=True,
    ),
]
