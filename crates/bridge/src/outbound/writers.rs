//! The writers of one topic, which follow its readers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_dds::qos::{Durability, LivelinessKind, Reliability};
use trunkline_dds::types::{Codec, Encoding};
use trunkline_dds::{DataWriter, Dynamic, Entity, Guid, INFINITE, Role, SequenceNumber, WriteOptions, service};

use super::offer::{self, Floor, Offer};
use crate::limits::{MATCH_WAIT, RELIABLE_MATCH_WAIT};
use crate::link::Link;
use crate::peers::Peers;
use crate::turn::Turn;

struct Pen {
    offer: Offer,
    writer: DataWriter<Dynamic>,
    last: SequenceNumber,
    awaited: Vec<Awaited>,
    created_at: Instant,
    asserted_at: Instant,
    /// Its transport priority and lifespan, once they follow messages.
    urgency: Option<(i32, Duration)>,
}

/// A reader that has yet to answer a writer.
struct Awaited {
    reader: Guid,
    /// Another bridge makes a reader to suit each writer, so any of its readers will do.
    is_bridge: bool,
    until: Instant,
}

impl Awaited {
    fn is_met_by(&self, matched: &Guid) -> bool {
        *matched == self.reader || self.is_bridge && matched.prefix == self.reader.prefix
    }
}

pub(crate) enum Written {
    Yes,
    /// The same sample is to be written again when the task is woken.
    Blocked,
    /// No writer took it.
    Unfit(String),
}

pub(crate) struct Writers {
    link: Arc<Link>,
    pub peers: Peers,
    pub floor: Floor,
    pens: Vec<Pen>,
    /// What the readers need. Writing waits while the writers are not brought in line with it.
    needed: Vec<Offer>,
    is_in_line: bool,
    planned_for: Option<Floor>,
    /// Since when there has been no reader.
    deserted_at: Option<Instant>,
    /// How many writers have been offered the sample that is blocked, and how many took it.
    progress: (usize, usize),
    payload: Vec<u8>,
    /// Rises when the set of writers changes.
    pub generation: u64,
}

impl Writers {
    pub fn new(link: Arc<Link>) -> Self {
        let (peers, floor, pens, needed, payload) = Default::default();
        Self {
            link,
            peers,
            floor,
            pens,
            needed,
            is_in_line: true,
            planned_for: None,
            deserted_at: None,
            progress: (0, 0),
            payload,
            generation: 0,
        }
    }

    /// Works out what the readers need. Returns whether that may have changed.
    pub fn follow(&mut self, turn: &Turn<'_>) -> bool {
        if !self.peers.follow(&self.link, turn) && self.planned_for == Some(self.floor) {
            return false;
        }
        (self.needed, self.is_in_line) = (offer::plan(&self.link, &self.peers, self.floor), false);
        self.planned_for = Some(self.floor);
        self.unknown_types().for_each(|problem| self.link.warn(problem));
        true
    }

    pub fn is_fetching_type(&self) -> bool {
        self.peers.of_role(Role::Reader).any(|reader| reader.ty.is_none())
    }

    pub fn has_readers(&self) -> bool {
        self.peers.of_role(Role::Reader).next().is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.pens.is_empty()
    }

    pub fn are_durable(&self) -> bool {
        self.pens.iter().all(|pen| pen.offer.durability > Durability::Volatile)
    }

    /// The types that a message may have.
    pub fn codecs(&self) -> Vec<Codec> {
        self.needed.iter().map(|offer| offer.codec.clone()).collect()
    }

    pub fn unknown_types(&self) -> impl Iterator<Item = &String> {
        offer::audience(&self.peers).into_iter().filter_map(|reader| reader.ty.as_ref()?.as_ref().err())
    }

    /// Makes, replaces and tends the writers. Returns whether what is written now reaches every known reader.
    pub fn prepare(&mut self, turn: &mut Turn<'_>) -> bool {
        self.assert_liveliness(turn);
        let is_midway = self.progress.0 > 0;
        if !is_midway && (self.is_fetching_type() || !self.is_in_line && !self.bring_in_line(turn)) {
            return false;
        }
        let timeout = self.link.host.settings.idle_timeout;
        if !is_midway && !self.are_durable() && self.deserted_at.is_some_and(|since| turn.has_reached(since + timeout))
        {
            self.pens.clear();
        }
        for pen in self.pens.iter_mut().filter(|pen| !pen.awaited.is_empty()) {
            turn.poll(pen.writer.wait_for_readers_async(usize::MAX));
            let matched = pen.writer.matched_readers();
            pen.awaited.retain(|one| !matched.iter().any(|guid| one.is_met_by(guid)) && !turn.has_reached(one.until));
        }
        is_midway || turn.is_last || self.pens.iter().all(|pen| pen.awaited.is_empty())
    }

    /// A writer is replaced only once its readers have all that it wrote, so that they lose nothing and keep the order.
    fn bring_in_line(&mut self, turn: &mut Turn<'_>) -> bool {
        let needed = &self.needed;
        self.deserted_at = needed.is_empty().then(|| self.deserted_at.unwrap_or(turn.now));
        let stays = |pen: &Pen| needed.is_empty() || needed.iter().any(|offer| pen.offer.covers(offer));
        // A reader that was killed must not hold up the writer that its successor needs.
        self.pens.iter().for_each(|pen| service::set_patience(&pen.writer, stays(pen)));
        if !self.pens.iter().all(|pen| stays(pen) || turn.poll(pen.writer.acknowledged_through(pen.last)).is_some()) {
            return false;
        }
        let count = self.pens.len();
        self.pens.retain(stays);
        self.generation += u64::from(self.pens.len() < count);
        for offer in needed {
            if !self.pens.iter().any(|pen| pen.offer.covers(offer)) {
                let made = Pen::new(offer, &self.link, turn.now);
                self.pens
                    .extend(made.inspect_err(|cause| self.link.warn(format_args!("cannot write the topic: {cause}"))));
                self.generation += 1;
            }
        }
        self.assign_readers(turn);
        self.is_in_line = true;
        true
    }

    /// Gives each reader to one of the writers that it matches. Only the one that is no copy is open to all.
    fn assign_readers(&mut self, turn: &mut Turn<'_>) {
        let mut assigned: Vec<Vec<Guid>> = vec![Vec::new(); self.pens.len()];
        let mut also_matched = Vec::new();
        self.pens.iter_mut().for_each(|pen| pen.awaited.clear());
        for reader in self.peers.of_role(Role::Reader) {
            let guid = reader.data.guid;
            let is_matched = |at: &usize| {
                let mismatches =
                    turn.poll(self.link.participant().mismatches_async(self.pens[*at].writer.guid(), guid));
                mismatches.is_none_or(|found| found.is_ok_and(|found| found.is_empty()))
            };
            let mut matched: Vec<_> = (0..self.pens.len()).filter(is_matched).collect();
            matched.sort_by_key(|at| self.pens[*at].offer.is_copy);
            if reader.is_bridge && matched.is_empty() {
                matched.extend(self.pens.iter().position(|pen| !pen.offer.is_copy));
            }
            if let Some((at, others)) = matched.split_first() {
                let is_reliable = reader.data.qos.reliability == Reliability::Reliable;
                let (pen, wait) = (&mut self.pens[*at], if is_reliable { RELIABLE_MATCH_WAIT } else { MATCH_WAIT });
                let until = reader.found_at.max(pen.created_at) + wait;
                pen.awaited.push(Awaited { reader: guid, is_bridge: reader.is_bridge, until });
                assigned[*at].push(guid);
                also_matched.extend(others.iter().filter(|_| !reader.is_bridge).map(|at| (*at, guid.prefix)));
            } else if let Some(pen) = self.pens.first().filter(|_| !reader.is_bridge && reader.known_type().is_some()) {
                self.link.explain(pen.writer.guid(), guid, turn);
            }
        }
        // Cyclone DDS hands a sample to every reader of a process that matches its writer.
        if also_matched.iter().any(|(at, prefix)| assigned[*at].iter().any(|reader| reader.prefix == *prefix)) {
            self.link.warn(
                "a reader also matches the writer that another reader of its process needs, and may get each message \
                 twice; give the readers a type and a data representation in common",
            );
        }
        for (pen, readers) in self.pens.iter().zip(assigned).filter(|(pen, _)| pen.offer.is_copy) {
            service::limit_readers(&pen.writer, readers);
        }
    }

    /// The bridge is alive as long as it runs, whatever kind of liveliness a reader asks for.
    fn assert_liveliness(&mut self, turn: &mut Turn<'_>) {
        for pen in &mut self.pens {
            let (kind, lease) = (pen.offer.liveliness.kind, pen.offer.liveliness.lease);
            if kind != LivelinessKind::Automatic && lease != INFINITE && turn.has_reached(pen.asserted_at + lease / 4) {
                pen.writer.assert_liveliness();
                pen.asserted_at = turn.now;
                turn.wake_at(turn.now + lease / 4);
            }
        }
    }

    /// Sets the transport priority and the lifespan. Each change is announced, so a small one in lifespan is not made.
    pub fn set_urgency(&mut self, priority: i32, lifespan: Duration) {
        let lifespan = self.link.route.qos.lifespan.unwrap_or(lifespan);
        let is_near = |(old_priority, old): (i32, Duration)| {
            old_priority == priority && old.abs_diff(lifespan) <= old.min(lifespan) / 10
        };
        for pen in self.pens.iter_mut().filter(|pen| !pen.urgency.is_some_and(is_near)) {
            let (old, new) = (pen.writer.qos(), pen.writer.qos().transport_priority(priority).lifespan(lifespan));
            if old != new {
                pen.writer
                    .set_qos(new)
                    .unwrap_or_else(|cause| self.link.warn(format_args!("cannot change the writer: {cause}")));
            }
            pen.urgency = Some((priority, lifespan));
        }
    }

    /// Writes one sample with each writer whose type it fits.
    pub fn write(
        &mut self,
        encode: impl Fn(&Codec, Encoding, &mut Vec<u8>) -> Result<(), String>,
        options: WriteOptions,
        turn: &Turn<'_>,
    ) -> Written {
        let mut refusal = String::new();
        while let Some(pen) = self.pens.get_mut(self.progress.0) {
            self.payload.clear();
            let written = encode(&pen.offer.codec, pen.writer.encoding(), &mut self.payload).and_then(|()| {
                turn.poll(pen.writer.write_payload_async(&self.payload, options))
                    .transpose()
                    .map_err(|error| error.to_string())
            });
            match written {
                Ok(None) => return Written::Blocked,
                Ok(Some(identity)) => (pen.last, self.progress.1) = (identity.sequence, self.progress.1 + 1),
                Err(cause) => refusal = cause,
            }
            self.progress.0 += 1;
        }
        if std::mem::take(&mut self.progress).1 > 0 { Written::Yes } else { Written::Unfit(refusal) }
    }

    /// The sample that was blocked will not be written again.
    pub fn abandon_sample(&mut self) {
        self.progress = (0, 0);
    }

    pub fn flush(&self) {
        self.pens.iter().for_each(|pen| pen.writer.flush());
    }

    /// The last sample of each writer.
    pub fn position(&self) -> Vec<SequenceNumber> {
        self.pens.iter().map(|pen| pen.last).collect()
    }

    /// Whether every reliable reader has what was written up to `position`, in this generation.
    pub fn have_delivered(&self, position: &[SequenceNumber], turn: &Turn<'_>) -> bool {
        self.pens.iter().zip(position).all(|(pen, last)| {
            turn.poll(pen.writer.acknowledged_through(*last)).is_some() && pen.writer.acknowledged_by_all() >= *last
        })
    }

    /// Whether the readers that are worth waiting for have everything.
    pub fn are_drained(&self, turn: &Turn<'_>) -> bool {
        self.pens.iter().all(|pen| turn.poll(pen.writer.acknowledged_through(pen.last)).is_some())
    }

    /// The readers that have answered, or only the reliable ones if there are any. The task is woken at a change.
    pub fn witnesses(&self, turn: &Turn<'_>) -> Vec<Guid> {
        self.pens.iter().for_each(|pen| _ = turn.poll(pen.writer.wait_for_readers_async(usize::MAX)));
        let matched: Vec<_> = self.pens.iter().flat_map(|pen| pen.writer.matched_readers()).collect();
        let readers = self.peers.of_role(Role::Reader).filter(|reader| matched.contains(&reader.data.guid));
        let best = readers.clone().map(|reader| reader.data.qos.reliability).max();
        readers.filter(|reader| Some(reader.data.qos.reliability) == best).map(|reader| reader.data.guid).collect()
    }
}

impl Pen {
    fn new(offer: &Offer, link: &Link, now: Instant) -> trunkline_dds::Result<Self> {
        let publisher = link.participant().create_publisher_with(offer.group_qos(link))?;
        let writer =
            publisher.create_writer_with(&link.create_topic(&offer.type_name, &offer.ty)?, offer.writer_qos(link))?;
        // A Cyclone DDS reader that is full falls silent, and its senders are to wait for it.
        service::set_patience(&writer, true);
        let (offer, last) = (offer.clone(), SequenceNumber(0));
        Ok(Self { offer, writer, last, awaited: Vec::new(), created_at: now, asserted_at: now, urgency: None })
    }
}
