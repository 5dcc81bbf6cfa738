// The broker at a glance.

import { reloadConfiguration } from "../actions/manage.js";
import { api } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, count, duration, latency, plural, rate, short } from "../core/format.js";
import { isOperator, now, session } from "../core/session.js";
import { chart } from "../ui/chart.js";
import { button, card, code, empty, facts, heading, link, notice, segments, tiles } from "../ui/parts.js";
import { counted, table } from "../ui/table.js";
import { destinationName } from "./destinations.js";

const HISTORY_MS = 30 * 60_000;
const SPAN_LEAST_MS = 30_000;
/** Each of these lists visits every queue, so they are asked for less often. */
const SURVEY_BEATS = 5;

/** Asks only for the samples that are new. @param {Visit} visit */
function loadHistory(visit) {
  const known = visit.state("history", { samples: /** @type {Sample[]} */ ([]) });
  return visit.keep("history", 1, async (signal) => {
    const old = known.samples;
    const { samples } = await api("history").get({ since_ms: old.at(-1)?.time_ms }, signal);
    known.samples = [...old.filter((sample) => sample.time_ms > now() - HISTORY_MS), ...samples];
    return known.samples;
  });
}

/** @param {Visit} visit @param {Status} status */
async function concerns(visit, { totals, disk_full }) {
  /** @type {[only: string, tone: Tone, what: string][]} */
  const kinds = [
    ["full", "bad", "at a limit"],
    ["-empty,-consumed,-dead_letter_queue", "warn", "with messages and no consumer"],
    ["paused", "warn", "paused"],
  ];
  const queues = kinds.map(async ([only, tone, what]) => {
    /** @type {Listing<Destination>} */
    const { items, total } = await visit.get(api("queues"), { only, sort: "-depth", limit: 3 }, SURVEY_BEATS);
    const names = items.map((queue) => queue.name).join(", ") + (total > items.length ? ", …" : "");
    return total > 0 && notice(tone, link(`${plural(total, "queue")} ${what}`, ["queues"], { only }), names);
  });
  const found = [
    disk_full && notice("bad", "The disk is full", "Persistent messages are refused until there is room."),
    ...(await Promise.all(queues)),
    totals.dead_letters > 0 &&
      notice("warn", link(plural(totals.dead_letters, "dead letter"), ["queues"], { only: "dead_letter_queue" })),
    totals.prepared_branches > 0 &&
      notice(
        "warn",
        link(`${plural(totals.prepared_branches, "XA transaction")} prepared and not yet decided`, ["transactions"], {
          only: "prepared",
        }),
      ),
  ].filter(Boolean);
  const calm = empty("good", "All is well", "No queue is full, paused or without a consumer for its messages.");
  return card("Needs attention", found.length > 0 ? h("div", { class: "findings" }, found) : calm);
}

/** @param {Visit} visit */
async function deepest(visit) {
  /** @type {Listing<Destination>} */
  const { items } = await visit.get(api("queues"), { only: "-empty", sort: "-depth", limit: 5 });
  /** @type {Column<Destination>[]} */
  const columns = [destinationName("queues"), counted("Consumers", "consumers"), counted("Depth", "depth")];
  const none = empty("queue", "No messages are waiting");
  return card(
    "Deepest queues",
    items.length > 0 ? table("Deepest queues", columns, items, (it) => it.name) : none,
    link("All queues", ["queues"]),
  );
}

/** @param {Visit} visit @param {Sample[]} history @param {number} minutes */
function charts(visit, history, minutes) {
  const toMs = history.at(-1)?.time_ms ?? now();
  const samples = history.filter((sample) => sample.time_ms >= toMs - minutes * 60_000);
  const fromMs = Math.min(samples[0]?.time_ms ?? toMs, toMs - SPAN_LEAST_MS);
  const timeline = { samples, fromMs, toMs, pointer: visit.state("pointer", { share: null }) };
  const times = { value: latency, axis: latency, leastTop: 2 };
  return [
    chart(
      "Messages a second",
      timeline,
      [
        ["In", "enqueued_per_second"],
        ["Out", "dequeued_per_second"],
      ],
      { value: rate, axis: short, leastTop: 2 },
    ),
    chart(
      "Depth",
      timeline,
      [
        ["All", "depth"],
        ["In flight", "in_flight"],
      ],
      { value: count, axis: short, leastTop: 4 },
    ),
    chart(
      "Time to delivery",
      timeline,
      [
        ["p50", "delivery_p50_ms"],
        ["p99", "delivery_p99_ms"],
      ],
      times,
    ),
    chart(
      "Time to sync the disk",
      timeline,
      [
        ["p50", "sync_p50_ms"],
        ["p99", "sync_p99_ms"],
      ],
      times,
    ),
  ];
}

/** @param {Visit} visit */
export async function overviewPage(visit) {
  /** @type {Status} */
  const status = session.status ?? (await visit.get(api("status")));
  const [history, attention, queues] = await Promise.all([loadHistory(visit), concerns(visit, status), deepest(visit)]);
  const { totals, disk } = status;
  const { minutes = "" } = visit.query;
  const content = [
    heading({
      title: "Overview",
      about: `Version ${status.version}, up for ${duration(status.now_ms - status.started_ms)}`,
      actions: segments("Period", "minutes", minutes, [
        ["", "5 min"],
        ["15", "15 min"],
        ["30", "30 min"],
      ]),
    }),
    tiles([
      ["In", rate(history.at(-1)?.enqueued_per_second ?? 0), "messages a second"],
      ["Out", rate(history.at(-1)?.dequeued_per_second ?? 0), "messages a second"],
      ["Depth", count(totals.depth), `${count(totals.in_flight)} in flight`],
      ["Connections", count(totals.connections), plural(totals.consumers, "consumer")],
      ["Message memory", bytes(status.memory_used_bytes), `of ${bytes(status.memory_limit_bytes)}`],
      ["Disk", bytes(disk.used_bytes), `${bytes(disk.free_bytes)} free`],
    ]),
    h("div", { class: "pairs" }, charts(visit, history, Number(minutes) || 5), attention, queues),
    card(
      "Broker",
      facts([
        ["Listeners", h("div", { class: "chips" }, status.listeners.map(code))],
        ["Data directory", code(status.data_directory)],
        [
          "For programs",
          h(
            "div",
            { class: "chips" },
            h("a", { href: "api/v1/openapi.json" }, "OpenAPI description"),
            h("a", { href: "metrics" }, "Prometheus metrics"),
          ),
        ],
      ]),
      isOperator() && button("Reload the configuration", reloadConfiguration, { icon: "refresh" }),
    ),
  ];
  return { title: "Overview", content };
}
