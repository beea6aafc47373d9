// What a thread waits for, the signals that it takes, and its parent and children.

import { linkAway } from "../address.js";
import { dateAndTime, parseJson, statusOf } from "../format.js";
import { signal } from "../mend.js";
import { threadPage } from "../queries.js";
import { setDraft, setToggle, state } from "../state.js";
import { h } from "../vdom.js";
import { disclosure, draft, drafted, form, labelled, options, viewButton } from "./controls.js";

/**
 * @import { Thread } from "../queries.js"
 * @import { Row, Wait } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

const MAX_LISTED = 20;

/** @param {string} id */
const threadLink = (id) => h("a", { href: linkAway({ thread: id }) }, id);

/** @type {(wait: Wait) => Child} */
function sentence({ kind, subject, node, until }) {
  /** @type {Record<string, Child>} */
  const phrases = {
    interrupt: "waits for an answer",
    signal: `waits for the signal ${subject}`,
    child: ["waits for the child ", subject && threadLink(subject)],
    timer: "sleeps",
    retry: `has failed with “${subject}”, and waits`,
    limit: `waits for room under the limit ${subject}`,
  };
  return h("li", {}, h("code", {}, node), " ", phrases[kind] ?? `waits for ${subject}`, until && ` until ${dateAndTime(until)}`, ".");
}

/** @type {(thread: Thread) => Child} */
function signalForm({ overview, waits }) {
  const awaited = waits.waits.flatMap((wait) => (wait.kind === "signal" && wait.subject ? [wait.subject] : []));
  const names = [...new Set([...awaited, ...overview.signal_names])];
  if (!names.length) return null;
  const nameDraft = `signal name ${overview.id}`;
  const valueDraft = `signal value ${overview.id}`;
  const send = async () => {
    await signal(draft(nameDraft, names[0]), parseJson(draft(valueDraft).trim() || "null", "The signal's value"));
    setDraft(valueDraft, undefined);
  };
  const contents = () =>
    form(
      { class: "row signal" },
      send,
      labelled("Signal", drafted("select", nameDraft, { initial: names[0] }, options(names))),
      labelled("Value, as JSON", drafted("input", valueDraft, { class: "code" })),
      h("button", {}, "Send signal"),
    );
  return disclosure("signal", "Send a signal", contents);
}

/** @type {(id: string) => Child} */
function children(id) {
  const name = `children ${id}`;
  const offset = state.toggles[`${name} offset`] ?? 0;
  /** @type {{ rows: Row[], next: number | null } | undefined} */
  const page = threadPage({ parent: id, offset }).data;
  if (!offset && !page?.rows.length) return null;
  const contents = () => [
    h("ul", {}, page?.rows.map((row) => h("li", { key: row.id }, threadLink(row.id), ` · ${row.graph} · ${statusOf(row)}`))),
    offset > 0 && viewButton("First", () => setToggle(`${name} offset`, 0), { key: "first" }),
    page?.next && viewButton("More", () => setToggle(`${name} offset`, page.next), { key: "more" }),
  ];
  return disclosure(name, "Children", contents);
}

/** @type {(thread: Thread) => Child} */
export function situation(thread) {
  const { overview, head, waits } = thread;
  const isAtBreakpoint = overview.status === "waiting" && !waits.waits.length && head.next.length > 0;
  const items = [
    isAtBreakpoint && h("li", {}, `Paused before ${[...new Set(head.next)].join(", ")}.`),
    waits.waits.slice(0, MAX_LISTED).map(sentence),
    waits.waits.length > MAX_LISTED && h("li", {}, `${waits.waits.length - MAX_LISTED} more tasks wait.`),
    Object.entries(waits.signals).map(([name, count]) => h("li", {}, `Signals ${name} that have not been taken: ${count}.`)),
    waits.refused_signals.map((reason) => h("li", {}, `A signal was set aside: ${reason}.`)),
    overview.parent && h("li", {}, "Started by ", threadLink(overview.parent), "."),
  ];
  const list = h("ul", {}, items);
  const whole = h("div", { id: "situation", role: "group", "aria-label": "Waits and relatives", tabindex: 0 }, list.children.length > 0 && list, signalForm(thread), children(overview.id));
  return whole.children.length > 0 && whole;
}
