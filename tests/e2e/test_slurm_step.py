"""What ranks get from the step that srun starts, under real Slurm."""

import pytest
from cluster_support import on_nodes, text_of, write_program
from support import mpi_probe

STEP = "sh -c 'echo $PMI_RANK $(hostname) ${SLURM_STEP_ID-none}'"


def on_slurm(count, script, options=""):
    """`batch OPTIONS...` runs ./job, and returns when its output is in ./out."""
    functions = """
    rm ~/.ssh/id_*; mkfifo ended; export IOLAUS_OVERSUBSCRIBE=allow
    batch() { sbatch -Q -o out "$@" --wrap './job; echo >ended' && cat ended >/dev/null; }
    """
    return on_nodes(count, functions + script, f"--slurm {options}")


def test_the_launch_hosts_ranks_are_in_the_step_unless_they_are_alone():
    write_program(
        "job",
        f"""
        $L -ppn 1 {STEP} | sort
        $L -n 2 {STEP} | sort
        $L -hosts node2,localhost {STEP} | sort
        echo typed | $L -ppn 1 cat
        $L -print-rank-map true
        $L --oversubscribe -n 2 {mpi_probe("mpich5")} spawn >spawned""",
    )
    on_slurm(2, "batch -N2 --ntasks-per-node=2")
    assert text_of("out").splitlines() == [
        *("0 node1 0", "1 node2 0"),
        *("0 node1 none", "1 node1 none"),
        *("0 node2 1", "1 node1 1"),
        "typed",
        *("(node1:0,1)", "(node2:2,3)"),
    ]
    assert "children 3\n" in text_of("spawned")


def test_salloc_typed_on_a_node_starts_a_step_there():
    write_program("job", "$L sh -c 'echo $(hostname) $SLURM_STEP_ID $CUDA_VISIBLE_DEVICES'")
    write_program("nested", "salloc -Q $L sh -c 'echo $SLURM_JOB_ID $SLURM_STEP_ID $SLURM_STEP_NUM_TASKS'")
    result = on_slurm(1, "cluster on node1 salloc -Q --gres=gpu:2 ./job; mv nested job; batch", "--gpus 4")
    assert result.out == "node1 0 0,1\n", result
    assert text_of("out") == "3 0 1\n"


GPUS = "echo $($L sh -c 'echo $(hostname)=$CUDA_VISIBLE_DEVICES' | sort -u)"


def test_ranks_see_all_of_the_jobs_gpus_on_their_host():
    write_program("job", GPUS)
    requests = {
        "-N2 --gpus=8": "node1=0,1,2,3 node2=0,1,2,3",
        "-N2 --gpus=5": "node1=0,1,2,3 node2=0",
        "-N2 -n3 --gpus-per-task=1": "node1=0,1 node2=0",
        "-N2 --gpus-per-node=2": "node1=0,1 node2=0,1",
        "-N2 --gres=gpu:3": "node1=0,1,2 node2=0,1,2",
        "-N2": "node1= node2=",
        "-w node1 : -w node2 -n2 --gpus-per-task=1": "node1= node2=0,1",
    }
    script = "".join(f"salloc -Q {request} ./job\n" for request in requests)
    result = on_slurm(2, script + "batch -N2 --exclusive", "--gpus 4")
    assert result.out.splitlines() == list(requests.values()), result
    assert text_of("out") == "node1=0,1,2,3 node2=0,1,2,3\n"


def test_an_exclusive_job_may_have_nodes_without_gpus(monkeypatch):
    monkeypatch.setenv("CLUSTER_NODES_WITH_GPUS", "1")
    write_program("job", "$L -ppn 1 hostname | sort")
    on_slurm(2, "batch -N2 --exclusive", "--gpus 2")
    assert text_of("out") == "node1\nnode2\n"


def test_slurms_variables_are_the_ranks_own():
    write_program("show", "echo $SLURM_PROCID $SLURM_LOCALID $SLURM_NODEID $SLURM_NTASKS ${SLURM_NTASKS_PER_NODE--}")
    write_program(
        "job",
        """
        $L -ppn 2 ./show | sort; $L -n 2 -ppn 2 ./show | sort
        $L -ppn 1 -genvnone /bin/sh -c 'echo $SLURM_PROCID $SLURM_NODEID' | sort >filtered""",
    )
    result = on_slurm(2, "salloc -Q -N2 --ntasks-per-node=3 $L -n 4 ./show | sort; batch -N2 --exclusive")
    assert result.out.splitlines() == ["0 0 0 6 3", "1 1 0 6 3", "2 2 0 6 3", "3 0 1 6 3"]
    assert text_of("out").splitlines() == ["0 0 0 4 -", "1 1 0 4 -", "2 0 1 4 -", "3 1 1 4 -", "0 0 0 -", "1 1 0 -"]
    assert text_of("filtered") == "0 0\n1 1\n"


@pytest.mark.parametrize("library", ["mpich5", "mvapich", "impi", "ompi4", "ompi5"])
def test_no_library_is_misled_by_slurms_variables(library):
    probe = mpi_probe(library)
    write_program("job", f"$L -ppn 2 {probe} ring; $L -n 2 -ppn 2 {probe} ring")
    on_slurm(2, "batch -N2 -n6")
    figures = [line for line in text_of("out").splitlines() if line.startswith(("size", "hosts"))]
    assert figures == ["size 4", "hosts 2", "size 2", "hosts 1"], text_of("out")


def test_the_variables_of_slurm_23_11_do_not_send_sruns_arguments_to_ssh():
    write_program("agent", 'exec ssh "$@"')
    write_program(
        "job",
        """
        export HYDRA_BOOTSTRAP=slurm I_MPI_HYDRA_BOOTSTRAP=slurm
        export {HYDRA_LAUNCHER,I_MPI_HYDRA_BOOTSTRAP_EXEC}_EXTRA_ARGS=--external-launcher
        export {OMPI,PRTE}_MCA_plm_slurm_args=--external-launcher
        for options in '' '--mca plm_rsh_args -4' '--mca plm_rsh_agent '{ssh,./agent} -launcher{,-exec}' ssh'; do
            $L $options sh -c 'echo ${SSH_CONNECTION:+ssh}${SLURM_STEP_ID:+srun}'
        done""",
    )
    result = on_nodes(1, "salloc -Q ./job", "--slurm")
    assert (result.out.split(), result.err) == (["srun"] * 2 + ["ssh"] * 4, "")


def test_salloc_for_another_cluster():
    write_program(
        "job",
        """
        # As after salloc -M: the configured controller is not the job's, and a variable names the right one.
        sed 's/^ClusterName=.*/ClusterName=local/; s/^SlurmctldHost=.*/SlurmctldHost=node1/' \\
            /etc/slurm/slurm.conf >local.conf
        SLURM_WORKING_CLUSTER=$(srun printenv SLURM_WORKING_CLUSTER) SLURM_CONF=$PWD/local.conf $L hostname""",
    )
    result = on_slurm(1, "salloc -Q ./job")
    assert result.out == "node1\n", result
