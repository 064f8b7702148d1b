// Dead letters by reason, and the sources that were lost.

import { href } from "../lib/address.js";
import { post } from "../lib/api.js";
import { codeBlock } from "../lib/code.js";
import { ask } from "../lib/dialog.js";
import { fill, h, refill } from "../lib/dom.js";
import { counted, moment, number } from "../lib/format.js";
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

const PAGE = 20;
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
  const view = { page, dismissed, limits: new Map(), opened: new Set(), reload };

  async function reload() {
    const { reasons, lost } = await page.get("/v1/dead/reasons", { dismissed });
    const groups = await Promise.all(reasons.map((reason) => group(reason, view)));
    const states = tabs("Which letters", [
      ["Open", href("dead"), !dismissed],
      ["Dismissed", href("dead", null, { show: "dismissed" }), dismissed],
    ]);
    const nothing = dismissed
      ? empty(
          "dead",
          "Nothing was dismissed",
          "A dead letter that you accept as unreadable is kept here, and can still be replayed.",
        )
      : empty(
          "check",
          "No dead letters",
          "A record that cannot be read waits here with its cause, until you replay or dismiss it.",
        );
    refill(
      page.root,
      header(
        "Dead letters",
        "Records that could not be read. None is ever dropped in silence.",
        states,
      ),
      groups.length + lost.length
        ? h(".stack", groups, lost.length > 0 && losses(lost, view))
        : nothing,
    );
  }
  await reload();
}

async function group({ reason, count }, view) {
  const limit = view.limits.get(reason) ?? PAGE;
  const { dead: letters } = await view.page.get("/v1/dead", {
    reason,
    limit,
    dismissed: view.dismissed,
  });
  const [title, meaning] = REASONS[reason] ?? [reason.replaceAll("_", " "), null];
  const all = { all: true, reason };
  const warning = h(
    "p",
    "Health stops failing on them. They stay unread, and can still be replayed.",
  );
  const dismissAll = () =>
    ask(`Dismiss ${counted(count, "dead letter")}?`, warning, {
      label: "Dismiss",
      submit: () => dismiss(all, view),
    });
  const actions = !view.dismissed &&
    !view.page.me.read_only && [
      button("Replay all", () => replay(all, view), { symbol: "replay" }),
      button("Dismiss all", dismissAll),
    ];
  const more = () => view.limits.set(reason, limit * 5) && view.reload();
  const rest =
    count > letters.length &&
    h("li.row", button(`Show more (${number(count - letters.length)} left)`, more));
  return section(title, badge(view.dismissed ? "plain" : "bad", number(count)), meaning, actions, [
    letters.map((each) => letter(each, view)),
    rest,
  ]);
}

function section(title, count, meaning, actions, rows) {
  const heading = h(
    "header",
    h("div", h("h2", title, count), h("p.hint", meaning)),
    h(".actions", actions),
  );
  return h("section.card", { "aria-label": title }, heading, h("ul.rows", rows));
}

function letter({ id, path, line, tool, at, attempts }, view) {
  const body = h(".padded.stack", h(".loading", "Loading…"));
  async function ontoggle({ target }) {
    if (!target.open) return view.opened.delete(id);
    view.opened.add(id);
    try {
      fill(body, contents(await view.page.get(`/v1/dead/${id}`), view));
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
  return h("li", h("details", { open: view.opened.has(id), ontoggle }, summary, body));
}

function contents({ id, path, line, machine, stage, detail, at, payload }, view) {
  const one = { ids: [id] };
  const actions = [
    button("Replay", () => replay(one, view), { symbol: "replay" }),
    !view.dismissed && button("Dismiss", () => dismiss(one, view)),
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
      "li.row.line",
      h("code.title", { title: path }, path),
      h(".meta", agent(tool), machine),
      !view.page.me.read_only && button("Dismiss", () => dismiss({ ids: [id] }, view)),
    ),
  );
  return section(
    "Lost sources",
    badge("bad", number(lost.length)),
    "These files went from the disk before they were captured in full.",
    null,
    rows,
  );
}

async function replay(choice, view) {
  const { resolved, still_dead: still } = await post("/v1/dead/replay", choice, {
    patience: REPLAY_PATIENCE,
  });
  toast(
    `Replayed: ${number(resolved)} resolved, ${number(still)} still dead.`,
    still ? "warn" : "plain",
  );
  await changed(view);
}

async function dismiss(choice, view) {
  toast(`Dismissed ${number((await post("/v1/dead/dismiss", choice)).dismissed)}.`);
  await changed(view);
}

function changed(view) {
  view.page.changed();
  return view.reload();
}
