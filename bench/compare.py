#!/usr/bin/env python3
"""Runs stepgraph's benchmarks beside other systems, and prints ratios.

The part `graphs` stands beside LangGraph, the Rust peers and a raw sync, `agents` beside LangChain and Rig,
and `workflows` beside DBOS and Temporal. `scale` has long workflows and many waiting threads. It installs
and builds what it needs under target/. Run it on an idle machine.
"""

import argparse

import compare_agents
import compare_workflows
from running import BENCH, PEER_ENV, Line, lines, python_with

PARTS = ["graphs", "agents", "workflows", "scale"]
LANGGRAPH = ["langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2"]
PEER_WORKLOADS = {"chain_100": "chain", "loop_1000": "loop", "loop_1000_history_100kb": "loop_100kb"}
SHARED_WORKLOADS = ["chain", "loop", "fanout", "resume", "concurrent", "chat_delta"]

Case = tuple[str, str]


def ours() -> dict[Case, Line]:
    # A peer gets the better of two runtimes, so those workloads get two tries here too.
    found = lines(*BENCH) + lines(*BENCH, "--only", *PEER_WORKLOADS.values(), "--store", "none", "memory")
    best: dict[Case, Line] = {}
    for line in found:
        case = line["name"], line["store"]
        best[case] = min(best.get(case, line), line, key=lambda each: each["us_per_unit"])
    return best


def langgraph(repeats: int) -> dict[Case, Line]:
    script = [str(python_with("langgraph", LANGGRAPH)), "bench/bench_langgraph.py"]
    found = lines(*script, "--repeats", str(repeats), "--only", *SHARED_WORKLOADS)
    # The chat uses its delta channel, since the plain one stores the whole list at every step.
    return {(line["name"].removesuffix("_delta"), line["store"].replace("sqlite", "sled")): line for line in found}


def best_peers() -> dict[Case, tuple[float, str]]:
    best: dict[Case, tuple[float, str]] = {}
    for line in lines("cargo", "run", "-q", "--release", "--manifest-path", "bench/peers/Cargo.toml", env=PEER_ENV):
        if not line["system"].startswith("tokio"):
            case = PEER_WORKLOADS[line["workload"]], line["checkpointer"]
            result = line["us_per_step_median"], line["system"]
            best[case] = min(best.get(case, result), result)
    return best


def graphs(repeats: int, round_count: int) -> None:
    python = langgraph(repeats)
    # A shared machine changes speed from minute to minute, so each side's best round counts.
    rounds = [(best_peers(), ours()) for _ in range(round_count)]
    peers = {case: min(theirs[case] for theirs, _ in rounds) for case in rounds[0][0]}
    results = {case: min((mine[case] for _, mine in rounds), key=lambda line: line["us_per_unit"]) for case in rounds[0][1]}
    sync = results.pop(("fdatasync", "none"))["us_per_unit"]

    print("| Workload | Store | stepgraph, µs | LangGraph, µs | Best Rust peer, µs | Raw syncs |")
    print("|---|---|---|---|---|---|")
    for case, line in results.items():
        time = line["us_per_unit"]
        workload, store = case
        beside_langgraph = beside_peer = raw_syncs = ""
        if case in python:
            their_time = python[case]["us_per_unit"]
            beside_langgraph = f"{their_time:,.0f} ({their_time / time:,.0f}×)"
        if case in peers:
            their_time, peer = peers[case]
            beside_peer = f"{their_time:.2f} ({their_time / time:.1f}×, {peer})"
        if store == "sled":
            raw_syncs = f"{time / sync:.2f}"
        print(f"| {workload} | {store} | {time:,.2f} a {line['unit']} | {beside_langgraph} | {beside_peer} | {raw_syncs} |")
    print(f"\nA raw append and sync takes {sync:.0f} µs.")
    for name, chat in [("stepgraph", results["chat", "sled"]), ("LangGraph", python["chat", "sled"])]:
        first, last = chat["first_us_per_turn"], chat["last_us_per_turn"]
        print(f"{name}'s chat takes {chat['bytes_on_disk'] / 1e6:.1f} MB; first turns {first:,.0f} µs, last {last:,.0f} µs.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="these parts")
    parser.add_argument("--repeats", type=int, default=3, help="of each LangGraph and LangChain workload")
    parser.add_argument("--rounds", type=int, default=3, help="of stepgraph and the peers, in turn")
    parser.add_argument("--workflows", type=int, default=200, help="that DBOS and Temporal run in each way")
    parser.add_argument("--trips", type=int, default=100, help="of a signal in DBOS and Temporal")
    arguments = parser.parse_args()
    if min(arguments.repeats, arguments.rounds, arguments.workflows, arguments.trips) < 1:
        parser.error("every count must be at least 1")
    if "graphs" in arguments.only:
        graphs(arguments.repeats, arguments.rounds)
    if "agents" in arguments.only:
        compare_agents.beside_rivals(arguments.repeats, arguments.rounds)
    if "workflows" in arguments.only:
        compare_workflows.beside_rivals(arguments.workflows, arguments.trips)
    if "scale" in arguments.only:
        compare_workflows.at_scale()


if __name__ == "__main__":
    main()
