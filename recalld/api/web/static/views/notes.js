// The notes, most important first.

import { href } from "../lib/address.js";
import { fill, h, refill } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
import { button, command, empty, header, projectSelect, select, tabs } from "../lib/parts.js";
import { write } from "./note-forms.js";
import { KINDS, checkoutOf, checkoutSelect, noteRow } from "./note-parts.js";

const PAGE = 100;
const REFRESH = 30_000;
const LISTS = new Map([
  ["", "Current"],
  ["stale", "Stale"],
  ["superseded", "Superseded"],
]);

export async function notes(page) {
  const show = LISTS.has(page.params.show) ? page.params.show : "";
  const [lists, body] = [h(".lists"), h("div")];
  const limit = () => Number(page.params.rows) || PAGE;

  async function load() {
    const { project, kind } = page.params;
    const which = { project, kind, stale: show === "stale", superseded: show === "superseded" };
    const found = await page.get("/v1/notes", {
      ...which,
      limit: limit(),
      checkout: checkoutOf(page),
    });
    return { ...found, params: { ...page.params, rows: null } };
  }

  function draw({ notes, total, params }) {
    const at = (name) => href("notes", null, { ...params, show: name });
    refill(
      lists,
      tabs(
        "Which notes",
        [...LISTS].map(([name, label]) => [label, at(name), name === show]),
      ),
    );
    if (!total) return fill(body, nothing(show, params.project || params.kind));
    const left = total - notes.length;
    const more = () => change({ rows: limit() + PAGE });
    refill(
      body,
      h(
        "ul.card.rows",
        notes.map((note) => noteRow(note, undefined, params.checkout)),
      ),
      left > 0 && h(".more", button(`Show more (${number(left)} left)`, more)),
    );
  }

  function change(params) {
    page.set({ rows: null, ...params });
    return again();
  }

  const [{ projects }, { checkouts }, again] = await Promise.all([
    page.get("/v1/projects"),
    page.get("/v1/checkouts"),
    page.watch(load, draw, { every: REFRESH }),
  ]);
  const create = !page.me.read_only && [
    button("New correction", () => write(page, projects, true), { key: "w" }),
    button("New note", () => write(page, projects, false), {
      symbol: "plus",
      key: "n",
      tone: "accent",
    }),
  ];
  const kinds = [["", "All kinds"], ...KINDS.map((name) => [name, capital(name)])];
  const filters = h(
    ".filters",
    lists,
    projectSelect(projects, page.params.project, (project) => change({ project })),
    select("Kind", kinds, page.params.kind, (kind) => change({ kind })),
    checkouts.length > 0 && checkoutSelect(checkouts, page, (checkout) => change({ checkout })),
  );
  fill(
    page.root,
    header("Notes", "What is remembered on purpose, and why it may be believed.", create),
    h(".stack", filters, body),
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
