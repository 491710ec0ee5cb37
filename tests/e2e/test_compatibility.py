"""What release 0.2.0 did, and scripts may rely on. These tests pass against that release too.

A case may be added here, but never changed to suit a later version.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import PREFIX, read_until, run, start_piped

FORK = "$L -launcher fork"
WHERE = "sh -c 'echo $PMI_RANK$PMI_HOSTNAME'"
BOTH = "sh -c 'echo out; echo err >&2'"
EIGHT_CORES = "HWLOC_SYNTHETIC='pack:2 numa:1 l2:4 core:1 pu:1' HYDRA_TOPO_DEBUG=1"

OPTIONS = """
    -n -np -c -soft -wdir --wd -gwdir -path -gpath -arch -initial-errhandler -genv -genvall -genvnone -genvlist
    -genvexcl -env -envall -envnone -envlist -envexcl -configfile -file -noconf -f -hostfile -machinefile -hosts
    -hostlist -machines -machinelist -hosts-group -host -H -machine -ppn -perhost -grr -rankmap -order-nodes
    -skip-launch-node -nolocal -usize -rmk -bind-to -binding -map-by -membind --cpus-per-rank --oversubscribe
    -gpus-per-proc -g -gpu-subdevs-per-proc --wait --nice --dry-run --do-not-launch -report-bindings --stdin -s -l
    -prepend-rank -prepend-pattern -outfile-pattern -outfile -errfile-pattern -errfile --output-dir -output-from
    --timeout --kill-after -disable-auto-cleanup -dac -enable-auto-cleanup --report --report-json --stacks
    --get-stack-traces -print-all-exitcodes -profile -pmi-port -nameserver -memory-alloc-kinds -pmi_args -launcher
    -bootstrap -launcher-exec -bootstrap-exec -launcher-exec-args -bootstrap-exec-args --fanout -branch-count
    --host-timeout -enable-x -disable-x -iface -localhost -enable-hostname-propagation -disable-hostname-propagation
    -hybrid-hosts -N -x --mca --gmca --omca --prtemca --pmixmca --gpmixmca --prefix --app --default-hostfile
    --rankfile -rf --rank-by --npernode --pernode --npersocket --bynode --byslot --cpus-per-proc --bind-to-core
    --bind-to-socket --cpu-set --cpu-list --use-hwthread-cpus --nooversubscribe --display-map --display-allocation
    --display --tag-output --timestamp-output --merge-stderr-to-stdout --output-filename --output --allow-run-as-root
    -cpu-bind -rr -print-rank-map -prepend-timestamp -silent-abort -ordered-output --completions -v -verbose -debug
    -demux -topolib
"""

# A command, and the words of its stdout with the lines sorted.
OUTPUT = {
    "$L ---NP=2 -GENV A 1 --env=B=2=3 sh -c 'echo $A$B'": "12=3 12=3",
    "$L -c 1 -- echo x -n -l --help": "x -n -l --help",
    "$L -genv A g -env A own printenv A : printenv A": "g own",
    "A=1 $L -genvnone /bin/sh -c 'echo $A-' : -envall /bin/sh -c 'echo $A+'": "- 1+",
    "A=1 B=2 $L -genvlist A /bin/sh -c 'echo $A-$B' : -envexcl A /bin/sh -c 'echo $A+$B'": "+2 1-",
    "A=1 $L -genvnone --allow-run-as-root -x A -x B=2 /bin/sh -c 'echo $A$B'": "12",
    "$L --mca btl self,tcp --pmixmca x y sh -c 'echo $OMPI_MCA_btl $PMIX_MCA_x'": "self,tcp y",
    "LD_LIBRARY_PATH=/a $L --prefix /p sh -c 'echo ${PATH%%:*} $LD_LIBRARY_PATH'": "/p/bin /p/lib:/a",
    "$L -gwdir /usr pwd : -wdir /etc pwd": "/etc /usr",
    "mkdir d; ln -s /bin/echo d/a; $L -path d a x": "x",
    "$L -hosts localhost:5 -n 9 -soft 2:10:2,7 printenv PMI_SIZE": "4 4 4 4",
    "$L -n 0 printenv PMI_SIZE": "1",
    "$L -N 2 printenv PMI_SIZE": "2 2",
    "$L -l -n 2 echo x": "[0] x [1] x",
    f"{FORK} -hosts a,b -prepend-pattern '%r/%h/%g/%s/%%:' echo x": "0/a/0/stdout/%:x 1/b/0/stdout/%:x",
    f"$L -n 1 --tag-output {BOTH} 2>&1": "[1,0]<stderr>:err [1,0]<stdout>:out",
    f"$L --merge-stderr-to-stdout {BOTH} 2>/dev/null": "err out",
    f"$L -outfile-pattern o%r -errfile-pattern e%r {BOTH}; grep . o0 e0": "e0:err o0:out",
    f"$L --output-dir d {BOTH}; grep -r . d": "d/0.err:err d/0.out:out",
    f"$L --output-filename d:nocopy {BOTH}; grep -r . d": "d/1/rank.0/stderr:err d/1/rank.0/stdout:out",
    "$L -n 3 -output-from 1 printenv PMI_RANK": "1",
    "echo x | $L -n 2 sh -c 'echo $PMI_RANK$(cat)'": "0x 1",
    "echo x | $L -s 0,2 -n 3 sh -c 'echo $PMI_RANK$(cat)'": "0x 1 2x",
    "echo x | $L --stdin all -n 2 cat": "x x",
    f"{FORK} -hosts b:2,a -n 3 -ppn 2 -print-rank-map true 2>&1": "(a:2) (b:0,1)",
    "$L -hosts localhost -print-all-exitcodes false 2>e; grep -o 'Exit codes.*' e": "Exit codes: [localhost] 256",
    "$L --version | head -1": "HYDRA build details:",
    "$L --dry-run touch ran >/dev/null; ls": "",
    "CUDA_VISIBLE_DEVICES=4,5 $L -l -gpus-per-proc 1 -n 2 printenv CUDA_VISIBLE_DEVICES": "[0] 4 [1] 5",
    # What ranks are told.
    "$L -n 2 sh -c 'echo $PMI_RANK/$PMI_SIZE/$MPI_LOCALRANKID/$MPI_LOCALNRANKS'": "0/2/0/2 1/2/1/2",
    f"{FORK} -hosts a,b bash -c 'echo $(printenv OMPI_COMM_WORLD_{{,LOCAL_}}{{RANK,SIZE}})'": "0 2 0 1 1 2 0 1",
    "$L sh -c 'echo $GFORTRAN_UNBUFFERED_PRECONNECTED ${PMI_FD:+fd} $PMIX_RANK'": "y fd 0",
    "$L -pmi-port sh -c 'echo ${PMI_PORT:+port} $PMI_ID'": "port 0",
    "$L -bind-to hwthread printenv HYDRA_USER_PROVIDED_BINDING": "1",
    "$L -hosts localhost printenv MPIR_CVAR_CH3_INTERFACE_HOSTNAME": "localhost",
    # Variables.
    "A=1 HYDRA_ENV=none $L /bin/sh -c 'echo $A-'": "-",
    f"echo a:2 >h; HYDRA_HOST_FILE=h HYDRA_LAUNCHER=fork $L {WHERE}": "0a 1a",
    f"HYDRA_BOOTSTRAP=fork $L -hosts a {WHERE}": "0a",
    "HYDRA_IFACE=lo $L printenv MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE": "lo",
    "HYDRA_HOSTNAME_PROPAGATION=0 $L sh -c 'echo -$MPIR_CVAR_CH3_INTERFACE_HOSTNAME'": "-",
    "HYDRA_RMK=user SLURM_NODELIST=n1 SLURM_TASKS_PER_NODE=2 $L printenv PMI_SIZE": "1",
    "IOLAUS_BIND_TO=hwthread $L printenv HYDRA_USER_PROVIDED_BINDING": "1",
    "echo x | IOLAUS_STDIN=none $L sh -c 'echo $(cat)-'": "-",
    "IOLAUS_OUTPUT_DIR=d $L echo x; grep -H . d/0.out": "d/0.out:x",
    "IOLAUS_DRY_RUN=yes $L touch ran >/dev/null; ls": "",
    "IOLAUS_REPORT_JSON=r $L true; ls": "r",
    "[ $(IOLAUS_NICE=1 $L nice) = $(nice -n 1 nice) ] && echo same": "same",
    "MPIEXEC_TIMEOUT=-1 IOLAUS_TIMEOUT=0.001 $L sh -c 'sleep .1; echo x'": "x",
    "echo '-genv A file -n 2' >c; HYDRA_CONFIG_FILE=c $L -genv A line printenv A": "line line",
    "echo -l >.mpiexec.hydra.conf; $L echo a; $L -noconf echo b": "[0] a b",
}

# What goes before the program, and the host of each rank.
LAYOUTS = {
    "@ -hosts a:2,b:3 -n 7": "aabbbaa",
    "@ -hosts a:4,b -ppn 2": "aabb",
    "@ -hosts a,b,a": "aba",
    "@ -hosts a,b:3,c:2 -order-nodes descending": "bbbcca",
    "@ -hosts a,b,c -rankmap 2,0,0,1 -n 4": "caab",
    "@ -H a:3,b --map-by node": "abaa",
    "@ -H a:3,b:3 -n 5 --rank-by node": "ababa",
    "@ -H a,b,a --npernode 2": "aabb",
    "@ -H a,b --map-by ppr:2:node": "aabb",
    "@ -H a:4,b:4 -N 2 -n 3": "aab",
    "@ -H a:2,b:2 -rr -n 3": "aba",
    f"@ -host b -n 2 {WHERE} : -host a -n 1": "bba",
    "@ -f nodes": "aab",
    "@ -machinefile nodes -n 4": "aaba",
    "@ -machine nodes": "aab",
    "@ --default-hostfile nodes": "aab",
    "@ --hostfile nodes -H a": "aa",
    "SLURM_JOB_NODELIST=a,b SLURM_TASKS_PER_NODE='2(x2)' SLURM_NTASKS=3 @": "aab",
    "PBS_NODEFILE=nodes @": "aab",
    "COBALT_NODEFILE=nodes @": "aab",
    "LOADL_HOSTFILE=nodes @": "aab",
    "LSB_MCPU_HOSTS='a 2 b 1' @": "aab",
    "echo 'a 2 q UNDEFINED' >queues; PE_HOSTFILE=queues @": "aa",
}

# What goes before the program, and the CPUs of two ranks on two packages of four.
BINDINGS = {
    "@ -bind-to core": "10000000 01000000",
    "@ -bind-to CORE": "10000000 01000000",
    "@ -bind-to core:OVERLOAD-ALLOWED": "10000000 01000000",
    "@ -bind-to core:2": "11000000 00110000",
    "@ -bind-to socket": "11110000 00001111",
    "@ -bind-to core -map-by socket": "10000000 00001000",
    "@ -binding user:3,0+1": "00010000 11000000",
    "@ -cpu-bind list:0-1:2": "11000000 00100000",
    "@ --bind-to-core --cpu-set 2-3": "00100000 00010000",
    "@ --map-by slot:PE=2": "11000000 00110000",
    "HYDRA_BINDING=core HYDRA_MAPPING=socket @": "10000000 00001000",
}

STATUSES = {
    "$L -n 2 true": 0,
    "$L true : sh -c 'exit 42'": 42,
    "$L sh -c 'kill -SEGV $$' : sleep 99": 139,
    "$L sh -c 'kill -KILL $$'": 137,
    "$L bash -c 'echo cmd=abort exitcode=7 >&$PMI_FD; sleep 99'": 7,
    "$L bash -c 'echo cmd=abort exitcode=256 >&$PMI_FD; sleep 99'": 1,
    "$L bash -c 'echo cmd=init pmi_version=1 pmi_subversion=1 >&$PMI_FD; read <&$PMI_FD' : sleep 99": 1,
    "$L --timeout 0.1 sleep 99": 124,
    "MPIEXEC_TIMEOUT=0.1 $L sleep 99": 124,
    "IOLAUS_TIMEOUT=0.1 $L sleep 99": 124,
    "$L": 125,
    "$L -no-such-option true": 125,
    "$L -n 2x true": 125,
    "$L -n 1 -n 2 true": 125,
    "$L -f missing true": 125,
    f"echo a:0 >h; {FORK} -f h true": 125,
    f"echo a >h; {FORK} -f h -hosts a true": 125,
    "$L --oversubscribe=refuse --cpus-per-rank 60000 true": 125,
    "IOLAUS_OVERSUBSCRIBE=refuse IOLAUS_CPUS_PER_RANK=60000 $L true": 125,
    "HYDRA_LAUNCHER_EXEC=/bin/false $L -hosts a true": 125,
    "$L echo x >/dev/full": 125,
    "touch plain; $L ./plain": 126,
    "$L ./missing": 127,
    "$L yes | true": 141,
    "$IOLAUS no-such-command": 125,
}

NUMBER = (int, float, type(None))
OWN_FIELDS = {"host": str, "cpu_seconds": NUMBER, "max_rss_bytes": NUMBER}
RANK_FIELDS = {"rank": int, "job": int, "host": str, "pid": int, "state": str, "cpus": list} | dict.fromkeys(
    """status wall_seconds cpu_seconds cpu_wait_seconds max_threads max_rss_bytes read_bytes written_bytes
    storage_read_bytes storage_written_bytes disk_wait_seconds blocked_seconds output_bytes
    output_paused_seconds""".split(),
    NUMBER,
)
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]


@pytest.fixture(autouse=True)
def plain_user(clean_slate, monkeypatch):
    monkeypatch.setenv("IOLAUS_OVERSUBSCRIBE", "allow")
    monkeypatch.setenv("HOME", os.getcwd())


def words_of(command):
    result = run(command)
    assert result.status == 0, result
    return " ".join(" ".join(result.sorted_lines()).split())


def assert_fields(record, fields):
    assert [name for name, kind in fields.items() if not isinstance(record[name], kind)] == [], record


def test_every_option_is_still_known():
    """After an option, -h describes it, and an unknown one is refused."""
    assert words_of(f"for o in $(echo '{OPTIONS}') -unknown; do $L $o -h &>/dev/null || echo $o; done") == "-unknown"


@pytest.mark.parametrize("command", OUTPUT)
def test_output(command):
    assert words_of(command) == OUTPUT[command]


@pytest.mark.parametrize("command", LAYOUTS)
def test_layout(command):
    Path("nodes").write_text("a\na\nb\n")
    expected = " ".join(f"{rank}{host}" for rank, host in enumerate(LAYOUTS[command]))
    assert words_of(f"{command.replace('@', FORK)} {WHERE}") == expected


@pytest.mark.parametrize("command", BINDINGS)
def test_binding(command):
    masks = words_of(f"export {EIGHT_CORES}; {command.replace('@', '$L -n 2')} true").split()[3::4]
    assert " ".join(masks) == BINDINGS[command]


@pytest.mark.parametrize("command", STATUSES)
def test_status(command):
    result = run(command)
    assert (result.status, result.out) == (STATUSES[command], ""), result


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_host_and_rank_files(encoding, line_end):
    hosts = "# café…\nn[01-02]\u00a0Slots = 1\na:2 user=ann\nb 1 # spare\nc,d max_slots=1"
    ranks = "# café\nrank 1=a\nRank 0 = b\n"
    Path("hosts").write_text(hosts, encoding, newline=line_end)
    Path("ranks").write_text(ranks, encoding, newline=line_end)
    assert words_of(f"{FORK} -f hosts {WHERE}") == "0n01 1n02 2a 3a 4b 5c 6d"
    assert words_of(f"{FORK} --rankfile ranks {WHERE}") == "0b 1a"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("option", ["-configfile", "-file", "--app"])
def test_config_files(option, encoding, line_end):
    """Quotes are ordinary characters, and an argument keeps its bytes."""
    text = '-l\n# why\n-n 1 echo "a  b" c#d # e\n\n-n 1 \\\n  echo é\n'
    Path("config").write_text(text, encoding, newline=line_end)
    assert words_of(f"$L {option} config >out") == ""
    last = "[1] é".encode(encoding.removesuffix("-sig"))
    assert sorted(Path("out").read_bytes().splitlines()) == [b'[0] "a b" c#d', last]


def test_the_config_file_of_an_installation():
    shutil.copytree(PREFIX / "bin", "site/bin", symlinks=True)
    Path("site/etc").mkdir()
    Path("site/etc/mpiexec.hydra.conf").write_text("-l\n-genv A site\n")
    assert words_of("for name in mpiexec mpirun mpiexec.hydra mpiexec.iolaus; do site/bin/$name printenv A; done") == (
        " ".join(["[0] site"] * 4)
    )


def test_the_report_as_json():
    assert run("$L --report-json report -hosts localhost -n 2 sh -c 'echo x; exit $PMI_RANK'").status == 1
    report = json.loads(Path("report").read_text())
    assert_fields(report, {"command": str, "wall_seconds": NUMBER, "findings": list})
    assert (report["schema"], report["status"], len(report["proxies"])) == (1, 1, 1)
    for own in (report["launcher"], *report["proxies"]):
        assert_fields(own, OWN_FIELDS)
    for number, rank in enumerate(report["ranks"]):
        assert_fields(rank, RANK_FIELDS)
        values = [rank[name] for name in ("rank", "job", "state", "status", "output_bytes")]
        assert values == [number, 0, "exited", number, 2]
    assert len(report["ranks"]) == 2


def test_a_finding_as_json():
    assert run("$L --report-json report head -c 20M /dev/zero | (sleep 2; cat >/dev/null)").status == 0
    findings = {finding["kind"]: finding for finding in json.loads(Path("report").read_text())["findings"]}
    assert_fields(findings["output_stall"], {"job": int, "ranks": list, "message": str})


def test_the_iolaus_command():
    job = start_piped("exec $L --wait=sleep -n 2 sh -c 'echo up; exec sleep 99'")
    read_until(job.stdout, "up", 2)
    listing = json.loads(run(f"$IOLAUS ps --json {job.pid}").out)
    (listed,) = listing["jobs"]
    assert (listing["schema"], listed["pid"]) == (1, job.pid)
    assert_fields(listed, {"command": str, "wall_seconds": NUMBER})
    for rank in listed["ranks"]:
        assert_fields(rank, RANK_FIELDS)
    assert [(rank["state"], rank["status"]) for rank in listed["ranks"]] == [("not yet initialised", None)] * 2
    for command in ("ps", "top -d 0.1 -n 1", "top --interval 0.1 --count 1", "stacks", "wait spin"):
        assert run(f"$IOLAUS {command} {job.pid}").status == 0, command
