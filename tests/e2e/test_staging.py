"""--stage, --stage-in and --stage-out. With -launcher fork, each host name gets a directory of its own."""

import os
import re
import signal
from pathlib import Path

import pytest
from cluster_support import on_nodes, write_program
from launch_support import open_terminal
from support import await_true, collect, finish, mpi_probe, named, need, read_until, run, start, start_piped

FORKED = "$L -launcher fork --oversubscribe"
LIST = r"find . -mindepth 1 -printf '%p %y %m %l %Ts\n' | sort"


@pytest.fixture(autouse=True)
def stage_directory(clean_slate, monkeypatch):
    Path("local").mkdir()
    monkeypatch.setenv("IOLAUS_STAGE_DIR", str(Path("local").resolve()))


def left_behind():
    return sorted(re.sub(r"^local/[^/]*", "", str(path)) for path in Path("local").rglob("*"))


def test_a_tree_survives_the_round_trip():
    odd = Path("tree/a b/-\n\udcff*")
    odd.mkdir(parents=True)
    (odd / ("n" * 255)).write_bytes(os.urandom(3 << 20))
    run("cd tree; mkdir empty; touch -d 2001-02-03 nothing; chmod 751 nothing; ln -s /nowhere link; chmod 555 a*")
    result = run("$L --stage-in tree/ --stage-out back sh -c 'cd $IOLAUS_LOCAL_DIR; cp -a tree out'")
    assert (result.status, result.err, left_behind()) == (0, "", [])
    assert run(f"cd back/tree; {LIST}").out == run(f"cd tree; {LIST}").out
    assert run("diff -r --no-dereference tree back/tree").status == 0


@pytest.mark.parametrize(
    "linking",
    ["-lanswer -Wl,--disable-new-dtags,-rpath,$PWD/lib", "-lanswer -Wl,-rpath,$PWD/lib", "$PWD/lib/libanswer.so"],
)
def test_nothing_leads_back_to_the_shared_library(linking):
    Path("answer.c").write_text("int answer(void) { return 0; }")
    Path("main.c").write_text(
        '#include <stdlib.h>\nint answer(void); int main() { return answer() + system("cat /proc/$PPID/maps"); }'
    )
    assert run(f"mkdir lib; gcc -shared -o lib/libanswer.so answer.c; gcc -o main main.c -Llib {linking}").status == 0
    result = run("$L --stage ./main")
    mapped = set(re.findall(rf"{re.escape(os.getcwd())}/(\w+)\S*/(\S+)", result.out))
    assert mapped == {("local", "main"), ("local", "libanswer.so")} and f"{os.getcwd()}/main" not in result.out


@pytest.mark.parametrize(
    "command, warning",
    [("env ./main", "copies only env, and not ./main"), ("venv/bin/python", "venv/bin/python in place")],
)
def test_a_program_that_is_not_staged_gets_a_warning(command, warning):
    run("mkdir -p venv/bin; touch venv/pyvenv.cfg; cp /bin/true main; cp main venv/bin/python")
    result = run(f"$L --stage {command}")
    assert result.status == 0 and warning in result.err


def test_equal_names_are_all_kept_and_no_link_is_followed():
    run("mkdir back elsewhere; ln -s ../elsewhere back/d; echo old >back/log")
    write_program("rank", "cd $IOLAUS_LOCAL_DIR/out; mkdir d; echo $PMI_HOSTNAME | tee log >d/f")
    result = run(f"{FORKED} -hosts a,b --stage-out back ./rank; cd back; cat log log.a log.b d.a/f d.b/f")
    assert result.out.split() == ["old", "a", "b", "a", "b"] and "name was taken" in result.err
    assert not os.listdir("elsewhere")


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--stage-in missing", "missing: No such file"),
        ("--stage-in pipe", "is a pipe"),
        ("--stage-in a/x --stage-in b/x", "is taken"),
        ("--stage-out pipe/d", "cannot write to pipe/d"),
        ("--stage -genv IOLAUS_STAGE_DIR /missing", "cannot make a directory in /missing"),
    ],
)
def test_refusals_come_before_any_rank(options, cause):
    result = run(f"mkfifo pipe; mkdir -p a/x b/x; $L {options} touch ran")
    assert result.status == 125 and cause in result.err and not Path("ran").exists() and not left_behind()


def test_results_come_back_after_a_request_to_stop():
    write_program("rank", "trap 'echo saved >$IOLAUS_LOCAL_DIR/out/s; exit' TERM; echo up; $EMIT mute 99 & wait")
    job = start_piped("exec $L --stage-out back ./rank")
    read_until(job.stdout, "up")
    job.terminate()
    collect(job)
    assert Path("back/s").read_text() == "saved\n" and not left_behind()


def test_results_that_cannot_be_copied_stay():
    write_program("rank", "echo kept >$IOLAUS_LOCAL_DIR/out/r; rmdir back; touch back; exit 3")
    result = run("$L --stage --stage-out back ./rank")
    assert result.status == 125 and left_behind() == ["", "/out", "/out/r"]
    assert Path(re.search(r"they stay in [^:]*:(\S+)", result.err)[1], "r").read_text() == "kept\n"


def test_the_guardian_removes_all_but_results():
    write_program("rank", "touch $IOLAUS_LOCAL_DIR/out/r; echo $PPID up; exec $EMIT mute 99")
    job = start_piped(f"{FORKED} -hosts a --stage --stage-out back ./rank")
    os.kill(int(read_until(job.stdout, "up").split()[0]), signal.SIGKILL)
    result = collect(job)
    await_true(lambda: not named("iolaus-proxy"))
    assert result.status == 125 and "they stay in" in result.err and left_behind() == ["", "/out", "/out/r"]


def test_a_terminal_shows_progress():
    ours, theirs = open_terminal()
    job = start("truncate -s 8M big; $L --stage-in big true", stderr=theirs)
    assert "of 8.0 MiB to 1 host: big" in read_until(ours, "big") and finish(job) == 0


def test_a_host_keeps_its_files_between_attempts():
    write_program("rank", "echo $IOLAUS_ATTEMPT >>$IOLAUS_LOCAL_DIR/out/log; [ $IOLAUS_ATTEMPT = 1 ]")
    result = run("$L --restarts 1 --stage --stage-out back ./rank && cat back/log")
    assert result.out.split() == ["0", "1"] and not left_behind()


def test_a_staged_program_can_spawn_itself():
    result = run(f"{FORKED} -v -hosts a,b,c -n 1 --stage {mpi_probe('mpich5')} spawn")
    assert result.status == 0 and len(set(re.findall(r"runs \S*/(iolaus-stage[^/]*)", result.err))) > 1


def test_a_pool_sends_each_version_once():
    job = "$L -v --stage-in data sh -c 'cat $IOLAUS_LOCAL_DIR/data; echo spoilt >$IOLAUS_LOCAL_DIR/data'"
    write_program("jobs", f"echo one >data; {job} & {job}; wait; {job}; echo other >data; {job}")
    result = run("$IOLAUS pool ./jobs")
    assert result.out.split() == ["one", "one", "one", "other"] and not left_behind()
    assert sorted(re.findall(r"(\S+) KiB was sent", result.err)) == ["0.0", "0.0", "4.0", "4.0"]


def test_a_pool_drops_old_files_to_make_room():
    write_program(
        "jobs",
        """job() { $L -v --stage-in $1 sh -c "head -c $2 /dev/zero >\\$IOLAUS_LOCAL_DIR/work" || exit; }
        for n in $(seq 8) 8 7; do [ -e $n ] || truncate -s 1M $n; job $n 4M; done; truncate -s 7M big; job big 0""",
    )
    need(os.geteuid() == 0, "mounting a small file system needs root")
    result = run("unshare --mount sh -c 'mount -t tmpfs -o size=8m none local && $IOLAUS pool ./jobs'")
    sent = re.findall(r"(\S+) .iB was sent", result.err)
    assert (result.status, sent) == (0, ["1.0"] * 8 + ["0.0", "0.0", "7.0"])


def test_a_host_that_serves_again_does_not_fail_the_last_attempt():
    """b is cut off with a, and gets a new directory."""
    write_program(
        "rank",
        """touch up$PMI_HOSTNAME $IOLAUS_LOCAL_DIR/out/$PMI_HOSTNAME$IOLAUS_ATTEMPT; [ $IOLAUS_ATTEMPT = 1 ] && exit
        until [ -e upb ]; do sleep .02; done; [ $PMI_HOSTNAME = a ] && kill -9 $PPID; exec $EMIT mute 99""",
    )
    result = run(
        f"{FORKED} --restarts 1 --host-timeout 3 --kill-after 0 --fanout 1 -hosts a,b,c -n 2 --stage-out back ./rank"
    )
    assert (result.status, sorted(os.listdir("back"))) == (0, ["b1", "c1"]), result
    kept = re.findall(r"warning: .* they stay in [ab]:(\S+)", result.err)
    assert sorted(name for directory in kept for name in os.listdir(directory)) == ["a0", "b0"]


def test_the_spare_gets_the_files():
    write_program("rank", "[ $HOSTNAME = node2 ] && kill -9 $PPID; cp $IOLAUS_LOCAL_DIR/{in,out/$HOSTNAME}")
    result = on_nodes(
        3,
        """unset IOLAUS_STAGE_DIR; echo data >/run/scratch/in
        $L --restarts 1 --host-timeout 3 --kill-after .1 --stage-in /run/scratch/in --stage-out back \\
            -hosts 'node[1-3]' -n 2 ./rank && cat back/node3""",
    )
    assert (result.status, result.out) == (0, "data\n")


def test_under_slurm_with_a_full_disk_and_without():
    write_program("rank", "mv $IOLAUS_LOCAL_DIR/{big,out}")
    result = on_nodes(
        2,
        """unset IOLAUS_STAGE_DIR; head -c 12M /dev/urandom >/run/scratch/big
        job() { salloc -Q -N 2 $L --stage-in /run/scratch/big --stage-out back ./rank; }
        job && cmp back/big /run/scratch/big && cmp back/big back/big.node? && echo copied
        cluster on node2 mount -o remount,size=4m /run/scratch; job""",
        "--slurm",
    )
    assert (result.status, result.out) == (125, "copied\n") and re.search("node2: .*not enough space", result.err)
