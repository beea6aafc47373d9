"""The parts of compare.py that measure workflows: beside DBOS and Temporal, and at scale."""

import shutil
import subprocess
import sys

from running import BENCH, ROOT, TARGET, Line, lines, python_with

PACKAGES = ["dbos==3.9.0", "temporalio==1.38.0"]
TEMPORAL_CLI = "temporalio-cli=1.7.0"
# DBOS's default, and a pool with a connection for every second workflow.
DBOS_POOLS = [20, 50]
OUR_WAYS = {"workflows": "started by the caller", "workflows_accepted": "accepted by an engine", "signal": "engine"}
# For each of our stores, the system that it stands beside and the lead that we aim for.
RIVALS = {"postgres": ("DBOS", 5), "sled": ("Temporal", 50)}
MOST_WAITING_MB = 150
LATEST_WAKE_MS = 50


def temporal_program() -> str:
    """The pinned version if micromamba can install it, and otherwise the one on PATH."""
    prefix = TARGET / "temporal"
    program = prefix / "bin/temporal"
    if not program.exists() and shutil.which("micromamba"):
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), "--channel", "conda-forge"]
        subprocess.run([*create, TEMPORAL_CLI], stdout=sys.stderr, check=True)
    found = shutil.which(program) or shutil.which("temporal")
    if not found:
        sys.exit("Temporal's server needs `micromamba` or `temporal` on PATH")
    return found


def per_second(line: Line) -> float:
    return 1e6 / line["us_per_unit"]


def named(name: str, found: list[Line]) -> list[Line]:
    return [line for line in found if line["name"] == name]


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"


def beside_rivals(workflows: int, trips: int) -> None:
    python, temporal = python_with("durable", PACKAGES), temporal_program()
    sizes = ["--workflows", str(workflows), "--trips", str(trips)]
    # Each system gets a new PostgreSQL with the same settings, so that none works among another's leavings.
    with_postgres = ROOT / "scripts/with-postgres"
    ours = lines(with_postgres, *BENCH, "--only", *OUR_WAYS)
    theirs = {"DBOS": [], "Temporal": lines(python, "bench/bench_temporal.py", "--temporal", temporal, *sizes)}
    for pool in DBOS_POOLS:
        theirs["DBOS"] += lines(with_postgres, python, "bench/bench_dbos.py", "--pool", str(pool), *sizes)
    print_workflows(ours, theirs)
    print_signals(ours, theirs)


def print_workflows(ours: list[Line], theirs: dict[str, list[Line]]) -> None:
    heading("Ten-step workflows", "Way", "A second", "Against the rival's best way", "Target")
    for store, (rival, target) in RIVALS.items():
        ways = named("workflows", theirs[rival])
        best = max(ways, key=per_second)
        for line in ours:
            if line["store"] == store and line["unit"] == "workflow":
                lead = per_second(line) / per_second(best)
                cells = [f"{per_second(line):,.0f}", f"{lead:.1f}× {rival}", f"{target}×, {verdict(lead >= target)}"]
                row(f"stepgraph on {store}", OUR_WAYS[line["name"]], *cells)
        for line in ways:
            row(rival, line["way"], f"{per_second(line):,.1f}", "its best" if line is best else "", "")


def print_signals(ours: list[Line], theirs: dict[str, list[Line]]) -> None:
    def times(line: Line) -> list[str]:
        return [f"{line[key] / 1e3:,.2f}" for key in ("median_us", "p99_us")]

    heading("A signal's round trip", "Median, ms", "p99, ms", "Against the rival's median")
    for line in named("signal", ours):
        rival, _ = RIVALS[line["store"]]
        best = min(named("signal", theirs[rival]), key=lambda each: each["median_us"])
        row(f"stepgraph on {line['store']}", *times(line), f"{best['median_us'] / line['median_us']:.1f}× {rival}")
        row(rival, *times(best), "")


def at_scale() -> None:
    *long_lived, waiting = lines(*BENCH, "--scale-workflows")
    print_growth(long_lived)
    print_waiting(waiting)


def print_growth(found: list[Line]) -> None:
    """`found` has each case at 1,000 and then at 10,000."""
    heading("Workflow", "Store", "1,000, ms", "10,000, ms", "Growth (10× is in proportion)", "Peak memory, MB")
    for small, large in zip(found[::2], found[1::2], strict=True):
        times = [f"{line['median_seconds'] * 1e3:,.1f}" for line in (small, large)]
        memory = " to ".join(f"{line['peak_resident_bytes'] / 1e6:.0f}" for line in (small, large))
        row(small["name"], small["store"], *times, f"{large['median_seconds'] / small['median_seconds']:.1f}×", memory)


def print_waiting(line: Line) -> None:
    targets = f"Under {MOST_WAITING_MB} MB; no calls; within {LATEST_WAKE_MS} ms"
    wakes = ["Wake by a signal, ms", "A timer's lateness, ms"]
    heading(f"{line['size']:,} waiting threads", "Resident, MB", "While idle", *wakes, targets)
    for process, figures in [("The process that made them", line["maker"]), ("A fresh process", line["fresh"])]:
        resident, peak = figures["resident_bytes"] / 1e6, figures["peak_resident_bytes"] / 1e6
        idle = f"{figures['idle_calls']} calls and {figures['idle_cpu_ms']} ms of CPU in {figures['idle_seconds']} s"
        latencies = [figures["signal"], figures["timer"]]
        delays = [f"{each['median_us'] / 1e3:.1f} (at most {each['p99_us'] / 1e3:.1f})" for each in latencies]
        slowest = max(each["p99_us"] for each in latencies) / 1e3
        met = [resident < MOST_WAITING_MB, figures["idle_calls"] == 0, slowest <= LATEST_WAKE_MS]
        row(process, f"{resident:.0f} (peak {peak:.0f})", idle, *delays, "; ".join(map(verdict, met)))
    print(
        f"\nMaking a thread takes {line['us_per_unit']:,.0f} µs, and opening them {line['fresh']['open_us'] / 1e3:,.0f} ms."
    )
