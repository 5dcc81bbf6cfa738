//! The 13 communication statuses (DCPS 1.4, 2.2.4.1). Each `change` counts from when the status was last taken.

use std::ops::BitOr;

use crate::qos::Policy;
use crate::{Guid, InstanceHandle};

macro_rules! statuses {
    ($($(#[$doc:meta])* $name:ident $(($value:ty))?,)*) => {
        /// Which status.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum StatusKind {
            $($(#[$doc])* $name,)*
        }

        /// A status with its value.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Status {
            $($(#[$doc])* $name $(($value))?,)*
        }

        impl Status {
            /// Which status this is.
            pub fn kind(&self) -> StatusKind {
                match self {
                    $(Self::$name { .. } => StatusKind::$name,)*
                }
            }
        }

        const KINDS: &[StatusKind] = &[$(StatusKind::$name),*];
    };
}

statuses! {
    /// An endpoint of the topic has a type that does not fit.
    InconsistentTopic(Count),
    /// A writer found or lost a reader.
    PublicationMatched(Matched),
    /// A writer found a reader that asks for more than it offers.
    OfferedIncompatibleQos(IncompatibleQos),
    /// A writer let an instance go without a sample for too long.
    OfferedDeadlineMissed(DeadlineMissed),
    /// A writer did not show in time that it is alive.
    LivelinessLost(Count),
    /// A reader found or lost a writer.
    SubscriptionMatched(Matched),
    /// A reader found a writer that offers less than it asks for.
    RequestedIncompatibleQos(IncompatibleQos),
    /// A reader got no sample of an instance for too long.
    RequestedDeadlineMissed(DeadlineMissed),
    /// One of a reader's writers came alive or fell silent.
    LivelinessChanged(LivelinessChanged),
    /// A sample will never reach the reader, or could not be used.
    SampleLost(Count),
    /// A reader had no room for a sample.
    SampleRejected(SampleRejected),
    /// One of a subscriber's readers has new samples.
    DataOnReaders,
    /// A reader has new samples.
    DataAvailable,
}

/// A set of statuses: `StatusKind::SampleLost | StatusKind::SampleRejected`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StatusMask(u32);

impl StatusMask {
    /// No status.
    pub const NONE: Self = Self(0);
    /// Every status.
    pub const ALL: Self = Self(u32::MAX);

    /// Whether `kind` is in the set.
    pub fn contains(self, kind: StatusKind) -> bool {
        self.0 & Self::from(kind).0 != 0
    }

    /// The set less `kind`.
    pub fn without(self, kind: StatusKind) -> Self {
        Self(self.0 & !Self::from(kind).0)
    }

    /// The statuses in the set.
    pub fn iter(self) -> impl Iterator<Item = StatusKind> {
        KINDS.iter().copied().filter(move |&kind| self.contains(kind))
    }
}

impl From<StatusKind> for StatusMask {
    fn from(kind: StatusKind) -> Self {
        Self(1 << kind as u32)
    }
}

impl<T: Into<StatusMask>> BitOr<T> for StatusMask {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<StatusMask>> BitOr<T> for StatusKind {
    type Output = StatusMask;

    fn bitor(self, other: T) -> StatusMask {
        StatusMask::from(self) | other
    }
}

/// How often something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// In all.
    pub total: u64,
    /// Lately.
    pub change: u64,
}

impl Count {
    pub(crate) fn add(&mut self, more: u64) {
        self.total = self.total.saturating_add(more);
        self.change = self.change.saturating_add(more);
    }
}

/// An endpoint's matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Matched {
    /// Those it has had.
    pub count: Count,
    /// Those it has now.
    pub current: u64,
    /// How `current` has changed.
    pub current_change: i64,
    /// The endpoint that came or went last.
    pub last_peer: Option<Guid>,
}

/// The endpoints that did not match for their policies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IncompatibleQos {
    /// How many.
    pub count: Count,
    /// A policy that failed the last time.
    pub last_policy: Option<Policy>,
    /// How often each policy failed.
    pub policies: Vec<(Policy, u64)>,
}

/// The deadlines that were missed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadlineMissed {
    /// How many: one for each instance and period.
    pub count: Count,
    /// The instance that missed one last.
    pub last_instance: Option<InstanceHandle>,
}

/// Whether a reader's writers are alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LivelinessChanged {
    /// Those that are.
    pub alive: u64,
    /// Those that have been silent for longer than their lease.
    pub not_alive: u64,
    /// How `alive` has changed.
    pub alive_change: i64,
    /// How `not_alive` has changed.
    pub not_alive_change: i64,
    /// The writer that changed last.
    pub last_writer: Option<Guid>,
}

/// The samples that a reader had no room for. A reliable reader gets them later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SampleRejected {
    /// How many.
    pub count: Count,
    /// The limit that the last one met.
    pub last_reason: Option<Rejection>,
    /// Its instance, if the reader knew it.
    pub last_instance: Option<InstanceHandle>,
}

/// The resource limit that a sample met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rejection {
    /// `max_instances`.
    Instances,
    /// `max_samples`, or the bytes that a reader may hold.
    Samples,
    /// `max_samples_per_instance`.
    SamplesPerInstance,
}

/// The values of one entity's statuses. A writer and a reader use the same fields for their two sides of a status.
#[derive(Debug, Default)]
pub(crate) struct Statuses {
    pub inconsistent: Count,
    pub matched: Matched,
    pub incompatible: IncompatibleQos,
    pub deadline: DeadlineMissed,
    pub liveliness_lost: Count,
    pub liveliness: LivelinessChanged,
    pub lost: Count,
    pub rejected: SampleRejected,
}

impl Statuses {
    pub fn get(&self, kind: StatusKind) -> Status {
        match kind {
            StatusKind::InconsistentTopic => Status::InconsistentTopic(self.inconsistent),
            StatusKind::PublicationMatched => Status::PublicationMatched(self.matched),
            StatusKind::SubscriptionMatched => Status::SubscriptionMatched(self.matched),
            StatusKind::OfferedIncompatibleQos => Status::OfferedIncompatibleQos(self.incompatible.clone()),
            StatusKind::RequestedIncompatibleQos => Status::RequestedIncompatibleQos(self.incompatible.clone()),
            StatusKind::OfferedDeadlineMissed => Status::OfferedDeadlineMissed(self.deadline),
            StatusKind::RequestedDeadlineMissed => Status::RequestedDeadlineMissed(self.deadline),
            StatusKind::LivelinessLost => Status::LivelinessLost(self.liveliness_lost),
            StatusKind::LivelinessChanged => Status::LivelinessChanged(self.liveliness),
            StatusKind::SampleLost => Status::SampleLost(self.lost),
            StatusKind::SampleRejected => Status::SampleRejected(self.rejected),
            StatusKind::DataOnReaders => Status::DataOnReaders,
            StatusKind::DataAvailable => Status::DataAvailable,
        }
    }

    pub fn reset_changes(&mut self, kind: StatusKind) {
        use StatusKind::*;
        match kind {
            InconsistentTopic => self.inconsistent.change = 0,
            PublicationMatched | SubscriptionMatched => {
                (self.matched.count.change, self.matched.current_change) = (0, 0)
            }
            OfferedIncompatibleQos | RequestedIncompatibleQos => self.incompatible.count.change = 0,
            OfferedDeadlineMissed | RequestedDeadlineMissed => self.deadline.count.change = 0,
            LivelinessLost => self.liveliness_lost.change = 0,
            LivelinessChanged => (self.liveliness.alive_change, self.liveliness.not_alive_change) = (0, 0),
            SampleLost => self.lost.change = 0,
            SampleRejected => self.rejected.count.change = 0,
            DataOnReaders | DataAvailable => {}
        }
    }

    pub fn count_match(&mut self, peer: Guid, is_found: bool) {
        let step = if is_found { 1 } else { -1 };
        self.matched.count.add(is_found.into());
        self.matched.current = self.matched.current.saturating_add_signed(step);
        self.matched.current_change += step;
        self.matched.last_peer = Some(peer);
    }

    pub fn count_incompatible(&mut self, policies: &[Policy]) {
        self.incompatible.count.add(1);
        self.incompatible.last_policy = policies.first().copied();
        for &policy in policies {
            match self.incompatible.policies.iter_mut().find(|(counted, _)| *counted == policy) {
                Some((_, count)) => *count += 1,
                None => self.incompatible.policies.push((policy, 1)),
            }
        }
    }

    pub fn count_missed_deadlines(&mut self, instance: InstanceHandle, periods: u64) {
        self.deadline.count.add(periods);
        self.deadline.last_instance = Some(instance);
    }

    pub fn count_liveliness(&mut self, writer: Guid, alive: i64, not_alive: i64) {
        let status = &mut self.liveliness;
        status.alive = status.alive.saturating_add_signed(alive);
        status.not_alive = status.not_alive.saturating_add_signed(not_alive);
        status.alive_change += alive;
        status.not_alive_change += not_alive;
        status.last_writer = Some(writer);
    }
}
