// Describing elements, and changing the page to match a description.
//
// An element that is described again stays the same element, so it keeps its focus, its selection, its
// scroll position and a click that has begun. Every string becomes a text node, and so is never markup.

/**
 * @typedef {Record<string, any>} Props Attributes, listeners as `onclick`, and a `key` among siblings.
 * @typedef {{ tag: string, props: Props, children: View[] }} ElementView
 * @typedef {ElementView | string} View
 * @typedef {View | number | false | null | undefined | Child[]} Child
 */

const SVG = "http://www.w3.org/2000/svg";

/** The attribute only gives these their first value. */
const LIVE_PROPERTIES = ["value", "checked"];

/** What each element was last made to match. @type {WeakMap<Node, ElementView>} */
const shown = new WeakMap();

/** @type {(child: Child) => View[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === null || child === undefined || child === "") return [];
  return [typeof child === "number" ? String(child) : child];
}

/** @type {(tag: string, props?: Props, ...children: Child[]) => ElementView} */
export const h = (tag, props = {}, ...children) => ({ tag, props, children: flatten(children) });

/**
 * Keeps a view's last result for as long as its arguments are the same, which also spares the comparison.
 * @template {unknown[]} Args
 * @template Result
 * @param {(...args: Args) => Result} view
 * @returns {(...args: Args) => Result}
 */
export function memo(view) {
  /** @type {{ args: Args, result: Result } | undefined} */
  let last;
  return (...args) => {
    if (!last || args.some((arg, position) => arg !== last?.args[position])) last = { args, result: view(...args) };
    return last.result;
  };
}

/** Siblings without keys are told apart by their tags and classes. @type {(view: View | undefined) => string} */
function identity(view) {
  if (view === undefined || typeof view === "string") return "";
  return `${view.tag} ${view.props.key ?? view.props.id ?? view.props.class ?? ""}`;
}

/** @type {(parent: Element, children: Child) => void} */
export function render(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const reusable = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const name = identity(shown.get(node));
    if (!reusable.get(name)?.push(node)) reusable.set(name, [node]);
  }
  const views = flatten(children);
  const nodes = views.map((view) => reusable.get(identity(view))?.pop() ?? create(parent, view));
  for (const node of [...reusable.values()].flat()) node.remove();

  let next = parent.firstChild;
  nodes.forEach((node, position) => {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    patch(node, views[position]);
  });
}

/** @type {(parent: Element, view: View) => ChildNode} */
function create(parent, view) {
  if (typeof view === "string") return new Text();
  const isSvg = view.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
}

/** @type {(node: ChildNode, view: View) => void} */
function patch(node, view) {
  if (typeof view === "string") {
    if (node.nodeValue !== view) node.nodeValue = view;
    return;
  }
  const before = shown.get(node);
  if (before === view) return;
  shown.set(node, view);
  const element = /** @type {Element & Record<string, any>} */ (node);
  for (const name of Object.keys({ ...before?.props, ...view.props })) {
    if (before?.props[name] !== view.props[name]) setProp(element, name, view.props[name]);
  }
  render(element, view.children);
  // A list can take its value only once it has its options.
  for (const name of LIVE_PROPERTIES) {
    if (view.props[name] !== undefined && element[name] !== view.props[name]) element[name] = view.props[name];
  }
  view.props.afterRender?.(element, !before);
}

/** @type {(element: Element & Record<string, any>, name: string, value: any) => void} */
function setProp(element, name, value) {
  if (name === "key" || name === "afterRender" || LIVE_PROPERTIES.includes(name)) return;
  if (name.startsWith("on")) element[name] = value;
  // The page's policy forbids the attribute, but not the property.
  else if (name === "style") element.style.cssText = value ?? "";
  else if (name.startsWith("aria-") && typeof value === "boolean") element.setAttribute(name, String(value));
  else if (value === undefined || value === null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}
