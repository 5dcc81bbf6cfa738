// Which page each address names.

import { ApiError } from "../core/api.js";
import { isViewer } from "../core/session.js";
import { clusterPage } from "./cluster.js";
import { connectionPage, connectionsPage } from "./connections.js";
import { corbaPage } from "./corba.js";
import { ddsPage, ddsTopicPage } from "./dds.js";
import { queuePage, topicPage } from "./destination.js";
import { queuesPage, topicsPage } from "./destinations.js";
import { hlaPage } from "./hla.js";
import { jobsPage } from "./jobs.js";
import { messagePage, scheduledPage } from "./message.js";
import { networkPage } from "./network.js";
import { overviewPage } from "./overview.js";
import { schedulesPage } from "./schedules.js";
import { subscriptionPage, subscriptionsPage } from "./subscriptions.js";
import { transactionsPage } from "./transactions.js";

/** @typedef {(visit: Visit) => Promise<View>} Page */

/** @type {[string, Page][]} */
const PAGES = [
  ["", (visit) => (isViewer() ? overviewPage(visit) : queuesPage(visit))],
  ["queues", queuesPage],
  ["queues/*", queuePage],
  ["queues/*/messages/*", messagePage],
  ["topics", topicsPage],
  ["topics/*", topicPage],
  ["subscriptions", subscriptionsPage],
  ["subscriptions/*", subscriptionPage],
  ["subscriptions/*/messages/*", messagePage],
  ["schedules", schedulesPage],
  ["schedules/*", scheduledPage],
  ["connections", connectionsPage],
  ["connections/*", connectionPage],
  ["transactions", transactionsPage],
  ["jobs", jobsPage],
  ["cluster", clusterPage],
  ["network", networkPage],
  ["dds", ddsPage],
  ["dds/*", ddsTopicPage],
  ["hla", hlaPage],
  ["corba", corbaPage],
];

/** @type {Page} */
const missingPage = () =>
  Promise.reject(new ApiError({ code: "not_found", error: "there is no such page", hint: null }));

/** @param {string[]} path */
export function findPage(path) {
  const shape = path.map((part, at) => (at % 2 ? "*" : part)).join("/");
  return PAGES.find(([known]) => known === shape)?.[1] ?? missingPage;
}
