//! A participant, and the entities that it makes.

use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_rtps::EntityKind;
use trunkline_types::{Codec, DdsType, DynamicType};

use crate::qos::{Checked, GroupQos, ParticipantQos, ReaderQos, TopicQos, WriterQos};
use crate::shell::Handle;
use crate::{
    Counters, Data, DataReader, DataWriter, Dynamic, ParticipantBuilder, Publisher, Result, Subscriber, Topic,
    TopicDescription,
};

/// An application's membership of a domain.
///
/// It leaves once it and all that it made are dropped. That waits, for [`LINGER`](crate::limits::LINGER) at most,
/// until reliable readers have what was written.
#[derive(Clone)]
pub struct Participant {
    pub(crate) handle: Arc<Handle>,
    domain: u32,
    defaults: Arc<Mutex<Defaults>>,
}

#[derive(Default)]
struct Defaults {
    topic: TopicQos,
    publisher: GroupQos,
    subscriber: GroupQos,
}

entity!(Participant);

macro_rules! default_qos {
    ($($field:ident: $qos:ident, $get:ident, $set:ident;)*) => {$(
        #[doc = concat!("The policies of a ", stringify!($field), " that is made without any.")]
        pub fn $get(&self) -> $qos {
            self.defaults.lock().$field.clone()
        }

        /// Changes them for those that are made from now on.
        pub fn $set(&self, qos: $qos) -> Result<()> {
            self.defaults.lock().$field.replace_with(qos, false)
        }
    )*};
}

impl Participant {
    /// Joins a domain, from 0 to 232, on every interface and by multicast.
    pub fn new(domain: u32) -> Result<Self> {
        Self::builder(domain).build()
    }

    /// For a participant with other settings.
    pub fn builder(domain: u32) -> ParticipantBuilder {
        ParticipantBuilder::new(domain)
    }

    pub(crate) fn of(handle: Arc<Handle>, domain: u32) -> Self {
        Self { handle, domain, defaults: Arc::default() }
    }

    /// Its domain.
    pub fn domain(&self) -> u32 {
        self.domain
    }

    /// A topic of a Rust type.
    pub fn create_topic<T: DdsType + 'static>(&self, name: &str) -> Result<Topic<T>> {
        self.create_topic_with(name, self.default_topic_qos())
    }

    /// The same, with these policies.
    pub fn create_topic_with<T: DdsType + 'static>(&self, name: &str, qos: TopicQos) -> Result<Topic<T>> {
        self.topic_of(name, None, trunkline_types::type_of::<T>()?, qos)
    }

    /// A topic of a type from an IDL file or from the network.
    pub fn create_dynamic_topic(&self, name: &str, ty: &DynamicType) -> Result<Topic<Dynamic>> {
        self.topic_of(name, None, ty.clone(), self.default_topic_qos())
    }

    /// The same, with these policies, and announcing `type_name`: some peers register a type under a name of their own.
    pub fn create_dynamic_topic_with(
        &self,
        name: &str,
        type_name: &str,
        ty: &DynamicType,
        qos: TopicQos,
    ) -> Result<Topic<Dynamic>> {
        self.topic_of(name, Some(type_name), ty.clone(), qos)
    }

    fn topic_of<T>(&self, name: &str, type_name: Option<&str>, ty: DynamicType, qos: TopicQos) -> Result<Topic<T>> {
        let codec = Codec::new(ty)?;
        let type_name = type_name.unwrap_or(codec.ty().name());
        let handle = self.handle.create(None, |core| core.create_topic(name, type_name, codec.clone(), qos))?;
        Ok(Topic::of(handle, name, codec))
    }

    /// A publisher, for writers that share partitions or coherent sets.
    pub fn create_publisher(&self) -> Result<Publisher> {
        self.create_publisher_with(self.default_publisher_qos())
    }

    /// The same, with these policies.
    pub fn create_publisher_with(&self, qos: GroupQos) -> Result<Publisher> {
        Ok(Publisher { handle: self.handle.create(None, |core| core.create_group(EntityKind::Publisher, qos))? })
    }

    /// A subscriber, for readers that share partitions or coherent sets.
    pub fn create_subscriber(&self) -> Result<Subscriber> {
        self.create_subscriber_with(self.default_subscriber_qos())
    }

    /// The same, with these policies.
    pub fn create_subscriber_with(&self, qos: GroupQos) -> Result<Subscriber> {
        Ok(Subscriber { handle: self.handle.create(None, |core| core.create_group(EntityKind::Subscriber, qos))? })
    }

    /// A writer with its topic's policies, in a publisher of its own.
    pub fn create_writer<T: Data>(&self, topic: &Topic<T>) -> Result<DataWriter<T>> {
        self.create_publisher()?.create_writer(topic)
    }

    /// The same, with these policies.
    pub fn create_writer_with<T: Data>(&self, topic: &Topic<T>, qos: WriterQos) -> Result<DataWriter<T>> {
        self.create_publisher()?.create_writer_with(topic, qos)
    }

    /// A reader with its topic's policies, in a subscriber of its own.
    pub fn create_reader<T: Data>(&self, topic: &impl TopicDescription<T>) -> Result<DataReader<T>> {
        self.create_subscriber()?.create_reader(topic)
    }

    /// The same, with these policies.
    pub fn create_reader_with<T: Data>(
        &self,
        topic: &impl TopicDescription<T>,
        qos: ReaderQos,
    ) -> Result<DataReader<T>> {
        self.create_subscriber()?.create_reader_with(topic, qos)
    }

    /// Its policies.
    pub fn qos(&self) -> ParticipantQos {
        self.handle.with(|core, _| core.qos.clone())
    }

    /// Changes them, and tells the domain.
    pub fn set_qos(&self, qos: ParticipantQos) -> Result<()> {
        self.handle.with(|core, _| core.set_participant_qos(qos))
    }

    default_qos! {
        topic: TopicQos, default_topic_qos, set_default_topic_qos;
        publisher: GroupQos, default_publisher_qos, set_default_publisher_qos;
        subscriber: GroupQos, default_subscriber_qos, set_default_subscriber_qos;
    }

    /// Shows that its manual-by-participant writers are alive. Any write does so too.
    pub fn assert_liveliness(&self) {
        self.handle.with(|core, _| core.assert_participant());
    }

    /// What it has sent, received, repaired and dropped.
    pub fn counters(&self) -> Counters {
        self.handle.with(|core, _| core.counters())
    }
}

impl Participant {
    /// The name of the transport that samples take to another participant, or to that of an endpoint: `udp`, `shm`, `tcp`
    /// or that of your own. Shared memory is set up by the first sample between the two.
    pub fn transport_to(&self, other: crate::Guid) -> Option<&str> {
        let address = self.handle.with(|core, _| core.sample_address(other.prefix))?;
        self.handle.shared.transports.name_of(address)
    }

    /// The addresses that it [listens](ParticipantBuilder::listen) on, with the ports that the system chose.
    pub fn listening_addresses(&self) -> &[std::net::SocketAddr] {
        &self.handle.shared.transports.listening
    }
}
