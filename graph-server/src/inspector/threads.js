// The list of threads, and its filter.

import { text } from "./chat.js";
import { html } from "./dom.js";

/** @typedef {import("./api.js").Thread} Thread */

/** @type {Record<string, string>} */
export const STATUSES = { "": "All", busy: "Busy", interrupted: "Waiting", error: "Failed", idle: "Idle" };

/** @type {(chosen: string, choose: (status: string) => void) => Node[]} */
export const filters = (chosen, choose) =>
  Object.entries(STATUSES).map(([status, name]) => html("button", { "aria-pressed": status === chosen, click: () => choose(status) }, name));

/** @param {Thread} thread */
export function title(thread) {
  const messages = thread.values?.messages;
  return Array.isArray(messages) && messages.length ? text(messages[0]).slice(0, 120) : thread.thread_id;
}

/** @type {(threads: Thread[], chosen: string, choose: (id: string) => void) => Node[]} */
export function threadList(threads, chosen, choose) {
  const item = (/** @type {Thread} */ thread) => {
    const when = new Date(thread.updated_at).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
    const about = [thread.metadata.graph_id, STATUSES[thread.status], when].filter(Boolean).join(" · ");
    const attributes = { "data-status": thread.status, "aria-current": thread.thread_id === chosen, click: () => choose(thread.thread_id) };
    return html("li", {}, html("button", attributes, html("span", {}, title(thread)), html("small", {}, about)));
  };
  return threads.length ? threads.map(item) : [html("li", { class: "empty" }, "No threads.")];
}
