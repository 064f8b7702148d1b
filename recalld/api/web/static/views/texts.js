// The texts of a session's messages, fetched as they come near the window.

const BATCH = 120;
const CHARACTERS = 20_000;

export class Texts {
  #known = new Map();
  #sizes = new Map();
  #wanted = [];
  #busy = false;
  #fetch;
  #arrived;

  /** `fetch(ids, characters)` asks the daemon, and `arrived` is told a set of ids. */
  constructor(fetch, arrived) {
    [this.#fetch, this.#arrived] = [fetch, arrived];
  }

  /** `{text, length, cut, diffs}` or `{error}`, or nothing while it is on its way. */
  get(id) {
    return this.#known.get(id);
  }

  /** One request runs at a time, so that rows which the reader flew past are never fetched. */
  async want(ids) {
    this.#wanted = ids;
    if (this.#busy) return;
    this.#busy = true;
    for (
      let batch;
      (batch = this.#wanted.filter((id) => !this.#known.has(id)).slice(0, BATCH)).length;
    ) {
      await this.#load(batch, CHARACTERS);
    }
    this.#busy = false;
  }

  whole(id) {
    return this.#load([id]);
  }

  /** Drop the texts that have changed or gone from these headings. Those that failed come again. */
  keep(headings) {
    const sizes = new Map(headings.map(({ id, size }) => [id, size]));
    const isCurrent = (id) => sizes.get(id) === this.#sizes.get(id) && !this.get(id).error;
    for (const id of this.#known.keys()) if (!isCurrent(id)) this.#known.delete(id);
    this.#sizes = sizes;
    this.want(this.#wanted.filter((id) => sizes.has(id)));
  }

  async #load(ids, characters) {
    let [found, error] = [[], "This message is no longer stored."];
    try {
      found = await this.#fetch(ids, characters);
    } catch (failure) {
      error = `Not loaded. ${failure.message}`;
    }
    for (const id of ids) this.#known.set(id, { error });
    for (const message of found) this.#known.set(message.id, message);
    this.#arrived(new Set(ids));
  }
}
