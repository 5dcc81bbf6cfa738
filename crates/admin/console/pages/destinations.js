// The lists of queues and of topics.

import { createDestination } from "../actions/manage.js";
import { api } from "../core/api.js";
import { bytes } from "../core/format.js";
import { isOperator } from "../core/session.js";
import { badge, button, empty, heading, link, quiet } from "../ui/parts.js";
import { counted, listing } from "../ui/table.js";

/** @param {Destination} it @param {boolean} isQueue */
export const destinationBadges = (it, isQueue) => [
  it.full && badge("Full", "bad"),
  it.blocked_producers > 0 && badge("Senders wait", "bad"),
  it.paused && badge("Paused", "warn"),
  it.dead_letter_queue && badge("Dead letters", it.depth > 0 ? "bad" : "plain"),
  isQueue && !it.dead_letter_queue && it.depth > 0 && it.consumers === 0 && badge("No consumer", "warn"),
  it.temporary && badge("Temporary"),
];

/** @param {"queues" | "topics"} list @returns {Column<Destination>} */
export const destinationName = (list) => ({
  label: "Name",
  sort: "name",
  kind: "lead",
  cell: (it) => [link(it.name, [list, it.name]), destinationBadges(it, list === "queues")],
});

/** @param {Visit} visit @param {"queue" | "topic"} kind @param {string} title @param {[string, string][]} filters */
async function listPage(visit, kind, title, filters) {
  const isQueue = kind === "queue";
  /** @type {(Column<Destination> | false)[]} */
  const columns = [
    destinationName(`${kind}s`),
    counted("Depth", "depth"),
    isQueue ? counted("In flight", "in_flight", "minor") : counted("Subscriptions", "subscriptions", "minor"),
    counted("Consumers", "consumers"),
    counted("Enqueued", "enqueued", "minor"),
    counted("Dequeued", "dequeued", "minor"),
    {
      label: "Size",
      sort: "-bytes",
      kind: "number minor",
      cell: (it) => (it.bytes > 0 ? bytes(it.bytes) : quiet("–")),
    },
  ];
  const list = await listing(visit, {
    resource: api(`${kind}s`),
    noun: `${kind}s`,
    sort: "name",
    filters: [["", "All"], ...filters, ["temporary", "Temporary"]],
    columns,
    key: (it) => it.name,
    whenEmpty: empty(kind, `No ${kind}s yet`, `A ${kind} appears as soon as a client sends to it or consumes from it.`),
  });
  const create = isOperator() && button(`New ${kind}`, () => createDestination(kind), { icon: "add", kind: "primary" });
  return { title, content: [heading({ title, actions: create }), list] };
}

/** @param {Visit} visit */
export const queuesPage = (visit) =>
  listPage(visit, "queue", "Queues", [
    ["-empty", "With messages"],
    ["-empty,-consumed,-dead_letter_queue", "No consumer"],
    ["paused", "Paused"],
    ["full", "Full"],
    ["dead_letter_queue", "Dead letters"],
  ]);

/** @param {Visit} visit */
export const topicsPage = (visit) =>
  listPage(visit, "topic", "Topics", [
    ["-empty", "With messages"],
    ["consumed", "With consumers"],
  ]);
