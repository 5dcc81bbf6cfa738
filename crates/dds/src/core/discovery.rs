//! Acts on what RTPS reports.

use std::sync::Arc;

use trunkline_rtps::{EndpointDescription, EntityId, Event, Guid};

use super::Core;
use crate::{Error, Result};

impl Core {
    pub(super) fn handle_event(&mut self, event: Event) {
        match event {
            Event::ParticipantFound(description) => {
                tracing::debug!(participant = %description.prefix, "found a participant");
                self.report_participant(&description, true);
                self.directory.participants.insert(description.prefix, description);
                self.entities().wake(EntityId::PARTICIPANT);
            }
            Event::ParticipantLost(prefix) => {
                tracing::debug!(participant = %prefix, "lost a participant");
                self.inbox.assert_by_writing.remove(&prefix);
                if let Some(description) = self.directory.participants.remove(&prefix) {
                    self.report_participant(&description, false);
                }
                self.entities().wake(EntityId::PARTICIPANT);
            }
            Event::EndpointFound(description) => self.add_remote(description),
            Event::EndpointLost(guid) => self.remove_remote(guid),
            Event::ParticipantAlive { prefix, kind } => self.inbox.renew_participant(prefix, kind),
            Event::WriterAlive(guid) => self.inbox.renew_writer(guid),
            Event::Acknowledged(writer) => self.handle_acknowledgement(writer),
            Event::HistoryReceived(reader) => self.entities().wake(reader),
            Event::TypeRequest { from, payload } => self.answer_type_request(from, &payload),
            Event::TypeReply { payload, .. } => self.accept_type_reply(&payload),
        }
    }

    fn add_remote(&mut self, description: Arc<EndpointDescription>) {
        let (guid, directory) = (description.guid, &self.directory);
        if guid.prefix == self.prefix
            || directory.ignored_endpoints.contains(&guid)
            || directory.ignored_topics.contains(&description.topic_name)
        {
            return;
        }
        if self.endpoint_admission.as_ref().is_some_and(|admission| !admission.0(&description)) {
            return self.remove_remote(guid);
        }
        let is_another =
            |old: &EndpointDescription| old.topic_name != description.topic_name || old.role != description.role;
        if directory.description(guid).is_some_and(|old| is_another(&old)) {
            self.remove_remote(guid);
        }
        let description = self.directory.insert(description, None);
        self.report_endpoint(&description, true);
        self.pair_all(guid);
        self.entities().wake(EntityId::PARTICIPANT);
    }

    fn remove_remote(&mut self, guid: Guid) {
        let Some(description) = self.directory.description(guid).filter(|_| guid.prefix != self.prefix) else { return };
        self.part_all(guid);
        self.directory.remove(guid);
        self.report_endpoint(&description, false);
        self.entities().wake(EntityId::PARTICIPANT);
    }

    pub fn knows_all_endpoints(&self) -> bool {
        self.rtps.knows_all_endpoints()
    }

    pub fn is_known_to(&self, participant: Guid) -> bool {
        self.rtps.is_known_to(participant.prefix)
    }

    pub fn ignore_participant(&mut self, participant: Guid) -> Result<()> {
        self.require_remote(participant)?;
        self.rtps.ignore_participant(io!(self), participant.prefix);
        Ok(())
    }

    pub fn ignore_endpoint(&mut self, endpoint: Guid) -> Result<()> {
        self.require_remote(endpoint)?;
        self.directory.ignored_endpoints.insert(endpoint);
        self.remove_remote(endpoint);
        Ok(())
    }

    pub fn ignore_topic(&mut self, name: &str) {
        self.directory.ignored_topics.insert(name.into());
        let endpoints: Vec<Guid> = self.directory.of_topic(name).map(|endpoint| endpoint.guid).collect();
        endpoints.into_iter().for_each(|guid| self.remove_remote(guid));
    }

    fn require_remote(&self, guid: Guid) -> Result<()> {
        if guid.prefix == self.prefix {
            return Err(Error::BadParameter(
                "a participant cannot ignore itself: see `ReaderQos::ignore_local`".into(),
            ));
        }
        Ok(())
    }
}
