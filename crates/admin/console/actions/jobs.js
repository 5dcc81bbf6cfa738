// Purging, deleting, moving, copying and sending back: the question, and then the job's progress.

import { ApiError, one } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, plural } from "../core/format.js";
import { patch } from "../core/patch.js";
import { refresh } from "../core/visit.js";
import { announce, ask, attempt, checkbox, field, input, openDialog } from "../ui/dialog.js";
import { button, named, notice, problem } from "../ui/parts.js";

/** A job that ends within this time needs no progress bar. */
const WAIT_MS = 300;

/** @type {Record<JobAction, {verb: string, doing: string, done: string}>} */
export const WORDS = {
  purge: { verb: "Purge", doing: "Purging", done: "Purged" },
  delete: { verb: "Delete", doing: "Deleting", done: "Deleted" },
  move: { verb: "Move", doing: "Moving", done: "Moved" },
  copy: { verb: "Copy", doing: "Copying", done: "Copied" },
  redrive: { verb: "Send back", doing: "Sending back", done: "Sent back" },
};

/**
 * The given messages; without any, those that match the selector; without that, all.
 * @typedef {{messages: Message[], selector?: string, hasOrigins: boolean, ended: (job: Job) => void}} Choice
 */

/** @param {Job} job */
export const outcome = (job) => `${WORDS[job.action].done} ${plural(job.affected, "message")}`;

/** @param {Job} job */
export const leftovers = (job) =>
  [
    job.skipped_in_flight > 0 && `Left ${count(job.skipped_in_flight)} that a consumer or a transaction holds.`,
    job.skipped_no_origin > 0 && `Left ${count(job.skipped_no_origin)} with nowhere to go back to.`,
  ]
    .filter(Boolean)
    .join(" ");

/** @param {Job} job */
export const progressBar = (job) =>
  h("progress", { max: job.total || 1, value: job.scanned, "aria-label": "Progress" });

/** @param {Job} job */
export const stopButton = (job) => button("Stop", () => attempt(one("job", job.id).change("DELETE")));

/** @param {Job} job @param {Choice["ended"]} [ended] */
async function follow(job, ended) {
  const wentWell = () => job.state === "done" && !leftovers(job);
  if (wentWell()) {
    ended?.(job);
    return announce(outcome(job));
  }
  const content = h("div", { class: "stack" });
  const dialog = openDialog(`${WORDS[job.action].doing} messages`, content);
  const show = (/** @type {Child} */ state) => {
    const isRunning = job.state === "running";
    const close = button(isRunning ? "Run in the background" : "Close", () => dialog.close(), { key: "close" });
    patch(content, [state, h("div", { class: "actions" }, isRunning && stopButton(job), close)]);
    if (dialog.open && !content.contains(document.activeElement))
      [...content.querySelectorAll("button")].at(-1)?.focus();
  };
  try {
    while (job.state === "running") {
      show([progressBar(job), h("p", {}, `${count(job.scanned)} of ${count(job.total)} looked at. ${outcome(job)}.`)]);
      job = await one("job", job.id).get({ wait_ms: WAIT_MS });
    }
  } catch (error) {
    job.state = "failed";
    return dialog.open ? show(problem(error)) : attempt(Promise.reject(error));
  }
  ended?.(job);
  refresh();
  const summary = job.state === "cancelled" ? `Stopped. ${outcome(job)}` : outcome(job);
  if (wentWell() || !dialog.open) {
    dialog.close();
    return job.failure ? attempt(Promise.reject(new ApiError(job.failure))) : announce(`${summary}. ${leftovers(job)}`);
  }
  show([
    job.failure && problem(new ApiError(job.failure)),
    h("div", { role: "status" }, notice("warn", summary, leftovers(job))),
  ]);
}

/** @param {Holder} holder @param {Exclude<JobAction, "purge">} action @param {Choice} choice */
function askToStart(holder, action, { messages, selector, ended }) {
  const isPicked = messages.length > 0;
  const matching = selector ? ["the messages that match ", h("code", {}, selector)] : "all messages";
  const what = [isPicked ? plural(messages.length, "message") : matching, " in ", named(holder.name)];
  const effects = {
    delete: ["This deletes ", what, ". It cannot be undone."],
    move: ["This moves ", what, ". Each keeps its id."],
    copy: ["This copies ", what, "."],
    redrive: ["This sends ", what, " back to where each came from."],
  };
  const hasTarget = action === "move" || action === "copy";
  // Starting at the first of them saves reading all that lies before it.
  const which = isPicked
    ? { ids: messages.map((it) => it.id), cursor: messages[0]?.cursor, limit: messages.length }
    : { selector };
  ask({
    title: action === "redrive" ? "Send messages back" : `${WORDS[action].verb} messages`,
    content: [
      h("p", {}, effects[action]),
      hasTarget && field("To", input("to", { required: true }), "A queue's name, or topic://NAME."),
      !isPicked && field("At most", input("limit", { type: "number", min: 1, placeholder: "No limit" })),
      action === "delete" && checkbox("in_flight", "Also those that a consumer has not yet acknowledged"),
    ],
    confirm: WORDS[action].verb,
    isDestructive: action === "delete",
    act: (values) =>
      holder.resource.at(action).change("POST", {
        to: hasTarget ? values("to").trim() : undefined,
        limit: Number(values("limit")) || undefined,
        in_flight: values("in_flight") ? true : undefined,
        wait_ms: WAIT_MS,
        ...which,
      }),
    done: (job) => follow(job, ended),
  });
}

/** @param {Holder} holder @param {Choice} choice */
export function jobButtons(holder, choice) {
  const start = (/** @type {Exclude<JobAction, "purge">} */ action) => () => askToStart(holder, action, choice);
  const isNarrowed = choice.messages.length > 0 || Boolean(choice.selector);
  return [
    holder.isQueue && choice.hasOrigins && button("Send back", start("redrive"), { icon: "redrive" }),
    button("Move", start("move")),
    button("Copy", start("copy")),
    holder.rights.includes("admin") && isNarrowed && button("Delete", start("delete"), { kind: "danger" }),
  ];
}

/** @param {Holder} holder @param {number} depth */
export function purge(holder, depth) {
  ask({
    title: "Purge all messages",
    content: h(
      "p",
      {},
      "This deletes every message in ",
      named(holder.name),
      `, now ${count(depth)}, and those in flight too. It cannot be undone.`,
    ),
    confirm: "Purge",
    isDestructive: true,
    act: () => holder.resource.at("purge").change("POST", { wait_ms: WAIT_MS }),
    done: (job) => follow(job),
  });
}
