// Topics' subscriptions: the list, and one.

import { createSubscription, deleteButton, pauseAndPurgeButtons } from "../actions/manage.js";
import { api, one } from "../core/api.js";
import { plural } from "../core/format.js";
import { isOperator } from "../core/session.js";
import { backlog } from "../ui/backlog.js";
import { badge, button, empty, heading, link, named, quiet, selectorCode } from "../ui/parts.js";
import { counted, listing } from "../ui/table.js";

/** @param {Subscription} it */
const nameOf = (it) => it.name || `Subscription ${it.id}`;

/** A pattern or a list has no page. @param {Subscription} it */
const topicLink = ({ topic }) => (/[,*>]/.test(topic) ? named(topic) : link(topic, ["topics", topic]));

/** @param {Subscription} it */
const badges = (it) => [
  it.active ? badge("Active", "good") : badge("Offline", it.depth > 0 ? "warn" : "plain"),
  it.paused && badge("Paused", "warn"),
  it.shared && badge("Shared"),
  !it.durable && badge("Not durable"),
];

/** @type {Column<Subscription>[]} */
export const SUBSCRIPTION_COLUMNS = [
  { label: "Name", sort: "name", kind: "lead", cell: (it) => [link(nameOf(it), ["subscriptions", it.id]), badges(it)] },
  { label: "Client id", sort: "client_id", kind: "minor", cell: (it) => it.client_id || quiet("–") },
  { label: "Topic", sort: "topic", cell: (it) => topicLink(it) },
  { label: "Selector", kind: "minor", cell: (it) => selectorCode(it.selector) },
  counted("Depth", "depth"),
  counted("Dequeued", "dequeued", "minor"),
];

/** @param {Visit} visit */
export async function subscriptionsPage(visit) {
  const list = await listing(visit, {
    resource: api("subscriptions"),
    noun: "subscriptions",
    sort: "name",
    only: "durable",
    filters: [
      ["", "Durable"],
      ["durable,-active", "Offline"],
      ["-empty", "With messages"],
      ["all", "All"],
    ],
    columns: SUBSCRIPTION_COLUMNS,
    key: (it) => it.id,
    whenEmpty: empty(
      "subscription",
      "No durable subscriptions",
      "One keeps a topic's messages while its consumer is away.",
    ),
  });
  const create =
    isOperator() && button("New durable subscription", () => createSubscription(), { icon: "add", kind: "primary" });
  return { title: "Subscriptions", content: [heading({ title: "Subscriptions", actions: create }), list] };
}

/** @param {Visit} visit */
export async function loadSubscription(visit) {
  const id = visit.path[1] ?? "";
  const resource = one("subscription", id);
  /** @type {Subscription & Backlog} */
  const state = await visit.get(resource);
  /** @type {Holder} */
  const holder = {
    resource,
    name: nameOf(state),
    path: ["subscriptions", id],
    rights: isOperator() ? ["read", "admin"] : [],
    isQueue: false,
  };
  return { holder, state };
}

/** @param {Visit} visit */
export async function subscriptionPage(visit) {
  const { holder, state } = await loadSubscription(visit);
  const top = heading({
    title: holder.name,
    trail: [["Subscriptions", ["subscriptions"]]],
    badges: badges(state),
    about: [
      "To ",
      topicLink(state),
      state.client_id && [" for ", named(state.client_id)],
      state.selector && [" where ", selectorCode(state.selector)],
    ],
    actions: isOperator() && [
      pauseAndPurgeButtons(holder, state),
      state.durable && deleteButton("subscription", holder.resource, holder.name, plural(state.depth, "message")),
    ],
  });
  return { title: holder.name, content: [top, await backlog(visit, holder, state)] };
}
