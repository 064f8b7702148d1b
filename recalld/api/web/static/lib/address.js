// The page's state lives after the # of its address, so any view can be shared or bookmarked.

import { toQuery } from "./api.js";

/** `href("notes", id, {kind: "fact"})` is `#/notes/ID?kind=fact`. */
export function href(view, id = null, parameters = {}) {
  const query = toQuery(parameters);
  return `#/${view}${id === null ? "" : `/${encodeURIComponent(id)}`}${query && `?${query}`}`;
}

/** A session's address. Two agents may use one id, so the agent's name goes along if known. */
export function sessionHref({ session_id: id, tool }, parameters) {
  return href("sessions", tool ? `${tool}:${id}` : id, parameters);
}

export function current() {
  const [, view, id, query] = location.hash.match(/^#?\/?([^/?]*)(?:\/([^?]*))?\??(.*)$/s);
  return {
    view,
    id: id ? decoded(id) : null,
    params: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** Go to an address. Once this resolves, the toast and dialog of the last view have been cleared. */
export async function go(address) {
  if (location.hash === address) return;
  const arrived = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
  location.hash = address;
  await arrived;
}

/** Change the address without drawing the view again, or adding to the history. */
export function remember(address) {
  history.replaceState(history.state, "", address);
}

/** The one way to keep a view's state: put `changes` into `params`, and those into the address. */
export function keep({ view, id, params }, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value || value === 0) params[name] = String(value);
    else delete params[name];
  }
  remember(href(view, id, params));
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // A stray % in an address typed by hand stands for itself.
  }
}
