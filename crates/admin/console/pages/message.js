// One message, in a queue, a subscription or the schedules.

import { jobButtons } from "../actions/jobs.js";
import { api, hasCode, one } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, dateTime } from "../core/format.js";
import { currentRoute, go, href } from "../core/route.js";
import { isOperator } from "../core/session.js";
import { asHex, asJson, bytesOf, HEX_BYTES_MAX, isJson } from "../ui/body.js";
import { stateBadge } from "../ui/browser.js";
import { attempt } from "../ui/dialog.js";
import { addressLink, button, card, facts, heading, notice, quiet, segments, when } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { why } from "../ui/why.js";
import { loadQueue } from "./destination.js";
import { cancelButton } from "./schedules.js";
import { loadSubscription } from "./subscriptions.js";

/** @param {number | null} ms */
const moment = (ms) => ms !== null && [dateTime(ms), " ", quiet(when(ms))];

/** @param {Message} it */
const headers = (it) =>
  facts([
    ["Destination", addressLink(it.destination)],
    ["Came from", it.original_destination && addressLink(it.original_destination)],
    ["Due", moment(it.due_ms)],
    ["Sent", moment(it.timestamp_ms)],
    ["Received", moment(it.received_ms)],
    ["Expires", moment(it.expires_ms) || "Never"],
    ["Persistent", it.persistent ? "Yes" : "No"],
    ["Priority", it.priority],
    ["Deliveries", it.deliveries],
    ["Correlation id", it.correlation_id],
    ["Reply to", it.reply_to && addressLink(it.reply_to)],
    ["Type", it.type],
    ["User", it.user_id],
    ["Group", it.group_id],
    ["Group sequence", it.group_id && it.group_sequence],
    ["Stored size", bytes(it.size_bytes)],
  ]);

/** @param {Message} message */
function properties(message) {
  const rows = Object.entries(message.properties).map(([name, typed]) => ({ name, ...typed }));
  /** @type {Column<typeof rows[number]>[]} */
  const columns = [
    { label: "Name", cell: (it) => it.name },
    { label: "Type", kind: "word", cell: (it) => quiet(it.type) },
    {
      label: "Value",
      kind: "value",
      cell: (it) => h("code", {}, typeof it.value === "string" ? it.value : JSON.stringify(it.value)),
    },
  ];
  return rows.length > 0
    ? table("Properties", columns, rows, (it) => it.name)
    : h("p", { class: "quiet padded" }, "It has none.");
}

/** @param {Resource} resource @param {Message} message */
async function download(resource, { id, cursor, body }) {
  /** @type {Message} */
  const whole = body.truncated ? await resource.get({ cursor, body_bytes: body.size_bytes }) : { body };
  const url = URL.createObjectURL(new Blob([bytesOf(whole.body)], { type: "application/octet-stream" }));
  h("a", { href: url, download: `${id.replace(/[^\w-]/g, "_")}.${body.base64 === null ? "txt" : "bin"}` }).click();
  URL.revokeObjectURL(url);
}

/** @param {Visit} visit @param {Resource} resource @param {Message} message */
function bodyCard(visit, resource, message) {
  const { body } = message;
  if (body.size_bytes === 0) return card("Body", h("p", { class: "quiet padded" }, "It is empty."));
  /** @type {[string, string][]} */
  const forms = [["hex", "Hex"]];
  if (body.text !== null) forms.unshift(["text", "Text"]);
  if (isJson(body.text)) forms.unshift(["json", "JSON"]);
  const [form = "hex"] = forms.find(([name]) => name === visit.query.as) ?? forms[0] ?? [];
  const shown = form === "hex" ? asHex(bytesOf(body)) : form === "json" ? asJson(body.text ?? "") : body.text;
  const isCut = body.truncated || (form === "hex" && body.size_bytes > HEX_BYTES_MAX);
  return card(
    "Body",
    [
      h("pre", { class: `body ${form}`, tabindex: 0, role: "group", "aria-label": "Content" }, shown),
      isCut && h("p", { class: "quiet padded" }, "Only the start is shown. Download it to get all."),
    ],
    h(
      "div",
      { class: "actions" },
      quiet(`${body.type}, ${bytes(body.size_bytes)}`),
      segments("Show as", "as", form, forms),
      button("Download", () => attempt(download(resource, message)), { icon: "download" }),
    ),
  );
}

/** @param {Message} message */
const unreadableTitle = ({ body }) =>
  body.truncated && !body.base64
    ? "Its body is too large to show"
    : "It cannot be decoded, so its stored bytes are shown";

/** @param {Visit} visit @param {Resource} resource @param {Message} message */
const details = (visit, resource, message) => [
  message.unreadable && notice("bad", unreadableTitle(message), message.unreadable),
  bodyCard(visit, resource, message),
  h("div", { class: "pairs" }, card("Headers", headers(message)), card("Properties", properties(message))),
];

/** @param {unknown} error */
function noneIfMissing(error) {
  if (hasCode(error, "not_found")) return null;
  throw error;
}

/** @param {Visit} visit */
export async function messagePage(visit) {
  const { holder } = await (visit.path[0] === "queues" ? loadQueue(visit) : loadSubscription(visit));
  const id = visit.path[3] ?? "";
  const resource = holder.resource.at("messages/-", { message: id });
  /** @type {[string, string[]][]} */
  const trail = [
    [holder.isQueue ? "Queues" : "Subscriptions", holder.path.slice(0, 1)],
    [holder.name, holder.path],
  ];
  // It is read once, so that it stays on show after it has been consumed. Its state and diagnosis go on.
  /** @type {Message | null} */
  const message = await visit.get(resource, { cursor: visit.query.cursor }, Infinity).catch(noneIfMissing);
  if (!message) {
    // It may still be scheduled, or in a transaction.
    return {
      title: id,
      content: [heading({ title: id, trail }), why(await visit.get(resource.at("why"), {}, Infinity))],
    };
  }
  const { cursor } = message;
  const seen = visit.state("seen", { isGone: false });
  /** @type {[Message, Diagnosis] | null} */
  const live = seen.isGone
    ? null
    : await Promise.all([
        visit.get(resource, { cursor, body_bytes: 0 }),
        visit.get(resource.at("why"), { cursor }),
      ]).catch(noneIfMissing);
  // Looking for what has gone reads the rest of the queue.
  seen.isGone = !live;
  const ended = (/** @type {Job} */ job) => {
    const isStillHere = href(currentRoute().path) === href(visit.path);
    if (job.action !== "copy" && job.affected > 0 && isStillHere) go(href(holder.path));
  };
  const choice = { messages: [message], hasOrigins: Boolean(message.original_destination), ended };
  const top = heading({
    title: id,
    trail,
    badges: live && stateBadge(live[0]),
    actions: live && jobButtons(holder, choice),
  });
  const gone = notice("info", "This message has left", "It was consumed, moved or deleted, or it expired.");
  return {
    title: id,
    content: [top, live ? why(live[1], holder.isDeadLetterQueue) : gone, details(visit, resource, message)],
  };
}

/** @param {Visit} visit @param {string} address */
async function mayWrite(visit, address) {
  const [, kind, name = ""] = address.match(/^(queue|topic):\/\/(.*)$/s) ?? [];
  if (isOperator() || (kind !== "queue" && kind !== "topic")) return isOperator();
  /** @type {DestinationDetail | null} */
  const destination = await visit.get(one(kind, name), {}, Infinity).catch(() => null);
  return destination?.rights.includes("write") ?? false;
}

/** @param {Visit} visit */
export async function scheduledPage(visit) {
  const id = visit.path[1] ?? "";
  const resource = api("schedules").at("-", { message: id });
  /** @type {Message} */
  const message = await visit.get(resource, { cursor: visit.query.cursor }, Infinity);
  const actions = (await mayWrite(visit, message.destination)) && cancelButton(message);
  const top = heading({ title: id, trail: [["Schedules", ["schedules"]]], badges: stateBadge(message), actions });
  return { title: id, content: [top, details(visit, resource, message)] };
}
