// The server's routes, relative to the page so that it works under any prefix.

/**
 * @typedef {Record<string, any>} Fields
 * @typedef {{ id: string, value: unknown, response_schema?: Fields }} Interrupt
 * @typedef {{ thread_id: string, status: string, updated_at: string, metadata: Fields, values: Fields | null }} Thread
 * @typedef {{ checkpoint_id: string | null }} Checkpoint
 * @typedef {{ values: Fields, next: string[], tasks: { error: string | null }[], interrupts: Interrupt[],
 *   checkpoint: Checkpoint, parent_checkpoint: Checkpoint | null, created_at: string, metadata: Fields }} State
 */

export class Unauthorized extends Error {}

/** How far the server's clock is ahead of this one, in milliseconds. Its header has whole seconds. */
export let skew = 0;

/** @type {(path: string, body?: unknown) => Promise<Response>} */
async function request(path, body) {
  const key = sessionStorage.getItem("key");
  const response = await fetch(`..${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { "content-type": "application/json", ...(key ? { "x-api-key": key } : {}) },
    body: JSON.stringify(body),
  });
  if (response.status === 401) throw new Unauthorized("A valid API key is needed");
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  const ahead = Date.parse(response.headers.get("date") ?? "") - Date.now();
  skew = Math.abs(ahead) > 2000 ? ahead : 0;
  return response;
}

/** @type {(path: string, body?: unknown) => Promise<any>} */
export async function call(path, body) {
  const response = await request(path, body);
  return response.status === 200 ? response.json() : null;
}

/** @param {string} id */
export const threadPath = (id) => `/threads/${encodeURIComponent(id)}`;

/**
 * EventSource can neither post nor send a key.
 * @param {string} path
 * @param {unknown} body
 * @returns {AsyncGenerator<{ event: string, data: any }>}
 */
export async function* stream(path, body) {
  const reader = (await request(path, body)).body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; (read = await reader?.read()) && !read.done; ) {
    const frames = (rest + read.value).split("\n\n");
    rest = frames.pop() ?? "";
    for (const lines of frames.map((frame) => frame.split("\n"))) {
      const [event, data] = ["event: ", "data: "].map((tag) => lines.find((line) => line.startsWith(tag))?.slice(tag.length));
      if (event && data) yield { event, data: JSON.parse(data) };
    }
  }
}
