// Injected memory where it landed: what the agent was told, why, and a vote against each item.

import { href } from "../lib/address.js";
import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, shortId, stamp } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, button } from "../lib/parts.js";

const RECEIPTS = {
  delivered: ["good", "Delivered"],
  pending: ["warn", "Not seen yet"],
  missing: ["bad", "Not delivered"],
  unverifiable: ["plain", "Cannot be verified"],
};
const MOMENTS = {
  start: "at the start",
  compact: "after compaction",
  subagent: "for a subagent",
  prompt: "with a prompt",
  tool: "at a tool call",
};
const CLOSING = /(<|&lt;)\/recalld-memory/;
const LABELLED = /^- (?:\[(.*?)\] )?(.*)$/s;

/** `text` is that of the message which holds them, if one does. */
export function injectedMemory(injections, text, view) {
  if (!injections.length) return box(null, h("p.given", text));
  return injections.map((injection) => box(injection, entries(injection, text ?? "", view)));
}

function box(injection, content) {
  const { state, moment, refused, at } = injection ?? {};
  const heading = h(
    "header",
    icon("memory"),
    h("strong", "Injected memory"),
    h(
      "span.hint",
      injection ? `${MOMENTS[moment] ?? moment}, ${stamp(at)}` : "with no receipt here",
    ),
    refused && badge("bad", "Refused the call"),
    state && badge(...RECEIPTS[state]),
  );
  return h("aside.memory", { "aria-label": "Injected memory" }, heading, content);
}

/** A block has one line that starts with a dash for each item, in the receipt's order. */
function entries(injection, text, view) {
  const start = text.indexOf(injection.id);
  const lines = start < 0 ? [] : text.slice(start).split(CLOSING)[0].trim().split("\n").slice(1);
  const isItem = (line) => line.startsWith("- ");
  if (lines.filter(isItem).length !== injection.items.length) {
    const bare = injection.items.map((_, place) => entry(injection, place, null, view));
    return [text && h("p.given", text), bare];
  }
  let place = 0;
  return lines.map((line) =>
    isItem(line) ? entry(injection, place++, line, view) : h("p.hint", line),
  );
}

function entry(injection, place, line, { page, name, story }) {
  const item = injection.items[place];
  const [, type, id] = item.match(/^([^:]*):?(.*)$/s);
  const [, label, text = story.subjects[item]] = line?.match(LABELLED) ?? [];
  const down = injection.voted_down.includes(item);
  async function vote() {
    await post(`/v1/injections/${injection.id}/vote`, { session: name, item, down: !down });
    await page.changed();
  }
  const why = injection.reasons[place];
  const effect = type === "note" ? "It counts against the note." : "It is not injected again.";
  const source = address(type, id, label);
  return h(
    ".entry",
    { "data-down": down },
    text && h("p.given", text),
    h(
      "p.hint",
      type !== "notice" && h(source ? "a" : "span", { href: source }, `${type} ${shortId(id)}`),
      label && ` · ${label.replaceAll(" | ", " · ")}`,
    ),
    h(
      ".line",
      h("p.why", h("strong", "Why: "), why ? `${capital(why)}.` : "This receipt does not say."),
      down && h("span.hint", `Voted down. ${effect}`),
      type !== "notice" &&
        !page.me.read_only &&
        button(down ? "Undo" : "Vote down", vote, { symbol: down ? "replay" : "against" }),
    ),
  );
}

function address(type, id, label) {
  if (type === "note") return href("notes", id);
  if (type === "session" || type === "episode") return href("sessions", id);
  const episode = label?.match(/\bepisode (\w+)/)?.[1];
  return episode && href("sessions", episode, { message: id });
}
