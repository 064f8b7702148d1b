// One note: its trust, its anchors, where it came from, and what superseded what.

import { href, sessionHref } from "../lib/address.js";
import { post, toQuery } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { agentName, capital, counted, moment, shortId } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import {
  badge,
  button,
  callout,
  card,
  details,
  empty,
  sentence,
  toast,
  when,
} from "../lib/parts.js";
import { report } from "../lib/refresh.js";
import { forget } from "./forget.js";
import { supersede } from "./note-forms.js";
import {
  ANCHOR_TONES,
  anchor,
  checkoutOf,
  checkoutSelect,
  kind,
  noteRow,
  quotes,
  spelled,
  standing,
  wording,
} from "./note-parts.js";

export async function note(page) {
  const read = (id) =>
    page.get(`/v1/notes/${encodeURIComponent(id)}`, { checkout: checkoutOf(page) });

  async function load() {
    const story = await read(page.id);
    const replaced =
      story.superseded_by && story.superseded_by !== story.id && !story.successor_gone;
    const successor = replaced && (await read(story.superseded_by).catch(unlessOutOfReach));
    const { checkouts } = story.checks.length
      ? await page.get("/v1/checkouts", { project: story.project })
      : {};
    return { story, successor, checkouts };
  }

  function draw({ story, successor, checkouts }) {
    const related = (title, notes) =>
      notes.length > 0 &&
      card(
        title,
        null,
        h(
          "ul.rows",
          notes.map((other) => noteRow(other, undefined, page.params.checkout)),
        ),
      );
    const body = h(
      "article.card.note",
      standing(story),
      story.wrong === null ? wording(story.text) : correction(story),
      refusal(story),
      story.successor_gone && callout("plain", "The note that superseded this one was forgotten."),
      !page.me.read_only && h(".actions", actions(story, page)),
    );
    const anchors =
      checkouts &&
      card(
        "Anchors",
        checkoutSelect(checkouts, page, judgeIn),
        h("ul.rows", h("li.row.hint", `Judged in ${story.checked_in}.`), story.checks.map(check)),
      );
    refill(
      page.root,
      h(
        "header.crumbs",
        h("a", { href: href("notes", null, { checkout: page.params.checkout }) }, "Notes"),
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
          anchors,
          story.evidence.length > 0 && card("Evidence", null, h(".padded", quotes(story.evidence))),
          card("History", null, h("ol.history", story.history.map(happening))),
        ),
        h(
          ".stack",
          card("What was checked", null, h("ul.rows", proofs(story))),
          card("Provenance", null, h(".padded", provenance(story))),
        ),
      ),
    );
  }

  async function judgeIn(checkout) {
    page.set({ checkout });
    await again();
    page.root.querySelector(".judged select")?.focus();
  }

  /** The text of a note that was forgotten meanwhile must not stay on the screen. A dialog
   * does stay: it may be the one that is forgetting it, and has yet to tell what is left. */
  function failed(error) {
    if (error.status === 404) fill(page.root, empty("trash", "No longer there", error.message));
    else report(error);
  }

  const again = await page.watch(load, draw, { failed });
}

/** A successor may be in a project that the token does not reach. */
function unlessOutOfReach(error) {
  if (error.status !== 404) throw error;
}

function actions(story, page) {
  const act = (path, body) => post(`/v1/notes/${story.id}/${path}`, body).finally(page.changed);
  const confirm = async () =>
    signedOff(story, await act(`confirm?${toQuery({ checkout: checkoutOf(page) })}`));
  async function pin() {
    toast((await act("pin", { pinned: !story.pinned })).pinned ? "Pinned." : "Unpinned.");
  }
  const unsigned = story.stale || story.earned_by !== "sign-off";
  return [
    !story.superseded_by && [
      unsigned &&
        button("Confirm", confirm, { symbol: "check", key: "c", tone: !story.stale && "accent" }),
      button("Supersede", () => supersede(page, story), {
        symbol: "edit",
        key: "s",
        tone: story.stale && "accent",
      }),
      button(story.pinned ? "Unpin" : "Pin", pin, { symbol: "pin", key: "p" }),
    ],
    !page.me.limited && button("Forget", () => forget(page, story), { symbol: "trash", key: "f" }),
  ];
}

function signedOff(before, now) {
  if (now.stale)
    return toast(
      `Your sign-off is on record, but the note stays stale: ${now.trust_reason}. Supersede it?`,
      "warn",
    );
  const begun = now.refuses && !before.refuses;
  toast(
    begun ? `Signed off. It now refuses commands with ${spelled(now.triggers)}.` : "Signed off.",
  );
}

function refusal({ refuse, refuses, triggers, stale, superseded_by: superseded }) {
  if (!refuse) return null;
  const commands = `commands with ${spelled(triggers)}`;
  if (refuses)
    return callout(
      "bad",
      sentence(
        `It refuses ${commands}. Superseding it ends that, unless the new one is confirmed too.`,
      ),
    );
  if (superseded) return callout("plain", sentence(`It no longer refuses ${commands}.`));
  const start = stale ? "once its anchors hold and it is confirmed" : "as soon as you sign it off";
  return callout("warn", sentence(`It refuses nothing now. It will refuse ${commands} ${start}.`));
}

/** The three grounds of trust, each by itself, as the label names only the strongest. */
function proofs({ history, checks }) {
  const [signing, run] = ["confirmed", "verified"].map((wanted) =>
    history.findLast(({ type }) => type === wanted),
  );
  const some = (wanted) => checks.some(({ state }) => state === wanted);
  const rows = [
    signing
      ? ["good", "check", "A person signed it off", `${signing.who}, ${moment(signing.at)}`]
      : ["plain", "unverified", "No person has signed it off"],
    !run
      ? ["plain", "unverified", "No command has checked it"]
      : run.what.endsWith(" passed")
        ? ["good", "tool", "A command passed", `${run.what}, ${moment(run.at)}`]
        : ["bad", "cross", "A command failed", `${run.what}, ${moment(run.at)}`],
    !checks.length
      ? ["plain", "unverified", "It is anchored to no code"]
      : some("broken")
        ? ["bad", "cross", "The code it names is not as it was"]
        : some("unknown")
          ? ["plain", "unverified", "The code it names cannot be checked"]
          : [
              "accent",
              "code",
              "The code it names is still there",
              "That does not show that the text is true.",
            ],
  ];
  return rows.map(([tone, symbol, title, detail]) =>
    h(
      "li.row.proof",
      { "data-tone": tone },
      icon(symbol),
      h("div", h("p", title), detail && h("p.hint", sentence(detail))),
    ),
  );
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
