//! STOMP 1.0 to 1.2, with ActiveMQ's extensions and its choice of which errors end a connection.

mod connect;
mod destinations;
mod refusal;
mod subscriptions;
mod transactions;

use std::collections::HashMap;
use std::task::Poll;

use trunkline_broker::{Barrier, BrokerError, Event, Outgoing, Sent, Ticket};
use trunkline_stomp::{Command, Decoded, Decoder, Frame, Version, write_error, write_receipt};

use self::destinations::Destinations;
use self::refusal::Refusal;
use self::subscriptions::Subscriptions;
use self::transactions::Transaction;
use crate::CloseReason;
use crate::context::{Context, Phase, Protocol};

/// No frame before CONNECT has a use for a body.
const HANDSHAKE_BODY_BYTES_MAX: usize = 4096;

pub(crate) struct Stomp {
    decoder: Decoder,
    version: Version,
    destinations: Destinations,
    subscriptions: Subscriptions,
    transactions: HashMap<String, Transaction>,
    /// Sends and commits that wait for room, each with the receipt that it asked for.
    parked: HashMap<Ticket, (Option<String>, Option<Transaction>)>,
}

impl Stomp {
    pub fn new() -> Self {
        Self {
            decoder: Decoder::new(frame_limits(HANDSHAKE_BODY_BYTES_MAX)),
            version: Version::default(),
            destinations: Destinations::default(),
            subscriptions: Subscriptions::default(),
            transactions: HashMap::new(),
            parked: HashMap::new(),
        }
    }

    fn handle(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<(), Refusal> {
        if !matches!(context.phase, Phase::Open) {
            if frame.command != Command::Connect {
                return Err(Refusal::fatal("Not connected: the first frame must be CONNECT"));
            }
            context.is_stalled = self.connect(frame, context)? == Poll::Pending;
            return Ok(());
        }
        match frame.command {
            Command::Send => {
                if let Sent::Parked(ticket) = self.send(frame, context)? {
                    self.parked.insert(ticket, (frame.receipt().map(Into::into), None));
                    return Ok(());
                }
            }
            Command::Ack | Command::Nack => self.acknowledge(frame, context)?,
            Command::Subscribe => self.subscribe(frame, context)?,
            Command::Unsubscribe => self.unsubscribe(frame, context)?,
            Command::Begin => self.begin(frame, context)?,
            Command::Commit | Command::Abort => {
                if let Some((ticket, transaction)) = self.end(frame, context)? {
                    self.parked.insert(ticket, (frame.receipt().map(Into::into), Some(transaction)));
                    return Ok(());
                }
            }
            Command::Disconnect => {
                self.subscriptions.settle_sent(&mut context.client);
                context.close(CloseReason::Disconnected);
            }
            Command::Connect => return Err(Refusal::new("Already connected.")),
            other => {
                return Err(Refusal::fatal(format!("Unknown STOMP action: {} is for servers to send", other.as_str())));
            }
        }
        if let Some(receipt) = frame.receipt() {
            let barrier = self.confirm(&receipt, context)?;
            if frame.command == Command::Subscribe {
                context.events_after = barrier;
            }
        }
        Ok(())
    }

    fn confirm(&self, receipt: &str, context: &mut Context) -> Result<Barrier, BrokerError> {
        let barrier = context.client.barrier()?;
        context.replies.push(barrier, |out| write_receipt(out, self.version, receipt));
        Ok(barrier)
    }

    fn unpark(&mut self, ticket: Ticket, result: Result<(), BrokerError>, context: &mut Context) {
        let Some((receipt, transaction)) = self.parked.remove(&ticket) else { return };
        if let Some(transaction) = transaction {
            self.conclude(transaction, result.is_ok(), &mut context.client);
        }
        if let Err(error) =
            result.and_then(|()| receipt.as_deref().map(|receipt| self.confirm(receipt, context)).transpose())
        {
            self.refuse(error.into(), receipt.as_deref(), context);
        }
    }

    fn send(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<Sent, Refusal> {
        let transaction = self.transaction_of(frame)?.map(|transaction| transaction.id);
        let client = &mut context.client;
        let mut read = || {
            let destination = self.destinations.of_send(frame, client)?;
            let reply_to = self.destinations.reply_to(frame, client)?;
            Ok::<_, Refusal>(frame.to_message(destination, reply_to, client.next_serial(), client.now_ms())?)
        };
        match read() {
            Ok(message) => {
                Ok(client.send(Outgoing { transaction, is_awaited: frame.receipt().is_some(), ..message.into() })?)
            }
            Err(refusal) => {
                transaction.inspect(|id| client.doom(*id, &refusal.message));
                Err(refusal)
            }
        }
    }

    fn refuse(&mut self, refusal: Refusal, receipt: Option<&str>, context: &mut Context) {
        context.reply(|out| write_error(out, self.version, &refusal.message, receipt));
        if refusal.is_fatal || !matches!(context.phase, Phase::Open) {
            context.close(if refusal.is_fatal {
                CloseReason::Violation(refusal.message)
            } else {
                CloseReason::Refused(refusal.message)
            });
        }
    }
}

impl Protocol for Stomp {
    fn receive(&mut self, input: &[u8], context: &mut Context) -> usize {
        let mut used = 0;
        while context.takes_input() {
            match self.decoder.decode(&input[used..]) {
                Ok(Decoded::NeedMore { used_bytes }) => return used + used_bytes,
                Ok(Decoded::Frame { frame, used_bytes }) => {
                    if let Err(refusal) = self.handle(&frame, context) {
                        self.refuse(refusal, frame.receipt().as_deref(), context);
                    }
                    used += if context.is_stalled { 0 } else { used_bytes };
                }
                Err(error) => self.refuse(Refusal::fatal(error.to_string()), None, context),
            }
        }
        used
    }

    fn deliver(&mut self, event: Event, context: &mut Context, out: &mut Vec<u8>) {
        match event {
            Event::Deliveries { consumer, queue, deliveries } => {
                self.write_deliveries(consumer, queue.as_ref(), deliveries, &mut context.client, out);
            }
            Event::BrowseEnded { consumer } => self.write_browse_end(consumer, out),
            Event::Unparked { ticket, result } => self.unpark(ticket, result, context),
            Event::Evicted => context.close(CloseReason::Evicted),
        }
    }

    fn written(&mut self, context: &mut Context) {
        self.subscriptions.settle_sent(&mut context.client);
    }

    fn closing(&mut self, reason: &CloseReason, context: &mut Context) {
        if matches!(reason, CloseReason::Withdrawn(_) | CloseReason::Stalled(_)) {
            context.reply(|out| write_error(out, self.version, &reason.to_string(), None));
        }
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        out.push(b'\n');
    }
}

fn frame_limits(body_bytes_max: usize) -> trunkline_stomp::Limits {
    trunkline_stomp::Limits { body_bytes_max, ..Default::default() }
}
