// Reads what the person has set under Options.

import { isObject, parseJson } from "./format.js";
import { state } from "./state.js";

/** The JSON object in a draft, if that is not empty. @type {(name: string, what: string) => import("./types.js").Fields | undefined} */
export function objectIn(name, what) {
  const text = state.drafts[name]?.trim();
  if (!text) return undefined;
  const value = parseJson(text, what);
  if (!isObject(value)) throw new Error(`${what} must be a JSON object.`);
  return value;
}

/** The part of every run's body that the options give. @param {string | undefined} assistant */
export function runOptions(assistant) {
  const configurable = objectIn(`configurable ${assistant}`, "The configuration");
  return {
    interrupt_before: state.toggles[`before ${assistant}`],
    interrupt_after: state.toggles[`after ${assistant}`],
    config: configurable && { configurable },
    context: objectIn(`context ${assistant}`, "The context"),
  };
}
