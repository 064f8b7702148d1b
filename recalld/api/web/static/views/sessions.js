// The latest sessions, by day.

import { href, sessionHref } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { clock, day } from "../lib/format.js";
import { agent, button, command, empty, fact, header, projectSelect } from "../lib/parts.js";

const PAGE = 50;

export async function sessions(page) {
  const { project } = page.params;
  const [days, more] = [h(".stack"), h(".more")];
  let [title, list] = [null, null];

  async function load(offset) {
    const found = await page.get("/v1/recent", { project, limit: PAGE, offset });
    const rows = found.sessions.map((session) => {
      if (title !== (title = day(session.ended_at))) {
        days.append(h("section", h("h2.label", title), (list = h("ul.card.rows"))));
      }
      return list.appendChild(row(session));
    });
    if (offset) rows[0]?.firstChild.focus();
    fill(more, found.next_offset && button("Show older sessions", () => load(found.next_offset)));
  }

  const [{ projects }] = await Promise.all([page.get("/v1/projects"), load(0)]);
  const choice = projectSelect(
    projects,
    project,
    (name) => (location.hash = href("sessions", null, { project: name })),
  );
  const nothing = empty(
    "sessions",
    "No sessions yet",
    "They appear as your agents write them. This shows where recalld looks:",
    command("recalld sources"),
  );
  fill(
    page.root,
    header("Sessions", "Every conversation, from every agent and machine.", choice),
    list ? [days, more] : nothing,
  );
}

function row(session) {
  return h(
    "li",
    h(
      "a.row",
      { href: sessionHref(session), "data-item": true },
      h(
        ".line",
        h("strong.title", session.title || session.session_id),
        h("time", clock(session.ended_at)),
      ),
      h(".meta", sessionFacts(session)),
    ),
  );
}

export function sessionFacts({ tool, project, branch, machine }) {
  return [agent(tool), fact("folder", project), fact("branch", branch), fact("machine", machine)];
}
