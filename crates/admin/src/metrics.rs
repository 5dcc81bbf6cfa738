//! `/metrics`, in Prometheus's text format. Everything is read when it is scraped.

use std::fmt::{Display, Write};

use axum::http::header;
use axum::response::{IntoResponse, Response};
use trunkline_access::Role;
use trunkline_broker::manage::{Counts, DestinationReport, Source};
use trunkline_message::AddressKind;
use trunkline_store::Histogram;

use crate::{ApiError, Call, Duty, now_ms};

/// Destinations, and durable subscriptions, that get series of their own: the deepest.
const LABELLED_MAX: usize = 10_000;
/// One with a longer name is left out.
const LABEL_BYTES_MAX: usize = 512;
/// The deepest queues whose first message is read for its age.
const AGES_MAX: usize = 1000;

/// A name's ending, its help, and its value. A name that ends in `_total` is a counter.
type Series<T> = (&'static str, &'static str, fn(&T) -> u64);

const COUNTS: [Series<Counts>; 11] = [
    ("depth", "Messages that wait or are in flight", |counts| counts.depth),
    ("depth_bytes", "The size of those messages", |counts| counts.bytes),
    ("in_flight", "Messages delivered and not yet acknowledged", |counts| counts.in_flight),
    ("consumers", "Consumers", |counts| counts.consumers),
    ("producers", "Producers", |counts| counts.producers),
    ("enqueued_total", "Messages that came in", |counts| counts.enqueued),
    ("dispatched_total", "Deliveries, repeated ones included", |counts| counts.dispatched),
    ("dequeued_total", "Messages that left in any way", |counts| counts.dequeued),
    ("expired_total", "Messages that expired", |counts| counts.expired),
    ("rejected_total", "Messages that a consumer gave up on", |counts| counts.rejected),
    ("dropped_total", "Messages that a limit or policy displaced", |counts| counts.dropped),
];

const STATES: [Series<DestinationReport>; 3] = [
    ("paused", "1 while deliveries are paused", |report| report.paused.into()),
    ("full", "1 while it is at a limit", |report| report.full.into()),
    ("blocked_producers", "Connections that wait for room", |report| report.blocked_producers),
];

pub(crate) async fn serve(call: Call) -> Result<Response, ApiError> {
    call.require_role(Role::Viewer)?;
    let text = call.look(|call| Ok(render(call))).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

fn render(call: &Call) -> String {
    let (is_active, mut out) = (matches!(call.admin.parts.duty, Duty::Active { .. }), Exposition::default());
    out.family("active", "1 on the node that accepts clients, and 0 on a standby", [("", u8::from(is_active))]);
    (call.admin.parts.node_metrics)(&mut out);
    if !is_active {
        return out.0;
    }
    let broker = call.broker();
    let (totals, disk) = (broker.totals(), broker.disk_usage());
    let info = labels(&[("version", env!("CARGO_PKG_VERSION")), ("name", broker.name())]);
    out.family("info", "The version and the broker's name", [(info.as_str(), 1)]);
    COUNTS.iter().for_each(|(name, help, value)| out.family(name, help, [("", value(&totals.counts))]));
    for (name, help, value) in [
        ("start_time_seconds", "When the broker started", call.admin.started_ms / 1000),
        ("enqueued_bytes_total", "The size of the messages that came in", totals.counts.enqueued_bytes),
        ("connections", "Open connections", totals.connections),
        ("connections_opened_total", "Connections accepted", totals.connections_opened),
        ("queues", "Queues", totals.queues),
        ("topics", "Topics", totals.topics),
        ("durable_subscriptions", "Durable subscriptions", totals.durable_subscriptions),
        ("scheduled", "Messages that wait for their time", totals.scheduled),
        ("dead_letters", "Messages in dead-letter queues", totals.dead_letters),
        ("prepared_branches", "XA branches that wait for a decision", totals.prepared_branches),
        ("memory_used_bytes", "Memory that queued messages take", broker.memory_used_bytes() as u64),
        ("memory_limit_bytes", "Memory that queued messages may take", broker.memory_limit_bytes() as u64),
        ("disk_used_bytes", "The size of the data directory", disk.used_bytes),
        ("disk_free_bytes", "Free space on its file system", disk.free_bytes),
        ("disk_full", "1 while persistent messages are refused for lack of space", broker.is_disk_full().into()),
    ] {
        out.family(name, help, [("", value)]);
    }
    out.histogram("delivery_seconds", "From arrival to first delivery, sampled", broker.delivery_times(), 1000);
    out.histogram("sync_seconds", "To write a batch and sync it", call.admin.sync_times(), 0);
    if let Duty::Active { more_metrics, .. } = &call.admin.parts.duty {
        more_metrics.iter().for_each(|add| add(&mut out));
    }
    let omitted = add_destinations(call, &mut out) + add_subscriptions(call, &mut out);
    out.family("series_omitted", "Destinations and subscriptions left out of these metrics", [("", omitted)]);
    out.0
}

/// Keeps the deepest, and returns how many it has left out.
fn bound<T>(items: &mut Vec<(String, T)>, depth: impl Fn(&T) -> u64) -> usize {
    let count = items.len();
    items.retain(|(labels, _)| labels.len() <= LABEL_BYTES_MAX);
    items.sort_unstable_by(|left, right| depth(&right.1).cmp(&depth(&left.1)).then_with(|| left.0.cmp(&right.0)));
    items.truncate(LABELLED_MAX);
    count - items.len()
}

fn add_destinations(call: &Call, out: &mut Exposition) -> usize {
    let mut all = Vec::new();
    for (kind, word) in [(AddressKind::Queue, "queue"), (AddressKind::Topic, "topic")] {
        let reports = call.broker().destinations(kind, ">").into_iter();
        all.extend(reports.map(|report| (labels(&[("kind", word), ("destination", &report.name)]), report)));
    }
    let omitted = bound(&mut all, |report| report.counts.depth);
    for (name, help, value) in COUNTS {
        out.family(&format!("destination_{name}"), help, all.iter().map(|(labels, it)| (&**labels, value(&it.counts))));
    }
    for (name, help, value) in STATES {
        out.family(&format!("destination_{name}"), help, all.iter().map(|(labels, it)| (&**labels, value(it))));
    }
    let age = |report: &DestinationReport| {
        let received_ms = call.broker().head_received_ms(&Source::Queue(report.address.clone()))?;
        Some(now_ms().saturating_sub(received_ms) as f64 / 1000.0)
    };
    let deepest = all.iter().take(AGES_MAX).filter(|(_, report)| report.counts.depth > 0);
    let ages = deepest.filter_map(|(labels, report)| Some((&**labels, age(report)?)));
    out.family("destination_head_age_seconds", "The age of a queue's first message", ages);
    omitted
}

fn add_subscriptions(call: &Call, out: &mut Exposition) -> usize {
    let mut all = Vec::new();
    for report in call.broker().subscriptions(None).into_iter().filter(|report| report.durable) {
        let (client_id, name) = (report.client_id.unwrap_or_default(), report.name.unwrap_or_default());
        all.push((
            labels(&[("client_id", &client_id), ("subscription", &name), ("topic", &report.topic)]),
            report.counts,
        ));
    }
    let omitted = bound(&mut all, |counts| counts.depth);
    for (name, help, value) in
        COUNTS.iter().filter(|(name, ..)| ["depth", "consumers", "dequeued_total"].contains(name))
    {
        out.family(
            &format!("subscription_{name}"),
            help,
            all.iter().map(|(labels, counts)| (&**labels, value(counts))),
        );
    }
    omitted
}

pub fn labels(pairs: &[(&str, &str)]) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let pairs: Vec<_> = pairs.iter().map(|(name, value)| format!("{name}=\"{}\"", escape(value))).collect();
    format!("{{{}}}", pairs.join(","))
}

#[derive(Default)]
pub struct Exposition(String);

impl Exposition {
    fn line(&mut self, text: std::fmt::Arguments<'_>) {
        writeln!(self.0, "{text}").expect("a String takes every write");
    }

    fn heading(&mut self, name: &str, help: &str, kind: &str) {
        self.line(format_args!("# HELP trunkline_{name} {help}.\n# TYPE trunkline_{name} {kind}"));
    }

    /// A name that ends in `_total` is a counter.
    pub fn family<'a>(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (&'a str, impl Display)>) {
        self.heading(name, help, if name.ends_with("_total") { "counter" } else { "gauge" });
        samples.into_iter().for_each(|(labels, value)| self.line(format_args!("trunkline_{name}{labels} {value}")));
    }

    /// Bounds below `resolution_us` are left out.
    fn histogram(&mut self, name: &str, help: &str, histogram: &Histogram, resolution_us: u64) {
        self.heading(name, help, "histogram");
        let mut count = 0;
        for (at, in_bucket) in histogram.counts().into_iter().enumerate() {
            count += in_bucket;
            let bound = match Histogram::BOUNDS_US.get(at) {
                Some(bound_us) if *bound_us < resolution_us => continue,
                Some(bound_us) => (*bound_us as f64 / 1e6).to_string(),
                None => "+Inf".to_owned(),
            };
            self.line(format_args!("trunkline_{name}_bucket{{le=\"{bound}\"}} {count}"));
        }
        self.line(format_args!("trunkline_{name}_sum {}", histogram.sum_us() as f64 / 1e6));
        self.line(format_args!("trunkline_{name}_count {count}"));
    }
}
