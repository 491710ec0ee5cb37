"""A seeded campaign of faults on real process trees.

Each trial starts a job of a random shape and, at a random moment, does it one harm. The job must end in
bounded time, with a status and one cause that fit the harm, leaving no process and no file; and status 0
must mean that every byte arrived. The seed fixes the trial, but not the scheduler's part in it.
"""

import argparse
import contextlib
import ctypes
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from faults import FAULTS, Fault, Job, live_descendants

PROBES = Path(__file__).resolve().parents[1] / "probes"
PATIENCE = 60
LINE_BYTES = 93
NO_CAUSE = "warning: |still waiting for|bytes of output were lost"
PR_SET_CHILD_SUBREAPER = 36
CLONE_NEWNS = 0x20000


def scratch_folders() -> set[Path]:
    return set(Path("/dev/shm").glob("iolaus.*"))


def command_for(job: Job, chance: random.Random) -> list[str]:
    tree = ["-launcher", "fork", "-hosts", f"h[1-{job.hosts}]", "--fanout", str(chance.randint(1, 3))]
    options = ["--oversubscribe", "--wait=sleep", "--host-timeout", "3", *(tree if job.hosts else [])]
    rank = f"./emit lines {job.lines} && ./fences 2 >/dev/null" + " && exec sleep 999" * job.held
    return [*job.wrapper, "bin/mpiexec", *options, *job.options, "-n", str(job.ranks), "sh", "-c", rank]


def check_verdict(fault: Fault, job: Job, status: int, received: int | None, errors: str) -> None:
    causes = [line for line in errors.splitlines() if line.startswith("mpiexec: ") and not re.search(NO_CAUSE, line)]
    if status == 0:
        assert not job.held and not causes, "status 0"
        assert received in (None, job.ranks * job.lines * LINE_BYTES), f"status 0, but only {received} bytes arrived"
        return
    assert status in fault.verdicts, f"status {status}"
    wanted = fault.verdicts[status]
    assert re.fullmatch(wanted, "\n".join(line.removeprefix("mpiexec: ") for line in causes)), f"status {status}"


def run_trial(seed: int, faults: list[Fault]) -> str | None:
    """Returns what went wrong."""
    chance = random.Random(seed)
    fault = faults[seed % len(faults)]
    job = Job(
        hosts=chance.choice([0, 0, 2, 5]),
        ranks=chance.randint(5, 24),
        lines=chance.choice([1, 300, 4000]),
        held=fault.always_ends_the_job and chance.random() < 0.5,
    )
    fault.prepare(job, chance)
    command, before = command_for(job, chance), scratch_folders()
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(["wc", "-c"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader,
    ):
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=reader.stdin, stderr=errors, process_group=0
        )
        job.pid, job.reader = process.pid, reader.pid
        try:
            time.sleep(10 ** chance.uniform(-3, -0.7))
            while not fault.strike(job, chance) and process.poll() is None:
                time.sleep(0.001)
            status = process.wait(PATIENCE)
            reader.send_signal(signal.SIGCONT)
            count = reader.communicate(timeout=PATIENCE)[0]
            received = int(count) if count else None  # a reader that was killed cannot say
            deadline = time.monotonic() + PATIENCE
            while left := live_descendants(os.getpid()):
                assert time.monotonic() < deadline, f"left running: {left}"
                time.sleep(0.01)
            assert scratch_folders() <= before, "a scratch folder was left"
            errors.seek(0)
            check_verdict(fault, job, 128 - status if status < 0 else status, received, errors.read())
        except (AssertionError, subprocess.TimeoutExpired) as complaint:
            errors.seek(0)
            return f"seed {seed}, {fault.name}: {complaint}\n  {' '.join(command)}\n  stderr: {errors.read()[-600:]!r}"
        finally:
            end_leftovers()
    return None


def end_leftovers() -> None:
    while left := live_descendants(os.getpid()):
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def run_short_job(seed: int) -> str | None:
    chance = random.Random(seed)
    ranks, code = chance.randint(1, 4), chance.choice([0, 0, 3, 139])
    ending = "kill -SEGV $$" if code == 139 else f"exit {code}"
    tree = ["-launcher", "fork", "-hosts", "a,b"] if seed % 4 == 0 else []
    command = ["bin/mpiexec", "--oversubscribe", *tree, "-n", str(ranks), "sh", "-c", f"echo $PMI_SIZE; {ending}"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        return f"job {seed} hangs: {command}"
    whole = done.stdout == f"{ranks}\n" * ranks or (code == 139 and done.stdout.startswith(f"{ranks}\n"))
    return (
        None if done.returncode == code and whole and done.stderr.count("\n") == (code != 0) else f"job {seed}: {done}"
    )


def count_complaints(results: Iterable[str | None]) -> int:
    count = 0
    for complaint in filter(None, results):
        print(complaint, flush=True)
        count += 1
    return count


def furnish(prefix: Path) -> None:
    """Copies the programs here, where the user whose processes run out can reach them."""
    shutil.copytree(prefix / "bin", "bin", symlinks=True)
    shutil.copytree(prefix / "lib/iolaus", "lib/iolaus")
    for probe in ("emit", "fences"):
        subprocess.run(["gcc", "-O2", PROBES / f"{probe}.c", "-o", probe], check=True)
    Path.cwd().chmod(0o755)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve(), help="where Iolaus is installed or built")
    parser.add_argument("--seed", type=int, default=0, help="the first trial's")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=10000, help="short jobs to run afterwards, 16 at once")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the faults with this in their name")
    arguments = parser.parse_args()
    faults = [fault for fault in FAULTS if arguments.only in fault.name and (os.geteuid() == 0 or not fault.needs_root)]
    if not faults:
        parser.error("no fault has that name")

    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if libc.unshare(CLONE_NEWNS) == 0:  # so that other jobs' scratch folders are not taken for ours
        subprocess.run("mount --make-rprivate / && mount -t tmpfs tmpfs /dev/shm", shell=True, check=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # if ignored, mpiexec would inherit that
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        furnish(arguments.prefix)
        seeds = range(arguments.seed, arguments.seed + arguments.trials)
        failed = count_complaints(run_trial(seed, faults) for seed in seeds)
        with ThreadPoolExecutor(16) as pool:
            failed += count_complaints(pool.map(run_short_job, range(arguments.jobs)))
    print(f"campaign: {arguments.trials + arguments.jobs - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
