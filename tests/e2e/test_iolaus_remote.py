"""The iolaus command inside a rank, on a job's other hosts, from a login host, and as root."""

import json
import os
import re
import shutil
import subprocess
import tempfile

import pytest
from cluster_support import on_nodes, text_of, write_program
from insight_support import own_network, stuck
from support import PREFIX, need, read_until, run, start_piped

UP = "sh -c 'touch up$PMI_RANK; exec sleep 600'"


@pytest.fixture
def no_other_jobs():
    with own_network() as isolated:
        need(isolated, "a network namespace needs root")
        yield


def test_inside_a_rank_the_innermost_job_is_meant():
    result = run("$L $L sh -c '$IOLAUS ps --json; true'")
    [job] = json.loads(result.out)["jobs"]
    assert job["command"].startswith("sh ")


def test_a_rank_on_another_host_sees_its_whole_job():
    script = f"""
        $L -hosts node1,node2 {UP} & await '[ -e up0 -a -e up1 ]'
        $L -hosts node1,node2 -n 1 sleep 600 : -n 1 sh -c '$IOLAUS ps --json >own; kill $$'"""
    on_nodes(2, script)
    [job] = json.loads(text_of("own"))["jobs"]
    assert [rank["host"] for rank in job["ranks"]] == ["node1", "node2"] and "sleep 600 :" in job["command"]


def test_every_command_works_on_another_host_and_opens_no_port():
    script = f"""
        $L --wait=yield -hosts node1,node2 {UP} & job=$!; await '[ -e up0 -a -e up1 ]'
        for command in ps 'top -n 1 -d 0.1' stacks 'wait sleep' "ps $job"; do
            cluster on node2 $IOLAUS $command >>out; echo $?
        done
        cluster on node2 ss -Htlnp | grep -v 127.0.0.1 | grep -c iolaus"""
    assert on_nodes(2, script).out.split() == ["0"] * 6
    assert text_of("out").count("2 ranks on 2 hosts") == 3 and "ranks 0-1 on node[1-2], in sleep" in text_of("out")


def test_a_job_with_several_proxies_on_this_host_is_one_job(no_other_jobs):
    job = start_piped("exec $L --oversubscribe -launcher fork -hosts a,b sh -c 'echo ready; exec sleep 600'")
    read_until(job.stdout, "ready", 2)
    assert [found["pid"] for found in json.loads(run("$IOLAUS ps --json").out)["jobs"]] == [job.pid]


def test_root_looks_at_another_users_job(no_other_jobs):
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        for part in ("bin", "lib"):
            shutil.copytree(PREFIX / part, f"{directory}/{part}", symlinks=True)
        shutil.copy(stuck("").strip(), f"{directory}/stuck")
        os.chmod(directory, 0o755)
        nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups"
        command = f"HOME={directory} exec {nobody} bin/mpiexec ./stuck thread"
        job = start_piped(command, cwd=directory, stdin=subprocess.PIPE)
        read_until(job.stdout, "ready")
        assert run("$IOLAUS ps").out.startswith(f"job {job.pid} of nobody: 1 rank")
        assert "await_input" in run("$IOLAUS stacks").out


def test_batch_job_reaches_a_slurm_job_whose_cpus_are_all_taken_without_ssh():
    write_program("job", f"exec $L {UP}")
    script = """
        rm ~/.ssh/id_*; id=$(sbatch --parsable -N2 -n2 --array 7-8%1 job); await '[ -e up0 -a -e up1 ]'
        $IOLAUS ps --batch-job ${id}_7 >ps; $IOLAUS top -n 1 -d 0.1 --batch-job ${id}_7 >top
        echo q | script -qec "$IOLAUS top --batch-job ${id}_7" /dev/null >screen; echo $?
        $IOLAUS ps --batch-job ${id}_8; echo $?; $IOLAUS ps --batch-job 999; echo $?"""
    result = on_nodes(2, script, "--slurm --cpus 1")
    assert result.out.split() == ["0", "125", "125"], result
    assert "is pending, not running" in result.err and "cannot find a running batch job 999" in result.err
    assert all(re.search(r"0  node1 .*\n +1  node2 ", text_of(view)) for view in ("ps", "top"))
    assert "\33[?1049h" in text_of("screen")


def test_batch_job_reaches_an_allocation_whose_mpiexec_is_on_another_login_host():
    script = f"""
        salloc -Q -w node1,node2 $L {UP} & await '[ -e up0 -a -e up1 ]'
        cluster on node3 $IOLAUS ps --batch-job $(squeue -ho %A)"""
    assert "2 ranks on 2 hosts" in on_nodes(3, script, "--slurm").out


def test_host_and_a_pbs_batch_job_are_reached_by_ssh():
    # No package offers PBS, so this stands in for its qstat.
    listing = r"Job Id: 17.server\n    job_state = R\n    exec_host = no\n\tde2/0*2+node1/0\n    queue = workq\n"
    write_program("bin/qstat", f"printf '{listing}'")
    script = f"""
        cluster on node2 env PBS_JOBID=17.server $L -rmk user {UP} & await '[ -e up0 ]'; rm up0
        cluster on node2 $L -n 2 {UP} & await '[ -e up0 -a -e up1 ]'
        $IOLAUS ps --host node2 | grep -c ^job; PATH=$PWD/bin:$PATH $IOLAUS ps --batch-job 17.server | grep ^job
        $IOLAUS stacks --host node1; echo $?"""
    result = on_nodes(2, script)
    assert re.fullmatch(r"2\njob \d+: 1 rank .*\n125\n", result.out), result
    assert "you have no job on node1" in result.err


@pytest.mark.parametrize("options", ["--host=-v", "--host ''", "--batch-job x", "--batch-job=-1"])
def test_a_word_that_is_no_host_or_id_is_refused(options):
    result = run(f"$IOLAUS ps {options}")
    assert result.status == 125 and "not" in result.err
