//! One federation on two processes, and what a DDS reader sees of it.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use trunkline_dds::qos::*;
use trunkline_dds::{DataReader, Dynamic, Participant, Selection};

use crate::member::*;
use crate::rti::Rti;
use crate::{SERVICE_GROUPS, Scenario};

/// Settings that keep a test's processes to themselves, with or without a private network.
fn private_domain() -> (u32, String) {
    static NEXT: AtomicU32 = AtomicU32::new(60);
    let domain = NEXT.fetch_add(1, Ordering::Relaxed);
    (domain, format!("[dds]\ndomain = {domain}\ninterfaces = ['127.0.0.1']\npeers = ['127.0.0.1']\nmulticast = false"))
}

/// The scenarios act on one federate as soon as another has its answer, which only one process makes safe. A message
/// that follows on the same link shows that the other process has caught up.
struct Barrier {
    members: [Member; 2],
    last_side: usize,
}

impl Barrier {
    fn turn_to(&mut self, side: usize) {
        if std::mem::replace(&mut self.last_side, side) != side {
            let (from, to) = (&self.members[1 - side], &self.members[side]);
            from.send_interaction(from.honk, &[], b"").and_then(|()| from.flush()).unwrap();
            to.take("the barrier", |callback| matches!(callback, ReceiveInteraction { .. }).then_some(()));
        }
    }
}

/// An address whose connections go to each RTI in turn.
fn alternating(rtis: &[Rti; 2]) -> String {
    let members = [0, 1].map(|side| rtis[side].federation().join(&side.to_string()));
    members[0].share_vehicle(&members[1]).unwrap();
    let barrier = Arc::new(Mutex::new(Barrier { members, last_side: 0 }));
    let (listener, targets) = (TcpListener::bind("127.0.0.1:0").unwrap(), rtis.each_ref().map(|it| it.address.clone()));
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for (mut near, side) in listener.incoming().map_while(io::Result::ok).zip([0, 1].into_iter().cycle()) {
            let (Ok(mut far), barrier) = (TcpStream::connect(&targets[side]), barrier.clone()) else { return };
            let [mut from, mut to] = [&far, &near].map(|it| it.set_nodelay(true).and(it.try_clone()).unwrap());
            std::thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both)));
            std::thread::spawn(move || {
                let mut bytes = [0; 4096];
                while let Ok(count @ 1..) = near.read(&mut bytes) {
                    barrier.lock().unwrap().turn_to(side);
                    far.write_all(&bytes[..count])?;
                }
                far.shutdown(Shutdown::Both)
            });
        }
    });
    address
}

fn two_processes() -> [Rti; 2] {
    let (_, settings) = private_domain();
    [Rti::start(&settings), Rti::start(&settings)]
}

#[test]
fn every_service_group_works_across_processes() {
    let rtis = two_processes();
    let address = alternating(&rtis);
    let fails = |(name, scenario): &(&str, Scenario)| {
        let federation = Federation { address: address.clone(), name: name.to_string() };
        std::panic::catch_unwind(|| scenario(&federation).unwrap()).is_err()
    };
    assert_eq!(Vec::from_iter(SERVICE_GROUPS.into_iter().filter(fails).map(|(name, _)| name)), [""; 0]);
}

#[test]
fn no_grant_overtakes_a_burst_or_a_large_value_from_another_process() -> Outcome {
    const COUNT: usize = 3000;
    let rtis = two_processes();
    let (a, b) = (rtis[0].federation().join("a"), rtis[1].federation().join("b"));
    let car = b.share_vehicle(&a)?;
    a.keep_time().and_then(|()| b.keep_time())?;
    a.time_advance_request(at(1))?;
    let value = |number: usize| Bytes::from(vec![number as u8; if number == 7 { 3 << 20 } else { number % 300 }]);
    for number in 0..COUNT {
        b.update_attribute_values_at(car, &[(b.speed, value(number))], b"", at(1))?;
    }
    b.time_advance_request(at(1))?;
    let mut count = 0;
    loop {
        match a.next_callback(PATIENCE)?.unwrap() {
            ReflectAttributeValues { values, .. } => assert!(values[0].1 == value(count), "value {count} differs"),
            TimeAdvanceGrant { .. } => break,
            _ => continue,
        }
        count += 1;
    }
    assert_eq!(count, COUNT);
    Ok(())
}

#[test]
fn federates_are_told_when_the_coordinating_process_is_killed() -> Outcome {
    let [first, second] = two_processes();
    let (_a, b) = (first.federation().join("a"), second.federation().join("b"));
    drop(first);
    b.take("the loss", |callback| matches!(callback, ConnectionLost { .. } | FederateResigned { .. }).then_some(()));
    second.federation().join("again").declare()
}

fn instances(reader: &DataReader<Dynamic>) -> Vec<String> {
    reader.take().unwrap().iter().map(|sample| format!("{:?}", sample.key().get("instance").unwrap())).collect()
}

#[test]
fn an_update_is_a_coherent_set_and_a_region_is_a_filter() -> Outcome {
    let (domain, settings) = private_domain();
    let rti = Rti::start(&settings);
    let a = rti.federation().join("a");
    a.declare()?;
    let lane = a.get_dimension_handle("Lane")?;
    let region = |lower, upper| {
        let region = a.create_region(&[lane])?;
        a.set_range_bounds(region, lane, RangeBounds { lower, upper })?;
        a.commit_region_modifications(&[region]).map(|()| region)
    };
    region(10, 20)?;

    let participant =
        Participant::builder(domain).interface("127.0.0.1").peer("127.0.0.1").multicast(false).build().unwrap();
    let topic = |path| participant.find_topic(&format!("hla/Traffic/{path}"), PATIENCE).unwrap();
    let qos = ReaderQos::default().reliability(Reliability::Reliable).history(History::KeepAll);
    let regions = participant.create_reader_with(&topic("regions"), qos.clone().durability(Durability::TransientLocal));
    let announced: serde_json::Value =
        serde_json::from_str(&regions.unwrap().recv(PATIENCE).unwrap().key().to_json()).unwrap();
    let within = topic("objects/Vehicle/Speed").filtered("within", announced["filter"].as_str().unwrap(), &[]).unwrap();
    let filtered = participant.create_reader_with(&within, qos.clone()).unwrap();
    let presentation = Presentation { access_scope: AccessScope::Group, coherent_access: true, ordered_access: true };
    let group = participant.create_subscriber_with(GroupQos::default().presentation(presentation)).unwrap();
    let [speeds, fuels] = ["objects/Vehicle/Speed", "objects/Vehicle/Fuel"]
        .map(|path| group.create_reader_with(&topic(path), qos.clone()).unwrap());

    let values = [(a.speed, Bytes::new().encode()), (a.fuel, Bytes::new().encode())];
    let probe = a.register_object_instance(a.vehicle, None)?;
    for reader in [&filtered, &speeds, &fuels] {
        let deadline = std::time::Instant::now() + PATIENCE;
        while reader.wait_for(&Selection::all(), PATIENCE / 300).is_err() {
            assert!(std::time::Instant::now() < deadline, "nothing comes on {}", reader.topic_name());
            a.update_attribute_values(probe, &values, b"")?;
        }
    }
    let mut names = Vec::new();
    for (lower, upper) in [(0, 10), (19, 30), (20, 100), (5, 11)] {
        let car = a.register_object_instance(a.vehicle, None)?;
        a.associate_regions_for_updates(car, &[(&[a.speed], &[region(lower, upper)?])])?;
        a.update_attribute_values(car, &values, b"")?;
        names.push(format!("{:?}", a.get_object_instance_name(car)?));
    }
    let numbers = |seen: Vec<String>| {
        Vec::from_iter(seen.iter().filter_map(|it| names.iter().position(|name| it.contains(name))))
    };
    let (mut passed, mut whole) = (Vec::new(), Vec::new());
    while !passed.contains(&3) {
        filtered.wait_for(&Selection::all(), PATIENCE).unwrap();
        passed.extend(numbers(instances(&filtered)));
    }
    assert_eq!(passed, [1, 3]);
    while whole.len() < names.len() {
        speeds.wait_for(&Selection::all(), PATIENCE).unwrap();
        let _access = group.begin_access();
        let seen = numbers(instances(&speeds));
        assert_eq!(numbers(instances(&fuels)), seen);
        whole.extend(seen);
    }
    assert_eq!(whole, [0, 1, 2, 3]);
    Ok(())
}
