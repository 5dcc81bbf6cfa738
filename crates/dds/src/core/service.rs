//! The core's side of [`crate::service`].

use std::time::Instant;

use trunkline_rtps::{Audience, EntityId, Guid, SampleIdentity};

use super::Core;

impl Core {
    pub fn set_audience(&mut self, id: EntityId, audience: Audience) {
        self.writers.entry(id).and_modify(|writer| writer.audience = Some(audience));
        self.announce(id);
    }

    pub fn limit_readers(&mut self, id: EntityId, readers: Vec<Guid>) {
        self.writers.entry(id).and_modify(|writer| writer.only_readers = Some(readers));
        self.pair_all(self.guid(id));
    }

    pub fn set_patience(&mut self, id: EntityId, is_patient: bool) {
        self.rtps.set_patience(id, is_patient);
    }

    pub fn hold_acknowledgements(&mut self, id: EntityId) {
        self.inbox.readers.entry(id).and_modify(|reader| reader.holds_acknowledgements = true);
        self.rtps.hold_acknowledgements(id);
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
