//! Finds what Artemis has, by messages to its management address.

use std::time::Duration;

use serde_json::{Value as Json, json};
use trunkline_artemis::{NO_CORRELATION, Packet, QueueOptions, Routing, Sent, WireMessage, core_form, management};
use trunkline_openwire::JavaException;

use super::session::Session;
use crate::drain::link::Fault;
use crate::drain::socket::FRAME_BYTES_MAX;

/// Counting the messages of many paged queues takes a while.
const PATIENCE: Duration = Duration::from_secs(120);
/// One page holds them all, since queues that come and go would shift the pages.
const PAGE_SIZE: i32 = 10_000_000;
const NO_FILTER: &str = r#"{"field":"","operation":"","value":""}"#;

pub struct Management {
    address: String,
    replies: String,
    consumer: i64,
}

pub struct Queue {
    pub name: String,
    pub address: String,
    pub filter: Option<String>,
    pub is_multicast: bool,
    /// Whether it outlasts its consumers.
    pub is_lasting: bool,
    pub is_internal: bool,
    pub is_paused: bool,
    pub messages: u64,
}

/// Versions differ in whether they write values as text.
fn text(row: &Json, name: &str) -> String {
    match &row[name] {
        Json::String(text) => text.clone(),
        Json::Null => String::new(),
        other => other.to_string(),
    }
}

fn is_internal(name: &str) -> bool {
    [
        "$.artemis.",
        "$sys.",
        "$ACTIVEMQ_",
        "activemq.management",
        "activemq.notifications",
        "ActiveMQ.Advisory.",
        "notif.",
    ]
    .iter()
    .any(|prefix| name.starts_with(prefix))
}

impl Management {
    pub fn open(session: &mut Session, address: &str) -> Result<Self, Fault> {
        // The stock configuration lets addresses under this one be created, whatever it says of others.
        let replies = format!("{address}.{:032x}", fastrand::u128(..));
        session.call(&Packet::CreateQueue {
            address: replies.clone(),
            name: replies.clone(),
            filter: None,
            durable: false,
            temporary: true,
            is_awaited: true,
            auto_created: true,
            routing: Some(Routing::Anycast),
            consumers_max: -1,
            purges_without_consumers: false,
            options: QueueOptions::default(),
        })?;
        Ok(Self { address: address.into(), consumer: session.subscribe(&replies, FRAME_BYTES_MAX)?, replies })
    }

    pub fn invoke(
        &self,
        session: &mut Session,
        resource: &str,
        operation: &str,
        arguments: Json,
    ) -> Result<Json, Fault> {
        let request =
            management::Request::new(&self.address, &self.replies, resource, operation, &arguments.to_string());
        let message: WireMessage<'_> = request.message();
        session.call(&Packet::Send {
            message,
            sent: Sent { is_awaited: true, correlation: NO_CORRELATION, producer: 0 },
        })?;
        let unanswered =
            || Fault::Broken(format!("Artemis does not answer at {}; is that its management address?", self.address));
        let reply = session.next(self.consumer, PATIENCE)?.ok_or_else(unanswered)?;
        session.acknowledge(self.consumer, [reply.id].into_iter())?;
        let read = core_form(&reply.message).and_then(management::read_reply);
        let (has_succeeded, result) = read.map_err(|error| session.lost(error))?;
        let results = result.and_then(|text| serde_json::from_str::<Vec<Json>>(&text).ok());
        let result = results.into_iter().flatten().next().unwrap_or_default();
        if has_succeeded {
            return Ok(result);
        }
        let exception =
            JavaException::new("management", format!("{operation}: {}", result.as_str().unwrap_or("it failed")));
        Err(Fault::Refused { broker: "Artemis", exception })
    }

    fn list(&self, session: &mut Session, operation: &str) -> Result<Vec<Json>, Fault> {
        let page = self.invoke(session, "broker", operation, json!([NO_FILTER, 1, PAGE_SIZE]))?;
        let mut page = serde_json::from_str::<Json>(page.as_str().unwrap_or_default()).unwrap_or_default();
        match page.get_mut("data").map(Json::take) {
            Some(Json::Array(rows)) => Ok(rows),
            _ => Err(Fault::Broken(format!("Artemis's answer to {operation} cannot be read"))),
        }
    }

    pub fn queues(&self, session: &mut Session) -> Result<Vec<Queue>, Fault> {
        let queue = |row: &Json| {
            let (name, is_multicast) = (text(row, "name"), text(row, "routingType") == "MULTICAST");
            Queue {
                address: text(row, "address"),
                filter: Some(text(row, "filter")).filter(|filter| !filter.is_empty()),
                is_lasting: text(row, "temporary") != "true" && (!is_multicast || text(row, "durable") == "true"),
                is_internal: text(row, "internalQueue") == "true" || is_internal(&name),
                messages: text(row, "messageCount").parse().unwrap_or(0),
                is_paused: text(row, "paused") == "true",
                is_multicast,
                name,
            }
        };
        Ok(self.list(session, "listQueues")?.iter().map(queue).collect())
    }

    pub fn topics(&self, session: &mut Session) -> Result<Vec<String>, Fault> {
        let rows = self.list(session, "listAddresses")?;
        let is_topic =
            |row: &&Json| text(row, "routingTypes").contains("MULTICAST") && text(row, "temporary") != "true";
        Ok(rows.iter().filter(is_topic).map(|row| text(row, "name")).filter(|name| !is_internal(name)).collect())
    }
}
