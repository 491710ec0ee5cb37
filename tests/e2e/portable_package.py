"""The portable package, unpacked in IOLAUS_TEST_PREFIX. `./dev try portable` runs these tests; CTest does not."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from cluster_support import on_nodes, write_program
from old_system import make_root
from support import PREFIX, run
from test_links import NUMBERS, TAMPERINGS, run_through_relay

# Open MPI 5 lends the server its libpmix. Open MPI 3 has none to lend, so the package's serves it.
LIBRARIES = ["mpich5", "ompi3", "ompi5"]
INSTALLED = "/opt/a prefix"
JOB = f"env OMPI_MCA_btl=self,vader '{INSTALLED}/bin/mpiexec' --oversubscribe"
ENTER = """
for directory in dev proc sys; do mount --rbind /$directory "$0/$directory"; done
exec chroot "$0" /bin/env -i PATH=/bin HOME=/tmp UCX_TLS=self,sm UCX_LOG_LEVEL=error /bin/sh -c "$1"
"""


def elf_files():
    files = [*PREFIX.glob("bin/*"), *PREFIX.glob("lib/iolaus/*")]
    return [file for file in files if file.is_file() and not file.is_symlink()]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = make_root(tmp_path_factory.mktemp("old") / "root", LIBRARIES)
    for directory in "bin", "lib":
        shutil.copytree(PREFIX / directory, f"{root}{INSTALLED}/{directory}", symlinks=True)
    yield root
    shutil.rmtree(root)


def command_in(root):
    return f"unshare --map-root-user --mount sh -ec {shlex.quote(ENTER)} {root}"


def run_in(root, command):
    return run(f"{command_in(root)} {shlex.quote(command)}")


def test_no_file_needs_more_than_glibc_2_28_and_the_package(root):
    glibc = {file.name for file in (root / "lib64").iterdir()}
    assert {"libc-2.28.so"} < glibc
    assert {"libiolaus-wait.so", "libiolaus-crash.so", "libhwloc.so.15", "libpmix.so.2"} < {f.name for f in elf_files()}
    for file in elf_files():
        headers = subprocess.check_output(["objdump", "--private-headers", file], text=True)
        assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)) <= 28, file
        bundled = set() if file.name.startswith("libiolaus-") else {other.name for other in elf_files()}
        assert set(re.findall(r"NEEDED +(\S+)", headers)) <= glibc | bundled, file
        assert set(re.findall(r"R(?:UN)?PATH +(\S+)", headers)) <= {"$ORIGIN", "$ORIGIN/../lib/iolaus"}, file


def test_the_libraries_come_with_their_licences():
    for package in "libhwloc", "libpmix", "libevent", "libsodium", "libxml2-16", "libiconv", "libzlib", "spdlog":
        assert any(file.stat().st_size > 500 for file in (PREFIX / "share/doc/iolaus/licenses" / package).iterdir())


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_job_runs_with_the_preloaded_libraries(root, library):
    result = run_in(root, f"{JOB} -n 2 --wait=sleep --stacks --report-json /tmp/report /opt/{library} ring")
    assert (result.figure("size"), result.err) == (2, ""), result
    assert all(rank["init_seconds"] > 0 for rank in json.loads((root / "tmp/report").read_text())["ranks"])


def test_binding_uses_the_packages_hwloc(root):
    result = run_in(root, f"{JOB} -n 1 -bind-to hwthread sh -c 'cat /proc/self/status /proc/$PPID/maps'")
    assert re.search(r"^Cpus_allowed_list:\s\d+$", result.out, re.M), result
    assert f"{INSTALLED}/lib/iolaus/libhwloc.so.15" in result.out


@pytest.mark.parametrize("how", [None, *TAMPERINGS])
def test_tcp_links_use_the_newer_libsodiums_cipher(how):
    result, traffic = run_through_relay("cat", upwards=TAMPERINGS.get(how))
    assert b"welcome aegis128l\n" in traffic and b"\n54321\n" not in traffic
    if how:
        assert result.status == 125 and "altered on the way" in result.err and NUMBERS.startswith(result.out)
    else:
        assert (result.status, result.out == NUMBERS, result.err) == (0, True, "")


def test_a_host_with_glibc_2_28_and_no_iolaus_is_sent_all_that_it_needs(root):
    # The login enters the root, where the launch host's path leads nowhere.
    write_program("enter", f'exec {command_in(root)} "$*"')
    skip_options = "until [[ $1 == node1 ]]; do shift; done; shift"
    write_program("old-ssh", f'{skip_options}; exec ssh node1 "{Path.cwd()}/enter $(printf %q "$*")"')
    job = "$L --oversubscribe -launcher-exec $PWD/old-ssh -hosts node1 -wdir /tmp -genv OMPI_MCA_btl self,vader -n 2"
    result = on_nodes(1, f"{job} -bind-to hwthread --wait=sleep /opt/ompi3 ring")
    assert (result.figure("size"), result.err) == (2, ""), result
    assert list(root.glob("tmp/iolaus.cache.*/*/lib/iolaus/libpmix.so.2"))
