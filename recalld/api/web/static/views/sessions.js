// The latest sessions, under each day on which they were active.

import { href, sessionHref } from "../lib/address.js";
import { fill, h, refill } from "../lib/dom.js";
import { clock, counted, day, days } from "../lib/format.js";
import { agent, button, callout, command, empty, fact, header } from "../lib/parts.js";
import { projectSelect, sentence } from "../lib/parts.js";
import { byDay, dayOf, exact, midnight } from "../lib/periods.js";
import { agentFilter, timeFilter } from "./filters.js";

const [PAGE, MOST] = [50, 10_000];

export async function sessions(page) {
  const { params } = page;
  const list = h(".stack");
  const clear = () => h("a.button", { href: href("sessions") }, "Clear the filters");

  // All that is shown is asked for again, so a list that has changed has no gap and no repeat.
  const ask = () => page.get("/v1/activity", exact({ limit: PAGE, ...params }));

  function draw({ sessions: found, complete_from: from }) {
    const limit = Number(params.limit ?? PAGE);
    const filtered = Object.keys(params).some((name) => name !== "limit");
    const more =
      limit < MOST
        ? button("Show older sessions", () => older(limit))
        : h("p.hint", "Choose a time to see older sessions.");
    if (found.length) refill(list, sections(found, from, params), from && h(".more", more));
    else if (filtered) fill(list, empty("sessions", "No session matches", "", clear()));
    else fill(list, nothing());
  }

  async function older(limit) {
    const rows = () => list.querySelectorAll("[data-item]");
    const shown = rows().length;
    await change({ limit: Math.min(limit + PAGE, MOST) });
    rows()[shown]?.focus();
  }

  function change(changes) {
    page.set({ limit: "", ...changes });
    return again();
  }

  const failed = (error) => fill(list, callout("bad", sentence(error.message)), h("p", clear()));
  const [{ projects }, again] = await Promise.all([
    page.get("/v1/projects"),
    page.watch(ask, draw, { failed, patient: true }),
  ]);
  const filters = h(
    ".filters",
    projectSelect(projects, params.project, (project) => change({ project })),
    agentFilter(projects, params, change),
    timeFilter(params, change),
  );
  fill(
    page.root,
    header("Sessions", "Every conversation, from every agent and machine."),
    h(".stack", filters, list),
  );
}

/** Before `from`, other sessions were active too. Those rows wait until all are loaded. */
function sections(found, from, { project, tool }) {
  const entries = found
    .flatMap((session) => byDay(session.active).map(([date, at]) => ({ session, date, at })))
    .filter(({ at }) => !from || new Date(at) >= new Date(from))
    .sort((a, b) => new Date(b.at) - new Date(a.at));
  return [...Map.groupBy(entries, ({ date }) => date)].map(([during, rows]) => {
    const only = href("sessions", null, { project, tool, during });
    const title = h("h2.label", h("a", { href: only }, day(midnight(during))));
    return h("section", title, h("ul.card.rows", rows.map(row)));
  });
}

function row({ session, at }) {
  const { title, session_id: id, started_at: start, ended_at: end, outcome, episodes } = session;
  return h(
    "li",
    h(
      "a.row",
      { href: sessionHref(session), "data-item": true },
      h(".line", h("strong.title", title || id), h("time", { datetime: at }, clock(at))),
      outcome && h("p.excerpt.title", sentence(outcome)),
      h(
        ".meta",
        sessionFacts(session),
        episodes.length > 1 && fact("timeline", counted(episodes.length, "episode")),
        dayOf(start) !== dayOf(end) && fact("clock", days(start, end)),
      ),
    ),
  );
}

export function sessionFacts({ tool, project, branch, machine }) {
  return [agent(tool), fact("folder", project), fact("branch", branch), fact("machine", machine)];
}

function nothing() {
  const text = "They appear as your agents write them. This shows where recalld looks:";
  return empty("sessions", "No sessions yet", text, command("recalld sources"));
}
