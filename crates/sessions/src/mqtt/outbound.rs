//! Deliveries to the client, in the order in which the core hands them over (sections 3.3 and 4.6).

use std::collections::{HashMap, VecDeque};

use trunkline_broker::{Barrier, Client, ConsumerId, Delivery, Outcome};
use trunkline_message::{Address, Message, Value};
use trunkline_mqtt::{Content, QoS, SHARE_PROPERTY, Violation, spell_topic};

use super::filters::Grant;
use super::notes::SentNote;
use super::pace::Pace;
use super::{Mqtt, refusal};
use crate::context::Context;
use crate::replies::Replies;

/// Aliases that the broker sets for one client. The first topics get them, and later ones go by name.
const TOPIC_ALIASES_MAX: u32 = 256;

#[derive(Default)]
pub(super) struct Outbound {
    pub pace: Pace,
    /// Deliveries that found the window full, and those behind them.
    waiting: VecDeque<(ConsumerId, Delivery)>,
    /// Packets that wait for their notes to reach the disk, and those behind them.
    gated: Replies,
    /// Shared subscriptions that get a credit back once the inbox has shown what was moved there.
    moved_from: Vec<ConsumerId>,
    moved_by: Barrier,
    aliases: HashMap<Address, u16>,
    aliases_max: usize,
    last: Option<Shown>,
}

/// How messages of one topic from one consumer are shown. Most follow another of their kind.
struct Shown {
    consumer: ConsumerId,
    destination: Address,
    is_local: bool,
    topic: Option<String>,
    grant: Grant,
    alias: Option<u16>,
}

/// What came of offering a delivery to the client.
enum Progress {
    /// It is done with, and its credit is due.
    Finished,
    /// It is in flight or in the inbox, and its credit comes back later.
    Underway,
    Blocked,
}

impl Outbound {
    pub fn allow_aliases(&mut self, count: u32) {
        self.aliases_max = count.min(TOPIC_ALIASES_MAX) as usize;
    }

    /// The subscriptions have changed.
    pub fn forget_grant(&mut self) {
        self.last = None;
    }

    /// Gives back what the client has not seen, so that it does not count as delivered.
    pub fn return_unsent(&mut self, client: &mut Client) {
        while let Some((consumer, _)) = self.waiting.front() {
            self.return_unsent_of(*consumer, client);
        }
    }

    pub fn return_unsent_of(&mut self, consumer: ConsumerId, client: &mut Client) {
        let own = self.waiting.iter().filter(|(from, _)| *from == consumer);
        let receipts: Vec<_> = own.map(|(_, delivery)| delivery.receipt).collect();
        self.waiting.retain(|(from, _)| *from != consumer);
        client.revoke(consumer);
        client.settle(&receipts, &Outcome::Released { seen: false });
    }
}

impl Mqtt {
    pub(super) fn send_deliveries(
        &mut self,
        consumer: ConsumerId,
        deliveries: Vec<Delivery>,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<(), Violation> {
        let (client, mut finished) = (&mut context.client, Vec::with_capacity(deliveries.len()));
        for delivery in deliveries {
            let is_next = self.outbound.waiting.is_empty();
            match if is_next { self.offer(consumer, &delivery, client, out)? } else { Progress::Blocked } {
                Progress::Finished => finished.push(delivery.receipt),
                Progress::Underway => {}
                Progress::Blocked => self.outbound.waiting.push_back((consumer, delivery)),
            }
        }
        client.settle(&finished, &Outcome::Accepted);
        client.grant(consumer, self.outbound.pace.repay(consumer, finished.len() as u32));
        Ok(())
    }

    pub(super) fn send_waiting(&mut self, context: &mut Context, out: &mut Vec<u8>) -> Result<(), Violation> {
        let client = &mut context.client;
        self.outbound.gated.release(client, out);
        while let Some((consumer, delivery)) = self.outbound.waiting.pop_front() {
            match self.offer(consumer, &delivery, client, out)? {
                Progress::Finished => {
                    client.settle(&[delivery.receipt], &Outcome::Accepted);
                    client.grant(consumer, 1);
                }
                Progress::Underway => {}
                Progress::Blocked => {
                    self.outbound.waiting.push_front((consumer, delivery));
                    break;
                }
            }
        }
        let outbound = &mut self.outbound;
        outbound.gated.release(client, out);
        if !outbound.moved_from.is_empty() && self.window.has_room() && client.has_passed(outbound.moved_by) {
            outbound.moved_from.drain(..).for_each(|consumer| client.grant(consumer, 1));
        }
        Ok(())
    }

    #[inline]
    fn offer(
        &mut self,
        consumer: ConsumerId,
        delivery: &Delivery,
        client: &mut Client,
        out: &mut Vec<u8>,
    ) -> Result<Progress, Violation> {
        let (message, receipt) = (&*delivery.message, delivery.receipt);
        let (envelope, is_shared) = (&message.envelope, self.filters.inbox != Some(consumer));
        let content = match Content::of(message) {
            Ok(content) => content,
            Err(error) => {
                client.settle(&[receipt], &crate::undeliverable(crate::Wire::Mqtt, &error));
                client.grant(consumer, 1);
                return Ok(Progress::Underway);
            }
        };
        self.show(consumer, message, client);
        let Self { outbound, window, peer, notes, filters, .. } = self;
        let Some(Shown { topic: Some(topic), grant, alias, destination, .. }) = &mut outbound.last else {
            tracing::warn!("a message is dropped, as the name of its topic is too long for MQTT");
            return Ok(Progress::Finished);
        };
        let is_resend = delivery.redeliveries > 0 && !is_shared;
        let earlier = if is_shared { None } else { window.earlier(receipt) };
        // What may be lost in a crash cannot be promised exactly once.
        let offered = if envelope.persistent { content.qos } else { content.qos.min(QoS::AtLeastOnce) };
        let qos = match (earlier, grant.qos) {
            (Some(earlier), _) => earlier.qos,
            (None, Some(granted)) => granted.min(offered),
            // The subscription has gone, but a delivery that has begun is finished (section 3.10.4).
            (None, None) if is_resend => offered.min(QoS::AtLeastOnce),
            (None, None) => return Ok(Progress::Finished),
        };
        let time_to_live_ms = (envelope.expires_ms != 0).then(|| envelope.expires_ms.saturating_sub(client.now_ms()));
        let is_gated = !outbound.gated.is_empty();
        if (qos == QoS::AtMostOnce && is_resend) || (time_to_live_ms == Some(0) && earlier.is_none()) {
            return Ok(Progress::Finished);
        } else if if qos == QoS::AtMostOnce { is_gated } else { !window.has_room() } {
            return Ok(Progress::Blocked);
        } else if let (QoS::ExactlyOnce, Some((text, _))) = (qos, filters.shared(consumer)) {
            // No other member may get it from now on (section 4.8.2).
            let copy = message.amended(|_, amendments| amendments.properties.set(SHARE_PROPERTY, text.as_str()));
            client.move_to_inbox(receipt, copy).map_err(refusal)?;
            outbound.moved_from.push(consumer);
            outbound.moved_by = client.barrier().map_err(refusal)?;
            return Ok(Progress::Underway);
        }

        let (id, is_derived) = match earlier {
            _ if qos == QoS::AtMostOnce => (0, true),
            Some(earlier) => (earlier.id, false),
            None => window.choose_id(receipt, is_shared),
        };
        let new_alias = (alias.is_none() && outbound.aliases.len() < outbound.aliases_max)
            .then(|| outbound.aliases.len() as u16 + 1);
        let facts = trunkline_mqtt::Delivery {
            duplicate: is_resend,
            qos,
            retain: delivery.retained || (grant.retain_as_published && content.retain),
            topic: if alias.is_some() { "" } else { topic },
            id,
            alias: alias.or(new_alias),
            subscription_ids: &grant.ids,
            time_to_live_ms,
        };
        let is_noted = notes.is_kept && !is_shared && (qos == QoS::ExactlyOnce || !is_derived);
        let mut barrier = Barrier::default();
        if is_noted && earlier.is_none() {
            notes.keep_sent(SentNote { id, qos, key: receipt.key() }, client)?;
            barrier = client.barrier().map_err(refusal)?;
        }
        let mut is_written = false;
        let mut write =
            |out: &mut Vec<u8>| is_written = content.write(&facts, peer.version, peer.packet_bytes_max, out);
        if is_gated || is_noted {
            outbound.gated.push(barrier, write)
        } else {
            write(out)
        }
        if !is_written {
            // Too large for the client, which the standard has the server treat as sent (section 3.1.2.11.4).
            if is_noted {
                notes.forget_sent(id, client)?;
            }
            return Ok(Progress::Finished);
        }
        if let Some(new_alias) = new_alias {
            outbound.aliases.insert(destination.clone(), *alias.insert(new_alias));
        }
        if qos == QoS::AtMostOnce {
            return Ok(Progress::Finished);
        }
        window.launch(id, qos, receipt, consumer, is_noted);
        Ok(Progress::Underway)
    }

    /// Makes `self.outbound.last` fit the message.
    #[inline]
    fn show(&mut self, consumer: ConsumerId, message: &Message, client: &Client) {
        let (destination, is_local) = (&message.envelope.destination, client.is_own(message.envelope.serial));
        let share = message.amendments().and_then(|amendments| amendments.properties.get(SHARE_PROPERTY));
        let share = share.and_then(Value::as_str);
        // A message that was moved to the inbox is still shown on the terms of its shared subscription.
        let source = share.map_or(Some(consumer), |text| self.filters.shared_consumer(text));
        let fits = |last: &Shown| {
            Some(last.consumer) == source && last.is_local == is_local && last.destination == *destination
        };
        if !self.outbound.last.as_ref().is_some_and(fits) {
            self.outbound.last = Some(Shown {
                consumer: source.unwrap_or(consumer),
                destination: destination.clone(),
                is_local,
                topic: spell_topic(destination),
                grant: self.filters.grant(source.unwrap_or(consumer), destination, is_local),
                alias: self.outbound.aliases.get(destination).copied(),
            });
        }
    }
}
