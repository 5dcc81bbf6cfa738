//! Works out who discovers an object and which of its attributes are in scope, and sends the advisories.

use std::collections::BTreeMap;

use trunkline_fedpro::*;

use super::{Known, Object};
use crate::declarations::Terms;
use crate::federation::{Federation, Member};
use crate::regions::Probe;

type Scope = BTreeMap<AttributeHandle, Terms>;

impl Federation {
    /// Brings all that follows from an object's state up to date. `only` names the one federate whose view may have
    /// changed, if there is just one.
    pub fn reconcile(&mut self, handle: ObjectInstanceHandle, only: Option<FederateHandle>) {
        let only = if self.settle_transfers(handle) { None } else { only };
        self.state.object(handle).awaits_rediscovery &= only.is_some();
        let object = &self.state.objects[&handle];
        let regions = object.attributes.iter().flat_map(|attribute| attribute.update_regions());
        let probes = regions.map(|region| (region, Probe::new(self.state.regions.ranges(region)))).collect();
        let members =
            self.state.members.range(only.unwrap_or(FederateHandle(0))..=only.unwrap_or(FederateHandle(u32::MAX)));
        let changed = members.filter_map(|(&federate, member)| {
            let known = object.known.get(&federate);
            let class = known.map(|known| known.class).or_else(|| self.discovery_class(member, object))?;
            let scope = self.scope(federate, member, object, class, &probes);
            known.map_or(!scope.is_empty(), |known| known.scope != scope).then_some((federate, Known { class, scope }))
        });
        for (federate, known) in changed.collect::<Vec<_>>() {
            self.change_view(federate, handle, known);
        }
        self.make_offers(handle);
        self.advise_owners(handle);
    }

    /// The closest class that the federate subscribes to.
    fn discovery_class(&self, member: &Member, object: &Object) -> Option<ObjectClassHandle> {
        let subscribed = |class: &ObjectClassHandle| member.declared.subscribed.contains_key(class);
        self.catalog.lineage(object.class).find(subscribed).filter(|_| object.deletion.is_none())
    }

    fn scope(
        &self,
        federate: FederateHandle,
        member: &Member,
        object: &Object,
        class: ObjectClassHandle,
        probes: &BTreeMap<RegionHandle, Probe<'_>>,
    ) -> Scope {
        let interests = member.declared.subscribed.get(&class).into_iter().flatten();
        let in_scope = interests.filter_map(|(&handle, interest)| {
            let attribute = object.attribute(handle).filter(|it| it.owner.is_some_and(|owner| owner != federate))?;
            let probes = attribute.update_regions().map(|region| &probes[&region]);
            Some((handle, self.terms(interest, probes, self.catalog.available(object.class, handle))?))
        });
        in_scope.collect()
    }

    fn change_view(&mut self, federate: FederateHandle, handle: ObjectInstanceHandle, new: Known) {
        let advised = self.state.members[&federate].switches.attribute_scope;
        let object = self.state.objects.get_mut(&handle).expect("the object exists");
        let old = object.known.insert(federate, new);
        let Known { class, scope } = &object.known[&federate];
        if old.is_none() {
            let (name, producer) = (object.name.clone(), object.producer);
            self.out.tell(federate, Callback::DiscoverObjectInstance { object: handle, class: *class, name, producer });
            if let Some(seat) = self.seats.get_mut(&federate) {
                seat.counts.discovered += 1;
            }
        }
        let only_in = |a: &Scope, b: &Scope| a.keys().copied().filter(|it| !b.contains_key(it)).collect::<Vec<_>>();
        // The values of a deleted object are nobody's concern, and the removal says all.
        if advised && object.deletion.is_none() {
            let none = Scope::new();
            let before = old.as_ref().map_or(&none, |old| &old.scope);
            let (left, entered) = (only_in(before, scope), only_in(scope, before));
            if !left.is_empty() {
                self.out.tell(federate, Callback::AttributesOutOfScope { object: handle, attributes: left });
            }
            if !entered.is_empty() {
                self.out.tell(federate, Callback::AttributesInScope { object: handle, attributes: entered });
            }
        }
        if old.is_none() && self.state.auto_provide {
            let attributes: Vec<_> = scope.keys().copied().collect();
            self.solicit(federate, handle, &attributes, &Bytes::new());
        }
    }

    /// Tells owners to turn updates on or off.
    pub fn advise_owners(&mut self, handle: ObjectInstanceHandle) {
        let object = self.state.objects.get_mut(&handle).expect("the object exists");
        if object.deletion.is_some() {
            return;
        }
        let mut advice: BTreeMap<(FederateHandle, Option<u64>), Vec<AttributeHandle>> = BTreeMap::new();
        for attribute in &mut object.attributes {
            let listens = |owner: &_| self.state.members.get(owner).is_some_and(|it| it.switches.attribute_relevance);
            let Some(owner) = attribute.owner.filter(listens) else { continue };
            let wishes = object.known.values().filter_map(|known| known.scope.get(&attribute.handle));
            let rate = wishes.copied().filter(|terms| terms.active).reduce(Terms::join).map(|terms| terms.rate);
            if std::mem::replace(&mut attribute.advised, rate) != rate {
                advice.entry((owner, rate.map(f64::to_bits))).or_default().push(attribute.handle);
            }
        }
        for ((owner, rate), attributes) in advice {
            let callback = match rate.map(|bits| self.catalog.rate_name(f64::from_bits(bits))) {
                Some(rate) => Callback::TurnUpdatesOnForObjectInstance { object: handle, attributes, rate },
                None => Callback::TurnUpdatesOffForObjectInstance { object: handle, attributes },
            };
            self.out.tell(owner, callback);
        }
    }
}
