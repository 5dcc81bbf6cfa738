//! What the service writes to the broker's notes. `docs/records.md` describes the layout.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use trunkline_broker::Note;
use trunkline_dds::idl::{Loader, to_idl};
use trunkline_dds::qos::*;
use trunkline_dds::types::DynamicType;
use trunkline_dds::{EntityId, Guid, GuidPrefix, INFINITE, SampleIdentity, SequenceNumber};
use trunkline_message::{DecodeError, Reader, Writer};

use super::shelf::Kept;
use super::source::{Place, Presence, Source};

const FORMAT_VERSION: u8 = 1;
const FIELD: &str = "a note of the durability service";
/// In the order of their keys, so that a sample is read after its source.
const READER: u8 = b'a';
const SOURCE: u8 = b'b';
const SAMPLE: u8 = b'c';

/// Notes that are yet to be written, in order.
pub struct Changes {
    prefix: Vec<u8>,
    pub notes: VecDeque<Note>,
}

impl Changes {
    pub fn new(domain: u32) -> Self {
        Self { prefix: format!("dds/{domain}/").into_bytes(), notes: VecDeque::new() }
    }

    pub fn prefix(&self) -> &[u8] {
        &self.prefix
    }

    fn put(&mut self, kind: u8, name: &[u8], fill: impl FnOnce(&mut Vec<u8>)) {
        let mut value = vec![FORMAT_VERSION];
        fill(&mut value);
        self.notes.push_back(([&self.prefix, &[kind][..], name].concat(), Some(value)));
    }

    fn delete(&mut self, kind: u8, name: &[u8]) {
        self.notes.push_back(([&self.prefix, &[kind][..], name].concat(), None));
    }

    pub fn put_reader(&mut self, reader: Guid) {
        self.put(READER, &bytes_of(reader), |_| {});
    }

    pub fn delete_reader(&mut self, reader: Guid) {
        self.delete(READER, &bytes_of(reader));
    }

    pub fn put_source(&mut self, place: &Place, since: SystemTime, source: &Source) {
        self.put(SOURCE, &source.number.to_be_bytes(), |out| {
            out.put_text(&place.topic);
            out.put_text(&place.type_name);
            out.put_list(&place.partitions, |out, name| out.put_text(name));
            put_time(out, since);
            out.extend(bytes_of(source.guid));
            out.push(source.serves_itself.into());
            put_qos(out, &source.qos);
            out.put_text(source.ty.name());
            out.put_text(&to_idl(&source.ty));
        });
    }

    pub fn delete_source(&mut self, number: u64) {
        self.delete(SOURCE, &number.to_be_bytes());
    }

    pub fn put_sample(&mut self, source: u64, kept: &Kept) {
        self.put(SAMPLE, &kept.number.to_be_bytes(), |out| {
            out.put_varint(source);
            out.put_signed_varint(kept.origin.sequence.0);
            put_time(out, kept.source_timestamp);
            put_time(out, kept.written_at);
            out.put_sized(&kept.key);
            out.put_optional(kept.payload.as_deref(), Writer::put_sized);
        });
    }

    pub fn delete_sample(&mut self, number: u64) {
        self.delete(SAMPLE, &number.to_be_bytes());
    }
}

/// All that the notes hold, oldest first.
#[derive(Default)]
pub struct Stored {
    pub readers: Vec<Guid>,
    pub sources: HashMap<u64, (Place, SystemTime, Source)>,
    /// Each with its source's number.
    pub samples: Vec<(u64, Kept)>,
    types: HashMap<(String, String), DynamicType>,
}

impl Stored {
    pub fn read(prefix: &[u8], notes: Vec<(Vec<u8>, Vec<u8>)>) -> Result<Self, String> {
        let mut stored = Self::default();
        for (key, value) in notes {
            if let Some(version) = value.first().filter(|&&version| version != FORMAT_VERSION) {
                return Err(format!(
                    "they have format {version}, and this program knows {FORMAT_VERSION}; use a newer one"
                ));
            }
            stored
                .add(&mut Reader::new(&key[prefix.len()..]), &mut Reader::new(&value))
                .map_err(|error| error.to_string())?;
        }
        Ok(stored)
    }

    fn add(&mut self, key: &mut Reader<'_>, from: &mut Reader<'_>) -> Result<(), Box<dyn std::error::Error>> {
        from.u8(FIELD)?;
        match key.u8(FIELD)? {
            READER => self.readers.push(guid(key)?),
            SOURCE => {
                let (number, topic, type_name) = (key.u64(FIELD)?, text(from)?, text(from)?);
                let place = Place { topic, type_name, partitions: from.list(FIELD, text)? };
                let (since, guid, serves_itself, mut qos) = (time(from)?, guid(from)?, flag(from)?, qos(from)?);
                qos.partitions.clone_from(&place.partitions);
                let ty = self.type_of((text(from)?, text(from)?))?;
                let presence = Presence::Gone { alive_until: since, noticed_at: None };
                let source = Source { number, guid, qos, ty, serves_itself, presence, last_sequence: 0, kept_count: 0 };
                self.sources.insert(number, (place, since, source));
            }
            SAMPLE => {
                let (number, source) = (key.u64(FIELD)?, from.varint(FIELD)?);
                let writer = self.sources.get(&source).ok_or("a sample has no writer")?.2.guid;
                let origin = SampleIdentity { writer, sequence: SequenceNumber(from.signed_varint(FIELD)?) };
                let (source_timestamp, written_at, key) = (time(from)?, time(from)?, from.sized(FIELD)?.into());
                let payload = from.optional(FIELD, |from| from.sized(FIELD).map(Box::from))?;
                self.samples.push((source, Kept { number, origin, source_timestamp, written_at, key, payload }));
            }
            _ => return Err("one is of an unknown kind".into()),
        }
        Ok(())
    }

    fn type_of(&mut self, name_and_idl: (String, String)) -> Result<DynamicType, String> {
        if let Some(ty) = self.types.get(&name_and_idl) {
            return Ok(ty.clone());
        }
        let ty = parse_type(&name_and_idl.0, &name_and_idl.1)?;
        self.types.insert(name_and_idl, ty.clone());
        Ok(ty)
    }
}

fn parse_type(name: &str, idl: &str) -> Result<DynamicType, String> {
    let file = Loader::new().parse("the stored type", idl).map_err(|error| error.to_string())?;
    file.find(name).ok_or_else(|| format!("the IDL of {name} does not declare it"))
}

/// Whether a type could be read back. One that could not must stay out of the log.
pub fn check_storable(ty: &DynamicType) -> Result<(), String> {
    parse_type(ty.name(), &to_idl(ty)).map(drop)
}

fn bytes_of(guid: Guid) -> Vec<u8> {
    [&guid.prefix.0[..], &guid.entity.0].concat()
}

fn guid(from: &mut Reader<'_>) -> Result<Guid, DecodeError> {
    Ok(Guid { prefix: GuidPrefix(from.array(FIELD)?), entity: EntityId(from.array(FIELD)?) })
}

fn text(from: &mut Reader<'_>) -> Result<String, DecodeError> {
    from.text(FIELD).map(str::to_owned)
}

fn flag(from: &mut Reader<'_>) -> Result<bool, DecodeError> {
    Ok(from.u8(FIELD)? != 0)
}

fn kind<T: Copy>(from: &mut Reader<'_>, kinds: &[T]) -> Result<T, DecodeError> {
    kinds
        .get(usize::from(from.u8(FIELD)?))
        .copied()
        .ok_or(DecodeError::Invalid { field: FIELD, reason: "a kind is unknown" })
}

fn put_duration(out: &mut Vec<u8>, duration: Duration) {
    out.put_optional(u64::try_from(duration.as_nanos()).ok().filter(|_| duration != INFINITE), Writer::put_varint);
}

fn duration(from: &mut Reader<'_>) -> Result<Duration, DecodeError> {
    Ok(from.optional(FIELD, |from| from.varint(FIELD))?.map_or(INFINITE, Duration::from_nanos))
}

fn put_time(out: &mut Vec<u8>, time: SystemTime) {
    out.put_varint(time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64));
}

fn time(from: &mut Reader<'_>) -> Result<SystemTime, DecodeError> {
    Ok(UNIX_EPOCH + Duration::from_nanos(from.varint(FIELD)?))
}

fn put_qos(out: &mut Vec<u8>, qos: &EndpointQos) {
    let Presentation { access_scope, coherent_access, ordered_access } = qos.presentation;
    let uses_xcdr2 = qos.data_representation.first() == Some(&DataRepresentation::Xcdr2);
    out.extend([qos.reliability as u8, qos.ownership as u8, qos.destination_order as u8, qos.liveliness.kind as u8]);
    out.extend([access_scope as u8, coherent_access.into(), ordered_access.into(), uses_xcdr2.into()]);
    let DurabilityService { cleanup_delay, history, resource_limits: limits } = qos.durability_service;
    for period in [qos.deadline, qos.latency_budget, qos.liveliness.lease, qos.lifespan, cleanup_delay] {
        put_duration(out, period);
    }
    let depth = if let History::KeepLast(depth) = history { Some(depth) } else { None };
    for bound in [depth, limits.max_samples, limits.max_instances, limits.max_samples_per_instance] {
        out.put_optional(bound.map(u64::from), Writer::put_varint);
    }
}

fn qos(from: &mut Reader<'_>) -> Result<EndpointQos, DecodeError> {
    use DestinationOrder::*;
    use LivelinessKind::*;
    let mut qos = EndpointQos::default();
    qos.durability = Durability::Persistent;
    qos.reliability = kind(from, &[Reliability::BestEffort, Reliability::Reliable])?;
    qos.ownership = kind(from, &[Ownership::Shared, Ownership::Exclusive])?;
    qos.destination_order = kind(from, &[ByReceptionTimestamp, BySourceTimestamp])?;
    qos.liveliness.kind = kind(from, &[Automatic, ManualByParticipant, ManualByTopic])?;
    let access_scope = kind(from, &[AccessScope::Instance, AccessScope::Topic, AccessScope::Group])?;
    qos.presentation = Presentation { access_scope, coherent_access: flag(from)?, ordered_access: flag(from)? };
    qos.data_representation = vec![kind(from, &[DataRepresentation::Xcdr1, DataRepresentation::Xcdr2])?];
    (qos.deadline, qos.latency_budget, qos.liveliness.lease) = (duration(from)?, duration(from)?, duration(from)?);
    (qos.lifespan, qos.durability_service.cleanup_delay) = (duration(from)?, duration(from)?);
    let mut bound = || from.optional(FIELD, |from| from.varint_as::<u32>(FIELD));
    qos.durability_service.history = bound()?.map_or(History::KeepAll, History::KeepLast);
    qos.durability_service.resource_limits =
        ResourceLimits { max_samples: bound()?, max_instances: bound()?, max_samples_per_instance: bound()? };
    Ok(qos)
}
