//! Changes the policies of entities that exist.

use trunkline_rtps::EntityId;

use super::{Core, Filter};
use crate::Result;
use crate::qos::{Checked, GroupQos, ParticipantQos, ReaderQos, TopicQos, WriterQos};

impl Core {
    pub fn set_participant_qos(&mut self, qos: ParticipantQos) -> Result<()> {
        let is_announced = qos.user_data != self.qos.user_data;
        self.qos.replace_with(qos, true)?;
        if is_announced {
            self.rtps.set_user_data(io!(self), self.qos.user_data.clone());
        }
        Ok(())
    }

    pub fn set_topic_qos(&mut self, id: EntityId, qos: TopicQos) -> Result<()> {
        if let Some(topic) = self.topics.get_mut(&id) {
            topic.qos.replace_with(qos, self.inbox.entities.is_enabled(id))?;
        }
        self.announce_topic(id);
        Ok(())
    }

    pub fn set_filter(&mut self, topic: EntityId, id: EntityId, filter: Filter) {
        self.topics.entry(topic).and_modify(|topic| _ = topic.filters.insert(id, filter));
        self.announce_topic(topic);
    }

    fn announce_topic(&mut self, topic: EntityId) {
        let endpoints = self.writers.keys().chain(self.inbox.readers.keys());
        let endpoints: Vec<_> = endpoints.copied().filter(|&id| self.topic_of(id) == Some(topic)).collect();
        endpoints.into_iter().for_each(|id| self.announce(id));
    }

    pub fn set_group_qos(&mut self, id: EntityId, qos: GroupQos) -> Result<()> {
        let Some(group) = self.groups.get_mut(&id) else { return Ok(()) };
        group.qos.replace_with(qos, self.inbox.entities.is_enabled(id))?;
        group.members.clone().into_iter().for_each(|member| self.announce(member));
        Ok(())
    }

    pub fn set_writer_qos(&mut self, id: EntityId, qos: WriterQos) -> Result<()> {
        let Some(writer) = self.writers.get_mut(&id) else { return Ok(()) };
        writer.qos.replace_with(qos, writer.is_enabled)?;
        writer.history.rearm_all(writer.qos.deadline);
        self.arm_writer(id);
        self.announce(id);
        Ok(())
    }

    pub fn set_reader_qos(&mut self, id: EntityId, qos: ReaderQos) -> Result<()> {
        let Some(reader) = self.inbox.readers.get_mut(&id) else { return Ok(()) };
        reader.cache.qos.replace_with(qos, reader.is_enabled)?;
        reader.cache.rearm_all();
        self.inbox.touch(id);
        self.announce(id);
        Ok(())
    }
}
