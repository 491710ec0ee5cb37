"""Input over a limit is refused, and input just under it runs, both within 512 MiB."""

from pathlib import Path

import pytest
from launch_support import is_sanitized
from support import need, run

START = "$L --dry-run --oversubscribe -launcher fork "


def run_capped(command):
    # A sanitizer reserves terabytes of address space.
    return run(command if is_sanitized() else f"ulimit -v 524288; {command}")


def numbered(pattern, count):
    return "".join(pattern.format(number) for number in range(count))


# name: (a function that returns the text of file f, the arguments, part of the message)
REFUSED = {
    "blocks": (lambda: "-n 1 true\n" * 600_000, "-configfile f", "f:100001: more than the limit of 100000 blocks"),
    "blocks_on_one_line": (lambda: "true : " * 200_000, "--app f", "100000 blocks"),
    "words": (lambda: "true" + " x" * 20_000_000, "-file f", "1000000 words"),
    "continued_options": (lambda: "-l \\\n" * 600_000, "-configfile f true", "1000000 words"),
    "one_word": (lambda: "x" * 60_000_000, "-configfile f", "24 MiB"),
    "long_list": (lambda: "-bind-to user:" + "0," * 5_000_000 + "0", "-configfile f true", "4 MiB for a word"),
    "endless_file": (lambda: "", "-configfile /dev/zero", "64 MiB"),
    "repeated_file": (lambda: "true #" + "x" * 9_000_000, "-file f : " * 8 + "true", "64 MiB in all"),
    "nested_file": (lambda: "-file f true", "-file f", "f:1: -file cannot be used"),
    "variables": (lambda: numbered("-genv V{} x\n", 9000) + "true\n" * 9000, "-configfile f", "400000 variables"),
    "long_variable": (lambda: f"-genv V {'x' * 100_000}\n" + "true\n" * 9000, "-configfile f", "24 MiB"),
    "variable_list": (lambda: "-envlist " + "," * 4_000_000, "-configfile f true", "400000 variables"),
    "hosts": (lambda: numbered("n{}\n", 1_000_001), "-f f true", "f:1000001"),
    "hosts_of_blocks": (lambda: "-host n[1-900000] true\n" * 900, "-configfile f", "1000000 hosts in all"),
    "host_searches": (lambda: "-soft 1 true\n" * 9000, "-hosts 'n[1-20000]' -configfile f", "20000000 hosts"),
    "host_line": (lambda: "a," * 30_000_000, "-f f true", "1 MiB"),
    "rank_file": (lambda: "rank 1000000=a", "--rankfile f true", "1000000 ranks"),
    "rank_map": (lambda: "", "-hosts a,b -rankmap '[[0,1]x9999]x9999' true", "4000000 items"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_over_a_limit(name):
    content, arguments, message = REFUSED[name]
    Path("f").write_text(content())
    result = run_capped(START + arguments)
    assert (result.status, result.out) == (125, "") and message in result.err, result


def test_a_long_list_costs_little_if_few_hosts_are_used():
    result = run_capped("$L -launcher fork -hosts 'n[1-1000000]' -n 1 printenv PMI_HOSTNAME")
    assert (result.status, result.out) == (0, "n1\n"), result


def test_blank_lines_are_not_stored():
    Path("f").write_text("\n" * 20_000_000 + "echo x")
    assert run_capped("$L -configfile f").out == "x\n"


@pytest.mark.parametrize(
    ("option", "piece", "status"),
    [
        ("-bind-to user:0", ",0", 0),
        ("--map-by core", ":", 0),
        ("-path ", ":", 0),
        ("-wdir ", "\x01", 125),
        ("-", "x", 125),
    ],
)
def test_the_longest_word_works_or_gets_a_short_message(option, piece, status):
    Path("f").write_text(option + piece * (4_190_000 // len(piece)))
    result = run_capped("$L -configfile f true")
    assert result.status == status and len(result.err) < 20_000 and "bad_alloc" not in result.err, result


@pytest.mark.parametrize("option", ["-genv", "-env", "--mca"])
def test_the_most_variables_fit(option):
    Path("f").write_text(numbered(f"{option} V{{:025}} {'x' * 30}\n", 330_000))
    result = run_capped(START + "-configfile f -n 1 true")
    assert (result.status, result.err) == (0, ""), result


def test_a_lack_of_memory_is_put_in_words():
    need(not is_sanitized(), "a sanitizer cannot run under a cap")
    Path("f").write_text("#" * 60_000_000)
    result = run("ulimit -v 50000; $L -configfile f true")
    assert (result.status, result.err) == (125, "mpiexec: out of memory; is ulimit -v too low?\n")
