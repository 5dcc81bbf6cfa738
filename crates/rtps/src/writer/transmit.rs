//! Hands a writer's changes to each of its readers: by the network, or directly within the participant.

use std::time::Duration;

use super::Writer;
use super::history::History;
use super::proxy::{ReaderProxy, Standing};
use super::sender::Sender;
use crate::context::{Io, Shared};
use crate::wire::{Datagram, Heartbeat};
use crate::{Delivery, Event, Guid, Payload, Receipt, SequenceNumber};

/// How often a full reader of this participant is checked for having stalled.
const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// After so many unanswered heartbeats, a reader no longer holds back the others of its participant.
const RETRIES_IN_STEP_MAX: u32 = 8;

fn are_in_step(readers: &[ReaderProxy]) -> bool {
    let lead = &readers[0];
    readers.len() > 1
        && readers.iter().all(|reader| {
            (reader.confirmed && reader.link.filter.is_none() && reader.standing == Standing::Awaited)
                && (reader.cursor, reader.link.path) == (lead.cursor, lead.link.path)
                && reader.window.retries < RETRIES_IN_STEP_MAX
        })
}

impl Writer {
    pub(super) fn transmit(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        for neighbours in self.readers.chunk_by_mut(|a, b| a.link.guid.prefix == b.link.guid.prefix) {
            let together = neighbours[0].link.path.is_some() && are_in_step(neighbours);
            let group_size = if together { neighbours.len() } else { 1 };
            for readers in neighbours.chunks_mut(group_size) {
                let Some(path) = readers[0].link.path else {
                    let writer = Guid { entity: self.id, ..readers[0].link.guid };
                    deliver(io, shared, writer, &self.history, self.released, &mut readers[0]);
                    continue;
                };
                let counters = &mut shared.counters;
                let sender = Sender {
                    out: Datagram::new(
                        &mut shared.outbox,
                        io.network,
                        &mut counters.datagrams_sent,
                        &path,
                        self.priority,
                    ),
                    path,
                    writer: self.id,
                    history: &self.history,
                    released: self.released,
                    now: io.now,
                    discovery_patience: shared.discovery_patience,
                    heartbeat_count: &mut self.heartbeat_count,
                    heartbeats_sent: &mut counters.heartbeats_sent,
                    retransmissions: &mut counters.retransmissions,
                };
                sender.serve(readers, together);
            }
        }
        self.settle(shared, io.now);
    }

    /// Offers a reader of this participant what it had no room for.
    pub fn resume(&mut self, io: &mut Io<'_>, shared: &mut Shared, reader: Guid) {
        if let Ok(index) = self.find(reader) {
            self.readers[index].is_full = false;
            if self.readers[index].standing != Standing::Awaited {
                self.notify(shared);
            }
            self.transmit(io, shared);
        }
    }

    pub fn assert_liveliness(&mut self, io: &mut Io<'_>, shared: &mut Shared) {
        for reader in &self.readers {
            let Some(path) = &reader.link.path else { continue };
            let last = if reader.confirmed { reader.cursor.sequence - 1 } else { reader.joined_after };
            let first = reader.first_available(&self.history).min(last + 1);
            self.heartbeat_count = self.heartbeat_count.wrapping_add(1);
            let heartbeat = Heartbeat { first, last, count: self.heartbeat_count, is_final: true, liveliness: true };
            let mut out =
                Datagram::new(&mut shared.outbox, io.network, &mut shared.counters.datagrams_sent, path, self.priority);
            out.heartbeat([reader.link.guid.entity, self.id], heartbeat);
            out.send();
            shared.counters.heartbeats_sent += 1;
        }
    }
}

fn deliver(
    io: &mut Io<'_>,
    shared: &mut Shared,
    writer: Guid,
    history: &History,
    released: i64,
    reader: &mut ReaderProxy,
) {
    let had_history = reader.acknowledged >= reader.joined_after;
    while reader.confirmed && !reader.is_full && reader.cursor.sequence <= released {
        let next = history.next_from(reader.cursor.sequence).filter(|(_, change)| change.sequence <= released);
        let Some((_, change)) = next else {
            reader.advance_to(released);
            break;
        };
        if reader.wants(change) {
            let lost = change.sequence - reader.cursor.sequence.max(reader.joined_after + 1);
            let receipt = io.readers.deliver(Delivery {
                reader: reader.link.guid.entity,
                writer,
                sequence: SequenceNumber(change.sequence),
                lost: lost.max(0) as u64,
                header: &change.header,
                payload: change.payload.shared().map_or(Payload::Borrowed(&change.payload), Payload::Shared),
            });
            if receipt == Receipt::Full && reader.link.reliable {
                reader.is_full = true;
                break;
            }
            shared.counters.rejected_changes += u64::from(receipt == Receipt::Full);
        }
        reader.advance_to(change.sequence);
    }
    if !had_history && reader.acknowledged >= reader.joined_after {
        shared.events.push_back(Event::HistoryReceived(reader.link.guid.entity));
    }
    if reader.is_full && reader.standing == Standing::Awaited {
        reader.alarm.set(io.now + STALL_CHECK_INTERVAL);
    }
}
