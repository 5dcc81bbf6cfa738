//! Shared memory to write in, for the C API, whose types are known only at run time.

use std::sync::Arc;

use crate::limits::SAMPLE_BYTES_MAX;
use crate::transport::shm::{Chunk, Pool};
use crate::{DataWriter, Dynamic, Result, WriteOptions};

/// Payloads of one size, in which the value follows `head_bytes` and is aligned.
pub struct RawSlots(Arc<Pool>);

/// One of them.
pub struct RawSlot(Chunk);

impl RawSlots {
    /// `None` where there is no shared memory for them.
    pub fn new(head_bytes: usize, payload_bytes: usize, align: usize) -> Option<Self> {
        (payload_bytes <= SAMPLE_BYTES_MAX).then(|| Pool::new(head_bytes, payload_bytes, align))?.map(Self)
    }

    /// It holds zeros, or an earlier payload.
    pub fn take(&self) -> Option<RawSlot> {
        self.0.take().map(RawSlot)
    }
}

impl RawSlot {
    /// The whole payload.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.0.bytes_mut()
    }

    /// It must hold a valid payload of the writer's type and encoding.
    pub fn write(self, writer: &DataWriter<Dynamic>, options: WriteOptions) -> Result<()> {
        writer.send(writer.prepare_shared(Arc::new(self.0), options)?).map(drop)
    }
}
