"""Jobs across hosts over real sshd: logging in, the promises across the tree, and faults."""

import re
import shutil
from pathlib import Path

from cluster_support import SAVER, WHERE, hosts_by_rank, nodes, on_nodes, text_of, write_program
from support import PREFIX, mpi_probe, run

CHAIN = "$L --fanout 1 -hosts node1,node2,node3"


def test_a_tree_of_logins_opens_no_port_and_runs_mpi():
    write_program("logged-ssh", f'echo $(hostname) "$@" >>{Path.cwd()}/logins; exec ssh "$@"')
    result = on_nodes(
        5,
        f"""
        sed -i 's/.* head$/127.0.1.1 head/' /etc/hosts
        HYDRA_LAUNCHER_EXTRA_ARGS='--external-launcher -4' $L -launcher-exec $PWD/logged-ssh --fanout 2 \\
            -hosts 'node[1-5]' \\
            bash -c 'ss -Hltnp not src 127.0.0.1 | grep -E "iolaus|mpiexec" >>ports; exec {mpi_probe("mpich5")} ring'
        """,
    )
    assert (result.figure("size"), result.figure("sum"), result.figure("hosts")) == (5, 10, 5)
    logins = re.findall(r"^(\S+) -x -4 .* (node\d) ", text_of("logins"), re.M)
    assert {child: parent for parent, child in logins} == {
        "node1": "head",
        "node2": "node1",
        "node3": "node1",
        "node4": "head",
        "node5": "node4",
    }
    assert text_of("ports") == ""


def test_chatty_logins_and_an_awkward_install_path():
    for part in ("bin", "lib"):
        shutil.copytree(PREFIX / part, Path('it\'s $a "dir"') / part, symlinks=True)
    result = on_nodes(
        2,
        f"""
        echo 'Authorised use only' >banner; configure_sshd node1 "Banner $PWD/banner"
        echo 'head -c 300k /dev/urandom; head -c 300k /dev/urandom >&2; printf "Go on? "; read answer' >~/.bashrc
        it*/bin/mpiexec --fanout 1 -hosts node1,node2 {WHERE}""",
    )
    assert (result.status, result.sorted_lines(), result.err) == (0, ["0 node1", "1 node2"], "")


def test_the_root_logs_in_where_nodes_cannot():
    result = on_nodes(
        4,
        f"""
        sed -i 's/^/from="10.77.0.1" /' ~/.ssh/authorized_keys
        cluster on node1 ssh -oBatchMode=yes node2 true 2>/dev/null && exit 9
        $L --fanout 1 -hosts 'node[1-4]' {WHERE}""",
    )
    assert (result.status, hosts_by_rank(result.out), result.err) == (0, nodes(1, 2, 3, 4), "")


def test_a_busy_sshd_is_tried_again():
    write_program(
        "busy-ssh",
        """
        mkdir tried 2>/dev/null || exec ssh "$@"
        exec 3<>/dev/tcp/node1/22; read -u 3 version; ssh "$@"
        """,
    )
    result = on_nodes(
        1,
        """
        configure_sshd node1 'MaxStartups 1'
        $L -launcher-exec ./busy-ssh -hosts node1 hostname && grep -c 'past MaxStartups' /run/cluster/node1.log""",
    )
    assert (result.status, result.out.split()[0], result.err) == (0, "node1", "")


def test_a_control_master_is_neither_awaited_nor_killed():
    result = on_nodes(
        1,
        """
        printf 'ControlMaster auto\\nControlPersist 99\\nControlPath ~/master\\n' >~/.ssh/config
        $L -hosts node1 sh -c 'kill -SEGV $$' 2>&1 | cat >/dev/null; ssh -O check node1""",
    )
    assert result.status == 0 and "Master running" in result.err


def test_a_helper_that_misbehaves_is_ended():
    write_program("lingers", 'shift; sh -c "$*"; exec $EMIT mute 99')
    write_program("goes-mute", "echo no route >&2; exec $EMIT mute 99")
    write_program("odd", "")
    Path("odd").write_text("#!/no/such/shell\n")
    launch = "$L -launcher rsh -hosts elsewhere -launcher-exec"
    assert run(f"{launch} ./lingers echo ran").out == "ran\n"
    for program, words in (
        ("./goes-mute", "no route"),
        ("./missing", "cannot run ./missing"),
        ("./odd", "cannot run ./odd: its interpreter was not found"),
        ("true", "status 0"),
    ):
        result = run(f"{launch} {program} true")
        assert result.status == 125 and "elsewhere" in result.err and words in result.err


def test_failed_logins_are_told_in_sshs_words_and_start_nothing():
    result = on_nodes(
        2,
        """
        $L --fanout 1 -hosts node1,nodeX,node2 touch ran 2>unknown; echo $?
        echo 'node2 user=nobody' >hosts; $L -f hosts touch ran 2>denied; echo $?
        echo 'echo Your account has expired; exit 1' >~/.bashrc; $L -hosts node1 touch ran 2>locked; echo $?
        rm ~/.ssh/known_hosts; script -qec '$L -hosts node1 touch ran' /dev/null >stranger; echo $?
        await_nothing_left""",
    )
    assert result.out.split() == ["125"] * 4 and not Path("ran").exists()
    assert re.search("nodeX.*Could not resolve hostname", text_of("unknown"))
    assert re.search("node2.*Permission denied", text_of("denied"))
    assert re.search("node1.*Your account has expired", text_of("locked"))
    assert re.search("node1.*Host key verification failed", text_of("stranger"))


def test_one_bad_host_starts_no_rank_anywhere():
    write_program("app", "touch ran")
    result = on_nodes(
        3,
        f"""
        cp app /run/scratch; for node in node1 node2; do cluster on $node cp app /run/scratch; done
        {CHAIN} /run/scratch/app""",
    )
    assert result.status == 127 and "node3" in result.err and not Path("ran").exists()


def test_another_version_is_named():
    version = run(f"{PREFIX}/bin/iolaus-proxy --version").out.split()[-1]
    rewrite = r"while (sysread STDIN, $_, 65536) { s/iolaus-link \S+/iolaus-link 99.0/; syswrite STDOUT, $_ }"
    write_program("other-host", f"'{PREFIX}/bin/iolaus-proxy' --stdio | perl -e '{rewrite}'")
    result = run("$L -launcher rsh -launcher-exec ./other-host -hosts elsewhere true")
    assert result.status == 125 and all(word in result.err for word in ("elsewhere", version, "99.0")), result


def test_streams_cross_three_hops_whole():
    result = on_nodes(
        3,
        f"""
        head -c 8M /dev/urandom >data
        {CHAIN} --stdin 2 cat <data | cmp - data || exit
        {CHAIN} -ppn 2 $EMIT lines 20000 | grep -cxE '[0-9]{{8}} [0-9]{{8}} 0{{70}} end'""",
    )
    assert (result.status, result.out, result.err) == (0, "120000\n", "")


def test_a_stalled_reader_stalls_the_ranks_and_fills_no_hop():
    result = on_nodes(
        3,
        f"""
        mkfifo pipe; {CHAIN} $EMIT blocks 4000 >pipe & exec 3<pipe; await_count emit 3
        written() {{ for pid in $(pgrep -x emit); do grep wchar /proc/$pid/io; done; }}
        await 'before=$(written); sleep .2; [ "$before" = "$(written)" ]'
        written | awk '{{ sum += $2 }} END {{ print "written", sum }}'
        exec 3<&-; wait $!; echo status $?; await_nothing_left""",
    )
    assert result.figure("written") < 64 << 20 and result.figure("status") == 141


def test_signals_and_the_verdict_cross_the_tree():
    Path("saver").write_text("trap 'touch poked$PMI_RANK' USR1" + SAVER)
    result = on_nodes(
        3,
        f"""
        {CHAIN} bash saver & await_count emit 3
        kill -USR1 $!; await '[ -e poked0 -a -e poked1 -a -e poked2 ]'; await_count emit 3; kill -TERM $!; wait $!
        {CHAIN} sh -c '[ $PMI_RANK = 2 ] && kill -SEGV $$; exec $EMIT mute 99'; echo $?; await_nothing_left""",
    )
    assert result.out.split() == ["saved"] * 3 + ["139"]
    assert result.err.count("SIGSEGV") == 1 and "rank 2 on node3" in result.err


def test_a_slow_host_is_awaited_and_then_named():
    result = on_nodes(
        2,
        """
        echo '[ $HOSTNAME != node2 ] || cat >/dev/null' >~/.bashrc
        $L --host-timeout 3 -hosts node1,node2 touch ran; echo $?; await_nothing_left""",
    )
    assert re.search("still waiting for .*node2", result.err) and not Path("ran").exists()
    assert result.out == "125\n" and re.search("node2.*--host-timeout", result.err)


def test_killed_processes_end_the_job_everywhere():
    result = on_nodes(
        3,
        f"""
        for victim in 'on_node node2 -nx iolaus-proxy' 'on_node node2 -ox iolaus-proxy' 'on_node node1 -x ssh' \\
                      'pgrep -ox iolaus-proxy' 'pgrep -x mpiexec'; do
            {CHAIN} sh -c 'setsid $EMIT mute 99 & exec $EMIT mute 99' & await_count emit 6
            kill -KILL $($victim); wait $! 2>/dev/null; echo $?; await_nothing_left
        done""",
    )
    assert result.out.split() == ["125"] * 4 + ["137"]
    assert ["node2" in line for line in result.err.splitlines()[:3]] == [True] * 3, result.err


def test_a_cut_or_crashed_host_ends_the_job_on_both_sides():
    result = on_nodes(
        3,
        f"""
        for fault in cut crash; do
            {CHAIN} --host-timeout 2 $EMIT mute 99 2>$fault & await_count emit 3
            cluster $fault node2; wait $!; echo $?; await_nothing_left; cluster mend node2 2>/dev/null
        done""",
    )
    assert result.out.split() == ["125", "125"]
    assert "node2" in text_of("cut") and "node2" in text_of("crash")


def test_suspending_the_whole_job_is_no_fault():
    result = on_nodes(
        2,
        """
        mkfifo go0 go1
        $L --fanout 1 --host-timeout 1.5 -hosts node1,node2 bash -c 'touch up$PMI_RANK; read <>go$PMI_RANK' &
        await '[ -e up0 -a -e up1 ]'
        all=$(pgrep -x 'mpiexec|iolaus-proxy|ssh'); kill -STOP $all; sleep 2; kill -CONT $all
        kill -STOP $!; sleep 2; kill -CONT $!; echo >go0; echo >go1; wait $!""",
    )
    assert result.status == 0, result
