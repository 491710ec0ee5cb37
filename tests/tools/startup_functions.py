#!/usr/bin/env python3
"""Lists the functions of mpiexec and the proxy that a launch calls. Usage: startup_functions.py BUILD_DIRECTORY

Copies of both programs run with a breakpoint at every function. It works on x86-64; the list serves any CPU.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = ["mpiexec.iolaus", "iolaus-proxy"]
LOCAL_LOGIN = '#!/bin/sh\nuntil [ "$1" = far ]; do shift; done\nshift\nexec sh -c "$*"\n'
BREAKPOINT = b"\xcc"
# From <sys/ptrace.h>, <sys/user.h> and <sys/wait.h>.
TRACEME, PEEKUSER, POKEUSER, CONT, SETOPTIONS = 0, 3, 6, 7, 0x4200
FOLLOW_FORK_VFORK_CLONE_EXEC = 0x1E
INSTRUCTION_POINTER = 128
WAIT_FOR_THREADS_TOO = 0x40000000

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long


class Program:
    """A program that stops the first time each process calls a function."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.original = path.read_bytes()
        self.names: dict[int, list[str]] = {}
        for line in subprocess.check_output(["nm", "--defined-only", path], text=True).splitlines():
            address, kind, name = line.split()
            if kind in "tTW" and name != "data_start":
                self.names.setdefault(int(address, 16), []).append(name)
        with path.open("r+b") as file:
            for offset in self.names:
                os.pwrite(file.fileno(), BREAKPOINT, offset)

    def pass_breakpoint(self, pid: int) -> list[str]:
        """Removes the breakpoint that the process stands at, and returns the function's names."""
        mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
        base = int(next(line for line in mappings if line.endswith(str(self.path))).split("-")[0], 16)
        address = ptrace(PEEKUSER, pid, INSTRUCTION_POINTER, 0) - len(BREAKPOINT)
        offset = address - base
        with open(f"/proc/{pid}/mem", "r+b") as memory:
            os.pwrite(memory.fileno(), self.original[offset : offset + len(BREAKPOINT)], address)
        ptrace(POKEUSER, pid, INSTRUCTION_POINTER, address)
        return self.names[offset]


def functions_called_by(command: list[str], programs: dict[Path, Program]) -> set[str]:
    launcher = os.fork()
    if launcher == 0:
        ptrace(TRACEME, 0, 0, 0)
        os.execv(command[0], command)
    os.waitpid(launcher, 0)
    ptrace(SETOPTIONS, launcher, 0, FOLLOW_FORK_VFORK_CLONE_EXEC)
    ptrace(CONT, launcher, 0, 0)
    called: set[str] = set()
    while True:
        pid, status = os.waitpid(-1, WAIT_FOR_THREADS_TOO)
        if os.WIFSTOPPED(status):
            if status >> 8 == signal.SIGTRAP:
                called.update(programs[Path(f"/proc/{pid}/exe").readlink()].pass_breakpoint(pid))
            number = os.WSTOPSIG(status)
            ptrace(CONT, pid, 0, 0 if number in (signal.SIGTRAP, signal.SIGSTOP) else number)
        elif pid == launcher:
            if status != 0:
                sys.exit(f"{' '.join(command)} failed")
            return called


def main(build: Path, copy: Path) -> None:
    for directory in "bin", "lib":
        shutil.copytree(build / directory, copy / directory, symlinks=True)
    programs = {copy / "bin" / name: Program(copy / "bin" / name) for name in PROGRAMS}
    login = copy / "ssh"
    login.write_text(LOCAL_LOGIN)
    login.chmod(0o700)
    called: set[str] = set()
    for options in ["-n", "2"], ["-launcher-exec", str(login), "-hosts", "far"]:
        called |= functions_called_by([str(copy / "bin/mpiexec"), *options, "true"], programs)
    print("# Written by ./dev order; see StartupOrder.cmake.", *sorted(called), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch).resolve())
