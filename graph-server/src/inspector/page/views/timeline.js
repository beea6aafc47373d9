// A thread's checkpoints, a page at a time, with its branches as a tree.

import { go, link } from "../address.js";
import { withQuery } from "../api.js";
import { timeOfDay } from "../format.js";
import { fork, runFrom } from "../mend.js";
import { inspectPath, isBusy } from "../queries.js";
import { read } from "../resources.js";
import { state } from "../state.js";
import { h } from "../vdom.js";
import { button, draft, drafted, empty, form, loaded, scroller } from "./controls.js";
import { difference } from "./difference.js";
import { spans } from "./spans.js";

/**
 * @import { Thread } from "../queries.js"
 * @import { Checkpoint } from "../types.js"
 * @import { Child } from "../vdom.js"
 *
 * A checkpoint's place in the tree: its lane, the lanes that end in it, and those that go on below it.
 * @typedef {{ lane: number, arriving: number[], passing: number[], goesOn: boolean }} Junction
 */

const LANE_WIDTH = 12;
const DOT_Y = 17;

/** @type {Record<string, string>} */
const ORIGINS = { input: "Input", edit: "Edit or fork", cancel: "Cancel" };

/** The current branch keeps the first lane. @type {(checkpoints: Checkpoint[]) => Junction[]} */
function junctions(checkpoints) {
  /** By lane, the checkpoint that it leads to. @type {(number | undefined)[]} */
  const lanes = [undefined];
  const lanesWhere = (/** @type {(target: number | undefined) => boolean} */ test) => [...lanes.keys()].filter((lane) => test(lanes[lane]));
  return checkpoints.map(({ id, parent, is_current }) => {
    const arriving = lanesWhere((target) => target === id);
    for (const lane of arriving) lanes[lane] = undefined;
    const passing = lanesWhere((target) => target !== undefined);
    const free = [...arriving, ...lanesWhere((target) => target === undefined), lanes.length].filter((lane) => lane > 0);
    const lane = is_current ? 0 : free[0];
    // The empty state, which is the first input's parent, is not listed.
    lanes[lane] = parent || undefined;
    return { lane, arriving, passing, goesOn: parent > 0 };
  });
}

/** @type {(junction: Junction, laneCount: number) => Child} */
function lines({ lane, arriving, passing, goesOn }, laneCount) {
  const x = (/** @type {number} */ at) => (at + 1) * LANE_WIDTH;
  const look = (/** @type {number} */ at) => (at ? "other" : "current");
  const down = (/** @type {number} */ at, /** @type {number} */ y1) => h("line", { class: look(at), x1: x(at), x2: x(at), y1, y2: "100%" });
  return h(
    "svg",
    { class: "lanes", width: x(laneCount), "aria-hidden": true },
    passing.map((at) => down(at, 0)),
    arriving.map((at) => h("path", { class: look(at), d: `M${x(at)} 0 Q${x(at)} ${DOT_Y} ${x(lane)} ${DOT_Y}` })),
    goesOn && down(lane, DOT_Y),
    h("circle", { class: look(lane), cx: x(lane), cy: DOT_Y, r: 4 }),
  );
}

/** @param {Checkpoint} checkpoint */
function titleOf({ origin, nodes }) {
  return ORIGINS[origin] ?? Object.entries(nodes).map(([node, tasks]) => (tasks > 1 ? `${node} ×${tasks}` : node)).join(", ");
}

/** @type {(thread: Thread, checkpoint: Checkpoint) => Child} */
function details(thread, checkpoint) {
  const disabled = isBusy(thread);
  return h(
    "div",
    { class: "details stack" },
    spans(thread, checkpoint.id),
    difference(thread, checkpoint),
    h(
      "div",
      { class: "row" },
      button("Fork from here", () => fork(checkpoint.id), { disabled }),
      button("Run from here", () => runFrom(checkpoint.id), { disabled }),
      h("a", { href: link({ view: "state" }) }, "State here"),
    ),
  );
}

/** @type {(thread: Thread, checkpoints: Checkpoint[]) => Child} */
function entries(thread, checkpoints) {
  const places = junctions(checkpoints);
  const laneCount = 1 + Math.max(0, ...places.map((place) => place.lane));
  return checkpoints.map((checkpoint, position) => {
    const isChosen = String(checkpoint.id) === state.address.checkpoint;
    const summary = h(
      "a",
      { class: "summary", href: link({ checkpoint: isChosen ? undefined : checkpoint.id }), "aria-expanded": isChosen },
      h("b", {}, titleOf(checkpoint)),
      h("small", { class: "soft" }, !checkpoint.is_current && "other branch · ", `step ${checkpoint.step} · `, h("time", { datetime: checkpoint.time }, timeOfDay(checkpoint.time))),
      h("span", { class: "row written" }, checkpoint.fields.map((name) => h("code", {}, name))),
    );
    const props = { key: checkpoint.id, class: `checkpoint ${checkpoint.is_current ? "" : "abandoned"}`, style: `padding-left: ${(laneCount + 1) * LANE_WIDTH}px` };
    return h("li", props, lines(places[position], laneCount), summary, isChosen && details(thread, checkpoint));
  });
}

/** @type {(thread: Thread) => Child} */
function pages(thread) {
  const { before, step } = state.address;
  const isNewest = !before && !step;
  const path = withQuery(`${inspectPath(thread.overview.id)}/checkpoints`, { before, step });
  // An older page changes only when the branches do, and costs more to read.
  const entry = read(path, isNewest || !isBusy(thread) ? thread.head.checkpoint : null);
  const now = isNewest && thread.head.next.length > 0 && h("div", { class: "details now" }, h("b", {}, "Now"), spans(thread));
  return [
    now,
    loaded(entry, (/** @type {{ entries: Checkpoint[], has_older: boolean }} */ page) => [
      h("ol", { id: "checkpoints" }, entries(thread, page.entries)),
      h(
        "div",
        { class: "row pager" },
        !isNewest && h("a", { key: "newest", href: link({ before: undefined, step: undefined }) }, "Newest"),
        page.has_older && h("a", { key: "older", href: link({ before: page.entries.at(-1)?.id, step: undefined }) }, "Older"),
      ),
    ]),
  ];
}

/** @type {(thread: Thread | undefined) => Child} */
export function timelinePane(thread) {
  const hasCheckpoints = thread?.head.checkpoint.checkpoint_id;
  const jump = form(
    { class: "row" },
    () => go(link({ step: draft("step"), before: undefined })),
    drafted("input", "step", { type: "number", min: 0, "aria-label": "Go to step", placeholder: "Go to step" }),
  );
  return h(
    "section",
    { id: "timeline", "aria-label": "Timeline" },
    h("div", { class: "heading" }, h("h3", {}, "Timeline"), hasCheckpoints && jump),
    scroller("Checkpoints", { class: "scroll" }, hasCheckpoints ? pages(thread) : empty("Each step of a run will appear here.")),
  );
}
