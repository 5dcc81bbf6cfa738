//! One node's replica of a federation. Each group of services adds its methods in a module of its own.

mod dispatch;
mod membership;
mod operation;
mod outbox;
mod replication;
mod seat;
mod state;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

pub(crate) use self::membership::{Join, check_name};
pub(crate) use self::operation::{Operation, Proposal};
pub(crate) use self::outbox::{Caller, Outbox};
use self::replication::Replica;
pub(crate) use self::seat::{Seat, Sent};
pub(crate) use self::state::{Attachment, Member, RTI, State, Switches};
use crate::catalog::{Catalog, Source};
use crate::limits::REDISCOVERY_WAIT;
use crate::management::Management;
use crate::saves::Progress;
use crate::time::{Time, TimeType};
use crate::{NodeId, Result, Tap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FederationId {
    /// The node that created it.
    pub coordinator: NodeId,
    pub serial: u64,
}

/// All that a node needs to begin a replica.
#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot<'a> {
    pub id: FederationId,
    name: Cow<'a, str>,
    steps: Cow<'a, [Vec<Source>]>,
    applied: u64,
    nodes: Cow<'a, BTreeMap<NodeId, u64>>,
    state: Cow<'a, State>,
    progress: Cow<'a, Progress>,
}

pub(crate) struct Federation {
    pub id: FederationId,
    pub name: Arc<str>,
    /// The node that holds this replica.
    pub here: NodeId,
    pub now: Instant,
    pub catalog: Catalog,
    pub state: State,
    /// Of saves and restores. The same on every node, but not saved.
    pub progress: Progress,
    pub replica: Replica,
    /// What only this node knows of its own federates.
    pub seats: BTreeMap<FederateHandle, Seat>,
    /// Timestamps sent from here, with their receivers, that the next operation will report.
    pub unreported: BTreeSet<(FederateHandle, Time)>,
    /// Locally deleted objects, and when to discover them again.
    pub rediscoveries: VecDeque<(Instant, ObjectInstanceHandle)>,
    /// When this node saw the save that has not begun being requested.
    pub save_requested: Instant,
    pub management: Management,
    pub out: Outbox,
    pub ended: bool,
}

impl Federation {
    pub fn create(id: FederationId, name: &str, catalog: Catalog, state: State, now: Instant) -> Self {
        let replica = Replica::new(0, BTreeMap::from([(id.coordinator, 0)]));
        let mut federation = Self::new(id, name, id.coordinator, catalog, state, replica, now);
        federation.register_federation_object();
        federation
    }

    pub fn from_snapshot(snapshot: Snapshot<'_>, here: NodeId, now: Instant) -> Result<Self> {
        let (catalog, mut state) = (Catalog::new(&snapshot.steps)?, snapshot.state.into_owned());
        state.regions.rebuild_index();
        let replica = Replica::new(snapshot.applied, snapshot.nodes.into_owned());
        let federation = Self::new(snapshot.id, &snapshot.name, here, catalog, state, replica, now);
        Ok(Self { progress: snapshot.progress.into_owned(), ..federation })
    }

    fn new(
        id: FederationId,
        name: &str,
        here: NodeId,
        catalog: Catalog,
        state: State,
        replica: Replica,
        now: Instant,
    ) -> Self {
        let name: Arc<str> = name.into();
        let out = Outbox::new(name.clone(), id.coordinator == here);
        Self {
            id,
            name,
            here,
            now,
            catalog,
            state,
            progress: Progress::default(),
            replica,
            seats: BTreeMap::new(),
            unreported: BTreeSet::new(),
            rediscoveries: VecDeque::new(),
            save_requested: now,
            management: Management::default(),
            out,
            ended: false,
        }
    }

    fn snapshot(&self) -> Snapshot<'_> {
        Snapshot {
            id: self.id,
            name: Cow::Borrowed(&self.name),
            steps: Cow::Borrowed(&self.catalog.steps),
            applied: self.replica.applied,
            nodes: Cow::Borrowed(&self.replica.nodes),
            state: Cow::Borrowed(&self.state),
            progress: Cow::Borrowed(&self.progress),
        }
    }

    pub fn coordinates(&self) -> bool {
        self.id.coordinator == self.here
    }

    pub fn time_type(&self) -> TimeType {
        self.state.time_type
    }

    pub fn tick(&mut self) {
        while let Some((_, object)) = self.rediscoveries.pop_front_if(|(at, _)| self.now >= *at + REDISCOVERY_WAIT) {
            self.submit(None, Operation::Rediscover(object));
        }
        self.tick_links();
        self.tick_save();
        self.tick_management();
    }

    /// Tells the tap of everything that exists, or that it no longer does.
    pub fn tap_all(&mut self, exists: bool) {
        if exists {
            self.out.tap(|| Tap::Model(self.catalog.model.clone()));
        }
        for object in self.state.objects_where(|object| object.deletion.is_none()) {
            self.tap_object(object, exists);
        }
        for region in self.state.regions.handles() {
            self.tap_region(region, exists);
        }
        for federate in self.state.handles() {
            self.tap_time(federate, exists);
        }
        for label in self.state.points.keys().filter(|_| exists).cloned().collect::<Vec<_>>() {
            self.tap_point(&label);
        }
    }
}
