"""GPU lists, thread counts and host names describe one host, and stay with it."""

from pathlib import Path

from cluster_support import on_nodes, text_of, write_program
from test_schedulers import in_pbs_job

SHOW = "echo $(hostname)=${CUDA_VISIBLE_DEVICES-unset}"


def test_ranks_never_get_another_slurm_jobs_gpus():
    write_program("show", SHOW)
    write_program("kin", "echo $HOSTNAME=${HIP_VISIBLE_DEVICES-unset}/$ZE_AFFINITY_MASK")
    write_program(
        "job",
        """
        [ $SLURM_PROCID = 0 ] || exit 0
        launch() { echo $($L "$@" | sort); }
        launch ./show
        HOSTNAME=node1 HIP_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES launch ./kin
        CUDA_VISIBLE_DEVICES=1 launch ./show 2>narrowed
        launch -gpus-per-proc 1 ./show
        launch -launcher ssh ./show 2>by_ssh
        $L -launcher ssh -gpus-per-proc 1 ./show 2>refused; echo $?""",
    )
    result = on_nodes(
        2,
        """
        sbatch -Q -o /dev/null -w node2 -n1 --gres=gpu:2 --wrap 'touch busy; sleep 600'; await '[ -e busy ]'
        IOLAUS_OVERSUBSCRIBE=allow srun -N2 --ntasks-per-node=1 --gres=gpu:2 ./job""",
        "--slurm --gpus 4",
    )
    assert result.out.splitlines() == [
        "node1=0,1 node2=2,3",
        "node1=unset/0,1 node2=unset/2,3",
        "node1=1 node2=2,3",
        "node1=0 node2=2",
        "node1=0,1 node2=unset",
        "125",
    ], result
    assert "on node2, CUDA_VISIBLE_DEVICES is not passed on" in text_of("narrowed")
    assert "on node2, CUDA_VISIBLE_DEVICES is unset" in text_of("by_ssh")
    assert "cannot tell which GPUs the job holds" in text_of("refused")


def test_a_list_is_not_copied_down_a_tree_of_qrsh():
    write_program("show", SHOW)
    # As qrsh -V does, this copies the environment. The site gives node1 a GPU.
    write_program("qrsh", '[ $3 != node1 ] || export CUDA_VISIBLE_DEVICES=3; exec cluster on $3 sh -c "${*:4}"')
    Path("pe").write_text("node1 1 all.q@node1 UNDEFINED\nnode2 1 all.q@node2 UNDEFINED\n")
    result = on_nodes(2, "CUDA_VISIBLE_DEVICES=0 PE_HOSTFILE=pe $L -launcher-exec $PWD/qrsh --fanout 1 ./show | sort")
    assert result.out.split() == ["node1=3", "node2=unset"], result


def test_ssh_outside_a_batch_job_passes_the_users_list_but_not_the_host_name():
    result = on_nodes(1, "HOSTNAME=head CUDA_VISIBLE_DEVICES=1 $L -hosts node1 printenv HOSTNAME CUDA_VISIBLE_DEVICES")
    assert (result.out.split(), result.err) == (["node1", "1"], "")


def test_each_host_of_a_pbs_job_has_its_own_threads_and_gpus():
    write_program("show", SHOW)
    result = in_pbs_job(
        1,
        "head node1",
        """
        NCPUS=1 OMP_NUM_THREADS=1 $L printenv OMP_NUM_THREADS | sort
        OMP_NUM_THREADS=1 $L printenv OMP_NUM_THREADS
        printf CUDA_VISIBLE_DEVICES=GPU-b >~/aux/7.head.env
        CUDA_VISIBLE_DEVICES=GPU-a $L -launcher ssh ./show | sort""",
    )
    assert (result.out.split(), result.err) == (["1", "3", "1", "1", "head=GPU-a", "node1=GPU-b"], "")


def test_chunks_that_share_a_host_keep_their_own_threads():
    select = "1:ncpus=2+2:ncpus=1+1:ncpus=4:mpiprocs=2:ompthreads=4"
    write_program("qstat", f'echo "$@" >>asked; echo "    Resource_List.select = {select}"')
    result = in_pbs_job(
        1,
        "head head node1 node1 node1",
        """
        cp qstat ~/pbs/bin
        threads() { echo $($L "$@" sh -c 'echo $PMI_RANK $OMP_NUM_THREADS' | sort | cut -c3-); }
        threads; threads -genv OMP_NUM_THREADS 7; OMP_NUM_THREADS=5 threads; threads -n 2""",
    )
    assert result.out.splitlines() == ["2 1 1 4 4", "7 7 7 7 7", "5 5 5 5 5", "2 2"], result
    assert text_of("asked") == "-f 7.head\n"
