"""Jobs typed into a real shell on a terminal."""

import os
import termios

import pytest
from launch_support import everywhere, open_terminal, resize, state_of
from support import await_processes, await_true, named, need_program, read_until, run, start

PROMPT = "ready> "


class Shell:
    def __init__(self):
        self.terminal, theirs = open_terminal()
        self.keeper = theirs  # or the terminal would hang up before the shell has opened it
        start(f"PS1='{PROMPT}' TERM=dumb exec bash --norc --noediting -i <>{os.ttyname(theirs)} >&0 2>&0")
        self.expect(PROMPT)

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def expect(self, text, count=1):
        return read_until(self.terminal, text, count)

    def status(self):
        self.type("echo status=$?=\n")
        return int(self.expect("=\r\n" + PROMPT).rsplit("=", 2)[-2])

    def await_raw(self):
        await_true(lambda: not termios.tcgetattr(self.terminal)[3] & termios.ICANON)


@pytest.fixture
def shell():
    shell = Shell()
    yield shell
    os.close(shell.terminal)
    os.close(shell.keeper)


@everywhere
def test_ranks_see_a_terminal_only_where_mpiexec_has_one(shell, mpiexec):
    seen = "sh -c 'for n in 0 1 2; do [ -t $n ] && s=${s}T || s=${s}-; done; echo $s >&2'"
    assert run(f"{mpiexec} -n 2 {seen}").err == "---\n---\n"
    shell.type(f"{mpiexec} -n 2 {seen}\n")
    assert shell.expect(PROMPT).count("-TT\r\n") == 2
    shell.type(f"{mpiexec} -n 2 {seen} | cat\n")
    assert shell.expect(PROMPT).count("--T\r\n") == 2


@everywhere
def test_lines_show_as_they_are_printed_and_ctrl_c_ends_the_script(shell, mpiexec):
    shell.type(f"for i in 1 2; do {mpiexec} -n 2 perl -e 'print 6 * 7, qq(\\n); sleep 99'; done\n")
    shell.expect("42\r\n", 2)
    shell.type("\x03")
    shell.expect(PROMPT)
    assert shell.status() == 130 and not named("perl")


@everywhere
def test_typed_lines_reach_rank_0(shell, mpiexec):
    shell.type(f"{mpiexec} -l -n 2 tr a-z A-Z\n")
    shell.type("hello\n\x04")
    assert "[0] HELLO\r\n" in shell.expect(PROMPT)


def test_a_background_job_leaves_the_terminal_alone_until_it_is_brought_forward(shell):
    shell.type("stty tostop; $L -n 2 sh -c 'echo $((6 * 7)); exec tr a-z A-Z' &\n")
    shell.expect("42\r\n", 2)
    shell.type("echo for the $((1 + 1))nd reader\n")
    shell.expect("2nd reader")
    assert state_of(named("mpiexec.iolaus")[0]) != "T"
    shell.type("fg\n")
    await_true(lambda: os.tcgetpgrp(shell.terminal) == named("mpiexec.iolaus")[0])
    shell.type("hello\n\x04")
    shell.expect("HELLO")


@everywhere
@pytest.mark.parametrize("ranks", [1, 2])
def test_ctrl_z_stops_the_ranks_and_fg_resumes_them(shell, mpiexec, ranks):
    shell.type(f"{mpiexec} -n {ranks} sleep 99\n")
    pids = await_processes("sleep", ranks)
    if ranks == 1:
        shell.await_raw()
    shell.type("\x1a")
    shell.expect("Stopped")
    await_true(lambda: all(state_of(pid) == "T" for pid in pids))
    shell.type("fg\n")
    await_true(lambda: all(state_of(pid) == "S" for pid in pids))


@everywhere
def test_one_rank_is_interactive(shell, mpiexec):
    modes = termios.tcgetattr(shell.terminal)
    shell.type(f"{mpiexec} -n 1 /usr/bin/python3 -q\n")
    shell.expect(">>> ")
    shell.await_raw()
    shell.type("import os, time; print(6 * 7); time.sleep(99)\r")
    shell.expect("42\r\n")
    shell.type("\x03")
    shell.expect("KeyboardInterrupt")
    resize(shell.terminal, 50, 132)
    shell.type("while os.get_terminal_size().columns == 80: time.sleep(.01)\r\ros.get_terminal_size()\r")
    shell.expect("columns=132, lines=50")
    shell.type("exit(3)\r")
    shell.expect(PROMPT)
    assert shell.status() == 3
    assert termios.tcgetattr(shell.terminal) == modes


def test_ctrl_c_that_kills_an_interactive_rank_ends_the_script(shell):
    shell.type("bash -c 'for i in 1 2; do $L sleep 99; done'\n")
    await_processes("sleep", 1)
    shell.await_raw()
    shell.type("\x03")
    shell.expect(PROMPT)
    assert shell.status() == 130


def test_gdb_can_interrupt_its_program(shell):
    need_program("gdb")
    shell.type("$L -n 1 gdb -q -nx -ex run --args sleep 99\n")
    (pid,) = await_processes("sleep", 1)
    await_true(lambda: state_of(pid) == "S")
    shell.await_raw()
    shell.type("\x03")
    shell.expect("Program received signal SIGINT")
    shell.type("print 6 * 7\r")
    shell.expect("$1 = 42")


def test_gtool_gives_gdb_the_keys(shell):
    need_program("gdb")
    shell.type("$L -q -n 2 -gtool 'gdb -q -nx:1' true\n")
    shell.expect("(gdb) ")
    shell.await_raw()
    shell.type("\x03")
    shell.expect("Quit")
    shell.type("quit\r")
    shell.expect(PROMPT)
    assert shell.status() == 0


@everywhere
def test_the_rank_that_stdin_names_gets_the_keys_and_ctrl_c(shell, mpiexec):
    need_program("gdb")
    other = "sh -c 'echo other; until [ -e go ]; do sleep .02; done; echo survived'"
    debugged = "gdb -q -nx -iex 'set confirm off' -iex 'set debuginfod enabled off' --args $EMIT mute 99"
    shell.type(f"{mpiexec} --stdin 1 -n 1 {other} : -n 1 {debugged}\n")
    shell.expect("(gdb) ")
    shell.await_raw()
    shell.type("run\r")
    await_processes("emit", 1)
    shell.type("\x03")
    shell.expect("SIGINT")
    shell.type("shell touch go\r")
    shell.expect("survived\r\n")
    shell.type("quit\r")
    shell.expect(PROMPT)
    assert shell.status() == 0
