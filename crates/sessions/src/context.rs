//! What a protocol is given to work with, and what it must provide.

use std::task::Poll;
use std::time::{Duration, Instant};

use trunkline_access::{Login, Stalled};
use trunkline_broker::{Barrier, BrokerError, Client, Event, Identity};

use crate::artemis::Tether;
use crate::liveness::Liveness;
use crate::replies::Replies;
use crate::{Entrance, Handover, Limits, Session, Wire};

/// How long a closing connection may take to accept its last replies.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection waits for a client id that is in use, or for room under its user's limit, before it is
/// refused. A client that hangs up and connects again at once can be here before the end of its old connection has been
/// read.
pub(crate) const CLIENT_ID_PATIENCE: Duration = Duration::from_millis(250);
/// How soon to look again at something that is about to change and wakes nobody when it does.
pub(crate) const RECHECK_DELAY: Duration = Duration::from_millis(5);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CloseReason {
    #[error("the client disconnected")]
    Disconnected,
    #[error("the client closed the connection")]
    HungUp,
    #[error("the connection was lost, and its sessions wait to be reattached")]
    Detached,
    #[error("the client did not finish its handshake in time")]
    HandshakeTimeout,
    #[error("the client missed its keep-alives")]
    Silent,
    #[error("{0}")]
    Stalled(Stalled),
    #[error("another connection took over its client id")]
    Evicted,
    #[error("an operator closed the connection")]
    Dismissed,
    #[error("the connection has become a link to another broker")]
    Linked,
    #[error("the client keeps acknowledging a message from before its failover, and must connect again to forget it")]
    Stale,
    #[error("the broker is stopping")]
    Stopping,
    #[error("the client broke the protocol: {0}")]
    Violation(String),
    #[error("the client was refused: {0}")]
    Refused(String),
    #[error("{0}")]
    Withdrawn(String),
}

impl CloseReason {
    /// Whether connections end this way in the normal course of things.
    pub fn is_routine(&self) -> bool {
        matches!(self, Self::Disconnected | Self::HungUp | Self::Stopping | Self::Linked)
    }
}

pub(crate) trait Protocol: Send {
    /// Handles the whole frames at the front of `input`, while [`Context::takes_input`]. Returns the bytes used.
    fn receive(&mut self, input: &[u8], context: &mut Context) -> usize;

    /// What it holds of messages that come in several frames.
    fn unfinished_bytes(&self) -> usize {
        0
    }

    /// Tells the peer of an event.
    fn deliver(&mut self, event: Event, context: &mut Context, out: &mut Vec<u8>);

    /// Called when every event has been delivered, and at [`Self::deadline`].
    fn idle(&mut self, _context: &mut Context, _out: &mut Vec<u8>) {}

    /// All output so far has been handed to the network.
    fn written(&mut self, _context: &mut Context) {}

    /// The connection is about to close for a reason that is not the protocol's own.
    fn closing(&mut self, _reason: &CloseReason, _context: &mut Context) {}

    /// What a link needs, after [`Context::hand_over`].
    fn hand_over(self: Box<Self>, _client: Client, _unread: Vec<u8>) -> Option<Handover> {
        None
    }

    fn keep_alive(&mut self, out: &mut Vec<u8>);

    fn deadline(&self) -> Option<Instant> {
        None
    }
}

pub(crate) enum Phase {
    Handshake { deadline: Instant },
    Open,
    Closing { reason: CloseReason, deadline: Instant },
}

pub(crate) struct Context {
    pub client: Client,
    pub limits: Limits,
    pub wire: Wire,
    pub entrance: Entrance,
    /// A login whose password is being checked.
    pub login: Option<Box<Login>>,
    pub replies: Replies,
    pub liveness: Liveness,
    pub phase: Phase,
    pub now: Instant,
    /// The protocol could not handle the frame at the front of its input yet, and is offered it again when woken.
    pub is_stalled: bool,
    /// Events wait for this, so that they follow the reply that waits for it.
    pub events_after: Barrier,
    /// When its wait for a client id, or for room under its user's limit, ends.
    pub id_wait_deadline: Option<Instant>,
    /// The sessions of Core that outlive the socket.
    pub tether: Option<Box<Tether>>,
    /// The earlier connection of the same client, which is about to take this one's place.
    pub successor: Option<Box<Session>>,
}

impl Context {
    pub fn takes_input(&self) -> bool {
        !self.is_stalled && !self.is_closing() && self.client.paused_until_ms().is_none()
    }

    pub fn is_closing(&self) -> bool {
        matches!(self.phase, Phase::Closing { .. })
    }

    /// Claims a client id. While this is pending, the protocol stalls.
    pub fn identify(&mut self, identity: &Identity<'_>) -> Poll<Result<(), BrokerError>> {
        let identified = self.client.identify(identity);
        let deadline = self.id_wait_deadline.take().unwrap_or(self.now + CLIENT_ID_PATIENCE);
        if matches!(identified, Poll::Ready(Err(BrokerError::ClientIdInUse(_)))) && self.now < deadline {
            self.id_wait_deadline = Some(deadline);
            return Poll::Pending;
        }
        identified
    }

    /// Queues a reply that confirms nothing. It still follows the earlier ones.
    pub fn reply(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.replies.push(Barrier::default(), write);
    }

    /// Ends the session once its replies have left, and keeps its client for the link that follows.
    pub fn hand_over(&mut self) {
        self.phase = Phase::Closing { reason: CloseReason::Linked, deadline: self.now + CLOSING_TIMEOUT };
    }

    /// Gives up what the connection holds at once. It ends when its replies have left.
    pub fn close(&mut self, reason: CloseReason) {
        if !self.is_closing() {
            self.client.close();
            self.phase = Phase::Closing { reason, deadline: self.now + CLOSING_TIMEOUT };
        }
    }
}
