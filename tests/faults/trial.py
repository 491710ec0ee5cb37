"""One trial: a job, one fault in one of its phases, and the judgement of how it ended."""

import contextlib
import copy
import enum
import fcntl
import os
import re
import select
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

from faults import CLOSE_THE_SINK, FAULTS, STALL_THE_SINK, NoVictim
from harness.processes import Process, become_subreaper, end_descendants, shell_status
from job import ABORT_CODE, Job, Phase, Place
from sinks import TERMINAL

TIMEOUT = 30  # seconds before a wait counts as a hang
DEFAULT_HOST_TIMEOUT = 60
PHASES: list[Phase] = [*Phase]
MESSAGE = re.compile(rb"^mpiexec: (.*)\n", re.M)
NOT_A_CAUSE = re.compile("warning: |still waiting for|bytes of output were lost")
# Output that is lost after the first failure is worth a second line.
ABORTED = rf"rank \d+ on \S+ called MPI_Abort with code {ABORT_CODE};.*(\n(cannot write to|the reader of) .*)?"


class Gate(enum.Enum):
    """When the ranks may go on from the phase."""

    BEFORE_THE_FAULT = enum.auto()  # so it hits them in motion, and may come too late
    AFTER_THE_FAULT = enum.auto()
    NEVER = enum.auto()


@dataclass
class Outcome:
    ended_the_job: bool = False
    complaint: str = ""


class Trial:
    """Each run of `len(FAULTS) * len(PHASES)` seeds has every fault in every phase."""

    def __init__(self, seed: int):
        self.seed = seed
        self.chance = chance = Random(seed)
        turn, index = divmod(seed, len(FAULTS))
        self.fault = fault = FAULTS[index]
        self.job = Job(
            place=chance.choice(fault.places),
            hosts=chance.randint(2, 4),
            fanout=chance.randint(1, 3),
            ranks=chance.randint(4, 20),
            lines=chance.choice([1, 300, 4000]),
            in_script=chance.random() < 0.5,
            phase=PHASES[(turn + index) % len(PHASES)],
            sink=copy.copy(chance.choice(fault.sinks)),
        )
        self.gate = chance.choice([gate for gate in Gate if fault.fatal or gate != Gate.NEVER])
        # On a terminal, the pieces of a long line pass for prompts.
        if chance.random() < 0.15 and self.job.sink.name != TERMINAL.name:
            self.job.ranks, self.job.lines, self.job.zeros = 6, 2, 1_000_000

    def __str__(self) -> str:
        return f"{self.fault.name}, phase {self.job.phase}, on {self.job.place}, output to {self.job.sink.name}"

    def needs_root(self) -> bool:
        return self.fault.needs_root or self.job.place == Place.SSH

    def run(self) -> Outcome:
        """Runs in the current directory, and in a process of its own."""
        become_subreaper()
        self.fault.prepare(self.job, self.chance)
        processes, files = set(self.job.surroundings()), self.job.temporary_files()
        try:
            status = self.run_job()
            output = self.job.sink.collect(TIMEOUT)
            self.await_no_process_but(processes)
            assert not (left := self.job.temporary_files() - files), f"left on disk: {left}"
            self.judge(status, output)
        except (AssertionError, subprocess.TimeoutExpired) as complaint:
            command, said = shlex.join(self.job.command()), Path("errors").read_bytes()[-600:]
            return Outcome(complaint=f"{complaint}\n  {command}\n  {self.gate}; stderr: {said!r}")
        finally:
            end_descendants()
        return Outcome(ended_the_job=status not in (0, ABORT_CODE))

    def run_job(self) -> int:
        os.mkfifo("reached")
        os.chmod("reached", 0o666)
        with open("reached", "r+b", buffering=0) as reached, open("gate", "w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            mpiexec = self.start_mpiexec()
            select.select([reached, os.pidfd_open(mpiexec.pid)], [], [], self.longest_wait_for_phase())
            if self.gate == Gate.BEFORE_THE_FAULT:
                gate.close()
            if self.job.phase != Phase.LAUNCH:
                time.sleep(10 ** self.chance.uniform(-4.5, -2))
            self.strike(mpiexec)
            if self.gate == Gate.AFTER_THE_FAULT:
                gate.close()
            try:
                return shell_status(mpiexec.wait(TIMEOUT))
            except subprocess.TimeoutExpired:
                raise AssertionError(f"it hangs, among {self.job.surroundings()}") from None

    def start_mpiexec(self) -> subprocess.Popen[bytes]:
        with open(self.job.sink.open(), "wb", buffering=0) as sink, open("errors", "wb", buffering=0) as errors:
            stdout, stderr = (sink, errors) if self.job.sink.stream == 1 else (errors, sink)
            mpiexec = subprocess.Popen(
                self.job.command(), stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, process_group=0
            )
        self.job.pid = mpiexec.pid
        return mpiexec

    def longest_wait_for_phase(self) -> float:
        if self.job.phase != Phase.LAUNCH:
            return TIMEOUT
        return self.chance.uniform(0, {Place.LOCAL: 0.005, Place.FORKED: 0.02, Place.SSH: 0.3}[self.job.place])

    def strike(self, mpiexec: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while mpiexec.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(NoVictim):
                return self.fault.strike(self.job, self.chance)
            time.sleep(0.001)

    def await_no_process_but(self, earlier: set[int]) -> None:
        """sshd keeps a session whose client was cut off."""
        # A proxy that was cut off before it heard of --host-timeout waits for the default.
        deadline = time.monotonic() + DEFAULT_HOST_TIMEOUT + TIMEOUT
        while left := {
            pid: process
            for pid, process in self.job.surroundings().items()
            if pid not in earlier and process.name != "sshd"
        }:
            assert time.monotonic() < deadline, f"left running: {left}"
            self.continue_lone_guardians(left)
            time.sleep(0.05)

    def continue_lone_guardians(self, left: dict[int, Process]) -> None:
        """One that was stopped after its proxy had exited has nobody left to continue it."""
        for pid, process in left.items():
            if process.name == "iolaus-proxy" and process.parent not in left:
                with contextlib.suppress(OSError):
                    if not Path(f"/proc/{pid}/task/{pid}/children").read_text():  # not even a zombie
                        os.kill(pid, signal.SIGCONT)

    def judge(self, status: int, output: bytes) -> None:
        shares_stderr = self.job.sink.stream == 2
        messages = MESSAGE.findall(output if shares_stderr else Path("errors").read_bytes())
        causes = "\n".join(text for text in map(os.fsdecode, messages) if not NOT_A_CAUSE.search(text))
        if status == 0:
            assert not causes and self.gate != Gate.NEVER and self.job.phase != Phase.STOPPING, "status 0"
            return self.judge_delivery(MESSAGE.sub(b"", output))
        verdicts = dict(self.fault.verdicts)
        if self.job.phase == Phase.STOPPING:
            verdicts[ABORT_CODE] = ABORTED
        assert status in verdicts, f"status {status}: {causes!r}"
        if shares_stderr and self.fault in (CLOSE_THE_SINK, STALL_THE_SINK) and not causes:
            return  # it had nowhere to say why
        assert re.fullmatch(verdicts[status].replace("CULPRIT", self.job.culprit), causes), (
            f"status {status}: {causes!r}"
        )

    def judge_delivery(self, output: bytes) -> None:
        if self.fault is CLOSE_THE_SINK:  # what the reader had not read is lost with it
            all_was_written = self.gate == Gate.BEFORE_THE_FAULT or self.job.phase == Phase.ENDING
            assert all_was_written, "status 0, although the reader left before the output ended"
            return
        lines = sorted(output.splitlines(), key=lambda line: line[:8])  # by rank, each in its order
        zeros = b"0" * self.job.zeros
        written = [
            b"%08d %08d %s end" % (rank, line, zeros)
            for rank in range(self.job.ranks)
            for line in range(self.job.lines)
        ]
        damaged = [line[:100] for line in set(lines) - set(written)][:3]
        assert lines == written, f"status 0, but {len(lines)} of {len(written)} lines arrived; damaged: {damaged}"
