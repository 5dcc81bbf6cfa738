//! What each federate publishes and subscribes to.

mod classes;
mod interactions;
mod relevance;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;

use crate::catalog::{Carriage, Catalog};
use crate::federation::Federation;

/// No set or interest in here is empty.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Declarations {
    pub published: BTreeMap<ObjectClassHandle, BTreeSet<AttributeHandle>>,
    pub subscribed: BTreeMap<ObjectClassHandle, BTreeMap<AttributeHandle, Interest>>,
    pub interactions_published: BTreeMap<InteractionClassHandle, Carriage>,
    pub interactions_subscribed: BTreeMap<InteractionClassHandle, Interest>,
    pub directed_published: BTreeSet<(ObjectClassHandle, InteractionClassHandle)>,
    /// With whether it is universal, and not only for objects that the federate owns a part of.
    pub directed_subscribed: BTreeMap<(ObjectClassHandle, InteractionClassHandle), bool>,
    /// The published classes of which the federate was last told that somebody subscribes.
    relevant_classes: BTreeSet<ObjectClassHandle>,
    relevant_interactions: BTreeSet<InteractionClassHandle>,
}

/// A subscription to one attribute or interaction. Those with and without regions are independent.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Interest {
    pub everywhere: Option<Terms>,
    pub regions: BTreeMap<RegionHandle, Terms>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub active: bool,
    /// Updates a second, or 0 for all of them.
    pub rate: f64,
}

impl Terms {
    /// Nothing asks for more.
    pub const FULL: Self = Self { active: true, rate: 0.0 };

    /// What satisfies both.
    pub fn join(self, other: Self) -> Self {
        let unlimited = self.rate == 0.0 || other.rate == 0.0;
        Self { active: self.active || other.active, rate: if unlimited { 0.0 } else { self.rate.max(other.rate) } }
    }
}

impl Interest {
    pub fn is_empty(&self) -> bool {
        self.everywhere.is_none() && self.regions.is_empty()
    }

    pub fn all_terms(&self) -> impl Iterator<Item = Terms> {
        self.everywhere.into_iter().chain(self.regions.values().copied())
    }

    pub fn is_active(&self) -> bool {
        self.all_terms().any(|terms| terms.active)
    }
}

impl Declarations {
    pub fn interaction_carriage(&self, class: InteractionClassHandle, catalog: &Catalog) -> Carriage {
        self.interactions_published.get(&class).copied().unwrap_or_else(|| catalog.interaction_carriage(class))
    }
}

impl Federation {
    /// For a federate that leaves. Its regions go with it, so their counts of subscriptions do not matter.
    pub fn withdraw_declarations(&mut self, federate: FederateHandle) {
        self.state.member(federate).declared = Declarations::default();
    }
}
