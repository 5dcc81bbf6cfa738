//! Samples that are written and read where they lie, and never copied.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use trunkline_rtps::SharedBytes;
use trunkline_types::Encoding;

use crate::limits::SAMPLE_BYTES_MAX;
use crate::plain::{self, Frame};
use crate::transport::shm::{Chunk, Pool};
use crate::{Action, DataWriter, LoanedSample, Plain, Result, SampleIdentity, WriteOptions};

/// A writer's shared memory for each encoding, if its type can lie there.
#[derive(Default)]
pub(super) struct Slots([OnceLock<Option<FramedPool>>; 2]);

type FramedPool = (Frame, Arc<Pool>);

/// A sample that is filled in where its readers will see it. Dropping it writes nothing.
#[must_use]
pub struct WriterLoan<'a, T> {
    writer: &'a DataWriter<T>,
    place: Place<'a, T>,
}

enum Place<'a, T> {
    Shared(Chunk, &'a Frame),
    Heap(Box<T>),
}

impl<T: Plain> DataWriter<T> {
    /// Lends a sample to fill in and [write](WriterLoan::write). It never waits. The sample holds what an earlier one
    /// of this writer left, or zeros, so set every member.
    ///
    /// Readers that shared memory reaches get the same bytes, and others a copy. So does everybody if the type is
    /// serialized otherwise than it lies in memory, as a mutable one is.
    pub fn loan(&self) -> WriterLoan<'_, T> {
        let encoding = self.encoding();
        let slots = self.slots.0[usize::from(encoding == Encoding::Xcdr2)].get_or_init(|| {
            let frame = Frame::of::<T>(encoding).filter(|frame| frame.payload_bytes <= SAMPLE_BYTES_MAX)?;
            Pool::new(frame.head.len(), frame.payload_bytes, align_of::<T>()).map(|pool| (frame, pool))
        });
        let shared = slots.as_ref().and_then(|(frame, pool)| {
            let mut chunk = pool.take()?;
            chunk.bytes_mut()[..frame.head.len()].copy_from_slice(&frame.head);
            Some(Place::Shared(chunk, frame))
        });
        WriterLoan { writer: self, place: shared.unwrap_or_else(|| Place::Heap(plain::zeroed())) }
    }
}

impl<T: Plain> WriterLoan<'_, T> {
    /// Writes it, and waits for room as [`DataWriter::write`] does.
    pub fn write(self) -> Result<()> {
        self.write_with(WriteOptions::default()).map(drop)
    }

    /// Any kind of write.
    pub fn write_with(self, options: WriteOptions) -> Result<SampleIdentity> {
        match self.place {
            Place::Shared(chunk, _) if options.action == Action::Write => {
                self.writer.send(self.writer.prepare_shared(Arc::new(chunk), options)?)
            }
            _ => self.writer.write_with(&self, options),
        }
    }

    /// The same, asynchronously and without a time limit. If the future is dropped, nothing is written.
    pub async fn write_with_async(self, options: WriteOptions) -> Result<SampleIdentity> {
        match self.place {
            Place::Shared(chunk, _) if options.action == Action::Write => {
                self.writer.send_async(self.writer.prepare_shared(Arc::new(chunk), options)?).await
            }
            _ => self.writer.write_with_async(&self, options).await,
        }
    }
}

const ALIGNED: &str = "a pool's slots fit its type";

impl<T: Plain> Deref for WriterLoan<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &self.place {
            Place::Shared(chunk, frame) => plain::value_of(&chunk.bytes()[frame.value_range()]).expect(ALIGNED),
            Place::Heap(value) => value,
        }
    }
}

impl<T: Plain> DerefMut for WriterLoan<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        match &mut self.place {
            Place::Shared(chunk, frame) => {
                plain::value_of_mut(&mut chunk.bytes_mut()[frame.value_range()]).expect(ALIGNED)
            }
            Place::Heap(value) => value,
        }
    }
}

/// The value of a [`LoanedSample`].
pub struct View<'a, T>(Viewed<'a, T>);

enum Viewed<'a, T> {
    InPlace(&'a T),
    Decoded(Box<T>),
}

impl<T> Deref for View<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &self.0 {
            Viewed::InPlace(value) => value,
            Viewed::Decoded(value) => value,
        }
    }
}

impl<'a, T: Plain> LoanedSample<'a, T> {
    /// Its value where it lies. One that came in another byte order, encoding or alignment is decoded onto the heap.
    #[inline]
    pub fn view(&self) -> Result<View<'a, T>> {
        let find = || [Encoding::Xcdr1, Encoding::Xcdr2].into_iter().filter_map(Frame::of::<T>).collect();
        let (frames, payload) = (self.reader.lender.frames.get_or_init(find), self.payload());
        let frame =
            frames.iter().find(|frame| payload.len() == frame.payload_bytes && payload.starts_with(&frame.head));
        if let Some(value) = frame.and_then(|frame| plain::value_of(&payload[frame.value_range()])) {
            return Ok(View(Viewed::InPlace(value)));
        }
        let mut value = plain::zeroed();
        self.decode_into(&mut value)?;
        Ok(View(Viewed::Decoded(value)))
    }

    /// Whether it lies in the memory that its writer [lent](DataWriter::loan), and so was never copied.
    pub fn is_zero_copy(&self) -> bool {
        self.lent.payload.shared().is_some_and(|shared| shared.is_original())
    }
}
