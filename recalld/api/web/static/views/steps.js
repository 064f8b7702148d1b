// What a tool call did: a line about it, and its edits as diffs.

import { colouredLines, languageOf } from "../lib/code.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";

const GIST = 200;
const GLIMPSE = 12;
const PATCH_HEAD = /^([^\n]*?)\*\*\* Begin Patch\n\*\*\* \w+ File: ([^\n]*).*/s;
const SIGNS = { "+": "added", "-": "removed", " ": "kept" };

/** How a call's text starts, without its tool's name and the session's folder. */
export function gist(text, tool, folder) {
  const start = text.slice(0, 4 * GIST).replace(PATCH_HEAD, "$1$2");
  const named = tool && start.startsWith(`${tool}: `);
  const own = named ? start.slice(tool.length + 2).split("\n")[0] : start.replace(`${tool}\n`, "");
  return (folder?.length > 1 ? own.replaceAll(`${folder}/`, "") : own).slice(0, GIST);
}

export function tally(diffs) {
  const lines = diffs.flatMap((diff) => diff.lines);
  const count = (sign, shown) => {
    const size = lines.filter((line) => line[0] === sign).length;
    return size > 0 && h("span", { "data-line": SIGNS[sign] }, `${shown}${number(size)}`);
  };
  return lines.length > 0 && h("span.tally", count("+", "+"), count("-", "−"));
}

/** With `unfold`, only the lines from the first change on are shown, and it shows the rest. */
export function diffView({ path, lines, whole, moved_to: target }, unfold) {
  const first = Math.max(lines.findIndex((line) => line[0] !== " ") - 2, 0);
  const cut = unfold && lines.length > GLIMPSE + 2;
  const shown = cut ? lines.slice(first, first + GLIMPSE) : lines;
  const code = colouredLines(
    shown.map((line) => line.slice(1)),
    languageOf(path),
  );
  const rows = shown.map((line, place) =>
    h({ "+": "ins", "-": "del" }[line[0]] ?? "div", { "data-line": SIGNS[line[0]] }, code[place]()),
  );
  return h(
    "figure.diff",
    h("figcaption", path, target && ` → ${target}`, whole && h("span.hint", " written whole")),
    h("pre", rows),
    cut &&
      h(
        "button.link",
        { type: "button", onclick: unfold },
        `Show ${counted(lines.length - shown.length, "more line")}`,
      ),
  );
}
