//! The half of a link that stores what ActiveMQ forwards.

use trunkline_broker::{BrokerError, Client, Sent, Ticket};
use trunkline_openwire::{ExceptionResponse, JavaException, Response, WireMessage};

use super::Shared;
use super::pact::Pact;
use crate::intake::Intake;
use crate::openwire::Channel;

/// The command to answer, if the peer waits for that.
type Request = Option<i32>;

#[derive(Default)]
pub(super) struct Receiving {
    intake: Intake<Request>,
}

impl Receiving {
    pub fn take(
        &mut self,
        (mut wire, request): (WireMessage<'_>, Request),
        pact: &Pact,
        shared: &Shared,
        client: &mut Client,
    ) -> Result<(), (Request, BrokerError)> {
        let is_topic = wire.destination.as_ref().is_some_and(|address| address.kind.is_topic());
        let key = is_topic.then(|| (wire.message_id.clone(), wire.destination.clone()));
        let path = wire.broker_path.get_or_insert_with(|| vec![pact.peer_id.clone()]);
        // Held until the message is stored, so that no other link stores it meanwhile.
        let seen = key.map(|key| (key, shared.received.lock()));
        if seen.as_ref().is_some_and(|(key, recent)| path.contains(&pact.own_id) || recent.get(key).is_some()) {
            self.intake.pass_over(request);
            return Ok(());
        }
        wire.received_by_bridge = true;
        let message = wire.to_message(client.next_serial(), client.now_ms()).map_err(BrokerError::from);
        match message.and_then(|message| self.intake.store(message, request, client)) {
            Ok(Sent::Done) => seen.into_iter().for_each(|(key, mut recent)| recent.insert(key, ())),
            Ok(Sent::Parked(_)) => {}
            Err(error) => self.fail(request, error)?,
        }
        Ok(())
    }

    pub fn unpark(&mut self, ticket: Ticket, result: Result<(), BrokerError>) -> Result<(), (Request, BrokerError)> {
        self.intake.unpark(ticket, result).map_or(Ok(()), |(request, error)| self.fail(request, error))
    }

    /// A reply whose temporary destination has gone is dropped.
    fn fail(&mut self, request: Request, error: BrokerError) -> Result<(), (Request, BrokerError)> {
        if !matches!(&error, BrokerError::NoSuchDestination(address) if address.kind.is_temporary()) {
            return Err((request, error));
        }
        self.intake.pass_over(request);
        Ok(())
    }

    /// Confirms what is safe on disk, and returns how much that was.
    pub fn confirm(&mut self, client: &mut Client, channel: &mut Channel, out: &mut Vec<u8>) -> Result<usize, String> {
        let synced = self.intake.take_synced(client).map_err(|error| error.to_string())?;
        synced.iter().flatten().try_for_each(|&correlation_id| channel.tell(Response { correlation_id }, out))?;
        Ok(synced.len())
    }
}

/// ActiveMQ keeps a message that is refused, ends the link and dials again.
pub(super) fn refuse(
    (request, error): (Request, BrokerError),
    channel: &mut Channel,
    out: &mut Vec<u8>,
) -> Result<(), String> {
    let reason = format!("a message cannot be stored: {error}");
    let Some(correlation_id) = request else { return Err(reason) };
    tracing::warn!(reason, "refusing what ActiveMQ forwards");
    let exception = Some(JavaException::new("javax.jms.JMSException", reason));
    channel.tell(ExceptionResponse { correlation_id, exception }, out)
}
