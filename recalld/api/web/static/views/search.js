// Search as you type. The words and the filters are in the address.

import { href, remember } from "../lib/address.js";
import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { agentName, counted, words } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { moveFocus } from "../lib/keys.js";
import { button, callout, copyButton, projectSelect, select, sentence } from "../lib/parts.js";
import { results, welcome } from "./results.js";

const PAUSE = 150;
const [PAGE, MOST] = [30, 1000];
const FILTERS = ["project", "tool", "kind", "since", "machine", "branch", "file", "sessions"];
const KINDS = [
  "note",
  "prompt",
  "reply",
  "thinking",
  "tool_call",
  "tool_result",
  "summary",
  "system",
];
const TIMES = [
  ["", "Any time"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["1y", "Last year"],
];

export async function search(page) {
  const asked = Object.fromEntries(
    ["q", ...FILTERS].map((name) => [name, page.params[name] ?? ""]),
  );
  const [bar, status, found] = [h(".filters"), h("p.hint", { role: "status" }), h(".stack")];
  const box = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search notes and every session…",
    spellcheck: "false",
    value: asked.q,
    oninput: () => change("q", box.value),
  });
  let running = new AbortController();
  let timer = 0;

  function change(name, value) {
    asked[name] = value;
    running.abort();
    clearTimeout(timer);
    timer = setTimeout(() => page.signal.aborted || run(), PAUSE);
  }

  async function run(limit = PAGE) {
    remember(href("search", null, asked));
    running.abort();
    const signal = AbortSignal.any([(running = new AbortController()).signal, page.signal]);
    fill(status);
    found.ariaBusy = null;
    if (!asked.q.trim()) return fill(found, welcome());
    const given = Object.fromEntries(Object.entries(asked).filter(([, value]) => value));
    found.ariaBusy = "true";
    try {
      const answer = await post(
        "/v1/search",
        { ...given, kind: given.kind && [given.kind], limit },
        { signal },
      );
      const more = answer.results.length >= limit && limit < MOST;
      fill(
        status,
        more ? `The best ${answer.results.length}` : counted(answer.results.length, "result"),
      );
      fill(
        found,
        results(answer, asked),
        more && button("Show more", () => run(Math.min(limit * 3, MOST))),
      );
    } catch (error) {
      if (signal.aborted) return;
      fill(found, callout("bad", sentence(error.message)));
    }
    found.ariaBusy = null;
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
  const [{ projects }] = await Promise.all([page.get("/v1/projects"), run()]);
  fill(bar, filters(projects, asked, change));
}

function filters(projects, asked, change) {
  const tools = [...new Set(projects.flatMap((project) => project.tools))].sort();
  const to = (name) => (value) => change(name, value);
  const typed = (name, label) =>
    h("input", {
      "aria-label": label,
      placeholder: label,
      value: asked[name],
      oninput: ({ target }) => change(name, target.value.trim()),
    });
  const onchange = ({ target }) => change("sessions", target.checked ? "true" : "");
  return [
    projectSelect(projects, asked.project, to("project")),
    select(
      "Agent",
      [["", "All agents"], ...tools.map((tool) => [tool, agentName(tool)])],
      asked.tool,
      to("tool"),
    ),
    select(
      "Kind",
      [["", "All kinds"], ...KINDS.map((kind) => [kind, words(kind)])],
      asked.kind,
      to("kind"),
    ),
    select("Time", TIMES, asked.since, to("since")),
    typed("branch", "Branch"),
    typed("file", "File"),
    typed("machine", "Machine"),
    h(
      "label.tick",
      h("input", { type: "checkbox", checked: asked.sessions === "true", onchange }),
      "One per session",
    ),
  ];
}
