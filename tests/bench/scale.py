"""Real jobs of many ranks, proxies and hosts, and how well the simulation predicts them.

Each series has three sizes. The simulation's costs are fitted to the middle one, and judged on the other two.
The hosts reached by ssh are namespaces, which takes root.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from harness.probes import build_probe
from harness.processes import cpu_seconds, descendants

HERE = Path(__file__).resolve().parent
TIMEOUT = "120"
# mpiexec hears that a host has joined, has checked the job, has started it, and has begun MPI.
REPORTS_PER_HOST = 4
# Over 16 times the size. It leaves room for noise, and for the keys of all ranks, which every host holds.
MOST_GROWTH = 2
Costs = dict[str, int]  # in nanoseconds


@dataclass(frozen=True)
class Series:
    title: str
    launcher: str  # empty: the launch host alone
    sizes: tuple[int, ...]
    repeats: int
    fitted_cost: str


SERIES = (
    Series("ranks on one host", "", (256, 1024, 4096), 2, "rank"),
    Series("forked proxies", "fork", (62, 250, 1000), 2, "proxy"),
    Series("hosts over ssh", "ssh", (16, 64, 256), 1, "login"),
)


@dataclass(frozen=True)
class Usage:
    peak_kib: int
    private_kib: int
    cpu_seconds: float


@dataclass(frozen=True)
class Run:
    size: int
    seconds: float
    mpiexec_kib: int
    largest_proxy_kib: int
    all_private_kib: int
    mpiexec_cpu: float
    proxies_cpu: float


def usage_of(pid: int) -> Usage:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    peak, private = (int(status[name].split()[0]) for name in ("VmHWM", "RssAnon"))
    return Usage(peak, private, cpu_seconds([pid]))


def proxies_below(ancestor: int) -> list[Usage]:
    """With their guardians."""
    return [usage_of(pid) for pid, process in descendants(ancestor).items() if process.name == "iolaus-proxy"]


def run_job(prefix: Path, probe: Path, launcher: str, size: int) -> Run:
    hosts = ["-launcher", launcher, "-hosts", f"node[1-{size}]"] if launcher else []
    command = [f"{prefix}/bin/mpiexec", "--oversubscribe", "--timeout", TIMEOUT, *hosts, "-n", str(size), str(probe)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdin is not None and job.stdout is not None
        lines = [job.stdout.readline() for _ in range(size)]
        paused = time.perf_counter()
        if sorted(lines) != [b"%016d\n" % rank for rank in range(size)]:
            job.terminate()
            raise SystemExit(f"wrong output from {command}")
        # In the cluster, proxies descend from sshd, and process 1 is the cluster's own.
        mpiexec, proxies = usage_of(job.pid), proxies_below(1 if launcher == "ssh" else job.pid)
        resumed = time.perf_counter()
        job.stdin.close()
        if job.wait() != 0:
            raise SystemExit(f"status {job.returncode} from {command}")
    return Run(
        size=size,
        seconds=time.perf_counter() - resumed + paused - began,
        mpiexec_kib=mpiexec.peak_kib,
        largest_proxy_kib=max(proxy.peak_kib for proxy in proxies),
        all_private_kib=mpiexec.private_kib + sum(proxy.private_kib for proxy in proxies),
        mpiexec_cpu=mpiexec.cpu_seconds,
        proxies_cpu=sum(proxy.cpu_seconds for proxy in proxies),
    )


def run_series(prefix: Path, probe: Path, series: Series, shrink: int) -> list[Run]:
    """The quickest run of each size."""
    sizes = [max(size // shrink, 1) for size in series.sizes]
    runs = [run_job(prefix, probe, series.launcher, size) for _ in range(series.repeats) for size in sizes]
    return [min(runs[index :: len(sizes)], key=lambda run: run.seconds) for index in range(len(sizes))]


def run_in_cluster(prefix: Path, probe: Path, series: Series, shrink: int) -> list[Run]:
    cluster = [str(HERE.parent / "cluster"), "--nodes", str(max(series.sizes) // shrink), "--"]
    again = [sys.executable, str(HERE / "scale.py"), str(prefix), f"--shrink={shrink}", f"--in-cluster={probe}"]
    return [Run(**run) for run in json.loads(subprocess.check_output([*cluster, *again]))]


def print_runs(measured: dict[Series, list[Run]]) -> None:
    print("| Real job | Time, s | Each, ms | mpiexec, MiB | Largest proxy, MiB | Private memory each, KiB |")
    print("|---|--:|--:|--:|--:|--:|")
    for series, runs in measured.items():
        for run in runs:
            print(
                f"| {run.size:,} {series.title} | {run.seconds:.2f} | {run.seconds / run.size * 1e3:.2f} "
                f"| {run.mpiexec_kib / 1024:.1f} | {run.largest_proxy_kib / 1024:.1f} "
                f"| {run.all_private_kib / run.size:.1f} |"
            )


def grows_too_fast(runs: list[Run]) -> bool:
    """Time or memory, for each rank, proxy or host, from the smallest job to the largest."""
    first, last = runs[0], runs[-1]
    growth = max(last.seconds / first.seconds, last.all_private_kib / first.all_private_kib)
    return growth > MOST_GROWTH * last.size / first.size


def as_arguments(settings: dict[str, int]) -> list[str]:
    return [f"{name}={value}" for name, value in settings.items()]


def predict(simulator: Path, series: Series, size: int, costs: Costs) -> float:
    """On one machine, a login waits for nothing but the CPU."""
    job = {"hosts": size if series.launcher else 0, "ranks": size, "cores": len(os.sched_getaffinity(0))}
    settings = job | costs | {"login_wait": 0} | ({} if series.launcher == "ssh" else {"login": 0})
    return float(subprocess.check_output([simulator, "predict", *as_arguments(settings)]))


def fit(simulator: Path, series: Series, run: Run, costs: Costs) -> int:
    """The series' own cost at which the simulation takes as long as the run, by bisection."""
    low, high = 0, min(int(run.seconds / run.size * len(os.sched_getaffinity(0)) * 2e9), 2**32 - 1)
    for _ in range(10):
        middle = (low + high) // 2
        too_slow = predict(simulator, series, run.size, costs | {series.fitted_cost: middle}) > run.seconds
        low, high = (low, middle) if too_slow else (middle, high)
    return (low + high) // 2


def calibrate(simulator: Path, measured: dict[Series, list[Run]]) -> Costs:
    one_host, forked = measured[SERIES[0]][1], measured[SERIES[1]][1]
    costs = {
        "spawn": int(one_host.proxies_cpu / one_host.size * 1e9),
        "message": int(forked.mpiexec_cpu / forked.size / REPORTS_PER_HOST * 1e9),
    }
    for series, runs in measured.items():
        costs[series.fitted_cost] = fit(simulator, series, runs[1], costs)
    return costs


def print_errors(simulator: Path, measured: dict[Series, list[Run]]) -> None:
    costs = calibrate(simulator, measured)
    print(f"\nCosts in nanoseconds: `{' '.join(as_arguments(costs))}`\n")
    print("| Job not used in the fit | Real, s | Simulated, s | Error |\n|---|--:|--:|--:|")
    for series, runs in measured.items():
        for run in runs[::2]:
            simulated = predict(simulator, series, run.size, costs)
            error = simulated / run.seconds - 1
            print(f"| {run.size:,} {series.title} | {run.seconds:.2f} | {simulated:.2f} | {error:+.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a build tree or an installation")
    parser.add_argument("--simulator", type=Path, help="default: PREFIX/tests/simulate")
    parser.add_argument("--shrink", type=int, default=1, choices=(1, 2, 4, 8), help="divide every size by this")
    parser.add_argument("--in-cluster", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    prefix, shrink = arguments.prefix.resolve(), arguments.shrink
    if arguments.in_cluster:
        print(json.dumps([asdict(run) for run in run_series(prefix, arguments.in_cluster, SERIES[2], shrink)]))
        return

    with tempfile.TemporaryDirectory(dir="/tmp") as directory:  # the cluster hides /run and /dev/shm
        probe = build_probe(Path(directory), "scale_probe.c")
        measured = {series: run_series(prefix, probe, series, shrink) for series in SERIES[:2]}
        if os.geteuid() == 0:
            measured[SERIES[2]] = run_in_cluster(prefix, probe, SERIES[2], shrink)
        else:
            print("The hosts over ssh are left out: the cluster needs root.", file=sys.stderr)
    print_runs(measured)

    simulator = arguments.simulator or prefix / "tests/simulate"
    if simulator.exists():
        print_errors(simulator.resolve(), measured)
    else:
        print(f"No calibration: there is no {simulator}; build the target simulate.", file=sys.stderr)
    if steep := [series.title for series, runs in measured.items() if grows_too_fast(runs)]:
        raise SystemExit(f"Time or memory grows faster than the number of {' and '.join(steep)}.")


if __name__ == "__main__":
    main()
