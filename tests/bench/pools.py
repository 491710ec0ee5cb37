"""How soon an mpiexec starts in a pool, and how busy a pool keeps its slots. Usage: pools.py PREFIX

The hosts are those of the namespace cluster, which takes root.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

sys.path.append(str(Path(__file__).resolve().parents[1]))
from harness.probes import PEERS

HERE = Path(__file__).resolve().parent
HOSTS = "node1:1,node2:1"
JOB = ["-n", "2", "/bin/true"]
LEAST_GAINS = {"outside": 10, "prun": 5}
BUSY_SLOTS, BUSY_SECONDS, LEAST_BUSY = 16, 30, 0.95


def median_seconds(command: list[str], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def time_prun(hosts: list[str]) -> float:
    tools = PEERS / "ompi5/bin"
    os.environ.update(PRTE_ALLOW_RUN_AS_ROOT="1", PRTE_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    command = [f"{tools}/prte", "--prefix", str(tools.parent), "--report-uri", "uri", *hosts]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as prte:
        try:
            if prte.stdout is None or "ready" not in prte.stdout.readline():
                raise SystemExit("prte did not start")
            return median_seconds([f"{tools}/prun", "--dvm-uri", "file:uri", *JOB], 9)
        finally:
            prte.terminate()


def time_starts(prefix: Path) -> dict[str, float]:
    """Runs on the cluster's head, inside an allocation if it has Slurm."""
    hosts = [] if "SLURM_JOB_ID" in os.environ else ["-hosts", HOSTS]
    in_pool = [f"{prefix}/bin/iolaus", "pool", *hosts, sys.executable, __file__, str(prefix), "--part=pool"]
    return {
        "pool": float(subprocess.check_output(in_pool, stdin=subprocess.DEVNULL)),
        "outside": median_seconds([f"{prefix}/bin/mpiexec", *hosts, *JOB], 9),
        "prun": time_prun(["--host", HOSTS] if hosts else []),
    }


def compare_starts(prefix: Path, directory: str) -> None:
    print("| A job on 2 hosts, in ms | In a pool | Outside | prun | Gains | Targets |\n|---|--:|--:|--:|--:|--:|")
    salloc = ["--slurm", "--cpus", "1", "--", "salloc", "-Q", "-N2", "-n2"]
    for title, options in (("ssh", ["--"]), ("Slurm", salloc)):
        command = [f"{HERE.parent}/cluster", "--nodes", "2", *options, sys.executable, __file__, str(prefix)]
        environment = {**os.environ, "IOLAUS_PEERS": str(PEERS)}  # The cluster has a home directory of its own.
        times = json.loads(subprocess.check_output([*command, "--part=cluster"], cwd=directory, env=environment))
        gains = {peer: times[peer] / times["pool"] for peer in LEAST_GAINS}
        cells = [f"{seconds * 1e3:.1f}" for seconds in times.values()]
        cells += [", ".join(f"{gain:.1f}x" for gain in row.values()) for row in (gains, LEAST_GAINS)]
        missed = any(gains[peer] < least for peer, least in LEAST_GAINS.items())
        print(f"| {title} | {' | '.join(cells)}{', **missed**' * missed} |", flush=True)


def measure_slot_use(prefix: Path, directory: str) -> None:
    """Only the ranks' own second counts as busy, so starting, ending and the idle tail all count against it."""
    chance = Random(1)
    sizes: list[int] = []
    while (left := BUSY_SLOTS * BUSY_SECONDS - sum(sizes)) > 0:
        sizes.append(min(left, chance.choice([1, 1, 1, 2, 2, 3, 4, 8])))
    script = "".join(f"mpiexec --oversubscribe -n {size} sleep 1 &\n" for size in sizes) + "wait"
    hosts = shlex.split(f"--oversubscribe -launcher fork -hosts node[1-4]:{BUSY_SLOTS // 4}")
    began = time.perf_counter()
    subprocess.run([f"{prefix}/bin/iolaus", "pool", *hosts, "sh", "-c", script], cwd=directory, check=True)
    busy = BUSY_SECONDS / (time.perf_counter() - began)
    verdict = f"target: {LEAST_BUSY:.0%}" + ", **missed**" * (busy < LEAST_BUSY)
    print(f"\n{len(sizes)} jobs of 1 to 8 ranks and one second keep {BUSY_SLOTS} slots {busy:.1%} busy ({verdict})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve())
    parser.add_argument("--part", choices=["cluster", "pool"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.part == "pool":
        return print(median_seconds(["mpiexec", *JOB], 51))
    if arguments.part == "cluster":
        return print(json.dumps(time_starts(arguments.prefix)))
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:  # Every host of the cluster sees /tmp.
        if os.geteuid() == 0:
            compare_starts(arguments.prefix, directory)
        else:
            print("The starts are left out: the namespace cluster needs root.", file=sys.stderr)
        measure_slot_use(arguments.prefix, directory)


if __name__ == "__main__":
    main()
