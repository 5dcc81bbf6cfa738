//! Fetches other participants' types when they are needed, and serves ours (XTypes 1.3, 7.6.3.3).

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use trunkline_rtps::{EntityId, Guid, GuidPrefix};
use trunkline_types::DynamicType;
use trunkline_types::objects::{Resolution, TypeHash, TypeLibrary};

use super::Core;
use crate::limits::TYPE_LOOKUP_WAIT;

/// The service's endpoints are volatile, so a request that comes before they match is lost.
const RETRY_PERIOD: Duration = Duration::from_millis(100);
/// The bit of a participant's built-in endpoints that says it reads requests.
const TYPE_REQUEST_READER: u32 = 1 << 13;

pub enum TypeState {
    Known(DynamicType),
    Pending,
    Unavailable(String),
}

#[derive(Default)]
pub struct Lookups {
    pub library: TypeLibrary,
    /// The endpoints whose types someone waits for.
    wanted: BTreeSet<Guid>,
    /// What was asked for since the last retry, so that endpoints of one type share a request.
    asked: HashSet<(GuidPrefix, TypeHash)>,
    pub retry_at: Option<Instant>,
}

impl Core {
    /// Starts to fetch the endpoint's type, if that is needed. The participant's waiters are woken when it ends.
    pub fn type_of(&mut self, endpoint: Guid) -> TypeState {
        let unavailable = |cause: &str| TypeState::Unavailable(cause.into());
        let now = self.inbox.now.instant;
        let Some(known) = self.directory.endpoints.get_mut(&endpoint) else {
            return unavailable("its endpoint is gone");
        };
        if let Some(ty) = &known.ty {
            return TypeState::Known(ty.clone());
        }
        let Some(information) = &known.information else { return unavailable("its participant does not offer it") };
        let mut missing = match self.lookups.library.resolve(information) {
            Resolution::Known(ty) => return TypeState::Known(known.ty.insert(ty).clone()),
            Resolution::Unusable(cause) => return TypeState::Unavailable(cause),
            Resolution::Missing(hashes) => hashes,
        };
        let participant = self.directory.participants.get(&endpoint.prefix);
        if participant.is_none_or(|participant| participant.builtin_endpoints & TYPE_REQUEST_READER == 0) {
            return unavailable("its participant has no type lookup service");
        }
        if now >= *known.asked_at.get_or_insert(now) + TYPE_LOOKUP_WAIT {
            return unavailable("its participant did not send it");
        }
        missing.retain(|&hash| self.lookups.asked.insert((endpoint.prefix, hash)));
        if !missing.is_empty() {
            let sequence = self.rtps.next_sequence(EntityId::TYPE_REQUEST_WRITER).0;
            let requester = bytes_of(self.prefix, EntityId::TYPE_REQUEST_WRITER);
            let asked = bytes_of(endpoint.prefix, EntityId::PARTICIPANT);
            let request = self.lookups.library.request(requester, sequence, asked, &missing);
            self.rtps.send_type_request(io!(self), endpoint.prefix, request);
        }
        self.lookups.wanted.insert(endpoint);
        self.lookups.retry_at.get_or_insert(now + RETRY_PERIOD);
        TypeState::Pending
    }

    pub(super) fn retry_lookups(&mut self) {
        self.lookups.retry_at = None;
        self.lookups.asked.clear();
        self.advance_lookups();
    }

    pub(super) fn accept_type_reply(&mut self, reply: &[u8]) {
        if self.lookups.library.accept_reply(reply) {
            self.advance_lookups();
        }
    }

    fn advance_lookups(&mut self) {
        for endpoint in std::mem::take(&mut self.lookups.wanted) {
            if !matches!(self.type_of(endpoint), TypeState::Pending) {
                self.pair_all(endpoint);
                self.entities().wake(EntityId::PARTICIPANT);
            }
        }
    }

    pub(super) fn answer_type_request(&mut self, from: GuidPrefix, request: &[u8]) {
        if let Some(reply) = self.lookups.library.answer(bytes_of(self.prefix, EntityId::PARTICIPANT), request) {
            self.rtps.send_type_reply(io!(self), from, reply);
        }
    }
}

pub(super) fn bytes_of(prefix: GuidPrefix, entity: EntityId) -> [u8; 16] {
    let mut bytes = [0; 16];
    bytes[..12].copy_from_slice(&prefix.0);
    bytes[12..].copy_from_slice(&entity.0);
    bytes
}
