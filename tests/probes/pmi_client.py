"""A PMI-1 client that says exactly what a test tells it to. Tests' rank scripts import it."""

import os
import socket

RANK = int(os.environ.get("PMI_RANK") or os.environ["PMI_ID"])


def connect() -> socket.socket:
    if "PMI_FD" in os.environ:
        return socket.socket(fileno=int(os.environ["PMI_FD"]))
    host, port = os.environ["PMI_PORT"].split(":")
    return socket.create_connection((host, int(port)))


server = connect()
replies = server.makefile()


def send(request: str) -> None:
    server.sendall(f"cmd={request}\n".encode())


def receive() -> dict[str, str]:
    return {word.partition("=")[0]: word.partition("=")[2] for word in replies.readline().split()}


def ask(request: str) -> dict[str, str]:
    send(request)
    return receive()


def init() -> None:
    if "PMI_FD" not in os.environ:
        send(f"initack pmiid={RANK}")
        assert [receive()["cmd"] for _ in range(4)] == ["initack", "set", "set", "set"]
    assert ask("init pmi_version=1 pmi_subversion=1")["rc"] == "0"


def get(key: str) -> str | None:
    return ask(f"get key={key}").get("value")
