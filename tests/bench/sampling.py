"""What --report costs while 128 ranks run. Usage: sampling.py PREFIX

The figure is the CPU time of mpiexec and its proxy, as a share of one core, over a window after the start.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from harness.processes import cpu_seconds

RANKS = 128
WINDOW = 10.0
TARGET = 0.005
THREADED = "import threading as t; [t.Thread(target=t.Event().wait).start() for _ in range(8)]; print(flush=True)"
WORKLOADS = {
    "one process": ["sh", "-c", "echo; exec sleep 600"],
    "a script with three children": ["sh", "-c", "sleep 600 & sleep 600 & sleep 600 & echo; wait"],
    "nine threads": [sys.executable, "-S", "-c", THREADED],
}


def share_of_a_core(prefix: Path, program: list[str]) -> float:
    command = [f"{prefix}/bin/mpiexec", "--oversubscribe", "--report-json", "/dev/null", "-n", str(RANKS), *program]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        try:
            if job.stdout is None or len(job.stdout.read(RANKS)) < RANKS:
                raise SystemExit(f"the ranks did not start: {command}")
            pids = [job.pid, *map(int, Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split())]
            before = cpu_seconds(pids)
            time.sleep(WINDOW)
            return (cpu_seconds(pids) - before) / WINDOW
        finally:
            job.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    prefix = parser.parse_args().prefix
    shares = {name: share_of_a_core(prefix, program) for name, program in WORKLOADS.items()}
    for name, share in shares.items():
        print(f"{RANKS} ranks, each {name}: {share:.2%} of a core (target: under {TARGET:.1%})")
    return int(max(shares.values()) >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
