//! The seven kinds of acknowledgement. A range follows the order in which its consumer was sent the messages.

use std::ops::Range;

use trunkline_broker::Outcome;
use trunkline_openwire::{AckType, MessageAck, TransactionId};

use super::consumers::Consumer;
use super::{Exception, OpenWire};
use crate::CloseReason;
use crate::context::Context;

/// The most acknowledgements of a transaction that outlasts their replay. With more, it is rolled back.
const REPLAYED_MAX: usize = 1024;

impl OpenWire {
    pub(super) fn acknowledge(&mut self, ack: &MessageAck, context: &mut Context) -> Result<(), Exception> {
        let client = &mut context.client;
        self.follow_branches(client);
        let removes = matches!(ack.ack_type, AckType::Standard | AckType::Individual);
        let transaction_id = ack.transaction_id.as_ref().filter(|_| removes);
        let transaction = transaction_id.map(|id| self.transaction(id, client).map(|open| open.id)).transpose()?;
        let found =
            self.consumers.get_mut(&ack.consumer_id).and_then(|consumer| Some((find(consumer, ack)?, consumer)));
        // After a failover the client may take old copies first. Its range then misses a message that it has counted.
        let must_be_whole = self.replays.is_reconnection && transaction.is_some() && ack.ack_type == AckType::Standard;
        let count = usize::try_from(ack.message_count).unwrap_or(0);
        let Some((range, consumer)) = found.filter(|(range, _)| !must_be_whole || range.len() >= count) else {
            // It is left over from before a failover. Its messages will come again, so work that a transaction
            // based on them must not count.
            if let Some(id) = transaction.filter(|_| !self.awaits_repeat(ack)) {
                client.doom(id, &"it acknowledges messages that this connection was not sent");
            }
            // The Java client may keep such a message, and take it again after each rollback. Only another
            // reconnection makes it let go.
            if self.replays.is_reconnection
                && let Some((id, consumer)) = transaction.zip(self.consumers.get_mut(&ack.consumer_id))
                && consumer.last_doomed.replace(id).is_some_and(|earlier| earlier != id)
            {
                context.close(CloseReason::Stale);
            }
            return Ok(());
        };
        let ledger = &mut consumer.ledger;
        if ack.ack_type != AckType::Expired {
            consumer.seen_sequence = consumer.seen_sequence.max(ledger.deliveries[range.end - 1].sequence);
        }
        let outcome = match ack.ack_type {
            AckType::Delivered => {
                ledger.vacate_through(range.end - 1, client);
                return Ok(());
            }
            // The client replays from its own buffer and keeps its own count, which ActiveMQ leaves to it.
            AckType::Redelivered => return Ok(()),
            AckType::Standard | AckType::Individual | AckType::Unmatched => Outcome::Accepted,
            AckType::Expired => Outcome::Expired,
            AckType::Poison => Outcome::Rejected(
                ack.poison_cause.as_ref().map_or("the consumer gave up".into(), |cause| cause.to_string().into()),
            ),
        };
        let Some(transaction) = transaction_id.and_then(|id| self.transactions.get_mut(id)) else {
            ledger.take(range, client, |delivery, client| client.settle(&[delivery.receipt], &outcome));
            return Ok(());
        };
        let (id, mut receipts) = (ledger.consumer, Vec::with_capacity(range.len()));
        ledger.take(range, client, |delivery, _| {
            receipts.push(delivery.receipt);
            if !transaction.replayed.is_empty() {
                transaction.replayed.remove(&delivery.key);
            }
            transaction.acknowledged.push((id, delivery));
        });
        Ok(client.claim(transaction.id, &receipts)?)
    }

    /// Whether an acknowledgement that matches no delivery may be NMS's replay. The commit then needs its repeat.
    fn awaits_repeat(&mut self, ack: &MessageAck) -> bool {
        let may_be_replayed = self.replays.is_reconnection && self.consumers.numbers_messages;
        let (true, AckType::Individual, Some(id @ TransactionId::Local(_)), Some(message_id)) =
            (may_be_replayed, ack.ack_type, &ack.transaction_id, &ack.last_message_id)
        else {
            return false;
        };
        let open = self.transactions.get_mut(id);
        let Some(open) = open.filter(|open| open.replayed.len() + open.acknowledged.len() < REPLAYED_MAX) else {
            return false;
        };
        // The delivery may have overtaken the replay, which has then counted.
        if !open.acknowledged.iter().any(|(_, delivery)| delivery.key == *message_id) {
            open.replayed.insert(message_id.clone());
        }
        true
    }
}

/// The deliveries that an acknowledgement covers.
fn find(consumer: &Consumer, ack: &MessageAck) -> Option<Range<usize>> {
    let (ledger, last_id) = (&consumer.ledger, ack.last_message_id.as_ref()?);
    let mut keys = ledger.deliveries.iter().map(|delivery| &delivery.key);
    if ack.ack_type == AckType::Delivered {
        // A long transaction leaves many deliveries ahead of the one named.
        return keys.rposition(|key| key == last_id).map(|last| last..last + 1);
    }
    if consumer.is_transient && ack.ack_type == AckType::Standard && ack.transaction_id.is_none() {
        // A dups-ok subscriber does not count a message whose listener threw, and its range may start before a
        // failover. To ignore such a range would shut its window for good.
        let last = keys.clone().position(|key| key == last_id)?;
        let first = keys.take(last + 1).position(|key| Some(key) == ack.first_message_id.as_ref());
        return Some(first.unwrap_or(0)..last + 1);
    }
    let first = match (&ack.first_message_id, ack.ack_type) {
        (_, AckType::Individual | AckType::Unmatched) => {
            return keys.position(|key| key == last_id).map(|at| at..at + 1);
        }
        // NMS names no first message when one expires, though its application may hold earlier ones.
        (None, AckType::Expired | AckType::Poison) if ack.message_count > 0 => {
            let end = keys.position(|key| key == last_id)? + 1;
            return Some(end.saturating_sub(ack.message_count.cast_unsigned() as usize)..end);
        }
        (None, _) => return keys.position(|key| key == last_id).map(|last| 0..last + 1),
        (Some(first_id), _) => keys.position(|key| key == first_id)?,
    };
    // More deliveries than the client counted would include some that its application has not seen.
    let count_max = usize::try_from(ack.message_count).ok().filter(|count| *count > 0).unwrap_or(usize::MAX);
    let offset = ledger.deliveries.range(first..).take(count_max).position(|delivery| delivery.key == *last_id)?;
    Some(first..first + offset + 1)
}
