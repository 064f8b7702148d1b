// Is everything captured?

import { openLetters, showCount } from "../counts.js";
import { href } from "../lib/address.js";
import { connection } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, card, command, empty, header, sentence, tabs } from "../lib/parts.js";
import { PERIODS, chart, timelineQuery } from "./chart.js";
import { coverage } from "./coverage.js";
import { funnel } from "./funnel.js";
import { judge, passes, verdict } from "./verdict.js";

const REFRESH = 30_000;
const SYMBOLS = { bad: "warning", warn: "clock", plain: "info" };

export async function health(page) {
  if (page.me.limited) return limited(page);
  const period = PERIODS.find(({ name }) => name === page.params.period) ?? PERIODS[0];
  const [top, body] = [h("div", { role: "status" }), h(".stack")];
  // An old all-clear must never stay up.
  const unknown = (error) =>
    fill(top, verdict("plain", "unverified", "Cannot tell", sentence(error.message)));

  async function load() {
    // This compares the disk anew, so it goes first: the others read what it has found.
    await page.get("/v1/health").catch(unlessNoMachine);
    const answers = await Promise.all([
      page.get("/v1/fleet"),
      page.get("/v1/dead/reasons"),
      page.get("/v1/funnel"),
      page.get("/v1/timeline", timelineQuery(period)),
    ]);
    return [...answers, Date.now()]; // So that the same answer replaces "Cannot tell".
  }

  function draw([fleet, letters, stages, { steps }]) {
    const choices = PERIODS.map(({ name }) => [
      name,
      href("health", null, { period: name }),
      name === period.name,
    ]);
    const { problems, notices, machines } = fleet;
    showCount("dead", openLetters(letters));
    fill(top, judge(fleet, openLetters({ ...letters, lost: [] })));
    refill(
      body,
      findings(
        "Problems",
        "bad",
        problems.filter((problem) => !passes(problem)),
      ),
      findings("On the way", "warn", problems.filter(passes)),
      funnel(fleet.records, stages, machines.find((each) => each.embeddings)?.embeddings),
      findings("Worth knowing", "plain", notices),
      card("Captures and errors", tabs("Period", choices), chart(steps, period)),
      coverage(machines),
    );
  }

  const again = await page.watch(load, draw, { every: REFRESH, failed: unknown });
  const check = button("Check now", again, { symbol: "replay" });
  fill(
    page.root,
    header("Health", "The files on disk, compared with what is stored.", check),
    h(".stack", top, body),
  );
  connection.addEventListener("lost", ({ detail }) => unknown(detail), { signal: page.signal });
}

/** A daemon that runs only the API has no disk to compare. An outage fails the next request too. */
function unlessNoMachine(error) {
  if (error.status !== 503) throw error;
}

function findings(title, tone, found) {
  const rows = found.map(({ code, message, fix }) =>
    h(
      "li.finding",
      { "data-tone": tone },
      icon(SYMBOLS[tone]),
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
