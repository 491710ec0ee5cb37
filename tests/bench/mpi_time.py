"""What measuring the time in MPI costs, under --report-json. Usage: mpi_time.py PREFIX [LIBRARY...]

The two sides of each comparison run in turn, and the least time of each counts.
It needs two CPUs and a quiet machine, and Debian's lammps for the last row.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from harness.probes import MPI_LIBRARIES, build_mpi_probe
from waiting import Row, in_turn, median, noise, table

MEASURED = "--report-json /dev/null"
NANOSECONDS_A_CALL = 30
SHARE_OF_A_PROGRAM = 0.01

# A Lennard-Jones liquid, with so few atoms that a step takes under a millisecond and MPI calls are frequent.
LAMMPS_INPUT = """
units lj
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.5 1234
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 2000
"""


def call_costs(launcher: str, library: str, directory: Path, rounds: int) -> Iterator[Row]:
    probe = build_mpi_probe(directory, library, "call_cost.c")
    for threads, argument in ("", ""), (", `MPI_THREAD_MULTIPLE`", "multiple"):
        commands = [f"{launcher} {option} -n 2 {probe} {argument}" for option in (MEASURED, "")]
        measured, plain = in_turn(commands, rounds)
        # A message is a send and a receive.
        for work, name, calls in ("A send to nobody", "send_ns", 1), ("Ping-pong", "message_ns", 2):
            base = min(result[name] for result in plain) / calls
            cost = min(result[name] for result in measured) / calls - base
            text = f"{cost:+.0f} ns a call, on {base:.0f} ns"
            yield Row(work + threads, library, text, f"{NANOSECONDS_A_CALL} ns", cost <= NANOSECONDS_A_CALL)


def lammps_cost(launcher: str, directory: Path, rounds: int) -> Row:
    (directory / "in.lj").write_text(LAMMPS_INPUT)
    program = f"lmp -log none -in {shlex.quote(str(directory / 'in.lj'))}"
    loop_time = r"sed -nE 's/^Loop time of ([0-9.]+) .*/loop_s \1/p'"
    measured, plain = in_turn(
        [f"{launcher} {option} -n 2 {program} | {loop_time}" for option in (MEASURED, "")], rounds
    )
    cost = min(result["loop_s"] for result in measured) / min(result["loop_s"] for result in plain) - 1
    usual = median(measured, "loop_s") / median(plain, "loop_s") - 1
    text = f"{cost:+.1%}; medians {usual:+.1%}, noise {noise(measured, 'loop_s') + noise(plain, 'loop_s'):.1%}"
    return Row("LAMMPS, 4,000 atoms", "ompi4", text, f"{SHARE_OF_A_PROGRAM:.0%}", cost <= SHARE_OF_A_PROGRAM)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures what timing MPI calls costs.")
    parser.add_argument("prefix", type=Path, help="where Iolaus is installed or built")
    parser.add_argument("libraries", nargs="*", default=MPI_LIBRARIES, help=f"default: {' '.join(MPI_LIBRARIES)}")
    parser.add_argument("--rounds", type=int, default=5, help="LAMMPS runs four times as many")
    arguments = parser.parse_args()
    if unknown := set(arguments.libraries) - set(MPI_LIBRARIES):
        parser.error(f"unknown library: {' '.join(sorted(unknown))}")
    if arguments.rounds < 1 or not shutil.which("lmp"):
        parser.error("it takes at least one round, and LAMMPS: ./dev setup test installs it")
    launcher = shlex.join([str(arguments.prefix.resolve() / "bin/mpiexec"), "-bind-to", "core"])
    with tempfile.TemporaryDirectory() as name:
        directory, rounds = Path(name), arguments.rounds
        rows = [row for library in arguments.libraries for row in call_costs(launcher, library, directory, rounds)]
        print(table([*rows, lammps_cost(launcher, directory, 4 * rounds)]))


if __name__ == "__main__":
    main()
