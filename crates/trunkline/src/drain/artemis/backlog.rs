//! Moves the messages of one of Artemis's queues, by the same steps as ActiveMQ's: a batch is committed in Trunkline
//! with a record of its ids, then acknowledged at Artemis, and then the record is struck.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use trunkline_message::{Address, FormatId};
use trunkline_openwire::{BodyKind, MovedTo, StoredForm, WireMessage};

use super::session::{Delivery, Session};
use crate::drain::ledger::{Change, Ledger, Record};
use crate::drain::link::{Fault, now_ms};

const BATCH_MESSAGES: usize = 1000;
const BATCH_BYTES: usize = 32 << 20;
/// What Trunkline's limit on a frame leaves for the rest of a message.
const BESIDES_BODY_BYTES: usize = 2 << 20;
/// The pause after which a batch is closed, and the queue counted again.
const LULL: Duration = Duration::from_millis(200);

pub struct Backlog<'a> {
    pub source: &'a mut Session,
    pub ledger: &'a mut Ledger,
    pub queue: &'a str,
    /// What the ledger calls it. Artemis's ids are unique only within one node.
    pub key: String,
    pub destination: &'a Address,
    pub moved_to: MovedTo<'a>,
    /// How long a message that is known to be there is waited for.
    pub patience: Duration,
    /// Those that are not to be waited for.
    pub staying: i64,
}

/// Of what was new to Trunkline.
pub struct Moved {
    pub messages: usize,
    pub schedules: usize,
}

impl Backlog<'_> {
    /// Returns why messages remain, if more do than are staying.
    pub fn drain(&mut self, on_moved: &mut dyn FnMut(Moved)) -> Result<Option<String>, Fault> {
        let (mut remaining, mut obstacle) = (self.count()?, None);
        if remaining > self.staying {
            let body_bytes_max = self.ledger.link.socket.taken_bytes_max.saturating_sub(BESIDES_BODY_BYTES);
            let consumer = self.source.subscribe(self.queue, body_bytes_max)?;
            let result = self.consume(consumer, remaining, on_moved);
            obstacle = self.source.obstacle(consumer);
            match result {
                Err(broken @ Fault::Broken(_)) => return Err(broken),
                result => remaining = self.source.unsubscribe(consumer).and(result)?,
            }
        }
        // None of the recorded messages can come again.
        if remaining == 0 {
            self.ledger.strike(&self.key, |_| true)?;
        }
        let usual = || "another consumer or a prepared transaction holds them, or the queue is paused".to_owned();
        let count = remaining - self.staying;
        Ok((count > 0).then(|| format!("{count} messages are not delivered: {}", obstacle.unwrap_or_else(usual))))
    }

    fn count(&mut self) -> Result<i64, Fault> {
        self.source.query(self.queue).map(|info| if info.exists { info.message_count } else { 0 })
    }

    fn consume(&mut self, consumer: i64, mut remaining: i64, on_moved: &mut dyn FnMut(Moved)) -> Result<i64, Fault> {
        let mut last_progress = Instant::now();
        loop {
            let (mut batch, mut size_bytes) = (Vec::new(), 0);
            while batch.len() < BATCH_MESSAGES.min((remaining - self.staying) as usize) && size_bytes < BATCH_BYTES {
                let Some(delivery) = self.source.next(consumer, LULL)? else { break };
                size_bytes += delivery.message.bytes().len();
                batch.push(delivery);
            }
            if !batch.is_empty() {
                on_moved(self.transfer(consumer, &batch)?);
                last_progress = Instant::now();
            }
            remaining = self.count()?;
            let is_stuck = batch.is_empty()
                && (last_progress.elapsed() >= self.patience || self.source.obstacle(consumer).is_some());
            if remaining <= self.staying || is_stuck {
                return Ok(remaining);
            }
        }
    }

    fn transfer(&mut self, consumer: i64, batch: &[Delivery]) -> Result<Moved, Fault> {
        let known: FxHashSet<_> =
            self.ledger.moved_ids(&self.key).into_iter().filter_map(|id| id.parse::<i64>().ok()).collect();
        let (mut change, mut ids, mut schedules) = (Change::default(), Vec::new(), 0);
        for Delivery { id, deliver_at_ms, message, .. } in batch.iter().filter(|delivery| !known.contains(&delivery.id))
        {
            let envelope = &message.envelope;
            let is_later = deliver_at_ms.cast_signed() > now_ms() && self.moved_to == MovedTo::Queue;
            let form = StoredForm { format: FormatId::CORE, deliver_at_ms: if is_later { *deliver_at_ms } else { 0 } };
            // A subscription to a pattern keeps the name that each message was sent to.
            let keeps_own = self.moved_to != MovedTo::Queue && self.destination.name.contains(['*', '>']);
            change.messages.push(WireMessage {
                kind: BodyKind::Bytes,
                message_id: self.ledger.link.new_message_id(),
                destination: Some(if keeps_own { &envelope.destination } else { self.destination }.clone()),
                persistent: envelope.persistent,
                priority: envelope.priority.cast_signed(),
                timestamp_ms: envelope.timestamp_ms.cast_signed(),
                expiration_ms: envelope.expires_ms.cast_signed(),
                content: Some(message.bytes()),
                broker_path: self.moved_to.path(),
                cluster: form.path(),
                ..WireMessage::default()
            });
            ids.push(id.to_string());
            schedules += usize::from(is_later);
        }
        let moved = Moved { messages: ids.len() - schedules, schedules };
        change.records.extend((!ids.is_empty()).then(|| (Record::Moved { place: self.key.clone(), ids }, &[][..])));
        self.ledger.commit(change)?;
        self.source.acknowledge(consumer, batch.iter().map(|delivery| delivery.id))?;
        let gone: FxHashSet<_> = batch.iter().map(|delivery| delivery.id.to_string()).collect();
        self.ledger.strike(&self.key, |ids| ids.iter().all(|id| gone.contains(id))).map(|()| moved)
    }
}
