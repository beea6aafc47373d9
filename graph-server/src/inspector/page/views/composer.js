// Where a run is begun: the message box or the input's form, and the run's options.

import { pretty } from "../format.js";
import { answer, cancel, run } from "../mend.js";
import { objectIn } from "../options.js";
import { newId } from "../outbox.js";
import { currentAssistant, isBusy, isChat, openThread } from "../queries.js";
import { read } from "../resources.js";
import { act, setDraft, setToggle, state, tell, update } from "../state.js";
import { h } from "../vdom.js";
import { button, disclosure, draft, drafted, form, labelled, viewButton } from "./controls.js";
import { field } from "./form.js";
import { fileName, filesOf, textOf } from "./message.js";
import { typedAnswer } from "./question.js";

/**
 * @import { Thread } from "../queries.js"
 * @import { Assistant, Fields, Schemas } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

/** As base64, this much still fits the server's default limit of 8 MiB. */
const MAX_ATTACHED_BYTES = 6_000_000;

/** What a key press has while an input method is composing a syllable. Safari gives no other sign. */
const COMPOSING_KEY_CODE = 229;

export const draftName = () => `message ${state.address.thread ?? ""}`;

const attachments = () => state.attachments[draftName()] ?? [];

/** @param {Fields[]} files */
const setAttachments = (files) => update({ attachments: { ...state.attachments, [draftName()]: files } });

function waitingQuestions() {
  const thread = openThread();
  return thread && !isBusy(thread) ? thread.head.interrupts : [];
}

/** New input takes the place of what the thread waits for. @type {(input: Fields, message?: import("../types.js").Message) => void} */
function sendInput(input, message) {
  const thread = openThread();
  const dropsQuestion = waitingQuestions().length > 0;
  run({ input }, message);
  if (dropsQuestion) tell("The question was dropped, since you sent something else.");
  else if (thread && isBusy(thread)) tell("This waits for the run. If that ends with a question, this takes the question's place.");
}

/** @type {(text: string, files?: Fields[]) => void} */
export function sendText(text, files = []) {
  const content = files.length ? [...(text ? [{ type: "text", text }] : []), ...files] : text;
  const message = { id: newId(), type: "human", content };
  const others = objectIn(`other ${currentAssistant()?.assistant_id}`, "The other input");
  sendInput({ ...others, messages: [message] }, message);
  update({ focus: "message" });
}

/** Returns a message to the box, above `typedSince`. @type {(message: import("../types.js").Message, typedSince: string) => void} */
export function putBack(message, typedSince) {
  setDraft(draftName(), [textOf(message), typedSince].filter(Boolean).join("\n"));
  setAttachments([...filesOf(message), ...attachments()]);
  update({ focus: "message" });
}

/** The box is emptied only once its text is safe elsewhere. */
async function sendMessage() {
  const name = draftName();
  const text = draft(name).trim();
  const files = attachments();
  if (!text && !files.length) return;
  const [asked, ...others] = waitingQuestions();
  const value = asked && !others.length && !files.length ? typedAnswer(asked, text) : undefined;
  if (value === undefined) sendText(text, files);
  else await answer(asked.id, value);
  if (draft(name).trim() === text) setDraft(name, undefined);
  update({ attachments: { ...state.attachments, [name]: [] } });
}

/** @param {KeyboardEvent & { target: HTMLTextAreaElement }} event */
function onkeydown(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === COMPOSING_KEY_CODE) return;
  event.preventDefault();
  event.target.form?.requestSubmit();
}

/** @type {(file: File) => Promise<Fields>} */
function blockOf(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.onload = () => {
      const type = file.type.startsWith("image/") ? "image" : "file";
      const base64 = String(reader.result).split(",")[1] ?? "";
      resolve({ type, mime_type: file.type || "application/octet-stream", base64, extras: { filename: file.name } });
    };
    reader.readAsDataURL(file);
  });
}

/** @param {File[]} files */
async function attach(files) {
  const sizes = [...attachments().map((block) => (block.base64.length * 3) / 4), ...files.map((file) => file.size)];
  if (sizes.reduce((sum, size) => sum + size, 0) > MAX_ATTACHED_BYTES) {
    throw new Error(`A message can have at most ${MAX_ATTACHED_BYTES / 1e6} MB of files.`);
  }
  const blocks = await Promise.all(files.map(blockOf));
  setAttachments([...attachments(), ...blocks]);
}

/** @param {{ target: HTMLInputElement }} event */
function onFilesChosen({ target }) {
  const files = [...(target.files ?? [])];
  target.value = "";
  act(() => attach(files));
}

/** @param {ClipboardEvent} event */
function onpaste(event) {
  const files = [...(event.clipboardData?.files ?? [])];
  if (files.length) act(() => attach(files));
}

/** @type {(stop: Child) => Child} */
function messageBox(stop) {
  const remove = (/** @type {Fields} */ block) => () => setAttachments(attachments().filter((other) => other !== block));
  const chips = attachments().map((block) => viewButton(`${fileName(block)} ✕`, remove(block), { "aria-label": `Remove ${fileName(block)}` }));
  return form(
    { class: "stack" },
    sendMessage,
    chips.length > 0 && h("div", { class: "row chips" }, chips),
    h(
      "div",
      { class: "box" },
      drafted("textarea", draftName(), { id: "message", rows: 1, "aria-label": "Message", placeholder: "Message", onkeydown, onpaste }),
      h("label", { class: "attach" }, "Attach", h("input", { type: "file", multiple: true, class: "unseen", onchange: onFilesChosen })),
      stop,
      h("button", { class: "primary" }, "Send"),
    ),
  );
}

/** @type {(assistant: Assistant, schemas: Schemas, stop: Child) => Child} */
function inputForm({ graph_id: graph }, { input_schema: schema }, stop) {
  const fields = field(schema, { name: `input ${graph}`, label: "The input", root: schema, isRequired: true });
  const json = `json ${graph}`;
  const isJson = state.toggles[json];
  const start = () => sendInput(isJson ? (objectIn(json, "The input") ?? {}) : /** @type {Fields} */ (fields.read()));
  const toggle = () => {
    if (!isJson && !draft(json)) setDraft(json, pretty(fields.read()));
    setToggle(json, !isJson);
  };
  return form(
    { class: "stack" },
    start,
    isJson ? drafted("textarea", json, { class: "code", rows: 3, "aria-label": "Input as JSON", spellcheck: "false" }) : fields.view,
    h("div", { class: "row" }, h("button", { id: "message", class: "primary" }, "Start"), stop, button(isJson ? "Use the form" : "Use JSON", toggle)),
  );
}

/** @type {(name: string, legend: string, nodes: string[]) => Child} */
function breakpoints(name, legend, nodes) {
  /** @type {string[]} */
  const chosen = state.toggles[name] ?? [];
  const box = (/** @type {string} */ node) => {
    const checked = chosen.includes(node);
    const onchange = () => setToggle(name, checked ? chosen.filter((other) => other !== node) : [...chosen, node]);
    return h("label", { key: node }, h("input", { type: "checkbox", checked, onchange }), ` ${node}`);
  };
  return h("fieldset", { key: name, class: "row" }, h("legend", {}, legend), nodes.map(box));
}

/** @type {(assistant: Assistant, schemas: Schemas) => Child} */
function optionFields(assistant, schemas) {
  const id = assistant.assistant_id;
  /** @type {{ id: string }[]} */
  const all = read(`/assistants/${encodeURIComponent(assistant.graph_id)}/graph`).data?.nodes ?? [];
  const nodes = all.map((node) => node.id).filter((name) => name !== "__start__" && name !== "__end__");
  const json = (/** @type {string} */ name, /** @type {unknown} */ own) =>
    drafted("textarea", `${name} ${id}`, { class: "code", rows: 1, spellcheck: "false", placeholder: JSON.stringify(own ?? {}) });
  return h(
    "div",
    { class: "stack" },
    breakpoints(`before ${id}`, "Pause before", nodes),
    breakpoints(`after ${id}`, "Pause after", nodes),
    isChat(schemas) && labelled("Other input, as JSON", json("other", { user: "ada" })),
    labelled("Configuration over the assistant's, as JSON", json("configurable", assistant.config.configurable)),
    labelled("Context over the assistant's, as JSON", json("context", assistant.context)),
  );
}

/** @type {(thread: Thread | undefined, assistant: Assistant, schemas: Schemas) => Child} */
export function composer(thread, assistant, schemas) {
  const id = assistant.assistant_id;
  const stop = thread && isBusy(thread) && button("Stop", cancel, { key: "stop" });
  const lists = ["before", "after"].filter((name) => state.toggles[`${name} ${id}`]?.length);
  const texts = ["other", "configurable", "context"].filter((name) => draft(`${name} ${id}`).trim());
  const count = lists.length + texts.length;
  return h(
    "div",
    { id: "composer" },
    isChat(schemas) ? messageBox(stop) : inputForm(assistant, schemas, stop),
    disclosure("options", count ? `Options: ${count} set` : "Options", () => optionFields(assistant, schemas)),
  );
}
