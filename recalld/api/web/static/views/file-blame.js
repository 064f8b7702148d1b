// A file, with the episode behind each line. A run of lines unfolds to why it was written.

import { href, sessionHref } from "../lib/address.js";
import { colouredLines, languageOf } from "../lib/code.js";
import { fill, h, refill } from "../lib/dom.js";
import { capital, counted, number, shortDay } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { setKeys } from "../lib/keys.js";
import { agent, callout, details, fact, sentence } from "../lib/parts.js";
import { Scroller } from "../lib/scroller.js";
import { episodeTitle, fateBadge, outcome } from "./episode-parts.js";
import { Folds } from "./folds.js";

const REFRESH = 60_000;
const ATTEMPTS = "dropped";
const [LINES_A_ROW, LINE_HEIGHT, HUES] = [60, 20, 6];

export async function fileBlame(page) {
  const { params, signal } = page;
  const { project, path } = params;
  const [bar, notices, attempts] = [h("header.session-bar"), h(".stack"), h(".attempts")];
  const why = h(".why-lines", { role: "status" });
  const folds = new Folds(page);
  let [file, code, rows, hues] = [null, [], [], []];
  let choices = 0; // Part of the answer, so that one which is asked for twice is drawn twice.

  const estimate = ({ first, last }) => (last - first + 1) * LINE_HEIGHT;
  const scroller = new Scroller({ estimate, draw: drawRow, signal });
  const blamed = (target) => page.get("/v1/blame", { project, target, limit: 20 });
  const line = () => Number(params.line);
  const holdsLine = ({ first, last }) => first <= line() && line() <= last;

  /** A file that has gone still has its dropped attempts. */
  async function ask() {
    try {
      return await page.get("/v1/project/blame", { project, path });
    } catch (error) {
      if (![400, 404].includes(error.status)) throw error;
      return { lines: [], runs: [], episodes: {}, notices: [], refusal: error.message };
    }
  }

  function show(answer) {
    file = answer;
    code = colouredLines(file.lines, languageOf(path));
    hues = Object.keys(file.episodes);
    refill(bar, heading(file, project, path));
    const told = [file.refusal, ...file.notices].filter(Boolean);
    fill(
      notices,
      told.map((text) => callout("warn", sentence(text))),
    );
    scroller.setRows((rows = file.runs.flatMap(split)));
    scroller.redraw(() => true);
  }

  function drawRow(row) {
    const { run, first, last } = row;
    const lines = code
      .slice(first - 1, last)
      .map((content, place) => h("div", { "data-number": first + place }, content()));
    const attributes = {
      "data-hue": run.episode && hues.indexOf(run.episode) % HUES,
      "aria-current": holdsLine(run) && "location",
    };
    const toggler = {
      type: "button",
      "aria-expanded": String(holdsLine(row)),
      onclick: () => choose(holdsLine(row) ? "" : first),
    };
    const gutter = h("button.origin", toggler, origin(run, file));
    return h(".run", attributes, gutter, h("pre", lines), holdsLine(row) && why);
  }

  function choose(chosen) {
    const before = file.runs.find(holdsLine);
    page.set({ line: chosen });
    choices++;
    fill(why, h("p.hint", "Looking…"));
    scroller.release();
    scroller.redraw(({ run }) => run === before || holdsLine(run));
    explaining.then((again) => again());
  }

  async function askWhy() {
    const run = file.runs.find(holdsLine);
    return run && { run, choices, ...(await blamed(`${path}:${run.first}-${run.last}`)) };
  }

  function step(direction) {
    const here = scroller.focusedPlace() ?? scroller.placeAt(bar.offsetHeight) - direction;
    const isStop = ({ run, first }) => run.episode && first === run.first;
    const next =
      direction > 0 ? rows.slice(here + 1).find(isStop) : rows.slice(0, here).findLast(isStop);
    if (next) scroller.hold(next.key, innerHeight / 3, { focus: true });
  }

  await page.watch(ask, show, { every: REFRESH });
  document.title = `${path} · recalld`;
  fill(page.root, bar, notices, attempts, h(".lines", scroller.element));
  scroller.setRows(rows);
  if (!rows.length) folds.open([{ key: ATTEMPTS }]);
  const explaining = page.watch(askWhy, (found) => fill(why, found && explanation(found, file)), {
    every: REFRESH,
    patient: true,
    failed: (error) => fill(why, callout("bad", sentence(error.message))),
  });
  page.watch(
    async () => (await blamed(path)).episodes.filter(({ dropped }) => dropped),
    (found) => refill(attempts, droppedAttempts(found, folds)),
    {
      every: REFRESH,
      patient: true,
      failed: ({ message }) =>
        fill(
          attempts,
          !file.refusal && callout("warn", `Dropped attempts are not known. ${message}`),
        ),
    },
  );
  setKeys({ j: () => step(1), k: () => step(-1) });
  if (rows.some(holdsLine)) scroller.hold(rows.find(holdsLine).key, innerHeight / 3);
  return scroller;
}

/** A long run is several rows, as only the rows near the window are drawn. */
function split(run) {
  const length = Math.ceil((run.last - run.first + 1) / LINES_A_ROW);
  return Array.from({ length }, (_, place) => {
    const first = run.first + place * LINES_A_ROW;
    return { key: first, run, first, last: Math.min(first + LINES_A_ROW - 1, run.last) };
  });
}

function heading({ lines, runs, episodes, refusal }, project, path) {
  const traced = runs.reduce((sum, run) => sum + (run.episode ? run.last - run.first + 1 : 0), 0);
  const share = `${number(traced)} of ${counted(lines.length, "line")}`;
  const summary = `${share} traced to ${counted(Object.keys(episodes).length, "episode")}`;
  const all = href("blame", null, { project });
  return [
    h("a.bare", { href: all, "aria-label": "All files" }, icon("back")),
    h("h1", { title: path }, path),
    h(".meta", fact("folder", project), !refusal && h("span", summary)),
  ];
}

function origin({ episode, commit }, { episodes, commits }) {
  const { title, subject, at } = episodes[episode] ?? commits[commit] ?? {};
  const text = episode ? title || "Untitled" : (subject ?? "Not committed");
  return [
    icon(episode ? "sessions" : "commit"),
    h("span.title", { title: text }, text),
    at && h("time", { datetime: at }, shortDay(at)),
  ];
}

function explanation({ run, episodes }, { commits }) {
  const episode = episodes.find(({ id }) => id === run.episode) ?? episodes[0];
  if (episode) return account(episode);
  const { author, subject } = commits[run.commit] ?? {};
  const known = run.commit && ` ${author} committed them in ${run.commit.slice(0, 7)}: ${subject}`;
  return h("p.hint", "These lines were traced to no captured session.", known);
}

function account(episode) {
  const { request, conclusion, evidence, message, ended_at: at } = episode;
  return h(
    ".account",
    h(".line", h("strong", episodeTitle(episode)), fateBadge(episode)),
    details(
      ["Asked", request && h("p.typed", request)],
      ["Agent", outcome(conclusion)],
      ["Evidence", `${capital(evidence.join("; "))}.`],
    ),
    h(
      ".meta",
      h("a", { href: sessionHref(episode, { message }) }, "Open the conversation at this edit"),
      agent(episode.tool),
      fact("branch", episode.branch),
      h("time", { datetime: at }, shortDay(at)),
    ),
  );
}

function droppedAttempts(episodes, folds) {
  const title = `Tried here and dropped: ${counted(episodes.length, "attempt")}`;
  return (
    episodes.length > 0 &&
    h(
      "details.card",
      folds.details(ATTEMPTS),
      h("summary.row.line", icon("chevron"), h("span.title", title)),
      h(
        "ul.rows",
        episodes.map((episode) => h("li.padded", account(episode))),
      ),
    )
  );
}
