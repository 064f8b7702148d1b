// Drawing the rows of a conversation.

import { sessionHref } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { agentName, capital, counted, moment, number, stamp, words } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { markdown } from "../lib/markdown.js";
import { markTerms } from "../lib/marks.js";
import { badge, button, copyButton, iconButton } from "../lib/parts.js";
import { failureOf, failures } from "./conversation.js";
import { episodeCard } from "./episode-card.js";
import { injectedMemory } from "./injections.js";
import { diffView, gist, tally } from "./steps.js";

const LONGEST_MARKDOWN = 100_000;
const DEEPEST = 3;
const PAINTERS = { episode: episodeCard, loading, speech, step, work, subagent, memory };

/** `view` is `{page, name, story, fates, texts, folds, toggle, unfoldTo, target}`. */
export function draw(row, view) {
  const attributes = {
    "data-type": row.type,
    "data-depth": Math.min(row.depth, DEEPEST),
    "aria-current": row.key === view.target && "location",
  };
  return h(".turn", attributes, h(".inner", PAINTERS[row.type](row, view)));
}

/** A row's height in pixels, until it is measured. */
export function estimate({ type, message }) {
  if (type === "episode") return 170;
  return message && type !== "step" ? 64 + heightOf(message) : 34;
}

const heightOf = ({ size }) => 23 * Math.ceil(Math.min(size, 20_000) / 80);

function loading() {
  return h(".loading", "Loading…");
}

/** A prompt is shown as it was typed, since few people write Markdown on purpose. */
function speech(row, view) {
  const { kind, subagent: inside, at } = row.message;
  const agent = inside ? "Subagent" : agentName(view.story.tool);
  const name = {
    prompt: inside ? "Task" : "You",
    reply: agent,
    summary: "Summary",
  }[kind];
  const heading = h(
    "header",
    h("strong", name),
    h("time", { datetime: at, title: moment(at) }, stamp(at)),
    h(".extras", sourceSwitch(row, view, "Markdown"), link(row, view)),
  );
  const asWritten = (kind === "prompt") !== view.folds.isOpen(sourceOf(row));
  const render = ({ text }) =>
    asWritten || text.length > LONGEST_MARKDOWN ? h("p.typed", text) : markdown(text);
  return h("article.speech", { "data-kind": kind }, heading, body(row, row.message, view, render));
}

/** A call with its results, or a message that is neither. */
function step(row, view) {
  const { id, kind, tool_name: tool } = row.message;
  const { text = "", diffs = [], error } = view.texts.get(id) ?? {};
  const failure = failureOf(row);
  const label =
    kind === "tool_call" ? (tool ?? "Call") : kind === "tool_result" ? "Result" : words(kind);
  const line = toggler(
    row,
    view,
    h("strong", { "data-kind": kind }, label),
    h("span.preview", error ?? gist(text, kind === "tool_call" && tool, view.story.folder)),
    tally(diffs),
    failure && badge("bad", failure.exit_code ? `exit ${failure.exit_code}` : "failed"),
  );
  if (view.folds.isOpen(row)) return [line, unfolded(row, view, diffs)];
  return [line, !failure && diffs.map((diff) => diffView(diff, () => view.toggle(row)))];
}

function unfolded(row, view, diffs) {
  const { message, results } = row;
  const thought = ({ text }) => (text.length > LONGEST_MARKDOWN ? plain({ text }) : markdown(text));
  const call =
    diffs.length && !view.folds.isOpen(sourceOf(row))
      ? marked(
          row,
          view,
          h(
            "div",
            diffs.map((diff) => diffView(diff)),
          ),
        )
      : body(row, message, view, message.kind === "thinking" ? thought : plain);
  const result = (each) =>
    h(
      ".result",
      { "data-tone": each.failed && "bad" },
      h("p.label", each.failed ? "Failed" : "Result"),
      body(row, each, view, plain),
    );
  return h(
    ".output",
    h(".extras", diffs.length > 0 && sourceSwitch(row, view, "the diff"), link(row, view)),
    h(".call", call),
    results.map(result),
  );
}

function work(row, view) {
  const messages = row.children.map(({ message }) => message);
  const calls = messages.filter(({ kind }) => kind === "tool_call");
  const kinds = new Set(messages.map(({ kind }) => kind.replace("_", " ")));
  const tools = new Set(calls.map(({ tool_name: name }) => name).filter(Boolean));
  const title = calls.length ? counted(calls.length, "tool call") : capital([...kinds].join(", "));
  const names = h("span.preview", [...tools].join(", "));
  return toggler(row, view, h("strong", title), names, failed(row));
}

function subagent(row, view) {
  const task = h("span.preview", row.task);
  return toggler(row, view, icon("branch"), h("strong", "Subagent"), task, failed(row));
}

function failed(row) {
  const count = failures(row);
  return count > 0 && badge("bad", `${number(count)} failed`);
}

function memory(row, view) {
  const render = (found) => h("div", injectedMemory(row.injections, found?.text, view));
  return row.message ? body(row, row.message, view, render) : render();
}

function toggler(row, view, ...content) {
  const attributes = {
    type: "button",
    "aria-expanded": String(view.folds.isOpen(row)),
    onclick: () => view.toggle(row),
  };
  return h("button.fold", attributes, icon("chevron"), content);
}

const sourceOf = ({ key }) => ({ key: `${key}-source` });

function sourceSwitch(row, view, form) {
  const label = `Switch between ${form} and the text as written`;
  return iconButton("code", label, () => view.toggle(row, sourceOf(row)));
}

function link({ message }, { story }) {
  const address = () => new URL(sessionHref(story, { message: message.id }), location).href;
  return copyButton("Copy a link to this message", address, "link");
}

function body(row, message, view, render) {
  const found = view.texts.get(message.id);
  if (!found) return h(".skeleton", { style: { height: `${heightOf(message)}px` } });
  if (found.error) return h("p.hint", found.error);
  const showAll = () => view.texts.whole(message.id);
  return [
    marked(row, view, render(found)),
    found.cut && h("p.cut", button(`Show all ${number(found.length)} characters`, showAll)),
  ];
}

function marked(row, { target, page }, content) {
  return row.key === target ? markTerms(content, page.params.mark ?? "") : content;
}

function plain({ text }) {
  return h("pre.plain", text);
}
