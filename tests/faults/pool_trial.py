"""One trial of a pool.

It runs jobs of mixed sizes in the pool, and injects one fault. The pool must end in bounded time and leave
no process. No slot may serve two ranks at once, or be lost. A job with status 0 must have delivered its output,
and a fault in one job must fail no other.
"""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

from harness.processes import become_subreaper, end_descendants, shell_status
from job import DAEMONS, Place
from trial import Outcome

TIMEOUT = 60  # seconds before a wait counts as a hang
HOSTS, JOBS, LINES = 3, 12, 2000
# A rank locks one of its host's two tickets for as long as it lives.
RANK = f"""exec 8>$PMI_HOSTNAME.a; flock -n 8 || {{ exec 8>$PMI_HOSTNAME.b; flock -n 8; }} || touch overfilled
touch started; sleep $1; seq {LINES}
"""


@dataclass(frozen=True)
class Fault:
    name: str
    strike: Callable[["PoolTrial"], object]  # raises IndexError or OSError while there is nothing to strike
    most_failed_jobs: int = JOBS
    may_end_pool: bool = False
    needs_ssh: bool = False


def send(number: int, name: str, role: str = "") -> Callable[["PoolTrial"], None]:
    return lambda trial: os.kill(trial.choose(name, role), number)


def pause(trial: "PoolTrial") -> None:
    pid = trial.choose(trial.chance.choice(["iolaus", "iolaus-proxy", "mpiexec"]))
    os.kill(pid, SIGSTOP)
    time.sleep(trial.chance.uniform(0, 0.3))
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, SIGCONT)


def on_host(verb: str) -> Callable[["PoolTrial"], object]:
    return lambda trial: subprocess.run(["cluster", verb, f"node{trial.chance.randint(1, HOSTS)}"], check=True)


FAULTS = [
    Fault("kill a rank", send(SIGKILL, "sh"), 1),
    Fault("kill an mpiexec", send(SIGKILL, "mpiexec"), 1),
    Fault("terminate an mpiexec", send(SIGTERM, "mpiexec"), 1),
    Fault("kill a job's proxy", send(SIGKILL, "iolaus-proxy", "job"), 1),
    Fault("kill a pool's proxy", send(SIGKILL, "iolaus-proxy", "pool"), may_end_pool=True),
    Fault("kill the pool", send(SIGKILL, "iolaus"), may_end_pool=True),
    Fault("terminate the pool", send(SIGTERM, "iolaus"), may_end_pool=True),
    Fault("pause a process", pause, 0),
    Fault("crash a host", on_host("crash"), 2, needs_ssh=True),
    Fault("cut off a host", on_host("cut"), 2, needs_ssh=True),
]


class PoolTrial:
    def __init__(self, seed: int):
        self.seed = seed
        self.chance = Random(seed)
        self.fault = FAULTS[seed % len(FAULTS)]
        self.uses_ssh = self.fault.needs_ssh or self.chance.random() < 0.2
        self.sizes = [self.chance.choice([1, 1, 2, 3, 4]) for _ in range(JOBS)]
        self.name, self.place, self.hosts = (
            f"in a pool, {self.fault.name}",
            Place.SSH if self.uses_ssh else Place.FORKED,
            HOSTS,
        )

    def __str__(self) -> str:
        return f"{self.name}, on {self.place}"

    def needs_root(self) -> bool:
        return self.uses_ssh

    def processes(self) -> dict[int, str]:
        found = self.place.processes()
        self.parents = {pid: process.parent for pid, process in found.items()}
        return {pid: process.name for pid, process in found.items() if process.name not in DAEMONS}

    def choose(self, name: str, role: str = "") -> int:
        names = self.processes()

        def role_of(pid: int) -> str:
            """A pool's proxies descend from the pool or from sshd. A job's are below mpiexec or the pool's."""
            guardians = 0
            while (parent := self.parents[pid]) in names and names[parent] == "iolaus-proxy":
                pid, guardians = parent, guardians + 1
            # A forked proxy has the pool's root proxy above it, and every proxy but the root has a guardian.
            is_pools = guardians <= (1 if self.uses_ssh else 2) and names.get(parent) != "mpiexec"
            return "pool" if is_pools else "job"

        fitting = [pid for pid, its in names.items() if its == name and pid not in self.earlier]
        return self.chance.choice([pid for pid in fitting if not role or role_of(pid) == role])

    def script(self) -> str:
        lines = []
        for number, size in enumerate(self.sizes):
            caller = "mpiexec -n 1 " if self.chance.random() < 0.25 and self.fault.most_failed_jobs != 2 else ""
            job = f"{caller}mpiexec -n {size} sh rank {self.chance.uniform(0, 0.3):.2f}"
            lines.append(f"{{ {job} >out{number} 2>err{number}; echo $? >status{number}; }} &")
        # The last job takes every slot that is left, so it starts only if none has leaked.
        return "\n".join([*lines, "wait; until [ -e struck ]; do sleep .02; done; mpiexec true || mpiexec true\n"])

    def run(self) -> Outcome:
        """Runs in the current directory, and in a process of its own."""
        become_subreaper()
        Path("rank").write_text(RANK)
        Path("script").write_text(self.script())
        self.earlier = set(self.processes())
        hosts = ["-launcher", "ssh" if self.uses_ssh else "fork", "-hosts", f"node[1-{HOSTS}]:2"]
        command = ["../bin/iolaus", "pool", "--host-timeout", "3", *hosts, "bash", "script"]
        with open("errors", "w") as errors:
            pool = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=errors, process_group=0)
        try:
            self.wait_until(lambda: Path("started").exists() or pool.poll() is not None, "no job starts")
            time.sleep(self.chance.uniform(0, 0.5))
            self.wait_until(lambda: self.try_to_strike() or len(list(Path().glob("status*"))) == JOBS, "no victim")
            Path("struck").touch()
            self.wait_until(lambda: pool.poll() is not None, "it hangs")
            self.wait_until(lambda: set(self.processes()) <= self.earlier, "processes are left")
            self.judge(shell_status(pool.wait()))
        except AssertionError as complaint:
            return Outcome(complaint=str(complaint))
        finally:
            end_descendants()
        return Outcome(ended_the_job=pool.returncode != 0)

    def try_to_strike(self) -> bool:
        with contextlib.suppress(IndexError, OSError):
            self.fault.strike(self)
            return True
        return False

    def wait_until(self, condition: Callable[[], bool], complaint: str) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, f"{complaint}, among {self.processes()}"
            time.sleep(0.02)

    def judge(self, status: int) -> None:
        assert not Path("overfilled").exists(), "a host ran more ranks than it has slots"
        assert status == 0 or self.fault.may_end_pool, f"status {status}: {Path('errors').read_text()}"
        failures = []
        for number, size in enumerate(self.sizes):
            file = Path(f"status{number}")
            if file.exists() and file.read_text() == "0\n":
                assert Path(f"out{number}").read_text().count("\n") == size * LINES, f"job {number} lost output"
            elif status == 0:
                failures.append((file.read_text(), Path(f"err{number}").read_text()))
        assert len(failures) <= self.fault.most_failed_jobs, f"too many jobs failed: {failures}"
        assert all(said or int(code) > 128 for code, said in failures), f"a job failed in silence: {failures}"
