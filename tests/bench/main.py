"""Runs the benchmarks, and prints their tables as Markdown. Use a quiet machine."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
import launchers
import plot
from harness.probes import PEERS

HERE = Path(__file__).resolve().parent
SUITES = ["launchers", "waiting", "sampling", "mpi_time", "restarts", "pools", "tasks", "scale", "exchange", "staging"]


def measure_on_cluster(prefix: Path, works: list[launchers.Work], only: str) -> None:
    """Runs this script again on the head of a namespace cluster, which needs root."""
    command = [sys.executable, __file__, str(prefix), "--only", only, "--inside-cluster"]
    answer = subprocess.check_output([HERE.parent / "cluster", "--nodes", "32", "--", *command])
    for work, costs in zip(works, json.loads(answer), strict=True):
        work.costs = costs


def compare_launchers(prefix: Path, only: str, inside_cluster: bool) -> list[launchers.Work]:
    # The cluster has a home directory of its own.
    os.environ.update(UCX_TLS="self,sm,tcp", UCX_LOG_LEVEL="error", IOLAUS_PEERS=str(PEERS))
    with tempfile.TemporaryDirectory(dir="/tmp") as directory, contextlib.chdir(directory):  # every host sees /tmp
        works = [work for work in launchers.all_works(prefix) if only in work.name]
        for work in works:
            if work.on_cluster == inside_cluster:
                work.measure()
                print(work.name, work.costs, file=sys.stderr)
        if not inside_cluster and (remote := [work for work in works if work.on_cluster]):
            if os.geteuid() == 0:
                measure_on_cluster(prefix, remote, only)
            else:
                print("The works across hosts are left out: the namespace cluster needs root.", file=sys.stderr)
    return [work for work in works if work.costs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=lambda path: Path(path).resolve(), help="where Iolaus is installed or built")
    parser.add_argument("suites", nargs="*", default=SUITES[:1], help=f"of {', '.join(SUITES)}; default: launchers")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the launchers' works with this in their name")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the launchers' comparison as SVG")
    parser.add_argument("--inside-cluster", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite: {', '.join(sorted(unknown))}")

    for suite in arguments.suites:
        if suite != "launchers":
            subprocess.run([sys.executable, HERE / f"{suite}.py", arguments.prefix], check=True)
            continue
        works = compare_launchers(arguments.prefix, arguments.only, arguments.inside_cluster)
        print(
            json.dumps([work.costs for work in works]) if arguments.inside_cluster else launchers.table(works),
            flush=True,
        )
        if arguments.plot:
            arguments.plot.write_text(plot.draw(works))


if __name__ == "__main__":
    main()
