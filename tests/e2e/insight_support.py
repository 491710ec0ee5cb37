"""Keeps tests of placement and of running jobs apart from whatever else the machine runs."""

import contextlib
import ctypes
import fcntl
import json
import socket
import struct

from support import build, run

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


@contextlib.contextmanager
def own_network():
    """Hides other jobs and their claims on cores, in a new network namespace. Yields false without the privilege."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net", "rb") as original:
        if libc.unshare(CLONE_NEWNET) != 0:
            yield False
            return
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield True
        finally:
            assert libc.setns(original.fileno(), CLONE_NEWNET) == 0


def stuck(mode):
    return f"{build('stuck.cpp', 'stuck', 'g++')} {mode}"


def ranks_of(job):
    """The ranks as iolaus ps shows them now; none while the job cannot be found."""
    result = run(f"$IOLAUS ps --json {job.pid}")
    return json.loads(result.out)["jobs"][0]["ranks"] if result.status == 0 else []
