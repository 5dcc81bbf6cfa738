//! A link on which the peer sends: its credit, and the messages that it transfers (2.6.7, 2.6.14).

use trunkline_amqp::{
    Attach, DeliveryState, Disposition, Flow, Incoming, Outcome, Rejected, Role, Transfer, condition,
};
use trunkline_broker::{BrokerError, Client, Outgoing, Sent};
use trunkline_message::Address;

use super::connection::{Confirmation, state_within};
use super::transactions::{self, TransactionKey};
use super::{Connection, Refusal};
use crate::context::Context;

/// A sender's credit, renewed when half is used. It covers a disk sync at full speed.
const CREDIT: u32 = 1000;
/// What a message may take besides its body.
const HEADER_BYTES_MAX: usize = 1 << 20;
/// A connection's unfinished messages may take as much as this many of the largest size.
const PARTIAL_MESSAGES_MAX: usize = 4;

pub(super) fn message_bytes_max(context: &Context) -> usize {
    context.limits.message_bytes_max + HEADER_BYTES_MAX
}

pub(super) enum Sink {
    Destination {
        address: Address,
        /// What advisories call it. The link that makes a dynamic node is not announced.
        producer_id: Option<String>,
    },
    /// Each message names its own destination.
    Relay,
    Coordinator,
}

pub(super) struct Producer {
    sink: Sink,
    pub delivery_count: u32,
    credit: u32,
    /// How many of its deliveries wait for room. While any does, it gets no more credit.
    parked_count: usize,
    /// Whether the source knows the outcome `rejected`. If not, a refusal closes the link.
    takes_rejections: bool,
    partial: Option<Box<(Arrival, Vec<u8>)>>,
}

/// What the frames of one delivery have said about it.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub channel: u16,
    pub handle: u32,
    pub id: u32,
    pub is_settled: bool,
    format: u32,
    transaction: Option<TransactionKey>,
}

impl Producer {
    pub fn new(sink: Sink, attach: &Attach<'_>) -> Self {
        let outcomes = attach.source.map(|source| source.outcomes).unwrap_or_default();
        Self {
            sink,
            delivery_count: attach.initial_delivery_count.unwrap_or(0),
            credit: CREDIT,
            parked_count: 0,
            takes_rejections: outcomes.iter().next().is_none() || outcomes.contains("amqp:rejected:list"),
            partial: None,
        }
    }

    pub fn wants_credit(&self) -> bool {
        self.credit <= CREDIT / 2 && self.parked_count == 0
    }

    /// The credit to announce.
    pub fn renew_credit(&mut self) -> u32 {
        if self.parked_count == 0 {
            self.credit = CREDIT;
        }
        self.credit
    }

    /// A sender may use up credit without sending.
    pub fn flow(&mut self, flow: &Flow<'_>) {
        // Senders differ on whether an unfinished delivery counts yet, so its flow is left alone.
        if let Some(count) = flow.delivery_count.filter(|_| self.partial.is_none())
            && let Some(credit) = self.credit.checked_sub(count.wrapping_sub(self.delivery_count))
        {
            (self.delivery_count, self.credit) = (count, credit);
        }
    }

    pub fn close(&mut self, link: (u16, u32), connection: &mut Connection, client: &mut Client) {
        connection.partial_bytes -= self.partial.take().map_or(0, |partial| partial.1.len());
        if self.parked_count > 0 {
            connection.parked.retain(|_, arrival| (arrival.channel, arrival.handle) != link);
        }
        match &self.sink {
            Sink::Coordinator => connection.transactions.abandon(link, client),
            Sink::Destination { producer_id: Some(id), .. } => client.close_producer(id),
            _ => {}
        }
    }

    /// An error closes the link.
    pub fn transfer(
        &mut self,
        channel: u16,
        transfer: &Transfer<'_>,
        payload: &[u8],
        connection: &mut Connection,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let (mut arrival, mut bytes) = match self.partial.take() {
            Some(partial) => *partial,
            None => (self.start(channel, transfer)?, Vec::new()),
        };
        connection.partial_bytes -= bytes.len();
        arrival.is_settled |= transfer.settled == Some(true);
        if let Some(DeliveryState::Transactional(state)) = transfer.state {
            arrival.transaction = Some(transactions::key_of(state.txn_id));
        }
        if transfer.aborted {
            return Ok(());
        }
        let (size_bytes, max) = (bytes.len() + payload.len(), message_bytes_max(context));
        let result = if transfer.delivery_id.is_some_and(|id| id != arrival.id) {
            Err(Refusal::new(condition::INVALID_FIELD, "a delivery began before the one before it had ended"))
        } else if size_bytes > max {
            Err(Refusal::new(condition::MESSAGE_SIZE_EXCEEDED, format!("the message is larger than {max} bytes")))
        } else if connection.partial_bytes + size_bytes > PARTIAL_MESSAGES_MAX * max {
            Err(Refusal::new(condition::RESOURCE_LIMIT_EXCEEDED, "too many large messages are unfinished at once"))
        } else {
            Ok(())
        };
        result.inspect_err(|refusal| arrival.doom(refusal, connection, &mut context.client))?;
        let has_more = transfer.more == Some(true);
        if has_more || !bytes.is_empty() {
            bytes.extend_from_slice(payload);
        }
        if has_more {
            connection.partial_bytes += bytes.len();
            self.partial = Some(Box::new((arrival, bytes)));
            return Ok(());
        }
        let result = self.take(&arrival, if bytes.is_empty() { payload } else { &bytes }, connection, context);
        self.answer(&arrival, result, connection, context)
    }

    /// Answers a delivery that has waited for room. An error closes the link.
    pub fn unpark(
        &mut self,
        arrival: &Arrival,
        result: Result<(), BrokerError>,
        connection: &mut Connection,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        self.parked_count -= 1;
        self.answer(arrival, result.map(|()| Some(Sent::Done)).map_err(Into::into), connection, context)
    }

    /// Tells the sender what became of a delivery. A refusal that no disposition can carry is returned.
    #[inline]
    fn answer(
        &mut self,
        arrival: &Arrival,
        result: Result<Option<Sent>, Refusal>,
        connection: &mut Connection,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        match result {
            Ok(None) => {}
            Ok(Some(Sent::Done)) => arrival.accept(connection),
            Ok(Some(Sent::Parked(ticket))) => {
                self.parked_count += 1;
                connection.parked.insert(ticket, *arrival);
            }
            Err(refusal) if arrival.is_settled || !self.takes_rejections => return Err(refusal),
            Err(refusal) => {
                arrival.settle(Outcome::Rejected(Rejected { error: Some(refusal.error()) }), connection, context)
            }
        }
        Ok(())
    }

    fn start(&mut self, channel: u16, transfer: &Transfer<'_>) -> Result<Arrival, Refusal> {
        let no_id = || Refusal::new(condition::INVALID_FIELD, "a delivery's first transfer has no delivery-id");
        let no_credit = || Refusal::new(condition::TRANSFER_LIMIT_EXCEEDED, "the link has no credit");
        let id = transfer.delivery_id.ok_or_else(no_id)?;
        self.credit = self.credit.checked_sub(1).ok_or_else(no_credit)?;
        self.delivery_count = self.delivery_count.wrapping_add(1);
        let format = transfer.message_format.unwrap_or(0);
        Ok(Arrival { channel, handle: transfer.handle, id, is_settled: false, format, transaction: None })
    }

    /// `None` if the delivery has been answered already.
    fn take(
        &mut self,
        arrival: &Arrival,
        payload: &[u8],
        connection: &mut Connection,
        context: &mut Context,
    ) -> Result<Option<Sent>, Refusal> {
        let destination = match &self.sink {
            Sink::Coordinator => return transactions::control(arrival, payload, connection, context),
            Sink::Destination { address, .. } => Some(address),
            Sink::Relay => None,
        };
        let client = &mut context.client;
        let transaction = arrival.transaction.map(|key| connection.transactions.id_of(key)).transpose()?;
        let outgoing = read_message(arrival, payload, destination, context.limits.message_bytes_max, client)
            .inspect_err(|refusal| arrival.doom(refusal, connection, client))?;
        Ok(Some(client.send(Outgoing { transaction, is_awaited: !arrival.is_settled, ..outgoing })?))
    }
}

fn read_message(
    arrival: &Arrival,
    payload: &[u8],
    destination: Option<&Address>,
    body_bytes_max: usize,
    client: &mut Client,
) -> Result<Outgoing, Refusal> {
    if arrival.format != 0 {
        return Err(Refusal::new(condition::NOT_IMPLEMENTED, format!("message format {} is unknown", arrival.format)));
    }
    let incoming = Incoming::read(payload)?;
    if payload.len() > body_bytes_max && incoming.body_bytes() > body_bytes_max {
        let reason = format!("the message's body is larger than {body_bytes_max} bytes");
        return Err(Refusal::new(condition::MESSAGE_SIZE_EXCEEDED, reason));
    }
    let no_address = || Refusal::new(condition::INVALID_FIELD, "a message on a link with no address needs a `to`");
    let destination = destination.cloned().or_else(|| incoming.to()).ok_or_else(no_address)?;
    let message = incoming.to_message(destination, client.next_serial(), client.now_ms());
    Ok(Outgoing { deliver_at_ms: incoming.deliver_at_ms(client.now_ms()).unwrap_or(0), ..message.into() })
}

impl Arrival {
    /// Confirms the delivery once it is on disk.
    fn accept(&self, connection: &mut Connection) {
        if !self.is_settled {
            let Self { channel, id, transaction, .. } = *self;
            connection.confirm(Confirmation { channel, role: Role::Receiver, first: id, last: id, transaction });
        }
    }

    pub fn settle(&self, outcome: Outcome<'_>, connection: &mut Connection, context: &mut Context) {
        let open = self.transaction.filter(|key| connection.transactions.id_of(*key).is_ok());
        let state = Some(state_within(open.as_ref(), outcome));
        let disposition =
            Disposition { role: Role::Receiver, first: self.id, settled: true, state, ..Disposition::default() };
        connection.answer(self.channel, &disposition, context);
    }

    /// A transaction that has lost one of its messages must not commit.
    fn doom(&self, refusal: &Refusal, connection: &Connection, client: &mut Client) {
        if let Some(Ok(id)) = self.transaction.map(|key| connection.transactions.id_of(key)) {
            client.doom(id, &refusal.description);
        }
    }
}
