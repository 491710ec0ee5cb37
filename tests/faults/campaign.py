"""A seeded campaign of faults on real process trees.

Each trial starts a job of a random shape and, in one of its phases, injects one fault. The job must end in
bounded time, with a status and one cause that fit the fault, leaving no process and no file; and status 0
must mean that every byte arrived. No rank may get a signal twice. Further trials do the like for --restarts and for
pools. The seed fixes the trial, but not the scheduler's part in it.

If any count is given, the others are 0.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from random import Random

sys.path.append(str(Path(__file__).resolve().parents[1]))
from harness.probes import DEBIAN_COMPILERS, build_probe
from job import INPUT, TIMEOUT, Client, Place
from pool_trial import PoolTrial
from restart_trial import RestartTrial
from sinks import DISK
from trial import Outcome, Trial

AnyTrial = Trial | RestartTrial | PoolTrial
# By the option that says how many to run.
KINDS: dict[str, type[AnyTrial]] = {"trials": Trial, "restarts": RestartTrial, "pools": PoolTrial}
SCRIPT = Path(__file__).resolve()
IS_ROOT = os.geteuid() == 0
SHORT_JOBS_AT_ONCE = 16
DEFAULT_COUNTS = {"trials": 990, "restarts": 40, "pools": 100, "jobs": 10000}
# So that a trial can fill them, and takes no other job's files for its own.
MOUNT_OWN_DIRECTORIES = (
    f'for place in {DISK} /dev/shm; do mount -t tmpfs -o size=64m tmpfs $place || exit; done; exec "$@"'
)


def choose_trials(kind: str, first_seed: int, count: int, text: str) -> list[tuple[str, AnyTrial]]:
    trials = (KINDS[kind](seed) for seed in range(first_seed, first_seed + 1000 * count))
    possible = (trial for trial in trials if IS_ROOT or not trial.needs_root())
    return list(islice(((kind, trial) for trial in possible if text in str(trial)), count))


def run_apart(kind: str, trial: AnyTrial) -> Outcome:
    """Gives the trial its own process and directory, and its own cluster if it needs one."""
    command = [sys.executable, str(SCRIPT), "..", f"--run-here={kind}", f"--seed={trial.seed}"]
    cluster = [str(SCRIPT.parents[1] / "cluster"), "--nodes", str(trial.hosts)]
    if trial.place == Place.SSH:
        command = [*cluster, "--", *command]
    if trial.place == Place.SLURM:
        command = [*cluster, "--slurm", "--", "salloc", "-Q", "--no-kill", f"--nodes={trial.hosts}", *command]
    if IS_ROOT:
        command = ["unshare", "--mount", "sh", "-c", MOUNT_OWN_DIRECTORIES, "-", *command]
    with tempfile.TemporaryDirectory(dir=".") as directory:
        Path(directory, DISK).mkdir()
        Path(directory).chmod(0o755)
        done = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    outcome = Outcome(**json.loads(done.stdout)) if done.returncode == 0 else Outcome(complaint=f"no trial: {done}")
    if outcome.complaint:
        print(f"--seed {trial.seed} --{kind} 1: {trial}: {outcome.complaint}", flush=True)
    return outcome


def run_trials(trials: list[tuple[str, AnyTrial]], at_once: int) -> int:
    """Returns how many went wrong."""
    with ThreadPoolExecutor(at_once) as pool:
        outcomes = list(pool.map(lambda chosen: run_apart(*chosen), trials))
    by_fault: dict[str, list[Outcome]] = {}
    by_feature: dict[str, list[Outcome]] = {}
    for (_, trial), outcome in zip(trials, outcomes):
        by_fault.setdefault(trial.name, []).append(outcome)
        for feature in [trial.place, *trial.job.features()] if isinstance(trial, Trial) else []:
            by_feature.setdefault(feature, []).append(outcome)
    for title, rows in (("Fault", by_fault), ("With", dict(sorted(by_feature.items())))):
        print(f"| {title} | Trials | Ended the job | Wrong |\n|---|--:|--:|--:|")
        for name, own in rows.items():
            ended, wrong = sum(one.ended_the_job for one in own), sum(one.complaint != "" for one in own)
            print(f"| {name} | {len(own)} | {ended} | {wrong} |")
        print(flush=True)
    return sum(outcome.complaint != "" for outcome in outcomes)


def run_short_job(seed: int) -> str | None:
    """Returns what went wrong."""
    chance = Random(seed)
    ranks, code = chance.randint(1, 4), chance.choice([0, 0, 3, 139])
    ending = "kill -SEGV $$" if code == 139 else f"exit {code}"
    tree = ["-launcher", "fork", "-hosts", "a,b"] if seed % 4 == 0 else []
    command = ["bin/mpiexec", "--oversubscribe", *tree, "-n", str(ranks), "sh", "-c", f"echo $PMI_SIZE; {ending}"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        return f"job {seed} hangs: {command}"
    line = f"{ranks}\n"
    is_whole = done.stdout == line * ranks or (code == 139 and done.stdout.startswith(line))
    is_right = done.returncode == code and is_whole and done.stderr.count("\n") == (0 if code == 0 else 1)
    return None if is_right else f"job {seed}: {done}"


def run_short_jobs(count: int) -> int:
    """Returns how many went wrong."""
    wrong = 0
    with ThreadPoolExecutor(SHORT_JOBS_AT_ONCE) as pool:
        for complaint in filter(None, pool.map(run_short_job, range(count))):
            print(complaint, flush=True)
            wrong += 1
    return wrong


def furnish(prefix: Path) -> None:
    """Copies the programs here, where the user whose processes run out can reach them."""
    for directory in ("bin", "lib/iolaus"):
        shutil.copytree(prefix / directory, directory, symlinks=True)
    pmix = subprocess.run(["pkg-config", "--cflags", "--libs", "pmix"], capture_output=True, text=True, check=True)
    build_probe(Path(Client.PMI), "phases.c")
    build_probe(Path(Client.PMIX), "phases.c", flags=f"-DWITH_PMIX {pmix.stdout}")
    build_probe(Path(Client.MPI), "phases.c", compiler=DEBIAN_COMPILERS["mpich4"], flags="-DWITH_MPI")
    Path("input").write_bytes(INPUT)
    Path.cwd().chmod(0o755)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve(), help="where Iolaus is installed or built")
    parser.add_argument("--seed", type=int, default=0, help="the first trial's")
    parser.add_argument("--trials", type=int, metavar="N", help="trials of one job")
    parser.add_argument("--restarts", type=int, metavar="N", help="trials of --restarts")
    parser.add_argument("--pools", type=int, metavar="N", help="trials of pools")
    parser.add_argument("--at-once", type=int, default=4, metavar="N", help="trials, for root; default: 4")
    parser.add_argument("--jobs", type=int, metavar="N", help=f"short jobs to run next, {SHORT_JOBS_AT_ONCE} at once")
    parser.add_argument("--only", default="", metavar="TEXT", help="such as 'kill a', 'phase fence' or 'Slurm'")
    parser.add_argument("--run-here", choices=KINDS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a trial still ends its job
    if arguments.run_here is not None:
        print(json.dumps(asdict(KINDS[arguments.run_here](arguments.seed).run())))
        return 0
    counts = {name: getattr(arguments, name) or 0 for name in DEFAULT_COUNTS}
    if not any(counts.values()):
        counts = DEFAULT_COUNTS
    trials = [one for kind in KINDS for one in choose_trials(kind, arguments.seed, counts[kind], arguments.only)]
    if arguments.only and not trials:
        parser.error("no trial that this user can run matches --only")
    if not IS_ROOT:
        print("Trials that need root are left out: ssh hosts, Slurm, full disks and few processes.", file=sys.stderr)

    os.umask(0o022)
    # Every host of the cluster sees /tmp.
    with tempfile.TemporaryDirectory(dir="/tmp") as directory, contextlib.chdir(directory):
        furnish(arguments.prefix)
        failed = run_trials(trials, arguments.at_once if IS_ROOT else 1) + run_short_jobs(counts["jobs"])
    print(f"campaign: {len(trials) + counts['jobs'] - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
