"""TCP links: what somebody on the network can see and change, and --links tcp over real sshd."""

import contextlib
import re
import socket
import threading
from pathlib import Path

import pytest
from cluster_support import WHERE, hosts_by_rank, nodes, on_nodes, text_of, write_program
from support import TIMEOUT, collect, mpi_probe, read_until, run, start_piped

LENGTH_BYTES = 4
TAMPERINGS = {
    "replayed": lambda record, read_next: record + record,
    "reordered": lambda record, read_next: read_next() + record,
    "altered": lambda record, read_next: record[:99] + bytes([record[99] ^ 1]) + record[100:],
}


def relay(source, sink, seen, tamper):
    """Passes on the handshake's two lines, then records, of which `tamper` replaces the first large one."""
    stream = source.makefile("rb")

    def read_record():
        length = stream.read(LENGTH_BYTES)
        tag_bytes = 32 if b"welcome aegis128l\n" in seen[:4] else 16
        return length + stream.read(int.from_bytes(length, "big") + tag_bytes)

    with contextlib.suppress(OSError), stream:
        for _ in range(2):
            seen.append(stream.readline())
            sink.sendall(seen[-1])
        while record := read_record():
            seen.append(record)
            if tamper and len(record) > 4000:
                record, tamper = tamper(record, read_record), None
            sink.sendall(record)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def run_through_relay(script, upwards=None, downwards=None):
    """Runs a rank on a host whose proxy reaches mpiexec through us. Returns the result and all that we carried."""
    job = start_piped(f"HOME=$PWD exec $L < <(seq 100000) -launcher manual -iface lo -hosts far sh -c '{script}'")
    (command,) = re.findall(r"^HYDRA_LAUNCH: (.*)$", read_until(job.stdout, "HYDRA_LAUNCH_END\n"), re.M)
    port = int(re.search(r"127\.0\.0\.1/(\d+)", command)[1])
    seen = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT)
        proxy = start_piped(command.replace(f"127.0.0.1/{port}", f"127.0.0.1/{listener.getsockname()[1]}"))
        with listener.accept()[0] as child, socket.create_connection(("127.0.0.1", port), TIMEOUT) as parent:
            directions = [(child, parent, seen, upwards), (parent, child, seen, downwards)]
            threads = [threading.Thread(target=relay, args=direction, daemon=True) for direction in directions]
            for thread in threads:
                thread.start()
            result = collect(job)
            collect(proxy)
            for thread in threads:
                thread.join(TIMEOUT)
    return result, b"".join(seen)


NUMBERS = "".join(f"{number}\n" for number in range(1, 100001))


def test_the_network_sees_no_command_input_or_output():
    result, traffic = run_through_relay("cat # confidential")
    assert (result.status, result.out == NUMBERS, result.err) == (0, True, "")
    assert len(traffic) > 2 * len(NUMBERS)
    assert not [text for text in (b"confidential", b"\n54321\n", b"PATH=", b"iolaus-link") if text in traffic]


@pytest.mark.parametrize("how", TAMPERINGS)
def test_tampered_output_ends_the_job_and_is_not_shown(how):
    result, _ = run_through_relay("cat; exec sleep 99", upwards=TAMPERINGS[how])
    assert "far" in result.err and "altered on the way" in result.err
    assert result.status == 125 and NUMBERS.startswith(result.out)


@pytest.mark.parametrize("how", TAMPERINGS)
def test_a_proxy_leaves_a_parent_whose_data_was_tampered_with(how):
    result, _ = run_through_relay("cat; exec sleep 99", downwards=TAMPERINGS[how])
    assert result.status == 125 and "far" in result.err and NUMBERS.startswith(result.out)


def test_links_takes_ssh_or_tcp():
    assert run("$L --links tcp -n 2 true && IOLAUS_LINKS=ssh $L true").status == 0
    for command in ("$L --links udp true", "IOLAUS_LINKS=udp $L true"):
        result = run(command)
        assert result.status == 125 and "tcp" in result.err


def test_a_tree_of_logins_moves_to_tcp_and_shows_no_secret():
    write_program(
        "tapped-ssh", f'exec ssh "$@" < <(exec tee -a {Path.cwd()}/sent) > >(exec tee -a {Path.cwd()}/received)'
    )
    result = on_nodes(
        3,
        f"""
        echo 'printf "Go on? "; read answer' >~/.bashrc
        IOLAUS_LINKS=tcp $L -launcher-exec $PWD/tapped-ssh --fanout 2 -hosts 'node[1-3]' sh -c '
            {mpi_probe("mpich5")} ring; touch up$PMI_RANK; until [ -e go ]; do sleep .05; done; $EMIT blocks 1' >out &
        await '[ -e up0 -a -e up1 -a -e up2 ]'
        for host in node1 node2 node3; do echo $host $(links_of $host); done
        echo listening $({{ ss -Hltnp; cluster on node1 ss -Hltnp; }} | grep -v 127.0.0.1 | grep -c iolaus)
        ps -eww -o args >shown; pgrep -x 'iolaus-proxy|ssh|sh' | xargs -I N cat /proc/N/environ &>>shown
        touch go; wait $!; echo status $?
        $L --links tcp -hosts node1 sleep 98 2>lost & await "on_node node1 -f 'sleep 98' >/dev/null"
        kill -9 $(on_node node1 -x iolaus-proxy | tail -1); wait $!; echo killed $?; await_nothing_left""",
    )
    names = ("node1", "node2", "node3", "listening", "status", "killed")
    assert ([result.figure(name) for name in names], result.err) == ([2, 1, 1, 0, 0, 125], "")
    assert "sum 3" in text_of("out") and len(text_of("out")) > 3_000_000 and "node1" in text_of("lost")
    secrets = re.findall(r"^call .* ([0-9a-f]{64})$", text_of("sent"), re.M)
    assert len(secrets) == 3 and not any(secret.encode() in Path("shown").read_bytes() for secret in secrets)
    assert len(text_of("sent") + text_of("received")) < 2000


def test_links_stay_on_ssh_where_tcp_is_dropped_refused_or_unavailable():
    result = on_nodes(
        2,
        f"""
        by() {{ $L --links tcp -hosts node1,node2 "${{@:2}}" {WHERE} >$1 2>$1.err || exit; }}
        # Only node2's packets to this address vanish.
        ip address add 10.77.0.9/16 dev eth0 label eth0:walled
        cluster on node2 ip neighbour add 10.77.0.9 lladdr 02:00:00:00:00:09 dev eth0
        by dropped -iface eth0:walled; by refused -iface lo --fanout 1; by unavailable -iface none0
        by quiet -q -iface lo""",
    )
    assert result.status == 0, result
    for case in ("dropped", "refused", "unavailable", "quiet"):
        assert hosts_by_rank(text_of(case)) == nodes(1, 2)
    warning = "mpiexec: warning: --links tcp falls back to ssh: "
    assert re.fullmatch(
        warning + r"node2 cannot connect to port \d+ \(10.77.0.9: no answer\).*\n", text_of("dropped.err")
    )
    assert warning + "node1 cannot connect" in text_of("refused.err") and "some hosts" in text_of("refused.err")
    assert text_of("unavailable.err").startswith(warning + "-iface none0 has no address")
    assert text_of("quiet.err") == ""
