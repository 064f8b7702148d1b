// A note as it shows wherever it appears. Its trust never shows without the reason.

import { href, sessionHref } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capital, shortId } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, fact, sentence, when } from "../lib/parts.js";

export const KINDS = ["fact", "decision", "lesson", "correction", "research", "state", "summary"];
export const ANCHOR_TONES = { holds: "good", broken: "bad", unknown: "plain" };
const EXCERPT = 600;

export function standing(note) {
  return h(".standing", trust(note), h("span.reason", sentence(note.trust_reason)));
}

function trust(note) {
  if (note.superseded_by === note.id) return badge("plain", icon("replay"), "Withdrawn");
  if (note.superseded_by) return badge("plain", icon("replay"), "Superseded");
  const wentStale = note.checks.some((check) => check.state === "broken" && !check.never_held);
  if (note.stale) return badge("warn", icon("warning"), wentStale ? "Stale" : "Bad anchor");
  const checked = ["sign-off", "command"].includes(note.earned_by);
  const label = capital(note.trust_label);
  return checked ? badge("good", icon("check"), label) : badge("plain", icon("unverified"), label);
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

export function noteRow(note, text = sentence(excerpt(note.text))) {
  return h(
    "li",
    h(
      "a.row",
      { href: href("notes", note.id), "data-item": true },
      h(".line", h("p.note-text", text), when(note.at)),
      h(
        ".meta.note-facts",
        standing(note),
        h(
          ".meta",
          note.checks.map(anchor),
          note.pinned && fact("pin", "Pinned"),
          fact("folder", note.project ?? note.scope),
          kind(note),
        ),
      ),
    ),
  );
}

function excerpt(text) {
  return text.length > EXCERPT ? `${text.slice(0, EXCERPT)}…` : text;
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
