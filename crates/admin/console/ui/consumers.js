// The consumers of a queue, a subscription or a connection.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { addressLink, badge, card, connectionLink, figure, quiet, selectorCode, when } from "./parts.js";
import { table } from "./table.js";

/** @param {Consumer} consumer */
const traits = (consumer) => [
  consumer.exclusive && badge("Exclusive", "info"),
  consumer.browser && badge("Browser"),
  consumer.priority !== 0 && badge(`Priority ${consumer.priority}`),
  consumer.credit === 0 && consumer.unacknowledged > 0 && badge("Prefetch full", "warn"),
];

/** @param {Consumer} consumer */
const client = ({ connection }) =>
  connection ? [connectionLink(connection), " ", quiet(connection.protocol)] : quiet("Inside the broker");

/** @param {Consumer[]} list @param {"Client" | "Destination"} first What tells them apart. */
export function consumers(list, first) {
  /** @type {Column<Consumer>[]} */
  const columns = [
    {
      label: first,
      kind: "lead",
      cell: (it) => [first === "Client" ? client(it) : addressLink(it.destination), traits(it)],
    },
    { label: "Selector", cell: (it) => selectorCode(it.selector) },
    {
      label: "Prefetch",
      kind: "number minor",
      cell: (it) => (it.prefetch >= 2 ** 31 - 1 ? "No limit" : count(it.prefetch)),
    },
    { label: "Delivered", kind: "number minor", cell: (it) => figure(it.delivered) },
    { label: "Unacknowledged", kind: "number", cell: (it) => figure(it.unacknowledged) },
    { label: "Held since", kind: "number", cell: (it) => when(it.unacknowledged_since_ms) },
  ];
  const none = h("p", { class: "quiet padded" }, "None is attached.");
  return card(
    "Consumers",
    list.length > 0
      ? h(
          "div",
          { class: "capped" },
          table("Consumers", columns, list, (it) => it.id),
        )
      : none,
  );
}
