"""iolaus pool on one host. Forked proxies stand for further hosts; test_pool_hosts.py has real ones."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from support import (
    await_processes,
    await_true,
    collect,
    descendants,
    mpi_probe,
    need,
    need_program,
    read_until,
    run,
    start_piped,
)

POOL = "$IOLAUS pool -hosts localhost:2"
TWO_HOSTS = "$IOLAUS pool -launcher fork -hosts a:2,b:2"
HOST_OF_RANK = "sh -c 'echo $PMI_RANK $PMI_HOSTNAME'"
# It takes one of two tickets, and so fails if a third rank runs at the same time.
TICKET = "t=a; mkdir a 2>/dev/null || { t=b; mkdir b; } || exit 9; sleep .05; rmdir $t; echo ran\n"
UNTIL = 'await() { until eval "$1"; do sleep .02; done; }; shows() { await "$IOLAUS ps | grep -q \'$1\'"; }\n'


@pytest.fixture(autouse=True)
def two_cpus():
    cpus = sorted(os.sched_getaffinity(0))
    need(len(cpus) >= 2, "pools are tested on two CPUs")
    os.sched_setaffinity(0, cpus[:2])
    yield
    os.sched_setaffinity(0, cpus)


def script(text):
    Path("script").write_text(UNTIL + text)
    return "bash script"


def test_a_job_is_an_ordinary_command():
    job = "echo in | A=1 mpiexec -l -n 1 sh -c 'cat - /dev/fd/7; echo $A >&2; exit 7' 7<<<passed; echo $?; exit 3"
    result = run(f"{POOL} {script(job)}")
    assert (result.status, result.out, result.err.splitlines()[0]) == (3, "[0] in\n[0] passed\n7\n", "[0] 1")


def test_jobs_that_run_together_have_cpus_of_their_own():
    rank = "sh -c 'grep Cpus_allowed_list /proc/self/status; touch $0; until [ -e $1 ]; do sleep .02; done'"
    result = run(f"$IOLAUS pool {script(f'mpiexec -n 1 {rank} a b & mpiexec -n 1 {rank} b a; wait')}")
    assert sorted(int(line.split()[1]) for line in result.out.splitlines()) == sorted(os.sched_getaffinity(0))


@pytest.mark.parametrize("wide", ["mpiexec --cpus-per-rank 2", "OMP_NUM_THREADS=2 mpiexec"])
def test_a_rank_gets_the_cpus_that_it_asks_for(wide):
    count = "-n 1 env -u OMP_NUM_THREADS nproc"
    assert run(f"{POOL} sh -c '{wide} {count}; mpiexec {count}'").out == "2\n1\n"


def test_jobs_have_gpus_of_their_own():
    rank = "sh -c 'echo $CUDA_VISIBLE_DEVICES; touch $0; until [ -e $1 ]; do sleep .02; done'"
    jobs = f"mpiexec -n 1 -gpus-per-proc 2 {rank} a b & mpiexec -n 1 -gpus-per-proc 1 {rank} b a; wait"
    result = run(f"CUDA_VISIBLE_DEVICES=4,5,7 {POOL} {script(jobs)}")
    assert sorted(re.findall(r"\d", result.out)) == ["4", "5", "7"] and result.err == "", result


@pytest.mark.parametrize("driver", ["xargs", "make", "ctest", "parallel", "python"])
def test_drivers_of_many_jobs_never_overfill_the_pool(driver):
    Path("ticket").write_text(TICKET)
    sizes = [1, 2, 1, 1, 2, 1]
    jobs = [f"mpiexec -n {size} sh ticket" for size in sizes]
    Path("jobs").write_text("\n".join(jobs) + "\n")
    Path("Makefile").write_text("".join(f"all: j{n}\nj{n}:\n\t@{job}\n" for n, job in enumerate(jobs)))
    Path("CTestTestfile.cmake").write_text("".join(f"add_test(j{n} {job})\n" for n, job in enumerate(jobs)))
    Path("driver.py").write_text(
        "import subprocess\n"
        "started = [subprocess.Popen(line.split()) for line in open('jobs')]\n"
        "exit(any([job.wait() for job in started]))\n"
    )
    command = {
        "xargs": "xargs -d '\\n' -P6 -n1 sh -c <jobs",
        "make": "make -j6",
        "ctest": "ctest -V -j6",
        "parallel": "parallel --will-cite -j6 <jobs",
        "python": f"'{sys.executable}' driver.py",
    }[driver]
    if driver != "python":
        need_program(driver)
    result = run(f"{POOL} {command}")
    assert (result.status, len(re.findall(r"\bran$", result.out, re.M))) == (0, sum(sizes)), result


def test_mpi_libraries_share_a_pool():
    jobs = [f"mpiexec -n {size} {mpi_probe(name)} ring >{name} &" for size, name in [(3, "mpich4"), (4, "ompi4")]]
    result = run(f"{TWO_HOSTS} -q {script(' '.join(jobs) + ' wait; head -qn1 mpich4 ompi4')}")
    assert result.out.split()[1::2] == ["3", "4"], result


@pytest.mark.parametrize(
    "options, hosts",
    [
        ("-n 2", "a a"),
        ("-n 3", "a a b"),
        ("", "a a b b"),
        ("-n 2 -ppn 1", "a b"),
        ("-n 4 -ppn 1", "a b a b"),
        ("-n 3 --map-by node", "a b a"),
        ("-hosts b:2,a", "b b a"),
        ("-n 6", "a a b b a a"),
    ],
)
def test_options_place_the_ranks_within_the_pool(options, hosts):
    result = run(f"{TWO_HOSTS} mpiexec {options} {HOST_OF_RANK}")
    assert [line.split()[1] for line in result.sorted_lines()] == hosts.split(), result


def test_streams_cross_the_pool_whole():
    result = run(f"seq 400000 | {TWO_HOSTS} mpiexec -hosts b cat | cmp - <(seq 400000)")
    assert (result.status, result.out) == (0, ""), result


@pytest.mark.parametrize(
    "command, status, words",
    [
        (POOL, 125, "name a command"),
        ("$IOLAUS pool -n 2 true", 125, "-n is not an option for a pool"),
        ("$IOLAUS pool -hosts", 125, "-hosts needs"),
        ("$IOLAUS pool no-such-program", 127, "no-such-program"),
        ("$IOLAUS pool -hosts far -launcher-exec false touch ran", 125, "cannot start on far"),
        ("$IOLAUS pool -hosts localhost:3 --oversubscribe=refuse touch ran", 125, "more slots than CPUs"),
        (f"{POOL} mpiexec --oversubscribe=refuse -n 3 touch ran", 125, "too large for the pool: 3 ranks"),
        (f"{TWO_HOSTS} mpiexec -hosts c touch ran", 125, "c is not in the pool"),
        ("IOLAUS_POOL=ended $L touch ran", 125, "unset IOLAUS_POOL"),
    ],
)
def test_bad_requests_are_explained(command, status, words):
    result = run(command)
    assert result.status == status and words in result.err and not Path("ran").exists(), result


def test_another_launcher_on_the_path_is_not_used():
    Path("other").mkdir()
    Path("other/mpirun").symlink_to("/bin/false")
    assert run(f"PATH=$PWD/other:$PATH {POOL} mpirun -n 1 echo ours").out == "ours\n"


@pytest.mark.parametrize("pool", [POOL, "$IOLAUS pool -launcher fork -hosts a:2"])
def test_a_killed_mpiexec_frees_its_slots_once_its_ranks_are_gone(pool):
    jobs = """mpiexec --kill-after .3 -n 2 sh -c 'trap "" TERM; echo $$ >>pids; exec $EMIT mute 99' &
        await '[ "$(cat pids 2>/dev/null | wc -l)" = 2 ]'; kill -KILL $!
        mpiexec -n 1 sh -c 'for pid in $(cat pids); do kill -0 $pid 2>/dev/null || echo gone; done'"""
    assert run(f"{pool} {script(jobs)}").out == "gone\ngone\n"
    assert not descendants()


@pytest.mark.parametrize(
    "nest, lines",
    [
        ("mpiexec -n 2 mpiexec -n 2", 4),
        ("mpiexec -genvnone -n 2 $L -n 1 $L -n 3 -q", 6),
        ("$IOLAUS pool mpiexec -n 2", 2),
        (f"{POOL} mpiexec -n 2 {POOL} mpiexec -n 1", 2),
    ],
)
@pytest.mark.parametrize("pool", [POOL, "$IOLAUS pool -launcher fork -hosts localhost:1,b:1"])
def test_nesting_never_deadlocks(pool, nest, lines):
    if "fork" in pool:
        nest = nest.replace(POOL, "$IOLAUS pool -ppn 1")
    result = run(f"{pool} {script(f'for i in 1 2 3; do {nest} echo x & done; wait')}")
    assert (result.status, result.out) == (0, "x\n" * 3 * lines), result


def test_more_waiting_jobs_than_descriptors_are_refused_and_the_others_run():
    jobs = """mpiexec -n 2 sh -c 'until [ -e go ]; do sleep .02; done' & shows '1 running'
        for i in $(seq 50); do mpiexec -n 1 echo ran 2>>err & done; await '[ -s err ]'; touch go; wait"""
    result = run(f"ulimit -n 100; $IOLAUS pool -launcher fork -hosts a:2 {script(jobs)}")
    assert result.out.count("ran") + Path("err").read_text().count("raise ulimit -Hn") == 50, result


def test_a_job_restarts_within_its_slots():
    rank = "sh -c '[ $IOLAUS_ATTEMPT = 1 ] && echo $RANK $PMI_HOSTNAME $MASTER_ADDR'"
    result = run(f"{TWO_HOSTS} mpiexec --torch --restarts 1 -n 3 {rank}")
    assert (result.status, result.sorted_lines()) == (0, ["0 a a", "1 a a", "2 b a"]), result


def test_torch_jobs_claim_their_ports_before_they_listen():
    rank = "sh -c 'grep -c @iolaus-torch-port/$MASTER_PORT /proc/net/unix'"
    assert run(f"{POOL} mpiexec --torch -n 1 {rank}").out == "1\n"


def test_the_time_limit_leaves_out_the_wait():
    jobs = """mpiexec -n 2 sh -c 'until [ -e go ]; do sleep .02; done' & shows '1 running'
        mpiexec --timeout .001 -n 1 $EMIT mute 99 & job=$!; shows '1 waiting'; kill -USR1 $job
        shows '1 waiting'; touch go; wait $job"""
    assert run(f"{POOL} {script(jobs)}").status == 124


def test_ps_and_top_show_the_jobs_and_free_slots():
    jobs = """mpiexec -n 3 $EMIT mute 99 & shows '1 running'; mpiexec -n 2 true & shows '1 waiting'
        echo ready; $EMIT mute 99"""
    pool = start_piped(f"exec {TWO_HOSTS} {script(jobs)}")
    read_until(pool.stdout, "ready")
    for command in (f"ps {pool.pid}", f"top -n 1 {pool.pid}"):
        view = run(f"$IOLAUS {command}").out
        assert "1 running, 1 waiting; 1 slot free on b" in view and re.search(r"waiting +2 .* true", view), view
    (status,) = json.loads(run(f"$IOLAUS ps --json {pool.pid}").out)["pools"]
    assert [(job["state"], job["hosts"]) for job in status["jobs"]] == [("running", ["a", "b"]), ("waiting", [])]


def test_the_pool_ends_with_its_command():
    jobs = "mpiexec -n 2 $EMIT mute 99 & shows '1 running'; mpiexec -n 1 touch ran & shows '1 waiting'"
    result = run(f"{POOL} {script(jobs)}")
    assert (result.status, result.err.count("must `wait`")) == (0, 2) and not Path("ran").exists(), result
    await_true(lambda: not descendants())


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("in_script", [False, True])
def test_ranks_get_a_request_to_stop_once_and_may_save(send, in_script):
    Path("saver").write_text("trap 'trap - TERM; sleep 1.3; echo saved; exit' TERM; echo up; $EMIT mute 99 & wait")
    job = "mpiexec -n 1 sh saver"
    pool = start_piped(f"exec {POOL} {script(job + ' & wait') if in_script else job}")
    read_until(pool.stdout, "up")
    send(pool.pid, signal.SIGTERM)
    assert collect(pool).out == "saved\n"


def test_a_killed_pool_leaves_nothing():
    pool = start_piped(f"exec {TWO_HOSTS} {script('mpiexec -n 3 $EMIT mute 99 & mpiexec -n 3 $EMIT mute 99')}")
    await_processes("emit", 3)
    pool.kill()
    assert "pool" in collect(pool).err
    await_true(lambda: not descendants())


def test_only_the_owner_can_use_a_pool():
    need(os.geteuid() == 0, "changing the user needs root")
    Path("client.py").write_text(
        "import os, socket\n"
        "client = socket.socket(socket.AF_UNIX)\n"
        "os.seteuid(65534)\n"
        "client.connect('\\0iolaus-pool/' + os.environ['IOLAUS_POOL'])\n"
        "print(client.recv(1))\n"
    )
    assert run(f"{POOL} '{sys.executable}' client.py").out == "b''\n"


def test_an_idle_pool_never_wakes():
    pool = start_piped(f"exec {POOL} {script('mpiexec -n 2 true; echo ready; exec $EMIT mute 99')}")
    read_until(pool.stdout, "ready")
    await_processes("emit", 1)

    def switches():
        files = [file for pid in descendants() for file in Path(f"/proc/{pid}/task").glob("*/status")]
        return [re.findall(r"ctxt_switches:\s*(\d+)", file.read_text()) for file in files]

    await_true(lambda: switches() == (run("sleep 1.1") and switches()))
