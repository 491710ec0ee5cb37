#!/usr/bin/env python3
"""Runs generated command lines under their own launcher and under ours, and compares what the ranks see.

Run it on the head of a test cluster:

    tests/cluster --nodes 2 -- tests/differential/compare.py --peers ~/.cache/iolaus-peers build/bin/mpiexec

A line agrees if each rank has the same host, program, CPUs and variables. For Open MPI, version 4 or 5 may be
the one that agrees. A line that its own launcher refuses is not counted. The status is 1 if any line differs.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import probes
from lines import Line, Topology, generate, job_script_lines

SHOW = """#!/bin/sh
if [ -z "$FAKE_CPUS" ]; then
    while read -r name value; do [ "$name" = Cpus_allowed_list: ] && cpus=$value; done </proc/$$/status
elif [ -e "$FAKE_MASKS/$$" ]; then
    while read -r cpu; do cpus=$cpus${cpus:+,}$cpu; done <"$FAKE_MASKS/$$"
fi
read -r host </proc/sys/kernel/hostname
echo "@ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} ${cpus:-0-$((FAKE_CPUS - 1))} $host app$1 A=$A B=$B"
"""
Ranks = list[str]


def real_topology() -> Topology:
    cpus = os.sched_getaffinity(0)
    cores = {Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text() for cpu in cpus}
    return Topology("", len(cores), len(cpus))


def as_mask(cpus: str) -> str:
    ranges = [part.split("-") for part in cpus.split(",")]
    return hex(sum(1 << cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)))


class Comparison:
    def __init__(self, ours: Path, peers: Path, cache: dict[str, Ranks]) -> None:
        self.ours = [str(ours)]
        self.cache = cache
        self.library = probes.build_probe(Path.cwd(), "fake_affinity.c", "fake.so", flags="-shared -fPIC")
        root = ["env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
        self.own_launchers = {
            "openmpi": [[*root, "mpiexec.openmpi"], [*root, f"{peers}/ompi5/bin/mpiexec"]],
            "intel": [["env", f"I_MPI_ROOT={peers}/impi", f"{peers}/impi/bin/mpiexec"]],
        }
        Path("show").write_text(SHOW)
        Path("show").chmod(0o755)

    def topology_variables(self, topology: Topology) -> dict[str, str]:
        if not topology.description:
            return {}
        return {
            "HWLOC_SYNTHETIC": topology.description,
            "HWLOC_THISSYSTEM": "1",
            "FAKE_CPUS": str(topology.cpus),
            "FAKE_MASKS": os.environ["TMPDIR"],  # each host of the cluster has its own
            "LD_PRELOAD": str(self.library),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }

    def run(self, launcher: list[str], line: Line) -> Ranks:
        """Returns what each rank saw, or nothing if the launcher failed or could not follow the line."""
        topology = self.topology_variables(line.topology)
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in topology.items())
        Path.home().joinpath(".bashrc").write_text(exports)
        for name, text in line.files.items():
            Path(name).write_text(text)
        result = subprocess.run(
            ["timeout", "-k", "5", "30", *launcher, *line.words],
            env=os.environ | topology | line.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if result.returncode != 0 or "IPL2 Error" in result.stdout + result.stderr:
            return []
        found = sorted((int(rank), cpus, rest) for rank, cpus, rest in re.findall(r"@ (\d+) (\S+) (.*)", result.stdout))
        return [f"{rest} {as_mask(cpus)}" for _, cpus, rest in found]

    def judge(self, line: Line) -> tuple[str, str]:
        """Returns agrees, differs or refused, and for a difference its description."""
        got = None
        wanted = []
        for launcher in self.own_launchers[line.dialect]:
            key = repr((launcher, line))
            if key not in self.cache:
                self.cache[key] = self.run(launcher, line)
            if not self.cache[key]:
                continue
            if got is None:
                got = self.run([*self.ours, "--dialect", line.dialect], line)
            if got == self.cache[key]:
                return "agrees", ""
            wanted.append((Path(launcher[-1]).name, self.cache[key]))
        if got is None:
            return "refused", ""
        variables = [f"{name}={value}" for name, value in line.variables.items()]
        text = f"{shlex.join([*variables, 'mpiexec', *line.words])}\n  on {line.topology.description or 'this machine'}"
        files = {name: content for name, content in line.files.items() if name in text}
        text += f", with {files}" if files else ""
        return "differs", text + "".join(f"\n  {name}: {' | '.join(ranks)}" for name, ranks in [*wanted, ("ours", got)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mpiexec", type=Path)
    parser.add_argument("--peers", type=Path, required=True, help="the directory that holds ompi5 and impi")
    parser.add_argument("--dialect", choices=["openmpi", "intel"], action="append")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--lines", type=int, default=100, help="for each dialect")
    parser.add_argument("--job-scripts", action="store_true", help="take the lines of job_scripts.txt instead")
    parser.add_argument("--cache", type=Path, help="a file that keeps the other launchers' results between runs")
    options = parser.parse_args()
    if Path.home() != Path("/run/cluster/home"):
        parser.error("this rewrites ~/.bashrc, so it runs only inside tests/cluster")
    cache_file = options.cache.resolve() if options.cache else None
    cache = json.loads(cache_file.read_text()) if cache_file and cache_file.exists() else {}
    ours, peers, real = options.mpiexec.resolve(), options.peers.resolve(), real_topology()
    differing = 0
    with tempfile.TemporaryDirectory(dir=Path.home()) as directory:
        os.chdir(directory)
        comparison = Comparison(ours, peers, cache)
        for dialect in options.dialect or ["openmpi", "intel"]:
            counts: Counter[str] = Counter()
            seeds = range(options.first, options.first + options.lines)
            lines = {f"seed {seed}": generate(dialect, seed, real) for seed in seeds}
            if options.job_scripts:
                lines = {f"line {number}": line for number, line in enumerate(job_script_lines(dialect), 1)}
            for name, line in lines.items():
                verdict, description = comparison.judge(line)
                counts[verdict] += 1
                if description:
                    print(f"{dialect} {name}: {description}", flush=True)
            compared = counts["agrees"] + counts["differs"]
            print(f"{dialect}: {counts['agrees']} of {compared} agree; its own launcher refused {counts['refused']}")
            differing += counts["differs"]
    if cache_file:
        cache_file.write_text(json.dumps(cache))
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
