//! What a reader hands over.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::{Guid, SampleIdentity, SequenceNumber};

/// Names an instance within one writer or reader. Later instances have greater handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceHandle(u64);

impl InstanceHandle {
    /// Unique in the process, so that a handle given to the wrong entity finds nothing.
    pub(crate) fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// For the C API. It is never 0.
    #[doc(hidden)]
    pub fn to_number(self) -> u64 {
        self.0
    }

    #[doc(hidden)]
    pub fn from_number(number: u64) -> Self {
        Self(number)
    }
}

/// Whether a sample was read before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SampleState {
    /// It was.
    Read,
    /// It was not.
    NotRead,
}

/// Whether the application has seen an instance since it last came alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewState {
    /// It has not.
    New,
    /// It has.
    NotNew,
}

/// Whether an instance exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstanceState {
    /// It has a live writer.
    Alive,
    /// A writer disposed of it.
    Disposed,
    /// Its writers unregistered it or are gone.
    NoWriters,
}

/// What one sample says of its instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    /// It has a new value.
    Written,
    /// It was disposed of. The sample holds the key alone.
    Disposed,
    /// Its last writer left. The sample holds the key alone.
    NoWriters,
}

/// All that is known of a sample but its value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SampleInfo {
    /// What this sample says.
    pub change: Change,
    /// Whether it was read before.
    pub sample_state: SampleState,
    /// Whether its instance was seen before.
    pub view_state: ViewState,
    /// The state of its instance now, which later samples may have changed.
    pub instance_state: InstanceState,
    /// Its instance.
    pub instance: InstanceHandle,
    /// Its writer.
    pub writer: Guid,
    /// Its number at the writer; 0 if the reader made it up because the writer is gone.
    pub sequence: SequenceNumber,
    /// When it was written, by the writer's clock.
    pub source_timestamp: SystemTime,
    /// When it arrived.
    pub reception_timestamp: SystemTime,
    /// How often the instance had come back from being disposed of when it arrived.
    pub disposed_generation_count: u32,
    /// How often the instance had come back from having no writers when it arrived.
    pub no_writers_generation_count: u32,
    /// How many samples of the instance follow it in this collection.
    pub sample_rank: u32,
    /// How many generations it is behind the instance's last sample in this collection.
    pub generation_rank: u32,
    /// How many generations it is behind the instance.
    pub absolute_generation_rank: u32,
    pub(crate) extras: Option<Arc<Extras>>,
}

impl SampleInfo {
    /// Whether the sample has a value, and not only a key.
    pub fn valid_data(&self) -> bool {
        self.change == Change::Written
    }

    /// The sample that this one answers, if its writer named one.
    pub fn related(&self) -> Option<SampleIdentity> {
        self.extras.as_ref()?.related
    }

    /// The sample that this one is a copy of, if a service passed it on.
    pub fn original(&self) -> Option<SampleIdentity> {
        self.extras.as_ref()?.original
    }
}

/// What few samples have.
#[derive(Debug, Default)]
pub struct Extras {
    pub related: Option<SampleIdentity>,
    pub original: Option<SampleIdentity>,
    /// The value of a built-in topic's sample, whose payload is only a key.
    pub discovered: Option<Box<dyn Any + Send + Sync>>,
}

impl PartialEq for Extras {
    fn eq(&self, other: &Self) -> bool {
        (self.related, self.original) == (other.related, other.original)
    }
}

impl Eq for Extras {}

/// A value, or the news that an instance is gone.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample<T> {
    pub(crate) value: T,
    pub(crate) info: SampleInfo,
}

impl<T> Sample<T> {
    /// The value, unless the sample only says that its instance is gone.
    pub fn data(&self) -> Option<&T> {
        self.info.valid_data().then_some(&self.value)
    }

    /// The same, by value.
    pub fn into_data(self) -> Option<T> {
        self.info.valid_data().then_some(self.value)
    }

    /// A value whose key members are always right. The others are defaults where [`data`](Self::data) is `None`.
    pub fn key(&self) -> &T {
        &self.value
    }

    /// Its states, origin and times.
    pub fn info(&self) -> &SampleInfo {
        &self.info
    }
}
