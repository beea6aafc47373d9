// A pending question as a form, made from the JSON Schema of its answer.

import { skew } from "./api.js";
import { html, words } from "./dom.js";

/** @typedef {import("./api.js").Fields} Fields */
/** @typedef {(answer: () => unknown) => void} Send It is given a function, since typed JSON may not parse. */

/** @type {(value: unknown) => Node | string} */
function facts(value) {
  if (Array.isArray(value)) return html("div", {}, ...value.map((item) => html("div", {}, facts(item))));
  if (value === null || typeof value !== "object") return String(value);
  return html("dl", {}, ...Object.entries(value).flatMap(([name, inner]) => [html("dt", {}, words(name)), html("dd", {}, facts(inner))]));
}

/** @type {(schema: Fields, name: string) => { inputs: Node[], read: () => unknown }} */
function field(schema, name) {
  if (schema.type === "object" && schema.properties) {
    const parts = Object.entries(schema.properties).map(([key, inner]) => ({ key, ...field(inner, words(key)) }));
    return { inputs: parts.flatMap((part) => part.inputs), read: () => Object.fromEntries(parts.map((part) => [part.key, part.read()])) };
  }
  if (schema.type === "boolean") {
    const box = html("input", { type: "checkbox" });
    return { inputs: [html("label", {}, box, ` ${name}`)], read: () => box.checked };
  }
  const [isText, isNumber] = [schema.type === "string", ["integer", "number"].includes(schema.type)];
  const placeholder = isText || isNumber ? name : `${name}, as JSON`;
  const input = html("input", { type: isNumber ? "number" : "text", step: "any", placeholder, "aria-label": name, required: "" });
  return { inputs: [input], read: () => (isText ? input.value : JSON.parse(input.value)) };
}

/** @type {(schema: Fields, send: Send) => Node[]} */
function controls(schema, send) {
  /** @type {Fields[]} */
  const variants = schema.oneOf ?? [schema];
  /** @type {[string, unknown][]} */
  const choices =
    schema.type === "boolean"
      ? [["Yes", true], ["No", false]]
      : variants.flatMap((variant) => variant.enum ?? variant.const ?? []).map((value) => [words(String(value)), value]);
  const buttons = choices.map(([text, value], at) => html("button", { class: at ? "" : "primary", click: () => send(() => value) }, text));
  const open = variants.filter((variant) => variant.type !== "boolean" && !variant.enum && !("const" in variant));
  const forms = open.map((variant) => {
    const { inputs, read } = field(variant, "Answer");
    const submit = (/** @type {Event} */ event) => (event.preventDefault(), send(read));
    const action = schema.oneOf ? words(variant.required?.[0] ?? "answer") : "Answer";
    return html("form", { class: "row", submit }, ...inputs, html("button", {}, action));
  });
  return [...(buttons.length ? [html("div", { class: "row" }, ...buttons)] : []), ...forms];
}

/** @type {(interrupt: import("./api.js").Interrupt, about: Fields, send: Send) => Node} */
export function question(interrupt, about, send) {
  const clock = about.deadline && html("span", { class: "badge", role: "timer", "data-deadline": about.deadline });
  const heading = html("div", { class: "row" }, html("b", {}, about.name), html("span", { class: "soft" }, `asked by ${about.node}`), clock);
  return html("div", { class: "question", "data-status": "interrupted" }, heading, facts(interrupt.value), ...controls(interrupt.response_schema ?? {}, send));
}

export function countDown() {
  for (const clock of document.querySelectorAll("[data-deadline]")) {
    const left = Math.max(0, Math.ceil((Date.parse(clock.getAttribute("data-deadline") ?? "") - Date.now() - skew) / 1000));
    const minutes = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    clock.textContent = `${left < 7200 ? minutes : `${Math.round(left / 3600)} h`} left`;
  }
}
