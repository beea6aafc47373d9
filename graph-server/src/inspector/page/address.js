// The address after `#`, which names the view.

import { state, update } from "./state.js";

/** @typedef {Record<string, string | number | undefined>} Changes A key without a value is taken out. */

/** These belong to the list or the layout, and so outlast a change of thread or page. */
const LASTING = ["search", "status", "assistant", "view"];

/** The link to this view with some parts changed. @param {Changes} changes */
export function link(changes) {
  const parts = Object.entries({ ...state.address, ...changes }).filter(([, value]) => value !== undefined && value !== "");
  return `#${new URLSearchParams(parts.map(([name, value]) => [name, String(value)]))}`;
}

/** The link to another thread or page. @param {Changes} place */
export function linkAway(place) {
  const others = Object.keys(state.address).filter((name) => !LASTING.includes(name));
  return link({ ...Object.fromEntries(others.map((name) => [name, undefined])), ...place });
}

export function readAddress() {
  const address = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const hasMoved = address.thread !== state.address.thread || address.page !== state.address.page;
  update({ address });
  if (hasMoved) update({ notice: undefined, isListOpen: state.isWide && state.isListOpen });
}

/**
 * The state changes at once, so that a second action in the same instant sees the new view.
 * @type {(target: string, options?: { replace?: boolean }) => void}
 */
export function go(target, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", target);
  readAddress();
}

/** The thread's view. On a wide screen the chat stands beside the others. */
export const currentView = () => state.address.view ?? (state.isWide ? "graph" : "chat");
