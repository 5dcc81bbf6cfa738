//! Browsing, sending, and why messages are stuck.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trunkline_access::{Right, Role};
use trunkline_broker::manage::{Filter, Finding, Found, Search, Source};

use super::content::{Message, NewMessage};
use super::destinations::check_single;
use crate::messaging::{self, Messenger};
use crate::{ApiError, Call, Code, Nothing, now_ms};

const PAGE_DEFAULT: usize = 50;
const PAGE_MAX: usize = 1000;
const PREVIEW_BYTES_DEFAULT: usize = 1024;
const BODY_BYTES_DEFAULT: usize = 1 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BrowseQuery {
    /// A JMS selector.
    selector: Option<String>,
    /// The last page's `next_cursor`, or a message's `cursor`.
    cursor: Option<String>,
    /// Messages to pass over first, whether or not they match.
    offset: Option<u64>,
    /// 50 by default, and at most 1,000.
    limit: Option<usize>,
    /// How much of each body to give; 1,024 by default.
    body_bytes: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct MessagePage {
    /// In the order of delivery. A page may be short, even empty, before the end.
    items: Vec<Message>,
    /// None at the end.
    next_cursor: Option<String>,
    /// How many messages were read for this page.
    scanned: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MessageQuery {
    /// Where to start looking. Without it, the search starts at the front.
    cursor: Option<String>,
    /// How much of the body to give; 1,048,576 by default.
    body_bytes: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Sent {
    id: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Diagnosis {
    /// The first finding's text, or that there is none.
    summary: String,
    /// The likeliest cause comes first.
    findings: Vec<Finding>,
}

impl Diagnosis {
    fn new(findings: Vec<Finding>, otherwise: &str) -> Self {
        Self { summary: findings.first().map_or(otherwise, |finding| &finding.text).to_owned(), findings }
    }
}

pub(super) fn read_cursor(cursor: Option<&str>) -> Result<u64, ApiError> {
    let invalid = |_| ApiError::invalid("the cursor is not valid").hint("give one that browsing has returned");
    cursor.filter(|text| !text.is_empty()).map_or(Ok(0), |text| text.parse().map_err(invalid))
}

/// The scheduler holds everybody's messages, and the caller gets those for destinations where it has `right`.
fn narrowed(call: &Call, source: &Source, right: Right, filter: Filter) -> Filter {
    if *source != Source::Schedules || call.principal.role() == Role::Operator {
        return filter;
    }
    let principal = call.principal.clone();
    filter.sent_to(move |address| {
        trunkline_broker::members(address)
            .is_ok_and(|members| members.iter().all(|member| principal.may(right, member)))
    })
}

pub(super) fn browse(call: &Call, query: BrowseQuery) -> Result<MessagePage, ApiError> {
    let (source, count) = (call.source(Right::Read)?, query.limit.unwrap_or(PAGE_DEFAULT));
    if !(1..=PAGE_MAX).contains(&count) {
        return Err(ApiError::invalid(format!("limit must be from 1 to {PAGE_MAX}")).hint("go on with cursor"));
    }
    let filter = narrowed(call, &source, Right::Read, Filter::new(query.selector.as_deref(), None)?);
    let search =
        Search { filter, cursor: read_cursor(query.cursor.as_deref())?, skip: query.offset.unwrap_or(0), count };
    let browsed = call.broker().browse(&source, &search)?;
    let body_bytes = query.body_bytes.unwrap_or(PREVIEW_BYTES_DEFAULT);
    Ok(MessagePage {
        items: browsed.found.iter().map(|found| Message::new(found, body_bytes)).collect(),
        next_cursor: browsed.next.map(|cursor| cursor.to_string()),
        scanned: browsed.scanned,
    })
}

/// Looks for the message in the path, a stretch at a time, so that it stops if the client leaves.
async fn find(call: &Call, source: &Source, right: Right, cursor: Option<&str>) -> Result<Option<Found>, ApiError> {
    let filter = narrowed(call, source, right, Filter::new(None, Some(vec![message_id(call)]))?);
    let mut next = Some(read_cursor(cursor)?);
    while let Some(cursor) = next {
        let (source, search) = (source.clone(), Search { filter: filter.clone(), cursor, skip: 0, count: 1 });
        let mut browsed = call.look(move |call| Ok(call.broker().browse(&source, &search)?)).await?;
        if let Some(found) = browsed.found.pop() {
            return Ok(Some(found));
        }
        next = browsed.next;
    }
    Ok(None)
}

fn message_id(call: &Call) -> String {
    call.parameter("message").unwrap_or_default().to_owned()
}

fn missing(call: &Call) -> ApiError {
    ApiError::new(Code::NotFound, format!("there is no message {:?} here", message_id(call)))
        .hint("it may have been consumed, have expired, or be in a dead-letter queue")
}

pub(super) async fn show(call: Call, query: MessageQuery) -> Result<Message, ApiError> {
    let source = call.source(Right::Read)?;
    let found = find(&call, &source, Right::Read, query.cursor.as_deref()).await?.ok_or_else(|| missing(&call))?;
    call.look(move |_| Ok(Message::new(&found, query.body_bytes.unwrap_or(BODY_BYTES_DEFAULT)))).await
}

pub(super) async fn send(call: Call, new: NewMessage) -> Result<Sent, ApiError> {
    let address = call.address();
    check_single(&address)?;
    Ok(Sent { id: messaging::send(&call, new.into_draft(address)?).await? })
}

pub(super) async fn unschedule(call: Call, _: Nothing) -> Result<Nothing, ApiError> {
    call.note("message_id", message_id(&call));
    let found = find(&call, &Source::Schedules, Right::Write, None).await?.ok_or_else(|| missing(&call))?;
    call.note("target", found.message.envelope.destination.to_string());
    let mut messenger = Messenger::unchecked(&call);
    messenger.client.cancel_scheduled(&message_id(&call))?;
    messenger.sync().await.map(|()| Nothing {})
}

pub(super) fn why(call: &Call, _: Nothing) -> Result<Diagnosis, ApiError> {
    let source = match (call.require_role(Role::Viewer), call.parameter("queue")) {
        (Err(_), _) => call.source(Right::Read)?,
        (Ok(()), Some(_)) => Source::Queue(call.address()),
        (Ok(()), None) => Source::Subscription(call.number("subscription")?),
    };
    let findings = call.broker().why(&source, now_ms())?;
    let is_empty = call.broker().head_received_ms(&source).is_none();
    Ok(Diagnosis::new(
        findings,
        if is_empty { "Nothing is stuck: it is empty." } else { "Nothing is stuck: messages flow." },
    ))
}

pub(super) async fn why_one(call: Call, query: MessageQuery) -> Result<Diagnosis, ApiError> {
    let source = call.source(Right::Read)?;
    let found = find(&call, &source, Right::Read, query.cursor.as_deref()).await?;
    call.look(move |call| {
        let findings = match &found {
            Some(found) => call.broker().why_message(&source, found, now_ms())?,
            None => call.broker().why_absent(&source, &message_id(call), now_ms())?,
        };
        if found.is_none() && findings.is_empty() {
            return Err(missing(call));
        }
        Ok(Diagnosis::new(findings, "It is not stuck: a consumer that takes it has room, and it waits its turn."))
    })
    .await
}
