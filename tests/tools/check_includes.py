#!/usr/bin/env python3
"""Holds the directories to the include directions of docs/architecture.md. Usage: check_includes.py FILE..."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MAY_INCLUDE: dict[str, set[str]] = {
    "base": set(),
    "iofwd": {"base"},
    "pmi": {"base"},
    "tree": {"base"},
    "proxy": {"base", "iofwd", "pmi", "tree"},
    "launcher": {"base", "iofwd", "pmi", "tree"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def violations(path: Path) -> Iterator[str]:
    directory = path.parts[0]
    if directory not in MAY_INCLUDE:
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not (found := INCLUDE.match(line)):
            continue
        quote, name = found.groups()
        parts = PurePosixPath(name).parts
        if ".." in parts or (quote == '"' and parts[0] not in MAY_INCLUDE):
            yield f"{path}:{number}: name {name} by its path from the top, within the product's directories"
        elif parts[0] in MAY_INCLUDE.keys() - MAY_INCLUDE[directory] - {directory}:
            yield f"{path}:{number}: {directory}/ may not include {name}"


if __name__ == "__main__":
    sys.exit("\n".join(line for name in sys.argv[1:] for line in violations(Path(name))) or None)
