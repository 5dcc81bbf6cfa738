//! Writes samples to an MCAP file, in the order of their arrival.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mcap::McapResult;
use mcap::records::MessageHeader;
use trunkline_dds::qos::overlay::{Overlay, Policies};
use trunkline_dds::qos::{DataRepresentation, EndpointQos};
use trunkline_dds::{Change, Dynamic, EndpointData, Guid, LoanedSample, SampleInfo};
use trunkline_types::Codec;

use super::channel::{self, MESSAGE_ENCODING, SCHEMA_ENCODING};
use super::{nanoseconds, ros, ros_schema};
use crate::dds::domain::Domain;
use crate::dds::taps::{Tap, Taps};

/// A sample is in the file so long after it arrived, and from then on survives the process.
const FLUSH_PERIOD: Duration = Duration::from_millis(200);

pub struct Arrived {
    codec: Codec,
    info: SampleInfo,
    payload: Vec<u8>,
}

impl Arrived {
    pub fn new(codec: &Codec, sample: &LoanedSample<'_, Dynamic>) -> Self {
        Self { codec: codec.clone(), info: sample.info().clone(), payload: sample.payload().into() }
    }
}

#[derive(Default)]
struct Source {
    qos: Option<EndpointQos>,
    /// For each kind of change.
    channels: [Option<u16>; 3],
    last_log_time: u64,
}

pub struct Recorder<'a> {
    domain: &'a Domain,
    file: &'a File,
    out: mcap::Writer<BufWriter<&'a File>>,
    writers: HashMap<Guid, Source>,
    /// They wait until every topic has been looked at.
    pending: Vec<(MessageHeader, Arrived)>,
    samples: u64,
    samples_max: u64,
    unflushed_since: Option<Instant>,
    outcome: McapResult<()>,
}

impl<'a> Recorder<'a> {
    pub fn new(domain: &'a Domain, file: &'a File, count: Option<u64>, is_bag: bool) -> McapResult<Self> {
        // Without seeking a chunk is written only when it is whole, so a cut can spoil no other.
        let options = mcap::WriteOptions::new().disable_seeking(true).compression_threads(0).compression_level(1);
        let options = options.profile(if is_bag { "ros2" } else { "" });
        let mut out = options.library(concat!("trunkline ", env!("CARGO_PKG_VERSION"))).create(BufWriter::new(file))?;
        out.flush()?;
        let (writers, pending, samples, unflushed_since) = Default::default();
        let samples_max = count.unwrap_or(u64::MAX);
        Ok(Self { domain, file, out, writers, pending, samples, samples_max, unflushed_since, outcome: Ok(()) })
    }

    /// Those with values.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    pub fn is_over(&self) -> bool {
        self.outcome.is_err() || self.samples >= self.samples_max
    }

    /// It is new, or has changed.
    pub fn note_writer(&mut self, writer: &EndpointData) {
        let source = self.writers.entry(writer.guid).or_default();
        (source.qos, source.channels) = (Some(writer.qos.clone()), [None; 3]);
    }

    pub fn keep_writers(&mut self, is_needed: impl Fn(Guid) -> bool) {
        self.writers.retain(|&writer, _| is_needed(writer));
    }

    pub fn add(&mut self, taps: &Taps<'_>, sample: Arrived) {
        let (ty, info) = (sample.codec.ty(), &sample.info);
        let has_type = |tap: &&Tap| Arc::ptr_eq(tap.codec.ty().set(), ty.set()) && tap.codec.ty().root() == ty.root();
        let suitable = taps.suitable.get(&info.writer).map(|&index| &taps.all[index]);
        let Some(tap) = suitable.into_iter().chain(&taps.all).find(has_type).filter(|_| !self.is_over()) else {
            return;
        };
        let channel_id = match self.channel(tap, info) {
            Ok(Some(id)) => id,
            Ok(None) => return,
            Err(error) => return self.outcome = Err(error),
        };
        // A writer's samples may come by several readers, and sorting must not put them out of order.
        let source = self.writers.entry(info.writer).or_default();
        source.last_log_time = source.last_log_time.max(nanoseconds(info.reception_timestamp));
        let (log_time, publish_time) = (source.last_log_time, nanoseconds(info.source_timestamp));
        self.pending
            .push((MessageHeader { channel_id, sequence: info.sequence.0 as u32, log_time, publish_time }, sample));
    }

    /// `None` for the end of a ROS topic's instance, which ROS does not know.
    fn channel(&mut self, tap: &Tap, info: &SampleInfo) -> McapResult<Option<u16>> {
        let (((_, reader), type_name, idl), source) = (&tap.kind, self.writers.entry(info.writer).or_default());
        if let Some(id) = source.channels[info.change as usize] {
            return Ok(Some(id));
        }
        let qos = source.qos.get_or_insert_with(|| {
            // A writer that came and went unseen offered at least what the reader requests.
            let requested = || Overlay { latency_budget: None, ..reader.stated() }.over(EndpointQos::default());
            self.domain.participant.endpoint(info.writer).map_or_else(requested, |endpoint| endpoint.qos)
        });
        // A writer uses its first representation, which is XCDR1 if it names none.
        let first = qos.data_representation.first().copied().unwrap_or(DataRepresentation::Xcdr1);
        let policies = Overlay { data_representation: Some(vec![first]), ..qos.stated() };
        let (topic, ty) = (tap.reader.topic_name(), tap.codec.ty());
        let (mut name, mut metadata) = channel::describe(topic, type_name, &policies, info.change);
        let ros_name = topic.strip_prefix("rt/").filter(|_| first == DataRepresentation::Xcdr1);
        let schema = match ros_name.and_then(|name| Some((name, ros_schema::of(ty)?))) {
            Some(_) if info.change != Change::Written => return Ok(None),
            Some((ros_name, (schema_name, text))) => {
                name = format!("/{ros_name}");
                metadata.insert(ros::POLICIES_KEY.into(), ros::offered(qos));
                self.out.add_schema(&schema_name, ros_schema::ENCODING, text.as_bytes())?
            }
            None => self.out.add_schema(ty.name(), SCHEMA_ENCODING, idl.as_bytes())?,
        };
        let id = self.out.add_channel(schema, &name, MESSAGE_ENCODING, &metadata)?;
        Ok(Some(*source.channels[info.change as usize].insert(id)))
    }

    /// Writes what arrived up to `time`.
    pub fn write_until(&mut self, time: u64) {
        let mut due = std::mem::take(&mut self.pending);
        due.sort_by_key(|(header, _)| header.log_time);
        self.pending = due.split_off(due.partition_point(|(header, _)| header.log_time <= time));
        for (header, sample) in due {
            if self.is_over() {
                return;
            }
            self.outcome = self.out.write_to_known_channel(&header, &sample.payload);
            self.samples += u64::from(sample.info.valid_data());
            self.unflushed_since.get_or_insert_with(Instant::now);
        }
        if self.outcome.is_ok() && self.unflushed_since.take_if(|since| since.elapsed() >= FLUSH_PERIOD).is_some() {
            self.outcome = self.out.flush();
        }
    }

    /// A file that could be written is closed well even if the recording failed.
    pub fn finish(mut self) -> McapResult<()> {
        let finished = self.out.finish();
        let flushed = self.out.into_inner().flush().and_then(|()| self.file.sync_all());
        self.outcome.and(finished).and(flushed.map_err(Into::into))
    }
}
