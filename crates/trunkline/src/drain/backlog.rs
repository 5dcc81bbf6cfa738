//! Moves the messages of one queue or durable subscription.
//!
//! A batch is committed in Trunkline with a record of its ids, then acknowledged at the old broker, and then the
//! record is struck. A message that comes again while a record names it is only acknowledged.

use std::time::Duration;

use rustc_hash::FxHashSet;
use trunkline_message::Address;
use trunkline_openwire::{
    AckType, ConsumerId, ConsumerInfo, MessageAck, MessageId, MovedTo, TransactionOperation, WireMessage,
};

use super::ledger::{Change, Ledger, Record};
use super::link::{Dispatch, Fault, Link};
use super::schedules::Firings;
use super::survey::Durable;

/// More than ActiveMQ pages in ahead of a consumer. See [`Backlog::gather`].
const BATCH_MESSAGES: usize = 1000;
/// No default of ActiveMQ's, which a policy would replace.
const PREFETCH: usize = 2 * BATCH_MESSAGES;
const GATHERED_MESSAGES_MAX: usize = 100_000;
const GATHERED_BYTES_MAX: usize = 256 << 20;
/// A browse that shows this many may have been cut short by ActiveMQ's page size.
const BROWSE_PAGE: usize = 200;
/// The pause after which no more is waited for, where the count of messages is not known.
const LULL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub enum Place<'a> {
    Queue(&'a Address),
    Subscription(&'a Durable),
}

impl<'a> Place<'a> {
    /// What the ledger calls it.
    fn key(self) -> String {
        match self {
            Self::Queue(queue) => queue.to_string(),
            Self::Subscription(durable) => format!("{:?} {:?}", durable.client_id, durable.name),
        }
    }

    fn moved_to(self) -> MovedTo<'a> {
        match self {
            Self::Queue(_) => MovedTo::Queue,
            Self::Subscription(Durable { client_id, name, .. }) => MovedTo::Subscription { client_id, name },
        }
    }

    fn consumer(self) -> ConsumerInfo {
        let info = ConsumerInfo { prefetch_size: PREFETCH as i32, ..ConsumerInfo::default() };
        match self {
            Self::Queue(queue) => ConsumerInfo { destination: Some(queue.clone()), ..info },
            // ActiveMQ would empty the subscription if any of these differed from its own.
            Self::Subscription(durable) => ConsumerInfo {
                destination: Some(durable.topic.clone()),
                subscription_name: Some(durable.name.clone()),
                selector: durable.selector.clone(),
                no_local: durable.no_local,
                ..info
            },
        }
    }
}

/// Makes the subscription in Trunkline, unless it is there.
pub fn adopt(durable: &Durable, ledger: &mut Ledger) -> Result<(), Fault> {
    let place = Place::Subscription(durable);
    ledger.link.subscribe(ConsumerInfo { broker_path: place.moved_to().path(), ..place.consumer() }).map(drop)
}

/// The id that ActiveMQ tells messages apart by. The one that applications see may repeat if it came over AMQP.
pub fn identity(id: &MessageId) -> String {
    format!("{}:{}", id.producer, id.sequence)
}

pub struct Backlog<'a> {
    pub source: &'a mut Link,
    pub ledger: &'a mut Ledger,
    pub place: Place<'a>,
    pub firings: &'a Firings,
    /// How long a message that is known to be there is waited for.
    pub patience: Duration,
}

impl Backlog<'_> {
    /// Returns how many messages are seen to remain, since they are not delivered.
    pub fn drain(&mut self, on_moved: &mut dyn FnMut(usize)) -> Result<usize, Fault> {
        let mut remaining = self.count()?;
        if remaining != Some(0) {
            let consumer = self.source.subscribe(self.place.consumer())?;
            match self.consume(&consumer, remaining, on_moved) {
                Err(broken @ Fault::Broken(_)) => return Err(broken),
                result => remaining = self.source.unsubscribe(consumer).and(result)?,
            }
        }
        // None of the recorded messages can come again.
        if remaining.unwrap_or(0) == 0 {
            self.ledger.strike(&self.place.key(), |_| true)?;
        }
        Ok(remaining.unwrap_or(0))
    }

    /// A subscription cannot be browsed.
    fn count(&mut self) -> Result<Option<usize>, Fault> {
        let Place::Queue(queue) = self.place else { return Ok(None) };
        self.source.browse(queue, drop).map(Some)
    }

    fn consume(
        &mut self,
        consumer: &ConsumerId,
        mut seen: Option<usize>,
        on_moved: &mut dyn FnMut(usize),
    ) -> Result<Option<usize>, Fault> {
        let (mut window, mut is_streaming) = (PREFETCH, false);
        loop {
            let (batch, is_full) = self.gather(consumer, seen.filter(|_| !is_streaming), &mut window)?;
            if batch.is_empty() && !is_streaming {
                return self.count();
            }
            on_moved(self.transfer(consumer, &batch)?);
            is_streaming = is_full;
            if !is_streaming {
                seen = self.count()?;
                if seen == Some(0) {
                    return Ok(seen);
                }
            }
        }
    }

    /// Returns a batch in its queue's order, and whether more is likely to follow.
    ///
    /// With priorities on, ActiveMQ puts what an interrupted run held behind the page that it has loaded since. So
    /// a batch goes on until a long run of messages that nobody has had, and is sorted by the broker's numbering.
    fn gather(
        &mut self,
        consumer: &ConsumerId,
        seen: Option<usize>,
        window: &mut usize,
    ) -> Result<(Vec<Dispatch>, bool), Fault> {
        let (mut batch, mut fresh, mut bytes) = (Vec::<Dispatch>::new(), 0, 0);
        let is_full = loop {
            if fresh >= BATCH_MESSAGES || batch.len() >= GATHERED_MESSAGES_MAX || bytes >= GATHERED_BYTES_MAX {
                break true;
            }
            let patience = match seen {
                Some(count) if batch.len() < count => self.patience,
                Some(count) if count < BROWSE_PAGE => Duration::ZERO,
                _ => LULL,
            };
            let Some(dispatch) = self.source.next(consumer, patience)? else { break false };
            fresh = if dispatch.is_redelivered { 0 } else { fresh + 1 };
            bytes += dispatch.frame.len();
            if batch.len() + BATCH_MESSAGES > *window {
                *window += BATCH_MESSAGES;
                self.source.tell(MessageAck {
                    destination: dispatch.destination.clone(),
                    consumer_id: consumer.clone(),
                    ack_type: AckType::Delivered,
                    last_message_id: Some(dispatch.id.clone()),
                    message_count: BATCH_MESSAGES as i32,
                    ..MessageAck::default()
                })?;
            }
            batch.push(dispatch);
        };
        if batch.iter().any(|dispatch| dispatch.is_redelivered) {
            batch.sort_by_key(|dispatch| dispatch.id.broker_sequence);
        }
        Ok((batch, is_full))
    }

    /// Returns how many were new to Trunkline.
    fn transfer(&mut self, consumer: &ConsumerId, batch: &[Dispatch]) -> Result<usize, Fault> {
        let (key, mut change) = (self.place.key(), Change::default());
        let known = self.ledger.moved_ids(&key);
        let (all, mut ids) = (batch.iter().map(|dispatch| identity(&dispatch.id)).collect::<Vec<_>>(), Vec::new());
        for (dispatch, id) in batch.iter().zip(&all).filter(|(_, id)| !known.contains(id.as_str())) {
            let message = dispatch.message();
            change.records.extend(self.firings.record(&message).map(|record| (record, &[][..])));
            let destination = match self.place {
                Place::Queue(queue) => Some(queue.clone()),
                Place::Subscription(_) => message.destination.clone(),
            };
            change.messages.push(WireMessage { destination, broker_path: self.place.moved_to().path(), ..message });
            ids.push(id.clone());
        }
        let count = ids.len();
        change.records.extend((count > 0).then_some((Record::Moved { place: key, ids }, &[][..])));
        self.ledger.commit(change)?;
        self.source.transact(TransactionOperation::CommitOnePhase, |source, transaction| {
            batch.iter().try_for_each(|dispatch| source.acknowledge(consumer, dispatch, Some(transaction)))
        })?;
        let gone: FxHashSet<_> = all.into_iter().collect();
        self.ledger.strike(&self.place.key(), |ids| ids.iter().all(|id| gone.contains(id))).map(|()| count)
    }
}
