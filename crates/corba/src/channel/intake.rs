//! How a supplier's events become messages to the channel's topic.

use trunkline_broker::{BrokerError, Client, Outgoing, Sent, Ticket};
use trunkline_message::{Address, Envelope};

use super::object::Impatient;
use super::qos::{Property, Qos, event_value};
use super::screen::Screen;
use crate::event::{Event, Stamp, ticks_of, ticks_to_ms};

/// The settings of one supplier's proxy at one time.
pub(super) struct Intake {
    pub topic: Address,
    pub qos: Qos,
    pub screen: Screen,
    pub impatient: Impatient,
}

/// What the confirmation of some events has to wait for.
#[derive(Default)]
pub(super) struct Submitted {
    pub parked: Vec<Ticket>,
    pub needs_sync: bool,
}

impl Intake {
    /// Sends an event that has passed the filters.
    pub fn submit(&self, event: &Event, client: &mut Client, submitted: &mut Submitted) -> Result<(), BrokerError> {
        let now_ms = client.now_ms();
        let (stamp, persistent) = self.stamp(event, now_ms);
        let envelope = Envelope {
            persistent,
            priority: stamp.jms_priority(),
            expires_ms: stamp.expires_ms(now_ms),
            ..Envelope::new(self.topic.clone(), client.next_serial(), now_ms)
        };
        let early = (stamp.start_ms != 0).then(|| envelope.clone());
        let outgoing = event.to_message(envelope, &stamp).into();
        if let Sent::Parked(ticket) = client.send(Outgoing { deliver_at_ms: stamp.start_ms, ..outgoing })? {
            submitted.parked.push(ticket);
        }
        submitted.needs_sync |= persistent;
        let Some(envelope) = early else { return Ok(()) };
        let copy = || event.to_message(envelope.clone(), &Stamp { start_ms: 0, ..stamp });
        let impatient: Vec<_> = self.impatient.read().values().cloned().collect();
        impatient.iter().try_for_each(|name| client.send_only_to(name, copy()))
    }

    /// Also whether the event is persistent. A field whose value is not valid is only data.
    fn stamp(&self, event: &Event, now_ms: u64) -> (Stamp, bool) {
        let qos = &self.qos;
        let mut persistent = qos.is_on(Property::EventReliability);
        let mut stamp = Stamp {
            has_priority: qos.is_own(Property::Priority),
            has_timeout: qos.is_own(Property::Timeout),
            priority: qos.get(Property::Priority) as i16,
            timeout_ms: qos.milliseconds(Property::Timeout),
            ..Stamp::default()
        };
        for (name, value) in event.structured().into_iter().flat_map(|event| &event.variable_header) {
            let instant_ms = || ticks_of(value).map_or(0, Stamp::instant_ms);
            match name.as_str() {
                "EventReliability" => {
                    persistent = event_value(Property::EventReliability, value).map_or(persistent, |it| it == 1);
                }
                "Priority" if let Some(priority) = event_value(Property::Priority, value) => {
                    (stamp.has_priority, stamp.priority) = (true, priority as i16);
                }
                "Timeout" if let Some(ticks) = ticks_of(value) => {
                    (stamp.has_timeout, stamp.timeout_ms) = (true, ticks_to_ms(ticks));
                }
                "StartTime" if qos.is_on(Property::StartTimeSupported) && instant_ms() > now_ms => {
                    stamp.start_ms = instant_ms();
                }
                "StopTime" if qos.is_on(Property::StopTimeSupported) => stamp.stop_ms = instant_ms(),
                _ => {}
            }
        }
        (stamp, persistent)
    }
}
