// The reuse nodes' counts, summed over the listed threads.

import { html } from "./dom.js";

/** @typedef {import("./api.js").Fields} Fields */

/** @param {import("./api.js").Thread[]} threads */
export function countsOf(threads) {
  const fields = threads.flatMap((thread) => Object.values(thread.values ?? {}));
  return fields.map((field) => field?.metrics).filter((metrics) => typeof metrics?.source_calls_avoided === "number");
}

/** @type {(all: Fields[]) => Node[]} */
export function dashboard(all) {
  if (!all.length) return [html("p", { class: "empty" }, "None of the listed threads has reuse nodes.")];
  const sum = (/** @type {string[]} */ ...names) => all.reduce((total, each) => names.reduce((total, name) => total + each[name], total), 0);
  /** @type {(title: string, part: number, whole: number, unit: string) => Node} */
  const tile = (title, part, whole, unit) =>
    html(
      "div",
      { class: "tile" },
      html("span", {}, title),
      html("b", {}, whole ? `${Math.round((100 * part) / whole)}%` : "–"),
      html("span", { class: "soft" }, `${part} of ${whole} ${unit}`),
      html("progress", { value: part, max: whole || 1, "aria-label": title }),
    );
  const saved = all.reduce((total, each) => total + each.time_saved.secs + each.time_saved.nanos / 1e9, 0);
  const tiles = [
    tile("Turns that reused", sum("full_reuse", "partial_reuse"), sum("full_reuse", "partial_reuse", "no_reuse"), "with needs"),
    tile("Searches avoided", sum("source_calls_avoided"), sum("source_calls_avoided", "source_calls"), "needs"),
    tile("Offers accepted", sum("accepted"), sum("asked"), "questions"),
    tile("Model calls avoided", sum("model_calls_avoided"), sum("model_calls_avoided", "model_calls"), "calls"),
  ];
  const scope = `${sum("turns")} turns in the ${all.length} listed threads. Reuse saved ${saved.toFixed(3)} s of searching.`;
  return [html("p", { class: "soft" }, scope), html("div", { class: "tiles" }, ...tiles)];
}
