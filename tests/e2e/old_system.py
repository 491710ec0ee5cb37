"""Builds a root file system with the glibc 2.28 of RHEL 8, a shell, and MPI probes with their libraries."""

import re
import shutil
import subprocess
from pathlib import Path

from support import PEERS, build, need

SYSTEM = PEERS / "old-system"
SYSROOT = next(SYSTEM.glob("*-conda-linux-gnu/sysroot"), SYSTEM / "sysroot")
COMMANDS = "bash cat chmod env find head id ln ls mkdir mktemp mv readlink rm sha256sum stat tail touch uname".split()
PLUGINS = {"ompi3": ["lib/openmpi", "lib/pmix", "share/openmpi"], "ompi5": ["share/openmpi"]}


def copy_to_same_path(root, path):
    copy = root / path.relative_to("/")
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def copy_libraries(root, files):
    """Copies the libraries of conda-forge that the files link."""
    listing = subprocess.run(["ldd", *files], stdout=subprocess.PIPE, text=True).stdout
    for found in set(re.findall(rf"=> ({re.escape(str(PEERS))}/.*) \(0x", listing)):
        copy_to_same_path(root, Path(found).parent.resolve() / Path(found).name)


def add_probe(root, library):
    prefix = PEERS / library
    need((prefix / "lib").is_dir(), f"{library} is not installed; ./dev setup test installs it")
    old_glibc = f"--sysroot={SYSROOT} -B{SYSROOT}/usr/lib64 -L{SYSROOT}/usr/lib64"
    mpi = f"-I{prefix}/include -L{prefix}/lib -lmpi -Wl,-rpath,{prefix}/lib,--allow-shlib-undefined,--disable-new-dtags"
    probe = build("mpi_probe.c", f"old-glibc.{library}", flags=f"{old_glibc} {mpi}")
    shutil.copy(probe, root / "opt" / library)
    plugins = [file for directory in PLUGINS.get(library, []) for file in (prefix / directory).glob("*.*")]
    for file in plugins:
        copy_to_same_path(root, file)
    copy_libraries(root, [probe, *(file for file in plugins if file.suffix == ".so")])


def make_root(root, libraries):
    """The probe for each MPI library is /opt/LIBRARY."""
    need(SYSROOT.is_dir(), "glibc 2.28 is not installed; ./dev setup test installs it")
    shutil.copytree(SYSROOT / "lib64", root / "lib64", symlinks=True)
    for directory in "dev", "etc", "opt", "proc", "sys", "tmp":
        (root / directory).mkdir()
    (root / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (root / "bin").mkdir()
    for name in COMMANDS:
        copy_to_same_path(root, SYSTEM / "bin" / name)
        (root / "bin" / name).symlink_to(SYSTEM / "bin" / name)
    (root / "bin/sh").symlink_to("bash")
    copy_libraries(root, [SYSTEM / "bin" / name for name in COMMANDS])
    for library in libraries:
        add_probe(root, library)
    return root
