// Starts the page. It draws the state whenever that has changed, and lets time and the browser change it.

import { readAddress } from "./address.js";
import { follow } from "./live.js";
import { settle } from "./outbox.js";
import { openThread } from "./queries.js";
import { forgetUnused } from "./resources.js";
import { WIDE, state, update, watch } from "./state.js";
import { h, render } from "./vdom.js";
import { shell } from "./views/shell.js";

/** How often lists are read again. The open thread has a stream as well. */
const TICK_MS = 2000;

/** A state or an address may hold what no view expects, and must not leave the page frozen. */
function describePage() {
  try {
    return shell();
  } catch (error) {
    reportError(error);
    return h("main", {}, h("p", { class: "empty", role: "alert" }, `This view cannot be shown (${error}). `, h("a", { href: "#" }, "Go to the start")));
  }
}

function draw() {
  render(/** @type {Element} */ (document.getElementById("page")), describePage());
  followOpenThread();
  settle();
  forgetUnused();
  const wanted = document.getElementById(state.focus);
  if (wanted) {
    wanted.focus();
    update({ focus: "" });
  }
}

/** A tab in the background gives up its connection. */
function followOpenThread() {
  follow(document.hidden || state.keyProblem !== undefined ? undefined : openThread()?.overview.id);
}

const tick = () => update({ ticks: state.ticks + 1 });

watch(draw);
addEventListener("hashchange", readAddress);
WIDE.addEventListener("change", () => update({ isWide: WIDE.matches, isListOpen: WIDE.matches }));
document.addEventListener("visibilitychange", () => {
  followOpenThread();
  tick();
});
setInterval(() => document.hidden || tick(), TICK_MS);
// Countdowns show seconds.
setInterval(() => document.querySelector("[role=timer]") && update(), 500);
readAddress();
