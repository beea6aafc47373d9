"""What `stepgraph serve` sends to a trace collector, a model's provider and an MCP server."""

import http.server
import json
import threading

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
CLIENT_SPAN = "00f067aa0ba902b7"
HEADERS = {"traceparent": f"00-{TRACE}-{CLIENT_SPAN}-01", "tracestate": "shop=1", "baggage": "user=private"}
TOOL = {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
MCP_RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}},
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": "private"}], "isError": True},
}


class Services(http.server.BaseHTTPRequestHandler):
    """A collector, an MCP server, and a model that calls one tool and then answers."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/v1/traces":
            self.server.exports.append(ExportTraceServiceRequest.FromString(body))
            self.reply(200, "application/x-protobuf", "")
        elif self.path == "/mcp":
            self.mcp(json.loads(body))
        else:
            self.model(json.loads(body))

    def mcp(self, request):
        if "id" not in request:
            return self.reply(202, "text/plain", "")
        if request["method"] == "tools/call":
            self.server.tool_calls.append((self.headers, request["params"]["_meta"]))
        answer = {"jsonrpc": "2.0", "id": request["id"], "result": MCP_RESULTS[request["method"]]}
        self.reply(200, "application/json", json.dumps(answer))

    def model(self, request):
        self.server.model_calls.append(self.headers)
        call = {"index": 0, "id": "c1", "type": "function", "function": {"name": "s__look", "arguments": '{"q":"private"}'}}
        choice = {"index": 0, "delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        if request["messages"][-1]["role"] == "tool":
            choice = {"index": 0, "delta": {"content": "private"}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 11, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 7}}
        self.reply(
            200, "text/event-stream", f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\ndata: [DONE]\n\n"
        )

    def reply(self, status, content_type, text):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def run_agent(start, tmp_path):
    """Serves one run with these variables and headers, and returns what the services received."""
    services = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Services)
    services.exports, services.model_calls, services.tool_calls = [], [], []
    threading.Thread(target=services.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{services.server_port}"
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"s": {"url": f"{url}/mcp"}}}))

    def run(env, headers):
        flags = ["--db", tmp_path / "db", "--model", "small", "--model-url", f"{url}/v1", "--mcp", tmp_path / "mcp.json"]
        server = start("stepgraph", "serve", "--port", "0", *flags, env={"OTEL_EXPORTER_OTLP_ENDPOINT": url, **env})
        body = {"assistant_id": "agent", "input": {"messages": ["private"]}, "if_not_exists": "create"}
        reply = server.http.post("/threads/t/runs/wait", json=body, headers=headers)
        assert reply.json()["messages"][-1]["content"] == "private"
        server.process.terminate()
        assert server.process.wait(60) == 0
        return services

    yield run
    services.shutdown()


def attributes(owner):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in owner.attributes}


def resources(services):
    return [resource for export in services.exports for resource in export.resource_spans]


def spans_of(services):
    spans = [span for resource in resources(services) for scope in resource.scope_spans for span in scope.spans]
    return sorted(spans, key=lambda span: span.start_time_unix_nano)


def service_names(services):
    return {attributes(resource.resource)["service.name"] for resource in resources(services)}


def test_a_clients_trace_goes_through_the_agent_to_its_model_and_tools(run_agent):
    services = run_agent({"OTEL_SERVICE_NAME": "shop"}, HEADERS)
    spans = spans_of(services)
    assert service_names(services) == {"shop"}
    assert {span.trace_id.hex() for span in spans} == {TRACE}
    assert not any(b"private" in export.SerializeToString() for export in services.exports)

    first, second = (span for span in spans if span.name == "chat small")
    [tool] = (span for span in spans if span.name == "execute_tool s__look")
    by_id = {span.span_id: span for span in spans}
    ancestors = [tool]
    while ancestors[-1].parent_span_id.hex() != CLIENT_SPAN:
        ancestors.append(by_id[ancestors[-1].parent_span_id])
    assert [span.name for span in ancestors[1:]] == ["node", "invoke_agent agent", "run", "request"]
    assert [span.name for span in spans if span.status.code == Status.STATUS_CODE_ERROR] == [tool.name]
    assert attributes(tool)["gen_ai.tool.call.id"] == "c1"

    assert first.kind == Span.SPAN_KIND_CLIENT
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small",
        "gen_ai.conversation.id": "t",
        "gen_ai.usage.input_tokens": 11,
        "gen_ai.usage.output_tokens": 3,
        "gen_ai.usage.cache_read.input_tokens": 7,
    }
    assert {key: attributes(first)[key] for key in expected} == expected
    assert [each.string_value for each in attributes(second)["gen_ai.response.finish_reasons"].values] == ["stop"]

    [(tool_headers, meta)] = services.tool_calls
    for span, sent in zip([first, second, tool, tool], [*services.model_calls, tool_headers, meta], strict=True):
        assert sent["traceparent"] == f"00-{TRACE}-{span.span_id.hex()}-01"
        assert sent["tracestate"] == "shop=1"
        assert "baggage" not in sent


def test_a_bad_traceparent_begins_a_new_trace(run_agent):
    services = run_agent({}, {"traceparent": f"00-{TRACE}-nonsense"})
    [trace] = {span.trace_id.hex() for span in spans_of(services)}
    assert trace != TRACE
    assert service_names(services) == {"stepgraph"}


def test_nothing_is_sent_when_the_sdk_is_disabled(run_agent):
    services = run_agent({"OTEL_SDK_DISABLED": "TRUE"}, HEADERS)
    assert services.exports == []
    assert [headers["traceparent"] for headers in services.model_calls] == [None, None]
