#!/usr/bin/env python3
"""Fails if the libraries' public API no longer has all that a release's listing promises.

The API may gain lines but not lose or change one, and a listed trait may not gain a required item.
public_api.py says what the lines mean.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from public_api import Json, listing

SCRIPTS = Path(__file__).resolve().parent
LIBRARIES = ("stepgraph", "stepgraph_agents", "stepgraph_server")


def document(workspace: Path) -> list[Json]:
    """What rustdoc says of each library, with all features."""
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    target = Path(json.loads(subprocess.check_output(command, cwd=workspace))["target_directory"])
    files = [target / "doc" / f"{library}.json" for library in LIBRARIES]
    for file in files:
        file.unlink(missing_ok=True)
        # Cargo knows only of the HTML, and would not run rustdoc while that is up to date.
        (file.with_suffix("") / "index.html").unlink(missing_ok=True)
    # The whole workspace with all features is what clippy checks, so the dependencies are ready.
    command = ["cargo", "doc", "--quiet", "--locked", "--workspace", "--all-features", "--no-deps", "--lib"]
    subprocess.run(command, cwd=workspace, env=os.environ | {"RUSTDOC": str(SCRIPTS / "rustdoc-json")}, check=True)
    return [json.loads(file.read_text()) for file in files]


def subject(line: str) -> list[str]:
    """The path and the kind of a line, which a changed line shares with the line that it replaces."""
    return re.split(r"[ <(]", line)[:2]


def breaks(promised: set[str], crates: list[Json]) -> list[str]:
    """Describes each way in which the crates break the promised listing."""
    current = listing(crates, promised)
    # An implementation that gives a default method still compiles, so a required item may cease to be one.
    lost = {line for line in promised - current if not line.partition(" ")[2].startswith("requires ")}
    added = current - promised
    found = []
    for line in sorted(lost):
        found.append(f"lost: {line}")
        found += [f" now: {other}" for other in sorted(added) if subject(other) == subject(line)]
    for line in sorted(added):
        path, _, fact = line.partition(" ")
        if fact.startswith("requires ") and f"{path} implementable" in promised:
            found.append(f" new: {line}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listings", type=Path, nargs="+")
    parser.add_argument("--workspace", type=Path, default=SCRIPTS.parent)
    parser.add_argument("--create", action="store_true", help="write the listing of a new release")
    options = parser.parse_args()

    if options.create:
        if len(options.listings) > 1:
            parser.error("--create writes one listing")
        lines = sorted(listing(document(options.workspace), promised=set()))
        with options.listings[0].open("x") as file:
            file.writelines(f"{line}\n" for line in lines)
        return 0

    crates = document(options.workspace)
    status = 0
    for path in options.listings:
        promised = set(path.read_text().splitlines())
        if not promised:
            parser.error(f"{path} is empty")
        found = breaks(promised, crates)
        if found:
            print(f"The public API breaks {path}:", *found, sep="\n", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
