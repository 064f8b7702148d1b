// Candidates for notes, one at a time, with a key for each decision.

import { href } from "../lib/address.js";
import { post } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
import { setKeys } from "../lib/keys.js";
import {
  badge,
  button,
  command,
  empty,
  fact,
  field,
  header,
  projectSelect,
  toast,
  when,
} from "../lib/parts.js";
import { textArea } from "./note-forms.js";
import { anchor, quotes, wording } from "./note-parts.js";

const AROUND = 50;

export async function inbox(page) {
  const { project } = page.params;
  const [{ candidates }, { projects }] = await Promise.all([
    page.get("/v1/inbox", { project }),
    page.get("/v1/projects"),
  ]);
  const desk = h("div");
  let place = 0;
  let deciding = false;

  function show(wanted) {
    place = Math.max(0, Math.min(wanted, candidates.length - 1));
    if (!candidates.length) {
      const text =
        "Decisions found in your sessions and commits wait here for your consent. To look for some now:";
      return fill(desk, empty("inbox", "The inbox is clear", text, command("recalld distil")));
    }
    const first = Math.max(place - AROUND, 0);
    const queue = candidates
      .slice(first, place + AROUND)
      .map((each, at) => entry(each, first + at === place, () => show(first + at)));
    const position = `${number(place + 1)} of ${number(candidates.length)}`;
    const chosen = sheet(
      candidates[place],
      position,
      !page.me.read_only && actions(candidates[place], decide),
    );
    fill(desk, h(".desk", chosen, h("ul.card.rows.queue", { "aria-label": "Candidates" }, queue)));
    const current = desk.querySelector(".queue [aria-current]");
    current.closest(".queue").scrollTop = current.offsetTop - 120;
    chosen.focus({ preventScroll: true });
  }

  /** A second key before the first is answered would decide the same candidate twice. */
  async function decide(candidate, verb, body) {
    if (deciding || !candidates.includes(candidate))
      throw new Error("The last decision was still being saved. Look again, then repeat this one.");
    deciding = true;
    const path = `/v1/inbox/${candidate.id}/${verb}`;
    const { notices = [] } = await post(path, body).finally(() => (deciding = false));
    const shown = candidates[place];
    candidates.splice(candidates.indexOf(candidate), 1);
    toast(verb === "accept" ? "Accepted. It is a note now." : "Rejected. It will not come back.");
    if (notices.length) toast(notices.join(" "), "warn");
    page.changed();
    show(shown === candidate ? place : candidates.indexOf(shown));
  }

  const choice = projectSelect(
    projects,
    project,
    (name) => (location.hash = href("inbox", null, { project: name })),
  );
  fill(page.root, header("Inbox", "What recalld proposes to remember. You decide.", choice), desk);
  const [next, previous] = [() => show(place + 1), () => show(place - 1)];
  setKeys({ j: next, k: previous });
  show(0);
}

function entry({ text, kind, project }, current, onclick) {
  return h(
    "li",
    h(
      "button.row",
      { type: "button", "aria-current": current && "true", onclick },
      h("p.excerpt", text),
      h(".meta", capital(kind.replace("_", " ")), fact("folder", project)),
    ),
  );
}

function sheet(
  { kind, text, project, at, signal, anchors, supersedes, evidence },
  position,
  controls,
) {
  return h(
    "article.card.note",
    { tabindex: -1, "aria-label": `Candidate ${position}` },
    h(
      ".line",
      h(
        ".meta",
        badge("accent", capital(kind.replace("_", " "))),
        fact("folder", project),
        h("span", signal),
        when(at),
      ),
      h("span.hint", position),
    ),
    wording(text),
    anchors.length > 0 &&
      h(
        ".meta",
        anchors.map((name) => anchor({ anchor: name })),
      ),
    supersedes &&
      h(
        "section",
        h("h2.label", "Would supersede"),
        h("a", { href: href("notes", supersedes.id) }, supersedes.text),
      ),
    h("section", h("h2.label", "Evidence"), quotes(evidence)),
    h(
      ".actions",
      controls,
      h("span.hint.wide-only", h("kbd", "j"), " ", h("kbd", "k"), " to move"),
    ),
  );
}

function actions(candidate, decide) {
  function edit() {
    const text = textArea(candidate.text);
    const replace = h("input", { type: "checkbox", checked: true });
    const submit = () =>
      decide(candidate, "accept", { text: text.value, supersede: replace.checked });
    const fields = [
      field("Text", text),
      candidate.supersedes && h("label.tick", replace, "Supersede the older note"),
    ];
    return ask("Edit and accept", fields, { label: "Accept", submit });
  }
  return [
    button("Accept", () => decide(candidate, "accept"), {
      symbol: "check",
      key: "a",
      tone: "accent",
    }),
    button("Edit", edit, { symbol: "edit", key: "e" }),
    button("Reject", () => decide(candidate, "reject"), { symbol: "cross", key: "r" }),
  ];
}
