"""Tools that call mpiexec or look into it: CMake, mpi4py, containers, debuggers, shells and man."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import PREFIX, TESTS, mpi_probe, need, need_program, read_until, run, start

CMAKE_PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(Ring C)
find_package(MPI REQUIRED)
add_executable(ring "{TESTS}/probes/mpi_probe.c")
target_link_libraries(ring MPI::MPI_C)
enable_testing()
add_test(NAME ring COMMAND ${{MPIEXEC_EXECUTABLE}} ${{MPIEXEC_NUMPROC_FLAG}} 3 ${{MPIEXEC_PREFLAGS}}
         $<TARGET_FILE:ring>)
"""

# Reads the table as a debugger must where there are no types: by the layout that the interface fixes.
GDB_SCRIPT = """
set breakpoint pending on
break MPIR_Breakpoint
run
printf "state %d size %d\\n", *(int *)&MPIR_debug_state, *(int *)&MPIR_proctable_size
set $rank = 0
while $rank < *(int *)&MPIR_proctable_size
  set $entry = *(char ***)&MPIR_proctable + 3 * $rank
  printf "listed %d %s %s %d\\n", $rank, $entry[0], $entry[1], *(int *)($entry + 2)
  set $rank = $rank + 1
end
continue
"""


def test_ctest_runs_a_job_through_findmpi():
    need_program("mpicc.mpich")
    Path("CMakeLists.txt").write_text(CMAKE_PROJECT)
    result = run(
        "cmake -S . -B out -DMPIEXEC_EXECUTABLE=$L -DMPI_C_COMPILER=mpicc.mpich && cmake --build out && "
        "ctest --test-dir out -V"
    )
    assert result.status == 0 and "size 3" in result.out and f"{PREFIX}/bin/mpiexec" in result.out, result


def test_python_m_mpi4py_ends_the_job_at_an_exception():
    need(run("/usr/bin/python3 -c 'import mpi4py'").status == 0, "python3-mpi4py is not installed")
    Path("job.py").write_text(
        "from mpi4py.MPI import COMM_WORLD as world\n"
        "print('size', world.allreduce(1), flush=True)\n"
        "world.barrier()\n"
        "assert world.rank == 0\n"
        "world.recv()\n"
    )
    result = run("$L -n 2 /usr/bin/python3 -m mpi4py job.py")
    assert (result.status, result.out) == (1, "size 2\nsize 2\n") and "AssertionError" in result.err, result


@pytest.mark.parametrize("library", ["mpich4", "ompi4"])
def test_a_nested_mpiexec_starts_a_world_of_its_own(library):
    assert run(f"$L -n 1 $L -n 3 {mpi_probe(library)}").figure("size") == 3


def test_as_process_1_it_reaps_orphans_and_passes_on_the_status():
    need(os.geteuid() == 0, "namespaces need root")
    result = run("unshare -pf --mount-proc $L -n 2 sh -c '(true &); echo x; exit 3'")
    assert (result.status, result.out) == (3, "x\nx\n"), result


@pytest.mark.parametrize("library", ["mpich4", "ompi4"])
def test_the_host_name_need_not_resolve(library):
    need(os.geteuid() == 0, "namespaces need root")
    script = f"ip link set lo up && hostname nameless && $L -n 2 {mpi_probe(library)}"
    assert run(f"unshare -nu sh -c {shlex.quote(script)}").figure("size") == 2


def test_gdb_finds_the_ranks_in_a_stripped_launcher():
    need_program("gdb")
    shutil.copytree(PREFIX / "bin", "bin", symlinks=True)
    Path("lib").symlink_to(PREFIX / "lib")
    Path("script").write_text(GDB_SCRIPT)
    rank = "-c 'echo running $PMI_RANK $PMI_HOSTNAME $0 $$ >>ranks'"
    job = f"-launcher fork -hosts 127.0.0.2,127.0.0.3 -n 2 sh {rank} : -n 1 bash {rank}"
    result = run(f"strip bin/mpiexec.iolaus && gdb -nx -batch -x script --args bin/mpiexec {job}")
    assert "state 1 size 3" in result.out and "exited normally" in result.out, result
    running = sorted(re.findall(r"running (.*)", Path("ranks").read_text()))
    assert len(running) == 3 and re.findall(r"listed (.*)", result.out) == running


def test_the_manual_pages_pass_lint():
    need_program("mandoc")
    result = run(f"cd {shlex.quote(str(TESTS.parent / 'man'))} && mandoc -T lint -W style *.1")
    assert (result.status, result.out, result.err) == (0, "", "")


SHELLS = {
    "bash": ("bash --norc -i", "source ./_mpiexec"),
    "zsh": ("zsh -f -i", "fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
}
# What is typed before Tab, and the words that result.
COMPLETIONS = {
    "-n 2 --overs": "-n 2 --oversubscribe",
    "-genv A 1 -bind-to hw": "-genv A 1 -bind-to hwthread",
    "--wait=sl": "--wait=sleep",
    "-f some": "-f some-file",
    "-genv A=1 printen": "-genv A=1 printenv",
    "./app -l some": "./app -l some-file",
    "./app : --dry": "./app : --dry-run",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_options_values_and_programs(shell):
    need_program(shell)
    command, setup = SHELLS[shell]
    assert run(f"touch some-file; $L --completions {shell} >_mpiexec").status == 0
    ours, theirs = os.openpty()
    start(f"TERM=xterm HISTFILE= setsid -cw {command}", stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, f'{setup}; mpiexec() {{ echo "<$*>" "$((6 * 7))"; }}; PS1=ready$((1 + 1))\n'.encode())
    read_until(ours, "ready2")
    for typed, completed in COMPLETIONS.items():
        os.write(ours, f"mpiexec {typed}\t\n".encode())
        shown = read_until(ours, "> 42")
        assert f"<{completed}> 42" in shown
        if "ready2" not in shown.partition("> 42")[2]:
            read_until(ours, "ready2")
    os.close(ours)
