// A modal form. It stays open, with what was typed, until its action has worked.

import { fill, h } from "./dom.js";
import { button, callout, sentence } from "./parts.js";

/** Resolves with what `submit` returned, or with null if the reader backed out. */
export function ask(title, content, { label, submit, tone = "accent" } = {}) {
  const failure = h("div", { role: "alert" });
  const go = submit && h("button.button", { "data-tone": tone }, label);
  const cancel = button(submit ? "Cancel" : "Close", () => dialog.close());
  const form = h(
    "form",
    { onsubmit, onkeydown },
    h("h2", title),
    content,
    failure,
    h("footer", cancel, go),
  );
  const dialog = h("dialog", { "aria-label": title }, form);
  let result = null;

  async function onsubmit(event) {
    event.preventDefault();
    if (go.ariaBusy) return;
    go.ariaBusy = "true";
    cancel.disabled = true;
    try {
      result = await submit();
      dialog.close();
    } catch (error) {
      fill(failure, callout("bad", sentence(error.message)));
    } finally {
      go.ariaBusy = null;
      cancel.disabled = false;
    }
  }

  function onkeydown(event) {
    if (event.key === "Escape" && go?.ariaBusy) event.preventDefault();
    if (event.key === "Enter" && (event.metaKey || event.ctrlKey) && go) form.requestSubmit();
  }

  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(result);
    });
  });
}
