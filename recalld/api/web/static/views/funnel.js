// From written to delivered. The unit changes on the way, so each stage names its own.

import { h } from "../lib/dom.js";
import { counted, number, percent, timeLeft } from "../lib/format.js";

export function funnel(
  records,
  { messages, searchable, recalled, delivered, unverifiable },
  embeddings,
) {
  const kept = records.total - records.erased;
  const left = records.dead + records.missing;
  const unstored = [
    left && `${number(left)} not stored`,
    records.pending && `${number(records.pending)} on the way`,
  ]
    .filter(Boolean)
    .join(", ");
  const checkable = recalled - unverifiable;
  const wait = embeddings?.seconds_left ? `, ${timeLeft(embeddings.seconds_left)}` : "";
  const byMeaning = embeddings?.model
    ? `${percent(embeddings.embedded, embeddings.total)} of prose by meaning${wait}`
    : "by words only";
  const hooks = recalled ? "put before an agent" : ["see ", h("code", "recalld connect")];
  const receipts = unverifiable
    ? `${number(unverifiable)} cannot be checked`
    : "found in the transcript";
  return h(
    "ol.funnel",
    { "aria-label": "From written to delivered" },
    stage("Written", records.total, "record", null, "found in the sources"),
    stage("Stored", records.stored, "record", kept, unstored || "none left behind"),
    stage("Searchable", searchable, "message", messages, byMeaning),
    stage("Recalled", recalled, "injection", null, hooks),
    stage("Delivered", delivered, "injection", checkable, receipts),
  );
}

/** `whole` is what the count would be if nothing were lost at this stage. */
function stage(name, count, unit, whole, remark) {
  const share = count && (whole ? count / whole : 1);
  return h(
    "li",
    { "data-tone": whole === null ? "accent" : count < whole ? "warn" : "good" },
    h("h3", name, whole ? h("span", percent(count, whole)) : null),
    h("p.figure", h("strong", number(count)), " ", counted(count, unit).split(" ")[1]),
    h(".meter", h("i", { style: { width: `${share * 100}%` } })),
    h("p.hint", remark),
  );
}
