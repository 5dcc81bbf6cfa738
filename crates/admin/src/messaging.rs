//! Sends and receives for a request, as a client of the broker like any other.

use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use trunkline_access::{Right, Role};
use trunkline_broker::{Client, Event, Outgoing, Sent, members};
use trunkline_message::{Address, Body, Envelope, Group, Headers, Message};

use crate::{ApiError, Call, Code, now_ms};

/// How long a send waits for room in a full destination.
const ROOM_WAIT_MAX: Duration = Duration::from_secs(10);

pub(crate) struct Draft {
    pub destination: Address,
    pub headers: Headers,
    pub body: Body,
    pub persistent: bool,
    pub priority: u8,
    /// 0 for ever.
    pub time_to_live_ms: u64,
}

#[derive(Default)]
struct Bell(Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

pub(crate) struct Messenger {
    pub client: Client,
    bell: Arc<Bell>,
}

impl Messenger {
    /// It has the caller's rights and limits.
    pub fn new(call: &Call) -> Result<Self, ApiError> {
        let (mut messenger, principal) = (Self::unchecked(call), &call.principal);
        // An operator may do more here than its rights allow on the messaging protocols.
        if principal.role() < Role::Operator || (principal.is_unrestricted() && !principal.is_unchecked()) {
            let waker = Waker::from(messenger.bell.clone());
            messenger.client.act_as(call.admin.parts.access.admit(principal.clone(), call.peer, waker)?);
        }
        Ok(messenger)
    }

    pub fn unchecked(call: &Call) -> Self {
        let bell = Arc::<Bell>::default();
        Self { client: call.broker().connect(Waker::from(bell.clone()), now_ms()), bell }
    }

    /// Whether an operator has closed the connection, or its user's access has ended.
    pub fn must_close(&mut self) -> bool {
        self.client.begin_turn(now_ms());
        self.client.is_dismissed() || self.client.withdrawn().is_some()
    }

    /// `None` once `deadline` has passed, or the connection must close.
    pub async fn next_event(&mut self, deadline: Instant) -> Option<Event> {
        loop {
            if self.must_close() {
                return None;
            }
            self.client.flush();
            if let event @ Some(_) = self.client.next_event() {
                return event;
            }
            timeout_at(deadline, self.bell.0.notified()).await.ok()?;
        }
    }

    /// Returns once all that it has done is on disk.
    pub async fn sync(&mut self) -> Result<(), ApiError> {
        let barrier = self.client.barrier()?;
        self.client.flush();
        while !self.client.has_passed(barrier) {
            self.bell.0.notified().await;
        }
        Ok(())
    }
}

/// Returns the message's id, once it is safe.
pub(crate) async fn send(call: &Call, draft: Draft) -> Result<String, ApiError> {
    let Draft { destination, headers, body, persistent, priority, time_to_live_ms } = draft;
    call.note("target", destination.to_string());
    members(&destination)?.iter().try_for_each(|member| call.require(Right::Write, member))?;
    let bytes_max = call.link.visitor.message_bytes_max;
    if body.size_bytes().is_some_and(|size_bytes| size_bytes > bytes_max) {
        let error = ApiError::new(Code::TooLarge, format!("the message is above the limit of {bytes_max} bytes"));
        return Err(error.hint("raise message_size under [limits]"));
    } else if priority > 9 {
        return Err(ApiError::invalid(format!("{priority} is not a priority")).hint("give one from 0 to 9"));
    }
    let mut messenger = Messenger::new(call)?;
    if let Some(until_ms) = messenger.client.paused_until_ms() {
        tokio::time::sleep(Duration::from_millis(until_ms.saturating_sub(now_ms()))).await;
    }
    let now_ms = now_ms();
    messenger.client.begin_turn(now_ms);
    let envelope = Envelope {
        persistent,
        priority,
        expires_ms: if time_to_live_ms == 0 { 0 } else { now_ms.saturating_add(time_to_live_ms).min(i64::MAX as u64) },
        group: headers.group_id.as_ref().map(|id| Group::new(id.as_bytes(), headers.group_sequence)),
        has_directives: headers.properties.iter().any(|(name, _)| name.contains("AMQ_") || name == "ActiveMQ.Retain"),
        ..Envelope::new(destination.clone(), messenger.client.next_serial(), now_ms)
    };
    let id = envelope.serial.to_string();
    let outgoing = Outgoing { is_awaited: true, ..Message::native(envelope, &headers, &body).into() };
    if let Sent::Parked(_) = messenger.client.send(outgoing)? {
        match messenger.next_event(Instant::now() + ROOM_WAIT_MAX).await {
            Some(Event::Unparked { result, .. }) => result?,
            _ => return Err(trunkline_broker::BrokerError::Full(destination).into()),
        }
    }
    call.note("message_id", id.as_str());
    messenger.sync().await.map(|()| id)
}
