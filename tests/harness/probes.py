"""Compiles the programs in tests/probes."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

PROBES = Path(__file__).resolve().parents[1] / "probes"
PEERS = Path(os.environ.get("IOLAUS_PEERS", Path.home() / ".cache/iolaus-peers"))
MPI_LIBRARIES = ["mpich4", "mpich5", "mvapich", "impi", "ompi4", "ompi5"]
DEBIAN_COMPILERS = {"mpich4": "mpicc.mpich", "ompi4": "mpicc.openmpi"}  # the other libraries are in PEERS


def build_probe(directory: Path, source: str, name: str = "", compiler: str = "gcc", flags: str = "") -> Path:
    """Returns the program, which is compiled only if it is out of date."""
    program = directory / (name or Path(source).stem)
    changed = max(path.stat().st_mtime for path in [PROBES / source, *PROBES.glob("*.h")])
    if not program.exists() or program.stat().st_mtime < changed:
        directory.mkdir(exist_ok=True)
        partial = f"{program}.{os.getpid()}"  # another test may be running the program
        command = [*shlex.split(compiler), "-g", "-O2", str(PROBES / source), "-o", partial, *shlex.split(flags)]
        subprocess.run(command, check=True)
        os.replace(partial, program)
    return program


def is_installed(library: str) -> bool:
    if library in DEBIAN_COMPILERS:
        return shutil.which(DEBIAN_COMPILERS[library]) is not None
    return (PEERS / library / "lib").is_dir()


def build_mpi_probe(directory: Path, library: str, source: str = "mpi_probe.c") -> str:
    """Returns the command that runs it."""
    name = library if source == "mpi_probe.c" else f"{Path(source).stem}.{library}"
    if library in DEBIAN_COMPILERS:
        return shlex.quote(str(build_probe(directory, source, name, DEBIAN_COMPILERS[library])))
    prefix = PEERS / library
    # Intel's package has no headers; it follows MPICH's ABI.
    headers = next(Path("/usr/include").glob("*/mpich")) if library == "impi" else prefix / "include"
    flags = [
        f"-I{headers}",
        f"-L{prefix}/lib",
        "-lmpi",
        f"-Wl,-rpath,{prefix}/lib,--allow-shlib-undefined,--disable-new-dtags",
    ]
    program = build_probe(directory, source, name, flags=shlex.join(flags))
    intel = ["env", f"I_MPI_ROOT={prefix}", f"FI_PROVIDER_PATH={prefix}/lib", "FI_PROVIDER=tcp"]
    return shlex.join([*(intel if library == "impi" else []), str(program)])
