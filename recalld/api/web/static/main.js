// Signs in, and shows the view that the address names.

import { endToken, redeem } from "./account.js";
import { current, keep } from "./lib/address.js";
import { connection, get, noteLost, token } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { onKey, setKeys } from "./lib/keys.js";
import { button, clearToast, empty } from "./lib/parts.js";
import { keepPosition } from "./lib/position.js";
import { refresh, report, watch } from "./lib/refresh.js";
import { applyTheme } from "./lib/theme.js";
import { Shell } from "./shell.js";
import { blame } from "./views/blame.js";
import { dead } from "./views/dead.js";
import { health } from "./views/health.js";
import { inbox } from "./views/inbox.js";
import { note } from "./views/note.js";
import { notes } from "./views/notes.js";
import { search } from "./views/search.js";
import { session } from "./views/session.js";
import { sessions } from "./views/sessions.js";
import { signIn } from "./views/sign-in.js";
import { timeline } from "./views/timeline.js";

// For each name in an address: its view, and the one for when an id follows.
const VIEWS = new Map([
  ["health", [health]],
  ["search", [search]],
  ["timeline", [timeline]],
  ["sessions", [sessions, session]],
  ["blame", [blame]],
  ["notes", [notes, note]],
  ["inbox", [inbox]],
  ["dead", [dead]],
]);
const HEARTBEAT = { every: 10_000, patience: 12_000 };

const app = document.getElementById("app");
let shell = null;
let visit = new AbortController();
let failed = false;
let retry = 0;

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  document.querySelector("dialog")?.close();
  setKeys({});
  failed = false;
  clearTimeout(retry);
  try {
    if (current().view === "sign-in") {
      await redeem(current().id ?? "");
      closeShell();
    }
    if (!token.get()) return signedOut();
    if (!shell) {
      shell = new Shell(await get("/v1/me", {}, { signal }), signOut);
      fill(app, shell.element);
    }
    await enter(current(), signal);
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

/** A view is a function of this one object. All that it starts ends when the reader leaves. */
async function enter(address, signal) {
  const { view, id, params } = address;
  const name = view || "health";
  const root = shell.open(name);
  const [list = nowhere, one = list] = VIEWS.get(name) ?? [];
  // What is forgotten while it is open must leave the screen.
  const gone = (error) => ([403, 404].includes(error.status) ? fail(error) : report(error));
  const drawn = await (id ? one : list)({
    root,
    id,
    params,
    signal,
    me: shell.me,
    get: (path, parameters) => get(path, parameters, { signal }),
    set: (changes) => signal.aborted || keep(address, changes),
    watch: (ask, draw, options) => watch(ask, draw, { signal, failed: gone, ...options }),
    changed: refresh,
  });
  if (!signal.aborted) keepPosition(drawn, signal);
}

function nowhere({ root }) {
  fill(root, empty("search", "There is no such page", "Choose one from the menu."));
}

function fail(error) {
  if (!shell && error.status === 401) return signedOut(error.message);
  failed = true;
  visit.abort();
  document.querySelector("dialog")?.close();
  document.title = "recalld";
  // The heartbeat may miss a short outage, and would then never tell of its end.
  if (error.status === 503) retry = setTimeout(show, HEARTBEAT.every);
  const titles = {
    0: "No connection to the daemon",
    403: "This token may not see that",
    404: "Not found",
  };
  const advice =
    error.status === 0 ? " `recalld start` starts it, and the page then carries on." : "";
  const title = titles[error.status] ?? "This could not be shown";
  const panel = empty(
    error.status === 403 ? "lock" : "warning",
    title,
    error.message + advice,
    button("Try again", show),
  );
  fill(shell?.root ?? app, h("div", { role: "alert" }, panel));
}

/** The page is cleared first, as the daemon may be away. */
function signOut() {
  const [held, { name }] = [token.get(), shell.me];
  signedOut();
  endToken(held, name);
}

function closeShell() {
  shell?.close();
  shell = null;
}

function signedOut(reason) {
  visit.abort();
  token.clear();
  closeShell();
  document.querySelector("dialog")?.close();
  clearToast();
  fill(app, signIn(reason, show));
}

/** The token is looked up in the database, so this also notices when that is away. */
async function heartbeat() {
  try {
    if (token.get() && !document.hidden) await get("/v1/me", {}, HEARTBEAT);
  } catch (error) {
    report(error.status === 503 ? noteLost(error) : error);
  }
}

connection.addEventListener("lost", ({ detail }) => shell?.setLost(detail));
connection.addEventListener("refused", ({ detail }) => signedOut(detail.message));
connection.addEventListener("back", () => {
  shell?.setLost(null);
  if (failed) show();
});
addEventListener("hashchange", () => {
  clearToast();
  show();
});
addEventListener("keydown", onKey);
addEventListener("storage", ({ key }) => {
  if (key === "recalld.theme") return applyTheme();
  if (token.isApart()) return;
  closeShell(); // Another tab signed in or out. One that waited on a shared link now shows it.
  show();
});
document.addEventListener("visibilitychange", heartbeat);
setInterval(heartbeat, HEARTBEAT.every);
applyTheme();
show();
