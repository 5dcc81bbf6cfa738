//! CONNECT and DISCONNECT: starting, resuming and leaving a session (sections 3.1, 3.2 and 3.14).

use std::task::Poll;
use std::time::Duration;

use trunkline_broker::{Client, Identity, Lease, Will};
use trunkline_mqtt::{
    Connect, Frame, PACKET_BYTES_MAX, Packet, Properties, PropertyId, PropertyList, Reason, Version, Violation,
    parse_topic,
};

use super::inbound::{RECEIVE_MAX, TOPIC_ALIASES_MAX};
use super::peer::unadmitted;
use super::{Mqtt, Notes, Peer, refusal};
use crate::CloseReason;
use crate::context::{Context, Phase};

/// Room for the longest client id, will and credentials, and as much again in properties.
const CONNECT_BYTES_MAX: usize = 1 << 20;
/// The most that a PUBLISH without properties has besides its payload.
const PUBLISH_OVERHEAD_BYTES_MAX: usize = 5 + 2 + 65_535 + 2;
/// The session expiry interval that never ends.
const NEVER_S: u32 = u32::MAX;

impl Mqtt {
    pub(super) fn handshake(&mut self, input: &[u8], context: &mut Context) -> Result<Option<usize>, Violation> {
        let Some(version) = Frame::version_requested(input)? else { return Ok(None) };
        self.peer.version = version;
        let Some(frame) = Frame::split(input, CONNECT_BYTES_MAX)? else { return Ok(None) };
        let Packet::Connect(connect) = Packet::decode(frame, version)? else {
            return Err(Violation::protocol("the first packet is not CONNECT"));
        };
        self.peer = Peer::of(&connect);
        context.is_stalled = self.connect(&connect, context)?.is_pending();
        Ok((!context.is_stalled).then_some(frame.size_bytes))
    }

    fn connect(&mut self, connect: &Connect<'_>, context: &mut Context) -> Result<Poll<()>, Violation> {
        check_authentication(connect.properties)?;
        if context.log_in(connect.user_name, connect.password).map_err(unadmitted)?.is_pending() {
            return Ok(Poll::Pending);
        }
        let (properties, client) = (connect.properties, &mut context.client);
        let client_id = client_id(connect, client)?;
        // Before the take-over, so that a CONNECT that is refused harms nobody.
        let will = connect.will.map(|will| read_will(&will, context.limits.message_bytes_max, client)).transpose()?;
        let habits = context.entrance.habits;
        let takes_over = habits.steals_links != Some(false);
        let identity = Identity { client_id: &client_id, user: connect.user_name, connection_id: None, takes_over };
        if context.identify(&identity).map_err(refusal)?.is_pending() {
            return Ok(Poll::Pending);
        }
        let client = &mut context.client;
        let expiry_s = match connect.version {
            Version::V5 => properties.number(PropertyId::SessionExpiry).unwrap_or(0),
            _ if connect.clean_start => 0,
            _ => NEVER_S,
        };
        let lease = Lease { afresh: connect.clean_start, linger_ms: linger_ms(expiry_s) };
        let session_present = client.take_lease(lease).map_err(refusal)?;
        self.notes.is_kept = expiry_s > 0;
        self.window.set_size(properties.number(PropertyId::ReceiveMaximum));
        self.outbound.allow_aliases(properties.number(PropertyId::TopicAliasMaximum).unwrap_or(0));
        let to_release = if session_present { self.resume(client)? } else { Vec::new() };
        client.set_will(will).map_err(refusal)?;

        // Version 5 is told the limit, which must then hold for the whole packet.
        let overhead_bytes = if self.peer.is_v5() { 0 } else { PUBLISH_OVERHEAD_BYTES_MAX };
        self.inbound.packet_bytes_max =
            context.limits.message_bytes_max.saturating_add(overhead_bytes).clamp(1, PACKET_BYTES_MAX - 5);
        let mut granted = PropertyList::default();
        granted.number(PropertyId::ReceiveMaximum, RECEIVE_MAX.into());
        // Paho for Java sets aliases unasked, and a resumed session sends its unconfirmed messages again with nothing
        // but those. The new connection cannot know them, so the client would be disconnected at every attempt.
        if connect.clean_start {
            granted.number(PropertyId::TopicAliasMaximum, TOPIC_ALIASES_MAX.into());
        }
        granted.number(PropertyId::MaximumPacketSize, self.inbound.packet_bytes_max as u32);
        if connect.client_id.is_empty() {
            granted.text(PropertyId::AssignedClientId, &client_id);
        }
        let keep_alive_s = if connect.keep_alive_s > 0 { connect.keep_alive_s } else { habits.default_keep_alive_s };
        if keep_alive_s != connect.keep_alive_s {
            granted.number(PropertyId::ServerKeepAlive, keep_alive_s.into());
        }
        context.events_after = client.barrier().map_err(refusal)?;
        context.replies.push(context.events_after, |out| {
            let properties = granted.view();
            Packet::ConnAck { session_present, reason: Reason::SUCCESS, properties }.encode(connect.version, out);
            to_release.into_iter().for_each(|id| self.write_release(id, Reason::SUCCESS, out));
        });
        let patience = Duration::from_millis(u64::from(keep_alive_s) * 1500);
        context.liveness.agree((keep_alive_s > 0).then_some(patience), None);
        context.phase = Phase::Open;
        Ok(Poll::Ready(()))
    }

    /// Takes up a stored session. Returns the ids for which PUBREL is owed.
    fn resume(&mut self, client: &mut Client) -> Result<Vec<u16>, Violation> {
        let recalled = Notes::recall(client)?;
        self.inbound.unreleased.extend(recalled.received);
        let to_release = self.window.restore(recalled.sent, &self.notes, client)?;
        self.open_inbox(client)?;
        for (text, options, id) in recalled.filters {
            self.restore_filter(&text, options, id, client)?;
        }
        Ok(to_release)
    }

    pub(super) fn disconnect(
        &mut self,
        reason: Reason,
        properties: Properties<'_>,
        context: &mut Context,
    ) -> Result<(), Violation> {
        let client = &mut context.client;
        match properties.number(PropertyId::SessionExpiry) {
            Some(1..) if !self.notes.is_kept => {
                return Err(Violation::protocol("DISCONNECT cannot prolong a session whose expiry interval was 0"));
            }
            Some(expiry_s) => client.set_linger(linger_ms(expiry_s)),
            None => {}
        }
        if reason == Reason::SUCCESS {
            client.set_will(None).map_err(refusal)?;
        }
        self.outbound.return_unsent(client);
        context.close(CloseReason::Disconnected);
        Ok(())
    }
}

fn check_authentication(properties: Properties<'_>) -> Result<(), Violation> {
    match (properties.text(PropertyId::AuthenticationMethod), properties.get(PropertyId::AuthenticationData)) {
        (None, None) => Ok(()),
        (None, Some(_)) => Err(Violation::protocol("there is authentication data but no method")),
        (Some(_), _) => Err(Violation::new(Reason::BAD_AUTHENTICATION_METHOD, "no authentication method is supported")),
    }
}

fn client_id(connect: &Connect<'_>, client: &Client) -> Result<String, Violation> {
    match (connect.client_id, connect.version, connect.clean_start) {
        // Version 3.1 has no empty id, but ActiveMQ takes one, and Fusesource's client sends it.
        ("", Version::V5, _) | ("", _, true) => Ok(client.connection_id().to_owned()),
        ("", ..) => Err(Violation::new(
            Reason::CLIENT_IDENTIFIER_NOT_VALID,
            "an empty client id needs version 5 or a clean session",
        )),
        (own, ..) => Ok(own.to_owned()),
    }
}

fn read_will(
    will: &trunkline_mqtt::Will<'_>,
    payload_bytes_max: usize,
    client: &mut Client,
) -> Result<Will, Violation> {
    if will.payload.len() > payload_bytes_max {
        return Err(Violation::new(Reason::PACKET_TOO_LARGE, "the will is larger than a message may be"));
    }
    let message = will.to_message(parse_topic(will.topic)?, client.next_serial(), client.now_ms())?;
    let delay_s = will.properties.number(PropertyId::WillDelay).unwrap_or(0);
    let mut will = Will { retain: will.retain, message, delay_ms: u64::from(delay_s) * 1000 };
    client.prepare_will(&mut will).map_err(refusal)?;
    Ok(will)
}

fn linger_ms(expiry_s: u32) -> u64 {
    if expiry_s == NEVER_S { Lease::FOR_EVER } else { u64::from(expiry_s) * 1000 }
}
