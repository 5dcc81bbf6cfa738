//! Finds acknowledgements that a failover has lost from an open transaction.
//!
//! The Java client replays a transaction's start and its sends, but never its acknowledgements. It rolls back by
//! itself unless `commit` was already under way, and then the commit would succeed without consuming anything. The
//! client numbers all its commands in order, so the loss shows as a gap before the commit. The fault test holds this.

use trunkline_openwire::{
    AckType, Command, ConsumerId, Frame, Identity, ProducerId, TransactionId, TransactionOperation,
};

use super::OpenWire;

/// Transactions of one connection that are watched, and consumers in each. Any further ones are taken on trust.
const WATCHED_MAX: usize = 1024;

#[derive(Default)]
pub(super) struct Replays {
    pub is_reconnection: bool,
    /// From a reconnection until the first command that the client never replays.
    is_restoring: bool,
    watched: Vec<Watched>,
}

struct Watched {
    id: TransactionId,
    /// The number of its start or its last send, and how many later numbers have arrived since.
    last_number: i32,
    arrived: i32,
    last_producer: Option<ProducerId>,
    /// The consumers whose acknowledgements did arrive.
    acknowledged: Vec<ConsumerId>,
}

impl Replays {
    pub fn after(is_reconnection: bool) -> Self {
        Self { is_reconnection, is_restoring: is_reconnection, watched: Vec::new() }
    }

    pub fn is_watching(&self) -> bool {
        self.is_restoring || !self.watched.is_empty()
    }

    fn position(&self, id: Option<&TransactionId>) -> Option<usize> {
        self.watched.iter().position(|watched| Some(&watched.id) == id)
    }

    /// Gives a transaction that `frame` is about to end, if a command before that has not arrived.
    fn follow(&mut self, frame: &Frame<'_>) -> Option<Watched> {
        let number = frame.command_id;
        for watched in &mut self.watched {
            watched.arrived = watched.arrived.saturating_add(i32::from(number > watched.last_number));
        }
        match &frame.command {
            Command::Message(message) => {
                let at = self.position(message.transaction_id.as_ref())?;
                let own = &mut self.watched[at];
                own.last_producer = Some(message.message_id.producer.clone());
                if number > own.last_number {
                    (own.last_number, own.arrived) = (number, 0);
                }
            }
            // A producer that was closed is opened for the replay, and closed again by a command without a number.
            Command::RemoveInfo(info) if number == 0 => {
                let Some(Identity::Producer(closed)) = &info.object_id else { return None };
                let own = self.watched.iter_mut().find(|watched| watched.last_producer.as_ref() == Some(closed))?;
                own.arrived = own.arrived.saturating_add(1);
            }
            Command::MessageAck(ack) => {
                self.is_restoring = false;
                let at = self.position(ack.transaction_id.as_ref()).filter(|_| ack.ack_type != AckType::Delivered)?;
                let acknowledged = &mut self.watched[at].acknowledged;
                if acknowledged.len() < WATCHED_MAX && !acknowledged.contains(&ack.consumer_id) {
                    acknowledged.push(ack.consumer_id.clone());
                }
            }
            Command::TransactionInfo(info) if info.operation != TransactionOperation::Begin => {
                // The end of an XA branch is replayed too.
                self.is_restoring &= info.operation == TransactionOperation::End;
                let ended = self.watched.swap_remove(self.position(info.transaction_id.as_ref())?);
                return Some(ended).filter(|it| it.arrived < number.wrapping_sub(it.last_number));
            }
            Command::TransactionInfo(info) if self.is_restoring && number > 0 && self.watched.len() < WATCHED_MAX => {
                let id = info.transaction_id.clone().filter(|id| self.position(Some(id)).is_none())?;
                let (last_producer, acknowledged) = Default::default();
                self.watched.push(Watched { id, last_number: number, arrived: 0, last_producer, acknowledged });
            }
            _ => {}
        }
        None
    }
}

impl OpenWire {
    /// Sees each frame before it is carried out, while [`Replays::is_watching`].
    pub(super) fn watch_replays(&mut self, frame: &Frame<'_>, client: &mut trunkline_broker::Client) {
        let Some(Watched { id, last_producer, acknowledged, .. }) = self.replays.follow(frame) else { return };
        let session = last_producer.map(|it| it.session).or(acknowledged.first().map(|it| it.session));
        // Unless a consumer of its session has been silent, the gap was something else.
        let has_silent = |session| self.consumers.ids().any(|it| it.session == session && !acknowledged.contains(it));
        if session.is_none_or(has_silent)
            && let Some(open) = self.transactions.get(&id)
        {
            client.doom(open.id, &"a failover may have lost its acknowledgements");
        }
    }
}
