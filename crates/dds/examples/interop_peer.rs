//! A participant with a derived type, which the interoperability tests command.
//! `tests/python/support/dds.py` describes its input and output.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trunkline_dds::qos::{
    Durability, GroupQos, History, LivelinessKind, Ownership, ReaderQos, Reliability, TopicQos, WriterQos,
};
use trunkline_dds::{Change, DataReader, DataWriter, DdsType, Participant};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PATIENCE: Duration = Duration::from_secs(40);

#[derive(DdsType, Serialize, Deserialize)]
#[dds(name = "interop::Reading")]
struct Reading {
    #[dds(key)]
    sensor: i32,
    value: i32,
    text: String,
}

enum Endpoint {
    Writer(DataWriter<Reading>),
    Reader(DataReader<Reading>),
}

fn topic_qos(wanted: &Value) -> TopicQos {
    let period = |name: &str| wanted[name].as_u64().map_or(trunkline_dds::INFINITE, Duration::from_millis);
    let mut qos = TopicQos::default()
        .reliability(Some(if wanted["reliable"] == false { Reliability::BestEffort } else { Reliability::Reliable }))
        .durability(match &wanted["durable"] {
            Value::Bool(true) => Durability::TransientLocal,
            kind if kind == "persistent" => Durability::Persistent,
            _ => Durability::Volatile,
        })
        .history(wanted["depth"].as_u64().map_or(History::KeepAll, |depth| History::KeepLast(depth as u32)))
        .ownership(if wanted["strength"].is_null() { Ownership::Shared } else { Ownership::Exclusive })
        .deadline(period("deadline_ms"));
    qos.liveliness.lease = period("lease_ms");
    qos.liveliness.kind = match wanted["liveliness"].as_str() {
        Some("topic") => LivelinessKind::ManualByTopic,
        Some("participant") => LivelinessKind::ManualByParticipant,
        _ => LivelinessKind::Automatic,
    };
    qos
}

impl Endpoint {
    fn new(participant: &Participant, command: &Value) -> Result<Self> {
        let (wanted, shared) = (&command["qos"], topic_qos(&command["qos"]));
        let topic = participant.create_topic::<Reading>(command["topic"].as_str().ok_or("no topic")?)?;
        let group = GroupQos::default().partitions(Option::deserialize(&wanted["partitions"])?.unwrap_or_default());
        if command["do"] == "writer" {
            let qos = WriterQos::default()
                .with_topic(&shared)
                .max_blocking_time(PATIENCE)
                .autodispose_unregistered_instances(false)
                .ownership_strength(Option::deserialize(&wanted["strength"])?.unwrap_or_default());
            return Ok(Self::Writer(participant.create_publisher_with(group)?.create_writer_with(&topic, qos)?));
        }
        let (subscriber, qos) = (participant.create_subscriber_with(group)?, ReaderQos::default().with_topic(&shared));
        Ok(Self::Reader(match wanted["filter"].as_str() {
            Some(filter) => subscriber.create_reader_with(&topic.filtered("filtered", filter, &[])?, qos)?,
            None => subscriber.create_reader_with(&topic, qos)?,
        }))
    }

    fn obey(&self, command: &Value) -> Result<()> {
        let Self::Writer(writer) = self else { return Err("a reader takes no commands".into()) };
        let values: Option<Vec<Reading>> = Option::deserialize(&command["values"])?;
        writer.wait_for_readers(command["readers"].as_u64().unwrap_or_default() as usize, PATIENCE)?;
        for value in values.iter().flatten() {
            match command["do"].as_str() {
                Some("dispose") => writer.dispose(value)?,
                Some("unregister") => writer.unregister(value)?,
                _ => writer.write(value)?,
            }
        }
        if command["do"] == "acknowledged" {
            writer.wait_for_acknowledgments(PATIENCE)?;
        }
        Ok(())
    }

    /// Prints its samples, and returns its status.
    fn report(&self, id: u64) -> Result<Value> {
        let reader = match self {
            Self::Writer(writer) => return Ok(json!({ "matched": writer.publication_matched_status().current })),
            Self::Reader(reader) => reader,
        };
        for sample in reader.take()? {
            let change = match sample.info().change {
                Change::Written => "written",
                Change::Disposed => "disposed",
                Change::NoWriters => "no_writers",
            };
            println!(
                "{}",
                json!({ "id": id, "change": change, "instance": sample.key().sensor, "value": sample.data() })
            );
        }
        let liveliness = reader.liveliness_changed_status();
        Ok(json!({
            "matched": reader.subscription_matched_status().current,
            "alive": liveliness.alive,
            "not_alive": liveliness.not_alive,
            "deadlines_missed": reader.requested_deadline_missed_status().count.total,
        }))
    }
}

fn main() -> Result<()> {
    let numbers = std::env::args().skip(1).map(|text| text.parse()).collect::<std::result::Result<Vec<u32>, _>>()?;
    let [domain, lease_ms] = numbers[..] else { return Err("usage: interop_peer DOMAIN LEASE_MS".into()) };
    let participant = Participant::builder(domain).lease(Duration::from_millis(lease_ms.into())).build()?;
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || std::io::stdin().lines().try_for_each(|line| sender.send(line)));
    let mut endpoints = BTreeMap::<u64, (Endpoint, Value)>::new();
    loop {
        for (&id, (endpoint, status)) in &mut endpoints {
            if std::mem::replace(status, endpoint.report(id)?) != *status {
                println!("{}", json!({ "id": id, "status": status }));
            }
        }
        let command: Value = match lines.recv_timeout(Duration::from_millis(10)) {
            Ok(line) => serde_json::from_str(&line?)?,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
        let id = command["id"].as_u64().ok_or("no id")?;
        match command["do"].as_str() {
            Some("writer" | "reader") => {
                _ = endpoints.insert(id, (Endpoint::new(&participant, &command)?, Value::Null))
            }
            Some("close") => _ = endpoints.remove(&id),
            _ => endpoints.get(&id).ok_or("no such endpoint")?.0.obey(&command)?,
        }
        println!("{}", json!({ "done": command["do"] }));
    }
}
