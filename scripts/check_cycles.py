#!/usr/bin/env python3
"""Fails if the files of any crate in a workspace import each other in a circle.

A file depends on the file that defines an item that it imports or names, however many re-exports lie
between them. Declaring a module or re-exporting an item is no dependency. A method call names no item,
so it is not seen, and neither is a macro-made item that arrives through a glob.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from rust_source import Module, RustPath, read_crate

# For each file, the files that it depends on, each with the names that it takes from there.
Dependencies = dict[Path, dict[Path, set[str]]]


@dataclass(frozen=True)
class Item:
    """Anything with a name that is not a module."""

    file: Path
    name: str


class Resolver:
    """Finds what a path means in one crate. A name may mean both a module and an item, so answers are sets."""

    def __init__(self, root: Module) -> None:
        self.root = root
        # The lookups under way. Two globs may import each other, and must not be followed for ever.
        self.pending: set[tuple[Module, str]] = set()

    def resolve(self, module: Module, path: RustPath) -> set[Module | Item]:
        """What `path` means in `module`. It is nothing for a local variable or another crate's item."""
        meanings = self.look_up(module, path[0])
        for segment in path[1:]:
            scopes = [meaning for meaning in meanings if isinstance(meaning, Module)]
            if not scopes:
                # The rest of the path is a variant or an associated item.
                break
            meanings = set()
            for scope in scopes:
                # The code compiles, so a name that the module seems to lack was made there by a macro.
                is_imported = any(entry.name == segment for entry in scope.imports)
                made_by_macro: set[Module | Item] = set() if is_imported else {Item(scope.file, segment)}
                meanings |= self.look_up(scope, segment) or made_by_macro
        return meanings

    def look_up(self, module: Module, name: str) -> set[Module | Item]:
        if name == "crate":
            return {self.root}
        if name == "self":
            return {module}
        if name == "super" and module.parent:
            return {module.parent}

        meanings: set[Module | Item] = set()
        if name in module.children:
            meanings.add(module.children[name])
        if name in module.items or name in module.macros:
            meanings.add(Item(module.file, name))
        if (module, name) in self.pending:
            return meanings

        self.pending.add((module, name))
        imports = [entry for entry in module.imports if entry.name == name]
        for entry in imports:
            meanings |= self.resolve(module, entry.path)
        if not meanings and not imports:
            meanings = self.look_up_in_globs(module, name)
        self.pending.remove((module, name))
        return meanings

    def look_up_in_globs(self, module: Module, name: str) -> set[Module | Item]:
        meanings: set[Module | Item] = set()
        for entry in module.imports:
            if entry.name != "*":
                continue
            for source in self.resolve(module, entry.path):
                if isinstance(source, Module):
                    meanings |= self.look_up(source, name)
        return meanings


def dependencies(root: Module) -> Dependencies:
    resolver = Resolver(root)
    modules = list(root.with_descendants())
    found: Dependencies = defaultdict(lambda: defaultdict(set))
    for module in modules:
        # A trait is imported for its methods and then never named, so a plain import counts as a use.
        paths = module.mentions | {entry.path for entry in module.imports if not entry.is_reexport}
        used: set[Module | Item] = set()
        for path in paths:
            if path != ("_",):
                used |= resolver.resolve(module, path)
        # A `macro_rules!` macro needs no import.
        for name in module.macro_calls:
            if not resolver.look_up(module, name):
                used |= {Item(home.file, name) for home in modules if name in home.macros}
        for item in used:
            if isinstance(item, Item) and item.file != module.file:
                found[module.file][item.file].add(item.name)
    return found


def reachable(graph: Dependencies, start: Path) -> set[Path]:
    """The files that `start` depends on, directly or not."""
    seen: set[Path] = set()
    waiting = [start]
    while waiting:
        for file in graph.get(waiting.pop(), {}):
            if file not in seen:
                seen.add(file)
                waiting.append(file)
    return seen


def circles(graph: Dependencies) -> list[list[Path]]:
    """Each largest group of files that all depend on one another."""
    reach = {file: reachable(graph, file) for file in graph}
    groups = []
    for file in sorted(graph):
        group = sorted(other for other in reach[file] if file in reach.get(other, ()))
        if group and group not in groups:
            groups.append(group)
    return groups


def crate_roots(workspace: Path) -> list[Path]:
    """The root file of every library and program in the workspace."""
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    metadata = json.loads(subprocess.check_output(command, cwd=workspace))
    roots = []
    for package in metadata["packages"]:
        for target in package["targets"]:
            if target["kind"] != ["test"]:
                roots.append(Path(target["src_path"]))
    return roots


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent)
    options = parser.parse_args(arguments)
    workspace = options.workspace.resolve()
    status = 0
    for root_file in crate_roots(workspace):
        graph = dependencies(read_crate(root_file))
        for circle in circles(graph):
            status = 1
            print(f"{len(circle)} files import each other in a circle:", file=sys.stderr)
            for file in circle:
                for other in sorted(graph[file].keys() & circle):
                    names = ", ".join(sorted(graph[file][other]))
                    print(f"  {file.relative_to(workspace)} uses {other.relative_to(workspace)}: {names}", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
