// Line icons on a grid of 24.

import { svg } from "../core/dom.js";

/** @param {number} x @param {number} y @param {number} r */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  overview: "M3 13h4l3-8 4 14 3-6h4",
  queue: "M4 6v12M9 6v12M14 6v12M18 9l3 3-3 3",
  topic: `${ring(12, 12, 1.5)}M8 8a5.6 5.6 0 0 0 0 8M16 8a5.6 5.6 0 0 1 0 8M5 5a10 10 0 0 0 0 14M19 5a10 10 0 0 1 0 14`,
  subscription: "M6 4h12v16l-6-4-6 4z",
  schedule: `${ring(12, 12, 9)}M12 7v5l3 2`,
  connection: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  transaction: "M4 8h15l-4-4M20 16H5l4 4",
  job: "M4 6l1.5 1.5L8 5M4 13l1.5 1.5L8 12M12 6h8M12 13h8M12 19h8M5 19h2",
  dds: `${ring(5, 12, 2.5)}${ring(18, 5.5, 2.5)}${ring(18, 18.5, 2.5)}M7.5 11l8-4.5M7.5 13l8 4.5`,
  hla: "M4 4h5v5H4zM15 4h5v5h-5zM9.5 15h5v5h-5zM3 12h18M6.5 9v3M17.5 9v3M12 12v3",
  corba: "M8 7h8v10H8zM2 12h6M16 9.5l6-3.5M16 12h6M16 14.5l6 3.5",
  cluster: "M4 4h16v6H4zM4 14h16v6H4zM8 7v.1M8 17v.1",
  network: `${ring(12, 5, 2.5)}${ring(5, 18, 2.5)}${ring(19, 18, 2.5)}M10.8 7.2l-4.6 8.6M13.2 7.2l4.6 8.6M7.5 18h9`,
  search: `${ring(11, 11, 6.5)}M16 16l4.5 4.5`,
  add: "M12 5v14M5 12h14",
  send: "M21 3L3 10l7 4 4 7zM21 3L10 14",
  pause: "M9 5v14M15 5v14",
  resume: "M7 5l12 7-12 7z",
  remove: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  close: "M6 6l12 12M18 6L6 18",
  redrive: "M9 5L4 10l5 5M4 10h11a5 5 0 0 1 0 10h-3",
  refresh: "M20 4v5h-5M19.5 9A8 8 0 1 0 20 13",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  good: `${ring(12, 12, 9)}M8 12.5l3 3 5-6.5`,
  warn: "M12 4L2.5 20h19zM12 10v4M12 17v.1",
  system: "M3 5h18v11H3zM9 20h6M12 16v4",
  light: `${ring(12, 12, 4)}M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M17.6 17.6L19 19M5 19l1.4-1.4M17.6 6.4L19 5`,
  dark: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
