"""Runs clang-tidy on a unity build's translation units. Usage: tidy.py BUILD_DIRECTORY [PATTERN]"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


def is_clean(build: Path, unit: str) -> bool:
    # A unit only includes its sources, so the header filter must let all of the tree through.
    options = [f"--config-file={TOP}/.clang-tidy", f"--header-filter=^{re.escape(str(TOP))}/", "--quiet"]
    done = subprocess.run(["clang-tidy", "-p", build, *options, unit], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main(directory: str, pattern: str = "") -> int:
    build = Path(directory).resolve()
    commands = json.loads((build / "compile_commands.json").read_text())
    units = sorted({entry["file"] for entry in commands if re.search(pattern, os.path.relpath(entry["file"], TOP))})
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1"))) as pool:
        clean = sum(pool.map(lambda unit: is_clean(build, unit), units))
    print(f"clang-tidy: {clean} of {len(units)} translation units are clean")
    return 0 if units and clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
