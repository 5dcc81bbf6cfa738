// The nodes of a replicated group, and how far each is behind the leader.

import { api, hasCode } from "../core/api.js";
import { h } from "../core/dom.js";
import { capital, count, latency, plural, sentence } from "../core/format.js";
import { badge, card, code, empty, figure, heading, named, notice, quiet, tiles } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @param {Cluster} cluster */
function findings({ leader, state, nodes }) {
  const voters = nodes.filter((node) => node.role !== "learner");
  const spare = voters.filter((node) => node.reachable).length - (Math.floor(voters.length / 2) + 1);
  const troubled = nodes
    .filter((node) => node.problem || !node.reachable)
    .map((node) => notice("warn", named(node.address), sentence(node.problem ?? "it does not answer")));
  const whole = () => {
    if (!leader) return notice("bad", "There is no leader, so no client is served.", sentence(state));
    return spare > 0
      ? notice("good", `It goes on serving if ${plural(spare, "node")} of ${count(voters.length)} fails.`)
      : notice("warn", "It stops serving if one more node fails.");
  };
  return card("Health", h("div", { class: "findings" }, whole(), troubled));
}

/** @param {Cluster} cluster */
function nodeTable(cluster) {
  const unknown = () => quiet("–");
  /** @type {Column<ClusterNode>[]} */
  const columns = [
    {
      label: "Node",
      kind: "lead",
      cell: (it) => [named(it.address), it.address === cluster.node && badge("This one")],
    },
    {
      label: "Role",
      cell: (it) =>
        it.reachable ? badge(capital(it.role), it.role === "leader" ? "good" : "plain") : badge("Unreachable", "bad"),
    },
    { label: "Synced to", kind: "number", cell: (it) => (it.synced === null ? unknown() : count(it.synced)) },
    { label: "Lag", kind: "number", cell: (it) => (it.lag === null ? unknown() : figure(it.lag)) },
    {
      label: "Last heard",
      kind: "number",
      cell: (it) => (it.last_contact_ms === null ? unknown() : `${latency(it.last_contact_ms)} ago`),
    },
    { label: "Id", kind: "minor", cell: (it) => code(it.id) },
  ];
  return card(
    "Nodes",
    table("Nodes", columns, cluster.nodes, (it) => it.address),
  );
}

/** @param {Visit} visit */
export async function clusterPage(visit) {
  /** @type {Cluster | null} */
  const cluster = await visit.get(api("cluster")).catch((error) => {
    if (hasCode(error, "not_found")) return null;
    throw error;
  });
  if (!cluster) {
    const advice = ["Start three nodes with ", code("--cluster A,B,C"), " to keep each message on a majority of them."];
    const alone = h("div", { class: "card" }, empty("cluster", "This broker is not replicated", advice));
    return { title: "Cluster", content: [heading({ title: "Cluster" }), alone] };
  }
  const { nodes } = cluster;
  const lags = nodes.flatMap((node) => node.lag ?? []);
  const content = [
    heading({ title: "Cluster", about: cluster.cluster ? ["Id ", code(cluster.cluster)] : "It is forming" }),
    tiles([
      ["Leader", cluster.leader?.replace(/:\d+$/, "") ?? "None", `in term ${count(cluster.term)}`],
      ["Reachable", count(nodes.filter((node) => node.reachable).length), `of ${plural(nodes.length, "node")}`],
      ["Committed", count(cluster.committed), "records"],
      ["Greatest lag", lags.length > 0 ? count(Math.max(...lags)) : "–", "records behind the leader"],
    ]),
    findings(cluster),
    nodeTable(cluster),
  ];
  return { title: "Cluster", content };
}
