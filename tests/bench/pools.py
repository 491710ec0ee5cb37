"""How soon a job starts in a pool, how busy its slots are, and whether it wakes when idle.

Usage: pools.py PREFIX [--small]
The hosts are those of the namespace cluster, which takes root.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

sys.path.append(str(Path(__file__).resolve().parents[1]))
from harness.probes import PEERS
from harness.processes import descendants

HERE = Path(__file__).resolve().parent
HOSTS = "node1:1,node2:1"
JOB = ["-n", "2", "/bin/echo", "ran"]
LEAST_GAINS = {"outside": 10, "prun": 5}
BUSY_SLOTS, LEAST_BUSY = 16, 0.95
IDLE_SECONDS = 3


def time_job(launcher: list[str], timeout: float | None = None) -> float:
    began = time.perf_counter()
    output = subprocess.check_output([*launcher, *JOB], stdin=subprocess.DEVNULL, timeout=timeout)
    if output.split() != [b"ran", b"ran"]:
        raise subprocess.SubprocessError(f"{launcher[0]} printed {output!r}")
    return time.perf_counter() - began


def median_seconds(launcher: list[str], rounds: int) -> float:
    return statistics.median(time_job(launcher) for _ in range(rounds))


def time_prun(hosts: list[str]) -> float:
    tools = PEERS / "ompi5/bin"
    os.environ.update(PRTE_ALLOW_RUN_AS_ROOT="1", PRTE_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    command = [f"{tools}/prte", "--prefix", str(tools.parent), "--report-uri", "uri", *hosts]
    times = []
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as prte:
        try:
            if prte.stdout is None or "ready" not in prte.stdout.readline():
                raise SystemExit("prte did not start")
            # Now and then prun hangs on so short a job, and its slots stay taken. Such runs are left out.
            prun = [f"{tools}/prun", "--dvm-uri", "file:uri", "--map-by", "node:oversubscribe"]
            for _ in range(9):
                try:
                    times.append(time_job(prun, timeout=2))
                except subprocess.SubprocessError as error:
                    print(error, file=sys.stderr)
            return statistics.median(times)
        finally:
            prte.kill()  # Its daemons end with the cluster.


def count_idle_wakeups() -> int:
    """Of all Iolaus's processes, on every host of the cluster."""

    def switches() -> int:
        ours = [pid for pid, process in descendants(1).items() if process.name.startswith(("iolaus", "signal-"))]
        if len(ours) < 4:
            raise SystemExit("the pool's proxies were not found")
        texts = [file.read_text() for pid in ours for file in Path(f"/proc/{pid}/task").glob("*/status")]
        return sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", "".join(texts))))

    time.sleep(1)  # The last job's proxies may still be exiting.
    before = switches()
    time.sleep(IDLE_SECONDS)
    return switches() - before


def time_starts(prefix: Path) -> dict[str, float]:
    """Runs on the cluster's head, inside an allocation if it has Slurm."""
    hosts = [] if "SLURM_JOB_ID" in os.environ else ["-hosts", HOSTS]
    no_heartbeat = ["--host-timeout", "3600"]
    inside = [sys.executable, __file__, str(prefix), "--part=pool"]
    in_pool = [f"{prefix}/bin/iolaus", "pool", *hosts, *no_heartbeat, *inside]
    return {
        **json.loads(subprocess.check_output(in_pool, stdin=subprocess.DEVNULL)),
        "outside": median_seconds([f"{prefix}/bin/mpiexec", *hosts], 9),
        "prun": time_prun(["--host", HOSTS] if hosts else []),
    }


def compare_starts(prefix: Path, directory: str) -> None:
    idle = f"Wake-ups in {IDLE_SECONDS} idle s between heartbeats"
    print(f"| A job on 2 hosts, in ms | In a pool | Outside | prun | Gains | Targets | {idle} |\n|---{'|--:' * 6}|")
    salloc = ["--slurm", "--cpus", "1", "--", "salloc", "-Q", "-N2", "-n2"]
    for title, options in (("ssh", ["--"]), ("Slurm", salloc)):
        command = [f"{HERE.parent}/cluster", "--nodes", "2", *options, sys.executable, __file__, str(prefix)]
        environment = {**os.environ, "IOLAUS_PEERS": str(PEERS)}  # The cluster has a home directory of its own.
        times = json.loads(subprocess.check_output([*command, "--part=cluster"], cwd=directory, env=environment))
        wakeups = times.pop("wakeups")
        gains = {peer: times[peer] / times["pool"] for peer in LEAST_GAINS}
        cells = [f"{seconds * 1e3:.1f}" for seconds in times.values()]
        cells += [", ".join(f"{gain:.1f}x" for gain in row.values()) for row in (gains, LEAST_GAINS)]
        missed = any(gains[peer] < least for peer, least in LEAST_GAINS.items())
        print(f"| {title} | {' | '.join(cells)}{', **missed**' * missed} | {wakeups} |", flush=True)


def measure_slot_use(prefix: Path, directory: str, seconds: int) -> None:
    """Only the ranks' own second counts as busy, so starting, ending and the idle tail all count against it."""
    chance = Random(1)
    sizes: list[int] = []
    while (left := BUSY_SLOTS * seconds - sum(sizes)) > 0:
        sizes.append(min(left, chance.choice([1, 1, 1, 2, 2, 3, 4, 8])))
    jobs = [f"mpiexec --oversubscribe -n {size} sleep 1" for size in sizes]
    Path(directory, "script").write_text("".join(f"{job} &\n" for job in jobs) + "wait\n")
    Path(directory, "list").write_text("".join(f"{job}\n" for job in jobs))
    hosts = f"-q --oversubscribe -launcher fork -hosts node[1-4]:{BUSY_SLOTS // 4}"
    commands = {"pool": "sh script", "tasks": "list"}

    def busy_share(name: str) -> float:
        began = time.perf_counter()
        words = shlex.split(f"{name} {hosts} {commands[name]}")
        subprocess.run([f"{prefix}/bin/iolaus", *words], cwd=directory, check=True)
        return seconds / (time.perf_counter() - began)

    print(f"\n| {len(sizes)} jobs of 1 to 8 ranks and 1 s on {BUSY_SLOTS} slots | Busy (target {LEAST_BUSY:.0%}) |")
    print("|---|--:|")
    with ThreadPoolExecutor() as threads:  # The ranks only sleep, so both can run at once.
        for name, busy in zip(commands, threads.map(busy_share, commands), strict=True):
            print(f"| iolaus {name} | {busy:.1%}{', **missed**' * (busy < LEAST_BUSY)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve())
    parser.add_argument("--small", action="store_true", help="only enough to show that the suite works")
    parser.add_argument("--part", choices=["cluster", "pool"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.part == "pool":
        return print(json.dumps({"pool": median_seconds(["mpiexec"], 51), "wakeups": count_idle_wakeups()}))
    if arguments.part == "cluster":
        return print(json.dumps(time_starts(arguments.prefix)))
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:  # Every host of the cluster sees /tmp.
        if os.geteuid() == 0:
            compare_starts(arguments.prefix, directory)
        else:
            print("The starts are left out: the namespace cluster needs root.", file=sys.stderr)
        measure_slot_use(arguments.prefix, directory, seconds=4 if arguments.small else 40)


if __name__ == "__main__":
    main()
