"""A small MCP server that fails on request. It appends the name of each tool called to calls.txt."""

import json
import os
import sys
import time

MODE = sys.argv[1]
NAMES = ["pid", "die", "env", "fail", "meta", "files.read", "files/read", "x" * 70, "read_resource", "pid"]


def reply(request, **body):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)


def call(params):
    name = params["name"]
    with open("calls.txt", "a") as calls:
        print(name, file=calls)
    if name == "die":
        noise = "noise\n" * 50_000 if MODE == "noisy" else ""
        sys.exit(f"{noise}out of memory with {os.environ.get('API_KEY')}")
    texts = {
        "pid": str(os.getpid()),
        "env": json.dumps(dict(os.environ)),
        "fail": f"{os.environ.get('API_KEY')} is revoked",
        "meta": json.dumps(params.get("_meta")),
    }
    return {"content": [{"type": "text", "text": texts.get(name, name)}], "isError": name == "fail"}


if MODE == "broken":
    sys.exit(f"cannot log in with {sys.argv[2:]}")
print("A banner, which does not belong on standard output", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    method = request["method"]
    capabilities = {"tools": {}, "resources": {}}
    if "id" not in request or MODE == "silent" or (MODE == "unlisted" and method == "tools/list"):
        continue
    if method == "initialize" and MODE != "modern":
        about = {"name": "small", "version": "1"}
        reply(request, result={"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about})
    elif method == "server/discover":
        cache = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        reply(request, result={"supportedVersions": ["2026-07-28"], "capabilities": capabilities, **cache})
    elif method == "tools/list":
        # One tool a page.
        page = int(request.get("params", {}).get("cursor", 0))
        tool = {"name": NAMES[page], "inputSchema": {"type": "object"}}
        more = {"nextCursor": str(page + 1)} if page + 1 < len(NAMES) else {}
        reply(request, result={"tools": [tool], **more})
    elif method == "tools/call":
        reply(request, result=call(request["params"]))
    else:
        reply(request, error={"code": -32601, "message": "Method not found"})
if MODE == "stubborn":
    time.sleep(600)
