// Creating, pausing and removing things.

import { api, one } from "../core/api.js";
import { h } from "../core/dom.js";
import { capital } from "../core/format.js";
import { go, href } from "../core/route.js";
import { announce, ask, attempt, field, input } from "../ui/dialog.js";
import { button, named } from "../ui/parts.js";
import { purge } from "./jobs.js";

/** @param {"queue" | "topic"} kind */
export function createDestination(kind) {
  ask({
    title: `New ${kind}`,
    content: field(
      "Name",
      input("name", { required: true, pattern: ".*\\S.*" }),
      "Dots divide it into parts, as in orders.eu.",
    ),
    confirm: "Create",
    act: (values) => one(kind, values("name").trim()).change("PUT"),
    done: ({ name }) => go(href([`${kind}s`, name])),
  });
}

export function createSubscription(topic = "") {
  ask({
    title: "New durable subscription",
    content: [
      field("Name", input("name", { required: true })),
      field("Topic", input("topic", { required: true, value: topic }), "A name, or a pattern such as prices.>"),
      field("Client id", input("client_id"), "Without one, the subscription is shared."),
      field("Selector", input("selector"), "Without one, it keeps every message."),
    ],
    confirm: "Create",
    act: (values) => {
      const given = ["name", "topic", "client_id", "selector"].map((name) => [name, values(name).trim() || null]);
      return api("subscriptions").change("POST", Object.fromEntries(given));
    },
    done: ({ id }) => go(href(["subscriptions", id])),
  });
}

/**
 * A button that removes something once that is confirmed, and then shows the list that it was in.
 * @param {{label: string, resource: Resource, effect: Child, outcome: Child, list: string}} removal
 */
export function removeButton({ label, resource, effect, outcome, list }) {
  const question = {
    title: label,
    content: h("p", {}, effect),
    confirm: label,
    isDestructive: true,
    act: () => resource.change("DELETE"),
    done: () => {
      announce(outcome);
      go(href([list]));
    },
  };
  return button(label, () => ask(question), { kind: "danger" });
}

/**
 * @param {"queue" | "topic" | "subscription"} kind @param {Resource} resource
 * @param {string} name @param {string} loss
 */
export const deleteButton = (kind, resource, name, loss) =>
  removeButton({
    label: `Delete ${kind}`,
    resource,
    effect: ["This deletes ", named(name), ` with ${loss}. It cannot be undone.`],
    outcome: ["Deleted ", named(name)],
    list: `${kind}s`,
  });

/** @param {Holder} holder @param {{paused: boolean, depth: number}} state */
export function pauseAndPurgeButtons(holder, { paused, depth }) {
  const action = paused ? "resume" : "pause";
  const toggle = () => attempt(holder.resource.at(action).change("POST"), [`${capital(action)}d `, named(holder.name)]);
  return [
    button(capital(action), toggle, { icon: action, key: "pause" }),
    button("Purge", () => purge(holder, depth), { kind: "danger" }),
  ];
}

export function reloadConfiguration() {
  ask({
    title: "Reload the configuration",
    content: h("p", {}, "The broker reads its file again. If that has a mistake, the present settings stay in force."),
    confirm: "Reload",
    act: () => api("reload").change("POST"),
    done: ({ changed, needs_restart: waiting }) =>
      announce(
        changed.length > 0 ? `Now in force: ${changed.join(", ")}.` : "No running setting has changed.",
        waiting.length > 0 && ` These need a restart: ${waiting.join(", ")}.`,
      ),
  });
}
