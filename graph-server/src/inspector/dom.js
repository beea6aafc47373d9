// Building the page. Every string becomes a text node, so nothing that is stored can be markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, unknown>} attributes Functions become listeners.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, /** @type {EventListener} */ (value));
    else element.setAttribute(name, String(value));
  }
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} attributes
 * @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Record<string, unknown>, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Map<string, string>} */
const shown = new Map();

/**
 * Redraws a part only if its data has changed, so that open details and half-typed answers stay.
 * @param {string} id
 * @param {unknown} data
 * @param {() => Node[]} draw
 */
export function redraw(id, data, draw) {
  const signature = JSON.stringify(data);
  if (shown.get(id) === signature) return false;
  shown.set(id, signature);
  byId(id).replaceChildren(...draw());
  return true;
}

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
