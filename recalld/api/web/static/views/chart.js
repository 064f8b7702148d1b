// Captures and errors over time. Each has its own scale, or one error would vanish in a backfill.

import { fill, h } from "../lib/dom.js";
import { compact, counted, moment } from "../lib/format.js";

export const PERIODS = [
  { name: "24h", steps: 24, hours: 1, labelEvery: 4, label: { hour: "numeric" } },
  { name: "7d", steps: 56, hours: 3, labelEvery: 8, label: { weekday: "short" } },
  { name: "30d", steps: 30, hours: 24, labelEvery: 5, label: { month: "short", day: "numeric" } },
];

/** Steps begin on the reader's own hours and days. */
export function timelineQuery({ steps, hours }) {
  const last = new Date();
  last.setHours(last.getHours() - (last.getHours() % hours), 0, 0, 0);
  return { since: new Date(last - (steps - 1) * hours * 3_600_000).toISOString(), hours };
}

export function chart(steps, period) {
  const sum = (name) => steps.reduce((total, step) => total + step[name], 0);
  const top = ceiling(Math.max(...steps.map((step) => step.captured)));
  const worst = Math.max(...steps.map((step) => step.errors));
  const legend = h("p.legend");
  const tell = (step) =>
    fill(
      legend,
      h(
        "span",
        { "data-tone": "accent" },
        `${counted(step?.captured ?? sum("captured"), "record")} captured`,
      ),
      h("span", { "data-tone": "bad" }, counted(step?.errors ?? sum("errors"), "error")),
      h("time", step ? `from ${moment(step.at)}` : `in the last ${period.name}`),
    );
  const columns = steps.map((step, place) =>
    h(
      ".step",
      { onpointerenter: () => choose(place) },
      h(".captured", bar(step.captured, top)),
      h(".errors", bar(step.errors, worst)),
      place % period.labelEvery === 1 &&
        h("span", new Date(step.at).toLocaleString([], period.label)),
    ),
  );
  let chosen = null;
  function choose(place) {
    columns[chosen]?.classList.remove("chosen");
    columns[(chosen = place)]?.classList.add("chosen");
    tell(steps[place]);
  }
  function onkeydown({ key }) {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (move) choose(Math.max(0, Math.min(steps.length - 1, (chosen ?? steps.length) + move)));
  }
  const leave = () => choose(null);
  const label = "Records captured and errors over time. The arrow keys read each step.";
  tell();
  legend.ariaLive = "polite";
  return h(
    ".chart",
    legend,
    h(
      ".axis",
      { "aria-hidden": "true" },
      [compact(top), compact(top / 2), 0, worst ? counted(worst, "error") : null].map((text) =>
        h("span", text),
      ),
    ),
    h(
      ".plot",
      {
        tabindex: 0,
        role: "img",
        "aria-label": label,
        onkeydown,
        onblur: leave,
        onpointerleave: leave,
      },
      columns,
    ),
  );
}

function bar(value, top) {
  return value > 0 && h("i", { style: { height: `${(value / top) * 100}%` } });
}

/** A round number, at least `value`, whose half is whole. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return [1, 2, 3, 4, 6, 8, 10].map((factor) => factor * unit).find((top) => top >= value);
}
