// A project's week, by day and branch: what was done, decided, dropped and left open.

import { href } from "../lib/address.js";
import { fill, h, refill } from "../lib/dom.js";
import { clock, counted, days, shortDay } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { agent, badge, callout, choices, empty, header, select, sentence } from "../lib/parts.js";
import { addDays, byDay, dayOf, exact, midnight, mondayOf, typeOf } from "../lib/periods.js";
import { commitLine, episodeHref, episodeTitle, fateBadge, fateReason } from "./episode-parts.js";
import { outcome, pullRequest, stepsLeft } from "./episode-parts.js";
import { projectChoice } from "./filters.js";
import { Folds } from "./folds.js";
import { weekChart } from "./week-chart.js";

const REFRESH = 60_000;
const FEW = 3;
const PARAMETERS = ["project", "week", "state", "branch", "open"];
const STATES = {
  done: ["good", "check", "Done"],
  decided: ["accent", "sessions", "Decided"],
  dropped: ["bad", "cross", "Dropped"],
  open: ["warn", "open", "Left open"],
};
const EARLIER_DAY = ["plain", "clock", "Went on later"];

export async function timeline(page) {
  const { params } = page;
  const choice = await projectChoice(page, (project) => href("timeline", null, { project }));
  const { project } = params;
  const [chart, title, filters] = [h("div"), h(".week-title"), h(".filters")];
  const list = h(".stack", h(".loading", "Looking for the week's work in the checkout…"));
  const heading = header("Timeline", "What was done, dropped and left open.", choice);
  const address = (week) => href("timeline", null, { project, week });
  const folds = new Folds(page);
  let monday = null;

  const unknown = Object.keys(params).find((name) => !PARAMETERS.includes(name));
  if (unknown)
    throw new Error(`There is no filter '${unknown}'. There are: ${PARAMETERS.join(", ")}.`);
  if (params.week && typeOf(params.week) !== "date")
    throw new Error(`Cannot read the week '${params.week}'. Give one of its days, as 2026-05-18.`);

  function drawWeeks({ weeks }) {
    if (!weeks.length) return;
    monday ??= mondayOf(params.week ?? weeks.at(-1).week);
    const step = (label, symbol, to) =>
      to &&
      h("a.bare", { href: address(to.week), "aria-label": label, title: label }, icon(symbol));
    refill(chart, weekChart(weeks, monday, address));
    refill(
      title,
      h("h2", days(midnight(monday), midnight(addDays(monday, 6)))),
      step(
        "Earlier week",
        "previous",
        weeks.findLast(({ week }) => week < monday),
      ),
      step(
        "Later week",
        "chevron",
        weeks.find(({ week }) => week > monday),
      ),
    );
  }

  function draw(work) {
    const entries = entriesOf(work);
    function drawDays() {
      const wanted = ({ task, branch }) =>
        [task.state, undefined].includes(params.state) &&
        [branch.branch, undefined].includes(params.branch);
      const found = Map.groupBy(entries.filter(wanted), ({ date }) => date);
      refill(
        list,
        work.notices.map((notice) => callout("warn", sentence(notice))),
        [...found].map(([date, own]) => daySection(date, own)),
        !found.size && empty("timeline", "Nothing here in this week", "Choose another above."),
        otherCommits(work.commits_without_session, folds),
      );
    }
    const to = (name) => (value) => {
      page.set({ [name]: value });
      drawDays();
    };
    refill(filters, controls(entries, params, to));
    drawDays();
  }

  const offset = -new Date().getTimezoneOffset();
  const askWeeks = () => page.get("/v1/project/weeks", { project, utc_offset: offset });
  if (project) await page.watch(askWeeks, drawWeeks, { every: REFRESH });
  if (!monday) {
    const text = "It appears as agents work in a git repository.";
    return fill(page.root, heading, empty("timeline", "No work yet", text));
  }
  fill(page.root, heading, h(".stack", chart, h(".week-bar", title, filters), list));
  const week = exact({ project, since: monday, until: addDays(monday, 6) });
  await page.watch(() => page.get("/v1/project/timeline", week), draw, { every: REFRESH });
}

/** An episode stands under each day on which it was worked on, the latest first. */
function entriesOf({ branches, active }) {
  const entries = branches.flatMap((branch) =>
    branch.episodes.flatMap((task) =>
      byDay(active[task.id] ?? []).map(([date, at], place, all) => {
        const isLast = place === all.length - 1 && mondayOf(dayOf(task.ended_at)) <= date;
        return { branch, task, date, at, isLast };
      }),
    ),
  );
  return entries.sort((a, b) => new Date(b.at) - new Date(a.at));
}

function controls(entries, params, to) {
  const tasks = [...new Set(entries.map(({ task }) => task))];
  const states = Object.entries(STATES).map(([name, [, , label]]) => [
    name,
    [label, " ", h("span.hint", tasks.filter(({ state }) => state === name).length)],
  ]);
  const names = [...new Set(entries.map(({ branch }) => branch.branch))].filter(Boolean).sort();
  const branches = [["", "All branches"], ...names.map((name) => [name, name])];
  return [
    choices("State", [["", "All"], ...states], params.state, to("state")),
    select("Branch", branches, params.branch, to("branch")),
  ];
}

function daySection(date, entries) {
  const start = midnight(date);
  const weekday = start.toLocaleDateString([], { weekday: "long" });
  const branches = [...Map.groupBy(entries, ({ branch }) => branch)].map(([branch, own]) =>
    h("section", branchHeading(branch), h("ul.rows", own.map(taskRow))),
  );
  return h(
    "section.day",
    { "aria-label": `${weekday}, ${shortDay(start)}` },
    h("h3", shortDay(start), h("span.hint", weekday)),
    h(".card", branches),
  );
}

function branchHeading({ branch, pull_requests: requests }) {
  return h(
    "header.meta",
    h("h4.fact", icon("branch"), branch ?? "No branch"),
    requests.map(({ url, number, title, merged_at: merged }) => [
      pullRequest(url, number, title),
      merged && `merged ${shortDay(merged)}`,
    ]),
  );
}

function taskRow({ task, at, isLast }) {
  const [tone, symbol, label] = isLast ? STATES[task.state] : EARLIER_DAY;
  const commits = task.committed.slice(0, FEW).map((c) => commitLine(c.commit, c.subject));
  const more = task.committed.length - commits.length;
  const why = task.reverted ? h("p.hint", "Its commits were reverted.") : fateReason(task);
  return h(
    "li.task",
    { "data-tone": tone },
    h(".mark", icon(symbol)),
    h(
      "a.row",
      { href: episodeHref(task), "data-item": true },
      h(
        ".line",
        h("strong.title", episodeTitle(task)),
        isLast && task.state === "done" && task.fate === "gone" && fateBadge(task),
        badge(tone, label),
      ),
      isLast && [
        outcome(task.outcome),
        task.state === "dropped" && why,
        task.state === "open" && stepsLeft(task.left),
        commits.length > 0 &&
          h("ul.listed", commits, more > 0 && h("li.hint", counted(more, "more commit"))),
      ],
      h(
        ".meta",
        agent(task.tool),
        h("time", { datetime: at }, clock(at)),
        task.files.length > 0 && h("span", counted(task.files.length, "file")),
      ),
    ),
  );
}

function otherCommits(commits, folds) {
  const title = `${counted(commits.length, "commit")} of this week came from no captured session`;
  const lines = commits.map(({ commit, subject }) => commitLine(commit, subject));
  return (
    commits.length > 0 &&
    h(
      "details.card",
      folds.details("commits"),
      h("summary.row.line", icon("chevron"), h("span.title", title)),
      h("ul.listed.padded", lines),
    )
  );
}
