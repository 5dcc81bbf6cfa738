//! The properties by which a sender instructs the broker.

use trunkline_message::{Address, AddressKind, Message, Properties, Value};

use super::schedule::Schedule;
use crate::{BrokerError, pattern};

pub(super) const RETAIN: &str = "ActiveMQ.Retain";
const REPORT_TO: &str = "AMQ_REPORT_TO";

pub(crate) struct Directives {
    /// When a scheduled message is first due.
    pub due_ms: Option<u64>,
    pub report_to: Option<Address>,
    pub retain: bool,
}

impl Directives {
    /// Refuses a directive that is present and not valid.
    pub fn read(message: &Message, now_ms: u64) -> Result<Self, BrokerError> {
        let properties = &message.headers()?.properties;
        Ok(Self {
            due_ms: Schedule::read(properties)?.map(|schedule| schedule.first_due_ms(now_ms)).transpose()?,
            report_to: report_address(properties)?,
            retain: properties.get(RETAIN).is_some_and(Value::is_true),
        })
    }
}

pub(crate) fn report_address(properties: &Properties) -> Result<Option<Address>, BrokerError> {
    let Some(value) = properties.get(REPORT_TO).filter(|value| **value != Value::Null) else { return Ok(None) };
    let invalid = |reason: String| BrokerError::InvalidProperty { name: REPORT_TO, reason };
    let address = parse_address(value.as_str().ok_or_else(|| invalid("it is not text".into()))?);
    let members = pattern::members(&address).map_err(|error| invalid(error.to_string()))?;
    if members.iter().any(|member| pattern::is_wildcard(&member.name)) {
        return Err(invalid("it must name a destination, not a pattern".into()));
    }
    Ok(Some(address))
}

/// A destination named in a property: `queue://a`, STOMP's `/queue/a`, or a plain queue name.
pub(crate) fn parse_address(text: &str) -> Address {
    let text = text.trim();
    let from_stomp =
        text.strip_prefix("/queue/").map(Address::queue).or_else(|| text.strip_prefix("/topic/").map(Address::topic));
    from_stomp.unwrap_or_else(|| Address::parse(text, AddressKind::Queue))
}
