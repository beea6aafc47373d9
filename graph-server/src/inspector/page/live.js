// The page's only stream: that of the open thread. It brings the pieces of messages, and word that
// something has changed. A browser allows six connections to a server, so other threads get none.

import { events, threadPath } from "./api.js";
import { state, update } from "./state.js";

/** @import { Live } from "./state.js" */

const RECONNECT_MS = 1000;

/** However many events come, the thread is read again at most this often. */
const REFRESH_MS = 200;

/** A run's messages stay this long after its end, by when the stored ones have taken their place. */
const LINGER_MS = 2000;

/** @type {{ thread: string, stop: AbortController } | undefined} */
let following;
let isRefreshDue = false;

/** Follows this thread from now on, or none. @param {string | undefined} thread */
export function follow(thread) {
  if (following?.thread === thread) return;
  following?.stop.abort();
  following = thread ? { thread, stop: new AbortController() } : undefined;
  if (following) listen(following.thread, following.stop.signal);
}

/** @type {(thread: string, signal: AbortSignal) => Promise<void>} */
async function listen(thread, signal) {
  /** @type {Live} */
  const live = { thread, messages: new Map() };
  update({ live });
  // This asks for all that the server still holds, so a reply that has begun is seen whole.
  let lastId = "-1";
  while (!signal.aborted) {
    try {
      for await (const { event, data, id } of events(`${threadPath(thread)}/stream`, { signal, headers: { "last-event-id": lastId } })) {
        lastId = id ?? lastId;
        take(live, event, data);
      }
    } catch {
      // Reading the thread tells the person what is wrong.
    }
    refreshSoon();
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

/** @type {(live: Live, event: string, data: string) => void} */
function take(live, event, data) {
  const [mode, ...namespace] = event.split("|");
  if (mode === "metadata") forget(live, JSON.parse(data).status === "run_done" ? LINGER_MS : 0);
  if (mode !== "messages") return refreshSoon();
  const [piece] = JSON.parse(data);
  const scope = namespace.map((part) => part.split(":")[0]).join(" › ");
  if (piece.type === "AIMessageChunk" && typeof piece.content === "string") {
    const content = `${live.messages.get(piece.id)?.message.content ?? ""}${piece.content}`;
    live.messages.set(piece.id, { scope, message: { id: piece.id, type: "ai", content } });
  }
  update();
}

/** @type {(live: Live, delay: number) => void} */
function forget({ messages }, delay) {
  const ids = [...messages.keys()];
  if (delay) setTimeout(() => ids.forEach((id) => messages.delete(id)), delay);
  else messages.clear();
}

function refreshSoon() {
  if (isRefreshDue) return;
  isRefreshDue = true;
  setTimeout(() => {
    isRefreshDue = false;
    update({ changes: state.changes + 1 });
  }, REFRESH_MS);
}
