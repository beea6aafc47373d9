#!/usr/bin/env python3
"""Timings of DBOS: ten-step workflows and a signal's round trip, as JSON lines.

Needs `dbos`, and a PostgreSQL URL in STEPGRAPH_TEST_POSTGRES. Workflows are called directly, which spares
them a queue's polling, both as coroutines and on threads.
"""

import argparse
import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

from workflow_timing import AT_ONCE, STEPS, Trip, report_signal, report_workflows

TIMEOUT_SECONDS = 600


@DBOS.step()
async def add_one(count: int) -> int:
    return count + 1


@DBOS.workflow()
async def counting() -> int:
    count = 0
    for _ in range(STEPS):
        count = await add_one(count)
    return count


@DBOS.step()
def add_one_on_thread(count: int) -> int:
    return count + 1


@DBOS.workflow()
def counting_on_thread() -> int:
    count = 0
    for _ in range(STEPS):
        count = add_one_on_thread(count)
    return count


@DBOS.workflow()
async def echo() -> int:
    return await DBOS.recv_async("number", timeout_seconds=TIMEOUT_SECONDS)


async def start_waiting() -> Trip:
    # This handle awaits the workflow's task. One that was looked up by id would poll.
    handle = await DBOS.start_workflow_async(echo)

    async def trip(number: int) -> int:
        await DBOS.send_async(handle.workflow_id, number, "number")
        return await handle.get_result()

    return trip


async def measure(arguments: argparse.Namespace) -> None:
    pool = f"{arguments.pool} connections"
    await report_workflows(f"async, {pool}", counting, arguments.workflows)
    with ThreadPoolExecutor(AT_ONCE) as threads:
        loop = asyncio.get_running_loop()
        await report_workflows(
            f"threads, {pool}", lambda: loop.run_in_executor(threads, counting_on_thread), arguments.workflows
        )
    await report_signal(f"async, {pool}", start_waiting, arguments.trips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workflows", type=int, default=200)
    parser.add_argument("--trips", type=int, default=100)
    parser.add_argument("--pool", type=int, default=20, help="connections to PostgreSQL")
    arguments = parser.parse_args()
    # stepgraph uses no TLS on loopback either.
    os.environ.setdefault("PGSSLMODE", "disable")
    DBOS(
        config={
            "name": "bench",
            "system_database_url": os.environ["STEPGRAPH_TEST_POSTGRES"].replace("postgres://", "postgresql://", 1),
            "sys_db_pool_size": arguments.pool,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    try:
        asyncio.run(measure(arguments))
    finally:
        DBOS.destroy()


if __name__ == "__main__":
    main()
