"""What ranks get from the step that srun starts, under real Slurm."""

from cluster_support import on_nodes, text_of, write_program
from support import mpi_probe

STEP = "sh -c 'echo $PMI_RANK $(hostname) ${SLURM_STEP_ID-none}'"


def on_slurm(count, script, options=""):
    """`batch OPTIONS...` runs ./job, and returns when its output is in ./out."""
    functions = """
    rm ~/.ssh/id_*; mkfifo ended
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
    result = on_slurm(1, "cluster on node1 salloc -Q --gres=gpu:2 ./job", "--gpus 4")
    assert result.out == "node1 0 0,1\n", result
