// The server's data, by what it means to the views.

import { call, post, threadPath, withQuery } from "./api.js";
import { read, resource } from "./resources.js";
import { state, update } from "./state.js";

/** @import { Assistant, Fields, Head, Markdown, Message, Overview, Row, Schemas, Waits } from "./types.js" */

/**
 * The open thread, read together so that its parts agree.
 * @typedef {{ overview: Overview, head: Head, waits: Waits }} Thread
 */

export const INSPECT = "/inspector/api";

/** The most threads whose titles one request may ask for. */
const TITLES_AT_ONCE = 50;

/** Longer text is shown as it is. */
const MAX_MARKDOWN = 200_000;

/** @param {string} id */
export const inspectPath = (id) => INSPECT + threadPath(id);

/** @returns {Assistant[] | undefined} */
export const assistants = () => read("/assistants/search", Math.floor(state.ticks / 10), { limit: 1000, sort_by: "name", sort_order: "asc" }).data;

/** The open thread's assistant, or else the one that is chosen for a new thread. */
export function currentAssistant() {
  const overview = openThread()?.overview;
  const all = assistants() ?? [];
  const ids = [overview?.assistant, overview?.graph, state.address.assistant];
  const found = ids.flatMap((id) => all.filter((assistant) => assistant.assistant_id === id));
  return found.at(0) ?? all.at(0);
}

/** @type {(graph: string | undefined) => Schemas | undefined} */
export const schemasOf = (graph) => (graph ? read(`/assistants/${encodeURIComponent(graph)}/schemas`).data : undefined);

/** @param {Schemas | undefined} schemas */
export const isChat = (schemas) => Boolean(schemas?.input_schema.properties?.messages);

/** @type {(id: string, before?: Thread) => Promise<Thread>} */
async function fetchThread(id, before) {
  /** @type {Overview} */
  const overview = await call(inspectPath(id));
  // A signal that nothing has taken changes the waits, but not the revision.
  const waits = call(`${threadPath(id)}/waits`);
  const select = ["next", "tasks", "interrupts", "checkpoint", "metadata"];
  const isSame = JSON.stringify(overview) === JSON.stringify(before?.overview);
  const head = isSame ? before?.head : call(withQuery(`${threadPath(id)}/state`, { select }));
  const parts = await Promise.all([head, waits]);
  return { overview, head: { ...parts[0], metadata: { questions: parts[0].metadata.questions } }, waits: parts[1] };
}

export function threadResource() {
  const id = state.address.thread;
  if (!id) return undefined;
  const name = `thread ${id}`;
  return resource(name, [state.ticks, state.changes], () => fetchThread(id, state.resources.get(name)?.data));
}

/** @returns {Thread | undefined} */
export const openThread = () => threadResource()?.data;

/** Changes whenever the thread's log does. @param {Thread} thread */
export const revisionOf = ({ overview }) => [overview.revision, overview.updated_at, overview.status];

/** @param {Thread} thread */
export const isBusy = ({ overview }) => overview.status === "running" || overview.status === "pending";

/**
 * Some of a state's values, or with no `fields` all of them.
 * @type {(thread: Thread, options: { checkpoint?: string | number, fields?: string[] }) => import("./state.js").Resource}
 */
export function valuesOf(thread, { checkpoint, fields }) {
  const select = fields?.map((field) => `values.${field}`) ?? "values";
  const path = `${threadPath(thread.overview.id)}/state${checkpoint === undefined ? "" : `/${encodeURIComponent(checkpoint)}`}`;
  // The finished tasks of a superstep show in the values before it is committed.
  const version = checkpoint === undefined ? [thread.head.checkpoint.checkpoint_id, thread.head.next] : null;
  return read(withQuery(path, { select }), version);
}

/** @type {(thread: Thread | undefined) => { messages: Message[], slots: Fields, isLoading: boolean }} */
export function conversationOf(thread) {
  const entry = thread && valuesOf(thread, { fields: ["messages", "slots"] });
  const values = entry?.data?.values ?? {};
  return { messages: Array.isArray(values.messages) ? values.messages : [], slots: values.slots ?? {}, isLoading: Boolean(entry?.isLoading) };
}

/**
 * One page of threads. A search by text goes on through the server's batches until it has found some.
 * @type {(request: Fields) => import("./state.js").Resource}
 */
export function threadPage(request) {
  const name = JSON.stringify(["threads", request]);
  const fetchPage = async () => {
    let page = await post(`${INSPECT}/threads`, request);
    while (!page.rows.length && page.next !== null && state.resources.has(name)) {
      page = await post(`${INSPECT}/threads`, { ...request, offset: page.next });
    }
    return page;
  };
  // Such a search is too costly to repeat at every tick.
  return resource(name, request.text ? state.toggles.deletions : state.ticks, fetchPage);
}

/** Asks for the titles that are not known yet. A thread without one is asked about again when it changes. @param {Row[]} rows */
export function loadTitles(rows) {
  const versionOf = (/** @type {Row} */ row) => `untitled ${row.id} ${row.status}`;
  const missing = rows.filter((row) => !state.titles.has(row.id) && !state.titles.has(versionOf(row))).slice(0, TITLES_AT_ONCE);
  if (!missing.length) return;
  resource("titles", missing.map(versionOf), async () => {
    const found = await post(`${INSPECT}/titles`, { ids: missing.map((row) => row.id) });
    for (const row of missing) {
      if (Object.hasOwn(found, row.id)) state.titles.set(row.id, found[row.id]);
      else state.titles.set(versionOf(row), "");
    }
  });
}

/** @param {string} id */
export const titleOf = (id) => state.titles.get(id) || id;

/** Has the server parse those of `texts` that it has not yet, and forgets all others. @param {string[]} texts */
export function loadMarkdown(texts) {
  const missing = texts.filter((text) => text && text.length <= MAX_MARKDOWN && !state.markdown.has(text)).slice(-30);
  if (!missing.length) return;
  resource("markdown", missing, async () => {
    /** @type {Markdown[][]} */
    const trees = await post(`${INSPECT}/markdown`, { texts: missing });
    const wanted = new Set(texts);
    const markdown = new Map([...state.markdown].filter(([text]) => wanted.has(text)));
    missing.forEach((text, position) => markdown.set(text, trees[position]));
    update({ markdown });
  });
}
