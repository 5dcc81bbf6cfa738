//! Synchronisation points.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use crate::federation::{Federation, check_name};
use crate::limits::SYNC_POINTS_MAX;
use crate::wire::Blob;
use crate::{Result, Tap, exception, require};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SyncPoint {
    tag: Blob,
    /// It is for the whole federation, and so for those who join later.
    open: bool,
    /// Whether each federate has achieved it with success, once it has at all.
    pub members: BTreeMap<FederateHandle, Option<bool>>,
}

impl Federation {
    pub fn register_point(
        &mut self,
        federate: FederateHandle,
        label: String,
        tag: &Bytes,
        set: &[FederateHandle],
    ) -> Result<()> {
        check_name(&label)?;
        let (tag, joined) = (Blob::kept(tag)?, self.state.handles());
        if let Some(unknown) = set.iter().find(|it| !(1..=self.state.last_federate).contains(&it.0)) {
            return Err(exception!(InvalidFederateHandle, "no federate has ever had the handle {unknown}"));
        }
        let room = self.state.points.len() < SYNC_POINTS_MAX;
        require!(room, RtiInternalError, "a federation has at most {SYNC_POINTS_MAX} synchronisation points");
        let failure = match self.state.points.contains_key(&label) {
            true => Some(SynchronizationPointFailureReason::LabelNotUnique),
            false => set
                .iter()
                .find(|it| !joined.contains(it))
                .map(|_| SynchronizationPointFailureReason::SetMemberNotJoined),
        };
        if let Some(reason) = failure {
            self.out.tell(federate, Callback::SynchronizationPointRegistrationFailed { label, reason });
            return Ok(());
        }
        self.out.tell(federate, Callback::SynchronizationPointRegistrationSucceeded { label: label.clone() });
        let members: BTreeMap<_, _> = if set.is_empty() { &joined } else { set }.iter().map(|&it| (it, None)).collect();
        for &member in members.keys() {
            self.out.tell(member, Callback::AnnounceSynchronizationPoint { label: label.clone(), tag: tag.0.clone() });
        }
        self.state.points.insert(label.clone(), SyncPoint { tag, open: set.is_empty(), members });
        self.tap_point(&label);
        Ok(())
    }

    pub fn achieve_point(&mut self, federate: FederateHandle, label: &str, successful: bool) -> Result<()> {
        let awaited = self.state.points.get_mut(label).and_then(|point| point.members.get_mut(&federate));
        let awaited = awaited.filter(|achieved| achieved.is_none()).ok_or_else(|| {
            exception!(
                SynchronizationPointLabelNotAnnounced,
                "{label:?} is not announced to the federate, or is achieved"
            )
        })?;
        *awaited = Some(successful);
        self.settle_point(label);
        Ok(())
    }

    pub fn join_points(&mut self, federate: FederateHandle) {
        let mut joined = Vec::new();
        for (label, point) in self.state.points.iter_mut().filter(|(_, point)| point.open) {
            point.members.insert(federate, None);
            self.out.tell(
                federate,
                Callback::AnnounceSynchronizationPoint { label: label.clone(), tag: point.tag.0.clone() },
            );
            joined.push(label.clone());
        }
        joined.iter().for_each(|label| self.tap_point(label));
    }

    pub fn leave_points(&mut self, federate: FederateHandle) {
        let left =
            self.state.points.iter_mut().filter_map(|(label, it)| it.members.remove(&federate).map(|_| label.clone()));
        left.collect::<Vec<_>>().iter().for_each(|label| self.settle_point(label));
    }

    fn settle_point(&mut self, label: &str) {
        self.tap_point(label);
        if self.waiting_for(label).next().is_none()
            && let Some((label, point)) = self.state.points.remove_entry(label)
        {
            let failed: Vec<_> =
                point.members.iter().filter(|(_, it)| **it == Some(false)).map(|(&it, _)| it).collect();
            for member in point.members.into_keys() {
                self.out
                    .tell(member, Callback::FederationSynchronized { label: label.clone(), failed: failed.clone() });
            }
        }
    }

    /// The names of the federates that have yet to achieve the point.
    pub fn waiting_for(&self, label: &str) -> impl Iterator<Item = &str> {
        let awaited = self.state.points[label].members.iter().filter(|(_, achieved)| achieved.is_none());
        awaited.map(|(federate, _)| self.state.members[federate].name.as_str())
    }

    pub fn tap_point(&mut self, label: &str) {
        if self.out.tapped {
            let waiting: Vec<_> = self.waiting_for(label).map(Into::into).collect();
            self.out.tap(|| Tap::SyncPoint { label: label.into(), synchronized: waiting.is_empty(), waiting });
        }
    }
}
