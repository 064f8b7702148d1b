// Days, weeks and months in the reader's own time zone, which may not be the daemon's.

const CALENDAR = /^(\d{4})-(\d\d)(?:-(\d\d))?$/;

/** `2026-05-18`. */
export function dayOf(at) {
  const date = new Date(at);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

export const midnight = (day) => new Date(`${day}T00:00`);

export function addDays(day, count) {
  const date = midnight(day);
  date.setDate(date.getDate() + count);
  return dayOf(date);
}

export const mondayOf = (day) => addDays(day, -((midnight(day).getDay() + 6) % 7));

/** "date" or "month", as an input's type names them. Any other time is "text". */
export function typeOf(text) {
  return span(text) ? (text.length > 7 ? "date" : "month") : "text";
}

/** The filters with days and months as exact times. The daemon reads any other form itself. */
export function exact({ since, until, during, ...others }) {
  if (span(during) && !since && !until) [since, until, during] = [during, during];
  const times = { since: span(since)?.[0] ?? since, until: span(until)?.[1] ?? until, during };
  return { ...others, ...times };
}

/** The first and the last second. */
function span(text) {
  const [, year, month, day] = text?.match(CALENDAR) ?? [];
  const start = new Date(year, month - 1, day ?? 1);
  if (!year || !dayOf(start).startsWith(text)) return null;
  const end = day ? new Date(year, month - 1, Number(day) + 1) : new Date(year, month, 1);
  return [start.toISOString(), new Date(end - 1000).toISOString()];
}

/** `[day, time]` for each day among these ascending times, with the last time of that day. */
export function byDay(times) {
  return [...new Map(times.map((at) => [dayOf(at), at]))];
}
