"""How the workflow engines are timed. It follows bench/runtime/src/workflows.rs, and prints the same JSON lines."""

import asyncio
import json
import math
import os
import time
import uuid
from collections.abc import Awaitable, Callable

STEPS = int(os.environ.get("WORKFLOW_STEPS", "10"))
AT_ONCE = 100
WARM_UP_TRIPS = 10

Run = Callable[[], Awaitable[int]]
# Sends the number to a waiting workflow, and returns that workflow's result.
Trip = Callable[[int], Awaitable[int]]


def new_id() -> str:
    return uuid.uuid4().hex


def check(result: int, expected: int) -> None:
    if result != expected:
        raise RuntimeError(f"a workflow returned {result!r}, not {expected}")


async def run_many(run: Run, count: int) -> None:
    room = asyncio.Semaphore(AT_ONCE)

    async def run_one() -> None:
        async with room:
            check(await run(), STEPS)

    await asyncio.gather(*(run_one() for _ in range(count)))


async def report_workflows(way: str, run: Run, count: int) -> None:
    """Times `count` workflows after a warm-up."""
    await run_many(run, min(count, AT_ONCE))
    start = time.perf_counter()
    await run_many(run, count)
    micros = (time.perf_counter() - start) * 1e6 / count
    print(json.dumps({"name": "workflows", "way": way, "units": count, "us_per_unit": micros}), flush=True)


async def report_signal(way: str, start_waiting: Callable[[], Awaitable[Trip]], count: int) -> None:
    """Starts all the workflows, and then times their round trips one at a time."""
    trips = [await start_waiting() for _ in range(WARM_UP_TRIPS + count)]
    # The last of them needs a moment to reach its wait.
    await asyncio.sleep(1)
    times = []
    for number, trip in enumerate(trips):
        start = time.perf_counter()
        check(await trip(number), number)
        times.append((time.perf_counter() - start) * 1e6)
    times = sorted(times[WARM_UP_TRIPS:])
    median, p99 = (times[math.ceil(count * percent / 100) - 1] for percent in (50, 99))
    print(json.dumps({"name": "signal", "way": way, "units": count, "median_us": median, "p99_us": p99}), flush=True)
