// The filters that lists share. Each is given the view's `params`, and tells `change` what to set.

import { fill, h } from "../lib/dom.js";
import { agentName } from "../lib/format.js";
import { select } from "../lib/parts.js";
import { addDays, dayOf, typeOf } from "../lib/periods.js";

const AGES = [
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["1y", "Last year"],
];
const BOUNDS = { during: "During", since: "From", until: "Until" };

export function agentFilter(projects, params, change) {
  const tools = [...new Set(projects.flatMap((project) => project.tools))].sort();
  const options = [["", "All agents"], ...tools.map((tool) => [tool, agentName(tool)])];
  return select("Agent", options, params.tool, (tool) => change({ tool }));
}

/** Whichever of `during`, `since` and `until` the address holds is shown, in any form. */
export function timeFilter(params, change) {
  const today = dayOf(Date.now());
  const starts = {
    day: { during: today },
    month: { during: today.slice(0, 7) },
    range: { since: addDays(today, -30), until: today },
  };
  const options = [
    ["", "Any time"],
    ...AGES,
    ["day", "A day"],
    ["month", "A month"],
    ["range", "A period"],
  ];
  const inputs = h("span.bounds");
  const input = ([name, label]) =>
    h("input", {
      type: typeOf(params[name]),
      "aria-label": label,
      title: label,
      value: params[name],
      onchange: ({ target }) => change({ [name]: target.value.trim() }),
    });
  function show() {
    const given = Object.entries(BOUNDS).filter(([name]) => params[name]);
    fill(inputs, chosen(params) in starts && given.map(input));
  }
  show();
  const control = select("Time", options, chosen(params), (choice) => {
    change({ during: "", since: "", until: "", ...(starts[choice] ?? { since: choice }) });
    show();
  });
  return [control, inputs];
}

function chosen({ since = "", until, during }) {
  if (during)
    return (!since && !until && { date: "day", month: "month" }[typeOf(during)]) || "range";
  return until || (since && !AGES.some(([age]) => age === since)) ? "range" : since;
}

/** For a view of one project: the one in the address, or else the latest. None if there is none. */
export async function projectChoice(page, address) {
  const { projects } = await page.get("/v1/projects");
  if (!page.params.project) page.set({ project: projects[0]?.name });
  const options = projects.map(({ name }) => [name, name]);
  const { project } = page.params;
  return project && select("Project", options, project, (name) => (location.hash = address(name)));
}
