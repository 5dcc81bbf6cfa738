//! The calls that act on one writer.

use super::Participant;
use crate::context::{Io, Shared};
use crate::writer::Writer;
use crate::{Buffer, ChangeHeader, EntityId, Guid, SequenceNumber, SharedPayload};

impl Participant {
    #[inline]
    pub(super) fn with_writer<T: Default>(
        &mut self,
        id: EntityId,
        act: impl FnOnce(&mut Writer, &mut Shared) -> T,
    ) -> T {
        self.writers.get_mut(&id).map(|writer| act(writer, &mut self.shared)).unwrap_or_default()
    }

    /// Queues a change, and sends only datagrams that are full. Leaves a recycled, empty buffer in `payload`.
    pub fn write(
        &mut self,
        io: &mut Io<'_>,
        writer: EntityId,
        header: ChangeHeader,
        payload: &mut Vec<u8>,
    ) -> SequenceNumber {
        self.prepare_to_write(io, writer);
        let sequence = self.with_writer(writer, |writer, shared| writer.write(io, shared, header, payload));
        payload.clear();
        SequenceNumber(sequence)
    }

    /// The same for a payload that is not copied.
    pub fn write_shared(
        &mut self,
        io: &mut Io<'_>,
        writer: EntityId,
        header: ChangeHeader,
        payload: SharedPayload,
    ) -> SequenceNumber {
        self.prepare_to_write(io, writer);
        SequenceNumber(
            self.with_writer(writer, |writer, shared| writer.append(io, shared, header, Buffer::Shared(payload))),
        )
    }

    #[inline]
    fn prepare_to_write(&mut self, io: &mut Io<'_>, writer: EntityId) {
        if self.next_sequence(writer).0 == 1 {
            self.open_shortcuts_of(io, writer);
        }
    }

    /// Sends what is queued, as far as each reader's window allows. The rest follows by itself.
    pub fn flush(&mut self, io: &mut Io<'_>, writer: EntityId) {
        self.with_writer(writer, |writer, shared| writer.flush(io, shared));
    }

    /// While a writer is suspended, its new changes are neither sent nor announced, and it always has room.
    pub fn set_suspended(&mut self, io: &mut Io<'_>, writer: EntityId, suspended: bool) {
        self.with_writer(writer, |writer, shared| writer.set_suspended(io, shared, suspended));
    }

    pub fn next_sequence(&self, writer: EntityId) -> SequenceNumber {
        SequenceNumber(self.writers.get(&writer).map_or(1, Writer::next_sequence))
    }

    /// Drops a change from the history. One that is queued still gets its chance at the next flush, and a fragmented one
    /// that a reader has begun to receive is finished.
    pub fn forget(&mut self, writer: EntityId, sequence: SequenceNumber) {
        self.with_writer(writer, |writer, _| writer.forget(sequence.0));
    }

    /// Whether the writer's unacknowledged changes are under their bound. `Event::Acknowledged` tells when to ask again.
    pub fn has_room(&self, writer: EntityId) -> bool {
        self.writers.get(&writer).is_none_or(Writer::has_room)
    }

    /// Everything up to here is sent, and acknowledged by every reliable reader that is not set aside. For a durable
    /// writer it goes back when a reader joins.
    pub fn acknowledged(&self, writer: EntityId) -> SequenceNumber {
        SequenceNumber(self.writers.get(&writer).map_or(0, Writer::acknowledged))
    }

    /// The same, counting the readers that are set aside.
    pub fn acknowledged_by_all(&self, writer: EntityId) -> SequenceNumber {
        SequenceNumber(self.writers.get(&writer).map_or(0, Writer::acknowledged_by_all))
    }

    /// Whether a linked reader, set aside or not, has everything up to here. A best-effort one has what was sent.
    pub fn is_acknowledged_by(&self, writer: EntityId, reader: Guid, sequence: SequenceNumber) -> bool {
        self.writers.get(&writer).is_some_and(|writer| writer.is_acknowledged_by(reader, sequence.0))
    }

    /// Flushes, and asks each reader that is behind to acknowledge.
    pub fn request_acknowledgement(&mut self, io: &mut Io<'_>, writer: EntityId) {
        self.with_writer(writer, |writer, shared| writer.request_acknowledgement(io, shared));
    }

    /// Whether the reader has shown that it knows the writer.
    pub fn is_confirmed(&self, writer: EntityId, reader: Guid) -> bool {
        self.writers.get(&writer).is_some_and(|writer| writer.is_confirmed(reader))
    }

    /// Sends each remote reader a heartbeat with the liveliness flag.
    pub fn assert_writer(&mut self, io: &mut Io<'_>, writer: EntityId) {
        self.with_writer(writer, |writer, shared| writer.assert_liveliness(io, shared));
    }
}
