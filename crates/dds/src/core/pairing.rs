//! Links the writers and readers that match, and counts those that do not.

use std::sync::Arc;

use trunkline_rtps::{EndpointDescription, EntityId, Guid, PayloadFilter, Role};

use super::tree::SQL_FILTER_CLASS;
use super::{Core, TypeState};
use crate::content_filter::ContentFilter;
use crate::matching::{Mismatch, Types, mismatches};
use crate::qos::Policy;
use crate::status::StatusKind;

/// How a local endpoint stands with another. Endpoints in different partitions have no relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relation {
    Linked,
    Incompatible(Vec<Policy>),
    Inconsistent,
    AwaitingType,
}

impl PayloadFilter for ContentFilter {
    fn passes(&self, payload: &[u8]) -> bool {
        ContentFilter::passes(self, payload)
    }
}

impl Core {
    /// Judges an endpoint that is new or has changed against those of its topic.
    pub(super) fn pair_all(&mut self, guid: Guid) {
        for (local, other) in self.pairs_of(guid) {
            let relation = self.judge(local, other);
            self.relate(local, other, relation);
        }
    }

    pub(super) fn part_all(&mut self, guid: Guid) {
        for (local, other) in self.pairs_of(guid) {
            self.relate(local, other, None);
        }
    }

    /// Readers come first, so that a local reader is ready before its writer sends.
    fn pairs_of(&self, guid: Guid) -> Vec<(EntityId, Guid)> {
        let Some(one) = self.directory.description(guid) else { return Vec::new() };
        let mut pairs = Vec::new();
        for other in self.directory.of_topic(&one.topic_name).filter(|other| other.role != one.role) {
            let (reader, writer) = if one.role == Role::Reader { (guid, other.guid) } else { (other.guid, guid) };
            let sides = [(reader, writer), (writer, reader)].into_iter();
            pairs.extend(sides.filter(|(own, _)| own.prefix == self.prefix).map(|(own, peer)| (own.entity, peer)));
        }
        pairs
    }

    fn judge(&mut self, local: EntityId, other: Guid) -> Option<Relation> {
        let (own, peer) = (self.directory.description(self.guid(local))?, self.directory.description(other)?);
        let (writer, reader) = if own.role == Role::Writer { (own, peer) } else { (peer, own) };
        if other.prefix == self.prefix && self.inbox.readers.get(&reader.guid.entity)?.cache.qos.ignore_local {
            return None;
        }
        if writer.audience.as_ref().is_some_and(|audience| !audience.members().any(|member| member == reader.guid)) {
            return None;
        }
        let only_readers = self.writers.get(&local).and_then(|own| own.only_readers.as_ref());
        if only_readers.is_some_and(|readers| !readers.contains(&other)) {
            return None;
        }
        let mut policies = Vec::new();
        for mismatch in mismatches(&writer, &reader, &Types::Identical) {
            match mismatch {
                Mismatch::Partition { .. } => return None,
                Mismatch::Policy { policy, .. } => policies.push(policy),
                _ => {}
            }
        }
        if !policies.is_empty() {
            return Some(Relation::Incompatible(policies));
        }
        Some(match self.types_of(writer.guid, reader.guid) {
            Some(types) if mismatches(&writer, &reader, &types).is_empty() => Relation::Linked,
            Some(_) => Relation::Inconsistent,
            None => Relation::AwaitingType,
        })
    }

    /// `None` while a type is being fetched.
    fn types_of(&mut self, writer: Guid, reader: Guid) -> Option<Types> {
        let information = |guid| self.directory.endpoints.get(&guid)?.information.as_ref();
        match (information(writer), information(reader)) {
            (Some(one), Some(other)) if one.same_type(other) => return Some(Types::Identical),
            (Some(_), Some(_)) => {}
            _ => return Some(Types::NamesOnly),
        }
        match (self.type_of(writer), self.type_of(reader)) {
            (TypeState::Known(writer), TypeState::Known(reader)) => Some(Types::Known { writer, reader }),
            (TypeState::Unavailable(_), _) | (_, TypeState::Unavailable(_)) => Some(Types::NamesOnly),
            _ => None,
        }
    }

    /// Why any two known endpoints do not match. `None` while a type is being fetched.
    pub fn explain(&mut self, writer: &EndpointDescription, reader: &EndpointDescription) -> Option<Vec<Mismatch>> {
        Some(mismatches(writer, reader, &self.types_of(writer.guid, reader.guid)?))
    }

    pub fn is_awaiting_type(&self, local: EntityId) -> bool {
        let own = self.relations.range((local, Guid::default())..).take_while(|((id, _), _)| *id == local);
        own.into_iter().any(|(_, relation)| *relation == Relation::AwaitingType)
    }

    fn relate(&mut self, local: EntityId, other: Guid, relation: Option<Relation>) {
        let old = match relation.clone() {
            Some(relation) => self.relations.insert((local, other), relation),
            None => self.relations.remove(&(local, other)),
        };
        if relation == Some(Relation::Linked) {
            self.link(local, other);
        } else if old == Some(Relation::Linked) {
            self.unlink(local, other);
        }
        let is_writer = self.writers.contains_key(&local);
        match relation.filter(|relation| Some(relation) != old.as_ref()) {
            Some(Relation::Incompatible(policies)) => {
                let kind =
                    if is_writer { StatusKind::OfferedIncompatibleQos } else { StatusKind::RequestedIncompatibleQos };
                self.entities().raise(local, kind, |statuses| statuses.count_incompatible(&policies));
            }
            Some(Relation::Inconsistent) => {
                let topic = if is_writer { self.writers[&local].topic } else { self.inbox.readers[&local].topic };
                self.entities().raise(topic, StatusKind::InconsistentTopic, |statuses| statuses.inconsistent.add(1));
            }
            _ => {}
        }
        self.entities().wake(local);
    }

    fn link(&mut self, local: EntityId, other: Guid) {
        let Some(peer) = self.directory.description(other) else { return };
        if let Some(writer) = self.writers.get_mut(&local) {
            // A coherent reader tells a whole set by its unbroken numbers, so it filters for itself.
            let filter = peer.content_filter.as_ref().filter(|_| !peer.qos.presentation.coherent_access);
            let filter = filter.and_then(|filter| {
                if filter.class_name != SQL_FILTER_CLASS {
                    let class = self.filter_classes.iter().find(|class| class.name == filter.class_name)?;
                    return (class.compile)(&peer.topic_name, &filter.expression);
                }
                let compiled = ContentFilter::compile(&writer.codec, &filter.expression, &filter.parameters).ok()?;
                Some(Arc::new(compiled) as Arc<dyn PayloadFilter>)
            });
            writer.add_reader(other);
            self.rtps.link(io!(self), local, &peer, filter);
            self.handle_acknowledgement(local);
        } else {
            self.inbox.add_source(local, &peer);
            self.rtps.link(io!(self), local, &peer, None);
        }
    }

    fn unlink(&mut self, local: EntityId, other: Guid) {
        self.rtps.unlink(io!(self), local, other);
        if let Some(writer) = self.writers.get_mut(&local) {
            if writer.remove_reader(other) {
                self.entities()
                    .raise(local, StatusKind::PublicationMatched, |statuses| statuses.count_match(other, false));
            }
            self.handle_acknowledgement(local);
        } else {
            self.remove_source(local, other);
        }
    }
}
