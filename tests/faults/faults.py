"""The faults that the campaign injects, and the verdicts that fit each."""

import contextlib
import os
import re
import resource
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGUSR1, SIGUSR2

from job import TIMEOUT, Client, Gate, Job, Phase, Place
from sinks import DISK, FILES, NAMED_FILES, STREAMS, Sink, Stream, fill

Action = Callable[[Job, Random], None]
Victims = Callable[[Job], list[int]]


class NoVictim(Exception):
    """There is nothing to strike, as yet or any more."""


def nothing(job: Job, chance: Random) -> None:
    pass


@dataclass
class Fault:
    name: str
    verdicts: dict[int, str]  # by status, all that mpiexec may give as the cause; CULPRIT is the job's
    strike: Action = nothing
    prepare: Action = nothing
    fatal: bool = False  # it ends even a job whose ranks only wait
    places: Sequence[Place] = (Place.LOCAL, Place.FORKED, Place.SSH) * 2 + (Place.SLURM,)  # Slurm is slow to start
    sinks: Sequence[Sink] = (*STREAMS, *FILES)
    phases: Sequence[Phase] = tuple(Phase)
    clients: Sequence[Client] = (Client.PMI, Client.PMI, Client.PMIX)
    gate: Gate | None = None  # if only one will do
    repeats_sigterm: bool = False  # the ranks of a killed proxy get it from the kernel and from the guardian
    ends_step: bool = False  # srun may be killed, whereupon Slurm kills every proxy and guardian at once
    needs_root: bool = False


# Processes.


def mpiexec(job: Job) -> list[int]:
    return [job.pid]


def proxies(job: Job) -> list[int]:
    """Guardians too, and a rank until it executes its program."""
    return job.named("iolaus-proxy")


def logins(job: Job) -> list[int]:
    return job.named("ssh")


def sruns(job: Job) -> list[int]:
    return job.named("srun")


def pmix_servers(job: Job) -> list[int]:
    return job.named("iolaus-pmix")


def probes(job: Job) -> list[int]:
    return job.named("phases")


def ranks(job: Job) -> list[int]:
    """Not a script's child, which bears the shell's name until it executes the probe."""
    named = job.named("sh" if job.in_script else "phases")
    return [pid for pid, process in job.place.processes().items() if pid in named and process.parent not in named]


def reader(job: Job) -> list[int]:
    assert isinstance(job.sink, Stream)
    return [job.sink.reader.pid]


def anyone(job: Job) -> list[int]:
    return [*mpiexec(job), *proxies(job), *logins(job), *sruns(job), *pmix_servers(job), *ranks(job)[:2]]


def on_process(victims: Victims, action: Callable[[int, Job, Random], None]) -> Action:
    """Does it to one of the victims."""

    def strike(job: Job, chance: Random) -> None:
        try:
            action(chance.choice(victims(job)), job, chance)
        except (IndexError, ProcessLookupError, FileNotFoundError) as error:
            raise NoVictim from error

    return strike


def send(number: int, victims: Victims) -> Action:
    return on_process(victims, lambda pid, job, chance: os.kill(pid, number))


def kill_rank(pid: int, job: Job, chance: Random) -> None:
    job.culprit = re.findall(r"\bPMI_RANK=(\d+)", Path(f"/proc/{pid}/environ").read_text(errors="replace"))[0]
    os.kill(pid, SIGKILL)


def pause(pid: int, job: Job, chance: Random) -> None:
    os.kill(pid, SIGSTOP)
    time.sleep(chance.uniform(0, 0.3))
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, SIGCONT)


def limit_time(job: Job, chance: Random) -> None:
    job.options += ["--timeout", f"{chance.uniform(0.002, 1.5 if job.place.is_cluster else 0.5):.3f}"]


def watch_for_hangs(job: Job, chance: Random) -> None:
    job.options += ["--hang-timeout", "1"]


# Signals that every rank must get once.


def await_signal(job: Job, number: int) -> None:
    deadline = time.monotonic() + TIMEOUT
    while len(job.signal_counts(number)) < job.ranks:
        assert time.monotonic() < deadline, f"only ranks {sorted(job.signal_counts(number))} got signal {number}"
        time.sleep(0.01)


def to_mpiexec(job: Job, chance: Random, number: int) -> None:
    os.kill(job.pid, number)


def to_everybody(job: Job, chance: Random, number: int) -> None:
    """As PBS does, or Slurm to a step."""
    pids = [job.pid, *job.named("iolaus-proxy", "iolaus-pmix", "signal-sentinel", "phases")]
    chance.shuffle(pids)
    # Scripts come last. Once they have ended, a probe can lose its PMI connection and exit before we reach it.
    for pid in [*pids, *job.named("sh")]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def by_scancel(job: Job, chance: Random, number: int) -> None:
    subprocess.run(["scancel", f"--signal={number}", os.environ["SLURM_JOB_ID"]], check=True)


def signal_job(number: int, deliver: Callable[[Job, Random, int], None]) -> Action:
    def strike(job: Job, chance: Random) -> None:
        await_signal(job, 0)
        if len(job.named("signal-sentinel")) < (1 if job.place == Place.LOCAL else job.hosts):
            raise NoVictim  # for its first milliseconds a job has none
        deliver(job, chance, number)
        await_signal(job, number)
        if number == SIGUSR1:  # mpiexec passes this one on behind any second copy of that
            os.kill(job.pid, SIGUSR2)
            await_signal(job, SIGUSR2)

    return strike


def save_at_sigterm(job: Job, chance: Random) -> None:
    job.saves = True


# Hosts.


def on_host(verb: str) -> Action:
    def strike(job: Job, chance: Random) -> None:
        job.culprit = f"node{chance.randint(1, job.hosts)}"
        subprocess.run(["cluster", verb, job.culprit], check=True)

    return strike


def interrupt_network(job: Job, chance: Random) -> None:
    on_host("cut")(job, chance)
    time.sleep(chance.uniform(0, 0.3))
    subprocess.run(["cluster", "mend", job.culprit], check=True)


# Sinks.


def close_sink(job: Job, chance: Random) -> None:
    assert isinstance(job.sink, Stream)
    job.sink.reader.kill()
    job.sink.reader.wait()


def flood_for_a_time(job: Job, chance: Random) -> None:
    job.lines = max(job.lines, 300_000 // job.zeros)
    limit_time(job, chance)


def hang_a_file(job: Job, chance: Random) -> None:
    """Opening a FIFO that nobody reads blocks as a dead file server does."""
    os.mkfifo(DISK / f"{chance.randrange(job.ranks)}.out")
    limit_time(job, chance)


# Resources.


def limit_descriptors(job: Job, chance: Random) -> None:
    job.wrapper = ["prlimit", f"--nofile={chance.randint(5, 130)}"]


def take_descriptors(pid: int, job: Job, chance: Random) -> None:
    limit = len(os.listdir(f"/proc/{pid}/fd")) + chance.randint(0, 2)
    _, hard_limit = resource.prlimit(pid, resource.RLIMIT_NOFILE)  # it stays, so that ranks can be given theirs
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, hard_limit))


def as_lone_user() -> list[str]:
    """The limit on processes does not bind root, and counts all those of a user."""
    return ["setpriv", f"--reuid={2_000_000_000 + os.getpid()}"]


def change_user(job: Job, chance: Random) -> None:
    job.wrapper = as_lone_user()


def limit_processes(job: Job, chance: Random) -> None:
    job.wrapper = [*as_lone_user(), "prlimit", f"--nproc={chance.randint(1, 40)}"]


def take_processes(pid: int, job: Job, chance: Random) -> None:
    if subprocess.run([*as_lone_user(), "prlimit", f"--pid={pid}", "--nproc=1"], capture_output=True).returncode:
        raise NoVictim


def limit_inodes(job: Job, chance: Random) -> None:
    subprocess.run(["mount", "-o", f"remount,size=4k,nr_inodes={chance.randint(2, 6)}", "/dev/shm"], check=True)


def take_space(job: Job, chance: Random) -> None:
    fill(Path("/dev/shm"))


def died_of(name: str, rank: str = r"\d+") -> str:
    return rf"rank {rank} on \S+ was killed by {name}(; stopping the other.*)?"


def stopped_by(name: str) -> str:
    # Ranks that handle the signal cannot leave MPI_Init without one that died before it had its handler.
    awaited = rf"rank \d+ on \S+ was killed by {name}, but the other ranks wait for it in MPI_Init; stopping them"
    # It says nothing where it died before it had started anything.
    return rf"{died_of(name)}|{awaited}|stopped by {name}|"


LOST = {125: r"(lost|cannot start on) CULPRIT: .*"}
TIME_IS_UP = {124: r"the time limit of \S+ s has passed"}
SINK_IS_GONE = {141: "the reader of std(out|err) has left", 125: "cannot write to stdout: Input/output error"}
# A proxy that fails before it has a link says why on stderr, which ssh may deliver after the end of stdout.
NO_DESCRIPTORS = {125: r"(.*(open files|ulimit).*\n?)+|cannot start on \S+: its proxy died.*"}
CANNOT_START = ".*(temporarily unavailable|raise ulimit -u).*"
# A shell that cannot fork exits with 2, and a PMIx client without its thread with 1. Other ranks still start.
RANK_CANNOT_START = rf"rank \d+ on \S+ exited with status [12].*(\n{CANNOT_START})?"
NO_PROCESSES = {125: CANNOT_START, 1: RANK_CANNOT_START, 2: RANK_CANNOT_START}
NO_SPACE = {125: r"(.*No space left.*\n?)+"}
NO_TEMPORARY_SPACE = {**NO_SPACE, 3: r"rank \d+ on \S+ exited with status 3.*"}  # it cannot write its staged result
HUNG = {124: "(?s)the job has hung: .*"}
# Slurm kills a step's processes one by one, and a script may see its child die.
STEP_IS_KILLED = {**LOST, 137: rf"{died_of('SIGKILL')}|rank \d+ on \S+ exited with status 137.*"}
TERMINATED = {143: stopped_by("SIGTERM")}

SSH, SLURM, PMIX, MPI = (Place.SSH,), (Place.SLURM,), (Client.PMIX,), (Client.MPI,)
CLUSTER = (Place.SSH, Place.SSH, Place.SLURM)
BEFORE_FINALIZE = (Phase.LAUNCH, Phase.START, Phase.FENCE, Phase.OUTPUT)
WITH_RANKS = (Phase.START, Phase.FENCE, Phase.OUTPUT, Phase.ENDING)
WITH_SERVER = (Phase.FENCE, Phase.OUTPUT)  # PMIx's server starts for the first client
ONE_MACHINE = (Place.LOCAL, Place.FORKED)  # where all proxies share mpiexec's limits and /dev/shm
CLOSE_THE_SINK = Fault("close the sink", SINK_IS_GONE, close_sink, sinks=STREAMS)
STALL_THE_SINK = Fault("stall the sink", TIME_IS_UP, send(SIGSTOP, reader), flood_for_a_time, fatal=True, sinks=STREAMS)
FAULTS = [
    Fault("kill a rank", {137: died_of("SIGKILL", "CULPRIT")}, on_process(ranks, kill_rank), fatal=True),
    Fault("kill a proxy", {**LOST, 137: died_of("SIGKILL")}, send(SIGKILL, proxies), fatal=True, repeats_sigterm=True),
    Fault("kill mpiexec", {137: "(?s).*"}, send(SIGKILL, mpiexec), fatal=True),
    Fault("kill ssh", LOST, send(SIGKILL, logins), places=SSH),
    Fault("terminate a proxy", LOST | TERMINATED, send(SIGTERM, proxies), fatal=True),
    Fault("terminate mpiexec", TERMINATED, send(SIGTERM, mpiexec), fatal=True),
    Fault("stop a rank", TIME_IS_UP, send(SIGSTOP, ranks), limit_time, fatal=True),
    Fault("stop a proxy", {125: f"{LOST[125]}|staging stood still on .*"}, send(SIGSTOP, proxies), ends_step=True),
    Fault("stop ssh", LOST, send(SIGSTOP, logins), places=SSH),
    Fault("pause a process", {}, on_process(anyone, pause)),
    Fault("crash a host", LOST, on_host("crash"), fatal=True, places=CLUSTER, ends_step=True),
    Fault("cut off a host", LOST, on_host("cut"), fatal=True, places=CLUSTER, ends_step=True),
    Fault("cut off a host for a moment", {}, interrupt_network, places=CLUSTER),
    CLOSE_THE_SINK,
    STALL_THE_SINK,
    Fault("pause the sink", {}, on_process(reader, pause), sinks=STREAMS),
    Fault("hang a file", TIME_IS_UP, prepare=hang_a_file, fatal=True, sinks=NAMED_FILES),
    Fault("fill the disk", NO_SPACE, lambda job, chance: fill(DISK), sinks=FILES, needs_root=True),
    Fault("start with few descriptors", NO_DESCRIPTORS, prepare=limit_descriptors, places=ONE_MACHINE),
    Fault("run out of descriptors", NO_DESCRIPTORS, on_process(proxies, take_descriptors)),
    Fault("start with few processes", NO_PROCESSES, prepare=limit_processes, places=ONE_MACHINE, needs_root=True),
    Fault(
        "run out of processes",
        NO_PROCESSES,
        on_process(proxies, take_processes),
        change_user,
        places=ONE_MACHINE,
        needs_root=True,
    ),
    Fault("start with little temporary space", NO_SPACE, prepare=limit_inodes, places=ONE_MACHINE, needs_root=True),
    Fault("run out of temporary space", NO_TEMPORARY_SPACE, take_space, places=ONE_MACHINE, needs_root=True),
    Fault("kill srun", STEP_IS_KILLED, send(SIGKILL, sruns), places=SLURM, ends_step=True),
    Fault("kill a PMIx server", {125: ".*PMIx.*"}, send(SIGKILL, pmix_servers), phases=WITH_SERVER, clients=PMIX),
    Fault("stop a PMIx server", TIME_IS_UP, send(SIGSTOP, pmix_servers), limit_time, phases=WITH_SERVER, clients=PMIX),
    Fault(
        "hang a rank",
        HUNG,
        send(SIGSTOP, probes),
        watch_for_hangs,
        phases=BEFORE_FINALIZE,
        clients=MPI,
        gate=Gate.AFTER_THE_FAULT,
    ),
    Fault(
        "pause a process, which is no hang",
        {},
        on_process(anyone, pause),
        watch_for_hangs,
        phases=BEFORE_FINALIZE,
        clients=MPI,
        gate=Gate.BEFORE_THE_FAULT,
    ),
    Fault("signal mpiexec", {}, signal_job(SIGUSR1, to_mpiexec), phases=WITH_RANKS, gate=Gate.AFTER_THE_FAULT),
    Fault("signal everybody", {}, signal_job(SIGUSR1, to_everybody), phases=WITH_RANKS, gate=Gate.AFTER_THE_FAULT),
    Fault(
        "signal by scancel",
        {},
        signal_job(SIGUSR1, by_scancel),
        places=SLURM,
        phases=WITH_RANKS,
        gate=Gate.AFTER_THE_FAULT,
    ),
    Fault(
        "terminate everybody",
        TERMINATED,
        signal_job(SIGTERM, to_everybody),
        save_at_sigterm,
        phases=WITH_RANKS,
        gate=Gate.NEVER,
    ),
]
