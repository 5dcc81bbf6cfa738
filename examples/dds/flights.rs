//! Joins two topics on their key, and follows the result as they and the query's parameter change.

use std::time::Duration;

use trunkline_dds::qos::{Durability, Reliability, TopicQos};
use trunkline_dds::{Change, DdsType, Participant};

#[derive(DdsType)]
struct Location {
    #[dds(key)]
    flight_id: u32,
    x: f64,
    y: f64,
    z: f64,
}

#[derive(DdsType)]
struct FlightPlan {
    #[dds(key)]
    flight_id: u32,
    flight_name: String,
}

#[derive(DdsType, Debug)]
struct LowFlight {
    #[dds(key)]
    flight_id: u32,
    flight_name: String,
    height: f64,
}

fn main() -> trunkline_dds::Result<()> {
    let participant = Participant::builder(43).interface("127.0.0.1").multicast(false).build()?;
    let qos = TopicQos::default().reliability(Some(Reliability::Reliable)).durability(Durability::TransientLocal);
    let locations = participant.create_writer(&participant.create_topic_with("Location", qos.clone())?)?;
    let plans = participant.create_writer(&participant.create_topic_with("FlightPlan", qos)?)?;

    let query = "SELECT flight_id, flight_name, z AS height FROM Location NATURAL JOIN FlightPlan WHERE height < %0";
    let low = participant.create_multitopic::<LowFlight>("LowFlights", query, &["1000"])?;
    let reader = participant.create_reader(&low)?;
    let show_next = || {
        let sample = reader.recv(Duration::from_secs(10))?;
        match sample.data() {
            Some(flight) => println!("{} is at {} m", flight.flight_name, flight.height),
            None => println!("flight {} is no longer a result", sample.key().flight_id),
        }
        trunkline_dds::Result::Ok((sample.key().flight_id, sample.info().change))
    };

    for (flight_id, name, z) in [(1, "SK 263", 3000.0), (2, "DY 604", 400.0)] {
        plans.write(&FlightPlan { flight_id, flight_name: name.into() })?;
        locations.write(&Location { flight_id, x: 0.0, y: 0.0, z })?;
    }
    assert_eq!(show_next()?, (2, Change::Written));

    low.set_parameters(&["5000"])?;
    assert_eq!(show_next()?, (1, Change::Written));

    plans.dispose(&FlightPlan { flight_id: 2, flight_name: String::new() })?;
    assert_eq!(show_next()?, (2, Change::Disposed));
    Ok(())
}
