//! One request, as its route sees it: who asks, what they may do, and the ways to reach the broker.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use parking_lot::Mutex;
use serde_json::Value;
use trunkline_access::{Entry, Peer, Principal, Right, Role, Share};
use trunkline_broker::manage::Operator;
use trunkline_broker::{Broker, BrokerError};
use trunkline_message::Address;

use crate::connection::{IDLE_MAX, Link};
use crate::{Admin, ApiError, Code, now_ms};

#[derive(Clone)]
pub struct Call {
    pub(crate) admin: Arc<Admin>,
    pub(crate) link: Arc<Link>,
    pub principal: Principal,
    pub(crate) peer: Peer,
    /// The variable parts of the path, decoded.
    pub(crate) parameters: Arc<[(String, String)]>,
    details: Arc<Mutex<Vec<(&'static str, Value)>>>,
}

impl<S: Sync> FromRequestParts<S> for Call {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, ApiError> {
        head.extensions.remove().ok_or_else(|| ApiError::new(Code::Internal, "the request has not been admitted"))
    }
}

impl Call {
    pub(crate) fn new(admin: Arc<Admin>, link: Arc<Link>, principal: Principal, peer: Peer) -> Self {
        Self { admin, link, principal, peer, parameters: Arc::default(), details: Arc::default() }
    }

    pub fn broker(&self) -> &Arc<Broker> {
        self.admin.broker()
    }

    /// A variable part of the path, by its name in the route.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn number(&self, name: &str) -> Result<u64, ApiError> {
        let text = self.parameter(name).unwrap_or_default();
        text.parse().map_err(|_| ApiError::invalid(format!("{text:?} is not an id")).hint("an id is a number"))
    }

    pub fn require_role(&self, role: Role) -> Result<(), ApiError> {
        let (who, setting) = if role == Role::Viewer { ("a viewer", "viewers") } else { ("an operator", "operators") };
        let refusal = || {
            ApiError::new(Code::Forbidden, format!("the user {:?} is not {who}", self.principal.name()))
                .hint(format!("list the user, or one of its groups, in `{setting}` under [security]"))
        };
        (self.principal.role() >= role).then_some(()).ok_or_else(refusal)
    }

    pub fn may(&self, right: Right, address: &Address) -> bool {
        self.principal.role() == Role::Operator || self.principal.may(right, address)
    }

    pub fn require(&self, right: Right, address: &Address) -> Result<(), ApiError> {
        let refusal = || {
            let (user, right) = (self.principal.name(), right.name());
            ApiError::new(Code::Forbidden, format!("the user {user:?} lacks the right `{right}` on {address}"))
                .hint("grant it in a [[security.rule]]")
        };
        self.may(right, address).then_some(()).ok_or_else(refusal)
    }

    /// Writing, and creating too where this is the destination's first use.
    pub(crate) fn require_to_send(&self, address: &Address) -> Result<(), ApiError> {
        self.require(Right::Write, address)?;
        if self.broker().has_destination(address) { Ok(()) } else { self.require(Right::Admin, address) }
    }

    /// Whether the caller may know of a destination and its counts.
    pub(crate) fn sees(&self, address: &Address) -> bool {
        self.principal.role() >= Role::Viewer
            || [Right::Read, Right::Write, Right::Admin].into_iter().any(|right| self.principal.may(right, address))
    }

    /// Adds to what the audit log says of this request.
    pub fn note(&self, name: &'static str, value: impl Into<Value>) {
        self.details.lock().push((name, value.into()));
    }

    pub(crate) fn audit(&self, event: &'static str, error: Option<&ApiError>) {
        let entry = Entry::new(event).by(&self.principal).from(self.peer);
        let entry = self.details.lock().iter().fold(entry, |entry, (name, value)| entry.with(name, value.clone()));
        self.admin.parts.access.audit(error.into_iter().fold(entry, |entry, error| entry.refused(&error.error)));
    }

    /// Runs work that may read the disk or visit every queue, away from the threads that move messages.
    pub async fn look<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let (call, permit) = (self.clone(), self.admin.looks.clone().acquire_owned().await);
        let done = tokio::task::spawn_blocking(move || (work(&call), permit).0).await;
        done.map_err(|error| ApiError::new(Code::Internal, error))?
    }

    /// Makes a change, and returns once it is on disk.
    pub(crate) async fn operate(
        &self,
        work: impl FnOnce(&mut Operator) -> Result<(), BrokerError> + Send + 'static,
    ) -> Result<(), ApiError> {
        let mut operator = self.broker().operator(now_ms());
        let mut operator = self.look(move |_| Ok(work(&mut operator).map(|()| operator)?)).await?;
        synced(&mut operator).await;
        Ok(())
    }
}

/// If the log fails instead, the request is given up when the node stops being active.
pub(crate) async fn synced(operator: &mut Operator) {
    poll_fn(move |cx| if operator.is_synced(cx.waker()) { Poll::Ready(()) } else { Poll::Pending }).await;
}

pub(crate) async fn read_body(call: &Call, mut body: Body, bytes_max: usize) -> Result<Vec<u8>, ApiError> {
    let check_size = |size_bytes: u64| {
        let refusal = || ApiError::new(Code::TooLarge, format!("the body is above the limit of {bytes_max} bytes"));
        (size_bytes <= bytes_max as u64).then_some(()).ok_or_else(refusal)
    };
    check_size(body.size_hint().lower())?;
    let (mut bytes, stalled) = (Vec::new(), |_| ApiError::new(Code::Timeout, "the rest of the body did not come"));
    let (mut share, access) = (Share::default(), &call.admin.parts.access);
    loop {
        // The time-out starts once there is room.
        let more = share.read(access, bytes.len(), async { tokio::time::timeout(IDLE_MAX, body.frame()).await }).await;
        let more = more.map_err(|cause| ApiError::new(Code::Timeout, cause))?;
        let Some(frame) = more.map_err(stalled)? else { return Ok(bytes) };
        let frame = frame.map_err(|error| ApiError::invalid(format!("the body cannot be read: {error}")))?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        check_size(bytes.len() as u64)?;
    }
}
