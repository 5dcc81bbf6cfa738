//! One client, across the sockets that its requests come by.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;
use trunkline_access::Access;
use trunkline_openwire::{Frame, KeepAliveInfo};

use super::{Refusal, Response, body};
use crate::pipe::{self, CODE_AT, CONNECTION_INFO, Pipe, SHUTDOWN_INFO};
use crate::{STRANGER_BYTES_MAX, Terms, Visitor};

/// The longest that a poll waits for a command. The client gives up after 30 s of silence.
const POLL_MAX: Duration = Duration::from_secs(10);

/// The Java client keeps separate sockets and cookies for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Polling,
    Posting,
}

pub(super) struct Tunnel {
    pub terms: Terms,
    visitor: Visitor,
    /// A `clientID` can be worked out from the ids of the client's messages, so it proves nothing. This does.
    cookie: String,
    /// For each side, whether it has sent the cookie back.
    keeps_cookie: [AtomicBool; 2],
    /// These two locks let one request of each side in. They are emptied at the end.
    to_session: tokio::sync::Mutex<Option<mpsc::Sender<Vec<u8>>>>,
    from_session: tokio::sync::Mutex<Option<mpsc::Receiver<Vec<u8>>>>,
    last_heard: Mutex<Instant>,
    has_presented_login: AtomicBool,
    has_said_goodbye: AtomicBool,
    is_over: watch::Sender<bool>,
}

/// Ends the tunnel when a poll is cancelled, which means that its socket has closed.
struct Waiting<'a>(&'a Tunnel);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.is_over.send_replace(true);
    }
}

impl Tunnel {
    pub fn new(pipe: Pipe, visitor: Visitor, terms: Terms) -> Self {
        Self {
            terms,
            visitor,
            cookie: format!("tunnel={:032x}", u128::from_be_bytes(crate::random())),
            keeps_cookie: Default::default(),
            to_session: Some(pipe.to_session).into(),
            from_session: Some(pipe.from_session).into(),
            last_heard: Mutex::new(Instant::now()),
            has_presented_login: AtomicBool::new(false),
            has_said_goodbye: AtomicBool::new(false),
            is_over: watch::Sender::new(false),
        }
    }

    /// Returns when the tunnel has ended or its client has gone silent, and hangs up on the session.
    pub async fn last(&self) {
        let silence = async {
            loop {
                let deadline = *self.last_heard.lock() + self.terms.options.silence_max;
                if deadline <= Instant::now() {
                    return self.end("the client stopped polling");
                }
                tokio::time::sleep_until(deadline).await;
            }
        };
        self.unless_over(silence).await;
        self.to_session.lock().await.take();
        self.from_session.lock().await.take();
    }

    pub fn end(&self, reason: &str) {
        if !self.is_over.send_replace(true) && !self.has_said_goodbye.load(Ordering::Relaxed) {
            tracing::warn!(peer = %self.visitor.address, protocol = "OpenWire over HTTP", reason, "connection closed");
        }
    }

    async fn unless_over<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut is_over = self.is_over.subscribe();
        tokio::select! {
            biased;
            _ = is_over.wait_for(|is_over| *is_over) => None,
            outcome = work => Some(outcome),
        }
    }

    /// Until a side has shown that it keeps cookies, the address that opened the tunnel must do instead.
    pub fn recognises(&self, visitor: &Visitor, side: Side, headers: &HeaderMap) -> bool {
        let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|it| *it == b';'));
        // Digests are compared, so that the time taken says nothing of the cookie.
        let own = digest(&SHA256, self.cookie.as_bytes());
        let has_cookie = cookies.take(64).any(|cookie| digest(&SHA256, cookie.trim_ascii()).as_ref() == own.as_ref());
        let is_owed = self.keeps_cookie[side as usize].fetch_or(has_cookie, Ordering::Relaxed);
        let is_from_home = visitor.address.ip() == self.visitor.address.ip();
        visitor.certificate == self.visitor.certificate && (has_cookie || (!is_owed && is_from_home))
    }

    pub fn marked(&self, mut response: Response) -> Response {
        if !self.keeps_cookie[Side::Posting as usize].load(Ordering::Relaxed) {
            let cookie = HeaderValue::try_from(format!("{}; Path=/", self.cookie));
            response.headers_mut().extend(cookie.map(|cookie| (header::SET_COOKIE, cookie)));
        }
        response
    }

    /// Returns once the command is on its way to the session, so the client's next one cannot overtake it.
    pub async fn post(&self, headers: &HeaderMap, body: Incoming, access: &Arc<Access>) -> Result<(), Refusal> {
        // A client does not poll while a large answer is on its way, but it sends keep-alives.
        *self.last_heard.lock() = Instant::now();
        let post = async {
            let to_session = self.to_session.lock().await;
            let to_session = to_session.as_ref().ok_or_else(Refusal::gone)?;
            let is_known = self.has_presented_login.load(Ordering::Relaxed);
            let bytes_max = if is_known { self.terms.frame_bytes_max() } else { STRANGER_BYTES_MAX };
            let frame = tokio::select! {
                frame = body::command(headers, body, bytes_max, access) => frame?,
                () = to_session.closed() => return Err(Refusal::gone()),
            };
            self.has_presented_login.fetch_or(frame[CODE_AT] == CONNECTION_INFO, Ordering::Relaxed);
            self.has_said_goodbye.fetch_or(frame[CODE_AT] == SHUTDOWN_INFO, Ordering::Relaxed);
            to_session.send(frame).await.map_err(|_| Refusal::gone())
        };
        let posted = self.unless_over(post).await.unwrap_or_else(|| Err(Refusal::gone()));
        if let Err(Refusal(StatusCode::BAD_REQUEST, reason)) = &posted {
            self.end(reason);
        }
        posted
    }

    /// The next frame for the client, or a keep-alive.
    pub async fn poll(&self) -> Result<Vec<u8>, Refusal> {
        let Ok(mut from_session) = self.from_session.try_lock() else {
            // Their answers could overtake each other.
            self.end("the client polled twice at once");
            return Err(Refusal(StatusCode::CONFLICT, "another poll of this client is waiting".into()));
        };
        let from_session = from_session.as_mut().ok_or_else(Refusal::gone)?;
        *self.last_heard.lock() = Instant::now();
        let (patience, waiting) = (POLL_MAX.min(self.terms.options.silence_max / 3), Waiting(self));
        let next = self.unless_over(tokio::time::timeout(patience, from_session.recv())).await;
        std::mem::forget(waiting);
        *self.last_heard.lock() = Instant::now();
        match next {
            Some(Ok(Some(frame))) => Ok(frame),
            Some(Err(_)) => Ok(pipe::encode(&Frame::oneway(KeepAliveInfo {}))),
            Some(Ok(None)) | None => {
                self.is_over.send_replace(true);
                // On this status the client only pauses, and then finds that it has been closed.
                let farewell = Refusal(StatusCode::REQUEST_TIMEOUT, "goodbye".into());
                Err(if self.has_said_goodbye.load(Ordering::Relaxed) { farewell } else { Refusal::gone() })
            }
        }
    }
}
