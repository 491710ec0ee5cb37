"""Hosts that other users share: planted links, squatted socket names, and names that hold control characters."""

import contextlib
import json
import os
import re
import resource
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from insight_support import own_network
from support import collect, need, read_until, run, start_piped

NOBODY = 65534
HOSTILE_NAME = b"a\x1b[31m\xc2\x9b\x9b\r\nb"
CONTROLS = re.compile(rb"[\x00-\x09\x0b-\x1f\x7f-\xff]")


def test_a_link_made_during_the_job_is_replaced_and_not_followed():
    Path("precious").write_text("keep")
    assert run("$L --report-json report.json ln -s precious report.json").status == 0
    assert Path("precious").read_text() == "keep" and "ranks" in json.loads(Path("report.json").read_text())


def test_a_link_that_is_redirected_during_the_job_keeps_its_first_target():
    Path("precious").write_text("keep")
    os.symlink("first", "report.json")
    assert run("$L --report-json report.json ln -sf precious report.json").status == 0
    assert Path("precious").read_text() == "keep" and "ranks" in json.loads(Path("first").read_text())


@pytest.mark.parametrize(
    ("before", "during"),
    [("true", "rmdir out; ln -s private out"), ("mkfifo out/report", "ln -sf ../private/report out/report")],
)
def test_a_directory_or_fifo_that_becomes_a_link_is_refused(before, during):
    result = run(
        f"mkdir out private; echo keep >private/report; {before}; $L --report-json out/report sh -c '{during}'"
    )
    assert result.status == 125 and "during the job" in result.err
    assert Path("private/report").read_text() == "keep\n"


def test_the_job_may_make_the_reports_directory_anew():
    assert run("mkdir out; $L --report-json out/report sh -c 'mv out old; mkdir out'").status == 0
    assert Path("out/report").exists()


@pytest.mark.parametrize("option", ["-outfile-pattern out/%r.out", "--output-dir out"])
def test_output_does_not_follow_another_users_link(option):
    need(os.geteuid() == 0, "giving a link away needs root")
    plant = f"ln -s ../precious link; chown -h {NOBODY} link; mv link out/0.out; echo clobbered"
    result = run(f"mkdir out; echo keep >precious; $L {option} sh -c '{plant}'")
    # The file of --output-dir may still be open under its old name.
    assert result.status == 0 or re.search("out/0.out: .* another user's link", result.err), result
    assert Path("precious").read_text() == "keep\n"


@pytest.mark.parametrize("name", ["out/1.out", "list.log"])
def test_tasks_do_not_follow_another_users_link(name):
    need(os.geteuid() == 0, "giving a link away needs root")
    plant = f"mkdir out; touch precious; ln -s $PWD/precious {name}; chown -h {NOBODY} {name}"
    result = run(f"{plant}; echo echo clobbered >list; $IOLAUS tasks --output-dir out list")
    assert result.status == 125 and re.search(f"{name}: .* another user's link", result.err), result
    assert Path("precious").read_text() == ""


def test_output_follows_the_users_own_link():
    assert run("ln -s elsewhere 0.out; $L -outfile-pattern %r.out echo text").status == 0
    assert Path("elsewhere").read_text() == "text\n"


def raw_output(command):
    environment = {**os.environb, b"NAME": HOSTILE_NAME}
    return subprocess.run(["bash", "-c", f"exec 2>&1; {command}"], env=environment, stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize(
    "command",
    [
        '$L "$NAME"',
        '$L "./$NAME"',
        '$L -wdir "$NAME" true',
        '$L "-$NAME" true',
        '$L -f "$NAME" true',
        '$L --report-json "$NAME/report" true',
        '$IOLAUS "$NAME"',
    ],
)
def test_a_name_in_a_message_stays_on_its_line_without_controls(command):
    output = raw_output(command)
    assert output.count(b"\n") == 1 and b"31m" in output and not CONTROLS.search(output), output


@pytest.mark.parametrize("command", ["ps", "ps --json", "top -n 1 -d 0.1", "stacks"])
def test_the_iolaus_command_shows_no_controls(command):
    shutil.copy("/usr/bin/xargs", HOSTILE_NAME)
    output = raw_output(f'$L "./$NAME" $IOLAUS {command} </dev/null')
    assert b"31m" in output and not CONTROLS.search(output), output


def test_traces_and_reports_show_no_controls():
    shutil.copy("/bin/sleep", HOSTILE_NAME)
    output = raw_output('$L -v --report --report-json /dev/stdout --stacks --timeout 1 "./$NAME" 600')
    assert b"31m" in output and not CONTROLS.search(output), output


@contextlib.contextmanager
def as_nobody():
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


def listen_with_full_backlog(name):
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind("\0" + name)
    server.listen(0)
    client.connect("\0" + name)
    return server, client


def test_squatted_socket_names_are_not_taken_for_jobs():
    with own_network() as isolated:
        need(isolated, "a network namespace needs root")
        job = start_piped("exec $L sh -c 'echo ready; cat'", stdin=subprocess.PIPE)
        read_until(job.stdout, "ready")
        forged_line = "x\n0: 2 0 00010000 0001 01 7 @iolaus/0/77/00"
        with as_nobody():
            names = ["iolaus/0/1/00", f"iolaus/0/{job.pid}/00", f"iolaus/0/{job.pid}/00-00", forged_line]
            squatters = [listen_with_full_backlog(name) for name in names]
        listing = run("$IOLAUS ps --json")
        assert (listing.status, listing.err, len(json.loads(listing.out)["jobs"])) == (0, "", 1)
        assert run("$IOLAUS stacks").status == 0 and collect(job).status == 0
        for server, client in squatters:
            server.close()
            client.close()


def test_squatted_claims_on_every_port_do_not_stop_a_torch_job():
    ports = range(20_000, 32_768)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with own_network() as isolated, contextlib.ExitStack() as squatters:
        need(isolated and most_files > len(ports) + 100, "this needs root, and a descriptor for each port")
        for port in ports:
            squatters.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0iolaus-torch-port/{port}")
        result = run("$L --torch printenv MASTER_PORT")
    assert result.status == 0 and int(result.out) in ports, result
