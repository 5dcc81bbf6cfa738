//! Makes, enables, announces and deletes entities.

use std::collections::BTreeMap;

use trunkline_rtps::{EndpointDescription, EntityId, EntityKind, Role};
use trunkline_types::Codec;

use super::reader::Reader;
use super::writer::Writer;
use super::{Core, Filter, Group, Topic};
use crate::qos::{Checked, GroupQos, ReaderQos, TopicQos, WriterQos, check_name};
use crate::{Error, Result};

impl Core {
    pub fn create_topic(&mut self, name: &str, type_name: &str, codec: Codec, qos: TopicQos) -> Result<EntityId> {
        check_name("topic", name)?;
        check_name("type", type_name)?;
        qos.check()?;
        let id = self.rtps.new_entity_id(EntityKind::Topic);
        let information = self.lookups.library.add_local(codec.ty());
        let (name, type_name) = (name.into(), type_name.into());
        self.topics.insert(id, Topic { name, type_name, codec, information, qos, filters: BTreeMap::new() });
        Ok(self.adopt(id, EntityId::PARTICIPANT))
    }

    pub fn create_filtered_topic(&mut self, topic: EntityId, filter: Filter) -> Result<EntityId> {
        check_name("topic", &filter.property.filtered_topic_name)?;
        let id = self.rtps.new_entity_id(EntityKind::Topic);
        self.topics.entry(topic).and_modify(|topic| _ = topic.filters.insert(id, filter));
        self.entities().add(id, Some(topic));
        Ok(id)
    }

    pub fn create_group(&mut self, kind: EntityKind, qos: GroupQos) -> Result<EntityId> {
        qos.check()?;
        let id = self.rtps.new_entity_id(kind);
        self.groups.insert(id, Group { qos, ..Group::default() });
        Ok(self.adopt(id, EntityId::PARTICIPANT))
    }

    /// Without `qos`, the publisher's default applies, or else the topic's policies.
    pub fn create_writer(&mut self, publisher: EntityId, topic: EntityId, qos: Option<WriterQos>) -> Result<EntityId> {
        let Topic { codec, qos: topic_qos, .. } = &self.topics[&topic];
        let qos = qos.or_else(|| self.groups[&publisher].default_writer_qos.clone());
        let qos = qos.unwrap_or_else(|| WriterQos::default().with_topic(topic_qos));
        qos.check()?;
        let kind = EntityKind::Writer { keyed: self.counts_as_keyed(topic) };
        let id = self.rtps.new_entity_id(kind);
        self.writers.insert(id, Writer::new(publisher, topic, codec.clone(), qos, self.inbox.now.instant));
        Ok(self.adopt(id, publisher))
    }

    /// `source` is a topic or a content-filtered topic.
    pub fn create_reader(
        &mut self,
        subscriber: EntityId,
        source: EntityId,
        qos: Option<ReaderQos>,
    ) -> Result<EntityId> {
        let related = self.inbox.entities.parent(source).filter(|parent| self.topics.contains_key(parent));
        let topic = related.unwrap_or(source);
        let Topic { codec, qos: topic_qos, .. } = &self.topics[&topic];
        let qos = qos.or_else(|| self.groups[&subscriber].default_reader_qos.clone());
        let qos = qos.unwrap_or_else(|| ReaderQos::default().with_topic(topic_qos));
        qos.check()?;
        let kind = EntityKind::Reader { keyed: self.counts_as_keyed(topic) };
        let id = self.rtps.new_entity_id(kind);
        let mut reader = Reader::new(id, subscriber, topic, codec.clone(), qos);
        reader.filtered_topic = related.map(|_| source);
        self.inbox.readers.insert(id, reader);
        Ok(self.adopt(id, subscriber))
    }

    /// Cyclone's Python binding calls the endpoints of any union keyed, and only endpoints that agree on that match.
    fn counts_as_keyed(&self, topic: EntityId) -> bool {
        let Topic { name, codec, information, .. } = &self.topics[&topic];
        let has_same_type = |other: &&EndpointDescription| {
            let theirs = self.directory.endpoints[&other.guid].information.as_ref();
            theirs.zip(information.as_ref()).is_some_and(|(theirs, ours)| theirs.same_type(ours))
        };
        codec.is_keyed()
            || self.directory.of_topic(name).find(has_same_type).is_some_and(|other| other.guid.entity.is_keyed())
    }

    fn adopt(&mut self, id: EntityId, parent: EntityId) -> EntityId {
        self.entities().add(id, Some(parent));
        if self.inbox.entities.is_enabled(parent) && self.enables_children(parent) && self.has_enabled_topic(id) {
            self.start(id);
        }
        id
    }

    fn enables_children(&self, id: EntityId) -> bool {
        match self.groups.get(&id) {
            Some(group) => group.qos.autoenable_created_entities,
            None => id == EntityId::PARTICIPANT && self.qos.autoenable_created_entities,
        }
    }

    fn has_enabled_topic(&self, id: EntityId) -> bool {
        self.topic_of(id).is_none_or(|topic| self.inbox.entities.is_enabled(topic))
    }

    pub(super) fn topic_of(&self, id: EntityId) -> Option<EntityId> {
        self.writers.get(&id).map(|writer| writer.topic).or_else(|| Some(self.inbox.readers.get(&id)?.topic))
    }

    pub fn enable(&mut self, id: EntityId) -> Result<()> {
        let entities = &self.inbox.entities;
        if entities.is_enabled(id) {
            return Ok(());
        }
        if entities.parent(id).is_some_and(|parent| !entities.is_enabled(parent)) || !self.has_enabled_topic(id) {
            return Err(Error::PreconditionNotMet("enable the entity that made this one, and its topic, first".into()));
        }
        self.start(id);
        Ok(())
    }

    fn start(&mut self, id: EntityId) {
        self.entities().mark_enabled(id);
        self.is_running |= id == EntityId::PARTICIPANT;
        if self.enables_children(id) {
            let mut children = self.inbox.entities.children(id);
            children.sort_by_key(|child| !self.topics.contains_key(child));
            // A child whose topic is not enabled stays as it is.
            children.into_iter().for_each(|child| _ = self.enable(child));
        }
        let Some(description) = self.describe(id) else { return };
        let group = self.inbox.entities.parent(id).and_then(|parent| self.groups.get_mut(&parent));
        let Some(group) = group else { return };
        group.members.push(id);
        if let Some(reader) = self.inbox.readers.get_mut(&id) {
            (reader.is_enabled, reader.presentation) = (true, group.qos.presentation);
        }
        self.rtps.add_endpoint(io!(self), description.clone());
        if self.inbox.readers.get(&id).is_some_and(|reader| reader.holds_acknowledgements) {
            self.rtps.hold_acknowledgements(id);
        }
        self.start_writer(id);
        self.enter(description);
    }

    /// Tells the domain of an enabled endpoint's new policies or filter.
    pub(super) fn announce(&mut self, id: EntityId) {
        let Some(old) = self.directory.description(self.guid(id)) else { return };
        if let Some(description) = self.describe(id).filter(|new| *new != *old) {
            self.rtps.update_endpoint(io!(self), description.clone());
            self.enter(description);
        }
    }

    fn enter(&mut self, description: EndpointDescription) {
        let guid = description.guid;
        let Some(topic) = self.topic_of(guid.entity).and_then(|topic| self.topics.get(&topic)) else { return };
        if let Some(reader) = self.inbox.readers.get_mut(&guid.entity) {
            reader.filter = reader.filtered_topic.map(|id| topic.filters[&id].compiled.clone());
        }
        self.directory.insert(description, Some(topic.codec.ty().clone()));
        self.pair_all(guid);
    }

    fn describe(&self, id: EntityId) -> Option<EndpointDescription> {
        let group_id = self.inbox.entities.parent(id)?;
        let (topic, group) = (self.topics.get(&self.topic_of(id)?)?, self.groups.get(&group_id)?);
        let (role, qos, filter) = match self.inbox.readers.get(&id) {
            Some(reader) => (Role::Reader, reader.cache.qos.announced(&group.qos, &topic.qos), reader.filtered_topic),
            None => (Role::Writer, self.writers[&id].qos.announced(&group.qos, &topic.qos, &topic.codec), None),
        };
        Some(EndpointDescription {
            guid: self.guid(id),
            role,
            group: Some(self.guid(group_id)),
            topic_name: topic.name.clone(),
            type_name: topic.type_name.clone(),
            type_information: topic.information.as_ref().map(|information| information.to_bytes()),
            qos,
            content_filter: filter.map(|id| topic.filters[&id].property.clone()),
            audience: self.writers.get(&id).and_then(|writer| writer.audience.clone()),
            ..EndpointDescription::default()
        })
    }

    /// Children are deleted before their parents. A writer lingers unseen until its readers have all it wrote.
    pub fn delete(&mut self, id: EntityId) {
        let parent = self.inbox.entities.parent(id).unwrap_or_default();
        if self.writers.contains_key(&id) {
            self.close_writer(id);
        } else if self.inbox.readers.contains_key(&id) {
            self.withdraw(id);
            self.builtin_readers.retain(|&(reader, _)| reader != id);
            let alarm = self.inbox.readers.remove(&id).and_then(|reader| reader.alarm);
            self.alarms.cancel(alarm, id);
        } else if let Some(group) = self.groups.remove(&id) {
            self.alarms.cancel(group.alarm, id);
        } else if let Some(topic) = self.topics.get_mut(&parent) {
            topic.filters.remove(&id);
        } else {
            self.topics.remove(&id);
        }
        self.groups.entry(parent).and_modify(|group| group.members.retain(|&member| member != id));
        self.entities().remove(id);
    }

    pub(super) fn withdraw(&mut self, id: EntityId) {
        let guid = self.guid(id);
        if self.directory.endpoints.contains_key(&guid) {
            self.part_all(guid);
            self.directory.remove(guid);
            self.rtps.remove_endpoint(io!(self), id);
        }
    }
}
