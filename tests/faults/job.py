"""The job of one trial: its shape, its command and its processes."""

import enum
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from harness.processes import Process, descendants
from sinks import Sink

TIMEOUT = 30  # seconds before a wait counts as a hang
HOST_TIMEOUT = 3
ABORT_CODE = 7
INPUT = bytes(range(251)) * 5000  # more than a chunk of staging, and than the credit for stdin
RESULTS = Path("results")
DAEMONS = ("sshd", "slurmstepd")  # they keep a session or step whose other end was cut off


class Phase(enum.StrEnum):
    """When the fault strikes. tests/probes/phases.c holds the ranks in all but the first."""

    LAUNCH = "launch"  # no rank runs yet
    START = "start"
    FENCE = "fence"
    OUTPUT = "output"
    ENDING = "ending"
    STOPPING = "stopping"  # a rank has aborted, and the others outlive SIGTERM


class Gate(enum.Enum):
    """When the ranks may go on from the phase."""

    BEFORE_THE_FAULT = enum.auto()  # so it hits them in motion, and may come too late
    AFTER_THE_FAULT = enum.auto()
    NEVER = enum.auto()


class Place(enum.StrEnum):
    LOCAL = "one host"
    FORKED = "forked proxies"
    SSH = "ssh hosts"
    SLURM = "Slurm nodes"  # the trial runs under salloc, so srun starts the proxies

    @property
    def is_cluster(self) -> bool:
        """Whether the trial runs on the head of tests/cluster."""
        return self in (Place.SSH, Place.SLURM)

    def processes(self) -> dict[int, Process]:
        """All that could be the trial's. In the cluster, proxies descend from a daemon."""
        if not self.is_cluster:
            return descendants(os.getpid())
        assert Path("/run/cluster/switch").exists(), "outside the cluster, these would be the machine's own"
        return descendants(1)

    def options(self, hosts: int, fanout: int) -> list[str]:
        launcher = {Place.FORKED: "fork", Place.SSH: "ssh", Place.SLURM: "slurm"}.get(self)
        return ["-launcher", launcher, "-hosts", f"node[1-{hosts}]", "--fanout", str(fanout)] if launcher else []


class Client(enum.StrEnum):
    """What the ranks use. Each has its own build of the probe, in the directory of this name."""

    PMI = "PMI-1"
    PMIX = "PMIx"
    MPI = "MPICH"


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
    client: Client
    reads_stdin: bool  # every rank does, so the proxies relay it
    is_staged: bool
    saves: bool  # ranks take a moment to die of SIGTERM, in which a second one would show
    zeros: int = 70  # in each line
    wrapper: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    pid: int = 0  # of mpiexec
    culprit: str = r"\S+"  # the rank or host that was hit, where a fault knows it

    def features(self) -> list[str]:
        chosen = {"relayed stdin": self.reads_stdin, "staging": self.is_staged, "ranks that save": self.saves}
        return [self.client, *(name for name, is_used in chosen.items() if is_used)]

    def command(self) -> list[str]:
        kill_after = "3" if self.saves and self.phase != Phase.STOPPING else "1"
        options = ["--oversubscribe", "--wait=sleep", "--host-timeout", str(HOST_TIMEOUT), "--kill-after", kill_after]
        options += self.place.options(self.hosts, self.fanout)
        if self.reads_stdin:
            options += ["--stdin", "all"]
        if self.is_staged:
            options += ["--stage", "--stage-in", "../input", "--stage-out", str(RESULTS)]
        options += [*self.sink.options, *self.options, "-n", str(self.ranks)]
        script = ["sh", "-c", 'trap : USR1 USR2; "$@"; exit $?', "-"] if self.in_script else []
        phase = Phase.START if self.phase == Phase.LAUNCH else self.phase
        numbers = [self.sink.stream, self.lines, self.zeros, len(INPUT) * self.reads_stdin, 300 * self.saves]
        probe = [f"../{self.client}/phases", phase, *map(str, numbers)]
        return [*self.wrapper, "../bin/mpiexec", *options, *script, *probe]

    def environment(self) -> dict[str, str]:
        if self.place.is_cluster:
            return {**os.environ, "UCX_LOG_LEVEL": "error", "UCX_TLS": "self,sm,tcp"}
        return {**os.environ, "UCX_LOG_LEVEL": "error", "UCX_TLS": "self,sm", "IOLAUS_STAGE_DIR": "/dev/shm"}

    def signal_counts(self, number: int) -> Counter[int]:
        """By rank. Each has had signal 0 once it catches the others."""
        lines = map(str.split, Path("signals").read_text().splitlines())
        return Counter(int(rank) for rank, received in lines if int(received) == number)

    def named(self, *names: str) -> list[int]:
        return [pid for pid, process in self.place.processes().items() if process.name in names]

    def temporary_files(self) -> set[Path]:
        """Of every host that is up."""
        if not self.place.is_cluster:
            return set(Path("/dev/shm").glob("iolaus*"))
        inits = [1, *(int(file.read_text()) for file in Path("/run/cluster").glob("node*.pid"))]
        directories = [Path(f"/proc/{pid}/root/{name}") for pid in inits for name in ("dev/shm", "run/scratch")]
        return {path for directory in directories for path in directory.iterdir()}
