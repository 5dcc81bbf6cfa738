//! A writer that brings one parcel to the late readers of one process, and to nobody else.

use std::task::Poll;
use std::time::{Duration, Instant};

use trunkline_dds::idl::to_idl;
use trunkline_dds::qos::*;
use trunkline_dds::service::{self, Audience};
use trunkline_dds::{
    Action, DataWriter, Dynamic, Entity, Error, Guid, INFINITE, Participant, Result, SequenceNumber, VendorId,
    WriteOptions,
};

use super::limits::{DELIVERY_MAX, MATCH_MAX, SILENCE_MAX, STAY};
use super::owing::Parcel;
use super::roster::Newcomer;
use super::shelf::{Kept, Shelf};
use super::source::Source;
use super::stock::{Stock, warn};
use crate::limits::BATCH_MAX;
use crate::peers::{BRIDGE_MARK, COPY_MARK};
use crate::turn::Turn;

/// A best-effort reader cannot say that it has matched, which it does a moment after its participant has heard.
const BEST_EFFORT_WAIT: Duration = Duration::from_millis(200);

pub struct Order {
    pub parcel: Parcel,
    /// Never empty.
    pub readers: Vec<Newcomer>,
    /// Set if the readers are Cyclone's reliable transient-local ones, which catch up each by itself. The others of
    /// their process skip what the first heartbeat announces, but for those of that kind: these, which need a GAP.
    pub passed_over: Option<Vec<Guid>>,
}

#[derive(Clone, Copy)]
enum Stage {
    /// Cyclone's transient and persistent readers skip what was written before they matched.
    Matching,
    Waiting {
        until: Instant,
    },
    Writing,
    PassingOver {
        until: Instant,
    },
    Delivering,
    Staying {
        until: Instant,
    },
}

pub struct Courier {
    order: Order,
    writer: DataWriter<Dynamic>,
    stage: Stage,
    began_at: Instant,
    written_count: usize,
    last: SequenceNumber,
    has_warned: bool,
    pub size_bytes: usize,
}

impl Order {
    fn writer(&self, participant: &Participant, turn: &Turn<'_>) -> Poll<Result<DataWriter<Dynamic>>> {
        let (Parcel { place, model: Source { qos, ty, .. }, .. }, reader) = (&self.parcel, &self.readers[0]);
        let Some(offered) = turn.poll(participant.endpoint_type_async(reader.data.guid)) else { return Poll::Pending };
        // The reader's own form of the same type is sure to match, which one that was read from the log is not.
        let ty = offered.as_ref().ok().filter(|offered| to_idl(offered) == to_idl(ty)).unwrap_or(ty);
        let group = GroupQos::default()
            .partitions(place.partitions.clone())
            .presentation(qos.presentation)
            .group_data([BRIDGE_MARK, COPY_MARK].concat().into())
            .autoenable_created_entities(false);
        let qos = WriterQos::default()
            .reliability(qos.reliability)
            .durability(qos.durability)
            .history(History::KeepAll)
            .deadline(qos.deadline)
            .liveliness(qos.liveliness)
            .destination_order(qos.destination_order)
            .lifespan(qos.lifespan)
            .data_representation(vec![*qos.data_representation.first().unwrap_or(&DataRepresentation::Xcdr1)])
            .ownership(qos.ownership)
            // Any real writer is stronger. Fast DDS's strengths have no sign.
            .ownership_strength(if reader.vendor == VendorId::FAST_DDS { 0 } else { i32::MIN })
            .autodispose_unregistered_instances(false);
        let topic = participant.create_dynamic_topic_with(&place.topic, &place.type_name, ty, TopicQos::default())?;
        let writer = participant.create_publisher_with(group)?.create_writer_with(&topic, qos)?;
        service::set_audience(&writer, if self.passed_over.is_some() { Audience::default() } else { self.audience() });
        Poll::Ready(writer.enable().map(|()| writer))
    }

    fn audience(&self) -> Audience {
        Audience { readers: self.readers.iter().map(|reader| reader.data.guid).collect(), passed_over: Vec::new() }
    }

    /// Gives itself back while the reader's type is being fetched.
    pub fn begin(self, participant: &Participant, turn: &Turn<'_>) -> std::result::Result<Option<Courier>, Box<Self>> {
        let Poll::Ready(writer) = self.writer(participant, turn) else { return Err(Box::new(self)) };
        let writer = writer
            .inspect_err(|error| warn(&self.parcel.place.topic, &format!("a late reader cannot be served: {error}")));
        Ok(writer.ok().map(|writer| Courier {
            stage: if self.passed_over.is_some() { Stage::Writing } else { Stage::Matching },
            size_bytes: self.parcel.size_bytes(),
            order: self,
            writer,
            began_at: turn.now,
            written_count: 0,
            last: SequenceNumber(0),
            has_warned: false,
        }))
    }
}

impl Courier {
    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Staying { .. })
    }

    pub fn forget_reader(&mut self, guid: Guid) {
        self.order.readers.retain(|reader| reader.data.guid != guid);
    }

    /// Returns whether it is still needed.
    pub fn take_turn(&mut self, stock: &Stock, turn: &mut Turn<'_>) -> bool {
        let Some(first) = self.order.readers.first() else { return false };
        let (is_reliable, lease) =
            (first.data.qos.reliability == Reliability::Reliable, first.data.qos.liveliness.lease);
        let shelf = stock.sections.get(&self.order.parcel.place).map(|section| &section.shelf);
        let next = match self.stage {
            Stage::Staying { until } => {
                // While the real writer lives, its instances are not without one.
                let is_alive = |guid| shelf.and_then(|shelf| shelf.sources.get(guid)).is_some_and(Source::is_alive);
                return turn.now < until || self.order.parcel.living.iter().any(is_alive);
            }
            _ if self.is_overdue(turn.now) => {
                let advice = "`trunkline dds why` tells whether its type fits the writer's";
                warn(
                    &self.order.parcel.place.topic,
                    &format!("the late reader {} did not take its samples; {advice}", first.data.guid),
                );
                return false;
            }
            Stage::Matching => self.has_matched(1, turn).then(|| Stage::Waiting {
                until: turn.now + if is_reliable { Duration::ZERO } else { BEST_EFFORT_WAIT },
            }),
            Stage::Waiting { until } => turn.has_reached(until).then_some(Stage::Writing),
            Stage::Writing => self.write(shelf, turn).then(|| self.finish_writing(turn.now)),
            Stage::PassingOver { until } => {
                let count = self.order.passed_over.as_ref().map_or(0, Vec::len);
                (self.has_matched(count, turn) && self.is_acknowledged(turn) || turn.has_reached(until)).then(|| {
                    service::set_audience(&self.writer, self.order.audience());
                    Stage::Delivering
                })
            }
            Stage::Delivering if !(self.has_matched(1, turn) && self.is_acknowledged(turn)) => None,
            // A reader that watches liveliness must not take the service for a writer.
            Stage::Delivering if lease != INFINITE => return false,
            Stage::Delivering => Some(Stage::Staying {
                until: turn.now + if self.order.parcel.living.is_empty() { STAY } else { Duration::ZERO },
            }),
        };
        if let Some(next) = next {
            self.stage = next;
            turn.waker.wake_by_ref();
        }
        true
    }

    fn is_overdue(&self, now: Instant) -> bool {
        let age = now - self.began_at;
        age > DELIVERY_MAX || (age > MATCH_MAX && self.writer.matched_readers().is_empty())
    }

    fn has_matched(&self, count: usize, turn: &Turn<'_>) -> bool {
        turn.poll(self.writer.wait_for_readers_async(count)).is_some()
    }

    fn is_acknowledged(&self, turn: &Turn<'_>) -> bool {
        // The writer's waiters are woken by each acknowledgement, and this wait, which never ends, asks for none.
        turn.poll(self.writer.wait_for_readers_async(usize::MAX));
        self.writer.acknowledged_by_all() >= self.last
    }

    /// Returns whether all is written.
    fn write(&mut self, shelf: Option<&Shelf>, turn: &Turn<'_>) -> bool {
        let samples = &self.order.parcel.samples;
        let newest = samples.last().map_or(0, |kept| kept.number);
        let is_disposed_since = |kept: &Kept| {
            shelf
                .and_then(|shelf| shelf.last_of(&kept.key))
                .is_some_and(|last| last.is_disposal() && last.number > newest)
        };
        for kept in samples[self.written_count..].iter().take(BATCH_MAX) {
            if !is_disposed_since(kept) {
                match write(&self.writer, kept, turn) {
                    Ok(sequence) => self.last = sequence,
                    Err(Error::WouldBlock) => return false,
                    Err(_) if std::mem::replace(&mut self.has_warned, true) => {}
                    Err(error) => {
                        warn(&self.order.parcel.place.topic, &format!("a kept sample cannot be served: {error}"))
                    }
                }
            }
            self.written_count += 1;
        }
        turn.waker.wake_by_ref();
        self.written_count == samples.len()
    }

    fn finish_writing(&mut self, now: Instant) -> Stage {
        self.order.parcel.samples = Vec::new();
        self.writer.flush();
        let Some(passed_over) = self.order.passed_over.clone() else { return Stage::Delivering };
        service::set_audience(&self.writer, Audience { readers: Vec::new(), passed_over });
        Stage::PassingOver { until: now + SILENCE_MAX }
    }
}

fn write(writer: &DataWriter<Dynamic>, kept: &Kept, turn: &Turn<'_>) -> Result<SequenceNumber> {
    let mut options = WriteOptions::default().timestamp(kept.source_timestamp).original(kept.origin);
    let mut of_key = Vec::new();
    if kept.is_disposal() {
        writer.topic().codec().sample_of_key(&kept.key, writer.encoding(), &mut of_key);
        options = options.action(Action::Dispose);
    }
    let written = turn.poll(writer.write_payload_async(kept.payload.as_deref().unwrap_or(&of_key), options));
    Ok(written.unwrap_or(Err(Error::WouldBlock))?.sequence)
}
