// The small pieces that views are made of.

import { fill, h } from "./dom.js";
import { agentName, ago, moment } from "./format.js";
import { icon } from "./icons.js";

export function header(title, summary, ...actions) {
  return h("header.heading", h("div", h("h1", title), h("p", summary)), h(".actions", actions));
}

export function card(title, aside, ...content) {
  return h("section.card", { "aria-label": title }, h("header", h("h2", title), aside), content);
}

/** `tone` is good, warn, bad, accent or plain. */
export function badge(tone, ...content) {
  return h("span.badge", { "data-tone": tone }, content);
}

export function callout(tone, ...content) {
  return h(
    ".callout",
    { "data-tone": tone },
    icon(tone === "plain" ? "info" : "warning"),
    h("div", content),
  );
}

export function empty(symbol, title, text, ...more) {
  return h(".empty", h(".symbol", icon(symbol)), h("h2", title), h("p", sentence(text)), more);
}

/** The daemon's sentences mark commands with backticks. */
export function sentence(text) {
  return text.split(/`([^`\n]+)`/).map((part, place) => (place % 2 ? h("code", part) : part));
}

export function when(at) {
  return h("time", { datetime: at, title: moment(at) }, ago(at));
}

export function agent(tool) {
  return h("span.agent", { "data-tool": tool }, agentName(tool));
}

export function fact(symbol, text) {
  return text ? h("span.fact", icon(symbol), h("span", text)) : null;
}

/** A list of `[name, value]`, without those that have no value. */
export function details(...pairs) {
  return h(
    "dl",
    pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export function command(text) {
  return h(
    "span.command",
    h("code", text),
    copyButton("Copy the command", () => text),
  );
}

export function copyButton(label, text, symbol = "copy") {
  return iconButton(symbol, label, () => copy(text()));
}

/** `text` may be on its way. A browser allows the write only right after the reader's click. */
export async function copy(text) {
  const blob = Promise.resolve(text).then((whole) => new Blob([whole], { type: "text/plain" }));
  await Promise.all([blob, navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })])]);
  toast("Copied.");
}

export function iconButton(symbol, label, action) {
  return h(
    "button.bare",
    { type: "button", title: label, "aria-label": label, onclick: attempt(action) },
    icon(symbol),
  );
}

/** With a `key`, that key presses it. */
export function button(label, action, { symbol, key, tone } = {}) {
  const attributes = {
    type: "button",
    "data-tone": tone,
    "aria-keyshortcuts": key,
    onclick: attempt(action),
  };
  return h(
    "button.button",
    attributes,
    symbol && icon(symbol),
    label,
    key && h("kbd", { "aria-hidden": "true" }, key),
  );
}

/** A click handler that runs once at a time, and tells if it failed. */
function attempt(action) {
  return async ({ currentTarget: control }) => {
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message, "bad");
    } finally {
      control.ariaBusy = null;
    }
  };
}

/** `options` are `[value, label]`. A value that is not among them, as in a shared link, joins them. */
export function select(label, options, value, change) {
  const known = !value || options.some(([each]) => each === value);
  const all = known ? options : [...options, [value, value]];
  const control = h(
    "select",
    { "aria-label": label, onchange: () => change?.(control.value) },
    all.map(([each, text]) => h("option", { value: each, selected: each === (value ?? "") }, text)),
  );
  return control;
}

export function projectSelect(projects, value, change) {
  return select(
    "Project",
    [["", "All projects"], ...projects.map(({ name }) => [name, name])],
    value,
    change,
  );
}

/** Links of which one is current. `choices` are `[label, href, isCurrent]`. */
export function tabs(label, choices) {
  const links = choices.map(([text, href, now]) =>
    h("a", { href, "aria-current": now && "true" }, text),
  );
  return h("nav.tabs", { "aria-label": label }, links);
}

/** As `select`, for a few options that are all in sight. */
export function choices(label, options, value, change) {
  const buttons = options.map(([each, text]) => {
    function onclick({ currentTarget: pressed }) {
      for (const other of buttons) other.ariaPressed = String(other === pressed);
      change(each);
    }
    const pressed = String(each === (value ?? ""));
    return h("button", { type: "button", "aria-pressed": pressed, onclick }, text);
  });
  return h(".tabs", { role: "group", "aria-label": label }, buttons);
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

/** Only the latest shows, so no two disagree. A failure, or one with an `action`, stays until closed. */
export function toast(text, tone = "plain", action = null) {
  const note = h(".toast", { "data-tone": tone }, h("span", sentence(text)), action);
  if (tone === "plain" && !action) setTimeout(() => note.remove(), 4000);
  else note.append(iconButton("cross", "Close", () => note.remove()));
  fill(document.getElementById("toasts"), note);
}

export function clearToast() {
  fill(document.getElementById("toasts"));
}
