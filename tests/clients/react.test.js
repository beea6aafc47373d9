// `useStream`, the hook under LangGraph's chat pages.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { useStream } from "@langchain/langgraph-sdk/react";
import { Window } from "happy-dom";
import { createElement } from "react";
import { createRoot } from "react-dom/client";

import { start } from "./server.js";

globalThis.window = new Window();

/** Mounts the hook. `until` gives its latest value, once that meets a condition. */
function mount(t, options) {
  let latest;
  function Page() {
    latest = useStream({ fetchStateHistory: true, ...options });
    return null;
  }
  const page = createRoot(window.document.createElement("div"));
  page.render(createElement(Page));
  t.after(() => page.unmount());
  return async function until(condition) {
    for (let tries = 0; !(latest && condition(latest)); tries++) {
      assert.ok(tries < 2000, `stuck at ${JSON.stringify(latest?.values)}, with the error ${latest?.error}`);
      await sleep(10);
    }
    return latest;
  };
}

const say = (content) => ({ messages: [{ type: "human", content }] });
const rests = (length) => (stream) => !stream.isLoading && stream.messages.length === length;

test("a chat is answered, approved and branched", async (t) => {
  const until = mount(t, { apiUrl: await start(t, "serve"), assistantId: "chat" });
  await (await until(rests(0))).submit(say("hello"));
  let stream = await until(rests(2));
  assert.equal(stream.messages[1].content, "You said hello");

  await stream.submit(say("refund me"));
  stream = await until(rests(4));
  assert.equal(stream.interrupt.value.tool, "refund");
  await stream.submit(undefined, { command: { resume: "approve" } });
  stream = await until(rests(6));
  assert.match(stream.messages[5].content, /paid 1250/);
  assert.equal(stream.interrupt, undefined);

  const checkpoint = stream.getMessagesMetadata(stream.messages[2]).firstSeenState.parent_checkpoint;
  await stream.submit(say("never mind"), { checkpoint });
  stream = await until(rests(4));
  assert.equal(stream.messages[3].content, "You said never mind");
  const { branchOptions } = stream.getMessagesMetadata(stream.messages[2]);
  assert.equal(branchOptions.length, 2);
  stream.setBranch(branchOptions[0]);
  assert.equal((await until(rests(6))).messages[2].content, "refund me");
});

/** What agent-chat-ui does: it shows one interrupt's `action_requests`, and answers them all with no id. */
test("approvals in LangChain's form are decided together, or closed", async (t) => {
  const until = mount(t, { apiUrl: await start(t, "serve"), assistantId: "chat" });
  await (await until(rests(0))).submit(say("refund twice"));
  let stream = await until(rests(2));
  for (const { value } of [stream.interrupt].flat()) {
    assert.deepEqual(value.action_requests.map(({ args }) => args.cents), [1, 2]);
    assert.equal(value.review_configs.length, 2);
  }
  const decisions = [{ type: "reject", message: "too little" }, { type: "approve" }];
  await stream.submit({}, { command: { resume: { decisions } } });
  stream = await until(rests(5));
  assert.match(stream.messages[2].content, /too little/);
  assert.match(stream.messages[3].content, /paid 2/);

  await stream.submit(say("refund me"));
  stream = await until(rests(7));
  assert.equal(stream.interrupt.value.action_requests.length, 1);
  await stream.submit({}, { command: { goto: "__end__" } });
  stream = await until((latest) => rests(7)(latest) && !latest.interrupt);
  assert.equal(stream.error, undefined);
});

test("a message has an image, and the first message is edited", async (t) => {
  const until = mount(t, { apiUrl: await start(t, "serve"), assistantId: "chat" });
  const image = { type: "image", mimeType: "image/png", data: "UE5H", metadata: { name: "a.png" } };
  const options = { streamMode: ["values"], streamSubgraphs: true, streamResumable: true };
  await (await until(rests(0))).submit(say([{ type: "text", text: "see" }, image]), options);
  let stream = await until(rests(2));
  assert.match(JSON.stringify(stream.messages[0].content), /UE5H/);

  const checkpoint = stream.getMessagesMetadata(stream.messages[0]).firstSeenState.parent_checkpoint;
  await stream.submit(say("anew"), { ...options, checkpoint });
  stream = await until((latest) => rests(2)(latest) && latest.messages[1].content === "You said anew");
  assert.equal(stream.getMessagesMetadata(stream.messages[0]).branchOptions.length, 2);
});

test("the stop button cancels the run, and a failure is shown", async (t) => {
  let run;
  const until = mount(t, { apiUrl: await start(t, "serve"), assistantId: "count", onCreated: (created) => (run = created) });
  void (await until(rests(0))).submit({ steps: 5000, pause: 20 });
  const stream = await until(({ values }) => values.taken > 1);
  await stream.stop();
  await stream.client.runs.join(run.thread_id, run.run_id);
  assert.equal((await stream.client.runs.get(run.thread_id, run.run_id)).status, "interrupted");

  await (await until(rests(0))).submit({ tag: "fail" });
  assert.match((await until(({ error }) => error)).error.message, /told to fail/);
});
