//! A body that lies in records of its own, so that nothing has to hold it whole.
//!
//! Such a message's own bytes are its head: all that its format puts before the body. Head and chunks together are the
//! bytes of an ordinary message, so a format needs only to read its headers without the body.

use std::sync::Arc;

use crate::{DecodeError, Message, Reader, Writer};

/// The largest body that is ever held whole. With its headers, it has to fit one log record.
pub const WHOLE_BYTES_MAX: usize = 250 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chunks {
    pub size_bytes: u64,
    /// Their places in the log, in order. There is at least one.
    pub records: Arc<[u64]>,
}

impl Chunks {
    /// Tells the body from every other in its log.
    pub fn id(&self) -> u64 {
        self.records[0]
    }

    /// Refuses a body that can only be streamed.
    pub fn check_fits_memory(&self) -> Result<(), DecodeError> {
        if self.size_bytes > WHOLE_BYTES_MAX as u64 { Err(self.not_whole()) } else { Ok(()) }
    }

    #[cold]
    pub(crate) fn not_whole(&self) -> DecodeError {
        let field = "the size of a body that is not streamed";
        DecodeError::OverLimit { field, size: self.size_bytes, max: WHOLE_BYTES_MAX as u64 }
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let mut previous = 0;
        out.put_varint(self.size_bytes);
        out.put_list(&*self.records, |out, &record| out.put_varint(record - std::mem::replace(&mut previous, record)));
    }

    pub(crate) fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (field, mut record) = ("list of chunks", 0_u64);
        let size_bytes = reader.varint(field)?;
        let records = reader.list(field, |reader| {
            record = record.saturating_add(reader.varint(field)?);
            Ok(record)
        })?;
        if records.is_empty() {
            return Err(DecodeError::Invalid { field, reason: "it is empty" });
        }
        Ok(Self { size_bytes, records: records.into() })
    }
}

impl Message {
    /// Where the rest of it is, if [`Self::bytes`] are only its head.
    #[inline]
    pub fn chunks(&self) -> Option<&Chunks> {
        self.amendments.as_ref()?.chunks.as_ref()
    }

    /// With its chunks, if it has any.
    pub fn size_bytes(&self) -> u64 {
        self.bytes.len() as u64 + self.chunks().map_or(0, |chunks| chunks.size_bytes)
    }

    /// The same message without chunks. `bytes` are its head and all the rest.
    pub fn made_whole(&self, bytes: Vec<u8>) -> Self {
        let mut whole = Self::new(self.envelope.clone(), self.format, bytes.into());
        whole.amendments = self.amendments.clone().and_then(|mut amendments| {
            amendments.chunks = None;
            (*amendments != Default::default()).then_some(amendments)
        });
        whole
    }
}
