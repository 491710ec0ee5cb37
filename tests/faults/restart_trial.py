"""One trial of --restarts: a job with spare hosts must come through two faults, the second at any moment."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path
from random import Random

from harness.processes import become_subreaper, end_descendants, shell_status
from job import HOST_TIMEOUT, TIMEOUT, Place
from trial import Outcome

SPARES = 2
RANKS_PER_HOST = 2
# Each rank keeps writing its attempt to one file, in which two attempts that overlap would take turns.
RANK = "until [ -e finish ]; do echo $IOLAUS_ATTEMPT $PMI_RANK >>log; sleep 0.02; done; echo $IOLAUS_ATTEMPT $PMI_RANK"
FAULTS_BY_PLACE = {
    Place.LOCAL: ["kill a rank"],
    Place.FORKED: ["kill a rank", "kill a proxy"],
    Place.SSH: ["kill a rank", "kill a proxy", "crash", "cut"],
    Place.SLURM: ["kill a rank", "kill a proxy", "crash", "cut"],
}


class RestartTrial:
    name = "two faults, with restarts"

    def __init__(self, seed: int):
        self.seed = seed
        self.chance = chance = Random(seed)
        self.place = [*FAULTS_BY_PLACE][seed % len(FAULTS_BY_PLACE)]
        self.hosts = chance.randint(1, 3) + SPARES
        self.ranks = (self.hosts - SPARES) * RANKS_PER_HOST
        self.fanout = chance.randint(1, 3)
        self.faults = chance.choices(FAULTS_BY_PLACE[self.place], k=SPARES)
        self.victim_hosts = chance.sample(range(1, self.hosts + 1), k=SPARES)

    def __str__(self) -> str:
        return f"restart after {' and '.join(self.faults)}, on {self.place}"

    def needs_root(self) -> bool:
        return self.place.is_cluster

    def command(self) -> list[str]:
        options = ["--restarts", "4", "--oversubscribe", "--host-timeout", str(HOST_TIMEOUT), "--kill-after", "1"]
        if self.place != Place.LOCAL:
            options += [*self.place.options(self.hosts, self.fanout), "-ppn", str(RANKS_PER_HOST)]
        return ["../bin/mpiexec", *options, "-n", str(self.ranks), "sh", "-c", RANK]

    def run(self) -> Outcome:
        """Runs in the current directory, and in a process of its own."""
        become_subreaper()
        Path("log").touch()
        try:
            with open("output", "wb") as output, open("errors", "wb") as errors:
                mpiexec = subprocess.Popen(self.command(), stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
            self.await_first_attempt(mpiexec)
            for fault, host in zip(self.faults, self.victim_hosts):
                self.inject(fault, f"node{host}")
                time.sleep(10 ** self.chance.uniform(-3, 0.8))  # from within the stop to well into the next attempt
            Path("finish").touch()
            self.judge(shell_status(mpiexec.wait(2 * TIMEOUT)))
        except (AssertionError, subprocess.TimeoutExpired) as complaint:
            said = Path("errors").read_bytes()[-900:]
            return Outcome(complaint=f"{complaint}\n  {shlex.join(self.command())}\n  stderr: {said!r}")
        finally:
            end_descendants()
        return Outcome()

    def await_first_attempt(self, mpiexec: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while len(set(read_pairs("log"))) < self.ranks:
            assert mpiexec.poll() is None and time.monotonic() < deadline, "the first attempt did not start"
            time.sleep(0.02)

    def inject(self, fault: str, host: str) -> None:
        if fault in ("crash", "cut"):
            subprocess.run(["cluster", fault, host], check=True)
            return
        # Between two attempts there may be no victim.
        with contextlib.suppress(IndexError, ProcessLookupError):
            os.kill(self.chance.choice(self.ranks_now() if fault == "kill a rank" else self.proxies()), signal.SIGKILL)

    def command_lines(self) -> dict[int, list[str]]:
        found = {}
        for pid in self.place.processes():
            with contextlib.suppress(OSError):
                found[pid] = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        return found

    def ranks_now(self) -> list[int]:
        return [pid for pid, words in self.command_lines().items() if words[:3] == ["sh", "-c", RANK]]

    def proxies(self) -> list[int]:
        """No job survives the launch host's own."""
        lines = self.command_lines().items()
        return [pid for pid, words in lines if words[0].endswith("iolaus-proxy") and "--root" not in words]

    def judge(self, status: int) -> None:
        assert status == 0, f"status {status}"
        attempts = [attempt for attempt, _ in read_pairs("log")]
        assert attempts == sorted(attempts), "two attempts ran at once"
        ended = read_pairs("output")
        last = max(ended)[0]
        assert sorted(rank for attempt, rank in ended if attempt == last) == [*range(self.ranks)], f"ended: {ended}"
        assert Path("errors").read_text().count(" failed with status ") == last, "not one line for each restart"
        assert not self.ranks_now(), "ranks were left running"


def read_pairs(path: str) -> list[tuple[int, int]]:
    """The attempt and the rank in each line."""
    return [(int(attempt), int(rank)) for attempt, rank in map(str.split, Path(path).read_text().splitlines())]
