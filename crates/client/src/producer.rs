use std::pin::Pin;
use std::sync::atomic::{AtomicI64, Ordering};
use std::task::{Context, Poll};

use tokio::sync::oneshot;
use trunkline_message::{self as common, Address, Properties};
use trunkline_openwire::{
    BodyKind, MessageId, ProducerId, ProducerInfo, Utf, WireMessage, encode_body, encode_properties,
};

use crate::body::map_into_common;
use crate::link::State;
use crate::message::{GROUP_ID, GROUP_SEQUENCE, now_ms};
use crate::registration::Registration;
use crate::{Body, Destination, Error, ErrorKind, Message, Result, Session};

/// Sends messages to one destination, in order. It closes when dropped.
#[derive(Debug)]
pub struct Producer {
    registration: Registration,
    id: ProducerId,
    destination: Address,
    last_sequence: AtomicI64,
}

impl Producer {
    pub(crate) async fn open(session: &Session, destination: Address) -> Result<Self> {
        let id = ProducerId {
            connection: session.ids.connection.clone(),
            session: session.number,
            value: session.ids.next(),
        };
        let info =
            ProducerInfo { producer_id: id.clone(), destination: Some(destination.clone()), ..Default::default() };
        let registration = session.registration.child(id.clone()).announce(info).await?;
        Ok(Self { registration, id, destination, last_sequence: AtomicI64::new(0) })
    }

    /// Sends a message and waits until the broker confirms it. A confirmed persistent message is on disk.
    pub async fn send(&self, message: &Message) -> Result<()> {
        self.send_pipelined(message).await?.await
    }

    /// Starts to send a message, and returns its confirmation to be awaited later.
    ///
    /// Many messages can be under way at once, which is far faster than [`Producer::send`]. This waits only while the
    /// broker is behind. If it is cancelled, the message was not sent.
    pub async fn send_pipelined(&self, message: &Message) -> Result<Confirmation> {
        if message.priority > 9 {
            return Err(invalid(format!("the priority is {}, but must be from 0 to 9", message.priority)));
        }
        let converted;
        let (kind, content) = match &message.body {
            Body::Bytes(bytes) => (BodyKind::Bytes, Some(bytes.into())),
            other => {
                converted = other.clone().into_common();
                encode_body(&converted).map_err(Error::unsendable)?
            }
        };
        let mut properties = map_into_common(message.properties.clone());
        let (group_id, group_sequence) = take_group(&mut properties)?;
        let mut marshalled = Vec::new();
        if !properties.is_empty() {
            encode_properties(&properties, &mut marshalled).map_err(Error::unsendable)?;
        }
        let reply_to = message.reply_to.as_ref().map(Destination::checked).transpose()?;

        let link = &self.registration.link;
        link.wait_until(State::has_room).await;
        let timestamp_ms = now_ms();
        let lifetime_ms = message.time_to_live.map(|time| i64::try_from(time.as_millis().max(1)).unwrap_or(i64::MAX));
        link.with(|state| {
            // Numbered under the lock, so that the numbers rise on the wire.
            let sequence = self.last_sequence.fetch_add(1, Ordering::Relaxed) + 1;
            state.request(WireMessage {
                kind,
                producer_id: Some(self.id.clone()),
                destination: Some(self.destination.clone()),
                message_id: MessageId::new(self.id.clone(), sequence),
                group_id: group_id.as_deref().map(Utf::from),
                group_sequence,
                correlation_id: message.correlation_id().map(Utf::from),
                message_type: message.message_type().map(Utf::from),
                persistent: message.persistent,
                priority: message.priority.cast_signed(),
                expiration_ms: lifetime_ms.map_or(0, |lifetime_ms| timestamp_ms.saturating_add(lifetime_ms)),
                timestamp_ms,
                reply_to,
                content: content.as_deref(),
                properties: (!marshalled.is_empty()).then_some(&marshalled),
                ..WireMessage::default()
            })
        })
    }
}

/// The group's two properties travel as fields of the message.
fn take_group(properties: &mut Properties) -> Result<(Option<String>, i32)> {
    let id = match properties.remove(GROUP_ID) {
        None => None,
        Some(common::Value::String(id)) => Some(id),
        Some(_) => return Err(invalid(format!("the property {GROUP_ID} must be a string"))),
    };
    let sequence = properties.remove(GROUP_SEQUENCE).map_or(Some(0), |value| value.to_i64()?.try_into().ok());
    Ok((id, sequence.ok_or_else(|| invalid(format!("the property {GROUP_SEQUENCE} must be a 32-bit integer")))?))
}

fn invalid(cause: String) -> Error {
    Error::new(ErrorKind::InvalidInput, cause)
}

/// Resolves when the broker has accepted or refused a message. Dropping it does not withdraw the message.
#[derive(Debug)]
#[must_use = "a refusal goes unnoticed unless the confirmation is awaited"]
pub struct Confirmation(pub(crate) oneshot::Receiver<Result<()>>);

impl Future for Confirmation {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context).map(|answer| answer.unwrap_or_else(|_| Err(Error::lost("no answer came"))))
    }
}
