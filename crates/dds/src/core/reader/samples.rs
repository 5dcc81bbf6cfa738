//! A reader's samples, each on two lists: all in order of arrival, and its instance's. Buffers are used again.

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Instant;

use slab::Slab;
use trunkline_rtps::{Buffer, Guid, Payload, SequenceNumber, Timestamp};

use crate::Change;
use crate::sample::Extras;

/// Buffers from this size on are kept apart, so that a small sample never pins a large one.
const LARGE_BYTES: usize = 16 << 10;
/// What spare buffers may hold.
const SPARE_BYTES_MAX: usize = 32 << 20;
/// An empty store that has grown past so many samples gives its memory back.
const SLOTS_KEPT_MAX: usize = 1 << 17;

type Place = Option<u32>;

pub struct Stored {
    pub slot: usize,
    pub change: Change,
    pub payload: Buffer,
    pub is_read: bool,
    pub writer: Guid,
    pub sequence: SequenceNumber,
    pub written: Timestamp,
    pub received: Timestamp,
    pub expires: Option<Instant>,
    pub generations: Generations,
    pub arrival: u64,
    pub extras: Option<Arc<Extras>>,
    pub links: [Links; 2],
}

/// How often an instance has come back.
#[derive(Clone, Copy, Default)]
pub struct Generations {
    pub disposed: u32,
    pub no_writers: u32,
}

impl Generations {
    pub fn total(self) -> u32 {
        self.disposed.wrapping_add(self.no_writers)
    }
}

/// Which of a sample's two lists.
#[derive(Clone, Copy)]
pub enum List {
    All,
    Instance,
}

#[derive(Clone, Copy, Default)]
pub struct Links {
    previous: Place,
    next: Place,
}

#[derive(Clone, Copy, Default)]
pub struct Chain {
    pub first: Place,
    pub last: Place,
    pub len: u32,
    /// How many have a value.
    pub data_count: u32,
}

#[derive(Default)]
pub struct Samples {
    stored: Slab<Stored>,
    pub all: Chain,
    /// Every sample before this one is read.
    pub first_unread: Place,
    pub bytes: usize,
    spare: [Vec<Vec<u8>>; 2],
    spare_bytes: usize,
}

impl Samples {
    #[inline]
    pub fn push(&mut self, sample: Stored, of_instance: &mut Chain) {
        self.bytes += sample.payload.len() + size_of::<Stored>();
        let place = self.stored.insert(sample) as u32;
        append(&mut self.stored, &mut self.all, List::All, place);
        append(&mut self.stored, of_instance, List::Instance, place);
        self.first_unread.get_or_insert(place);
    }

    #[inline]
    pub fn remove(&mut self, place: u32, of_instance: &mut Chain) -> Stored {
        if self.first_unread == Some(place) {
            self.first_unread = self.next(place, List::All);
        }
        detach(&mut self.stored, &mut self.all, List::All, place);
        detach(&mut self.stored, of_instance, List::Instance, place);
        let sample = self.stored.remove(place as usize);
        self.bytes -= sample.payload.len() + size_of::<Stored>();
        if self.stored.is_empty() && self.stored.capacity() > SLOTS_KEPT_MAX {
            self.stored = Slab::new();
        }
        sample
    }

    pub fn discard(&mut self, place: u32, of_instance: &mut Chain) {
        let sample = self.remove(place, of_instance);
        self.recycle(sample.payload);
    }

    pub fn mark_read(&mut self, place: u32) {
        self[place].is_read = true;
        while let Some(first) = self.first_unread.filter(|&first| self[first].is_read) {
            self.first_unread = self.next(first, List::All);
        }
    }

    #[inline]
    fn next(&self, place: u32, list: List) -> Place {
        self[place].links[list as usize].next
    }

    #[inline]
    pub fn walk(&self, from: Place, list: List) -> impl Iterator<Item = u32> {
        std::iter::successors(from, move |&place| self.next(place, list))
    }

    #[cfg(test)]
    pub fn spare_count(&self) -> usize {
        self.spare.iter().map(Vec::len).sum()
    }

    /// An empty buffer that suits a payload of this size.
    #[inline]
    pub fn buffer(&mut self, bytes: usize) -> Vec<u8> {
        let buffer = self.spare[usize::from(bytes >= LARGE_BYTES)].pop().unwrap_or_default();
        self.spare_bytes -= buffer.capacity();
        buffer
    }

    #[inline]
    pub fn adopt(&mut self, payload: Payload<'_>) -> Buffer {
        if let Payload::Shared(shared) = payload {
            return Buffer::Shared(shared.clone());
        }
        let mut buffer = self.buffer(payload.bytes().len());
        match payload {
            Payload::Owned(bytes) if bytes.len() >= LARGE_BYTES => std::mem::swap(&mut buffer, bytes),
            payload => buffer.extend_from_slice(payload.bytes()),
        }
        Buffer::Own(buffer)
    }

    #[inline]
    pub fn recycle(&mut self, buffer: Buffer) {
        let mut buffer = buffer.into_spare();
        if buffer.capacity() > 0 && self.spare_bytes + buffer.capacity() <= SPARE_BYTES_MAX {
            buffer.clear();
            self.spare_bytes += buffer.capacity();
            self.spare[usize::from(buffer.capacity() >= LARGE_BYTES)].push(buffer);
        }
    }
}

#[inline]
fn append(stored: &mut Slab<Stored>, chain: &mut Chain, list: List, place: u32) {
    let previous = chain.last.replace(place);
    match previous {
        Some(previous) => stored[previous as usize].links[list as usize].next = Some(place),
        None => chain.first = Some(place),
    }
    let sample = &mut stored[place as usize];
    sample.links[list as usize] = Links { previous, next: None };
    chain.len += 1;
    chain.data_count += u32::from(sample.change == Change::Written);
}

#[inline]
fn detach(stored: &mut Slab<Stored>, chain: &mut Chain, list: List, place: u32) {
    let sample = &stored[place as usize];
    let Links { previous, next } = sample.links[list as usize];
    chain.len -= 1;
    chain.data_count -= u32::from(sample.change == Change::Written);
    match previous {
        Some(previous) => stored[previous as usize].links[list as usize].next = next,
        None => chain.first = next,
    }
    match next {
        Some(next) => stored[next as usize].links[list as usize].previous = previous,
        None => chain.last = previous,
    }
}

impl Index<u32> for Samples {
    type Output = Stored;

    fn index(&self, place: u32) -> &Stored {
        &self.stored[place as usize]
    }
}

impl IndexMut<u32> for Samples {
    fn index_mut(&mut self, place: u32) -> &mut Stored {
        &mut self.stored[place as usize]
    }
}
