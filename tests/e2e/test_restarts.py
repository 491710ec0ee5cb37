"""--restarts and --torch."""

import json
import re
import shutil
from pathlib import Path

import pytest
from cluster_support import on_nodes, write_program
from support import TESTS, collect, mpi_probe, need, need_program, read_until, run, start_piped

FORKED = "$L --oversubscribe -launcher fork"
CRASH_FIRST = "[ $IOLAUS_ATTEMPT != 0 ] || kill -SEGV $$"


def test_attempts_follow_until_one_succeeds():
    result = run("$L --restarts 5 sh -c 'echo $IOLAUS_ATTEMPT; [ $IOLAUS_ATTEMPT = 2 ] || kill -SEGV $$'")
    assert (result.status, result.out) == (0, "0\n1\n2\n")
    line = r"attempt (\d) failed with status 139: rank 0 .* SIGSEGV; attempt (\d) runs on \S+(.*)"
    lines = re.findall(line, result.err)
    assert [line[:2] for line in lines] == [("0", "1"), ("1", "2")] and len(result.err.splitlines()) == 2
    assert lines[0][2] == "" and lines[1][2].startswith(" in 0.")


def test_the_last_attempt_gives_the_status_and_its_cause():
    result = run("$L --restarts 1 sh -c 'exit $((5 + IOLAUS_ATTEMPT))'")
    assert result.status == 6 and result.err.endswith("exited with status 6\n"), result


@pytest.mark.parametrize(
    "command, status",
    [
        ("./absent", 127),
        ("--timeout 0.2 $EMIT mute 99", 124),
        ("sh -c 'kill -TERM $(ps -o ppid= -p $PPID); exec $EMIT mute 99'", 143),
        ("echo x >/dev/full", 125),
    ],
)
def test_some_endings_are_final(command, status):
    result = run(f"$L --restarts 3 {command}")
    assert result.status == status and "attempt" not in result.err, result


def test_an_abort_with_code_zero_is_a_success():
    result = run(f"$L --restarts 3 -n 2 {mpi_probe('mpich4')} abort 0")
    assert result.status == 0 and "attempt" not in result.err, result


def test_a_signal_between_attempts_is_final():
    job = start_piped("exec $L --restarts 9 false")
    read_until(job.stderr, "attempt 3 runs")
    job.terminate()
    assert collect(job).status == 143


def test_no_process_of_one_attempt_meets_the_next():
    write_program(
        "rank",
        """[ $IOLAUS_ATTEMPT = 0 ] || exec flock -n lock echo free
        trap '' TERM; setsid flock lock sh -c 'touch held; exec $EMIT mute 99' &>/dev/null &
        until [ -e held ]; do sleep .02; done; exit 3""",
    )
    assert run("$L --restarts 1 --kill-after 0.3 ./rank").out == "free\n"


def test_a_host_that_fails_twice_is_left_out_and_files_are_appended_to():
    write_program("rank", "echo $IOLAUS_ATTEMPT $PMI_HOSTNAME; [ $PMI_HOSTNAME != b ]")
    Path("out").mkdir()
    Path("out/1.out").write_text("an earlier job\n")
    result = run(f"{FORKED} --restarts 5 -hosts a,b,c -n 2 --output-dir out ./rank")
    assert result.status == 0, result
    assert Path("out/1.out").read_text() == "0 b\n1 b\n2 c\n"


def test_without_a_spare_the_failing_host_stays():
    result = run(f"{FORKED} --restarts 2 -hosts a,b sh -c '[ $PMI_HOSTNAME = a -o $IOLAUS_ATTEMPT = 2 ]'")
    assert result.status == 0 and "attempt 2 runs on a,b" in result.err, result


@pytest.mark.parametrize("place", ["$L", f"{FORKED} -hosts other"])
def test_a_file_on_stdin_is_read_again(place):
    Path("input").write_text("shell\nfirst\nsecond\n")
    result = run(f"(read -r; {place} --restarts 1 sh -c 'cat; {CRASH_FIRST}') <input")
    assert result.out == "first\nsecond\n" * 2


def test_a_pipe_on_stdin_goes_on_and_that_is_said():
    result = run(f"printf 'a\\nb\\n' | $L --restarts 1 sh -c 'read -r line; echo $line; {CRASH_FIRST}'")
    assert result.out == "a\nb\n" and "stdin" in result.err, result


@pytest.mark.parametrize("library", ["mpich5", "ompi4", "ompi5"])
def test_mpi_starts_again_after_a_crash(library):
    probe = mpi_probe(library)
    write_program("rank", f"[ $IOLAUS_ATTEMPT = 0 ] && exec {probe} signal 11; exec {probe} ring")
    assert run("$L --restarts 1 -n 2 ./rank").figure("size") == 2


def test_the_report_covers_every_attempt():
    result = run(f"$L --restarts 1 --report --report-json report.json sh -c '{CRASH_FIRST}'")
    report = json.loads(Path("report.json").read_text())
    assert [(rank["attempt"], rank["job"], rank["status"]) for rank in report["ranks"]] == [(0, 0, 139), (1, 0, 0)]
    assert "in 2 attempts" in result.err
    assert "spawned" not in result.err


HOLDS_LOCK = """[ $IOLAUS_ATTEMPT = 0 ] && { touch up$PMI_RANK; exec flock -s lock $EMIT mute 99; }
flock -s lock true; [ $PMI_RANK != 0 ] || flock -w 1 lock true || echo two attempts; hostname"""
QUICKLY = "--restarts 1 --host-timeout 1.5 --kill-after 0.2"


@pytest.mark.parametrize("fault", ["crash", "cut"])
def test_a_spare_replaces_a_lost_host_and_those_below_it_go_on(fault):
    write_program("rank", HOLDS_LOCK)
    result = on_nodes(
        4,
        f"""$L {QUICKLY} --fanout 1 -hosts 'node[1-4]' -n 3 ./rank >out & job=$!
        await '[ -e up0 -a -e up1 -a -e up2 ]'; cluster {fault} node2; wait $job && sort out""",
    )
    assert (result.status, result.out) == (0, "node1\nnode3\nnode4\n"), result


def test_a_spare_replaces_a_lost_slurm_node():
    write_program("rank", HOLDS_LOCK)
    result = on_nodes(
        3,
        f"""salloc -Q --no-kill -N3 $L {QUICKLY} -ppn 1 -n 2 ./rank >out & job=$!
        await '[ -e up0 -a -e up1 ]'; cluster crash node2; scontrol update node=node2 state=down reason=test
        wait $job && sort out""",
        "--slurm",
    )
    assert (result.status, result.out) == (0, "node1\nnode3\n"), result


def test_an_unreachable_host_uses_up_no_attempt_and_too_few_slots_are_refused():
    result = on_nodes(
        3,
        f"""cluster crash node2; $L {QUICKLY} -hosts 'node[1-3]' -n 2 sh -c 'echo $IOLAUS_ATTEMPT $(hostname)' | sort
        $L {QUICKLY} -hosts 'node[1-3]' true""",
    )
    assert (result.status, result.out) == (125, "0 node1\n0 node3\n") and "too few slots" in result.err, result


def test_lammps_resumes_after_a_crashed_host_with_the_same_energy():
    need_program("lmp")
    shutil.copy(TESTS / "probes/resume.lammps", ".")
    lammps = "-ppn 1 -n 2 sh -c 'exec lmp -in resume.lammps -log none -var attempt ${IOLAUS_ATTEMPT:-0} -var pause $0'"
    result = on_nodes(
        3,
        f"""$L -hosts node1,node2 {lammps} 0 | grep '^energy'; rm checkpoint paused
        $L {QUICKLY} -hosts 'node[1-3]' {lammps} 1 >out & job=$!
        await '[ -e paused ]'; cluster crash node2; wait $job && grep '^energy\\|^resumed' out""",
    )
    undisturbed, resumed, final = result.out.splitlines()
    assert resumed == "resumed" and float(final.split()[1]) == pytest.approx(float(undisturbed.split()[1]), rel=1e-9)


def test_torch_variables():
    names = "RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE GROUP_RANK GROUP_WORLD_SIZE TORCHELASTIC_RESTART_COUNT"
    result = run(f"{FORKED} --torch -hosts b:2,localhost:1 sh -c 'echo $(printenv {names})'")
    assert result.sorted_lines() == ["0 3 0 2 0 2 0", "1 3 1 2 0 2 0", "2 3 0 1 1 2 0"]


def test_torch_keeps_the_users_values_and_shares_the_cpus():
    show = "printenv MASTER_ADDR MASTER_PORT OMP_NUM_THREADS"
    assert run(f"MASTER_ADDR=x MASTER_PORT=1 OMP_NUM_THREADS=1 $L --torch {show}").out == "x\n1\n1\n"
    assert run("taskset -c 0,1 $L --torch printenv OMP_NUM_THREADS").out == "2\n"
    assert run("taskset -c 0,1 $L --torch -n 2 printenv OMP_NUM_THREADS").out == "1\n1\n"


@pytest.mark.parametrize("library", ["ompi4", "ompi5"])
def test_torch_does_not_mislead_open_mpi(library):
    assert run(f"$L --torch -n 2 {mpi_probe(library)} ring").figure("size") == 2


def test_pytorch_trains_on_two_hosts_through_a_killed_rank():
    need(list(Path("/usr/lib/python3/dist-packages").glob("torch")), "PyTorch is not installed")
    train = f"env GLOO_SOCKET_IFNAME=eth0 /usr/bin/python3 {TESTS}/probes/train.py"
    result = on_nodes(2, f"$L --torch --restarts 1 -hosts node2,node1 {train}")
    assert result.status == 0 and "rank 1 on node1 was killed by SIGKILL" in result.err, result
    assert result.out.splitlines() == ["from step 0", "from step 20", "weight 3.00"]


TRACEBACK = r"""sh -c '[ $PMI_RANK = 1 ] || exec $EMIT mute 99
    seq 30 >&2; printf "bar 1\rbar 2\ncause\033" >&2; kill -SEGV $$'"""


@pytest.mark.parametrize("redirect", ["", "2>&1"])
def test_the_closing_message_repeats_the_failed_ranks_last_lines(redirect):
    result = run(f"{FORKED} -hosts a,b {TRACEBACK} {redirect}")
    lines = (result.out + result.err).splitlines()
    wanted = [*map(str, range(23, 31)), "bar 2", "cause\\x1b"]
    assert lines[-11:] == ["mpiexec: the last lines of rank 1 were:", *(f"mpiexec:     {line}" for line in wanted)]


def test_a_lone_ranks_lines_are_not_repeated():
    assert run("$L sh -c 'echo cause >&2; kill -SEGV $$'").err.count("cause") == 1
