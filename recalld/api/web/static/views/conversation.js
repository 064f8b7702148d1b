// A session as rows: episodes hold what was said, and the work between is folded.

const SPOKEN = new Set(["prompt", "reply", "summary"]);

/** Short, as the keys of the rows that the reader has unfolded go into the address. */
export const keyOf = (type, id) => `${type[0]}${id.slice(0, 12)}`;

/** The ids of the messages whose texts a row shows. */
export const idsOf = ({ message, results = [] }) =>
  [message, ...results].filter(Boolean).map(({ id }) => id);

/**
 * A tree of rows, each with a `key`, a `type` and a `depth`. A fold has `children`.
 * Until the `outline` of the messages is loaded, each episode holds one row that says so.
 */
export function fold({ episodes, injections }, outline) {
  const tops = episodes.map((episode, place) => ({
    key: keyOf("episode", episode.id),
    type: "episode",
    depth: 0,
    episode,
    number: place + 1,
    children: outline ? [] : [{ key: keyOf("loading", episode.id), type: "loading", depth: 0 }],
  }));
  if (!outline) return tops;
  const starts = new Map(tops.map((row) => [row.episode.first_message, row]));
  const first = tops[0] ?? { children: [] }; // Episodes are made a moment after the messages.
  const builder = new Builder(first, outline.subagents, injections);
  for (const message of withUnseen(outline.messages, injections)) {
    if (starts.has(message.id)) builder.begin(starts.get(message.id));
    builder.add(message);
  }
  return withoutLoneFolds(tops.length ? tops : first.children);
}

/** One step needs no fold around it. */
function withoutLoneFolds(rows) {
  return rows.map((row) => {
    if (row.type === "work" && row.children.length === 1)
      return { ...row.children[0], depth: row.depth };
    return row.children ? { ...row, children: withoutLoneFolds(row.children) } : row;
  });
}

class Builder {
  #top;
  #subagents;
  #receipts;
  #folds = new Map();
  #calls = new Map();
  /** For each speaker, the calls without an id since the last result. */
  #unnamed = new Map();

  constructor(top, subagents, injections) {
    this.#top = top;
    this.#subagents = new Map(
      subagents.flatMap((each) => [each.call, each.subagent].map((id) => [id, each])),
    );
    this.#receipts = Map.groupBy(injections, ({ message_id: id }) => id);
  }

  /** What is injected with a prompt is recorded just before it, and belongs with it. */
  begin(next) {
    const rows = this.#top.children;
    while (next !== this.#top && rows.at(-1)?.injections?.[0]?.moment === "prompt") {
      if (new Date(rows.at(-1).injections[0].at) <= new Date(this.#top.episode.ended_at)) break;
      next.children.unshift(rows.pop());
    }
    this.#top = next;
  }

  add(message) {
    if (message.kind === "tool_result" && this.#joinsItsCall(message)) return;
    let parent = message.subagent ? this.#subagent(message.subagent, this.#top) : this.#top;
    if (this.#subagents.has(message.id)) parent = this.#subagent(message.id, parent);
    const depth = parent.type === "subagent" ? parent.depth + 1 : 0;
    const row = { key: keyOf("message", message.id), depth, message };
    const rows = parent.children;
    if (message.injection) {
      rows.push({ key: message.id, depth, type: "memory", injections: [message.injection] });
    } else if (message.injected) {
      rows.push({ ...row, type: "memory", injections: this.#receipts.get(message.id) ?? [] });
    } else if (SPOKEN.has(message.kind)) {
      rows.push({ ...row, type: "speech" });
    } else if (this.#subagents.has(message.id)) {
      rows.unshift(this.#step(row));
    } else {
      if (rows.at(-1)?.type !== "work")
        rows.push({ key: keyOf("work", message.id), type: "work", depth, children: [] });
      rows.at(-1).children.push(this.#step({ ...row, depth: depth + 1 }));
    }
  }

  #step(row) {
    const step = { ...row, type: "step", results: [] };
    const { kind, call, subagent } = row.message;
    if (kind !== "tool_call") return step;
    if (call) this.#calls.set(`${subagent} ${call}`, step);
    else if (this.#unnamed.has(subagent)) this.#unnamed.get(subagent).push(step);
    else this.#unnamed.set(subagent, [step]);
    return step;
  }

  /** Without ids, a result is given to a call only if no other call was waiting. */
  #joinsItsCall(result) {
    const { call, subagent } = result;
    const waiting = this.#unnamed.get(subagent) ?? [];
    this.#unnamed.delete(subagent);
    const step = call ? this.#calls.get(`${subagent} ${call}`) : waiting.length === 1 && waiting[0];
    return step && step.results.push(result);
  }

  /** Its fold, by its own name or the id of the call that started it. */
  #subagent(id, parent) {
    if (!this.#subagents.has(id)) this.#subagents.set(id, { task: id, subagent: id });
    const known = this.#subagents.get(id);
    if (!this.#folds.has(known)) {
      const depth = parent.type === "subagent" ? parent.depth + 1 : 0;
      const key = known.call ? keyOf("agent", known.call) : `a${encodeURIComponent(id)}`;
      this.#folds.set(known, { key, type: "subagent", depth, task: known.task, children: [] });
      parent.children.push(this.#folds.get(known));
    }
    return this.#folds.get(known);
  }
}

/** An injection that no captured message holds stands at the time when it was made. */
function withUnseen(messages, injections) {
  const held = new Set(messages.filter(({ injected }) => injected).map(({ id }) => id));
  const all = [...messages];
  for (const injection of injections.filter(({ message_id: id }) => !held.has(id))) {
    const { id, at, subagent } = injection;
    const place = all.findIndex((message) => new Date(message.at) > new Date(at));
    all.splice(place < 0 ? all.length : place, 0, { id, at, subagent, injection });
  }
  return all;
}

export function visible(rows, isOpen) {
  return rows.flatMap((row) =>
    row.children && isOpen(row) ? [row, ...visible(row.children, isOpen)] : row,
  );
}

/** The rows from the outermost fold down to the first that passes `test`. */
export function pathTo(rows, test) {
  for (const row of rows) {
    const inner = test(row) ? [] : row.children && pathTo(row.children, test);
    if (inner) return [row, ...inner];
  }
  return null;
}

/** The message that marks a step as failed, if one does. */
export const failureOf = ({ message, results = [] }) =>
  [...results, message].find((each) => each?.failed);

export function failures(row) {
  const within = (row.children ?? []).reduce((sum, child) => sum + failures(child), 0);
  return within + Boolean(failureOf(row));
}
