"""What the tests of output, input and endings share."""

import fcntl
import os
import re
import struct
import termios
from pathlib import Path

import pytest
from support import await_true, named, stat_fields

LINE = r"\d{8} \d{8} 0{70} end"
# The same promises hold on the launch host, and three hops down a tree of forked proxies.
PLACES = {"local": "$L --oversubscribe", "tree": "$L --oversubscribe -launcher fork --fanout 1 -hosts a,b,c"}
everywhere = pytest.mark.parametrize("mpiexec", PLACES.values(), ids=PLACES.keys())
# Holds a rank until the test creates the file `go`.
GATE = "until [ -e go ]; do sleep .02; done"


def assert_whole_lines(text, count, label=""):
    lines = text.splitlines()
    assert [line for line in lines if not re.fullmatch(label + LINE, line)][:3] == []
    assert len(lines) == count
    following = {}
    for line in lines:
        writer, number = line.split()[-4:-2]
        assert int(number) == following.get(writer, 0)
        following[writer] = int(number) + 1


def launcher_pids():
    return named("mpiexec.iolaus") + named("iolaus-proxy")


def state_of(pid):
    return stat_fields(pid)[0]


def await_stillness():
    """Returns once no thread of the launcher has run between two looks, which one that spins or polls never allows."""
    looks = []

    def is_still():
        tasks = [task for pid in launcher_pids() for task in Path(f"/proc/{pid}/task").iterdir()]
        assert tasks, "the launcher is gone"
        looks.append([(task / "schedstat").read_text() for task in tasks])
        return len(looks) > 15 and looks[-1] == looks[-15] and all(state_of(task.name) == "S" for task in tasks)

    await_true(is_still)


def peak_mib():
    text = "".join(Path(f"/proc/{pid}/status").read_text() for pid in launcher_pids())
    return max(map(int, re.findall(r"VmHWM:\s*(\d+)", text))) / 1024


def is_sanitized():
    """Sanitizers multiply memory, and keep threads that wake by themselves."""
    return any(name in Path(os.environ["L"]).read_bytes() for name in (b"__asan_init", b"__tsan_init"))


def open_terminal(rows=24, columns=80):
    ours, theirs = os.openpty()
    resize(ours, rows, columns)
    return ours, theirs


def resize(terminal, rows, columns):
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
