//! The task that calls services for the broker's clients. Each call gets one reply: the response, or why there is none.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use trunkline_broker::{Client, Event, Sent};
use trunkline_dds::Participant;
use trunkline_message::convert::{BodyForm, body_text, convert_body, write_json};
use trunkline_message::{Body, Envelope, Headers, Message, Properties, Value};

use super::service::Service;
use crate::Host;
use crate::host::wall_ms;
use crate::limits::{ROS_CALL_BYTES_MAX, ROS_CALL_TIMEOUT, ROS_CALL_TIMEOUT_MAX, ROS_CALLS_MAX, ROS_SERVICE_CALLS_MAX};
use crate::turn::{Machine, Next, Turn};

/// The property of a reply that says why the call failed.
const ERROR_PROPERTY: &str = "ros_error";

pub(super) struct Call {
    message: Arc<Message>,
    pub deadline: Instant,
}

impl Call {
    pub fn new(message: Arc<Message>, now_ms: u64) -> Self {
        let patience = match message.envelope.expires_ms {
            0 => ROS_CALL_TIMEOUT,
            expires_ms => Duration::from_millis(expires_ms.saturating_sub(now_ms)).min(ROS_CALL_TIMEOUT_MAX),
        };
        Self { message, deadline: Instant::now() + patience }
    }

    /// The request. An empty body does for one that has no fields.
    pub fn json(&self) -> Result<String, String> {
        let body = match self.message.body().map_err(|error| error.to_string())? {
            body if body.size_bytes() == Some(0) => return Ok("{}".into()),
            map @ Body::Map(_) => convert_body(&map, BodyForm::Json).map_err(|error| error.to_string())?,
            body => body,
        };
        body_text(&body).map(String::from).map_err(|_| "the body must be JSON in UTF-8, or a map".into())
    }

    fn size_bytes(&self) -> usize {
        self.message.bytes().len()
    }
}

#[derive(Debug, Clone)]
pub(super) struct Failure {
    /// One of the words that `docs/ros.md` lists.
    pub kind: &'static str,
    pub cause: String,
}

impl Failure {
    pub fn new(kind: &'static str, cause: impl ToString) -> Self {
        Self { kind, cause: cause.to_string() }
    }
}

/// Calls that are over, each with its response as JSON.
pub(super) type Outcomes = Vec<(Call, Result<String, Failure>)>;

pub(super) struct Calls {
    host: Arc<Host>,
    participant: Participant,
    services: HashMap<Arc<str>, Service>,
    pending_count: usize,
    pending_bytes: usize,
    /// It is connected while there are services in use.
    client: Option<Client>,
    /// Replies that wait for room in their destinations.
    parked_count: usize,
    /// Failures that nobody is told of are logged, but not before this.
    warns_at: Instant,
}

impl Machine for Calls {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        let mut outcomes = Outcomes::new();
        self.admit(&mut outcomes, turn.now);
        self.services.retain(|_, service| {
            service.advance(&self.host, &self.participant, turn, &mut outcomes);
            !service.is_unused(self.host.settings.idle_timeout, turn)
        });
        self.begin_turn(!outcomes.is_empty(), turn);
        for (call, outcome) in outcomes {
            self.pending_count -= 1;
            self.pending_bytes -= call.size_bytes();
            if let Err(problem) = self.reply(&call.message, outcome) {
                self.warn(&call, &problem, turn.now);
            }
        }
        if let Some(client) = &mut self.client {
            client.flush();
            while let Some(event) = client.next_event() {
                self.parked_count -= usize::from(matches!(event, Event::Unparked { .. }));
            }
        }
        self.client.take_if(|_| self.services.is_empty() && self.parked_count == 0);
        Next::Wait
    }
}

impl Calls {
    pub fn new(host: Arc<Host>, participant: Participant) -> Self {
        let (services, pending_count, pending_bytes, client, parked_count) = Default::default();
        Self {
            host,
            participant,
            services,
            pending_count,
            pending_bytes,
            client,
            parked_count,
            warns_at: Instant::now(),
        }
    }

    fn admit(&mut self, outcomes: &mut Outcomes, now: Instant) {
        let arrivals = std::mem::take(&mut *self.host.ros.arrivals.lock());
        for (name, call) in arrivals {
            let crowd = if self.services.get(&name).is_some_and(|one| one.pending_count() >= ROS_SERVICE_CALLS_MAX) {
                Some(format!("{ROS_SERVICE_CALLS_MAX} calls of {name}"))
            } else if self.pending_count >= ROS_CALLS_MAX {
                Some(format!("{ROS_CALLS_MAX} calls"))
            } else {
                (self.pending_bytes >= ROS_CALL_BYTES_MAX).then(|| format!("{ROS_CALL_BYTES_MAX} bytes of calls"))
            };
            self.pending_count += 1;
            self.pending_bytes += call.size_bytes();
            match crowd {
                Some(crowd) => {
                    outcomes.push((call, Err(Failure::new("busy", format!("{crowd} are pending; try again later")))));
                }
                None => self.services.entry(name.clone()).or_insert_with(|| Service::new(name, now)).push(call),
            }
        }
    }

    fn begin_turn(&mut self, is_needed: bool, turn: &Turn<'_>) {
        self.client.iter_mut().for_each(|client| client.begin_turn(wall_ms(SystemTime::now())));
        if self.client.take_if(|client| client.is_dismissed() || client.withdrawn().is_some()).is_some() {
            self.parked_count = 0;
        }
        if self.client.is_none() && is_needed {
            let connected = self.host.connect("replies of ROS services".into(), turn.waker);
            self.client = connected.inspect_err(|cause| tracing::debug!("ROS: cannot connect: {cause}")).ok();
        }
    }

    /// The error is what the caller will not hear of.
    fn reply(&mut self, request: &Message, outcome: Result<String, Failure>) -> Result<(), String> {
        let asked = request.headers().map_err(|error| error.to_string())?;
        let Some(reply_to) = &asked.reply_to else { return outcome.map(drop).map_err(|failure| failure.cause) };
        let client =
            self.client.as_mut().ok_or("its reply is dropped, since the bridge cannot connect to the broker")?;
        if self.parked_count >= ROS_CALLS_MAX {
            return Err(format!("its reply is dropped, since {ROS_CALLS_MAX} replies wait for room already"));
        }
        let correlation_id = Some(asked.correlation_id.clone().unwrap_or_else(|| request.id().into()));
        let mut headers = Headers { correlation_id, ..Headers::default() };
        let json = outcome.unwrap_or_else(|failure| {
            headers.properties.set(ERROR_PROPERTY, failure.kind);
            let mut members = Properties::default();
            members.set("error", failure.cause.as_str());
            write_json(&Value::Map(members))
        });
        let envelope = Envelope {
            persistent: request.envelope.persistent,
            priority: request.envelope.priority,
            ..Envelope::new(reply_to.clone(), client.next_serial(), client.now_ms())
        };
        let sent = client.send(Message::native(envelope, &headers, &Body::Text(Some(json))).into());
        let sent = sent.map_err(|error| format!("its reply is dropped: {error}"))?;
        self.parked_count += usize::from(matches!(sent, Sent::Parked(_)));
        Ok(())
    }

    fn warn(&mut self, call: &Call, problem: &str, now: Instant) {
        if now >= self.warns_at {
            self.warns_at = now + Duration::from_secs(1);
            tracing::warn!("ROS: a call of {}: {}", call.message.envelope.destination, problem.escape_debug());
        }
    }
}
