// One message: its alerts, text, pictures, files, charts and tool calls.

import { isObject, languageOf, pretty, shorten } from "../format.js";
import { setToggle, state } from "../state.js";
import { h } from "../vdom.js";
import { disclosure, scroller, viewButton } from "./controls.js";

/**
 * @import { Fields, Markdown, Message } from "../types.js"
 * @import { Child, ElementView } from "../vdom.js"
 */

const LETTERS_AT_ONCE = 20_000;
const MAX_POINTS = 100;
const FIGURE = new Intl.NumberFormat([], { notation: "compact", maximumSignificantDigits: 4 });

/** A list named `messages` may hold anything. @type {(value: unknown) => Fields[]} */
const objects = (value) => (Array.isArray(value) ? value.filter(isObject) : []);

/** @param {Message} message */
export function textOf(message) {
  if (typeof message?.content === "string") return message.content;
  if (!Array.isArray(message?.content)) return typeof message === "string" ? message : pretty(message);
  return objects(message.content).flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

/** @param {Message} message */
export const filesOf = (message) => objects(message.content).filter((block) => block.type !== "text");

/** @type {(message: Message) => string[]} */
const alertsOf = (message) => [message?.additional_kwargs?.alerts ?? []].flat().map(String);

/** The text without the lines that are shown as alerts. @param {Message} message */
export const bodyOf = (message) => alertsOf(message).reduce((text, alert) => text.replace(alert, ""), textOf(message)).trim();

/** @type {(node: Markdown) => Child} */
function markdown(node) {
  if (typeof node === "string") return node;
  const children = node.children.map(markdown);
  if (node.tag === "a") return h("a", { href: node.href, target: "_blank", rel: "noopener noreferrer" }, children.length ? children : node.href);
  if (node.tag === "thead") return h("thead", {}, h("tr", {}, children));
  if (node.tag === "table") return scroller("Table", { class: "table" }, h("table", {}, children[0], h("tbody", {}, children.slice(1))));
  return h(node.tag, { start: node.start }, children);
}

/** What takes long to describe, by what it is made from. @type {WeakMap<object, Child>} */
const described = new WeakMap();

/** @type {(source: object, describe: () => Child) => Child} */
function once(source, describe) {
  if (!described.has(source)) described.set(source, describe());
  return described.get(source);
}

/** @type {(name: string, text: string) => Child} */
function plain(name, text) {
  const shown = state.toggles[`more ${name}`] ?? LETTERS_AT_ONCE;
  const more = () => setToggle(`more ${name}`, shown + LETTERS_AT_ONCE);
  return [text && h("p", { class: "plain" }, shorten(text, shown)), text.length > shown && viewButton("Show more", more, { class: "quiet" })];
}

/** @param {Fields} block */
export function fileName(block) {
  const extras = block.extras ?? block.metadata ?? {};
  return String(extras.filename ?? extras.name ?? block.type);
}

/** @type {(block: Fields) => Child} */
function media(block) {
  const data = block.base64 ?? block.data;
  const mime = String(block.mime_type ?? block.mimeType);
  const name = fileName(block);
  if (typeof data !== "string") {
    const isWeb = /^https?:\/\//.test(block.url);
    return h("p", {}, isWeb ? h("a", { href: block.url, target: "_blank", rel: "noopener noreferrer" }, block.url) : name);
  }
  if (/^image\/[\w.+-]+$/.test(mime)) return h("img", { src: `data:${mime};base64,${data}`, alt: name });
  // This type makes the browser save the file, whatever it holds.
  return h("p", {}, h("a", { href: `data:application/octet-stream;base64,${data}`, download: name }, name));
}

/** @type {(message: Message) => Child} */
function parts(message) {
  return objects(message.content).map((block, position) => {
    if (block.type === "text") return null;
    if (block.type !== "reasoning") return once(block, () => media(block));
    return disclosure(`reasoning ${message.id} ${position}`, "Reasoning", () => plain(`${message.id} ${position}`, block.reasoning ?? ""));
  });
}

/** Bars in a table, which a screen reader can read as it is. @type {(chart: Fields) => Child} */
function chart({ title, unit = "", points }) {
  const figures = objects(points).filter((point) => Number.isFinite(point.value));
  const shown = figures.slice(0, MAX_POINTS);
  const most = Math.max(...shown.map((point) => Math.abs(point.value)), Number.MIN_VALUE);
  const row = (/** @type {Fields} */ { label, value }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, String(label)),
      h("td", { class: "track" }, h("div", { class: "bar", style: `width: ${(100 * Math.abs(value)) / most}%` })),
      h("td", { title: value.toLocaleString() }, `${FIGURE.format(value)} ${unit}`),
    );
  const caption = [String(title ?? ""), figures.length > MAX_POINTS && ` (the first ${MAX_POINTS})`];
  return h("table", { class: "chart" }, h("caption", {}, caption), h("tbody", {}, shown.map(row)));
}

/** @type {(call: Fields, result: Message | undefined) => Child} */
function toolCall(call, result) {
  const outcome = result ? (result.status === "error" ? "failed" : "done") : "waiting";
  const summary = [h("code", {}, String(call.name)), " ", h("span", { class: "badge" }, outcome === "waiting" ? "no result yet" : outcome)];
  const contents = () => [h("pre", {}, shorten(pretty(call.args), LETTERS_AT_ONCE)), result && h("div", { class: "result" }, plain(result.id, textOf(result)), parts(result))];
  return disclosure(`call ${call.id}`, summary, contents, { class: "call", "data-status": outcome, isOpenAtFirst: true });
}

/**
 * @param {Message} message
 * @param {{ results?: Map<string, Message>, isLatest?: boolean, author?: string, footer?: Child }} options
 * @returns {ElementView}
 */
export function messageView(message, { results, isLatest, author, footer } = {}) {
  const kind = ["human", "tool", "system"].find((type) => type === message.type) ?? "ai";
  const body = bodyOf(message);
  const tree = kind === "ai" ? state.markdown.get(body) : undefined;
  const alerts = alertsOf(message).map((alert) => h("p", {}, alert.replace(/^- /, "")));
  const speaker = author || message.name;
  return h(
    "article",
    { key: message.id, class: `message ${kind}`, lang: languageOf(body), "aria-label": kind === "human" ? "You" : kind === "ai" ? "Assistant" : kind },
    // Only the latest is announced, and it stays in view while its message scrolls.
    alerts.length > 0 && h("div", { class: "alerts", role: isLatest ? "alert" : "note", tabindex: 0 }, alerts),
    speaker && h("small", { class: "soft" }, String(speaker)),
    tree ? once(tree, () => h("div", { class: "markdown" }, tree.map(markdown))) : plain(message.id, body),
    parts(message),
    objects(message.additional_kwargs?.charts).map(chart),
    objects(message.tool_calls).map((call) => toolCall(call, results?.get(call.id))),
    footer,
  );
}
