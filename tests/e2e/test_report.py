"""--report and --report-json.

Other load can delay any rank, and a report rightly says so. A test therefore asks only about the finding that it
provokes, and keeps up the cause until the job's own figures show it. Unit tests hold the thresholds.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from insight_support import own_network, ranks_of, stuck
from support import PREFIX, await_true, collect, finish, mpi_probe, need, on_cluster, read_until, run, start_piped

REPORT = "$L --oversubscribe --report-json report.json"
CPU = min(os.sched_getaffinity(0))
MIB = 1 << 20


@pytest.fixture(autouse=True)
def apart_from_other_jobs():
    with own_network():
        yield


def burn(seconds):
    """A command that uses this much CPU time, however long that takes."""
    return f"perl -e '1 while (times)[0] + (times)[1] < {seconds}'"


def written_report():
    return json.loads(Path("report.json").read_text())


def report(arguments, status=0):
    result = run(f"JOB=$$ exec {REPORT} {arguments}")
    assert result.status == status, result
    return written_report()


def report_of_script(text, options="", status=0):
    Path("job").write_text(text)
    return report(f"{options} sh job", status)


def blamed(document, kind):
    return [finding["ranks"] for finding in document["findings"] if finding["kind"] == kind]


def await_delay(job, figure):
    """Waits until the only rank has spent a second, and half its life, in this kind of delay."""
    await_true(lambda: any(rank[figure] and rank[figure] >= max(1, rank["wall_seconds"] / 2) for rank in ranks_of(job)))


def await_report_with_only(kinds, arguments):
    """Repeats a job that the machine held up. A finding that the job itself causes would come every time."""
    await_true(lambda: {finding["kind"] for finding in report(arguments)["findings"]} <= kinds)
    return written_report()


@pytest.mark.parametrize("job", ["-n 1 true", "-n 40 hostname", "-n 4 sleep 0.8", "-n 2 $EMIT lines 1000"])
def test_quiet_jobs_have_no_findings(job):
    assert await_report_with_only(set(), job)["findings"] == []


def test_even_work_is_at_most_disturbed_by_other_programs():
    document = await_report_with_only({"cpu_contention"}, f"-n 2 {burn(0.6)}")
    assert all(0.6 <= rank["cpu_seconds"] < 0.8 for rank in document["ranks"])


def test_the_table_goes_to_stderr():
    result = run(f"$L --oversubscribe --report -n 2 {mpi_probe('mpich4')} init")
    assert (result.status, result.out) == (0, "")
    lines = result.err.splitlines()
    assert lines[0].startswith("mpiexec: report: 2 ranks on 1 host")
    assert [line.split()[0] for line in lines[1:7]] == ["RANK", "0", "1", "MPI", "The", "Iolaus"]


def test_a_large_job_shows_its_spread_and_outliers():
    # Among equally far outliers the lowest eight ranks are shown, so none that load makes can displace rank 7.
    Path("job").write_text("[ $PMI_RANK != 7 ] || head -c 8M /dev/zero >data")
    table = run("$L --oversubscribe --report -n 64 sh job").err.partition("Iolaus itself")[0]
    assert "MEDIAN" in table and "\n   7  " in table and len(table.splitlines()) < 25, table


def test_figures_include_children_that_came_and_went():
    text = f"""head -c 8M /dev/zero >data; cat data >/dev/null; echo 12345; echo 678 >&2
               until $IOLAUS ps $JOB >/dev/null 2>&1; do :; done  # a sample that is sure to see a child
               {burn(0.2)}; perl -e '$x = "x" x (64 << 20)'"""
    (rank,) = report_of_script(text)["ranks"]
    assert rank["cpu_seconds"] >= 0.2 and rank["max_rss_bytes"] >= 64 * MIB and rank["max_threads"] >= 2
    assert rank["read_bytes"] >= 16 * MIB and 16 * MIB <= rank["written_bytes"] < 17 * MIB
    assert rank["output_bytes"] == 10 and rank["cpus"] == sorted(os.sched_getaffinity(0))


def test_orphans_count_for_their_rank():
    Path("job").write_text(f"[ $PMI_RANK = 0 ] || ({burn(0.3)} &) | cat")
    idle, busy = report("-n 2 sh job")["ranks"]
    assert idle["cpu_seconds"] < 0.1 and 0.29 <= busy["cpu_seconds"] < 0.5


def test_an_ordinary_user_gets_the_bytes_of_a_rank_too_short_to_sample():
    need(os.geteuid() == 0, "changing users needs root")
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        for name in ("mpiexec", "iolaus-proxy"):
            shutil.copy(PREFIX / "bin" / name, directory)
        command = "./mpiexec --report-json /dev/stdout dd if=/dev/zero of=/dev/null bs=1M count=2 status=none"
        result = run(f"setpriv --reuid 65534 --regid 65534 --clear-groups {command}", cwd=directory)
    assert 2 * MIB <= json.loads(result.out)["ranks"][0]["written_bytes"] < 2.1 * MIB


def test_disk_wait_is_null_unless_the_kernel_counts_it():
    setting = Path("/proc/sys/kernel/task_delayacct")
    is_counted = setting.exists() and setting.read_text() == "1\n"
    assert (report("true")["ranks"][0]["disk_wait_seconds"] is not None) == is_counted


def test_ranks_that_share_a_cpu():
    document = report(f"-n 2 taskset -c {CPU} {burn(0.4)} : -n 1 sleep 0.1")
    assert blamed(document, "cpu_contention") == [[0, 1]]
    assert f"they share CPU {CPU};" in document["findings"][0]["message"]


def test_short_lived_children_that_share_a_cpu():
    text = f"for lane in 1 2 3; do (for step in $(seq 12); do {burn(0.03)}; done) & done; wait"
    assert blamed(report_of_script(text, f"taskset -c {CPU}"), "cpu_contention") == [[0]]


def test_uneven_work():
    document = report_of_script(f"[ $PMI_RANK != 1 ] || {burn(1.2)}", "-n 3")
    busy = document["ranks"][1]
    was_starved = busy["cpu_seconds"] < busy["wall_seconds"] / 4  # then the lack of a CPU is the greater cause
    assert blamed(document, "cpu_contention" if was_starved else "imbalance") == [[1]], document


def test_a_rank_that_outlasts_the_others():
    job = start_piped(f"exec {REPORT} -n 1 cat : -n 2 true", stdin=subprocess.PIPE)

    def is_far_behind():
        ranks = ranks_of(job)
        if [rank["state"] for rank in ranks] != ["not yet initialised", "exited", "exited"]:
            return False
        delays = sum(ranks[0][figure] or 0 for figure in ("cpu_wait_seconds", "blocked_seconds"))
        return ranks[0]["wall_seconds"] >= 1 + 2 * (delays + max(rank["wall_seconds"] for rank in ranks[1:]))

    await_true(is_far_behind)
    assert collect(job).status == 0 and blamed(written_report(), "imbalance") == [[0]]


def test_a_slow_reader():
    job = start_piped(f"exec {REPORT} $EMIT blocks 16")
    await_delay(job, "output_paused_seconds")
    assert collect(job).status == 0 and blamed(written_report(), "output_stall") == [[0]]


def test_a_rank_that_waits_for_storage():
    job = start_piped(f"exec {REPORT} {stuck('blocked')}", stdin=subprocess.PIPE)
    await_delay(job, "blocked_seconds")
    assert collect(job).status == 0 and blamed(written_report(), "disk_wait") == [[0]]


def test_synchronous_writes_reach_storage():
    need(run("stat -f -c %T .").out.strip() not in ("tmpfs", "ramfs"), "the test's directory is not on a disk")
    (rank,) = report("dd if=/dev/zero of=data bs=4M count=1 oflag=direct,dsync")["ranks"]
    assert rank["storage_written_bytes"] >= 4 * MIB


def in_fixture_cgroup(files, command):
    """Shows the command a tree of plain files in place of its cgroups. $CPU and $MEMORY are its directories there.

    The machine decides between v1 and v2, so `files` need the names of both.
    """
    need(os.geteuid() == 0, "a mount namespace needs root")
    groups = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    environment = dict(os.environ)
    for controller in ("cpu", "memory"):
        v1 = [f"{controller}{path}" for _, names, path in groups if controller in names.split(",")]
        directory = Path("tree", v1[0] if v1 else "." + groups[-1][2]).absolute()
        directory.mkdir(parents=True, exist_ok=True)
        environment[controller.upper()] = str(directory)
        for name, text in {"cgroup.procs": "", **files}.items():
            (directory / name).write_text(text)
    inside = shlex.quote(f"mount --bind tree /sys/fs/cgroup && {command}")
    return run(f"unshare --mount --propagation private bash -c {inside}", env=environment)


def test_a_spent_cpu_quota():
    Path("job").write_text(
        f"{burn(0.2)}; printf 'nr_periods 60\nnr_throttled 55\nthrottled_usec 5000000\n' >$CPU/cpu.stat"
    )
    files = {
        "cpu.max": "50000 100000\n",
        "cpu.cfs_quota_us": "50000\n",
        "cpu.cfs_period_us": "100000\n",
        "cpu.stat": "nr_periods 10\nnr_throttled 10\nthrottled_usec 900000\n",
    }
    assert in_fixture_cgroup(files, f"{REPORT} sh job").status == 0
    finding = written_report()["findings"][0]
    assert (
        finding["kind"] == "cpu_throttled" and "quota of 0.5 CPUs" in finding["message"] and "90%" in finding["message"]
    )


MEMORY_FILES = {
    "memory.events": "oom_kill 4\n",
    "memory.oom_control": "oom_kill 4\n",
    "memory.max": "1073741824\n",
    "memory.limit_in_bytes": "1073741824\n",
}


@pytest.mark.parametrize("ending", ["kill -9 $$", "exit 137"])
def test_a_kill_for_memory_is_named_with_or_without_a_report(ending):
    count_a_kill = "echo oom_kill 5 | tee $MEMORY/memory.events >$MEMORY/memory.oom_control"
    Path("job").write_text(f"[ $PMI_RANK = 0 ] || {{ {count_a_kill}; {ending}; }}")
    for launcher in ("$L --oversubscribe", REPORT):
        result = in_fixture_cgroup(MEMORY_FILES, f"{launcher} -n 2 sh job")
        assert result.status == 137 and "rank 1" in result.err and "out of memory" in result.err, result
    assert blamed(written_report(), "out_of_memory") == [[1]]
    assert "limit of 1.0GiB" in written_report()["findings"][0]["message"]


def test_an_old_kill_for_memory_explains_nothing():
    result = in_fixture_cgroup(MEMORY_FILES, f"{REPORT} sh -c 'kill -9 $$'")
    assert result.status == 137 and "memory" not in result.err and blamed(written_report(), "out_of_memory") == []


@pytest.mark.parametrize(
    ("job", "status"),
    [("sh -c 'exit 3'", 3), ("sh -c 'kill -SEGV $$'", 139), ("--timeout 0.2 sleep 60", 124), ("./absent", 127)],
)
def test_every_ending_has_a_report(job, status):
    document = report(f"-n 2 {job}", status)
    assert (document["schema"], document["status"]) == (1, status)
    assert [rank["rank"] for rank in document["ranks"]] == [0, 1]


def test_an_interrupted_job_has_a_report():
    job = start_piped(f"exec {REPORT} --report sh -c 'echo ready; exec sleep 60'")
    read_until(job.stdout, "ready")
    job.send_signal(signal.SIGINT)
    result = collect(job)
    assert result.status == 130 and "mpiexec: report" in result.err
    assert written_report()["ranks"][0]["status"] == 130


def test_a_job_whose_reader_leaves_or_stalls_has_a_report():
    assert run(f"{REPORT} yes | head -n 1").status == 141
    assert written_report()["ranks"][0]["output_bytes"] > 0
    job = start_piped(f"exec {REPORT} yes")
    await_delay(job, "output_paused_seconds")
    job.terminate()
    assert finish(job) == 143 and blamed(written_report(), "output_stall") == [[0]]


def test_a_lost_host_has_unknown_figures():
    Path("job").write_text("[ $(hostname) = node1 ] || kill -9 $PPID; exec sleep 60")
    result = on_cluster("--nodes 2", f"{REPORT} --report -hosts node1,node2 sh job")
    assert result.status == 125 and "No figures came from node2" in result.err, result
    heard, lost = written_report()["ranks"]
    assert heard["cpu_seconds"] is not None and (lost["host"], lost["cpu_seconds"]) == ("node2", None)


def test_spawned_ranks_are_reported():
    ranks = report(f"-n 1 {mpi_probe('mpich5')} spawn")["ranks"]
    assert [(rank["job"], rank["rank"]) for rank in ranks] == [(0, 0), (1, 0), (1, 1), (1, 2)]
    assert all(rank["cpu_seconds"] > 0 for rank in ranks)


def test_a_refused_spawn_has_no_ranks():
    request = r"mcmd=spawn\nnprocs=2\nexecname=/absent\ntotspawns=1\nspawnssofar=1\nendcmd"
    Path("job").write_text(f"""
        ask() {{ printf "$1\\n" >&$PMI_FD; read -u $PMI_FD; }}
        ask 'cmd=init pmi_version=1 pmi_subversion=1'; ask '{request}'; echo $REPLY >reply
        $IOLAUS stacks $JOB >stacks; ask cmd=finalize""")
    assert [rank["job"] for rank in report("bash job")["ranks"]] == [0]
    assert "/absent" in Path("reply").read_text() and "spawned" not in Path("stacks").read_text()


def test_a_huge_job_that_is_refused_lists_no_ranks():
    assert report("-n 100000000 true", 125)["ranks"] == []


def test_the_file_is_replaced_in_one_step_and_a_link_to_it_is_kept():
    Path("real.json").write_text("old")
    os.link("real.json", "earlier")
    os.symlink("real.json", "report.json")
    assert report("true")["status"] == 0
    assert Path("earlier").read_text() == "old" and Path("report.json").is_symlink()
    assert sorted(os.listdir()) == ["earlier", "real.json", "report.json"]


def test_a_report_to_stdout_follows_the_output():
    assert run("$L --report-json /dev/stdout echo first >log").status == 0
    first, rest = Path("log").read_text().split("\n", 1)
    assert first == "first" and json.loads(rest)["status"] == 0


@pytest.mark.parametrize("path", ["absent/report.json", "."])
def test_a_file_that_cannot_be_written_is_refused_before_the_job_runs(path):
    result = run(f"$L --report-json {path} echo ran")
    assert (result.status, result.out) == (125, "") and f"cannot write the report to {path}" in result.err


def test_a_report_that_is_lost_fails_the_job():
    os.mkdir("directory")
    result = run("$L --report-json directory/report.json rmdir directory")
    assert result.status == 125 and "cannot write the report" in result.err
