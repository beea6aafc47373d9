// What the views read from the server.
//
// A view asks for a resource each time it is drawn, and gets the latest answer. The request is made
// when its `version` differs from the last one, and never twice at once, so a slow server is not buried.

import { call } from "./api.js";
import { state, update } from "./state.js";

/** @import { Resource } from "./state.js" */

/** The requests that the views have asked for since `forgetUnused`. @type {Set<string>} */
let used = new Set();

/** The text of each resource's data. An equal answer keeps the old object, and so redraws nothing. */
const texts = new WeakMap();

/**
 * @param {string} name It stands for the request.
 * @param {unknown} version
 * @param {() => Promise<unknown>} fetchData
 * @returns {Resource}
 */
export function resource(name, version, fetchData) {
  used.add(name);
  const entry = state.resources.get(name) ?? { version: "", isLoading: false };
  state.resources.set(name, entry);
  // A failure is tried again at each tick.
  const wanted = JSON.stringify([version, entry.error ? state.ticks : null]);
  if (entry.version !== wanted && !entry.isLoading && state.keyProblem === undefined) {
    Object.assign(entry, { version: wanted, isLoading: true });
    load(entry, version, fetchData);
  }
  return entry;
}

/** @type {(entry: Resource, version: unknown, fetchData: () => Promise<unknown>) => Promise<void>} */
async function load(entry, version, fetchData) {
  const { ticks } = state;
  try {
    const data = await fetchData();
    const text = JSON.stringify(data);
    if (texts.get(entry) !== text) entry.data = data;
    texts.set(entry, text);
    Object.assign(entry, { error: undefined, version: JSON.stringify([version, null]) });
  } catch (error) {
    Object.assign(entry, { error, version: JSON.stringify([version, ticks]) });
  }
  entry.isLoading = false;
  update();
}

/** @type {(path: string, version?: unknown, body?: unknown) => Resource} */
export const read = (path, version, body) => resource(JSON.stringify([path, body]), version, () => call(path, { body }));

/** Drops what no view has asked for since the last call. */
export function forgetUnused() {
  for (const name of state.resources.keys()) if (!used.has(name)) state.resources.delete(name);
  used = new Set();
}
