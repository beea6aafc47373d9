// A JSON value that unfolds on demand, so that its size does not matter.

import { shorten } from "../format.js";
import { setToggle, state } from "../state.js";
import { h } from "../vdom.js";
import { disclosure, viewButton } from "./controls.js";

/** @import { Child } from "../vdom.js" */

const ITEMS_AT_ONCE = 100;
const FIRST_LETTERS = 300;
const LETTERS_AT_ONCE = 20_000;

/** @type {(name: string, label: string, value: unknown, isOpenAtFirst?: boolean) => Child} */
export function tree(name, label, value, isOpenAtFirst = false) {
  const heading = h("b", {}, label);
  if (typeof value !== "object" || value === null) return h("div", { key: name, class: "leaf" }, heading, " ", leaf(name, value));
  const size = Array.isArray(value) ? value.length : Object.keys(value).length;
  const summary = Array.isArray(value) ? `[${size}]` : `{${size}}`;
  if (!size) return h("div", { key: name, class: "leaf" }, heading, " ", Array.isArray(value) ? "[]" : "{}");
  return disclosure(name, [heading, " ", h("span", { class: "soft" }, summary)], () => branches(name, value), { class: "tree", isOpenAtFirst });
}

/** @type {(name: string, value: unknown) => Child} */
export function leaf(name, value) {
  if (typeof value !== "string") return String(value);
  const shown = state.toggles[`more ${name}`] ?? FIRST_LETTERS;
  const more = () => setToggle(`more ${name}`, shown + LETTERS_AT_ONCE);
  return [JSON.stringify(shorten(value, shown)), value.length > shown && viewButton(`More of ${value.length.toLocaleString()} letters`, more, { class: "quiet" })];
}

/** @type {(name: string, value: object) => Child} */
function branches(name, value) {
  const shown = state.toggles[`more ${name}`] ?? ITEMS_AT_ONCE;
  const entries = Array.isArray(value) ? [...value.slice(0, shown + 1).entries()] : Object.entries(value);
  const more = () => setToggle(`more ${name}`, shown + ITEMS_AT_ONCE);
  return [
    entries.slice(0, shown).map(([key, inner]) => tree(`${name}/${key}`, String(key), inner)),
    entries.length > shown && viewButton("Show more", more, { class: "quiet" }),
  ];
}
