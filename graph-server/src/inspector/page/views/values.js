// The state, field by field, and its editor.

import { link } from "../address.js";
import { parseJson, pretty } from "../format.js";
import { editState } from "../mend.js";
import { isBusy, valuesOf } from "../queries.js";
import { clearDrafts, setDraft, state, tell, update } from "../state.js";
import { h } from "../vdom.js";
import { draft, drafted, empty, form, labelled, loaded, scroller, viewButton } from "./controls.js";
import { tree } from "./tree.js";

/**
 * @import { Thread } from "../queries.js"
 * @import { Child } from "../vdom.js"
 */

/** @type {(name: string, field: string, hasReducer: boolean) => Child} */
function editor(name, field, hasReducer) {
  const { checkpoint } = state.address;
  const close = () => clearDrafts(`${name}\n`);
  const save = async () => {
    const typed = parseJson(draft(`${name}\nvalue`), field);
    // A reducer would append or add a plain value.
    const value = hasReducer ? { $set: typed } : typed;
    await editState({ [field]: value }, { checkpoint, asNode: draft(`${name}\nnode`).trim() });
    close();
    tell(checkpoint ? `${field} was changed, on a new branch.` : `${field} was changed.`);
  };
  return form(
    { class: "stack" },
    save,
    labelled(`${field}, as JSON`, drafted("textarea", `${name}\nvalue`, { id: "field-editor", class: "code", spellcheck: "false" })),
    labelled("Go on after this node; empty keeps the tasks that are due", drafted("input", `${name}\nnode`)),
    h("div", { class: "row" }, h("button", { class: "primary" }, "Save"), viewButton("Keep as it was", close)),
  );
}

/** @type {(thread: Thread, field: string, value: unknown) => Child} */
function fieldView(thread, field, value) {
  const name = `field ${thread.overview.id} ${field}`;
  if (state.drafts[`${name}\nvalue`] !== undefined) return h("li", { key: field }, editor(name, field, thread.overview.reduced.includes(field)));
  const edit = () => {
    setDraft(`${name}\nvalue`, pretty(value));
    update({ focus: "field-editor" });
  };
  const editButton = viewButton("Edit", edit, { class: "quiet", "aria-label": `Edit ${field}`, disabled: isBusy(thread) });
  return h("li", { key: field, class: "value" }, tree(`state ${field}`, field, value), editButton);
}

/** @type {(thread: Thread | undefined) => Child} */
export function statePane(thread) {
  const { checkpoint } = state.address;
  const fields = (/** @type {Thread} */ open) =>
    loaded(valuesOf(open, { checkpoint }), ({ values }) => h("ul", { id: "values" }, Object.entries(values).map(([field, value]) => fieldView(open, field, value))));
  const place = checkpoint && h("span", {}, "At an earlier checkpoint. ", h("a", { href: link({ checkpoint: undefined }) }, "Show the latest"));
  return h(
    "section",
    { id: "state", "aria-label": "State" },
    h("div", { class: "heading" }, h("h3", {}, "State"), place),
    scroller("Fields", { class: "scroll padded" }, thread ? fields(thread) : empty("A thread's state will appear here.")),
  );
}
