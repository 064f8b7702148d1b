// The dialogs that write and supersede a note or a correction.

import { go, href } from "../lib/address.js";
import { post, toQuery } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { button, callout, field, select, sentence, toast } from "../lib/parts.js";
import { KINDS, checkoutOf, excerpt, spelled, standing } from "./note-parts.js";

const labelled = (names) => names.map((name) => [name, capital(name)]);

export function textArea(value = "", rows = 4) {
  return h("textarea", { rows, required: true, value });
}

/** A field with an item to a line, and what reads them. */
function lines(label, values, placeholder) {
  const area = h("textarea.mono", {
    rows: 2,
    placeholder,
    spellcheck: "false",
    value: values.join("\n"),
  });
  const read = () =>
    area.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  return [field(`${label}, one to a line`, area), read];
}

export function anchorLines(values) {
  return lines("Anchors", values, "dep:NAME, file:PATH or symbol:PATH:NAME");
}

export function write(page, projects, isCorrection) {
  const places = [
    ...projects.map(({ name }) => [name, name]),
    ...(page.me.limited ? [] : [["", "Every project"]]),
  ];
  const place = select("Project", places, page.params.project ?? projects[0]?.name);
  const kind = select("Kind", labelled(KINDS.filter((name) => name !== "correction")), "fact");
  const home = () => (place.value ? { project: place.value } : { scope: "global" });
  const where = field("Project", place);
  return isCorrection
    ? save(page, "New correction", "/v1/corrections", { wrong: "", triggers: [] }, where, home)
    : save(
        page,
        "New note",
        "/v1/notes",
        { wrong: null },
        h(".pair", field("Kind", kind), where),
        () => ({ ...home(), kind: kind.value }),
      );
}

export function supersede(page, old) {
  const pin = old.pinned ? " The new one takes its pin." : "";
  const hint = h(
    "p.hint",
    `The old note is kept as superseded, and no agent is given it again.${pin}`,
  );
  return save(page, "Supersede this note", `/v1/notes/${old.id}/supersede`, old, hint, () => ({}));
}

/** `old` fills the form in. `extra` is shown after the words, and `more` gives what it holds. */
async function save(page, title, path, old, extra, more) {
  const confirm = h("input", { type: "checkbox" });
  const [words, readWords, effect] =
    old.wrong === null ? plainFields(old) : correctionFields(old, confirm);
  const checks = old.checks ?? [];
  const gone = checks.filter(({ state, changed }) => state === "broken" && !changed);
  const [anchors, readAnchors] = anchorLines(
    checks.filter((check) => !gone.includes(check)).map(({ anchor }) => anchor),
  );
  const content = [
    words,
    extra,
    anchors,
    gone.map(({ anchor, reason }) =>
      h("p.hint", sentence(`\`${anchor}\` is left out: ${reason}.`)),
    ),
    h("label.tick", confirm, "Sign it off as confirmed"),
    effect,
  ];
  const send = (to, body) => post(`${to}?${toQuery({ checkout: checkoutOf(page) })}`, body);
  const submit = () =>
    send(path, { ...readWords(), ...more(), anchors: readAnchors(), confirm: confirm.checked });
  const saved = await ask(title, content, { label: "Save", submit });
  if (!saved) return;
  await go(href("notes", saved.pending ? null : saved.id, { checkout: page.params.checkout }));
  page.changed();
  tell(saved, saved.duplicate ? "That note exists already." : "Saved.");
  if (saved.similar.length) showSimilar(page, saved, send);
}

function tell({ notices, refuses, triggers }, done) {
  const refusal = refuses ? [`It refuses commands with ${spelled(triggers)}.`] : [];
  toast([done, ...refusal, ...notices].join(" "), notices.length ? "warn" : "plain");
}

function plainFields(old) {
  const text = textArea(old.text);
  return [field("Text", text), () => ({ text: text.value })];
}

function correctionFields(old, confirm) {
  const [wrong, right] = [textArea(old.wrong, 2), textArea(old.right, 2)];
  const severity = select(
    "Severity",
    labelled(["normal", "high", "critical"]),
    old.severity ?? "normal",
  );
  const [triggers, readTriggers] = lines(
    "Triggers",
    old.triggers,
    "Words in a prompt or a command",
  );
  const refuse = h("input", { type: "checkbox", checked: old.refuse });
  const effect = h("div", { role: "status" });

  function explain() {
    const ends = old.refuses
      ? `Saving ends the refusal of commands with ${spelled(old.triggers)}.`
      : "";
    const text = !refuse.checked
      ? ends
      : confirm.checked
        ? "Agents are refused these commands as soon as you save."
        : `${ends} Sign it off, and it refuses its commands.`;
    fill(effect, text ? callout("warn", sentence(text)) : null);
  }
  refuse.addEventListener("change", () => refuse.checked && (severity.value = "critical"));
  severity.addEventListener("change", () => (refuse.checked &&= severity.value === "critical"));
  for (const control of [refuse, severity, confirm]) control.addEventListener("change", explain);
  explain();

  const fields = [
    field("Wrong", wrong),
    field("Right", right),
    h(".pair.top", triggers, field("Severity", severity)),
    h("label.tick", refuse, "Refuse commands with a trigger"),
  ];
  const read = () => ({
    wrong: wrong.value,
    right: right.value,
    severity: severity.value,
    triggers: readTriggers(),
    refuse: refuse.checked,
  });
  return [fields, read, effect];
}

/** Writing a note again with `supersedes` makes no second one: it only ends the other. */
function showSimilar(page, saved, send) {
  const { text, kind, wrong, right, severity, triggers, refuse, scope, project } = saved;
  const [path, words] =
    wrong === null
      ? ["/v1/notes", { text, kind }]
      : ["/v1/corrections", { wrong, right, severity, triggers, refuse }];
  const rows = saved.similar.map((other) => {
    const outcome = h(".actions");
    async function replace() {
      const again = await send(path, { ...words, scope, project, supersedes: other.id });
      outcome.closest("dialog").querySelector("footer button").focus();
      fill(outcome, h("span.hint", "Superseded by the new note."));
      tell(again, "Superseded.");
      await page.changed();
    }
    if (["project", "global"].includes(scope))
      fill(outcome, button("Supersede it with the new one", replace));
    const link = h("a.note-text", { href: href("notes", other.id) }, excerpt(other.text));
    return h("li.row.stack", link, standing(other), outcome);
  });
  const hint = h("p", "These current notes are close to yours. Agents are given all of them.");
  ask("Saved, beside similar notes", [hint, h("ul.card.rows.similar", rows)]);
}
