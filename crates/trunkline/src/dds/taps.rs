//! The readers of `sub`: one for each kind of writer that the topic has.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use trunkline_dds::qos::{Durability, EndpointQos, GroupQos, ReaderQos};
use trunkline_dds::{DataReader, Dynamic, EndpointData, Entity, Guid, Selection, WaitSet};
use trunkline_types::Codec;

use super::domain::Domain;
use super::types::{Named, Types};
use super::{suiting, text};
use crate::failure::Failure;

pub struct Tap {
    pub reader: DataReader<Dynamic>,
    pub codec: Codec,
    /// Its policies, and its type's name and definition.
    pub kind: ((GroupQos, ReaderQos), String, String),
}

pub struct Taps<'a> {
    domain: &'a Domain,
    types: &'a Types,
    topic: String,
    /// Holds each reader's samples.
    pub arrivals: Arc<WaitSet>,
    /// Oldest first.
    pub all: Vec<Tap>,
    /// The writers that are there, as they were when last looked at.
    writers: HashMap<Guid, EndpointData>,
    /// Why a writer's type is unknown. Another endpoint may yet tell it.
    untyped: HashMap<Guid, Failure>,
    /// The reader that suits a writer, by its place in `all`.
    pub suitable: HashMap<Guid, usize>,
}

impl<'a> Taps<'a> {
    pub fn new(domain: &'a Domain, types: &'a Types, topic: &str) -> Self {
        let (writers, untyped, suitable) = Default::default();
        Self {
            domain,
            types,
            topic: topic.into(),
            arrivals: Arc::default(),
            all: Vec::new(),
            writers,
            untyped,
            suitable,
        }
    }

    pub fn has_writer(&self, writer: Guid) -> bool {
        self.writers.contains_key(&writer)
    }

    /// Why some writers' types are unknown.
    pub fn untyped(&self) -> impl Iterator<Item = &Failure> {
        self.untyped.values()
    }

    /// Whether the reader that suits a writer has what was kept for it.
    pub fn has_history(&self, writer: Guid) -> bool {
        let reader = self.suitable.get(&writer).map(|&index| &self.all[index].reader);
        reader.is_none_or(|reader| reader.wait_for_historical_data(Duration::ZERO).is_ok())
    }

    pub fn writer_count(&self) -> usize {
        self.writers.len()
    }

    /// Forgets which reader suited the writers that are gone.
    pub fn forget_unless(&mut self, is_needed: impl Fn(Guid) -> bool) {
        self.suitable.retain(|&writer, _| self.writers.contains_key(&writer) || is_needed(writer));
    }

    /// Suits the writers that are new or have changed.
    pub fn refresh(&mut self) -> Result<(), Failure> {
        let mut writers = self.domain.endpoints_in_role(&self.topic, trunkline_dds::Role::Writer);
        writers.retain(|writer| self.types.admits(writer));
        let (known, was_untyped) = (std::mem::take(&mut self.writers), std::mem::take(&mut self.untyped));
        for writer in writers {
            if known.get(&writer.guid) != Some(&writer) || was_untyped.contains_key(&writer.guid) {
                match self.types.of_endpoint(self.domain, &writer) {
                    Ok(named) => self.suit(&writer, &named)?,
                    Err(_) if self.domain.participant.endpoint(writer.guid).is_none() => {}
                    Err(failure) => {
                        if !self.all.is_empty() && !was_untyped.contains_key(&writer.guid) {
                            text::notice(format_args!(
                                "warning: {} is left out: {}",
                                text::endpoint(&writer),
                                failure.cause()
                            ));
                        }
                        self.untyped.insert(writer.guid, failure);
                    }
                }
            }
            self.writers.insert(writer.guid, writer);
        }
        Ok(())
    }

    /// For when discovery is over and no writer can be read. A reader made ahead is there for a writer's first sample,
    /// and tells the type to a writer that lacks it.
    pub fn prepare(&mut self) -> Result<(), Failure> {
        if let Some((_, failure)) = self.untyped.drain().next() {
            return Err(failure);
        }
        // A durability service reads with its writers' policies, and shows a writer only to a reader that is there.
        let readers = self.domain.endpoints_in_role(&self.topic, trunkline_dds::Role::Reader);
        let kept = readers.into_iter().map(|reader| reader.qos).find(|qos| qos.durability >= Durability::Transient);
        match self.types.of_topic(self.domain, &self.topic) {
            Some(named) => self.tap(&kept.unwrap_or_else(suiting::usual_writer), &named).map(drop),
            None => Ok(()),
        }
    }

    fn suit(&mut self, writer: &EndpointData, named: &Named) -> Result<(), Failure> {
        let index = self.tap(&writer.qos, named)?;
        let mismatches = self.domain.participant.mismatches(writer.guid, self.all[index].reader.guid(), Duration::MAX);
        if let Some(mismatches) = mismatches.ok().filter(|found| !found.is_empty()) {
            text::notice(format_args!(
                "warning: {} is left out: {}",
                text::endpoint(writer),
                text::mismatches(&mismatches)
            ));
        }
        self.suitable.insert(writer.guid, index);
        Ok(())
    }

    fn tap(&mut self, writer: &EndpointQos, named: &Named) -> Result<usize, Failure> {
        let (group, qos) = suiting::reader_for(writer, &self.domain.options.partitions);
        let (group, qos) = self.domain.profile.for_reader(&self.topic, group, qos);
        let kind = ((group.clone(), qos.clone()), named.name.clone(), trunkline_idl::to_idl(&named.ty));
        if let Some(index) = self.all.iter().position(|tap| tap.kind == kind) {
            return Ok(index);
        }
        let topic = named.topic(self.domain, &self.topic)?;
        let reader = self.domain.participant.create_subscriber_with(group)?.create_reader_with(&topic, qos)?;
        self.arrivals.attach(&reader.read_condition(Selection::all()));
        self.all.push(Tap { reader, codec: topic.codec().clone(), kind });
        Ok(self.all.len() - 1)
    }
}
