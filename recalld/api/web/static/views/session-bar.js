// What stands above a session, and taking the session elsewhere.

import { href } from "../lib/address.js";
import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { agentName, counted, period } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, command, copy, fact, iconButton, select } from "../lib/parts.js";
import { sessionFacts } from "./sessions.js";

export function sessionBar({ story, page, name, folds }, { toEnd, toggleAll }) {
  const { title, session_id: id, started_at: start, ended_at: end, messages } = story;
  const [symbol, verb] = folds.episodesOpen ? ["fold", "Fold"] : ["unfold", "Unfold"];
  return [
    h("a.bare", { href: href("sessions"), "aria-label": "All sessions" }, icon("back")),
    h("h1", { title }, title || id),
    h(
      ".actions",
      button(h("span", "Copy as Markdown"), () => copyMarkdown(page, name), {
        symbol: "copy",
        key: "m",
      }),
      button(h("span", "Resume"), () => resume(page, name, story.tool), {
        symbol: "tool",
        key: "r",
      }),
      story.episodes.length > 0 && iconButton(symbol, `${verb} every episode`, toggleAll),
      iconButton("down", "Go to the end", toEnd),
    ),
    h(
      ".meta",
      sessionFacts(story),
      fact("clock", period(start, end)),
      h("span", counted(messages, "message")),
    ),
  ];
}

/** `session` may also be an episode's id. */
export function copyMarkdown(page, session) {
  return copy(page.get("/v1/show", { session, format: "markdown" }));
}

/** A page cannot start a program, so it gives the commands. */
async function resume(page, session, tool) {
  const { own, here, handovers } = await page.get("/v1/resumptions", { session });
  const agents = Object.keys(handovers).map((name) => [name, agentName(name)]);
  const handover = h("div");
  const choose = (name) => fill(handover, command(handovers[name]));
  const same = own
    ? [
        command(own),
        h("p.hint", "On another machine, or if the agent has deleted the transcript:"),
        command(here),
      ]
    : h("p.hint", `${agentName(tool)} has no command that reopens this session.`);
  const other = agents.length > 0 && [
    h(".line", h("h3", "In another agent"), select("Agent", agents, agents[0][0], choose)),
    choose(agents[0][0]),
    h("p.hint", "It starts with what was asked, what was done and what is left."),
  ];
  ask("Resume this session", h(".ways", h("h3", `In ${agentName(tool)}`), same, other));
}
