"""`/mcp`, with the Model Context Protocol's own Python client."""

import asyncio

import mcp


def test_the_official_client_lists_and_calls_assistants(server):
    assistant = server.client.assistants.create("count", name="My counter", description="It counts")

    async def use():
        async with mcp.Client(f"{server.url}/mcp") as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["My_counter"].description == "It counts"
            assert "steps" in tools["My_counter"].input_schema["properties"]
            counted = await client.call_tool("My_counter", {"tag": "a", "steps": 2})
            assert not counted.is_error and counted.structured_content["log"] == ["a1", "a2"]
            asked = await client.call_tool("approval", {})
            assert asked.is_error and "stopped to ask" in asked.content[0].text

    try:
        asyncio.run(use())
    finally:
        server.client.assistants.delete(assistant["assistant_id"])
