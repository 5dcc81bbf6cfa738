// CORBA event channels, and the proxies of their suppliers and consumers.

import { removeButton } from "../actions/manage.js";
import { api, Resource } from "../core/api.js";
import { h } from "../core/dom.js";
import { capital, count, plural } from "../core/format.js";
import { isOperator } from "../core/session.js";
import { badge, card, code, empty, figure, heading, link, named, notice, quiet } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @param {ChannelProxy} it */
const nameOf = (it) => `${capital(it.style)} ${it.side}${it.id === null ? "" : ` ${it.admin}/${it.id}`}`;

/** @param {ChannelProxy} it */
const badges = (it) => [
  it.failure ? badge("Failing", "warn") : it.connected ? badge("Connected", "good") : badge("Not connected"),
  it.suspended && badge("Suspended", "warn"),
  it.persistent && badge("Persistent"),
];

/** @param {ChannelProxy} it @param {(counts: Counts) => number} pick */
const counted = ({ counts }, pick) => (counts ? figure(pick(counts)) : quiet("–"));

/** @param {string} label @param {Query} names @param {Child} subject @param {string} loss */
const destroyButton = (label, names, subject, loss) =>
  removeButton({
    label,
    resource: new Resource("corba/channels", names),
    effect: ["This destroys ", subject, ` with ${loss}. It cannot be undone.`],
    outcome: ["Destroyed ", subject],
    list: "corba",
  });

/** @param {Channel} channel @returns {Column<ChannelProxy>[]} */
const columns = (channel) => [
  {
    label: "Proxy",
    kind: "lead",
    cell: (it) => [it.subscription ? link(nameOf(it), ["subscriptions", it.subscription]) : nameOf(it), badges(it)],
  },
  { label: "Events", kind: "minor", cell: (it) => capital(it.form) },
  { label: "Client", kind: "minor", cell: (it) => code(it.address) },
  { label: "Filters", kind: "number", cell: (it) => figure(it.filters) },
  { label: "Waiting", kind: "number", cell: (it) => counted(it, (counts) => counts.depth) },
  { label: "Sent", kind: "number", cell: (it) => counted(it, (counts) => counts.dispatched) },
  { label: "Discarded", kind: "number", cell: (it) => counted(it, (all) => all.dropped + all.expired + all.rejected) },
  {
    label: "Action",
    cell: (it) =>
      isOperator() &&
      destroyButton("Disconnect", { channel: channel.name, proxy: it.key }, "the proxy", "the events that wait for it"),
  },
];

/** @param {Channel} channel */
function channelCard(channel) {
  const { name, topic, proxies, persistent } = channel;
  const failing = proxies.filter((it) => it.failure);
  const findings = failing.map((it) => notice("warn", [nameOf(it), ": the last call failed"], code(it.failure)));
  const loss = proxies.length === 1 ? "1 proxy" : `${count(proxies.length)} proxies`;
  return card(
    name,
    [
      findings.length > 0 && h("div", { class: "findings" }, findings),
      proxies.length > 0
        ? table(`Proxies of ${name}`, columns(channel), proxies, (it) => String(it.key))
        : empty("corba", "No supplier or consumer", "It lasts until it is destroyed."),
    ],
    h(
      "div",
      { class: "actions" },
      persistent && badge("Persistent"),
      link(topic, ["topics", topic]),
      isOperator() && destroyButton("Destroy channel", { channel: name }, named(name), loss),
    ),
  );
}

/** @param {Visit} visit */
export async function corbaPage(visit) {
  /** @type {{enabled: boolean, items: Channel[]}} */
  const { enabled, items } = await visit.get(api("corba/channels"));
  const nothing = enabled
    ? empty("corba", "There is no channel", "One appears here when a client first uses it.")
    : empty("corba", "This broker serves no CORBA", ["Start it with ", code("--corba"), " to serve event channels."]);
  const content = [
    heading({ title: "CORBA", about: items.length > 0 && plural(items.length, "channel") }),
    items.length > 0 ? items.map(channelCard) : h("div", { class: "card" }, nothing),
  ];
  return { title: "CORBA", content };
}
