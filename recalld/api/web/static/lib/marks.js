// Highlighting what a search matched.

import { h } from "./dom.js";

const MOST_TERMS = 8;

/** The daemon counts `highlights` in code points, where JavaScript counts UTF-16 units. */
export function marked({ text, highlights = [] }) {
  const characters = [...text];
  let at = 0;
  const parts = highlights.map(([start, end]) => {
    const before = characters.slice(at, start).join("");
    at = end;
    return [before, h("mark", characters.slice(start, end).join(""))];
  });
  return [parts, characters.slice(at).join("")];
}

/** The words that matched, as they are written, to find them again in the whole message. */
export function matchedTerms({ text, highlights = [] }) {
  const characters = [...text];
  const terms = highlights.flatMap(([start, end]) =>
    characters.slice(start, end).join("").split(/\s+/),
  );
  return [...new Set(terms.map((term) => term.toLowerCase()))].slice(0, MOST_TERMS).join(" ");
}

export function markTerms(element, terms) {
  const wanted = terms
    .split(" ")
    .filter(Boolean)
    .sort((a, b) => b.length - a.length);
  if (!wanted.length) return element;
  const pattern = new RegExp(
    `(${wanted.map((term) => term.replace(/[^\w]/g, escaped)).join("|")})`,
    "i",
  );
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const parts = node.data.split(pattern);
    if (parts.length > 1)
      node.replaceWith(
        h(
          "span",
          parts.map((part, at) => (at % 2 ? h("mark", part) : part)),
        ),
      );
  }
  return element;
}

function escaped(unit) {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
