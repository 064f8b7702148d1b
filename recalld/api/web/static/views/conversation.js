// A session's messages as rows: what was said stands open, and the work between is folded.

const SPOKEN = new Set(["prompt", "reply", "summary"]);

/** A tree of rows, each with a `key`, a `type` and a `depth`. A fold has `children`. */
export function fold({ messages, injections }) {
  const receipts = new Map(injections.map((injection) => [injection.message_id, injection]));
  const subagents = new Map();
  const top = [];
  for (const message of withUnseen(messages, injections)) {
    const { subagent } = message;
    if (subagent && !subagents.has(subagent)) {
      subagents.set(subagent, {
        key: `subagent ${subagent}`,
        type: "subagent",
        depth: 0,
        subagent,
        size: 0,
        children: [],
      });
      top.push(subagents.get(subagent));
    }
    const parent = subagents.get(subagent);
    if (parent) parent.size++;
    add(
      parent?.children ?? top,
      message,
      parent ? 1 : 0,
      message.injection ?? receipts.get(message.id),
    );
  }
  return top;
}

/** An injection that no captured message holds stands at the time when it was made. */
function withUnseen(messages, injections) {
  const held = new Set(messages.filter(({ injected }) => injected).map(({ id }) => id));
  const all = [...messages];
  for (const injection of injections.filter(({ message_id: id }) => !held.has(id))) {
    const place = all.findIndex(({ at }) => new Date(at) > new Date(injection.at));
    all.splice(place < 0 ? all.length : place, 0, {
      id: injection.id,
      at: injection.at,
      subagent: injection.subagent,
      injection,
    });
  }
  return all;
}

function add(rows, message, depth, injection) {
  const row = { key: message.id, depth, message };
  const last = rows.at(-1);
  if (message.injection) return rows.push({ key: message.id, depth, type: "memory", injection });
  if (message.injected) return rows.push({ ...row, type: "memory", injection });
  if (SPOKEN.has(message.kind)) return rows.push({ ...row, type: "speech" });
  if (last?.type !== "work")
    rows.push({ key: `work ${message.id}`, type: "work", depth, children: [] });
  rows.at(-1).children.push({ ...row, type: "step", depth: depth + 1 });
}

/** The rows that show when the folds with the keys in `opened` are open. */
export function visible(rows, opened) {
  return rows.flatMap((row) =>
    row.children && opened.has(row.key) ? [row, ...visible(row.children, opened)] : row,
  );
}

/** The keys from the outermost fold down to a message, given by its id or the start of it. */
export function pathTo(rows, id) {
  for (const row of rows) {
    const inner = row.children ? pathTo(row.children, id) : row.key.startsWith(id) && [];
    if (inner) return [row.key, ...inner];
  }
  return null;
}
