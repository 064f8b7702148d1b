// One note: its trust, its anchors, where it came from, and what superseded what.

import { href, sessionHref } from "../lib/address.js";
import { post } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { agentName, capital, counted, moment, shortId } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, button, card, details, sentence, toast, when } from "../lib/parts.js";
import { forget, supersede } from "./note-forms.js";
import { ANCHOR_TONES, anchor, kind, noteRow, quotes, standing, wording } from "./note-parts.js";

export async function note(page) {
  const story = await page.get(`/v1/notes/${encodeURIComponent(page.id)}`);
  const successor =
    story.superseded_by && (await page.get(`/v1/notes/${story.superseded_by}`).catch(unlessGone));
  const related = (title, notes) =>
    notes.length > 0 &&
    card(
      title,
      null,
      h(
        "ul.rows",
        notes.map((other) => noteRow(other)),
      ),
    );
  const body = h(
    "article.card.note",
    standing(story),
    story.wrong === null ? wording(story.text) : correction(story),
    !page.me.read_only && h(".actions", actions(story, page)),
  );
  refill(
    page.root,
    h(
      "header.crumbs",
      h("a", { href: href("notes") }, "Notes"),
      icon("chevron"),
      h("h1", `Note ${shortId(story.id)}`),
      kind(story),
    ),
    h(
      ".split",
      h(
        ".stack",
        body,
        related("Superseded by", successor ? [successor] : []),
        related("Supersedes", story.supersedes),
        story.checks.length > 0 && card("Anchors", null, h("ul.rows", story.checks.map(check))),
        story.evidence.length > 0 && card("Evidence", null, h(".padded", quotes(story.evidence))),
        card("History", null, h("ol.history", story.history.map(happening))),
      ),
      card("Provenance", null, h(".padded", provenance(story))),
    ),
  );
}

/** A successor may have been forgotten since. */
function unlessGone(error) {
  if (error.status !== 404) throw error;
}

function actions(story, page) {
  const act = (verb, body, done) => async () => {
    await post(`/v1/notes/${story.id}/${verb}`, body);
    toast(done);
    await note(page);
  };
  const unsigned = story.stale || story.earned_by !== "sign-off";
  const pin = act("pin", { pinned: !story.pinned }, story.pinned ? "Unpinned." : "Pinned.");
  return [
    !story.superseded_by && [
      unsigned &&
        button("Confirm", act("confirm", {}, "Confirmed."), {
          symbol: "check",
          key: "c",
          tone: !story.stale && "accent",
        }),
      button("Supersede", () => supersede(story), {
        symbol: "edit",
        key: "s",
        tone: story.stale && "accent",
      }),
      button(story.pinned ? "Unpin" : "Pin", pin, { symbol: "pin", key: "p" }),
    ],
    !page.me.limited && button("Forget", () => forget(story), { symbol: "trash", key: "f" }),
  ];
}

function correction({ wrong, right }) {
  const side = (tone, symbol, label, text) =>
    h("div", { "data-tone": tone }, h("h2", icon(symbol), label), wording(text));
  return h(
    ".correction",
    side("bad", "cross", "Wrong", wrong),
    side("good", "check", "Right", right),
  );
}

function check(checked) {
  return h(
    "li.row.meta",
    badge(ANCHOR_TONES[checked.state], capital(checked.state)),
    anchor(checked),
    h("span", sentence(checked.reason)),
  );
}

function happening({ what, at, who, origin, machine, commit }) {
  const by = [
    who && `by ${who}`,
    origin && `through ${origin}`,
    `on ${machine}`,
    commit && `at ${shortId(commit)}`,
  ];
  return h(
    "li",
    h(".line", h("p", sentence(what)), when(at)),
    h("p.hint", by.filter(Boolean).join(" ")),
  );
}

function provenance(story) {
  const session =
    story.session_id &&
    h("a", { href: sessionHref({ session_id: story.session_id }) }, shortId(story.session_id));
  return details(
    ["Written", moment(story.at)],
    ["By", story.who],
    ["Through", story.origin],
    ["Agent", story.tool && agentName(story.tool)],
    ["Session", session],
    ["Machine", story.machine],
    ["Source", story.source],
    ["Scope", [story.scope, story.project ?? story.tenant].filter(Boolean).join(": ")],
    ["Tier", `${story.tier}${story.pinned ? ", pinned" : ""}`],
    ["Triggers", story.triggers.join(", ")],
    [
      "Injected",
      `${counted(story.injections.offered, "time")}, ${story.injections.delivered} delivered`,
    ],
    [
      "Use",
      `${counted(story.reads, "read")}, ${story.helpful} helpful, ${story.unhelpful} unhelpful`,
    ],
  );
}
