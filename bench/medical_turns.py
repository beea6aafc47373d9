#!/usr/bin/env python3
"""What a turn of the medical assistant costs on a server as its thread grows: time, and bytes streamed.

usage: medical_turns.py STEPGRAPH [FLAG...]      (the flags go to `stepgraph serve`)
It plays one 30-turn dialogue of bench/evals/data over and over, on one thread.
"""

import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

DIALOGUES = Path(__file__).resolve().parent / "evals/data/dialogues-long.jsonl"
TURNS = 600
REPORTED = [60, 600]
# Each figure is over the turns that end at a reported one, which are the same messages.
WINDOW = 10


def post(url: str, body: dict[str, Any]) -> bytes:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return bytes(response.read())


def play(address: str) -> None:
    dialogue = json.loads(DIALOGUES.read_text(encoding="utf-8").splitlines()[1])
    messages = itertools.cycle(turn["text"] for turn in dialogue["turns"])
    thread = json.loads(post(f"{address}/threads", {}))["thread_id"]
    seconds, sizes = [], []
    for message in itertools.islice(messages, TURNS):
        started = time.perf_counter()
        run = {"assistant_id": "medical", "input": {"messages": [{"role": "user", "content": message}], "user": "ada"}}
        stream = post(f"{address}/threads/{thread}/runs/stream", run)
        seconds.append(time.perf_counter() - started)
        sizes.append(len(stream))
        if b"event: error" in stream:
            sys.exit(f"turn {len(sizes)} failed: {stream[-300:]!r}")
    print("| At turn | Median time, ms | Streamed, kB |\n|---|---|---|")
    for turn in REPORTED:
        window = slice(turn - WINDOW, turn)
        print(f"| {turn} | {statistics.median(seconds[window]) * 1e3:.1f} | {statistics.mean(sizes[window]) / 1e3:,.0f} |")


def main(program: str, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "serve", "--port", "0", "--db", f"{folder}/db", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
            try:
                assert server.stdout
                addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
                play(next(address for address in addresses if address)[0])
            finally:
                server.kill()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
