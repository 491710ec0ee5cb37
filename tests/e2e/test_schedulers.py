"""Proxies that call back over TCP: under real Slurm, under a stand-in for PBS, and started by hand."""

import re
import shlex
import socket
import subprocess
from pathlib import Path

from cluster_support import SAVER, WHERE, hosts_by_rank, nodes, on_nodes, text_of, write_program
from support import TESTS, TIMEOUT, build, collect, mpi_probe, read_until, run, start_piped

NO_SSH = "rm ~/.ssh/id_*"
MANUAL = "HOME=$PWD exec $L -launcher manual -iface lo"


def documented_script(marker):
    blocks = re.findall(r"```sh\n(.*?)```", (TESTS.parent / "docs/clusters.md").read_text(), re.S)
    return next(block for block in blocks if marker in block)


def on_slurm(count, script):
    return on_nodes(count, f"{NO_SSH}; PATH=${{L%/*}}:$PATH\n{script}", "--slurm")


def in_pbs_job(count, node_file, script):
    """The script runs on head as the first process of a job with these lines in its node file."""
    return on_nodes(
        count,
        f"""
        mkdir -p ~/aux ~/pbs/lib ~/pbs/bin; printf '%s.pbs.test\\n' {node_file} >~/aux/7.head
        sed -i -E 's/ (head|node[0-9]+)$/ \\1 \\1.pbs.test/' /etc/hosts
        cp {build("tm_stand_in.c", "libpbs.so.0", flags="-shared -fPIC")} ~/pbs/lib
        printf 'PBS_EXEC=%s\\nPBS_HOME=%s\\n' ~/pbs ~ >/etc/pbs.conf
        export PBS_JOBID=7.head PBS_JOBCOOKIE=c PBS_NODENUM=0 PBS_TASKNUM=1 PBS_MOMPORT=15003 PBS_O_WORKDIR=$PWD \\
            PBS_NODEFILE=~/aux/7.head NCPUS=2 OMP_NUM_THREADS=2 IOLAUS_OVERSUBSCRIBE=allow PATH=${{L%/*}}:$PATH
        {script}""",
    )


def test_the_documented_sbatch_script_runs_and_scancel_leaves_time_to_save():
    Path("job").write_text(documented_script("#SBATCH"))
    write_program("app", f"echo $PMI_RANK $SLURM_NODEID/$SLURM_NNODES,$SLURM_JOB_NAME; {mpi_probe('mpich5')} ring")
    write_program("saver", SAVER)
    result = on_slurm(
        2,
        """
        id=$(sbatch --parsable -o ring job); await '[ -z "$(squeue -h)" ]'; scontrol show job | grep -o 'ExitCode=.*'
        mv saver app; id=$(sbatch --parsable -o cancelled job); await_count emit 4
        scancel $id; await '[ -z "$(squeue -h)" ]'; await_nothing_left; ls saved*""",
    )
    assert result.out.split() == ["ExitCode=0:0", "saved0", "saved1", "saved2", "saved3"]
    assert "size 4\n" in text_of("ring") and "hosts 2\n" in text_of("ring")
    assert hosts_by_rank(text_of("ring")) == ["0/2,job"] * 2 + ["1/2,job"] * 2
    assert text_of("cancelled").count("saved") == 4


def test_the_documented_trap_checkpoints_a_program_that_catches_no_signal():
    Path("job").write_text(documented_script("trap"))
    write_program("app", "touch up$PMI_RANK; until [ -e STOP ]; do sleep .02; done; echo saved; exit 3")
    result = on_slurm(
        2,
        """
        id=$(sbatch --parsable -o out job); await '[ $(ls up? 2>/dev/null | wc -l) = 4 ]'
        scancel --batch --signal=USR1 $id; await '[ -z "$(squeue -h)" ]'; scontrol show job | grep -o 'ExitCode=.*'""",
    )
    assert result.out == "ExitCode=3:0\n" and text_of("out").count("saved") == 4


def test_one_srun_forms_the_tree_and_shows_no_secret():
    write_program(
        "inside",
        """
        $L --fanout 2 $EMIT mute 99 & await_count emit 5
        echo sruns $(pgrep -cx -P $(pgrep -x iolaus-proxy -P $!) srun)
        echo root $(ss -Htnp state established | grep -c iolaus-proxy)
        echo first $(links_of node1)
        echo listening $(ss -Hltnp not src 127.0.0.1 | grep -v salloc | grep -c iolaus)
        secret=$(tr '\\0' '\\n' </proc/$(pgrep -ox srun)/environ | sed -n 's/^IOLAUS_PROXY_SECRET=//p')
        echo secret ${#secret}; ps -eww -o args >commands; cat /proc/$(pgrep -nx emit)/environ >>commands
        echo shown $(grep -c "$secret" commands)
        kill -KILL $(on_node node3 -nx iolaus-proxy); wait $!; echo status $?; await_nothing_left""",
    )
    result = on_slurm(
        5, "export -f await count await_count await_nothing_left on_node links_of; salloc -Q -N5 ./inside"
    )
    names = ("sruns", "root", "first", "listening", "secret", "shown", "status")
    assert [result.figure(name) for name in names] == [1, 2, 3, 0, 64, 0, 125]
    assert "node3" in result.err and "cpu binding" not in result.err  # srun's remark at the start


def test_the_step_ignores_slurms_variables_and_reports_sruns_errors():
    write_program(
        "inside",
        f"""
        srun --overlap $EMIT mute 99 2>/dev/null &
        SRUN_CPUS_PER_TASK=9 SLURM_LABELIO=1 SLURM_DISTRIBUTION=arbitrary SLURM_EXPORT_ENV=NONE \\
            HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher $L -hosts NODE2,node1.example {WHERE} >order
        $L sh -c 'echo $SLURM_CPUS_PER_TASK $SLURMD_NODENAME' | sort >variables
        srun --overlap -N1 -n1 -w node1 $L -hosts node1,node2 {WHERE} >nested
        $L -hosts node1,node3 true 2>outside; echo $?
        cluster on node2 mount --bind /dev/null ${{L%/*}}/iolaus-proxy; $L true 2>missing; echo $?""",
    )
    result = on_slurm(3, "salloc -Q -w node1,node2 -N2 -c2 ./inside")
    assert result.out.split() == ["125", "125"]
    assert hosts_by_rank(text_of("order")) == nodes(2, 1) and hosts_by_rank(text_of("nested")) == nodes(1, 2)
    assert text_of("variables") == "2 node1\n2 node2\n"
    assert re.search("node3.*srun: error", text_of("outside"))
    # Slurm reports the failed exec twice, from the node and from srun, in either order; the first is quoted.
    assert re.search("node2.*(Permission denied|exit code 13)", text_of("missing"))


def test_suspending_an_allocation_that_mpiexec_is_outside_of_is_no_fault():
    write_program(
        "inside",
        """
        mkfifo up go
        $L --host-timeout 3 sh -c 'echo >up; cat go' & cat up >/dev/null
        scontrol suspend $SLURM_JOB_ID; sleep 6; scontrol resume $SLURM_JOB_ID  # longer than the timeout
        echo resumed >go; wait $!""",
    )
    result = on_slurm(1, "salloc -Q -N1 ./inside")
    assert (result.status, result.out) == (0, "resumed\n"), result


def test_a_heterogeneous_job_and_a_cut_under_slurm():
    write_program(
        "inside",
        f"""
        $L {WHERE}
        $L --host-timeout 2 $EMIT mute 99 & await_count emit 3; cluster cut node3; wait $!; echo $? >status
        await_count "'emit|iolaus-proxy'" 0""",
    )
    result = on_slurm(3, "export -f await count await_count; salloc -Q -w node1 : -N2 -w node2,node3 ./inside")
    assert hosts_by_rank(result.out) == nodes(1, 2, 3)
    assert text_of("status") == "125\n" and "node3" in result.err


def test_the_documented_qsub_script_runs_through_tm():
    write_program("job", documented_script("#PBS"))
    write_program(
        "app",
        f"echo $PMI_RANK $(hostname),$PBS_NODENUM,$OMP_NUM_THREADS,$(umask),${{#BIG}}\nexec {mpi_probe('mpich5')} ring",
    )
    result = in_pbs_job(
        3,
        "head node1 node1 node2 node3 node1",
        f"""
        {NO_SSH}; umask 027; cd; export PBS_O_PATH=$PATH; PATH=/usr/bin:/bin  # as /etc/profile leaves it
        BIG=$(printf %120000s) IOLAUS_FANOUT=2 UCX_TCP_BRIDGE_ENABLE=y $PBS_O_WORKDIR/job""",
    )
    assert (result.figure("size"), result.figure("hosts")) == (6, 4)
    places = ["head,0,2", "node1,1,3", "node1,1,3", "node2,3,3", "node3,4,3", "node1,1,3"]
    assert hosts_by_rank(result.out) == [f"{place},0027,120000" for place in places]


def test_tm_follows_the_original_node_file_and_names_what_fails():
    result = in_pbs_job(
        2,
        "head node1 node2",
        f"""
        {NO_SSH}; echo node2 >mine; PBS_NODEFILE=mine $L hostname
        TM_BARE_NODE=node2 $L touch ran 2>bare; echo $?
        TM_DEAD_NODE=node2 $L touch ran 2>dead; echo $?
        TM_SILENT_NODE=node2 $L --host-timeout 1 touch ran 2>silent; echo $?; await_nothing_left
        mv ~/pbs/lib/libpbs.so.0 libtorque.so.2; LD_LIBRARY_PATH=$PWD PBS_NP=3 $L -hosts node1 hostname""",
    )
    assert result.out.split() == ["node2", "125", "125", "125", "node1"] and not Path("ran").exists()
    assert re.search("node2.*PBS cannot run", text_of("bare")) and re.search("node2.*17000", text_of("dead"))
    assert re.search("node2.*--host-timeout", text_of("silent"))


def test_qdel_signals_only_the_first_host_yet_every_rank_saves():
    Path("saver").write_text(SAVER)
    result = in_pbs_job(
        2,
        "head node1 node2",
        """
        for launcher in pbs ssh; do
            setsid $L -launcher $launcher bash saver & await_count emit 3
            kill -TERM $(pgrep -s $!); wait $!; await_nothing_left
        done""",
    )
    assert result.out.split() == ["saved"] * 6


def test_without_tm_pbs_tmrsh_is_used_and_then_ssh():
    write_program(
        "pbs_tmrsh",
        """
        [ "$PBS_JOBCOOKIE" ] && grep -qx $1 $PBS_NODEFILE || { echo pbs_tmrsh: tm_init failed >&2; exit 255; }
        cluster on ${1%%.*} env -i BY=tmrsh setsid -w "${@:2}" </dev/null""",
    )
    result = in_pbs_job(
        2,
        "node1 node2",
        """
        by() { $L --fanout 1 sh -c 'echo $(hostname) ${BY-ssh}' | sort; }
        rm ~/pbs/lib/*; cp pbs_tmrsh ~/pbs/bin; by; PBS_JOBCOOKIE= by; rm ~/pbs/bin/*; by; ls -A ~ | grep secret""",
    )
    assert result.out == "node1 tmrsh\nnode2 tmrsh\n" + "node1 ssh\nnode2 ssh\n" * 2
    assert re.fullmatch("(mpiexec: warning: neither .* PBS cannot account for them.*\n){2}", result.err)


def test_blaunch_qrsh_and_rsh():
    write_program("lsf/blaunch", '[ $1 = -n ] && exec cluster on $2 sh -c "${*:3}" </dev/null')
    write_program("sge/bin/lx/qrsh", '[ "$1 $2" = "-inherit -V" ] && exec cluster on $3 sh -c "${*:4}"')
    write_program("rsh", 'exec cluster on $1 sh -c "${*:2}"')
    Path("pe").write_text("node1 1 all.q@node1 UNDEFINED\nnode2 1 all.q@node2 UNDEFINED\n")
    result = on_nodes(
        2,
        f"""
        {NO_SSH}; export IOLAUS_FANOUT=1
        LSF_BINDIR=$PWD/lsf LSB_MCPU_HOSTS='node1 1 node2 1' $L hostname | sort
        SGE_ROOT=$PWD/sge ARC=lx PE_HOSTFILE=pe $L hostname | sort
        PATH=$PWD:$PATH $L -launcher rsh -hosts node1,node2 hostname | sort""",
    )
    assert (result.out.split(), result.err) == (nodes(1, 2) * 3, "")


def test_each_address_is_tried_and_iface_and_the_port_range_are_honoured():
    write_program("blaunch", 'echo "$@" >>commands; exec cluster on $2 "${@:3}"')
    result = on_nodes(
        2,
        """
        ip address add 10.77.200.1/32 dev eth0; cluster on node1 ip route add 10.77.200.1 via 10.77.200.2
        launch() { $L -launcher lsf -launcher-exec ./blaunch --fanout 1 -hosts node1,node2 "$@" hostname | sort; }
        launch -localhost 10.77.200.1
        MPIEXEC_PORT_RANGE=22:23 launch -iface eth0
        MPIEXEC_PORT_RANGE=22:22 launch 2>ports; launch -iface ib9 2>iface
        HYDRA_PROXY_RETRY_COUNT=1 launch -iface lo 2>refused""",
    )
    assert result.out.split() == nodes(1, 2) * 2
    assert "--call 10.77.200.1,10.77.0.1," in text_of("commands") and "--call 10.77.0.1/23 " in text_of("commands")
    assert "MPIEXEC_PORT_RANGE" in text_of("ports") and re.search("ib9.*eth0", text_of("iface"))
    assert "127.0.0.1: Connection refused" in text_of("refused")


def announced_commands(job):
    return re.findall(r"^HYDRA_LAUNCH: (.*)$", read_until(job.stdout, "HYDRA_LAUNCH_END\n"), re.M)


def test_unauthenticated_peers_do_not_disturb_a_job_started_by_hand():
    job = start_piped(f"{MANUAL} --fanout 1 -hosts far,farther sh -c 'echo $PMI_RANK $PMI_HOSTNAME'")
    commands = announced_commands(job)
    (secret,) = Path().glob(".iolaus-secret-*")
    assert secret.stat().st_mode & 0o777 == 0o600 and secret.read_text().strip() not in "".join(commands)
    address = ("127.0.0.1", int(re.search(r"/(\d+) ", commands[0].partition("--call")[2])[1]))
    with socket.create_connection(address, TIMEOUT) as browser:
        browser.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert browser.recv(1) == b""
    silent = [socket.create_connection(address, TIMEOUT) for _ in range(100)]
    assert silent[0].recv(1) == b""
    refused = run(f"IOLAUS_PROXY_SECRET=wrong {commands[0]}")
    assert refused.status == 125 and "another secret" in refused.err

    proxies = [subprocess.Popen(shlex.split(command)) for command in reversed(commands)]
    result = collect(job)
    assert (result.status, hosts_by_rank(result.out), result.err) == (0, ["far", "farther"], "")
    assert [proxy.wait(TIMEOUT) for proxy in proxies] == [0, 0] and not secret.exists()
    assert silent[-1].recv(1) == b""


def test_a_launch_host_with_too_few_descriptors_for_the_callers_says_so():
    job = start_piped(f"ulimit -n 64; {MANUAL} --fanout 1 -hosts 'far[1-60]' touch ran")
    callers = [start_piped(command) for command in announced_commands(job)[1:]]  # all must wait for the first
    result = collect(job)
    assert result.status == 125 and "ulimit -Hn" in result.err and not Path("ran").exists()
    for caller in callers:
        caller.kill()


def test_a_proxy_that_nobody_starts_ends_the_others():
    job = start_piped(f"{MANUAL} --fanout 1 --host-timeout 1 -hosts far,farther touch ran")
    orphan = start_piped(announced_commands(job)[1])
    result = collect(job)
    assert result.status == 125 and "far" in result.err and collect(orphan).status == 125
    assert list(Path().iterdir()) == []
