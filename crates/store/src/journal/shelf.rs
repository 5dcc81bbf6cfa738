//! The segments in order, and reads from them through a few cursors that are kept between calls.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::cursor::Cursor;
use super::segment::{MARK_STRIDE_BYTES, Segment};
use crate::{Disk, Index, LogError};

/// Each holds a file descriptor and a window. With more interleaved runs than this, reads start from a mark.
const CURSORS_MAX: usize = 32;

pub struct Shelf {
    segments: RwLock<Vec<Arc<Segment>>>,
    /// The most recently used is last. One that is in use is taken out, so no lock is held during I/O.
    #[expect(clippy::vec_box, reason = "a cursor moves in and out on every read")]
    cursors: Mutex<Vec<Box<Cursor>>>,
}

impl Shelf {
    pub fn new(segments: Vec<Arc<Segment>>) -> Self {
        Self { segments: RwLock::new(segments), cursors: Mutex::default() }
    }

    pub fn segments(&self) -> Vec<Arc<Segment>> {
        self.segments.read().clone()
    }

    /// Puts a new list in force, and closes the files of the segments that leave it.
    pub fn publish(&self, segments: Vec<Arc<Segment>>, leaving: &[Arc<Segment>]) {
        *self.segments.write() = segments;
        leaving.iter().for_each(|segment| segment.retire());
        self.cursors.lock().retain(|cursor| !cursor.segment.is_retired());
    }

    pub fn read(&self, disk: &dyn Disk, index: Index, record: &mut Vec<u8>) -> Result<(), LogError> {
        loop {
            let mut cursor = match self.take_cursor(|cursor| cursor.at.index == index && index < cursor.next) {
                Some(cursor) => cursor,
                None => {
                    let segment = self.segment_of(index)?;
                    match self.cursor_near(disk, &segment, index) {
                        Err(_) if segment.is_retired() => continue,
                        cursor => cursor?,
                    }
                }
            };
            match cursor.read(index, record) {
                Err(_) if cursor.segment.is_retired() => {}
                result => return result.inspect(|()| self.keep(cursor)),
            }
        }
    }

    fn segment_of(&self, index: Index) -> Result<Arc<Segment>, LogError> {
        let segments = self.segments.read();
        let before = &segments[..segments.partition_point(|segment| segment.identity.first <= index)];
        before.last().cloned().ok_or(LogError::Missing(index))
    }

    /// Takes the cursor that is closest behind `index`, unless it is so far behind that it serves another run.
    fn cursor_near(&self, disk: &dyn Disk, segment: &Arc<Segment>, index: Index) -> Result<Box<Cursor>, LogError> {
        let from = segment.mark_before(index).offset.saturating_sub(2 * MARK_STRIDE_BYTES);
        let mut cursors = self.cursors.lock();
        let same = || cursors.iter().enumerate().filter(|(_, cursor)| Arc::ptr_eq(&cursor.segment, segment));
        let behind = same().filter(|(_, cursor)| cursor.at.index <= index && cursor.at.offset >= from);
        let closest = behind.max_by_key(|(_, cursor)| cursor.at.index);
        let oldest = || same().next().filter(|&(position, _)| position == 0 && cursors.len() == CURSORS_MAX);
        if let Some((position, _)) = closest.or_else(oldest) {
            return Ok(cursors.remove(position));
        }
        drop(cursors);
        Cursor::open(disk, segment).map(Box::new)
    }

    fn take_cursor(&self, fits: impl Fn(&Cursor) -> bool) -> Option<Box<Cursor>> {
        let mut cursors = self.cursors.lock();
        let position = cursors.iter().rposition(|cursor| fits(cursor))?;
        Some(cursors.remove(position))
    }

    fn keep(&self, cursor: Box<Cursor>) {
        let mut cursors = self.cursors.lock();
        if cursor.segment.is_retired() {
            return;
        }
        cursors.push(cursor);
        if cursors.len() > CURSORS_MAX {
            let oldest = cursors.remove(0);
            drop(cursors);
            drop(oldest);
        }
    }

    /// The bytes on disk from a record on, padding included.
    pub fn bytes_from(&self, disk: &dyn Disk, first: Index) -> Result<u64, LogError> {
        let mut bytes = 0;
        for segment in self.segments().iter().filter(|segment| segment.extent().next > first) {
            let mut start = segment.identity.alignment;
            if segment.identity.first < first {
                let mut cursor = Cursor::open(disk, segment)?;
                cursor.seek(first)?;
                start = cursor.at.offset;
            }
            bytes += segment.extent().end - start;
        }
        Ok(bytes)
    }
}
