//! The part of a federation that every node holds alike, and that a save keeps. Only operations change it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use crate::catalog::{Carriage, Catalog};
use crate::declarations::Declarations;
use crate::objects::Object;
use crate::regions::Regions;
use crate::sync_points::SyncPoint;
use crate::time::{Clock, Time, TimeType};
use crate::{ClientId, NodeId, Result, exception};

/// Stands for the RTI, as the owner of management objects and the producer of their values.
pub(crate) const RTI: FederateHandle = FederateHandle(0);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct State {
    pub time_type: TimeType,
    pub members: BTreeMap<FederateHandle, Member>,
    pub objects: BTreeMap<ObjectInstanceHandle, Object>,
    /// Of the objects that are not deleted.
    pub names: BTreeMap<String, ObjectInstanceHandle>,
    pub reserved: BTreeMap<String, FederateHandle>,
    /// Deleted, but still known to somebody, or retractable.
    pub deleted: BTreeSet<ObjectInstanceHandle>,
    pub regions: Regions,
    pub points: BTreeMap<String, SyncPoint>,
    pub last_federate: u32,
    pub last_object: u64,
    pub auto_provide: bool,
    pub last_save: Option<(String, Option<Time>)>,
    pub mim: Option<String>,
    /// The instance of `HLAfederation`.
    pub management_object: ObjectInstanceHandle,
}

/// What a member is attached by. Unlike its handle, this survives a restore.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attachment {
    pub node: NodeId,
    /// A plain writer has none.
    pub client: Option<ClientId>,
    pub host: String,
    /// Whether it uses the API of 2010.
    pub evolved: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Member {
    pub name: String,
    pub federate_type: String,
    pub attachment: Attachment,
    pub modules: Vec<String>,
    pub clock: Clock,
    pub switches: Switches,
    pub declared: Declarations,
    /// Where they differ from the model's.
    pub attribute_defaults: BTreeMap<(ObjectClassHandle, AttributeHandle), Carriage>,
    pub last_region: u32,
    /// Its instance of `HLAfederate`.
    pub management_object: Option<ObjectInstanceHandle>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Switches {
    pub class_relevance: bool,
    pub attribute_relevance: bool,
    pub attribute_scope: bool,
    pub interaction_relevance: bool,
    pub convey_regions: bool,
    pub service_reporting: bool,
    pub exception_reporting: bool,
    pub reports_to_file: bool,
    pub automatic_resign: ResignAction,
}

impl State {
    pub fn new(time_type: TimeType, catalog: &Catalog, mim: Option<String>) -> Self {
        Self {
            time_type,
            members: BTreeMap::new(),
            objects: BTreeMap::new(),
            names: BTreeMap::new(),
            reserved: BTreeMap::new(),
            deleted: BTreeSet::new(),
            regions: Regions::default(),
            points: BTreeMap::new(),
            last_federate: 0,
            last_object: 0,
            auto_provide: catalog.model.switches().auto_provide,
            last_save: None,
            mim,
            management_object: ObjectInstanceHandle(0),
        }
    }

    pub fn member(&mut self, federate: FederateHandle) -> &mut Member {
        self.members.get_mut(&federate).expect("the federate is joined")
    }

    /// For a handle that a federate gives.
    pub fn named_member(&self, federate: FederateHandle) -> Result<&Member> {
        self.members
            .get(&federate)
            .ok_or_else(|| exception!(InvalidFederateHandle, "federate {federate} is not joined"))
    }

    /// The members that are not plain writers.
    pub fn federates(&self) -> impl Iterator<Item = (FederateHandle, &Member)> + Clone {
        self.members.iter().filter(|(_, member)| !member.is_plain()).map(|(&handle, member)| (handle, member))
    }

    pub fn handles(&self) -> Vec<FederateHandle> {
        self.federates().map(|(handle, _)| handle).collect()
    }

    pub fn has_federates_on(&self, node: NodeId) -> bool {
        self.members.values().any(|member| member.attachment.node == node)
    }

    pub fn object(&mut self, object: ObjectInstanceHandle) -> &mut Object {
        self.objects.get_mut(&object).expect("the object exists")
    }

    pub fn objects_where(&self, wanted: impl Fn(&Object) -> bool) -> Vec<ObjectInstanceHandle> {
        self.objects.iter().filter(|(_, object)| wanted(object)).map(|(&handle, _)| handle).collect()
    }
}

impl Member {
    pub fn is_plain(&self) -> bool {
        self.attachment.client.is_none()
    }
}

impl Switches {
    pub fn of(catalog: &Catalog) -> Self {
        let model = catalog.model.switches();
        Self {
            class_relevance: model.object_class_relevance_advisory,
            attribute_relevance: model.attribute_relevance_advisory,
            attribute_scope: model.attribute_scope_advisory,
            interaction_relevance: model.interaction_relevance_advisory,
            convey_regions: model.convey_region_designator_sets,
            service_reporting: model.service_reporting,
            exception_reporting: model.exception_reporting,
            reports_to_file: model.send_service_reports_to_file,
            // Both enumerations are in the standard's order.
            automatic_resign: ResignAction::ALL[model.automatic_resign_action as usize],
        }
    }
}
