// Messages that are to be sent later.

import { removeButton } from "../actions/manage.js";
import { api } from "../core/api.js";
import { h } from "../core/dom.js";
import { isOperator } from "../core/session.js";
import { browser, loadMessages, PREVIEW } from "../ui/browser.js";
import { addressLink, empty, heading, link, named, when } from "../ui/parts.js";

/** @param {Message} message */
export const cancelButton = ({ id, destination }) =>
  removeButton({
    label: "Unschedule",
    resource: api("schedules").at("-", { message: id }),
    effect: [named(id), " is deleted with its repeats, and never goes to ", named(destination), "."],
    outcome: ["Unscheduled ", named(id)],
    list: "schedules",
  });

/** @param {Visit} visit */
export async function schedulesPage(visit) {
  /** @type {(Column<Message> | false)[]} */
  const columns = [
    { label: "Id", kind: "id", cell: (it) => link(it.id, ["schedules", it.id], { cursor: it.cursor }) },
    { label: "Destination", kind: "address", cell: (it) => addressLink(it.destination) },
    PREVIEW,
    { label: "Due", kind: "number", cell: (it) => when(it.due_ms) },
    isOperator() && { label: "Actions", kind: "buttons", cell: cancelButton },
  ];
  const none = empty(
    "schedule",
    "Nothing is scheduled",
    "Messages that are sent with a delay, a period or a cron entry wait here.",
  );
  const list = browser(visit, await loadMessages(visit, api("schedules")), columns, none);
  return { title: "Schedules", content: [heading({ title: "Schedules" }), h("div", { class: "card" }, list)] };
}
