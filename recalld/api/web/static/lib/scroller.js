// A list of any length, of which only the rows near the window exist. Rows may have any height,
// and may change it: what the reader is looking at stays where it is.

import { h } from "./dom.js";

const MARGIN = 1200;
const MOST_PASSES = 4;

const controls = (row) => [row, ...row.querySelectorAll("a, button")];

export class Scroller {
  element = h(".scroller");
  #rows = [];
  #tops = [0];
  #heights = new Map();
  #shown = new Map();
  #observer = new ResizeObserver(() => this.#soon());
  #frame = 0;
  /** A row that is held at a height in the window, until the reader scrolls. */
  #held = null;
  #expected = 0;
  #options;

  /** Rows have a `key`. `onShow` is told the first and last place of those that exist. */
  constructor({ estimate, draw, onShow = () => {}, signal }) {
    this.#options = { estimate, draw, onShow };
    addEventListener("scroll", () => this.#soon(), { signal, passive: true });
    addEventListener("resize", () => this.#soon(), { signal });
    signal.addEventListener("abort", () => {
      this.#observer.disconnect();
      cancelAnimationFrame(this.#frame);
    });
  }

  setRows(rows) {
    const anchor = this.#anchor();
    this.#rows = rows;
    this.#stack();
    this.#update(anchor);
  }

  /** Draw again the rows that pass `test`. */
  redraw(test) {
    const anchor = this.#anchor();
    for (const [key, { row, element }] of this.#shown) {
      if (!test(row)) continue;
      const focused = controls(element).indexOf(document.activeElement);
      const fresh = this.#create(row);
      this.#observer.unobserve(element);
      element.replaceWith(fresh);
      this.#shown.set(key, { row, element: fresh });
      if (focused >= 0) (controls(fresh)[focused] ?? fresh).focus({ preventScroll: true });
    }
    this.#update(anchor);
  }

  /** Put a row's top `y` pixels below the window's, and keep it there as its neighbours load. */
  hold(key, y, { focus } = {}) {
    this.#held = { key, y };
    this.#update(this.#held);
    const element = focus && this.#shown.get(key)?.element;
    if (element)
      (element.querySelector("[aria-expanded]") ?? element).focus({ preventScroll: true });
  }

  holds(key) {
    return this.#anchor() === this.#held && this.#held?.key === key;
  }

  /** Where the reader is, in a form that outlasts the heights of the rows. */
  position() {
    return this.#anchor();
  }

  restore({ key, y }) {
    this.hold(key, y);
  }

  /** The place of the row that has the focus, if that is in sight. */
  focusedPlace() {
    for (const { row, element } of this.#shown.values()) {
      if (!element.contains(document.activeElement)) continue;
      const { top, bottom } = element.getBoundingClientRect();
      if (bottom > 0 && top < innerHeight) return this.#rows.indexOf(row);
    }
    return null;
  }

  release() {
    this.#held = null;
  }

  /** The place of the row that is `y` pixels below the window's top. */
  placeAt(y) {
    const wanted = y - this.element.getBoundingClientRect().top;
    let [low, high] = [0, this.#rows.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.#tops[middle] <= wanted) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  #soon() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#update(this.#anchor()));
  }

  #anchor() {
    if (Math.abs(scrollY - this.#expected) > 2) this.#held = null;
    if (this.#held || !this.#rows.length) return this.#held;
    const place = this.placeAt(0);
    return { key: this.#rows[place].key, y: this.#y(place) };
  }

  #y(place) {
    return this.element.getBoundingClientRect().top + this.#tops[place];
  }

  #update(anchor) {
    const place = anchor ? this.#rows.findIndex((row) => row.key === anchor.key) : -1;
    for (let pass = 0, changed = true; changed && pass < MOST_PASSES; pass++) {
      this.#restore(place, anchor);
      const [first, last] = [this.placeAt(-MARGIN), this.placeAt(innerHeight + MARGIN)];
      this.#show(first, last);
      changed = this.#measure();
      if (changed) this.#stack();
      this.element.style.paddingTop = `${this.#tops[first]}px`;
      this.#options.onShow(first, last);
    }
    this.#restore(place, anchor);
    this.#expected = scrollY;
  }

  #restore(place, anchor) {
    const drift = place < 0 ? 0 : this.#y(place) - anchor.y;
    if (Math.abs(drift) >= 1) scrollBy(0, drift);
  }

  /** Rows that stay are not moved, so they keep their focus and their selection. */
  #show(first, last) {
    const rows = this.#rows.slice(first, last + 1);
    const keys = new Set(rows.map((row) => row.key));
    for (const [key, { element }] of this.#shown) {
      if (keys.has(key)) continue;
      this.#observer.unobserve(element);
      element.remove();
      this.#shown.delete(key);
    }
    let next = this.element.firstChild;
    for (const row of rows) {
      const element = this.#shown.get(row.key)?.element ?? this.#create(row);
      this.#shown.set(row.key, { row, element });
      if (element === next) next = next.nextSibling;
      else this.element.insertBefore(element, next);
    }
  }

  #create(row) {
    const element = this.#options.draw(row);
    element.tabIndex = -1;
    this.#observer.observe(element);
    return element;
  }

  #measure() {
    let changed = false;
    for (const [key, { element }] of this.#shown) {
      const { height } = element.getBoundingClientRect();
      if (Math.abs(height - (this.#heights.get(key) ?? -1)) < 0.5) continue;
      this.#heights.set(key, height);
      changed = true;
    }
    return changed;
  }

  #stack() {
    let top = 0;
    this.#tops = [
      0,
      ...this.#rows.map(
        (row) => (top += this.#heights.get(row.key) ?? this.#options.estimate(row)),
      ),
    ];
    this.element.style.height = `${top}px`;
  }
}
