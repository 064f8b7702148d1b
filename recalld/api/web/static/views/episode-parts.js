// What every view says of an episode.

import { href, sessionHref } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, sentence } from "../lib/parts.js";

const FATES = {
  standing: ["good", "Standing"],
  changed: ["accent", "Changed since"],
  gone: ["bad", "Gone since"],
  never_committed: ["bad", "Never committed"],
  no_edits: ["plain", "No edits"],
  unknown: ["plain", "Fate unknown"],
};

export const episodeHref = (episode) => sessionHref(episode, { episode: episode.id });
export const blameHref = (project, path) => href("blame", null, { project, path });
export const episodeTitle = ({ title }) => sentence(title || "Untitled");

export function fateBadge({ fate, fate_reason: reason }) {
  const label = badge(...FATES[fate]);
  label.title = capital(reason);
  return label;
}

export function fateReason({ fate, fate_reason: reason }) {
  return fate !== "no_edits" && reason && h("p.hint", sentence(`${capital(reason)}.`));
}

export function outcome(text) {
  return text && h("p.outcome", sentence(text));
}

export function commitLine(hash, subject, remark) {
  const name = hash && h("code", hash.slice(0, 7));
  return h("li", icon("commit"), name, h("span.title", subject), remark);
}

export function stepsLeft(steps) {
  const items = steps.map((step) => h("li", icon("open"), h("span", step)));
  return steps.length > 0 && h("ul.listed", { "aria-label": "Left to do" }, items);
}

/** `title` is the pull request's, if that is known. */
export function pullRequest(url, number, title) {
  const label = [icon("merge"), `#${number}`];
  if (!/^https?:\/\//.test(url)) return h("span.fact", { title }, label);
  return h("a.fact", { href: url, title, target: "_blank", rel: "noopener noreferrer" }, label);
}
