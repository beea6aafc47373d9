// The open thread: its title and controls, its tabs, and the panes of the chosen one.

import { currentView, link, linkAway } from "../address.js";
import { Failure } from "../api.js";
import { statusOf } from "../format.js";
import { cancel, deleteThread, proceed } from "../mend.js";
import { assistants, currentAssistant, isBusy, isChat, loadTitles, openThread, schemasOf, threadResource, titleOf } from "../queries.js";
import { state } from "../state.js";
import { h } from "../vdom.js";
import { chat } from "./chat.js";
import { button, confirmedButton, empty } from "./controls.js";
import { graphPane } from "./graph.js";
import { planField, reusePane } from "./reuse.js";
import { timelinePane } from "./timeline.js";
import { statePane } from "./values.js";
import { situation } from "./waits.js";

/**
 * @import { Thread } from "../queries.js"
 * @import { Child } from "../vdom.js"
 */

/** @type {(thread: Thread) => Child} */
function controls(thread) {
  const { overview, head, waits } = thread;
  const isWaiting = overview.status === "waiting" || overview.status === "sleeping";
  const canProceed = !isBusy(thread) && overview.status !== "failed" && head.next.length > 0 && !waits.waits.length;
  return [
    canProceed && button("Continue", proceed, { key: "continue", class: "primary" }),
    isWaiting && confirmedButton("Cancel thread", "Cancel what this thread waits for, and its children?", cancel, { key: "cancel" }),
    confirmedButton("Delete", "Delete this thread, with its history?", deleteThread, { key: "delete" }),
  ];
}

export function threadHeading() {
  const thread = openThread();
  const id = state.address.thread;
  if (thread) loadTitles([thread.overview]);
  return [
    h("h2", {}, id ? titleOf(id) : `New ${currentAssistant()?.name ?? ""} thread`),
    h("span", { id: "status", role: "status", class: "badge", "data-status": thread?.overview.status }, thread && statusOf(thread.overview)),
    thread && h("div", { class: "row controls" }, controls(thread)),
  ];
}

/** Whether the address names a thread that does not exist, and that the page is not about to create. */
export function isThreadMissing() {
  const error = threadResource()?.error;
  return error instanceof Failure && error.status === 404 && !state.outbox.some((item) => item.thread === state.address.thread);
}

/** @returns {Child} */
export function threadBody() {
  if (isThreadMissing()) {
    return h("div", { class: "missing" }, h("p", { class: "empty", role: "alert" }, "This thread does not exist. It may have been deleted. ", h("a", { href: linkAway({}) }, "Begin a new one")));
  }
  const entry = threadResource();
  const thread = openThread();
  const isUnreadable = entry?.error instanceof Failure && ![0, 401, 404].includes(entry.error.status);
  const problem = isUnreadable && h("p", { class: "problem padded row", role: "alert" }, `This thread cannot be read: ${entry?.error?.message}`, !thread && confirmedButton("Delete", "Delete this thread?", deleteThread));
  const assistant = currentAssistant();
  const schemas = schemasOf(assistant?.graph_id);
  // Until a thread has been read, its graph is not known.
  const isUnknown = entry && !thread && !state.outbox.some((item) => item.thread === state.address.thread);
  if (!assistant || !schemas || isUnknown) return problem || empty(assistants()?.length === 0 ? "This server has no graphs." : "Loading…");

  const view = currentView();
  const field = planField(schemas);
  const tabs = { chat: isChat(schemas) ? "Chat" : "Input", graph: "Graph", timeline: "Timeline", state: "State", ...(field ? { reuse: "Reuse" } : {}) };
  const tab = (/** @type {[string, string]} */ [name, label]) => h("a", { key: name, href: link({ view: name }), "aria-current": name === view }, label);
  return [
    h("nav", { id: "tabs", "aria-label": "Views" }, Object.entries(tabs).map(tab)),
    problem,
    thread && (view !== "chat" || !isChat(schemas)) && situation(thread),
    h(
      "div",
      { id: "panes" },
      view === "graph" && graphPane(thread, assistant.graph_id),
      (view === "timeline" || (view === "graph" && state.isWide)) && timelinePane(thread),
      view === "state" && statePane(thread),
      view === "reuse" && reusePane(thread, field),
      (view === "chat" || state.isWide) && chat(thread, assistant, schemas),
    ),
  ];
}
