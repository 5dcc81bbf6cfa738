//! Deliveries at QoS 1 and 2 that are not finished, and their packet ids (sections 4.3, 4.4 and 4.9).
//!
//! A resent message must have its first id. The id follows from the message's key in the inbox, so QoS 1 needs a note
//! only when that id is taken. QoS 2 always has one, since PUBREL is still owed when the message has gone.

use rustc_hash::FxHashMap;
use trunkline_broker::{Client, ConsumerId, Outcome, Receipt};
use trunkline_mqtt::{Ack, AckKind, QoS, Reason, Violation};

use super::notes::SentNote;
use super::{Mqtt, Notes, refusal};
use crate::context::Context;

/// Deliveries in flight to a client that names no lower receive maximum. Further ones wait in the broker.
const WINDOW_MAX: u32 = 1024;
const ID_COUNT: u64 = u16::MAX as u64;

pub(super) struct Flight {
    /// The packet that moves it on.
    awaits: AckKind,
    /// `None` once the message has been settled.
    receipt: Option<Receipt>,
    /// The consumer whose credit it took.
    consumer: Option<ConsumerId>,
    is_noted: bool,
}

#[derive(Default)]
pub(super) struct Window {
    size: u32,
    flights: FxHashMap<u16, Flight>,
    /// What an earlier connection sent and this one has yet to send again, by key and by id.
    owed: FxHashMap<u64, SentNote>,
    owed_keys: FxHashMap<u16, u64>,
}

impl Window {
    pub fn set_size(&mut self, receive_maximum: Option<u32>) {
        self.size = receive_maximum.unwrap_or(WINDOW_MAX).min(WINDOW_MAX);
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn has_room(&self) -> bool {
        self.flights.len() < self.size as usize
    }

    /// Returns the ids whose messages have gone from the inbox, so that only PUBREL remains to be sent.
    pub fn restore(&mut self, sent: Vec<SentNote>, notes: &Notes, client: &mut Client) -> Result<Vec<u16>, Violation> {
        let mut to_release = Vec::new();
        for note in sent {
            if client.inbox_holds(note.key) {
                self.owed.insert(note.key, note);
                self.owed_keys.insert(note.id, note.key);
            } else if note.qos == QoS::ExactlyOnce {
                let flight = Flight { awaits: AckKind::PubComp, receipt: None, consumer: None, is_noted: true };
                self.flights.insert(note.id, flight);
                to_release.push(note.id);
            } else {
                notes.forget_sent(note.id, client)?;
            }
        }
        Ok(to_release)
    }

    /// How a message of the inbox was sent before, if that was noted.
    #[inline]
    pub fn earlier(&self, receipt: Receipt) -> Option<SentNote> {
        if self.owed.is_empty() { None } else { self.owed.get(&receipt.key()).copied() }
    }

    /// A free id, and whether it is the one that the message's key gives. The window is far smaller than the range.
    pub fn choose_id(&self, receipt: Receipt, is_shared: bool) -> (u16, bool) {
        // Shared subscriptions start half-way round, out of the way of the inbox.
        let first = receipt.key() % ID_COUNT + u64::from(is_shared) * (ID_COUNT / 2);
        let mut ids = (first..).map(|number| (number % ID_COUNT) as u16 + 1).enumerate();
        let (skipped, id) = ids
            .find(|(_, id)| !self.flights.contains_key(id) && !self.owed_keys.contains_key(id))
            .expect("the range has no end");
        (id, skipped == 0)
    }

    pub fn launch(&mut self, id: u16, qos: QoS, receipt: Receipt, consumer: ConsumerId, is_noted: bool) {
        self.owed_keys.remove(&id).and_then(|key| self.owed.remove(&key));
        let awaits = if qos == QoS::ExactlyOnce { AckKind::PubRec } else { AckKind::PubAck };
        self.flights.insert(id, Flight { awaits, receipt: Some(receipt), consumer: Some(consumer), is_noted });
    }
}

impl Mqtt {
    /// Handles PUBACK, PUBREC and PUBCOMP. An unknown id is harmless: a client may answer a resend twice.
    pub(super) fn acknowledge(&mut self, ack: &Ack<'_>, context: &mut Context) -> Result<(), Violation> {
        let (&Ack { kind, id, reason, .. }, client) = (ack, &mut context.client);
        let goes_on = kind == AckKind::PubRec && !reason.is_failure();
        let Some(flight) = self.window.flights.get_mut(&id) else {
            // A message that is still to be sent again has to be answered then.
            if goes_on && !self.window.owed_keys.contains_key(&id) {
                context.reply(|out| self.write_release(id, Reason::PACKET_IDENTIFIER_NOT_FOUND, out));
            }
            return Ok(());
        };
        if kind != flight.awaits && (kind, flight.awaits) != (AckKind::PubRec, AckKind::PubComp) {
            return Err(Violation::protocol(format!("{kind:?} was sent for {id}, which awaits {:?}", flight.awaits)));
        }
        // A refusal ends the delivery too (section 4.4).
        client.settle(flight.receipt.take().as_slice(), &Outcome::Accepted);
        if goes_on {
            flight.awaits = AckKind::PubComp;
            // After PUBREL the client would take the message for a new one, so it must be gone from the disk first.
            let barrier = client.barrier().map_err(refusal)?;
            context.replies.push(barrier, |out| self.write_release(id, Reason::SUCCESS, out));
        } else if let Some(Flight { consumer, is_noted, .. }) = self.window.flights.remove(&id) {
            consumer.inspect(|consumer| client.grant(*consumer, 1));
            if is_noted {
                self.notes.forget_sent(id, client)?;
            }
        }
        Ok(())
    }

    pub(super) fn write_release(&self, id: u16, reason: Reason, out: &mut Vec<u8>) {
        self.peer.write_ack(AckKind::PubRel, id, reason, out);
    }
}
