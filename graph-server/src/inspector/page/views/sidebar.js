// The sections, the choice of an assistant, and the list of threads.

import { go, link, linkAway } from "../address.js";
import { signOut } from "../api.js";
import { dateAndTime, statusOf } from "../format.js";
import { assistants, currentAssistant, loadTitles, threadPage, titleOf } from "../queries.js";
import { setToggle, state, update } from "../state.js";
import { h } from "../vdom.js";
import { draft, drafted, empty, form, loaded, options, viewButton } from "./controls.js";

/**
 * @import { Row } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

/** @type {Record<string, string>} */
export const PAGES = { schedules: "Schedules", store: "Store", reuse: "Reuse" };

/** By the protocol's names. */
const FILTERS = { "": "All", busy: "Busy", interrupted: "Waiting", error: "Failed", idle: "Idle" };

/** @type {Record<string, number>} */
const ARROWS = { ArrowDown: 1, ArrowUp: -1 };

/** The list is one stop for Tab, and the arrows move within it. @param {KeyboardEvent & { target: Element }} event */
function onkeydown(event) {
  if (!ARROWS[event.key]) return;
  event.preventDefault();
  const item = event.target.closest("li");
  const neighbour = ARROWS[event.key] > 0 ? item?.nextElementSibling : item?.previousElementSibling;
  neighbour?.querySelector("a")?.focus();
}

/** @type {(rows: Row[]) => Child} */
function threadList(rows) {
  loadTitles(rows);
  const stop = rows.find((row) => row.id === state.address.thread) ?? rows[0];
  const item = (/** @type {Row} */ row) => {
    const props = { href: linkAway({ thread: row.id }), "data-status": row.status, tabindex: row === stop ? 0 : -1, "aria-current": row.id === state.address.thread };
    const about = [row.graph, statusOf(row), dateAndTime(row.updated_at)].filter(Boolean).join(" · ");
    return h("li", { key: row.id }, h("a", props, h("span", {}, titleOf(row.id)), h("small", {}, about)));
  };
  return rows.length ? h("ul", { id: "threads", "aria-label": "Threads", onkeydown }, rows.map(item)) : empty("No threads.");
}

function pagedThreads() {
  const request = { text: state.address.search, status: state.address.status };
  const name = `offsets ${JSON.stringify(request)}`;
  /** Where each page after the first has begun. @type {number[]} */
  const offsets = state.toggles[name] ?? [];
  const entry = threadPage({ ...request, offset: offsets.at(-1) });
  const next = entry.data?.next;
  const pager = h(
    "div",
    { class: "row pager" },
    offsets.length > 0 && viewButton("Newer", () => setToggle(name, offsets.slice(0, -1)), { key: "newer" }),
    (next || offsets.length > 0) && viewButton(request.text ? "Search further" : "Older", () => setToggle(name, [...offsets, next]), { key: "older", disabled: !next }),
  );
  return [h("div", { class: "scroll" }, loaded(entry, (page) => threadList(page.rows))), pager];
}

/** @param {string | undefined} assistant */
function newThread(assistant) {
  go(linkAway({ assistant }));
  update({ focus: "message", isListOpen: state.isWide });
}

export function sidebar() {
  const chosen = currentAssistant()?.assistant_id;
  const names = options((assistants() ?? []).map((assistant) => [assistant.assistant_id, assistant.name]));
  const onchange = (/** @type {{ target: HTMLSelectElement }} */ event) => go(linkAway({ assistant: event.target.value }));
  const search = () => go(link({ search: draft("search", state.address.search).trim() }));
  const filter = (/** @type {[string, string]} */ [status, label]) =>
    viewButton(label, () => go(link({ status })), { "aria-pressed": status === (state.address.status ?? "") });
  const pageLink = (/** @type {[string, string]} */ [page, label]) => h("a", { href: linkAway({ page }), "aria-current": page === state.address.page }, label);
  return h(
    "nav",
    { id: "sidebar", "aria-label": "Threads and sections" },
    h("div", { class: "row" }, h("select", { id: "assistant", "aria-label": "Assistant", value: chosen, onchange }, names), viewButton("New thread", () => newThread(chosen), { class: "primary" })),
    form({ role: "search" }, search, drafted("input", "search", { type: "search", initial: state.address.search, "aria-label": "Search threads", placeholder: "Search threads", onsearch: search })),
    h("div", { id: "filters", role: "group", "aria-label": "Status" }, Object.entries(FILTERS).map(filter)),
    pagedThreads(),
    h("div", { id: "pages", class: "row" }, Object.entries(PAGES).map(pageLink), state.key && viewButton("Sign out", signOut, { class: "quiet" })),
  );
}
