//! The calls of data distribution management.

use std::collections::BTreeSet;

use trunkline_fedpro::*;

use super::{Range, creator, overlap, range_on};
use crate::catalog::Handle;
use crate::declarations::Terms;
use crate::federation::{Federation, Operation};
use crate::limits::{PAIRS_MAX, REGIONS_MAX};
use crate::{Result, Tap, exception, require};

impl Federation {
    pub fn create_region(
        &mut self,
        federate: FederateHandle,
        mut dimensions: Vec<DimensionHandle>,
    ) -> Result<RegionHandle> {
        dimensions.iter().try_for_each(|&dimension| self.catalog.dimension(dimension).map(drop))?;
        dimensions.sort_unstable();
        dimensions.dedup();
        require!(
            self.state.regions.len() < REGIONS_MAX,
            RtiInternalError,
            "a federation has at most {REGIONS_MAX} regions"
        );
        let last = &mut self.state.member(federate).last_region;
        *last = last
            .checked_add(1)
            .ok_or_else(|| exception!(RtiInternalError, "the federate has used all its region handles"))?;
        let region = RegionHandle(u64::from(federate.0) << 32 | u64::from(*last));
        self.state.regions.create(region, dimensions);
        Ok(region)
    }

    fn require_dimension(&self, region: RegionHandle, dimension: DimensionHandle) -> Result<()> {
        let has = self.state.regions.get(region)?.dimensions.contains(&dimension);
        require!(has, RegionDoesNotContainSpecifiedDimension, "region {region} does not have dimension {dimension}");
        Ok(())
    }

    pub fn check_range(&self, Range { dimension, lower, upper }: Range) -> Result<()> {
        let (bound, name) = (self.catalog.upper_bound(dimension)?, &self.catalog.model[dimension.id()].name);
        let valid = lower < upper && upper <= bound;
        require!(valid, InvalidRangeBound, "[{lower}, {upper}) is empty, or not within [0, {bound}) of {name}");
        Ok(())
    }

    pub fn set_range(
        &mut self,
        federate: FederateHandle,
        region: RegionHandle,
        dimension: DimensionHandle,
        RangeBounds { lower, upper }: RangeBounds,
    ) -> Result<()> {
        self.state.regions.own(federate, region)?;
        self.require_dimension(region, dimension)?;
        self.check_range(Range { dimension, lower, upper })?;
        let draft = self.seat(federate).drafts.entry(region).or_default();
        draft.retain(|range| range.dimension != dimension);
        draft.push(Range { dimension, lower, upper });
        Ok(())
    }

    /// What the federate has last set, committed or not.
    pub fn range(&self, federate: FederateHandle, region: RegionHandle, dimension: DimensionHandle) -> Result<Range> {
        self.require_dimension(region, dimension)?;
        let drafted = self.seats[&federate].drafts.get(&region).and_then(|draft| range_on(draft, dimension));
        let range = drafted.or_else(|| range_on(self.state.regions.ranges(region), dimension));
        range.ok_or_else(|| exception!(InvalidRegion, "region {region} has no range yet on dimension {dimension}"))
    }

    pub fn prepare_commit(&self, federate: FederateHandle, regions: &[RegionHandle]) -> Result<Operation> {
        let with_ranges = |&region: &RegionHandle| {
            let dimensions = self.state.regions.own(federate, region)?.dimensions.iter();
            Ok((region, dimensions.map(|&dimension| self.range(federate, region, dimension)).collect::<Result<_>>()?))
        };
        regions.iter().map(with_ranges).collect::<Result<_>>().map(Operation::Commit)
    }

    pub fn commit(&mut self, federate: FederateHandle, regions: Vec<(RegionHandle, Vec<Range>)>) -> Result<()> {
        self.progress.require_idle()?;
        let (mut moved, mut watched) = (BTreeSet::new(), BTreeSet::new());
        for (handle, ranges) in regions {
            let region = self.state.regions.get(handle)?;
            moved.extend(region.objects.keys());
            if region.subscriptions > 0 {
                self.objects_near(self.state.regions.ranges(handle), &mut watched);
                self.objects_near(&ranges, &mut watched);
            }
            self.state.regions.set_ranges(handle, Some(ranges));
            if let Some(seat) = self.seats.get_mut(&federate) {
                seat.drafts.remove(&handle);
            }
            self.tap_region(handle, true);
        }
        watched.difference(&moved).for_each(|&object| self.reconcile(object, Some(federate)));
        moved.into_iter().for_each(|object| self.reconcile(object, None));
        Ok(())
    }

    /// Adds the objects with an update region that may overlap `ranges`.
    fn objects_near(&self, ranges: &[Range], objects: &mut BTreeSet<ObjectInstanceHandle>) {
        let regions = &self.state.regions;
        objects
            .extend(regions.near(ranges, &self.catalog).iter().flat_map(|region| regions.all[region].objects.keys()));
    }

    pub fn delete_region(&mut self, federate: FederateHandle, handle: RegionHandle) -> Result<()> {
        let region = self.state.regions.own(federate, handle)?;
        let unused = region.subscriptions == 0 && region.objects.is_empty();
        require!(unused, RegionInUseForUpdateOrSubscription, "region {handle} is in use");
        if let Some(seat) = self.seats.get_mut(&federate) {
            seat.drafts.remove(&handle);
        }
        self.tap_region(handle, false);
        self.state.regions.remove(handle);
        Ok(())
    }

    pub fn delete_regions_of(&mut self, federate: FederateHandle) {
        for region in self.state.regions.handles().into_iter().filter(|&region| creator(region) == federate) {
            self.tap_region(region, false);
            self.state.regions.remove(region);
        }
    }

    pub fn tap_region(&mut self, region: RegionHandle, exists: bool) {
        if self.out.tapped
            && self.state.members.get(&creator(region)).is_some_and(|member| !member.is_plain())
            && let Some((member, ranges)) =
                self.state.members.get(&creator(region)).zip(self.state.regions.all[&region].ranges.as_ref())
        {
            self.out.tap(|| Tap::Region {
                region,
                federate: member.name.as_str().into(),
                ranges: exists.then(|| ranges.clone()),
            });
        }
    }

    /// Checks pairs whose regions are to be used.
    pub fn check_pairs(
        &self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        pairs: &AttributeRegions,
    ) -> Result<()> {
        self.check_owned_pairs(federate, class, pairs)?;
        for (attribute, region) in each_pair(pairs) {
            self.state.regions.usable(federate, region, self.catalog.available(class, attribute))?;
        }
        Ok(())
    }

    fn check_owned_pairs(
        &self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        pairs: &AttributeRegions,
    ) -> Result<()> {
        self.catalog.class(class)?;
        let count: usize = pairs.iter().map(|(attributes, regions)| attributes.len() * regions.len()).sum();
        require!(count <= PAIRS_MAX, RtiInternalError, "a call has at most {PAIRS_MAX} pairs of attribute and region");
        for (attributes, regions) in pairs {
            self.catalog.check_attributes(class, attributes)?;
            regions.iter().try_for_each(|&region| self.state.regions.own(federate, region).map(drop))?;
        }
        Ok(())
    }

    pub fn associate(
        &mut self,
        federate: FederateHandle,
        object: ObjectInstanceHandle,
        pairs: &AttributeRegions,
        linked: bool,
    ) -> Result<()> {
        let class = self.known(federate, object)?.1.class;
        if linked { self.check_pairs(federate, class, pairs) } else { self.check_owned_pairs(federate, class, pairs) }?;
        self.link_regions(object, pairs, linked);
        self.reconcile(object, None);
        Ok(())
    }

    pub fn link_regions(&mut self, object: ObjectInstanceHandle, pairs: &AttributeRegions, linked: bool) {
        each_pair(pairs).for_each(|(attribute, region)| self.link_region(object, attribute, region, linked));
    }

    fn link_region(
        &mut self,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
        region: RegionHandle,
        linked: bool,
    ) {
        let associated = &mut self.state.objects.get_mut(&object).expect("it exists").attribute_mut(attribute).regions;
        let users = &mut self.state.regions.get_mut(region).objects;
        match associated.binary_search(&region) {
            Err(at) if linked => {
                associated.insert(at, region);
                *users.entry(object).or_default() += 1;
            }
            Ok(at) if !linked => {
                associated.remove(at);
                if let Some(count @ 2..) = users.remove(&object) {
                    users.insert(object, count - 1);
                }
                // A plain writer's regions are made for one use.
                if users.is_empty() && self.state.members.get(&creator(region)).is_some_and(|it| it.is_plain()) {
                    self.state.regions.remove(region);
                }
            }
            _ => {}
        }
    }

    pub fn unlink_regions(
        &mut self,
        federate: FederateHandle,
        object: ObjectInstanceHandle,
        attribute: AttributeHandle,
    ) {
        let associated = self.state.object(object).attribute_mut(attribute).regions.clone();
        for region in associated.into_iter().filter(|&region| creator(region) == federate) {
            self.link_region(object, attribute, region, false);
        }
    }

    pub fn unlink_regions_of(&mut self, federate: FederateHandle, object: ObjectInstanceHandle) {
        let with_regions = self.state.objects[&object].attributes.iter().filter(|it| !it.regions.is_empty());
        for attribute in with_regions.map(|it| it.handle).collect::<Vec<_>>() {
            self.unlink_regions(federate, object, attribute);
        }
    }

    pub fn subscribe_with_regions(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        pairs: &AttributeRegions,
        active: bool,
        rate: Option<&str>,
    ) -> Result<()> {
        self.check_pairs(federate, class, pairs)?;
        self.change_regions(federate, class, pairs, Some(Terms { active, rate: self.catalog.rate(rate)? }));
        Ok(())
    }

    pub fn unsubscribe_with_regions(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        pairs: &AttributeRegions,
    ) -> Result<()> {
        self.check_owned_pairs(federate, class, pairs)?;
        self.change_regions(federate, class, pairs, None);
        Ok(())
    }

    fn change_regions(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        pairs: &AttributeRegions,
        terms: Option<Terms>,
    ) {
        // If another region stays subscribed on the same terms, objects in the default region see no change.
        let mut local = true;
        for (attributes, handles) in pairs {
            self.change_interests(federate, class, attributes, |interest, regions| {
                for &region in handles {
                    let other = interest.regions.iter().find(|(other, _)| **other != region).map(|(_, terms)| *terms);
                    local &=
                        interest.regions.get(&region).copied().into_iter().chain(terms).all(|it| Some(it) == other);
                    regions.subscribe(interest, region, terms);
                }
            });
        }
        let near = local.then(|| {
            let mut objects = BTreeSet::new();
            for &region in pairs.iter().flat_map(|(_, regions)| regions) {
                self.objects_near(self.state.regions.ranges(region), &mut objects);
            }
            objects
        });
        self.resubscribed(federate, class, near);
    }

    pub fn request_region_values(
        &mut self,
        federate: FederateHandle,
        class: ObjectClassHandle,
        pairs: &AttributeRegions,
        tag: &Bytes,
    ) -> Result<()> {
        self.check_pairs(federate, class, pairs)?;
        for handle in self.instances(class) {
            let (object, regions) = (&self.state.objects[&handle], &self.state.regions);
            let wanted = each_pair(pairs).filter(|&(attribute, asked)| {
                let mut sent = object.attribute(attribute).into_iter().flat_map(|it| it.update_regions()).peekable();
                let available = self.catalog.available(object.class, attribute);
                sent.peek().is_none()
                    || sent.any(|it| overlap(regions.ranges(it), regions.ranges(asked), available, &self.catalog))
            });
            let wanted: BTreeSet<_> = wanted.map(|(attribute, _)| attribute).collect();
            self.solicit(federate, handle, &Vec::from_iter(wanted), tag);
        }
        Ok(())
    }
}

fn each_pair(pairs: &AttributeRegions) -> impl Iterator<Item = (AttributeHandle, RegionHandle)> {
    pairs.iter().flat_map(|(attributes, regions)| {
        attributes.iter().flat_map(move |&attribute| regions.iter().map(move |&region| (attribute, region)))
    })
}
