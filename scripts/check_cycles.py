#!/usr/bin/env python3
"""Fails if the modules of one folder import each other in a circle. The core has a stricter test of its own."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def imports(head: Path, source: Path) -> dict[str, set[str]]:
    """Each module that `head` declares, with those beside it that it uses, also through a re-export."""
    folder, text = head.parent, head.read_text()
    modules = re.findall(r"\bmod (\w+);", text)
    exports = re.findall(r"\buse (\w+)::([^;]+);", text)
    homes = {name: home for home, names in exports if home in modules for name in re.findall(r"\w+", names)}
    homes |= {module: module for module in modules}
    absolute = "::".join(["crate", *folder.relative_to(source).parts, ""])
    found: dict[str, set[str]] = {module: set() for module in modules}
    for module, used in found.items():
        for file in [*folder.glob(f"{module}.rs"), *folder.glob(f"{module}/**/*.rs")]:
            code = re.sub(r"//.*", "", file.read_text().split("#[test]")[0])
            is_top = file in (folder / f"{module}.rs", folder / module / "mod.rs")
            for path in re.findall(rf"(?:{absolute}{'|super::' * is_top})(\{{[^;]*\}}|\w+)", code):
                names = re.findall(r"\w+", re.sub(r"::(\{[^}]*\}|\w+)", "", path))
                used.update(homes[name] for name in names if homes.get(name, module) != module)
    return found


def main() -> int:
    sources = [ROOT / crate / "src" for crate in ("agents", "cli", "graph-macros", "graph-server")]
    heads = [(head, source) for source in sources for head in source.rglob("*.rs") if head.stem in ("lib", "main", "mod")]
    failed = not heads
    for head, source in heads:
        try:
            graphlib.TopologicalSorter(imports(head, source)).prepare()
        except graphlib.CycleError as cycle:
            print(f"{head.parent.relative_to(ROOT)}: {' <- '.join(cycle.args[1])}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
