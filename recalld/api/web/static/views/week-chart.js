// A project's tokens by week. Each bar leads to its week.

import { h } from "../lib/dom.js";
import { compact, counted, number, shortDay } from "../lib/format.js";
import { card } from "../lib/parts.js";
import { addDays, midnight } from "../lib/periods.js";

const [FEWEST, MOST, AFTER] = [8, 13, 3];
const NONE = { input: 0, output: 0, cache_read: 0, cache_write: 0 };
const NAMES = {
  input: "Input",
  output: "Output",
  cache_write: "Cache writes",
  cache_read: "Cache reads",
};

const total = (tokens) => Object.values(tokens).reduce((sum, count) => sum + count);

export function weekChart(weeks, chosen, address) {
  const known = new Map(weeks.map((week) => [week.week, week]));
  const shown = around(weeks, chosen).map(
    (week) => known.get(week) ?? { week, episodes: 0, tokens: NONE },
  );
  const top = Math.max(...shown.map(({ tokens }) => total(tokens)), 1);
  const bars = shown.map(({ week, episodes, tokens }) => {
    const [sum, date] = [total(tokens), shortDay(midnight(week))];
    const label = `Week of ${date}: ${counted(episodes, "episode")}, ${counted(sum, "token")}`;
    const parts = Object.keys(NAMES).map((name) =>
      h("i", { "data-tokens": name, style: { flexGrow: tokens[name] } }),
    );
    return h(
      known.has(week) ? "a.week" : "span.week",
      {
        href: known.has(week) && address(week),
        "aria-label": known.has(week) && label,
        "aria-current": week === chosen && "true",
        title: label,
      },
      h("b", sum ? compact(sum) : episodes ? "–" : ""),
      h(".bar", { style: { height: `${(sum / top) * 64}px` } }, parts),
      h("span", date),
    );
  });
  return card("Tokens by week", legend(known.get(chosen)?.tokens ?? NONE), h("nav.weeks", bars));
}

/** The Mondays to show, with the weeks in which nothing was done. */
function around(weeks, chosen) {
  const last = [addDays(chosen, 7 * AFTER), [weeks.at(-1).week, chosen].sort()[1]].sort()[0];
  const mondays = Array.from({ length: MOST }, (_, back) => addDays(last, -7 * back));
  return mondays.filter((week, back) => back < FEWEST || week >= weeks[0].week).reverse();
}

function legend(tokens) {
  if (!total(tokens)) return h("p.hint", "No agent recorded tokens in this week.");
  const entries = Object.entries(NAMES).map(([name, label]) =>
    h(
      "span.fact",
      { title: number(tokens[name]) },
      h("i", { "data-tokens": name }),
      label,
      h("strong", compact(tokens[name])),
    ),
  );
  return h(".meta", entries);
}
