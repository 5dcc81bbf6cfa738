//! Configured routes: forwarding by filter, with changes to properties and body.

use std::sync::Arc;

use trunkline_filter::MessageFields;
use trunkline_message::{Group, Headers, Message, Value, convert_body};

use super::Planner;
use crate::limits::{ROUTE_COPIES_MAX, ROUTE_HOPS_MAX};
use crate::registry::Leg;
use crate::{BrokerError, RouteRule};

impl Planner<'_> {
    /// Applies a destination's routes. Returns whether the message stays there too.
    pub(super) fn forward(&mut self, number: usize, message: &Arc<Message>, leg: &Leg) -> Result<bool, BrokerError> {
        let fields = MessageFields::new(message, 0);
        let taking: Vec<_> =
            leg.rules.iter().filter(|rule| rule.filter.as_ref().is_none_or(|filter| filter.matches(&fields))).collect();
        self.trail.push(leg.address.clone());
        let result = taking.iter().try_for_each(|rule| self.apply_route(rule, number, message, leg));
        self.trail.pop();
        result.map(|()| taking.is_empty() || taking.iter().any(|rule| rule.keep))
    }

    /// Takes a virtual topic's message through the policies and routes of its queues.
    pub(super) fn feed_groups(&mut self, number: usize, leg: &Leg) -> Result<(), BrokerError> {
        self.trail.push(leg.address.clone());
        let result = leg.groups.iter().try_for_each(|queue| {
            let route = self.broker.route(queue, self.turn)?;
            self.follow(number, &route, false)
        });
        self.trail.pop();
        result
    }

    fn apply_route(
        &mut self,
        rule: &RouteRule,
        number: usize,
        message: &Arc<Message>,
        leg: &Leg,
    ) -> Result<(), BrokerError> {
        let is_readable = message.chunks().is_none_or(|chunks| chunks.check_fits_memory().is_ok());
        let whole =
            (rule.body.is_some() && is_readable).then(|| self.broker.storage.make_whole(message)).transpose()?;
        let changed = match transform(rule, whole.as_ref().unwrap_or(message)) {
            Ok(None) => number,
            Ok(Some(changed)) => self.change.add(self.change.arrivals[number].with(Arc::new(changed))),
            Err(reason) => {
                return self.divert(number, message, leg, &format!("the route from {} failed: {reason}", rule.from));
            }
        };
        for target in &rule.to {
            self.copy_count += 1;
            let refusal = if self.trail.contains(target) {
                format!("a routing loop leads back to {target}")
            } else if self.trail.len() > ROUTE_HOPS_MAX {
                format!("a routing loop is likely: the message has passed more than {ROUTE_HOPS_MAX} routes")
            } else if self.copy_count > ROUTE_COPIES_MAX {
                return Err(BrokerError::OverLimit {
                    what: "the number of copies that routes make of a message",
                    max: ROUTE_COPIES_MAX,
                });
            } else {
                let route = self.broker.route(target, self.turn)?;
                self.follow(changed, &route, false)?;
                continue;
            };
            self.divert(number, message, leg, &refusal)?;
        }
        Ok(())
    }
}

/// `None` if the route changes nothing.
fn transform(rule: &RouteRule, message: &Message) -> Result<Option<Message>, Box<dyn std::error::Error>> {
    if rule.rename.is_empty() && rule.drop.is_empty() && rule.set.is_empty() && rule.body.is_none() {
        return Ok(None);
    }
    let properties = &message.headers()?.properties;
    let changed = message.amended(|envelope, amendments| {
        let moves: Vec<_> =
            rule.rename.iter().filter_map(|(old, new)| Some((old, new, properties.get(old)?))).collect();
        moves.iter().for_each(|(old, ..)| amendments.properties.set(old, Value::Null));
        moves.iter().for_each(|(_, new, value)| amendments.properties.set(new, (*value).clone()));
        rule.drop.iter().for_each(|name| amendments.properties.set(name, Value::Null));
        rule.set.iter().for_each(|(name, value)| amendments.properties.set(name, value.clone()));
        if let Some(id) = amendments.properties.get("JMSXGroupID") {
            envelope.group = id.as_str().map(|id| Group::new(id.as_bytes(), 0));
        }
    });
    let Some(form) = rule.body else { return Ok(Some(changed)) };
    let mut headers = Headers { message_id: Some(changed.id().into_owned()), ..changed.headers()?.clone() };
    if rule.set.get("content-type").is_none() {
        // It described the old body.
        headers.properties.remove("content-type");
    }
    let converted = Message::native(changed.envelope.clone(), &headers, &convert_body(&changed.body()?, form)?);
    let original = changed.amendments().and_then(|amendments| amendments.original_destination.clone());
    Ok(Some(if original.is_some() {
        converted.amended(|_, amendments| amendments.original_destination = original)
    } else {
        converted
    }))
}
