// Asking the daemon, and knowing whether it still answers.

const TOKEN = "recalld.token";
const PATIENCE = 60_000;

/** Tells of "lost" (with the error as its detail), "back" and "refused". */
export const connection = new EventTarget();
let lost = false;

export class ApiError extends Error {
  /** A `status` of 0 means that there was no answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * The tabs share one token, unless a limited link has set this tab apart. Such a tab stays apart
 * when it signs out, or it would fall back on a token with more rights.
 */
export const token = {
  isApart: () => sessionStorage.getItem(TOKEN) !== null,
  isInUse: () => token.isApart() || localStorage.getItem(TOKEN) !== null,
  get: () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN),
  /** Returns the tokens that no tab holds any longer. */
  set(value, { apart = token.isApart() } = {}) {
    const replaced = [sessionStorage.getItem(TOKEN), !apart && localStorage.getItem(TOKEN)];
    sessionStorage.removeItem(TOKEN);
    (apart ? sessionStorage : localStorage).setItem(TOKEN, value);
    return replaced.filter(Boolean);
  },
  clear() {
    if (token.isApart()) sessionStorage.setItem(TOKEN, "");
    else localStorage.removeItem(TOKEN);
  },
};

export function get(path, parameters = {}, options = {}) {
  const query = toQuery(parameters);
  return request(query ? `${path}?${query}` : path, { method: "GET", ...options });
}

export function post(path, body = {}, options = {}) {
  return request(path, { method: "POST", body: JSON.stringify(body), ...options });
}

/** Empty values are left out, and an array repeats its name. */
export function toQuery(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  return new URLSearchParams(pairs.filter(([, value]) => value || value === 0)).toString();
}

async function request(url, { method, body, signal, patience = PATIENCE, bearer }) {
  const held = bearer ?? token.get();
  const headers = { "content-type": "application/json", "recalld-client": "recalld-web" };
  if (held) headers.authorization = `Bearer ${held}`;
  const limit = AbortSignal.any([AbortSignal.timeout(patience), signal].filter(Boolean));
  let response, text;
  try {
    response = await fetch(url, { method, body, headers, signal: limit });
    text = await response.text();
  } catch (cause) {
    signal?.throwIfAborted();
    const late = cause.name === "TimeoutError" ? ` in ${patience / 1000} seconds` : "";
    throw noteLost(new ApiError(`The daemon did not answer${late}.`, 0));
  }
  const isJson = response.headers.get("content-type") === "application/json";
  if (response.ok) {
    if (lost) connection.dispatchEvent(new Event("back"));
    lost = false;
    return isJson ? JSON.parse(text) : text;
  }
  const message = isJson ? JSON.parse(text).error : `The server answered ${response.status}.`;
  const error = new ApiError(message, response.status);
  if (response.status === 401 && url.startsWith("/v1/") && held === token.get()) {
    connection.dispatchEvent(new CustomEvent("refused", { detail: error }));
  }
  throw error;
}

export function noteLost(error) {
  lost = true;
  connection.dispatchEvent(new CustomEvent("lost", { detail: error }));
  return error;
}
