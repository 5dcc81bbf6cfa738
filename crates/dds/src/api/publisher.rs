//! A publisher: writers that act together.

use std::sync::Arc;
use std::time::Duration;

use crate::core::Core;
use crate::qos::{Checked, GroupQos, WriterQos};
use crate::shell::{Handle, block_on};
use crate::{Data, DataWriter, EntityId, Result, Topic};

/// Makes writers, and gives them their partitions and presentation.
#[derive(Clone)]
pub struct Publisher {
    pub(super) handle: Arc<Handle>,
}

entity!(Publisher);

impl Publisher {
    /// A writer with the publisher's default policies, or with its topic's if there are none.
    pub fn create_writer<T: Data>(&self, topic: &Topic<T>) -> Result<DataWriter<T>> {
        self.writer_of(topic, None)
    }

    /// A writer with these policies.
    pub fn create_writer_with<T: Data>(&self, topic: &Topic<T>, qos: WriterQos) -> Result<DataWriter<T>> {
        self.writer_of(topic, Some(qos))
    }

    fn writer_of<T: Data>(&self, topic: &Topic<T>, qos: Option<WriterQos>) -> Result<DataWriter<T>> {
        let create = |core: &mut Core| core.create_writer(self.handle.id, topic.handle.id, qos);
        Ok(DataWriter::of(self.handle.create(Some(&topic.handle), create)?, topic.clone(), self.clone()))
    }

    /// Its policies.
    pub fn qos(&self) -> GroupQos {
        self.handle.with(|core, id| core.groups[&id].qos.clone())
    }

    /// Changes them. Its writers match anew.
    pub fn set_qos(&self, qos: GroupQos) -> Result<()> {
        self.handle.with(|core, id| core.set_group_qos(id, qos))
    }

    /// The policies of a writer that is made without any.
    pub fn default_writer_qos(&self) -> Option<WriterQos> {
        self.handle.with(|core, id| core.groups[&id].default_writer_qos.clone())
    }

    /// Changes them for those that are made from now on.
    pub fn set_default_writer_qos(&self, qos: WriterQos) -> Result<()> {
        qos.check()?;
        self.handle.with(|core, id| _ = core.groups.entry(id).and_modify(|group| group.default_writer_qos = Some(qos)));
        Ok(())
    }

    /// What its writers write until the set is dropped reaches a coherent subscriber whole or not at all.
    pub fn begin_coherent_changes(&self) -> Result<CoherentSet> {
        self.handle.with(Core::begin_coherent_set)?;
        Ok(CoherentSet(self.handle.clone()))
    }

    /// Its writers send nothing new until the suspension is dropped.
    pub fn suspend_publications(&self) -> Suspension {
        self.handle.with(|core, id| core.set_suspended(id, true));
        Suspension(self.handle.clone())
    }

    /// Waits until the reliable readers of all its writers have what is written so far.
    pub fn wait_for_acknowledgments(&self, timeout: Duration) -> Result<()> {
        block_on(timeout, self.wait_for_acknowledgments_async())
    }

    /// The same, asynchronously.
    pub async fn wait_for_acknowledgments_async(&self) {
        let awaited: Vec<_> = self.handle.with(|core, id| {
            let writers = core.groups[&id].members.clone();
            writers.iter().for_each(|&writer| core.request_acknowledgement(writer));
            writers.into_iter().map(|writer| (writer, core.last_sequence(writer))).collect()
        });
        let is_done = |core: &Core, &(writer, last): &(EntityId, _)| core.is_delivered(writer, last);
        self.handle.until(|core, _| awaited.iter().all(|one| is_done(core, one)).then_some(())).await;
    }
}

/// An open coherent set. Sets nest, and end with the last to be dropped.
#[must_use = "the set ends when this is dropped"]
pub struct CoherentSet(Arc<Handle>);

impl CoherentSet {
    /// Ends the set, as dropping it does.
    pub fn end(self) {}
}

impl Drop for CoherentSet {
    fn drop(&mut self) {
        self.0.with(Core::end_coherent_set);
    }
}

/// A publisher's pause. Suspensions nest, and end with the last to be dropped.
#[must_use = "publication resumes when this is dropped"]
pub struct Suspension(Arc<Handle>);

impl Suspension {
    /// Sends what was held, as dropping it does.
    pub fn resume(self) {}
}

impl Drop for Suspension {
    fn drop(&mut self) {
        self.0.with(|core, id| core.set_suspended(id, false));
    }
}
