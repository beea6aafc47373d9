"""Servers on loopback. Build them first: cargo build --workspace --bins --all-features"""

import os
import subprocess
import time
import uuid
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

BINARIES = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target")) / "debug"


def pytest_addoption(parser):
    parser.addoption("--trial-rounds", type=int, default=1, help="how often test_trial.py repeats each fault")


class Server:
    def __init__(self, *command, env=None):
        self.process = subprocess.Popen([BINARIES / command[0], *command[1:]], stdout=subprocess.PIPE, text=True, env=env)
        self.url = self.process.stdout.readline().split()[-1]
        self.client = self.client_of(None)
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def client_of(self, owner):
        return get_sync_client(url=self.url, api_key=owner and f"{owner}-0123456789abcdef")

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def start():
    """Starts servers, and kills them after the test."""
    servers = []

    def launch(*command, **options):
        servers.append(Server(*command, **options))
        return servers[-1]

    yield launch
    for server in servers:
        server.kill()


def new_postgres():
    url = os.environ["STEPGRAPH_TEST_POSTGRES"]
    name = f"test_{uuid.uuid4().hex}"
    subprocess.run(["psql", "--quiet", url, "-c", f"CREATE DATABASE {name}"], check=True)
    return f"{url.rsplit('/', 1)[0]}/{name}"


@pytest.fixture(scope="session", params=["sled", "postgres"])
def server(request, tmp_path_factory):
    database = tmp_path_factory.mktemp("db") if request.param == "sled" else new_postgres()
    running = Server("serve", database, "--tight", "--with-tally")
    yield running
    running.kill()


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def thread(client):
    return client.threads.create()["thread_id"]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


def log_of(client, thread):
    return client.threads.get_state(thread)["values"].get("log", [])
