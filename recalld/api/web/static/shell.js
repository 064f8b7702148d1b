// What surrounds every view: the menu, and the state of the connection.

import { watchCounts } from "./counts.js";
import { fill, h } from "./lib/dom.js";
import { clock } from "./lib/format.js";
import { icon } from "./lib/icons.js";
import { showKeys } from "./lib/keys.js";
import { badge, iconButton, sentence } from "./lib/parts.js";
import { switchTheme } from "./lib/theme.js";

const MENU = new Map([
  ["health", "Health"],
  ["search", "Search"],
  ["timeline", "Timeline"],
  ["sessions", "Sessions"],
  ["blame", "Blame"],
  ["notes", "Notes"],
  ["inbox", "Inbox"],
  ["dead", "Dead letters"],
]);

export class Shell {
  root = h("main");
  #links = new Map();
  #life = new AbortController();
  #banner = h(".banner", { role: "alert" });
  #state = h("span.state", "Connected");

  constructor(me, signOut) {
    this.me = me;
    for (const [view, label] of MENU) {
      if (view === "dead" && me.limited) continue;
      this.#links.set(
        view,
        h("a", { href: `#/${view}` }, icon(view), h("span", label), h("span.count")),
      );
    }
    const limits = [
      me.read_only && badge("plain", "Read-only"),
      me.limited && badge("plain", "Some projects"),
    ];
    const tools = h(
      ".tools",
      this.#state,
      h("span.wide-only", iconButton("keyboard", "Keyboard shortcuts", showKeys)),
      iconButton("theme", "Switch between light and dark", switchTheme),
      iconButton("leave", "Sign out", signOut),
    );
    const brand = h(
      "a.brand",
      { href: "#/health" },
      h("img", { src: "/static/icon.svg", alt: "" }),
      "recalld",
    );
    const menu = h("nav.menu", { "aria-label": "Main" }, [...this.#links.values()]);
    const side = h("aside.side", brand, menu, h(".limits", limits), tools);
    this.element = h(".shell", side, h(".column", this.#banner, this.root));
    watchCounts([...this.#links.keys()], this.#life.signal);
  }

  close() {
    this.#life.abort();
  }

  /** Each view gets a new element, so that a late answer to an earlier one lands nowhere. */
  open(view) {
    const root = h("main", { tabindex: -1, "data-view": view }, h(".loading", "Loading…"));
    this.root.replaceWith(root);
    this.root = root;
    for (const [name, link] of this.#links) link.ariaCurrent = name === view ? "page" : null;
    document.title = `${MENU.get(view) ?? "Not found"} · recalld`;
    scrollTo(0, 0);
    root.focus({ preventScroll: true });
    return root;
  }

  setLost(error) {
    if (error && this.element.classList.contains("lost")) return;
    this.element.classList.toggle("lost", Boolean(error));
    fill(this.#state, error ? "Disconnected" : "Connected");
    if (!error) return fill(this.#banner);
    const [what, advice] = error.status
      ? ["The daemon cannot answer.", error.message]
      : ["Lost the connection to the daemon.", "If it has stopped, run `recalld start`."];
    const age = ` What you see is from before ${clock(Date.now())}. `;
    fill(
      this.#banner,
      icon("warning"),
      h("p", h("strong", what), age, sentence(advice), " The page keeps trying."),
    );
  }
}
