// An episode in a session's outline.

import { h } from "../lib/dom.js";
import { counted, period } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, fact, iconButton } from "../lib/parts.js";
import { blameHref, commitLine, episodeTitle, fateBadge, fateReason } from "./episode-parts.js";
import { outcome, pullRequest, stepsLeft } from "./episode-parts.js";
import { copyMarkdown } from "./session-bar.js";

const FEW = 5;

export function episodeCard(row, view) {
  const { episode, number } = row;
  const judged = view.fates.get(episode.id);
  const rest = { key: `${row.key}-all` };
  const whole = view.folds.isOpen(rest);
  const likely = judged?.likely_commits ?? [];
  const allCommits = [...episode.commits, ...likely];
  const [files, commits] = [episode.files, allCommits].map((all) =>
    whole ? all : all.slice(0, FEW),
  );
  const more = (all, some, noun) =>
    all.length > some.length &&
    h(
      "li",
      h(
        "button.link",
        { type: "button", onclick: () => view.toggle(row, rest) },
        counted(all.length - some.length, `more ${noun}`),
      ),
    );
  const heading = h(
    "button.unfolds",
    {
      type: "button",
      "aria-expanded": String(view.folds.isOpen(row)),
      onclick: () => view.toggle(row),
    },
    icon("chevron"),
    h("span", episodeTitle(episode)),
  );
  return h(
    "section.card.episode",
    { "aria-label": episode.title || "Untitled" },
    h("span.number", { "aria-hidden": "true" }, number),
    h(
      ".line",
      h("h2", heading),
      episode.unfinished && badge("warn", "Unfinished"),
      judged && fateBadge(judged),
    ),
    outcome(episode.outcome),
    stepsLeft(episode.left),
    files.length > 0 &&
      h(
        "ul.files",
        { "aria-label": "Files" },
        files.map((path) => fileLink(view.story.project, path)),
        more(episode.files, files, "file"),
      ),
    commits.length > 0 &&
      h(
        "ul.listed",
        { "aria-label": "Commits" },
        commits.map((one) => commitLine(one.hash, one.subject, likely.includes(one) && guess())),
        more(allCommits, commits, "commit"),
      ),
    h(
      ".meta",
      h("span", period(episode.started_at, episode.ended_at)),
      episode.branch !== view.story.branch && fact("branch", episode.branch),
      episode.pull_requests.map((url) => pullRequest(url, url.split("/").at(-1))),
      judged && fateReason(judged),
      injected(row, view),
      iconButton("copy", "Copy this episode as Markdown", () =>
        copyMarkdown(view.page, episode.id),
      ),
    ),
  );
}

function guess() {
  const title = "The agent was not seen to make this commit, which probably holds this work";
  return h("span.hint.guess", { title }, "likely");
}

function fileLink(project, path) {
  const attributes = { href: project && blameHref(project, path), title: path };
  return h("li", h(project ? "a.file" : "span.file", attributes, path.split("/").at(-1)));
}

/** An injection belongs to the first episode that had not ended by then, or else to the last. */
function injected({ episode }, { story, unfoldTo }) {
  const { episodes, injections } = story;
  const owner = ({ at }) =>
    episodes.find(({ ended_at: end }) => new Date(end) >= new Date(at)) ?? episodes.at(-1);
  const own = injections.filter((injection) => owner(injection) === episode);
  const onclick = () => unfoldTo((row) => row.injections?.some(({ id }) => id === own[0].id));
  return (
    own.length > 0 &&
    h("button.link", { type: "button", onclick }, fact("memory", counted(own.length, "injection")))
  );
}
