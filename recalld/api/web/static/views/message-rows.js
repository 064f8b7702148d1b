// Drawing the rows of a conversation.

import { href, sessionHref } from "../lib/address.js";
import { h } from "../lib/dom.js";
import {
  agentName,
  capital,
  clock,
  counted,
  moment,
  number,
  shortId,
  words,
} from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { markdown } from "../lib/markdown.js";
import { markTerms } from "../lib/marks.js";
import { badge, button, copyButton, iconButton } from "../lib/parts.js";

const LONGEST_MARKDOWN = 100_000;
const RECEIPTS = {
  delivered: ["good", "Delivered"],
  pending: ["warn", "Not seen yet"],
  missing: ["bad", "Not delivered"],
  unverifiable: ["plain", "Cannot be verified"],
};
const MOMENTS = {
  start: "at the start",
  compact: "after compaction",
  subagent: "for a subagent",
  prompt: "with a prompt",
  tool: "before a tool",
};
const WRAPPER =
  /^\s*(<hook_context>)?\s*(<|&lt;)recalld-memory id=.*\n|\n(<|&lt;)\/recalld-memory(>|&gt;)\s*(<\/hook_context>)?\s*$/g;
const PAINTERS = { speech, step, work, subagent, memory };

/** `view` is `{session, texts, opened, toggle, target, terms}`. */
export function draw(row, view) {
  const attributes = {
    "data-type": row.type,
    "data-depth": row.depth,
    "aria-current": row.key === view.target && "location",
  };
  return h(".turn", attributes, h(".inner", PAINTERS[row.type](row, view)));
}

/** A row's height in pixels, until it is measured. */
export function estimate({ type, message }) {
  const spoken = message && type !== "step";
  return spoken ? 64 + 23 * Math.ceil(Math.min(message.size, 20_000) / 80) : 34;
}

function speech(row, view) {
  const { kind, subagent: inside, at } = row.message;
  const agent = inside ? "Subagent" : agentName(view.session.tool);
  const name = {
    prompt: inside ? "Task" : "You",
    reply: agent,
    summary: "Summary of what came before",
  }[kind];
  const source = iconButton("code", "Switch between Markdown and its source", () =>
    view.toggle(row),
  );
  const heading = h(
    "header",
    h("strong", name),
    h("time", { datetime: at, title: moment(at) }, clock(at)),
    h(".extras", source, extras(row, view)),
  );
  const render = (text) =>
    view.opened.has(row.key) || text.length > LONGEST_MARKDOWN ? plain(text) : markdown(text);
  return h("article.speech", { "data-kind": kind }, heading, body(row, view, render));
}

function step(row, view) {
  const { kind, tool_name: tool, exit_code: code, failed } = row.message;
  const { text = "", error } = view.texts.get(row.key) ?? {};
  const label =
    kind === "tool_call" ? (tool ?? "Call") : kind === "tool_result" ? "Result" : words(kind);
  const start = text
    .slice(kind === "tool_call" && text.startsWith(`${tool}: `) ? tool.length + 2 : 0)
    .slice(0, 200);
  const line = toggler(
    row,
    view,
    h("strong", { "data-kind": kind }, label),
    h("span.preview", error ?? start),
    failed ? badge("bad", code ? `exit ${code}` : "failed") : null,
  );
  const render = kind === "thinking" && text.length <= LONGEST_MARKDOWN ? markdown : plain;
  return [
    line,
    view.opened.has(row.key) &&
      h(".output", h(".extras", extras(row, view)), body(row, view, render)),
  ];
}

function work(row, view) {
  const messages = row.children.map(({ message }) => message);
  const calls = messages.filter(({ kind }) => kind === "tool_call");
  const failures = messages.filter(({ failed }) => failed).length;
  const kinds = new Set(messages.map(({ kind }) => kind.replace("_", " ")));
  const tools = new Set(calls.map(({ tool_name: name }) => name).filter(Boolean));
  const title = calls.length ? counted(calls.length, "tool call") : capital([...kinds].join(", "));
  return toggler(
    row,
    view,
    h("strong", title),
    h("span.preview", [...tools].join(", ")),
    failures > 0 && badge("bad", `${number(failures)} failed`),
  );
}

function subagent(row, view) {
  return toggler(
    row,
    view,
    icon("branch"),
    h("strong", "Subagent"),
    h("span.preview", `${row.subagent}, ${counted(row.size, "message")}`),
  );
}

function memory(row, view) {
  const { state, moment: occasion, items = [], refused } = row.injection ?? {};
  const receipt = state && badge(...RECEIPTS[state]);
  const heading = h(
    "header",
    icon("memory"),
    h("strong", "Injected memory"),
    h("span.hint", MOMENTS[occasion]),
    refused && badge("bad", "Refused the call"),
    receipt,
  );
  // As the agent got it: Markdown would make links of what stands in brackets.
  const text = row.message && body(row, view, (whole) => h("p.given", whole.replace(WRAPPER, "")));
  return h(
    "aside.memory",
    { "aria-label": "Injected memory" },
    heading,
    text,
    items.length > 0 && h(".meta", items.map(item)),
  );
}

function item(name) {
  const [, type, id] = name.match(/^([^:]*):?(.*)$/s);
  const address = { note: href("notes", id), session: href("sessions", id) }[type];
  return h(address ? "a" : "span", { href: address }, `${type} ${shortId(id.split(":").at(-1))}`);
}

function toggler(row, view, ...content) {
  return h(
    "button.fold",
    {
      type: "button",
      "aria-expanded": String(view.opened.has(row.key)),
      onclick: () => view.toggle(row),
    },
    icon("chevron"),
    content,
  );
}

function extras({ key }, view) {
  const address = () => new URL(sessionHref(view.session, { message: key }), location).href;
  return copyButton("Copy a link to this message", address, "link");
}

function body(row, view, render) {
  const found = view.texts.get(row.key);
  if (!found) return h(".skeleton", { style: { height: `${Math.max(estimate(row) - 64, 23)}px` } });
  if (found.error)
    return h(
      "p.hint",
      found.error,
      " ",
      button("Try again", () => view.texts.renew()),
    );
  const content = render(found.text);
  return [
    row.key === view.target ? markTerms(content, view.terms) : content,
    found.cut &&
      h(
        "p.cut",
        button(`Show all ${number(found.length)} characters`, () => view.texts.whole(row.key)),
      ),
  ];
}

function plain(text) {
  return h("pre.plain", text);
}
