//! The answer's shape. Fields that `trunkline dds ls --json` has too are named and written as there.

use std::collections::BTreeMap;
use std::fmt::Debug;

use schemars::JsonSchema;
use serde::Serialize;
use trunkline_dds::{EndpointData, Guid, INFINITE, Mismatch, ParticipantData};

#[derive(Serialize, JsonSchema)]
pub(super) struct DdsMap {
    /// False if the broker has joined no domain.
    pub enabled: bool,
    pub domains: Vec<DdsDomain>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DdsDomain {
    pub domain: u32,
    /// The first thousand, starting with the broker's own.
    pub participants: Vec<DdsParticipant>,
    pub total_participants: usize,
    /// In the order of their names.
    pub topics: Vec<DdsTopic>,
    /// On all pages.
    pub total_topics: usize,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct DdsParticipant {
    guid: String,
    /// It is the broker.
    own: bool,
    vendor: String,
    name: Option<String>,
    addresses: Vec<String>,
    /// What it tells of itself, such as its host and process.
    properties: BTreeMap<String, String>,
}

impl DdsParticipant {
    pub fn own(guid: Guid) -> Self {
        Self { guid: guid.to_string(), own: true, vendor: "Trunkline".to_owned(), ..Self::default() }
    }

    pub fn new(data: &ParticipantData) -> Self {
        Self {
            guid: data.guid.to_string(),
            own: false,
            vendor: data.vendor_name(),
            name: data.name.clone(),
            addresses: data.addresses.iter().map(ToString::to_string).collect(),
            properties: data.properties.iter().cloned().collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DdsTopic {
    pub name: String,
    /// That of its oldest endpoint.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The oldest hundred.
    pub writers: Vec<DdsEndpoint>,
    /// Likewise.
    pub readers: Vec<DdsEndpoint>,
    pub total_writers: usize,
    pub total_readers: usize,
    /// At most a hundred.
    pub mismatches: Vec<DdsMismatch>,
    /// Pairs of a writer and a reader that were not compared: a limit was reached, or a type is still being fetched.
    pub unchecked_pairs: usize,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DdsEndpoint {
    guid: String,
    participant: String,
    r#type: String,
    /// Without this, only the name of its type can be compared.
    offers_type: bool,
    /// `reliable` or `best_effort`.
    reliability: String,
    /// `volatile`, `transient_local`, `transient` or `persistent`.
    durability: String,
    /// `shared` or `exclusive`.
    ownership: String,
    deadline_ms: Option<f64>,
    partitions: Vec<String>,
    /// A reader's content filter.
    filter: Option<String>,
}

impl DdsEndpoint {
    pub fn new(data: &EndpointData) -> Self {
        let qos = &data.qos;
        Self {
            guid: data.guid.to_string(),
            participant: data.participant().to_string(),
            r#type: data.type_name.clone(),
            offers_type: data.has_type_information,
            reliability: word(qos.reliability),
            durability: word(qos.durability),
            ownership: word(qos.ownership),
            deadline_ms: (qos.deadline != INFINITE).then_some(qos.deadline.as_secs_f64() * 1e3),
            partitions: qos.partitions.clone(),
            filter: data.content_filter.as_ref().map(|(expression, _)| expression.clone()),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DdsMismatch {
    pub writer: String,
    pub reader: String,
    pub reasons: Vec<DdsReason>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DdsReason {
    /// `partition`, `type`, or a policy such as `reliability`.
    code: String,
    text: String,
}

impl DdsReason {
    pub fn new(mismatch: &Mismatch) -> Self {
        let code = match mismatch {
            Mismatch::Policy { policy, .. } => word(policy),
            Mismatch::Partition { .. } => "partition".to_owned(),
            Mismatch::Type(_) => "type".to_owned(),
            _ => "other".to_owned(),
        };
        Self { code, text: mismatch.to_string() }
    }
}

/// A variant's name in lower case, with `_` between its words.
fn word(variant: impl Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_ascii_uppercase() && !word.is_empty() {
            word.push('_');
        }
        word.push(letter.to_ascii_lowercase());
    }
    word
}
