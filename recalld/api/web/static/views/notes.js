// The notes, most important first.

import { href } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
import { button, command, empty, header, projectSelect, select, tabs } from "../lib/parts.js";
import { write } from "./note-forms.js";
import { KINDS, noteRow } from "./note-parts.js";

const PAGE = 100;
const LISTS = new Map([
  ["", "Current"],
  ["stale", "Stale"],
  ["superseded", "Superseded"],
]);

export async function notes(page) {
  const { project, kind } = page.params;
  const show = LISTS.has(page.params.show) ? page.params.show : "";
  const at = (change) => href("notes", null, { project, kind, show, ...change });
  const [list, more] = [h("ul.card.rows"), h(".more")];

  async function load(offset) {
    const which = { project, kind, stale: show === "stale", superseded: show === "superseded" };
    const found = await page.get("/v1/notes", { ...which, limit: PAGE, offset });
    list.append(...found.notes.map((note) => noteRow(note)));
    const left = found.total - offset - found.notes.length;
    fill(more, left > 0 && button(`Show more (${number(left)} left)`, () => load(offset + PAGE)));
  }

  const [{ projects }] = await Promise.all([page.get("/v1/projects"), load(0)]);
  const create =
    !page.me.read_only &&
    button("New note", () => write(projects, project, page.me), {
      symbol: "plus",
      key: "n",
      tone: "accent",
    });
  const kinds = [["", "All kinds"], ...KINDS.map((name) => [name, capital(name)])];
  const filters = h(
    ".filters",
    tabs(
      "Which notes",
      [...LISTS].map(([name, label]) => [label, at({ show: name }), name === show]),
    ),
    projectSelect(projects, project, (name) => (location.hash = at({ project: name }))),
    select("Kind", kinds, kind, (name) => (location.hash = at({ kind: name }))),
  );
  fill(
    page.root,
    header("Notes", "What is remembered on purpose, and why it may be believed.", create),
    h(".stack", filters, list.children.length ? [list, more] : nothing(show, project || kind)),
  );
}

function nothing(show, filtered) {
  if (show === "stale")
    return empty(
      "check",
      "No stale notes",
      "A note goes stale when the file, symbol or dependency that it is anchored to has gone.",
    );
  if (show === "superseded")
    return empty(
      "notes",
      "No superseded notes",
      "When a new note replaces an old one, the old one is kept here.",
    );
  if (filtered) return empty("notes", "No notes match", "Try another project or kind.");
  const text =
    "Write down what your agents should not have to learn twice, here or in a project's folder:";
  return empty(
    "notes",
    "No notes yet",
    text,
    command('recalld remember "Tests run with Vitest" --anchor dep:vitest'),
  );
}
