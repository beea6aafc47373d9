"""What `stepgraph serve` logs."""

import json
import os
import subprocess

import httpx

from conftest import BINARIES

KEYS = {"ada": "ada-0123456789abcdef", "monitor": "monitor-0123456789abcdef"}


def test_json_logs_name_the_run_and_thread_and_no_key(tmp_path):
    (tmp_path / "keys").write_text("".join(f"{owner} {key}\n" for owner, key in KEYS.items()))
    flags = ["--port", "0", "--api-keys", "keys", "--metrics-reader", "monitor", "--log-format", "json"]
    command = [BINARIES / "stepgraph", "serve", *flags]
    env = {**os.environ, "RUST_LOG": "stepgraph=debug"}
    with (
        open(tmp_path / "log", "w") as log,
        subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            http = httpx.Client(base_url=process.stdout.readline().split()[-1], timeout=60, trust_env=False)
            assert [http.get("/metrics", headers={"x-api-key": key}).status_code for key in KEYS.values()] == [403, 200]
            http.headers["x-api-key"] = KEYS["ada"]
            for user in ["ada", "bo"]:
                given = {"messages": [{"role": "user", "content": "I take warfarin"}], "user": user}
                run = {"assistant_id": "medical", "input": given, "if_not_exists": "create"}
                reply = http.post("/threads/t/runs/wait", json=run)
            assert "another user" in reply.json()["__error__"]["message"]
        finally:
            process.terminate()

    text = (tmp_path / "log").read_text()
    [failed] = [line for line in map(json.loads, text.splitlines()) if line["message"] == "a run failed"]
    assert (failed["run"], failed["thread"]) == (reply.headers["content-location"].split("/")[-1], "ada/t")
    assert "0123456789abcdef" not in text
