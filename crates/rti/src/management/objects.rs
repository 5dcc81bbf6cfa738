//! The instances of `HLAfederate` and `HLAfederation`, and their values.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use trunkline_fedpro::*;

use super::Timing;
use super::encoding::{handle, handles, integer, list, text, time};
use crate::catalog::{Handle, PRIVILEGE_TO_DELETE, RELIABLE, STANDARD_MIM};
use crate::federation::{Federation, RTI};
use crate::messages::{Message, Subject};
use crate::wire::Blob;

const RTI_VERSION: &str = concat!("Trunkline ", env!("CARGO_PKG_VERSION"));

/// The region of a federate's object. Its creator is the RTI, whose handle is 0.
fn region_of(federate: FederateHandle) -> RegionHandle {
    RegionHandle(federate.0.into())
}

impl Federation {
    /// The RTI owns the standard's attributes. Those that a module adds are left for federates to acquire.
    fn register_managed(&mut self, class: &str, name: String) -> (ObjectInstanceHandle, Vec<AttributeHandle>) {
        let class = self.catalog.model.object_class(class).expect("every model has the management classes");
        let object = self.add_object(RTI, Handle::of(class), Some(name));
        let standard = |&attribute: &AttributeHandle| self.catalog.attribute_name(attribute).starts_with("HLA");
        let attributes: Vec<_> = self.catalog.attributes(Handle::of(class)).filter(standard).collect();
        attributes.iter().for_each(|&attribute| self.set_owner(object, attribute, Some(RTI)));
        (object, attributes)
    }

    pub fn register_federation_object(&mut self) {
        self.state.management_object = self.register_managed("HLAmanager.HLAfederation", "HLAfederation".into()).0;
    }

    pub fn register_federate_object(&mut self, federate: FederateHandle) {
        let (object, attributes) = self.register_managed("HLAmanager.HLAfederate", format!("HLAfederate{federate}"));
        self.state.member(federate).management_object = Some(object);
        let ranges: Vec<_> = self.point("HLAfederate", federate.0).into_iter().collect();
        self.state.regions.create(region_of(federate), ranges.iter().map(|range| range.dimension).collect());
        self.state.regions.set_ranges(region_of(federate), Some(ranges));
        self.link_regions(object, &vec![(attributes, vec![region_of(federate)])], true);
        self.account_time(federate);
        self.reconcile(object, None);
    }

    pub fn remove_federate_object(&mut self, federate: FederateHandle) {
        self.management.timings.remove(&federate);
        if let Some(object) = self.state.member(federate).management_object.take() {
            self.management.compared.remove(&object);
            self.remove_object(RTI, object, Blob::default(), None);
            self.state.regions.remove(region_of(federate));
        }
    }

    /// The objects that this node speaks for, with their federates.
    fn spoken_for(&self) -> impl Iterator<Item = (ObjectInstanceHandle, Option<FederateHandle>)> {
        let federates =
            self.seats.keys().filter_map(|&it| Some((self.state.members[&it].management_object?, Some(it))));
        federates.chain(self.coordinates().then_some((self.state.management_object, None)))
    }

    /// The RTI's attributes that somebody reflects.
    fn watched(&self, object: ObjectInstanceHandle) -> BTreeSet<AttributeHandle> {
        let object = &self.state.objects[&object];
        object
            .known
            .values()
            .flat_map(|known| known.scope.keys().copied())
            .filter(|&it| object.is_owned(it, RTI))
            .collect()
    }

    pub fn provide_management_values(&mut self, object: ObjectInstanceHandle, attributes: &[AttributeHandle]) {
        let Some((_, federate)) = self.spoken_for().find(|&(other, _)| other == object) else { return };
        let mut values = Vec::new();
        for &attribute in attributes {
            let value = self.spent_time(federate, attribute).or_else(|| self.value(federate, attribute));
            values.extend(value.map(|value| (attribute.0, Blob(value.into()))));
        }
        if !values.is_empty() {
            self.send_update(object, Message::new(RTI, Subject::Update(object), values, Bytes::new(), RELIABLE));
        }
    }

    /// Sends the attributes that have changed. The first to watch an object gets all that it watches.
    pub(super) fn update_conditional_attributes(&mut self) {
        let known = self.spoken_for().filter(|(object, _)| !self.state.objects[object].known.is_empty());
        for (object, federate) in known.collect::<Vec<_>>() {
            let watched = self.watched(object);
            let conditional = watched.iter().filter(|it| !self.catalog.model[it.id()].is_periodic);
            let now: BTreeMap<_, _> =
                conditional.filter_map(|&it| Some((it, self.fingerprint(federate, it)?))).collect();
            let changed: Vec<_> = match self.management.compared.get(&object) {
                Some(then) => now.keys().copied().filter(|it| then.get(it) != now.get(it)).collect(),
                None => watched.into_iter().collect(),
            };
            self.management.compared.insert(object, now);
            self.provide_management_values(object, &changed);
        }
    }

    /// Changes when the value does. The whole model is too large to write out after each operation.
    fn fingerprint(&self, federate: Option<FederateHandle>, attribute: AttributeHandle) -> Option<Vec<u8>> {
        match self.catalog.attribute_name(attribute) {
            "HLAcurrentFDD" => Some(integer(self.catalog.steps.len())),
            _ => self.value(federate, attribute),
        }
    }

    pub(super) fn set_report_period(&mut self, federate: FederateHandle, period: Duration) {
        self.account_time(federate);
        let next = self.now + period;
        self.management
            .timings
            .entry(federate)
            .and_modify(|it| it.period = (!period.is_zero()).then_some((period, next)));
    }

    pub fn tick_management(&mut self) {
        for (object, federate) in self.spoken_for().collect::<Vec<_>>() {
            let timing = federate.and_then(|federate| self.management.timings.get_mut(&federate));
            if let Some((period, next)) = timing.and_then(|timing| timing.period.as_mut()).filter(|it| it.1 <= self.now)
            {
                *next = self.now + *period;
                let periodic = self.watched(object).into_iter().filter(|it| self.catalog.model[it.id()].is_periodic);
                self.provide_management_values(object, &periodic.collect::<Vec<_>>());
            }
        }
    }

    /// To be called before a federate begins or ceases to advance.
    pub fn account_time(&mut self, federate: FederateHandle) {
        if self.seats.contains_key(&federate) {
            let fresh = Timing { period: None, accounted_until: self.now, spent: Default::default() };
            let timing = self.management.timings.entry(federate).or_insert(fresh);
            let since = std::mem::replace(&mut timing.accounted_until, self.now);
            timing.spent[usize::from(self.state.members[&federate].clock.advancing())] += self.now - since;
        }
    }

    /// These two attributes start again from zero each time that they are sent.
    fn spent_time(&mut self, federate: Option<FederateHandle>, attribute: AttributeHandle) -> Option<Vec<u8>> {
        let name = self.catalog.attribute_name(attribute);
        let which = ["HLAtimeGrantedTime", "HLAtimeAdvancingTime"].iter().position(|&it| it == name)?;
        self.account_time(federate?);
        Some(integer(std::mem::take(&mut self.management.timings.get_mut(&federate?)?.spent[which]).as_millis()))
    }

    fn value(&self, federate: Option<FederateHandle>, attribute: AttributeHandle) -> Option<Vec<u8>> {
        match (self.catalog.attribute_name(attribute), federate) {
            ("HLARTIversion", _) => Some(text(RTI_VERSION)),
            (name, Some(federate)) => self.federate_value(federate, name),
            (name, None) => self.federation_value(name),
        }
    }

    /// The number of objects of each class that the federate may delete.
    pub(super) fn deletable(&self, federate: FederateHandle) -> BTreeMap<u32, u64> {
        let mut counts = BTreeMap::new();
        for object in self.state.objects.values().filter(|it| it.is_owned(PRIVILEGE_TO_DELETE, federate)) {
            *counts.entry(object.class.0).or_default() += 1;
        }
        counts
    }

    fn federate_value(&self, federate: FederateHandle, name: &str) -> Option<Vec<u8>> {
        let (member, seat) = (&self.state.members[&federate], &self.seats[&federate]);
        let (clock, switches, counts) = (&member.clock, member.switches, &seat.counts);
        Some(match name {
            "HLAfederateHandle" => handle(federate.0),
            "HLAfederateName" => text(&member.name),
            "HLAfederateType" => text(&member.federate_type),
            "HLAfederateHost" => text(&member.attachment.host),
            "HLAFOMmoduleDesignatorList" => list(member.modules.iter().map(|designator| text(designator))),
            "HLAtimeConstrained" => integer(clock.constrained),
            "HLAtimeRegulating" => integer(clock.lookahead.is_some()),
            "HLAasynchronousDelivery" => integer(clock.asynchronous),
            "HLAfederateState" if self.progress.is_idle() => integer(1),
            "HLAfederateState" => integer(if self.progress.is_saving() { 3 } else { 5 }),
            "HLAtimeManagerState" => integer(clock.advancing()),
            "HLAlogicalTime" => time(Some(seat.granted)),
            "HLAlookahead" => time(clock.actual_lookahead(self.time_type())),
            "HLAGALT" => time(self.galts().of(federate).map(|galt| galt.time)),
            "HLALITS" => time(self.lits(federate)),
            "HLAROlength" => integer(seat.queue.lengths().0),
            "HLATSOlength" => integer(seat.queue.lengths().1),
            "HLAreflectionsReceived" => integer(counts.reflections.total()),
            "HLAupdatesSent" => integer(counts.updates.total()),
            "HLAinteractionsReceived" => integer(counts.interactions_received.total()),
            "HLAinteractionsSent" => integer(counts.interactions_sent.total()),
            "HLAdirectedInteractionsReceived" => integer(counts.directed_received.total()),
            "HLAdirectedInteractionsSent" => integer(counts.directed_sent.total()),
            "HLAobjectInstancesThatCanBeDeleted" => integer(self.deletable(federate).values().sum::<u64>()),
            "HLAobjectInstancesUpdated" => integer(counts.updated.total()),
            "HLAobjectInstancesReflected" => integer(counts.reflected.total()),
            "HLAobjectInstancesDeleted" => integer(counts.deleted),
            "HLAobjectInstancesRemoved" => integer(counts.removed),
            "HLAobjectInstancesRegistered" => integer(counts.registered),
            "HLAobjectInstancesDiscovered" => integer(counts.discovered),
            "HLAobjectClassRelevanceAdvisory" => integer(switches.class_relevance),
            "HLAattributeRelevanceAdvisory" => integer(switches.attribute_relevance),
            "HLAattributeScopeAdvisory" => integer(switches.attribute_scope),
            "HLAinteractionRelevanceAdvisory" => integer(switches.interaction_relevance),
            "HLAconveyRegionDesignatorSets" => integer(switches.convey_regions),
            // The protocol always names the producer.
            "HLAconveyProducingFederate" => integer(true),
            "HLAautomaticResignAction" => integer(switches.automatic_resign as i32 + i32::from(!self.is_hla4())),
            "HLAserviceReporting" => integer(switches.service_reporting),
            "HLAexceptionReporting" => integer(switches.exception_reporting),
            "HLAsendServiceReportsToFile" => integer(switches.reports_to_file),
            "HLAreportServiceFile" => text(if switches.reports_to_file { "the log of the RTI" } else { "" }),
            _ => return None,
        })
    }

    /// Without the management model.
    pub(super) fn modules(&self) -> impl Iterator<Item = &trunkline_fom::Module> {
        self.catalog.model.modules().iter().skip(usize::from(self.state.mim.is_some()))
    }

    pub fn module_designators(&self) -> Vec<String> {
        self.modules().map(|module| module.designator().into()).collect()
    }

    fn federation_value(&self, name: &str) -> Option<Vec<u8>> {
        let (state, switches) = (&self.state, self.catalog.model.switches());
        let label = |save: &Option<(String, _)>| text(save.as_ref().map_or("", |save| &save.0));
        Some(match name {
            "HLAfederationName" => text(&self.name),
            "HLAfederatesInFederation" => handles(state.federates().map(|(federate, _)| federate.0)),
            "HLAMIMdesignator" => text(state.mim.as_deref().unwrap_or(STANDARD_MIM)),
            "HLAFOMmoduleDesignatorList" => list(self.modules().map(|module| text(module.designator()))),
            "HLAcurrentFDD" => text(&self.catalog.model.to_xml()),
            "HLAtimeImplementationName" => text(state.time_type.name()),
            "HLAlastSaveName" => label(&state.last_save),
            "HLAlastSaveTime" => time(state.last_save.as_ref().and_then(|save| save.1)),
            "HLAnextSaveName" => label(&self.progress.requested),
            "HLAnextSaveTime" => time(self.progress.requested_save_time().flatten()),
            "HLAautoProvide" => integer(state.auto_provide),
            "HLAadvisoriesUseKnownClass" => integer(switches.advisories_use_known_class),
            "HLAdelaySubscriptionEvaluation" => integer(switches.delay_subscription_evaluation),
            "HLAnonRegulatedGrant" => integer(switches.non_regulated_grant),
            "HLAallowRelaxedDDM" => integer(switches.allow_relaxed_ddm),
            _ => return None,
        })
    }
}
