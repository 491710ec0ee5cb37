"""`iolaus tasks`: the log, resuming, retries, output, signals, MPI lines and lost hosts."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from cluster_support import on_nodes, text_of, write_program
from launch_support import GATE, await_stillness, is_sanitized, open_terminal
from support import TESTS, await_true, collect, descendants, finish, mpi_probe, read_until, run, start, start_piped

TASKS = "$IOLAUS tasks --oversubscribe -hosts localhost:2"
ONE_SLOT = "$IOLAUS tasks -hosts localhost:1"
# Four slots on two forked proxies, the second below the first.
TREE = "$IOLAUS tasks --oversubscribe -launcher fork --fanout 1 -hosts a:2,b:2"


def write_list(*lines):
    Path("list").write_text("".join(f"{line}\n" for line in lines))


def log(name="list.log"):
    return [record for record in map(json.loads, text_of(name).splitlines()) if "line" in record]


def fates():
    return sorted((record["line"], record["attempt"], record["status"]) for record in log())


def await_files(*names):
    await_true(lambda: all(Path(name).exists() for name in names))


def test_a_task_is_a_plain_shell_command_with_a_record():
    write_list("# a note", "env | grep -E '^(PMI|OMPI_|MPI_LOCAL|IOLAUS_(TASK|ATTEMPT)|A=)' | sort; pwd; cat; [[ a ]]")
    result = run(f"echo input | A=1 {TASKS} list")
    assert (result.status, result.out) == (0, f"A=1\nIOLAUS_ATTEMPT=0\nIOLAUS_TASK=2\n{Path.cwd()}\n")
    assert re.fullmatch(r"iolaus: 1 task: 1 succeeded; .* s on 2 slots, \d+% busy\n", result.err)
    (record,) = log()
    assert record["command"] == text_of("list").splitlines()[1] and len(record["hosts"]) == 1
    assert min(record["start"], record["wall_seconds"], record["cpu_seconds"], record["max_rss_bytes"]) > 0


def test_failures_are_retried_named_and_resumed():
    write_list("echo a", "test $IOLAUS_ATTEMPT = 1", "test -e fixed || kill -SEGV $$", "echo d")
    first = run(f"ulimit -c 0; {ONE_SLOT} --retries 1 list")
    assert first.status == 123 and fates() == [(1, 0, 0), (2, 0, 1), (2, 1, 0), (3, 0, 139), (3, 1, 139), (4, 0, 0)]
    assert re.search(r"line 3 failed 2 times, .* status 139 \(killed by SIGSEGV\): test -e fixed", first.err)
    advice = re.search("to run the other 1: iolaus (.*)", first.err)[1]
    second = run(f"touch fixed; sed -i '1i echo new' list; printf '{{\"line\":4,\"comm' >>list.log; $IOLAUS {advice}")
    assert (second.status, second.out) == (0, "new\n") and "1 damaged line" in second.err
    assert run(f"$IOLAUS {advice}").err == "iolaus: 5 tasks: all were done earlier\n"


def test_max_fails_starts_no_more_tasks():
    write_list("false", "true", "false", "true")
    result = run(f"{ONE_SLOT} --max-fails 2 list")
    assert result.status == 123 and len(log()) == 3 and "2 failed, 1 not run" in result.err


def test_the_timeout_ends_a_task_with_its_descendants():
    write_list("setsid sleep 999 & sleep 999")
    assert run(f"{TASKS} --timeout 0.2 --retries 1 list").status == 123
    assert fates() == [(1, 0, 124), (1, 1, 124)] and not descendants()


@pytest.mark.parametrize(
    "command, message",
    [
        ("missing", "cannot read the task file missing"),
        ("--log l /bin/sh", "is a binary file"),
        ("--log /dev/full list", "cannot write the log /dev/full"),
        ("--log list list", "is not a log"),
        ("--output-dir list/out list", "cannot write to the directory"),
        ("--retries -1 list", "--retries"),
        ("-n 2 list", "no option -n"),
        ("<(cat list)", "name their log with --log"),
    ],
)
def test_bad_input_is_refused_before_any_task(command, message):
    write_list("touch ran")
    result = run(f"{TASKS} {command}")
    assert result.status == 125 and message in result.err and not Path("ran").exists()


def test_a_second_run_is_refused_and_a_kill_forgets_nothing_finished():
    write_list("echo a >>ran", "echo b >>ran", f"touch up; {GATE}; echo c >>ran")
    first = start(f"exec {ONE_SLOT} list")
    await_true(lambda: Path("up").exists() and len(log()) == 2)
    assert "another run is using the log" in run(f"{TASKS} --resume list").err
    first.kill()
    finish(first)
    await_true(lambda: not descendants())
    assert run(f"touch go; {TASKS} --resume list").status == 0 and text_of("ran") == "a\nb\nc\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_request_to_stop_lets_tasks_save_and_starts_no_more(number):
    saver = f"trap 'touch saving; {GATE}; echo saved; exit 9' TERM INT; touch up; while :; do sleep .02; done"
    write_list(saver, "echo next")
    job = start_piped(f"exec {ONE_SLOT} --retries 1 list")
    await_files("up")
    job.send_signal(number)
    await_files("saving")
    Path("go").touch()
    result = collect(job)
    assert (result.status, result.out, fates()) == (128 + number, "saved\n", [(1, 0, 9)])
    assert "1 interrupted, 1 not run" in result.err


@pytest.mark.parametrize("tasks", [TASKS, TREE], ids=["local", "tree"])
def test_long_output_comes_in_one_piece_and_in_bounded_memory(tasks):
    meet = "touch up$IOLAUS_TASK; until [ -e up1 -a -e up2 ]; do sleep .02; done"
    flood = "head -c 15000000 < <(yes $IOLAUS_TASK)"
    peak = "grep VmHWM /proc/$PPID/status >>peaks"
    write_list(*[f"{flood}; {meet}; {flood}; {peak}"] * 4)
    result = run(f"{tasks} list | uniq -c")
    assert sorted(line.split() for line in result.out.splitlines()) == [["15000000", str(n)] for n in range(1, 5)]
    assert is_sanitized() or max(map(int, re.findall(r"\d+", text_of("peaks")))) < 20 << 10


def test_tasks_stop_when_their_output_has_no_reader():
    write_list(*["seq 100000"] * 500)
    assert run(f"{TASKS} list | head -1").status == 141 and len(log()) < 500


@pytest.mark.parametrize("tasks", [ONE_SLOT, TREE])
def test_a_task_whose_output_met_a_full_disk_is_resumed(tasks):
    write_list(*(f"echo {number}" for number in range(20)))
    result = run(f"{tasks} list >/dev/full")
    assert result.status == 125 and "iolaus: cannot write to stdout" in result.err and ": 0 succeeded" in result.err
    assert sorted(map(int, run(f"{tasks} --resume list").out.split())) == list(range(20))


def test_a_task_whose_reader_stalled_is_resumed():
    write_list("head -c 2000000 /dev/zero", "touch second; exec $EMIT mute 99")
    job = start_piped(f"exec {ONE_SLOT} list")
    await_files("second")
    job.terminate()
    assert finish(job) == 143
    assert {record["line"]: record.get("cause") for record in log()}[1] == "its output was lost"


def test_a_task_whose_output_was_still_on_a_lost_host_runs_again():
    write_list(*["echo $PPID >proxy$IOLAUS_TASK; printf '%060000d\\n' $IOLAUS_TASK"] * 200)
    job = start_piped(f"exec {TREE} --host-timeout 3 --kill-after 0 list")
    await_files("proxy20")
    await_stillness()  # We do not read, so the output of finished tasks waits on their hosts.
    os.kill(int(text_of("proxy1")), signal.SIGKILL)
    result = collect(job)
    assert (result.status, sorted(map(float, result.out.split()))) == (0, list(range(1, 201))), result.err
    assert any(record.get("lost") and record["cause"] == "its output was lost" for record in log())


def test_a_blocked_log_is_named_and_a_signal_ends_the_wait():
    write_list(*[": " + "x" * 100_000] * 3)
    os.mkfifo("blocked")
    job = start_piped(f"exec {ONE_SLOT} --log blocked list")
    read_until(job.stderr, "still waiting for the log blocked")
    job.terminate()
    result = collect(job)
    assert result.status == 143 and "cannot write the log blocked in 3 s" in result.err, result


def test_files_as_editors_and_pipes_deliver_them():
    Path("list").write_bytes(b"# tasks\recho a\recho b\r\n")
    assert run("$IOLAUS tasks -f <(echo localhost:1) list").out == "a\nb\n"
    Path("list.log").write_bytes(b"\xef\xbb\xbf" + Path("list.log").read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert run(f"{ONE_SLOT} --resume list").err == "iolaus: 2 tasks: all were done earlier\n"


def test_output_files_of_finished_tasks_outlive_an_edit():
    write_list("echo a; echo b >&2")
    assert run(f"{TASKS} --output-dir out list").out == ""
    assert run(f"sed -i '1i echo new' list; {TASKS} --resume --output-dir out list").status == 0
    files = {path.name: path.read_text() for path in Path("out").iterdir()}
    assert files == {"1.out": "a\n", "1.err": "b\n", "1-2.out": "new\n", "1-2.err": ""}


def test_a_terminal_shows_progress_below_the_output():
    write_list("echo first", GATE)
    ours, theirs = open_terminal()
    job = start(f"TERM=xterm {ONE_SLOT} list", stdout=theirs, stderr=theirs)
    shown = read_until(ours, " left\r")
    assert "\33[K\rfirst\r\n" in shown and "1/2 done, 1 running, about" in shown
    Path("go").touch()
    assert "\33[K\riolaus: 2 tasks" in read_until(ours, "busy") and finish(job) == 0
    os.close(ours)
    os.close(theirs)


def test_lines_that_call_mpiexec_give_up_their_slots():
    write_list(*[f"mpiexec -n 2 {mpi_probe(library)} ring" for library in ("mpich5", "ompi4", "mpich5")])
    result = run(f"{TASKS} list")
    assert result.status == 0 and result.out.count("size 2\n") == 3


def test_a_lost_host_costs_only_its_tasks_and_no_retry():
    held = "touch up$(hostname); [ $(hostname) != node1 ] || exec sleep 999; until [ -e upnode1 ]; do sleep .02; done"
    write_list(*[f"{held}; echo $IOLAUS_TASK.$IOLAUS_ATTEMPT"] * 4)
    result = on_nodes(
        2,
        """$IOLAUS tasks --host-timeout 3 --kill-after 0 --fanout 1 -hosts node1:1,node2:1 list & job=$!
        await '[ -e upnode1 ]'; cluster crash node1; wait $job""",
    )
    assert (result.status, result.sorted_lines()) == (0, ["1.0", "2.0", "3.0", "4.0"]) and "lost node1" in result.err
    assert {record["status"] for record in log() if record.get("lost")} == {125}


def test_a_host_that_lacks_the_directory_gets_no_more_tasks():
    write_list(*["hostname"] * 4)
    result = on_nodes(
        2,
        """here=$PWD; mkdir $TMPDIR/work; cluster on node2 mkdir $TMPDIR/work; cd $TMPDIR/work
        $IOLAUS tasks -hosts node1:1,node2:1 $here/list""",
    )
    assert (result.status, result.out) == (0, "node2\n" * 4) and "no more tasks run on node1" in result.err


def test_the_documented_sweep_is_stopped_and_resumed_under_slurm():
    make_list, batch_script = re.findall(r"```sh\n(.*?)```", (TESTS.parent / "docs/tasks.md").read_text(), re.S)
    Path("job").write_text(batch_script)
    write_program("simulate", "if [ $1 -gt 20 -a ! -e ../go ]; then touch ../up; exec sleep 999; fi; hostname")
    result = on_nodes(
        2,
        f"""PATH=${{L%/*}}:$PATH; export IOLAUS_OVERSUBSCRIBE=allow; {make_list}
        id=$(sbatch --parsable -o first job); await '[ -e up ]'; scancel --batch --signal=TERM $id
        await '[ -z "$(squeue -h)" ]'; touch go; sbatch -Q -o second job; await '[ -z "$(squeue -h)" ]'""",
        "--slurm",
    )
    assert result.status == 0 and "iolaus tasks --resume --retries 1 sweep" in text_of("first")
    assert re.search(r"40 tasks: \d+ succeeded, \d+ done earlier; .* on 4 slots", text_of("second"))
    assert sorted(record["line"] for record in log("sweep.log") if record["status"] == 0) == list(range(1, 41))
    assert {host for path in Path().glob("run*/out") for host in path.read_text().split()} == {"node1", "node2"}
