// A network of brokers as a picture: this broker on the left, and a column for each further link away.

import { h, svg } from "../core/dom.js";
import { count, plural } from "../core/format.js";
import { box } from "./map.js";

const NODE = { width: 190, height: 46, lettersMax: 24 };
const PITCH = { x: 290, y: 66 };
/** The nearest are drawn. */
const BROKERS_MAX = 60;
/** How far a wire between two brokers of one column swings out. */
const SWING = 60;

/** @typedef {{id: string, name: string, detail: string, column: number, isUp: boolean, x: number, y: number}} Place */
/** @typedef {{from: string, to: string, isUp: boolean, goes: boolean, returns: boolean}} Wire */

/** Brokers of other products, and those that have never answered, are known only by their links. @param {Topology} it */
function survey({ id, brokers, links }) {
  const farthest = Math.max(0, ...brokers.map((broker) => broker.hops ?? 0));
  /** @type {Map<string, Place>} */
  const places = new Map();
  /** @type {Map<string, Wire>} */
  const wires = new Map();
  /** @param {string} from @param {string} to @param {boolean} isUp @param {boolean} forwards */
  const join = (from, to, isUp, forwards) => {
    const key = JSON.stringify([from, to].sort());
    const wire = wires.get(key) ?? { from, to, isUp: false, goes: false, returns: false };
    wire.isUp ||= isUp;
    wire[wire.from === from ? "goes" : "returns"] ||= forwards;
    wires.set(key, wire);
  };
  const unreachable = new Set(brokers.filter((broker) => !broker.reachable).map((broker) => broker.id));
  for (const broker of brokers) {
    const state = broker.reachable ? plural(broker.subscriptions, "subscription") : "Unreachable";
    const detail = broker.id === id ? "This broker" : state;
    places.set(broker.id, {
      ...broker,
      detail,
      column: broker.hops ?? farthest + 1,
      isUp: broker.reachable,
      x: 0,
      y: 0,
    });
    // What an unreachable broker last said of its links is out of date.
    for (const edge of broker.links)
      join(broker.id, edge.to, edge.up && broker.reachable && !unreachable.has(edge.to), edge.forwards);
  }
  for (const link of links.filter((it) => it.product !== "Trunkline" || it.peer === null)) {
    const name = link.peer ?? link.address;
    const key = `link ${name}`;
    const isUp = link.up || places.get(key)?.isUp === true;
    places.set(key, { id: key, name, detail: isUp ? link.product : "Unreachable", column: 1, isUp, x: 0, y: 0 });
    join(id, key, link.up, link.dialled || link.duplex);
    join(key, id, link.up, !link.dialled || link.duplex);
  }
  return { places: [...places.values()].sort((a, b) => a.column - b.column), wires: [...wires.values()] };
}

/** @param {Wire} wire @param {Place} from @param {Place} to */
function draw(wire, from, to) {
  const edge = (/** @type {Place} */ it, /** @type {Place} */ other) => it.x + (other.x >= it.x ? NODE.width + 2 : -2);
  const [start, end] = [edge(from, to), edge(to, from)];
  const middle = from.x === to.x ? start + SWING : (start + end) / 2;
  const head = (/** @type {number} */ x, /** @type {number} */ y) => {
    const back = x + Math.sign(middle - x) * 7;
    return svg("path", { class: "head", d: `M${back} ${y - 4}L${x} ${y}L${back} ${y + 4}z` });
  };
  return svg(
    "g",
    { class: wire.isUp ? "" : "bad" },
    svg("path", {
      class: `wire ${wire.isUp ? "" : "bad"}`,
      d: `M${start} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${end} ${to.y}`,
    }),
    wire.goes && head(end, to.y),
    wire.returns && head(start, from.y),
  );
}

/** @param {Topology} network */
export function topology(network) {
  const { places, wires } = survey(network);
  const shown = places.slice(0, BROKERS_MAX);
  const columns = [...new Set(shown.map((it) => it.column))].map((at) => shown.filter((it) => it.column === at));
  const height = PITCH.y * Math.max(...columns.map((column) => column.length));
  for (const [at, column] of columns.entries()) {
    for (const [row, place] of column.entries()) {
      Object.assign(place, { x: 1 + at * PITCH.x, y: Math.round(((row + 0.5) * height) / column.length) });
    }
  }
  const lines = wires.map((wire) => {
    const [from, to] = [wire.from, wire.to].map((id) => shown.find((it) => it.id === id));
    return from && to && draw(wire, from, to);
  });
  const boxes = shown.map((it) => {
    const kind = it.id === network.id ? "topic" : !it.isUp && "topic bad";
    return svg("g", { class: `broker ${kind || ""}`, "data-key": it.id }, box(it.x, it.y, it.name, it.detail, NODE));
  });
  const width = (columns.length - 1) * PITCH.x + NODE.width + SWING;
  const frame = { class: "map fixed", width, height, role: "group", "aria-label": "Map of the network" };
  const hidden = places.length - shown.length;
  return h(
    "div",
    { class: "scroller padded" },
    svg("svg", frame, lines, boxes),
    hidden > 0 && h("p", { class: "quiet" }, `${count(hidden)} more are not drawn.`),
  );
}
