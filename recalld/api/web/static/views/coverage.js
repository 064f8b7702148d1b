// Where every record is, by machine and tool.

import { h } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { agent, badge, card, fact, when } from "../lib/parts.js";

const STATES = { stored: "good", erased: "plain", pending: "warn", dead: "bad", missing: "bad" };
const MACHINE_TONES = { reporting: "good", silent: "bad" };
const GAPS = ["pending", "dead", "missing"];

export function coverage(machines) {
  if (!machines.some(({ tools }) => Object.keys(tools).length)) return null;
  const headings = h(
    "tr",
    h("th", "Source"),
    h("th", "Coverage"),
    h("th.number", "Records"),
    ["Sessions", "Pending", "Dead", "Missing"].map((name) => h("th.number.wide-only", name)),
  );
  return card(
    "Coverage",
    null,
    h(".scrolls", h("table.coverage", h("thead", headings), machines.map(machine))),
  );
}

function machine({ name, state, reported_at: at, tools, problems }) {
  const title = h(
    ".machine",
    fact("machine", name),
    badge(MACHINE_TONES[state] ?? "plain", state),
    h("span.hint", when(at)),
  );
  const hasOpen = problems.some(({ code }) => ["dead_letters", "old_damage"].includes(code));
  const tones = { ...STATES, dead: hasOpen ? "bad" : "plain" };
  const rows = Object.entries(tools).map(([tool, covered]) => row(tool, covered, tones));
  return h("tbody", h("tr", h("th", { colspan: 7, scope: "rowgroup" }, title)), rows);
}

function row(tool, { records, sessions }, tones) {
  const present = Object.keys(STATES).filter((state) => records[state]);
  const title = present.map((state) => `${number(records[state])} ${state}`).join(", ");
  const parts = present.map((state) =>
    h("i", { "data-tone": tones[state], style: { flexGrow: records[state] } }),
  );
  return h(
    "tr",
    h("th", { scope: "row" }, agent(tool)),
    h(
      "td",
      h(
        ".share",
        h(".meter", { role: "img", title }, parts),
        percent(records.stored + records.erased, records.total),
      ),
    ),
    h("td.number", number(records.total)),
    h(
      "td.number.wide-only",
      sessions.total ? `${number(sessions.complete)} / ${number(sessions.total)}` : "–",
    ),
    GAPS.map((state) =>
      h(
        "td.number.gap.wide-only",
        { "data-tone": records[state] > 0 && tones[state] },
        number(records[state]),
      ),
    ),
  );
}
