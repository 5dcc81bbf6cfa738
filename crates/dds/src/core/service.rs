//! The core's side of [`crate::service`].

use std::time::Instant;

use trunkline_rtps::{Audience, EntityId, Guid, SampleIdentity};

use super::Core;

impl Core {
    pub fn set_audience(&mut self, id: EntityId, audience: Audience) {
        self.writers.entry(id).and_modify(|writer| writer.audience = Some(audience));
        self.announce(id);
    }

    pub fn unacknowledged(&self, id: EntityId) -> Vec<SampleIdentity> {
        self.rtps.unacknowledged(id)
    }

    pub fn acknowledge(&mut self, id: EntityId, last: SampleIdentity) {
        self.rtps.acknowledge(io!(self), id, last);
    }

    pub fn last_heard(&self, entity: Guid) -> Option<Instant> {
        self.rtps.last_heard(entity.prefix)
    }
}
