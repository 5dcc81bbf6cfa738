//! The limits of `docs/dds.md`, each at its value and just past it.

use trunkline_rtps::{SharedBytes, SharedPayload, StatusInfo};

use super::*;
use crate::core::Outgoing;

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

/// It is handed on by reference, and all but its first page is never touched, so it takes no memory.
#[derive(Debug)]
struct Hollow(Vec<u8>);

impl SharedBytes for Hollow {
    fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Writes a reading whose payload has this size.
fn write(sim: &Sim, writer: &DataWriter<Reading>, sensor: u32, bytes: usize) -> Result<()> {
    let (mut head, mut key, mut payload) = (Vec::new(), Vec::new(), vec![0; bytes]);
    trunkline_types::encode(&reading(sensor, 0), writer.encoding(), trunkline_types::ByteOrder::Little, &mut head)?;
    payload[..head.len()].copy_from_slice(&head);
    payload[head.len() - 4..head.len()].copy_from_slice(&((bytes - head.len()) as u32).to_le_bytes());
    writer.topic().codec().key_of_sample(&payload, &mut key)?;
    let (shared, status): (SharedPayload, _) = (Arc::new(Hollow(payload)), StatusInfo::default());
    let mut change =
        Outgoing { status, key: &key, payload: &mut Vec::new(), shared: Some(&shared), timestamp: None, inline: None };
    sim.hosts[0].shared.with(|core| core.write(writer.guid().entity, &mut change))?;
    writer.flush();
    Ok(())
}

/// In one participant, so that nothing is copied.
fn local_pair(sim: &mut Sim, offered: WriterQos, requested: ReaderQos) -> (DataWriter<Reading>, DataReader<Reading>) {
    let participant = sim.join();
    let topic = topic(&participant);
    let reader = participant.create_reader_with(&topic, requested).unwrap();
    (participant.create_writer_with(&topic, offered).unwrap(), reader)
}

fn take_sizes(reader: &DataReader<Reading>) -> Vec<usize> {
    reader.take_loaned(&Selection::all().in_arrival_order()).unwrap().iter().map(|one| one.payload().len()).collect()
}

#[test]
fn a_reader_with_256_mb_holds_its_writer_back_or_rejects() {
    for (reliability, later) in [(Reliability::Reliable, vec![KB]), (Reliability::BestEffort, vec![])] {
        let mut sim = Sim::new(1);
        let (writer, reader) = local_pair(&mut sim, all_written(), all_read().reliability(reliability));
        let sizes = [128 * MB, 128 * MB - KB, KB, KB];
        sizes.into_iter().for_each(|bytes| write(&sim, &writer, 1, bytes).unwrap());
        assert_eq!((reader.sample_rejected_status().count.total, take_sizes(&reader)), (1, sizes[..3].to_vec()));
        sim.run(ms(1));
        assert_eq!(take_sizes(&reader), later);
    }
}

#[test]
fn a_full_reader_that_keeps_the_last_takes_no_larger_value_in_its_place() {
    let mut sim = Sim::new(1);
    let (writer, reader) = local_pair(&mut sim, all_written(), ReaderQos::default());
    (1..=4).for_each(|sensor| write(&sim, &writer, sensor, 2 * KB).unwrap());
    for (sensor, bytes) in [(1, 128 * MB), (2, 127 * MB), (2, 128 * MB), (3, 2 * KB), (4, KB)] {
        write(&sim, &writer, sensor, bytes).unwrap();
    }
    assert_eq!(reader.sample_rejected_status().count.total, 0);
    write(&sim, &writer, 3, 128 * MB).unwrap();
    assert_eq!(reader.sample_rejected_status().count.total, 1);
    assert_eq!(take_sizes(&reader), [128 * MB, 128 * MB, 2 * KB, KB]);
}

#[test]
fn a_writer_with_1_gb_waits_or_refuses() {
    for durability in [Durability::Volatile, Durability::TransientLocal] {
        let mut sim = Sim::new(1);
        let one_sample = ResourceLimits { max_samples: Some(1), ..ResourceLimits::default() };
        let qos = WriterQos::default().durability(durability);
        let (writer, _stuck) = local_pair(&mut sim, qos, all_read().resource_limits(one_sample));
        // The reader takes the first, so all that follow stay unacknowledged.
        (0..2).for_each(|_| write(&sim, &writer, 0, KB).unwrap());
        (1..=7).for_each(|sensor| write(&sim, &writer, sensor, 128 * MB).unwrap());
        write(&sim, &writer, 8, 128 * MB - KB - 4).unwrap();
        write(&sim, &writer, 9, 2 * KB).unwrap();
        for sensor in [10, 0] {
            match write(&sim, &writer, sensor, 2 * KB) {
                Err(Error::WouldBlock) if durability == Durability::Volatile => {}
                Err(Error::OutOfResources(_)) if durability == Durability::TransientLocal => {}
                other => panic!("{durability:?}, sensor {sensor}: {other:?}"),
            }
        }
        write(&sim, &writer, 0, KB).expect("it is no larger than the one that it replaces");
        write(&sim, &writer, 8, 128 * MB).expect("the rest is under the limit");
    }
}

#[test]
fn types_match_by_name_after_five_seconds_without_an_answer() {
    #[derive(DdsType)]
    #[dds(name = "T")]
    struct Ours {
        speed: u32,
    }
    #[derive(DdsType)]
    #[dds(name = "T")]
    struct Theirs {
        label: String,
    }
    let mut sim = Sim::new(1);
    let (here, there) = (sim.join(), sim.join());
    let writer = there.create_writer(&there.create_topic::<Theirs>("t").unwrap()).unwrap();
    sim.run_until("the writer", || here.endpoints("t").len() == 1);
    sim.cut_off(&writer, true);
    let reader = here.create_reader(&here.create_topic::<Ours>("t").unwrap()).unwrap();
    sim.run(ms(4_999));
    assert_eq!(reader.matched_writers(), []);
    sim.run(ms(2));
    assert_eq!(reader.matched_writers(), [writer.guid()]);
}
