"""Requests that Schemathesis makes from `/openapi.json` get no 5xx, and replies fit their schemas."""

import os

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

EXAMPLES = int(os.environ.get("EXAMPLES", "4"))

# No address that was made up may be contacted, and no request may wait for years.
LEFT_OUT = {"webhook", "after_seconds"}

# This stream never ends.
ENDLESS = "GET /threads/{thread_id}/stream"


def without_left_out(value):
    if isinstance(value, dict):
        return {key: without_left_out(inner) for key, inner in value.items() if key not in LEFT_OUT}
    if isinstance(value, list):
        return [without_left_out(inner) for inner in value]
    return value


def things_that_exist(client):
    """Values with which a request gets past its first look-up."""
    assistant = client.assistants.create("count")["assistant_id"]
    thread = client.threads.create()["thread_id"]
    run = client.runs.create(thread, assistant, input={})["run_id"]
    client.runs.join(thread, run)
    yearly = "0 0 1 1 *"
    return {
        "assistant_id": assistant,
        "graph_id": "count",
        "thread_id": thread,
        "run_id": run,
        "checkpoint_id": client.threads.get_state(thread)["checkpoint"]["checkpoint_id"],
        "cron_id": client.crons.create(assistant, schedule=yearly, input={})["cron_id"],
        "schedule": yearly,
    }


def try_operation(operation, server):
    existing = things_that_exist(server.client)

    @seed(1)
    @settings(
        max_examples=EXAMPLES, phases=[Phase.generate], deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    @given(case=operation.as_strategy(), is_made_up=st.booleans())
    def check(case, is_made_up):
        case.body = without_left_out(case.body)
        if not is_made_up:
            for fields in (case.path_parameters, case.body):
                if isinstance(fields, dict):
                    fields.update({name: existing[name] for name in fields if name in existing})
            if operation.path.endswith(("/runs", "/runs/wait", "/runs/stream")) and isinstance(case.body, dict):
                case.body["assistant_id"] = existing["assistant_id"]
        response = case.call(base_url=server.url, timeout=60, allow_redirects=False)
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])

    check()


def test_generated_requests(start, tmp_path, monkeypatch, subtests):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.chdir(tmp_path)
    server = start("serve", tmp_path / "db")
    schema = schemathesis.openapi.from_dict(without_left_out(server.http.get("/openapi.json").json()))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 40
    for operation in operations:
        if operation.label != ENDLESS:
            with subtests.test(operation.label):
                try_operation(operation, server)
