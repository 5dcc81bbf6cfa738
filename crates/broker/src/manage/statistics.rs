//! The `ActiveMQ.Statistics.*` destinations, which answer as ActiveMQ's statistics plugin does.

use trunkline_message::{Address, Body, Envelope, Headers, Message, Properties, Value};

use super::{ConsumerReport, Counts, DestinationReport, Source, percent};
use crate::error::check_limit;
use crate::plan::Planner;
use crate::{Broker, BrokerError};

const PREFIX: &str = "ActiveMQ.Statistics.";
/// As a property or within the name, it asks for an empty reply after the last.
const END_WITH_NULL: &str = "ActiveMQ.Statistics.Destination.List.End.With.Null";
const WITH_FIRST_TIMESTAMP: &str = "ActiveMQ.Statistics.Destination.Include.First.Message.Timestamp";
/// Most replies to one request, which are all made at once.
const REPLIES_MAX: usize = 100_000;

type Fields = Vec<(&'static str, Value)>;

pub(crate) fn is_statistics(address: &Address) -> bool {
    let is_known = |rest: &str| ["Broker", "Destination", "Subscription"].iter().any(|word| rest.starts_with(word));
    address.name.strip_prefix(PREFIX).is_some_and(is_known) && !address.kind.is_temporary()
}

impl Planner<'_> {
    /// Replies to a request that was sent to `asked`. One that has no reply-to is dropped.
    pub(crate) fn answer_statistics(&mut self, asked: &Address, request: &Message) -> Result<(), BrokerError> {
        let (broker, headers) = (self.broker, request.headers()?);
        let Some(reply_to) = &headers.reply_to else { return Ok(()) };
        let question = &asked.name[PREFIX.len()..];
        let mut replies = Vec::new();
        if let Some(rest) = question.strip_prefix("Destination") {
            let rest = rest.strip_prefix('.').unwrap_or(rest);
            let wanted = Address::parse(&rest.replace(END_WITH_NULL, ""), asked.kind);
            let mut reports = broker.destinations(wanted.kind, &wanted.name);
            check_limit("the number of destinations in a request for statistics", reports.len(), REPLIES_MAX)?;
            reports.sort_unstable_by(|left, right| left.name.cmp(&right.name));
            let with_timestamp = headers.properties.get(WITH_FIRST_TIMESTAMP).is_some();
            replies.extend(reports.iter().map(|report| broker.destination_fields(report, with_timestamp)));
            if rest.contains(END_WITH_NULL) || headers.properties.get(END_WITH_NULL).is_some() {
                replies.push(Fields::new());
            }
        } else if question.starts_with("Broker") {
            replies.push(broker.broker_fields());
        } else {
            let consumers = broker.consumers_of_connection(None);
            let consumers = consumers.iter().filter(|consumer| !consumer.address.kind.is_temporary());
            replies.extend(consumers.take(REPLIES_MAX).map(|consumer| broker.consumer_fields(consumer)));
        }
        let correlation_id = headers.correlation_id.clone();
        let headers = Headers { message_type: Some("Advisory".into()), correlation_id, ..Headers::default() };
        // The replies are the broker's messages, so a no-local subscription of the requester gets them.
        let sender = self.sender.take();
        let result = replies.into_iter().try_for_each(|fields| {
            let envelope = Envelope::new(reply_to.clone(), broker.next_serial(), self.turn.now_ms);
            let map = Properties(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect());
            self.send(Message::native(envelope, &headers, &Body::Map(map)))
        });
        self.sender = sender;
        result
    }
}

fn long(number: u64) -> Value {
    Value::Long(i64::try_from(number).unwrap_or(i64::MAX))
}

fn int(number: u64) -> Value {
    Value::Int(i32::try_from(number).unwrap_or(i32::MAX))
}

impl Broker {
    fn name_fields(&self) -> Fields {
        vec![("brokerName", self.name().into()), ("brokerId", self.id().into())]
    }

    fn count_fields(&self, counts: Counts, memory_bytes: u64) -> Fields {
        let limit_bytes = self.memory_limit_bytes() as u64;
        let mut fields = self.name_fields();
        fields.extend([
            ("size", long(counts.depth)),
            ("enqueueCount", long(counts.enqueued)),
            ("dequeueCount", long(counts.dequeued)),
            ("dispatchCount", long(counts.dispatched)),
            ("expiredCount", long(counts.expired)),
            ("inflightCount", long(counts.in_flight)),
            ("consumerCount", long(counts.consumers)),
            ("producerCount", long(counts.producers)),
            ("averageMessageSize", long(counts.enqueued_bytes.checked_div(counts.enqueued).unwrap_or(0))),
            ("memoryUsage", long(memory_bytes)),
            ("memoryLimit", long(limit_bytes)),
            ("memoryPercentUsage", int(percent(memory_bytes, limit_bytes))),
            // These are not measured. Readers fail on a field that is missing, so they are there as zeros.
            ("messagesCached", long(0)),
            ("averageEnqueueTime", Value::Double(0.0)),
            ("minEnqueueTime", Value::Double(0.0)),
            ("maxEnqueueTime", Value::Double(0.0)),
        ]);
        fields
    }

    fn destination_fields(&self, report: &DestinationReport, with_timestamp: bool) -> Fields {
        let counts = Counts { consumers: report.counts.consumers + report.offline_subscriptions, ..report.counts };
        let mut fields = self.count_fields(counts, report.memory_bytes);
        fields.push(("destinationName", report.address.to_string().into()));
        let first_ms = with_timestamp.then(|| self.head_received_ms(&Source::Queue(report.address.clone()))).flatten();
        fields.extend(first_ms.map(|first_ms| ("firstMessageTimestamp", long(first_ms))));
        fields
    }

    fn broker_fields(&self) -> Fields {
        let mut fields = self.count_fields(self.totals_outside_transactions().counts, self.memory_used_bytes() as u64);
        let disk = self.disk_usage();
        let limit_bytes = disk.used_bytes + disk.free_bytes;
        fields.extend([
            ("storeUsage", long(disk.used_bytes)),
            ("storeLimit", long(limit_bytes)),
            ("storePercentUsage", int(percent(disk.used_bytes, limit_bytes))),
            // Spill space is part of the store.
            ("tempUsage", long(0)),
            ("tempLimit", long(limit_bytes)),
            ("tempPercentUsage", int(0)),
            ("dataDirectory", self.host().map_or("", |host| &host.data_directory).into()),
        ]);
        let connectors = self.host().map_or(&[][..], |host| &host.connectors);
        for (name, scheme) in
            [("openwire", "tcp"), ("stomp", "stomp"), ("ssl", "ssl"), ("stomp+ssl", "stomp+ssl"), ("vm", "vm")]
        {
            let uri = connectors.iter().find(|(known, _)| known == scheme).map_or("", |(_, uri)| uri);
            fields.push((name, uri.into()));
        }
        fields
    }

    fn consumer_fields(&self, consumer: &ConsumerReport) -> Fields {
        let text = |text: Option<&String>| text.map_or(Value::Null, |text| text.as_str().into());
        let connection = consumer.connection.as_ref();
        let mut fields = self.name_fields();
        fields.extend([
            ("destinationName", Value::from(&*consumer.address.name)),
            ("clientId", text(connection.and_then(|connection| connection.client_id.as_ref()))),
            ("connectionId", text(connection.map(|connection| &connection.connection_id))),
            ("sessionId", Value::Long(consumer.label.rsplit(':').nth(1).and_then(|id| id.parse().ok()).unwrap_or(-1))),
            ("selector", text(consumer.selector.as_ref())),
            ("enqueueCounter", long(consumer.delivered)),
            ("dispatchedCounter", long(consumer.delivered)),
            ("dequeueCounter", long(consumer.delivered.saturating_sub(consumer.unacknowledged))),
            ("dispatchedQueueSize", long(consumer.unacknowledged)),
            ("prefetchSize", int(consumer.prefetch.into())),
            ("maximumPendingMessageLimit", int(0)),
            ("exclusive", Value::Bool(consumer.exclusive)),
            ("retroactive", Value::Bool(consumer.retroactive)),
            ("slowConsumer", Value::Bool(consumer.prefetch > 0 && consumer.credit == 0)),
        ]);
        fields
    }
}
