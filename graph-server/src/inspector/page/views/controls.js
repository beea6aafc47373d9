// The small parts that all views are made of.

import { act, setDraft, setToggle, state, update } from "../state.js";
import { h } from "../vdom.js";

/** @import { Child, ElementView, Props } from "../vdom.js" */

/** @type {(label: Child, action: () => unknown, props?: Props) => ElementView} */
export const button = (label, action, props = {}) => h("button", { type: "button", onclick: () => act(action), ...props }, label);

/** A button that changes only what is shown. @type {(label: Child, onclick: () => unknown, props?: Props) => ElementView} */
export const viewButton = (label, onclick, props = {}) => h("button", { type: "button", onclick, ...props }, label);

/** A button that asks first. @type {(label: string, text: string, onConfirm: () => unknown, props?: Props) => ElementView} */
export const confirmedButton = (label, text, onConfirm, props) =>
  viewButton(label, () => update({ confirmation: { text, action: label, onConfirm } }), props);

/** @type {(props: Props, action: () => unknown, ...children: Child[]) => ElementView} */
export function form(props, action, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    act(action);
  };
  return h("form", { ...props, onsubmit }, children);
}

/** @type {(name: string, initial?: string) => string} */
export const draft = (name, initial = "") => state.drafts[name] ?? initial;

/**
 * An input, a text area or a list whose text is the draft `name`, and so outlasts the element.
 * @type {(tag: string, name: string, props?: Props, ...children: Child[]) => ElementView}
 */
export function drafted(tag, name, { initial, ...props } = {}, ...children) {
  const oninput = (/** @type {{ target: HTMLInputElement }} */ event) => setDraft(name, event.target.value);
  return h(tag, { value: draft(name, initial), oninput, ...props }, children);
}

/** @type {(label: Child, control: Child) => ElementView} */
export const labelled = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** @type {(choices: (string | [string, string])[]) => ElementView[]} */
export const options = (choices) =>
  choices.map((choice) => {
    const [value, label] = typeof choice === "string" ? [choice, choice] : choice;
    return h("option", { key: value, value }, label);
  });

/** Its contents are made only while it is open. @type {(name: string, summary: Child, contents: () => Child, props?: Props) => ElementView} */
export function disclosure(name, summary, contents, { isOpenAtFirst = false, ...props } = {}) {
  const isOpen = state.toggles[name] ?? isOpenAtFirst;
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    setToggle(name, !isOpen);
  };
  return h("details", { key: name, open: isOpen, ...props }, h("summary", { onclick }, summary), isOpen && contents());
}

/** @param {Child} text */
export const empty = (text) => h("p", { class: "empty" }, text);

/** Shows a resource's data or why there is none. @type {(entry: import("../state.js").Resource, view: (data: any) => Child) => Child} */
export function loaded(entry, view) {
  // A lost connection has its own notice.
  const problem = entry.error && !state.isOffline && h("p", { class: "problem" }, `This cannot be shown: ${entry.error.message}`);
  if (entry.data !== undefined) return [problem, view(entry.data)];
  return problem || empty("Loading…");
}

/** A part that scrolls must be reachable by keys. @type {(label: string, props: Props, ...children: Child[]) => ElementView} */
export const scroller = (label, props, ...children) => h("div", { role: "group", "aria-label": label, tabindex: 0, ...props }, children);
