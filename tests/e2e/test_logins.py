"""What a login on another host changes: the user's shell, and resource limits."""

import shlex
from pathlib import Path

import pytest
from cluster_support import on_nodes
from support import PREFIX, need_program

RC_FILES = {
    "csh": (".cshrc", "echo hello; stty erase x; set answer = $<; set noclobber"),
    "tcsh": (".tcshrc", "echo -n hello; stty erase x; set answer = $<; set backslash_quote"),
    "fish": (".config/fish/config.fish", "echo -n hello; echo noise >&2; read answer"),
}


@pytest.mark.parametrize("shell", RC_FILES)
def test_any_login_shell_starts_a_proxy_at_an_awkward_path(shell):
    need_program(shell)
    name, text = RC_FILES[shell]
    Path("rc").write_text(text + "; touch ~/rc-ran\n")
    prefix = shlex.quote("it's a!b $c\\\\d\\'e {f,g} *\\")
    result = on_nodes(
        2,
        f"""
        mkdir {prefix}; cp -a {PREFIX}/bin {PREFIX}/lib* {prefix}; install -D rc ~/{name}
        sed -i "/^root:/s|[^:]*$|$(command -v {shell})|" /etc/passwd
        echo typed | ./{prefix}/bin/mpiexec --fanout 1 -hosts node1,node2 sh -c 'echo $(hostname) $(cat)' | sort
        test -e ~/rc-ran""",
    )
    assert (result.status, result.out, result.err) == (0, "node1 typed\nnode2\n", ""), result


def test_raised_limits_reach_other_hosts_and_lowered_ones_do_not():
    result = on_nodes(
        2,
        """
        show='echo $(ulimit -Ss) $(ulimit -Sc) $(ulimit -Sn) $(ulimit -Sl)'
        prlimit --pid $(on_node node2 -ox sshd) --stack=8388608:16777216 --core=0 --nofile=1024:1500 --memlock=65536
        prlimit --pid $(on_node node1 -ox sshd) --stack=8388608: --core=0: --nofile=1024: --memlock=65536:
        (ulimit -S -s unlimited -c 7 -n 2000 -l 128; $L --fanout 1 -l -hosts node2,node1 bash -c "$show" | sort)
        (ulimit -S -s 4096 -c 0 -n 512 -l 32; $L -hosts node1 bash -c "$show")""",
    )
    assert result.out.splitlines() == ["[0] 16384 0 1500 64", "[1] unlimited 7 2000 128", "8192 0 1024 64"], result
