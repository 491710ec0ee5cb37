"""--wait. A rank that naps is known by its voluntary context switches; tests/bench/waiting.py has the timings."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    PREFIX,
    TESTS,
    await_true,
    build,
    collect,
    mpi_probe,
    need,
    need_program,
    on_cluster,
    read_until,
    run,
    start_piped,
)

LIBRARY = PREFIX / "lib/iolaus/libiolaus-wait.so"
NETWORKS = ["mpich4", "mpich5:ucx", "mpich5:ofi", "mvapich:ucx", "mvapich:ofi", "impi", "ompi4", "ompi5"]
SLEEP = "$L --oversubscribe --wait=sleep"
CROWDED = f"taskset -c {min(os.sched_getaffinity(0))} $L --oversubscribe -n 2"
STRAY_SWITCHES = 10  # page faults and the like; a rank that naps makes over a hundred in 0.1 s


def probe(network):
    library, _, netmod = network.partition(":")
    return (f"-env MPIR_CVAR_CH4_NETMOD {netmod} " if netmod else "") + mpi_probe(library, "wait_probe.c")


def naps(pid):
    statuses = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(map(int, re.findall(r"^voluntary_ctxt_switches:\s*(\d+)", statuses, re.MULTILINE)))


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


class WaitingJob:
    """A job whose last rank waits until release()."""

    def __init__(self, command):
        self.process = start_piped(f"exec {command}", stdin=subprocess.PIPE)
        self.pid = int(re.search(r"pid (\d+)", read_until(self.process.stdout, "\n"))[1])

    def await_naps(self):
        before = naps(self.pid)
        await_true(lambda: naps(self.pid) > before + 150)

    def assert_spins(self):
        before, cpu = naps(self.pid), cpu_seconds(self.pid)
        await_true(lambda: cpu_seconds(self.pid) > cpu + 0.1)
        assert naps(self.pid) - before < STRAY_SWITCHES

    def release(self):
        result = collect(self.process)
        assert result.status == 0, result
        return result


def sleeps_and_wakes(command):
    job = WaitingJob(command)
    job.await_naps()
    result = job.release()
    assert "mpiexec" not in result.err
    return result.out


def variables(command):
    return dict(line.partition("=")[::2] for line in run(f"{command} env").out.splitlines())


@pytest.mark.parametrize("network", NETWORKS)
def test_a_blocking_call_sleeps(network):
    assert "wake_s" in sleeps_and_wakes(f"{SLEEP} -n 2 {probe(network)} bcast")


@pytest.mark.parametrize("library", ["ompi4", "ompi5"])
def test_a_receive_of_open_mpi_sleeps_over_ucx(library):
    ucx = "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any"
    assert "wake_s" in sleeps_and_wakes(f"env {ucx} {SLEEP} -n 2 {probe(library)} recv")


@pytest.mark.parametrize(
    "network, way",
    [
        ("mpich4", "test"),
        ("mpich4", "nulls"),
        ("mpich5", "iprobe"),
        ("ompi4", "testany"),
        ("impi", "iprobe"),
        ("mpich5", "threads"),
    ],
)
def test_loops_and_threads_sleep(network, way):
    assert "wake_s" in sleeps_and_wakes(f"{SLEEP} -n 2 {probe(network)} {way}")


@pytest.mark.parametrize("compiler", ["mpif90.mpich", "mpif90.openmpi"])
@pytest.mark.parametrize("binding, way", [("HEADER", "bcast"), ("MODULE", "test"), ("F08", "bcast"), ("F08", "test")])
def test_fortran_sleeps(compiler, binding, way):
    need_program("gfortran")
    need_program(compiler)
    program = build("wait_probe.F90", f"wait_probe.{binding}.{compiler}", f"{compiler} -D{binding}")
    assert sleeps_and_wakes(f"{SLEEP} -n 2 {program} {way}") == "value 42\n"


@pytest.mark.parametrize("way", ["wait", "test", "iprobe"])
def test_python_sleeps(way):
    need(run("/usr/bin/python3 -c 'import mpi4py'").status == 0, "python3-mpi4py is not installed")
    assert sleeps_and_wakes(f"{SLEEP} -n 2 /usr/bin/python3 {TESTS}/probes/wait_probe.py {way}") == "value 42\n"


@pytest.mark.parametrize("work", ["compute 1000", "compute 100000", "yield"])
def test_a_rank_that_is_not_waiting_never_naps(work):
    assert run(f"{SLEEP} -n 2 {probe('mpich5')} {work}").figure("naps") < STRAY_SWITCHES


@pytest.mark.parametrize("network", ["mpich5:ucx", "mpich5:ofi"])
def test_a_rank_that_serves_one_sided_calls_does_not_nap_before_each(network):
    calls = 3000
    assert run(f"{SLEEP} -n 2 {probe(network)} one-sided {calls}").figure("naps") < calls / 4


@pytest.mark.parametrize("network", ["mpich4", "ompi4"])
def test_a_sleeping_thread_lets_another_communicate(network):
    assert run(f"{SLEEP} -n 2 {probe(network)} beside 200").figure("ball") == 200


@pytest.mark.parametrize("way", ["preloaded", "shared", "compiled in"])
def test_a_profiler_still_sees_every_call(way):
    need_program("mpicc.mpich")
    shared = build("profiler.c", "libprofiler.so", "mpicc.mpich -shared -fPIC")
    if way == "preloaded":
        command = f"-genv LD_PRELOAD {shared} {probe('mpich4')}"
    else:
        added = shared if way == "shared" else f"{TESTS}/probes/profiler.c"
        command = build("wait_probe.c", f"wait_probe.{way.split()[0]}", "mpicc.mpich", added)
    assert sleeps_and_wakes(f"{SLEEP} -n 2 {command} bcast").count("profiled 1, from libraries 0") == 2


def test_yield_reaches_a_library_with_no_setting():
    need_program("strace")
    job = WaitingJob(
        f"$L --oversubscribe --wait=yield -n 1 {probe('mpich4')} recv : "
        f"-n 1 strace -e trace=sched_yield {probe('mpich4')} recv"
    )
    read_until(job.process.stderr, "sched_yield", 1000)
    assert "wake_s" in job.release().out


def test_the_mode_changes_while_the_job_runs():
    job = WaitingJob(f"{SLEEP} -n 2 {probe('mpich5')} bcast")
    job.await_naps()
    assert run(f"$IOLAUS wait spin {job.process.pid}").status == 0
    job.assert_spins()
    assert run(f"$IOLAUS wait sleep {job.process.pid}").status == 0
    job.await_naps()
    job.release()


@pytest.mark.parametrize("network", NETWORKS)
def test_a_job_that_is_only_measured_spins_until_it_is_told_to_sleep(network):
    job = WaitingJob(f"$L --oversubscribe --report-json report.json -n 2 {probe(network)} bcast")
    job.assert_spins()
    assert run(f"$IOLAUS wait sleep {job.process.pid}").status == 0
    job.await_naps()
    job.release()


def test_a_program_switches_its_own_waiting():
    job = WaitingJob(f"env PCONTROL=1001 {SLEEP} -n 2 {probe('ompi4')} bcast")
    job.assert_spins()
    job.release()
    sleeps_and_wakes(f"env PCONTROL=1003 $L --oversubscribe --hang-timeout 600 -n 2 {probe('mpich4')} bcast")


@pytest.mark.parametrize("compiler", ["mpif90.mpich", "mpif90.openmpi"])
def test_fortran_switches_its_own_waiting(compiler):
    need_program("gfortran")
    need_program(compiler)
    program = build("wait_probe.F90", f"wait_probe.F08.{compiler}", f"{compiler} -DF08")
    sleeps_and_wakes(f"$L --oversubscribe --wait=yield -n 2 {program} bcast sleep")


@pytest.mark.parametrize("command", ["$L -n 1", f"{CROWDED} --wait=spin"])
def test_spin_leaves_the_library_alone(command):
    assert not {"LD_PRELOAD", "OMPI_MCA_mpi_yield_when_idle", "I_MPI_THREAD_YIELD"} & set(variables(command))


def test_auto_yields_on_a_crowded_host_and_preloads_nothing():
    found = variables(CROWDED)
    assert found["OMPI_MCA_mpi_yield_when_idle"] == found["MPIR_CVAR_CH4_PROGRESS_THROTTLE"] == "1"
    assert "LD_PRELOAD" not in found


def test_the_users_settings_win():
    found = variables(f"I_MPI_SPIN_COUNT=7 {SLEEP} -n 1 -genv LD_PRELOAD libm.so.6 -env OMPI_MCA_mpi_yield_when_idle 0")
    assert (found["I_MPI_SPIN_COUNT"], found["OMPI_MCA_mpi_yield_when_idle"]) == ("7", "0")
    assert found["LD_PRELOAD"] == f"libm.so.6:{LIBRARY}"


def test_programs_without_mpi_notice_nothing():
    script = "import ctypes, os; os.sched_yield(); os.system('echo fine'); print(ctypes.CDLL(None).MPI_Barrier(0))"
    result = run(f'{SLEEP} -n 1 sh -c \'python3 -c "$0"\' "{script}"')
    assert (result.status, result.out, result.err) == (0, "fine\n1\n", "")


def test_a_program_with_address_sanitizer_starts():
    subprocess.run(["gcc", "-fsanitize=address", "-xc", "-"], input=b"int main(void) { return 0; }", check=True)
    result = run(f"ASAN_OPTIONS=detect_leaks=0 {SLEEP} -n 1 ./a.out")
    assert (result.status, result.err) == (0, "")


def test_the_library_needs_only_libc():
    needed = re.findall(r"NEEDED.*\[(lib\w+)", run(f"readelf -d {LIBRARY}").out)
    assert "libc" in needed and set(needed) <= {"libc", "libdl"}


def test_mpi_linked_statically_is_reported_once():
    need_program("mpicc.mpich")
    headers = next(Path("/usr/include").glob("*/mpich"))
    libraries = "-l:libmpich.a -l:libucp.so.0 -l:libucs.so.0 -lhwloc -lm"
    result = run(f"{SLEEP} -n 3 {build('mpi_probe.c', 'mpich4.static', f'gcc -I{headers}', libraries)} ring")
    assert result.figure("size") == 3
    assert re.fullmatch(r"mpiexec: warning: --wait=sleep cannot take effect in rank \d on .*static.*\n", result.err)


def test_many_hosts_report_once():
    result = on_cluster("--nodes 2", f"{SLEEP} -hosts node1,node2 -n 2 env -u LD_PRELOAD {mpi_probe('mpich4')} init")
    assert (result.status, result.err.count("cannot take effect")) == (0, 1), result


def test_a_library_whose_yielding_is_off_is_reported():
    job = WaitingJob(f"{SLEEP} -genv OMPI_MCA_mpi_yield_when_idle 0 -n 2 {probe('ompi4')} bcast")
    cpu = cpu_seconds(job.pid)
    await_true(lambda: cpu_seconds(job.pid) > cpu + 0.3)
    assert job.release().err.count("does not show when it polls") == 1


def copy_of_install(directory):
    shutil.copytree(PREFIX / "bin", f"{directory}/bin", symlinks=True)
    shutil.copytree(PREFIX / "lib/iolaus", f"{directory}/lib/iolaus")


def test_an_install_at_a_path_that_ld_preload_cannot_hold():
    copy_of_install("my tools:2")
    sleeps_and_wakes(f"'my tools:2/bin/mpiexec' --oversubscribe --wait=sleep -n 2 {probe('mpich4')} bcast")


def test_a_missing_library_costs_only_a_warning():
    copy_of_install("broken")
    os.remove(f"broken/lib/iolaus/{LIBRARY.name}")
    result = run(f"broken/bin/mpiexec --oversubscribe --wait=sleep -n 2 {mpi_probe('mpich4')} ring")
    assert result.figure("size") == 2
    assert result.err.count(f"{LIBRARY.name}: No such file") == 1
