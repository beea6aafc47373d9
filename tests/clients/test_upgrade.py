"""What the server and the assistants stored in format 1 still opens."""

import json
import subprocess
from pathlib import Path

from conftest import BINARIES

FIXTURE = Path(__file__).parents[1] / "data" / "format-1-programs.jsonl"


def test_runs_threads_and_memory_of_format_1_go_on(start, tmp_path):
    def stepgraph(*arguments):
        command = [BINARIES / "stepgraph", *arguments, "--db", tmp_path, "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    stepgraph("threads", "import", FIXTURE)
    assert stepgraph("medical", "ask", "--thread", "medical", "I take aspirin")["alerts"][0]["kind"] == "interaction"
    assert stepgraph("medical", "ask", "--user", "ada", "I take amoxicillin")["alerts"][0]["kind"] == "allergy"
    assert "5억 5천만" in stepgraph("estate", "answer", "search_new", "--thread", "estate")["text"]

    # It was killed in the middle of one run, with a large one waiting.
    client = start("serve", tmp_path, "--keys").client_of("ada")
    waiting, _, ended = client.runs.list("t")
    assert (ended["status"], client.threads.get("t")["metadata"]["by"]) == ("success", "ada")
    assert client.runs.join("t", waiting["run_id"])["log"] == ["a1", *[f"b{n}" for n in range(1, 21)], "c1"]
