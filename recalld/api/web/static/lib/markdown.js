// Markdown as elements. HTML in it stays text, images are named and not loaded, and only web and
// mail addresses become links.

import markdownIt from "../vendor/markdown-it.js";
import { codeBlock } from "./code.js";
import { fill, h } from "./dom.js";

const parser = markdownIt({ html: false, linkify: true }).disable("reference");
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // Or `setup.py` would be a link.
parser.validateLink = (url) => !/^\s*(javascript|vbscript|data):/i.test(url);

const TAGS = new Set("p blockquote ul ol li table thead tbody tr th td em strong s".split(" "));
const LEAVES = {
  inline: (token) => elements(token.children),
  code_inline: (token) => h("code", token.content),
  code_block: (token) => codeBlock(token.content),
  fence: (token) => codeBlock(token.content, token.info.trim().split(/\s/)[0]),
  softbreak: () => h("br"),
  hardbreak: () => h("br"),
  hr: () => h("hr"),
  image: (token) =>
    h("span.unloaded", `Image not loaded: ${token.content} ${token.attrGet("src")}`),
};

export function markdown(text) {
  const tokens = parser.parse(text, {});
  // The parser drops what is nested past its limit, and nothing may go missing unsaid.
  const tooDeep = tokens.some((token) => token.level >= parser.options.maxNesting - 1);
  return h(".prose", tooDeep ? h("pre.plain", text) : elements(tokens));
}

function elements(tokens) {
  const open = [{ children: [] }];
  for (const token of tokens) {
    if (token.hidden) continue;
    if (token.nesting > 0) {
      open.push({ token, children: [] });
    } else if (token.nesting < 0) {
      const { token: opening, children } = open.pop();
      const { markup } = opening;
      const literal = isArithmeticOrName(opening, open.at(-1).children.at(-1));
      open
        .at(-1)
        .children.push(literal ? [markup, children, markup] : container(opening, children));
    } else {
      open.at(-1).children.push(LEAVES[token.type]?.(token) ?? token.content);
    }
  }
  return open[0].children;
}

/** Markdown takes `__init__`, `2*3*4` and `a/*.py b/*.py` for emphasis, and drops the signs. */
function isArithmeticOrName({ tag, markup }, before) {
  const within = typeof before === "string" && /[\w/.\\)\]]$/.test(before);
  return ["em", "strong"].includes(tag) && (markup === "__" || within);
}

function container(token, children) {
  if (token.tag === "a") return link(token.attrGet("href"), children);
  if (token.type === "heading_open") return h(token.tag < "h3" ? "h3" : "h4", children);
  const element = fill(h(TAGS.has(token.tag) ? token.tag : "span"), children);
  if (token.tag === "ol") element.start = token.attrGet("start") ?? 1;
  element.style.textAlign = token.attrGet("style")?.split(":")[1] ?? "";
  return token.tag === "table" ? h(".scrolls", element) : element;
}

function link(url, children) {
  if (!/^(https?:\/\/|mailto:)/i.test(url)) return h("span.reference", { title: url }, children);
  return h("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, children);
}
