// A question that waits, with a control for each answer that its schema allows.

import { serverNow } from "../api.js";
import { isObject, languageOf, shorten, words } from "../format.js";
import { answer } from "../mend.js";
import { clearDrafts, update } from "../state.js";
import { h } from "../vdom.js";
import { button, disclosure, form } from "./controls.js";
import { field } from "./form.js";

/**
 * @import { AboutQuestion, Fields, Interrupt } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

const YES = ["yes", "y", "yeah", "yep", "ok", "okay", "sure", "네", "넵", "예", "응", "그래", "그래요", "좋아", "좋아요"];
const NO = ["no", "n", "nope", "아니", "아니요", "아니오", "아뇨"];

/** @type {(interrupt: Interrupt) => Fields} */
const wordingOf = (interrupt) => (isObject(interrupt.value?.wording) ? interrupt.value.wording : {});

/** @type {(interrupt: Interrupt) => Fields[]} */
const variantsOf = ({ response_schema: schema = {} }) => schema.oneOf ?? [schema];

/** @type {(variant: Fields) => unknown[]} */
function fixedAnswers(variant) {
  if (variant.type === "boolean") return [true, false];
  return "const" in variant ? [variant.const] : (variant.enum ?? []);
}

/** @type {(interrupt: Interrupt, value: unknown) => string} */
function labelOf(interrupt, value) {
  const own = wordingOf(interrupt).labels?.[String(value)];
  if (typeof own === "string") return own;
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return typeof value === "string" ? words(value) : JSON.stringify(value);
}

/** The answer that a typed message gives, if it is one. @type {(interrupt: Interrupt, text: string) => unknown} */
export function typedAnswer(interrupt, text) {
  const typed = text.normalize("NFC").toLowerCase().replace(/[.!~\s]+$/, "").trim();
  const { yes = true, no = false } = wordingOf(interrupt);
  const means = (/** @type {unknown} */ value) =>
    (value === yes && YES.includes(typed)) ||
    (value === no && NO.includes(typed)) ||
    [String(value), labelOf(interrupt, value)].some((name) => name.toLowerCase() === typed);
  return variantsOf(interrupt).flatMap(fixedAnswers).find(means);
}

/** @type {(value: unknown) => Child} */
function facts(value) {
  if (Array.isArray(value)) return value.slice(0, 50).map((item) => h("div", {}, facts(item))).concat(value.length > 50 ? [h("div", {}, `and ${value.length - 50} more`)] : []);
  if (!isObject(value)) return shorten(String(value), 20_000);
  return h("dl", {}, Object.entries(value).map(([name, inner]) => [h("dt", {}, words(name)), h("dd", {}, facts(inner))]));
}

/** @type {(interrupt: Interrupt, about: AboutQuestion) => { title: string, body: Child }} */
function describe(interrupt, about) {
  const { text } = wordingOf(interrupt);
  if (typeof text === "string") {
    const [title, ...rest] = text.split("\n");
    return { title, body: rest.map((line) => h("p", {}, line.trim())) };
  }
  const { value } = interrupt;
  if (about.name !== "ApproveCall") return { title: words(about.name), body: facts(value) };
  return { title: `May the tool ${value.tool} be called?`, body: [facts(value.args), value.problem && h("p", { class: "problem" }, `The edit does not fit: ${value.problem}`)] };
}

/** @type {(interrupt: Interrupt, about: AboutQuestion) => Child} */
function deadline(interrupt, about) {
  if (!about.deadline) return null;
  const left = Math.max(0, Math.ceil((Date.parse(about.deadline) - serverNow()) / 1000));
  const clock = left < 7200 ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : `${Math.round(left / 3600)} h`;
  const { timeout } = wordingOf(interrupt);
  const outcome = typeof timeout === "string" ? timeout : `When the time is up, the answer is “${labelOf(interrupt, about.default)}”.`;
  return h("p", { class: "soft" }, h("span", { class: "badge", role: "timer" }, clock), " ", outcome);
}

/** @type {(interrupt: Interrupt, value: unknown) => Promise<void>} */
async function send(interrupt, value) {
  await answer(interrupt.id, value);
  clearDrafts(`answer ${interrupt.id}`);
  update({ focus: "message" });
}

/** A variant that needs input. Among several, each opens on demand. @type {(interrupt: Interrupt, variant: Fields, position: number) => Child} */
function answerForm(interrupt, variant, position) {
  const root = interrupt.response_schema ?? {};
  const name = `answer ${interrupt.id} ${position}`;
  const action = root.oneOf ? words(variant.required?.[0] ?? "answer") : "Answer";
  // An edit of a tool call begins with the call's own arguments.
  const initial = variant.properties?.edit ? { edit: interrupt.value?.args } : undefined;
  const { view, read } = field(variant, { name, label: "Your answer", root, initial, isRequired: true });
  const whole = () => form({ key: name, class: "stack" }, () => send(interrupt, read()), view, h("button", {}, root.oneOf ? `Send: ${action}` : action));
  return root.oneOf ? disclosure(name, action, whole) : whole();
}

/** @type {(interrupt: Interrupt, about: AboutQuestion) => Child} */
export function question(interrupt, about) {
  const { title, body } = describe(interrupt, about);
  const variants = variantsOf(interrupt);
  const choice = (/** @type {unknown} */ value, /** @type {number} */ position) =>
    button(labelOf(interrupt, value), () => send(interrupt, value), { class: position ? undefined : "primary" });
  return h(
    "div",
    { key: interrupt.id, class: "question", role: "group", "aria-label": title, "data-status": "waiting", lang: languageOf(title) },
    h("b", {}, title),
    body,
    h("div", { class: "row" }, variants.flatMap(fixedAnswers).map(choice)),
    variants.map((variant, position) => !fixedAnswers(variant).length && answerForm(interrupt, variant, position)),
    deadline(interrupt, about),
  );
}
