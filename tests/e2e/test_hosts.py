"""Host lists, host files and allocations, with every host imitated by the fork launcher."""

import re
import shlex
from pathlib import Path

import pytest
from support import TESTS, on_cluster, run

WHERE = "sh -c 'echo $PMI_RANK $PMI_HOSTNAME $MPI_LOCALRANKID/$MPI_LOCALNRANKS'"
FORK = "$L -launcher fork --oversubscribe"


def places(result):
    """Each rank's host and its local rank and size, in rank order."""
    assert (result.status, result.err) == (0, ""), result
    return [line.split()[1:] for line in sorted(result.out.splitlines(), key=lambda line: int(line.split()[0]))]


def hosts(command):
    return " ".join(host for host, _ in places(run(command)))


def hydra_rows():
    lines = (TESTS / "data/hostmaps.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")][1:]
    return [row[:3] for row in rows if row[2] != "error"]


@pytest.mark.parametrize(("content", "options", "wanted"), hydra_rows())
def test_rank_order_is_hydras(content, options, wanted):
    Path("FILE").write_bytes(content.replace("\\n", "\n").replace("\\r", "\r").encode())
    words = " ".join(WHERE if word == "prog" else shlex.quote(word) for word in options.split())
    assert hosts(f"{FORK} {words}") == wanted


def test_a_host_named_twice_gets_one_proxy():
    assert places(run(f"{FORK} -hosts a,b,A {WHERE}")) == [["a", "0/2"], ["b", "0/1"], ["a", "1/2"]]
    assert len(set(run(f"{FORK} -hosts a,b,A sh -c 'echo $PPID'").out.split())) == 2


def test_names_of_this_host_need_no_login():
    result = run(f"$L --oversubscribe -launcher-exec /bin/false -hosts localhost,127.0.0.1,$(uname -n) {WHERE}")
    assert places(result) == [["localhost", f"{rank}/3"] for rank in range(3)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_host_file_as_saved_by_any_editor(encoding):
    Path("hosts").write_bytes("# café…\r\nn[01-02]\u00a0Slots = 2\r\nb 1 # spare".encode(encoding))
    assert hosts(f"{FORK} -f hosts {WHERE}") == "n01 n01 n02 n02 b"


def test_host_file_from_a_pipe_or_a_variable():
    assert hosts(f"{FORK} -f <(echo a:2) {WHERE}") == "a a"
    assert hosts(f"echo b >hosts; HYDRA_HOST_FILE=hosts {FORK} {WHERE}") == "b"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("printf 'a\\nb:four\\n' >hosts; {} -f hosts", "hosts:2: 'b:four': 'four' is not a number of slots"),
        ("{} -f missing", "cannot read the host file missing: No such file or directory"),
        ("{} -f /dev/zero", "the host file /dev/zero is larger than the limit of 64 MiB"),
        ("{} -hosts 'n[1-99999999999]'", "-hosts: 'n[1-99999999999]': more than the limit of 1000000 hosts"),
        ("PBS_NODEFILE=missing {}", "cannot use the PBS allocation"),
        ("SLURM_NODELIST='n[1-2]' SLURM_TASKS_PER_NODE=2 {}", "cannot use the Slurm allocation"),
    ],
)
def test_bad_hosts_start_nothing(command, message):
    result = run(command.format(FORK) + " touch ran")
    assert (result.status, result.out) == (125, "") and result.err.startswith(f"mpiexec: {message}"), result
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "variables",
    [
        "SLURM_NODELIST='n[1-2]' SLURM_NNODES=2 SLURM_TASKS_PER_NODE=2,1",
        "SLURM_JOB_NODELIST=n1,n2 SLURM_JOB_NUM_NODES=2 SLURM_TASKS_PER_NODE='2(x2)' SLURM_NTASKS=3",
        "SLURM_JOB_NODELIST='n[0-5]' SLURM_STEP_NODELIST='n[1-2]' SLURM_TASKS_PER_NODE=2,1",
        "PBS_NODEFILE=nodes",
        "COBALT_NODEFILE=nodes",
        "LOADL_HOSTFILE=nodes",
        "LSB_MCPU_HOSTS='n1 2 n2 1'",
        "PE_HOSTFILE=queues",
    ],
)
def test_allocation_needs_no_host_options(variables):
    Path("nodes").write_text("n1\nn1\nn2\n")
    Path("queues").write_text("n1 2 all.q@n1 UNDEFINED\nn2 1 all.q@n2 UNDEFINED\n")
    assert hosts(f"{variables} {FORK} {WHERE}") == "n1 n1 n2"


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("-H a:2,b:2 --map-by node -n 3", "a b a"),
        ("-H a:2,b:2 --rank-by node", "a b a b"),
        ("-H a,b --map-by ppr:2:node", "a a b b"),
        ("-H a,b,a --map-by ppr:1:node", "a b"),
        ("-H a,b,a --npernode 2", "a a b b"),
        ("-H a,b,a --pernode", "a b"),
        ("-H a,b,a,c -N 1 -n 3", "a b c"),
        ("--hostfile hosts -n 5", "a b b a a"),
        ("--rankfile ranks", "b a"),
        ("-hosts a:2,b -n 8 -soft 2:8:2", "a a"),
        (f"-host b -n 2 {WHERE} : -host a -n 1", "b b a"),
    ],
)
def test_requests_of_other_launchers(options, wanted):
    Path("hosts").write_text("a slots=1\nb slots=2 max_slots=2\n")
    Path("ranks").write_text("rank 0=b\nrank 1=a\n")
    assert hosts(f"{FORK} {options} {WHERE}") == wanted


def test_ppr_counts_the_objects_of_the_topology():
    assert hosts(f"HWLOC_SYNTHETIC='pack:3 core:2 pu:1' {FORK} -H a --map-by ppr:1:socket {WHERE}") == "a a a"


def test_bare_capital_n_is_explained():
    result = run(f"{FORK} -hosts a,b -N 1 echo x")
    assert result.out == "x\n" and re.search(r"-N 1 starts 1 rank in all.*-ppn 1", result.err), result
    assert "-N 1 starts 1 rank" in run(f"{FORK} -hosts a,b -n 3 true : -N 1 true").err


def test_working_directory_keeps_its_spelling():
    result = run(f"mkdir real; ln -s real link; cd link; {FORK} -hosts a sh -c 'echo $PWD'")
    assert result.out == f"{Path.cwd()}/link\n", result


def test_nested_launcher_starts_a_job_of_its_own():
    result = run(f"{FORK} -hosts a,b {FORK} -hosts c:3 sh -c 'echo $PMI_HOSTNAME $PMI_SIZE $MPI_LOCALNRANKS'")
    assert result.sorted_lines() == ["c 3 3"] * 6, result


def test_a_nested_job_inherits_settings_but_nothing_that_describes_the_outer_rank():
    names = "HYDRA_USER_PROVIDED_BINDING MPIR_CVAR_CH3_INTERFACE_HOSTNAME PMIX_INSTALL_PREFIX"
    inner = f"$L -disable-hostname-propagation sh -c 'printenv {names}; true'"
    assert run(f"PMIX_INSTALL_PREFIX=/p $L -bind-to hwthread {inner}").out == "/p\n"
    assert run(f"MPIR_CVAR_CH3_INTERFACE_HOSTNAME=mine {inner}").out == "mine\n"


def test_real_slurm_allocations():
    script = f"""
        show() {{ "$@" {WHERE} | sort -n | cut -d' ' -f2 | xargs; }}
        mpiexec="$L -launcher fork --oversubscribe"
        show salloc -Q -N2 -n5 $mpiexec
        show salloc -Q -n3 -c2 $mpiexec
        show salloc -Q -N2 -n8 srun -N1 -n1 -w node2 $mpiexec
        show salloc -Q -N2 -n5 srun --preserve-env -N1 -n1 $mpiexec
        show salloc -Q -n1 -w node2 : -n2 -w node1 $mpiexec"""
    result = on_cluster("--nodes 2 --slurm", script)
    uneven = "node1 node1 node1 node1 node2"
    assert result.out.splitlines() == [uneven, "node1 node1 node2", "node2", uneven, "node2 node1 node1"], result
