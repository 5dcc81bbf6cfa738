//! OpenWire, as the ActiveMQ Java client speaks it.

mod acks;
mod consumers;
mod exceptions;
mod handover;
mod notices;
mod opening;
mod producers;
mod replays;
mod transactions;

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use trunkline_broker::{Barrier, BrokerError, Client, Event, Ticket};
use trunkline_message::Address;
use trunkline_openwire::{
    self as wire, BrokerInfo, Command, ConnectionError, DataArrayResponse, DataStructure, Decoded, Decoder,
    DestinationOperation, Encoder, ExceptionResponse, Frame, IntegerResponse, KeepAliveInfo, ProducerAck, RemoveInfo,
    Response,
};

use self::consumers::Consumers;
use self::exceptions::Exception;
pub use self::handover::{Caller, Handover};
use self::producers::Producers;
use self::replays::Replays;
use self::transactions::Transaction;
use crate::CloseReason;
use crate::context::{Context, Phase, Protocol};
use crate::signpost::Follower;

/// What a message may take besides its body. A frame may take as much again, so that whatever is accepted still
/// fits one when it is dispatched with the broker's additions.
const HEADER_BYTES_MAX: usize = 1 << 20;

pub(crate) struct OpenWire {
    decoder: Decoder,
    encoder: Encoder,
    producers: Producers,
    consumers: Consumers,
    /// When each timed pull ends.
    pulls: BTreeSet<(Instant, trunkline_broker::ConsumerId)>,
    transactions: HashMap<wire::TransactionId, Transaction>,
    replays: Replays,
    /// How many of them are XA branches.
    branch_count: usize,
    /// Requests that wait for room, each with the id of the command to answer, if it wants an answer.
    parked: HashMap<Ticket, (Option<i32>, Parked)>,
    /// Set if the peer is an ActiveMQ's network connector.
    caller: Option<Box<BrokerInfo>>,
    follower: Option<Follower>,
}

/// What a request that succeeded is answered with.
enum Answer {
    Done,
    Integer(i32),
    Data(Vec<DataStructure<'static>>),
    Later(Ticket, Parked),
}

enum Parked {
    /// With what reopens its producer's window.
    Send(Option<ProducerAck>),
    Commit(Transaction),
    BranchCommit,
    BranchPrepare,
}

impl OpenWire {
    pub fn new(context: &mut Context) -> Self {
        let mut session = Self {
            decoder: Decoder::default(),
            encoder: Encoder::default(),
            producers: Producers::default(),
            consumers: Consumers::new(context.client.now_ms()),
            pulls: BTreeSet::new(),
            transactions: HashMap::new(),
            replays: Replays::default(),
            branch_count: 0,
            parked: HashMap::new(),
            caller: None,
            follower: None,
        };
        session.reply(Barrier::default(), opening::offer(context), context);
        session
    }

    /// Queues a command that leaves once `barrier` is passed. It overtakes or follows dispatches freely, so after
    /// the handshake it must have no field that goes through the marshal cache.
    fn reply<'a>(&mut self, barrier: Barrier, command: impl Into<Command<'a>>, context: &mut Context) {
        let frame = Frame::oneway(command);
        let mut result = Ok(());
        context.replies.push(barrier, |out| result = self.encoder.encode(&frame, out));
        if let Err(error) = result {
            context.close(CloseReason::Violation(format!("its frame size is too small for a reply: {error}")));
        }
    }

    fn handle(&mut self, frame: &Frame<'_>, context: &mut Context) {
        if !matches!(context.phase, Phase::Open) {
            return self.negotiate(&frame.command, context).unwrap_or_else(|reason| self.violated(reason, context));
        }
        if matches!(frame.command, Command::KeepAliveInfo(_)) {
            if frame.response_required {
                self.reply(Barrier::default(), KeepAliveInfo {}, context);
            }
            return;
        }
        if let Command::ConnectionInfo(info) = &frame.command {
            self.replays = Replays::after(info.failover_reconnect);
        } else if self.replays.is_watching() {
            self.watch_replays(frame, &mut context.client);
        }
        let result = self.execute(frame, context);
        if !context.is_stalled {
            self.answer(frame.response_required.then_some(frame.command_id), result, context);
        }
    }

    fn answer(&mut self, request: Option<i32>, result: Result<Answer, Exception>, context: &mut Context) {
        let (correlation_id, result) = match (request, result) {
            (_, Ok(Answer::Later(ticket, parked))) => return drop(self.parked.insert(ticket, (request, parked))),
            (None, Ok(_)) => return,
            (None, Err(exception)) => return self.report(exception, context),
            (Some(correlation_id), result) => (correlation_id, result),
        };
        // A refusal waits too: "no such branch" must not outrun the record that ended the branch.
        let (barrier, result) = match context.client.barrier() {
            Ok(barrier) => (barrier, result),
            Err(error) => (Barrier::default(), result.and(Err(error.into()))),
        };
        match result {
            Ok(Answer::Integer(result)) => self.reply(barrier, IntegerResponse { correlation_id, result }, context),
            Ok(Answer::Data(data)) => {
                self.reply(barrier, DataArrayResponse { correlation_id, data: Some(data) }, context)
            }
            Ok(_) => self.reply(barrier, Response { correlation_id }, context),
            Err(Exception(exception)) => {
                self.reply(barrier, ExceptionResponse { correlation_id, exception: Some(exception) }, context)
            }
        }
    }

    fn unpark(&mut self, ticket: Ticket, result: Result<(), BrokerError>, context: &mut Context) {
        let Some((request, parked)) = self.parked.remove(&ticket) else { return };
        let result = match parked {
            Parked::BranchCommit => result.map(|()| Answer::Done).map_err(Exception::xa),
            Parked::BranchPrepare => result.map(|()| Answer::Integer(transactions::XA_OK)).map_err(Exception::xa),
            _ => result.map(|()| Answer::Done).map_err(Exception::from),
        };
        match parked {
            Parked::Send(Some(window)) => self.reply(Barrier::default(), window, context),
            Parked::Commit(transaction) if result.is_err() => self.roll_back(transaction, &mut context.client),
            _ => {}
        }
        self.answer(request, result, context);
    }

    fn execute(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<Answer, Exception> {
        match &frame.command {
            Command::ConnectionInfo(info) => self.open(info, context)?,
            Command::ShutdownInfo(_) => context.close(CloseReason::Disconnected),
            Command::RemoveInfo(removal) => self.remove(removal, context),
            Command::ControlCommand(_)
            | Command::FlushCommand(_)
            | Command::ConnectionControl(_)
            | Command::ConnectionError(_) => {}
            Command::BrokerInfo(info) if info.network_connection && context.client.client_id().is_none() => {
                self.caller = Some(Box::new(info.clone()));
            }
            Command::BrokerInfo(_) => self.violated("its BrokerInfo does not open a network link".into(), context),
            _ if context.client.client_id().is_none() => {
                return Err(Exception::illegal_state("the connection has not been opened"));
            }
            Command::Message(message) => return self.send(message, frame.response_required, context),
            Command::MessageAck(ack) => self.acknowledge(ack, context)?,
            Command::MessagePull(pull) => self.pull(pull, context),
            Command::SessionInfo(_) => {}
            Command::ProducerInfo(info) => self.producers.open(info, frame.response_required, &mut context.client)?,
            Command::ConsumerInfo(info) => self.consumers.open(info, &mut context.client)?,
            Command::ConsumerControl(control) => self.consumers.control(control, &mut context.client),
            Command::TransactionInfo(info) => return self.transact(info, &mut context.client),
            Command::DestinationInfo(info) => {
                let address = info.destination.as_ref().ok_or_else(Exception::no_destination)?;
                match info.operation {
                    DestinationOperation::Add => context.client.create_destination(address)?,
                    DestinationOperation::Remove => self.delete(address, &mut context.client)?,
                }
            }
            Command::RemoveSubscriptionInfo(info) => {
                let mut name =
                    consumers::subscription_name(info.subscription_name.clone().unwrap_or_default(), &context.client);
                name.client_id.take_if(|_| info.client_id.as_deref() == Some(wire::Sharing::NO_CLIENT_ID));
                context.client.unsubscribe(&name)?;
            }
            _ => self.violated("it sent a command that only a broker sends".into(), context),
        }
        Ok(Answer::Done)
    }

    /// CMS deletes its temporary destinations when it closes, while their consumers are still open here.
    fn delete(&mut self, address: &Address, client: &mut Client) -> Result<(), BrokerError> {
        match client.delete_destination(address) {
            Err(BrokerError::DestinationInUse(_)) if address.kind.is_temporary() => {
                self.consumers.close_on(address, client);
                client.delete_destination(address)
            }
            result => result,
        }
    }

    /// Closes a connection, or a session, consumer or producer of it.
    fn remove(&mut self, removal: &RemoveInfo, context: &mut Context) {
        let Some(subject) = &removal.object_id else { return };
        let is_connection = matches!(subject, wire::Identity::Connection(_));
        if is_connection {
            self.roll_back_all(&mut context.client);
        }
        self.follow_branches(&mut context.client);
        self.producers.close(subject, &mut context.client);
        self.consumers.close(subject, removal.last_delivered_sequence_id, &mut context.client);
        if is_connection {
            context.client.close();
        }
    }

    /// Tells the client's exception listener of a failure that no request waits to hear of.
    fn report(&mut self, Exception(exception): Exception, context: &mut Context) {
        self.reply(Barrier::default(), ConnectionError { exception: Some(exception), connection_id: None }, context);
    }

    fn violated(&mut self, reason: String, context: &mut Context) {
        self.report(Exception::new("java.io.IOException", &reason), context);
        context.close(CloseReason::Violation(reason));
    }
}

impl Protocol for OpenWire {
    fn receive(&mut self, input: &[u8], context: &mut Context) -> usize {
        let mut used = 0;
        while context.takes_input() {
            match self.decoder.decode(&input[used..]) {
                Ok(Decoded::NeedMore { .. }) => break,
                Ok(Decoded::Frame { ref frame, used_bytes }) => {
                    self.handle(frame, context);
                    used += if context.is_stalled { 0 } else { used_bytes };
                }
                Err(error) => self.violated(error.to_string(), context),
            }
        }
        used
    }

    fn deliver(&mut self, event: Event, context: &mut Context, out: &mut Vec<u8>) {
        match event {
            Event::Deliveries { consumer, queue, deliveries } => {
                self.dispatch(consumer, queue.as_ref(), deliveries, &mut context.client, out);
            }
            Event::BrowseEnded { consumer } => self.dispatch_nothing(consumer, out),
            Event::Unparked { ticket, result } => self.unpark(ticket, result, context),
            Event::Evicted => context.close(CloseReason::Evicted),
        }
    }

    fn idle(&mut self, context: &mut Context, out: &mut Vec<u8>) {
        self.end_due_pulls(context, out);
        if let Some(control) = self.follower.as_mut().and_then(Follower::news) {
            // A list that is too long for the client's frames is left out.
            let _ = self.encoder.encode(&Frame::oneway(control), out);
        }
    }

    fn hand_over(self: Box<Self>, client: Client, unread: Vec<u8>) -> Option<Handover> {
        let Self { caller, decoder, encoder, .. } = *self;
        let caller = caller.map(|info| Box::new(Caller { client, info: *info, decoder, encoder, unread }));
        Some(caller.map_or(Handover::Trunkline, Handover::ActiveMq))
    }

    fn closing(&mut self, reason: &CloseReason, context: &mut Context) {
        match reason {
            CloseReason::Withdrawn(reason) => self.report(Exception::security(reason), context),
            CloseReason::Stalled(_) => self.report(Exception::new("java.io.IOException", reason), context),
            _ => {}
        }
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        // It cannot fail: BrokerInfo, which is larger, has been sent.
        let _ = self.encoder.encode(&Frame::oneway(KeepAliveInfo {}), out);
    }

    fn deadline(&self) -> Option<Instant> {
        self.pulls.first().map(|(deadline, _)| *deadline)
    }
}
