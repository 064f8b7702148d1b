// Dead letters by reason, and the sources that were lost.

import { openLetters, showCount } from "../counts.js";
import { href } from "../lib/address.js";
import { post } from "../lib/api.js";
import { codeBlock } from "../lib/code.js";
import { ask } from "../lib/dialog.js";
import { fill, h, refill } from "../lib/dom.js";
import { counted, moment, number, shortId, words } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import {
  agent,
  badge,
  button,
  callout,
  details,
  empty,
  header,
  sentence,
  tabs,
  toast,
  when,
} from "../lib/parts.js";
import { Folds } from "./folds.js";

const PAGE = 20;
const IDS_IN_A_REQUEST = 10_000;
const REPLAY_PATIENCE = 600_000;
const REASONS = {
  invalid_json: ["Invalid JSON", "The line is damaged in the agent's own file."],
  torn_line: [
    "Torn line",
    "The agent stopped in the middle of a line. This resolves itself if the line is finished.",
  ],
  too_large: ["Too large", "The record is over the size limit."],
  too_deep: ["Too deep", "The record is nested past the limit."],
  unreadable_source: [
    "Unreadable source",
    "The file cannot be read. Check its permissions, then replay.",
  ],
  corrupt_store: ["Corrupt store", "The agent's database is damaged."],
  unknown_schema: [
    "Unknown schema",
    "The agent's database has a layout that this version cannot read. Upgrade, then replay.",
  ],
  unknown_type: [
    "Unknown type",
    "This version cannot read this type of record. Upgrade, then replay.",
  ],
  unexpected_shape: ["Unexpected shape", "The record lacks what its type should have."],
  malformed_event: ["Malformed event", "What reached the queue was not a valid event."],
  rejected_by_database: ["Rejected by the database", "Mend the cause in the detail, then replay."],
};

export async function dead(page) {
  const dismissed = page.params.show === "dismissed";
  const view = { page, dismissed, folds: new Folds(page), bodies: new Map() };

  async function load() {
    const found = await page.get("/v1/dead/reasons", { dismissed });
    const listed = found.reasons.map(async (group) => {
      const limit = Number(page.params[group.reason]) || PAGE;
      const { dead } = await page.get("/v1/dead", { reason: group.reason, limit, dismissed });
      // One that came between the two questions is neither counted nor acted on, so it waits.
      const letters = dead.filter(({ at }) => new Date(at) <= new Date(group.last_at));
      return { ...group, letters };
    });
    return { reasons: await Promise.all(listed), lost: found.lost };
  }

  function draw({ reasons, lost }) {
    if (!dismissed) showCount("dead", openLetters({ reasons, lost }));
    const states = tabs("Which letters", [
      ["Open", href("dead"), !dismissed],
      ["Dismissed", href("dead", null, { show: "dismissed" }), dismissed],
    ]);
    const groups = reasons.map((each) => group(each, view));
    refill(
      page.root,
      header(
        "Dead letters",
        "Records that could not be read. None is ever dropped in silence.",
        states,
      ),
      groups.length + lost.length
        ? h(".stack", groups, lost.length > 0 && losses(lost, view))
        : nothing(dismissed),
    );
  }

  view.again = await page.watch(load, draw);
}

function nothing(dismissed) {
  return dismissed
    ? empty(
        "dead",
        "Nothing was dismissed",
        "A dead letter or a lost source that you accept is kept here, and can be reopened.",
      )
    : empty(
        "check",
        "No dead letters",
        "A record that cannot be read waits here with its cause, until you replay or dismiss it.",
      );
}

function group({ reason, count, last_at: lastAt, letters }, view) {
  const [title, meaning] = REASONS[reason] ?? [words(reason), null];
  const all = { all: true, reason, shown: { count, last_at: lastAt } };
  const warning = h(
    "p",
    "Health stops failing on them. They stay unread, and can be replayed or reopened.",
  );
  const dismissAll = () =>
    ask(`Dismiss ${counted(count, "dead letter")}?`, warning, {
      label: "Dismiss",
      submit: () => dismiss(all, "dead letter", view),
    });
  const actions = !view.dismissed &&
    !view.page.me.read_only && [
      button("Replay all", () => replay(all, view), { symbol: "replay" }),
      button("Dismiss all", dismissAll),
    ];
  function more() {
    view.page.set({ [reason]: Math.max(letters.length, PAGE) * 5 });
    return view.again();
  }
  const rest =
    count > letters.length &&
    h("li.row", button(`Show more (${number(count - letters.length)} left)`, more));
  return section(
    title,
    count,
    meaning,
    actions,
    [letters.map((each) => letter(each, view)), rest],
    view,
  );
}

function section(title, count, meaning, actions, rows, view) {
  const heading = h(
    "header",
    h(
      "div",
      h("h2", title, badge(view.dismissed ? "plain" : "bad", number(count))),
      h("p.hint", meaning),
    ),
    h(".actions", actions),
  );
  return h("section.card", { "aria-label": title }, heading, h("ul.rows", rows));
}

function letter({ id, path, line, tool, at, attempts }, view) {
  // A redraw keeps what an opened letter shows, and the focus on its buttons.
  const key = shortId(id);
  if (!view.folds.isOpen({ key }) || !view.bodies.has(id))
    view.bodies.set(id, h(".padded.stack", h(".loading", "Loading…")));
  const body = view.bodies.get(id);
  async function load() {
    try {
      refill(body, contents(await view.page.get(`/v1/dead/${id}`), view));
    } catch (error) {
      fill(body, callout("bad", sentence(error.message)));
    }
  }
  const place = h("code.title", path.split("/").at(-1), line && `:${line}`);
  const summary = h(
    "summary.row.line",
    { "data-item": true },
    icon("chevron"),
    place,
    h(".meta", agent(tool), counted(attempts, "attempt"), when(at)),
  );
  return h("li", h("details", view.folds.details(key, load), summary, body));
}

function contents({ id, path, line, machine, stage, detail, at, payload }, view) {
  const actions = [
    button("Replay", () => replay({ ids: [id] }, view), { symbol: "replay" }),
    dismissOrReopen(id, "dead letter", view),
  ];
  return [
    details(
      ["Cause", detail],
      ["File", h("code", path, line && `:${line}`)],
      ["Failed", `${moment(at)} on ${machine}, at the ${stage} stage`],
    ),
    payload ? h(".payload", codeBlock(payload, "json")) : h("p.hint", "There is no payload."),
    !view.page.me.read_only && h(".actions", actions),
  ];
}

function losses(lost, view) {
  const rows = lost.map(({ id, path, tool, machine }) =>
    h(
      "li.row.line.loss",
      h("code", path),
      h(".meta", agent(tool), machine),
      !view.page.me.read_only && dismissOrReopen(id, "lost source", view),
    ),
  );
  const meaning = "These files went from the disk before they were captured in full.";
  return section("Lost sources", lost.length, meaning, null, rows, view);
}

function dismissOrReopen(id, noun, view) {
  return view.dismissed
    ? button("Reopen", () => reopen([id], noun, view))
    : button("Dismiss", () => dismiss({ ids: [id] }, noun, view));
}

async function replay(choice, view) {
  const { resolved, still_dead: still } = await change("replay", choice, view, REPLAY_PATIENCE);
  toast(
    `Replayed: ${number(resolved)} resolved, ${number(still)} still dead.`,
    still ? "warn" : "plain",
  );
}

async function dismiss(choice, noun, view) {
  const { dismissed, ids = choice.ids } = await change("dismiss", choice, view);
  const undo = ids && button("Undo", () => reopen(ids, noun, view), { key: "u" });
  toast(`Dismissed ${counted(dismissed, noun)}.`, "plain", undo);
}

async function reopen(ids, noun, view) {
  for (let start = 0; start < ids.length; start += IDS_IN_A_REQUEST)
    await change("reopen", { ids: ids.slice(start, start + IDS_IN_A_REQUEST) }, view);
  toast(`Reopened ${counted(ids.length, noun)}.`);
}

/** A refusal too is followed by a new look, as it means that the list was out of date. */
function change(verb, body, view, patience) {
  return post(`/v1/dead/${verb}`, body, { patience }).finally(view.page.changed);
}
