//! Topics' subscriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trunkline_access::Role;
use trunkline_broker::manage::{ConsumerReport, Counts, Source, SubscriptionReport};
use trunkline_broker::{Subscribe, SubscriptionName};
use trunkline_message::{Address, AddressKind};

use super::paging::{Field, Flag, Key, ListQuery, PARTS_MAX, Page, Row, text};
use crate::messaging::Messenger;
use crate::{ApiError, Call, Code, Nothing};

#[derive(Serialize, JsonSchema)]
pub(super) struct Subscription {
    #[serde(flatten)]
    report: SubscriptionReport,
    /// When the broker received its first message.
    head_received_ms: Option<u64>,
    consumer_list: Vec<ConsumerReport>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewSubscription {
    /// Without one, the subscription is shared, as in JMS 2.
    client_id: Option<String>,
    name: String,
    /// A topic or a pattern.
    topic: String,
    selector: Option<String>,
}

impl Row for SubscriptionReport {
    const FIELDS: &[Field<Self>] = &[
        ("id", |it| Key::Number(it.id)),
        ("name", |it| text(&it.name)),
        ("client_id", |it| text(&it.client_id)),
        ("topic", |it| Key::Text(&it.topic)),
    ];
    const FLAGS: &[Flag<Self>] = &[
        ("durable", |it| it.durable),
        ("active", |it| it.active),
        ("shared", |it| it.shared),
        ("paused", |it| it.paused),
        ("empty", |it| it.counts.depth == 0),
    ];

    fn counts(&self) -> Option<&Counts> {
        Some(&self.counts)
    }
}

pub(super) fn list(call: &Call, query: ListQuery) -> Result<Page<SubscriptionReport>, ApiError> {
    call.require_role(Role::Viewer)?;
    query.page(call.broker().subscriptions(None), true)
}

pub(super) fn show(call: &Call, _: Nothing) -> Result<Subscription, ApiError> {
    call.require_role(Role::Viewer)?;
    let (broker, id) = (call.broker(), call.number("subscription")?);
    let (report, source) = (broker.subscription(id)?, Source::Subscription(id));
    let consumer_list = broker.consumers_of(&source)?.into_iter().take(PARTS_MAX).collect();
    Ok(Subscription { report, head_received_ms: broker.head_received_ms(&source), consumer_list })
}

pub(super) async fn create(call: Call, new: NewSubscription) -> Result<SubscriptionReport, ApiError> {
    call.note("target", new.topic.as_str());
    call.note("subscription", new.name.as_str());
    call.require_role(Role::Operator)?;
    let (topic, mut messenger) = (Address::parse(&new.topic, AddressKind::Topic), Messenger::unchecked(&call));
    let name = SubscriptionName { client_id: new.client_id, name: new.name };
    if name.name.is_empty() || trunkline_broker::members(&topic)?.iter().any(|member| !member.kind.is_topic()) {
        return Err(ApiError::invalid("a subscription needs a name and a topic"));
    } else if messenger.client.find_subscription(&name).is_some() {
        // Subscribing again in another way would replace it, and lose its messages.
        let error = ApiError::new(Code::Conflict, format!("the subscription {:?} exists", name.name));
        return Err(error.hint("delete it first"));
    }
    let named = trunkline_broker::Subscription { name: name.clone(), durable: true, shared: name.client_id.is_none() };
    let request = Subscribe { selector: new.selector, subscription: Some(named), ..Subscribe::new(topic, 0) };
    let consumer = messenger.client.subscribe(&request)?;
    messenger.client.close_consumer(consumer, Vec::new());
    messenger.sync().await?;
    call.look(move |call| {
        let is_it = |it: &SubscriptionReport| it.name.as_ref() == Some(&name.name) && it.client_id == name.client_id;
        let found = call.broker().subscriptions(None).into_iter().find(is_it);
        found.ok_or_else(|| {
            ApiError::new(Code::NotFound, "the subscription is not listed: it is for advisories, or has gone")
        })
    })
    .await
}

pub(super) async fn delete(call: Call, _: Nothing) -> Result<Nothing, ApiError> {
    let id = call.number("subscription")?;
    call.note("target", format!("subscription {id}"));
    call.require_role(Role::Operator)?;
    let report = call.look(move |call| Ok(call.broker().subscription(id)?)).await?;
    call.note("client_id", report.client_id);
    call.note("subscription", report.name);
    call.note("messages", report.counts.depth);
    call.operate(move |operator| operator.unsubscribe(id)).await.map(|()| Nothing {})
}
