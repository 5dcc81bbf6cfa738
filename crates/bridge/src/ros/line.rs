//! A service's client in DDS: the writer of its requests and the reader of its responses.

use std::hash::{BuildHasher, RandomState};

use trunkline_dds::qos::{DataRepresentation, GroupQos, History, ReaderQos, TopicQos, WriterQos};
use trunkline_dds::types::{Codec, Encoding};
use trunkline_dds::{
    DataReader, DataWriter, Dynamic, EndpointData, Entity, Participant, SampleIdentity, SampleInfo, Selection,
    SequenceNumber, WriteOptions,
};

use super::calls::Failure;
use super::server::{Dialect, Server, Shape};
use crate::limits::{BATCH_MAX, ROS_CALLS_SENT_MAX};
use crate::turn::Turn;

/// The encapsulation header, whose second byte is odd for little-endian.
const HEADER_BYTES: usize = 4;
/// A multiple of every alignment, so that what follows a prefix is laid out as without one.
const PREFIX_BYTES: usize = 16;

pub(super) struct Line {
    dialect: Dialect,
    writer: DataWriter<Dynamic>,
    reader: DataReader<Dynamic>,
    request: Codec,
    response: Codec,
    /// What a prefix names it by, and the number of its last call.
    id: u64,
    last_number: i64,
}

impl Line {
    pub fn open(own: &Participant, server: &Server, shapes: [Shape; 2]) -> Result<Self, Failure> {
        Self::try_open(own, server, shapes)
            .map_err(|error| Failure::new("not_sent", format!("cannot make the service's client: {error}")))
    }

    fn try_open(own: &Participant, server: &Server, [request, response]: [Shape; 2]) -> trunkline_dds::Result<Self> {
        let topic = |of: &EndpointData, shape: &Shape| {
            own.create_dynamic_topic_with(&of.topic_name, &of.type_name, &shape.on_wire, TopicQos::default())
        };
        let group = |of: &EndpointData| GroupQos::default().partitions(of.qos.partitions.clone());
        let id = RandomState::new().hash_one(own.guid());
        // By this, rmw_cyclonedds holds a response back until it knows the reader that is to get it.
        let user_data = format!("clientid={id:x};").into_bytes();
        let qos = ReaderQos::default()
            .reliability(server.responses.qos.reliability)
            .history(History::KeepAll)
            .user_data(user_data.clone());
        let subscriber = own.create_subscriber_with(group(&server.responses))?;
        let reader = subscriber.create_reader_with(&topic(&server.responses, &response)?, qos)?;
        // It never waits for a dead server, and yet keeps every request that is under way.
        let qos = WriterQos::default()
            .history(History::KeepLast(4 * ROS_CALLS_SENT_MAX as u32))
            .durability(server.requests.qos.durability)
            .data_representation(vec![DataRepresentation::Xcdr1])
            .autodispose_unregistered_instances(false)
            .user_data(user_data);
        let publisher = own.create_publisher_with(group(&server.requests))?;
        let writer = publisher.create_writer_with(&topic(&server.requests, &request)?, qos)?;
        let (request, response) = (Codec::new(request.own)?, Codec::new(response.own)?);
        Ok(Self { dialect: server.dialect, writer, reader, request, response, id, last_number: 0 })
    }

    /// Whether each side knows both endpoints of the other. Before that, a request or its response could be lost.
    pub fn is_matched_with(&self, server: &Server, own: &Participant) -> bool {
        self.writer.matched_readers().contains(&server.requests.guid)
            && self.reader.matched_writers().contains(&server.responses.guid)
            && own.is_known_to(server.requests.participant())
    }

    /// Returns the number that the response will bear.
    pub fn send(&mut self, json: &str) -> Result<i64, String> {
        let (mut payload, mut options) = (Vec::new(), WriteOptions::default().without_waiting());
        self.request.from_json(json, Encoding::Xcdr1, &mut payload).map_err(|error| error.to_string())?;
        self.last_number += 1;
        match self.dialect {
            Dialect::Prefix => {
                let prefix = [self.id.to_le_bytes(), self.last_number.to_le_bytes()];
                payload.splice(HEADER_BYTES..HEADER_BYTES, prefix.into_iter().flatten());
            }
            // rmw_fastrtps takes this for the reader that is to get the response, and ignores the number.
            Dialect::Related => {
                let sequence = SequenceNumber(self.last_number);
                options = options.related(SampleIdentity { writer: self.reader.guid(), sequence });
            }
        }
        let written = self.writer.write_payload(&payload, options).map_err(|error| error.to_string())?;
        self.writer.flush();
        Ok(if self.dialect == Dialect::Prefix { self.last_number } else { written.sequence.0 })
    }

    /// Those to its own calls, as JSON. Every client of a service receives the responses to all.
    pub fn take_responses(&self, turn: &Turn<'_>) -> Vec<(i64, Result<String, Failure>)> {
        let selection = Selection::all().max_samples(BATCH_MAX);
        let Some(Ok(loan)) = turn.poll(self.reader.recv_loaned_async(&selection)) else { return Vec::new() };
        turn.waker.wake_by_ref();
        let written = loan.iter().filter(|sample| sample.info().valid_data());
        let own = written.filter_map(|sample| self.unwrap(sample.info(), sample.payload()));
        own.map(|(number, payload)| (number, self.json_of(&payload))).collect()
    }

    /// The call's number and the response without a prefix, unless it is for another client.
    fn unwrap(&self, info: &SampleInfo, payload: &[u8]) -> Option<(i64, Vec<u8>)> {
        if self.dialect == Dialect::Related {
            let related =
                info.related().filter(|one| [self.reader.guid(), self.writer.guid()].contains(&one.writer))?;
            return Some((related.sequence.0, payload.to_vec()));
        }
        let (header, rest) = payload.split_first_chunk::<HEADER_BYTES>()?;
        let (prefix, rest) = rest.split_first_chunk::<PREFIX_BYTES>()?;
        let read = if header[1] & 1 == 1 { u64::from_le_bytes } else { u64::from_be_bytes };
        let (id, number) = (read(*prefix.first_chunk()?), read(*prefix.last_chunk()?));
        (id == self.id).then(|| (number.cast_signed(), [&header[..], rest].concat()))
    }

    fn json_of(&self, payload: &[u8]) -> Result<String, Failure> {
        let mut json = Vec::new();
        let fault = |error| Failure::new("unknown_type", format!("the response does not fit its type: {error}"));
        self.response.to_json(payload, &mut json).map_err(fault)?;
        Ok(String::from_utf8_lossy(&json).into_owned())
    }
}
