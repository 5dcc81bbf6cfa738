//! What discovery tells of the others in a domain: the data of the built-in topics.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use trunkline_rtps::{EndpointDescription, ParticipantDescription};

use crate::qos::EndpointQos;
use crate::{EntityId, Guid, Role, VendorId};

/// A participant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParticipantData {
    /// Its name throughout the domain.
    pub guid: Guid,
    /// Who made its implementation.
    pub vendor: VendorId,
    /// What it calls itself.
    pub name: Option<String>,
    /// Its application's bytes.
    pub user_data: Vec<u8>,
    /// What else it tells, such as its host and process.
    pub properties: Vec<(String, String)>,
    /// How long it may be silent.
    pub lease: Duration,
    /// Where it receives samples.
    pub addresses: Vec<SocketAddr>,
}

impl ParticipantData {
    /// The name of its implementation, or its vendor's number if that is not known.
    pub fn vendor_name(&self) -> String {
        let name = match self.vendor.0 {
            [1, 0x01] => "RTI Connext",
            [1, 0x02] => "OpenSplice",
            [1, 0x03] => "OpenDDS",
            _ if self.vendor == VendorId::FAST_DDS => "Fast DDS",
            _ if self.vendor == VendorId::CYCLONE => "Cyclone DDS",
            _ if self.vendor == crate::VENDOR => "Trunkline",
            [high, low] => return format!("vendor {high:02x}.{low:02x}"),
        };
        name.to_owned()
    }
}

#[doc(hidden)]
impl From<&ParticipantDescription> for ParticipantData {
    fn from(description: &ParticipantDescription) -> Self {
        Self {
            guid: Guid { prefix: description.prefix, entity: EntityId::PARTICIPANT },
            vendor: description.vendor,
            name: description.name.clone(),
            user_data: description.user_data.clone(),
            properties: description.properties.clone(),
            lease: description.lease,
            addresses: description.data_locators.unicast.clone(),
        }
    }
}

/// A writer or a reader.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EndpointData {
    /// Its name throughout the domain.
    pub guid: Guid,
    /// Which of the two it is.
    pub role: Role,
    /// Its topic.
    pub topic_name: String,
    /// Its type.
    pub type_name: String,
    /// Whether it offers the definition of its type.
    pub has_type_information: bool,
    /// Its policies, with those of its topic and group.
    pub qos: EndpointQos,
    /// A reader's filter expression and its parameters.
    pub content_filter: Option<(String, Vec<String>)>,
    /// When it was first announced, by its own clock, if its implementation says so.
    pub announced_at: Option<SystemTime>,
}

impl EndpointData {
    /// Its participant.
    pub fn participant(&self) -> Guid {
        Guid { prefix: self.guid.prefix, entity: EntityId::PARTICIPANT }
    }
}

#[doc(hidden)]
impl From<&EndpointDescription> for EndpointData {
    fn from(description: &EndpointDescription) -> Self {
        let filter = description.content_filter.as_ref();
        Self {
            guid: description.guid,
            role: description.role,
            topic_name: description.topic_name.clone(),
            type_name: description.type_name.clone(),
            has_type_information: description.type_information.is_some(),
            qos: description.qos.clone(),
            announced_at: description.announced_at.map(Into::into),
            content_filter: filter.map(|filter| (filter.expression.clone(), filter.parameters.clone())),
        }
    }
}

/// A topic that another participant writes or reads.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TopicData {
    /// Its name.
    pub name: String,
    /// Its type.
    pub type_name: String,
    /// The policies of its oldest endpoint, since peers do not announce topics themselves.
    pub qos: EndpointQos,
}

#[doc(hidden)]
impl From<&EndpointDescription> for TopicData {
    fn from(description: &EndpointDescription) -> Self {
        Self {
            name: description.topic_name.clone(),
            type_name: description.type_name.clone(),
            qos: description.qos.clone(),
        }
    }
}
