// A candidate as the inbox shows it: all that accepting it would do, and its evidence.

import { href } from "../lib/address.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, callout, fact, field, sentence, when } from "../lib/parts.js";
import { anchorLines, textArea } from "./note-forms.js";
import { anchor, excerpt, quotes, spelled, wording } from "./note-parts.js";

// For a kind of its own: its tone, its symbol, and what its evidence shows.
const KINDS = {
  dropped_approach: ["warn", "replay", "Evidence that it was tried and dropped"],
  root_cause: ["good", "search", "Evidence of the cause and its fix"],
};

export function named({ text }) {
  return `“${excerpt(text.replaceAll("\n", " "), 90)}”`;
}

export function facts({ kind, project, signal, at }) {
  const [tone = "accent", symbol] = KINDS[kind] ?? [];
  return h(
    ".meta",
    badge(tone, symbol && icon(symbol), words(kind)),
    fact("folder", project),
    h("span", signal),
    when(at),
  );
}

export function evidence(candidate) {
  return h(
    "section",
    h("h2.label", KINDS[candidate.kind]?.[2] ?? "Evidence"),
    quotes(candidate.evidence),
  );
}

export function sheet(candidate, position, controls) {
  const { text, anchors, triggers } = candidate;
  return h(
    "article.card.note",
    { tabindex: -1, "aria-label": `Candidate ${position}` },
    h(".line", facts(candidate), h("span.hint.position", position)),
    wording(text),
    anchors.length > 0 &&
      h(
        ".meta",
        anchors.map((name) => anchor({ anchor: name })),
      ),
    triggers.length > 0 &&
      h("p.hint", sentence(`Shown before a command with ${spelled(triggers)}.`)),
    replacement(candidate),
    evidence(candidate),
    h(
      ".actions",
      controls,
      h("span.hint.wide-only", h("kbd", "j"), " ", h("kbd", "k"), " to move"),
    ),
  );
}

export function replacement({ supersedes: old }) {
  if (!old) return null;
  return callout(
    "warn",
    h("strong", old.pinned ? "Would supersede a pinned note, and take its pin" : "Would supersede"),
    h("p", h("a", { href: href("notes", old.id) }, excerpt(old.text))),
    old.refuse && h("p", "That note is set to refuse commands. This one would refuse none."),
  );
}

/** `accept` is given the terms. */
export function edit(candidate, accept) {
  const text = textArea(candidate.text);
  const [anchors, readAnchors] = anchorLines(candidate.anchors);
  const replace = h("input", { type: "checkbox", checked: true });
  const submit = () =>
    accept({ text: text.value, anchors: readAnchors(), supersede: replace.checked });
  const fields = [
    field("Text", text),
    anchors,
    candidate.supersedes && h("label.tick", replace, `Supersede ${named(candidate.supersedes)}`),
  ];
  return ask("Edit and accept", fields, { label: "Accept", submit });
}
