// Values as people read them.

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2) ?? "";

/** @type {(text: string, length: number) => string} */
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

/** Turns `age_seconds` or `ApproveCall` into words. @param {string} name */
export function words(name) {
  const spaced = name.replaceAll("_", " ").replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

const DATE = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const FAR_DATE = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
const TIME = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

/** @param {string} time */
export function dateAndTime(time) {
  const date = new Date(time);
  return (date.getFullYear() === new Date().getFullYear() ? DATE : FAR_DATE).format(date);
}

/** @param {string} time */
export const timeOfDay = (time) => TIME.format(new Date(time));

/** @param {number} millis */
export function duration(millis) {
  if (millis < 1000) return `${millis.toFixed(millis < 10 ? 1 : 0)} ms`;
  if (millis < 120_000) return `${(millis / 1000).toFixed(1)} s`;
  if (millis < 7_200_000) return `${Math.round(millis / 60_000)} min`;
  return `${Math.round(millis / 3_600_000)} h`;
}

/** @param {import("./types.js").Row} row */
export const statusOf = (row) => (row.until ? `Sleeps until ${dateAndTime(row.until)}` : words(row.status));

/** A run's error without its thread, and without its superstep, which is not the timeline's step. @param {string} error */
export const reasonOf = (error) => error.replace(/^thread `.*?`[,:] /, "").replace(/^(node `.*?`), step \d+/, "$1");

/** @type {(text: string, what: string) => any} */
export function parseJson(text, what) {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${what} is not valid JSON: ${/** @type {Error} */ (cause).message}`, { cause });
  }
}

/** Tells a screen reader which voice to use. @param {string} text */
export const languageOf = (text) => (/[가-힣]/.test(text.slice(0, 200)) ? "ko" : undefined);

/** @param {unknown} value @returns {value is Record<string, any>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
