// One session. It opens on its episodes, and the messages are fetched when one is unfolded.

import { fill, h, refill } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { setKeys } from "../lib/keys.js";
import { button, toast } from "../lib/parts.js";
import { Scroller } from "../lib/scroller.js";
import { fold, idsOf, keyOf, pathTo, visible } from "./conversation.js";
import { Folds } from "./folds.js";
import { draw, estimate } from "./message-rows.js";
import { sessionBar } from "./session-bar.js";
import { Texts } from "./texts.js";

const AHEAD = 30;
/** A session of one episode and up to this many messages has nothing to choose from. */
const SHORT = 200;
const FATES_EVERY = 30_000;

export async function session(page) {
  const { params, signal } = page;
  const folds = new Folds(page);
  const view = { page, folds, name: page.id, fates: new Map(), toggle, unfoldTo };
  const [bar, ending, news] = [h("header.session-bar"), h("p.ending"), h(".news")];
  let [outline, revision, named, tree, rows] = [null, null, null, [], []];
  let wantsMessages = Boolean(params.message || params.episode || params.open);

  const scroller = new Scroller({ estimate, draw: (row) => draw(row, view), onShow, signal });
  const get = (path, more) => page.get(path, { session: view.name, ...more });
  const top = () => bar.offsetHeight + 12;
  view.texts = new Texts(
    async (id, characters) => (await get("/v1/texts", { id, characters })).messages,
    (ids) => signal.aborted || scroller.redraw((row) => idsOf(row).some((id) => ids.has(id))),
  );

  async function ask() {
    const story = await get("/v1/story");
    named ??= story.named;
    view.name = `${story.tool}:${story.session_id}`;
    if (!view.story && !params.episodes && story.episodes.length <= 1 && story.messages <= SHORT)
      page.set({ episodes: "open" });
    wantsMessages ||= params.episodes === "open" || !story.episodes.length || named;
    if (wantsMessages && story.revision !== revision) {
      outline = await get("/v1/outline");
      revision = story.revision;
    }
    view.texts.keep(outline?.messages ?? []);
    return { story, revision };
  }

  function show({ story }) {
    const grown = view.story && story.messages > view.story.messages;
    const followed = grown && isAtTheEnd();
    const before = tree.length;
    view.story = story;
    tree = fold(story, outline);
    if (followed) folds.open(tree.slice(before).filter((row) => row.episode));
    if (!bar.isConnected) fill(page.root, bar, scroller.element, ending, news);
    document.title = `${story.title || story.session_id} · recalld`;
    fill(ending, `Last message: ${moment(story.ended_at)}`);
    layOut((row) => row.type !== "speech");
    if (followed) toEnd();
    else if (grown) fill(news, button("New messages", toEnd, { symbol: "down", tone: "accent" }));
  }

  /** A folded episode at the end hides the last messages, so the reader is not at them. */
  function isAtTheEnd() {
    const last = rows.at(-1);
    const inSight = ending.getBoundingClientRect().top < innerHeight + 40;
    return !last?.episode && (inSight || scroller.holds(last?.key));
  }

  function layOut(changed) {
    refill(bar, sessionBar(view, { toEnd, toggleAll }));
    scroller.setRows((rows = visible(tree, folds.isOpen)));
    scroller.redraw(changed);
  }

  function onShow(first, last) {
    const [below, above] = [last + 1 + AHEAD, Math.max(first - AHEAD, 0)];
    view.texts.want([...rows.slice(first, below), ...rows.slice(above, first)].flatMap(idsOf));
    if (news.firstChild && isAtTheEnd()) fill(news);
  }

  async function needMessages() {
    wantsMessages = true;
    if (!outline) await again();
  }

  /** `part` names something of the row's that opens by itself, such as its source. */
  function toggle(row, part = row) {
    scroller.release();
    folds.toggle(part);
    layOut(({ key }) => key === row.key);
    if (part.type === "episode") needMessages();
  }

  function toggleAll() {
    folds.toggleEpisodes();
    layOut(() => true);
    return needMessages();
  }

  function toStart() {
    scrollTo(0, 0);
    page.root.focus({ preventScroll: true });
  }

  async function toEnd() {
    await needMessages();
    if (tree.at(-1)?.episode) folds.open([tree.at(-1)]);
    layOut(({ key }) => key === tree.at(-1).key);
    if (rows.length) scroller.hold(rows.at(-1).key, top());
    fill(news);
  }

  /** Show the first row that passes `test`. */
  async function unfoldTo(test) {
    await needMessages();
    const path = pathTo(tree, test);
    if (!path) return toast("That is not in this session. It may have been forgotten.", "warn");
    const row = path.at(-1);
    folds.open(["step", "episode"].includes(row.type) ? path : path.slice(0, -1));
    view.target = row.key;
    // A match may lie past where a long text is cut.
    if (params.mark) await Promise.all(idsOf(row).map((id) => view.texts.whole(id)));
    signal.throwIfAborted();
    layOut(() => true);
    reveal(scroller, row.key, top() + (row.episode ? 0 : 72));
  }

  function step(direction) {
    const here = scroller.focusedPlace() ?? scroller.placeAt(top() + 1) - (scrollY ? 0 : direction);
    const isStop = (row) => row.episode || (row.message?.kind === "prompt" && !row.depth);
    const next =
      direction > 0 ? rows.slice(here + 1).find(isStop) : rows.slice(0, here).findLast(isStop);
    if (next) scroller.hold(next.key, top(), { focus: true });
  }

  const again = await page.watch(ask, show);
  watchFates(view, get, () => scroller.redraw((row) => row.episode));
  setKeys({ j: () => step(1), k: () => step(-1), End: toEnd, Home: toStart });
  const episode = params.episode ?? named;
  if (params.message)
    await unfoldTo((row) => idsOf(row).some((id) => id.startsWith(params.message)));
  else if (episode) await unfoldTo(({ key }) => key === keyOf("episode", episode));
  return scroller;
}

/** Judging them takes git a while, so the episodes are shown first. */
function watchFates(view, get, changed) {
  const ask = async () => (await get("/v1/fates")).episodes;
  function keep(episodes) {
    view.fates = new Map(episodes.map((episode) => [episode.id, episode]));
    changed();
  }
  view.page.watch(ask, keep, { every: FATES_EVERY, patient: true });
}

/** In a long message, go on down to the first match. */
function reveal(scroller, key, y) {
  scroller.hold(key, y, { focus: true });
  const row = scroller.element.querySelector("[aria-current]");
  const mark = row?.querySelector("mark");
  const depth = mark ? mark.getBoundingClientRect().top - row.getBoundingClientRect().top : 0;
  if (y + depth > innerHeight * 0.7) scroller.hold(key, innerHeight / 2 - depth);
}
