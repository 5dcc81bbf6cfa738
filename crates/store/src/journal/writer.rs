//! Writes batches to their segments, one sync each, and tells the watcher.
//!
//! A batch starts on a sector of its own, so no write ever touches a sector that holds a synced record.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use super::Shared;
use super::frame::{Frame, batch_header, record_header};
use super::segment::{Extent, Identity, Mark, Segment};
use super::slot::Slot;
use super::tail::{BATCH_BYTES_MAX, Batch, Demand, Records};
use crate::LogError;
use crate::disk::{self, Aligned};
use crate::preamble::Kind;

/// After this long without work the last batch gets its closing mark, and the buffers are given back.
const IDLE: Duration = Duration::from_millis(100);

/// Waking the writer thread, and being woken by it, takes tens of microseconds. Beside a longer sync that is nothing.
const SLOW: Duration = Duration::from_millis(2);

/// Takes a full batch of ordinary records with their headers. Anything larger is written in pieces.
const STAGING_BYTES_MAX: u64 = 2 * BATCH_BYTES_MAX as u64;

#[derive(Default)]
pub struct Writer {
    current: Option<(Arc<Slot>, Arc<Segment>)>,
    staging: Option<Aligned>,
    /// The segment's extent once the first closed batch, which is written already, has been synced.
    unsynced: Option<Extent>,
    /// Whether the last batch has nothing after it that shows it was synced.
    unmarked: bool,
    /// Whether it took [`SLOW`] or longer.
    is_slow: bool,
}

/// Gathers frames in aligned memory, and writes them whenever that is full.
struct Output<'a> {
    slot: &'a Slot,
    buffer: &'a mut [u8],
    filled: usize,
    offset: u64,
    wrote_pieces: bool,
}

impl<'a> Output<'a> {
    fn new(slot: &'a Slot, staging: &'a mut Option<Aligned>, offset: u64, end: u64) -> Self {
        slot.claim(end);
        let bytes = (end - offset).next_power_of_two().min(STAGING_BYTES_MAX) as usize;
        staging.take_if(|staging| staging.bytes().len() < bytes);
        let buffer = staging.get_or_insert_with(|| Aligned::zeroed(bytes)).bytes();
        Self { slot, buffer, filled: 0, offset, wrote_pieces: false }
    }

    fn position(&self) -> u64 {
        self.offset + self.filled as u64
    }

    fn put(&mut self, mut bytes: &[u8]) -> Result<(), LogError> {
        while bytes.len() > self.buffer.len() - self.filled {
            let (now, later) = bytes.split_at(self.buffer.len() - self.filled);
            self.buffer[self.filled..].copy_from_slice(now);
            self.slot.file.write_at(self.offset, self.buffer)?;
            (self.offset, self.filled, self.wrote_pieces) = (self.offset + self.buffer.len() as u64, 0, true);
            bytes = later;
        }
        self.buffer[self.filled..][..bytes.len()].copy_from_slice(bytes);
        self.filled += bytes.len();
        Ok(())
    }

    /// Pads to `end` and writes the rest.
    fn finish(self, end: u64, sync: bool) -> Result<(), LogError> {
        let rest = &mut self.buffer[..(end - self.offset) as usize];
        rest[self.filled..].fill(0);
        if sync && !self.wrote_pieces {
            return self.slot.file.write_synced(self.offset, rest);
        }
        self.slot.file.write_at(self.offset, rest)?;
        if sync { self.slot.file.sync() } else { Ok(()) }
    }
}

impl Shared {
    /// The writer thread.
    pub(super) fn run_writer(&self) {
        loop {
            let mut tail = self.tail.lock();
            let is_idle = loop {
                let deadline = match tail.demand {
                    _ if tail.stopped.is_some() || !tail.closed.is_empty() || tail.announced < tail.synced => {
                        break false;
                    }
                    Demand::Now => break false,
                    Demand::At(deadline) => Some(deadline),
                    Demand::None => tail.idle_at,
                };
                match deadline {
                    Some(deadline) if Instant::now() >= deadline => break tail.demand == Demand::None,
                    Some(deadline) => drop(self.wake_writer.wait_until(&mut tail, deadline)),
                    None => self.wake_writer.wait(&mut tail),
                }
            };
            let stopped = tail.stopped.is_some();
            tail.idle_at.take_if(|_| is_idle);
            drop(tail);
            if is_idle {
                self.rest();
            } else {
                self.write_next(true);
            }
            self.announce();
            if stopped {
                return;
            }
        }
    }

    /// Takes the next batch that is due one stage further, or with `at_once` all the way. Returns whether there was one.
    pub(super) fn write_next(&self, at_once: bool) -> bool {
        let mut writer = self.writer.lock();
        let mut tail = self.tail.lock();
        if tail.closed.is_empty() && tail.demand != Demand::None {
            tail.close_batch();
        }
        let Some(batch) = tail.closed.front().filter(|_| tail.stopped.is_none()).cloned() else { return false };
        drop(tail);
        // A failure is kept in the tail, from where the watcher and every later call get it.
        let _ = self.or_stop(self.advance(&mut writer, batch, at_once));
        true
    }

    /// Writes the open batch on the caller's thread, if the disk is quick and no other write comes first. Returns whether
    /// it did.
    pub(super) fn write_here(&self) -> bool {
        let Some(mut writer) = self.writer.try_lock().filter(|writer| !writer.is_slow) else { return false };
        let mut tail = self.tail.lock();
        if !tail.closed.is_empty() || tail.stopped.is_some() {
            return false;
        }
        tail.close_batch();
        let Some(batch) = tail.closed.front().cloned() else { return false };
        drop(tail);
        let _ = self.or_stop(self.advance(&mut writer, batch, true));
        drop(writer);
        self.announce();
        true
    }

    /// Syncs everything that has been appended. With `seal`, later records go to a new segment.
    pub(super) fn drain(&self, writer: &mut Writer, seal: bool) -> Result<(), LogError> {
        let batches = {
            let mut tail = self.tail.lock();
            tail.check_running()?;
            tail.close_batch();
            tail.pool.active.take_if(|_| seal);
            self.note_owed(&tail);
            tail.closed.len()
        };
        for _ in 0..batches {
            let batch = self.tail.lock().closed[0].clone();
            self.or_stop(self.advance(writer, batch, true))?;
        }
        self.wake_writer.notify_one();
        if seal && writer.current.is_some() { self.or_stop(self.roll(writer, None)) } else { Ok(()) }
    }

    fn advance(&self, writer: &mut Writer, batch: Arc<Batch>, at_once: bool) -> Result<(), LogError> {
        let extent = match writer.unsynced.take() {
            Some(extent) => self.sync_times.time(|| batch.slot.file.sync()).map(|()| extent)?,
            None if at_once => {
                let start = Instant::now();
                let extent = self.write(writer, &batch, true);
                let taken = start.elapsed();
                self.sync_times.record(taken.as_micros() as u64);
                writer.is_slow = taken >= SLOW;
                extent?
            }
            None => {
                writer.unsynced = Some(self.write(writer, &batch, false)?);
                return Ok(());
            }
        };
        drop(batch);
        let (_, segment) = writer.current.as_ref().expect("a batch was written to it");
        *segment.extent.lock() = extent;
        writer.unmarked = true;
        let mut tail = self.tail.lock();
        let surplus = tail.batch_synced();
        self.synced.store(tail.synced, Release);
        if tail.idle_at.replace(Instant::now() + IDLE).is_none() {
            self.wake_writer.notify_one();
        }
        if tail.needs_space_work() {
            self.wake_preparer.notify_one();
        }
        drop(tail);
        drop(surplus);
        Ok(())
    }

    fn write(&self, writer: &mut Writer, batch: &Batch, sync: bool) -> Result<Extent, LogError> {
        self.prerequisite.get().map_or(Ok(()), |work| work())?;
        if !writer.current.as_ref().is_some_and(|(slot, _)| Arc::ptr_eq(slot, &batch.slot)) {
            self.roll(writer, Some(batch))?;
        }
        let (slot, segment) = writer.current.as_ref().expect("it was just rolled");
        let Identity { generation, alignment, .. } = segment.identity;
        let end = batch.end(alignment);
        let mut extent = segment.extent();
        let mut output = Output::new(slot, &mut writer.staging, batch.offset, end);
        let mut mark_due = 0;
        output.put(&batch_header(generation, batch.offset))?;
        for index in batch.first..=batch.last() {
            let (at, record) = (Mark { index, offset: output.position() }, batch.record(index));
            if at.offset >= mark_due {
                mark_due = segment.offer_mark(at);
            }
            extent.add(at, record.len());
            output.put(&record_header(generation, index, record))?;
            output.put(record)?;
        }
        output.put(&Frame::End.word())?;
        output.finish(end, sync)?;
        Ok(Extent { end, ..extent })
    }

    /// Seals the current segment, and starts the one that `next` goes to, in one change of the manifest.
    fn roll(&self, writer: &mut Writer, next: Option<&Batch>) -> Result<(), LogError> {
        let mut manifest = self.manifest.lock();
        let mut segments = self.shelf.segments();
        let previous = writer.current.take();
        if let Some((_, segment)) = &previous {
            segment.extent.lock().sealed = true;
        }
        if let Some(Batch { slot, first, offset, .. }) = next {
            let generation = manifest.new_generation();
            let identity = Identity { file: slot.id, generation, first: *first, alignment: *offset, packed: false };
            let mut output = Output::new(slot, &mut writer.staging, 0, *offset);
            output.put(&Kind::Segment.preamble(generation))?;
            output.finish(*offset, true)?;
            disk::sync_directory(&*self.disk)?;
            let segment = Segment::new(identity, Extent::empty(&identity));
            segments.push(segment.clone());
            writer.current = Some((slot.clone(), segment));
        }
        manifest.save(&segments)?;
        // Before the manifest is let go, since a checkpoint may then recycle the file.
        previous.map_or(Ok(()), |(slot, segment)| slot.finish(segment.extent().end))?;
        self.shelf.publish(segments, &[]);
        writer.unmarked = false;
        Ok(())
    }

    /// Writes an empty batch where the next one will go, so that after a crash damage to the last batch is not taken
    /// for a torn write, and frees the buffers. Returns whether it wrote.
    pub(super) fn rest(&self) -> bool {
        let writer = &mut *self.writer.lock();
        let mut tail = self.tail.lock();
        tail.unused = Records::default();
        tail.batch_bytes = 0;
        self.wake_preparer.notify_one();
        let is_due = std::mem::take(&mut writer.unmarked) && writer.unsynced.is_none() && tail.stopped.is_none();
        drop(tail);
        let Some((slot, segment)) = writer.current.as_ref().filter(|_| is_due) else { return false };
        let (offset, identity) = (segment.extent().end, segment.identity);
        let mut mark = batch_header(identity.generation, offset).to_vec();
        mark.extend(Frame::End.word());
        writer.staging = None;
        let mut output = Output::new(slot, &mut writer.staging, offset, offset + identity.alignment);
        let _ = self.or_stop(output.put(&mark).and_then(|()| output.finish(offset + identity.alignment, true)));
        true
    }

    /// Tells the watcher what it has not heard yet.
    pub(super) fn announce(&self) -> bool {
        let mut tail = self.tail.lock();
        let committed = (tail.announced < tail.synced).then_some(tail.synced);
        tail.announced = tail.synced;
        let Some(watcher) = tail.watcher.clone() else { return false };
        let failure = tail.failure.take();
        drop(tail);
        committed.inspect(|&index| watcher.committed(index));
        failure.as_ref().inspect(|error| watcher.failed(error));
        committed.is_some() || failure.is_some()
    }
}
