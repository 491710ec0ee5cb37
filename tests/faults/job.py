"""The job of one trial: its shape, its command and its processes."""

import enum
import os
from dataclasses import dataclass, field
from pathlib import Path

from harness.processes import Process, descendants
from sinks import Sink

HOST_TIMEOUT = 3
ABORT_CODE = 7


class Phase(enum.StrEnum):
    """When the fault strikes. tests/probes/phases.c holds the ranks in all but the first."""

    LAUNCH = "launch"  # no rank runs yet
    START = "start"
    FENCE = "fence"
    OUTPUT = "output"
    ENDING = "ending"
    STOPPING = "stopping"  # a rank has aborted, and the others outlive SIGTERM


class Place(enum.StrEnum):
    LOCAL = "one host"
    FORKED = "forked proxies"
    SSH = "ssh hosts"  # of tests/cluster, on whose head the trial runs


@dataclass
class Job:
    place: Place
    hosts: int  # besides the launch host
    fanout: int
    ranks: int
    lines: int  # of each rank
    in_script: bool  # each rank is a shell, and the probe its child
    phase: Phase
    sink: Sink
    zeros: int = 70  # in each line
    wrapper: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    pid: int = 0  # of mpiexec
    culprit: str = r"\S+"  # the rank or host that was hit, where a fault knows it

    def command(self) -> list[str]:
        options = ["--oversubscribe", "--wait=sleep", "--host-timeout", str(HOST_TIMEOUT), "--kill-after", "1"]
        if self.place != Place.LOCAL:
            launcher = "ssh" if self.place == Place.SSH else "fork"
            options += ["-launcher", launcher, "-hosts", f"node[1-{self.hosts}]", "--fanout", str(self.fanout)]
        options += [*self.sink.options, *self.options, "-n", str(self.ranks)]
        script = ["sh", "-c", '"$@"; exit $?', "-"] if self.in_script else []
        phase = Phase.START if self.phase == Phase.LAUNCH else self.phase
        probe = ["../phases", phase, str(self.sink.stream), str(self.lines), str(self.zeros)]
        return [*self.wrapper, "../bin/mpiexec", *options, *script, *probe]

    def surroundings(self) -> dict[int, Process]:
        """All processes that could be the job's. In the cluster, proxies descend from sshd."""
        if self.place != Place.SSH:
            return descendants(os.getpid())
        assert Path("/run/cluster/switch").exists(), "outside the cluster, these would be the machine's own"
        return descendants(1)

    def named(self, name: str) -> list[int]:
        return [pid for pid, process in self.surroundings().items() if process.name == name]

    def temporary_files(self) -> set[Path]:
        """Of every host that is up."""
        if self.place != Place.SSH:
            return set(Path("/dev/shm").glob("iolaus*"))
        inits = [1, *(int(file.read_text()) for file in Path("/run/cluster").glob("node*.pid"))]
        directories = [Path(f"/proc/{pid}/root/{name}") for pid in inits for name in ("dev/shm", "run/scratch")]
        return {path for directory in directories for path in directory.iterdir()}
