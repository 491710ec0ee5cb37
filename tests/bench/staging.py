"""What staging saves a shared file system, and how fast it is. Usage: staging.py PREFIX [--small]

It runs on the namespace cluster, which takes root. loggedfs counts what reaches the shared directory. All hosts
share one kernel, so the page cache hides some of the reads that separate hosts would make without staging.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLUSTER = Path(__file__).resolve().parents[1] / "cluster"
LIBRARY = "int answer(void) { return 42; }\n"
PROGRAM = "int answer(void);\nint main(void) { return answer() != 42; }\n"
INPUT_BYTES = 4 << 20


def shell(command: str) -> None:
    subprocess.run(["bash", "-ec", command], check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def fill_shared_directory(shared: Path) -> None:
    shared.mkdir()
    (shared / "input").write_bytes(os.urandom(INPUT_BYTES))
    for source, flags in (
        (LIBRARY, ["-shared", "-fPIC", "-o", f"{shared}/libanswer.so"]),
        (PROGRAM, ["-o", f"{shared}/program", f"-L{shared}", "-lanswer", f"-Wl,-rpath,{shared}"]),
    ):
        subprocess.run(["gcc", "-x", "c", "-", *flags], input=source, text=True, check=True)


def count_load(launcher: str, work: Path, sizes: list[int]) -> None:
    shared, log = work / "shared", work / "log"
    staged_loads = []
    print("| Hosts | Staged | Opens | Bytes read | Lookups |\n|--:|---|--:|--:|--:|")
    for hosts in sizes:
        for options, directory in ("", shared), (f"--stage --stage-in {shared}/input", "$IOLAUS_LOCAL_DIR"):
            seen = log.stat().st_size
            job = f"{launcher} -wdir / {options} -hosts 'node[1-{hosts}]:2'"
            shell(f"{job} -n {hosts} {shared}/program : -n {hosts} sh -c 'cat {directory}/input >/dev/null'")
            text = log.read_bytes()[seen:].decode(errors="replace")
            opens, lookups = (len(re.findall(rf" {call} .*/shared/", text)) for call in ("open", "getattr"))
            read = sum(map(int, re.findall(r" (\d+) bytes read from ", text)))
            print(f"| {hosts} | {'yes' if options else 'no'} | {opens} | {read} | {lookups} |", flush=True)
            if options:
                staged_loads.append((opens, read))
    grows = any(later > first for load in staged_loads for first, later in zip(staged_loads[0], load, strict=True))
    print(f"\nTarget: staged opens and bytes do not grow with the hosts{', **missed**' * grows}", flush=True)


def time_broadcasts(launcher: str, hosts: int, mebibytes: int, rounds: int) -> None:
    """Each time includes logging in or starting a step, and removing the copies."""
    source, copy, names = "/run/scratch/source", "/run/scratch/copy", f"node{{1..{hosts}}}"
    shell(f"head -c {mebibytes}M /dev/urandom >{source}")
    allocated = f"salloc -Q -N {hosts} --ntasks-per-node 1"
    commands = {
        ("ssh", "--stage-in"): f"{launcher} --stage-in {source} -hosts 'node[1-{hosts}]' true",
        ("ssh", "a loop of scp"): f"for n in {names}; do scp -Oq {source} $n:{copy}; cluster on $n rm {copy}; done",
        ("TCP", "--stage-in"): f"{allocated} {launcher} --stage-in {source} true",
        ("TCP", "sbcast"): f"{allocated} sh -ec 'sbcast -f {source} {copy}; srun rm {copy}'",
    }
    least = dict.fromkeys(commands, float("inf"))
    for _ in range(rounds):
        for name, command in commands.items():
            began = time.monotonic()
            shell(command)
            least[name] = min(least[name], time.monotonic() - began)
    print(f"\n| {mebibytes} MiB to {hosts} hosts | Link | Least of {rounds} |\n|---|---|--:|")
    for (link, tool), seconds in least.items():
        print(f"| {tool} | {link} | {seconds:.2f} s |")
    behind = any(seconds < least[link, "--stage-in"] for (link, _), seconds in least.items())
    print(f"\nTarget: --stage-in is ahead on each kind of link{', **missed**' * behind}")


def count_load_under_loggedfs(again: list[str], hosts: int) -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # every host sees /tmp
        fill_shared_directory(Path(name) / "shared")
        # The mount is made in namespaces of its own, so that it ends with them.
        script = f"""
            loggedfs -f {name}/shared >>{name}/log 2>&1 &
            until mountpoint -q {name}/shared; do kill -0 $! || {{ cat {name}/log >&2; exit 1; }}; sleep .05; done
            {shlex.join([str(CLUSTER), "--nodes", str(hosts), "--", *again, "--count-in", name])}"""
        subprocess.run(
            ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "bash", "-c", script], check=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures staging.")
    parser.add_argument("prefix", type=lambda path: Path(path).resolve(), help="where Iolaus is installed or built")
    parser.add_argument("--small", action="store_true", help="only enough to show that the suite works")
    parser.add_argument("--count-in", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--time", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    sizes, receivers, mebibytes, rounds = ([1, 3], 2, 16, 1) if arguments.small else ([1, 8, 32], 8, 256, 2)
    launcher = shlex.quote(str(arguments.prefix / "bin/mpiexec"))
    if arguments.count_in:
        count_load(launcher, arguments.count_in, sizes)
    elif arguments.time:
        time_broadcasts(launcher, receivers, mebibytes, rounds)
    elif os.geteuid() != 0 or not all(map(shutil.which, ("loggedfs", "sbcast", "scp"))):
        parser.error("it takes root, loggedfs, Slurm and OpenSSH: ./dev setup installs them")
    else:
        again = [sys.executable, str(Path(__file__).resolve()), str(arguments.prefix), *["--small"] * arguments.small]
        count_load_under_loggedfs(again, sizes[-1])
        subprocess.run([CLUSTER, "--nodes", str(receivers), "--slurm", "--", *again, "--time"], check=True)


if __name__ == "__main__":
    main()
