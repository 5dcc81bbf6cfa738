//! What has reached Trunkline and may not yet have left the old broker.
//!
//! The records are messages in a queue of Trunkline's. Each is committed together with what it tells of, so the two
//! brokers alone say where an interrupted run stood.

use std::time::Duration;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use trunkline_message::Address;
use trunkline_openwire::{
    BodyKind, ConsumerId, DestinationOperation, MessageId, MovedTo, TransactionOperation, WireMessage,
};

use super::link::{Dispatch, Fault, Link, now_ms};

const QUEUE: &str = "Trunkline.Drain";
const VERSION: u32 = 1;
/// A record that has not come by then has gone to another consumer.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// These messages of a queue or subscription are in Trunkline.
    Moved { place: String, ids: Vec<String> },
    /// A job that is being taken from the old scheduler. Its message is the record's attachment.
    Job { id: String, destination: String, due_ms: i64 },
    /// The old scheduler fired a job after it was recorded, and that message is in Trunkline.
    Fired { job: String, message: String },
}

/// A record's body is this as a line of JSON, and then its attachment.
#[derive(Serialize, Deserialize)]
struct Head {
    version: u32,
    source: String,
    record: Record,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

fn head_of(dispatch: &Dispatch) -> Result<Head, Fault> {
    let (line, id) = (split(dispatch).0, &dispatch.id);
    if let Ok(Version { version }) = serde_json::from_slice(line)
        && version > VERSION
    {
        let cause = format!("has version {version}, from a newer Trunkline; finish the drain with that one");
        return Err(Fault::Broken(format!("the record {id} in {QUEUE} {cause}")));
    }
    serde_json::from_slice(line)
        .map_err(|_| Fault::Broken(format!("{id} in {QUEUE} is no record of a drain; move it to another queue")))
}

pub struct Entry {
    pub record: Record,
    /// The address of the old broker, as the run that wrote it had it.
    pub source: String,
    dispatch: Dispatch,
}

impl Entry {
    pub fn key(&self) -> MessageId {
        self.dispatch.id.clone()
    }

    pub fn attachment(&self) -> &[u8] {
        split(&self.dispatch).1
    }
}

fn split(dispatch: &Dispatch) -> (&[u8], &[u8]) {
    let mut parts = dispatch.message().content.unwrap_or_default().splitn(2, |byte| *byte == b'\n');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

/// What takes effect in Trunkline all at once.
#[derive(Default)]
pub struct Change<'a> {
    pub messages: Vec<WireMessage<'a>>,
    /// With their attachments.
    pub records: Vec<(Record, &'a [u8])>,
    pub struck: Vec<MessageId>,
}

pub struct Ledger {
    pub link: Link,
    pub entries: Vec<Entry>,
    pub source: String,
    consumer: ConsumerId,
}

impl Ledger {
    pub fn open(mut link: Link, source: &str) -> Result<Self, Fault> {
        let queue = Address::queue(QUEUE);
        // Before any is consumed, so that a refusal does not count as a delivery.
        let mut fault = None;
        let count = link.browse(&queue, |dispatch| fault = fault.take().or_else(|| head_of(&dispatch).err()))?;
        fault.map_or(Ok(()), Err)?;
        let consumer = link.listen(&queue, false)?;
        let mut ledger = Self { link, entries: Vec::new(), source: source.to_owned(), consumer };
        ledger.read(count).map(|()| ledger)
    }

    pub fn commit(&mut self, change: Change<'_>) -> Result<(), Fault> {
        let Change { messages, records, struck } = change;
        let (count, struck): (_, FxHashSet<_>) = (records.len(), struck.into_iter().collect());
        if messages.is_empty() && records.is_empty() && struck.is_empty() {
            return Ok(());
        }
        self.link.transact(TransactionOperation::CommitOnePhase, |link, transaction| {
            messages.into_iter().try_for_each(|message| link.send(message, Some(transaction)))?;
            for (record, attachment) in records {
                let head = Head { version: VERSION, source: self.source.clone(), record };
                let head = serde_json::to_vec(&head).map_err(|error| Fault::Broken(error.to_string()))?;
                let body = [&head, &b"\n"[..], attachment].concat();
                let message = WireMessage {
                    kind: BodyKind::Bytes,
                    message_id: link.new_message_id(),
                    destination: Some(Address::queue(QUEUE)),
                    persistent: true,
                    timestamp_ms: now_ms(),
                    content: Some(&body),
                    // So that no policy gives it an expiry, or makes it non-persistent.
                    broker_path: MovedTo::Queue.path(),
                    ..WireMessage::default()
                };
                link.send(message, Some(transaction))?;
            }
            let mut ended = self.entries.iter().filter(|entry| struck.contains(&entry.dispatch.id));
            ended.try_for_each(|entry| link.acknowledge(&self.consumer, &entry.dispatch, Some(transaction)))
        })?;
        self.entries.retain(|entry| !struck.contains(&entry.dispatch.id));
        self.read(count)
    }

    /// The messages of a queue or subscription that are on record as moved.
    pub fn moved_ids(&self, key: &str) -> FxHashSet<&str> {
        let lists = self.entries.iter().filter_map(|entry| match &entry.record {
            Record::Moved { place, ids } if place == key => Some(ids),
            _ => None,
        });
        lists.flatten().map(String::as_str).collect()
    }

    /// Removes those of its records whose messages cannot come again.
    pub fn strike(&mut self, key: &str, is_over: impl Fn(&[String]) -> bool) -> Result<(), Fault> {
        let struck = (self.entries.iter())
            .filter(|entry| entry.source == self.source)
            .filter(|entry| matches!(&entry.record, Record::Moved { place, ids } if place == key && is_over(ids)))
            .map(Entry::key)
            .collect();
        self.commit(Change { struck, ..Change::default() })
    }

    /// Leaves no trace, unless a later run needs one.
    pub fn close(mut self) -> Result<(), Fault> {
        self.link.unsubscribe(self.consumer)?;
        if self.entries.is_empty() {
            self.link.change_destination(DestinationOperation::Remove, &Address::queue(QUEUE))?;
            // An empty queue that has to stay does no harm.
            if let Err(broken @ Fault::Broken(_)) = self.link.settle() {
                return Err(broken);
            }
        }
        self.link.close()
    }

    fn read(&mut self, count: usize) -> Result<(), Fault> {
        for _ in 0..count {
            let taken = || Fault::Broken(format!("Trunkline's queue {QUEUE} is paused, or has another consumer"));
            let dispatch = self.link.next(&self.consumer, PATIENCE)?.ok_or_else(taken)?;
            let Head { source, record, .. } = head_of(&dispatch)?;
            self.entries.push(Entry { record, source, dispatch });
        }
        Ok(())
    }
}
