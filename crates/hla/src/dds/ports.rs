//! A federation's topics of attributes and interactions, each with a writer, and a reader for plain DDS writers.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use trunkline_dds::idl::to_idl;
use trunkline_dds::qos::*;
use trunkline_dds::{
    Action, DataReader, DataWriter, Dynamic, Participant, Publisher, Result, Subscriber, WriteOptions,
};
use trunkline_fedpro::{InteractionClassHandle, ObjectClassHandle};
use trunkline_fom::{AttributeId, DimensionId, InteractionClassId, Model, ObjectClassId, ParameterId};
use trunkline_fomtypes::{Extent, Misfit, Sample, Schema, Subject, TopicType, topic_name};
use trunkline_rti::{Message, Range, TimeValue};

use super::intake::Intake;
use super::limits::{INTERACTIONS_KEPT, TOPICS_MAX, UPDATES_KEPT, WARNING_INTERVAL};

/// What a topic's writer and reader share.
pub struct Channel {
    pub federation: Arc<str>,
    /// The newest, which can have more classes than the one that the topic was made for.
    pub model: Arc<Mutex<Arc<Model>>>,
    schema: Arc<Schema>,
    index: usize,
    /// When it last warned, and how many warnings it has passed over since.
    warned: Mutex<(Option<Instant>, u64)>,
}

impl Channel {
    pub fn ty(&self) -> &TopicType {
        &self.schema.topics[self.index]
    }

    pub fn warn(&self, problem: impl Display) {
        let (now, mut warned) = (Instant::now(), self.warned.lock());
        if warned.0.is_some_and(|last| now < last + WARNING_INTERVAL) {
            warned.1 += 1;
            return;
        }
        let (topic, unlogged) = (topic_name(&self.federation, &self.ty().path), warned.1);
        tracing::warn!(topic, unlogged, "HLA: {}", problem.to_string().escape_debug());
        *warned = (Some(now), 0);
    }
}

struct Port {
    channel: Arc<Channel>,
    writer: DataWriter<Dynamic>,
    _reader: DataReader<Dynamic>,
}

pub struct Ports {
    participant: Participant,
    intake: Arc<Intake>,
    federation: Arc<str>,
    model: Arc<Mutex<Arc<Model>>>,
    schema: Arc<Schema>,
    /// Has group presentation, so that the attributes of one update can be read together.
    attributes: Publisher,
    interactions: Publisher,
    subscriber: Subscriber,
    ports: HashMap<Subject, Port>,
    /// The attributes that this process has written, by instance.
    written: HashMap<Arc<str>, BTreeSet<AttributeId>>,
}

impl Ports {
    pub fn new(
        participant: &Participant,
        federation: &Arc<str>,
        model: &Arc<Model>,
        intake: &Arc<Intake>,
    ) -> Result<Self> {
        let group = Presentation { access_scope: AccessScope::Group, coherent_access: true, ordered_access: true };
        let mut ports = Self {
            participant: participant.clone(),
            intake: intake.clone(),
            federation: federation.clone(),
            model: Arc::new(Mutex::new(model.clone())),
            schema: Arc::new(Schema::new(model)),
            attributes: participant.create_publisher_with(GroupQos::default().presentation(group))?,
            interactions: participant.create_publisher()?,
            subscriber: participant.create_subscriber()?,
            ports: HashMap::new(),
            written: HashMap::new(),
        };
        ports.open_all();
        Ok(ports)
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn model(&self) -> Arc<Model> {
        self.model.lock().clone()
    }

    pub fn remodel(&mut self, model: &Arc<Model>) {
        *self.model.lock() = model.clone();
        self.schema = Arc::new(Schema::new(model));
        self.open_all();
    }

    /// Keeps the endpoints of each topic whose type has not changed.
    fn open_all(&mut self) {
        let (schema, mut before) = (self.schema.clone(), std::mem::take(&mut self.ports));
        if schema.topics.len() > TOPICS_MAX {
            tracing::error!(federation = &*self.federation, "HLA: only the first {TOPICS_MAX} topics are made");
        }
        for (index, ty) in schema.topics.iter().enumerate().take(TOPICS_MAX) {
            let is_same =
                |Port { channel, .. }: &Port| to_idl(&channel.schema.ty(channel.ty())) == to_idl(&schema.ty(ty));
            match before.remove(&ty.subject).filter(is_same).map_or_else(|| self.open(index), Ok) {
                Ok(port) => _ = self.ports.insert(ty.subject, port),
                Err(error) => {
                    tracing::error!(federation = &*self.federation, ty.path, %error, "HLA: a topic cannot be made")
                }
            }
        }
    }

    fn open(&self, index: usize) -> Result<Port> {
        let (federation, model, schema) = (self.federation.clone(), self.model.clone(), self.schema.clone());
        let channel = Arc::new(Channel { federation, model, schema, index, warned: Mutex::default() });
        let ty = channel.ty();
        let topic =
            self.participant.create_dynamic_topic(&topic_name(&self.federation, &ty.path), &self.schema.ty(ty))?;
        let writer = match ty.subject {
            Subject::Attribute(_) => self.attributes.create_writer_with(&topic, lasting())?,
            Subject::Interaction(_) => {
                let qos = WriterQos::default().history(History::KeepLast(INTERACTIONS_KEPT));
                self.interactions.create_writer_with(&topic, qos)?
            }
        };
        let qos = ReaderQos::default().reliability(Reliability::Reliable).history(History::KeepAll).ignore_local(true);
        let reader = self.subscriber.create_reader_with(&topic, qos)?;
        self.intake.listen(&reader, topic.codec().clone(), channel.clone())?;
        Ok(Port { channel, writer, _reader: reader })
    }

    pub fn update(
        &mut self,
        class: ObjectClassHandle,
        name: &Arc<str>,
        federate: &str,
        parts: &[Arc<Message>],
    ) -> Result<()> {
        let model = self.model();
        let _set = self.attributes.begin_coherent_changes()?;
        let written = self.written.entry(name.clone()).or_default();
        for part in parts {
            let sample = Sample {
                instance: Cow::Borrowed(name),
                ..sample(&model[ObjectClassId(class.0 - 1)].name, federate, part)
            };
            for id in sample.values.iter().map(|(id, _)| AttributeId(*id)) {
                if self.ports.get(&Subject::Attribute(id)).is_some_and(|port| port.write(&sample, &model)) {
                    written.insert(id);
                }
            }
        }
        Ok(())
    }

    /// The topics of its ancestors get it too, as their subscribers do.
    pub fn interact(&self, class: InteractionClassHandle, target: Option<&str>, federate: &str, message: &Message) {
        let (model, class) = (self.model(), InteractionClassId(class.0 - 1));
        let sample = Sample { target: target.map(Cow::Borrowed), ..sample(&model[class].name, federate, message) };
        for port in model.interaction_ancestors(class).filter_map(|class| self.ports.get(&Subject::Interaction(class)))
        {
            port.write(&sample, &model);
        }
    }

    pub fn delete(&mut self, name: &str) {
        let (_set, key) =
            (self.attributes.begin_coherent_changes(), serde_json::json!({ "instance": name }).to_string());
        let written = self.written.remove(name).unwrap_or_default();
        for port in written.into_iter().filter_map(|id| self.ports.get(&Subject::Attribute(id))) {
            withdraw(&port.writer, &key).unwrap_or_else(|error| port.channel.warn(error));
        }
    }

    pub fn delete_all(&mut self) {
        Vec::from_iter(self.written.keys().cloned()).iter().for_each(|name| self.delete(name));
    }
}

impl Port {
    fn write(&self, sample: &Sample<'_>, model: &Model) -> bool {
        let (federate, mut payload) = (sample.federate.as_deref().unwrap_or_default(), Vec::new());
        let misfit = |what: &str, Misfit(cause)| {
            self.channel
                .warn(format_args!("{what} from {federate} is left out, since it does not fit the FOM: {cause}"));
        };
        let encoded =
            self.channel.ty().encode(sample, &mut payload, |id, cause| misfit(&model[ParameterId(id)].name, cause));
        encoded.map_err(|cause| misfit("a value", cause)).is_ok()
            && self
                .writer
                .write_payload(&payload, WriteOptions::default())
                .map_err(|error| self.channel.warn(error))
                .is_ok()
    }
}

/// For topics whose last sample of each instance is kept for later readers.
pub fn lasting() -> WriterQos {
    WriterQos::default()
        .durability(Durability::TransientLocal)
        .history(History::KeepLast(UPDATES_KEPT))
        .kept_for_later(Some(1))
        .destination_order(DestinationOrder::BySourceTimestamp)
        // An object outlives the process that last wrote it.
        .autodispose_unregistered_instances(false)
}

pub fn withdraw(writer: &DataWriter<Dynamic>, key: &str) -> Result<()> {
    let write = |action| writer.write_json(key, WriteOptions::default().action(action)).map(drop);
    write(Action::Dispose).and_then(|()| write(Action::Unregister))
}

pub fn as_float(time: TimeValue) -> f64 {
    match time {
        TimeValue::Integer(ticks) => ticks as f64,
        TimeValue::Float(time) => time,
    }
}

fn sample<'a>(class: &'a str, federate: &'a str, message: &'a Message) -> Sample<'a> {
    Sample {
        values: message.values().map(|(handle, value)| (handle - 1, value.into())).collect(),
        class: Some(class.into()),
        federate: Some(federate.into()),
        time: message.time().map(as_float),
        tag: Some(message.tag().into()).filter(|_| !message.tag().is_empty()),
        region: enclosing(message.regions()),
        ..Sample::default()
    }
}

/// The smallest box around some regions. A dimension that one of them lacks is not limited.
fn enclosing(regions: &[Vec<Range>]) -> Vec<Extent> {
    let widened = |first: &Range| {
        let start = Extent { dimension: DimensionId(first.dimension.0 - 1), lower: first.lower, upper: first.upper };
        regions.iter().try_fold(start, |extent, region| {
            let range = region.iter().find(|range| range.dimension == first.dimension)?;
            Some(Extent { lower: extent.lower.min(range.lower), upper: extent.upper.max(range.upper), ..extent })
        })
    };
    regions.first().into_iter().flatten().filter_map(widened).collect()
}
