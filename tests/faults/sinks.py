"""The places that a job's output can go to. A trial runs in a directory of its own, which holds DISK."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

DISK = Path("disk")  # a small file system, for root


@dataclass
class Sink:
    """Files on DISK."""

    name: str
    stream: int = 1  # that the ranks write to
    options: list[str] = field(default_factory=list)  # of mpiexec

    def open(self) -> int:
        """Returns the descriptor that mpiexec gets as `stream`."""
        return os.open(DISK / "stream.out", os.O_WRONLY | os.O_CREAT)

    def collect(self, timeout: float) -> bytes:
        """All that arrived, once mpiexec has ended."""
        return b"".join(path.read_bytes() for path in DISK.glob("*.out") if path.is_file())


def socket_pair() -> tuple[int, int]:
    ours, theirs = socket.socketpair()
    return ours.detach(), theirs.detach()


@dataclass
class Stream(Sink):
    """A descriptor with a process at its other end."""

    make_ends: Callable[[], tuple[int, int]] = os.pipe
    reader: subprocess.Popen[bytes] = field(init=False, repr=False)

    def open(self) -> int:
        ours, theirs = self.make_ends()
        with open("received", "wb") as copy:
            self.reader = subprocess.Popen(["cat"], stdin=ours, stdout=copy, stderr=subprocess.DEVNULL)
        os.close(ours)
        return theirs

    def collect(self, timeout: float) -> bytes:
        self.reader.send_signal(signal.SIGCONT)
        self.reader.wait(timeout)  # in vain, if a process of the job was left with the stream
        return Path("received").read_bytes().replace(b"\r\n", b"\n")


def fill(directory: Path) -> None:
    with contextlib.suppress(OSError), open(directory / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 20))


TERMINAL = Stream("a terminal", make_ends=os.openpty)
STREAMS = (
    Stream("a pipe"),
    Stream("a pipe on stderr", stream=2),
    Stream("a socket", make_ends=socket_pair),
    TERMINAL,
)
NAMED_FILES = (
    Sink("-outfile-pattern", options=["-outfile-pattern", f"{DISK}/%r.out"]),
    Sink("--output-dir", options=["--output-dir", str(DISK)]),
)
FILES = (Sink("a file"), *NAMED_FILES)
