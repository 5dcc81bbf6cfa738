//! The service's readers, by which services also know of each other.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use trunkline_dds::qos::*;
use trunkline_dds::types::DynamicType;
use trunkline_dds::{
    Change, DataReader, Dynamic, Entity, InstanceHandle, Participant, Result, SampleIdentity, Selection, Topic, service,
};

use super::limits::{BACKDATING_MAX, COLLECTED_SAMPLES_MAX};
use super::shelf::Kept;
use super::source::{Place, Source, is_same_type};
use crate::host::wall_ms;
use crate::peers::{BRIDGE_MARK, COPY_MARK};
use crate::turn::Turn;

const CLAIM_MARK: &str = "trunkline-durability;";

/// What a service tells the others of one place, in its readers' user data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Claim {
    /// Since when it has collected without a break. The service that has done so longest serves.
    pub started_ms: u64,
    /// It has nothing of a writer that was gone by then.
    pub since_ms: u64,
}

impl Claim {
    pub fn new(since: SystemTime) -> Self {
        Self { started_ms: wall_ms(SystemTime::now()), since_ms: wall_ms(since) }
    }

    pub fn since(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_millis(self.since_ms)
    }

    pub fn of(reader: &EndpointQos) -> Option<Self> {
        let mut numbers = str::from_utf8(&reader.user_data).ok()?.strip_prefix(CLAIM_MARK)?.split(';').map(str::parse);
        Some(Self { started_ms: numbers.next()?.ok()?, since_ms: numbers.next()?.ok()? })
    }

    fn user_data(self, edition: u64) -> Vec<u8> {
        format!("{CLAIM_MARK}{};{};{edition}", self.started_ms, self.since_ms).into_bytes()
    }
}

/// The policies in which the readers differ. In all others they ask for the least.
#[derive(Clone, Copy, PartialEq)]
pub struct Level(Reliability, Ownership, DestinationOrder);

impl Level {
    pub fn of(qos: &EndpointQos) -> Self {
        Self(qos.reliability, qos.ownership, qos.destination_order)
    }
}

/// A sample that has no number yet.
pub struct Collected {
    pub level: Level,
    pub instance: InstanceHandle,
    pub kept: Kept,
}

pub struct Collector {
    level: Level,
    ty: DynamicType,
    topic: Topic<Dynamic>,
    pub reader: DataReader<Dynamic>,
    edition: u64,
}

impl Collector {
    pub fn new(participant: &Participant, place: &Place, source: &Source, claim: Claim) -> Result<Self> {
        let level @ Level(reliability, ownership, order) = Level::of(&source.qos);
        let topic =
            participant.create_dynamic_topic_with(&place.topic, &place.type_name, &source.ty, TopicQos::default())?;
        // With these marks, no bridge writes for its sake.
        let group = GroupQos::default()
            .partitions(place.partitions.clone())
            .group_data([BRIDGE_MARK, COPY_MARK].concat().into());
        let qos = ReaderQos::default()
            .reliability(reliability)
            .durability(Durability::Transient)
            .ownership(ownership)
            .destination_order(order)
            .history(History::KeepAll)
            .resource_limits(ResourceLimits { max_samples: Some(COLLECTED_SAMPLES_MAX), ..ResourceLimits::default() })
            .ignore_local(true)
            .user_data(claim.user_data(0));
        let reader = participant
            .create_subscriber_with(group.autoenable_created_entities(false))?
            .create_reader_with(&topic, qos)?;
        service::hold_acknowledgements(&reader);
        reader.enable()?;
        Ok(Self { level, ty: source.ty.clone(), topic, reader, edition: 0 })
    }

    pub fn suits(&self, source: &Source) -> bool {
        self.level == Level::of(&source.qos) && is_same_type(&self.ty, &source.ty)
    }

    pub fn has_writers(&self, instance: InstanceHandle) -> bool {
        // All samples are taken, so the reader knows an instance only while a writer has it registered.
        self.reader.key_value(instance).is_ok()
    }

    /// Announces the reader again, which every living peer acknowledges.
    pub fn call_the_roll(&mut self, claim: Claim) {
        self.edition += 1;
        _ = self.reader.set_qos(self.reader.qos().user_data(claim.user_data(self.edition)));
    }

    /// Takes all that has come. Returns what to acknowledge once that is safe.
    pub fn take(&self, turn: &Turn<'_>, out: &mut Vec<Collected>) -> Vec<SampleIdentity> {
        let received = service::unacknowledged(&self.reader);
        let (all, codec, mut key) = (Selection::all().in_arrival_order(), self.topic.codec(), Vec::new());
        let Some(Ok(loan)) = turn.poll(self.reader.recv_loaned_async(&all)) else { return received };
        turn.waker.wake_by_ref();
        for sample in loan.iter().filter(|sample| sample.info().change != Change::NoWriters) {
            let info = sample.info();
            key.clear();
            if codec.is_keyed() && codec.key_of_sample(sample.payload(), &mut key).is_err() {
                continue;
            }
            let is_plausible =
                info.reception_timestamp.duration_since(info.source_timestamp).is_ok_and(|age| age < BACKDATING_MAX);
            let kept = Kept {
                number: 0,
                origin: SampleIdentity { writer: info.writer, sequence: info.sequence },
                source_timestamp: info.source_timestamp,
                written_at: if is_plausible { info.source_timestamp } else { info.reception_timestamp },
                key: Arc::from(&key[..]),
                payload: info.valid_data().then(|| sample.payload().into()),
            };
            out.push(Collected { level: self.level, instance: info.instance, kept });
        }
        received
    }
}
