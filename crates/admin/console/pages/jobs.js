// Purges, moves and the like, running and recent.

import { leftovers, outcome, progressBar, stopButton, WORDS } from "../actions/jobs.js";
import { api } from "../core/api.js";
import { h } from "../core/dom.js";
import { capital, sentence } from "../core/format.js";
import { addressLink, badge, empty, heading, quiet, when } from "../ui/parts.js";
import { listing } from "../ui/table.js";

/** @type {Record<Job["state"], Tone>} */
const TONES = { running: "info", done: "good", failed: "bad", cancelled: "plain" };

/** @param {Job} job */
const result = (job) => [
  job.state === "running" && progressBar(job),
  outcome(job),
  h("div", { class: "quiet" }, job.failure && `${sentence(job.failure.error)} `, leftovers(job)),
];

/** @param {Visit} visit */
export async function jobsPage(visit) {
  /** @type {Column<Job>[]} */
  const columns = [
    {
      label: "Job",
      sort: "action",
      kind: "word",
      cell: (it) => [WORDS[it.action].verb, badge(capital(it.state), TONES[it.state])],
    },
    { label: "From", sort: "source", cell: (it) => addressLink(it.source) },
    { label: "To", kind: "minor", cell: (it) => (it.to ? addressLink(it.to) : quiet("–")) },
    { label: "Outcome", cell: result },
    { label: "User", kind: "minor", cell: (it) => it.user || quiet("–") },
    { label: "Started", sort: "-id", kind: "number minor", cell: (it) => when(it.started_ms) },
    { label: "Actions", kind: "buttons", cell: (it) => it.state === "running" && stopButton(it) },
  ];
  const list = await listing(visit, {
    resource: api("jobs"),
    noun: "jobs",
    sort: "-id",
    filters: [
      ["", "All"],
      ["running", "Running"],
    ],
    columns,
    key: (it) => it.id,
    whenEmpty: empty(
      "job",
      "No jobs since the broker started",
      "Purges, moves, copies and deletions of messages show here.",
    ),
  });
  return { title: "Jobs", content: [heading({ title: "Jobs" }), list] };
}
