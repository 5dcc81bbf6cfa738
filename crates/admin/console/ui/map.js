// A DDS domain as a picture: those who write on the left, the topics in the middle, those who read on the right.

import { h, svg } from "../core/dom.js";
import { count, plural } from "../core/format.js";
import { href } from "../core/route.js";

const WIDTH = 1100;
const NODE = { width: 270, height: 46, pitch: 58, lettersMax: 34 };
const TOP = 30;
const COLUMNS = { writers: 1, topics: (WIDTH - NODE.width) / 2, readers: WIDTH - NODE.width - 1 };
/** On each side. Those that take part in a mismatch come first. */
const PARTICIPANTS_MAX = 30;

/** Its name or its program, and what tells it from its like. @param {DdsDomain} domain @param {string} guid */
export function introduce(domain, guid) {
  const it = domain.participants.find((participant) => participant.guid === guid);
  if (!it) return { name: guid, detail: "" };
  if (it.own) return { name: "This broker", detail: it.vendor };
  const { __ProcessName: program, __Pid: pid } = it.properties;
  const name = it.name || program?.split("/").at(-1) || it.vendor;
  return { name, detail: `${it.vendor}, ${pid ? `process ${pid}` : (it.addresses[0] ?? guid)}` };
}

/** @param {DdsTopic} topic @param {DdsEndpoint} endpoint */
export const isMismatched = (topic, { guid }) =>
  topic.mismatches.some((it) => it.writer === guid || it.reader === guid);

/** @param {string} text @param {number} lettersMax */
function clipped(text, lettersMax) {
  const letters = [...text];
  return letters.length > lettersMax ? `${letters.slice(0, lettersMax - 1).join("")}…` : text;
}

/**
 * The inner drawing cuts off what is still too long.
 * @param {number} x @param {number} y @param {string} name @param {string} detail
 * @param {{width: number, height: number, lettersMax: number}} size
 */
export const box = (x, y, name, detail, size = NODE) => [
  svg("title", {}, `${name}: ${detail}`),
  svg("rect", { x, y: y - size.height / 2, width: size.width, height: size.height, rx: 9 }),
  svg(
    "svg",
    { x: x + 12, y: y - size.height / 2, width: size.width - 20, height: size.height },
    svg("text", { y: 20 }, clipped(name, size.lettersMax)),
    svg("text", { y: 36, class: "detail" }, clipped(detail, size.lettersMax)),
  ),
];

/** @param {DdsDomain} domain @param {"writers" | "readers"} role */
function side({ topics }, role) {
  const wires = topics.flatMap((topic, row) =>
    topic[role].map((endpoint) => ({ row, guid: endpoint.participant, isBad: isMismatched(topic, endpoint) })),
  );
  const all = new Set([...wires.filter((wire) => wire.isBad), ...wires].map((wire) => wire.guid));
  const shown = new Set([...all].slice(0, PARTICIPANTS_MAX));
  const kept = wires.filter((wire) => shown.has(wire.guid));
  // In the order of their first topics, which saves crossings.
  return { role, wires: kept, guids: [...new Set(kept.map((wire) => wire.guid))], hidden: all.size - shown.size };
}

/** @param {DdsDomain} domain */
export function map(domain) {
  const sides = [side(domain, "writers"), side(domain, "readers")];
  const height = NODE.pitch * Math.max(domain.topics.length, ...sides.map((it) => it.guids.length));
  const y = (/** @type {number} */ row, /** @type {number} */ rows) => Math.round(TOP + ((row + 0.5) * height) / rows);

  const drawnSides = sides.map(({ role, wires, guids, hidden }) => {
    const [near, far] =
      role === "writers"
        ? [COLUMNS.writers + NODE.width, COLUMNS.topics]
        : [COLUMNS.readers, COLUMNS.topics + NODE.width];
    const lines = wires.map(({ row, guid, isBad }) => {
      const [from, to, middle] = [y(guids.indexOf(guid), guids.length), y(row, domain.topics.length), (near + far) / 2];
      return svg("path", {
        class: `wire ${isBad ? "bad" : ""}`,
        d: `M${near} ${from}C${middle} ${from} ${middle} ${to} ${far} ${to}`,
      });
    });
    const boxes = guids.map((guid, row) => {
      const { name, detail } = introduce(domain, guid);
      return svg("g", { class: "participant" }, box(COLUMNS[role], y(row, guids.length), name, detail));
    });
    const caption = [role === "writers" ? "Writers" : "Readers", hidden > 0 && ` (${count(hidden)} more not drawn)`];
    return [svg("text", { class: "detail", x: COLUMNS[role] + 12, y: 16 }, caption), lines, boxes];
  });
  const topics = domain.topics.map((topic, row) => {
    const { name, type, mismatches } = topic;
    const detail = mismatches.length > 0 ? `${plural(mismatches.length, "pair")} not matched` : type;
    const attributes = {
      class: `topic ${mismatches.length > 0 ? "bad" : ""}`,
      "data-key": name,
      href: href(["dds", name], { domain: domain.domain }),
    };
    return svg("a", attributes, box(COLUMNS.topics, y(row, domain.topics.length), name, detail));
  });
  const frame = {
    class: "map",
    viewBox: `0 0 ${WIDTH} ${TOP + height}`,
    role: "group",
    "aria-label": `Map of domain ${domain.domain}`,
  };
  const caption = svg("text", { class: "detail", x: COLUMNS.topics + 12, y: 16 }, "Topics");
  return h("div", { class: "scroller padded" }, svg("svg", frame, drawnSides, caption, topics));
}
