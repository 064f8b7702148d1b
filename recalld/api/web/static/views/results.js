// What a search shows: notes, then history, and whatever was cut or degraded.

import { href, sessionHref } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { marked, matchedTerms } from "../lib/marks.js";
import { agent, badge, callout, empty, fact, sentence, when } from "../lib/parts.js";
import { episodeHref, episodeTitle, fateBadge, outcome } from "./episode-parts.js";
import { noteRow } from "./note-parts.js";

/** An answer in episodes has its notes and commits apart. `clear` is the way out of the filters. */
export function results(answer, clear, checkout) {
  const { results: hits, degraded, reason, notices = [] } = answer;
  const episodes = answer.notes ? hits : [];
  const notes = answer.notes ?? hits.filter((hit) => hit.type === "note");
  const messages = answer.commits ?? hits.filter((hit) => hit.type !== "note");
  const group = (title, rows) =>
    rows.length > 0 && h("section", h("h2.label", title), h("ul.card.rows", rows));
  return [
    degraded && callout("warn", h("strong", "Degraded search: "), sentence(reason ?? "")),
    notices.map((notice) => callout("plain", sentence(notice))),
    group(
      "Notes",
      notes.map((note) => noteRow(note, marked(note), checkout)),
    ),
    group(
      "Episodes",
      episodes.map((episode) => episodeRow(episode, episodes)),
    ),
    group(answer.commits ? "Commits" : "History", messages.map(messageRow)),
    notes.length + episodes.length + messages.length === 0 &&
      empty(
        "search",
        "Nothing matches yet",
        "Words match whole, so finish the last one, or try others.",
        clear,
      ),
  ];
}

function episodeRow(episode, others) {
  const successor = others.find(({ id }) => id === episode.superseded_by);
  return h(
    "li",
    h(
      "a.row",
      { href: episodeHref(episode), "data-item": true },
      h(".line", h("strong.title", episodeTitle(episode)), when(episode.ended_at)),
      outcome(episode.outcome),
      episode.match && h("p.quote.match", episode.match),
      successor && h("p.hint", "What lasted in its place: ", episodeTitle(successor)),
      h(
        ".meta",
        fateBadge(episode),
        episode.unfinished && badge("warn", "Unfinished"),
        agent(episode.tool),
        fact("folder", episode.project),
        fact("branch", episode.branch),
      ),
    ),
  );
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
