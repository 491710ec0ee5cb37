"""What an exchange of addresses really costs, and how well the simulation predicts that.

The hosts are forked proxies. All figures are CPU time, which other work on the machine disturbs little.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from harness.probes import build_probe
from harness.processes import cpu_seconds, descendants

Costs = dict[str, int]  # in nanoseconds
KIB_PER_KEY = (430 + 26) / 1024  # with its name and lengths


@dataclass(frozen=True)
class Job:
    hosts: int
    ppn: int
    keys: int  # of each host
    readers: int  # on each host
    fanout: int = 32

    def describe(self) -> str:
        gets = "every host gets all" if self.readers else "none is read"
        return f"{self.hosts} hosts of {self.ppn}, fan-out {self.fanout}: {self.hosts * self.keys:,} keys; {gets}"


@dataclass(frozen=True)
class CpuTime:
    root: float
    other_proxies: float
    ranks: float


PUTTING = Job(hosts=16, ppn=1, keys=2000, readers=0)
GETTING = Job(hosts=4, ppn=1, keys=4000, readers=1)
CHECKS = (Job(64, 1, 200, 0, fanout=4), Job(4, 4, 25_000, 0), Job(16, 8, 200, 8))


def measure(prefix: Path, probe: Path, job: Job) -> CpuTime:
    hosts = ["-launcher", "fork", "-hosts", f"node[1-{job.hosts}]:{job.ppn}", "--fanout", str(job.fanout)]
    command = [f"{prefix}/bin/mpiexec", "--oversubscribe", *hosts, str(probe), str(job.keys), str(job.readers)]
    samples = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as mpiexec:
        assert mpiexec.stdin is not None and mpiexec.stdout is not None
        for _ in range(2):
            if mpiexec.stdout.readline() != b"standing\n":
                raise SystemExit(f"wrong output from {command}")
            processes = descendants(mpiexec.pid)
            root, *proxies = (pid for pid, process in processes.items() if process.name == "iolaus-proxy")
            ranks = [pid for pid, process in processes.items() if process.name == probe.name]
            samples.append([cpu_seconds(pids) for pids in ([root], proxies, ranks)])
            mpiexec.stdin.write(b"\n")
    if mpiexec.returncode != 0:
        raise SystemExit(f"status {mpiexec.returncode} from {command}")
    return CpuTime(*(after - before for before, after in zip(*samples, strict=True)))


def calibrate(prefix: Path, probe: Path) -> Costs:
    """The root has no ranks, so it only reads the data once and writes it to each host."""
    putting, getting = (measure(prefix, probe, job) for job in (PUTTING, GETTING))
    puts = PUTTING.hosts * PUTTING.keys
    kib = putting.root / (puts * KIB_PER_KEY * (1 + PUTTING.hosts))
    # A proxy's time is that of its requests, and of each key that reaches it. The two jobs give both.
    arrivals = puts * PUTTING.hosts
    other_arrivals = GETTING.hosts**2 * GETTING.keys
    requests = other_arrivals + GETTING.hosts * GETTING.keys
    determinant = puts * other_arrivals - requests * arrivals
    request = (putting.other_proxies * other_arrivals - getting.other_proxies * arrivals) / determinant
    arrival = (puts * getting.other_proxies - requests * putting.other_proxies) / determinant
    costs = {
        "kib": kib,
        "stored_kib": arrival / KIB_PER_KEY - kib,
        "request": request - kib * KIB_PER_KEY,
        "reply": getting.ranks / requests,
    }
    return {name: round(seconds * 1e9) for name, seconds in costs.items()}


def simulate(simulator: Path, **settings: object) -> dict[str, float]:
    words = subprocess.check_output([simulator, "exchange", *(f"{name}={value}" for name, value in settings.items())])
    return {name: float(value) for name, value in (word.split("=") for word in words.decode().split())}


def predict(simulator: Path, job: Job, costs: Costs) -> float:
    shape = {"library": "mpich4", "sampled": 0, "hosts": job.hosts, "ppn": job.ppn, "fanout": job.fanout, **costs}
    with_keys = simulate(simulator, **shape, keys=job.keys, readers=job.readers)
    return with_keys["cpu"] - simulate(simulator, **shape, keys=0, readers=0)["cpu"]


def cpu_of_root_with_callers(prefix: Path, hosts: int) -> float:
    """Until a rank runs on each host. The proxies are started by hand, and call back as they do under srun."""
    options = ["--oversubscribe", "-launcher", "manual", "-iface", "lo", "-hosts", f"node[1-{hosts}]"]
    command = [f"{prefix}/bin/mpiexec", *options, "sh", "-c", "echo running; exec cat >/dev/null"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mpiexec:
        assert mpiexec.stdin is not None and mpiexec.stdout is not None
        lines = [mpiexec.stdout.readline() for _ in range(hosts + 1)]
        proxies = [subprocess.Popen(shlex.split(line)[1:], stdin=subprocess.DEVNULL) for line in lines[:-1]]
        if any(mpiexec.stdout.readline() != "running\n" for _ in range(hosts)):
            raise SystemExit(f"wrong output from {command}")
        seconds = cpu_seconds(pid for pid, each in descendants(mpiexec.pid).items() if each.name == "iolaus-proxy")
    for proxy in proxies:
        proxy.wait()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a build tree or an installation")
    parser.add_argument("--simulator", type=Path, help="default: PREFIX/tests/simulate")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    simulator = (arguments.simulator or prefix / "tests/simulate").resolve()
    if not os.access(simulator, os.X_OK):
        raise SystemExit(f"There is no {simulator}; build the target simulate.")

    few, many = 64, 256
    each_caller = (cpu_of_root_with_callers(prefix, many) - cpu_of_root_with_callers(prefix, few)) / (many - few)
    print(f"The root's CPU time for each further proxy that calls back: {each_caller * 1e6:.0f} µs\n")
    with tempfile.TemporaryDirectory() as directory:
        probe = build_probe(Path(directory), "exchange_probe.c")
        costs = calibrate(prefix, probe)
        print(f"Costs in nanoseconds: `{' '.join(f'{name}={cost}' for name, cost in costs.items())}`\n")
        print("| Exchange not used in the fit | Real CPU time, s | Simulated, s | Error |\n|---|--:|--:|--:|")
        for job in CHECKS:
            cpu = measure(prefix, probe, job)
            real, simulated = cpu.root + cpu.other_proxies + cpu.ranks, predict(simulator, job, costs)
            print(f"| {job.describe()} | {real:.2f} | {simulated:.2f} | {simulated / real - 1:+.0%} |", flush=True)


if __name__ == "__main__":
    main()
