// Open transactions, and the XA branches that wait for a decision.

import { api } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { isOperator } from "../core/session.js";
import { announce, ask } from "../ui/dialog.js";
import { addressLink, badge, button, code, connectionLink, empty, heading, notice, quiet, when } from "../ui/parts.js";
import { counted, listing } from "../ui/table.js";

/** @param {Transaction} it @param {"commit" | "rollback"} decision */
function decideButton(it, decision) {
  const [label, done] = decision === "commit" ? ["Commit", "Committed"] : ["Roll back", "Rolled back"];
  const work = `${plural(it.sends, "send")} and ${plural(it.acknowledgements, "acknowledgement")}`;
  const question = {
    title: `${label} this branch`,
    content: [
      h("p", {}, code(it.id), ` holds ${work}.`),
      notice(
        "warn",
        "You decide in its transaction manager's place",
        "If the manager has decided otherwise, the broker and the other resources will disagree.",
      ),
    ],
    confirm: label,
    isDestructive: true,
    act: () => api("transactions").at(`-/${decision}`, { xid: it.id }).change("POST"),
    done: () => announce(`${done} the branch`),
  };
  return button(label, () => ask(question));
}

/** @param {Visit} visit */
export async function transactionsPage(visit) {
  /** @type {(Column<Transaction> | false)[]} */
  const columns = [
    {
      label: "Id",
      sort: "id",
      kind: "lead",
      cell: (it) => [code(it.id), it.prepared ? badge("Prepared", "warn") : badge("Open")],
    },
    {
      label: "Client",
      sort: "client_id",
      kind: "minor",
      cell: (it) => (it.connection ? connectionLink(it.connection) : it.client_id || quiet("–")),
    },
    {
      label: "Destinations",
      kind: "minor",
      cell: (it) => it.destinations.map((address) => h("div", {}, addressLink(address))),
    },
    counted("Sends", "sends"),
    counted("Acks", "acknowledgements"),
    { label: "Started", sort: "started_ms", kind: "number minor", cell: (it) => when(it.started_ms) },
    isOperator() && {
      label: "Actions",
      kind: "buttons",
      cell: (it) => it.prepared && [decideButton(it, "commit"), decideButton(it, "rollback")],
    },
  ];
  const list = await listing(visit, {
    resource: api("transactions"),
    noun: "transactions",
    sort: "started_ms",
    filters: [
      ["", "All"],
      ["prepared", "Prepared XA"],
      ["-prepared", "Open"],
    ],
    columns,
    key: (it) => it.id,
    whenEmpty: empty(
      "transaction",
      "No transaction is open",
      "An XA branch that its manager has left prepared can be decided here.",
    ),
  });
  return { title: "Transactions", content: [heading({ title: "Transactions" }), list] };
}
