"""Command lines and variables that were written for Open MPI, Intel MPI or PALS."""

import re
import shlex
from pathlib import Path

import pytest
from support import PEERS, TESTS, mpi_probe, need, on_cluster, run

# Two packages of two cores, with two hardware threads each.
ON_HOSTS = "export HWLOC_SYNTHETIC='pack:2 numa:1 l3:1 core:2 pu:2' IOLAUS_OVERSUBSCRIBE=allow HYDRA_LAUNCHER=fork; "
HOST = "sh -c 'echo $PMI_RANK $PMI_HOSTNAME'"
FILES = {
    "bare": "a\nb\n",
    "slots": "a slots=3\nb slots=1\n",
    "colons": "a:1\nb:2\n",
    "empty": "# none\n",
    "ranks": "rank 0=b\nrank 1=a\n",
}

# command, with @ for the program: the host of each rank
LAYOUTS = {
    "$L --dialect openmpi --hostfile bare @": "aaaabbbb",
    "$L --hostfile bare -N 1 --dialect=OpenMPI @": "ab",
    "$L --dialect openmpi --hostfile slots -n 7 @": "aaaaabb",
    "$L --dialect openmpi --hostfile bare --map-by slot:PE=2 @": "aabb",
    "$L --dialect openmpi --hostfile bare --map-by socket:span -n 3 @": "aab",
    "$L --dialect openmpi -H a:4,b:4 --map-by ppr:2:node -n 3 @ : --map-by ppr:1:node @": "aabab",
    "$L --dialect openmpi --hostfile slots -n 1 @ : --hostfile colons -n 2 @": "abb",
    "$L --dialect openmpi -H a:4,b:4 --map-by socket --rank-by socket:span -n 7 @": "aabbaab",
    "$L --dialect openmpi -H a,b -N 1 -n 1 @ : -n 1 @": "ab",
    "$L --dialect openmpi -H a:2,b:2 -N 1 -n 1 @ : -n 1 @": "aa",
    "$L --dialect openmpi --hostf slots --oversub -H +n1:2,+n0 @": "bba",
    "IOLAUS_DIALECT=intel $L -machinefile slots -rr @": "abaa",
    "IOLAUS_DIALECT=intel $L -hosts b -f bare -ppn 1 @": "ab",
    "$L --dialect pals -n3 --ppn 2 --hosts a,b @": "aab",
    "IOLAUS_DIALECT=intel $L -hosts a,b -n 6 @": "aaaabb",
    "IOLAUS_DIALECT=intel $L -machinefile colons @": "abb",
    "IOLAUS_DIALECT=intel $L -f bare -rr -n 3 @": "aba",
    "IOLAUS_DIALECT=intel $L --dialect hydra -hosts a,b @": "ab",
    "OMPI_MCA_orte_default_hostfile=slots $L @": "aaab",
    "OMPI_MCA_orte_default_hostfile=slots $L -hosts b @": "b",
    "OMPI_MCA_orte_default_hostfile=slots PBS_NODEFILE=bare $L @": "ab",
    "OMPI_MCA_orte_default_hostfile=bare OMPI_MCA_orte_set_default_slots=2 $L @": "aabb",
    "$L --dialect openmpi --hostfile bare -H a,b --rankfile ranks @": "ba",
    "IOLAUS_DIALECT=intel $L -f bare -n 1 @ : -n 2 @": "aba",
    "PRTE_MCA_prte_default_hostfile=bare $L -n 5 @": "aaaab",
    "OMPI_MCA_rmaps_base_mapping_policy=node $L -f slots -n 3 @": "aba",
    "I_MPI_HYDRA_HOST_FILE=bare I_MPI_PERHOST=2 $L @": "aabb",
    "I_MPI_PERHOST=2 $L -ppn 1 -f bare @": "ab",
    "I_MPI_PERHOST=3 $L --dialect intel -genv I_MPI_PERHOST 1 -f bare @": "ab",
    "PALS_NRANKS=3 PALS_PPN=2 $L --dialect pals --hostfile bare @": "aab",
}

# variables and options: the CPUs of each rank
BINDINGS = {
    "$L --dialect openmpi -n 2": "0-1 2-3",
    "$L --dialect openmpi -n 3": "0-3 4-7 0-3",
    "$L --dialect openmpi -n 3 --map-by L3cache --bind-to CORE": "0-1 4-5 2-3",
    "$L --dialect openmpi -n 4 --map-by socket --bind-to core --rank-by core": "0-1 2-3 4-5 6-7",
    "$L --dialect openmpi -n 1 --map-by slot:PE=2 true : -n 1 --map-by slot:PE=1": "0-3 4-5",
    "OMPI_MCA_rmaps_base_mapping_policy=socket $L -n 2": "0-3 4-7",
    "OMPI_MCA_hwloc_base_binding_policy=socket $L -n 1 -bind-to core": "0-1",
    "$L --dialect intel -n 3": "0-1 2-3 4-7",
    "$L -n 2 -binding 'pin=on;domain=core;order=compact'": "0-1 2-3",
    "IOLAUS_BIND_TO=auto I_MPI_PIN_DOMAIN=omp OMP_NUM_THREADS=2 $L -n 2": "0-1 4-5",
    "I_MPI_PIN_DOMAIN=[0x30,3] $L -n 2": "4-5 0-1",
    "$L -n 3 -genv I_MPI_PIN_PROCESSOR_LIST=6,1-2": "6 1 2",
    "$L --dialect pals -n 1 -d 3 --cpu-bind depth true : -n 2 -d 2": "0-2 3-4 5-6",
    "$L --dialect pals -n 2 --cpu-bind=verbose,list:1,3:4-5": "1,3 4-5",
    "$L --dialect pals -n 2 --cpu-bind mask:0x2,c0": "1 6-7",
}


@pytest.fixture(autouse=True)
def _host_files():
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.mark.parametrize("command", LAYOUTS)
def test_layout(command):
    result = run(ON_HOSTS + command.replace("@", HOST))
    assert ("".join(line.split()[1] for line in result.sorted_lines()), result.err) == (LAYOUTS[command], ""), result


@pytest.mark.parametrize("command", BINDINGS)
def test_binding(command):
    result = run(f"{ON_HOSTS} HYDRA_TOPO_DEBUG=1 {command} true")
    masks = [line.split()[-1] for line in result.sorted_lines()]
    cpus = [
        ",".join(str(m.start()) + (f"-{m.end() - 1}" if len(m[0]) > 1 else "") for m in re.finditer("1+", mask))
        for mask in masks
    ]
    assert " ".join(cpus) == BINDINGS[command], result


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        (
            "$L --mca btl self -f bare",
            "--mca is an option of Open MPI, which would start 8 ranks, not 2; add --dialect",
        ),
        ("$L -print-rank-map -hosts a,b -n 2", "would run rank 1 on a, not b; add --dialect intel"),
        ("OMPI_MCA_orte_fork_agent=valgrind $L", "OMPI_MCA_orte_fork_agent is ignored: put the command"),
        ("$L -n 1 --prtemca rmaps_unheard_of 1", "rmaps_unheard_of is ignored"),
        ("I_MPI_PIN_DOMAIN=rack $L", "I_MPI_PIN_DOMAIN is ignored: expected auto"),
        ("I_MPI_HYDRA_BOOTSTRAP=pdsh $L", "I_MPI_HYDRA_BOOTSTRAP is ignored"),
        ("I_MPI_PIN_PROCESSOR_LIST=99 $L", "names CPUs that the job may not use"),
        ("$L -n 1 --launch-agent 'apptainer exec x orted'", "put the wrapper before the program"),
        ("$L -n 2 -gtool env:all=node-wide", "'=node-wide' is ignored"),
        ("$L --dialect intel -f colons", "the slots are ignored"),
    ],
)
def test_one_warning_which_quiet_drops(command, warning):
    result = run(f"{ON_HOSTS}{command} true")
    messages = [line for line in result.err.splitlines() if line.startswith("mpiexec:")]
    assert result.status == 0 and len(messages) == 1 and warning in messages[0], result
    assert "mpiexec:" not in run(f"{ON_HOSTS}{command} -q true").err


def test_harmless_requests_are_silent():
    variables = "OMPI_MCA_plm_rsh_no_tree_spawn=1 I_MPI_HYDRA_TOPOLIB=ipl I_MPI_FABRICS=shm OMPI_MCA_orte_xml_output=0"
    options = "--noprefix --launch-agent orted --map-by :OVERSUBSCRIBE: --output :raw --stream-buffering 1 -l -l"
    result = run(f"{variables} OMPI_MCA_orte_default_hostfile=empty $L -n 1 {options} -r ssh echo x")
    assert (result.status, result.out, result.err) == (0, "[0] x\n", ""), result


@pytest.mark.parametrize(
    ("command", "out"),
    [
        ("A=1 $L -n 1 -genvnone --mca mca_base_env_list 'A;B=2' /bin/sh -c 'echo $A$B'", "12"),
        ("printf -- '-x A=1\\nbtl = self\\n' >t; $L -n 1 --tune t printenv A OMPI_MCA_btl", "1 self"),
        (
            "mkdir .openmpi; echo 'mca_base_env_list = A=1' >.openmpi/mca-params.conf;"
            " HOME=. $L --dialect openmpi -n 1 printenv A",
            "1",
        ),
        ("A=1 $L -n 1 --unset-env A sh -c 'echo -$A'", "-"),
        ("ln -s /bin/echo here; $L --dialect openmpi -n 1 here x", "x"),
        ("""echo '-n 1 -env A "x  y" printenv A' >c; $L --dialect intel -configfile c""", "x  y"),
        ("$L -n 3 -gtool 'env A=tool:1' sh -c 'echo $PMI_RANK$A'", "0 1tool 2"),
        ("$L -n 2 -gtool 'env A=tool:1=exclusive' sh -c 'echo $PMI_RANK$A'", "0 1tool"),
        ("$L -n 1 -ilp64 -genv LD_PRELOAD libm.so.6 printenv LD_PRELOAD 2>/dev/null", "libmpi_ilp64.so:libm.so.6"),
        ("ln -s /bin/echo aps; PATH=$PWD:$PATH $L -n 1 -aps program", "program"),
        ("$L -n 1 echo --dialect pals -d", "--dialect pals -d"),
        ("$(dirname $L)/mpiexec.hydra -n 1 echo x", "x"),
        (
            "$L --dialect pals -launcher fork --hosts b,a -n 3 --ppn 2 --env A=x "
            "sh -c 'echo $A$PALS_RANKID$PALS_NODEID$PALS_LOCAL_RANKID$PALS_LOCAL_SIZE$PALS_DEPTH'",
            "x00021 x10121 x21011",
        ),
    ],
)
def test_effect(command, out):
    result = run("export IOLAUS_OVERSUBSCRIBE=allow; " + command)
    assert (result.status, " ".join(result.sorted_lines()), result.err) == (0, out, ""), result


@pytest.mark.parametrize(
    "command",
    [
        "$L --kill-on-bad-exit",
        "$L --dialect openmpi",
        "$L --dialect pals",
        "OMPI_MCA_orte_abort_on_non_zero_status=1 $L",
    ],
)
def test_a_bad_exit_ends_the_job(command):
    assert run(f"{command} -n 1 sh -c 'exit 3' : -n 1 sleep infinity").status == 3


def test_intels_time_limit():
    assert run("$L -n 1 -genv I_MPI_JOB_TIMEOUT 0.1 sleep infinity").status == 124


@pytest.mark.parametrize("option", ["--unbuffered", "--dialect openmpi"])
def test_printed_lines_survive_a_kill(option):
    result = run(f"$L {option} -n 1 perl -e 'print qq(kept\\n); kill 9, $$'")
    assert (result.status, result.out) == (137, "kept\n"), result


def test_gtool_gives_a_debugger_its_ranks_arguments_and_stdin():
    result = run("echo run | $L -q -n 2 -gtool 'gdb -q -nx:1' sh -c 'echo rank$PMI_RANK'")
    assert "rank0" in result.out and "rank1\n" in result.out and "exited normally" in result.out, result


def test_verbose_names_the_files_read():
    assert "read options from c\n" in run("echo '-n 1 true' >c; $L -v -configfile c").err
    for command in ("$L", "$IOLAUS pool"):
        trace = run(f"echo -l >c; echo localhost >h; HYDRA_CONFIG_FILE=c {command} -v -f h true").err
        assert "read options from c\n" in trace and "host file is h\n" in trace, trace


@pytest.mark.parametrize(("dialect", "library"), [("openmpi", "ompi4"), ("openmpi", "ompi5"), ("intel", "impi")])
def test_a_program_of_that_library_runs(dialect, library):
    assert run(f"$L --dialect {dialect} -n 2 {mpi_probe(library)} ring").figure("size") == 2


def test_a_remote_shell_from_a_variable_and_a_host_unlike_the_launch_host():
    script = """
        echo 'export HWLOC_SYNTHETIC="core:3 pu:1"' >~/.bashrc; echo node1 >hosts
        printf '#!/bin/sh\\necho "$1" >used; exec ssh "$@"\\n' >agent; chmod +x agent
        HWLOC_SYNTHETIC='core:1 pu:1' OMPI_MCA_plm_rsh_agent="$PWD/agent -q" A=1 \\
            $L --dialect openmpi --hostfile hosts sh -c 'hostname; echo -$A'; test -s used"""
    result = on_cluster("--nodes 1", script)
    assert (result.status, result.out) == (0, "node1\n-\n"), result
    assert "has 3 cores, but its slots were counted from the launch host's 1" in result.err


def test_generated_lines_agree_with_their_own_launchers():
    need(all((PEERS / name / "bin/mpiexec").exists() for name in ("ompi5", "impi")), "./dev setup test installs them")
    compare = shlex.join([str(TESTS / "differential/compare.py"), "--peers", str(PEERS)])
    result = on_cluster("--nodes 2", f"{compare} --first 32 --lines 10 $L", 300)
    counts = [int(count) for count in re.findall(r"(\d+) of \1 agree", result.out)]
    assert result.status == 0 and len(counts) == 2 and min(counts) >= 6, result
