//! What discovery says of participants and endpoints.

use std::net::SocketAddr;
use std::time::Duration;

use crate::qos::EndpointQos;
use crate::{Guid, GuidPrefix, Timestamp, VendorId};

/// A participant, as SPDP announces it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParticipantDescription {
    pub prefix: GuidPrefix,
    pub vendor: VendorId,
    pub name: Option<String>,
    pub user_data: Vec<u8>,
    pub properties: Vec<(String, String)>,
    pub lease: Duration,
    pub builtin_endpoints: u32,
    /// Its reader of participant messages answers no heartbeat (RTPS 8.4.13.3). Ours always does.
    pub has_best_effort_message_reader: bool,
    /// Its policies count the part of a second in nanoseconds, as OpenDDS does unless it says otherwise.
    pub has_durations_in_nanoseconds: bool,
    pub discovery_locators: Locators,
    pub data_locators: Locators,
}

/// Where something receives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Locators {
    pub unicast: Vec<SocketAddr>,
    pub multicast: Vec<SocketAddr>,
}

/// Whether an endpoint writes or reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// It writes.
    #[default]
    Writer,
    /// It reads.
    Reader,
}

/// A writer or a reader, as SEDP announces it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EndpointDescription {
    pub guid: Guid,
    pub role: Role,
    /// Its publisher or subscriber.
    pub group: Option<Guid>,
    pub topic_name: String,
    pub type_name: String,
    /// PID_TYPE_INFORMATION, still serialized.
    pub type_information: Option<Vec<u8>>,
    pub qos: EndpointQos,
    pub content_filter: Option<ContentFilterProperty>,
    /// Empty where the participant's apply.
    pub locators: Locators,
    /// When a remote endpoint was first announced, by its own clock, if the announcement says so.
    pub announced_at: Option<Timestamp>,
    /// For a writer of this participant that is not for everybody. It is no part of the announcement.
    pub audience: Option<Audience>,
}

/// The only readers of a writer, which all belong to one process. No other process hears of the writer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audience {
    /// Those that get its changes.
    pub readers: Vec<Guid>,
    /// Those that are told that none of its changes is for them. Cyclone DDS would hand them what comes for the others.
    pub passed_over: Vec<Guid>,
}

impl Audience {
    /// The readers of both kinds.
    pub fn members(&self) -> impl Iterator<Item = Guid> {
        self.readers.iter().chain(&self.passed_over).copied()
    }
}

/// A reader's content filter (RTPS 9.6.3.1).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContentFilterProperty {
    pub filtered_topic_name: String,
    pub class_name: String,
    pub expression: String,
    pub parameters: Vec<String>,
}
