// The counts of the reuse nodes, for the open thread and for all threads.

import { post } from "../api.js";
import { assistants, schemasOf, valuesOf } from "../queries.js";
import { resource } from "../resources.js";
import { setToggle, state } from "../state.js";
import { h } from "../vdom.js";
import { empty, loaded, scroller, viewButton } from "./controls.js";

/**
 * @import { Fields, Schemas } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

const THREADS_AT_ONCE = 200;

/** The field of a graph's state that holds its reuse plan, if it has one. @param {Schemas | undefined} schemas */
export function planField(schemas) {
  const fields = Object.entries(schemas?.state_schema.properties ?? {});
  return fields.find(([, schema]) => typeof schema?.default?.metrics?.source_calls_avoided === "number")?.[0];
}

/** @type {(title: string, part: number, whole: number, unit: string) => Child} */
const tile = (title, part, whole, unit) =>
  h(
    "div",
    { class: "tile" },
    h("span", {}, title),
    h("b", {}, whole ? `${Math.round((100 * part) / whole)}%` : "–"),
    h("span", { class: "soft" }, `${part} of ${whole} ${unit}`),
    h("div", { class: "track" }, h("div", { class: "bar", style: `width: ${whole ? (100 * part) / whole : 0}%` })),
  );

/** @type {(all: Fields[], scope: string) => Child} */
function dashboard(all, scope) {
  const sum = (/** @type {string[]} */ ...names) => all.flatMap((counts) => names.map((name) => counts[name])).reduce((total, count) => total + count, 0);
  const saved = all.reduce((total, { time_saved }) => total + time_saved.secs + time_saved.nanos / 1e9, 0);
  return [
    h("p", { class: "soft" }, `${sum("turns")} turns in ${scope}. Reuse saved ${saved.toFixed(3)} s of searching.`),
    h(
      "div",
      { class: "tiles" },
      tile("Turns that reused", sum("full_reuse", "partial_reuse"), sum("full_reuse", "partial_reuse", "no_reuse"), "with needs"),
      tile("Searches avoided", sum("source_calls_avoided"), sum("source_calls_avoided", "source_calls"), "needs"),
      tile("Offers accepted", sum("accepted"), sum("asked"), "questions"),
      tile("Model calls avoided", sum("model_calls_avoided"), sum("model_calls_avoided", "model_calls"), "calls"),
    ),
  ];
}

/** @type {(thread: import("../queries.js").Thread | undefined, field: string | undefined) => Child} */
export function reusePane(thread, field) {
  const counts = (/** @type {Fields} */ { values }) => dashboard([values[field ?? ""]?.metrics].filter(Boolean), "this thread");
  const contents = thread && field ? loaded(valuesOf(thread, { fields: [field] }), counts) : empty("A thread with reuse nodes shows their counts here.");
  return h("section", { id: "reuse", "aria-label": "Reuse" }, h("div", { class: "heading" }, h("h3", {}, "Reuse")), scroller("Counts", { class: "scroll padded" }, contents));
}

/** @type {(graph: string, field: string, isWanted: () => boolean) => Promise<Fields[]>} */
async function countsOfAll(graph, field, isWanted) {
  const search = { metadata: { graph_id: graph }, select: ["thread_id"], extract: { counts: `values.${field}.metrics` }, sort_order: "asc", limit: THREADS_AT_ONCE };
  const all = [];
  for (let offset = 0; isWanted(); offset += THREADS_AT_ONCE) {
    /** @type {Fields[]} */
    const threads = await post("/threads/search", { ...search, offset });
    all.push(...threads.flatMap((thread) => thread.extracted.counts ?? []));
    if (threads.length < THREADS_AT_ONCE) break;
  }
  return all;
}

/** It reads the state of every thread, so it counts again only when asked to. */
export function reusePage() {
  const graphs = [...new Set(assistants()?.map((assistant) => assistant.graph_id))];
  const sections = graphs.flatMap((graph) => {
    const field = planField(schemasOf(graph));
    if (!field) return [];
    const name = `reuse ${graph}`;
    const entry = resource(name, state.toggles.recounts, () => countsOfAll(graph, field, () => state.resources.has(name)));
    return [h("section", { key: graph }, h("h3", {}, graph), loaded(entry, (all) => dashboard(all, `${all.length} threads`)))];
  });
  if (!sections.length) return empty("No graph on this server has reuse nodes.");
  return [sections, h("div", {}, viewButton("Count again", () => setToggle("recounts", Date.now())))];
}
