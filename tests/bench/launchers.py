"""Iolaus beside both Hydras, Open MPI's launcher and the bare limit, measured in turn, round after round."""

import shlex
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import meters
from harness.probes import PEERS, build_mpi_probe, build_probe

HYDRAS = {"Hydra 4": "mpiexec.hydra", "Hydra 5": shlex.quote(f"{PEERS}/mpich5/bin/mpiexec.hydra")}
OPEN_MPI_FLAGS = "--allow-run-as-root --oversubscribe --bind-to none"
OPEN_MPI_4 = f"mpiexec.openmpi {OPEN_MPI_FLAGS}"
COLUMNS = ["Iolaus", *HYDRAS, "Open MPI", "Bare"]
HOSTS_32 = ",".join(f"node{number}" for number in range(1, 33))


@dataclass
class Work:
    """`commands` are by column. The target is a ratio to the cheapest of the columns that it is `against`."""

    name: str
    meter: Callable[[str], float]
    commands: dict[str, str]
    rounds: int = 3
    target: float | None = None
    against: tuple[str, ...] = tuple(HYDRAS)
    on_cluster: bool = False
    costs: dict[str, float] = field(default_factory=dict)

    def measure(self) -> None:
        samples: dict[str, list[float]] = {column: [] for column in self.commands}
        for round_number in range(self.rounds):
            # A launcher pays for what the one before it left in the caches, so the order changes.
            for column in Random(round_number).sample(list(samples), len(samples)):
                try:
                    samples[column].append(self.meter(self.commands[column]))
                except meters.Failed:
                    if column == "Iolaus":
                        raise
                    del samples[column]
        self.costs = {column: statistics.median(values) for column, values in samples.items()}

    def ratio(self) -> float | None:
        peers = [self.costs[column] for column in self.against if column in self.costs]
        return self.costs["Iolaus"] / min(peers) if peers else None


def compile_probe(name: str) -> str:
    return shlex.quote(str(build_probe(Path.cwd(), f"{name}.c")))


def all_works(prefix: Path) -> list[Work]:
    """Builds the probes in the current directory."""
    ours = shlex.quote(f"{prefix}/bin/mpiexec")
    emit, bare_spawn, fences = map(compile_probe, ("emit", "bare_spawn", "fences"))

    def each(job: str, bare: str = "", open_mpi: str | None = "", feed: str = "") -> dict[str, str]:
        """`open_mpi` is that launcher's spelling of the job where it differs, and None where it has none."""
        commands = {column: f"{feed}{launcher} {job}" for column, launcher in {"Iolaus": ours, **HYDRAS}.items()}
        if open_mpi is not None:
            commands["Open MPI"] = f"{feed}{OPEN_MPI_4} {open_mpi or job}"
        return {**commands, "Bare": feed + bare} if bare else commands

    def over_tcp(job: str) -> dict[str, str]:
        return {**each(job, open_mpi=None), "Iolaus": f"{ours} --links tcp {job}"}

    def mpi_start(title: str, library: str, column: str, own: str, target: float) -> Work:
        job = f"-n 2 {build_mpi_probe(Path.cwd(), library)} ring"
        commands = {"Iolaus": f"{ours} {job}", column: f"{own} {job}"}
        return Work(f"A 2-rank {title} job: time", meters.wall, commands, 15, target, (column,))

    flood, drained, bare = f"{emit} blocks 1000", "| cat >/dev/null", ("Bare",)
    remote_flood, feed, reader = f"{emit} blocks 300 {drained}", f"{emit} blocks 300 | ", "sh -c 'cat >/dev/null'"
    wide_fence = f"-host {HOSTS_32} {fences} 50"
    return [
        Work("One rank floods a pipe: CPU", meters.forwarding_cpu, each(f"-n 1 {flood}"), 3, 0.2),
        Work(
            "One rank floods a pipe: time",
            meters.wall,
            each(f"-n 1 {flood} {drained}", f"{flood} {drained}"),
            5,
            1.1,
            bare,
        ),
        Work("8 ranks flood: CPU", meters.forwarding_cpu, each(f"-n 8 {emit} blocks 100"), 3, 0.6),
        Work(
            "8 ranks flood with labels: CPU",
            meters.forwarding_cpu,
            each(f"-l -n 8 {emit} blocks 10", open_mpi=f"--tag-output -n 8 {emit} blocks 10"),
            3,
            0.1,
        ),
        Work(
            "Short lines beside 255 idle ranks: CPU",
            meters.launcher_share,
            each(f"-n 1 {emit} drip 60 : -n 255 sleep 60 {drained}"),
            3,
            0.05,
        ),
        Work("Stdin to a local rank: time", meters.wall, each(f"-n 1 {reader}", reader, feed=feed), 7, None, bare),
        Work("`-n 2 true`: time", meters.wall, each("-n 2 true", f"{bare_spawn} 2 true"), 151, 0.7),
        Work("`-n 1000 true`: time", meters.wall, each("-n 1000 true", f"{bare_spawn} 1000 true", None), 5, 0.5),
        mpi_start("MPICH 4", "mpich4", "Hydra 4", HYDRAS["Hydra 4"], 1.0),
        mpi_start("MPICH 5", "mpich5", "Hydra 5", HYDRAS["Hydra 5"], 1.0),
        mpi_start("Open MPI 4", "ompi4", "Open MPI", OPEN_MPI_4, 0.9),
        mpi_start(
            "Open MPI 5", "ompi5", "Open MPI", f"{shlex.quote(str(PEERS))}/ompi5/bin/mpiexec {OPEN_MPI_FLAGS}", 1.0
        ),
        Work("A fence of 64 ranks: time", meters.fence_time, each(f"-n 64 {fences} 50", open_mpi=None), 11, 0.9),
        Work("Ending 256 ranks after a death: time", meters.shutdown_time, each("-n 256 sleep 60")),
        Work(
            "Output over ssh: time",
            meters.wall,
            each(f"-host node1 {remote_flood}", f"ssh -n node1 {remote_flood}"),
            5,
            1.2,
            bare,
            on_cluster=True,
        ),
        Work(
            "Output from another host, `--links tcp`: time",
            meters.wall,
            over_tcp(f"-host node1 {remote_flood}"),
            5,
            1.0,
            on_cluster=True,
        ),
        Work(
            "Stdin over ssh: time",
            meters.wall,
            each(f"-host node1 {reader}", "ssh node1 'cat >/dev/null'", feed=feed),
            3,
            None,
            bare,
            on_cluster=True,
        ),
        Work(
            "32 hosts over ssh start: time",
            meters.wall,
            each(f"-host {HOSTS_32} true", "seq 32 | xargs -P 32 -I N ssh -n nodeN true"),
            15,
            0.95,
            on_cluster=True,
        ),
        Work("A fence of 32 hosts over ssh: time", meters.fence_time, each(wide_fence, open_mpi=None), on_cluster=True),
        Work(
            "A fence of 32 hosts, `--links tcp`: time", meters.fence_time, over_tcp(wide_fence), 5, 0.7, on_cluster=True
        ),
    ]


def table(works: list[Work]) -> str:
    lines = [f"| Work, in ms | {' | '.join(COLUMNS)} | Ratio | Target |", "|---" * (len(COLUMNS) + 3) + "|"]
    for work in works:
        cells = [
            f"{float(f'{work.costs[column] * 1e3:.3g}'):g}"
            if column in work.costs
            else "fails" * (column in work.commands)
            for column in COLUMNS
        ]
        ratio, peer = work.ratio(), "Hydra" if len(work.against) > 1 else work.against[0].replace("Bare", "bare")
        verdict = (
            "" if work.target is None else f"{work.target:g}x" + (", **missed**" if (ratio or 0) > work.target else "")
        )
        lines.append(f"| {work.name} | {' | '.join(cells)} | {f'{ratio:.2f}x {peer}' if ratio else ''} | {verdict} |")
    return "\n".join(lines)
