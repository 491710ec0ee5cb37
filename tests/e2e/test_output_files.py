"""Output that goes to files, or nowhere."""

from pathlib import Path

from launch_support import GATE, assert_whole_lines, everywhere
from support import await_true, finish, need_program, run, start

BOTH = "sh -c 'echo out$PMI_RANK; echo err$PMI_RANK >&2'"


def contents(pattern):
    return {str(path): path.read_text() for path in Path().glob(pattern)}


@everywhere
def test_output_dir_gets_two_fresh_files_a_rank(mpiexec):
    result = run(f"{mpiexec} --output-dir 'a b/100%' -n 2 {BOTH}")
    assert (result.status, result.out, result.err) == (0, "", "")
    assert contents("a b/100%/*") == {f"a b/100%/{n}.{kind}": f"{kind}{n}\n" for n in "01" for kind in ("out", "err")}
    assert run(f"{mpiexec} --output-dir 'a b/100%' -n 2 true").status == 0
    assert set(contents("a b/100%/*").values()) == {""}


@everywhere
def test_a_write_error_ends_the_job_and_names_the_file(mpiexec):
    result = run(f"mkdir d; ln -s /dev/full d/1.out; {mpiexec} --output-dir d -n 2 sh -c 'echo x; sleep 99'")
    assert result.status == 125 and "d/1.out" in result.err and "No space left" in result.err
    result = run(f"{mpiexec} -outfile-pattern nowhere/%r -n 1 echo x")
    assert result.status == 125 and "nowhere/0: No such file" in result.err


def test_a_relative_directory_is_found_from_mpiexecs_on_every_host():
    Path("ssh").write_text('#!/bin/sh\nuntil [ "$1" = far ]; do shift; done; shift; cd /; exec sh -c "$*"\n')
    assert run("chmod +x ssh; $L -launcher-exec ./ssh -hosts far --output-dir d echo x").status == 0
    assert Path("d/0.out").read_text() == "x\n"


def test_an_impossible_directory_starts_no_rank():
    result = run("touch d; $L --output-dir d touch ran")
    assert result.status == 125 and "Not a directory" in result.err and not Path("ran").exists()


@everywhere
def test_patterns_name_truncate_and_share_files(mpiexec):
    Path("o.1").write_text("an older and longer text\n")
    assert run(f"{mpiexec} -n 2 -outfile-pattern o.%r -errfile-pattern e -prepend-pattern %r: {BOTH}").status == 0
    assert contents("o.*") == {"o.0": "0:out0\n", "o.1": "1:out1\n"}
    assert sorted(Path("e").read_text().split()) == ["0:err0", "1:err1"]
    assert run(f"{mpiexec} -n 4 -outfile all -errfile silent $EMIT lines 9000").status == 0
    assert_whole_lines(Path("all").read_text(), 36000)
    assert not Path("silent").exists()


def test_thousands_of_files_need_few_descriptors():
    result = run(f"ulimit -n 3300; $L --oversubscribe -n 1000 -outfile o.%r -errfile e.%r {BOTH}")
    assert result.status == 0
    assert contents("[oe].*") == {f"{kind[0]}.{n}": f"{kind}{n}\n" for n in range(1000) for kind in ("out", "err")}


@everywhere
def test_output_from_keeps_one_rank(mpiexec):
    result = run(f"{mpiexec} -n 3 -output-from 1 {BOTH}")
    assert (result.out, result.err) == ("out1\n", "err1\n")


@everywhere
def test_output_for_the_null_device_is_not_forwarded(mpiexec):
    result = run(f"{mpiexec} -n 2 sh -c 'readlink /proc/$$/fd/1 | cat >&2' >/dev/null")
    assert result.err == "/dev/null\n" * 2


def test_short_lines_reach_a_file_in_few_writes():
    need_program("strace")
    traced = "ASAN_OPTIONS=detect_leaks=0 strace -f -qq -P $PWD/log -e trace=write -o calls"
    assert run(f"touch log; {traced} $L $EMIT drip 1 >log").status == 0
    assert Path("calls").read_text().count("write(") <= 20 < Path("log").read_text().count("\n")


def test_gathered_lines_appear_while_the_job_runs_and_survive_its_end():
    job = start(f"exec $L sh -c 'echo a; sleep .02; echo b; {GATE}; echo c; sleep .02; echo d; kill -9 $$' >log")
    await_true(lambda: Path("log").exists() and Path("log").read_text() == "a\nb\n")
    Path("go").touch()
    assert finish(job) == 137
    assert Path("log").read_text().startswith("a\nb\nc\nd\n")
