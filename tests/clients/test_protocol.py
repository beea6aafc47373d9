"""LangGraph's Python clients against one server, on sled and on PostgreSQL."""

import contextlib
import uuid

import pytest
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, RemoveMessage, convert_to_messages
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command
from langgraph_sdk import errors
from openapi_spec_validator import validate

from conftest import log_of, until

SLOW = {"steps": 500, "pause": 30, "tag": "a"}


def events(parts):
    return [(part.event, part.data) for part in parts]


def test_assistants(client):
    assert [each["graph_id"] for each in client.assistants.search(limit=2, offset=1)] == ["chat", "count"]
    assert client.assistants.get("count")["name"] == "count"
    assert "log" in client.assistants.get_schemas("count")["state_schema"]["properties"]
    assert "approval:review" in [node["id"] for node in client.assistants.get_graph("nested", xray=True)["nodes"]]
    with pytest.raises(errors.NotFoundError):
        client.assistants.get("none")


def test_threads(client):
    mark, name = uuid.uuid4().hex, f"한 글 {uuid.uuid4().hex}"
    first = client.threads.create(thread_id=name, metadata={"mark": mark})
    second = client.threads.create(metadata={"mark": mark})["thread_id"]
    assert (first["status"], client.threads.get_state(name)["checkpoint"]["checkpoint_id"]) == ("idle", None)
    with pytest.raises(errors.ConflictError):
        client.threads.create(thread_id=name)
    assert client.threads.create(thread_id=name, if_exists="do_nothing")["metadata"] == {"mark": mark}
    client.runs.wait(name, "approval", input={"tag": mark})

    def found(**conditions):
        return [each["thread_id"] for each in client.threads.search(metadata={"mark": mark}, **conditions)]

    assert found() == [second, name]
    assert found(status="interrupted") == found(values={"tag": mark}) == found(sort_order="asc", limit=1) == [name]
    with pytest.raises(errors.ConflictError):
        client.runs.create(name, "count", input={})
    client.threads.delete(name)
    assert found() == [second]
    with pytest.raises(errors.NotFoundError):
        client.runs.create(name, "count", input={})


def test_a_stream_and_its_run(client, thread):
    modes = ["updates", "values", "custom", "events"]
    parts = events(client.runs.stream(thread, "count", input={"steps": 2}, stream_mode=modes, metadata={"by": "ada"}))
    assert [name for name, _ in parts] == ["metadata", "values", *["custom", "updates", "values"] * 2]
    assert parts[3][1] == {"step": {"taken": 1, "log": ["1"]}}
    run = client.runs.get(thread, parts[0][1]["run_id"])
    assert (run["status"], run["metadata"]) == ("success", {"by": "ada"})
    assert client.runs.list(thread) == [run]
    assert client.runs.join(thread, run["run_id"])["log"] == ["1", "2"]


def test_runs_without_a_thread(client):
    before = len(client.threads.search(limit=1000))
    assert client.runs.wait(None, "count", input={"steps": 2})["log"] == ["1", "2"]
    streamed = events(client.runs.stream(None, "count", input={}))
    assert [(event, data.get("log")) for event, data in streamed] == [("metadata", None), ("values", []), ("values", ["1"])]
    assert client.runs.wait(None, "count", input={}, interrupt_before=["step"])["log"] == []
    assert client.runs.wait(None, "approval", input={})["__interrupt__"]
    run = client.runs.create(None, "count", input={})
    assert client.runs.join(run["thread_id"], run["run_id"])["log"] == ["1"]
    assert len(client.threads.search(limit=1000)) == before


def test_failures(client, thread):
    name, data = events(client.runs.stream(thread, "count", input={"tag": "fail"}))[-1]
    assert name == "error" and "told to fail" in data["message"]
    assert client.threads.get(thread)["status"] == client.runs.list(thread)[0]["status"] == "error"
    assert "told to fail" in client.threads.get_state(thread)["tasks"][0]["error"]
    assert client.runs.wait(thread, "count", command={"update": {"tag": "mended"}})["log"] == ["mended1"]
    with pytest.raises(Exception, match="GraphRecursionError"):
        client.runs.wait(thread, "count", input={"steps": 9}, config={"recursion_limit": 3})


def test_interrupt_and_resume(client, thread):
    parts = events(client.runs.stream(thread, "approval", input={"tag": "x"}, stream_mode=["updates", "values"]))
    [asked] = parts[-2][1]["__interrupt__"]
    assert (asked["value"], asked["response_schema"]["type"], len(asked["id"])) == ({"tag": "x"}, "boolean", 32)
    assert parts[-1][1]["__interrupt__"] == [asked] and "__interrupt__" not in parts[-3][1]
    state = client.threads.get_state(thread)
    assert (state["next"], state["tasks"][0]["interrupts"]) == (["review"], [asked])
    assert client.threads.get_history(thread, limit=1) == [state]
    assert client.threads.get(thread)["interrupts"] == {state["tasks"][0]["id"]: [asked]}

    with pytest.raises(Exception, match="expected a boolean"):
        client.runs.wait(thread, "approval", command={"resume": "yes"})
    stray = {"assistant_id": "approval", "command": {"resume": {"0" * 32: True}}, "strict_resume": True}
    assert client.http.post(f"/threads/{thread}/runs/wait", json=stray)["__error__"]["error"] == "UnknownInterruptError"
    # React's client always names the head.
    given = {"checkpoint": state["checkpoint"], "config": {"configurable": {"model": "m"}}}
    values = client.runs.wait(thread, "approval", command={"resume": False, "update": {"log": ["edited"]}}, **given)
    assert (values["answer"], values["log"], values["seen"]["model"]) == (False, ["draft", "edited"], "m")


def test_breakpoints_and_goto(client, thread):
    parts = events(client.runs.stream(thread, "approval", input={}, interrupt_before="*", stream_mode="updates"))
    assert parts[-1][1] == {"__interrupt__": []}
    assert client.threads.get_state(thread)["next"] == ["draft"]
    values = client.runs.wait(thread, "approval", command={"goto": "look"}, context={"locale": "ko"})
    assert (values["log"], values["seen"]["context"]) == ([], {"locale": "ko"})


def test_a_command_can_begin_a_thread_and_a_refused_run_leaves_an_empty_one(client, thread):
    assert client.runs.wait(thread, "count", command={"update": {"tag": "x" * 9000}, "goto": "step"})["taken"] == 1
    name = uuid.uuid4().hex
    with pytest.raises(Exception, match="no node `nope`"):
        client.runs.wait(name, "count", input={}, interrupt_before=["nope"], if_not_exists="create")
    assert client.threads.get(name)["status"] == "idle"


def test_a_rollback_stands_though_a_plain_cancel_follows(client, thread):
    client.runs.create(thread, "count", input=SLOW)
    run = client.runs.list(thread)[0]["run_id"]
    client.runs.cancel(thread, run, action="rollback")
    with contextlib.suppress(errors.NotFoundError):
        client.runs.cancel(thread, run, wait=True)
    assert (client.runs.list(thread), log_of(client, thread)) == ([], [])


def test_a_deadline_fires_by_itself(client, thread):
    client.runs.wait(thread, "approval", input={"pause": 300})
    until(lambda: client.threads.get(thread)["status"] == "idle")
    assert client.threads.get(thread)["values"]["answer"] is False


def test_a_thread_whose_reducer_fails_can_be_read_and_mended(client, thread):
    with pytest.raises(Exception, match="overflows"):
        client.runs.wait(thread, "tally", input={"total": 100})
    assert client.threads.get_state(thread)["values"] == {"total": 100}
    assert client.threads.get_history(thread)[0]["values"] == {"total": 100}
    client.threads.update_state(thread, {"total": {"$set": 1}})
    assert client.runs.wait(thread, "tally") == {"total": 201}


def test_a_history_of_several_megabytes_arrives_whole(client, thread):
    client.runs.wait(thread, "count", input={"steps": 20, "tag": "x" * 10_000})
    history = client.threads.get_history(thread, limit=100)
    assert [len(each["values"]["log"]) for each in history] == [*range(20, -1, -1), 0]


def test_history_and_forks(client, thread):
    client.runs.wait(thread, "count", input={"steps": 3})
    history = client.threads.get_history(thread)
    steps = [(each["metadata"]["step"], each["metadata"]["source"]) for each in history]
    assert steps[2:] == [(1, "loop"), (0, "input"), (-1, "input")]
    assert [each["parent_checkpoint"] for each in history] == [each["checkpoint"] for each in history[1:]] + [None]
    second = history[2]["checkpoint"]
    assert client.threads.get_state(thread, checkpoint=second) == history[2]
    assert client.threads.get_state(thread, checkpoint_id=second["checkpoint_id"]) == history[2]
    assert client.threads.get_history(thread, before=second, limit=1) == client.threads.get_history(
        thread, metadata={"step": 0}
    )

    fork = client.threads.update_state(thread, {"tag": "f"}, checkpoint=second)["checkpoint"]
    assert client.runs.wait(thread, "count", checkpoint=fork)["log"] == ["1", "f2", "f3"]
    assert client.runs.wait(thread, "count", checkpoint=second)["log"] == ["1", "2", "3"]
    ids = [each["checkpoint"]["checkpoint_id"] for each in client.threads.get_history(thread, limit=100)]
    assert len(ids) == 10 and ids == sorted(ids, reverse=True)


@pytest.mark.parametrize("strategy", ["reject", "enqueue", "interrupt", "rollback"])
def test_a_busy_thread(client, thread, strategy):
    client.runs.wait(thread, "count", input={"tag": "before"})
    first = client.runs.create(thread, "count", input=SLOW | ({"steps": 40} if strategy == "enqueue" else {}))["run_id"]
    until(lambda: "a1" in log_of(client, thread))
    assert (client.threads.get(thread)["status"], client.runs.get(thread, first)["status"]) == ("busy", "running")
    if strategy == "reject":
        with pytest.raises(errors.ConflictError):
            client.runs.create(thread, "count", input={}, multitask_strategy=strategy)
        client.runs.cancel(thread, first, wait=True)
        assert client.runs.get(thread, first)["status"] == "interrupted"
        return
    log = client.runs.wait(thread, "count", input={"tag": "b"}, multitask_strategy=strategy)["log"]
    assert log == ["before1", *[f"a{n}" for n in range(1, len(log) - 1)], "b1"]
    statuses = [run["status"] for run in client.runs.list(thread)]
    if strategy == "rollback":
        assert (len(log), statuses, len(client.threads.get_history(thread))) == (2, ["success"] * 2, 5)
    else:
        assert len(log) == 42 if strategy == "enqueue" else 2 < len(log) < 500
        assert statuses[1] == ("success" if strategy == "enqueue" else "interrupted")


def test_the_queue_is_bounded_and_pending_runs_can_be_cancelled(client, thread):
    runs = [client.runs.create(thread, "count", input=SLOW)["run_id"] for _ in range(3)]
    with pytest.raises(errors.RateLimitError):
        client.runs.create(thread, "count", input={})
    client.runs.cancel(thread, runs[1], wait=True)
    until(lambda: log_of(client, thread))
    assert [run["status"] for run in client.runs.list(thread)] == ["pending", "interrupted", "running"]
    client.threads.delete(thread)
    with pytest.raises(errors.NotFoundError):
        client.threads.get(thread)


def test_rejoining_gives_the_same_events_as_an_unbroken_stream(client, thread):
    options = {"stream_mode": ["updates", "values", "custom"], "stream_subgraphs": True, "stream_resumable": True}
    stream = client.runs.stream(thread, "nested", input={"steps": 5}, **options)
    seen = [next(stream) for _ in range(4)]
    stream.close()
    run = seen[0].data["run_id"]
    seen += client.runs.join_stream(thread, run, last_event_id=seen[-1].id)
    assert events(seen) == events(client.runs.join_stream(thread, run, last_event_id="-1"))
    assert sum(part.event.startswith("updates|count:") for part in seen) == 5
    [task] = client.threads.get_state(thread, subgraphs=True)["tasks"]
    assert (task["name"], task["state"]["next"], len(task["interrupts"])) == ("approval", ["review"], 1)


def test_leaving_a_stream_can_cancel_its_run(client, thread):
    stream = client.runs.stream(thread, "count", input=SLOW, on_disconnect="cancel")
    run = next(stream).data["run_id"]
    stream.close()
    until(lambda: client.runs.get(thread, run)["status"] == "interrupted")


def test_messages_stream_as_tokens_under_the_finished_id(client, thread):
    said = {"messages": [{"role": "user", "content": [{"type": "text", "text": "hello there"}]}]}
    parts = events(client.runs.stream(thread, "chat", input=said, stream_mode=["messages-tuple", "values"]))
    chunks, reply = [data[0] for name, data in parts if name == "messages"], parts[-1][1]["messages"][1]
    assert len(chunks) > 1 and "".join(chunk["content"] for chunk in chunks) == reply["content"] == "You said hello there"
    assert ({chunk["id"] for chunk in chunks}, reply["type"]) == ({reply["id"]}, "ai")


def test_a_chunk_has_the_step_of_its_task(client, thread):
    parts = events(client.runs.stream(thread, "chat", input={"messages": "hello"}, stream_mode=["messages-tuple", "debug"]))
    tasks = {(data["payload"]["name"], data["step"]) for name, data in parts if name == "debug" and data["type"] == "task"}
    chunks = {(data[1]["langgraph_node"], data[1]["langgraph_step"]) for name, data in parts if name == "messages"}
    assert len(chunks) == 1 and chunks <= tasks


def test_a_call_after_text_streams_as_a_chunk(client, thread):
    parts = events(client.runs.stream(thread, "chat", input={"messages": "refund, please"}, stream_mode="messages-tuple"))
    first, *others = [AIMessageChunk(**data[0]) for name, data in parts if name == "messages"]
    streamed = first + others
    (_, reply) = convert_to_messages(client.threads.get_state(thread)["values"]["messages"])
    assert isinstance(reply, AIMessage)
    assert (streamed.id, streamed.content, streamed.tool_calls) == (reply.id, "One moment.", reply.tool_calls)
    assert [(call["name"], call["args"]) for call in reply.tool_calls] == [("refund", {"cents": 1250})]


def test_langchains_own_messages_attach_files_and_remove_others(client, thread):
    picture = {"type": "image", "base64": "UE5H", "mime_type": "image/png"}
    see = HumanMessage([{"type": "text", "text": "see"}, picture], id="see")
    messages = client.runs.wait(thread, "chat", input={"messages": [("user", "hello"), see]})["messages"]
    assert convert_to_messages(messages)[1].content_blocks == see.content
    client.threads.update_state(thread, {"messages": [RemoveMessage("see")]})
    messages = client.threads.get_state(thread)["values"]["messages"]
    assert [message["content"] for message in messages] == ["hello", "You said see"]
    afresh = [RemoveMessage("__remove_all__"), HumanMessage("anew").to_json()]
    messages = client.runs.wait(thread, "chat", input={"messages": afresh})["messages"]
    assert [message["content"] for message in messages] == ["anew", "You said anew"]


def test_a_cancel_keeps_the_text_that_the_client_saw(client, thread):
    stream = client.runs.stream(thread, "chat", input={"messages": "hang"}, stream_mode="messages-tuple")
    run = next(stream).data["run_id"]
    chunk = next(stream).data[0]
    client.runs.cancel(thread, run, wait=True)
    kept = client.threads.get_state(thread)["values"]["messages"][1]
    assert (kept["id"], kept["content"]) == (chunk["id"], chunk["content"])
    assert kept["response_metadata"] == {"stop_reason": "cancelled"}


def test_tools_are_streamed_from_their_start_to_their_end(client, thread):
    client.runs.wait(thread, "chat", input={"messages": "refund"})
    parts = events(client.runs.stream(thread, "chat", command={"resume": "approve"}, stream_mode="tools"))
    started, ended = [data for name, data in parts if name == "tools"]
    assert (started["event"], started["name"], started["input"]) == ("on_tool_start", "refund", {"cents": 1250})
    assert (ended["event"], ended["toolCallId"]) == ("on_tool_end", started["toolCallId"])
    assert "paid 1250" in ended["output"]["content"]


def test_the_store(client):
    root = uuid.uuid4().hex
    for key, age in [("ada", 36), ("bo", 7)]:
        client.store.put_item([root, "people"], key, {"age": age})
    client.store.put_item([root, "brief"], "gone", {}, ttl=0.001)
    assert client.store.get_item([root, "people"], "ada")["value"] == {"age": 36}
    assert [item["key"] for item in client.store.search_items([root], filter={"age": {"$lt": 10}})["items"]] == ["bo"]
    until(lambda: client.store.get_item([root, "brief"], "gone") is None)
    assert client.store.list_namespaces(prefix=[root], suffix=["people"])["namespaces"] == [[root, "people"]]
    assert "stepgraph-server" not in str([client.store.list_namespaces(), client.store.search_items([], limit=1000)])
    client.store.delete_item([root, "people"], "ada")
    assert client.store.get_item([root, "people"], "ada") is None


def test_remote_graph(server):
    graph = RemoteGraph("approval", sync_client=server.client)
    config = {"configurable": {"thread_id": str(uuid.uuid4())}}
    assert graph.invoke({"tag": "r", "not_ours": 1}, config)["__interrupt__"][0]["value"] == {"tag": "r"}
    assert graph.get_state(config).tasks[0].interrupts[0].value == {"tag": "r"}
    graph.update_state(config, {"log": ["edited"]})
    assert graph.invoke(Command(resume=True), config)["log"] == ["draft", "edited"]
    assert len(list(graph.get_state_history(config))) == 6
    assert "review" in graph.get_graph().draw_mermaid()
    counted = RemoteGraph("count", sync_client=server.client).stream({"steps": 2}, stream_mode="updates")
    assert [update["step"]["taken"] for update in counted] == [1, 2]


def test_the_openapi_document_is_valid(server):
    document = server.http.get("/openapi.json").json()
    validate(document)
    assert "post" in document["paths"]["/threads/{thread_id}/runs/stream"]
