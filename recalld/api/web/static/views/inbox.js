// Candidates for notes, one at a time, with a key for each decision.

import { showCount } from "../counts.js";
import { href } from "../lib/address.js";
import { post, toQuery } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h, refill } from "../lib/dom.js";
import { counted, number, words } from "../lib/format.js";
import { setKeys } from "../lib/keys.js";
import {
  badge,
  button,
  command,
  empty,
  fact,
  header,
  projectSelect,
  tabs,
  toast,
} from "../lib/parts.js";
import { edit, named, replacement, sheet } from "./candidate.js";
import { justDecided, rejected, subject } from "./verdicts.js";

const AROUND = 50;
const REFRESH = 30_000;
/** A key that comes sooner after a card changed by itself was meant for the old one. */
const READING_TIME = 1000;

export async function inbox(page) {
  const { project, show } = page.params;
  const body = h(".stack");
  const isRejected = show === "rejected";
  const [{ projects }] = await Promise.all([
    page.get("/v1/projects"),
    isRejected ? rejected(page, body) : new Review(page, body).start(),
  ]);
  const lists = tabs("Which candidates", [
    ["Waiting", href("inbox", null, { project }), !isRejected],
    ["Rejected", href("inbox", null, { project, show: "rejected" }), isRejected],
  ]);
  const choice = projectSelect(
    projects,
    project,
    (name) => (location.hash = href("inbox", null, { project: name, show })),
  );
  fill(
    page.root,
    header("Inbox", "What recalld proposes to remember. You decide.", lists, choice),
    body,
  );
}

class Review {
  #page;
  #body;
  #listed = [];
  #aged = 0;
  #verdicts = [];
  #selected = new Set();
  #busy = false;
  #changedAt = -Infinity;

  constructor(page, body) {
    [this.#page, this.#body] = [page, body];
  }

  async start() {
    const load = () => this.#page.get("/v1/inbox", { project: this.#page.params.project });
    await this.#page.watch(load, (answer) => this.#arrived(answer), { every: REFRESH });
    const step = (by) => () =>
      this.#choose(this.#waiting[this.#waiting.indexOf(this.#current) + by]);
    setKeys({ j: step(1), k: step(-1) });
  }

  /** What was just decided leaves at once, before the daemon has ranked the rest anew. */
  get #waiting() {
    const decided = new Set(this.#verdicts.flatMap(({ ids }) => ids));
    return this.#listed.filter(({ id }) => !decided.has(id));
  }

  get #current() {
    const waiting = this.#waiting;
    return waiting.find(({ id }) => id === this.#page.params.at) ?? waiting[0];
  }

  #arrived({ candidates, dropped }) {
    const before = this.#current;
    const waits = new Set(candidates.map(({ id }) => id));
    this.#leave(({ id }) => waits.has(id));
    [this.#listed, this.#aged] = [candidates, dropped.aged];
    this.#verdicts = this.#verdicts.filter(({ ids }) => !ids.some((id) => waits.has(id))); // Undone.
    const now = this.#current;
    if (before && (before.id !== now?.id || before.revision !== now.revision)) {
      this.#changedAt = Date.now();
      const what =
        before.id === now?.id
          ? "has changed. Read it again."
          : "was decided elsewhere, or no longer applies.";
      if (!this.#busy) toast(`${named(before)} ${what}`, "warn");
    }
    this.#draw();
  }

  /** Move on to the nearest candidate that `stays`, if the current one does not. */
  #leave(stays) {
    const waiting = this.#waiting;
    const place = waiting.indexOf(this.#current);
    if (place >= 0)
      this.#page.set({ at: (waiting.slice(place).find(stays) ?? waiting.findLast(stays))?.id });
  }

  #choose(candidate) {
    if (candidate) this.#page.set({ at: candidate.id });
    this.#draw();
    this.#body.querySelector("article")?.focus({ preventScroll: true });
  }

  #draw() {
    const [waiting, current] = [this.#waiting, this.#current];
    if (!this.#page.params.project) showCount("inbox", waiting.length);
    const decided = justDecided(this.#verdicts, (verdict) => this.#undo(verdict));
    if (!current) {
      const text =
        "Decisions found in your sessions and commits wait here for your consent. To look for some now:";
      return refill(
        this.#body,
        empty("inbox", "The inbox is clear", text, command("recalld distil")),
        decided,
      );
    }
    const place = waiting.indexOf(current);
    const entries = waiting
      .slice(Math.max(place - AROUND, 0), place + AROUND)
      .map((each) => this.#entry(each, each === current));
    const queue = h("ul.card.rows.queue", { "aria-label": "Candidates" }, entries);
    const may = !this.#page.me.read_only;
    const position = `${number(place + 1)} of ${number(waiting.length)}`;
    refill(
      this.#body,
      h(
        ".desk",
        h(".stack", sheet(current, position, may && this.#actions(current)), decided),
        h(".stack", queue, may && h(".actions", this.#bulkActions(waiting))),
      ),
    );
    queue.scrollTop = queue.querySelector("[aria-current]").offsetTop - 120;
  }

  #entry(candidate, isCurrent) {
    const { id, text, kind, project } = candidate;
    const mark = this.#selected.has(id) && badge("accent", "Selected");
    return h(
      "li",
      h(
        "button.row",
        {
          type: "button",
          "aria-current": isCurrent && "true",
          onclick: () => this.#choose(candidate),
        },
        h("p.excerpt", text),
        h(".meta", mark, words(kind), fact("folder", project)),
      ),
    );
  }

  #actions(candidate) {
    const { id } = candidate;
    let { revision } = candidate;
    async function send(terms) {
      return { notes: [await post(`/v1/inbox/${id}/accept`, { revision, ...terms })] };
    }
    const accept = (terms) => this.#decide("Accepted", [candidate], () => send(terms));
    // The dialog keeps what was typed, and its error says what has changed, so a second try may go.
    const acceptEdited = (terms) =>
      accept(terms).catch((error) => {
        if (error.status === 409)
          revision = this.#listed.find((each) => each.id === id)?.revision ?? revision;
        throw error;
      });
    const select = () => {
      if (!this.#selected.delete(id)) this.#selected.add(id);
      this.#choose(candidate);
    };
    return [
      button("Accept", accept, { symbol: "check", key: "a", tone: "accent" }),
      button("Edit", () => edit(candidate, acceptEdited), { symbol: "edit", key: "e" }),
      button("Reject", () => this.#reject([candidate]), { symbol: "cross", key: "r" }),
      button(this.#selected.has(id) ? "Unselect" : "Select", select, { key: "x" }),
    ];
  }

  #bulkActions(waiting) {
    const chosen = waiting.filter(({ id }) => this.#selected.has(id));
    if (!chosen.length) return button("Reject all", () => this.#rejectAll(waiting), { key: "R" });
    return [
      button(`Accept ${number(chosen.length)}`, () => this.#acceptSeveral(chosen), { key: "A" }),
      button(`Reject ${number(chosen.length)}`, () => this.#reject(chosen), { key: "R" }),
    ];
  }

  #reject(candidates) {
    const ids = candidates.map(({ id }) => id);
    return this.#decide("Rejected", candidates, () => post("/v1/inbox/reject", { ids }));
  }

  #acceptSeveral(candidates) {
    const revisions = Object.fromEntries(candidates.map(({ id, revision }) => [id, revision]));
    const send = () => post("/v1/inbox/accept", { ids: Object.keys(revisions), revisions });
    const rows = candidates.map((each) =>
      h("li.row.stack", h("p.note-text", each.text), replacement(each)),
    );
    return ask(
      `Accept ${counted(candidates.length, "candidate")}?`,
      h("ul.card.rows.similar", rows),
      {
        label: "Accept and sign off",
        submit: () => this.#decide("Accepted", candidates, send),
      },
    );
  }

  #rejectAll(candidates) {
    const path = `/v1/inbox/reject-all?${toQuery({ project: this.#page.params.project })}`;
    const send = () => post(path, { shown: candidates.map(({ id }) => id) });
    const older = this.#aged
      ? ` So do the ${number(this.#aged)} that have aged out of this list.`
      : "";
    const text = h("p", `They go to the rejected list, and you can undo it.${older}`);
    return ask(`Reject ${counted(candidates.length, "candidate")}?`, text, {
      label: "Reject all",
      tone: "bad",
      submit: () => this.#decide("Rejected", candidates, send),
    });
  }

  async #decide(verb, candidates, send) {
    if (Date.now() - this.#changedAt < READING_TIME)
      throw new Error("The card has just changed, so nothing was done. Look again.");
    const { ids = candidates.map(({ id }) => id), notes = [] } = await this.#alone(send);
    this.#leave(({ id }) => !ids.includes(id));
    this.#verdicts.unshift({ verb, ids, candidates, notes });
    for (const id of ids) this.#selected.delete(id);
    const notices = notes.flatMap((note) => note.notices);
    toast(
      [`${verb} ${subject(candidates, ids.length)}`, ...notices].join(" "),
      notices.length ? "warn" : "plain",
    );
    this.#choose();
    this.#page.changed();
  }

  async #undo(verdict) {
    const { ids, candidates, notes } = verdict;
    await this.#alone(async () => {
      await post("/v1/inbox/undo", { ids });
      this.#verdicts = this.#verdicts.filter((other) => other !== verdict);
      await this.#page.changed();
    });
    this.#changedAt = -Infinity;
    const withdrawn = notes.length ? " What was written for it is withdrawn." : "";
    toast(`Undid the verdict on ${subject(candidates, ids.length)}${withdrawn}`);
    this.#choose(candidates[0]);
  }

  /** One change at a time. A refusal means that the list is out of date, so it is read again. */
  async #alone(change) {
    if (this.#busy)
      throw new Error("The last decision was still being saved. Look again, then repeat this one.");
    this.#busy = true;
    try {
      return await change();
    } catch (error) {
      await this.#page.changed();
      if (error.status === 404) error.message = "That was decided elsewhere, so nothing was done.";
      throw error;
    } finally {
      this.#busy = false;
    }
  }
}
