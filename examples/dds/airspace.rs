//! Two caches share a graph of radars and tracks. With `--stay` it then deletes a radar for each line of its input,
//! so that other programs can look on: `trunkline dds sub Track --domain 44`.

use std::time::Duration;

use trunkline_dds::{DdsType, Participant};
use trunkline_objects::{Cache, Event, Map, Object, Ref, Result, Set};

#[derive(Clone, Default, DdsType, Object)]
struct Radar {
    name: String,
    /// A composition, so the tracks go with their radar, and an association, so each end follows the other.
    #[object(owns, inverse = "radar")]
    tracks: Set<Ref<Track>>,
    neighbours: Map<String, Ref<Radar>>,
}

#[derive(Clone, Default, DdsType, Object)]
struct Track {
    callsign: String,
    speed: f64,
    radar: Option<Ref<Radar>>,
}

#[derive(Clone, Default, DdsType, Object)]
struct Flight {
    #[dds(base)]
    track: Track,
    height: f64,
}

trait Describe {
    fn describe(&self) -> String;
}

impl Describe for Track {
    fn describe(&self) -> String {
        format!("{} at {} knots", self.callsign, self.speed)
    }
}

impl Describe for Flight {
    fn describe(&self) -> String {
        format!("{} and {} feet", self.track.describe(), self.height)
    }
}

fn open(domain: u32) -> Result<Cache> {
    Cache::builder(&Participant::builder(domain).interface("127.0.0.1").multicast(false).build()?)
        .class::<Radar>()
        .class::<Track>()
        .class::<Flight>()
        .implements::<Track, dyn Describe>(|track| track)
        .implements::<Flight, dyn Describe>(|flight| flight)
        .build()
}

fn main() -> Result<()> {
    let domain = std::env::var("DOMAIN").ok().and_then(|text| text.parse().ok()).unwrap_or(44);
    let (station, display, patience) = (open(domain)?, open(domain)?, Duration::from_secs(30));

    let fast = display.home::<Track>()?.query("speed > %0", &["100"])?;
    let _listener = fast.listen(|_, event| match event {
        Event::Added(_, track) => println!("{} is fast", track.callsign),
        Event::Removed(_, track) => println!("{} is no longer among the fast", track.callsign),
        Event::Modified { .. } => {}
    });

    let mut write = station.write();
    let north = write.create(Radar { name: "north".into(), ..Radar::default() });
    let south =
        write.create(Radar { name: "south".into(), neighbours: [("up".into(), north)].into(), ..Radar::default() });
    let ferry = write.create(Track { callsign: "ferry".into(), speed: 18.0, radar: Some(north) });
    write.create(Flight {
        track: Track { callsign: "SK 263".into(), speed: 420.0, radar: Some(north) },
        height: 9000.0,
    });
    write.commit()?;

    // All four objects arrive at once.
    let read = display.wait_until(patience, |read| read.get(north).is_some())?;
    for &track in &read[north].tracks {
        println!("{} sees {}", read[north].name, read.as_dyn::<dyn Describe>(track).expect("it is a track").describe());
    }
    assert_eq!((read[north].tracks.len(), read.selected(&fast).count()), (2, 1));

    // Any cache may change any object. Both radars follow.
    display.update(|write| write[ferry].radar = Some(south))?;
    let read = station.wait_until(patience, |read| read[south].tracks.contains(&ferry))?;
    assert_eq!(read[north].tracks.len(), 1);
    println!("the ferry has moved to the south radar");

    if std::env::args().any(|argument| argument == "--stay") {
        for (_, radar) in std::io::stdin().lines().zip([north, south]) {
            station.update(|write| write.delete(radar))?;
        }
    }
    Ok(())
}
