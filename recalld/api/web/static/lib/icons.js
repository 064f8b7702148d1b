// Line icons on a 16 by 16 grid.

import { svg } from "./dom.js";

const RING = "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8z";
const PATHS = {
  health: "M1.5 8h2.7L6 3l4 10 1.8-5h2.7",
  search: "M7 2.2a4.8 4.8 0 1 0 0 9.6 4.8 4.8 0 0 0 0-9.6zM10.5 10.5 14 14",
  sessions:
    "M3.5 2.5h9A1.5 1.5 0 0 1 14 4v6a1.5 1.5 0 0 1-1.5 1.5H8L4.5 14v-2.5h-1A1.5 1.5 0 0 1 2 10V4a1.5 1.5 0 0 1 1.5-1.5z",
  notes:
    "M4.5 2h7A1.5 1.5 0 0 1 13 3.5v9a1.5 1.5 0 0 1-1.5 1.5h-7A1.5 1.5 0 0 1 3 12.5v-9A1.5 1.5 0 0 1 4.5 2zM5.8 5.5h4.4M5.8 8h4.4M5.8 10.5H8",
  inbox: "M2 9l1.8-6h8.4L14 9v4H2zM2 9h3.5l1 1.8h3l1-1.8H14",
  dead: "M14 8V3.5H2v9h6.5M2 4l6 4.5L14 4M11 10.5l3 3M14 10.5l-3 3",
  check: "M3.2 8.5l3 3 6.6-7",
  cross: "M4 4l8 8M12 4l-8 8",
  warning: "M8 2.2l6.3 11.3H1.7zM8 6.7v2.8M8 11.5v.01",
  info: `${RING}M8 7.5V11M8 5v.01`,
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  unverified: `${RING}M6.3 6.4A1.7 1.7 0 1 1 8 8.2v.6M8 11v.01`,
  theme: `${RING}M8 1.8v12.4M8 6l3-3M8 9.5l5-5M8 13l6-6`,
  keyboard: "M1.5 4h13v8h-13zM4 6.7h.01M6.7 6.7h.01M9.3 6.7h.01M12 6.7h.01M5 9.5h6",
  leave: "M6 2.5H3v11h3M10.5 5l3 3-3 3M13.5 8h-7",
  chevron: "M6 3.8 10.2 8 6 12.2",
  back: "M7 3.5 2.5 8 7 12.5M2.5 8h11",
  down: "M4 3.5l4 4 4-4M4 8.5l4 4 4-4",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  link: "M6.5 9.5l3-3M7.2 4.5l1.2-1.2a3 3 0 0 1 4.3 4.3l-1.2 1.2M8.8 11.5l-1.2 1.2a3 3 0 0 1-4.3-4.3l1.2-1.2",
  code: "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  pin: "M5.5 2h5M6.3 2v4L4 9.5h8L9.7 6V2M8 9.5V14",
  edit: "M2.5 13.5l.7-3.2 7.8-7.8 2.5 2.5-7.8 7.8zM9.5 4 12 6.5",
  trash: "M2.5 4.2h11M6 4.2V2.3h4v1.9M4 4.2l.6 9.5h6.8l.6-9.5",
  replay: "M2.7 9a5.4 5.4 0 1 0 .9-4.2M3.2 2v3.2h3.2",
  plus: "M8 3v10M3 8h10",
  tool: "M3 4.5 6.5 8 3 11.5M8.5 11.5H13",
  branch:
    "M4.5 2v8.5M4.5 10.5a1.7 1.7 0 1 0 .01 0zM11.5 2.5a1.7 1.7 0 1 0 .01 0zM11.5 6c0 3-5 1.5-7 4",
  folder: "M2 3.5h4l1.5 1.7H14v7.3H2z",
  machine: "M2 3h12v7.5H2zM5.5 13.5h5M8 10.5v3",
  memory: "M8 1.8l1.6 4.6L14.2 8 9.6 9.6 8 14.2 6.4 9.6 1.8 8l4.6-1.6z",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
};

export function icon(name) {
  return svg(
    "svg.icon",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
}
