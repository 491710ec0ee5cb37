"""`iolaus tasks` beside xargs and GNU parallel, and its memory over a long list. Usage: tasks.py PREFIX [--small]"""

import argparse
import contextlib
import re
import resource
import shlex
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from random import Random

sys.path.append(str(Path(__file__).resolve().parents[1]))
import meters

COST_TARGET = 1.25
MEMORY_TARGET_MIB = 20
# A task's parent is the root proxy, whose parent is iolaus.
PRINT_PEAKS = "grep -h VmHWM /proc/$PPID/status /proc/$(ps -o ppid= -p $PPID | tr -d ' ')/status\n"


def wall_and_cpu(command: str) -> tuple[float, float]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall = meters.wall(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_costs(ours: str, tasks: int, rounds: int) -> bool:
    Path("list").write_text("/bin/true\n" * tasks)
    commands = {"iolaus tasks": ours, "xargs": "xargs -P2 -n1 bash -c <list"}
    if shutil.which("parallel"):
        commands["GNU parallel"] = "parallel -j2 --joblog joblog <list"
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for round_number in range(rounds):
        for name in Random(round_number).sample(list(commands), len(commands)):
            if name != "GNU parallel" or round_number == 0:  # It is slow, and has no target.
                samples[name].append(wall_and_cpu(commands[name]))
    costs = {name: [statistics.median(values) for values in zip(*rows, strict=True)] for name, rows in samples.items()}
    print(f"| {tasks:,} of `/bin/true` on 2 slots | Time, s | CPU, s | Against xargs (target {COST_TARGET}x) |")
    print("|---|---|---|---|")
    ratios = {name: max(cost[0] / costs["xargs"][0], cost[1] / costs["xargs"][1]) for name, cost in costs.items()}
    for name, (wall, cpu) in costs.items():
        print(f"| {name} | {wall:.2f} | {cpu:.2f} | {ratios[name]:.2f}x |", flush=True)
    return bool(ratios["iolaus tasks"] <= COST_TARGET)


def measure_memory(ours: str, marks: list[int]) -> bool:
    Path("list").write_text("".join(f"echo {n}\n" + PRINT_PEAKS * (n in marks) for n in range(1, marks[-1] + 1)))
    peaks = [int(kib) / 1024 for kib in re.findall(r"VmHWM:\s*(\d+)", meters.output_of(ours))]
    print(f"\n| Peak memory, MiB (target {MEMORY_TARGET_MIB}) | Root proxy | iolaus |\n|---|---|---|")
    for mark, proxy, launcher in zip(marks, peaks[::2], peaks[1::2], strict=True):
        print(f"| After {mark:,} tasks | {proxy:.1f} | {launcher:.1f} |")
    return sum(peaks[-2:]) < MEMORY_TARGET_MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve())
    parser.add_argument("--small", action="store_true", help="only enough to show that the suite works")
    arguments = parser.parse_args()
    tasks, rounds, marks = (100, 1, [100, 1000]) if arguments.small else (1000, 5, [1000, 100_000])
    iolaus = shlex.quote(f"{arguments.prefix}/bin/iolaus")
    ours = f"rm -f list.log; {iolaus} tasks -hosts localhost:2 list"
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        return int(not all([compare_costs(ours, tasks, rounds), measure_memory(ours, marks)]))


if __name__ == "__main__":
    sys.exit(main())
