"""Three replicas with skewed clocks, under kills, freezes, cut connections and restarts of PostgreSQL.

Each round has every fault once. For a longer trial:

    scripts/with-postgres pytest tests/clients/test_trial.py --trial-rounds 10 -s
"""

import itertools
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from conftest import new_postgres, until

SKEWS_MS = [-2000, 0, 1500]
THREADS = 6
STEPS = 3
LOCKS_HELD = """SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND datname = current_database()"""


class Cluster:
    """The replicas, and the faults that can befall them."""

    def __init__(self, start):
        self.start = start
        self.database = new_postgres()
        self.replicas = [self.launch(number) for number in range(len(SKEWS_MS))]
        self.http = httpx.Client(timeout=2, trust_env=False)

    def launch(self, number):
        return self.start("serve", self.database, "--with-mailbox", "--skew", str(SKEWS_MS[number]))

    def sql(self, query):
        psql = ["psql", "--quiet", "--no-align", "--tuples-only", self.database, "-c", query]
        return subprocess.check_output(psql, text=True).strip()

    def try_post(self, path, body):
        """Returns the answer of any replica, or None if it is not known whether the request took effect."""
        try:
            response = self.http.post(random.choice(self.replicas).url + path, json=body)
        except httpx.TransportError:
            return None
        if response.status_code in (429, 503):
            return None
        assert response.is_success, response.text
        return response

    def kill(self, number):
        self.replicas[number].kill()
        self.replicas[number] = self.launch(number)

    def freeze(self, number):
        until(lambda: self.sql(LOCKS_HELD) == "3")
        self.replicas[number].process.send_signal(signal.SIGSTOP)
        until(lambda: int(self.sql(LOCKS_HELD)) < 3)
        # The others look for its runs twice a second.
        time.sleep(1)
        self.replicas[number].process.send_signal(signal.SIGCONT)

    def cut_connections(self, _):
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        self.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")

    def restart_postgres(self, _):
        subprocess.run(os.environ["STEPGRAPH_TEST_POSTGRES_RESTART"], shell=True, check=True)


class Clients:
    """Each method makes one request, and notes whether it was acknowledged."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.runs = {f"work-{number}": [] for number in range(THREADS)}
        self.deadlines = []
        self.signals = []

    def begin(self, thread, graph, **given):
        body = {"assistant_id": graph, "input": given, "if_not_exists": "create"}
        return self.cluster.try_post(f"/threads/{thread}/runs", body)

    def send_run(self, number):
        thread, tag = f"work-{number % THREADS}", f"r{number}-"
        if self.begin(thread, "count", steps=STEPS, pause=100, tag=tag):
            self.runs[thread].append(tag)

    def send_deadline(self, number):
        if self.begin(f"asked-{number}", "approval", pause=500):
            self.deadlines.append(f"asked-{number}")

    def send_signal(self, number):
        # Its id makes it safe to send until it is acknowledged.
        note = {"name": "Note", "value": {"text": str(number)}, "id": str(number)}
        until(lambda: self.cluster.try_post("/threads/mailbox/signals", note))
        self.signals.append(str(number))

    def counts(self):
        return [sum(map(len, self.runs.values())), len(self.deadlines), len(self.signals)]


def keep_sending(send, stop):
    for number in itertools.count():
        if stop.wait(0.1):
            return
        send(number)


def test_everything_takes_effect_once_and_nothing_is_left_waiting(start, pytestconfig):
    cluster = Cluster(start)
    clients = Clients(cluster)
    client = cluster.replicas[0].client
    client.runs.wait("mailbox", "mailbox", input={"steps": 1_000_000}, if_not_exists="create")
    every_second = {"assistant_id": "count", "schedule": "* * * * * *", "input": {"tag": "tick"}, "on_run_completed": "keep"}
    cron = cluster.replicas[0].http.post("/runs/crons", json=every_second).raise_for_status().json()["cron_id"]

    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        senders = [
            pool.submit(keep_sending, send, stop) for send in (clients.send_run, clients.send_deadline, clients.send_signal)
        ]

        def wait_for_traffic():
            before = clients.counts()
            until(
                lambda: all(now >= then + 3 for now, then in zip(clients.counts(), before)) or any(s.done() for s in senders)
            )

        try:
            for turn in range(pytestconfig.getoption("trial_rounds")):
                for fault in (cluster.kill, cluster.freeze, cluster.cut_connections, cluster.restart_postgres):
                    wait_for_traffic()
                    fault(random.Random(f"{turn} {fault.__name__}").randrange(3))
            wait_for_traffic()
        finally:
            stop.set()
    for sender in senders:
        sender.result()

    client = cluster.replicas[0].client
    ticks = count_ticks(cluster)
    until(lambda: count_ticks(cluster) > ticks)
    client.crons.delete(cron)
    open_work = "SELECT count(*) FROM stepgraph_threads WHERE phase IN ('running', 'drained', 'queued')"
    until(lambda: cluster.sql(open_work) == "0" and not client.threads.search(status="busy"), seconds=180)
    check_runs(client, clients.runs)
    check_deadlines(client, clients.deadlines)
    check_ticks(client, cluster)
    until(lambda: len(values_of(client, "mailbox")["log"]) >= len(clients.signals))
    assert values_of(client, "mailbox")["log"] == clients.signals
    assert all(replica.http.get("/ready").is_success for replica in cluster.replicas)
    print("runs, deadlines and signals:", clients.counts(), "ticks:", count_ticks(cluster))


def values_of(client, thread):
    return client.threads.get_state(thread)["values"]


def check_runs(client, acknowledged):
    """A run whose request failed may have been accepted or not, but never in part or twice."""
    for thread, tags in acknowledged.items():
        log = values_of(client, thread).get("log", [])
        begun = [entry[:-1] for entry in log[::STEPS]]
        assert log == [f"{tag}{step + 1}" for tag in begun for step in range(STEPS)]
        assert len(set(begun)) == len(begun)
        assert [tag for tag in begun if tag in tags] == tags
        assert [run["status"] for run in client.runs.list(thread, limit=1000)] == ["success"] * len(begun)


def check_deadlines(client, threads):
    for thread in threads:
        until(lambda thread=thread: values_of(client, thread).get("seen"))
        values = values_of(client, thread)
        assert (values["answer"], values["log"]) == (False, ["draft"])
        # The empty state, the input, and one checkpoint for each of the three nodes.
        assert len(client.threads.get_history(thread)) == 5


def tick_threads(cluster):
    return cluster.sql("SELECT id FROM stepgraph_threads WHERE graph = 'count' AND id NOT LIKE 'work-%'").split()


def count_ticks(cluster):
    return len(tick_threads(cluster))


def check_ticks(client, cluster):
    """A tick's thread is named after its time, so a tick that came twice would run there twice."""
    for thread in tick_threads(cluster):
        until(lambda thread=thread: values_of(client, thread).get("log"))
        assert values_of(client, thread)["log"] == ["tick1"]
