"""What options do to a real job, in the spellings of Hydra, the MPI standard, Open MPI and Intel MPI."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import PREFIX, mpi_probe, run

QUIET = "export IOLAUS_OVERSUBSCRIBE=allow IOLAUS_DIALECT=hydra; "
ON_HOSTS = "$L -launcher fork -l "
HOST = "printenv PMI_HOSTNAME"
BOTH_STREAMS = "sh -c 'echo out; echo err >&2'"

# name: (command, its stdout with the lines sorted)
EFFECTS = {
    "spellings": ("$L ---NP=2 -GENV A 1 --env=B=2=3 sh -c 'echo $A$B'", "12=3 12=3"),
    "program_keeps_its_options": ("$L -n 1 -- echo x -n -l --help", "x -n -l --help"),
    "words_stay_text": ("$L -genv A '$(echo no) *' sh -c 'printf \"%s|\" \"$A\" \"$@\"' sh '' '*'", "$(echo no) *||*|"),
    "env_beats_genv": ("$L -genv A g -env A own printenv A : printenv A", "g own"),
    "pmi_beats_genv": ("$L -genv PMI_RANK 9 printenv PMI_RANK", "0"),
    "genvnone": ("A=1 $L -genvnone /bin/sh -c 'echo $A-' : -envall /bin/sh -c 'echo $A+'", "- 1+"),
    "genvlist": ("A=1 ZZ=2 B=3 $L -genvlist A,ZZ /bin/sh -c 'echo $A$B$ZZ'", "12"),
    "genvexcl": ("A=1 B=2 $L -genvexcl A sh -c 'echo $A-$B' : -envexcl B sh -c 'echo $A+$B'", "-2 1+"),
    "envlist": ("A=1 B=2 $L -envlist B /bin/sh -c 'echo $A-$B' : -envnone /bin/sh -c 'echo $A+$B'", "+ -2"),
    "hydra_env": ("A=1 HYDRA_ENV=none $L /bin/sh -c 'echo $A-'", "-"),
    "directories": ("$L -gwdir /usr pwd : -wdir /etc pwd : --wd / pwd", "/ /etc /usr"),
    "paths": ("mkdir d g; ln -s /bin/echo d/a; ln -s /bin/echo g/b; $L -gpath g -path d a x : b y", "x y"),
    "arch": ("$L -arch $(uname -m) echo x", "x"),
    "soft": ("$L -hosts localhost:5 -n 9 -soft 2:10:2,7 printenv PMI_SIZE", "4 4 4 4"),
    "file": ("echo '-n 2 echo a' >f; $L -file f : echo b", "a a b"),
    "configfile": ("printf -- '-l\\n-n 1 echo a # why\\n-n 1 \\\\\\n echo b\\n' >c; $L -configfile c", "[0] a [1] b"),
    "personal_config": ("echo -l >.mpiexec.hydra.conf; export HOME=.; $L echo a; $L -noconf echo b", "[0] a b"),
    "config_variable": ("echo '-genv A file -n 2' >c; HYDRA_CONFIG_FILE=c $L -genv A line printenv A", "line line"),
    "app": ("printf -- '-np 1 echo a\\n-np 2 echo b\\n' >c; $L --app c", "a b b"),
    "export": ("A=1 $L -genvnone --allow-run-as-root -x A -x B=2 /bin/sh -c 'echo $A$B'", "12"),
    "prefix": ("LD_LIBRARY_PATH=/a $L --prefix /p sh -c 'echo ${PATH%%:*} $LD_LIBRARY_PATH'", "/p/bin /p/lib:/a"),
    "mca": ("$L --mca btl self,tcp --pmixmca x y sh -c 'echo $OMPI_MCA_btl $PMIX_MCA_x'", "self,tcp y"),
    "open_mpi_variables": (
        "$L -H localhost:2 bash -c 'echo $(printenv OMPI_COMM_WORLD_{RANK,SIZE,LOCAL_RANK,LOCAL_SIZE,NODE_RANK})'",
        "0 2 0 2 0 1 2 1 2 1",
    ),
    "tag": (f"$L --tag-output {BOTH_STREAMS} 2>&1", "[1,0]<stderr>:err [1,0]<stdout>:out"),
    "merge": (f"$L --merge-stderr-to-stdout {BOTH_STREAMS} 2>/dev/null", "err out"),
    "output_filename": (f"$L --output-filename o% {BOTH_STREAMS} 2>/dev/null; cat o%/1/rank.0/std*", "err out out"),
    "output_nocopy": ("$L --output dir=o:nocopy,tag echo x; cat o/1/rank.0/stdout", "[1,0]<stdout>:x"),
    "output_from": ("$L -n 3 -output-from 1 printenv PMI_RANK", "1"),
    "stdin_list": ("echo x | $L -s 0,2 -n 3 sh -c 'echo $PMI_RANK$(cat)'", "0x 1 2x"),
    "stdin_all": ("echo x | $L -s all -n 2 cat", "x x"),
    "stdin_default": ("echo x | IOLAUS_STDIN=none $L sh -c 'echo $(cat)-'", "-"),
    "iface": ("$L -iface lo printenv MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", "lo"),
    "propagation": ("$L -hosts localhost printenv MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "localhost"),
    "no_propagation": ("$L -disable-hostname-propagation sh -c 'echo -$MPIR_CVAR_CH3_INTERFACE_HOSTNAME'", "-"),
}

# options: the host of each rank, where a, b and c stand for loopback addresses
LAYOUTS = {
    "-hosts a,b -perhost 2 @": "aabb",
    "-H a:4,b:4 --npernode 1 @": "ab",
    "-H a:4,b:4 --map-by ppr:2:node @": "aabb",
    "-H a:4,b:4 -N 2 -n 3 @": "aab",
    "-H a:2,b:2 --map-by node @": "abab",
    "-H a:2,b:2 -rr -n 3 @": "aba",
    "-H a:4,b:4 --map-by node --rank-by slot -n 4 @": "aabb",
    "-H a:2,b:2 --map-by slot --rank-by node @": "abab",
    "-host b -n 1 @ : -host a,c -n 2 @": "bac",
    "-host b -n 1 @ : -n 1 @": "bb",
    "-machine a,b @": "ab",
    "-machine slots.txt @": "bba",
    "--hostfile slots.txt -H b @": "bb",
    "--rankfile ranks.txt @": "ba",
}


def with_addresses(text):
    return re.sub(r"(?<![\w-])[abc]\b", lambda name: f"127.0.0.{'abc'.index(name[0]) + 2}", text)


@pytest.mark.parametrize("name", EFFECTS)
def test_effect(name):
    command, expected = EFFECTS[name]
    result = run(QUIET + command)
    assert (result.status, " ".join(result.sorted_lines()), result.err) == (0, expected, "")


@pytest.mark.parametrize("options", LAYOUTS)
def test_layout(options):
    Path("slots.txt").write_text(with_addresses("b slots=2\na slots=1\n"))
    Path("ranks.txt").write_text(with_addresses("rank 0=b slot=0\nrank 1=a slot=0\n"))
    result = run(QUIET + ON_HOSTS + with_addresses(options).replace("@", HOST))
    expected = [with_addresses(f"[{rank}] {host}") for rank, host in enumerate(LAYOUTS[options])]
    assert (result.status, result.sorted_lines()) == (0, expected), result


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-bind-too core", "did you mean -bind-to?"),
        ("-n 2x", "expected a whole number"),
        ("-arch vax", "vax"),
        ("-n 1 -soft 2,4", "soft"),
        ("-launcher persist", "not supported"),
        ("-bind-to cores", "cores"),
        ("--nooversubscribe --cpus-per-rank 60000", "oversubscribed"),
    ],
)
def test_a_refusal_starts_nothing(options, message):
    result = run(f"$L {options} touch started")
    assert (result.status, result.out) == (125, "") and message in result.err, result
    assert not Path("started").exists()


def test_the_site_config_file_moves_with_the_installation():
    shutil.copytree(PREFIX / "bin", "a site/bin", symlinks=True)
    Path("a site/etc").mkdir()
    Path("a site/etc/mpiexec.hydra.conf").write_text("-l\n-genv A site\n")
    assert run("HOME=. 'a site/bin/mpiexec' printenv A").out == "[0] site\n"


def test_capital_n_alone_warns_only_where_its_readings_differ():
    one = run(f"{QUIET}$L -N 2 echo x")
    assert (one.out, one.err) == ("x\nx\n", "")
    two = run(QUIET + with_addresses("$L -launcher fork -hosts a,b -N 2 echo x"))
    assert two.out == "x\nx\n" and "-N" in two.err, two


@pytest.mark.parametrize(
    ("options", "label"),
    [
        ("--timestamp-output", "<stdout>:"),
        ("--timestamp-output --tag-output", "[1,0]<stdout>:"),
        ("-prepend-timestamp -l", " [0] "),
    ],
)
def test_timestamps(options, label):
    assert re.fullmatch(rf"\[\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d\]{re.escape(label)}x\n", run(f"$L {options} echo x").out)


def test_exit_codes_and_rank_map_are_listed_by_host():
    options = with_addresses("-launcher fork -hosts b:2,a -n 4 -print-all-exitcodes -print-rank-map")
    result = run(f"{QUIET}$L {options} sh -c 'exit $PMI_RANK'")
    assert result.out == "" and result.err.startswith(with_addresses("(b:0,1,3)\n(a:2)\n")), result
    assert f"[mpiexec@{os.uname().nodename}] " + with_addresses("Exit codes: [b] 0,256,768\n[a] 512\n") in result.err


def test_exit_codes_show_a_signal():
    result = run("$L -hosts localhost -print-all-exitcodes sh -c 'kill -KILL $$'")
    assert result.status == 137 and "Exit codes: [localhost] 9\n" in result.err, result


def test_silent_abort_keeps_the_status():
    loud, silent = (run(f"{QUIET}$L {option} -n 2 {mpi_probe('mpich4')} abort 7") for option in ("", "-silent-abort"))
    assert (loud.status, silent.status) == (7, 7)
    assert "mpiexec:" in loud.err and "mpiexec:" not in silent.err


def test_the_initial_error_handler_reaches_the_library():
    probe = mpi_probe("ompi5", "errhandler.c")
    result = run(f"{QUIET}$L -l -initial-errhandler MPI_ERRORS_RETURN {probe} : {probe}")
    assert result.sorted_lines() == ["[0] returns 1", "[1] returns 0"], result


def test_help_and_version_answer_on_stdout():
    for option, text in [("--help", "-bind-to"), ("--help-all", "--mca"), ("-ppn -h", "-perhost"), ("-V", "Iolaus")]:
        result = run(f"$L {option}")
        assert (result.status, result.err) == (0, "") and text in result.out, result
    assert re.match(r"HYDRA build details:\n +Version: +\d", run("$L -info").out)


def test_the_trace_keeps_off_stdout():
    result = run("HYDRA_DEBUG=1 $L echo x")
    assert result.out == "x\n" and result.err, result


def test_site_conf_is_always_read_and_every_other_source_overrides_it():
    shutil.copytree(PREFIX / "bin", "site/bin", symlinks=True)
    Path("site/etc/iolaus").mkdir(parents=True)
    Path("site/etc/iolaus/site.conf").write_text("-env A site -genv B site\n-n 2 --oversubscribe\n--stdin none\n")
    Path(".mpiexec.hydra.conf").write_text("-genv A own\n")
    mpiexec = "HOME=. site/bin/mpiexec"
    assert run(f"{mpiexec} -n 1 printenv A B").out == "own\nsite\n"
    assert run(f"{mpiexec} -noconf printenv A : printenv B").out == "site\n" * 4
    assert run(f"echo x | {mpiexec} cat; echo y | IOLAUS_STDIN=0 {mpiexec} cat").out == "y\n"
    Path("site/etc/iolaus/site.conf").write_text("-l\nIOLAUS_WAIT=sleep\n")
    assert "site.conf:2: 'IOLAUS_WAIT=sleep' is not an option" in run(f"{mpiexec} true").err
