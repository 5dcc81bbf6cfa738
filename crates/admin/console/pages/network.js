// The network of brokers, this broker's links, and its bridge queues.

import { api } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, plural, sentence } from "../core/format.js";
import { badge, card, code, empty, figure, heading, link, named, notice, quiet } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { topology } from "../ui/topology.js";

/** @param {boolean} isUp */
const state = (isUp) => (isUp ? badge("Up", "good") : badge("Down", "bad"));

/** @param {NetworkLink[]} links @param {BridgeQueue[]} bridges */
function findings(links, bridges) {
  const found = [
    ...links.map(
      (it) => it.error && notice("bad", ["The link to ", named(it.address), " is down"], sentence(it.error)),
    ),
    ...bridges.map((it) => {
      const error = it.sending?.error ?? it.receiving?.error;
      return error && notice("bad", ["The bridge of ", named(it.queue), " is down"], sentence(error));
    }),
  ].filter(Boolean);
  return found.length > 0 && card("Needs attention", h("div", { class: "findings" }, found));
}

/** @param {NetworkLink[]} links */
function linkTable(links) {
  /** @type {Column<NetworkLink>[]} */
  const columns = [
    { label: "Broker", kind: "lead", cell: (it) => (it.peer === null ? quiet("Not known yet") : named(it.peer)) },
    { label: "State", cell: (it) => state(it.up) },
    { label: "Product", cell: (it) => (it.peer === null ? quiet("–") : it.product) },
    { label: "Address", cell: (it) => code(it.address) },
    { label: "Messages go", cell: (it) => (it.duplex ? "Both ways" : it.dialled ? "Out" : "In") },
    { label: "Connector", kind: "minor", cell: (it) => (it.dialled ? it.connector : quiet("The other broker's")) },
    { label: "Sent", kind: "number", cell: (it) => figure(it.messages_sent) },
    { label: "Received", kind: "number", cell: (it) => figure(it.messages_received) },
  ];
  return card(
    "Links",
    table("Links", columns, links, (it) => `${it.connector} ${it.address}`),
  );
}

/** @param {NetworkBroker[]} brokers */
function brokerTable(brokers) {
  /** @type {Column<NetworkBroker>[]} */
  const columns = [
    { label: "Broker", kind: "lead", cell: (it) => [named(it.name), !it.reachable && badge("Unreachable", "bad")] },
    { label: "Clients connect to", kind: "minor", cell: (it) => code(it.urls[0] ?? null) },
    { label: "Links away", kind: "number", cell: (it) => (it.hops === null ? quiet("–") : figure(it.hops)) },
    { label: "Subscriptions", kind: "number", cell: (it) => figure(it.subscriptions) },
    { label: "Waiting for it", kind: "number", cell: (it) => figure(it.waiting_messages) },
    { label: "Unsettled", kind: "number", cell: (it) => figure(it.unsettled_messages) },
  ];
  return card(
    "Trunklines",
    table("Trunklines", columns, brokers, (it) => it.id),
  );
}

/** @param {BridgeQueue[]} bridges */
function bridgeTable(bridges) {
  const crossed = (/** @type {BridgeFlow | null} */ flow) => (flow ? figure(flow.messages) : quiet("–"));
  /** @type {Column<BridgeQueue>[]} */
  const columns = [
    { label: "Queue", kind: "lead", cell: (it) => link(it.queue, ["queues", it.queue]) },
    { label: "State", cell: (it) => state(Boolean(it.sending?.up || it.receiving?.up)) },
    { label: "Stands for", cell: (it) => [named(it.remote), " at ", code(it.uri)] },
    { label: "Depth", kind: "number", cell: (it) => figure(it.depth) },
    { label: "Sent", kind: "number", cell: (it) => crossed(it.sending) },
    { label: "Received", kind: "number", cell: (it) => crossed(it.receiving) },
  ];
  return card(
    "Bridge queues",
    table("Bridge queues", columns, bridges, (it) => `${it.queue} ${it.uri} ${it.remote}`),
  );
}

/** @param {Visit} visit */
export async function networkPage(visit) {
  /** @type {[Topology, {items: BridgeQueue[]}]} */
  const [network, { items: bridges }] = await Promise.all([visit.get(api("network")), visit.get(api("bridge-queues"))]);
  const { brokers, links } = network;
  const isLinked = links.length > 0 || brokers.length > 1;
  const advice = ["Start it with ", code("--network 'static:(tcp://HOST:61616)?duplex=true'"), " to link it to one."];
  const about = `${count(links.filter((it) => it.up).length)} of this broker's ${plural(links.length, "link")} up`;
  const content = [
    heading({ title: "Network", about: isLinked && about }),
    findings(links, bridges),
    h("div", { class: "card" }, isLinked ? topology(network) : empty("network", "No other broker is linked", advice)),
    links.length > 0 && linkTable(links),
    brokers.length > 1 && brokerTable(brokers),
    bridges.length > 0 && bridgeTable(bridges),
  ];
  return { title: "Network", content };
}
