//! The topics of a whole federation: its instances, regions, synchronisation points, saves and times.
//! Only its coordinator writes them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use trunkline_dds::{DataWriter, Dynamic, Participant, Result, WriteOptions};
use trunkline_fom::{DimensionId, ObjectClassId};
use trunkline_fomtypes::{FEDERATION_TOPICS, Schema, topic_name};
use trunkline_rti::{Range, Tap, TimeValue};

use super::ports::{Ports, as_float, lasting, withdraw};

/// In the order of [`FEDERATION_TOPICS`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Instance,
    Region,
    SyncPoint,
    Save,
    Time,
}

const KEY_MEMBERS: [&str; 5] = ["instance", "handle", "label", "label", "federate"];

pub struct Notices {
    writers: Vec<DataWriter<Dynamic>>,
    /// Without their keys.
    current: BTreeMap<(Kind, String), Value>,
    unwritten: BTreeSet<(Kind, String)>,
}

impl Notices {
    pub fn new(participant: &Participant, federation: &str, schema: &Schema) -> Result<Self> {
        let publisher = participant.create_publisher()?;
        let writers = FEDERATION_TOPICS.iter().zip(schema.federation_types()).map(|((path, _), ty)| {
            publisher
                .create_writer_with(&participant.create_dynamic_topic(&topic_name(federation, path), &ty)?, lasting())
        });
        let writers = writers.collect::<Result<_>>()?;
        Ok(Self { writers, current: BTreeMap::new(), unwritten: BTreeSet::new() })
    }

    pub fn handle(&mut self, event: &Tap, ports: &Ports) {
        let (kind, key, value) = match event {
            Tap::Registered { class, name, .. } => {
                let class = &ports.model()[ObjectClassId(class.0 - 1)].name.clone();
                (Kind::Instance, name.to_string(), Some(json!({ "hla_class": class })))
            }
            Tap::Deleted { name, .. } => (Kind::Instance, name.to_string(), None),
            Tap::Region { region, federate, ranges } => {
                let value = |ranges| json!({ "federate": &**federate, "filter": filter(ranges, ports.schema()) });
                (Kind::Region, region.0.to_string(), ranges.as_deref().map(value))
            }
            Tap::SyncPoint { label, waiting, synchronized } => {
                let waiting: Vec<&str> = waiting.iter().map(|name| &**name).collect();
                (Kind::SyncPoint, label.clone(), Some(json!({ "achieved": synchronized, "waiting_for": waiting })))
            }
            Tap::Save { label, phase } => (Kind::Save, label.clone(), Some(json!({ "phase": format!("{phase:?}") }))),
            Tap::Time { federate, time } => (Kind::Time, federate.to_string(), time.map(time_value)),
            _ => return,
        };
        match value {
            Some(value) => self.current.insert((kind, key.clone()), value),
            None => self.current.remove(&(kind, key.clone())),
        };
        self.unwritten.insert((kind, key));
        // Of times that come faster than they can be written, the last is enough.
        if kind != Kind::Time {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        for entry in std::mem::take(&mut self.unwritten) {
            let (writer, value) = (&self.writers[entry.0 as usize], self.current.get(&entry));
            let mut sample = value.cloned().unwrap_or_default();
            sample[KEY_MEMBERS[entry.0 as usize]] = entry.1.as_str().into();
            let written = match value {
                Some(_) => writer.write_json(&sample.to_string(), WriteOptions::default()).map(drop),
                None => withdraw(writer, &sample.to_string()),
            };
            if let Err(error) = written {
                tracing::debug!(topic = writer.topic().name(), %error, "HLA: a sample cannot be written");
            }
        }
    }

    pub fn withdraw_all(&mut self) {
        self.unwritten.extend(std::mem::take(&mut self.current).into_keys());
        self.flush();
    }
}

fn time_value(time: TimeValue) -> Value {
    let ticks = if let TimeValue::Integer(ticks) = time { Some(ticks) } else { None };
    json!({ "time": as_float(time).min(f64::MAX), "ticks": ticks })
}

/// The content filter that passes the samples whose regions overlap these ranges.
fn filter(ranges: &[Range], schema: &Schema) -> String {
    let overlaps = |Range { dimension, lower, upper }: &Range| {
        let name = &schema.dimension_names[DimensionId(dimension.0 - 1).index()];
        format!("hla_region.{name}.lower < {upper} AND hla_region.{name}.upper > {lower}")
    };
    ranges.iter().map(overlaps).collect::<Vec<_>>().join(" AND ")
}
