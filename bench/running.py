"""Installing and running the programs that are compared. All of it goes under target/."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
BENCH = ["cargo", "run", "-q", "--release", "-p", "stepgraph-bench", "--features", "postgres", "--"]
# The Rust peers get link-time optimisation, though this workspace does without it.
PEER_ENV = {"CARGO_PROFILE_RELEASE_LTO": "thin", "CARGO_TARGET_DIR": str(TARGET / "peers")}

Line = dict[str, Any]


def lines(*command: str | Path, env: dict[str, str] | None = None) -> list[Line]:
    print("running", *command, file=sys.stderr)
    done = subprocess.run(command, cwd=ROOT, env=os.environ | (env or {}), stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def python_with(name: str, packages: list[str]) -> Path:
    """The interpreter of a virtual environment that has these packages."""
    environment = TARGET / name
    if not (environment / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "-q", *packages], check=True)
    return environment / "bin/python"
