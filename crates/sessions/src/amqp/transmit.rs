//! Writes a session's transfers and flows, as far as the peer's window and credit allow (2.5.6).

use trunkline_amqp::{Flow, Transfer, condition, mark_reply_kind, put_frame, put_message};
use trunkline_broker::{Client, Delivery, Outcome, Receipt};
use trunkline_message::{DecodeError, Envelope, FormatId};

use super::consumer::Consumer;
use super::session::{Link, LinkEnd, Session, WINDOW};
use super::unsettled::Unsettled;
use super::{Connection, Refusal};
use crate::context::Context;

/// At least what a frame's header and the broker's transfer take.
const TRANSFER_BYTES_MAX: usize = 48;

/// A delivery of several frames.
pub(super) struct Unfinished {
    /// The peer's handle.
    pub handle: u32,
    pub receipt: Receipt,
    own_handle: u32,
    delivery_id: u32,
    is_presettled: bool,
    is_persistent: bool,
    payload: Vec<u8>,
    sent_bytes: usize,
}

impl Session {
    /// Takes the core's deliveries for a link.
    pub fn offer(&mut self, handle: u32, deliveries: Vec<Delivery>, connection: &mut Connection) {
        if let Some(Link { end: LinkEnd::Consumer(consumer), .. }) = self.links.get_mut(&handle) {
            consumer.take(deliveries);
            self.mark_due(Some(handle), connection);
        }
    }

    pub fn transmit(&mut self, is_idle: bool, connection: &mut Connection, context: &mut Context, out: &mut Vec<u8>) {
        self.is_due = false;
        self.continue_unfinished(connection, &mut context.client, out);
        // Those that waited for the window go first, and each that fills it again goes to the back.
        while self.peer_window > 0
            && let Some(handle) = self.blocked_links.pop_front()
        {
            if let Some(Link { end: LinkEnd::Consumer(consumer), .. }) = self.links.get_mut(&handle) {
                consumer.is_blocked = false;
                self.serve(handle, is_idle, connection, context, out);
            }
        }
        for handle in std::mem::take(&mut self.due_links) {
            if let Some(link) = self.links.get_mut(&handle) {
                link.is_due = false;
                self.serve(handle, is_idle, connection, context, out);
            }
        }
        if self.owes_flow {
            self.put_flow(Flow::default(), out);
        }
    }

    fn serve(
        &mut self,
        handle: u32,
        is_idle: bool,
        connection: &mut Connection,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) {
        // The link is taken out, so that it and the session can change together.
        let Some(mut link) = self.links.remove(&handle) else { return };
        let (mut result, mut is_still_due) = (Ok(()), false);
        let owes_flow = std::mem::take(&mut link.owes_flow);
        let flow = Flow { handle: Some(link.handle), ..Flow::default() };
        match &mut link.end {
            LinkEnd::Producer(producer) if owes_flow => {
                let link_credit = Some(producer.renew_credit());
                self.put_flow(Flow { delivery_count: Some(producer.delivery_count), link_credit, ..flow }, out);
            }
            LinkEnd::Consumer(consumer) => {
                let client = &mut context.client;
                result = self.send_waiting((handle, link.handle), consumer, connection, client, out);
                let is_shut = self.peer_window == 0;
                consumer.balance(is_shut, client);
                if is_shut && !std::mem::replace(&mut consumer.is_blocked, true) {
                    self.blocked_links.push_back(handle);
                }
                // With the window shut the core has no credit, so it cannot tell whether a message is left.
                let can_tell = if is_shut { consumer.credit == 0 && self.unfinished.is_none() } else { is_idle };
                let drain = consumer.is_draining;
                let is_drained = drain && can_tell && consumer.finish_drain(client);
                consumer.is_draining &= !is_drained;
                is_still_due = consumer.is_draining && !is_shut;
                if is_drained || owes_flow {
                    let (delivery_count, link_credit) = (Some(consumer.delivery_count), Some(consumer.credit));
                    self.put_flow(Flow { delivery_count, link_credit, drain, ..flow }, out);
                }
            }
            _ => {}
        }
        self.links.insert(handle, link);
        if let Err(refusal) = result {
            connection.withhold(out, context);
            self.fail_link(handle, &refusal, connection, context);
        } else if is_still_due {
            self.mark_due(Some(handle), connection);
        }
    }

    fn send_waiting(
        &mut self,
        (handle, own_handle): (u32, u32),
        consumer: &mut Consumer,
        connection: &mut Connection,
        client: &mut Client,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        while self.peer_window > 0
            && consumer.credit > 0
            && let Some(delivery) = consumer.waiting.pop_front()
        {
            let (start, receipt, is_presettled) = (out.len(), delivery.receipt, consumer.is_presettled);
            let delivery_id = self.unsettled.next_id();
            let tag = delivery_id.to_be_bytes();
            let written = put_frame(out, self.channel, &first_transfer(own_handle, &tag, is_presettled), |out| {
                let payload_start = out.len();
                put_message(out, &delivery.message, delivery.redeliveries, client.now_ms())?;
                if connection.is_jms && delivery.message.format() == FormatId::AMQP {
                    mark_reply_kind(out, payload_start)?;
                }
                Ok::<_, DecodeError>(payload_start)
            });
            let payload_start = match written {
                Ok(payload_start) => payload_start,
                Err(error) => {
                    out.truncate(start);
                    client.settle(&[receipt], &crate::undeliverable(crate::Wire::Amqp, &error));
                    continue;
                }
            };
            let size_bytes = out.len() - payload_start;
            if size_bytes as u64 > consumer.message_bytes_max {
                out.truncate(start);
                consumer.waiting.push_front(delivery);
                let reason = format!("the next message has {size_bytes} bytes, more than the link's max-message-size");
                return Err(Refusal::new(condition::MESSAGE_SIZE_EXCEEDED, reason));
            }
            consumer.credit -= 1;
            consumer.delivery_count = consumer.delivery_count.wrapping_add(1);
            let Envelope { expires_ms, persistent: is_persistent, .. } = delivery.message.envelope;
            let unsettled = Unsettled { consumer: consumer.id, receipt, expires_ms, is_retired: false };
            self.unsettled.push((!is_presettled).then_some(unsettled));
            if out.len() - start <= connection.frame_bytes_max {
                self.count_frame();
                if is_presettled && is_persistent {
                    connection.withheld_from.get_or_insert(start);
                }
                client.settle(is_presettled.then_some(receipt).as_slice(), &Outcome::Accepted);
            } else {
                let payload = out.split_off(payload_start);
                out.truncate(start);
                self.unfinished = Some(Unfinished {
                    handle,
                    receipt,
                    own_handle,
                    delivery_id,
                    is_presettled,
                    is_persistent,
                    payload,
                    sent_bytes: 0,
                });
                self.continue_unfinished(connection, client, out);
            }
        }
        Ok(())
    }

    /// Afterwards nothing is unfinished, or the window is shut.
    fn continue_unfinished(&mut self, connection: &mut Connection, client: &mut Client, out: &mut Vec<u8>) {
        while self.peer_window > 0
            && let Some(unfinished) = &mut self.unfinished
        {
            let rest = &unfinished.payload[unfinished.sent_bytes..];
            let part = &rest[..rest.len().min(connection.frame_bytes_max - TRANSFER_BYTES_MAX)];
            let (has_more, tag) = (part.len() < rest.len(), unfinished.delivery_id.to_be_bytes());
            if !has_more && unfinished.is_presettled && unfinished.is_persistent {
                connection.withheld_from.get_or_insert(out.len());
            }
            let first = first_transfer(unfinished.own_handle, &tag, unfinished.is_presettled);
            put_frame(out, self.channel, &Transfer { more: Some(has_more), ..first }, |out| {
                out.extend_from_slice(part)
            });
            unfinished.sent_bytes += part.len();
            if !has_more {
                client.settle(unfinished.is_presettled.then_some(unfinished.receipt).as_slice(), &Outcome::Accepted);
                self.unfinished = None;
            }
            self.count_frame();
        }
    }

    fn count_frame(&mut self) {
        self.peer_window -= 1;
        self.next_outgoing_id = self.next_outgoing_id.wrapping_add(1);
    }

    fn put_flow(&mut self, link_state: Flow<'_>, out: &mut Vec<u8>) {
        (self.owes_flow, self.announced_incoming_id) = (false, self.next_incoming_id);
        let flow = Flow {
            next_incoming_id: Some(self.next_incoming_id),
            incoming_window: WINDOW,
            next_outgoing_id: self.next_outgoing_id,
            outgoing_window: WINDOW,
            ..link_state
        };
        put_frame(out, self.channel, &flow, |_| {});
    }
}

/// A delivery's tag is its id. Later frames may repeat these fields.
fn first_transfer(handle: u32, tag: &[u8; 4], is_settled: bool) -> Transfer<'_> {
    Transfer {
        handle,
        delivery_id: Some(u32::from_be_bytes(*tag)),
        delivery_tag: Some(tag),
        message_format: Some(0),
        settled: Some(is_settled),
        ..Transfer::default()
    }
}
