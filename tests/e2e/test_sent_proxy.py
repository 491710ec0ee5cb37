"""Hosts that lack this version of Iolaus are sent a proxy over ssh."""

import re
from pathlib import Path

import pytest
from cluster_support import WHERE, hosts_by_rank, nodes, on_nodes, text_of, write_program
from support import PREFIX, mpi_probe, need, need_program

# /run/scratch is private to each host, and is its TMPDIR. $HOME is shared.
ONLY_ON_HEAD = f"""
mkdir /run/scratch/i; cp -a {PREFIX}/bin {PREFIX}/lib /run/scratch/i; L=/run/scratch/i/bin/mpiexec
cache=/run/scratch/iolaus.cache.0
"""
PROXY = "sh -c 'readlink /proc/$PPID/exe'"
IN_TMPDIR = r"/run/scratch/iolaus\.cache\.0/v1-\w+/bin/iolaus-proxy"
IN_HOME = r"/run/cluster/home/\.cache/iolaus\.cache\.0/v1-\w+/bin/iolaus-proxy"


def without_installation(count, script):
    result = on_nodes(count, ONLY_ON_HEAD + script)
    result.err = re.sub(r".*: still waiting for .* to start\n", "", result.err)  # a busy machine adds these
    return result


@pytest.mark.parametrize("library", ["mpich5", "ompi4"])
def test_a_sent_proxy_sends_itself_on_with_its_helpers(library):
    need(library == "mpich5" or (PREFIX / "lib/iolaus/iolaus-pmix").exists(), "built without OpenPMIx")
    write_program("logged-ssh", f'echo $(hostname) "$@" >>{Path.cwd()}/logins; exec ssh "$@"')
    result = without_installation(
        2, f"$L -launcher-exec $PWD/logged-ssh --wait=sleep --fanout 1 -hosts node1,node2 {mpi_probe(library)} ring"
    )
    assert (result.status, result.figure("hosts"), result.err) == (0, 2, ""), result
    assert set(re.findall(r"^(\S+) .* (node\d) ", text_of("logins"), re.M)) == {("head", "node1"), ("node1", "node2")}


def test_a_pool_and_its_jobs_have_our_mpiexec_on_hosts_without_it():
    Path("list").write_text("mpiexec -n 2 mpirun -n 1 hostname; readlink -f $(command -v mpiexec) >&2\n")
    result = without_installation(2, "${L%/*}/iolaus tasks -q -hosts node1:1,node2:1 list")
    assert (result.status, len(re.findall(r"^node\d$", result.out, re.M))) == (0, 2), result
    assert re.fullmatch(IN_TMPDIR.replace("iolaus-proxy", "mpiexec.iolaus\n"), result.err), result


def test_only_a_host_without_this_version_is_sent_anything():
    write_program("logged-ssh", f'echo "$@" >>{Path.cwd()}/logins; exec ssh "$@"')
    result = without_installation(
        2,
        f"""
        for node in node1 node2; do tar -C /run/scratch -c i | cluster on $node tar -C /run/scratch -x; done
        proxy=${{L%/*}}/iolaus-proxy; export V=$($proxy --version | cut -d' ' -f2)
        cluster on node2 perl -0777 -pi -e 's/(iolaus-\\w+ )\\Q$ENV{{V}}/$1 . 9 x length $ENV{{V}}/ge' $proxy
        $L -launcher-exec $PWD/logged-ssh -hosts node1,node2 {PROXY} | sort
        cluster on node1 test ! -e $cache""",
    )
    assert (result.status, result.err) == (0, ""), result
    assert re.fullmatch(f"/run/scratch/i/bin/iolaus-proxy\n{IN_TMPDIR}\n", result.out), result
    assert sorted(re.findall(r" (node\d) ", text_of("logins"))) == nodes(1, 2, 2)


def test_the_cache_is_shared_by_launches_reused_repaired_and_bounded():
    result = without_installation(
        1,
        """
        on() { cluster on node1 sh -c "cd $cache && $1"; }
        for i in 1 2 3; do $L -hosts node1 echo ran & done; wait
        on 'find . ! -type l -perm /077 -o -name "part.*"'
        before=$(on 'ls -i */bin'); on 'echo damage | tee -a */lib/iolaus/signal-sentinel >/dev/null'
        on 'for i in 1 2 3 4 5; do mkdir -p old$i/bin; cp /bin/sleep old$i/bin/iolaus-proxy; touch -d @$i old$i; done'
        on 'exec old1/bin/iolaus-proxy 99' & await_count iolaus-proxy 1
        $L -hosts node1 echo ran
        [ "$before" = "$(on 'ls -i v1-*/bin')" ] && echo reused
        on 'cat v1-*/lib/iolaus/signal-sentinel' | cmp - /run/scratch/i/lib/iolaus/signal-sentinel && on 'echo old*'""",
    )
    assert (result.out.split(), result.err) == (["ran"] * 4 + ["reused", "old1", "old4", "old5"], ""), result


def test_an_unfit_directory_is_passed_over_and_then_named():
    result = without_installation(
        4,
        f"""
        cluster on node1 mount -o remount,noexec /run/scratch
        cluster on node2 mount -o remount,size=256k /run/scratch
        cluster on node3 mount -o remount,ro /run/scratch
        cluster on node4 install -d -o nobody -m 700 $cache
        $L -hosts 'node[1-4]' {PROXY}
        rm -r ~/.cache; mkdir -m 777 ~/.cache
        for node in node1 node2 node3 node4; do $L -hosts $node touch ran; echo $?; done
        cluster on node2 find $cache -name 'part.*'""",
    )
    assert re.fullmatch(f"({IN_HOME}\n){{4}}(125\n){{4}}", result.out) and not Path("ran").exists(), result
    reasons = ["noexec", "No space left", "Read-only", "not a private directory"]
    for node, reason, line in zip(nodes(1, 2, 3, 4), reasons, result.err.splitlines(), strict=True):
        assert re.search(f"{node}.*no place to run.*{reason}.*other users can change it", line), result


def test_a_host_that_cannot_run_our_copy_says_why():
    result = without_installation(
        2,
        """
        configure_sshd node1 'ForceCommand exec linux32 sh -c "$SSH_ORIGINAL_COMMAND"'
        $L --fanout 1 -hosts node2,node1 touch ran; echo $?
        $L -hybrid-hosts -hosts node2 touch ran; echo $?
        ln -s $(ldd /bin/sh | grep -o '/.*/libc.so.6') /run/scratch/libq.so.6
        perl -0777 -pi -e 's/libc.so.6/libq.so.6/' ${L%/*}/iolaus-proxy
        LD_LIBRARY_PATH=/run/scratch $L -hosts node2 touch ran; echo $?""",
    )
    assert result.out.split() == ["125"] * 3 and not Path("ran").exists(), result
    architecture, own_proxy, library = result.err.splitlines()
    assert re.search("node1.*its architecture is .*-hybrid-hosts", architecture)
    assert re.search("node2.*iolaus-proxy.*not found", own_proxy)
    assert re.search("node2.*cannot run there.*libq.so.6", library)


@pytest.mark.parametrize(
    ("shell", "name", "text"),
    [
        ("bash", ".bashrc", "head -c 300k /dev/urandom; read answer; export TMPDIR=$TMPDIR/'a b'"),
        ("csh", ".cshrc", "echo hello; set answer = $<; set noclobber"),
        ("tcsh", ".tcshrc", "echo -n hello; set answer = $<; set backslash_quote"),
        ("fish", ".config/fish/config.fish", "echo -n hello; echo noise >&2; read answer"),
    ],
    ids=["bash", "csh", "tcsh", "fish"],
)
def test_any_login_shell_receives_a_proxy(shell, name, text):
    need_program(shell)
    Path("rc").write_text(text + "\n")
    result = without_installation(
        1,
        f"""
        install -D rc ~/{name}; sed -i "/^root:/s|[^:]*$|$(command -v {shell})|" /etc/passwd
        mv /run/scratch/i "/run/scratch/it's \\$a"; /run/scratch/it*/bin/mpiexec -hosts node1 {WHERE}""",
    )
    assert (result.status, hosts_by_rank(result.out), result.err) == (0, nodes(1), ""), result
