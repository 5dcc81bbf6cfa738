//! AMQP 1.0, with the conventions of Qpid JMS. Section numbers are those of the OASIS standard.
//!
//! Frames leave in two ways. Answers (attach, disposition, detach and the like) wait in the connection's replies
//! until what they confirm is on disk. Transfers and flows carry running counts, so they are written only at the
//! moment of sending, and never before the answers that open their session and link. A persistent message
//! that is sent settled then joins the replies, as its removal must reach the disk first.

mod attach;
mod connection;
mod consumer;
mod fault;
mod handshake;
mod outcomes;
mod producer;
mod session;
mod subscription;
mod transactions;
mod transmit;
mod unsettled;

use rustc_hash::FxHashMap;
use trunkline_amqp::{Begin, Body, EMPTY_FRAME, Error, Frame, FrameError, MapBuilder, Put, condition};
use trunkline_broker::Event;

use self::connection::Connection;
use self::fault::{Fault, Refusal};
use self::handshake::Stage;
use self::session::{LinkEnd, Session};
use crate::CloseReason;
use crate::context::{Context, Protocol};

/// The largest frame that the broker takes. A larger message comes in several.
const FRAME_BYTES_MAX: u32 = 1 << 20;

pub(crate) struct Amqp {
    stage: Stage,
    connection: Connection,
    /// By channel. The broker answers on the channel that the peer chose.
    sessions: FxHashMap<u16, Session>,
}

impl Amqp {
    pub fn new() -> Self {
        Self {
            stage: Stage::Header { is_authenticated: false },
            connection: Connection::new(),
            sessions: FxHashMap::default(),
        }
    }

    /// Handles one header or frame. Returns the bytes used, or `None` until there are more.
    fn step(&mut self, input: &[u8], context: &mut Context) -> Result<Option<usize>, Refusal> {
        if let Stage::Header { is_authenticated } = self.stage {
            return Ok(self.exchange_headers(input, is_authenticated, context));
        }
        let frame = Frame::decode(input, FRAME_BYTES_MAX).map_err(|error| match error {
            FrameError::Framing(error) => Refusal::new(condition::FRAMING_ERROR, error),
            FrameError::Body(error) => error.into(),
        })?;
        let Some(frame) = &frame else { return Ok(None) };
        if self.stage == Stage::Opened {
            self.handle(frame, context)?;
        } else {
            self.shake_hands(&frame.body, context)?;
        }
        Ok((!context.is_stalled).then_some(frame.size_bytes))
    }

    fn handle(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<(), Refusal> {
        let (channel, connection) = (frame.channel, &mut self.connection);
        match &frame.body {
            Body::Empty => return Ok(()),
            Body::Begin(begin) => return self.begin(channel, begin, context),
            Body::Close(_) => {
                self.sessions.values_mut().for_each(|session| session.dismantle(connection, context));
                connection.close(None, CloseReason::Disconnected, context);
                return Ok(());
            }
            Body::Attach(_)
            | Body::Flow(_)
            | Body::Transfer(..)
            | Body::Disposition(_)
            | Body::Detach(_)
            | Body::End(_) => {}
            _ => return Err(Refusal::new(condition::ILLEGAL_STATE, "the connection is already open")),
        }
        let no_session = || Refusal::new(condition::ILLEGAL_STATE, format!("channel {channel} has no session"));
        let session = self.sessions.get_mut(&channel).ok_or_else(no_session)?;
        match session.handle(&frame.body, connection, context) {
            Ok(()) => {}
            Err(Fault::Session(refusal)) => session.fail(&refusal, connection, context),
            Err(Fault::Connection(refusal)) => return Err(refusal),
        }
        if matches!(frame.body, Body::End(_)) {
            self.sessions.remove(&channel);
        }
        self.conclude_transactions(context);
        Ok(())
    }

    fn begin(&mut self, channel: u16, begin: &Begin<'_>, context: &mut Context) -> Result<(), Refusal> {
        if channel > self.connection.channel_max {
            return Err(Refusal::new(condition::FRAMING_ERROR, format!("channel {channel} is above channel-max")));
        } else if self.sessions.contains_key(&channel) {
            return Err(Refusal::new(condition::ILLEGAL_STATE, format!("channel {channel} already has a session")));
        } else if begin.remote_channel.is_some() {
            return Err(Refusal::new(
                condition::ILLEGAL_STATE,
                "the begin answers a session that the broker never began",
            ));
        }
        self.sessions.insert(channel, Session::begin(channel, begin, &mut self.connection, context));
        Ok(())
    }

    /// Gives back what a shut window has kept from the peer, so that it does not count as delivered.
    fn return_unsent(&mut self, context: &mut Context) {
        for link in self.sessions.values_mut().flat_map(|session| session.links.values_mut()) {
            if let LinkEnd::Consumer(consumer) = &mut link.end
                && !consumer.waiting.is_empty()
            {
                let unseen = consumer.waiting.drain(..).map(|delivery| delivery.receipt).collect();
                context.client.close_consumer(consumer.id, unseen);
            }
        }
    }

    /// Writes the flows and transfers that are due. A drain can end only when no event waits.
    fn transmit(&mut self, is_idle: bool, context: &mut Context, out: &mut Vec<u8>) {
        for channel in std::mem::take(&mut self.connection.due_channels) {
            if let Some(session) = self.sessions.get_mut(&channel) {
                session.transmit(is_idle, &mut self.connection, context, out);
            }
        }
        self.connection.withhold(out, context);
        self.connection.withheld_from = None;
        self.connection.send_confirmations(context);
        context.replies.release(&context.client, out);
    }
}

impl Protocol for Amqp {
    fn receive(&mut self, input: &[u8], context: &mut Context) -> usize {
        let mut used = 0;
        while context.takes_input() {
            match self.step(&input[used..], context) {
                Ok(Some(size_bytes)) => used += size_bytes,
                Ok(None) => break,
                Err(refusal) => {
                    self.return_unsent(context);
                    self.refuse(&refusal, context);
                }
            }
        }
        self.connection.send_confirmations(context);
        used
    }

    fn deliver(&mut self, event: Event, context: &mut Context, out: &mut Vec<u8>) {
        match event {
            Event::Deliveries { consumer, deliveries, .. } => {
                if let Some(&(channel, handle)) = self.connection.consumers.get(&consumer)
                    && let Some(session) = self.sessions.get_mut(&channel)
                {
                    session.offer(handle, deliveries, &mut self.connection);
                }
            }
            Event::Unparked { ticket, result } => {
                self.connection.transactions.unpark(ticket, result.is_ok());
                if let Some(arrival) = self.connection.parked.remove(&ticket)
                    && let Some(session) = self.sessions.get_mut(&arrival.channel)
                {
                    session.unpark(&arrival, result, &mut self.connection, context);
                }
                self.conclude_transactions(context);
            }
            // A browser's link stays open. Its client learns of the end by draining.
            Event::BrowseEnded { .. } => {}
            Event::Evicted => self.closing(&CloseReason::Evicted, context),
        }
        self.transmit(false, context, out);
    }

    fn idle(&mut self, context: &mut Context, out: &mut Vec<u8>) {
        self.transmit(true, context, out);
    }

    fn unfinished_bytes(&self) -> usize {
        self.connection.partial_bytes
    }

    fn closing(&mut self, reason: &CloseReason, context: &mut Context) {
        self.return_unsent(context);
        let mut info = MapBuilder::default();
        let refusal = match reason {
            CloseReason::Evicted => {
                info.add("sole-connection-enforcement", |out| out.put_bool(true));
                Refusal::new(condition::RESOURCE_LOCKED, reason)
            }
            CloseReason::Dismissed => Refusal::new(condition::CONNECTION_FORCED, reason),
            CloseReason::Silent => Refusal::new(condition::RESOURCE_LIMIT_EXCEEDED, "the idle time-out has passed"),
            CloseReason::Stalled(_) => Refusal::new(condition::RESOURCE_LIMIT_EXCEEDED, reason),
            CloseReason::Withdrawn(_) if self.stage == Stage::Opened => {
                Refusal::new(condition::UNAUTHORIZED_ACCESS, reason)
            }
            _ => return,
        };
        self.connection.close(Some(Error { info: info.encoded(), ..refusal.error() }), reason.clone(), context);
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(&EMPTY_FRAME);
    }
}
