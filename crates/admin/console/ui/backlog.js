// What a queue's page and a subscription's page share: the counts, the diagnosis, the consumers and the messages.

import { jobButtons } from "../actions/jobs.js";
import { ApiError } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, count, duration } from "../core/format.js";
import { isViewer, now } from "../core/session.js";
import { redraw } from "../core/visit.js";
import { browser, loadMessages, PREVIEW, stateBadge } from "./browser.js";
import { consumers } from "./consumers.js";
import { addressLink, card, empty, link, quiet, tiles, when } from "./parts.js";
import { why } from "./why.js";

/** @param {Counts} counts */
export function lossNote({ expired, rejected, dropped }) {
  const losses = Object.entries({ expired, rejected, dropped }).filter(([, number]) => number > 0);
  return losses.map(([how, number]) => `${count(number)} ${how}`).join(", ") || "since the start";
}

/** Why it was dead-lettered. @param {Message} message */
const causeOf = (message) =>
  String(message.properties.dlqDeliveryFailureCause?.value ?? "").replace("java.lang.Throwable: ", "");

/** @param {Set<string>} ticked @param {string[]} ids @param {string} label */
function tickBox(ticked, ids, label) {
  const checked = ids.every((id) => ticked.has(id));
  const onchange = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    for (const id of ids) target.checked ? ticked.add(id) : ticked.delete(id);
    redraw();
  };
  return h("input", { type: "checkbox", "aria-label": label, checked, onchange });
}

/** @param {Visit} visit @param {Holder} holder */
async function messages(visit, holder) {
  if (!holder.rights.includes("read")) {
    return card("Messages", h("p", { class: "quiet padded" }, "You do not have the right to read these messages."));
  }
  /** @type {Set<string>} */
  const ticked = visit.state("ticked", new Set());
  const page = await loadMessages(visit, holder.resource.at("messages"), ticked.size > 0);
  const items = page instanceof ApiError ? [] : page.items;
  const ids = items.map((message) => message.id);
  // Nothing is acted on that is out of sight.
  for (const id of ticked) if (!ids.includes(id)) ticked.delete(id);
  const chosen = items.filter((message) => ticked.has(message.id));
  const hasOrigins = items.some((message) => message.original_destination);
  const hasCauses = items.some(causeOf);
  /** @type {(Column<Message> | false)[]} */
  const columns = [
    {
      label: tickBox(ticked, ids, "Select all on this page"),
      kind: "tick",
      cell: (it) => tickBox(ticked, [it.id], `Select ${it.id}`),
    },
    { label: "Id", kind: "id", cell: (it) => link(it.id, [...holder.path, "messages", it.id], { cursor: it.cursor }) },
    PREVIEW,
    hasOrigins && {
      label: "Came from",
      kind: "address minor",
      cell: (it) => it.original_destination && addressLink(it.original_destination),
    },
    hasCauses && { label: "Cause", kind: "preview minor", cell: causeOf },
    { label: "State", cell: stateBadge },
    !hasCauses && { label: "Size", kind: "number minor", cell: (it) => bytes(it.size_bytes) },
    { label: "Received", kind: "number minor", cell: (it) => when(it.received_ms) },
  ];
  const { selector } = visit.query;
  const scope = chosen.length > 0 ? `${count(chosen.length)} selected` : selector ? "All that match" : "All messages";
  const choice = { messages: chosen, selector, hasOrigins, ended: () => ticked.clear() };
  return card(
    "Messages",
    browser(visit, page, columns, empty("queue", "No messages", "Those that wait or are in flight show here.")),
    items.length > 0 && h("div", { class: "actions scope" }, quiet(scope), jobButtons(holder, choice)),
  );
}

/** @param {Visit} visit @param {Holder} holder @param {Counts & Backlog} state */
export async function backlog(visit, holder, state) {
  const mayAsk = isViewer() || holder.rights.includes("read");
  const [diagnosis, browsed] = await Promise.all([
    mayAsk && visit.get(holder.resource.at("why")),
    messages(visit, holder),
  ]);
  return [
    tiles([
      ["Depth", count(state.depth), bytes(state.bytes)],
      ["In flight", count(state.in_flight), "not yet acknowledged"],
      ["First in line", state.head_received_ms ? duration(now() - state.head_received_ms) : "–", "since it arrived"],
      ["Consumers", count(state.consumers), state.producers > 0 && `producers: ${count(state.producers)}`],
      ["Enqueued", count(state.enqueued), "since the start"],
      ["Dequeued", count(state.dequeued), lossNote(state)],
    ]),
    diagnosis && why(diagnosis, holder.isDeadLetterQueue),
    state.consumer_list.length > 0 && consumers(state.consumer_list, "Client"),
    browsed,
  ];
}
