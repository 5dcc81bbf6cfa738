//! Does what `ddsperf` does, with its type, policies, arguments and figures, so that one script can run both.
//!
//! `sub` counts samples and answers pings. `-D SECONDS pub size BYTES` writes as fast as it can, and
//! `-D SECONDS ping size BYTES` sends each ping when the last has come back. Samples are taken in listeners, and decoded.
//! `positions` is the publisher of the bridge's benchmark.

mod positions;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use anyhow::{Context, Result, bail};
use trunkline_dds::qos::{History, ReaderQos, Reliability, ResourceLimits, TopicQos, WriterQos};
use trunkline_dds::{DataReader, DataWriter, DdsType, Entity, Participant, Selection, Topic};

const PATIENCE: Duration = Duration::from_secs(10);
const SECOND: Duration = Duration::from_secs(1);
/// What a sample takes without its baggage.
const FIXED_BYTES: usize = 12;

#[derive(DdsType, Default)]
struct KeyedSeq {
    seq: u32,
    #[dds(key)]
    keyval: u32,
    baggage: Vec<u8>,
}

struct Topics {
    participant: Participant,
    data: Topic<KeyedSeq>,
    ping: Topic<KeyedSeq>,
    pong: Topic<KeyedSeq>,
}

fn main() -> Result<()> {
    let participant = Participant::new(0)?;
    if env::args().nth(1).is_some_and(|mode| mode == "positions") {
        return positions::publish(&participant);
    }
    let reliable = TopicQos::default().reliability(Some(Reliability::Reliable));
    let limits = ResourceLimits { max_samples: Some(10_000), ..Default::default() };
    let topics = Topics {
        data: participant
            .create_topic_with("data", reliable.clone().history(History::KeepAll).resource_limits(limits))?,
        ping: participant.create_topic_with("ping", reliable.clone())?,
        pong: participant.create_topic_with("pong", reliable)?,
        participant,
    };
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["sub"] => subscribe(&topics),
        ["-D", seconds, mode @ ("pub" | "ping"), "size", bytes] => {
            let baggage = vec![0xee; bytes.parse::<usize>().context("the size")?.saturating_sub(FIXED_BYTES)];
            let end = Instant::now() + Duration::from_secs_f64(seconds.parse().context("the duration")?);
            (if mode == "pub" { publish } else { ping })(&topics, KeyedSeq { baggage, ..Default::default() }, end)
        }
        _ => bail!("usage: trunkline-dds-perf sub | positions | -D SECONDS pub|ping size BYTES"),
    }
}

/// Calls `handle` with each value as it arrives. A failure ends the program.
fn listen(
    topics: &Topics,
    topic: &Topic<KeyedSeq>,
    mut handle: impl FnMut(&KeyedSeq) -> Result<()> + Send + 'static,
) -> Result<DataReader<KeyedSeq>> {
    let reader = topics.participant.create_reader_with(topic, ReaderQos::default().with_topic(&topic.qos()))?;
    let mut value = KeyedSeq::default();
    let mut drain = move |reader: &DataReader<KeyedSeq>| -> Result<()> {
        for sample in reader.take_loaned(&Selection::all())?.iter().filter(|sample| sample.info().valid_data()) {
            sample.decode_into(&mut value)?;
            handle(&value)?;
        }
        Ok(())
    };
    reader.on_data(move |reader| {
        if let Err(error) = drain(reader) {
            eprintln!("error: {error}");
            process::exit(1);
        }
    })?;
    Ok(reader)
}

fn writer(topics: &Topics, topic: &Topic<KeyedSeq>) -> Result<DataWriter<KeyedSeq>> {
    let qos = WriterQos::default().with_topic(&topic.qos()).max_blocking_time(PATIENCE);
    Ok(topics.participant.create_writer_with(topic, qos)?)
}

fn subscribe(topics: &Topics) -> Result<()> {
    let pong = writer(topics, &topics.pong)?;
    let _pings = listen(topics, &topics.ping, move |ping| Ok(pong.write(ping)?))?;
    let totals = Arc::new([AtomicU64::new(0), AtomicU64::new(0)]);
    let (counted, mut count, mut bytes, mut expected) = (totals.clone(), 0, 0, 0);
    let _data = listen(topics, &topics.data, move |sample| {
        // Each publisher counts from 0.
        if sample.seq != expected && sample.seq != 0 {
            bail!("sample {} came in place of {expected}", sample.seq);
        }
        (expected, count) = (sample.seq.wrapping_add(1), count + 1);
        bytes += (FIXED_BYTES + sample.baggage.len()) as u64;
        counted[0].store(count, Ordering::Relaxed);
        counted[1].store(bytes, Ordering::Relaxed);
        Ok(())
    })?;
    loop {
        let read = || totals.each_ref().map(|total| total.load(Ordering::Relaxed));
        let (start, before) = (Instant::now(), read());
        thread::sleep(SECOND);
        let [samples, bytes] =
            [0, 1].map(|index| (read()[index] - before[index]) as f64 / start.elapsed().as_secs_f64());
        if samples > 0.0 {
            println!("rate {:.2} kS/s {:.2} Mb/s (in order)", samples / 1e3, bytes * 8.0 / 1e6);
        }
    }
}

fn publish(topics: &Topics, mut sample: KeyedSeq, end: Instant) -> Result<()> {
    let writer = writer(topics, &topics.data)?;
    writer.wait_for_readers(1, PATIENCE).context("no subscriber")?;
    while Instant::now() < end {
        for _ in 0..64 {
            writer.write(&sample)?;
            sample.seq = sample.seq.wrapping_add(1);
        }
    }
    Ok(writer.wait_for_acknowledgments(PATIENCE)?)
}

/// Reports half of each round trip, as `ddsperf` does.
fn ping(topics: &Topics, sample: KeyedSeq, end: Instant) -> Result<()> {
    let writer = writer(topics, &topics.ping)?;
    let timing = Arc::new(Mutex::new((Instant::now(), Vec::with_capacity(1 << 20))));
    let (timed, next) = (timing.clone(), writer.clone());
    let pongs = listen(topics, &topics.pong, move |pong| {
        let (sent_at, trips) = &mut *timed.lock().expect("no thread panics");
        trips.push(sent_at.elapsed() / 2);
        *sent_at = Instant::now();
        Ok(next.write(pong)?)
    })?;
    writer.wait_for_readers(1, PATIENCE).and_then(|()| pongs.wait_for_writers(1, PATIENCE)).context("no subscriber")?;
    writer.write(&sample)?;
    while Instant::now() + SECOND < end {
        thread::sleep(SECOND);
        let spare = Vec::with_capacity(1 << 20);
        let mut trips = std::mem::replace(&mut timing.lock().expect("no thread panics").1, spare);
        trips.sort_unstable();
        let at = |percent: usize| trips.get(trips.len() * percent / 100).map(|trip| trip.as_secs_f64() * 1e6);
        let (p50, p99) = at(50).zip(at(99)).context("no ping came back for a second")?;
        println!("50% {p50:.3}us 99% {p99:.3}us cnt {}", trips.len());
    }
    pongs.clear_listener();
    Ok(())
}
