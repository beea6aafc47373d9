// The graph, with the way that the run has taken. Subgraphs and calls open in place.

import { link } from "../address.js";
import { post, withQuery } from "../api.js";
import { INSPECT, inspectPath, revisionOf } from "../queries.js";
import { read, resource } from "../resources.js";
import { setToggle, state } from "../state.js";
import { h, memo } from "../vdom.js";
import { loaded, scroller, viewButton } from "./controls.js";

/**
 * @import { Thread } from "../queries.js"
 * @import { Drawing, DrawnEdge, DrawnNode, Trail } from "../types.js"
 * @import { Child } from "../vdom.js"
 * @typedef {{ trail: Trail, moves: Set<string>, status: string }} Scene
 */

/** @type {Trail} */
const NO_TRAIL = { nodes: {}, moves: [], calls: [] };

const TITLE_HEIGHT = 28;
const MARKS = { "": "", done: "✓", running: "●", waiting: "◷", failed: "✕", due: "○" };
const ZOOM_STEP = 1.25;

/** @param {string} name A list in the address. */
const paths = (name) => state.address[name]?.split("|") ?? [];

/** What holds a wait or a failure is open, unless the person has closed it. @type {(thread: Thread | undefined, trail: Trail) => string[]} */
function openPaths(thread, trail) {
  const failed = Object.keys(trail.nodes).filter((path) => trail.nodes[path].error);
  const waiting = thread?.waits.waits.map((wait) => wait.node) ?? [];
  const outer = [...failed, ...waiting].flatMap((path) => [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index)));
  return [...new Set([...paths("open"), ...outer])].filter((path) => !paths("closed").includes(path)).sort();
}

/** @type {(path: string, scene: Scene) => keyof typeof MARKS} */
function lookOf(path, { trail, status }) {
  if (!Object.hasOwn(trail.nodes, path)) return "";
  const visits = trail.nodes[path];
  if (visits.error) return "failed";
  if (visits.ended === visits.tasks) return "done";
  if (status === "running") return "running";
  if (status === "waiting" || status === "sleeping") return "waiting";
  const hasFailureInside = Object.entries(trail.nodes).some(([other, { error }]) => error && other.startsWith(`${path}/`));
  return hasFailureInside ? "failed" : "due";
}

/** @type {(path: string, isOpen: boolean) => string} */
function toggleLink(path, isOpen) {
  const changed = (/** @type {string} */ name, /** @type {boolean} */ has) => [...paths(name).filter((other) => other !== path), ...(has ? [path] : [])].join("|");
  return link({ open: changed("open", !isOpen), closed: changed("closed", isOpen) });
}

/** @type {(node: DrawnNode, scene: Scene) => Child} */
function nodeView(node, scene) {
  const look = lookOf(node.path, scene);
  const { tasks = 0, ended = 0 } = look ? scene.trail.nodes[node.path] : {};
  const count = tasks < 2 ? "" : ended === tasks ? `×${tasks}` : `${ended}/${tasks}`;
  const isOpen = Boolean(node.inside);
  const label = [MARKS[look], node.label, count, node.can_open && (isOpen ? "▾" : "▸")].filter(Boolean).join(" ");
  const name = [`${node.label} ${count}`.trim(), look].filter(Boolean).join(", ");
  const title = [h("rect", { class: "title", width: node.width, height: TITLE_HEIGHT }), h("text", { x: node.width / 2, y: TITLE_HEIGHT / 2 }, label)];
  const head = node.can_open
    ? h("a", { href: toggleLink(node.path, isOpen), "aria-label": `${isOpen ? "Close" : "Open"} ${name}` }, title)
    : h("g", { role: "img", "aria-label": name }, title);
  const props = { key: node.path, class: `node ${look} ${node.is_terminal ? "terminal" : ""}`, "data-node": node.path, transform: `translate(${node.x} ${node.y})` };
  const inside = node.inside && h("g", { class: "inside", transform: `translate(${(node.width - node.inside.width) / 2} ${TITLE_HEIGHT})` }, level(node.inside, scene));
  return h("g", props, h("rect", { width: node.width, height: node.height, rx: node.is_terminal ? 14 : 7 }), head, inside);
}

/** A curve that rounds off the corners of the edge's line. @param {[number, number][]} points */
function curve(points) {
  const corners = points.slice(1, -1).map(([x, y], position) => {
    const [nextX, nextY] = points[position + 2];
    return `Q${x} ${y} ${(x + nextX) / 2} ${(y + nextY) / 2}`;
  });
  return `M${points[0]} ${corners.join(" ")} L${points.at(-1)}`;
}

/** @type {(edge: DrawnEdge, nodes: Map<string, DrawnNode>, scene: Scene) => Child} */
function edgeView(edge, nodes, scene) {
  const from = nodes.get(edge.from);
  // A join's target may begin several supersteps after its first source has ended.
  const isJoined = !edge.is_conditional && lookOf(edge.from, scene) === "done" && lookOf(edge.to, scene) !== "";
  const isTaken = isJoined || scene.moves.has(`${edge.from}\n${edge.to}`);
  const stub = from && `M${from.x + from.width} ${from.y + TITLE_HEIGHT / 2} h12`;
  const props = {
    d: edge.points.length ? curve(edge.points) : stub,
    class: `edge ${edge.is_conditional ? "conditional" : ""} ${isTaken ? "taken" : ""}`,
    "data-edge": `${edge.from} ${edge.to}`,
    "marker-end": `url(#${isTaken ? "arrow-taken" : "arrow"})`,
  };
  return h("path", props, h("title", {}, `${edge.from} → ${edge.to}`, edge.label && ` (${edge.label})`));
}

/** @type {(drawing: Drawing, scene: Scene) => Child} */
function level(drawing, scene) {
  const nodes = new Map(drawing.nodes.map((node) => [node.path, node]));
  return [h("g", { class: "edges" }, drawing.edges.map((edge) => edgeView(edge, nodes, scene))), drawing.nodes.map((node) => nodeView(node, scene))];
}

/** Its links hold the address, so that is among its arguments. */
const picture = memo(
  /** @type {(drawing: Drawing, trail: Trail, status: string, zoom: number | undefined, address: object) => Child} */
  (drawing, trail, status, zoom) => {
    const scene = { trail, status, moves: new Set(trail.moves.map((move) => move.join("\n"))) };
    const arrow = (/** @type {string} */ id) =>
      h("marker", { id, viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse", orient: "auto" }, h("path", { d: "M0 0 8 4 0 8z" }));
    const style = zoom ? `width: ${drawing.width * zoom}px` : `width: min(100%, ${drawing.width}px)`;
    return h("svg", { id: "picture", viewBox: `0 0 ${drawing.width} ${drawing.height}`, style }, arrow("arrow"), arrow("arrow-taken"), level(drawing, scene));
  },
);

/** @param {number} factor */
function zoomBy(factor) {
  const svg = document.querySelector("svg#picture");
  if (!(svg instanceof SVGSVGElement)) return;
  const now = state.toggles.zoom ?? svg.getBoundingClientRect().width / svg.viewBox.baseVal.width;
  setToggle("zoom", Math.min(4, Math.max(0.05, now * factor)));
}

/** A trackpad's pinch comes as a wheel with Ctrl. @param {WheelEvent} event */
function onwheel(event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY / 300));
}

/** Fingers, wheels and keys scroll by themselves. A mouse drags. @param {PointerEvent & { currentTarget: Element }} event */
function onpointermove(event) {
  if (event.pointerType === "mouse" && event.buttons === 1) event.currentTarget.scrollBy(-event.movementX, -event.movementY);
}

function findRun() {
  const current = document.querySelectorAll(".node:is(.running, .waiting, .failed, .due) > rect");
  [...current].at(-1)?.scrollIntoView({ block: "center", inline: "center" });
}

/** @type {(thread: Thread | undefined, graph: string) => Child} */
export function graphPane(thread, graph) {
  const { checkpoint } = state.address;
  const hasRun = thread && thread.overview.revision > 0;
  const version = hasRun && !checkpoint && revisionOf(thread);
  /** @type {Trail} */
  const trail = (hasRun && read(withQuery(`${inspectPath(thread.overview.id)}/trail`, { checkpoint }), version).data) || NO_TRAIL;
  const request = { graph, open: openPaths(thread, trail), calls: trail.calls };
  // One resource for all of a graph's drawings keeps the last one on show until the next has come.
  const drawing = resource(`drawing ${graph}`, request, () => post(`${INSPECT}/drawing`, request));
  const status = checkpoint ? "" : (thread?.overview.status ?? "");
  const tools = h(
    "div",
    { class: "row" },
    viewButton("−", () => zoomBy(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
    viewButton("+", () => zoomBy(ZOOM_STEP), { "aria-label": "Zoom in" }),
    viewButton("Fit", () => setToggle("zoom", undefined)),
    Boolean(thread?.head.next.length) && viewButton("Find the run", findRun, { key: "find" }),
  );
  return h(
    "section",
    { id: "graph", "aria-label": "Graph" },
    h("div", { class: "heading" }, h("h3", {}, "Graph"), tools),
    scroller("Drawing", { id: "drawing", onwheel, onpointermove }, loaded(drawing, (data) => picture(data, trail, status, state.toggles.zoom, state.address))),
  );
}
