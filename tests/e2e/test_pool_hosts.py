"""iolaus pool on the namespace cluster, and the warning that recommends it."""

from collections import Counter
from pathlib import Path

from cluster_support import FUNCTIONS, on_nodes, text_of
from test_schedulers import in_pbs_job

# Each of COUNT ranks waits for all the others, so they must run at the same time.
TOGETHER = "touch up.$(hostname).$$; until [ $(ls up.* | wc -l) -ge $1 ]; do sleep .02; done; hostname\n"


def write(name, text):
    Path(name).write_text(FUNCTIONS + text)


def test_jobs_start_from_any_host_with_no_new_login_or_port():
    # PMIx listens on loopback, as in any job.
    write("ports", "hostname; ss -Htlnp | grep iolaus | grep -v 127.0.0.1; true")
    write("job", "mpiexec -hosts node1 mpiexec -hosts node2 bash ports; ssh node2 $IOLAUS ps | grep -c ^pool")
    result = on_nodes(2, "$IOLAUS pool -hosts node1:1,node2:1 bash job; grep -c Accepted /run/cluster/node1.log")
    assert result.out.split() == ["node2", "1", "1"], result


def test_a_slurm_allocation_is_shared_through_one_step():
    write("together", TOGETHER)
    write("job", "for n in 1 2 1; do mpiexec -n $n sh together 4 & done; wait; mpiexec -n 4 printenv SLURM_STEP_ID")
    sbatch = "sbatch -W -Q -N2 -n4 -o out --wrap '$IOLAUS pool bash job'; cat out"
    result = on_nodes(2, sbatch, "--slurm --cpus 2")
    assert Counter(result.out.split()) == {"node1": 2, "node2": 2, "0": 4}, result


def test_scancel_reaches_each_rank_once():
    # Slurm signals one process after another, so a rank must not end just because its child has.
    write("saver", "trap 'trap - TERM; sleep 1.5; echo saved; exit' TERM; while :; do $EMIT mute 99 & wait; done")
    write("job", "trap : TERM; mpiexec -n 3 bash saver & mpiexec -n 1 bash saver & until wait; do :; done")
    script = """id=$(sbatch --parsable -N2 -n4 -o out --wrap 'exec $IOLAUS pool bash job'); await_count emit 4
        scancel $id; await '[ -z "$(squeue -h)" ]'; await_nothing_left"""
    result = on_nodes(2, script, "--slurm --cpus 2")
    assert text_of("out").count("saved") == 4, (result, text_of("out"))


def test_under_pbs_the_node_file_means_the_whole_pool():
    """PBS is a stand-in for its TM library, as in test_schedulers.py."""
    write("together", TOGETHER)
    write("job", "for i in 1 2; do mpiexec -f $PBS_NODEFILE -n 1 sh together 2 & done; wait")
    result = in_pbs_job(1, "head node1", "$IOLAUS pool bash job")
    assert (result.sorted_lines(), result.err) == (["head", "node1"], ""), result


def test_a_lost_host_costs_only_its_jobs():
    write(
        "job",
        """mpiexec -hosts node1 $EMIT mute 99 & lost=$!
        mpiexec -hosts node2 sh -c 'touch up; until [ -e go ]; do sleep .02; done; echo spared' &
        await_count emit 1; await '[ -e up ]'; cluster crash node1; wait $lost; echo $?
        touch go; wait; mpiexec hostname""",
    )
    result = on_nodes(2, "$IOLAUS pool --host-timeout 2 -hosts node1:1,node2:1 bash job")
    assert (result.status, result.out.split()) == (0, ["125", "spared", "node2"]), result
    assert "iolaus: lost node1" in result.err and "mpiexec: lost node1" in result.err, result


def test_hosts_below_a_lost_one_serve_again():
    write("job", "cluster crash node1; await '$IOLAUS ps | grep -q lost'; mpiexec -n 1 hostname")
    result = on_nodes(2, "$IOLAUS pool --host-timeout 2 --fanout 1 -hosts node1:1,node2:1 bash job")
    assert (result.status, result.out) == (0, "node2\n"), result


def test_jobs_that_crowd_one_host_of_an_allocation_are_warned_once():
    write(
        "job",
        """wait_for() { $L -n 1 sh -c "until $1; do sleep .02; done" 2>>err; }
        $L -n 2 sleep .2; $L -n 4 sleep .2
        for i in 1 2 3 4 5; do wait_for '[ -s err ]' & done; wait""",
    )
    result = on_nodes(2, "sbatch -W -Q -N2 -n4 -o out --wrap 'bash job'; cat out", "--slurm --cpus 2")
    assert result.out == "" and text_of("err").count("iolaus pool") == 1 and "none on node2" in text_of("err"), result
