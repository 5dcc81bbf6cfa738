//! A session, which has a channel to itself: its settings, its local transaction, and what it has open.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use trunkline_artemis::{Dialect, Packet, SessionRequest, Xid};
use trunkline_broker::{BrokerError, Client, ConsumerId, TransactionId};

use super::numbering::Numbering;
use super::uploads::Incoming;
use super::{Answer, Parked, Refusal};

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

impl Channel {
    pub fn new(request: &SessionRequest, is_restoring: bool) -> Self {
        let window_bytes = usize::try_from(request.confirmation_window_bytes).ok();
        let numbering = window_bytes.map(|window_bytes| Numbering::new(window_bytes, is_restoring));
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

    /// Whether nothing has come on it yet that shows its restoration to be complete.
    pub fn is_restoring(&self) -> bool {
        self.numbering.as_ref().is_some_and(Numbering::is_restoring)
    }

    /// See [`Numbering::count`].
    pub fn count(&mut self, packet: &Packet<'_>, size_bytes: usize, dialect: Dialect) -> bool {
        self.numbering.as_mut().is_some_and(|it| it.count(packet, size_bytes, dialect, self.parked_count > 0))
    }

    /// See [`Numbering::resume`].
    pub fn resume(&mut self) -> i32 {
        self.numbering.as_mut().map_or(-1, |numbering| numbering.resume(self.parked_count > 0))
    }

    pub fn is_repeat(&mut self, packet: &Packet<'_>, dialect: Dialect) -> bool {
        self.numbering.as_mut().is_some_and(|numbering| numbering.is_repeat(packet, dialect))
    }

    pub fn take_confirmation(&mut self, dialect: Dialect) -> Option<i32> {
        self.numbering.as_mut().filter(|_| self.parked_count == 0)?.take_confirmation(dialect)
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
