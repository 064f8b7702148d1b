// The one way to keep what is shown up to date.

import { connection } from "./api.js";
import { toast } from "./parts.js";

const USUAL = 10_000;
const watched = new Set();

/**
 * Draw what `ask` answers, now and whenever the answer changes, until `signal` ends it.
 *
 * It asks again `every` so many milliseconds, when the tab comes back into sight, when the daemon
 * is back, and on `refresh()`. With `every: 0` the timer only repeats a try that failed. A hidden
 * tab asks nothing. If the first try fails, so does this call, unless it is `patient`. Other
 * failures go to `failed`, and the next answer is then drawn even if it is the same.
 * Resolves with a function that asks again at once.
 */
export async function watch(ask, draw, { signal, every = USUAL, failed = report, patient }) {
  let [drawn, turn, waiting] = [null, 0, 0];

  async function load() {
    const mine = ++turn;
    waiting++;
    try {
      const answer = await ask();
      const text = JSON.stringify([answer]);
      if (mine !== turn || signal.aborted || text === drawn) return;
      drawn = text;
      await draw(answer);
    } catch (error) {
      if (mine !== turn) return; // A later question has taken this one's place.
      drawn = null;
      throw error;
    } finally {
      waiting--;
    }
  }

  const again = () => load().catch((error) => signal.aborted || failed(error));
  const tick = () => document.hidden || waiting > 0 || again();

  await (patient ? again() : load());
  if (patient && signal.aborted) return again;
  signal.throwIfAborted();
  const timer = setInterval(() => (every || drawn === null) && tick(), every || USUAL);
  watched.add(again);
  document.addEventListener("visibilitychange", tick, { signal });
  connection.addEventListener("back", tick, { signal });
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    watched.delete(again);
  });
  return again;
}

/** After a change: resolves when everything that is watched has been asked for and drawn again. */
export function refresh() {
  return Promise.all([...watched].map((again) => again()));
}

/** The banner tells of an outage, and the sign-in page of a refusal. */
export function report(error) {
  if (![0, 401, 503].includes(error.status)) toast(error.message, "bad");
}
