// DDS participants and topics, and why a writer and a reader do not match.

import { ApiError, api } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, latency, plural, sentence } from "../core/format.js";
import { introduce, isMismatched, map } from "../ui/map.js";
import { badge, card, code, empty, heading, link, named, notice, quiet, segments, step } from "../ui/parts.js";
import { searchBox, table } from "../ui/table.js";

const PAGE_TOPICS = 20;
/** A topic's own page shows them all. */
const MISMATCHES_SHOWN_MAX = 5;

/** @param {DdsDomain} domain @param {string} guid */
function participant(domain, guid) {
  const { name, detail } = introduce(domain, guid);
  return [named(name), " ", detail && quiet("(", h("bdi", {}, detail), ")")];
}

/** @param {DdsDomain} domain @param {DdsTopic} topic @param {number} shownMax */
function findings(domain, topic, shownMax) {
  const title = () => link(topic.name, ["dds", topic.name], { domain: domain.domain });
  const owner = (/** @type {string} */ guid) =>
    participant(domain, [...topic.writers, ...topic.readers].find((it) => it.guid === guid)?.participant ?? guid);
  const pairs = topic.mismatches
    .slice(0, shownMax)
    .map(({ writer, reader, reasons }) =>
      notice("bad", title(), [
        reasons.map((reason) => h("span", { class: "reason" }, sentence(reason.text))),
        quiet("From ", owner(writer), " to ", owner(reader)),
      ]),
    );
  const more = topic.mismatches.length - pairs.length;
  const unchecked = `Not compared: ${plural(topic.unchecked_pairs, "pair")} (too many, or a type is on its way).`;
  return [
    ...pairs,
    more > 0 && notice("bad", title(), `${count(more)} more do not match.`),
    topic.unchecked_pairs > 0 && notice("info", title(), unchecked),
  ];
}

/** @param {DdsDomain} domain @param {number} shownMax */
function mismatches(domain, shownMax) {
  const found = domain.topics.flatMap((topic) => findings(domain, topic, shownMax)).filter(Boolean);
  const calm = notice("good", "No writer and reader shown here fail to match.");
  return card("Mismatches", h("div", { class: "findings" }, found.length > 0 ? found : calm));
}

/** @param {DdsDomain} domain */
function participants(domain) {
  /** @type {Column<DdsParticipant>[]} */
  const columns = [
    { label: "Participant", kind: "lead", cell: (it) => participant(domain, it.guid) },
    { label: "Host", kind: "minor", cell: (it) => it.properties.__Hostname ?? quiet("–") },
    { label: "Addresses", cell: (it) => it.addresses.join(", ") || quiet("–") },
    { label: "GUID", kind: "minor", cell: (it) => code(it.guid) },
  ];
  const rows = h(
    "div",
    { class: "capped" },
    table("Participants", columns, domain.participants, (it) => it.guid),
  );
  return card(
    "Participants",
    rows,
    quiet(`${count(domain.participants.length)} of ${count(domain.total_participants)}`),
  );
}

/** @param {Visit} visit */
export async function ddsPage(visit) {
  const { search } = visit.query;
  const offset = Math.max(0, Math.floor(Number(visit.query.offset)) || 0);
  /** @type {DdsMap} */
  const { domains } = await visit.get(api("dds"), { search: search?.trim(), offset, limit: PAGE_TOPICS });
  const domain = domains.find((it) => String(it.domain) === visit.query.domain) ?? domains[0];
  if (!domain) {
    const advice = ["Start the broker with ", code("--dds-domain 0"), " to join a domain, and to see who is in it."];
    return {
      title: "DDS",
      content: [heading({ title: "DDS" }), h("div", { class: "card" }, empty("dds", "DDS is off", advice))],
    };
  }
  /** @type {[string, string][]} */
  const choices = domains.map((it) => [String(it.domain), `Domain ${it.domain}`]);
  const { topics, total_topics: total } = domain;
  const pager = h(
    "nav",
    { class: "pager", "aria-label": "Paging" },
    quiet(`${count(topics.length)} of ${plural(total, "topic")}`),
    step("Previous", offset > 0 && { offset: Math.max(0, offset - PAGE_TOPICS) }),
    step("Next", offset + PAGE_TOPICS < total && { offset: offset + PAGE_TOPICS }),
  );
  const none = search
    ? empty("search", "No topics match")
    : empty("dds", "No topics", "One appears when a participant makes a writer or a reader.");
  const content = [
    heading({
      title: "DDS",
      about: `Domain ${domain.domain}, with ${plural(domain.total_participants, "participant")}`,
      actions: domains.length > 1 && segments("Domain", "domain", String(domain.domain), choices),
    }),
    h(
      "div",
      { class: "card" },
      h("div", { class: "toolbar" }, searchBox("Search topics", search)),
      topics.length > 0 ? map(domain) : none,
      (offset > 0 || total > PAGE_TOPICS) && pager,
    ),
    topics.length > 0 && mismatches(domain, MISMATCHES_SHOWN_MAX),
    participants(domain),
  ];
  return { title: "DDS", content };
}

/** @param {DdsEndpoint} it */
const policies = (it) => [
  [it.reliability, it.durability].join(", ").replaceAll("_", " "),
  it.ownership === "exclusive" && ", exclusive",
  it.deadline_ms !== null && `, deadline ${latency(it.deadline_ms)}`,
  it.filter && [", where ", code(it.filter)],
];

/** @param {DdsDomain} domain @param {DdsTopic} topic @param {"writers" | "readers"} role @param {string} title */
function endpoints(domain, topic, role, title) {
  /** @type {Column<DdsEndpoint>[]} */
  const columns = [
    {
      label: "Participant",
      kind: "lead",
      cell: (it) => [participant(domain, it.participant), isMismatched(topic, it) && badge("Mismatch", "bad")],
    },
    { label: "Type", cell: (it) => code(it.type) },
    { label: "Policies", cell: policies },
    { label: "Partitions", cell: (it) => it.partitions.join(", ") || quiet("Default") },
    { label: "GUID", kind: "minor", cell: (it) => code(it.guid) },
  ];
  const [list, total] = [topic[role], topic[`total_${role}`]];
  const rows =
    list.length > 0 ? table(title, columns, list, (it) => it.guid) : h("p", { class: "quiet padded" }, "It has none.");
  return card(title, rows, total > list.length && quiet(`The oldest ${count(list.length)} of ${count(total)}`));
}

/** @param {Visit} visit */
export async function ddsTopicPage(visit) {
  const name = visit.path[1] ?? "";
  /** @type {DdsMap} */
  const { domains } = await visit.get(api("dds"), { domain: visit.query.domain, topic: name });
  const domain = domains.find((it) => it.topics.length > 0);
  const topic = domain?.topics[0];
  if (!domain || !topic)
    throw new ApiError({ code: "not_found", error: "this topic has no writer and no reader", hint: null });
  const content = [
    heading({ title: name, trail: [["DDS", ["dds"]]], about: [code(topic.type), ` in domain ${domain.domain}`] }),
    h("div", { class: "card" }, map(domain)),
    mismatches(domain, Infinity),
    endpoints(domain, topic, "writers", "Writers"),
    endpoints(domain, topic, "readers", "Readers"),
  ];
  return { title: name, content };
}
