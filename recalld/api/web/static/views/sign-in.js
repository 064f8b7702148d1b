// All that shows without a token.

import { token } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { callout, command, sentence } from "../lib/parts.js";

export function signIn(reason, done) {
  const input = h("input", {
    type: "password",
    "aria-label": "Token",
    placeholder: "recalld_…",
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    required: true,
  });
  function onsubmit(event) {
    event.preventDefault();
    token.set(input.value.trim());
    done();
  }
  document.title = "Sign in · recalld";
  return h(
    ".sign-in",
    { role: "main" },
    h("img", { src: "/static/icon.svg", alt: "" }),
    h("h1", "Sign in to recalld"),
    h("p", "Run this in a terminal. It opens the page with a link that works once."),
    command("recalld open"),
    reason && callout("warn", sentence(reason)),
    h("p.divider", "or use a token"),
    h("form", { onsubmit }, input, h("button.button", "Sign in")),
    h("p.hint", sentence("`recalld token create NAME` makes one.")),
  );
}
