// What is shown, how it is fetched, and what the controls do.

import { Unauthorized, call, stream, threadPath } from "./api.js";
import { chat } from "./chat.js";
import { byId, html, pretty, redraw } from "./dom.js";
import { drawing } from "./drawing.js";
import { countDown, question } from "./question.js";
import { countsOf, dashboard } from "./reuse.js";
import { STATUSES, filters, threadList, title } from "./threads.js";
import { lineage, timeline } from "./timeline.js";

/** @import { Fields, State, Thread } from "./api.js" */

const PAGE = 100;

const view = {
  /** @type {Map<string, { shape: import("./drawing.js").Shape, isChat: boolean }>} */
  graphs: new Map(),
  status: "",
  /** @type {Thread[]} */
  threads: [],
  /** @type {{ thread: Thread, head: State, history: State[] } | undefined} */
  open: undefined,
  /**
   * The run that this page began: its running tasks, and the messages that are not yet in the state.
   * @type {{ thread: string, tasks: Map<string, string>, messages: Map<string, Fields> } | undefined}
   */
  live: undefined,
};

const chosen = () => new URLSearchParams(location.hash.slice(1)).get("thread") ?? "";
const choose = (/** @type {string} */ thread) => (location.hash = String(new URLSearchParams({ thread })));
const graphName = () => view.open?.thread.metadata.graph_id ?? byId("graphs").value;

function render() {
  const { thread, head, history = [] } = view.open ?? {};
  const [graph, live] = [view.graphs.get(graphName()), view.live?.thread === chosen() ? view.live : undefined];
  const status = live ? "busy" : (thread?.status ?? "");
  redraw("filters", view.status, () => filters(view.status, (status) => attempt(() => (view.status = status))));
  redraw("threads", [view.threads.map((each) => [each.thread_id, each.status, each.updated_at]), chosen()], () => threadList(view.threads, chosen(), choose));
  byId("title").textContent = thread ? title(thread) : `New ${graphName()} thread`;
  byId("status").textContent = status && STATUSES[status];
  byId("status").dataset.status = status;
  byId("stop").hidden = status !== "busy";
  byId("proceed").hidden = status === "busy" || !head?.next.length || head.interrupts.length > 0;
  byId("message").placeholder = graph?.isChat ? "Message" : 'Input, such as {"field": 1}';

  // The nodes of the latest input's steps, and those at work or waiting.
  const path = head ? lineage(history, head) : [];
  const since = path.findIndex((state) => state.metadata.source === "input");
  const visited = path.slice(0, since < 0 ? undefined : since).flatMap((state) => Object.keys(state.metadata.writes));
  const due = live ? [...live.tasks.values()] : (head?.next ?? []);
  const dueLook = { busy: "running", error: "failed" }[status] ?? "waiting";
  const look = (/** @type {string} */ node) => (due.includes(node) ? dueLook : visited.includes(node) ? "visited" : "");
  redraw("drawing", [graphName(), visited, due, dueLook], () => (graph ? [drawing(graph.shape, look)] : []));
  redraw("timeline", [chosen(), head?.checkpoint, history.map((state) => state.created_at)], () => timeline(history, /** @type {State} */ (head), fork));

  /** @type {Fields[]} */
  const stored = Array.isArray(head?.values.messages) ? head.values.messages : [];
  const messages = [...stored, ...[...(live?.messages.values() ?? [])].filter((message) => !stored.some((old) => old.id === message.id))];
  const failure = head?.tasks.find((task) => task.error)?.error;
  const withFailure = () => [...chat(messages, graph?.isChat ?? true), ...(failure ? [html("p", { class: "message tool" }, `Failed: ${failure}`)] : [])];
  const hasNews = redraw("chat", [messages, graph?.isChat, failure], withFailure);
  redraw("state", head?.values ?? {}, () => [new Text(pretty(head?.values ?? {}))]);
  redraw("reuse", countsOf(view.threads), () => dashboard(countsOf(view.threads)));
  const waiting = status === "busy" ? [] : (head?.interrupts ?? []);
  const ask = (/** @type {import("./api.js").Interrupt} */ asked) =>
    question(asked, head?.metadata.questions[asked.id], (answer) => attempt(() => run({ command: { resume: { [asked.id]: answer() } }, strict_resume: true })));
  if (redraw("questions", waiting, () => waiting.map(ask)) || hasNews) byId("chat").lastElementChild?.scrollIntoView({ block: "nearest" });
  countDown();
}

async function loadGraphs() {
  for (const { graph_id: name } of await call("/assistants/search", { metadata: { created_by: "system" }, limit: 1000 })) {
    const path = `/assistants/${encodeURIComponent(name)}`;
    const [shape, schemas] = await Promise.all([call(`${path}/graph`), call(`${path}/schemas`)]);
    view.graphs.set(name, { shape, isChat: "messages" in schemas.state_schema.properties });
  }
  redraw("graphs", [...view.graphs.keys()], () => [...view.graphs.keys()].map((name) => html("option", { value: name }, name)));
}

let refreshes = 0;

async function refresh() {
  const [id, turn] = [chosen(), ++refreshes];
  if (!view.graphs.size) await loadGraphs();
  const threads = await call("/threads/search", { limit: PAGE, sort_by: "updated_at", status: view.status || null });
  const thread = id ? await call(threadPath(id)) : undefined;
  let open = thread && view.open;
  if (thread && JSON.stringify(thread) !== JSON.stringify(open?.thread)) {
    const [head, history] = await Promise.all([call(`${threadPath(id)}/state`), call(`${threadPath(id)}/history`, { limit: PAGE })]);
    // The empty state at step -1 has nothing to show or to go on from.
    open = { thread, head, history: history.filter((/** @type {State} */ state) => state.metadata.step >= 0) };
  }
  // An answer that has been overtaken would show the past.
  if (turn !== refreshes) return;
  Object.assign(view, { threads, open });
  render();
}

/** @param {unknown} error */
function complain(error) {
  const login = /** @type {HTMLDialogElement} */ (document.getElementById("login"));
  if (error instanceof Unauthorized) return login.open || login.showModal();
  byId("problem").textContent = error instanceof Error ? error.message : String(error);
}

/** @param {() => unknown} action */
async function attempt(action) {
  byId("problem").textContent = "";
  await Promise.resolve().then(action).catch(complain);
  await refresh().catch(complain);
}

/** @type {(body: Fields, sent?: Fields) => Promise<void>} */
async function run(body, sent) {
  const assistant_id = graphName();
  const thread = chosen() || (await call("/threads", { metadata: { graph_id: assistant_id } })).thread_id;
  const live = (view.live = { thread, tasks: new Map(), messages: new Map(sent ? [[sent.id, sent]] : []) });
  choose(thread);
  try {
    for await (const { event, data } of stream(`${threadPath(thread)}/runs/stream`, { assistant_id, stream_mode: ["tasks", "messages-tuple"], ...body })) {
      if (event === "error") throw new Error(data.message);
      if (event === "tasks" && !live.tasks.delete(data.id)) live.tasks.set(data.id, data.name);
      if (event === "messages") {
        const [{ id, content, type }] = data;
        live.messages.set(id, { id, type, content: (live.messages.get(id)?.content ?? "") + content });
      }
      render();
    }
    await refresh();
  } finally {
    if (view.live === live) view.live = undefined;
  }
}

/** @param {State} state */
function fork({ checkpoint }) {
  attempt(() => call(`${threadPath(chosen())}/state`, { checkpoint, values: {} }));
}

function send() {
  const typed = byId("message").value;
  const message = { id: `${Date.now()}-${Math.random().toString(36).slice(2)}`, type: "human", content: typed };
  const isChat = view.graphs.get(graphName())?.isChat;
  const input = isChat ? { messages: [message] } : JSON.parse(typed);
  byId("message").value = "";
  return run({ input }, isChat ? message : undefined).catch((error) => {
    byId("message").value ||= typed;
    throw error;
  });
}

async function stop() {
  const runs = `${threadPath(chosen())}/runs`;
  for (const status of ["pending", "running"]) {
    for (const { run_id } of await call(`${runs}?status=${status}&limit=${PAGE}`)) await call(`${runs}/${run_id}/cancel?wait=1`, {});
  }
}

byId("composer").onsubmit = (event) => (event.preventDefault(), attempt(send));
byId("message").onkeydown = (event) => {
  // Korean input ends a syllable with Enter.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("message").form?.requestSubmit();
};
byId("new").onclick = byId("graphs").onchange = () => attempt(() => choose(""));
byId("proceed").onclick = () => attempt(() => run({}));
byId("stop").onclick = () => attempt(stop);
byId("login").onclose = () => attempt(() => sessionStorage.setItem("key", byId("key").value.trim()));
for (const tab of byId("tabs").querySelectorAll("button")) {
  tab.onclick = () => {
    for (const other of byId("tabs").querySelectorAll("button")) {
      other.ariaSelected = String(other === tab);
      byId(other.dataset.pane ?? "").hidden = other !== tab;
    }
  };
}
addEventListener("hashchange", () => refresh().catch(complain));
setInterval(countDown, 250);

// One at a time, so that a slow server is not buried.
for (;;) {
  if (!document.hidden) await refresh().catch(complain);
  await new Promise((resolve) => setTimeout(resolve, view.open?.thread.status === "busy" ? 400 : 1500));
}
