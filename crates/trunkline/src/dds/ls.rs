//! `trunkline dds ls`.

use std::fmt::Debug;
use std::time::Duration;

use serde_json::{Value, json};
use trunkline_dds::qos::{DataRepresentation, Ownership};
use trunkline_dds::{EndpointData, INFINITE, ParticipantData, Role};

use super::domain::Domain;
use super::text;
use crate::failure::Failure;

type Topic = (String, Vec<EndpointData>);

pub fn run(domain: &Domain, as_json: bool) -> Result<(), Failure> {
    domain.survey()?;
    let with_endpoints = |name: String| {
        let mut endpoints = domain.endpoints(&name);
        endpoints.sort_by_key(|endpoint| (endpoint.role == Role::Reader, endpoint.guid));
        (!endpoints.is_empty()).then_some((name, endpoints))
    };
    let topics: Vec<Topic> = domain.participant.topic_names().into_iter().filter_map(with_endpoints).collect();
    let (id, participants) = (domain.participant.domain(), domain.participant.discovered_participants());
    if as_json {
        let participants: Value = participants.iter().map(participant_json).collect();
        let topics: Value = topics.iter().map(topic_json).collect();
        return text::print_lines(
            [json!({ "domain": id, "participants": participants, "topics": topics }).to_string()],
        );
    }
    let mut lines = vec![format!("Participants in domain {id}: {}", participants.len())];
    lines.extend(participants.iter().map(|one| format!("  {}  {}", one.guid, text::participant(one))));
    lines.push(format!("Topics: {}", topics.len()));
    for (name, endpoints) in &topics {
        let type_name = &endpoints[0].type_name;
        lines.push(format!("  {name}  {type_name}"));
        lines.extend(endpoints.iter().map(|one| format!("    {}  {}", text::endpoint(one), summary(one, type_name))));
    }
    text::print_lines(lines)
}

/// `BestEffort` is `best_effort`.
fn snake_case(variant: impl Debug) -> String {
    let name = format!("{variant:?}");
    let letters = name.char_indices().flat_map(|(index, letter)| {
        (index > 0 && letter.is_uppercase()).then_some('_').into_iter().chain([letter.to_ascii_lowercase()])
    });
    letters.collect()
}

fn finite(period: Duration) -> Option<Duration> {
    (period != INFINITE).then_some(period)
}

/// Its reliability and durability, and what else is unusual.
fn summary(endpoint: &EndpointData, usual_type: &str) -> String {
    let qos = &endpoint.qos;
    let parts = [
        Some(snake_case(qos.reliability)),
        Some(snake_case(qos.durability)),
        (qos.ownership == Ownership::Exclusive).then(|| match endpoint.role {
            Role::Writer => format!("exclusive with strength {}", qos.ownership_strength),
            Role::Reader => "exclusive".to_owned(),
        }),
        finite(qos.deadline).map(|period| format!("deadline {period:?}")),
        finite(qos.liveliness.lease).map(|lease| format!("{} lease {lease:?}", snake_case(qos.liveliness.kind))),
        (!qos.partitions.is_empty()).then(|| format!("partitions {:?}", qos.partitions)),
        endpoint.content_filter.as_ref().map(|(expression, _)| format!("filter {expression:?}")),
        (endpoint.type_name != usual_type).then(|| format!("type {}", endpoint.type_name)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn participant_json(participant: &ParticipantData) -> Value {
    json!({
        "guid": participant.guid.to_string(),
        "vendor": participant.vendor_name(),
        "name": participant.name,
        "addresses": participant.addresses,
        "properties": participant.properties.iter().cloned().collect::<Value>(),
    })
}

fn topic_json((name, endpoints): &Topic) -> Value {
    let in_role = |role| endpoints.iter().filter(|one| one.role == role).map(endpoint_json).collect::<Value>();
    json!({ "name": name, "type": endpoints[0].type_name, "writers": in_role(Role::Writer), "readers": in_role(Role::Reader) })
}

fn endpoint_json(endpoint: &EndpointData) -> Value {
    let (qos, milliseconds) = (&endpoint.qos, |period| finite(period).map(|period| period.as_secs_f64() * 1e3));
    let representations = match &qos.data_representation[..] {
        [] => &[DataRepresentation::Xcdr1],
        listed => listed,
    };
    json!({
        "guid": endpoint.guid.to_string(),
        "participant": endpoint.participant().to_string(),
        "type": endpoint.type_name,
        "offers_type": endpoint.has_type_information,
        "reliability": snake_case(qos.reliability),
        "durability": snake_case(qos.durability),
        "ownership": snake_case(qos.ownership),
        "strength": qos.ownership_strength,
        "liveliness": snake_case(qos.liveliness.kind),
        "lease_ms": milliseconds(qos.liveliness.lease),
        "deadline_ms": milliseconds(qos.deadline),
        "partitions": qos.partitions,
        "representations": representations.iter().map(snake_case).collect::<Value>(),
        "filter": endpoint.content_filter.as_ref().map(|(expression, _)| expression),
    })
}
