// The conversation: stored messages, those on their way, and what the thread asks.

import { go, linkAway } from "../address.js";
import { isObject, pretty, reasonOf, words } from "../format.js";
import { proceed, regenerate, replace, run } from "../mend.js";
import { discard, newId, retry } from "../outbox.js";
import { conversationOf, isBusy, isChat, loadMarkdown, openThread, valuesOf } from "../queries.js";
import { setDraft, setToggle, state, update } from "../state.js";
import { h } from "../vdom.js";
import { composer, draftName, putBack, sendText } from "./composer.js";
import { button, disclosure, draft, drafted, form, viewButton } from "./controls.js";
import { bodyOf, filesOf, messageView, textOf } from "./message.js";
import { question } from "./question.js";
import { tree } from "./tree.js";

/**
 * @import { Thread } from "../queries.js"
 * @import { Outgoing } from "../state.js"
 * @import { Assistant, Fields, Message, Schemas } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

const MESSAGES_AT_ONCE = 50;

/** @type {(assistant: Assistant, schemas: Schemas) => Child} */
function welcome(assistant, schemas) {
  const example = (/** @type {Fields} */ input) =>
    typeof input.messages === "string" ? button(input.messages, () => sendText(input.messages)) : button(h("code", {}, JSON.stringify(input)), () => run({ input }));
  const hint = isChat(schemas) ? "Send a message to begin." : "Give it input below.";
  return h(
    "div",
    { class: "welcome" },
    h("h3", {}, assistant.name),
    h("p", { class: "soft" }, assistant.description ?? hint),
    h("div", { class: "stack" }, (schemas.input_schema.examples ?? []).filter(isObject).map(example)),
  );
}

/** The first message is also the thread's title. @type {(message: Message, isFirst: boolean) => Child} */
function editor(message, isFirst) {
  const name = `edit ${message.id}`;
  const close = () => setDraft(name, undefined);
  const save = async () => {
    const text = draft(name).trim();
    if (!text) return;
    const files = filesOf(message);
    await replace(message, { id: newId(), type: "human", content: files.length ? [{ type: "text", text }, ...files] : text });
    if (isFirst) update({ titles: new Map(state.titles).set(state.address.thread, text) });
    close();
    update({ focus: "message" });
  };
  const controls = h("div", { class: "row" }, h("button", { class: "primary" }, "Send edit"), viewButton("Keep as it was", close));
  return form({ key: name, class: "stack editor" }, save, drafted("textarea", name, { id: name, "aria-label": "Edited message" }), controls);
}

/** @type {(message: Message, prompt: Message | undefined, isLatest: boolean) => Child} */
function actions(message, prompt, isLatest) {
  const name = `edit ${message.id}`;
  const edit = () => {
    setDraft(name, textOf(message));
    update({ focus: name });
  };
  if (message.type === "human") return h("footer", {}, viewButton("Edit", edit, { class: "quiet" }));
  return isLatest && prompt && h("footer", {}, button("Regenerate", () => regenerate(prompt), { class: "quiet" }));
}

/** @type {(thread: Thread, all: Message[]) => Child} */
function storedMessages(thread, all) {
  const messages = all.map((message, position) => (isObject(message) ? message : { id: String(position), type: "ai", content: pretty(message) }));
  const name = `messages ${thread.overview.id}`;
  const count = state.toggles[name] ?? MESSAGES_AT_ONCE;
  const results = new Map(messages.flatMap((message) => (message.tool_call_id ? [[message.tool_call_id, message]] : [])));
  const calls = new Set(messages.flatMap((message) => (Array.isArray(message.tool_calls) ? message.tool_calls.map((call) => call?.id) : [])));
  // A result is shown with its call.
  const own = messages.filter((message) => !message.tool_call_id || !calls.has(message.tool_call_id));
  const shown = own.slice(-count);
  const prompt = messages.findLast((message) => message.type === "human");
  loadMarkdown(shown.filter((message) => message.type === "ai").map(bodyOf));
  const view = (/** @type {Message} */ message) => {
    if (state.drafts[`edit ${message.id}`] !== undefined) return editor(message, message === messages.find((other) => other.type === "human"));
    const isLatest = message === own.at(-1);
    return messageView(message, { results, isLatest, footer: !isBusy(thread) && actions(message, prompt, isLatest) });
  };
  const earlier = viewButton("Show earlier messages", () => setToggle(name, count + MESSAGES_AT_ONCE), { key: "earlier" });
  return [own.length > count && earlier, shown.map(view)];
}

/** @type {(thread: Thread, stored: Message[]) => Child} */
function liveMessages(thread, stored) {
  if (!isBusy(thread) || state.live?.thread !== thread.overview.id) return null;
  const ids = new Set(stored.map((message) => message?.id));
  const unstored = [...state.live.messages.values()].filter(({ message }) => message.content && !ids.has(message.id));
  return unstored.slice(-MESSAGES_AT_ONCE).map(({ message, scope }) => messageView(message, { author: scope }));
}

const isNeverCreated = () => !openThread() && !state.outbox.some((item) => item.thread === state.address.thread);

/** @type {(item: Outgoing) => Child} */
function outgoing(item) {
  const message = item.message ?? { id: item.id, type: "human", content: item.body.input ? JSON.stringify(item.body.input) : "Continue" };
  if (item.stage !== "failed") return item.message && messageView(message, { footer: h("footer", {}, item.stage === "sent" ? "Sent" : "Sending…") });
  const takeBack = () => {
    const typedSince = draft(draftName());
    discard(item);
    // The message may have been the one that was to create the thread.
    if (isNeverCreated()) go(linkAway({}), { replace: true });
    if (item.message) putBack(message, typedSince);
  };
  const controls = [viewButton("Retry", () => retry(item)), viewButton(item.message ? "Take back" : "Discard", takeBack)];
  return messageView(message, { footer: h("footer", { class: "unsent row" }, h("span", { role: "alert" }, `Not sent: ${item.problem}.`), controls) });
}

/** @type {(thread: Thread) => Child} */
function failure({ head, overview }) {
  if (overview.status !== "failed") return null;
  const failed = head.tasks.find((task) => task.error);
  const reason = reasonOf(failed?.error ?? "");
  return h("div", { class: "question", "data-status": "failed" }, h("b", {}, "The run failed."), h("p", { class: "plain" }, reason), failed && h("div", {}, button("Try again", proceed)));
}

/** What a graph without messages has come to. @type {(thread: Thread) => Child} */
function result(thread) {
  const values = thread.overview.status === "done" && valuesOf(thread, {}).data?.values;
  return values && h("div", { class: "card" }, tree("result", "Result", values, true));
}

/** @type {(todos: unknown) => Child} */
function todoList(todos) {
  if (!Array.isArray(todos) || !todos.length) return null;
  const done = todos.filter((todo) => todo?.status === "completed").length;
  const item = (/** @type {Fields} */ todo) => h("li", { class: todo?.status }, String(todo?.content), " ", h("small", { class: "soft" }, words(String(todo?.status))));
  return disclosure("todos", `To do: ${done} of ${todos.length} done`, () => h("ol", {}, todos.map(item)), { class: "todos", isOpenAtFirst: true });
}

/** Whether the person has left the log scrolled to its end. */
let isAtEnd = true;
let scrolledThread = "";

/** @param {HTMLElement} log */
function keepAtEnd(log) {
  if (scrolledThread !== state.address.thread) isAtEnd = true;
  scrolledThread = state.address.thread;
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

/** @param {{ target: HTMLElement }} event */
function onscroll({ target }) {
  isAtEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 40;
}

/** @type {(thread: Thread | undefined, assistant: Assistant, schemas: Schemas) => Child} */
export function chat(thread, assistant, schemas) {
  const { messages, slots } = conversationOf(thread);
  const unsent = state.outbox.filter((item) => item.thread === state.address.thread && !(item.message && messages.some((message) => message?.id === item.message?.id)));
  const isEmpty = !unsent.length && (!state.address.thread || thread?.overview.status === "new");
  const asked = thread && !isBusy(thread) ? thread.head.interrupts : [];
  const questions = asked.map((interrupt) => {
    const about = thread?.head.metadata.questions?.[interrupt.id];
    return about && question(interrupt, about);
  });
  const log = h(
    "div",
    { id: "log", role: "log", "aria-label": "Conversation", tabindex: 0, "aria-busy": Boolean(thread && isBusy(thread)), onscroll, afterRender: keepAtEnd },
    isEmpty && welcome(assistant, schemas),
    thread && [storedMessages(thread, messages), liveMessages(thread, messages)],
    unsent.map(outgoing),
    thread && [failure(thread), questions, !isChat(schemas) && result(thread)],
  );
  return h("section", { id: "chat", "aria-label": isChat(schemas) ? "Chat" : "Input" }, todoList(slots.todos), log, composer(thread, assistant, schemas));
}
