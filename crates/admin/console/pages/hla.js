// HLA federations, their federates, and who is holding time back.

import { api } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, plural, sentence } from "../core/format.js";
import { badge, card, code, empty, heading, named, notice, quiet } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @param {number | null} value */
const time = (value) => (value === null ? quiet("–") : String(value));

/** @param {string[]} all */
const names = (all) => all.flatMap((name, at) => (at > 0 ? [", ", named(name)] : [named(name)]));

/** @param {Federate} federate */
function role({ regulating, constrained }) {
  if (regulating && constrained) return "Regulating, constrained";
  return regulating ? "Regulating" : constrained ? "Constrained" : quiet("–");
}

/** A federate that is itself waiting only passes the delay on. @param {Federate} federate */
const isLate = (federate) => federate.holds_back.length > 0 && federate.requested === null;

/** @type {Column<Federate>[]} */
const COLUMNS = [
  { label: "Federate", kind: "lead", cell: (it) => [named(it.name), isLate(it) && badge("Holds time back", "warn")] },
  { label: "Type", cell: (it) => named(it.federate_type) },
  { label: "Host", kind: "minor", cell: (it) => code(it.host) },
  { label: "Process", kind: "minor", cell: (it) => (it.local ? "This one" : "Another") },
  { label: "In time", cell: role },
  { label: "Time", kind: "number", cell: (it) => time(it.plain ? null : it.time) },
  { label: "Waits for", kind: "number", cell: (it) => time(it.requested) },
  { label: "Lookahead", kind: "number", cell: (it) => time(it.lookahead) },
  { label: "GALT", kind: "number", cell: (it) => time(it.galt) },
];

/** @param {Federation} federation */
function federationCard({ name, federates, sync_points: points, activity, objects, nodes, time_type: timeType }) {
  const late = federates.filter(isLate);
  const findings = [
    ...late.map((it) => notice("warn", [named(it.name), " is holding time back"], ["Waiting: ", names(it.holds_back)])),
    ...points.map((it) =>
      notice("warn", ["Synchronising at ", named(it.label)], ["Still to come: ", names(it.waiting)]),
    ),
    ...(activity ? [notice("warn", "The federation stands still", sentence(activity))] : []),
  ];
  const processes = nodes === 1 ? "1 process" : `${count(nodes)} processes`;
  return card(
    name,
    [
      findings.length > 0 && h("div", { class: "findings" }, findings),
      federates.length > 0
        ? table(`Federates of ${name}`, COLUMNS, federates, (it) => String(it.handle))
        : empty("hla", "No federate has joined", "It lasts until a federate destroys it."),
    ],
    quiet(`${plural(objects, "object")} · ${processes} · ${timeType}`),
  );
}

/** @param {Visit} visit */
export async function hlaPage(visit) {
  /** @type {{enabled: boolean, items: Federation[]}} */
  const { enabled, items } = await visit.get(api("hla/federations"));
  const nothing = enabled
    ? empty("hla", "There is no federation", "One appears here when a federate creates it.")
    : empty("hla", "This broker is no RTI", ["Start it with ", code("--hla"), " to serve HLA federates."]);
  const content = [
    heading({ title: "HLA", about: items.length > 0 && plural(items.length, "federation") }),
    items.length > 0 ? items.map(federationCard) : h("div", { class: "card" }, nothing),
  ];
  return { title: "HLA", content };
}
