//! The Core protocol, as the Java clients of Artemis and HornetQ speak it.

mod berths;
mod bindings;
mod branches;
mod catalogue;
mod channel;
mod consumer;
mod consumers;
mod doubt;
mod downloads;
mod numbering;
mod opening;
mod producers;
mod queues;
mod reattachment;
mod refusal;
mod resend;
mod targets;
mod tether;
mod topology;
mod uploads;

use std::collections::HashMap;
use std::time::Instant;

use trunkline_artemis::{
    ARTEMIS_GREETING, Dialect, ErrorCode, Frame, NO_CORRELATION, PING_CHANNEL, Packet, SESSIONS_CHANNEL, decode,
};
use trunkline_broker::{Barrier, BrokerError, Event, Sent, Ticket};

pub(crate) use self::berths::{Berths, Relay};
use self::branches::Branches;
use self::catalogue::Catalogue;
use self::channel::Channel;
use self::consumers::Consumers;
use self::opening::Peer;
use self::producers::Producers;
pub use self::reattachment::Detached;
use self::refusal::Refusal;
pub(crate) use self::tether::Tether;
pub use self::topology::Succession;
use crate::CloseReason;
use crate::context::{Context, Protocol};

/// What a message may take besides its body.
const HEAD_BYTES_MAX: usize = 1 << 20;

pub(crate) struct Artemis {
    /// Settled by the greeting, and then by the version that the client names.
    dialect: Dialect,
    is_greeted: bool,
    peer: Peer,
    /// The sessions.
    channels: HashMap<i64, Channel>,
    /// Those that are due to have their packets confirmed.
    to_confirm: Vec<i64>,
    catalogue: Catalogue,
    producers: Producers,
    consumers: Consumers,
    branches: Branches,
    /// Requests that wait for room.
    parked: HashMap<Ticket, (Request, Parked)>,
    has_logged_refusal: bool,
    /// How many successions the listener had had when the client was last told. `None` until it subscribes.
    topology_told: Option<u64>,
    /// When the sessions that have not been reattached end.
    stragglers_deadline: Option<Instant>,
}

/// What it takes to answer a packet.
#[derive(Clone, Copy)]
struct Request {
    channel: i64,
    /// The correlation id, if a response is awaited.
    awaits: Option<i64>,
    /// Whether the client would believe in a message that is lost, if a refusal went unsaid.
    is_vital: bool,
}

/// What a request that succeeded is answered with.
enum Answer {
    Done,
    With(Box<Packet<'static>>),
    Later(Ticket, Parked),
}

enum Parked {
    /// With the address that it named.
    Send(String),
    Commit,
    Branch,
}

impl Answer {
    fn with(packet: Packet<'static>) -> Self {
        Self::With(Box::new(packet))
    }

    fn once(sent: Sent, parked: impl FnOnce() -> Parked) -> Self {
        match sent {
            Sent::Done => Self::Done,
            Sent::Parked(ticket) => Self::Later(ticket, parked()),
        }
    }
}

impl Artemis {
    pub fn new(now_ms: u64) -> Self {
        Self {
            dialect: Dialect::CURRENT,
            is_greeted: false,
            peer: Peer::default(),
            channels: HashMap::new(),
            to_confirm: Vec::new(),
            catalogue: Catalogue::default(),
            producers: Producers::default(),
            consumers: Consumers::new(now_ms),
            branches: Branches::default(),
            parked: HashMap::new(),
            has_logged_refusal: false,
            topology_told: None,
            stragglers_deadline: None,
        }
    }

    /// Queues a packet that leaves once `barrier` is passed.
    fn reply(&self, barrier: Barrier, channel: i64, packet: &Packet<'_>, context: &mut Context) {
        context.replies.push(barrier, |out| packet.encode(channel, self.dialect, out));
    }

    fn handle(&mut self, Frame { channel, packet, size_bytes }: &Frame<'_>, context: &mut Context) {
        let mut request = Request { channel: *channel, awaits: Some(NO_CORRELATION), is_vital: false };
        if let Some(tether) = &mut context.tether {
            if let Packet::Confirmed { last } = packet {
                tether.confirm(*channel, *last);
                return;
            }
            if tether.is_detached(*channel) {
                // The client sends it again once the session is reattached.
                return;
            }
            if self.channels.get_mut(channel).is_some_and(|session| session.is_repeat(packet, self.dialect)) {
                return self.confirm(*channel, context);
            }
        }
        if matches!(*channel, PING_CHANNEL | SESSIONS_CHANNEL) || matches!(packet, Packet::Other { .. }) {
            if self.channels.get_mut(channel).is_some_and(|session| session.count(packet, *size_bytes, self.dialect)) {
                self.to_confirm.push(*channel);
            }
            let result = self.attend(packet, context);
            return result.unwrap_or_else(|refusal| self.refuse(Barrier::default(), request, refusal, context));
        }
        request.awaits = packet.awaits(self.dialect);
        let Some(session) = self.channels.get_mut(channel) else {
            // Credit, for one, comes from a thread of its own, and so may follow the session's end.
            let refusal = Refusal::new(ErrorCode::CLOSED, format_args!("no session is open on channel {channel}"));
            return self.refuse(Barrier::default(), request, refusal, context);
        };
        if let Packet::Send { message: trunkline_artemis::WireMessage { head, .. }, .. } = packet {
            request.is_vital = session.sends_alone() && (head.durable || session.is_confirmed());
        } else if let Packet::SendChunk { .. } = packet {
            request.is_vital = session.sends_alone() && (session.may_be_uploading_durable() || session.is_confirmed());
        }
        let result = self.execute(*channel, packet, request.awaits.is_some(), context);
        if context.is_stalled {
            return;
        }
        if self.channels.get_mut(channel).is_some_and(|session| session.count(packet, *size_bytes, self.dialect)) {
            self.to_confirm.push(*channel);
        }
        if matches!(packet, Packet::Close {}) {
            self.confirm(*channel, context);
            self.forget_session(*channel, context);
        }
        self.answer(request, result, context);
    }

    fn execute(
        &mut self,
        id: i64,
        packet: &Packet<'_>,
        is_awaited: bool,
        context: &mut Context,
    ) -> Result<Answer, Refusal> {
        let Self { channels, consumers, catalogue, producers, branches, peer, .. } = self;
        let (channel, dialect) = (channels.get_mut(&id).expect("the caller has found it"), self.dialect);
        let follows_address = std::mem::replace(&mut channel.has_just_asked, false);
        let client = &mut context.client;
        match packet {
            Packet::Send { message, .. } => {
                return producers.send(channel, *message, None, is_awaited, dialect, context);
            }
            Packet::SendLarge { head } => self.begin_upload(id, head, context),
            Packet::SendChunk { chunk } => return producers.take_chunk(channel, chunk, dialect, context),
            Packet::RequestCredit { bytes, address } => producers.request_credit(id, address, *bytes, dialect, context),
            Packet::CreateProducer { producer, address } => {
                peer.introduce(client);
                producers.open(channel, *producer, address.as_deref(), dialect, client);
            }
            Packet::RemoveProducer { producer } => producers.close(channel, *producer, client),

            Packet::CreateConsumer { .. } => return self.open_consumer(id, packet, context),
            Packet::CloseConsumer { consumer } => consumers.close(channel, *consumer, catalogue, client),
            Packet::ConsumerCredit { consumer, bytes } => {
                consumers.change(channel, *consumer, client, |consumer| consumer.add_credit(*bytes));
            }
            Packet::ForceDelivery { consumer, sequence } => {
                consumers.change(channel, *consumer, client, |consumer| consumer.force(*sequence, context.now));
            }
            Packet::Acknowledge { consumer, message, .. } | Packet::AcknowledgeOne { consumer, message, .. } => {
                let is_cumulative = matches!(packet, Packet::Acknowledge { .. });
                consumers.acknowledge(channel, *consumer, *message, is_cumulative, client)?;
            }
            Packet::Expired { consumer, message } => consumers.expire(channel, *consumer, *message, client),
            Packet::Start {} | Packet::Stop {} => consumers.run(channel, matches!(packet, Packet::Start {}), client),

            Packet::Commit { .. } => return channel.commit(client),
            Packet::Rollback { is_next_seen } => {
                branches.abandon(channel, client);
                channel.roll_back(client);
                consumers.take_back(channel, *is_next_seen, client);
            }
            Packet::Close {} => {
                channel.roll_back(client);
                consumers.close_all(channel, catalogue, client);
                producers.close_all(channel, client);
                channel.tokens.drain(..).for_each(|token| client.release_token(&token));
            }
            // Nothing is kept for this connection to be sent again.
            Packet::Confirmed { .. } => {}
            Packet::AddOldMetadata { key, value } | Packet::AddMetadata { key, value, .. } => {
                catalogue.is_for_jms |= key == opening::JMS_SESSION;
                peer.note_metadata(key, value, client);
            }
            Packet::AddUniqueMetadata { key, value, .. } => peer.claim_metadata(channel, key, value, context)?,

            Packet::QueryAddress { address } => {
                refusal::check_name(address)?;
                (channel.asked, channel.has_just_asked) = (address.clone(), true);
                return Ok(Answer::with(Packet::Address {
                    info: catalogue.describe_address(address, dialect, client),
                }));
            }
            Packet::QueryQueue { name } => {
                let info = catalogue.describe_queue(name, &channel.asked, follows_address, dialect, client);
                return Ok(Answer::with(Packet::Queue { info }));
            }
            Packet::CreateAddress { address, routings, .. } => {
                channel.has_just_asked = follows_address;
                queues::create_address(address, routings, dialect, client)?;
            }
            Packet::CreateQueue { .. } | Packet::CreateOldSharedQueue { .. } | Packet::CreateSharedQueue { .. } => {
                catalogue.create(packet, &channel.asked, peer, dialect, client)?;
            }
            Packet::DeleteQueue { name } => catalogue.delete(name, &channel.asked, dialect, client)?,
            _ => {
                if matches!(packet, Packet::XaRollback { .. }) {
                    // The client has emptied its buffers, whatever becomes of the branch.
                    consumers.take_back(channel, false, client);
                }
                return branches.step(channel, packet, context).ok_or_else(|| Refusal::unsupported(packet, dialect));
            }
        }
        Ok(Answer::Done)
    }

    fn answer(&mut self, request: Request, result: Result<Answer, Refusal>, context: &mut Context) {
        let (correlation, result) = match (request.awaits, result) {
            (_, Ok(Answer::Later(ticket, parked))) => return self.park(ticket, request, parked),
            (None, Ok(_)) => return,
            (None, Err(refusal)) => return self.refuse(Barrier::default(), request, refusal, context),
            (Some(correlation), result) => (correlation, result),
        };
        // A refusal waits too: "no such branch" must not outrun the record that ended the branch.
        let (barrier, result) = match context.client.barrier() {
            Ok(barrier) => (barrier, result),
            Err(error) => (Barrier::default(), result.and(Err(error.into()))),
        };
        match result {
            Ok(Answer::With(packet)) => self.reply(barrier, request.channel, &packet, context),
            Ok(_) => self.reply(barrier, request.channel, &Packet::Done { correlation }, context),
            Err(refusal) => self.refuse(barrier, request, refusal, context),
        }
    }

    /// Core has no way to report a failure that nobody waits for, other than to hang up.
    fn refuse(&mut self, barrier: Barrier, request: Request, Refusal { code, text }: Refusal, context: &mut Context) {
        if let Some(correlation) = request.awaits {
            self.reply(barrier, request.channel, &Packet::Exception { code, text: Some(text), correlation }, context);
        } else if request.is_vital {
            context.close(CloseReason::Refused(format!("a send that it did not wait for failed: {text}")));
        } else if ![ErrorCode::CLOSED, ErrorCode::QUEUE_EXISTS].contains(&code)
            && !std::mem::replace(&mut self.has_logged_refusal, true)
        {
            let peer = context.entrance.address;
            tracing::warn!(%peer, reason = text, "a request that its client does not wait for is refused; more may follow");
        }
    }

    fn park(&mut self, ticket: Ticket, request: Request, parked: Parked) {
        if let Parked::Send(address) = &parked {
            self.producers.hold_up(address);
        }
        self.channels.entry(request.channel).and_modify(|channel| channel.parked_count += 1);
        self.parked.insert(ticket, (request, parked));
    }

    fn unpark(&mut self, ticket: Ticket, result: Result<(), BrokerError>, context: &mut Context) {
        let Some((request, parked)) = self.parked.remove(&ticket) else { return };
        let result = match &parked {
            Parked::Branch => Ok(branches::result(result.map(|()| branches::XA_OK).map_err(Into::into))),
            _ => result.map(|()| Answer::Done).map_err(Refusal::from),
        };
        self.answer(request, result, context);
        if let Parked::Send(address) = &parked {
            self.producers.let_on(address, self.dialect, context);
        }
        if let Some(channel) = self.channels.get_mut(&request.channel) {
            channel.parked_count = channel.parked_count.saturating_sub(1);
            self.confirm(request.channel, context);
        }
    }

    /// Tells a client that keeps its packets which of them are safe. It takes that for the success of its sends.
    fn confirm(&mut self, id: i64, context: &mut Context) {
        let channel = self.channels.get_mut(&id).filter(|_| !context.is_closing());
        let Some(last) = channel.and_then(|channel| channel.take_confirmation(self.dialect)) else { return };
        match context.client.barrier() {
            Ok(barrier) => self.reply(barrier, id, &Packet::Confirmed { last }, context),
            Err(error) => context.close(CloseReason::Refused(error.to_string())),
        }
    }

    fn violated(&mut self, channel: i64, reason: String, context: &mut Context) {
        let request = Request { channel, awaits: Some(NO_CORRELATION), is_vital: false };
        self.refuse(Barrier::default(), request, Refusal::new(ErrorCode::GENERIC, &reason), context);
        context.close(CloseReason::Violation(reason));
    }
}

impl Protocol for Artemis {
    fn receive(&mut self, input: &[u8], context: &mut Context) -> usize {
        let mut used = 0;
        if !self.is_greeted && context.takes_input() {
            let Some(greeting) = input.get(..ARTEMIS_GREETING.len()) else { return 0 };
            match Dialect::greeted_by(greeting) {
                Some(dialect) => (self.dialect, self.is_greeted, used) = (dialect, true, greeting.len()),
                None => self.violated(SESSIONS_CHANNEL, "it began with neither ARTEMIS nor HORNETQ".into(), context),
            }
        }
        while context.takes_input() {
            match decode(&input[used..], self.dialect, context.limits.message_bytes_max + HEAD_BYTES_MAX) {
                Ok(None) => break,
                Ok(Some(frame)) => {
                    self.handle(&frame, context);
                    used += if context.is_stalled { 0 } else { frame.size_bytes };
                }
                Err(error) => self.violated(error.channel, error.to_string(), context),
            }
        }
        while let Some(channel) = self.to_confirm.pop() {
            self.confirm(channel, context);
        }
        used
    }

    fn deliver(&mut self, event: Event, context: &mut Context, out: &mut Vec<u8>) {
        match event {
            Event::Deliveries { consumer, queue, deliveries } => {
                self.consumers.deliver(consumer, queue, deliveries, context, out);
            }
            Event::BrowseEnded { consumer } => self.consumers.end_browse(consumer),
            Event::Unparked { ticket, result } => self.unpark(ticket, result, context),
            Event::Evicted => context.close(CloseReason::Evicted),
        }
    }

    fn idle(&mut self, context: &mut Context, out: &mut Vec<u8>) {
        self.consumers.attend(context, out);
        self.branches.time_out(context);
        self.tell_topology(context, out);
        self.abandon_stragglers(context);
    }

    fn closing(&mut self, reason: &CloseReason, context: &mut Context) {
        if *reason == CloseReason::HungUp {
            self.detach(context);
        }
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        Packet::Ping { ttl_ms: -1 }.encode(PING_CHANNEL, self.dialect, out);
    }

    fn deadline(&self) -> Option<Instant> {
        self.consumers.deadline.into_iter().chain(self.branches.deadline).chain(self.stragglers_deadline).min()
    }
}
