//! Once it is warm, a stream of fixed-size samples allocates nothing for each one, on any thread.

use std::time::Duration;

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use trunkline_dds::qos::{History, Reliability, ResourceLimits, TopicQos};
use trunkline_dds::{DdsType, Participant, ParticipantBuilder, Selection};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<std::alloc::System> = &INSTRUMENTED_SYSTEM;

const PATIENCE: Duration = Duration::from_secs(60);
const BATCH: u64 = 500;

#[derive(DdsType)]
struct Pose {
    #[dds(key)]
    robot: u64,
    number: u64,
    matrix: [[f64; 4]; 4],
}

#[test]
fn the_steady_state_does_not_allocate_for_each_sample() {
    let builder = Participant::builder(207).interface("127.0.0.1").multicast(false);
    count_allocations(&builder.clone().shared_memory(false));
    count_allocations(&builder);
}

fn count_allocations(builder: &ParticipantBuilder) {
    let join = || builder.clone().build().unwrap();
    let limits = ResourceLimits { max_samples: Some(1000), ..Default::default() };
    let qos =
        TopicQos::default().reliability(Some(Reliability::Reliable)).history(History::KeepAll).resource_limits(limits);
    let (from, to) = (join(), join());
    let writer = from.create_writer(&from.create_topic_with::<Pose>("poses", qos.clone()).unwrap()).unwrap();
    let reader = to.create_reader(&to.create_topic_with::<Pose>("poses", qos).unwrap()).unwrap();
    writer.wait_for_readers(1, PATIENCE).unwrap();

    let allocations_of = |batches: u64| {
        let before = ALLOCATOR.stats();
        for _ in 0..batches {
            (0..BATCH)
                .for_each(|number| writer.write(&Pose { robot: number % 8, number, matrix: [[0.5; 4]; 4] }).unwrap());
            let mut expected = 0;
            while expected < BATCH {
                for sample in reader.recv_loaned(&Selection::all().in_arrival_order(), PATIENCE).unwrap().iter() {
                    assert_eq!(sample.decode().unwrap().number, expected);
                    expected += 1;
                }
            }
            writer.wait_for_acknowledgments(PATIENCE).unwrap();
        }
        let spent = ALLOCATOR.stats() - before;
        spent.allocations + spent.reallocations
    };
    allocations_of(20);
    // Announcements go on meanwhile, and a buffer pool may still grow to a new peak, so the best stretch counts.
    let fewest = (0..20).map(|_| allocations_of(4)).min();
    assert_eq!(fewest, Some(0), "allocations for {} samples", 4 * BATCH);
}
