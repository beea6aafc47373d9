// What the tasks of one superstep did, on a time axis.

import { linkAway } from "../address.js";
import { serverNow, withQuery } from "../api.js";
import { duration, reasonOf } from "../format.js";
import { inspectPath, revisionOf } from "../queries.js";
import { read } from "../resources.js";
import { setToggle, state } from "../state.js";
import { h } from "../vdom.js";
import { loaded, viewButton } from "./controls.js";

/**
 * @import { Span } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

const PAGE = 200;

/** @type {Record<string, string>} */
const KINDS = { step: "step", attempt: "failed attempt", wait: "wait", call: "call", child: "child" };

/** @param {Record<string, number>} usage */
function usageText(usage) {
  const { "model.calls": calls, "model.input_tokens": input = 0, "model.output_tokens": output = 0 } = usage;
  if (calls) return `model call, ${input.toLocaleString()} tokens in and ${output.toLocaleString()} out`;
  return usage["tool.calls"] ? "tool call" : Object.entries(usage).map(([name, amount]) => `${name} ${amount}`).join(", ");
}

/** @type {(span: Span, axis: { began: number, ended: number }) => Child} */
function row(span, axis) {
  const percent = (/** @type {number} */ time) => (100 * (time - axis.began)) / (axis.ended - axis.began || 1);
  const left = Math.min(percent(span.began), 99);
  const style = `margin-left: ${left}%; width: ${percent(span.ended ?? axis.ended) - left}%`;
  const subject = span.kind === "child" && span.subject ? h("a", { href: linkAway({ thread: span.subject }) }, span.subject) : span.subject;
  const status = span.error ? "failed" : span.kind === "wait" ? "waiting" : span.ended === null ? "running" : "done";
  return h(
    "li",
    { class: "span", "data-status": status, "data-kind": span.kind },
    h("span", { style: `padding-left: ${Math.min(span.depth, 8) * 10}px` }, span.name, " ", h("small", { class: "soft" }, usageText(span.usage) || KINDS[span.kind], " ", subject)),
    h("div", { class: "track" }, h("div", { class: "bar", style })),
    h("small", { class: "soft" }, span.ended === null ? "open" : duration(span.ended - span.began)),
    span.error && h("p", { class: "problem" }, reasonOf(span.error)),
  );
}

/** With no `checkpoint`, the superstep that is under way. @type {(thread: import("../queries.js").Thread, checkpoint?: number) => Child} */
export function spans(thread, checkpoint) {
  const name = `spans ${thread.overview.id} ${checkpoint}`;
  const offset = state.toggles[name] ?? 0;
  const entry = read(withQuery(`${inspectPath(thread.overview.id)}/spans`, { checkpoint, offset }), checkpoint ?? revisionOf(thread));
  return loaded(entry, (/** @type {{ rows: Span[], total: number }} */ { rows, total }) => {
    if (!rows.length) return null;
    const isOpen = rows.some((span) => span.ended === null) && thread.overview.status !== "failed";
    const times = [...rows.flatMap((span) => [span.began, span.ended ?? span.began]), ...(isOpen && !checkpoint ? [serverNow()] : [])];
    const axis = { began: Math.min(...times), ended: Math.max(...times) };
    return h(
      "div",
      { class: "spans" },
      h("div", { class: "span axis soft" }, h("small", {}, "Tasks"), h("small", { class: "ends" }, h("span", {}, "0"), h("span", {}, duration(axis.ended - axis.began)))),
      h("ol", {}, rows.map((span) => row(span, axis))),
      total > PAGE &&
        h(
          "div",
          { class: "row" },
          `${offset + 1} to ${offset + rows.length} of ${total}`,
          viewButton("Earlier", () => setToggle(name, offset - PAGE), { disabled: offset === 0 }),
          viewButton("Later", () => setToggle(name, offset + PAGE), { disabled: offset + PAGE >= total }),
        ),
    );
  });
}
