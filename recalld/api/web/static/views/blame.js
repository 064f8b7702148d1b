// The files that agents have edited, each leading to its blame.

import { href } from "../lib/address.js";
import { fill, h, refill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { moveFocus } from "../lib/keys.js";
import { button, empty, header, when } from "../lib/parts.js";
import { blameHref } from "./episode-parts.js";
import { fileBlame } from "./file-blame.js";
import { projectChoice } from "./filters.js";

const [PAGE, MOST] = [50, 10_000];

export async function blame(page) {
  const { params } = page;
  const choice = await projectChoice(page, (project) => href("blame", null, { project }));
  if (choice && params.path) return fileBlame(page);
  const heading = header("Blame", "Which conversation wrote each line of a file.", choice);
  const nothing = empty("blame", "No edits yet", "Files appear here as agents edit them.");
  if (!choice) return fill(page.root, heading, nothing);
  const list = h(".stack");

  async function ask() {
    const asked = { limit: PAGE, ...params };
    return { ...(await page.get("/v1/project/files", asked)), asked };
  }

  function draw({ files, more, asked: { project, part, limit } }) {
    const row = (path, ...facts) =>
      h(
        "li",
        h(
          "a.row.line",
          { href: blameHref(project, path), "data-item": true },
          h("code.title", path),
          facts,
        ),
      );
    const rows = files.map(({ path, episodes, last_at: at }) =>
      row(path, h("span.hint", counted(episodes, "episode")), when(at)),
    );
    if (part && !files.some(({ path }) => path === part))
      rows.push(row(part, h("span.hint", "Open this path")));
    const showMore = () => change({ limit: Math.min(limit * 3, MOST) });
    refill(
      list,
      rows.length ? h("ul.card.rows", rows) : nothing,
      more && button("Show more", showMore),
    );
  }

  function change(changes) {
    page.set({ limit: "", ...changes });
    return again();
  }

  const again = await page.watch(ask, draw);
  const box = h("input", {
    type: "search",
    "aria-label": "File",
    placeholder: "Find a file…",
    spellcheck: "false",
    value: params.part ?? "",
    oninput: () => change({ part: box.value.trim() }),
    onkeydown(event) {
      if (["ArrowDown", "Enter"].includes(event.key) && moveFocus(1)) event.preventDefault();
    },
  });
  fill(page.root, heading, h(".stack", h(".search-box", icon("search"), box), list));
}
