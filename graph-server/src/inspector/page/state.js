// All that the page shows follows from this one object. Views read it, and only `update` changes it.

/**
 * @import { Fields, Message } from "./types.js"
 *
 * A run that the person has asked for. It stays in the outbox until its thread shows it or it has ended.
 * @typedef {{ id: string, thread: string, graph: string, body: Fields, message?: Message,
 *   stage: "queued" | "failed" | "sent", problem?: string, run?: string }} Outgoing
 *
 * What the server has last answered to one request. A failure keeps the data from before it.
 * @typedef {{ data?: any, error?: Error, version: string, isLoading: boolean }} Resource
 *
 * The messages that a run is still writing, by id. `scope` names the sub-agent or subgraph, if any.
 * @typedef {{ thread: string, messages: Map<string, { scope: string, message: Message }> }} Live
 */

export const WIDE = matchMedia("(width >= 1100px)");

/** @type {(name: string, otherwise: any) => any} */
const stored = (name, otherwise) => JSON.parse(sessionStorage.getItem(name) ?? "null") ?? otherwise;

const initial = {
  /** Which view is shown. It mirrors the part of the address after `#`. @type {Record<string, string>} */
  address: {},
  /** By request. @type {Map<string, Resource>} */
  resources: new Map(),
  /** They rise with time, and with each sign that the open thread has changed. Requests are repeated by them. */
  ticks: 0,
  changes: 0,
  /** The text of every input, by a name of its own. @type {Record<string, string>} */
  drafts: stored("drafts", {}),
  /** Which disclosures and editors are open, and how far lists are unfolded. @type {Record<string, any>} */
  toggles: {},
  /** The files that go with the next message, by thread. @type {Record<string, Fields[]>} */
  attachments: {},
  /** What was being sent when the page was left may not have arrived. @type {Outgoing[]} */
  outbox: stored("outbox", []).map((/** @type {Outgoing} */ item) => ({ ...item, stage: "failed", problem: "the page was reloaded, which keeps no files" })),
  /** @type {Live | undefined} */
  live: undefined,
  /** Threads' first messages, by id. @type {Map<string, string>} */
  titles: new Map(),
  /** Parsed Markdown, by its text. @type {Map<string, import("./types.js").Markdown[]>} */
  markdown: new Map(),
  /** What the last action has to say. @type {{ text: string, isError: boolean } | undefined} */
  notice: undefined,
  /** @type {{ text: string, action: string, onConfirm: () => unknown } | undefined} */
  confirmation: undefined,
  isOffline: false,
  key: sessionStorage.getItem("key") ?? "",
  /** Set while the page asks for a key, to what was wrong with the last one. @type {string | undefined} */
  keyProblem: undefined,
  isWide: WIDE.matches,
  isListOpen: WIDE.matches,
  /** The id of the element that is to get the focus once it is there. */
  focus: "",
};

/** @type {Readonly<typeof initial>} */
export const state = initial;

let onChange = () => {};
let isScheduled = false;

/** @param {() => void} listener It is called at most once a frame. */
export function watch(listener) {
  onChange = listener;
}

/** @param {Partial<typeof initial>} [changes] */
export function update(changes = {}) {
  Object.assign(initial, changes);
  if (changes.drafts) keep("drafts", state.drafts);
  if (changes.outbox) keep("outbox", state.outbox.filter((item) => item.stage !== "sent"), withoutFiles);
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(() => {
    isScheduled = false;
    onChange();
  });
}

/** Files would use up the browser's quota, and take the text with them. @type {(key: string, value: any) => unknown} */
const withoutFiles = (key, value) => (key === "content" && Array.isArray(value) ? value.filter((block) => block?.base64 === undefined) : value);

/** @type {(name: string, value: unknown, replacer?: typeof withoutFiles) => void} */
function keep(name, value, replacer) {
  try {
    sessionStorage.setItem(name, JSON.stringify(value, replacer));
  } catch {
    // It is over the browser's quota, and an older copy must not come back after a reload.
    sessionStorage.removeItem(name);
  }
}

/** @type {(name: string, text: string | undefined) => void} */
export function setDraft(name, text) {
  const drafts = { ...state.drafts };
  if (text === undefined) delete drafts[name];
  else drafts[name] = text;
  update({ drafts });
}

/** @param {string} prefix */
export function clearDrafts(prefix) {
  update({ drafts: Object.fromEntries(Object.entries(state.drafts).filter(([name]) => !name.startsWith(prefix))) });
}

/** @type {(name: string, value: unknown) => void} */
export function setToggle(name, value) {
  update({ toggles: { ...state.toggles, [name]: value } });
}

/**
 * Runs what a control does, says so if it fails, and has what is shown read again.
 * @param {() => unknown} action
 */
export async function act(action) {
  update({ notice: undefined });
  try {
    await action();
  } catch (error) {
    // The notice of a lost connection goes away by itself, and this one would not.
    if (!state.isOffline && state.keyProblem === undefined) {
      update({ notice: { text: error instanceof Error ? error.message : String(error), isError: true } });
    }
  }
  update({ ticks: state.ticks + 1, changes: state.changes + 1 });
}

/** @param {string} text */
export const tell = (text) => update({ notice: { text, isError: false } });
