//! `GET /api/v1/dds`: who is in the broker's DDS domains, and which writers and readers do not match.

mod pairs;
mod report;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use trunkline_access::Role as Rank;
use trunkline_admin::{ApiError, Routes};
use trunkline_dds::{Entity, Participant, Role};

use self::pairs::Comparer;
use self::report::{DdsDomain, DdsEndpoint, DdsMap, DdsParticipant, DdsTopic};

const TOPICS_DEFAULT: usize = 50;
const TOPICS_MAX: usize = 200;
/// Of a topic's writers, and of its readers.
const ENDPOINTS_MAX: usize = 100;
const PARTICIPANTS_MAX: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// Only this domain.
    domain: Option<u32>,
    /// Only the topic of this name.
    topic: Option<String>,
    /// Only the topics that have this text in their names, in any letter case.
    search: Option<String>,
    /// Topics to pass over in each domain.
    offset: Option<usize>,
    /// Topics for each domain: 50 by default, and at most 200.
    limit: Option<usize>,
}

/// `joined` gives the broker's participants. They are not kept, since a participant leaves only once it is dropped.
pub(crate) fn add_route(routes: &mut Routes, joined: impl Fn() -> Vec<Participant> + Clone + Send + Sync + 'static) {
    routes.get("/dds", "DDS participants and topics, with the reason for each mismatch", move |call, query: Query| {
        call.require_role(Rank::Viewer)?;
        if query.limit.is_some_and(|limit| !(1..=TOPICS_MAX).contains(&limit)) {
            return Err(ApiError::invalid(format!("limit must be from 1 to {TOPICS_MAX}")).hint("go on with offset"));
        }
        let (joined, mut comparer) = (joined(), Comparer::new());
        let chosen = joined.iter().filter(|own| query.domain.is_none_or(|domain| domain == own.domain()));
        let domains = chosen.map(|own| survey(own, &query, &mut comparer)).collect();
        Ok(DdsMap { enabled: !joined.is_empty(), domains })
    });
}

fn survey(own: &Participant, query: &Query, comparer: &mut Comparer) -> DdsDomain {
    let others: BTreeMap<_, _> = own.discovered_participants().into_iter().map(|other| (other.guid, other)).collect();
    let (mut names, search) = (own.topic_names(), query.search.as_deref().unwrap_or_default().to_lowercase());
    names
        .retain(|name| query.topic.as_ref().is_none_or(|topic| topic == name) && name.to_lowercase().contains(&search));
    let total_topics = names.len();
    let describe = |name: String| {
        let endpoints = own.endpoints(&name);
        let type_name = endpoints.first()?.type_name.clone();
        let (mut writers, mut readers): (Vec<_>, Vec<_>) = endpoints.iter().partition(|one| one.role == Role::Writer);
        let (total_writers, total_readers) = (writers.len(), readers.len());
        writers.truncate(ENDPOINTS_MAX);
        readers.truncate(ENDPOINTS_MAX);
        let (mismatches, compared) = comparer.compare(own, &others, &writers, &readers);
        let [writers, readers] = [writers, readers].map(|side| side.into_iter().map(DdsEndpoint::new).collect());
        let unchecked_pairs = total_writers * total_readers - compared;
        Some(DdsTopic { name, type_name, writers, readers, total_writers, total_readers, mismatches, unchecked_pairs })
    };
    let page = names.into_iter().skip(query.offset.unwrap_or(0)).take(query.limit.unwrap_or(TOPICS_DEFAULT));
    let participants = [DdsParticipant::own(own.guid())].into_iter().chain(others.values().map(DdsParticipant::new));
    DdsDomain {
        domain: own.domain(),
        participants: participants.take(PARTICIPANTS_MAX).collect(),
        total_participants: others.len() + 1,
        topics: page.filter_map(describe).collect(),
        total_topics,
    }
}
