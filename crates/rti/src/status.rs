//! A federation as the console shows it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::TimeValue;
use crate::federation::Federation;
use crate::time::holds_back;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FederationStatus {
    pub name: String,
    pub time_type: String,
    pub coordinator: String,
    pub coordinated_here: bool,
    /// The processes that hold a replica.
    pub nodes: usize,
    pub modules: Vec<String>,
    /// Without those of the management model.
    pub objects: usize,
    pub regions: usize,
    /// A save or a restore, in words.
    pub activity: Option<String>,
    pub sync_points: Vec<SyncPointStatus>,
    pub federates: Vec<FederateStatus>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SyncPointStatus {
    pub label: String,
    /// The federates that have yet to achieve it.
    pub waiting: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FederateStatus {
    pub handle: u32,
    pub name: String,
    pub federate_type: String,
    pub host: String,
    pub node: String,
    pub local: bool,
    /// It stands for a writer that is not a federate.
    pub plain: bool,
    pub regulating: bool,
    pub constrained: bool,
    pub time: TimeValue,
    pub lookahead: Option<TimeValue>,
    pub requested: Option<TimeValue>,
    pub galt: Option<TimeValue>,
    /// The federates whose grants wait for this one.
    pub holds_back: Vec<String>,
}

impl Federation {
    pub fn status(&self) -> FederationStatus {
        let (state, time_type, galts) = (&self.state, self.time_type(), self.galts());
        let federates = state.members.iter().map(|(&handle, member)| {
            let clock = &member.clock;
            let held =
                state.federates().filter(|(other, it)| *other != handle && holds_back(clock, &it.clock, time_type));
            FederateStatus {
                handle: handle.0,
                name: member.name.clone(),
                federate_type: member.federate_type.clone(),
                host: member.attachment.host.clone(),
                node: member.attachment.node.to_string(),
                local: member.attachment.node == self.here,
                plain: member.is_plain(),
                regulating: clock.lookahead.is_some(),
                constrained: clock.constrained,
                time: time_type.value(clock.time),
                lookahead: clock.actual_lookahead(time_type).map(|lookahead| time_type.value(lookahead)),
                requested: clock.request.map(|request| time_type.value(request.time)),
                galt: galts.of(handle).map(|galt| time_type.value(galt.time)),
                holds_back: held.map(|(_, waiter)| waiter.name.clone()).collect(),
            }
        });
        let points = state.points.keys().map(|label| SyncPointStatus {
            label: label.clone(),
            waiting: self.waiting_for(label).map(Into::into).collect(),
        });
        // Each federate has a management object with a region, and the federation has an object.
        let managed = state.federates().count();
        FederationStatus {
            name: self.name.to_string(),
            time_type: time_type.name().into(),
            coordinator: self.id.coordinator.to_string(),
            coordinated_here: self.coordinates(),
            nodes: self.replica.nodes.len(),
            modules: self.module_designators(),
            objects: state.names.len().saturating_sub(managed + 1),
            regions: state.regions.len().saturating_sub(managed),
            activity: self.progress.describe(),
            sync_points: points.collect(),
            federates: federates.collect(),
        }
    }
}
