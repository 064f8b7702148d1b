// The dialogs that write, supersede and forget a note.

import { href } from "../lib/address.js";
import { post } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { capital, counted } from "../lib/format.js";
import { callout, field, select, sentence, toast } from "../lib/parts.js";
import { KINDS } from "./note-parts.js";

const ERASURE_PATIENCE = 600_000;

export function textArea(value = "", rows = 4) {
  return h("textarea", { rows, required: true, value });
}

export function write(projects, project, me) {
  const text = textArea();
  const kind = select(
    "Kind",
    KINDS.filter((name) => name !== "correction").map((name) => [name, capital(name)]),
    "fact",
  );
  const places = [
    ...projects.map(({ name }) => [name, name]),
    ...(me.limited ? [] : [["", "Every project"]]),
  ];
  const place = select("Project", places, project ?? projects[0]?.name);
  const fields = [field("Text", text), h(".pair", field("Kind", kind), field("Project", place))];
  return save("New note", "/v1/notes", fields, [], () => ({
    text: text.value,
    kind: kind.value,
    ...(place.value ? { project: place.value } : { scope: "global" }),
  }));
}

export function supersede(old) {
  const names = old.wrong === null ? ["text"] : ["wrong", "right"];
  const areas = names.map((name) => [name, textArea(old[name], names.length > 1 ? 2 : 4)]);
  const fields = [
    h("p.hint", "The old note is kept as superseded, and no agent is given it again."),
    areas.map(([name, area]) => field(capital(name), area)),
  ];
  const holding = old.checks.filter(({ state }) => state !== "broken").map(({ anchor }) => anchor);
  const body = () => Object.fromEntries(areas.map(([name, area]) => [name, area.value]));
  return save("Supersede this note", `/v1/notes/${old.id}/supersede`, fields, holding, body);
}

async function save(title, path, fields, anchored, body) {
  const placeholder = "dep:NAME, file:PATH or symbol:PATH:NAME";
  const anchors = h("textarea.mono", {
    rows: 2,
    placeholder,
    spellcheck: "false",
    value: anchored.join("\n"),
  });
  const confirm = h("input", { type: "checkbox" });
  const content = [
    fields,
    field("Anchors, one to a line", anchors),
    h("label.tick", confirm, "Sign it off as confirmed"),
  ];
  const lines = () =>
    anchors.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  const submit = () => post(path, { ...body(), anchors: lines(), confirm: confirm.checked });
  const saved = await ask(title, content, { label: "Save", submit });
  if (!saved) return;
  const remarks = [saved.duplicate && "That note exists already.", ...saved.notices].filter(
    Boolean,
  );
  toast(remarks.join(" ") || "Saved.", remarks.length ? "warn" : "plain");
  location.hash = href("notes", saved.pending ? null : saved.id);
}

export async function forget(note) {
  const {
    notes,
    messages,
    samples,
    out_of_reach: beyond,
  } = await post("/v1/forget", { id: note.id });
  const erased = [counted(notes.length, "note"), messages && counted(messages, "message")].filter(
    Boolean,
  );
  const remains = [...beyond.files, ...beyond.backups, ...beyond.other];
  const content = [
    h(
      "p",
      `This erases ${erased.join(" and ")} for good. Neither a rebuild nor a restore brings it back.`,
    ),
    samples.map(({ text }) => h("figure.quote", h("blockquote", text))),
    remains.length > 0 &&
      callout(
        "plain",
        "Forgetting cannot reach:",
        h(
          "ul",
          remains.map((what) => h("li", sentence(what))),
        ),
      ),
  ];
  const submit = () =>
    post("/v1/forget", { id: note.id, yes: true }, { patience: ERASURE_PATIENCE });
  if (await ask("Forget this note?", content, { label: "Forget for good", tone: "bad", submit })) {
    toast("Forgotten.");
    location.hash = href("notes");
  }
}
