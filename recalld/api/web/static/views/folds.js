// What is unfolded in a view. The address holds it: `open` lists the keys that differ from how
// they start, and with `episodes=open` every episode starts unfolded.

export class Folds {
  #page;
  #flipped;

  constructor(page) {
    this.#page = page;
    this.#flipped = new Set(page.params.open?.split(" "));
  }

  get episodesOpen() {
    return this.#page.params.episodes === "open";
  }

  isOpen = ({ key, type }) => this.#flipped.has(key) !== (type === "episode" && this.episodesOpen);

  toggle({ key }) {
    if (!this.#flipped.delete(key)) this.#flipped.add(key);
    this.#page.set({ open: [...this.#flipped].join(" ") });
  }

  open(rows) {
    for (const row of rows) if (!this.isOpen(row)) this.toggle(row);
  }

  /** The attributes of a `details` element. `opened` is also called if it starts unfolded. */
  details(key, opened) {
    const ontoggle = ({ target }) => {
      if (target.open !== this.isOpen({ key })) this.toggle({ key });
      if (target.open) opened?.();
    };
    return { open: this.isOpen({ key }), ontoggle };
  }

  toggleEpisodes() {
    this.#flipped.clear();
    this.#page.set({ open: "", episodes: this.episodesOpen ? "folded" : "open" });
  }
}
