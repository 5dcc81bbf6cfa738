//! Producers, their windows and their sends.

use std::collections::HashMap;

use trunkline_broker::{Barrier, BrokerError, Client, Origin, Outgoing, Producer, Sent};
use trunkline_message::{DecodeError, Envelope, FormatId, Group, Message, USER_ID};
use trunkline_openwire::{
    Identity, MovedTo, ProducerAck, ProducerId, ProducerInfo, StoredForm, TransactionId, WireMessage,
};

use super::consumers::moved_subscription;
use super::{Answer, Exception, HEADER_BYTES_MAX, OpenWire, Parked};
use crate::context::Context;

/// Most producers on one connection. Opening another is refused.
const PRODUCERS_MAX: usize = 250_000;
/// Producers whose histories one connection keeps at hand before it starts afresh.
const HISTORIES_CACHED_MAX: usize = 256;

#[derive(Default)]
pub(super) struct Producers {
    /// Whether each open producer has a window.
    open: HashMap<ProducerId, bool>,
    window_count: usize,
    histories: HashMap<ProducerId, Producer>,
}

impl Producers {
    pub fn open(&mut self, info: &ProducerInfo, is_awaited: bool, client: &mut Client) -> Result<(), Exception> {
        if self.open.len() >= PRODUCERS_MAX {
            return Err(
                BrokerError::OverLimit { what: "the number of producers on a connection", max: PRODUCERS_MAX }.into()
            );
        }
        match info.destination.as_ref().map(|address| client.open_producer(&info.producer_id.to_string(), address)) {
            // After a failover, a temporary destination's owner may not be back yet.
            Some(Err(BrokerError::NoSuchDestination(_))) if !is_awaited => {}
            Some(Err(error)) => return Err(error.into()),
            _ => {}
        }
        let had_window = self.open.insert(info.producer_id.clone(), info.window_size > 0) == Some(true);
        self.window_count = self.window_count + usize::from(info.window_size > 0) - usize::from(had_window);
        Ok(())
    }

    pub fn close(&mut self, subject: &Identity, client: &mut Client) {
        let closed: Vec<_> = match subject {
            Identity::Producer(id) => self.open.remove_entry(id).into_iter().collect(),
            Identity::Session(session) => self.open.extract_if(|id, _| id.session == session.value).collect(),
            Identity::Connection(_) => self.open.drain().collect(),
            _ => return,
        };
        for (id, has_window) in closed {
            self.window_count -= usize::from(has_window);
            client.close_producer(&id.to_string());
        }
    }

    fn has_window(&self, id: &ProducerId) -> bool {
        self.window_count > 0 && self.open.get(id) == Some(&true)
    }

    fn history(&mut self, id: &ProducerId, client: &Client) -> Producer {
        if let Some(known) = self.histories.get(id) {
            return known.clone();
        }
        if self.histories.len() >= HISTORIES_CACHED_MAX {
            self.histories.clear();
        }
        self.histories.entry(id.clone()).or_insert(client.producer(id.to_string().as_bytes())).clone()
    }
}

impl OpenWire {
    pub(super) fn send(
        &mut self,
        wire: &WireMessage<'_>,
        is_awaited: bool,
        context: &mut Context,
    ) -> Result<Answer, Exception> {
        let result = self.accept(wire, is_awaited, context);
        let windowed = wire.producer_id.as_ref().filter(|id| !is_awaited && self.producers.has_window(id));
        let window = windowed.map(|id| ProducerAck { producer_id: id.clone(), size: wire.window_bytes() });
        if let Ok(Sent::Parked(ticket)) = result {
            return Ok(Answer::Later(ticket, Parked::Send(window)));
        }
        // The window reopens for a refused message too, or the producer would hang.
        if let Some(window) = window {
            self.reply(Barrier::default(), window, context);
        }
        result.map(|_| Answer::Done)
    }

    fn accept(&mut self, wire: &WireMessage<'_>, is_awaited: bool, context: &mut Context) -> Result<Sent, Exception> {
        let client = &mut context.client;
        let transaction =
            wire.transaction_id.as_ref().map(|id| self.transaction(id, client).map(|open| open.id)).transpose()?;
        let max = context.limits.message_bytes_max;
        let message =
            wire.to_message(client.next_serial(), client.now_ms()).map_err(Exception::from).and_then(|message| {
                let is_too_large = message.bytes().len() > max + HEADER_BYTES_MAX;
                if is_too_large {
                    Err(BrokerError::OverLimit { what: "the size of the message in bytes", max }.into())
                } else {
                    Ok(message)
                }
            });
        let message =
            message.inspect_err(|Exception(cause)| transaction.into_iter().for_each(|id| client.doom(id, cause)))?;
        if let Some(place) = MovedTo::read(&wire.broker_path) {
            // A prepared branch would not remember where its messages go.
            let is_local = matches!(wire.transaction_id, Some(TransactionId::Local(_)));
            let unfit = || Exception::illegal_state("messages are moved in a local transaction");
            let transaction = transaction.filter(|_| is_local).ok_or_else(unfit)?;
            let form = StoredForm::read(&wire.cluster);
            let message = match form {
                Some(form) => {
                    unwrapped(form, message.envelope, wire).inspect_err(|error| client.doom(transaction, error))?
                }
                None => message,
            };
            let deliver_at_ms = form.map_or(0, |form| form.deliver_at_ms);
            client.send_moved(message, moved_subscription(place).as_ref(), deliver_at_ms, transaction)?;
            return Ok(Sent::Done);
        }
        // A client resends only what it waits for or must not lose, so the rest need not be remembered.
        let origin = (wire.persistent || is_awaited).then(|| Origin {
            producer: self.producers.history(&wire.message_id.producer, client),
            sequence: wire.message_id.sequence.cast_unsigned(),
        });
        Ok(client.send(Outgoing { origin, transaction, is_awaited, ..message.into() })?)
    }
}

/// The message of another protocol that a moved one wraps.
fn unwrapped(form: StoredForm, envelope: Envelope, wire: &WireMessage<'_>) -> Result<Message, DecodeError> {
    // `drain` wraps only Core's. STOMP's and MQTT's are copied into consumers' frames unchecked, so no client may write one.
    let format = crate::FORMATS.0.iter().find(|format| format.id() == form.format && form.format == FormatId::CORE);
    let format = *format.ok_or(DecodeError::UnknownCode { field: "the moved format", code: form.format.0.into() })?;
    let stored = wire.content.unwrap_or_default();
    let headers = format.headers(stored)?;
    let envelope = Envelope {
        group: headers.group_id.map(|id| Group::new(id.as_bytes(), headers.group_sequence)),
        has_reply_to: headers.reply_to.is_some(),
        names_user: headers.user_id.is_some() || headers.properties.get(USER_ID).is_some(),
        ..envelope
    };
    Ok(Message::new(envelope, format, stored.to_vec().into()))
}

#[cfg(test)]
mod tests {
    use trunkline_message::{Address, Serial};

    use super::*;

    #[test]
    fn a_client_cannot_write_a_stored_form_that_is_delivered_unchecked() {
        let wire = WireMessage { content: Some(b"\x01\x00\n\0ERROR\n\n"), ..WireMessage::default() };
        for format in [FormatId::NATIVE, FormatId::OPENWIRE, FormatId::STOMP, FormatId::AMQP, FormatId::MQTT] {
            let envelope = Envelope::new(Address::queue("q"), Serial::default(), 1);
            let refusal = unwrapped(StoredForm { format, deliver_at_ms: 0 }, envelope, &wire).err();
            assert!(matches!(refusal, Some(DecodeError::UnknownCode { field: "the moved format", .. })), "{format:?}");
        }
    }
}
