//! Samples that stay in the reader's buffers.

use trunkline_types::DdsType;

use crate::core::Lent;
use crate::{Data, DataReader, Result, Sample, SampleInfo};

/// Samples as they arrived, still serialized. Their buffers go back to the reader when this is dropped.
pub struct Loan<'a, T> {
    reader: &'a DataReader<T>,
    pub(super) lent: Vec<Lent>,
}

impl<'a, T: Data> Loan<'a, T> {
    pub(super) fn new(reader: &'a DataReader<T>) -> Self {
        Self { reader, lent: std::mem::take(&mut reader.lender.returned.lock()) }
    }

    /// How many samples it has.
    pub fn len(&self) -> usize {
        self.lent.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.lent.is_empty()
    }

    /// Its samples.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = LoanedSample<'_, T>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.at(index))
    }

    pub(super) fn at(&self, index: usize) -> LoanedSample<'_, T> {
        LoanedSample { reader: self.reader, lent: &self.lent[index] }
    }

    /// A sample is checked as it arrives, so only a `DdsType` written by hand can refuse it. That costs no others.
    pub(super) fn samples(&self) -> impl Iterator<Item = Sample<T>> {
        let warn = |error: &crate::Error| tracing::warn!(topic = self.reader.topic_name(), %error, "skipped a sample");
        self.iter().filter_map(move |one| one.to_sample().inspect_err(warn).ok())
    }
}

impl<T> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        // An empty loan may be dropped under the participant's lock.
        let has_taken = !self.lent.is_empty();
        // Shared memory goes back to its writer now, not at the next take.
        self.lent.retain(|lent| lent.payload.shared().is_none());
        *self.reader.lender.returned.lock() = std::mem::take(&mut self.lent);
        if let Some(feed) = self.reader.lender.feed.get().filter(|_| has_taken) {
            feed.resume();
        }
    }
}

/// One sample of a [`Loan`]. One without a value has its key, and defaults elsewhere.
pub struct LoanedSample<'a, T> {
    pub(super) reader: &'a DataReader<T>,
    pub(super) lent: &'a Lent,
}

impl<'a, T: Data> LoanedSample<'a, T> {
    /// Its states, origin and times.
    pub fn info(&self) -> &'a SampleInfo {
        &self.lent.info
    }

    /// Its bytes, with their encapsulation header.
    pub fn payload(&self) -> &'a [u8] {
        &self.lent.payload
    }

    /// Its value.
    #[inline]
    pub fn decode(&self) -> Result<T> {
        T::deserialize(&self.reader.lender.codec, self.payload(), Some(self.info()))
    }

    /// A copy that outlives the loan.
    pub fn to_sample(&self) -> Result<Sample<T>> {
        Ok(Sample { value: self.decode()?, info: self.info().clone() })
    }
}

impl<T: DdsType + 'static> LoanedSample<'_, T> {
    /// Puts its value in `value`, whose strings and sequences keep their memory.
    #[inline]
    pub fn decode_into(&self, value: &mut T) -> Result<()> {
        Ok(trunkline_types::decode_into(self.payload(), value)?)
    }
}
