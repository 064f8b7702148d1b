// One session, read like a conversation.

import { href } from "../lib/address.js";
import { connection } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { setKeys } from "../lib/keys.js";
import { copyButton, fact, iconButton, toast } from "../lib/parts.js";
import { Scroller } from "../lib/scroller.js";
import { fold, pathTo, visible } from "./conversation.js";
import { draw, estimate } from "./message-rows.js";
import { sessionFacts } from "./sessions.js";
import { Texts } from "./texts.js";

const AHEAD = 30;
const REFRESH = 10_000;
const LIVE = 3_600_000;

export async function session(page) {
  const outline = () => page.get("/v1/outline", { session: page.id });
  const view = {
    session: await outline(),
    opened: new Set(),
    terms: page.params.mark ?? "",
    toggle,
  };
  const { signal } = page;
  const [bar, ending] = [h("header.session-bar"), h("p.ending")];
  let [tree, rows] = [fold(view.session), []];

  const scroller = new Scroller({ estimate, draw: (row) => draw(row, view), onShow, signal });
  view.texts = new Texts(
    async (id, characters) =>
      (await page.get("/v1/texts", { session: page.id, id, characters })).messages,
    (ids) => signal.aborted || scroller.redraw((row) => ids.has(row.key)),
  );

  function onShow(first, last) {
    const near = [
      ...rows.slice(first, last + 1 + AHEAD),
      ...rows.slice(Math.max(first - AHEAD, 0), first),
    ];
    view.texts.want(near.filter((row) => row.message).map((row) => row.key));
  }

  function layOut() {
    fill(bar, heading(view.session, toEnd));
    fill(ending, `Last message: ${moment(view.session.ended_at)}`);
    scroller.setRows((rows = visible(tree, view.opened)));
  }

  function toggle({ key }) {
    scroller.release();
    if (!view.opened.delete(key)) view.opened.add(key);
    scroller.setRows((rows = visible(tree, view.opened)));
    scroller.redraw((row) => row.key === key);
  }

  const top = () => bar.offsetHeight + 12;
  const toEnd = () => rows.length && scroller.hold(rows.at(-1).key, top());

  function toPrompt(direction) {
    const here = scroller.placeAt(top() + 1);
    const isPrompt = (row) => row.message?.kind === "prompt" && !row.depth;
    const next =
      direction > 0 ? rows.slice(here + 1).find(isPrompt) : rows.slice(0, here).findLast(isPrompt);
    if (next) scroller.hold(next.key, top());
  }

  async function follow() {
    const fresh = await outline();
    if (JSON.stringify(fresh) === JSON.stringify(view.session)) return;
    const sizes = new Map(view.session.messages.map(({ id, size }) => [id, size]));
    view.texts.renew(
      fresh.messages.filter(({ id, size }) => sizes.get(id) !== size).map(({ id }) => id),
    );
    tree = fold((view.session = fresh));
    layOut();
    scroller.redraw((row) => row.children || row.type === "memory");
  }

  if (page.params.message) await unfoldTo(page.params.message, tree, view);
  signal.throwIfAborted();
  document.title = `${view.session.title || view.session.session_id} · recalld`;
  fill(page.root, bar, scroller.element, ending);
  layOut();
  if (view.target) reveal(scroller, view.target, top() + 72);
  setKeys({ j: () => toPrompt(1), k: () => toPrompt(-1), End: toEnd, Home: () => scrollTo(0, 0) });
  connection.addEventListener("back", () => view.texts.renew(), { signal });
  if (Date.now() - new Date(view.session.ended_at) < LIVE) page.every(REFRESH, follow);
}

async function unfoldTo(id, tree, view) {
  const path = pathTo(tree, id);
  if (!path)
    return toast("That message is not in this session. It may have been forgotten.", "warn");
  view.target = path.at(-1);
  const isStep = path.at(-2)?.startsWith("work");
  for (const key of isStep ? path : path.slice(0, -1)) view.opened.add(key);
  await view.texts.whole(view.target); // The match may lie past where a long text is cut.
}

/** In a long message, go on down to the first match. */
function reveal(scroller, key, y) {
  scroller.hold(key, y);
  const row = scroller.element.querySelector("[aria-current]");
  const mark = row?.querySelector("mark");
  const depth = mark ? mark.getBoundingClientRect().top - row.getBoundingClientRect().top : 0;
  if (y + depth > innerHeight * 0.7) scroller.hold(key, innerHeight / 2 - depth);
}

function heading(shown, toEnd) {
  const { title, session_id: id, started_at: at, messages, resume } = shown;
  const end = iconButton("down", "Go to the end", toEnd);
  return [
    h("a.bare", { href: href("sessions"), "aria-label": "All sessions" }, icon("back")),
    h(
      "div",
      h("h1", { title }, title || id),
      h(
        ".meta",
        sessionFacts(shown),
        fact("clock", moment(at)),
        h("span", counted(messages.length, "message")),
      ),
    ),
    h(
      ".actions",
      resume && copyButton("Copy the command that resumes this session", () => resume, "tool"),
      end,
    ),
  ];
}
