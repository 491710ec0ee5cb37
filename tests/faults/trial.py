"""One trial: a job, one fault in one of its phases, and the judgement of how it ended."""

import contextlib
import copy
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
from job import ABORT_CODE, DAEMONS, INPUT, RESULTS, TIMEOUT, Client, Gate, Job, Phase, Place
from sinks import TERMINAL

DEFAULT_HOST_TIMEOUT = 60
MESSAGE = re.compile(rb"^mpiexec: (.*)\n", re.M)
NOT_A_CAUSE = re.compile("warning: |still waiting for|bytes of output were lost|^the last lines of |^    ")
RESULTS_STAY = re.compile(r"\n?cannot copy the results of .*")
# Output that is lost after the first failure is worth a second line.
ABORTED = rf"rank \d+ on \S+ called MPI_Abort with code {ABORT_CODE};.*(\n(cannot write to|the reader of) .*)?"


@dataclass
class Outcome:
    ended_the_job: bool = False
    complaint: str = ""


class Trial:
    """Each run of `len(FAULTS) * len(Phase)` seeds has every fault in every phase that it fits."""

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
            phase=fault.phases[(turn + index) % len(fault.phases)],
            sink=copy.copy(chance.choice(fault.sinks)),
            client=chance.choice(fault.clients),
            reads_stdin=chance.random() < 0.3,
            is_staged=chance.random() < 0.3,
            saves=chance.random() < 0.3,
        )
        self.name, self.place, self.hosts = fault.name, self.job.place, self.job.hosts
        self.gate = fault.gate or chance.choice([gate for gate in Gate if fault.fatal or gate != Gate.NEVER])
        # On a terminal, the pieces of a long line pass for prompts.
        if chance.random() < 0.15 and self.job.sink.name != TERMINAL.name:
            self.job.ranks, self.job.lines, self.job.zeros = 6, 2, 1_000_000
        if self.job.client != Client.PMI:  # such ranks are slow to start
            self.job.ranks = min(self.job.ranks, 4 if self.job.client == Client.MPI else 8)

    def __str__(self) -> str:
        where = f"phase {self.job.phase}, on {self.place}, output to {self.job.sink.name}"
        return f"{self.name}, {where}, with {' and '.join(self.job.features())}"

    def needs_root(self) -> bool:
        return self.fault.needs_root or self.place.is_cluster

    def run(self) -> Outcome:
        """Runs in the current directory, and in a process of its own."""
        become_subreaper()
        self.fault.prepare(self.job, self.chance)
        processes, files = set(self.place.processes()), self.job.temporary_files()
        try:
            status = self.run_job()
            output = self.job.sink.collect(TIMEOUT)
            self.await_no_process_but(processes)
            if self.place == Place.SLURM and self.fault.ends_step:
                self.run_next_job()
            self.judge_files(status, self.job.temporary_files() - files)
            self.judge_signals()
            self.judge(status, output)
        except (AssertionError, subprocess.TimeoutExpired) as complaint:
            command, said = shlex.join(self.job.command()), Path("errors").read_bytes()[-600:]
            return Outcome(complaint=f"{complaint}\n  {command}\n  {self.gate}; stderr: {said!r}")
        finally:
            end_descendants()
        return Outcome(ended_the_job=status not in (0, ABORT_CODE))

    def run_job(self) -> int:
        os.mkfifo("reached")
        Path("signals").touch()
        RESULTS.mkdir()
        for path in ("reached", "signals", str(RESULTS)):
            os.chmod(path, 0o777)  # the job may be another user's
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
                raise AssertionError(f"it hangs, among {self.place.processes()}") from None

    def start_mpiexec(self) -> subprocess.Popen[bytes]:
        with open(self.job.sink.open(), "wb", buffering=0) as sink, open("errors", "wb", buffering=0) as errors:
            stdout, stderr = (sink, errors) if self.job.sink.stream == 1 else (errors, sink)
            writer = ["cat", "../input"] if self.job.reads_stdin else ["true"]
            with subprocess.Popen(writer, stdout=subprocess.PIPE).stdout or contextlib.nullcontext() as stdin:
                command, environment = self.job.command(), self.job.environment()
                mpiexec = subprocess.Popen(
                    command, env=environment, stdin=stdin, stdout=stdout, stderr=stderr, process_group=0
                )
        self.job.pid = mpiexec.pid
        return mpiexec

    def longest_wait_for_phase(self) -> float:
        if self.job.phase != Phase.LAUNCH:
            return TIMEOUT
        return self.chance.uniform(0, {Place.LOCAL: 0.005, Place.FORKED: 0.02}.get(self.place, 0.3))

    def strike(self, mpiexec: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while mpiexec.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(NoVictim):
                return self.fault.strike(self.job, self.chance)
            time.sleep(0.001)

    def await_no_process_but(self, earlier: set[int]) -> None:
        # A proxy that was cut off before it heard of --host-timeout waits for the default.
        deadline = time.monotonic() + DEFAULT_HOST_TIMEOUT + TIMEOUT
        while left := {
            pid: process
            for pid, process in self.place.processes().items()
            if pid not in earlier and process.name not in DAEMONS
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

    def run_next_job(self) -> None:
        """On each host that is up. It removes the files of proxies that Slurm has killed."""
        for host in Path("/run/cluster").glob("node*.pid"):
            subprocess.run(["cluster", "on", host.stem, "env", "-i", "../bin/mpiexec", "/bin/true"], check=True)

    def judge_files(self, status: int, left: set[Path]) -> None:
        if self.job.is_staged and status != 0:  # results that could not be copied stay on their host
            left = {path for path in left if not (path.is_dir() and os.listdir(path) == ["out"])}
        assert not left, f"left on disk: {left}"
        if self.job.is_staged and status == 0:
            results = {path.name: path.read_text() for path in RESULTS.iterdir()}
            assert results == {str(rank): str(len(INPUT)) for rank in range(self.job.ranks)}, f"results: {results}"

    def judge_signals(self) -> None:
        for number in (signal.SIGUSR1, signal.SIGUSR2, *([] if self.fault.repeats_sigterm else [signal.SIGTERM])):
            repeats = {rank: count for rank, count in self.job.signal_counts(number).items() if count > 1}
            assert not repeats, f"ranks got {number.name} more than once: {repeats}"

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
        if self.job.is_staged and RESULTS_STAY.search(causes) and status == 125:
            # That decides the status, whatever else has failed. It may also be the only sign of a late fault.
            causes = RESULTS_STAY.sub("", causes).strip()
            verdicts = {125: "|".join([*verdicts.values(), *([""] if 125 in self.fault.verdicts else [])])}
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
