// A thread's checkpoints, each with what it changed.

import { html, pretty } from "./dom.js";

/** @typedef {import("./api.js").State} State */

/**
 * The checkpoints that lead to `head`, newest first.
 * @type {(history: State[], head: State) => State[]}
 */
export function lineage(history, head) {
  let wanted = head.checkpoint.checkpoint_id;
  return history.filter((state) => {
    if (state.checkpoint.checkpoint_id !== wanted) return false;
    wanted = state.parent_checkpoint?.checkpoint_id ?? null;
    return true;
  });
}

/** @type {(history: State[], head: State, fork: (state: State) => void) => Node[]} */
export function timeline(history, head, fork) {
  if (!history.length) return [html("li", { class: "empty" }, "Each step of a run will appear here.")];
  const current = new Set(lineage(history, head));
  return history.map((state) => {
    const { source, step, writes } = state.metadata;
    const names = new Set(Object.keys(writes).map((name) => name.replace(/ #\d+$/, "")));
    const count = Object.keys(writes).length;
    const title = { input: "Input", update: "Edit" }[/** @type {string} */ (source)] ?? [...names].join(", ") + (count > names.size ? ` × ${count}` : "");
    const fields = [...new Set(Object.values(writes).flatMap(Object.keys))];
    const time = new Date(state.created_at).toLocaleTimeString([], { hourCycle: "h23" });
    const summary = html(
      "summary",
      {},
      html("b", {}, title),
      html("time", { datetime: state.created_at }, `${current.has(state) ? "" : "other branch · "}step ${step} · ${time}`),
      html("span", { class: "row" }, ...fields.map((field) => html("code", {}, field))),
    );
    const details = html("details", {}, summary, html("pre", {}, pretty(writes)), html("button", { click: () => fork(state) }, "Fork from here"));
    return html("li", { class: `${source} ${current.has(state) ? "" : "abandoned"}` }, details);
  });
}
