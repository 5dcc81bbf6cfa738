//! Which sets of policies are consistent, and which policies may change.

use std::time::Duration;

use super::*;
use crate::limits::{NAME_BYTES_MAX, PARTITIONS_MAX, USER_DATA_BYTES_MAX};
use crate::{Error, Result};

/// A set of policies that an entity can take on.
pub(crate) trait Checked: Sized {
    fn check(&self) -> Result<()>;

    /// A fixed policy in which the two differ.
    fn fixed_difference(&self, other: &Self) -> Option<Policy>;

    /// Puts `new` in the place of these, if that is allowed.
    fn replace_with(&mut self, new: Self, is_enabled: bool) -> Result<()> {
        new.check()?;
        if is_enabled && let Some(policy) = self.fixed_difference(&new) {
            return Err(Error::ImmutablePolicy(policy));
        }
        *self = new;
        Ok(())
    }
}

macro_rules! first_difference {
    ($a:expr, $b:expr; $($field:ident => $policy:ident),*) => {
        [$(($a.$field != $b.$field, Policy::$policy)),*].into_iter().find(|pair| pair.0).map(|pair| pair.1)
    };
    ($a:expr, $b:expr; shared, $($more:tt)*) => {
        first_difference!($a, $b; reliability => Reliability, durability => Durability, history => History,
            resource_limits => ResourceLimits, liveliness => Liveliness, ownership => Ownership,
            destination_order => DestinationOrder, data_representation => DataRepresentation, $($more)*)
    };
}

macro_rules! check_shared {
    ($qos:expr) => {
        check_history($qos.history, $qos.resource_limits)?;
        check_periods($qos.deadline, $qos.liveliness.lease)?;
        check_representations(&$qos.data_representation)?;
    };
}

impl Checked for ParticipantQos {
    fn check(&self) -> Result<()> {
        check_bytes("user_data", &self.user_data)
    }

    fn fixed_difference(&self, _: &Self) -> Option<Policy> {
        None
    }
}

impl Checked for GroupQos {
    fn check(&self) -> Result<()> {
        if self.partitions.len() > PARTITIONS_MAX {
            let count = self.partitions.len();
            return Err(Error::BadParameter(format!("{count} partitions are more than the limit of {PARTITIONS_MAX}")));
        }
        self.partitions.iter().filter(|name| !name.is_empty()).try_for_each(|name| check_name("partition", name))?;
        check_bytes("group_data", &self.group_data)
    }

    fn fixed_difference(&self, other: &Self) -> Option<Policy> {
        (self.presentation != other.presentation).then_some(Policy::Presentation)
    }
}

impl Checked for TopicQos {
    fn check(&self) -> Result<()> {
        check_shared!(self);
        check_history(self.durability_service.history, self.durability_service.resource_limits)?;
        check_bytes("topic_data", &self.topic_data)
    }

    fn fixed_difference(&self, other: &Self) -> Option<Policy> {
        first_difference!(self, other; shared, durability_service => DurabilityService)
    }
}

impl Checked for WriterQos {
    fn check(&self) -> Result<()> {
        check_shared!(self);
        check_history(self.durability_service.history, self.durability_service.resource_limits)?;
        check_bytes("user_data", &self.user_data)
    }

    fn fixed_difference(&self, other: &Self) -> Option<Policy> {
        first_difference!(self, other; shared, durability_service => DurabilityService, max_blocking_time => Reliability)
    }
}

impl Checked for ReaderQos {
    fn check(&self) -> Result<()> {
        check_shared!(self);
        if self.time_based_filter > self.deadline {
            let (filter, deadline) = (self.time_based_filter, self.deadline);
            return inconsistent(format!(
                "the time-based filter of {filter:?} is longer than the deadline of {deadline:?}"
            ));
        }
        check_bytes("user_data", &self.user_data)
    }

    fn fixed_difference(&self, other: &Self) -> Option<Policy> {
        first_difference!(self, other; shared, type_consistency => TypeConsistency, ignore_local => IgnoreLocal)
    }
}

pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    if name.is_empty() || name.len() > NAME_BYTES_MAX || name.contains('\0') {
        let cause = format!("a {what} name has 1 to {NAME_BYTES_MAX} bytes and no NUL; this one has {}", name.len());
        return Err(Error::BadParameter(cause));
    }
    Ok(())
}

fn inconsistent(cause: String) -> Result<()> {
    Err(Error::InconsistentPolicy(cause))
}

fn check_history(history: History, limits: ResourceLimits) -> Result<()> {
    let per_instance = limits.max_samples_per_instance.or(limits.max_samples);
    match (history, per_instance, limits.max_samples) {
        (History::KeepLast(0), ..) => inconsistent("a history must keep at least 1 sample".into()),
        _ if [limits.max_samples, limits.max_instances, per_instance].contains(&Some(0)) => {
            inconsistent("a resource limit must be at least 1".into())
        }
        (History::KeepLast(depth), Some(max), _) if depth > max => {
            inconsistent(format!("a history of {depth} does not fit the resource limit of {max} samples"))
        }
        (_, Some(each), Some(all)) if each > all => {
            inconsistent(format!("max_samples_per_instance ({each}) is above max_samples ({all})"))
        }
        _ => Ok(()),
    }
}

fn check_periods(deadline: Duration, lease: Duration) -> Result<()> {
    if deadline.is_zero() || lease.is_zero() {
        return inconsistent("a deadline or a liveliness lease of zero can never be met".into());
    }
    Ok(())
}

fn check_representations(representations: &[DataRepresentation]) -> Result<()> {
    match representations.iter().find(|one| matches!(one, DataRepresentation::Other(_))) {
        Some(other) => Err(Error::BadParameter(format!("the data representation {other:?} is not XCDR1 or XCDR2"))),
        None => Ok(()),
    }
}

fn check_bytes(what: &str, bytes: &[u8]) -> Result<()> {
    if bytes.len() > USER_DATA_BYTES_MAX {
        let size = bytes.len();
        return Err(Error::BadParameter(format!("{what} has {size} bytes, above the limit of {USER_DATA_BYTES_MAX}")));
    }
    Ok(())
}
