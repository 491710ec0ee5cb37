"""Standard input."""

import os
from pathlib import Path

import pytest
from launch_support import GATE, everywhere
from support import run


@everywhere
@pytest.mark.parametrize("source", ["<a", "< <(cat a)"])
def test_input_of_any_size_waits_for_its_reader(mpiexec, source):
    Path("a").write_bytes(os.urandom(12 << 20))
    assert run(f"{mpiexec} -n 1 sh -c 'sleep .2; cat' {source} | cmp - a").status == 0


@everywhere
@pytest.mark.parametrize(
    "option, readers", [("", "0"), ("--stdin 2", "2"), ("--stdin all", "012"), ("--stdin none", "")]
)
def test_the_chosen_ranks_read_and_the_others_see_the_end(mpiexec, option, readers):
    result = run(f"echo in | {mpiexec} {option} -n 3 sh -c 'echo $PMI_RANK$(cat)'")
    assert result.sorted_lines() == [rank + "in" * (rank in readers) for rank in "012"]


@everywhere
def test_readers_that_leave_or_close_do_not_hold_up_the_rest(mpiexec):
    closer = "sh -c 'exec <&-; until [ -e done ]; do sleep .02; done'"
    result = run(f"seq 900000 | {mpiexec} --stdin all -n 1 true : -n 1 {closer} : -n 2 sh -c 'wc -l; touch done'")
    assert (result.status, result.out.split()) == (0, ["900000"] * 2)


@everywhere
def test_a_rank_that_never_reads_does_not_keep_a_short_input_from_the_others(mpiexec):
    result = run(f"echo in | {mpiexec} --stdin all -n 1 sh -c 'cat; touch go' : -n 1 sh -c '{GATE}'")
    assert (result.status, result.out) == (0, "in\n")


@everywhere
def test_unread_input_is_left_for_the_next_command(mpiexec):
    loop = f"while read i; do {mpiexec} -n 1 echo $i; done"
    assert run(f"seq 3 | {loop}").out == "1\n2\n3\n"
    assert run(f"seq 3 >a; {loop} <a").out == "1\n2\n3\n"


@everywhere
def test_partly_read_input_goes_on_where_the_rank_stopped(mpiexec):
    commands = f"{{ {mpiexec} -n 1 sh -c 'read x; echo got $x'; cat; }}"
    assert run(f"seq 3 | {commands}").out == "got 1\n2\n3\n"
    assert run(f"seq 3 >a; {commands} <a").out == "got 1\n2\n3\n"


@everywhere
def test_a_nonblocking_stdin_keeps_its_flag(mpiexec):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.write(writer, b"x\n")
    os.close(writer)
    assert run(f"{mpiexec} --stdin all -n 2 cat", stdin=reader).out == "x\nx\n"
    assert not os.get_blocking(reader)
    os.close(reader)


def test_input_that_cannot_be_read_is_a_failure():
    result = run("$L --stdin all -n 2 cat <.")
    assert result.status == 125 and "cannot read stdin: Is a directory" in result.err
