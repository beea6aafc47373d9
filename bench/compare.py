#!/usr/bin/env python3
"""Runs stepgraph's benchmarks beside LangGraph, the Rust peers and a raw sync, and prints ratios.

It installs LangGraph and builds the peers under target/. Run it on an idle machine.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
LANGGRAPH = ["langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2"]
PEER_WORKLOADS = {"chain_100": "chain", "loop_1000": "loop", "loop_1000_history_100kb": "loop_100kb"}
SHARED_WORKLOADS = ["chain", "loop", "fanout", "resume", "concurrent", "chat_delta"]

Line = dict[str, Any]
Case = tuple[str, str]


def lines(*command: str | Path, env: dict[str, str] | None = None) -> list[Line]:
    print("running", *command, file=sys.stderr)
    done = subprocess.run(command, cwd=ROOT, env=os.environ | (env or {}), stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def ours() -> dict[Case, Line]:
    bench = ["cargo", "run", "-q", "--release", "-p", "stepgraph-bench", "--"]
    # A peer gets the better of two runtimes, so those workloads get two tries here too.
    found = lines(*bench) + lines(*bench, "--only", *PEER_WORKLOADS.values(), "--store", "none", "memory")
    best: dict[Case, Line] = {}
    for line in found:
        case = line["name"], line["store"]
        best[case] = min(best.get(case, line), line, key=lambda each: each["us_per_unit"])
    return best


def langgraph(repeats: int) -> dict[Case, Line]:
    environment = TARGET / "langgraph"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "-q", *LANGGRAPH], check=True)
    script = [str(environment / "bin/python"), "bench/bench_langgraph.py"]
    found = lines(*script, "--repeats", str(repeats), "--only", *SHARED_WORKLOADS)
    # The chat uses its delta channel, since the plain one stores the whole list at every step.
    return {(line["name"].removesuffix("_delta"), line["store"].replace("sqlite", "sled")): line for line in found}


def best_peers() -> dict[Case, tuple[float, str]]:
    # The peers get link-time optimisation, though this workspace does without it.
    env = {"CARGO_PROFILE_RELEASE_LTO": "thin", "CARGO_TARGET_DIR": str(TARGET / "peers")}
    best: dict[Case, tuple[float, str]] = {}
    for line in lines("cargo", "run", "-q", "--release", "--manifest-path", "bench/peers/Cargo.toml", env=env):
        if not line["system"].startswith("tokio"):
            case, result = (
                (PEER_WORKLOADS[line["workload"]], line["checkpointer"]),
                (line["us_per_step_median"], line["system"]),
            )
            best[case] = min(best.get(case, result), result)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="of each LangGraph workload")
    parser.add_argument("--rounds", type=int, default=3, help="of stepgraph and the peers, in turn")
    arguments = parser.parse_args()
    python = langgraph(arguments.repeats)
    # A shared machine changes speed from minute to minute, so each side's best round counts.
    rounds = [(best_peers(), ours()) for _ in range(arguments.rounds)]
    peers = {case: min(theirs[case] for theirs, _ in rounds) for case in rounds[0][0]}
    results = {case: min((mine[case] for _, mine in rounds), key=lambda line: line["us_per_unit"]) for case in rounds[0][1]}
    sync = results.pop(("fdatasync", "none"))["us_per_unit"]

    print("| Workload | Store | stepgraph, µs | LangGraph, µs | Best Rust peer, µs | Raw syncs |")
    print("|---|---|---|---|---|---|")
    for case, line in results.items():
        time = line["us_per_unit"]
        cells = [*case, f"{time:,.2f} a {line['unit']}", "", "", f"{time / sync:.2f}" if case[1] == "sled" else ""]
        if case in python:
            cells[3] = f"{python[case]['us_per_unit']:,.0f} ({python[case]['us_per_unit'] / time:,.0f}×)"
        if case in peers:
            cells[4] = f"{peers[case][0]:.2f} ({peers[case][0] / time:.1f}×, {peers[case][1]})"
        print("|", " | ".join(cells), "|")
    print(f"\nA raw append and sync takes {sync:.0f} µs.")
    for name, chat in [("stepgraph", results["chat", "sled"]), ("LangGraph", python["chat", "sled"])]:
        first, last = chat["first_us_per_turn"], chat["last_us_per_turn"]
        print(f"{name}'s chat takes {chat['bytes_on_disk'] / 1e6:.1f} MB; first turns {first:,.0f} µs, last {last:,.0f} µs.")


if __name__ == "__main__":
    main()
