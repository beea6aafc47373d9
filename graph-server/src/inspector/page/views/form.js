// A form from a JSON Schema. What has no simple type is typed as JSON, and an empty field is left out.

import { isObject, parseJson, pretty, words } from "../format.js";
import { h } from "../vdom.js";
import { draft, drafted, labelled, options } from "./controls.js";

/**
 * @import { Fields } from "../types.js"
 * @typedef {{ view: import("../vdom.js").Child, read: () => unknown }} Field
 * @typedef {{ name: string, label: string, root: Fields, initial?: any, isRequired?: boolean, depth?: number }} Place
 */

/** A schema may refer to itself. */
const MAX_DEPTH = 4;

/** Follows a reference, and looks through "or null". @type {(schema: any, root: Fields) => Fields} */
function resolve(schema, root) {
  if (!isObject(schema)) return {};
  const variants = (schema.anyOf ?? []).filter((/** @type {Fields} */ variant) => variant.type !== "null");
  const own = variants.length === 1 ? { ...schema, ...variants[0] } : schema;
  /** @type {string[]} */
  const path = own.$ref?.split("/").slice(1) ?? [];
  return path.length ? { ...path.reduce((part, name) => part?.[name], root), ...own } : own;
}

/** A graph without a schema names its fields' defaults, from which simple types can be told. @param {Fields} schema */
function typeOf(schema) {
  const types = [schema.type ?? typeof schema.default].flat().filter((type) => type !== "null");
  return types.length === 1 ? types[0].replace("integer", "number") : "json";
}

/** @type {(given: any, place: Place) => Field} */
export function field(given, place) {
  const schema = resolve(given, place.root);
  const type = typeOf(schema);
  if (type === "object" && schema.properties && (place.depth ?? 0) < MAX_DEPTH) return objectField(schema, place);

  const choices = schema.enum ?? (type === "boolean" ? [true, false] : undefined);
  const isText = type === "string" && !choices;
  const { name, initial, isRequired } = place;
  const initialText = isText ? initial : pretty(initial);
  const props = { initial: initialText, required: isRequired && !isText };
  const label = [place.label, !choices && !isText && type !== "number" && ", as JSON", schema.description && h("small", {}, schema.description)];
  const read = () => {
    const text = draft(name, initialText);
    if (isText) return text === "" && !isRequired ? undefined : text;
    return text.trim() === "" ? undefined : parseJson(text, place.label);
  };
  if (choices) {
    const labelOf = (/** @type {unknown} */ value) => (typeof value === "boolean" ? (value ? "Yes" : "No") : String(value));
    const list = options([["", "Not set"], ...choices.map((/** @type {unknown} */ value) => [pretty(value), labelOf(value)])]);
    return { view: labelled(label, drafted("select", name, props, list)), read };
  }
  const placeholder = isText ? schema.default : JSON.stringify(schema.default)?.slice(0, 60);
  const control =
    isText || type === "number"
      ? drafted("input", name, { ...props, placeholder, inputmode: isText ? undefined : "decimal" })
      : drafted("textarea", name, { ...props, placeholder, class: "code", rows: 1, spellcheck: "false" });
  return { view: labelled(label, control), read };
}

/** @type {(schema: Fields, place: Place) => Field} */
function objectField(schema, place) {
  const depth = place.depth ?? 0;
  const parts = Object.entries(schema.properties).map(([key, inner]) => {
    const isRequired = place.isRequired && schema.required?.includes(key);
    const at = { ...place, name: `${place.name}/${key}`, label: words(key), initial: place.initial?.[key], isRequired, depth: depth + 1 };
    return { key, ...field(inner, at) };
  });
  const views = parts.map((part) => part.view);
  const read = () => {
    const entries = parts.map((part) => [part.key, part.read()]).filter(([, value]) => value !== undefined);
    return entries.length || place.isRequired ? Object.fromEntries(entries) : undefined;
  };
  return { view: depth ? h("fieldset", { key: place.name, class: "fields" }, h("legend", {}, place.label), views) : h("div", { class: "fields" }, views), read };
}
