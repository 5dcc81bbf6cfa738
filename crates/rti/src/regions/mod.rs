//! Data distribution: the regions of a federation, and which of them overlap.

mod services;
mod tree;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use trunkline_fedpro::*;
use trunkline_fom::DimensionId;

use self::tree::Tree;
use crate::catalog::{Catalog, Handle};
use crate::declarations::{Interest, Terms};
use crate::federation::Federation;
use crate::{Result, exception, require};

/// Up to this many regions of a subscription are quicker to compare than to look up.
const SCAN_REGIONS_MAX: usize = 4;

/// From `lower` to just below `upper` on one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    pub dimension: DimensionHandle,
    pub lower: u32,
    pub upper: u32,
}

impl Range {
    pub(crate) fn bounds(self) -> RangeBounds {
        RangeBounds { lower: self.lower, upper: self.upper }
    }
}

/// The dimensions that a class or attribute allows its regions, as two lists that may overlap.
pub(crate) type Available<'a> = [&'a [DimensionId]; 2];

/// A region's handle is its creator's above a number of the creator's own.
pub(crate) fn creator(region: RegionHandle) -> FederateHandle {
    FederateHandle((region.0 >> 32) as u32)
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Region {
    /// Sorted.
    pub dimensions: Vec<DimensionHandle>,
    /// For each dimension, once committed.
    ranges: Option<Vec<Range>>,
    /// How many interests have it.
    subscriptions: u32,
    /// How many attributes of each object have it.
    objects: BTreeMap<ObjectInstanceHandle, u32>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Regions {
    all: FxHashMap<RegionHandle, Region>,
    /// The committed regions, by their dimensions.
    #[serde(skip)]
    index: BTreeMap<Vec<DimensionHandle>, Tree>,
}

/// A region to match subscriptions against, which asks the index at most once.
pub(crate) struct Probe<'a> {
    ranges: &'a [Range],
    near: OnceCell<Vec<RegionHandle>>,
}

impl<'a> Probe<'a> {
    pub fn new(ranges: &'a [Range]) -> Self {
        Self { ranges, near: OnceCell::new() }
    }

    pub fn all(regions: &'a [Vec<Range>]) -> Vec<Self> {
        regions.iter().map(|ranges| Self::new(ranges)).collect()
    }
}

fn coordinates(ranges: &[Range]) -> Vec<u32> {
    ranges.iter().flat_map(|range| [range.lower, range.upper]).collect()
}

fn range_on(ranges: &[Range], dimension: DimensionHandle) -> Option<Range> {
    ranges.iter().copied().find(|range| range.dimension == dimension)
}

impl Regions {
    pub fn exists(&self, region: RegionHandle) -> bool {
        self.all.contains_key(&region)
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn handles(&self) -> Vec<RegionHandle> {
        let mut handles: Vec<_> = self.all.keys().copied().collect();
        handles.sort_unstable();
        handles
    }

    pub fn get(&self, region: RegionHandle) -> Result<&Region> {
        self.all.get(&region).ok_or_else(|| exception!(InvalidRegion, "no region has the handle {region}"))
    }

    fn get_mut(&mut self, region: RegionHandle) -> &mut Region {
        self.all.get_mut(&region).expect("the region exists")
    }

    pub fn own(&self, federate: FederateHandle, region: RegionHandle) -> Result<&Region> {
        let found = self.get(region)?;
        require!(creator(region) == federate, RegionNotCreatedByThisFederate, "region {region} is another federate's");
        Ok(found)
    }

    /// The ranges of a region that the federate may use where `available` are the dimensions.
    pub fn usable(&self, federate: FederateHandle, region: RegionHandle, available: Available) -> Result<&[Range]> {
        let found = self.own(federate, region)?;
        for dimension in &found.dimensions {
            let allowed = available.iter().any(|list| list.contains(&dimension.id()));
            require!(allowed, InvalidRegionContext, "dimension {dimension} of region {region} is not available here");
        }
        found.ranges.as_deref().ok_or_else(|| exception!(InvalidRegion, "region {region} has never been committed"))
    }

    /// Empty until the region is committed.
    pub fn ranges(&self, region: RegionHandle) -> &[Range] {
        self.all[&region].ranges.as_deref().unwrap_or_default()
    }

    pub fn create(&mut self, region: RegionHandle, dimensions: Vec<DimensionHandle>) {
        self.all.insert(region, Region { dimensions, ranges: None, subscriptions: 0, objects: BTreeMap::new() });
    }

    /// Gives the ranges that it had.
    pub fn set_ranges(&mut self, handle: RegionHandle, ranges: Option<Vec<Range>>) -> Option<Vec<Range>> {
        let region = self.all.get_mut(&handle).expect("the region exists");
        let old = std::mem::replace(&mut region.ranges, ranges);
        if !region.dimensions.is_empty() {
            let tree = self.index.entry(region.dimensions.clone()).or_default();
            old.iter().for_each(|old| tree.remove(handle.0, &coordinates(old)));
            region.ranges.iter().for_each(|new| tree.insert(handle.0, &coordinates(new)));
            if tree.is_empty() {
                self.index.remove(&region.dimensions);
            }
        }
        old
    }

    pub fn remove(&mut self, region: RegionHandle) {
        self.set_ranges(region, None);
        self.all.remove(&region);
    }

    pub fn rebuild_index(&mut self) {
        for region in self.handles() {
            let ranges = self.get_mut(region).ranges.take();
            self.set_ranges(region, ranges);
        }
    }

    /// Adds a region to an interest, or without `terms` takes it out.
    pub fn subscribe(&mut self, interest: &mut Interest, region: RegionHandle, terms: Option<Terms>) {
        let subscriptions = &mut self.get_mut(region).subscriptions;
        match terms {
            Some(terms) => *subscriptions += u32::from(interest.regions.insert(region, terms).is_none()),
            None => *subscriptions -= u32::from(interest.regions.remove(&region).is_some()),
        }
    }

    /// Every region that may overlap `ranges`.
    fn near(&self, ranges: &[Range], catalog: &Catalog) -> Vec<RegionHandle> {
        let (mut found, mut query) = (Vec::new(), Vec::new());
        for (dimensions, tree) in &self.index {
            if catalog.has_default_ranges || ranges.iter().any(|range| dimensions.contains(&range.dimension)) {
                query.clear();
                let on = |&dimension| range_on(ranges, dimension).map_or([0, u32::MAX], |it| [it.lower, it.upper]);
                query.extend(dimensions.iter().flat_map(on));
                tree.search(&query, &mut found);
            }
        }
        found.into_iter().map(RegionHandle).collect()
    }
}

/// Two regions overlap if they have a dimension in common, and meet on all such. A region that leaves out an
/// available dimension has its default range there, if the model gives one.
fn overlap(a: &[Range], b: &[Range], available: Available, catalog: &Catalog) -> bool {
    let mut common = false;
    for &dimension in available.into_iter().flatten() {
        let on = |ranges| range_on(ranges, Handle::of(dimension)).or_else(|| catalog.default_range(dimension));
        if let (Some(a), Some(b)) = (on(a), on(b)) {
            if a.lower >= b.upper || b.lower >= a.upper {
                return false;
            }
            common = true;
        }
    }
    common
}

impl Federation {
    /// On what terms an interest wants what is sent in the regions `probes`, or if there are none, in the default
    /// region.
    pub fn terms<'a>(
        &self,
        interest: &Interest,
        probes: impl Iterator<Item = &'a Probe<'a>>,
        available: Available,
    ) -> Option<Terms> {
        let (regions, mut best) = (&self.state.regions, interest.everywhere);
        if best == Some(Terms::FULL) || interest.regions.is_empty() {
            return best;
        }
        // Whether there is no more to gain.
        let mut take = |terms: Terms| *best.insert(best.map_or(terms, |best| best.join(terms))) == Terms::FULL;
        let mut probes = probes.peekable();
        if probes.peek().is_none() {
            interest.regions.values().any(|&terms| take(terms));
        }
        probes.any(|probe| {
            let mut try_region = |(&region, &terms): (&RegionHandle, &Terms)| {
                overlap(probe.ranges, regions.ranges(region), available, &self.catalog) && take(terms)
            };
            if interest.regions.len() <= SCAN_REGIONS_MAX {
                return interest.regions.iter().any(try_region);
            }
            let subscriber = interest.regions.keys().next().copied().map(creator);
            let near = probe.near.get_or_init(|| regions.near(probe.ranges, &self.catalog));
            let own = near.iter().filter(|&&region| Some(creator(region)) == subscriber);
            own.filter_map(|region| interest.regions.get_key_value(region)).any(&mut try_region)
        });
        best
    }
}
