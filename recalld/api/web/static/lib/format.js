// Numbers, times and names as people read them.

const AGENTS = new Map([
  /* The server adds the names of the agents here. */
  ["journal", "Note journal"],
  ["git", "Git"],
  ["github", "GitHub"],
]);
const UNITS = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];
const RELATIVE = new Intl.RelativeTimeFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

export const number = (value) => value.toLocaleString("en");
export const compact = (value) => COMPACT.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const agentName = (tool) => AGENTS.get(tool) ?? tool;
export const shortId = (id) => id.slice(0, 8);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (code) => capital(code.replaceAll("_", " "));
export const clock = (at) => new Date(at).toLocaleTimeString([], { timeStyle: "short" });
export const moment = (at) =>
  new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

const DAY = { month: "short", day: "numeric" };
const TIME = { hour: "numeric", minute: "2-digit" };
const FORMATS = new Map();

/** The year is left out if it is this one. A formatter is slow to make, so each is kept. */
function formatter(parts, ...times) {
  const old = times.some((at) => new Date(at).getFullYear() !== new Date().getFullYear());
  const options = old ? { ...parts, year: "numeric" } : parts;
  const name = JSON.stringify(options);
  if (!FORMATS.has(name)) FORMATS.set(name, new Intl.DateTimeFormat([], options));
  return FORMATS.get(name);
}

const range = (parts, first, last) =>
  formatter(parts, first, last).formatRange(new Date(first), new Date(last));
export const shortDay = (at) => formatter(DAY, at).format(new Date(at));
export const stamp = (at) => formatter({ ...DAY, ...TIME }, at).format(new Date(at));
export const days = (first, last) => range(DAY, first, last);
export const period = (first, last) => range({ ...DAY, ...TIME }, first, last);

/** Rounded down, so that only everything is 100%. Nothing out of nothing has no share. */
export function percent(part, whole) {
  return whole ? `${Math.floor((part / whole) * 1000) / 10}%` : "–";
}

export function ago(at) {
  const seconds = (new Date(at) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit ? RELATIVE.format(Math.trunc(seconds / size), unit) : "just now";
}

/** As `time_left` in the daemon: no more exact than an estimate is. */
export function timeLeft(seconds) {
  if (seconds < 55) return `about ${Math.max(10 * Math.round(seconds / 10), 10)} seconds left`;
  const [size, unit] = seconds < 90 * 60 ? [60, "minute"] : [3600, "hour"];
  return `about ${counted(Math.round(seconds / size), unit)} left`;
}

export function day(at) {
  const date = new Date(at);
  const yesterday = new Date();
  if (date.toDateString() === yesterday.toDateString()) return "Today";
  yesterday.setDate(yesterday.getDate() - 1);
  if (date.toDateString() === yesterday.toDateString()) return "Yesterday";
  return date.toLocaleDateString([], { dateStyle: "full" });
}
