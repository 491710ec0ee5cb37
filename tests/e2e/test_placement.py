"""Binding, oversubscription, GPUs and the map, on this machine's first two CPUs and on described machines."""

import os
import re
import signal
import tempfile
from pathlib import Path

import pytest
from insight_support import own_network
from support import (
    PREFIX,
    TESTS,
    await_processes,
    build,
    finish,
    mpi_probe,
    need,
    read_until,
    run,
    start,
    start_piped,
    stat_fields,
)

MASK = "awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status"
TWO = "taskset -c 0,1 $L"
EIGHT_CORES = "HWLOC_SYNTHETIC='pack:2 numa:1 l2:4 core:1 pu:2'"
FOUR_HOSTS = "-launcher fork -hosts node1,node2,node3,node4"


@pytest.fixture(autouse=True)
def two_cores():
    siblings = Path("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list").read_text()
    need({0, 1} <= os.sched_getaffinity(0) and siblings.strip() not in ("0-1", "0,1"), "CPUs 0 and 1 must be two cores")


@pytest.fixture(autouse=True)
def is_alone():
    with own_network() as isolated:
        yield isolated


@pytest.fixture
def unclaimed_cores(is_alone):
    need(is_alone, "hiding the cores that other jobs hold needs root")


def openmp_program():
    return build("openmp_user.c", "openmp_user", flags="-fopenmp")


@pytest.mark.parametrize(
    ("command", "masks"),
    [
        (f"{TWO} -n 2", ["0-1", "0-1"]),
        (f"{TWO} -bind-to core -n 2", ["0", "1"]),
        (f"{TWO} -bind-to user:1 -n 2", ["0-1", "1"]),
        ("taskset -c 1 $L -bind-to core -n 1", ["1"]),
        (f"{EIGHT_CORES} {TWO} -bind-to core -n 3", ["0-1"] * 3),
        (f"echo 'localhost:1 binding=user:1' >hosts; {TWO} -f hosts -bind-to user:0", ["1"]),
    ],
)
def test_ranks_get_their_masks_in_silence(command, masks):
    result = run(f"{command} {MASK}")
    assert (result.status, result.sorted_lines(), result.err) == (0, masks, "")


@pytest.mark.parametrize(("options", "masks"), [("-genv OMP_NUM_THREADS 2 -n 1", ["0-1"]), ("-n 2", ["0", "1"])])
def test_auto_gives_each_thread_a_core(unclaimed_cores, options, masks):
    result = run(f"{TWO} -bind-to auto {options} {MASK}")
    assert (result.status, result.sorted_lines(), result.err) == (0, masks, "")


@pytest.mark.parametrize(("option", "right", "wrong"), [("-map-by", "socket", "sockt"), ("-membind", "bind", "bnd")])
def test_a_misspelt_value_is_an_error_even_without_a_binding(option, right, wrong):
    result = run(f"$L {option} {wrong} echo ran")
    assert (result.status, result.out) == (125, "") and f"{option} {wrong} is unknown" in result.err
    assert run(f"{TWO} {option} {right} {MASK}").out == "0-1\n"


def test_a_binding_outside_the_mask_names_the_rank_and_starts_nothing():
    result = run("taskset -c 1 $L -bind-to user:1,0 -n 2 touch ran")
    assert (result.status, Path("ran").exists()) == (125, False)
    assert "cannot bind rank 1 to CPU 0: the job may use only CPU 1" in result.err


def test_the_memory_policy_is_applied():
    need(Path("/proc/self/numa_maps").exists(), "the kernel has no NUMA support")
    first_mapping = run("$L -bind-to core -membind interleave:0 -n 1 head -1 /proc/self/numa_maps").out
    assert first_mapping.split()[1] == "interleave:0"


def test_ranks_see_that_they_are_bound_and_none_of_our_hwloc_settings():
    names = run("$L -bind-to core -n 1 env").out
    assert "HYDRA_USER_PROVIDED_BINDING=1" in names and "HWLOC_PLUGINS" not in names


def test_only_a_job_that_needs_the_topology_loads_it():
    assert "loaded the topology" not in run(f"{TWO} -v -n 2 true").err
    assert "loaded the topology" in run(f"{TWO} -v -bind-to core -n 2 true").err


@pytest.mark.parametrize(
    ("command", "arithmetic"),
    [
        (f"{TWO} -n 3", "3 ranks on 2 CPUs"),
        ("taskset -c 1 $L -n 2", "2 ranks on 1 CPU (affinity mask)"),
        (f"OMP_NUM_THREADS=2,2 {TWO} -n 1", "1 rank x 4 threads (OMP_NUM_THREADS) on 2 CPUs"),
        (f"{TWO} -n 1 true : -env OMP_NUM_THREADS 2 -n 1", "1 rank x 2 threads (OMP_NUM_THREADS) + 1 rank on 2 CPUs"),
        (f"{TWO} -bind-to user:0,0 -n 2", "2 ranks on 1 CPU (bound to CPU 0)"),
        (f"{TWO} --cpus-per-rank 2 -bind-to core -n 1", "1 rank x 2 threads (--cpus-per-rank) on 1 CPU"),
        (f"{EIGHT_CORES} $L -bind-to core -n 9", "2 ranks with bindings that overlap on CPUs 0-1"),
        (f"{EIGHT_CORES} $L -bind-to l2cache:3 -n 3", "overlap on CPUs 0-1"),
        (f"{EIGHT_CORES} $L {FOUR_HOSTS} -ppn 17 -n 68", "node[1-4] oversubscribed: 17 ranks on 16 CPUs"),
        ("CUDA_VISIBLE_DEVICES=3 $L -gpus-per-proc 2 -n 1", "1 rank x 2 GPUs on 1 GPU (CUDA_VISIBLE_DEVICES)"),
        ("CUDA_VISIBLE_DEVICES=3,3 $L -gpus-per-proc 1 -n 2", "2 ranks x 1 GPU on 1 GPU (CUDA_VISIBLE_DEVICES)"),
    ],
)
def test_oversubscription_is_flagged_refused_or_allowed(command, arithmetic):
    refused = run(command.replace("$L", "$L --oversubscribe=refuse") + " touch ran")
    assert (refused.status, Path("ran").exists()) == (125, False) and arithmetic in refused.err
    warned = run(f"{command} touch ran")
    assert (warned.status, Path("ran").exists(), len(warned.err.splitlines())) == (0, True, 2)
    assert arithmetic in warned.err
    allowed = run(command.replace("$L", "$L --oversubscribe") + " true")
    assert (allowed.status, allowed.err) == (0, "")


def test_one_crowded_host_stops_the_ranks_of_all():
    result = run(f"{TWO} --oversubscribe=refuse -launcher fork -hosts roomy:1,crowded:3 touch ran")
    assert (result.status, Path("ran").exists()) == (125, False)
    assert "crowded" in result.err and "roomy" not in result.err


def test_an_openmp_program_is_flagged_only_where_its_ranks_share_cpus():
    shared = run(f"{TWO} -n 2 {openmp_program()}")
    assert shared.out.split() == ["2", "2"] and "2 ranks x 2 threads (OpenMP, with OMP_NUM_THREADS unset)" in shared.err
    for options in ("-n 1", "-n 2 -bind-to core", "-n 2 -genv OMP_NUM_THREADS 1"):
        assert run(f"{TWO} {options} {openmp_program()}").err == ""


def test_openmp_is_found_behind_a_library():
    library = Path(build("openmp_user.c", "libopenmp_user.so", flags="-fopenmp -DLIBRARY -shared -fPIC"))
    link = f"-DPROGRAM -L{library.parent} -lopenmp_user -Wl,-rpath,$ORIGIN"
    assert "OpenMP" in run(f"{TWO} -n 2 {build('openmp_user.c', 'openmp_indirect', flags=link)}").err


@pytest.mark.parametrize("search_path", [".", "/nowhere:"])
def test_a_relative_library_path_starts_in_the_ranks_directory(search_path):
    directory = Path(build("openmp_user.c", "libopenmp_user.so", flags="-fopenmp -DLIBRARY -shared -fPIC")).parent
    program = build("openmp_user.c", "openmp_without_rpath", flags=f"-DPROGRAM -L{directory} -lopenmp_user")
    result = run(f"{TWO} -wdir {directory} -genv LD_LIBRARY_PATH {search_path} -n 2 {program}")
    assert result.status == 0 and "OpenMP" in result.err


def test_the_thread_count_that_pbs_sets_counts_only_for_openmp_programs():
    Path("nodes").write_text("localhost\nlocalhost\n")
    in_pbs = f"PBS_NODEFILE=nodes PBS_JOBID=1.pbs PBS_ENVIRONMENT=PBS_BATCH NCPUS=2 OMP_NUM_THREADS=2 {TWO}"
    assert run(f"{in_pbs} true").err == ""
    assert "2 ranks x 2 threads" in run(f"{in_pbs} {openmp_program()}").err
    assert "2 ranks x 2 threads" in run(f"{in_pbs} -genv OMP_NUM_THREADS 2 true").err


def test_auto_keeps_jobs_apart_until_they_die(unclaimed_cores):
    one_core = f"{TWO} -bind-to auto --cpus-per-rank 1 -n 1"
    jobs = []
    for count in (1, 2):  # in turn, since a job waits only so long for another that is still choosing
        jobs.append(start(f"exec {one_core} sleep 600"))
        ranks = await_processes("sleep", count)
    assert sorted(tuple(os.sched_getaffinity(pid)) for pid in ranks) == [(0,), (1,)]
    crowded_out = run(f"{one_core} {MASK}")
    assert crowded_out.out == "0-1\n" and "no room" in crowded_out.err

    for proxy in [int(stat_fields(pid)[1]) for pid in ranks]:
        os.kill(proxy, signal.SIGKILL)
    assert [finish(job) for job in jobs] == [125, 125]
    assert run(f"{one_core} {MASK}").out == "0\n"


def test_auto_keeps_off_an_explicitly_bound_job(unclaimed_cores):
    read_until(start_piped("$L -bind-to user:0 -n 1 sh -c 'echo up; exec sleep 600'").stdout, "up")
    assert run(f"{TWO} -bind-to auto -n 1 {MASK}").out == "1\n"


def test_only_this_users_jobs_hold_cores(unclaimed_cores):
    with tempfile.TemporaryDirectory() as copy:  # Another user may not be able to read the build.
        assert run(f"cp -rL {PREFIX}/bin {copy}; chmod -R a+rX {copy}").status == 0
        as_nobody = f"setpriv --reuid 65534 --regid 65534 --clear-groups env HOME=/ {copy}/bin/mpiexec"
        other = start_piped(f"cd /; {as_nobody} -bind-to user:0 -n 1 sh -c 'echo up; exec sleep 600'")
        read_until(other.stdout, "up")
        result = run(f"{TWO} -bind-to auto --cpus-per-rank 1 -n 1 {MASK}")
    assert (result.out, result.err) == ("0\n", "")


def test_a_spawned_job_keeps_off_its_parent_and_counts_it():
    probe = mpi_probe("mpich5", "spawn_masks.c")
    fitting = run(f"{TWO} -bind-to core -n 1 {probe} 1")
    assert (fitting.sorted_lines(), fitting.err) == (["child 1", "parent 0"], "")
    assert "2 ranks + 1 rank already running on 2 CPUs" in run(f"{TWO} -n 1 {probe} 2").err


def test_gpus_are_shared_out_nearest_first():
    host = f"HWLOC_XMLFILE={TESTS}/data/topologies/gpus.xml"
    result = run(f"{host} $L -l -bind-to socket -gpus-per-proc 2 -n 2 printenv CUDA_VISIBLE_DEVICES")
    assert (result.sorted_lines(), result.err) == (["[0] 2,3", "[1] 0,1"], "")


def test_bindings_are_listed():
    masks = run(f"{EIGHT_CORES} HYDRA_TOPO_DEBUG=1 $L -bind-to user:1,8-9 -n 3 true")
    assert masks.out == "process 0 binding: 0100000000000000\nprocess 1 binding: 0000000011000000\n"
    report = run(f"{EIGHT_CORES} $L -report-bindings -bind-to core -map-by socket -n 2 echo ran")
    assert report.out == "ran\nran\n"
    assert re.search(r"rank 1 on \S+, binding: CPUs 8-9 \(package 1, core 4\)", report.err)


def test_a_dry_run_draws_the_map_and_starts_nothing():
    result = run(f"{EIGHT_CORES} $L --dry-run {FOUR_HOSTS} -ppn 3 -n 12 -bind-to core:2 touch ran")
    assert (result.status, result.err, Path("ran").exists()) == (0, "", False)
    assert result.out.splitlines()[:4] == [
        "node[1-4], each: 3 ranks on 8 cores (16 CPUs), bound to 2 cores each",
        "  ranks 0-2 on node1 (shown), 3-5 on node2, ..., 9-11 on node4",
        "  package 0  cores 0-3  [0===][1===]",
        "  package 1  cores 4-7  [2===] .  .",
    ]


def test_the_map_has_colour_on_a_terminal(unclaimed_cores):
    ours, theirs = os.openpty()
    start("env -u NO_COLOR TERM=xterm $L --dry-run -bind-to core -n 1 true", stdout=theirs)
    assert "\033[32m[0" in read_until(ours, "cores of rank")
    os.close(ours)
    os.close(theirs)
