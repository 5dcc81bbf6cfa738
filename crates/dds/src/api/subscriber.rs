//! A subscriber: readers that are looked at together.

use std::sync::Arc;

use crate::core::Core;
use crate::qos::{Checked, GroupQos, ReaderQos};
use crate::shell::Handle;
use crate::status::StatusKind;
use crate::{Data, DataReader, Guid, Result, Selection, Topic, TopicDescription};

/// Makes readers, and gives them their partitions and presentation.
#[derive(Clone)]
pub struct Subscriber {
    pub(super) handle: Arc<Handle>,
}

entity!(Subscriber);

impl Subscriber {
    /// A reader with the subscriber's default policies, or with its topic's if there are none.
    pub fn create_reader<T: Data>(&self, topic: &impl TopicDescription<T>) -> Result<DataReader<T>> {
        topic.create_reader(self, None)
    }

    /// A reader with these policies.
    pub fn create_reader_with<T: Data>(
        &self,
        topic: &impl TopicDescription<T>,
        qos: ReaderQos,
    ) -> Result<DataReader<T>> {
        topic.create_reader(self, Some(qos))
    }

    /// `source` is the topic's own handle, or that of a filtered view of it.
    pub(super) fn reader_of<T: Data>(
        &self,
        source: &Arc<Handle>,
        topic: &Topic<T>,
        qos: Option<ReaderQos>,
    ) -> Result<DataReader<T>> {
        let handle = self.handle.create(Some(source), |core| core.create_reader(self.handle.id, source.id, qos))?;
        Ok(DataReader::of(handle, topic.name(), topic.codec().clone()))
    }

    /// Its policies.
    pub fn qos(&self) -> GroupQos {
        self.handle.with(|core, id| core.groups[&id].qos.clone())
    }

    /// Changes them. Its readers match anew.
    pub fn set_qos(&self, qos: GroupQos) -> Result<()> {
        self.handle.with(|core, id| core.set_group_qos(id, qos))
    }

    /// The policies of a reader that is made without any.
    pub fn default_reader_qos(&self) -> Option<ReaderQos> {
        self.handle.with(|core, id| core.groups[&id].default_reader_qos.clone())
    }

    /// Changes them for those that are made from now on.
    pub fn set_default_reader_qos(&self, qos: ReaderQos) -> Result<()> {
        qos.check()?;
        self.handle.with(|core, id| _ = core.groups.entry(id).and_modify(|group| group.default_reader_qos = Some(qos)));
        Ok(())
    }

    /// Under group presentation, no new sample appears in its readers until the access is dropped.
    pub fn begin_access(&self) -> Access {
        self.handle.with(|core, id| core.set_access(id, true));
        Access(self.handle.clone())
    }

    /// Its readers that have such samples. Under ordered group access there is an entry for each sample, in the order
    /// of writing, and within an [`Access`] each read or take gives one.
    pub fn readers_with(&self, selection: &Selection) -> Vec<Guid> {
        let guids =
            |core: &mut Core, id| core.readers_with(id, selection).into_iter().map(|one| core.guid(one)).collect();
        self.handle.with(guids)
    }

    /// Calls the listeners of the readers that have new samples, which a listener for `DataOnReaders` stands in for.
    pub fn notify_readers(&self) {
        self.handle.with(|core, id| {
            for reader in core.groups[&id].members.clone() {
                core.entities().queue_call(reader, StatusKind::DataAvailable);
            }
        });
    }
}

/// A look across a subscriber's readers. Accesses nest, and end with the last to be dropped.
#[must_use = "the access ends when this is dropped"]
pub struct Access(Arc<Handle>);

impl Access {
    /// Ends the access, as dropping it does.
    pub fn end(self) {}
}

impl Drop for Access {
    fn drop(&mut self) {
        self.0.with(|core, id| core.set_access(id, false));
    }
}
