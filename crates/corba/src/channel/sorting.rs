//! What a message is to one consumer's proxy: whether it is wanted, how urgent it is, and when it expires.

use std::sync::Arc;

use parking_lot::RwLock;
use trunkline_broker::{Sorter, Standing};
use trunkline_giop::Any;
use trunkline_message::{DEFAULT_PRIORITY, Message};

use super::qos::{Property, Qos, event_value};
use super::screen::Screen;
use crate::event::{Event, Stamp, ticks_of, ticks_to_ms};
use crate::filters::MappingFilter;

pub(super) type SharedMapping = Arc<RwLock<MappingFilter>>;

pub(super) struct Sorting {
    pub screen: Screen,
    pub qos: Qos,
    pub priority_filter: Option<SharedMapping>,
    pub lifetime_filter: Option<SharedMapping>,
}

impl Sorter for Sorting {
    fn sort(&self, message: &Message, now_ms: u64) -> Option<Standing> {
        let mut stamp = stamp_of(message);
        if stamp.start_ms != 0 && !self.qos.is_on(Property::StartTimeSupported) {
            // It had a copy when the event came in.
            return None;
        }
        let envelope = &message.envelope;
        // An expiry that the event did not bring is another protocol's or a policy's, and nothing here extends it.
        let imposed_ms = Some(envelope.expires_ms).filter(|ms| *ms != stamp.expires_ms(envelope.received_ms));
        self.apply_qos(&mut stamp);
        if !self.screen.is_open() || self.priority_filter.is_some() || self.lifetime_filter.is_some() {
            let event = Event::of(message).ok().filter(|event| self.screen.may_pass(event, now_ms))?;
            self.apply_mappings(&event, &mut stamp, now_ms);
        }
        let ends = imposed_ms.into_iter().chain([stamp.expires_ms(envelope.received_ms)]);
        Some(Standing { priority: stamp.priority, deadline_ms: ends.filter(|ms| *ms != 0).min().unwrap_or(0) })
    }
}

impl Sorting {
    /// The proxy's settings stand in for what neither the event nor its supplier has asked for.
    fn apply_qos(&self, stamp: &mut Stamp) {
        if !stamp.has_priority && (stamp.priority == 0 || self.qos.is_own(Property::Priority)) {
            stamp.priority = self.qos.get(Property::Priority) as i16;
        }
        if !stamp.has_timeout && (stamp.timeout_ms == 0 || self.qos.is_own(Property::Timeout)) {
            stamp.timeout_ms = self.qos.milliseconds(Property::Timeout);
        }
        if !self.qos.is_on(Property::StopTimeSupported) {
            stamp.stop_ms = 0;
        }
    }

    /// A constraint that matches overrides the event. A filter's default does not.
    fn apply_mappings(&self, event: &Event, stamp: &mut Stamp, now_ms: u64) {
        let mapped = |filter: &Option<SharedMapping>, has_own: bool| -> Option<Any> {
            let filter = filter.as_ref()?.read();
            filter.map(&event.subject(), now_ms).or_else(|| (!has_own).then(|| filter.default_value())).cloned()
        };
        let priority = mapped(&self.priority_filter, stamp.has_priority);
        if let Some(priority) = priority.and_then(|value| event_value(Property::Priority, &value)) {
            stamp.priority = priority as i16;
        }
        let lifetime = mapped(&self.lifetime_filter, stamp.has_timeout || stamp.stop_ms != 0);
        if let Some(ticks) = lifetime.as_ref().and_then(ticks_of) {
            (stamp.timeout_ms, stamp.stop_ms) = (ticks_to_ms(ticks), 0);
        }
    }
}

/// With the priority that another protocol or a policy has given.
fn stamp_of(message: &Message) -> Stamp {
    let (stamp, priority) = (Stamp::of(message), message.envelope.priority);
    if priority == stamp.jms_priority() {
        return stamp;
    }
    Stamp { has_priority: true, priority: i16::from(priority) - i16::from(DEFAULT_PRIORITY), ..stamp }
}
