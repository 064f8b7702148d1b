// Forgetting a note: what would go and what would stay, and afterwards what did stay.

import { go, href } from "../lib/address.js";
import { post } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { counted, shortId } from "../lib/format.js";
import { callout, sentence, toast } from "../lib/parts.js";

const ERASURE_PATIENCE = 600_000;

export async function forget(page, { id }) {
  const some = await post("/v1/forget", { id });
  const left = some.versions_left.length;
  const all = left && (await post("/v1/forget", { id, versions: true }));
  const extent = h(".stack", preview(some));
  const versions = h("input", {
    type: "checkbox",
    onchange: () => fill(extent, preview(versions.checked ? all : some)),
  });
  const content = [
    extent,
    left > 0 &&
      h("label.tick", versions, `Also erase ${counted(left, "earlier version")} with other words`),
  ];
  const submit = () =>
    post(
      "/v1/forget",
      { id, versions: versions.checked, yes: true },
      { patience: ERASURE_PATIENCE },
    );
  const report = await ask("Forget this note?", content, {
    label: "Forget for good",
    tone: "bad",
    submit,
  });
  if (!report) return;
  await go(href("notes"));
  page.changed();
  const [told, rest] = [`Erased ${erased(report)}.`, remains(report)];
  if (rest.length)
    ask("Erased, but not everywhere", [
      h("p", told),
      callout("warn", "It may still be in:", list(rest)),
    ]);
  else toast(told);
}

function preview(report) {
  const rest = remains(report);
  const versions = report.notes.length > 1 ? ", earlier versions included," : "";
  return [
    h(
      "p",
      `This erases ${erased(report)}${versions} for good. Neither a rebuild nor a restore brings it back.`,
    ),
    h(
      "div",
      report.samples.map(({ text }) => h("figure.quote", h("blockquote", text))),
    ),
    rest.length > 0 && callout("plain", "This leaves:", list(rest)),
  ];
}

function erased({ notes, messages }) {
  return counted(notes.length, "note") + (messages ? ` and ${counted(messages, "message")}` : "");
}

function remains({ out_of_reach: { files, backups, other }, versions_left: versions }) {
  return [
    ...versions.map(({ id, text }) => `the earlier version ${shortId(id)}: “${text}”`),
    ...files.map((path) => `the agent's own file ${path}`),
    ...backups,
    ...other,
  ];
}

function list(places) {
  return h(
    "ul",
    places.map((place) => h("li", sentence(place))),
  );
}
