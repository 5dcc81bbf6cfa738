//! Changes that cannot be delivered yet: incomplete, out of order, or refused for want of room.

use std::ops::Range;

use crate::ChangeHeader;
use crate::limits::REASSEMBLY_BYTES_MAX;
use crate::pool::{Pool, trim};
use crate::ranges::Ranges;
use crate::wire::Data;

const BOOKKEEPING_BYTES: usize = 128;
const SPARE_ASSEMBLIES_MAX: usize = 64;

pub(super) struct Held {
    pub sequence: i64,
    pub header: ChangeHeader,
    pub payload: Vec<u8>,
    sample_bytes: usize,
    /// `None` once it is whole.
    assembly: Option<Assembly>,
}

#[derive(Default)]
struct Assembly {
    fragment_bytes: usize,
    /// In bytes, so that fragments of different sizes could be mixed.
    received: Ranges,
}

pub(super) enum Absorbed {
    Taken,
    Duplicate,
    Refused,
}

pub(super) fn sample_bytes(data: &Data<'_>) -> usize {
    data.fragments.map_or(data.payload.len(), |fragments| fragments.sample_bytes)
}

impl Held {
    pub fn is_whole(&self) -> bool {
        self.assembly.is_none()
    }

    pub fn cost(&self) -> usize {
        self.sample_bytes + BOOKKEEPING_BYTES
    }

    /// Copies the data to its place in the sample.
    pub fn absorb(&mut self, data: &Data<'_>, holdings: &mut Holdings) -> Absorbed {
        let Some(assembly) = &mut self.assembly else { return Absorbed::Duplicate };
        let offset = data.fragments.map_or(0, |fragments| fragments.offset);
        // A sample that began as fragments may be sent again whole, with padding.
        let same_size = match data.fragments {
            Some(fragments) => fragments.sample_bytes == self.sample_bytes,
            None => data.payload.len().next_multiple_of(4) == self.sample_bytes.next_multiple_of(4),
        };
        if !same_size {
            return Absorbed::Refused;
        }
        let part = &data.payload[..data.payload.len().min(self.sample_bytes - offset)];
        let span = offset as i64..(offset + part.len()) as i64;
        if !part.is_empty() && assembly.received.covers(span.clone()) {
            return Absorbed::Duplicate;
        }
        if !assembly.received.insert(span) {
            return Absorbed::Refused;
        }
        if offset == 0 {
            // Cyclone sends the inline QoS, and the time, with the first fragment only.
            let source_timestamp = data.header.source_timestamp.or(self.header.source_timestamp);
            self.header = ChangeHeader { source_timestamp, ..data.header.clone() };
        }
        // Fragments that come in order are appended, so the buffer is written once and never cleared.
        if self.payload.len() < offset {
            self.payload.resize(offset, 0);
        }
        let (within, beyond) = part.split_at(part.len().min(self.payload.len() - offset));
        self.payload[offset..offset + within.len()].copy_from_slice(within);
        self.payload.extend_from_slice(beyond);
        if assembly.received.covers(0..self.sample_bytes as i64) {
            holdings.recycle(self.assembly.take());
        }
        Absorbed::Taken
    }

    /// The fragments up to `last` that have not come, counted from 1.
    pub fn missing_fragments(&self, last: u32) -> impl Iterator<Item = Range<i64>> {
        self.assembly.iter().flat_map(move |assembly| {
            let each = assembly.fragment_bytes as i64;
            let holes = assembly.received.missing(0..(self.sample_bytes as i64).min(i64::from(last) * each));
            holes.map(move |hole| hole.start / each + 1..(hole.end - 1) / each + 2)
        })
    }
}

/// The memory of all of a participant's held changes.
#[derive(Default)]
pub(crate) struct Holdings {
    bytes: usize,
    buffers: Pool,
    assemblies: Vec<Assembly>,
}

impl Holdings {
    /// Room for the change that `data` is part of, unless a limit forbids it.
    pub(super) fn admit(&mut self, data: &Data<'_>, is_next: bool) -> Option<Held> {
        let sample_bytes = sample_bytes(data);
        let limit = if is_next { REASSEMBLY_BYTES_MAX } else { REASSEMBLY_BYTES_MAX / 2 };
        if self.bytes + sample_bytes > limit {
            return None;
        }
        let mut payload = self.buffers.take(sample_bytes);
        trim(&mut payload, sample_bytes);
        payload.try_reserve_exact(sample_bytes).ok()?;
        let mut assembly = self.assemblies.pop().unwrap_or_default();
        assembly.fragment_bytes = data.fragments.map_or(1, |fragments| fragments.fragment_bytes);
        let held = Held {
            sequence: data.sequence,
            header: data.header.clone(),
            payload,
            sample_bytes,
            assembly: Some(assembly),
        };
        self.bytes += held.cost();
        Some(held)
    }

    pub(super) fn release(&mut self, held: Held) {
        self.bytes -= held.cost();
        self.recycle(held.assembly);
        self.buffers.give(held.payload);
    }

    fn recycle(&mut self, assembly: Option<Assembly>) {
        if let Some(mut assembly) = assembly.filter(|_| self.assemblies.len() < SPARE_ASSEMBLIES_MAX) {
            assembly.received.clear();
            self.assemblies.push(assembly);
        }
    }
}
