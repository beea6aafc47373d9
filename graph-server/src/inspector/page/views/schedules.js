// The crons: listing, pausing, deleting and adding them.

import { link, linkAway } from "../address.js";
import { call, post } from "../api.js";
import { dateAndTime, parseJson, shorten } from "../format.js";
import { assistants } from "../queries.js";
import { read } from "../resources.js";
import { clearDrafts, state } from "../state.js";
import { h } from "../vdom.js";
import { button, confirmedButton, disclosure, draft, drafted, empty, form, labelled, loaded, options } from "./controls.js";

/**
 * @import { Fields } from "../types.js"
 * @import { Child } from "../vdom.js"
 */

const PAGE = 50;

/** @type {(cron: Fields) => Child} */
function card(cron) {
  const path = `/runs/crons/${encodeURIComponent(cron.cron_id)}`;
  const name = assistants()?.find((assistant) => assistant.assistant_id === cron.assistant_id)?.name ?? cron.assistant_id;
  const next = cron.next_run_date ? `Next at ${dateAndTime(cron.next_run_date)}` : cron.enabled ? "Ended" : "Paused";
  return h(
    "li",
    { key: cron.cron_id, class: "card stack" },
    h("p", {}, h("b", {}, name), " ", h("code", {}, cron.schedule), ` ${cron.timezone ?? "UTC"} · ${next}`),
    h("p", { class: "soft" }, cron.thread_id ? ["On ", h("a", { href: linkAway({ thread: cron.thread_id }) }, cron.thread_id)] : "On a new thread each time"),
    h("pre", {}, shorten(JSON.stringify(cron.payload.input ?? null), 400)),
    cron.error && h("p", { class: "problem" }, cron.error),
    h(
      "div",
      { class: "row" },
      button(cron.enabled ? "Pause" : "Resume", () => call(path, { method: "PATCH", body: { enabled: !cron.enabled } })),
      confirmedButton("Delete", "Delete this schedule?", () => call(path, { method: "DELETE" })),
    ),
  );
}

function newSchedule() {
  const all = assistants() ?? [];
  const first = all.at(0)?.assistant_id;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const create = async () => {
    await post("/runs/crons", {
      assistant_id: draft("cron assistant", first),
      schedule: draft("cron line").trim(),
      timezone: draft("cron zone", zone).trim(),
      input: parseJson(draft("cron input", "{}"), "The input"),
      on_run_completed: "keep",
    });
    clearDrafts("cron ");
  };
  return form(
    { class: "stack" },
    create,
    labelled("Assistant to run", drafted("select", "cron assistant", { initial: first }, options(all.map((assistant) => [assistant.assistant_id, assistant.name])))),
    labelled("Cron line", drafted("input", "cron line", { required: true, placeholder: "30 7 * * MON-FRI" })),
    labelled("Time zone", drafted("input", "cron zone", { initial: zone })),
    labelled("Input, as JSON", drafted("textarea", "cron input", { initial: "{}", class: "code" })),
    h("div", {}, h("button", { class: "primary" }, "Add schedule")),
  );
}

export function schedulesPage() {
  const offset = Number(state.address.offset ?? 0);
  const list = (/** @type {Fields[]} */ crons) => [
    crons.length ? h("ul", { class: "stack" }, crons.map(card)) : empty("There are no schedules."),
    h("div", { class: "row" }, offset > 0 && h("a", { href: link({ offset: undefined }) }, "First"), crons.length === PAGE && h("a", { href: link({ offset: offset + PAGE }) }, "More")),
  ];
  return [disclosure("new schedule", "New schedule", newSchedule, { class: "card" }), loaded(read("/runs/crons/search", state.ticks, { limit: PAGE, offset }), list)];
}
