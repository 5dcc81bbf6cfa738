//! A writer, apart from its writing: instances, readers, policies and statuses.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use trunkline_types::{Codec, Encoding};

use super::in_place::Slots;
use crate::core::Core;
use crate::qos::WriterQos;
use crate::shell::{Handle, block_on};
use crate::{Data, Error, Guid, InstanceHandle, Publisher, Result, SequenceNumber, Topic};

/// Writes the samples of one topic.
///
/// When the last clone is dropped it unregisters its instances, and lingers until its readers have everything.
pub struct DataWriter<T> {
    pub(super) handle: Arc<Handle>,
    pub(super) topic: Topic<T>,
    publisher: Publisher,
    /// Known out here, so that samples are serialized outside the lock.
    uses_xcdr2: Arc<AtomicBool>,
    pub(super) slots: Arc<Slots>,
}

entity!(DataWriter<T>);

impl<T> Clone for DataWriter<T> {
    fn clone(&self) -> Self {
        let (handle, topic, publisher) = (self.handle.clone(), self.topic.clone(), self.publisher.clone());
        Self { handle, topic, publisher, uses_xcdr2: self.uses_xcdr2.clone(), slots: self.slots.clone() }
    }
}

impl<T: Data> DataWriter<T> {
    pub(super) fn of(handle: Arc<Handle>, topic: Topic<T>, publisher: Publisher) -> Self {
        let writer = Self { handle, topic, publisher, uses_xcdr2: Arc::default(), slots: Arc::default() };
        writer.note_encoding();
        writer
    }

    fn note_encoding(&self) {
        self.uses_xcdr2.store(self.qos().encoding(self.topic.codec()) == Encoding::Xcdr2, Ordering::Relaxed);
    }

    /// How it serializes.
    #[inline]
    pub fn encoding(&self) -> Encoding {
        if self.uses_xcdr2.load(Ordering::Relaxed) { Encoding::Xcdr2 } else { Encoding::Xcdr1 }
    }

    /// Its topic.
    pub fn topic(&self) -> &Topic<T> {
        &self.topic
    }

    /// Its publisher.
    pub fn publisher(&self) -> &Publisher {
        &self.publisher
    }

    /// Its policies.
    pub fn qos(&self) -> WriterQos {
        self.handle.with(|core, id| core.writers[&id].qos.clone())
    }

    /// Changes those that are changeable. It matches anew.
    pub fn set_qos(&self, qos: WriterQos) -> Result<()> {
        self.handle.with(|core, id| core.set_writer_qos(id, qos))?;
        self.note_encoding();
        Ok(())
    }

    /// Makes the instance with this key known to the writer. Writing does so too.
    pub fn register(&self, key: &T) -> Result<InstanceHandle> {
        let key = key_of(self.topic.codec(), key)?;
        self.handle.with(|core, id| core.register(id, &key))
    }

    /// The instance with this key, if it is registered.
    pub fn lookup(&self, key: &T) -> Result<Option<InstanceHandle>> {
        let key = key_of(self.topic.codec(), key)?;
        Ok(self.handle.with(|core, id| core.writers.get_mut(&id)?.history.lookup(&key)))
    }

    /// A value with the instance's key, and defaults elsewhere.
    pub fn key_value(&self, instance: InstanceHandle) -> Result<T> {
        value_of(
            self.topic.codec(),
            self.handle.with(|core, id| core.writers[&id].history.instances.key_of_handle(instance)),
        )
    }

    /// The readers that it matches, and that are known to know it.
    pub fn matched_readers(&self) -> Vec<Guid> {
        self.handle.with(|core, id| core.writers[&id].matched.iter().copied().collect())
    }

    /// Waits until it matches at least so many readers. They get whatever is written after that.
    pub fn wait_for_readers(&self, count: usize, timeout: Duration) -> Result<()> {
        block_on(timeout, self.wait_for_readers_async(count))
    }

    /// The same, asynchronously.
    pub async fn wait_for_readers_async(&self, count: usize) {
        self.handle.until(|core, id| (core.writers[&id].matched.len() >= count).then_some(())).await;
    }

    /// Waits until its reliable readers have what is written so far. A silent one is waited for until its lease ends.
    pub fn wait_for_acknowledgments(&self, timeout: Duration) -> Result<()> {
        block_on(timeout, self.wait_for_acknowledgments_async())?
    }

    /// The same, asynchronously.
    pub async fn wait_for_acknowledgments_async(&self) -> Result<()> {
        let last = self.handle.with(|core, id| core.writers[&id].is_enabled.then(|| core.last_sequence(id)));
        let last = last.ok_or(Error::NotEnabled)?;
        self.handle.with(Core::request_acknowledgement);
        self.handle.until(|core, id| core.is_delivered(id, last).then_some(())).await;
        Ok(())
    }

    /// The readers that have not acknowledged all that is written, those that have never answered included.
    pub fn readers_behind(&self) -> Vec<Guid> {
        self.handle.with(|core, id| core.readers_behind(id))
    }

    /// Waits until its reliable readers have the sample with this number, and returns the last that they all have.
    /// Those that are too silent or slow to be waited for do not count.
    pub async fn acknowledged_through(&self, sequence: SequenceNumber) -> SequenceNumber {
        let mut has_asked = false;
        let check = |core: &mut Core, id| {
            if core.acknowledged(id) < sequence && !std::mem::replace(&mut has_asked, true) {
                core.request_acknowledgement(id);
            }
            Some(core.acknowledged(id)).filter(|&acknowledged| acknowledged >= sequence)
        };
        self.handle.until(check).await
    }

    /// The last sample that all its reliable readers have, even those that are too silent or slow to be waited for.
    pub fn acknowledged_by_all(&self) -> SequenceNumber {
        self.handle.with(|core, id| core.acknowledged_by_all(id))
    }

    /// Sends at once whatever is held to be sent with more.
    pub fn flush(&self) {
        self.handle.with(Core::flush);
    }

    /// Shows that it is alive. A write does so too.
    pub fn assert_liveliness(&self) {
        self.handle.with(Core::assert_writer);
    }

    status_methods! {
        publication_matched_status: PublicationMatched -> Matched;
        offered_incompatible_qos_status: OfferedIncompatibleQos -> IncompatibleQos;
        offered_deadline_missed_status: OfferedDeadlineMissed -> DeadlineMissed;
        liveliness_lost_status: LivelinessLost -> Count;
    }
}

pub(super) fn key_of<T: Data>(codec: &Codec, value: &T) -> Result<Vec<u8>> {
    let (mut payload, mut key) = (Vec::new(), Vec::new());
    value.serialize(codec, Encoding::Xcdr2, &mut payload)?;
    codec.key_of_sample(&payload, &mut key)?;
    Ok(key)
}

pub(super) fn value_of<T: Data>(codec: &Codec, key: Option<Arc<[u8]>>) -> Result<T> {
    let key = key.ok_or_else(|| Error::BadParameter("this entity has no such instance".into()))?;
    let mut payload = Vec::new();
    codec.sample_of_key(&key, Encoding::Xcdr2, &mut payload);
    T::deserialize(codec, &payload, None)
}
