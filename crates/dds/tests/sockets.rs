//! The API on UDP sockets and threads. Each test has its own domain, on loopback alone.

use std::net::UdpSocket;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use trunkline_dds::qos::{History, ReaderQos, Reliability, ResourceLimits, WriterQos};
use trunkline_dds::status::{Status, StatusKind};
use trunkline_dds::*;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(DdsType, Debug, PartialEq)]
struct Block {
    #[dds(key)]
    number: u32,
    bytes: Vec<u8>,
}

fn join(domain: u32) -> Participant {
    Participant::builder(domain).interface("127.0.0.1").multicast(false).shared_memory(false).build().unwrap()
}

fn pair<T: DdsType + 'static>(from: &Participant, to: &Participant, name: &str) -> (DataWriter<T>, DataReader<T>) {
    let offered = WriterQos::default().history(History::KeepAll).max_blocking_time(PATIENCE);
    let limits = ResourceLimits { max_samples: Some(1000), ..Default::default() };
    let requested =
        ReaderQos::default().reliability(Reliability::Reliable).history(History::KeepAll).resource_limits(limits);
    let writer = from.create_writer_with(&from.create_topic(name).unwrap(), offered).unwrap();
    let reader = to.create_reader_with(&to.create_topic(name).unwrap(), requested).unwrap();
    writer.wait_for_readers(1, PATIENCE).unwrap();
    (writer, reader)
}

fn block(number: u32, size: usize) -> Block {
    Block { number, bytes: vec![number as u8; size] }
}

#[test]
fn a_blocking_writer_is_held_back_by_its_reader_and_loses_nothing() {
    let (writer, reader) = pair(&join(201), &join(201), "blocks");
    let writing = thread::spawn(move || {
        (0..30_000).for_each(|number| writer.write(&block(number, 500)).unwrap());
        writer.wait_for_acknowledgments(PATIENCE).unwrap();
    });
    (0..30_000).for_each(|number| assert_eq!(reader.recv(PATIENCE).unwrap().into_data(), Some(block(number, 500))));
    writing.join().unwrap();
}

#[tokio::test]
async fn a_sample_of_100_megabytes_arrives_asynchronously() {
    let (writer, reader) = pair(&join(202), &join(202), "blocks");
    let sent = block(7, 100 << 20);
    let receiving = tokio::spawn(async move { reader.recv_async().await });
    writer.write_async(&sent).await.unwrap();
    let received = tokio::time::timeout(PATIENCE, receiving).await.unwrap().unwrap().unwrap();
    assert!(received.data() == Some(&sent));
    let too_large = block(8, limits::SAMPLE_BYTES_MAX);
    assert!(matches!(writer.write_async(&too_large).await, Err(Error::OutOfResources(_))));
}

#[test]
fn a_listener_can_answer_and_outlives_its_own_panic() {
    let (client, server) = (join(203), join(203));
    let (requests, requested) = pair::<Block>(&client, &server, "requests");
    let (replies, replied) = pair::<Block>(&server, &client, "replies");
    let (panicking, has_panicked) = mpsc::channel();
    let answer = move |reader: &DataReader<Block>| {
        for request in reader.take().unwrap().into_iter().filter_map(Sample::into_data) {
            if request.number == 0 {
                panicking.send(()).unwrap();
                panic!("as planned");
            }
            replies.write(&block(request.number * 2, 0)).unwrap();
        }
    };
    requested.on_data(answer).unwrap();
    requests.write(&block(0, 0)).unwrap();
    has_panicked.recv_timeout(PATIENCE).unwrap();
    requests.write(&block(21, 0)).unwrap();
    assert_eq!(replied.recv(PATIENCE).unwrap().key().number, 42);
}

#[test]
fn a_participant_that_is_dropped_delivers_first_and_says_goodbye() {
    let staying = join(204);
    let leaving =
        Participant::builder(204).interface("127.0.0.1").multicast(false).lease(PATIENCE * 10).build().unwrap();
    let (writer, reader) = pair(&leaving, &staying, "blocks");
    (0..100).for_each(|number| writer.write(&block(number, 10_000)).unwrap());
    drop((writer, leaving));
    let matches = reader.statuses(StatusKind::SubscriptionMatched);
    while !matches!(matches.recv(PATIENCE).unwrap(), Status::SubscriptionMatched(status) if status.current == 0) {}
    assert_eq!(reader.take().unwrap().iter().filter_map(Sample::data).count(), 100);
}

#[test]
fn a_wait_set_is_woken_from_another_thread() {
    let (set, guard) = (WaitSet::new(), GuardCondition::new());
    thread::scope(|scope| {
        let waiting = scope.spawn(|| set.wait(PATIENCE).unwrap());
        set.attach(&guard);
        guard.set(true);
        assert_eq!(waiting.join().unwrap(), [(*guard).clone()]);
    });
}

#[test]
fn a_malformed_datagram_is_counted_and_harms_nothing() {
    let (from, to) = (join(205), join(205));
    let (writer, reader) = pair(&from, &to, "blocks");
    let address = from.discovered_participants()[0].addresses[0];
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.send_to(b"RTPS\x02\x05\x01\x01abcdefghijkl\x15\x05\xff\x7f", address).unwrap();
    writer.write(&block(1, 1)).unwrap();
    assert_eq!(reader.recv(PATIENCE).unwrap().key().number, 1);
    assert_eq!(to.counters().malformed_datagrams, 1);
}

#[test]
fn a_bad_setting_is_named() {
    let error = |builder: ParticipantBuilder| builder.build().unwrap_err().to_string();
    assert!(error(Participant::builder(233)).contains("0 to 232"));
    assert!(error(Participant::builder(206).interface("nowhere0")).contains("(127.0.0.1)"));
    assert!(join(206).create_topic::<Block>(&"x".repeat(257)).unwrap_err().to_string().contains("256 bytes"));
}

#[test]
fn a_multitopics_reader_follows_updates_parameters_and_disposals() {
    #[derive(DdsType)]
    struct Label {
        #[dds(key)]
        number: u32,
        text: String,
    }
    #[derive(DdsType, Debug, PartialEq)]
    struct Labelled {
        #[dds(key)]
        id: u32,
        text: String,
        bytes: Vec<u8>,
    }
    let (from, to) = (join(219), join(219));
    let query = "SELECT number AS id, text, bytes FROM blocks NATURAL JOIN labels WHERE id >= %0";
    let _blocks = to.create_topic::<Block>("blocks").unwrap();
    let error = to.create_dynamic_multitopic("labelled", query, &["0"]).unwrap_err().to_string();
    assert!(error.starts_with("invalid query at character 59: the participant has no topic \"labels\""), "{error}");
    let _labels = to.create_topic::<Label>("labels").unwrap();
    let joined = to.create_multitopic::<Labelled>("labelled", query, &["2"]).unwrap();
    // So small that the join has to wait for the application.
    let limits = ResourceLimits { max_samples: Some(2), ..Default::default() };
    let qos = ReaderQos::default().reliability(Reliability::Reliable).history(History::KeepAll).resource_limits(limits);
    let reader = to.create_reader_with(&joined, qos).unwrap();

    let offered = WriterQos::default().history(History::KeepAll).autodispose_unregistered_instances(false);
    let blocks = from.create_writer_with(&from.create_topic("blocks").unwrap(), offered.clone()).unwrap();
    let labels = from.create_writer_with(&from.create_topic("labels").unwrap(), offered).unwrap();
    blocks.wait_for_readers(1, PATIENCE).and(labels.wait_for_readers(1, PATIENCE)).unwrap();
    reader.wait_for_writers(1, PATIENCE).unwrap();
    assert_eq!(reader.matched_writers(), [blocks.guid(), labels.guid()]);
    let next = || {
        let sample = reader.recv(PATIENCE).unwrap();
        (sample.info().change, sample.key().id, sample.key().bytes.len())
    };
    for number in 1..=2 {
        labels.write(&Label { number, text: "one".into() }).unwrap();
        blocks.write(&block(number, 1)).unwrap();
    }
    assert_eq!(
        reader.recv(PATIENCE).unwrap().into_data(),
        Some(Labelled { id: 2, text: "one".into(), bytes: vec![2] })
    );
    for size in 0..20 {
        blocks.write(&block(2, size)).unwrap();
        blocks.wait_for_acknowledgments(PATIENCE).unwrap();
    }
    (0..20).for_each(|size| assert_eq!(next(), (Change::Written, 2, size)));

    assert!(joined.set_parameters(&["many"]).is_err());
    joined.set_parameters(&["1"]).unwrap();
    assert_eq!(next(), (Change::Written, 1, 1));
    blocks.dispose(&block(2, 0)).unwrap();
    assert_eq!(next(), (Change::Disposed, 2, 0));
    drop(labels);
    assert_eq!(next(), (Change::NoWriters, 1, 0));
    drop(reader);
    // The listeners' thread holds the topics' readers until the join that it is in has ended.
    let deadline = Instant::now() + PATIENCE;
    while !to.own_endpoints().is_empty() {
        assert!(Instant::now() < deadline, "the topics' readers are still there");
        thread::yield_now();
    }
}
