"""What a rank starts with."""

from pathlib import Path

from launch_support import everywhere
from support import PREFIX, run


@everywhere
def test_ranks_get_hydras_variables_and_no_other_jobs(mpiexec):
    stale = "PMI_RANK=9 PMI_JOBID=x PMIX_DSTORE=x PMIX_MCA_gds=hash"
    result = run(f"{stale} {mpiexec} -genv PMI_SIZE 9 -ppn 2 -n 1 true : -n 1 env")
    found = dict(line.split("=", 1) for line in result.out.splitlines() if "=" in line)
    wanted = {"PMI_RANK": "1", "PMI_SIZE": "2", "MPI_LOCALRANKID": "1", "MPI_LOCALNRANKS": "2", "PMIX_MCA_gds": "hash"}
    assert wanted.items() <= found.items() and not {"PMI_JOBID", "PMIX_DSTORE"} & found.keys()


@everywhere
def test_ranks_get_the_users_descriptors_and_none_of_ours(mpiexec):
    result = run(f"{mpiexec} -n 2 true : -n 1 sh -c 'ls /proc/$$/fd; echo $PMI_FD; echo x >&3' 3>a 77>b")
    assert result.out.split() == ["0", "1", "2", "3", "4", "77", "4"] and Path("a").read_text() == "x\n"


def test_the_proxy_raises_only_its_own_limit():
    result = run("ulimit -Sn 64; $L --oversubscribe -n 100 sh -c 'ulimit -Sn'")
    assert result.out.split() == ["64"] * 100


def test_a_hard_limit_that_is_too_low_starts_no_rank():
    result = run("ulimit -n 100; $L --oversubscribe -n 100 touch ran")
    assert result.status == 125 and "ulimit -Hn" in result.err and not Path("ran").exists()


@everywhere
def test_ranks_lead_groups_in_our_session_with_no_signal_blocked(mpiexec):
    result = run(f"echo $$; env --block-signal=USR1 {mpiexec} -n 1 cat /proc/self/stat; true")
    session, pid, *fields = result.out.split()
    assert (fields[3], fields[4], fields[30]) == (pid, session, "0")


def test_the_program_is_found_as_the_rank_would():
    Path("d").mkdir()
    Path("d/tool").write_text("echo $0 in $PWD")  # with no #! line, it is the shell's
    Path("d/tool").chmod(0o755)
    assert run("$L -wdir d ./tool").out.endswith(f"/tool in {Path.cwd()}/d\n")
    assert run("$L -genv PATH $PWD/d tool").status == 0
    result = run("cd d; $L tool")
    assert result.status == 127 and "try ./tool" in result.err


def test_a_program_that_fails_only_when_executed_gets_one_line():
    for content, status, cause in [(b"#!/nowhere\n", 127, "interpreter was not found"), (b"\0", 126, "format error")]:
        Path("app").write_bytes(content)
        Path("app").chmod(0o755)
        result = run("$L -n 2 ./app")
        assert result.status == status and cause in result.err and result.err.count("\n") == 1


@everywhere
def test_nice_and_umask_reach_the_ranks(mpiexec):
    result = run(f"nice; umask 027; {mpiexec} --nice 3 -n 1 sh -c 'nice; umask'")
    ours, theirs, mask = result.out.split()
    assert (int(theirs), mask) == (min(int(ours) + 3, 19), "0027")


@everywhere
def test_verbose_traces_go_to_stderr(mpiexec):
    result = run(f"{mpiexec} -v -n 1 echo hello")
    assert result.out == "hello\n" and "rank 0 exited with status 0" in result.err


def test_a_missing_proxy_is_our_failure():
    result = run(f"cp '{PREFIX}/bin/mpiexec.iolaus' .; ./mpiexec.iolaus true")
    assert result.status == 125 and "iolaus-proxy" in result.err
    result = run("./mpiexec.iolaus --version")
    assert (result.status, result.err) == (0, "") and "Iolaus" in result.out, result
