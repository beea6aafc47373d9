// The store: its namespaces, one level at a time, and their items.

import { go, link } from "../address.js";
import { call } from "../api.js";
import { dateAndTime, parseJson, pretty } from "../format.js";
import { read } from "../resources.js";
import { clearDrafts, setDraft, setToggle, state, update } from "../state.js";
import { h } from "../vdom.js";
import { confirmedButton, disclosure, draft, drafted, empty, form, labelled, loaded, viewButton } from "./controls.js";
import { tree } from "./tree.js";

/**
 * @import { Fields } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

const ITEMS_PAGE = 20;
const NAMESPACES_PAGE = 100;

/** The address has the labels joined by slashes, each encoded. @param {string[]} labels */
const namespaceLink = (labels) => link({ namespace: labels.map(encodeURIComponent).join("/"), offset: undefined, skip: undefined });

/** @type {(item: Fields) => Child} */
function card({ namespace, key, value, updated_at }) {
  const name = `item ${namespace.join("/")}/${key}`;
  const edit = () => {
    setDraft("item namespace", namespace.join("."));
    setDraft("item key", key);
    setDraft("item value", pretty(value));
    setToggle("put item", true);
    update({ focus: "item-value" });
  };
  const remove = () => call("/store/items", { method: "DELETE", body: { namespace, key } });
  return h(
    "li",
    { key: name, class: "card stack" },
    h("small", { class: "soft" }, `${namespace.join(" › ")} · ${dateAndTime(updated_at)}`),
    tree(name, key, value, true),
    h("div", { class: "row" }, viewButton("Edit", edit), confirmedButton("Delete", `Delete the item ${key}?`, remove)),
  );
}

/** @param {string[]} prefix */
function itemForm(prefix) {
  const initial = prefix.join(".");
  const put = async () => {
    const namespace = draft("item namespace", initial).split(".");
    await call("/store/items", { method: "PUT", body: { namespace, key: draft("item key"), value: parseJson(draft("item value"), "The value") } });
    clearDrafts("item ");
    setToggle("put item", false);
  };
  return form(
    { class: "stack" },
    put,
    labelled("Namespace, joined by dots", drafted("input", "item namespace", { initial, required: true })),
    labelled("Key", drafted("input", "item key", { required: true })),
    labelled("Value, as JSON", drafted("textarea", "item value", { id: "item-value", class: "code", required: true })),
    h("div", {}, h("button", { class: "primary" }, "Save item")),
  );
}

/** @param {string[]} prefix */
function namespaces(prefix) {
  const skip = Number(state.address.skip ?? 0);
  const crumbs = [[], ...prefix.map((_, at) => prefix.slice(0, at + 1))].map((labels) => h("a", { href: namespaceLink(labels) }, labels.at(-1) ?? "All"));
  const entry = read("/store/namespaces", state.changes, { prefix, max_depth: prefix.length + 1, limit: NAMESPACES_PAGE, offset: skip });
  const below = (/** @type {{ namespaces: string[][] }} */ { namespaces: all }) => [
    all.filter((labels) => labels.length > prefix.length).map((labels) => h("a", { key: labels.at(-1), class: "chip", href: namespaceLink(labels) }, labels.at(-1))),
    all.length === NAMESPACES_PAGE && h("a", { href: link({ skip: skip + NAMESPACES_PAGE }) }, "More"),
  ];
  return h("nav", { class: "stack", "aria-label": "Namespaces" }, h("div", { class: "row crumbs" }, crumbs), h("div", { class: "row" }, loaded(entry, below)));
}

/** A filter that is not JSON is left to the server to refuse, like any other bad one. @param {string | undefined} text */
function filterOf(text) {
  try {
    return text && JSON.parse(text);
  } catch {
    return text;
  }
}

export function storePage() {
  const prefix = state.address.namespace?.split("/").map(decodeURIComponent) ?? [];
  const offset = Number(state.address.offset ?? 0);
  const entry = read("/store/items/search", state.changes, { namespace_prefix: prefix, filter: filterOf(state.address.filter), limit: ITEMS_PAGE, offset });
  const list = (/** @type {{ items: Fields[] }} */ { items }) => [
    items.length ? h("ul", { class: "stack" }, items.map(card)) : empty("There are no items here."),
    h("div", { class: "row" }, offset > 0 && h("a", { href: link({ offset: undefined }) }, "First"), items.length === ITEMS_PAGE && h("a", { href: link({ offset: offset + ITEMS_PAGE }) }, "More")),
  ];
  const filter = form(
    { class: "row" },
    () => go(link({ filter: draft("store filter").trim(), offset: undefined })),
    drafted("input", "store filter", { initial: state.address.filter, class: "code", "aria-label": "Filter, as JSON", placeholder: '{"city": "Seoul"}' }),
    h("button", {}, "Filter"),
  );
  return [namespaces(prefix), filter, disclosure("put item", "Add or change an item", () => itemForm(prefix), { class: "card" }), loaded(entry, list)];
}
