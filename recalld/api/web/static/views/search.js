// Search as you type. The words and the filters are in the address.

import { href } from "../lib/address.js";
import { post } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { counted, words } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { moveFocus } from "../lib/keys.js";
import { button, callout, choices, copyButton, projectSelect, select } from "../lib/parts.js";
import { sentence } from "../lib/parts.js";
import { exact } from "../lib/periods.js";
import { agentFilter, timeFilter } from "./filters.js";
import { checkoutOf, checkoutSelect } from "./note-parts.js";
import { results, welcome } from "./results.js";

const PAUSE = 150;
const [PAGE, MOST] = [30, 1000];
const KINDS = "note prompt reply thinking tool_call tool_result summary system".split(" ");
const ANSWERS = [
  ["", "Messages"],
  ["true", "Episodes"],
];

export async function search(page) {
  const { params } = page;
  const [bar, status, found] = [h(".filters"), h("p.hint", { role: "status" }), h(".stack")];
  const box = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search notes and every session…",
    spellcheck: "false",
    value: params.q ?? "",
    oninput: () => change({ q: box.value }),
  });
  let running = new AbortController();
  let timer = 0;

  function change(changes) {
    clearTimeout(timer);
    page.set({ limit: "", ...changes });
    timer = setTimeout(async () => (await again)(), PAUSE);
  }

  // The daemon gets all that the address holds, and refuses what it does not know.
  async function ask() {
    running.abort();
    const mine = (running = new AbortController());
    const asked = { limit: PAGE, ...params };
    if (!asked.q?.trim()) return null;
    found.ariaBusy = "true";
    const body = { ...exact(asked), kind: asked.kind && [asked.kind], checkout: checkoutOf(page) };
    const signal = AbortSignal.any([mine.signal, page.signal]);
    try {
      return { asked, answer: await post("/v1/search", body, { signal }) };
    } finally {
      if (!signal.aborted) found.ariaBusy = null;
    }
  }

  function draw(shown) {
    found.ariaBusy = null;
    if (!shown) return tell(null, welcome());
    const { answer, asked } = shown;
    const count = answer.results.length;
    const more = count >= asked.limit && asked.limit < MOST;
    async function showMore() {
      page.set({ limit: Math.min(asked.limit * 3, MOST) });
      await (
        await again
      )();
    }
    tell(
      more ? `The best ${count}` : counted(count, answer.notes ? "episode" : "result"),
      results(answer, clear(), asked.checkout),
      more && button("Show more", showMore),
    );
  }

  function tell(summary, ...content) {
    fill(status, summary);
    refill(found, content);
  }

  function clear() {
    const { q, episodes, limit, ...filters } = params;
    const address = href("search", null, { q, episodes });
    return Object.keys(filters).length > 0 && h("a.button", { href: address }, "Clear the filters");
  }

  function onkeydown(event) {
    if (event.target !== box && !found.contains(event.target)) return;
    if (
      event.key === "ArrowDown" ||
      (event.key === "Enter" && event.target === box && !event.isComposing)
    )
      moveFocus(1);
    else if (event.key === "ArrowUp") moveFocus(-1) ?? box.focus();
    else if (event.key === "Escape") page.root.focus();
    else return;
    event.preventDefault();
  }

  const share = copyButton("Copy a link to this search", () => location.href, "link");
  const searchBox = h(".search-box", { role: "search" }, icon("search"), box, status, share);
  fill(page.root, h("h1.unseen", "Search"), h(".stack", { onkeydown }, searchBox, bar, found));
  box.focus();
  const failed = (error) => tell(null, callout("bad", sentence(error.message)), h("p", clear()));
  // No timer: each search counts as a read of the notes that it finds.
  const again = page.watch(ask, draw, { every: 0, failed, patient: true });
  const [{ projects }, { checkouts }] = await Promise.all([
    page.get("/v1/projects"),
    page.get("/v1/checkouts"),
    again,
  ]);
  fill(
    bar,
    filters(projects, params, change),
    checkouts.length > 0 && checkoutSelect(checkouts, page, (checkout) => change({ checkout })),
  );
}

function filters(projects, params, change) {
  const to = (name) => (value) => change({ [name]: value });
  const typed = (name) =>
    h("input", {
      "aria-label": words(name),
      placeholder: words(name),
      value: params[name] ?? "",
      oninput: ({ target }) => to(name)(target.value.trim()),
    });
  const kinds = [["", "All kinds"], ...KINDS.map((kind) => [kind, words(kind)])];
  const onchange = ({ target }) => change({ sessions: target.checked });
  return [
    choices("Answer in", ANSWERS, params.episodes, to("episodes")),
    projectSelect(projects, params.project, to("project")),
    agentFilter(projects, params, change),
    select("Kind", kinds, params.kind, to("kind")),
    timeFilter(params, change),
    ["branch", "file", "machine"].map(typed),
    h(
      "label.tick",
      h("input", { type: "checkbox", checked: params.sessions === "true", onchange }),
      "One per session",
    ),
  ];
}
