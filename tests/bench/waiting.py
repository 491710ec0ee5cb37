"""What --wait costs and saves. Usage: waiting.py PREFIX [LIBRARY...]

The two sides of each comparison run in turn, round after round, so that drift hits both alike.
It needs two CPUs and a quiet machine.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from harness.probes import MPI_LIBRARIES, PEERS, build_mpi_probe

EXTERNAL_PROGRAM = "awk 'BEGIN { for (i = 0; i < 2e7; i++) sum += i }'"

Figures = dict[str, float]


@dataclass
class Row:
    work: str
    library: str
    measured: str
    target: str
    met: bool


def run(command: str) -> Figures:
    """Runs on two CPUs, and returns the `name value` lines and the time taken."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    began = time.perf_counter()
    done = subprocess.run(
        ["taskset", "-c", cpus, "sh", "-c", command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        env={"UCX_TLS": "self,sm,tcp", **os.environ},
    )
    if done.returncode != 0:
        raise SystemExit(f"{command}: status {done.returncode}\n{done.stderr}")
    figures = {name: float(value) for name, value in re.findall(r"^(\w+) ([\d.]+)$", done.stdout, re.MULTILINE)}
    return {**figures, "wall_s": time.perf_counter() - began}


def in_turn(commands: Sequence[str], rounds: int) -> list[list[Figures]]:
    """The results of each command."""
    return [list(column) for column in zip(*([run(command) for command in commands] for _ in range(rounds)))]


def median(results: list[Figures], name: str) -> float:
    return statistics.median(result[name] for result in results)


def noise(results: list[Figures], name: str) -> float:
    """Half the distance between the quartiles, as a part of the median."""
    low, middle, high = statistics.quantiles(result[name] for result in results)
    return (high - low) / 2 / middle


@dataclass
class Benchmark:
    launcher: str
    library: str
    directory: Path
    rounds: int

    def probe(self, source: str = "mpi_probe.c") -> str:
        return build_mpi_probe(self.directory, self.library, source)

    def idle(self) -> Iterator[Row]:
        (results,) = in_turn([f"{self.launcher} --wait=sleep -n 2 {self.probe()} idle"], self.rounds)
        share, wake = median(results, "cpu_share"), max(result["wake_s"] for result in results)
        yield Row(
            "Waiting 2 s under `sleep`",
            self.library,
            f"{share:.1%} of a core, awake within {wake * 1e3:.1f} ms",
            "2%, 5 ms",
            share <= 0.02 and wake <= 0.005,
        )

    def busy(self) -> Iterator[Row]:
        commands = [
            f"{self.launcher} --wait={mode} -bind-to core -n 2 {self.probe()} exchange" for mode in ("sleep", "spin")
        ]
        sleep, spin = in_turn(commands, 2 * self.rounds + 1)
        for work, name in ("Ping-pong", "small_s"), ("64 MiB broadcast", "large_s"):
            ratio, spread = median(sleep, name) / median(spin, name), noise(sleep, name) + noise(spin, name)
            yield Row(
                f"{work} under `sleep`",
                self.library,
                f"{ratio:.2f}x the time of `spin`, noise {spread:.0%}",
                "1.05x, or the noise",
                ratio <= 1 + max(0.05, spread),
            )

    def crowded(self) -> Iterator[Row]:
        mode = "yield" if self.library in ("mpich4", "mvapich") else "auto"  # these have no setting of their own
        mpich = build_mpi_probe(self.directory, "mpich5")
        ours, hydra = in_turn(
            [
                f"{self.launcher} --wait={mode} -n 8 {self.probe()} steps",
                f"{shlex.quote(str(PEERS))}/mpich5/bin/mpiexec.hydra -n 8 {mpich} steps",
            ],
            self.rounds,
        )
        gain = median(hydra, "steps_s") / median(ours, "steps_s")
        yield Row(
            f"8 ranks on 2 cores under `{mode}`",
            self.library,
            f"{gain:.1f}x as fast as MPICH 5 under Hydra",
            "4x",
            gain >= 4,
        )

    def external(self) -> Iterator[Row]:
        job = f"{self.launcher} --wait=sleep -n 4 {self.probe('wait_probe.c')} external {shlex.quote(EXTERNAL_PROGRAM)}"
        ours, alone = in_turn([job, f"{EXTERNAL_PROGRAM} & {EXTERNAL_PROGRAM}; wait"], self.rounds)
        ratio = median(ours, "external_s") / median(alone, "wall_s")
        yield Row(
            "2 programs beside 2 ranks under `sleep`",
            self.library,
            f"{ratio:.2f}x their time alone",
            "1.10x",
            ratio <= 1.1,
        )


def measure(prefix: Path, libraries: Sequence[str], rounds: int) -> list[Row]:
    launcher = shlex.join([str(prefix.resolve() / "bin/mpiexec"), "--oversubscribe"])
    with tempfile.TemporaryDirectory() as directory:
        benchmarks = [Benchmark(launcher, library, Path(directory), rounds) for library in libraries]
        works = (Benchmark.idle, Benchmark.busy, Benchmark.crowded, Benchmark.external)
        return [row for work in works for benchmark in benchmarks for row in work(benchmark)]


def table(rows: Sequence[Row]) -> str:
    lines = ["| Work | Library | Measured | Target | Met |", "|---|---|---|---|---|"]
    lines += [f"| {r.work} | {r.library} | {r.measured} | {r.target} | {'yes' if r.met else 'no'} |" for r in rows]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures what --wait costs and saves.")
    parser.add_argument("prefix", type=Path, help="where Iolaus is installed or built")
    parser.add_argument("libraries", nargs="*", default=MPI_LIBRARIES, help=f"default: {' '.join(MPI_LIBRARIES)}")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.libraries) - set(MPI_LIBRARIES):
        parser.error(f"unknown library: {' '.join(sorted(unknown))}")
    if arguments.rounds < 1 or len(os.sched_getaffinity(0)) < 2:
        parser.error("it takes at least one round and two CPUs")
    print(table(measure(arguments.prefix, arguments.libraries, arguments.rounds)))


if __name__ == "__main__":
    main()
