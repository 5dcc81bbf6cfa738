//! Producers, their credit and their sends.

use std::collections::HashMap;

use trunkline_artemis::management::Failure;
use trunkline_artemis::{Arrival, Dialect, Head, Packet, WireMessage, from_utf16};
use trunkline_broker::limits::NAME_BYTES_MAX;
use trunkline_broker::{BrokerError, Client, Outgoing, Sent, TransactionId, Upload};
use trunkline_message::{Address, Envelope};

use super::targets::{Target, Targets, resolve};
use super::{Answer, Channel, Parked, Refusal, queues};
use crate::context::Context;

/// Most producers that one connection shows to operators and advisories. Others send all the same.
const PRODUCERS_MAX: usize = 250_000;

#[derive(Default)]
pub(super) struct Producers {
    count: usize,
    targets: Targets,
    /// The addresses for which sends wait for room. Their producers get no credit meanwhile, and so stop.
    held_up: HashMap<String, HeldUp>,
}

#[derive(Default)]
struct HeldUp {
    send_count: usize,
    /// The credit that each channel has asked for.
    requests: HashMap<i64, i32>,
}

impl Producers {
    pub fn open(
        &mut self,
        channel: &mut Channel,
        id: i32,
        address: Option<&str>,
        dialect: Dialect,
        client: &mut Client,
    ) {
        let target = address.filter(|_| self.count < PRODUCERS_MAX).map(|name| resolve(name, None, dialect, client));
        // Nobody waits for an answer. A producer that may not send hears so when it does.
        if let Some(Ok(Target::Destination(destination))) = target
            && client.has_destination(&destination)
            && client.open_producer(&label(channel, id, client), &destination).is_ok()
        {
            self.count += usize::from(channel.producers.insert(id));
        }
    }

    pub fn close(&mut self, channel: &mut Channel, id: i32, client: &mut Client) {
        if channel.producers.remove(&id) {
            self.count -= 1;
            client.close_producer(&label(channel, id, client));
        }
    }

    pub fn close_all(&mut self, channel: &mut Channel, client: &mut Client) {
        channel.producers.clone().into_iter().for_each(|id| self.close(channel, id, client));
        self.held_up.values_mut().for_each(|held_up| _ = held_up.requests.remove(&channel.id));
    }

    pub fn request_credit(&mut self, channel: i64, address: &str, bytes: i32, dialect: Dialect, context: &mut Context) {
        match self.held_up.get_mut(address) {
            Some(held_up) => {
                let asked = held_up.requests.entry(channel).or_default();
                *asked = asked.saturating_add(bytes);
            }
            None => grant(channel, address, bytes, dialect, context),
        }
    }

    pub fn hold_up(&mut self, address: &str) {
        self.held_up.entry(address.to_owned()).or_default().send_count += 1;
    }

    pub fn let_on(&mut self, address: &str, dialect: Dialect, context: &mut Context) {
        match self.held_up.get_mut(address) {
            Some(HeldUp { send_count: count @ 2.., .. }) => *count -= 1,
            _ => {
                let requests = self.held_up.remove(address).unwrap_or_default().requests;
                requests.into_iter().for_each(|(channel, bytes)| grant(channel, address, bytes, dialect, context));
            }
        }
    }

    /// Where a message with this head would go now. `None` if no queue takes it.
    pub fn foresee(
        &mut self,
        channel: &Channel,
        head: Head<'_>,
        dialect: Dialect,
        client: &mut Client,
    ) -> Result<Option<Address>, Refusal> {
        let address = head.address.or(channel.default_address.as_deref()).unwrap_or_default();
        let arrival = Arrival::new(WireMessage { head, body: &[] }, dialect);
        Ok(match self.targets.get(address, arrival.routing, dialect, client)? {
            (Target::Destination(destination) | Target::Subscription(destination, _), _) => Some(destination.clone()),
            (Target::Spread(spread), turn) => {
                let envelope =
                    Envelope::new(Address::queue(from_utf16(address)), client.next_serial(), client.now_ms());
                spread.choose(&arrival.into_message(envelope), &mut turn.clone())
            }
            (Target::Gone, _) => None,
        })
    }

    /// A large message has no body of its own, but an `upload`.
    pub fn send(
        &mut self,
        channel: &mut Channel,
        message: WireMessage<'_>,
        upload: Option<Box<Upload>>,
        is_awaited: bool,
        dialect: Dialect,
        context: &mut Context,
    ) -> Result<Answer, Refusal> {
        let transaction = channel.transaction_for_send(&mut context.client)?;
        // HornetQ's client does not count a large message's address as the session's first.
        if channel.default_address.is_none() && upload.is_none() {
            let address = message.head.address.filter(|address| address.len() <= 2 * NAME_BYTES_MAX);
            channel.default_address = address.map(<[u8]>::to_vec);
        }
        let address = message.head.address.or(channel.default_address.as_deref()).unwrap_or_default();
        let sent = self.accept(address, (message, upload), transaction, is_awaited, dialect, context);
        // A requestor of the core API does not wait for its send, only for the reply.
        if let Err(refusal) = &sent
            && queues::refuse_management(&from_utf16(address)).is_err()
            && let Some(failure) = Failure::new(message.head, dialect, &refusal.text)
        {
            let reply = failure.message();
            let to = reply.head.address.unwrap_or_default();
            let answered = self.accept(to, (reply, None), None, false, Dialect::CURRENT, context);
            if answered.is_ok() && !is_awaited {
                return Ok(Answer::Done);
            }
        }
        let doom = |refusal: &Refusal| transaction.into_iter().for_each(|id| context.client.doom(id, &refusal.text));
        Ok(Answer::once(sent.inspect_err(doom)?, || Parked::Send(from_utf16(address))))
    }

    fn accept(
        &mut self,
        address: &[u8],
        (message, upload): (WireMessage<'_>, Option<Box<Upload>>),
        transaction: Option<TransactionId>,
        is_awaited: bool,
        dialect: Dialect,
        context: &mut Context,
    ) -> Result<Sent, Refusal> {
        let (client, max) = (&mut context.client, context.limits.message_bytes_max);
        if message.body.len() > max {
            return Err(BrokerError::OverLimit { what: "the size of the message in bytes", max }.into());
        }
        let arrival = Arrival::new(message, dialect);
        let deliver_at_ms = if arrival.deliver_at_ms > client.now_ms() { arrival.deliver_at_ms } else { 0 };
        let (target, turn) = self.targets.get(address, arrival.routing, dialect, client)?;
        let destination = match target {
            Target::Destination(destination) | Target::Subscription(destination, _) => destination.clone(),
            Target::Spread(_) => Address::queue(from_utf16(address)),
            Target::Gone => return Ok(Sent::Done),
        };
        let duplicate_id = arrival.duplicate_id;
        let message = arrival.into_message(Envelope::new(destination, client.next_serial(), client.now_ms()));
        let mut outgoing = Outgoing { upload, transaction, deliver_at_ms, is_awaited, ..message.into() };
        outgoing.identifies_transaction = duplicate_id.is_some();
        if let Target::Spread(spread) = target {
            // Only the queue that took a message would know its resend.
            let mut fixed_turn = duplicate_id.map(|hash| hash as usize);
            let turn = fixed_turn.as_mut().unwrap_or(turn);
            let Some(chosen) = spread.choose(&outgoing.message, turn) else { return Ok(Sent::Done) };
            outgoing.message.envelope.destination = chosen;
        }
        let sent = match target {
            Target::Subscription(_, name) => client.send_to_subscription(outgoing, name),
            _ => client.send(outgoing),
        };
        match sent {
            Err(BrokerError::NoSuchDestination(gone)) if gone.kind.is_temporary() => Ok(Sent::Done),
            sent => Ok(sent?),
        }
    }
}

fn label(channel: &Channel, id: i32, client: &Client) -> String {
    format!("{}:{}:{id}", client.connection_id(), channel.id)
}

fn grant(channel: i64, address: &str, bytes: i32, dialect: Dialect, context: &mut Context) {
    context.reply(|out| Packet::ProducerCredit { bytes, address: address.to_owned() }.encode(channel, dialect, out));
}
