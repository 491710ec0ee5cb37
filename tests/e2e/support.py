"""What end-to-end tests work with: commands, probes, MPI libraries and the process tree.

Commands are bash text, in which $L is the launcher, $IOLAUS the iolaus command and $EMIT the output probe.
"""

import contextlib
import os
import re
import select
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import probes, processes

TESTS = Path(__file__).resolve().parents[1]
PREFIX = Path(os.environ.get("IOLAUS_TEST_PREFIX", TESTS.parent / "build")).resolve()
PEERS = probes.PEERS
TIMEOUT = 60  # seconds before a wait counts as a hang; never a measure of speed


def need(condition, reason):
    """Skips the test on a machine that lacks something, and fails it in CI."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(name):
    need(shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin"), f"{name} is not installed")


@dataclass
class Result:
    status: int
    out: str
    err: str

    def figure(self, name):
        """The value of a probe's `name value` line."""
        found = re.search(rf"^{name} (\S+)$", self.out, re.M)
        assert self.status == 0 and found, self
        return float(found[1])

    def sorted_lines(self):
        return sorted(self.out.splitlines())


def start(command, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.Popen(["bash", "-o", "pipefail", "-c", command], start_new_session=True, **options)


def start_piped(command, **options):
    """Starts a command whose output the test reads with read_until() and collect()."""
    return start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, **options)


def finish(process):
    """Waits, and returns the status as a shell would show it."""
    return processes.shell_status(process.wait(TIMEOUT))


def collect(process, limit=TIMEOUT):
    out, err = process.communicate(timeout=limit)
    return Result(finish(process), out.decode(errors="replace"), err.decode(errors="replace"))


def run(command, limit=TIMEOUT, **options):
    return collect(start_piped(command, **options), limit)


def read_until(stream, text, count=1):
    """Reads a file or descriptor until `text` has appeared `count` times, and returns all that was read."""
    fd = stream if isinstance(stream, int) else stream.fileno()
    seen = b""
    while seen.count(text.encode()) < count:
        assert select.select([fd], [], [], TIMEOUT)[0], f"waited for {text!r}, saw {seen[-400:]!r}"
        piece = os.read(fd, 65536)
        assert piece, f"ended before {text!r}, after {seen[-400:]!r}"
        seen += piece
    return seen.decode(errors="replace")


def await_true(condition):
    """For states that send no event, such as a process being gone or stopped."""
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.01)


def on_cluster(options, script, limit=2 * TIMEOUT):
    """Runs a script on the head of a namespace cluster; see tests/cluster."""
    need(os.geteuid() == 0, "the namespace cluster needs root")
    need_program("slurmd" if "--slurm" in options else "sshd")
    return run(f"{shlex.quote(str(TESTS / 'cluster'))} {options} -- bash -o pipefail -c {shlex.quote(script)}", limit)


def build(source, name, compiler="gcc", flags=""):
    """Compiles a file of tests/probes, once, and returns the program's path."""
    return str(probes.build_probe(PREFIX / "probes", source, name, compiler, flags))


def mpi_probe(library, source="mpi_probe.c"):
    """The command that runs a probe built against mpich4, mpich5, mvapich, impi, ompi4 or ompi5."""
    need(probes.is_installed(library), f"{library} is not installed; ./dev setup test installs it")
    return probes.build_mpi_probe(PREFIX / "probes", library, source)


def stat_fields(pid):
    """The fields of /proc/PID/stat that follow the name: state, parent and so on."""
    return processes.read_stat(pid)[1]


def descendants():
    """The live processes below this one, which is a subreaper, each with its executable's name."""
    found = {}
    for pid in processes.descendants(os.getpid()):
        with contextlib.suppress(OSError):
            found[pid] = Path(os.readlink(f"/proc/{pid}/exe")).name
    return found


def named(name):
    return sorted(pid for pid, program in descendants().items() if program == name)


def await_processes(name, count):
    await_true(lambda: len(named(name)) >= count)
    return named(name)
