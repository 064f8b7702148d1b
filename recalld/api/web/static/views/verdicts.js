// The verdicts of one visit to the inbox, each by name and each with its undo, and the rejected.

import { href } from "../lib/address.js";
import { post } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { badge, button, card, empty, toast } from "../lib/parts.js";
import { evidence, facts, named } from "./candidate.js";
import { excerpt, wording } from "./note-parts.js";

const NAMED = 5;

/** One candidate by its words, several by their number, to end a sentence. */
export function subject(candidates, count = candidates.length) {
  return count === 1 ? named(candidates[0]) : `${counted(count, "candidate")}.`;
}

/** `verdicts` are `{verb, ids, candidates, notes}`, the latest first. */
export function justDecided(verdicts, undo) {
  const rows = verdicts.map((verdict, place) => {
    const { verb, ids, candidates, notes } = verdict;
    const texts = notes.length
      ? notes.map(accepted)
      : candidates.map(({ text }) => h("p", excerpt(text, 200)));
    return h(
      "li.row.decided",
      badge(verb === "Accepted" ? "good" : "plain", verb),
      h(
        "div",
        texts.slice(0, NAMED),
        ids.length > NAMED && h("p.hint", `and ${ids.length - NAMED} more`),
      ),
      button("Undo", () => undo(verdict), { key: place === 0 && "u" }),
    );
  });
  return rows.length > 0 && card("Just decided", null, h("ul.rows", rows));
}

function accepted({ id, text, similar }) {
  const link = (note) => h("a", { href: href("notes", note.id) }, excerpt(note.text, 200));
  return h(
    "p",
    link({ id, text }),
    similar.map((other) => h("span.hint.close", "Close to ", link(other))),
  );
}

/** Returns what asks again. */
export function rejected(page, body) {
  async function restore(candidate) {
    await post("/v1/inbox/undo", { ids: [candidate.id] }).finally(page.changed);
    toast(`Undid the rejection of ${named(candidate)}.`);
  }
  const row = (candidate) =>
    h(
      "li.card.note",
      { tabindex: 0, "data-item": true },
      facts(candidate),
      wording(candidate.text),
      evidence(candidate),
      !page.me.read_only &&
        h(
          ".actions",
          button("Put back in the inbox", () => restore(candidate), { symbol: "replay" }),
        ),
    );
  const nothing = () =>
    empty(
      "inbox",
      "Nothing was rejected",
      "A candidate that you reject is kept here, and can be put back.",
    );
  return page.watch(
    () => page.get("/v1/inbox/rejected", { project: page.params.project }),
    ({ candidates }) =>
      refill(body, candidates.length ? h("ul.rows.stack", candidates.map(row)) : nothing()),
    { every: 30_000 },
  );
}
