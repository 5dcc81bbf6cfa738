//! Caches on real sockets, with classes that are generated from IDL. Each test has its own domain, on loopback alone.

mod declarations;
mod relations;
mod sharing;

use std::time::Duration;

use trunkline_dds::Participant;
use trunkline_objects::{Cache, CacheBuilder, Ref, WriteAccess};

use air::{Radar, Track, Track3D};

include!("airspace.rs");

const PATIENCE: Duration = Duration::from_secs(60);

fn join(domain: u32) -> Participant {
    Participant::builder(domain).interface("127.0.0.1").multicast(false).build().unwrap()
}

fn builder(domain: u32) -> CacheBuilder {
    Cache::builder(&join(domain)).class::<Radar>().class::<Track>().class::<Track3D>()
}

fn cache(domain: u32) -> Cache {
    builder(domain).build().unwrap()
}

fn track(speed: f64, radar: Option<Ref<Radar>>) -> Track {
    Track { speed, radar, ..Track::default() }
}

/// A radar with a track of each speed.
fn radar<const N: usize>(write: &mut WriteAccess<'_>, speeds: [f64; N]) -> (Ref<Radar>, [Ref<Track>; N]) {
    let radar = write.create(Radar::default());
    (radar, speeds.map(|speed| write.create(track(speed, Some(radar)))))
}
