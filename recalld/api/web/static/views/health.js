// Is everything captured?

import { href } from "../lib/address.js";
import { connection } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { clock, counted, day, number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, card, command, empty, header, sentence, tabs } from "../lib/parts.js";
import { PERIODS, chart, timelineQuery } from "./chart.js";
import { coverage } from "./coverage.js";
import { funnel } from "./funnel.js";

const REFRESH = 30_000;

export async function health(page) {
  if (page.me.limited) return limited(page);
  const period = PERIODS.find(({ name }) => name === page.params.period) ?? PERIODS[0];
  const [top, body] = [h("div", { role: "status" }), h(".stack")];
  const unknown = (error) =>
    fill(top, verdict("plain", "unverified", "Cannot tell", sentence(error.message)));

  async function load() {
    try {
      // This compares the disk anew, so it goes first: the others read what it has found.
      const own = await page.get("/v1/health").catch(unlessNoMachine);
      const [fleet, stages, { steps }] = await Promise.all([
        page.get("/v1/fleet"),
        page.get("/v1/funnel"),
        page.get("/v1/timeline", timelineQuery(period)),
      ]);
      const choices = PERIODS.map(({ name }) => [
        name,
        href("health", null, { period: name }),
        name === period.name,
      ]);
      fill(top, judge(fleet));
      refill(
        body,
        findings("Problems", "bad", fleet.problems),
        funnel(fleet.records, stages, own?.embeddings),
        card("Captures and errors", tabs("Period", choices), chart(steps, period)),
        coverage(fleet.machines),
        findings("Worth knowing", "plain", fleet.notices),
      );
    } catch (error) {
      unknown(error); // An old all-clear must never stay up.
      throw error;
    }
  }

  await load();
  const again = button("Check now", load, { symbol: "replay" });
  fill(
    page.root,
    header("Health", "The files on disk, compared with what is stored.", again),
    h(".stack", top, body),
  );
  page.every(REFRESH, load);
  connection.addEventListener("lost", ({ detail }) => unknown(detail), { signal: page.signal });
}

/** A daemon that runs only the API has no disk to compare. An outage fails the next request too. */
function unlessNoMachine(error) {
  if (error.status !== 503) throw error;
}

function judge({ ok, records, sessions, problems, notices, machines }) {
  const checkedAt = Math.max(...machines.map(({ reported_at: at }) => new Date(at)));
  const counts = [
    `${number(records.stored)} of ${counted(records.total, "record")} stored`,
    records.erased && `${number(records.erased)} erased on request`,
    `${number(sessions.complete)} of ${counted(sessions.total, "session")} complete`,
    machines.length && `checked ${day(checkedAt).toLowerCase()} at ${clock(checkedAt)}`,
  ];
  const text = counts.filter(Boolean).join(" · ");
  const away = machines.filter(({ state }) => state === "away").length;
  if (!records.total || (machines.length === 1 && problems[0]?.code === "no_sources"))
    return verdict(
      "warn",
      "unverified",
      "Nothing is captured yet",
      "Use a coding agent, and its sessions appear here within seconds.",
    );
  if (!ok)
    return verdict(
      "bad",
      "warning",
      shortfall(records) ?? `Capture has ${counted(problems.length, "problem")}`,
      text,
    );
  if (records.pending)
    return verdict("warn", "clock", `${counted(records.pending, "record")} still on the way`, text);
  if (notices.some(({ code }) => code === "unread_agent"))
    return verdict("warn", "unverified", "Capture is healthy, but not every agent is read", text);
  if (records.dead)
    return verdict(
      "good",
      "check",
      `Everything is captured, but for ${counted(records.dead, "dismissed record")}`,
      text,
    );
  if (away)
    return verdict(
      "good",
      "check",
      "Everything reported is captured",
      `${text} · ${counted(away, "machine")} away`,
    );
  return verdict("good", "check", "Everything is captured", text);
}

function shortfall({ missing, dead }) {
  const count = missing + dead;
  return count ? `${counted(count, "record")} ${count === 1 ? "is" : "are"} not captured` : null;
}

function verdict(tone, symbol, title, text) {
  return h(
    ".verdict",
    { "data-tone": tone },
    h(".symbol", icon(symbol)),
    h("div", h("h2", title), h("p", text)),
  );
}

function findings(title, tone, found) {
  const rows = found.map(({ code, message, fix }) =>
    h(
      "li.finding",
      { "data-tone": tone },
      icon(tone === "bad" ? "warning" : "info"),
      h("p", sentence(message)),
      /dead|lost|damage/.test(code) && h("a.button", { href: href("dead") }, "Review"),
      fix ? command(fix) : null,
    ),
  );
  return rows.length > 0 && card(title, null, h("ul.rows", rows));
}

async function limited(page) {
  const { sessions, messages } = await page.get("/v1/stats");
  const text = `Health concerns every project, and this token is limited to some. They hold ${counted(sessions, "session")} and ${counted(messages, "message")}.`;
  fill(
    page.root,
    empty(
      "lock",
      "This token sees some projects only",
      text,
      h("a.button", { href: href("sessions") }, "See their sessions"),
    ),
  );
}
