// A note as it shows wherever it appears. Its trust never shows without the reason.

import { href, sessionHref } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capital, shortId } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, fact, select, sentence, when } from "../lib/parts.js";

export const KINDS = ["fact", "decision", "lesson", "correction", "research", "state", "summary"];
export const ANCHOR_TONES = { holds: "good", broken: "bad", unknown: "plain" };
const EXCERPT = 600;
// An anchor holds just as well under a false sentence, so it never looks like a check.
const EARNED = {
  "sign-off": ["good", "check"],
  command: ["good", "tool"],
  anchor: ["plain", "code"],
};

export function standing(note) {
  return h(".standing", trust(note), h("span.reason", sentence(note.trust_reason)));
}

function trust(note) {
  if (note.superseded_by === note.id) return badge("plain", icon("replay"), "Withdrawn");
  if (note.superseded_by) return badge("plain", icon("replay"), "Superseded");
  const wentStale = note.checks.some((check) => check.state === "broken" && !check.never_held);
  if (note.stale) return badge("warn", icon("warning"), wentStale ? "Stale" : "Bad anchor");
  const [tone, symbol] = EARNED[note.earned_by] ?? ["plain", "unverified"];
  return badge(tone, icon(symbol), capital(note.trust_label));
}

/** Where the view's notes are judged. By default it is where `recalld notes` would be run. */
export function checkoutOf(page) {
  return page.params.checkout ?? "home";
}

export function checkoutSelect(checkouts, page, change) {
  const options = [
    ["", "Each note's own clone"],
    ["default-branch", "The default branch"],
    ...checkouts.map(({ folder, branch }) => [folder, `${branch ?? "no branch"} in ${folder}`]),
  ];
  return h("label.judged", "Judge in", select("Judge in", options, page.params.checkout, change));
}

/** Triggers in a sentence, marked as code. */
export function spelled(triggers) {
  return triggers.map((trigger) => `\`${trigger}\``).join(" or ");
}

/** Not as Markdown, which can hide words from the person who is about to sign them off. */
export function wording(text) {
  return h("p.wording", sentence(text));
}

export function kind(note) {
  const urgent = ["critical", "high"].includes(note.severity);
  return badge(
    urgent ? "bad" : "accent",
    capital(urgent ? `${note.severity} ${note.kind}` : note.kind),
  );
}

export function anchor({ anchor: name, state = "unknown", reason }) {
  return h(
    "code.anchor",
    { "data-tone": ANCHOR_TONES[state], title: reason },
    state === "broken" ? h("s", name) : name,
  );
}

export function noteRow(note, text = sentence(excerpt(note.text)), checkout = null) {
  return h(
    "li",
    h(
      "a.row",
      { href: href("notes", note.id, { checkout }), "data-item": true },
      h(".line", h("p.note-text", text), when(note.at)),
      h(
        ".meta.note-facts",
        standing(note),
        h(
          ".meta",
          note.checks.map(anchor),
          note.refuses && badge("bad", icon("lock"), "Refuses commands"),
          note.pinned && fact("pin", "Pinned"),
          fact("folder", note.project ?? note.scope),
          kind(note),
        ),
      ),
      note.checked_in && h(".meta", fact("branch", `Judged in ${note.checked_in}`)),
    ),
  );
}

export function excerpt(text, characters = EXCERPT) {
  return text.length > characters ? `${text.slice(0, characters)}…` : text;
}

/** Evidence, each piece with the way back to where it was said. */
export function quotes(evidence) {
  return evidence.map(({ quote, session_id: session, message_id: message, commit, path, url }) => {
    const address = session && sessionHref({ session_id: session }, { message });
    const source = [
      address && h("a", { href: address }, "Open the session"),
      commit && h("span", "Commit ", h("code", shortId(commit))),
      path && h("code", path),
      url,
    ];
    return h("figure.quote", h("blockquote", quote), h("figcaption.meta", source));
  });
}
