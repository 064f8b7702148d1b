// The texts of a session's messages, fetched as they come near the window.

const BATCH = 120;
const CHARACTERS = 20_000;

export class Texts {
  #known = new Map();
  #wanted = [];
  #busy = false;
  #fetch;
  #arrived;

  /** `fetch(ids, characters)` asks the daemon, and `arrived` is told a set of ids. */
  constructor(fetch, arrived) {
    [this.#fetch, this.#arrived] = [fetch, arrived];
  }

  /** `{text, length, cut}` or `{error}`, or nothing while it is on its way. */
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

  /** Fetch again those that failed, and those with these ids. */
  renew(ids = []) {
    for (const [id, { error }] of this.#known) if (error) this.#known.delete(id);
    for (const id of ids) this.#known.delete(id);
    return this.want(this.#wanted);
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
