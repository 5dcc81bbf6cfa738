//! The ways to write. All serialize first, and then offer the change until there is room.

use std::cell::Cell;
use std::time::SystemTime;

use trunkline_rtps::{InlineQos, SharedPayload, StatusInfo};
use trunkline_types::Codec;

use crate::core::{Core, Outgoing};
use crate::limits::SAMPLE_BYTES_MAX;
use crate::shell::block_on;
use crate::{Data, DataWriter, Dynamic, EntityId, Error, Result, SampleIdentity};

/// What a write does to its instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Gives it a value.
    #[default]
    Write,
    /// Says that it no longer exists. Only the key counts.
    Dispose,
    /// Says that this writer has no more to say of it. Only the key counts.
    Unregister,
}

/// All that can be said about one write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct WriteOptions {
    pub(super) action: Action,
    timestamp: Option<SystemTime>,
    related: Option<SampleIdentity>,
    original: Option<SampleIdentity>,
    never_waits: bool,
}

impl WriteOptions {
    /// What the write does.
    pub fn action(self, action: Action) -> Self {
        Self { action, ..self }
    }

    /// The source timestamp, in place of the present.
    pub fn timestamp(self, timestamp: SystemTime) -> Self {
        Self { timestamp: Some(timestamp), ..self }
    }

    /// The sample that this one answers.
    pub fn related(self, request: SampleIdentity) -> Self {
        Self { related: Some(request), ..self }
    }

    /// The sample that this one is a copy of.
    pub fn original(self, original: SampleIdentity) -> Self {
        Self { original: Some(original), ..self }
    }

    /// Where the write would wait for room, it fails with [`Error::WouldBlock`].
    pub fn without_waiting(self) -> Self {
        Self { never_waits: true, ..self }
    }
}

thread_local! {
    /// The buffers of this thread's last write.
    static SPARE: Cell<(Vec<u8>, Vec<u8>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// A change that is serialized.
pub(super) struct Prepared {
    payload: Vec<u8>,
    /// Stands in for `payload`.
    shared: Option<SharedPayload>,
    key: Vec<u8>,
    options: WriteOptions,
}

impl Drop for Prepared {
    #[inline]
    fn drop(&mut self) {
        self.payload.clear();
        self.key.clear();
        _ = SPARE.try_with(|spare| spare.set((std::mem::take(&mut self.payload), std::mem::take(&mut self.key))));
    }
}

impl<T: Data> DataWriter<T> {
    /// Writes a sample. A reliable writer that keeps all waits for room, for its `max_blocking_time` at most.
    #[inline]
    pub fn write(&self, value: &T) -> Result<()> {
        self.write_with(value, WriteOptions::default()).map(drop)
    }

    /// The same, asynchronously and without a time limit. If the future is dropped, nothing is written.
    pub async fn write_async(&self, value: &T) -> Result<()> {
        self.write_with_async(value, WriteOptions::default()).await.map(drop)
    }

    /// Writes a sample with this source timestamp.
    pub fn write_at(&self, value: &T, timestamp: SystemTime) -> Result<()> {
        self.write_with(value, WriteOptions::default().timestamp(timestamp)).map(drop)
    }

    /// Says that the instance with this key no longer exists. It never waits.
    pub fn dispose(&self, key: &T) -> Result<()> {
        self.write_with(key, WriteOptions::default().action(Action::Dispose)).map(drop)
    }

    /// Says that this writer has no more to say of the instance with this key. It never waits.
    pub fn unregister(&self, key: &T) -> Result<()> {
        self.write_with(key, WriteOptions::default().action(Action::Unregister)).map(drop)
    }

    /// Any kind of write. Returns the name by which readers know it.
    #[inline]
    pub fn write_with(&self, value: &T, options: WriteOptions) -> Result<SampleIdentity> {
        self.send(self.prepare(options, |codec, out| value.serialize(codec, self.encoding(), out))?)
    }

    /// The same, asynchronously.
    pub async fn write_with_async(&self, value: &T, options: WriteOptions) -> Result<SampleIdentity> {
        self.send_async(self.prepare(options, |codec, out| value.serialize(codec, self.encoding(), out))?).await
    }

    /// Writes a sample that is serialized already, in any encoding. It is checked against the topic's type.
    pub fn write_payload(&self, payload: &[u8], options: WriteOptions) -> Result<SampleIdentity> {
        self.send(self.prepare(options, |codec, out| Ok(codec.transcode(payload, self.encoding(), out)?))?)
    }

    /// The same, asynchronously.
    pub async fn write_payload_async(&self, payload: &[u8], options: WriteOptions) -> Result<SampleIdentity> {
        self.send_async(self.prepare(options, |codec, out| Ok(codec.transcode(payload, self.encoding(), out)?))?).await
    }

    /// For the C API: `serialize` appends a valid payload, which is not checked again.
    #[doc(hidden)]
    pub fn write_serialized(
        &self,
        options: WriteOptions,
        serialize: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<SampleIdentity> {
        self.send(self.prepare(options, |_, out| serialize(out))?)
    }

    #[inline]
    fn prepare(
        &self,
        options: WriteOptions,
        serialize: impl FnOnce(&Codec, &mut Vec<u8>) -> Result<()>,
    ) -> Result<Prepared> {
        let (codec, (payload, key)) = (self.topic.codec(), SPARE.try_with(Cell::take).unwrap_or_default());
        let mut change = Prepared { payload, shared: None, key, options };
        serialize(codec, &mut change.payload)?;
        if change.payload.len() > SAMPLE_BYTES_MAX {
            let bytes = std::mem::take(&mut change.payload).len();
            return Err(Error::OutOfResources(format!(
                "the sample has {bytes} bytes, above the limit of {SAMPLE_BYTES_MAX}"
            )));
        }
        if codec.is_keyed() {
            codec.key_of_sample(&change.payload, &mut change.key)?;
        }
        if options.action != Action::Write {
            change.payload.clear();
            codec.key_payload(&change.key, self.encoding(), &mut change.payload);
        }
        Ok(change)
    }

    pub(super) fn prepare_shared(&self, shared: SharedPayload, options: WriteOptions) -> Result<Prepared> {
        let (payload, mut key) = SPARE.try_with(Cell::take).unwrap_or_default();
        self.topic.codec().key_of_sample(shared.bytes(), &mut key)?;
        Ok(Prepared { payload, shared: Some(shared), key, options })
    }

    #[inline]
    pub(super) fn send(&self, mut change: Prepared) -> Result<SampleIdentity> {
        match self.handle.with(|core, id| self.offer(core, id, &mut change)) {
            Some(outcome) => outcome,
            None => {
                let patience = self.handle.with(|core, id| core.writers[&id].qos.max_blocking_time);
                block_on(patience, self.send_async(change))?
            }
        }
    }

    pub(super) async fn send_async(&self, mut change: Prepared) -> Result<SampleIdentity> {
        self.handle.until(|core, id| self.offer(core, id, &mut change)).await
    }

    /// `None` if it is to be offered again.
    #[inline]
    fn offer(&self, core: &mut Core, id: EntityId, change: &mut Prepared) -> Option<Result<SampleIdentity>> {
        let WriteOptions { action, timestamp, related, original, never_waits } = change.options;
        let mut outgoing = Outgoing {
            status: StatusInfo { disposed: action == Action::Dispose, unregistered: action == Action::Unregister },
            key: &change.key,
            payload: &mut change.payload,
            shared: change.shared.as_ref(),
            timestamp: timestamp.map(Into::into),
            inline: related.or(original).map(|_| Box::new(InlineQos { related, original, ..InlineQos::default() })),
        };
        match core.write(id, &mut outgoing) {
            Ok((sequence, is_sent)) => {
                if is_sent {
                    core.note_sent(self.handle.shared.clock.instant());
                }
                Some(Ok(SampleIdentity { writer: self.handle.guid, sequence }))
            }
            Err(Error::WouldBlock) if !never_waits => None,
            Err(error) => Some(Err(error)),
        }
    }
}

impl DataWriter<Dynamic> {
    /// Writes a sample from JSON, which must fit the topic's type. To dispose or unregister, the key members do.
    pub fn write_json(&self, json: &str, options: WriteOptions) -> Result<SampleIdentity> {
        self.send(self.prepare_json(json, options)?)
    }

    /// The same, asynchronously.
    pub async fn write_json_async(&self, json: &str, options: WriteOptions) -> Result<SampleIdentity> {
        self.send_async(self.prepare_json(json, options)?).await
    }

    fn prepare_json(&self, json: &str, options: WriteOptions) -> Result<Prepared> {
        self.prepare(options, |codec, out| {
            if options.action == Action::Write {
                return Ok(codec.from_json(json, self.encoding(), out)?);
            }
            let mut key = Vec::new();
            codec.key_from_json(json, &mut key)?;
            codec.sample_of_key(&key, self.encoding(), out);
            Ok(())
        })
    }
}
