// LangGraph's JavaScript clients.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Command } from "@langchain/langgraph";
import { Client } from "@langchain/langgraph-sdk";
import { RemoteGraph } from "@langchain/langgraph/remote";

import { start } from "./server.js";

async function all(stream) {
  const items = [];
  for await (const item of await stream) items.push(item);
  return items;
}

test("the client streams, resumes, forks, rejoins and stores, under a prefix", async (t) => {
  const client = new Client({ apiUrl: `${await start(t, "serve", "--keys", "--nest", "/api")}/api`, apiKey: "ada-0123456789abcdef" });
  assert.equal((await client.assistants.search()).length, 4);
  const { thread_id: thread } = await client.threads.create();
  const parts = await all(client.runs.stream(thread, "approval", { input: { tag: "j" }, streamMode: ["values", "updates"] }));
  assert.deepEqual(parts.at(-1).data.__interrupt__[0].value, { tag: "j" });
  assert.equal((await client.runs.wait(thread, "approval", { command: { resume: false } })).answer, false);

  const history = await client.threads.getHistory(thread);
  const before = { configurable: { checkpoint_id: history[1].checkpoint.checkpoint_id } };
  assert.deepEqual(await client.threads.getHistory(thread, { before }), history.slice(2));
  await client.threads.updateState(thread, { values: { tag: "k" }, checkpoint: history[2].checkpoint });
  assert.deepEqual((await client.runs.wait(thread, "approval")).__interrupt__[0].value, { tag: "k" });

  const { thread_id: busy } = await client.threads.create();
  const run = await client.runs.create(busy, "count", { input: { steps: 500, pause: 20 }, streamMode: ["values", "updates"] });
  const joined = [];
  for await (const part of client.runs.joinStream(busy, run.run_id, { streamMode: ["updates"] })) {
    if (joined.push(part.event) === 3) await client.runs.cancel(busy, run.run_id, true, "rollback");
  }
  assert.deepEqual([...new Set(joined)], ["metadata", "updates"]);
  assert.deepEqual([await client.runs.list(busy), (await client.threads.getState(busy)).values], [[], {}]);

  await client.store.putItem(["a", "b"], "k", { n: 1 });
  assert.deepEqual((await client.store.getItem(["a", "b"], "k")).value, { n: 1 });
  await client.store.deleteItem(["a", "b"], "k");
  assert.equal(await client.store.getItem(["a", "b"], "k"), null);
  await client.threads.delete(thread);
  await assert.rejects(client.threads.get(thread), /404/);
});

test("RemoteGraph runs an agent through an approval", async (t) => {
  const graph = new RemoteGraph({ graphId: "chat", url: await start(t, "serve") });
  const config = { configurable: { thread_id: crypto.randomUUID() } };
  await graph.invoke({ messages: [{ role: "user", content: "refund me" }] }, config).catch((error) => assert.equal(error.name, "GraphInterrupt"));
  assert.equal((await graph.getState(config)).tasks[0].interrupts[0].value.tool, "refund");
  const { messages } = await graph.invoke(new Command({ resume: "approve" }), config);
  assert.deepEqual(messages.map((message) => message.type), ["human", "ai", "tool", "ai"]);
  assert.match(messages[3].content, /paid 1250/);
  assert.ok("model" in (await graph.getGraphAsync()).nodes);
});
