#!/usr/bin/env python3
"""Timings of Temporal's development server: ten-step workflows and a signal's round trip, as JSON lines.

Needs `temporalio` and the `temporal` program. The server listens on free loopback ports and keeps its
database in a file under $TMPDIR. Client and worker share a process, so that workflows and activities can
start eagerly, and the worker does without its sandbox.
"""

import argparse
import asyncio
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from workflow_timing import AT_ONCE, STEPS, Trip, new_id, report_signal, report_workflows

QUEUE = "bench"
TIMEOUT = timedelta(minutes=2)
SERVER_SETTINGS = [
    "system.enableEagerWorkflowStart=true",
    "system.enableActivityEagerExecution=true",
    # Otherwise the server asks its makers for news of releases.
    "frontend.enableServerVersionCheck=false",
]


@activity.defn
async def add_one(count: int) -> int:
    return count + 1


@workflow.defn
class Counting:
    @workflow.run
    async def run(self, is_local: bool) -> int:
        count = 0
        for _ in range(STEPS):
            if is_local:
                count = await workflow.execute_local_activity(add_one, count, start_to_close_timeout=TIMEOUT)
            else:
                count = await workflow.execute_activity(add_one, count, start_to_close_timeout=TIMEOUT)
        return count


@workflow.defn
class Echo:
    def __init__(self) -> None:
        self.numbers: list[int] = []

    @workflow.signal
    def number(self, number: int) -> None:
        self.numbers.append(number)

    @workflow.run
    async def run(self) -> int:
        await workflow.wait_condition(lambda: bool(self.numbers))
        return self.numbers[0]


@contextmanager
def server(program: str) -> Iterator[str]:
    """Runs a development server, and gives its address. It picks its other ports itself."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host, port = probe.getsockname()
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "server", "start-dev", "--headless", "--ip", host, "--port", str(port), "--log-level", "never"]
        command += ["--db-filename", f"{folder}/temporal.db"]
        # SQLite's quickest mode that still syncs every commit.
        command += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"]
        command += [f"--dynamic-config-value={setting}" for setting in SERVER_SETTINGS]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                # It prints its address once it is ready.
                if not any(f":{port}" in line for line in process.stdout or []):
                    raise RuntimeError("Temporal's server did not start")
                yield f"{host}:{port}"
            finally:
                process.kill()


async def count(client: Client, is_local: bool) -> int:
    return await client.execute_workflow(
        Counting.run, is_local, id=new_id(), task_queue=QUEUE, task_timeout=TIMEOUT, request_eager_start=True
    )


async def start_waiting(client: Client) -> Trip:
    handle = await client.start_workflow(Echo.run, id=new_id(), task_queue=QUEUE, request_eager_start=True)

    async def trip(number: int) -> int:
        # Asking for the result first saves a call after the workflow's end.
        result, _ = await asyncio.gather(handle.result(), handle.signal(Echo.number, number))
        return result

    return trip


async def measure(address: str, arguments: argparse.Namespace) -> None:
    client = await Client.connect(address)
    worker = Worker(
        client,
        task_queue=QUEUE,
        workflows=[Counting, Echo],
        activities=[add_one],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_workflow_tasks=2 * AT_ONCE,
        max_concurrent_activities=2 * AT_ONCE,
        max_concurrent_local_activities=2 * AT_ONCE,
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(20),
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(20),
    )
    async with worker:
        await report_workflows("local activities", partial(count, client, True), arguments.workflows)
        await report_signal("signal", partial(start_waiting, client), arguments.trips)
        # These are several times as slow, so there are fewer.
        await report_workflows("activities", partial(count, client, False), max(arguments.workflows // 2, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--temporal", default="temporal", help="the program")
    parser.add_argument("--workflows", type=int, default=200)
    parser.add_argument("--trips", type=int, default=100)
    arguments = parser.parse_args()
    with server(arguments.temporal) as address:
        asyncio.run(measure(address, arguments))


if __name__ == "__main__":
    main()
