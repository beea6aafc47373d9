// What the controls do to the open thread.

import { go, link, linkAway } from "./address.js";
import { call, post, threadPath, withQuery } from "./api.js";
import { runOptions } from "./options.js";
import { STREAMING, queue } from "./outbox.js";
import { currentAssistant, inspectPath } from "./queries.js";
import { setToggle, state, tell } from "./state.js";

/** @import { Fields, Message } from "./types.js" */

const openPath = () => threadPath(state.address.thread);

/** Shows the head again, where what follows will happen. */
const showHead = () => go(link({ checkpoint: undefined, before: undefined, step: undefined }), { replace: true });

/** @type {(body: Fields, message?: Message) => void} */
export function run(body, message) {
  const assistant = currentAssistant();
  if (!assistant) throw new Error("The server has no graph to run.");
  queue(assistant, { ...runOptions(assistant.assistant_id), ...body }, message);
}

/** Goes on from a breakpoint, or tries the failed tasks again. */
export const proceed = () => run({});

/** @param {number | string} checkpoint */
export function runFrom(checkpoint) {
  run({ checkpoint_id: String(checkpoint) });
  showHead();
}

/** An answer is not queued, since its question may be gone by the time of a later try. @type {(question: string, value: unknown) => Promise<void>} */
export async function answer(question, value) {
  const assistant_id = currentAssistant()?.assistant_id;
  await post(`${openPath()}/runs`, { assistant_id, command: { resume: { [question]: value } }, ...runOptions(assistant_id), ...STREAMING });
}

/** @type {(values: Fields, options: { checkpoint?: string | number, asNode?: string }) => Promise<void>} */
export async function editState(values, { checkpoint, asNode }) {
  await post(`${openPath()}/state`, { values, checkpoint_id: checkpoint?.toString(), as_node: asNode || undefined });
  showHead();
}

/** @param {number} checkpoint */
export const fork = (checkpoint) => editState({}, { checkpoint });

/** Stops its runs, and ends its waits and its children. */
export const cancel = () => post(`${openPath()}/cancel`);

/** @type {(name: string, value: unknown) => Promise<void>} */
export async function signal(name, value) {
  await post(`${openPath()}/signals`, { name, value });
  tell(`The signal ${name} was sent.`);
}

/** @type {(message: Message) => Promise<{ checkpoint: number, parent: number }>} */
const inputOf = (message) => call(withQuery(`${inspectPath(state.address.thread)}/input`, { message: message.id }));

/** Answers a person's message anew, on a branch. @param {Message} message */
export async function regenerate(message) {
  runFrom((await inputOf(message)).checkpoint);
}

/** Puts another message in the place of a person's, on a branch. @type {(old: Message, message: Message) => Promise<void>} */
export async function replace(old, message) {
  const { parent } = await inputOf(old);
  run({ checkpoint_id: String(parent), input: { messages: [message] } }, message);
}

export async function deleteThread() {
  await call(openPath(), { method: "DELETE" });
  setToggle("deletions", (state.toggles.deletions ?? 0) + 1);
  go(linkAway({}));
  tell("The thread was deleted.");
}
