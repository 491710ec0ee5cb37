#!/usr/bin/env python3
"""Copies the libraries that an installation needs from a conda environment into its lib/iolaus, with their licences.

Usage: bundle_libraries.py ENVIRONMENT INSTALLATION

They lie beside the helpers, and so are sent with the proxy to a host that lacks Iolaus.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

LOADED_ON_NEED = ["libhwloc.so.15", "pmix/pmix_mca_pcompress_zlib.so"]
COMPILED_IN = {"cli11", "fmt", "nlohmann_json", "spdlog", "gcc_impl_linux-64"}


def patchelf(*arguments: str | Path) -> list[str]:
    return subprocess.run(["patchelf", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.split()


def set_search_path(file: Path, path: str) -> None:
    # Unlike RUNPATH, RPATH comes before an LD_LIBRARY_PATH that an MPI library's module has set.
    patchelf("--force-rpath", "--set-rpath", path, file)


def copy_libraries(environment: Path, private: Path, wanted: list[str]) -> set[str]:
    """Copies those of `wanted` that are not glibc's, and what they need. Returns their paths in the environment."""
    copied = set()
    while wanted:
        name = f"lib/{wanted.pop()}"
        if name in copied or not (environment / name).exists():
            continue
        copied.add(name)
        copy = Path(shutil.copy(environment / name, private))
        set_search_path(copy, "$ORIGIN")
        wanted += patchelf("--print-needed", copy)
    return copied


def copy_licences(environment: Path, libraries: set[str], destination: Path) -> None:
    listing = "The packages of conda-forge that this one has code from. Each holds the recipe that names its source.\n"
    for record in sorted((environment / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in COMPILED_IN and libraries.isdisjoint(package["files"]):
            continue
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if package["name"].startswith("gcc_impl"):  # for libstdc++ and libgcc
            texts = environment / "share/licenses/gcc"
        shutil.copytree(texts, destination / package["name"])
        listing += f"\n{package['name']} {package['version']} ({package['build']}): {package['license']}"
    (destination / "README").write_text(listing + "\n")


def main(environment: Path, installation: Path) -> None:
    private = installation / "lib/iolaus"
    wanted = list(LOADED_ON_NEED)
    for file in [*(installation / "bin").iterdir(), *private.iterdir()]:
        if file.is_symlink() or not file.is_file():
            continue
        if file.suffix == ".so":  # preloaded into ranks, so it may bring nothing along
            patchelf("--remove-rpath", file)
        else:
            set_search_path(file, "$ORIGIN" if file.parent == private else "$ORIGIN/../lib/iolaus")
            wanted += patchelf("--print-needed", file)
    libraries = copy_libraries(environment, private, wanted)
    copy_licences(environment, libraries, installation / "share/doc/iolaus/licenses")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
