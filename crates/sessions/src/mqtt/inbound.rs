//! What the client publishes, and its confirmation (sections 3.3 and 4.3).

use std::collections::{HashMap, HashSet};

use trunkline_broker::{BrokerError, Outgoing, Sent, Ticket};
use trunkline_message::Address;
use trunkline_mqtt::{Ack, AckKind, Packet, PropertyId, Publish, QoS, Reason, Violation, parse_topic};

use super::{Mqtt, refusal};
use crate::context::Context;

/// Unfinished QoS 1 and 2 messages that a version 5 client may have. It is high because some clients pay it no
/// heed, and one that passes it is disconnected.
pub(super) const RECEIVE_MAX: u16 = 4096;
/// Topic aliases that a client may set. A higher alias disconnects it.
pub(super) const TOPIC_ALIASES_MAX: u16 = 1024;

#[derive(Default)]
pub(super) struct Inbound {
    pub packet_bytes_max: usize,
    /// QoS 2 messages that have been accepted and await PUBREL. A PUBLISH with one of these ids is a repeat.
    pub unreleased: HashSet<u16>,
    /// QoS 1 and 2 messages that wait for room in their destinations.
    parked: HashMap<Ticket, (QoS, u16)>,
    parked_ids: HashSet<u16>,
    aliases: HashMap<u32, Address>,
    last_topic: Option<(String, Address)>,
}

impl Inbound {
    #[inline]
    fn destination(&mut self, publish: &Publish<'_>) -> Result<Address, Violation> {
        let alias =
            if publish.properties.is_empty() { None } else { publish.properties.number(PropertyId::TopicAlias) };
        let Some(alias) = alias else { return self.parse(publish.topic) };
        if alias == 0 || alias > TOPIC_ALIASES_MAX.into() {
            let text = format!("the topic alias {alias} is not between 1 and {TOPIC_ALIASES_MAX}");
            return Err(Violation::new(Reason::TOPIC_ALIAS_INVALID, text));
        }
        if !publish.topic.is_empty() {
            let destination = self.parse(publish.topic)?;
            self.aliases.insert(alias, destination);
        }
        let known = self.aliases.get(&alias).cloned();
        known.ok_or_else(|| Violation::protocol(format!("the topic alias {alias} has not been set")))
    }

    #[inline]
    fn parse(&mut self, topic: &str) -> Result<Address, Violation> {
        match &self.last_topic {
            Some((last, destination)) if last == topic => Ok(destination.clone()),
            _ => Ok(self.last_topic.insert((topic.to_owned(), parse_topic(topic)?)).1.clone()),
        }
    }
}

impl Mqtt {
    #[inline]
    pub(super) fn publish(&mut self, publish: &Publish<'_>, context: &mut Context) -> Result<(), Violation> {
        let (&Publish { qos, id, .. }, inbound, client) = (publish, &mut self.inbound, &mut context.client);
        let destination = inbound.destination(publish)?;
        if publish.payload.len() > context.limits.message_bytes_max {
            let text = format!("a payload is above the limit of {} bytes", context.limits.message_bytes_max);
            return Err(Violation::new(Reason::PACKET_TOO_LARGE, text));
        }
        if qos != QoS::AtMostOnce {
            if inbound.parked_ids.contains(&id) {
                return Ok(());
            } else if qos == QoS::ExactlyOnce && inbound.unreleased.contains(&id) {
                return self.confirm(qos, id, Ok(()), context);
            } else if self.peer.is_v5() && inbound.unreleased.len() + inbound.parked.len() >= RECEIVE_MAX.into() {
                let text = format!("more than {RECEIVE_MAX} messages are unfinished");
                return Err(Violation::new(Reason::RECEIVE_MAXIMUM_EXCEEDED, text));
            }
        }
        let message = publish.to_message(destination, client.next_serial(), client.now_ms())?;
        let note = if qos == QoS::ExactlyOnce { self.notes.received(id, client) } else { None };
        match client.send(Outgoing {
            retain: publish.retain,
            note,
            is_awaited: qos != QoS::AtMostOnce,
            ..message.into()
        }) {
            Ok(_) if qos == QoS::AtMostOnce => Ok(()),
            Ok(Sent::Parked(ticket)) => {
                inbound.parked.insert(ticket, (qos, id));
                inbound.parked_ids.insert(id);
                Ok(())
            }
            result => self.confirm(qos, id, result.map(drop), context),
        }
    }

    pub(super) fn unparked(
        &mut self,
        ticket: Ticket,
        result: Result<(), BrokerError>,
        context: &mut Context,
    ) -> Result<(), Violation> {
        let (qos, id) = self.inbound.parked.remove(&ticket).unwrap_or_default();
        self.inbound.parked_ids.remove(&id);
        self.confirm(qos, id, result, context)
    }

    /// PUBCOMP lets the client use the id again, so it waits until the disk has forgotten the id too.
    pub(super) fn release(&mut self, id: u16, context: &mut Context) -> Result<(), Violation> {
        let mut reason = Reason::PACKET_IDENTIFIER_NOT_FOUND;
        if self.inbound.unreleased.remove(&id) {
            self.notes.forget_received(id, &mut context.client)?;
            reason = Reason::SUCCESS;
        }
        let barrier = context.client.barrier().map_err(refusal)?;
        context.replies.push(barrier, |out| self.peer.write_ack(AckKind::PubComp, id, reason, out));
        Ok(())
    }

    fn confirm(
        &mut self,
        qos: QoS,
        id: u16,
        result: Result<(), BrokerError>,
        context: &mut Context,
    ) -> Result<(), Violation> {
        let kind = if qos == QoS::ExactlyOnce { AckKind::PubRec } else { AckKind::PubAck };
        match result {
            Ok(()) if qos == QoS::AtMostOnce => {}
            Ok(()) => {
                self.inbound.unreleased.extend((qos == QoS::ExactlyOnce).then_some(id));
                let barrier = context.client.barrier().map_err(refusal)?;
                context.replies.push(barrier, |out| self.peer.write_ack(kind, id, Reason::SUCCESS, out));
            }
            // Both pass, and neither is the client's fault: a full destination, or a requester that has gone.
            Err(error)
                if qos == QoS::AtMostOnce
                    && (error.is_out_of_room() || matches!(error, BrokerError::NoSuchDestination(_))) =>
            {
                tracing::debug!(error = error.to_string(), "a message at QoS 0 is dropped");
            }
            Err(error) if qos != QoS::AtMostOnce && self.peer.is_v5() => {
                let problem = refusal(error);
                context.reply(|out| {
                    self.peer.write_answer(Some(&problem), out, |properties, out| {
                        Packet::Ack(Ack { kind, id, reason: problem.reason, properties })
                            .encode(self.peer.version, out);
                    });
                });
            }
            Err(error) => return Err(refusal(error)),
        }
        Ok(())
    }
}
