// Clients' connections: the list, and one.

import { removeButton } from "../actions/manage.js";
import { api, one } from "../core/api.js";
import { count, dateTime, duration } from "../core/format.js";
import { isOperator, now } from "../core/session.js";
import { consumers } from "../ui/consumers.js";
import {
  addressLink,
  badge,
  card,
  code,
  connectionLink,
  connectionName,
  empty,
  facts,
  heading,
  named,
  quiet,
  tiles,
  when,
} from "../ui/parts.js";
import { counted, listing, table } from "../ui/table.js";

/** @param {Visit} visit */
export async function connectionsPage(visit) {
  /** @type {Column<Connection>[]} */
  const columns = [
    { label: "Client", sort: "client_id", kind: "lead", cell: connectionLink },
    { label: "Protocol", sort: "protocol", cell: (it) => badge(it.protocol) },
    { label: "Address", sort: "address", kind: "word minor", cell: (it) => it.address },
    { label: "User", sort: "user", kind: "minor", cell: (it) => it.user ?? quiet("–") },
    counted("Consumers", "consumers"),
    counted("Sent", "sent", "minor"),
    counted("Delivered", "delivered", "minor"),
    { label: "Connected", sort: "-connected_ms", kind: "number minor", cell: (it) => when(it.connected_ms) },
  ];
  const list = await listing(visit, {
    resource: api("connections"),
    noun: "connections",
    sort: "-connected_ms",
    filters: [
      ["", "All"],
      ["consuming", "Consuming"],
      ["sending", "Sending"],
    ],
    columns,
    key: (it) => it.id,
    whenEmpty: empty(
      "connection",
      "No client is connected",
      "The overview lists the addresses that the broker listens on.",
    ),
  });
  return { title: "Connections", content: [heading({ title: "Connections" }), list] };
}

/** @type {Column<Producer>[]} */
const PRODUCER_COLUMNS = [
  { label: "Destination", kind: "lead", cell: (it) => addressLink(it.destination) || quiet("Any") },
  { label: "Id", cell: (it) => code(it.id) },
];

/** @param {Visit} visit */
export async function connectionPage(visit) {
  const resource = one("connection", visit.path[1] ?? "");
  /** @type {Connection & {consumer_list: Consumer[], producer_list: Producer[]}} */
  const it = await visit.get(resource);
  const title = connectionName(it);
  const close = removeButton({
    label: "Close connection",
    resource,
    effect: [
      "This disconnects ",
      named(title),
      ". What it holds goes back to its queues, and its open transactions roll back. The client may connect again.",
    ],
    outcome: ["Closed ", named(title)],
    list: "connections",
  });
  const content = [
    heading({
      title,
      trail: [["Connections", ["connections"]]],
      badges: badge(it.protocol),
      actions: isOperator() && close,
    }),
    tiles([
      ["Connected for", duration(now() - it.connected_ms)],
      ["Sent", count(it.sent)],
      ["Delivered", count(it.delivered)],
    ]),
    card(
      "Client",
      facts([
        ["Address", it.address],
        ["User", it.user],
        ["Client id", it.client_id],
        ["Connection id", it.connection_id],
        ["Connected", dateTime(it.connected_ms)],
      ]),
    ),
    consumers(it.consumer_list, "Destination"),
    it.producer_list.length > 0 &&
      card(
        "Producers",
        table("Producers", PRODUCER_COLUMNS, it.producer_list, (producer) => producer.id),
      ),
  ];
  return { title, content };
}
