//! What a participant knows of the others, and whom it ignores.

use std::time::Duration;

use trunkline_types::DynamicType;

use crate::core::{Builtin, Core, TypeState};
use crate::shell::block_on;
use crate::{
    Data, DataReader, Dynamic, EndpointData, Error, Guid, Mismatch, Participant, ParticipantData, Result, Role, Topic,
    TopicData,
};

impl Participant {
    /// A reader of `DCPSParticipant`: the other participants, now and as they come, change and go.
    pub fn create_participants_reader(&self) -> Result<DataReader<ParticipantData>> {
        self.builtin_reader(Builtin::Participants)
    }

    /// A reader of `DCPSTopic`: the topics that the others write or read.
    pub fn create_topics_reader(&self) -> Result<DataReader<TopicData>> {
        self.builtin_reader(Builtin::Topics)
    }

    /// A reader of `DCPSPublication`: the others' writers.
    pub fn create_publications_reader(&self) -> Result<DataReader<EndpointData>> {
        self.builtin_reader(Builtin::Publications)
    }

    /// A reader of `DCPSSubscription`: the others' readers.
    pub fn create_subscriptions_reader(&self) -> Result<DataReader<EndpointData>> {
        self.builtin_reader(Builtin::Subscriptions)
    }

    fn builtin_reader<T: Data>(&self, builtin: Builtin) -> Result<DataReader<T>> {
        let codec = Builtin::codec()?;
        let handle = self.handle.create(None, |core| Ok(core.create_builtin_reader(builtin, codec.clone())))?;
        Ok(DataReader::of(handle, builtin.topic_name(), codec))
    }

    /// The other participants.
    pub fn discovered_participants(&self) -> Vec<ParticipantData> {
        self.handle.with(|core, _| core.directory.participants.values().map(ParticipantData::from).collect())
    }

    /// Whether each participant found so far has told of all the writers and readers that it had then.
    pub fn knows_all_endpoints(&self) -> bool {
        self.handle.with(|core, _| core.knows_all_endpoints())
    }

    /// Whether another participant has confirmed that it knows all the writers and readers that this one has now.
    pub fn is_known_to(&self, participant: Guid) -> bool {
        self.handle.with(|core, _| core.is_known_to(participant))
    }

    /// This participant's writers and readers.
    pub fn own_endpoints(&self) -> Vec<EndpointData> {
        let prefix = self.handle.guid.prefix;
        self.handle.with(|core, _| core.directory.of_participant(prefix).map(EndpointData::from).collect())
    }

    /// The names of the topics that have a writer or a reader, this participant's included, in alphabetical order.
    pub fn topic_names(&self) -> Vec<String> {
        self.handle.with(|core, _| core.directory.topic_names().map(String::from).collect())
    }

    /// A topic's writers and readers, this participant's included, oldest first.
    pub fn endpoints(&self, topic_name: &str) -> Vec<EndpointData> {
        self.handle.with(|core, _| core.directory.of_topic(topic_name).map(EndpointData::from).collect())
    }

    /// One writer or reader.
    pub fn endpoint(&self, guid: Guid) -> Option<EndpointData> {
        self.handle
            .with(|core, _| core.directory.description(guid))
            .map(|description| EndpointData::from(&*description))
    }

    /// An endpoint's type, which its participant is asked for if need be. The error says why it is not to be had.
    pub fn endpoint_type(&self, endpoint: Guid, timeout: Duration) -> Result<DynamicType> {
        block_on(timeout, self.endpoint_type_async(endpoint))?
    }

    /// The same, asynchronously.
    pub async fn endpoint_type_async(&self, endpoint: Guid) -> Result<DynamicType> {
        self.handle
            .until(|core, _| match core.type_of(endpoint) {
                TypeState::Known(ty) => Some(Ok(ty)),
                TypeState::Pending => None,
                TypeState::Unavailable(cause) => {
                    Some(Err(Error::PreconditionNotMet(format!("the type is unknown: {cause}"))))
                }
            })
            .await
    }

    /// Waits until some endpoint of the topic offers its type, and makes the topic with that type.
    pub fn find_topic(&self, name: &str, timeout: Duration) -> Result<Topic<Dynamic>> {
        block_on(timeout, self.find_topic_async(name))?
    }

    /// The same, asynchronously.
    pub async fn find_topic_async(&self, name: &str) -> Result<Topic<Dynamic>> {
        let find = |core: &mut Core, _| {
            let endpoints: Vec<_> =
                core.directory.of_topic(name).map(|one| (one.guid, one.type_name.clone())).collect();
            endpoints.into_iter().find_map(|(guid, type_name)| match core.type_of(guid) {
                TypeState::Known(ty) => Some((type_name, ty)),
                _ => None,
            })
        };
        let (type_name, ty) = self.handle.until(find).await;
        self.create_dynamic_topic_with(name, &type_name, &ty, self.default_topic_qos())
    }

    /// Every reason why a writer and a reader, of any participants, do not match. It is empty if they do.
    pub fn mismatches(&self, writer: Guid, reader: Guid, timeout: Duration) -> Result<Vec<Mismatch>> {
        block_on(timeout, self.mismatches_async(writer, reader))?
    }

    /// The same, asynchronously.
    pub async fn mismatches_async(&self, writer: Guid, reader: Guid) -> Result<Vec<Mismatch>> {
        let explain = |core: &mut Core, _| {
            let find = |guid, role| core.directory.description(guid).filter(|description| description.role == role);
            match (find(writer, Role::Writer), find(reader, Role::Reader)) {
                (Some(writer), Some(reader)) => core.explain(&writer, &reader).map(Ok),
                (None, _) => Some(Err(Error::BadParameter(format!("{writer} is not a known writer")))),
                (_, None) => Some(Err(Error::BadParameter(format!("{reader} is not a known reader")))),
            }
        };
        self.handle.until(explain).await
    }

    /// Acts from now on as if another participant did not exist.
    pub fn ignore_participant(&self, participant: Guid) -> Result<()> {
        self.handle.with(|core, _| core.ignore_participant(participant))
    }

    /// The same, for another participant's writer.
    pub fn ignore_publication(&self, writer: Guid) -> Result<()> {
        self.handle.with(|core, _| core.ignore_endpoint(writer))
    }

    /// The same, for another participant's reader.
    pub fn ignore_subscription(&self, reader: Guid) -> Result<()> {
        self.handle.with(|core, _| core.ignore_endpoint(reader))
    }

    /// The same, for all the others' writers and readers of a topic.
    pub fn ignore_topic(&self, name: &str) {
        self.handle.with(|core, _| core.ignore_topic(name));
    }
}
