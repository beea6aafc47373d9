// The whole page: its header, the list beside the chosen view, notices and dialogs.

import { go, link } from "../address.js";
import { signIn } from "../api.js";
import { act, state, update } from "../state.js";
import { h } from "../vdom.js";
import { form, scroller, viewButton } from "./controls.js";
import { reusePage } from "./reuse.js";
import { schedulesPage } from "./schedules.js";
import { PAGES, sidebar } from "./sidebar.js";
import { storePage } from "./store.js";
import { isThreadMissing, threadBody, threadHeading } from "./thread.js";

/** @import { Child, Props } from "../vdom.js" */

/** @type {Record<string, () => Child>} */
const BODIES = { schedules: schedulesPage, store: storePage, reuse: reusePage };

const LOGO = h(
  "svg",
  { viewBox: "0 0 24 24", "aria-hidden": true },
  h("path", { d: "M5 18h7V6h7" }),
  [[5, 18], [12, 12], [19, 6]].map(([cx, cy]) => h("circle", { cx, cy, r: 2.6 })),
);

/** @type {(props: Props, ...children: Child[]) => Child} */
function dialog(props, ...children) {
  const afterRender = (/** @type {HTMLDialogElement} */ element) => element.open || element.showModal();
  return h("dialog", { ...props, afterRender }, children);
}

/** The key is not a draft, since drafts are kept. */
function keyDialog() {
  const submit = () => signIn(/** @type {HTMLInputElement} */ (document.getElementById("key")).value.trim());
  return dialog(
    { id: "sign-in", "aria-label": "Sign in", oncancel: (/** @type {Event} */ event) => event.preventDefault(), onclose: () => update() },
    form(
      { class: "stack" },
      submit,
      h("h2", {}, "This server needs an API key"),
      h("input", { id: "key", type: "password", "aria-label": "API key", autocomplete: "off", required: true }),
      h("p", { class: "problem", role: "alert" }, state.keyProblem),
      h("button", { class: "primary" }, "Open"),
    ),
  );
}

/** @param {NonNullable<typeof state.confirmation>} confirmation */
function confirmationDialog({ text, action, onConfirm }) {
  // Closing the element gives the focus back to the button that opened it.
  const onclose = (/** @type {{ target: HTMLDialogElement }} */ event) => {
    update({ confirmation: undefined });
    if (event.target.returnValue === "yes") act(onConfirm);
  };
  const buttons = h("div", { class: "row" }, h("button", { autofocus: true }, "Keep it"), h("button", { value: "yes", class: "danger" }, action));
  return dialog({ id: "confirm", "aria-label": text, onclose }, h("form", { method: "dialog", class: "stack" }, h("p", {}, text), buttons));
}

function notices() {
  const { isOffline, notice } = state;
  const dismiss = viewButton("Dismiss", () => update({ notice: undefined }), { class: "quiet" });
  return h(
    "div",
    { id: "notices", "aria-live": "polite" },
    isOffline && h("p", { key: "offline", class: "notice", "data-status": "failed" }, "The server cannot be reached. The page keeps trying, and keeps what you have typed."),
    notice && h("p", { key: "notice", class: "notice row", "data-status": notice.isError ? "failed" : "waiting" }, h("span", {}, notice.text), dismiss),
  );
}

function skipToInput() {
  if (!state.isWide) go(link({ view: "chat" }));
  update({ focus: "message", isListOpen: state.isWide && state.isListOpen });
}

export function shell() {
  const { page } = state.address;
  const body = Object.hasOwn(BODIES, page) ? BODIES[page] : undefined;
  const isMissing = !body && isThreadMissing();
  const isListOpen = state.isListOpen || isMissing;
  const toggleList = viewButton("☰", () => update({ isListOpen: !isListOpen }), { "aria-label": "Threads", "aria-expanded": isListOpen });
  return [
    h(
      "header",
      {},
      !body && viewButton("Skip to the input", skipToInput, { class: "skip" }),
      h("div", { class: "row brand" }, toggleList, h("h1", {}, LOGO, h("span", {}, "stepgraph"))),
      body ? h("h2", {}, PAGES[page]) : threadHeading(),
    ),
    isListOpen && sidebar(),
    // On a phone the list takes the place of the view.
    h("main", { hidden: isListOpen && !state.isWide && !isMissing }, notices(), body ? scroller(PAGES[page], { class: "scroll page" }, body()) : threadBody()),
    state.keyProblem !== undefined && keyDialog(),
    state.confirmation && confirmationDialog(state.confirmation),
  ];
}
