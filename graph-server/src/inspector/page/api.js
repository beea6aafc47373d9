// Requests to the server. Their paths are relative to the page, so that it works under any prefix.

import { state, update } from "./state.js";

/** @typedef {{ method?: string, body?: unknown, signal?: AbortSignal, headers?: Record<string, string> }} Options */

/** What a proxy answers while the server behind it is away. */
const GATEWAY_ERRORS = [502, 504];

/** A request that has failed. Its status is 0 if the server was not reached. */
export class Failure extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** How far the server's clock is ahead of this one, in milliseconds. Its header has whole seconds. */
let skew = 0;

export const serverNow = () => Date.now() + skew;

/** @param {string} id */
export const threadPath = (id) => `/threads/${encodeURIComponent(id)}`;

/** @type {(path: string, query: Record<string, unknown>) => string} */
export function withQuery(path, query) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, String(value)]));
  return `${path}?${new URLSearchParams(pairs)}`;
}

function unreachable() {
  update({ isOffline: true });
  return new Failure(0, "the server cannot be reached");
}

/** @type {(path: string, options?: Options) => Promise<Response>} */
async function request(path, { body, method = body === undefined ? "GET" : "POST", signal, headers } = {}) {
  const { key } = state;
  const response = await fetch(`..${path}`, {
    method,
    headers: { "content-type": "application/json", ...(key ? { "x-api-key": key } : {}), ...headers },
    body: JSON.stringify(body),
    signal,
  }).catch((error) => {
    throw signal?.aborted ? error : unreachable();
  });
  if (GATEWAY_ERRORS.includes(response.status)) throw unreachable();
  if (state.isOffline) update({ isOffline: false, ticks: state.ticks + 1, changes: state.changes + 1 });
  if (response.status === 401 && key === state.key && state.keyProblem === undefined) {
    update({ keyProblem: key ? "The server does not accept this key." : "" });
  }
  if (!response.ok) {
    const reply = await response.json().catch(() => ({}));
    throw new Failure(response.status, reply.detail ?? `the server answered ${response.status}`);
  }
  const ahead = Date.parse(response.headers.get("date") ?? "") - Date.now();
  skew = Math.abs(ahead) > 2000 ? ahead : 0;
  return response;
}

/** @type {(path: string, options?: Options) => Promise<any>} */
export async function call(path, options) {
  const response = await request(path, options);
  const text = await response.text().catch(() => Promise.reject(unreachable()));
  return text ? JSON.parse(text) : null;
}

/** @type {(path: string, body?: unknown) => Promise<any>} */
export const post = (path, body = {}) => call(path, { body });

/**
 * Reads server-sent events, whose data is left unparsed. EventSource could not send the key.
 * @param {string} path
 * @param {Options} options
 * @returns {AsyncGenerator<Record<string, string>>}
 */
export async function* events(path, options) {
  const { body } = await request(path, options);
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Record<string, string>} */
  let event = {};
  let line = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const pieces = read.value.split("\n");
    const unfinished = pieces.pop();
    for (const piece of pieces) {
      line += piece;
      if (line) {
        const colon = line.indexOf(":");
        event[line.slice(0, colon)] = line.slice(colon + 2);
      } else {
        if (event.event) yield event;
        event = {};
      }
      line = "";
    }
    line += unfinished;
  }
}

/** A header can only hold ASCII, and `fetch` throws on anything else. @param {string} key */
export function signIn(key) {
  if (!/^[!-~]+$/.test(key)) return update({ keyProblem: "A key has only Latin letters, digits and punctuation." });
  sessionStorage.setItem("key", key);
  update({ key, keyProblem: undefined, resources: new Map() });
}

/** Nothing of one owner may stay for the next. */
export function signOut() {
  sessionStorage.clear();
  location.replace(location.pathname);
}
