//! A session, which has a channel to itself: its settings, its local transaction, and the numbering of its packets.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use trunkline_artemis::{Dialect, Packet, SessionRequest, Xid};
use trunkline_broker::{BrokerError, Client, ConsumerId, TransactionId};

use super::uploads::Incoming;
use super::{Answer, Parked, Refusal};

/// Packets are confirmed at least this often, however wide a window the client has.
const UNCONFIRMED_BYTES_MAX: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Channel {
    pub id: i64,
    is_xa: bool,
    commits_each_send: bool,
    commits_each_acknowledgement: bool,
    pub pre_acknowledges: bool,
    pub is_started: bool,
    /// In UTF-16. HornetQ leaves a message's address out if it is the first that the session used.
    pub default_address: Option<Vec<u8>>,
    /// The last address that it asked about. JMS clients do so before they use a queue on it.
    pub asked: String,
    pub has_just_asked: bool,
    pub consumers: HashMap<i64, ConsumerId>,
    pub producers: HashSet<i32>,
    /// Its name and its unique metadata, which it holds in the core.
    pub tokens: Vec<String>,
    local: Option<TransactionId>,
    /// The XA branch that it works in.
    pub branch: Option<(Xid, TransactionId)>,
    pub branch_timeout: Option<Duration>,
    pub parked_count: usize,
    /// The large message that it is sending.
    pub incoming: Option<Box<Incoming>>,
    numbering: Option<Numbering>,
}

struct Numbering {
    window_bytes: usize,
    last: i32,
    unconfirmed_bytes: usize,
    is_due: bool,
    /// The last packet before the first of those that wait for room.
    last_before_parked: i32,
    /// How many packets the client is about to send again that have been handled.
    repeat_count: u32,
    restoring: Option<Restoring>,
}

/// What a client sends to restore a session after a failover, it does not number. Only their order tells those packets
/// from the ones that follow.
#[derive(Clone, Copy)]
enum Restoring {
    Consumers,
    Credit,
    ForcedDelivery,
    Over,
}

impl Restoring {
    /// `None` if the packet is no part of it.
    fn after(self, packet: &Packet<'_>) -> Option<Self> {
        match (self, packet) {
            (Self::Over, _) => None,
            (_, Packet::CreateConsumer { is_awaited: false, .. }) => Some(Self::Credit),
            (Self::Credit, Packet::ConsumerCredit { .. }) => Some(Self::ForcedDelivery),
            (Self::ForcedDelivery, Packet::ForceDelivery { .. })
            | (_, Packet::CreateQueue { is_awaited: false, .. } | Packet::XaFailed { .. }) => Some(Self::Consumers),
            (_, Packet::Confirmed { .. }) => Some(self),
            (_, Packet::Start {}) => Some(Self::Over),
            _ => None,
        }
    }
}

impl Channel {
    pub fn new(request: &SessionRequest, is_restoring: bool) -> Self {
        let numbering = usize::try_from(request.confirmation_window_bytes).ok().map(|window_bytes| Numbering {
            window_bytes: window_bytes.min(UNCONFIRMED_BYTES_MAX),
            last: -1,
            unconfirmed_bytes: 0,
            is_due: false,
            last_before_parked: -1,
            repeat_count: 0,
            restoring: is_restoring.then_some(Restoring::Consumers),
        });
        let utf16 = |text: &String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        Self {
            id: request.channel,
            is_xa: request.is_xa,
            commits_each_send: request.commits_each_send,
            commits_each_acknowledgement: request.commits_each_acknowledgement,
            pre_acknowledges: request.pre_acknowledges,
            default_address: request.default_address.as_ref().map(utf16),
            numbering,
            ..Self::default()
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.numbering.is_some()
    }

    /// Counts a packet that has been handled. Returns whether that has made a confirmation due.
    pub fn count(&mut self, packet: &Packet<'_>, size_bytes: usize, dialect: Dialect) -> bool {
        let Some(numbering) = &mut self.numbering else { return false };
        numbering.restoring = numbering.restoring.and_then(|step| step.after(packet));
        if numbering.restoring.is_some() || !packet.is_numbered() {
            return false;
        }
        if self.parked_count == 0 {
            numbering.last_before_parked = numbering.last;
        }
        numbering.last = numbering.last.wrapping_add(1);
        numbering.unconfirmed_bytes += size_bytes;
        // An older client hears of an asynchronous send in no other way.
        let is_wanted =
            !dialect.answers_each_send() && matches!(packet, Packet::Send { .. } | Packet::SendChunk { .. });
        (is_wanted || numbering.unconfirmed_bytes >= numbering.window_bytes)
            && !std::mem::replace(&mut numbering.is_due, true)
    }

    /// The number after which a reattached client is to send again. What waits for room is not safe, so it is left out.
    pub fn resume(&mut self) -> i32 {
        let Some(numbering) = &mut self.numbering else { return -1 };
        let safe = if self.parked_count == 0 { numbering.last } else { numbering.last_before_parked };
        (numbering.repeat_count, numbering.restoring) = (numbering.last.wrapping_sub(safe).cast_unsigned(), None);
        safe
    }

    /// Counts off a packet that has come for the second time.
    pub fn is_repeat(&mut self, packet: &Packet<'_>) -> bool {
        let numbering = self.numbering.as_mut().filter(|numbering| numbering.repeat_count > 0 && packet.is_numbered());
        numbering.map(|numbering| numbering.repeat_count -= 1).is_some()
    }

    /// The number to confirm, unless there is no news, or a packet still waits for room. Nor while repeats are due,
    /// since the client would then leave them out.
    pub fn take_confirmation(&mut self) -> Option<i32> {
        let numbering = self
            .numbering
            .as_mut()
            .filter(|it| it.unconfirmed_bytes > 0 && it.repeat_count == 0 && self.parked_count == 0)?;
        (numbering.unconfirmed_bytes, numbering.is_due) = (0, false);
        Some(numbering.last)
    }

    /// Whether a send is outside any transaction.
    pub fn sends_alone(&self) -> bool {
        self.commits_each_send || (self.is_xa && self.branch.is_none())
    }

    pub fn transaction_for_send(&mut self, client: &mut Client) -> Result<Option<TransactionId>, BrokerError> {
        if self.commits_each_send { Ok(None) } else { self.transaction(client) }
    }

    pub fn transaction_for_acknowledgement(
        &mut self,
        client: &mut Client,
    ) -> Result<Option<TransactionId>, BrokerError> {
        if self.commits_each_acknowledgement { Ok(None) } else { self.transaction(client) }
    }

    fn transaction(&mut self, client: &mut Client) -> Result<Option<TransactionId>, BrokerError> {
        if self.is_xa {
            return Ok(self.branch.as_ref().map(|(_, id)| *id));
        } else if self.local.is_none() {
            self.local = Some(client.begin()?);
        }
        Ok(self.local)
    }

    pub fn commit(&mut self, client: &mut Client) -> Result<Answer, Refusal> {
        let Some(id) = self.local.take() else { return Ok(Answer::Done) };
        Ok(Answer::once(client.commit(id)?, || Parked::Commit))
    }

    pub fn roll_back(&mut self, client: &mut Client) {
        self.local.take().into_iter().for_each(|id| client.rollback(id));
    }
}
