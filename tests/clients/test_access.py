"""Who gets in, and the limits."""

import subprocess

import pytest
from langgraph_sdk import errors

from conftest import BINARIES


def test_without_keys_foreign_hosts_and_origins_are_refused(server):
    def status(**headers):
        return server.http.post("/threads/search", json={}, headers=headers).status_code

    assert status(host="rebound.example") == status(host="localhost.example") == 403
    assert status(origin="https://elsewhere.example") == status(origin="null") == 403
    assert status(origin=server.url) == status(host="localhost:1") == status(host="[::1]:1") == 200
    allowed = server.http.post("/threads/search", json={}, headers={"origin": "http://localhost:5173"})
    assert allowed.headers["access-control-allow-origin"] == "http://localhost:5173"
    assert "content-location" in allowed.headers["access-control-expose-headers"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"input": {"tag": "' + "x" * (8 << 20) + '"}}', 413, "limit"),
        ('{"input": ' + "[" * 70 + "]" * 70 + "}", 422, "nested"),
        ('{"input": ' + "[" * 100_000, 422, "nested"),
        ('{"assistant_id": "count", "config": {"recursion_limit": 10001}}', 422, "at most 10000"),
        ('{"assistant_id": "count", "input": {"stepz": 1}}', 422, "no field `stepz`"),
        ('{"assistant_id": "count", "input": {"steps": "many"}}', 422, "field `steps`"),
        ('{"assistant_id": "count", "multitask_strategy": "wait"}', 422, "multitask_strategy"),
        ("{}", 422, "assistant_id"),
        ("not json", 422, "line 1"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests_are_refused_with_their_cause(server, body, status, cause):
    response = server.http.post("/runs/wait", content=body)
    assert response.status_code == status and cause in response.json()["detail"]


def test_owners_see_nothing_of_each_other(start, tmp_path):
    server = start("serve", tmp_path, "--keys")
    ada, bo = server.client_of("ada"), server.client_of("bo")
    assert server.http.post("/threads/search").status_code == server.http.get("/metrics").status_code == 401
    assert server.http.get("/ready").status_code == 200
    with pytest.raises(errors.AuthenticationError):
        server.client_of("eve").threads.search()

    ada.store.put_item(["notes"], "first", {"secret": 1})
    ada.threads.create(thread_id="t")
    run = ada.runs.create("t", "approval", input={})["run_id"]
    for attempt in [
        lambda: bo.threads.get("t"),
        lambda: bo.threads.get_history("t"),
        lambda: bo.threads.delete("t"),
        lambda: bo.runs.get("t", run),
        lambda: bo.runs.cancel("t", run),
        lambda: list(bo.runs.join_stream("t", run)),
    ]:
        with pytest.raises(errors.NotFoundError):
            attempt()
    assert bo.threads.search() == bo.store.search_items([])["items"] == bo.store.list_namespaces()["namespaces"] == []

    def seen_by(client):
        client.runs.wait("t", "approval", input={}, if_not_exists="create")
        seen = client.runs.wait("t", "approval", command={"resume": True})["seen"]
        return seen["owner"], seen["note"]

    assert (seen_by(ada), seen_by(bo)) == (("ada", {"secret": 1}), ("bo", None))
    assert [each["thread_id"] for each in bo.threads.search()] == ["t"]


def test_the_command_needs_keys_for_other_addresses(tmp_path):
    def refusal(*flags):
        done = subprocess.run(
            [BINARIES / "stepgraph", "serve", *flags], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.returncode == 1
        return done.stderr

    assert "needs --api-keys" in refusal("--host", "0.0.0.0")
    (tmp_path / "keys").write_text("\ufeff# ours\r\nada 0123456789abcdef\r\nbo hunter2\r\n")
    message = refusal("--api-keys", "keys")
    assert "line 3: a key has at least 16" in message and "hunter2" not in message
