// One queue, and one topic.

import { createSubscription, deleteButton, pauseAndPurgeButtons } from "../actions/manage.js";
import { send } from "../actions/send.js";
import { one } from "../core/api.js";
import { bytes, count, plural } from "../core/format.js";
import { isOperator, isViewer } from "../core/session.js";
import { backlog, lossNote } from "../ui/backlog.js";
import { button, card, empty, heading, tiles } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { destinationBadges } from "./destinations.js";
import { SUBSCRIPTION_COLUMNS } from "./subscriptions.js";

/** @param {Resource} resource @param {DestinationDetail} it */
const sendButton = (resource, it) =>
  it.rights.includes("write") &&
  button("Send a message", () => send(resource, it.name), { icon: "send", kind: "primary" });

/** @param {Visit} visit */
export async function loadQueue(visit) {
  const name = visit.path[1] ?? "";
  const resource = one("queue", name);
  /** @type {DestinationDetail} */
  const state = await visit.get(resource);
  /** @type {Holder} */
  const holder = {
    resource,
    name,
    path: ["queues", name],
    rights: state.rights,
    isQueue: true,
    isDeadLetterQueue: state.dead_letter_queue,
  };
  return { holder, state };
}

/** @param {Visit} visit */
export async function queuePage(visit) {
  const { holder, state } = await loadQueue(visit);
  const { name, resource } = holder;
  const actions = [
    sendButton(resource, state),
    state.rights.includes("admin") && [
      pauseAndPurgeButtons(holder, state),
      !state.temporary && deleteButton("queue", resource, name, plural(state.depth, "message")),
    ],
  ];
  const top = heading({
    title: name,
    trail: [["Queues", ["queues"]]],
    badges: destinationBadges(state, true),
    actions,
  });
  return { title: name, content: [top, await backlog(visit, holder, state)] };
}

/** @param {Visit} visit */
export async function topicPage(visit) {
  const name = visit.path[1] ?? "";
  const resource = one("topic", name);
  /** @type {DestinationDetail} */
  const topic = await visit.get(resource);
  const mayDelete =
    topic.rights.includes("admin") && !topic.temporary && (isOperator() || !topic.offline_subscriptions);
  const loss = `${plural(topic.offline_subscriptions, "offline subscription")} and ${plural(topic.depth, "message")}`;
  const actions = [sendButton(resource, topic), mayDelete && deleteButton("topic", resource, name, loss)];
  const subscriptions =
    topic.subscription_list.length > 0
      ? table("Subscriptions", SUBSCRIPTION_COLUMNS, topic.subscription_list, (it) => it.id)
      : empty("subscription", "No subscriptions", "A topic keeps a message only for those who have subscribed.");
  const subscribe =
    isOperator() &&
    !topic.temporary &&
    button("New durable subscription", () => createSubscription(name), { icon: "add" });
  const content = [
    heading({ title: name, trail: [["Topics", ["topics"]]], badges: destinationBadges(topic, false), actions }),
    tiles([
      ["Depth", count(topic.depth), bytes(topic.bytes)],
      ["In flight", count(topic.in_flight), "not yet acknowledged"],
      ["Subscriptions", count(topic.subscriptions), `${count(topic.offline_subscriptions)} offline`],
      ["Consumers", count(topic.consumers)],
      ["Enqueued", count(topic.enqueued), "since the start"],
      ["Dequeued", count(topic.dequeued), lossNote(topic)],
    ]),
    isViewer() && card("Subscriptions", subscriptions, subscribe),
  ];
  return { title: name, content };
}
