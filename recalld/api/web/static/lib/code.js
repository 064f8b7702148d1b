// Code, coloured by Prism's tokenizer.

import "./prism-settings.js";
import "../vendor/prism.js";
import { h } from "./dom.js";
import { copyButton } from "./parts.js";

// Past this, regular expressions could hold the page up, so the code is shown in one colour.
const [LONGEST_COLOURED, LONGEST_FILE_COLOURED] = [20_000, 150_000];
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
    h("pre", h("code", spans(tokens(text, language.toLowerCase(), LONGEST_COLOURED)))),
  );
}

export const languageOf = (path) => path.split(".").at(-1).toLowerCase();

/** For each line, a function that makes its content. A comment or a string may span several. */
export function colouredLines(lines, language) {
  const pieces = [[]];
  function add(token, types) {
    if (Array.isArray(token)) return token.forEach((each) => add(each, types));
    if (typeof token !== "string") return add(token.content, typesOf(token));
    token.split("\n").forEach((text, place) => {
      if (place) pieces.push([]);
      if (text) pieces.at(-1).push([types, text]);
    });
  }
  add(tokens(lines.join("\n"), language, LONGEST_FILE_COLOURED));
  const span = ([types, text]) => (types ? h("span", { "data-token": types }, text) : text);
  return pieces.map((line) => () => line.map(span));
}

function tokens(text, language, longest) {
  const { languages, tokenize } = window.Prism;
  const name = ALIASES.get(language) ?? language;
  const known = Object.hasOwn(languages, name) && typeof languages[name] === "object";
  return known && text.length <= longest ? tokenize(text, languages[name]) : text;
}

const typesOf = (token) => [token.type, token.alias ?? []].flat().join(" ");

function spans(token) {
  if (typeof token === "string") return token;
  if (Array.isArray(token)) return token.map(spans);
  return h("span", { "data-token": typesOf(token) }, spans(token.content));
}
