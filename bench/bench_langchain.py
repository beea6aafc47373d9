#!/usr/bin/env python3
"""The tool loop of bench/agent with LangChain's `create_agent`: one JSON line for each store and way of calling.

Needs `langchain` and `langgraph-checkpoint-sqlite`. Building the agent and creating tables are not timed.
Stores use durability="sync". Databases go under $TMPDIR.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

ROUNDS = 200
ENTRY_BYTES = 500
CONFIG: Any = {"configurable": {"thread_id": "0"}, "recursion_limit": 100_000}


def entry(n: int) -> str:
    state = n + 1
    letters = []
    for _ in range(ENTRY_BYTES):
        state = state * 48_271 % 2_147_483_647
        letters.append(chr(ord("a") + state % 26))
    return "".join(letters)


ENTRIES = [entry(n) for n in range(ROUNDS)]


class InstantModel(BaseChatModel):
    """Calls the tool `ROUNDS` times, and then answers. It keeps nothing."""

    @property
    def _llm_type(self) -> str:
        return "instant"

    def bind_tools(self, *_: Any, **__: Any) -> "InstantModel":
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        n = len(messages) // 2
        if n == ROUNDS:
            reply = AIMessage("Done.")
        else:
            reply = AIMessage("", tool_calls=[{"name": "lookup", "args": {"n": n}, "id": f"call_{n}"}])
        return ChatResult(generations=[ChatGeneration(message=reply)])

    # Without this and `lookup_async`, an async run would hand each call to a thread.
    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        return self._generate(messages)


def lookup(n: int) -> str:
    """Returns an entry."""
    return ENTRIES[n]


async def lookup_async(n: int) -> str:
    return ENTRIES[n]


async def seconds_with(saver: Any, way: str) -> float:
    agent = create_agent(InstantModel(), [StructuredTool.from_function(lookup, lookup_async)], checkpointer=saver)
    given: Any = {"messages": [HumanMessage("Look up every entry.")]}
    durability: Any = None if saver is None else "sync"

    start = time.perf_counter()
    if way == "async":
        result = await agent.ainvoke(given, CONFIG, durability=durability)
    else:
        result = agent.invoke(given, CONFIG, durability=durability)
    elapsed = time.perf_counter() - start

    assert [message.content for message in result["messages"][2::2]] == ENTRIES
    assert result["messages"][-1].content == "Done."
    return elapsed


async def sample(store: str, way: str, database: str) -> float:
    if store != "sqlite":
        return await seconds_with(InMemorySaver() if store == "memory" else None, way)
    if way == "async":
        async with AsyncSqliteSaver.from_conn_string(database) as async_saver:
            await async_saver.setup()
            return await seconds_with(async_saver, way)
    with SqliteSaver.from_conn_string(database) as saver:
        saver.setup()
        return await seconds_with(saver, way)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    for store in ("none", "memory", "sqlite"):
        for way in ("sync", "async"):
            times = []
            for _ in range(repeats):
                with tempfile.TemporaryDirectory() as folder:
                    times.append(asyncio.run(sample(store, way, f"{folder}/threads.db")))
                    stored = sum(file.stat().st_size for file in Path(folder).iterdir())
            print(json.dumps({"store": store, "way": way, "ms": statistics.median(times) * 1e3, "bytes_on_disk": stored}))


if __name__ == "__main__":
    main()
