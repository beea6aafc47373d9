// What a checkpoint changed in the state.

import { isObject, shorten } from "../format.js";
import { valuesOf } from "../queries.js";
import { h, memo } from "../vdom.js";
import { loaded } from "./controls.js";

/**
 * @import { Child } from "../vdom.js"
 * @typedef {{ path: string, before: unknown, after: unknown }} Change
 */

const MAX_CHANGES = 100;
const MAX_LETTERS = 600;

/** @type {(path: string, before: any, after: any) => Generator<Change>} */
function* changes(path, before, after) {
  if (Array.isArray(before) && Array.isArray(after)) {
    for (let at = 0; at < Math.max(before.length, after.length); at++) yield* changes(`${path}[${at}]`, before[at], after[at]);
  } else if (isObject(before) && isObject(after)) {
    for (const key of Object.keys({ ...before, ...after })) yield* changes(path ? `${path}.${key}` : key, before[key], after[key]);
  } else if (before !== after) {
    yield { path, before, after };
  }
}

/** @type {(tag: string, sign: string, value: unknown) => Child} */
const side = (tag, sign, value) => value !== undefined && h(tag, {}, `${sign} ${shorten(JSON.stringify(value), MAX_LETTERS)}`);

const list = memo(
  /** @type {(before: unknown, after: unknown) => Child} */
  (before, after) => {
    const items = [];
    for (const change of changes("", before, after)) {
      if (items.length === MAX_CHANGES) return [h("ul", { class: "difference" }, items), h("p", { class: "soft" }, "There are more changes. The state has them all.")];
      items.push(h("li", {}, h("b", {}, change.path), side("del", "−", change.before), side("ins", "+", change.after)));
    }
    return items.length ? h("ul", { class: "difference" }, items) : h("p", { class: "soft" }, "Nothing changed.");
  },
);

/** @type {(thread: import("../queries.js").Thread, checkpoint: import("../types.js").Checkpoint) => Child} */
export function difference(thread, { id, parent, origin, fields: written }) {
  // An input also resets the fields that last for one run, which it does not write.
  const fields = origin === "input" ? undefined : written;
  if (fields?.length === 0) return list(null, null);
  const before = valuesOf(thread, { checkpoint: parent, fields });
  const after = valuesOf(thread, { checkpoint: id, fields });
  return loaded(before, (old) => loaded(after, (now) => list(old.values, now.values)));
}
