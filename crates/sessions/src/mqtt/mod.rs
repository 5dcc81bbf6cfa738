//! MQTT 3.1, 3.1.1 and 5. Section numbers are those of the OASIS standard for version 5.
//!
//! An MQTT session is the core's lease on a client id. Its subscriptions feed the lease's inbox, which keeps their
//! messages in one order, and the rest of its state is in the lease's notes.

mod connect;
mod filters;
mod inbound;
mod notes;
mod outbound;
mod pace;
mod peer;
mod subscribe;
mod window;

use trunkline_broker::Event;
use trunkline_mqtt::{AckKind, Frame, Packet, Reason, Violation};

use self::filters::Filters;
use self::inbound::Inbound;
use self::notes::Notes;
use self::outbound::Outbound;
use self::peer::{Peer, refusal};
use self::window::Window;
use crate::CloseReason;
use crate::context::{Context, Phase, Protocol};

#[derive(Default)]
pub(crate) struct Mqtt {
    peer: Peer,
    notes: Notes,
    filters: Filters,
    inbound: Inbound,
    outbound: Outbound,
    window: Window,
}

impl Mqtt {
    /// Handles the packet at the front of `input`. Returns its size, or `None` if it has to wait.
    #[inline]
    fn step(&mut self, input: &[u8], context: &mut Context) -> Result<Option<usize>, Violation> {
        if !matches!(context.phase, Phase::Open) {
            return self.handshake(input, context);
        }
        let Some(frame) = Frame::split(input, self.inbound.packet_bytes_max)? else { return Ok(None) };
        match Packet::decode(frame, self.peer.version)? {
            Packet::Publish(publish) => self.publish(&publish, context)?,
            Packet::Ack(ack) if ack.kind == AckKind::PubRel => self.release(ack.id, context)?,
            Packet::Ack(ack) => self.acknowledge(&ack, context)?,
            Packet::Subscribe { id, properties, filters } => self.subscribe(id, properties, &filters, context)?,
            Packet::Unsubscribe { id, filters, .. } => self.unsubscribe(id, &filters, context)?,
            Packet::PingReq => context.reply(|out| Packet::PingResp.encode(self.peer.version, out)),
            Packet::Disconnect { reason, properties } => self.disconnect(reason, properties, context)?,
            Packet::Connect(_) => return Err(Violation::protocol("a second CONNECT was sent")),
            Packet::Auth { .. } => return Err(Violation::protocol("AUTH was sent, but CONNECT named no method")),
            Packet::ConnAck { .. } | Packet::SubAck { .. } | Packet::UnsubAck { .. } | Packet::PingResp => {
                return Err(Violation::protocol("a packet was sent that is for servers to send"));
            }
        }
        Ok(Some(frame.size_bytes))
    }

    #[cold]
    fn refuse(&mut self, violation: Violation, context: &mut Context) {
        self.end(&violation, context);
        let text = violation.text.into_owned();
        context.close(match violation.reason {
            Reason::MALFORMED_PACKET | Reason::PROTOCOL_ERROR => CloseReason::Violation(text),
            _ => CloseReason::Refused(text),
        });
    }

    /// Tells the client why the broker is closing its connection, if its version has a way to.
    fn end(&mut self, why: &Violation, context: &mut Context) {
        let is_connected = matches!(context.phase, Phase::Open);
        context.reply(|out| self.peer.write_farewell(why, is_connected, out));
        self.outbound.return_unsent(&mut context.client);
    }
}

impl Protocol for Mqtt {
    fn receive(&mut self, input: &[u8], context: &mut Context) -> usize {
        let mut used = 0;
        while context.takes_input() {
            match self.step(&input[used..], context) {
                Ok(Some(size_bytes)) => used += size_bytes,
                Ok(None) => break,
                Err(violation) => self.refuse(violation, context),
            }
        }
        used
    }

    fn deliver(&mut self, event: Event, context: &mut Context, out: &mut Vec<u8>) {
        let result = match event {
            Event::Deliveries { consumer, deliveries, .. } => self.send_deliveries(consumer, deliveries, context, out),
            Event::Unparked { ticket, result } => self.unparked(ticket, result, context),
            Event::Evicted => {
                self.closing(&CloseReason::Evicted, context);
                return context.close(CloseReason::Evicted);
            }
            _ => Ok(()),
        };
        result.unwrap_or_else(|violation| self.refuse(violation, context));
    }

    fn idle(&mut self, context: &mut Context, out: &mut Vec<u8>) {
        self.send_waiting(context, out).unwrap_or_else(|violation| self.refuse(violation, context));
    }

    fn closing(&mut self, reason: &CloseReason, context: &mut Context) {
        let code = match reason {
            CloseReason::Evicted => Reason::SESSION_TAKEN_OVER,
            CloseReason::Dismissed => Reason::ADMINISTRATIVE_ACTION,
            CloseReason::Silent => Reason::KEEP_ALIVE_TIMEOUT,
            CloseReason::Stalled(_) => Reason::QUOTA_EXCEEDED,
            CloseReason::Withdrawn(_) => Reason::NOT_AUTHORIZED,
            CloseReason::Stopping => Reason::SERVER_SHUTTING_DOWN,
            _ => return self.outbound.return_unsent(&mut context.client),
        };
        self.end(&Violation::new(code, reason.to_string()), context);
    }

    /// Only clients send keep-alives, so none is ever due.
    fn keep_alive(&mut self, _out: &mut Vec<u8>) {}
}
