//! Publishes where a few vehicles are, ten times a second. It is plain DDS, and knows of no broker.

use std::error::Error;
use std::time::Duration;

use trunkline_dds::{DdsType, Participant};

const STEP: Duration = Duration::from_millis(100);
/// Seconds in the town for each real one.
const TIME_LAPSE: f64 = 4.0;

#[derive(DdsType, Clone, Copy)]
enum Kind {
    Bus,
    Taxi,
    Van,
}

#[derive(DdsType)]
struct Position {
    #[dds(key)]
    vehicle: String,
    kind: Kind,
    /// Metres east and south of the map's corner.
    x: f64,
    y: f64,
    /// In km/h.
    speed: f64,
}

/// Name, kind, usual speed, and the corners of the round that it drives.
type Round = (&'static str, Kind, f64, &'static [(f64, f64)]);

const FLEET: [Round; 6] = [
    ("bus 7", Kind::Bus, 30.0, &[(100., 100.), (900., 100.), (900., 500.), (100., 500.)]),
    ("bus 12", Kind::Bus, 28.0, &[(700., 500.), (700., 100.), (300., 100.), (300., 500.)]),
    ("taxi 1", Kind::Taxi, 48.0, &[(100., 300.), (900., 300.), (900., 500.), (100., 500.)]),
    ("taxi 2", Kind::Taxi, 44.0, &[(900., 300.), (500., 300.), (500., 100.), (900., 100.)]),
    ("van 3", Kind::Van, 41.0, &[(500., 500.), (100., 500.), (100., 100.), (300., 100.), (300., 300.), (500., 300.)]),
    ("van 4", Kind::Van, 34.0, &[(500., 100.), (700., 100.), (700., 500.), (500., 500.)]),
];

/// The point so many metres along a round.
fn locate(corners: &[(f64, f64)], mut metres: f64) -> (f64, f64) {
    let mut at = 0;
    loop {
        let ((x, y), (next_x, next_y)) = (corners[at], corners[(at + 1) % corners.len()]);
        let length = (next_x - x).hypot(next_y - y);
        if metres < length {
            return (x + (next_x - x) * metres / length, y + (next_y - y) * metres / length);
        }
        (at, metres) = ((at + 1) % corners.len(), metres - length);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let domain = std::env::args().nth(1).and_then(|text| text.parse().ok()).ok_or("usage: vehicles DOMAIN")?;
    let participant = Participant::new(domain)?;
    let writer = participant.create_writer(&participant.create_topic::<Position>("Positions")?)?;
    let (mut seconds, mut driven) = (0.0, [0.0; FLEET.len()]);
    loop {
        for (number, &(name, kind, usual_speed, corners)) in FLEET.iter().enumerate() {
            let speed = (usual_speed + 14.0 * (seconds / 2.5 + 2.0 * number as f64).sin()).round();
            driven[number] += speed / 3.6 * STEP.as_secs_f64() * TIME_LAPSE;
            let (x, y) = locate(corners, driven[number]);
            writer.write(&Position { vehicle: name.into(), kind, x, y, speed })?;
        }
        std::thread::sleep(STEP);
        seconds += STEP.as_secs_f64();
    }
}
