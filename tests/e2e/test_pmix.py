"""The PMIx server, seen by a bare client."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from insight_support import ranks_of
from launch_support import GATE, is_sanitized
from support import (
    PREFIX,
    await_processes,
    await_true,
    build,
    collect,
    descendants,
    named,
    need,
    read_until,
    run,
    start_piped,
)

SERVER = "iolaus-pmix"
ONE_HOST = "$L --oversubscribe"
TWO_HOSTS = "$L --oversubscribe -launcher fork -hosts left:2,right:1"


@pytest.fixture(scope="module")
def probe():
    need((PREFIX / "lib/iolaus" / SERVER).exists(), "built without OpenPMIx")
    flags = subprocess.run(["pkg-config", "--cflags", "--libs", "pmix"], capture_output=True, text=True, check=True)
    return build("pmix_probe.c", "pmix_probe", flags=flags.stdout + " -pthread")


@pytest.fixture
def copied_install(tmp_path):
    for directory in ("bin", "lib"):
        shutil.copytree(PREFIX / directory, tmp_path / directory, symlinks=True)
    return tmp_path


def succeed(command):
    result = run(command)
    assert (result.status, result.err) == (0, ""), result
    return result.sorted_lines()


def test_other_jobs_start_no_server():
    job = start_piped(f"{ONE_HOST} -n 2 sh -c 'echo $PMIX_RANK; exec sleep 60'")
    assert sorted(read_until(job.stdout, "\n", 2).split()) == ["0", "1"]
    assert not named(SERVER)


def test_job_application_host_and_rank_data(probe):
    here = socket.gethostname().split(".")[0]
    assert succeed(f"{TWO_HOSTS} -usize 9 -n 1 {probe} facts : -n 3 {probe} facts") == [
        f"0 size=4 universe=9 apps=2 app=0 nodes=2 peers=0,1,3 local=0 host={here} next={here}/1",
        f"1 size=4 universe=9 apps=2 app=1 nodes=2 peers=0,1,3 local=1 host={here} next=right/0",
        f"2 size=4 universe=9 apps=2 app=1 nodes=2 peers=2 local=0 host={here} next=left/2",
        f"3 size=4 universe=9 apps=2 app=1 nodes=2 peers=0,1,3 local=2 host={here} next={here}/0",
    ]


def test_all_hosts_and_spawned_jobs_share_one_fabric_key(probe):
    lines = succeed(f"{TWO_HOSTS} -n 3 {probe} fabric spawn-fabric barrier")
    keys = [re.fullmatch(r"\d key=([0-9a-f]{16}-[0-9a-f]{16}) variable=\1", line)[1] for line in lines]
    assert len(keys) == 4 and len(set(keys)) == 1


def test_a_fabric_key_of_the_users_wins(probe):
    lines = succeed(f"$L -n 1 -genv OMPI_MCA_orte_precondition_transports mine {probe} fabric")
    assert lines == ["0 key=mine variable=mine"]


def test_the_topology_has_the_network_cards(probe):
    classes = Path("/sys/bus/pci/devices").glob("*/class")
    cards = [path.parent.name for path in classes if path.read_text().startswith("0x02")]
    need(cards, "this machine has no PCI network card")
    topology = "".join(succeed(f"$L -n 1 {probe} topology"))
    assert all(f'pci_busid="{card}"' in topology for card in cards)


def test_the_server_forgets_jobs_that_have_ended(probe):
    job = start_piped(f"exec {ONE_HOST} -n 1 {probe} spawn-many", stdin=subprocess.PIPE)

    def jobs_known_after(spawns):
        job.stdin.write(b"%d\n" % spawns)
        return read_until(job.stdout, "\n").count("@")

    jobs_known_after(20)
    await_true(lambda: jobs_known_after(0) == 1)
    variables = Path(f"/proc/{named(Path(probe).name)[0]}/environ").read_text()
    scratch = Path(re.search(r"backing_directory=([^\0]*)", variables)[1])
    assert [path.name for path in scratch.glob("pmix/job*")] == ["job0"]
    assert collect(job).status == 0


def test_binding_is_told(probe):
    [line] = succeed(f"$L -bind-to hwthread -n 1 {probe} placement")
    assert re.fullmatch(r"0 cpus=hwloc:\d+ locality=\S*HT\d+\S* oversubscribed=-", line)


@pytest.mark.parametrize(("options", "told"), [("", "set"), ("--wait=spin", "-")])
def test_oversubscription_is_told(probe, options, told):
    cpu = min(os.sched_getaffinity(0))
    lines = succeed(f"taskset -c {cpu} {ONE_HOST} {options} -n 2 {probe} placement")
    assert lines == [f"{rank} cpus=- locality=- oversubscribed={told}" for rank in range(2)]


@pytest.mark.parametrize("launcher", [ONE_HOST, TWO_HOSTS])
@pytest.mark.parametrize(
    ("step", "line"),
    [
        ("collected", "collected intact"),
        ("direct", "direct intact"),
        ("events", "heard hello from 0"),
        ("queries", "namespaces=ours sets=0 nonsense=refused"),
        ("names", "number=2.5 taken=1 gone=1"),
    ],
)
def test_service(probe, launcher, step, line):
    assert succeed(f"{launcher} -n 3 {probe} {step}") == [f"{rank} {line}" for rank in range(3)]


def peak_bytes_of_proxies():
    statuses = {pid: Path(f"/proc/{pid}/status").read_text() for pid in named("iolaus-proxy")}
    return {pid: int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 for pid, status in statuses.items()}


@pytest.mark.parametrize("hosts", ["localhost:7,a:7", "a:5,b:5,c:4 --fanout 2"])
def test_a_large_fence_costs_a_proxy_less_than_twice_its_data(probe, hosts):
    data_bytes = 14 * (3 << 20)
    job = start_piped(
        f"exec {ONE_HOST} -launcher fork -hosts {hosts} {probe} stand collected stand", stdin=subprocess.PIPE
    )
    read_until(job.stdout, "standing\n")
    before = peak_bytes_of_proxies()
    job.stdin.write(b"\n")
    output = read_until(job.stdout, "standing\n")
    growth = max(peak - before[pid] for pid, peak in peak_bytes_of_proxies().items())
    result = collect(job)
    assert (result.status, (output + result.out).count("collected intact")) == (0, 14), result
    # A sanitizer keeps freed memory.
    assert data_bytes * 0.9 < growth and (growth < 2 * data_bytes or is_sanitized())


def test_a_remote_get_keeps_its_time_limit(probe):
    assert succeed(f"{TWO_HOSTS} -n 3 {probe} timeout") == ["0 timeout 1"]


def test_each_group_has_a_context_of_its_own(probe):
    lines = succeed(f"{TWO_HOSTS} -n 4 {probe} groups")
    groups = [re.fullmatch(r"\d group (\w+) (\d+) listed=1", line).groups() for line in lines]
    assert groups[:2] == groups[2:] and groups[0][1] != groups[1][1]


def test_logs_reach_stderr_and_a_help_text_only_once(probe):
    result = run(f"{TWO_HOSTS} -l -n 3 {probe} log")
    assert (result.status, result.out) == (0, "")
    assert sorted(result.err.splitlines()) == [*(f"[{rank}] a plain line" for rank in range(3)), "a help text"]


def test_abort_ends_the_job_with_its_code_and_message(probe):
    result = run(f"{TWO_HOSTS} -n 2 {probe} barrier : -n 1 {probe} abort")
    assert result.status == 7 and "out of patience" in result.err and "rank 2" in result.err


def test_survivors_hear_of_a_death_and_fence_without_its_host(probe):
    result = run(f"{TWO_HOSTS} -disable-auto-cleanup -n 3 {probe} survive")
    assert result.sorted_lines() == ["0 lost 2", "0 went on", "1 lost 2", "1 went on"]


def test_survivors_form_a_group_without_a_dead_members_host(probe):
    result = run(f"{TWO_HOSTS} -disable-auto-cleanup -n 3 {probe} survive groups")
    assert (result.status, result.out.count("listed=1")) == (137, 2), result


def test_a_host_that_dies_in_a_fence_takes_no_survivors_place(probe):
    job = start_piped(
        f"exec {ONE_HOST} -disable-auto-cleanup --stdin 1 -launcher fork -hosts early,late,dying "
        f"-n 1 {probe} survive : -n 1 sh -c 'read go; exec {probe} barrier barrier' : -n 1 {probe} barrier",
        stdin=subprocess.PIPE,
    )
    await_true(lambda: [rank["rank"] for rank in ranks_of(job) if rank["state"] == "in a fence"] == [0, 2])
    os.kill(ranks_of(job)[2]["pid"], signal.SIGKILL)
    read_until(job.stdout, "0 lost 2\n")
    result = collect(job)  # the end of its input lets the late rank begin
    assert (result.status, result.out) == (137, "0 went on\n"), result


def test_a_damaged_value_in_the_store_of_names_is_not_found(probe):
    publish = "publish_name service=number port=pmix-packed:ff"
    requests = f'"init pmi_version=1 pmi_subversion=1" "{publish}"'
    script = f"for request in {requests}; do echo cmd=$request >&$PMI_FD; read -u $PMI_FD; done; exec sleep 60"
    result = run(f"{ONE_HOST} -n 1 bash -c '{script}' : -n 1 {probe} names")
    assert result.status == 2 and "NOT-FOUND" in result.err, result


def test_a_rank_that_never_connects_does_not_hang_the_others(probe):
    result = run(f"{ONE_HOST} -n 1 {probe} barrier : -n 1 true")
    assert result.status == 1 and "rank 1" in result.err


def test_many_programs_in_turn(probe):
    lines = succeed(f"{TWO_HOSTS} -n 4 sh -c 'for i in $(seq 10); do {probe} barrier queries barrier || exit; done'")
    assert len(lines) == 40


def test_a_rank_in_a_user_namespace(probe):
    enter = "unshare --user --map-user=4321 --map-group=4321"
    need(run(f"{enter} true").status == 0, "no user namespaces")
    assert len(succeed(f"{ONE_HOST} -n 2 {enter} {probe} facts barrier")) == 2


def test_silent_and_garbled_connections_harm_nobody(probe):
    script = "port=/dev/tcp/127.0.0.1/${PMIX_SERVER_URI4##*:}; exec 8<>$port; echo this is no greeting at all >$port"
    assert len(succeed(f"{ONE_HOST} -n 2 bash -c '{script}; {probe} facts barrier'")) == 2


def test_a_client_of_no_job_is_refused(probe):
    result = run(f"$L -n 1 env PMIX_NAMESPACE=stale@1 {probe} facts")
    assert result.status == 2 and "PMIx_Init" in result.err and result.out == ""


def test_other_jobs_run_without_a_loopback_interface():
    need(run("unshare --net true").status == 0, "no network namespaces")
    assert succeed(f"unshare --net {ONE_HOST} -n 2 echo ran") == ["ran", "ran"]


def start_chatter(probe):
    job = start_piped(f"exec {ONE_HOST} -n 2 {probe} barrier chatter")
    read_until(job.stdout, "still here")
    return job, await_processes(SERVER, 1)[0]


def test_the_server_has_no_port_that_other_users_could_stall(probe):
    job, server = start_chatter(probe)
    sockets = {os.readlink(path) for path in Path(f"/proc/{server}/fd").iterdir()}
    table = Path("/proc/net/tcp").read_text().splitlines()[1:]
    assert not sockets & {f"socket:[{line.split()[9]}]" for line in table}
    job.terminate()
    collect(job)


def test_a_job_that_is_short_of_descriptors_says_so(probe):
    # The checks count what every job needs. From there on, each limit leaves PMIx one more descriptor.
    # No rank connects until the last has started, so the shortage strikes at the same place in every run.
    rank = f"sh -c '[ $PMI_RANK = 19 ] && touch go; {GATE}; exec {probe} barrier'"
    outcomes = set()
    for limit in range(70, 160):
        result = run(f"rm -f go; ulimit -n {limit}; {ONE_HOST} -n 20 {rank}")
        if result.status == 0:
            break
        assert result.status == 125 and "raise ulimit" in result.err, result
        outcomes.add("PMIx" in result.err)
    assert result.status == 0 and outcomes == {False, True}


def test_a_stopped_server_holds_up_neither_output_nor_signals(probe):
    job, server = start_chatter(probe)
    os.kill(server, signal.SIGSTOP)
    read_until(job.stdout, "still here", 20)
    job.send_signal(signal.SIGTERM)
    assert collect(job).status == 143
    await_true(lambda: not descendants())


def test_a_stopped_server_ends_with_a_killed_proxy(probe):
    job, server = start_chatter(probe)
    os.kill(server, signal.SIGSTOP)
    os.kill(named("iolaus-proxy")[0], signal.SIGKILL)
    assert collect(job).status == 125
    await_true(lambda: not descendants())


def test_a_rank_whose_finalize_gave_up_on_a_stalled_proxy_has_not_failed(probe):
    job = start_piped(f"exec $L -n 1 {probe} facts input", stdin=subprocess.PIPE)
    read_until(job.stdout, "size=1")
    (proxy,), (rank,) = named("iolaus-proxy"), named("pmix_probe")
    os.kill(proxy, signal.SIGSTOP)
    os.write(job.stdin.fileno(), b"\n")
    await_true(lambda: rank not in descendants())
    os.kill(proxy, signal.SIGCONT)
    result = collect(job)
    assert (result.status, result.err) == (0, "")


def test_a_crash_of_the_server_is_one_line(probe):
    job, server = start_chatter(probe)
    os.kill(server, signal.SIGKILL)
    result = collect(job)
    assert result.status == 125
    assert re.fullmatch(r"mpiexec: the PMIx server on \S+ was killed by SIGKILL.*\n", result.err)


def test_the_server_ignores_signals_meant_for_ranks(probe):
    job = start_piped(f"$L -n 1 sh -c '{probe} facts; read go; {probe} facts'", stdin=subprocess.PIPE)
    read_until(job.stdout, "size=1")
    for number in (signal.SIGTERM, signal.SIGUSR1):
        os.kill(named(SERVER)[0], number)
    result = collect(job)
    assert result.status == 0 and "size=1" in result.out


def test_a_missing_server_is_one_line_and_only_for_those_who_need_it(probe, copied_install):
    (copied_install / "lib/iolaus" / SERVER).unlink()
    assert succeed("bin/mpiexec -n 1 echo ran") == ["ran"]
    result = run(f"bin/mpiexec --oversubscribe -n 2 {probe} facts")
    assert (result.status, result.out) == (125, "")
    assert re.fullmatch(r"mpiexec: no PMIx server .* is missing; .*OpenPMIx.*\n", result.err)


@pytest.mark.parametrize(
    ("path", "complaint"),
    [("absent.so", "cannot read"), ("$PWD", "is not a shared library"), ("'my lib.so'", "has a space")],
)
def test_a_chosen_library_that_cannot_serve_is_one_line(probe, path, complaint):
    result = run(f"touch 'my lib.so'; IOLAUS_PMIX_LIBRARY={path} $L -n 1 {probe} facts")
    assert (result.status, result.out, len(result.err.splitlines())) == (125, "", 1) and complaint in result.err


def test_an_empty_choice_of_library_is_no_choice(probe):
    assert len(succeed(f"IOLAUS_PMIX_LIBRARY= $L -n 1 {probe} facts")) == 1


def test_a_missing_library_is_one_line(probe, copied_install):
    server = copied_install / "lib/iolaus" / SERVER
    server.write_bytes(server.read_bytes().replace(b"libpmix.so", b"libgone.so"))
    result = run(f"bin/mpiexec --oversubscribe -n 2 {probe} facts")
    assert (result.status, result.out) == (125, "")
    assert re.fullmatch(r"mpiexec: the PMIx server .*libgone.so.*install OpenPMIx.*\n", result.err)
