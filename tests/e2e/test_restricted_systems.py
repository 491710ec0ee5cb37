"""Old kernels, containers' seccomp profiles, hidepid and Yama."""

import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from insight_support import stuck
from support import PREFIX, build, mpi_probe, need, need_program, read_until, run, start_piped

either_error = pytest.mark.parametrize("error", ["ENOSYS", "EPERM"])


def in_container(error):
    return f"{build('old_container.c', 'old_container')} {error} $L --oversubscribe"


@either_error
def test_ranks_start_with_only_their_own_descriptors(error):
    result = run(f"{in_container(error)} -n 3 sh -c 'echo $(ls /proc/$$/fd | grep -cvx [0-7])' 7</dev/null")
    native = run("$L --oversubscribe -n 3 sh -c 'echo $(ls /proc/$$/fd | grep -cvx [0-7])' 7</dev/null")
    assert (result.status, result.out, result.err) == (0, native.out, "")
    assert len(result.sorted_lines()) == 3 and len(set(result.sorted_lines())) == 1


@either_error
def test_proxies_start_and_output_reaches_a_file(error):
    result = run(f"{in_container(error)} -launcher fork -hosts a,b --report-json report.json echo ran >out")
    assert (result.status, result.err, Path("out").read_text()) == (0, "", "ran\nran\n")
    assert len(json.loads(Path("report.json").read_text())["ranks"]) == 2


@either_error
def test_a_program_that_cannot_run_is_still_refused(error):
    Path("text").touch()
    assert [run(f"{in_container(error)} {name}").status for name in ("./text", "./missing")] == [126, 127]


@either_error
def test_membind_names_the_capability_that_it_needs(error):
    result = run(f"{in_container(error)} -bind-to core -membind bind true")
    assert result.status == 125 and "SYS_NICE" in result.err


@pytest.mark.parametrize("library", ["mpich4", "ompi4"])
def test_mpi_programs_run(library):
    assert run(f"{in_container('ENOSYS')} -n 2 {mpi_probe(library)} ring").figure("size") == 2


def test_stacks_are_shown():
    job = start_piped(f"exec {in_container('ENOSYS')} {stuck('thread')}")
    read_until(job.stdout, "ready")
    assert "await_input" in run(f"$IOLAUS stacks {job.pid}").out


def test_ranks_let_their_siblings_attach_under_yama():
    need_program("strace")
    result = run("ASAN_OPTIONS=detect_leaks=0 strace -f -qq -e trace=prctl -o calls $L sh -c 'echo $PPID'")
    assert f"prctl(PR_SET_PTRACER, {int(result.out)}" in Path("calls").read_text()


def run_under_hidepid(script, more_options=""):
    """Runs as an ordinary user in a PID namespace. ./unreadable is a sleep that its own user cannot see in /proc."""
    need(os.geteuid() == 0, "mounting /proc needs root")
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        for part in ("bin", "lib"):
            shutil.copytree(PREFIX / part, f"{directory}/{part}", symlinks=True)
        shutil.copy("/bin/sleep", f"{directory}/unreadable")
        os.chmod(f"{directory}/unreadable", 0o711)
        os.chmod(directory, 0o777)
        as_user = f"setpriv --reuid 65534 --regid 65534 --clear-groups bash -c {shlex.quote(script)}"
        inside = f"mount -t proc -o hidepid=2{more_options} proc /proc && HOME={directory} {as_user}"
        return run(f"unshare --pid --fork --mount --propagation private sh -c {shlex.quote(inside)}", cwd=directory)


def test_a_process_that_hidepid_hides_is_ended_with_its_job():
    rank = "setsid ./unreadable 600 >&- 2>&- & echo $! >pid; while [ -e /proc/$! ]; do sleep .01; done; kill -9 $$"
    result = run_under_hidepid(f"bin/mpiexec sh -c '{rank}'; echo $?; kill -0 $(cat pid) || echo gone")
    assert result.out == "137\ngone\n"


def test_a_pmi_port_recognises_its_user_under_hidepid():
    rank = "exec 3<>/dev/tcp/${PMI_PORT/://}; echo cmd=initack pmiid=0 >&3; head -n 1 <&3"
    assert run_under_hidepid(f"bin/mpiexec -pmi-port bash -c '{rank}'").out.startswith("cmd=initack")


@pytest.mark.parametrize("more_options", ["", ",subset=pid"])
def test_jobs_are_found_under_hidepid(more_options):
    result = run_under_hidepid("bin/mpiexec bin/iolaus ps --json", more_options)
    assert len(json.loads(result.out)["jobs"]) == 1
