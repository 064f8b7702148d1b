// The keyboard: keys that work everywhere, those of the current view, and the list of them.

import { ask } from "./dialog.js";
import { h } from "./dom.js";

const PLACES = {
  h: "health",
  t: "timeline",
  s: "sessions",
  b: "blame",
  n: "notes",
  i: "inbox",
  d: "dead",
};
const HELP = [
  ["/", "Search"],
  ["g h", "Go to health"],
  ["g t", "Go to the timeline"],
  ["g s", "Go to sessions"],
  ["g b", "Go to blame"],
  ["g n", "Go to notes"],
  ["g i", "Go to the inbox"],
  ["g d", "Go to dead letters"],
  ["j k", "Next or previous item; in a session, episode or prompt"],
  ["m r", "On a session: copy as Markdown, or resume"],
  ["a e r", "In the inbox: accept, edit or reject"],
  ["x A R", "In the inbox: select; accept the selected; reject those, or all"],
  ["u", "Undo a verdict or a dismissal"],
  ["n w", "In notes: write a note or a correction"],
  ["c s p f", "On a note: confirm, supersede, pin or forget"],
  ["?", "This list"],
];
const EVERYWHERE = { "/": search, "?": showKeys, j: () => moveFocus(1), k: () => moveFocus(-1) };

let own = {};
let going = false;

/** The current view's keys, which go before the others. */
export function setKeys(keys) {
  own = keys;
}

export function showKeys() {
  const rows = HELP.map(([keys, does]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", does),
  ]);
  return ask("Keyboard shortcuts", h("dl.keys", rows));
}

/** Step through the view's `data-item` elements. */
export function moveFocus(step) {
  const items = [...document.querySelectorAll("main [data-item]")];
  const place = items.findLastIndex((item) => item.contains(document.activeElement));
  const next = items[place < 0 ? 0 : place + step];
  next?.focus();
  return next;
}

export function onKey(event) {
  const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (typing || modified || document.querySelector("dialog") || !document.querySelector("main"))
    return;
  const action = actionFor(event);
  going = event.key === "g";
  if (action) {
    event.preventDefault();
    action();
  }
}

function actionFor({ key, repeat }) {
  if (going) return PLACES[key] && (() => (location.hash = `#/${PLACES[key]}`));
  const control = document.querySelector(
    `:is(main, #toasts) [aria-keyshortcuts="${CSS.escape(key)}"]`,
  );
  // A key that is held down must not accept a whole inbox.
  if (control) return () => repeat || control.click();
  return own[key] ?? EVERYWHERE[key];
}

function search() {
  const box = document.querySelector("main [type=search]");
  if (box) box.select();
  else location.hash = "#/search";
}
