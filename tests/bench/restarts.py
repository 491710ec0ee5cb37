"""The time from a rank's death until all ranks run again, beside torchrun and a shell loop round Hydra."""

import contextlib
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
import meters
from harness.processes import descendants

HOSTS = 8
ROUNDS = 5
RANK = "sh -c 'echo up; exec sleep 60'"


def restart_time(command: str, ranks: int) -> float:
    with meters.running(command) as job:
        assert job.stdout
        lines = (line for line in job.stdout if line == "up\n")
        for _ in range(ranks):
            next(lines)
        time.sleep(0.3)  # so that the start has settled
        # In the cluster, ranks descend from sshd, and its process 1 has no other job.
        everyone = descendants(1 if "--inside-cluster" in sys.argv else job.pid)
        victim = max(pid for pid, process in everyone.items() if process.name == "sleep")
        began = time.perf_counter()
        os.kill(victim, signal.SIGKILL)
        for _ in range(ranks):
            next(lines)
        return time.perf_counter() - began


def compare(place: str, ranks: int, commands: dict[str, str]) -> None:
    rounds = [{name: restart_time(command, ranks) for name, command in commands.items()} for _ in range(ROUNDS)]
    cells = [
        f"{statistics.median(times[name] for times in rounds) * 1e3:.1f}" if name in commands else ""
        for name in ("Iolaus", "Hydra", "torchrun")
    ]
    print(f"| {place} | {' | '.join(cells)} |", flush=True)


def launchers(prefix: str, job: str) -> dict[str, str]:
    return {
        "Iolaus": f"{shlex.quote(prefix)}/bin/mpiexec --restarts 1 {job} {RANK}",
        "Hydra": f"until /usr/bin/mpiexec.hydra {job} {RANK}; do :; done",
    }


def main() -> None:
    prefix = sys.argv[1]
    if "--inside-cluster" in sys.argv:
        hosts = ",".join(f"node{number + 1}" for number in range(HOSTS))
        return compare(f"{HOSTS} hosts over ssh", HOSTS, launchers(prefix, f"-hosts {hosts}"))
    print("| From a death until all run again, in ms | Iolaus | A loop round Hydra | torchrun |\n|---|--:|--:|--:|")
    # torchrun looks at its workers every 5 s in some versions, and every 0.1 s in others.
    torchrun = "torchrun --standalone --nproc_per_node 2 --max_restarts 1 --monitor_interval 0.1 --no_python"
    torchrun += " --redirects 9:1 --tee 9:1"  # These name no worker. PyTorch 1.13's defaults fail on Python 3.11.
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        compare("2 ranks on one host", 2, {**launchers(prefix, "-n 2"), "torchrun": f"{torchrun} {RANK}"})
    if os.geteuid() != 0:
        return print("The row across hosts is left out: the namespace cluster needs root.", file=sys.stderr)
    cluster = Path(__file__).resolve().parents[1] / "cluster"
    command = [sys.executable, __file__, prefix, "--inside-cluster"]
    subprocess.run([cluster, "--nodes", str(HOSTS), "--", *command], check=True)


if __name__ == "__main__":
    main()
