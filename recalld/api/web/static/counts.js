// The numbers in the menu.

import { get } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { compact } from "./lib/format.js";
import { watch } from "./lib/refresh.js";

// For each view: how to count, and how often. Ranking the inbox takes the daemon longer.
const COUNTERS = [
  ["inbox", async () => (await get("/v1/inbox")).candidates.length, 30_000],
  ["dead", async () => openLetters(await get("/v1/dead/reasons")), 10_000],
];

export function openLetters({ reasons, lost }) {
  return reasons.reduce((sum, { count }) => sum + count, lost.length);
}

/** A number that cannot be had is left blank: its view tells why. */
export function watchCounts(views, signal) {
  for (const [view, count, every] of COUNTERS.filter(([view]) => views.includes(view))) {
    // The time is part of the answer, so that it is drawn even over a number that a view has set.
    const ask = async () => [await count().catch(() => null), Date.now()];
    watch(ask, ([value]) => showCount(view, value), { signal, every, patient: true });
  }
}

/** A view that has just counted says so, so that the menu never disagrees with it. */
export function showCount(view, value) {
  const place = document.querySelector(`.menu [href="#/${view}"] .count`);
  if (place) fill(place, value ? compact(value) : null);
}
