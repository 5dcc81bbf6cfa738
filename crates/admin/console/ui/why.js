// "Why is this stuck?"

import { h } from "../core/dom.js";
import { isViewer } from "../core/session.js";
import { card, link, notice } from "./parts.js";

/** @type {Record<string, string>} */
const CAUSES = {
  paused: "Paused",
  no_consumer: "No consumer",
  no_matching_selector: "No selector matches",
  exclusive_consumer: "Held for an exclusive consumer",
  group_owned: "Held for a group's owner",
  prefetch_full: "Prefetch is full",
  slow_connection: "Slow connection",
  held_unacknowledged: "Not yet acknowledged",
  open_transaction: "In an open transaction",
  prepared_branch: "In a prepared XA branch",
  scheduled: "Scheduled for later",
  blocked_by_limit: "At a limit",
  set_aside: "Set aside",
};

/** @param {Finding} finding @param {boolean} isDeadLetterQueue */
function explain({ code, text, connection, transaction }, isDeadLetterQueue) {
  if (code === "no_consumer" && isDeadLetterQueue) {
    return notice(
      "info",
      "Dead letters wait for you",
      "Put right what made them fail, and then send them back or delete them.",
    );
  }
  const links = [
    connection !== null && isViewer() && link("Show the connection", ["connections", connection]),
    transaction && isViewer() && link("Show the transaction", ["transactions"], { search: transaction }),
    code === "scheduled" && link("Show the schedules", ["schedules"]),
  ];
  return notice(code === "scheduled" ? "info" : "warn", CAUSES[code] ?? code, [
    text,
    links.map((it) => it && [" ", it]),
  ]);
}

/** @param {Diagnosis} diagnosis */
export function why({ summary, findings }, isDeadLetterQueue = false) {
  const notices = findings.map((finding) => explain(finding, isDeadLetterQueue));
  return card(
    "Why is this stuck?",
    h("div", { class: "findings" }, notices.length > 0 ? notices : notice("good", summary)),
  );
}
