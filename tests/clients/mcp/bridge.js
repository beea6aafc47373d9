// Serves an MCP server that speaks only over stdio, over streamable HTTP: `node bridge.js SCRIPT ARGS…`.
// Each session has a process of its own.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const sessions = new Map();

async function openSession() {
  const child = new StdioClientTransport({ command: process.execPath, args: process.argv.slice(2) });
  const session = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, session),
  });
  session.onmessage = (message) => child.send(message);
  child.onmessage = (message) => session.send(message);
  await child.start();
  return session;
}

createServer(async (request, response) => {
  const session = sessions.get(request.headers["mcp-session-id"]) ?? (await openSession());
  await session.handleRequest(request, response);
}).listen(0, "127.0.0.1");
