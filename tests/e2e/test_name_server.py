"""Names between jobs: iolaus-nameserver and -nameserver, with each other and with Hydra's."""

import socket
import subprocess

import pytest
from support import PEERS, PREFIX, await_true, collect, mpi_probe, need_program, read_until, run, start, start_piped

SERVER = f"{PREFIX}/bin/iolaus-nameserver"


def our_server():
    return int(read_until(start_piped(f"HYDRA_NAMESERVER_PORT= {SERVER} -local -port 0").stdout, "\n"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def hydras_server():
    need_program("hydra_nameserver")
    port = free_port()
    start(f"hydra_nameserver -port {port}")
    await_true(lambda: is_listening(port))
    return port


def job(launcher, port, mode):
    return f"{launcher} -nameserver 127.0.0.1:{port} -n 1 {mpi_probe('mpich5', 'mpi_dynamic.c')} {mode}"


@pytest.mark.parametrize(
    ("server", "seeker"),
    [(our_server, "$L"), (hydras_server, "$L"), (our_server, f"{PEERS}/mpich5/bin/mpiexec.hydra")],
    ids=["ours", "hydras_server", "hydras_launcher"],
)
def test_a_name_passes_between_jobs(server, seeker):
    port = server()
    publisher = start_piped(job("$L", port, "offer"), stdin=subprocess.PIPE)
    read_until(publisher.stdout, "published")
    assert run(job(seeker, port, "seek")).out == "size 1\nport port-42\n"
    assert collect(publisher).status == 0
    assert run(job("$L", port, "seek")).out == "size 1\nport none\n"


def test_a_missing_server_fails_the_call_and_is_named():
    port = free_port()
    result = run(job("$L", port, "seek"))
    assert (result.status, result.out) == (0, "size 1\nport none\n")
    assert f"name server at 127.0.0.1:{port}: Connection refused" in result.err


def test_a_silent_server_does_not_hold_mpiexec():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        launcher = start_piped("exec " + job("$L", listener.getsockname()[1], "seek"))
        with listener.accept()[0]:
            launcher.terminate()
            result = collect(launcher)
    assert result.status == 143 and "name server" not in result.err, result


def test_the_server_outlives_bad_clients():
    address = ("127.0.0.1", our_server())
    with socket.create_connection(address) as stalled, socket.create_connection(address) as stranger:
        stalled.sendall(b"\2\0")
        stranger.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert stranger.recv(1) == b""
        with socket.create_connection(address) as client:
            client.sendall(b"\2\0\0\0\7\0\0\0LOOKUP\0\2\0\0\0a\0")
            assert client.recv(4) == b"\0\0\0\0"


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (f"{SERVER} -port 70000", "from 0 to 65535"),
        (f"HYDRA_NAMESERVER_PORT=x {SERVER}", "HYDRA_NAMESERVER_PORT"),
        (f"{SERVER} -port", "needs a value"),
        (f"{SERVER} -prot 1", "unknown option"),
        ("$L -nameserver localhost:x true", "-nameserver"),
    ],
)
def test_usage_errors(command, complaint):
    result = run(command)
    assert result.status == 125 and complaint in result.err, result


def test_a_port_in_use_is_reported():
    result = run(f"{SERVER} --local --port={our_server()}")
    assert result.status == 125 and "Address already in use" in result.err, result
