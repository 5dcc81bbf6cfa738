use std::collections::BTreeSet;

use trunkline_fedpro::Call::*;
use trunkline_fedpro::Callback::*;
use trunkline_fedpro::ExceptionKind::*;
use trunkline_fedpro::*;

use crate::told;
use crate::world::*;

/// Moves a region to ranges on the first dimensions.
fn place(w: &mut World, federate: usize, region: RegionHandle, ranges: &[(u32, u32)]) {
    for (&dimension, &(lower, upper)) in H.dimensions.iter().zip(ranges) {
        w.ok(federate, SetRangeBounds { region, dimension, bounds: RangeBounds { lower, upper } });
    }
    w.ok(federate, CommitRegionModifications { regions: vec![region] });
}

fn region(w: &mut World, federate: usize, ranges: &[(u32, u32)]) -> RegionHandle {
    let Reply::Region(region) = w.ok(federate, CreateRegion { dimensions: H.dimensions[..ranges.len()].into() }) else {
        panic!()
    };
    place(w, federate, region, ranges);
    region
}

fn pairs(region: RegionHandle) -> AttributeRegions {
    vec![(vec![H.position], vec![region])]
}

fn watch(region: RegionHandle) -> Call {
    SubscribeObjectClassAttributesWithRegions { class: H.vehicle, pairs: pairs(region), active: true, rate: None }
}

fn register(w: &mut World, federate: usize, region: RegionHandle) -> ObjectInstanceHandle {
    let call = RegisterObjectInstanceWithRegions { class: H.vehicle, pairs: pairs(region), name: None };
    let Reply::Object(object) = w.ok(federate, call) else { panic!() };
    object
}

#[test]
fn updates_and_interactions_reach_those_whose_regions_overlap() {
    World::each(|w, [a, b, _]| {
        w.publish(a, H.vehicle, &[H.position]);
        w.ok(b, SetAttributeScopeAdvisorySwitch { enabled: true });
        w.ok(b, SetConveyRegionDesignatorSetsSwitch { enabled: true });
        let (here, view) = (region(w, a, &[(0, 10), (0, 10)]), region(w, b, &[(10, 20)]));
        let object = register(w, a, here);
        w.ok(b, watch(view));
        w.ok(a, update(object, &[H.position], None));
        told!(w, b);
        place(w, a, here, &[(9, 11)]);
        w.ok(a, update(object, &[H.position], None));
        told!(w, b, DiscoverObjectInstance { .. }, AttributesInScope { .. },
            ReflectAttributeValues { regions: Some(sent), .. } if sent[0][0].1 == RangeBounds { lower: 9, upper: 11 });
        let request = RequestAttributeValueUpdateWithRegions { class: H.vehicle, pairs: pairs(view), tag: NO_TAG };
        w.ok(b, request.clone());
        place(w, b, view, &[(11, 20)]);
        w.ok(b, request);
        told!(w, a, ProvideAttributeValueUpdate { .. });
        w.ok(a, UnassociateRegionsForUpdates { object, pairs: pairs(here) });
        told!(w, b, AttributesOutOfScope { .. }, AttributesInScope { .. });

        let send = SendInteractionWithRegions {
            interaction: H.alarm,
            parameters: Vec::new(),
            regions: vec![here],
            tag: NO_TAG,
            time: None,
        };
        w.ok(a, PublishInteractionClass { interaction: H.alarm });
        w.ok(b, SubscribeInteractionClassWithRegions { interaction: H.signal, active: true, regions: vec![view] });
        w.ok(a, send.clone());
        told!(w, b);
        place(w, a, here, &[(19, 30)]);
        w.ok(a, send);
        told!(w, b, ReceiveInteraction { .. });
    });
}

#[test]
fn regions_are_checked_before_use() {
    World::each(|w, [a, b, _]| {
        let (flat, deep) = (region(w, a, &[(0, 1)]), region(w, a, &[(0, 1); 3]));
        let set = |dimension: usize, lower, upper| SetRangeBounds {
            region: flat,
            dimension: H.dimensions[dimension],
            bounds: RangeBounds { lower, upper },
        };
        w.fails(a, set(0, 5, 5), InvalidRangeBound);
        w.fails(a, set(0, 5, 1_000_001), InvalidRangeBound);
        w.fails(a, set(1, 0, 1), RegionDoesNotContainSpecifiedDimension);
        w.fails(b, watch(flat), RegionNotCreatedByThisFederate);
        w.fails(a, watch(deep), InvalidRegionContext);
        w.ok(a, watch(flat));
        w.fails(a, DeleteRegion { region: flat }, RegionInUseForUpdateOrSubscription);
        w.ok(a, UnsubscribeObjectClassAttributesWithRegions { class: H.vehicle, pairs: pairs(flat) });
        w.ok(a, DeleteRegion { region: flat });
        w.fails(a, watch(flat), InvalidRegion);
    });
}

#[test]
fn scope_agrees_with_a_scan_while_many_regions_move() {
    let (w, mut random) = (&mut World::joined(2, create_default()), fastrand::Rng::with_seed(3));
    let mut anywhere =
        || [(); 2].map(|()| (random.u32(..100), random.u32(1..15))).map(|(lower, size)| (lower, lower + size));
    w.publish(0, H.vehicle, &[H.position]);
    w.ok(1, SetAttributeScopeAdvisorySwitch { enabled: true });
    let mut regions: Vec<_> =
        (0..80).map(|index| (index % 2, anywhere())).map(|(owner, at)| (region(w, owner, &at), at)).collect();
    let objects: Vec<_> = regions.iter().step_by(2).map(|&(region, _)| register(w, 0, region)).collect();
    let (mut watched, mut in_scope) = (BTreeSet::new(), BTreeSet::new());
    for step in 0..600 {
        let index = step * 7 % regions.len();
        let handle = regions[index].0;
        if index % 2 == 0 || step % 3 == 0 {
            regions[index].1 = anywhere();
            place(w, index % 2, handle, &regions[index].1);
        } else if watched.insert(index) {
            w.ok(1, watch(handle));
        } else {
            watched.remove(&index);
            w.ok(1, UnsubscribeObjectClassAttributesWithRegions { class: H.vehicle, pairs: pairs(handle) });
        }
        for callback in w.take(1) {
            match callback {
                AttributesInScope { object, .. } => assert!(in_scope.insert(object)),
                AttributesOutOfScope { object, .. } => assert!(in_scope.remove(&object)),
                _ => {}
            }
        }
        let meet = |a: usize, b: usize| regions[a].1.iter().zip(&regions[b].1).all(|(a, b)| a.0 < b.1 && b.0 < a.1);
        let expected =
            objects.iter().enumerate().filter(|(index, _)| watched.iter().any(|&view| meet(index * 2, view)));
        assert_eq!(in_scope, expected.map(|(_, &object)| object).collect(), "step {step}");
    }
}
