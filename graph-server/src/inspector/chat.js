// A state's `messages`.

import { html } from "./dom.js";

/** @typedef {import("./api.js").Fields} Fields */

/** @param {Fields} message */
export function text(message) {
  if (typeof message?.content !== "string") return JSON.stringify(message?.content ?? message);
  const calls = Array.isArray(message.tool_calls) ? message.tool_calls : [];
  return [message.content, ...calls.map((call) => `→ ${call.name} ${JSON.stringify(call.args)}`)].filter(Boolean).join("\n");
}

/** @type {(messages: Fields[], isChat: boolean) => Node[]} */
export function chat(messages, isChat) {
  const hint = isChat ? "Send a message to begin." : "This graph has no messages. Give it input as JSON below.";
  const kind = (/** @type {Fields} */ message) => ["human", "tool"].find((type) => type === message?.type) ?? "ai";
  const bubbles = messages.map((message) => html("p", { class: `message ${kind(message)}` }, text(message)));
  return bubbles.length ? bubbles : [html("p", { class: "empty" }, hint)];
}
