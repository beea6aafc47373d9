// The graph, in rows from START to END.

import { svg } from "./dom.js";

/**
 * @typedef {{ source: string, target: string, conditional: boolean, data: string | null }} Edge
 * @typedef {{ nodes: { id: string }[], edges: Edge[] }} Shape
 * @typedef {{ x: number, y: number, width: number, row: number }} Box
 */

const [HEIGHT, ROW, GAP, LANE] = [26, 44, 16, 12];

/** @param {string} id */
const label = (id) => ({ __start__: "START", __end__: "END" })[id] ?? id;

/**
 * Puts each node below all that lead to it, leaving out the edges that close a cycle.
 * @param {Shape} shape
 */
function rows({ nodes, edges }) {
  /** @type {Set<string>} */
  const seen = new Set();
  /** @type {string[]} */
  const order = [];
  const from = (/** @type {string} */ id) => edges.filter((edge) => edge.source === id).map((edge) => edge.target);
  const visit = (/** @type {string} */ id) => {
    if (seen.has(id)) return;
    seen.add(id);
    from(id).forEach(visit);
    order.unshift(id);
  };
  nodes.forEach((node) => visit(node.id));
  const row = new Map(order.map((id) => [id, 0]));
  order.forEach((id, at) => {
    for (const next of from(id).filter((next) => order.indexOf(next) > at)) {
      row.set(next, Math.max(row.get(next) ?? 0, (row.get(id) ?? 0) + 1));
    }
  });
  row.delete("__end__");
  return row.set("__end__", Math.max(...row.values()) + 1);
}

/** @param {Shape} shape */
function place(shape) {
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  const all = [...rows(shape)];
  for (const row of new Set(all.map(([, row]) => row))) {
    const ids = all.filter(([, other]) => other === row).map(([id]) => id);
    const widths = ids.map((id) => (id.startsWith("__") ? 64 : Math.max(116, 7 * id.length + 24)));
    let left = -widths.reduce((sum, width) => sum + GAP + width) / 2;
    ids.forEach((id, at) => {
      boxes.set(id, { x: left + widths[at] / 2, y: row * ROW, width: widths[at], row });
      left += widths[at] + GAP;
    });
  }
  return boxes;
}

/**
 * @param {Shape} shape
 * @param {(node: string) => string} look The class of a node.
 */
export function drawing(shape, look) {
  const boxes = place(shape);
  const half = Math.max(...[...boxes.values()].map((box) => Math.abs(box.x) + box.width / 2));
  let reach = half;
  const edges = shape.edges.flatMap((edge) => {
    const [a, b] = [boxes.get(edge.source), boxes.get(edge.target)];
    if (!a || !b) return [];
    let path = `M${a.x} ${a.y + HEIGHT / 2} C${a.x} ${a.y + ROW / 2} ${b.x} ${b.y - ROW / 2} ${b.x} ${b.y - HEIGHT / 2 - 1}`;
    if (b.row !== a.row + 1) {
      // Around the rows between, on the nearer side; from the middle, forwards on the right and back on the left.
      const between = [...boxes.values()].filter((box) => box.row >= Math.min(a.row, b.row) && box.row <= Math.max(a.row, b.row));
      const side = Math.sign(a.x) || (b.row > a.row ? 1 : -1);
      const lane = Math.max(...between.map((box) => side * box.x + box.width / 2)) + LANE * Math.min(2 + Math.abs(b.row - a.row), 7);
      const spread = a === b ? 7 : 0;
      reach = Math.max(reach, lane);
      path = `M${a.x + (side * a.width) / 2} ${a.y + spread} C${side * lane} ${a.y + 3 * spread} ${side * lane} ${b.y - 3 * spread} ${b.x + side * (b.width / 2 + 1)} ${b.y - spread}`;
    }
    const attributes = { d: path, class: edge.conditional ? "edge conditional" : "edge", "marker-end": "url(#arrow)" };
    return svg("path", attributes, svg("title", {}, edge.data ?? `${label(edge.source)} → ${label(edge.target)}`));
  });
  const nodes = [...boxes].map(([id, { x, y, width }]) => {
    const isEnd = id.startsWith("__");
    const rect = svg("rect", { x: x - width / 2, y: y - HEIGHT / 2, width, height: HEIGHT, rx: isEnd ? 13 : 7 });
    return svg("g", { class: `node ${isEnd ? "end" : look(id)}`, "data-node": id }, rect, svg("text", { x, y }, label(id)));
  });
  const [width, height] = [2 * reach + 8, (boxes.get("__end__")?.y ?? 0) + ROW];
  const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 5.5, markerHeight: 5.5, orient: "auto" };
  const viewBox = `${-width / 2} ${-ROW / 2} ${width} ${height}`;
  return svg("svg", { viewBox, width, height, role: "img" }, svg("marker", arrow, svg("path", { d: "M0 0 8 4 0 8z" })), ...edges, ...nodes);
}
