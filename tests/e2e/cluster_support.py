"""Shell functions and checks for the tests that run on the namespace cluster."""

import re
from pathlib import Path

from support import on_cluster

WHERE = "sh -c 'echo $PMI_RANK $(hostname)'"
# A rank that needs a moment after SIGTERM, and so shows whether it was given one.
# A scheduler signals one process after another, so the rank must not end just because its child has.
SAVER = """
trap 'trap "" TERM; sleep .5; touch saved$PMI_RANK; echo saved; exit' TERM
touch up$PMI_RANK; while :; do $EMIT mute 99 & wait; done
"""
FUNCTIONS = """
await() { until eval "$1"; do sleep .02; done; }
count() { pgrep -cx "$1" 2>/dev/null; }
await_count() { await "[ \\$(count $1) = $2 ]"; }
await_nothing_left() { await_count "'iolaus-proxy|iolaus-tm|emit|ssh|srun'" 0; }
on_node() { pgrep --ns "$(< /run/cluster/$1.pid)" --nslist uts "${@:2}"; }
configure_sshd() {
    echo "$2" >>/etc/ssh/sshd_config; kill -HUP $(on_node $1 -x sshd)
    await "[ \\$(grep -c 'listening on 0.0.0.0' /run/cluster/$1.log) = 2 ]"
}
links_of() { cluster on $1 ss -Htnp state established | grep -c iolaus-proxy; }
"""


def on_nodes(count, script, options=""):
    return on_cluster(f"--nodes {count} {options}", FUNCTIONS + script)


def write_program(name, text):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text("#!/bin/bash\n" + text)
    Path(name).chmod(0o755)


def hosts_by_rank(text):
    return [host for _, host in sorted((int(rank), host) for rank, host in re.findall(r"^(\d+) (\S+)$", text, re.M))]


def nodes(*numbers):
    return [f"node{number}" for number in numbers]


def text_of(name):
    return Path(name).read_text()
