// Code, coloured by Prism's tokenizer.

import "./prism-settings.js";
import "../vendor/prism.js";
import { h } from "./dom.js";
import { copyButton } from "./parts.js";

// Past this, regular expressions could hold the page up, so the code is shown in one colour.
const LONGEST_COLOURED = 20_000;
const ALIASES = new Map([
  ["zsh", "bash"],
  ["console", "bash"],
  ["jsonl", "json"],
  ["rs", "rust"],
  ["patch", "diff"],
]);

export function codeBlock(source, language = "") {
  const text = source.replace(/\n$/, "");
  return h(
    "figure.code",
    h(
      "figcaption",
      h("span", language),
      copyButton("Copy the code", () => text),
    ),
    h("pre", h("code", coloured(text, language.toLowerCase()))),
  );
}

function coloured(text, language) {
  const { languages, tokenize } = window.Prism;
  const name = ALIASES.get(language) ?? language;
  const known = Object.hasOwn(languages, name) && typeof languages[name] === "object";
  return known && text.length <= LONGEST_COLOURED ? spans(tokenize(text, languages[name])) : text;
}

function spans(token) {
  if (typeof token === "string") return token;
  if (Array.isArray(token)) return token.map(spans);
  return h(
    "span",
    { "data-token": [token.type, token.alias ?? []].flat().join(" ") },
    spans(token.content),
  );
}
