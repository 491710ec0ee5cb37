"""--stacks at a crash, and shortly before the allocation ends."""

import re
import time
from pathlib import Path

import pytest
from insight_support import stuck
from support import PEERS, TESTS, build, collect, mpi_probe, need, on_cluster, read_until, run, start_piped

SOURCE = (TESTS / "probes/crash.c").read_text().splitlines()
FORTRAN = """program solve
  integer, pointer, volatile :: nowhere => null()
  nowhere = 1
end program
"""


def crash(mode, name="crash", flags=""):
    return f"{build('crash.c', name, flags='-pthread ' + flags)} {mode}"


def line_of(mark):
    return f"crash.c:{next(number for number, text in enumerate(SOURCE, 1) if f'/* {mark} */' in text)})"


FAULT = f"    (crashed with SIGSEGV)\n    bad_pointer ({line_of('pointer')}\n"


@pytest.mark.parametrize("mode", ["plain", "thread", "handler", "nested_handler", "one_shot_handler"])
def test_a_crash_shows_its_line_after_the_programs_own_handler(mode):
    result = run(f"$L --stacks {crash(mode)}")
    assert result.status == 139 and FAULT in result.err, result
    assert result.out == ("handled\n" if "handler" in mode else "")


def test_a_failed_assertion_shows_its_line():
    result = run(f"$L --stacks {crash('assert')}")
    assert result.status == 134 and "SIGABRT)" in result.err and line_of("assert") in result.err


def test_endless_recursion_takes_few_lines():
    result = run(f"ulimit -s 1024; $L --stacks {crash('overflow')}")
    assert result.status == 139 and re.search(re.escape(line_of("overflow")) + r", \d+ times", result.err), result
    assert len(result.err.splitlines()) < 10


def test_a_fault_that_the_program_recovers_from_is_no_crash():
    result = run(f"$L --stacks {crash('recover')}")
    assert (result.status, result.out, result.err) == (0, "recovered\n", "")


@pytest.mark.parametrize("library", ["mpich4", "mpich5", "mvapich", "impi", "ompi4", "ompi5"])
def test_the_handlers_of_mpi_libraries_do_not_hide_the_crash(library):
    result = run(f"$L --oversubscribe --stacks -n 2 {mpi_probe(library, 'endless.c')} crash")
    assert result.status == 139
    assert re.search(r"rank 1 on .*:\n    \(crashed with SIGSEGV\)\n    main \(endless.c:\d+\)", result.err), result


def test_fortrans_handler_does_not_hide_the_crash():
    Path("solve.f90").write_text(FORTRAN)
    result = run("gfortran -g solve.f90 -o solve && $L --stacks ./solve")
    assert result.status == 139 and "SIGSEGV)\n    MAIN__ (solve.f90:3)" in result.err, result


def test_a_crash_in_python_shows_the_scripts_line():
    need((PEERS / "py-spy/bin/py-spy").exists(), "py-spy is not installed; ./dev setup test installs it")
    Path("bad.py").write_text("import ctypes\nctypes.string_at(0)\n")
    result = run(f"PATH={PEERS}/py-spy/bin:$PATH $L --stacks /usr/bin/python3 -X faulthandler bad.py")
    assert result.status == 139 and "<module> (bad.py:2)" in result.err, result


def test_ranks_that_crash_below_a_script_are_grouped_and_the_script_goes_on():
    result = run(f"$L --oversubscribe --stacks -n 3 sh -c '{crash('plain')}; echo $?'")
    assert (result.status, result.out) == (0, "139\n" * 3)
    assert FAULT in result.err and re.search(r"ranks (0-2|0-1|1-2|0,2) on \S+, in crash:", result.err), result


def test_the_core_file_is_written_and_shows_the_fault():
    need(Path("/proc/sys/kernel/core_pattern").read_text() == "core\n", "core files do not go to the directory")
    assert FAULT in run(f"ulimit -c unlimited; $L --stacks {crash('plain')}").err
    core = run(f"gdb -batch -ex 'frame 0' -ex 'p $_siginfo.si_code' {crash('core*')}").out
    assert "#0  bad_pointer" in core and "$1 = 1" in core


def test_a_static_program_crashes_as_ever_and_the_reason_for_no_stack_is_given():
    result = run(f"$L --stacks {crash('plain', 'static_crash', '-static')}")
    assert result.status == 139 and "the program is static" in result.err


def test_a_program_with_address_sanitizer_still_runs():
    result = run(f"ASAN_OPTIONS=handle_segv=0 $L --stacks {crash('recover', 'asan_crash', '-fsanitize=address')}")
    assert (result.status, result.out) == (0, "recovered\n"), result


def test_nothing_is_preloaded_without_the_option():
    assert run("$L sh -c 'echo $LD_PRELOAD$IOLAUS_CRASH_SOCKET'").out == "\n"


def test_a_crash_on_another_host():
    result = on_cluster("--nodes 1", f"$L --stacks -hosts node1 {crash('plain')}")
    assert result.status == 139 and "rank 0 on node1, in crash:\n" + FAULT in result.err, result


def await_last_stacks(command):
    job = start_piped(command)
    assert "before the allocation ends" in read_until(job.stderr, "await_input")
    assert job.poll() is None
    job.terminate()
    return collect(job)


def test_stacks_come_before_the_end_that_slurms_variable_gives():
    program = stuck("thread")
    await_last_stacks(f"SLURM_JOB_END_TIME={int(time.time()) + 5} exec $L --stacks {program}")


def test_stacks_come_before_the_end_that_squeue_gives():
    Path("job").write_text(
        "#!/bin/sh\nscontrol update job=$SLURM_JOB_ID EndTime=now+7\n"
        f"SQUEUE_USERS=nobody exec $L --stacks {stuck('thread')}\n"
    )
    script = "sbatch -Q -N2 --time=5 -o out job; until grep -qs await_input out; do sleep .1; done; cat out"
    result = on_cluster("--nodes 2 --slurm", script)
    assert "before the allocation ends:\nranks 0-1 on node[1-2]" in result.out, result


def stand_in_qstat(script):
    Path("qstat").write_text(f"#!/bin/sh\n{script}\n")
    Path("qstat").chmod(0o755)
    return f"PATH=$PWD:$PATH PBS_JOBID=7.server exec $L --stacks {stuck('thread')}"


def test_stacks_come_before_the_end_that_qstat_gives():
    listing = "Job Id: 7.server\n    job_state = R\n    Resource_List.walltime = 01:00:00\n    stime = %s\n"
    await_last_stacks(stand_in_qstat(f"printf '{listing}' \"$(LC_ALL=C date -d '3598 seconds ago' +%c)\""))


def test_a_scheduler_that_does_not_answer_gets_a_warning():
    job = start_piped(stand_in_qstat("exit 1"))
    assert "qstat gave no answer" in read_until(job.stderr, "--timeout")
