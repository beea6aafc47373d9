// Begins runs, in the order in which the person asked for them, and keeps those that could not be sent.

import { go, linkAway } from "./address.js";
import { call, post, threadPath, withQuery } from "./api.js";
import { conversationOf, isBusy, openThread } from "./queries.js";
import { read } from "./resources.js";
import { state, update } from "./state.js";

/**
 * @import { Outgoing } from "./state.js"
 * @import { Assistant, Fields, Message } from "./types.js"
 */

/** `updates` says that a step has ended. The modes that carry whole states would cost far more. */
export const STREAMING = { stream_mode: ["updates", "messages-tuple"], stream_subgraphs: true };

let isSending = false;

/** `crypto.randomUUID` needs TLS. */
export function newId() {
  const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
  const digits = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/**
 * Queues a run on the open thread. A new thread gets its id here and at once, so that a second message
 * goes to the same one.
 * @type {(assistant: Assistant, body: Fields, message?: Message) => void}
 */
export function queue(assistant, body, message) {
  const thread = state.address.thread ?? newId();
  const id = newId();
  const whole = { assistant_id: assistant.assistant_id, if_not_exists: "create", metadata: { inspector_request: id }, ...STREAMING, ...body };
  update({ outbox: [...state.outbox, { id, thread, graph: assistant.graph_id, body: whole, message, stage: "queued" }] });
  if (!state.address.thread) go(linkAway({ thread, assistant: assistant.assistant_id }));
  sendAll();
}

/** @type {(id: string, changes: Partial<Outgoing>) => void} */
function change(id, changes) {
  update({ outbox: state.outbox.map((item) => (item.id === id ? { ...item, ...changes } : item)) });
}

/** @param {Outgoing} item */
export function retry(item) {
  change(item.id, { stage: "queued" });
  sendAll();
}

/** @param {Outgoing} item */
export function discard(item) {
  update({ outbox: state.outbox.filter((other) => other.id !== item.id) });
  sendAll();
}

/** Takes out what the open thread now shows. A message whose run has ended without it is given back. */
export function settle() {
  const thread = openThread();
  if (!thread) return;
  for (const item of state.outbox.filter((item) => item.thread === thread.overview.id)) {
    const { messages, isLoading } = conversationOf(thread);
    const isShown = item.message ? messages.some((message) => message?.id === item.message?.id) : item.stage === "sent";
    if (isShown) discard(item);
    if (isShown || item.stage !== "sent") continue;
    const status = read(`${threadPath(item.thread)}/runs/${item.run}`, [state.ticks, state.changes]).data?.status;
    if (!status || status === "pending" || status === "running" || isBusy(thread) || isLoading) continue;
    if (status === "success") discard(item);
    else change(item.id, { stage: "failed", problem: "its run ended before it was read" });
  }
}

/** What has failed holds back what was queued after it on its thread. */
function nextToSend() {
  const unsent = state.outbox.filter((item) => item.stage !== "sent");
  return unsent.find((item) => item.stage === "queued" && unsent.find((first) => first.thread === item.thread) === item);
}

async function sendAll() {
  if (isSending) return;
  isSending = true;
  for (let item = nextToSend(); item; item = nextToSend()) {
    try {
      change(item.id, { stage: "sent", run: await send(item) });
    } catch (error) {
      change(item.id, { stage: "failed", problem: /** @type {Error} */ (error).message });
    }
    update({ ticks: state.ticks + 1, changes: state.changes + 1 });
  }
  isSending = false;
}

/** Returns the id of the run. @param {Outgoing} item */
async function send(item) {
  const runs = `${threadPath(item.thread)}/runs`;
  if (item.problem && !item.run) {
    // The first try may have arrived, though its answer did not.
    const earlier = await call(withQuery(runs, { limit: 100 })).catch((error) => (error.status === 404 ? [] : Promise.reject(error)));
    const arrived = earlier.find((/** @type {Fields} */ run) => run.metadata.inspector_request === item.id);
    if (arrived) return arrived.run_id;
  }
  return (await post(runs, item.body)).run_id;
}
