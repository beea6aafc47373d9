"""Crashes, shutdowns, replicas, metrics and traces."""

import http.server
import json
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import BINARIES, log_of, new_postgres, until


def numbered(tag, count):
    return [f"{tag}{n}" for n in range(1, count + 1)]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_runs_and_deadlines_go_on_after_a_restart(start, tmp_path, how):
    first = start("serve", tmp_path)
    for tag, steps in [("a", 60), ("b", 1)]:
        run = first.client.runs.create("t", "count", input={"steps": steps, "pause": 30, "tag": tag}, if_not_exists="create")
    first.client.runs.wait("asked", "approval", input={"pause": 1500}, if_not_exists="create")
    until(lambda: log_of(first.client, "t"))
    first.process.send_signal(how)
    assert first.process.wait(20) == (0 if how == signal.SIGTERM else -how)

    second = start("serve", tmp_path)
    client = second.client
    assert client.runs.join("t", run["run_id"])["log"] == [*numbered("a", 60), "b1"]
    runs = client.runs.list("t")
    assert [run["status"] for run in runs] == ["success"] * 2
    assert [part.event for part in client.runs.join_stream("t", runs[1]["run_id"])][:2] == ["metadata", "values"]
    until(lambda: client.threads.get("asked")["values"]["answer"] is False)

    # With its events gone, a run still gives its own result.
    second.kill()
    assert start("serve", tmp_path).client.runs.join("t", runs[1]["run_id"])["log"] == numbered("a", 60)


def test_a_run_that_keeps_killing_its_process_is_failed(start, tmp_path):
    server = start("serve", tmp_path)
    crashing = {"tag": "crash", "pause": 300}
    run = server.client.runs.create("t", "count", input=crashing, if_not_exists="create")["run_id"]
    for _ in range(5):
        assert server.process.wait(30) == 3
        server = start("serve", tmp_path)
    assert "__error__" in server.client.runs.join("t", run)
    assert server.client.runs.wait("t", "count", input={})["log"] == ["1"]


def test_any_replica_streams_cancels_and_resumes(start):
    database = new_postgres()
    a, b = (start("serve", database).client for _ in range(2))
    for number in range(6):
        thread = a.threads.create()["thread_id"]
        run = a.runs.create(thread, "count", input={"steps": 500, "pause": 20})["run_id"]
        stream = b.runs.join_stream(thread, run)
        parts = [next(stream) for _ in range(4)]
        assert [part.event for part in parts] == ["metadata", *["values"] * 3]
        (a, b)[number % 2].runs.cancel(thread, run, wait=True)
        # A quick cancel leaves no further event to read.
        parts.extend(stream)
        assert parts[-1].data["log"] == log_of(a, thread)
        assert b.runs.get(thread, run)["status"] == "interrupted"
    a.runs.wait("t", "approval", input={}, if_not_exists="create")
    assert b.runs.wait("t", "approval", command={"resume": True})["answer"] is True


def test_a_thread_stream_on_another_replica_gets_only_new_events_however_large(start):
    database = new_postgres()
    a, b = (start("serve", database) for _ in range(2))
    a.client.runs.wait("t", "count", input={"tag": "old"}, if_not_exists="create")
    # An event counts as new unless it is older than the stream by more than its way between the replicas.
    time.sleep(2)
    large = "é" * 200_000
    with b.http.stream("GET", "/threads/t/stream") as stream:
        run = a.client.runs.create("t", "count", input={"tag": "new", "seen": large})["run_id"]
        events = []
        for line in stream.iter_lines():
            if line.startswith("data:"):
                events.append(json.loads(line[5:]))
                if events[-1].get("status") == "run_done":
                    break
    assert [event.get("run_id") for event in events] == [run, None, None, run]
    assert [(event["log"], event["seen"]) for event in events[1:3]] == [(["old1"], large), (["old1", "new1"], large)]
    # A late reader gets the same events on either replica.
    assert list(b.client.runs.join_stream("t", run)) == list(a.client.runs.join_stream("t", run))


def test_a_served_folder_is_backed_up_and_restored(start, tmp_path):
    server = start("stepgraph", "serve", "--port", "0", "--db", tmp_path / "live")
    given = {"messages": [{"role": "user", "content": "I take warfarin"}], "user": "ada"}
    values = server.client.runs.wait("t", "medical", input=given, if_not_exists="create")
    for command, folder in [("backup", "live"), ("restore", "restored")]:
        subprocess.run([BINARIES / "stepgraph", "threads", command, "saved", "--db", folder], cwd=tmp_path, check=True)
    assert server.http.get("/ready").is_success
    restored = start("stepgraph", "serve", "--port", "0", "--db", tmp_path / "restored").client
    assert restored.threads.get_state("t")["values"] == values
    assert [run["status"] for run in restored.runs.list("t")] == ["success"]


def test_a_dump_of_a_served_database_goes_on_with_its_open_runs(start):
    live, restored = new_postgres(), new_postgres()
    client = start("serve", live).client
    run = client.runs.create("t", "count", input={"steps": 40, "pause": 20}, if_not_exists="create")
    dump = subprocess.check_output(["pg_dump", "--format", "custom", live])
    subprocess.run(["pg_restore", "--dbname", restored], input=dump, check=True)
    assert start("serve", restored).client.runs.join("t", run["run_id"])["log"] == numbered("", 40)


def test_a_role_that_may_not_create_tables_serves_after_a_migration(start):
    database = new_postgres()
    role = f"role_{database[-12:]}"
    create_role = f"CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC"
    subprocess.run(["psql", "--quiet", database, "-c", create_role], check=True)
    subprocess.run([BINARIES / "stepgraph", "migrate", "--db", database, "--grant", role], check=True)
    client = start("serve", database.replace("test@", f"{role}@")).client
    assert client.runs.wait("t", "count", input={"steps": 2}, if_not_exists="create")["log"] == ["1", "2"]
    assert [thread["thread_id"] for thread in client.threads.search()] == ["t"]


def gauge(server, name):
    return sum(float(line.split()[-1]) for line in server.http.get("/metrics").text.splitlines() if line.startswith(name))


def test_each_step_is_committed_once_though_one_replica_dies_and_one_freezes(start):
    database = new_postgres()
    replicas = killed, frozen, survivor = [start("serve", database) for _ in range(3)]

    # Two runs on each of 100 threads, which must also keep their order.
    def submit(number):
        for offset, tag in enumerate("ab"):
            runs = replicas[(number + offset) % 3].client.runs
            runs.create(f"t{number}", "count", input={"steps": 12, "pause": 500, "tag": tag}, if_not_exists="create")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(submit, range(100)))
    until(lambda: all(gauge(replica, "stepgraph_runs_running") > 0 for replica in replicas))
    killed.kill()
    held = gauge(frozen, "stepgraph_runs_running")
    frozen.process.send_signal(signal.SIGSTOP)
    client = survivor.client
    # It wakes when the survivor is at work on nearly every busy thread, and so on its own.
    until(
        lambda: 0 < 0.95 * len(client.threads.search(status="busy", limit=100)) <= gauge(survivor, "stepgraph_runs_running")
    )
    frozen.process.send_signal(signal.SIGCONT)
    assert held > 0

    until(lambda: not client.threads.search(status="busy", limit=1), seconds=180)
    for thread in (f"t{number}" for number in range(100)):
        assert log_of(client, thread) == numbered("a", 12) + numbered("b", 12)
        assert len(client.threads.get_history(thread, limit=100)) == 1 + 2 * 13
        assert [run["status"] for run in client.runs.list(thread)] == ["success"] * 2
    until(lambda: gauge(frozen, "stepgraph_runs_running") == 0)


def test_a_replica_that_freezes_while_it_looks_for_dead_ones_does_not_stop_recovery(start):
    database = new_postgres()
    frozen, psql = start("serve", database), ["psql", "--quiet", "--no-align", "--tuples-only", database]
    run = frozen.client.runs.create("t", "count", input={"steps": 50, "pause": 100}, if_not_exists="create")
    until(lambda: log_of(frozen.client, "t"))
    # Holds up its search for due and stranded threads.
    with subprocess.Popen(psql, stdin=subprocess.PIPE, text=True) as holder:
        print("BEGIN; LOCK stepgraph_threads;", file=holder.stdin, flush=True)
        searching = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%AS graphs%'"
        until(lambda: subprocess.check_output([*psql, "-c", searching]).strip())
        frozen.process.send_signal(signal.SIGSTOP)
    client = start("serve", database).client
    until(lambda: client.runs.get("t", run["run_id"])["status"] == "success")
    assert log_of(client, "t") == numbered("", 50)


def test_a_replica_that_was_fenced_out_takes_the_run_back_when_the_other_freezes(start):
    database = new_postgres()
    first = start("serve", database)
    run = first.client.runs.create("t", "count", input={"steps": 60, "pause": 100}, if_not_exists="create")
    until(lambda: log_of(first.client, "t"))
    first.process.send_signal(signal.SIGSTOP)
    second = start("serve", database)
    until(lambda: gauge(second, "stepgraph_checkpoints_total") > 0)
    second.process.send_signal(signal.SIGSTOP)
    first.process.send_signal(signal.SIGCONT)
    until(lambda: first.client.runs.get("t", run["run_id"])["status"] == "success", seconds=40)
    assert log_of(first.client, "t") == numbered("", 60)


def test_a_replica_that_wakes_after_a_run_without_a_thread_has_ended_does_not_run_it_again(start):
    database = new_postgres()
    frozen, psql = start("serve", database), ["psql", "--quiet", "--no-align", "--tuples-only", database]

    def ask(query):
        return subprocess.check_output([*psql, "-c", query]).strip()

    # Holds up the run's first write and then cuts it off, so that the replica sends it again when it wakes.
    ask("CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(100); RETURN NEW; END'")
    ask(
        "CREATE TRIGGER hold BEFORE INSERT ON stepgraph_threads FOR EACH ROW WHEN (NEW.graph = 'count') EXECUTE FUNCTION hold()"
    )
    held = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    run = frozen.client.runs.create(None, "count", input={"steps": 3})
    until(lambda: ask(f"SELECT 1 {held}"))
    frozen.process.send_signal(signal.SIGSTOP)
    ask(f"SELECT pg_terminate_backend(pid, 5000) {held}")
    ask("DROP TRIGGER hold ON stepgraph_threads")
    other = start("serve", database)
    assert other.client.runs.join(run["thread_id"], run["run_id"])["log"] == numbered("", 3)
    until(lambda: not ask("SELECT 1 FROM stepgraph_threads"))

    frozen.process.send_signal(signal.SIGCONT)
    until(lambda: gauge(frozen, "stepgraph_runs_running") == 0)
    assert gauge(frozen, "stepgraph_checkpoints_total") == 0 and not ask("SELECT 1 FROM stepgraph_threads")


def test_the_command_serves_the_assistants_with_metrics_and_traces(start, tmp_path):
    traces = []

    class Collector(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            traces.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    collector = http.server.HTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=collector.serve_forever, daemon=True).start()
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
    server = start("stepgraph", "serve", "--port", "0", "--db", tmp_path, env=env)

    def say(thread, graph, text):
        given = {"messages": [{"role": "user", "content": text}], "user": "ada"}
        return server.client.runs.wait(thread, graph, input=given, if_not_exists="create")["messages"][-1]["content"]

    assert say("e", "estate", "강남구 아파트 전세 시세") and "강남구" in say("e", "estate", "강남구 아파트 전세 시세")
    say("m1", "medical", "I take warfarin")
    assert "bleeding" in say("m2", "medical", "Can I take aspirin?")
    assert gauge(server, 'stepgraph_runs_total{graph="estate",status="success"}') == 2
    assert gauge(server, 'stepgraph_data_reuse_decision_total{graph="estate",action="reused"') == 1
    server.process.terminate()
    assert server.process.wait(20) == 0
    collector.shutdown()
    assert b"check_safety" in b"".join(traces)
