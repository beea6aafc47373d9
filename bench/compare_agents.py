"""An agent's tool loop beside LangChain's and Rig's, and the bytes that it stores."""

import os

from running import PEER_ENV, Line, lines, python_with

LANGCHAIN = ["langchain==1.7.1", "langchain-core==1.9.7", "langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2"]
OURS = ["cargo", "run", "-q", "--release", "-p", "stepgraph-agent-bench", "--"]
RIG = ["cargo", "run", "-q", "--release", "--manifest-path", "bench/peers/rig/Cargo.toml"]
ATTACHMENT_BYTES = 5_000_000
# Our store, LangChain's, and how many times faster we aim to be.
TARGETS = [("none", "none", 100), ("memory", "memory", 100), ("sled", "sqlite", 15)]


def langchain(repeats: int) -> dict[str, Line]:
    """For each store, the faster of `invoke` and `ainvoke`."""
    found = lines(python_with("langchain", LANGCHAIN), "bench/bench_langchain.py", "--repeats", str(repeats))
    return {line["store"]: line for line in sorted(found, key=lambda line: -line["ms"])}


def print_row(store: str, ours: float, rival: str, theirs: float, target: int) -> None:
    verdict = "met" if theirs >= ours * target else "missed"
    print(f"| {store} | {ours:,.1f} | {rival} | {theirs:,.1f} | {theirs / ours:,.1f}× | {target}×, {verdict} |")


def print_bytes(langchain_bytes: int) -> None:
    cases = [(200, 0), (2000, 0), (200, ATTACHMENT_BYTES)]
    found = [lines(*OURS, "sled", "--repeats=1", f"--rounds={rounds}", f"--attachment={size}")[0] for rounds, size in cases]
    print("\n| Rounds | Text, MB | Attachment, MB | Stored, MB | Against text and attachment | sled's files, MB |")
    print("|---|---|---|---|---|---|")
    for (rounds, size), line in zip(cases, found, strict=True):
        text, stored, files = (line[key] / 1e6 for key in ("text_bytes", "bytes_stored", "bytes_on_disk"))
        ratio = stored / (text + size / 1e6)
        print(f"| {rounds:,} | {text:.2f} | {size / 1e6:.0f} | {stored:.2f} | {ratio:.1f}× | {files:.1f} |")
    added = found[2]["bytes_stored"] - found[0]["bytes_stored"]
    print(f"\nThe attachment adds {added / ATTACHMENT_BYTES:.2f} times its size to what is stored.")
    print(f"LangChain's 200 rounds take {langchain_bytes / 1e6:.1f} MB in SQLite.")


def beside_rivals(repeats: int, round_count: int) -> None:
    load = os.getloadavg()[0]
    python = langchain(repeats)
    # A shared machine changes speed from minute to minute, so each side's best round counts.
    rig: list[float] = []
    ours: dict[str, list[float]] = {store: [] for store, _, _ in TARGETS}
    for _ in range(round_count):
        rig.append(lines(*RIG, env=PEER_ENV)[0]["ms"])
        for store, times in ours.items():
            times.append(lines(*OURS, store, f"--repeats={5 if store == 'sled' else 21}")[0]["ms"])

    print("| Store | stepgraph, ms | Rival | Rival, ms | Ratio | Target |")
    print("|---|---|---|---|---|---|")
    for store, their_store, target in TARGETS:
        line = python[their_store]
        print_row(store, min(ours[store]), f"LangChain ({their_store}, {line['way']})", line["ms"], target)
    print_row("none", min(ours["none"]), "Rig", min(rig), 1)
    print_bytes(python["sqlite"]["bytes_on_disk"])
    print(f"The load average was {load:.1f} before and {os.getloadavg()[0]:.1f} after, on {os.cpu_count()} cores.")
