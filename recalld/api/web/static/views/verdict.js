// Health's headline. It is red only for what waiting will not mend, and counts as the problems do.

import { h } from "../lib/dom.js";
import { clock, counted, day, number } from "../lib/format.js";
import { icon } from "../lib/icons.js";

/** `recalld health` fails on these, as they mean "not yet". */
export const passes = ({ code }) => ["catching_up", "mending"].includes(code);

/** `open` is the number of dead letters that nobody has dismissed. */
export function judge({ records, sessions, problems, notices, machines }, open) {
  const checkedAt = Math.max(...machines.map(({ reported_at: at }) => new Date(at)));
  const dismissed = Math.max(records.dead - open, 0);
  const counts = [
    `${number(records.stored)} of ${counted(records.total, "record")} stored`,
    records.pending && `${number(records.pending)} on the way`,
    dismissed && `${number(dismissed)} dismissed`,
    records.erased && `${number(records.erased)} erased on request`,
    `${number(sessions.complete)} of ${counted(sessions.total, "session")} complete`,
    machines.length && `checked ${day(checkedAt).toLowerCase()} at ${clock(checkedAt)}`,
  ];
  const text = counts.filter(Boolean).join(" · ");
  const lasting = problems.filter((problem) => !passes(problem));
  const away = machines.filter(({ state }) => state === "away").length;
  const unused = ({ code }) => ["no_sources", "no_machines"].includes(code);
  if (lasting.length ? lasting.every(unused) : !records.total)
    return verdict(
      "warn",
      "unverified",
      "Nothing is captured yet",
      "Use a coding agent, and its sessions appear here within seconds.",
    );
  if (lasting.length)
    return verdict("bad", "warning", shortfall(records.missing + open, lasting), text);
  if (records.pending)
    return verdict("warn", "clock", `${counted(records.pending, "record")} still on the way`, text);
  if (problems.length)
    return verdict("warn", "clock", "The store is being brought up to date", text);
  if (notices.some(({ code }) => code === "unread_agent"))
    return verdict("warn", "unverified", "Capture is healthy, but not every agent is read", text);
  if (dismissed)
    return verdict(
      "good",
      "check",
      `Everything is captured, but for ${counted(dismissed, "dismissed record")}`,
      text,
    );
  if (away)
    return verdict(
      "good",
      "check",
      "Everything reported is captured",
      `${text} · ${counted(away, "machine")} away`,
    );
  return verdict("good", "check", "Everything is captured", text);
}

function shortfall(count, problems) {
  if (!count) return `Capture has ${counted(problems.length, "problem")}`;
  const others = problems.filter(({ code }) => !/^(missing|dead_letters|old_damage)$/.test(code));
  const rest = others.length ? `, and ${counted(others.length, "other problem")}` : "";
  return `${counted(count, "record")} ${count === 1 ? "is" : "are"} not captured${rest}`;
}

export function verdict(tone, symbol, title, text) {
  return h(
    ".verdict",
    { "data-tone": tone },
    h(".symbol", icon(symbol)),
    h("div", h("h2", title), h("p", text)),
  );
}
