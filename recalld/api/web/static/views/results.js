// What a search shows: notes, then history, and whatever was cut or degraded.

import { href, sessionHref } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { marked, matchedTerms } from "../lib/marks.js";
import { agent, badge, callout, empty, fact, sentence, when } from "../lib/parts.js";
import { noteRow } from "./note-parts.js";

export function results({ results: hits, degraded, reason, notices = [] }, asked) {
  const notes = hits.filter((hit) => hit.type === "note");
  const messages = hits.filter((hit) => hit.type !== "note");
  const group = (title, rows) =>
    rows.length > 0 && h("section", h("h2.label", title), h("ul.card.rows", rows));
  const filtered = Object.entries(asked).some(([name, value]) => name !== "q" && value);
  const clear =
    filtered && h("a.button", { href: href("search", null, { q: asked.q }) }, "Clear the filters");
  return [
    degraded && callout("warn", h("strong", "Degraded search: "), sentence(reason ?? "")),
    notices.map((notice) => callout("plain", sentence(notice))),
    group(
      "Notes",
      notes.map((note) => noteRow(note, marked(note))),
    ),
    group("History", messages.map(messageRow)),
    !hits.length &&
      empty(
        "search",
        "Nothing matches yet",
        "Words match whole, so finish the last one, or try others.",
        clear,
      ),
  ];
}

/** A commit or a document is in no session, so it leads nowhere. */
function messageRow(hit) {
  const address = hit.session_id && sessionHref(hit, { message: hit.id, mark: matchedTerms(hit) });
  return h(
    "li",
    h(
      address ? "a.row" : ".row",
      { href: address, tabindex: 0, "data-item": true },
      h(".line", h("strong.title", hit.title || hit.session_id), when(hit.at)),
      h("p.excerpt", { "data-kind": hit.kind }, marked(hit)),
      h(
        ".meta",
        badge("plain", words(hit.kind)),
        agent(hit.tool),
        fact("folder", hit.project),
        fact("branch", hit.branch),
        hit.subagent && "in a subagent",
      ),
    ),
  );
}

export function welcome() {
  const tips = [
    ["why did we drop redis", "a question, matched by words and meaning"],
    ['"connection refused"', "an exact phrase"],
    ["parseInvoice", "a name, whole or in parts"],
  ];
  const rows = tips.map(([q, does]) => [
    h("dt", h("a", { href: href("search", null, { q }) }, h("code", q))),
    h("dd", does),
  ]);
  return empty(
    "search",
    "Search everything your agents have seen",
    "Notes come first, then the history of every agent and machine.",
    h("dl.tips", rows),
  );
}
