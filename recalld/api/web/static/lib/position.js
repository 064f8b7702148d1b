// Where the reader was in a view. It is kept with the history's entry, for Back and for a reload.

import { Scroller } from "./scroller.js";

const PAUSE = 150;

const items = () => [...document.querySelectorAll("main [data-item]")];
const WINDOW = {
  position: () => ({ y: scrollY, item: items().indexOf(document.activeElement) }),
  restore({ y, item }) {
    items()[item]?.focus({ preventScroll: true });
    scrollTo(0, y);
  },
};

history.scrollRestoration = "manual"; // The browser would try before the view is drawn.

/** `drawn` is what the view returned: its `Scroller`, if it has one. */
export function keepPosition(drawn, signal) {
  const place = drawn instanceof Scroller ? drawn : WINDOW;
  if (history.state) place.restore(history.state);
  let timer = 0;
  function save() {
    clearTimeout(timer);
    history.replaceState(place.position(), "");
  }
  function soon() {
    clearTimeout(timer);
    timer = setTimeout(save, PAUSE);
  }
  addEventListener("scroll", soon, { signal, passive: true });
  for (const leaving of ["click", "beforeunload"])
    addEventListener(leaving, save, { signal, capture: true });
  signal.addEventListener("abort", () => clearTimeout(timer));
}
