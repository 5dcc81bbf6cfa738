//! Classes from IDL and from the derive.

use trunkline_dds::DdsType;
use trunkline_objects::{Map, Object};

use crate::air::{Position, TrackMethods};
use crate::*;

#[test]
fn the_checked_in_classes_are_what_the_generator_gives() {
    let file = trunkline_dds::idl::Loader::new().parse("airspace.idl", include_str!("airspace.idl")).unwrap();
    assert!(matches!(file.warnings(), [only] if only.cause().contains("`air::Unread` is left out")));
    assert!(file.to_rust() == include_str!("airspace.rs"), "run `trunkline idl rust airspace.idl > airspace.rs`");
    assert_eq!(file.to_rust().matches("` is left out: ").count(), 3);
}

impl TrackMethods for Track {
    fn distance_to(&self, other: Position) -> f64 {
        (self.at.x - other.x).hypot(self.at.y - other.y)
    }

    fn halt(&mut self) {
        self.speed = 0.0;
    }
}

impl TrackMethods for Track3D {
    fn distance_to(&self, other: Position) -> f64 {
        self.base.distance_to(other).hypot(self.height)
    }

    fn halt(&mut self) {
        self.base.halt();
    }
}

/// It has no methods of its own.
#[derive(Clone, Default, DdsType, Object)]
#[dds(appendable)]
struct Balloon {
    #[dds(base)]
    track: Track3D,
}

#[test]
fn a_subclass_is_an_object_of_its_bases_with_its_own_methods() {
    let cache = (builder(180).class::<Balloon>())
        .implements::<Track, dyn TrackMethods>(|track| track)
        .implements::<Track3D, dyn TrackMethods>(|track| track)
        .build()
        .unwrap();
    let mut write = cache.write();
    let (radar, [flat]) = radar(&mut write, [1.0]);
    let balloon = write.create(Balloon { track: Track3D { base: track(2.0, Some(radar)), height: 12.0 } });
    let as_track: Ref<Track> = balloon.upcast();
    write[as_track].halt();
    assert_eq!(write.all::<Track>().count(), 2);
    write.commit().unwrap();

    let read = cache.read();
    assert_eq!((read.count::<Track>(), read.count::<Track3D>(), read[balloon].speed), (2, 1, 0.0));
    assert_eq!((read.downcast::<Balloon>(as_track), read.downcast::<Track3D>(flat)), (Some(balloon), None));
    let distance = |&track| read.as_dyn::<dyn TrackMethods>(track).unwrap().distance_to(Position { x: 3.0, y: 4.0 });
    assert_eq!(read[radar].tracks.iter().map(distance).collect::<Vec<_>>(), [5.0, 13.0]);
    assert!(read.as_dyn::<dyn TrackMethods>(radar).is_none());
}

#[test]
fn classes_that_contradict_each_other_are_refused() {
    #[derive(Clone, DdsType, Object)]
    struct Misnamed {
        #[object(inverse = "owner")]
        track: Option<Ref<Track>>,
    }
    #[derive(Clone, DdsType, Object)]
    struct Intruder {
        #[object(inverse = "radar")]
        track: Option<Ref<Track>>,
    }
    #[derive(Clone, DdsType, Object)]
    struct Keyed {
        #[object(inverse = "parent")]
        children: Map<u8, Ref<Keyed>>,
        parent: Option<Ref<Keyed>>,
    }
    #[derive(Clone, DdsType, Object)]
    #[object(topic = "Radars")]
    struct Usurper {}

    let participant = join(181);
    let start = || Cache::builder(&participant).class::<Radar>();
    for (builder, cause) in [
        (start().class::<Misnamed>(), "Track has no such relation"),
        (start().class::<Intruder>(), "must each refer to the class that declares the other"),
        (start().class::<Keyed>(), "a map needs a key"),
        (start().class::<Track>().class::<Usurper>(), "\"Radars\" of the class Usurper is taken"),
        (start(), "refers to Track, which is not registered"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let cache = start().read_only().build().unwrap();
    assert!(cache.home::<Track>().is_err());
    assert!(cache.update(|write| write.create(Radar::default())).unwrap_err().to_string().contains("read-only"));
    assert!(cache.update(|write| write.create(Usurper {})).unwrap_err().to_string().contains(".class::<Usurper>()"));
}
