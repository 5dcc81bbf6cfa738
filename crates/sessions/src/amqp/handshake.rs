//! From the first bytes to the open frame: protocol headers (2.2), SASL (5.3) and opening (2.4.1).

use std::task::Poll;
use std::time::Duration;

use trunkline_amqp::{AMQP_HEADER, Body, Error, FRAME_BYTES_MIN, MapBuilder, Open, Put, SASL_HEADER, Symbols};
use trunkline_amqp::{SaslChallenge, SaslMechanisms, SaslOutcome, condition};
use trunkline_broker::{BrokerError, Identity};
use trunkline_message::AddressKind;

use super::{Amqp, FRAME_BYTES_MAX, Refusal};
use crate::context::{Context, Phase};
use crate::{CloseReason, Entrance};

/// The silence after which the broker gives up. As the standard advises, it asks for a frame twice as often.
const IDLE_TIME_OUT_MS: u32 = 60_000;

const SOLE_CONNECTION: &str = "sole-connection-for-container";
pub(super) const DELAYED_DELIVERY: &str = "DELAYED_DELIVERY";
pub(super) const SHARED_SUBSCRIPTIONS: &str = "SHARED-SUBS";
const ANONYMOUS_RELAY: &str = "ANONYMOUS-RELAY";
const CAPABILITIES: [&str; 4] = [SOLE_CONNECTION, ANONYMOUS_RELAY, DELAYED_DELIVERY, SHARED_SUBSCRIPTIONS];
const JMS_CAPABILITIES: [&str; 3] = [SOLE_CONNECTION, ANONYMOUS_RELAY, DELAYED_DELIVERY];
/// The value of `sole-connection-enforcement-policy` that closes the older connection.
const CLOSE_EXISTING: u64 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Header {
        is_authenticated: bool,
    },
    SaslInit,
    /// PLAIN was chosen without credentials, which the broker has asked for.
    SaslResponse,
    Open,
    Opened,
}

impl Amqp {
    pub(super) fn exchange_headers(
        &mut self,
        input: &[u8],
        is_authenticated: bool,
        context: &mut Context,
    ) -> Option<usize> {
        let received = &input[..input.len().min(AMQP_HEADER.len())];
        let is_sasl = !is_authenticated && SASL_HEADER.starts_with(received);
        let is_known = is_sasl || AMQP_HEADER.starts_with(received);
        if is_known && received.len() < AMQP_HEADER.len() {
            return None;
        }
        match if is_known && !is_sasl { context.log_in(None, None) } else { Poll::Ready(Ok(())) } {
            Poll::Ready(Ok(())) => {}
            Poll::Pending => {
                context.is_stalled = true;
                return None;
            }
            Poll::Ready(Err(refusal)) => {
                // This answer tells a client that it needs SASL (5.3.1).
                context.reply(|out| out.extend_from_slice(&SASL_HEADER));
                context.close(CloseReason::Refused(refusal.to_string()));
                return Some(received.len());
            }
        }
        context.reply(|out| out.extend_from_slice(if is_sasl { &SASL_HEADER } else { &AMQP_HEADER }));
        self.stage = if is_sasl { Stage::SaslInit } else { Stage::Open };
        if !is_known {
            context.close(CloseReason::Violation("its protocol header is not that of AMQP 1.0".into()));
        } else if is_sasl {
            // A client picks the first that it can use, so it is offered only those that can work.
            let Entrance { access, certificate, .. } = &context.entrance;
            let is_external = certificate.as_deref().is_some_and(|subject| access.admits_certificate(subject));
            let offered = &["EXTERNAL", "PLAIN", "ANONYMOUS"]
                [usize::from(!is_external)..2 + usize::from(access.admits_anonymous())];
            self.connection.answer(0, &SaslMechanisms { mechanisms: Symbols::Listed(offered) }, context);
        }
        Some(received.len())
    }

    pub(super) fn shake_hands(&mut self, body: &Body<'_>, context: &mut Context) -> Result<(), Refusal> {
        let (user, password) = match (self.stage, body) {
            (Stage::Open, Body::Empty) => return Ok(()),
            (Stage::Open, Body::Open(open)) => return self.open(open, context),
            (Stage::Open, _) => return Err(Refusal::new(condition::ILLEGAL_STATE, "the first frame must be open")),
            (Stage::SaslInit, Body::SaslInit(init)) => match (init.mechanism.0, init.initial_response) {
                ("ANONYMOUS", _) => (None, None),
                ("EXTERNAL", _) if context.entrance.certificate.is_some() => (None, None),
                ("PLAIN", None | Some([])) => {
                    self.stage = Stage::SaslResponse;
                    self.connection.answer(0, &SaslChallenge::default(), context);
                    return Ok(());
                }
                ("PLAIN", Some(credentials)) => plain_login(credentials)?,
                (other, _) => return Err(unauthenticated(format!("the SASL mechanism {other:?} was not offered"))),
            },
            (Stage::SaslResponse, Body::SaslResponse(response)) => plain_login(response.response)?,
            _ => return Err(unauthenticated("it sent a frame that SASL does not allow here")),
        };
        match context.log_in(user, password.map(str::as_bytes)) {
            Poll::Pending => context.is_stalled = true,
            Poll::Ready(Err(refusal)) => {
                let outcome = if refusal.is_temporary() { SaslOutcome::TRY_LATER } else { SaslOutcome::REFUSED };
                self.connection.answer(0, &outcome, context);
                context.close(CloseReason::Refused(refusal.to_string()));
            }
            Poll::Ready(Ok(())) => {
                self.connection.user = user.or(context.entrance.certificate.as_deref()).map(Into::into);
                self.connection.answer(0, &SaslOutcome::OK, context);
                self.stage = Stage::Header { is_authenticated: true };
            }
        }
        Ok(())
    }

    /// Ends the connection in the way that its stage allows.
    pub(super) fn refuse(&mut self, refusal: &Refusal, context: &mut Context) {
        let reason = CloseReason::Violation(refusal.description.clone());
        match self.stage {
            Stage::Opened => self.connection.close(Some(refusal.error()), reason, context),
            Stage::Open => self.refuse_open(refusal.error(), reason, context),
            _ => {
                self.connection.answer(0, &SaslOutcome::REFUSED, context);
                context.close(CloseReason::Refused(refusal.description.clone()));
            }
        }
    }

    fn open(&mut self, open: &Open<'_>, context: &mut Context) -> Result<(), Refusal> {
        let frame_bytes_max = open.max_frame_size.unwrap_or(u32::MAX);
        if frame_bytes_max < FRAME_BYTES_MIN {
            return Err(Refusal::new(condition::INVALID_FIELD, format!("max-frame-size is below {FRAME_BYTES_MIN}")));
        }
        match identify(open, self.connection.user.as_deref(), context) {
            Poll::Pending => context.is_stalled = true,
            Poll::Ready(Err(error @ BrokerError::Denied { .. })) => {
                let reason = CloseReason::Refused(error.to_string());
                self.refuse_open(Refusal::from(error).error(), reason, context);
            }
            Poll::Ready(Err(error)) => {
                let (refusal, mut info) = (Refusal::new(condition::INVALID_FIELD, error), MapBuilder::default());
                info.add("invalid-field", |out| out.put_symbol("container-id"));
                let reason = CloseReason::Refused(refusal.description.clone());
                self.refuse_open(Error { info: info.encoded(), ..refusal.error() }, reason, context);
            }
            Poll::Ready(Ok(())) => {
                let connection = &mut self.connection;
                connection.container_id = open.container_id.to_owned();
                connection.frame_bytes_max = frame_bytes_max.min(FRAME_BYTES_MAX) as usize;
                connection.channel_max = open.channel_max.unwrap_or(u16::MAX);
                connection.is_qpid_jms = open.properties.and_then(|map| map.get("product")?.text()) == Some("QpidJMS");
                // NMS names no product. Like Qpid JMS, which it follows, it desires what JMS needs.
                connection.is_jms = connection.is_qpid_jms
                    || JMS_CAPABILITIES.iter().all(|capability| open.desired_capabilities.contains(capability));
                let peers_time_out =
                    open.idle_time_out_ms.filter(|ms| *ms > 0).map(|ms| Duration::from_millis(ms.into()));
                let own_time_out = idle_time_out_ms(context).map(|ms| Duration::from_millis(ms.into()));
                context.liveness.agree(own_time_out, peers_time_out.map(|time_out| time_out / 2));
                (self.stage, context.phase) = (Stage::Opened, Phase::Open);
                self.send_open(MapBuilder::default(), context);
            }
        }
        Ok(())
    }

    /// A close may only follow an open, which here warns the peer that it is coming.
    fn refuse_open(&mut self, error: Error<'_>, reason: CloseReason, context: &mut Context) {
        let mut properties = MapBuilder::default();
        properties.add("amqp:connection-establishment-failed", |out| out.put_bool(true));
        self.send_open(properties, context);
        self.connection.close(Some(error), reason, context);
    }

    fn send_open(&mut self, mut properties: MapBuilder, context: &mut Context) {
        // Qpid JMS puts the prefixes before the names that it sends, and takes them off those that it receives.
        for (key, text) in [
            ("product", "Trunkline"),
            ("version", env!("CARGO_PKG_VERSION")),
            ("queue-prefix", AddressKind::Queue.prefix()),
            ("topic-prefix", AddressKind::Topic.prefix()),
        ] {
            properties.add(key, |out| out.put_string(text));
        }
        let open = Open {
            container_id: &context.client.broker_id(),
            max_frame_size: Some(FRAME_BYTES_MAX),
            channel_max: Some(self.connection.channel_max),
            idle_time_out_ms: idle_time_out_ms(context).map(|ms| ms.div_ceil(2)),
            offered_capabilities: Symbols::Listed(&CAPABILITIES),
            properties: properties.encoded(),
            ..Open::default()
        };
        self.connection.answer(0, &open, context);
    }
}

fn idle_time_out_ms(context: &Context) -> Option<u32> {
    Some(context.entrance.habits.idle_time_out_ms.unwrap_or(IDLE_TIME_OUT_MS)).filter(|ms| *ms > 0)
}

/// A container may have many connections, unless one of them asks to be the only one.
fn identify(open: &Open<'_>, user: Option<&str>, context: &mut Context) -> Poll<Result<(), BrokerError>> {
    let is_sole = open.desired_capabilities.contains(SOLE_CONNECTION);
    let policy = open.properties.and_then(|map| map.get("sole-connection-enforcement-policy")?.unsigned());
    let takes_over =
        is_sole && policy.map_or(context.entrance.habits.steals_links == Some(true), |it| it == CLOSE_EXISTING);
    let identity = Identity { client_id: open.container_id, user, connection_id: None, takes_over };
    if is_sole { context.client.identify(&identity) } else { context.client.identify_shared(&identity) }
}

fn unauthenticated(reason: impl std::fmt::Display) -> Refusal {
    Refusal::new(condition::UNAUTHORIZED_ACCESS, reason)
}

/// Reads RFC 4616's authorisation identity, user and password.
fn plain_login(credentials: &[u8]) -> Result<(Option<&str>, Option<&str>), Refusal> {
    match str::from_utf8(credentials).map(|text| text.split('\0').collect::<Vec<_>>()).as_deref() {
        Ok([_, user, password]) => Ok((Some(user), Some(password))),
        _ => Err(unauthenticated("its SASL PLAIN response is not three fields of UTF-8")),
    }
}
