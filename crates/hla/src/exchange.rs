//! The node with the sessions of its federates: calls go in, and frames come out. It has no I/O.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;
use trunkline_fedpro::frame::{Header, Kind};
use trunkline_fedpro::{Api, Call, Callback, Exception, Form};
use trunkline_rti::{ClientId, Effect, Node};

use crate::Settings;
use crate::host::{Now, Outlet};
use crate::limits::{CALLS_WAITING_PAUSE, CONGESTED_BYTES, UNSENT_BYTES_MAX};
use crate::session::{Overdue, Session, Token};

/// A frame from a federate, decoded.
pub(crate) struct Inbound {
    pub header: Header,
    /// For a call: what is left of it once its modules are opened and its login is checked.
    pub call: Option<Result<(Form, Call), Exception>>,
    /// What a `Connect` says, even one that is refused.
    pub api: Option<Api>,
}

/// What a batch of frames says about its sender's pace.
#[derive(Default)]
pub(crate) struct Pace {
    pub streamed: u64,
    pub is_awaited: bool,
}

/// Whether a federate may make this call and go on, as FedProClient does with `asyncUpdates`.
fn is_send(call: &Call) -> bool {
    matches!(
        call,
        Call::UpdateAttributeValues { .. }
            | Call::SendInteraction { .. }
            | Call::SendDirectedInteraction { .. }
            | Call::SendInteractionWithRegions { .. }
    )
}

pub(crate) struct Exchange {
    pub node: Node,
    /// By the number that names a session on the wire, and to the node.
    pub sessions: FxHashMap<u64, Session>,
    /// Takes saves to store and to load.
    pub store: Outlet,
    /// Takes what goes to DDS.
    pub outlet: Option<Outlet>,
    /// While the way to other processes is congested.
    pub is_held: bool,
    /// Sessions that are not being read.
    paused: Vec<u64>,
    /// The callback of a fan-out, encoded.
    shared: Vec<u8>,
}

impl Exchange {
    pub fn new(node: Node, store: Outlet) -> Self {
        let (sessions, paused, shared) = Default::default();
        Self { node, sessions, store, outlet: None, is_held: false, paused, shared }
    }

    pub fn receive(&mut self, id: u64, frames: impl Iterator<Item = Inbound>, now: Now) -> Pace {
        let mut pace = Pace::default();
        for Inbound { header, call, api } in frames {
            let Some(session) = self.sessions.get_mut(&id).filter(|session| !session.has_ended()) else { break };
            match (session.receive(&header), header.kind, call) {
                (Err(fault), ..) => self.lose(id, &fault, now.instant),
                (Ok(false), ..) | (_, Kind::CallbackResponse, _) => {}
                (_, Kind::Heartbeat, _) => {
                    session.push(Kind::HeartbeatResponse, |out| out.extend_from_slice(&header.sequence.to_be_bytes()));
                    session.held_by = session.held_by.or(session.holds_up().then_some(id));
                }
                (_, Kind::Terminate, _) => {
                    session.push(Kind::Terminated, |_| {});
                    self.end(id, "it ended its session without resigning", now.instant);
                }
                (_, _, Some(call)) => {
                    session.api = api.unwrap_or(session.api);
                    let token = Token::new(call.as_ref().map_or(Form(0), |(form, _)| *form), header.sequence);
                    let send = call.as_ref().is_ok_and(|(_, call)| is_send(call)).then_some(token);
                    pace.is_awaited = session.is_awaited(&header, send, now.instant);
                    pace.streamed += u64::from(!pace.is_awaited);
                    match call.and_then(|(_, call)| session.pass.check(token, &call, now.wall_ms).map(|()| call)) {
                        Ok(call) => self.node.call(now.instant, ClientId(id), token.0, call),
                        Err(exception) => {
                            session.reply(token, &Err(exception), now.instant);
                            session.held_by = session.held_by.or(session.holds_up().then_some(id));
                        }
                    }
                    self.hand_on(Some(id), now.instant);
                }
                (_, kind, None) => {
                    self.lose(id, &format!("a federate may not send a {kind:?} frame here"), now.instant)
                }
            }
        }
        pace
    }

    /// Carries out the node's effects. If they congest a session, `cause` waits for it.
    pub fn hand_on(&mut self, cause: Option<u64>, now: Instant) {
        let (mut fanned_out, mut fullest) = (None::<(Arc<Callback>, Api)>, (CONGESTED_BYTES, None));
        let (mut overflowed, mut has_closed) = (Vec::new(), false);
        for effect in self.node.drain() {
            let (Effect::Reply { client, .. }
            | Effect::Callback { client, .. }
            | Effect::Shared { client, .. }
            | Effect::Close { client, .. }) = effect
            else {
                match (effect, &mut self.outlet) {
                    (Effect::Log { federation, text }, _) => tracing::info!(federation, text, "HLA"),
                    (effect @ (Effect::Store { .. } | Effect::Load { .. }), _) => (self.store)(effect),
                    (effect, Some(outlet)) => outlet(effect),
                    (_, None) => {}
                }
                continue;
            };
            let Some(session) = self.sessions.get_mut(&client.0).filter(|it| !it.has_ended()) else { continue };
            if session.unsent_bytes() > UNSENT_BYTES_MAX {
                session.end(now);
                overflowed.push(client);
                continue;
            }
            match effect {
                Effect::Reply { token, result, .. } => session.reply(Token(token), &result, now),
                Effect::Callback { callback, .. } => session.call_back(&callback),
                Effect::Shared { callback, .. } => {
                    if !fanned_out
                        .as_ref()
                        .is_some_and(|(last, api)| Arc::ptr_eq(last, &callback) && *api == session.api)
                    {
                        self.shared.clear();
                        callback.encode_for(session.api, &mut self.shared);
                        fanned_out = Some((callback, session.api));
                    }
                    session.push(Kind::Callback, |out| out.extend_from_slice(&self.shared));
                }
                Effect::Close { reason, .. } => {
                    session.log_end(&reason);
                    session.end(now);
                    has_closed = true;
                }
                _ => {}
            }
            fullest = fullest.max((session.unsent_bytes(), Some(client.0)));
        }
        if self.shared.capacity() > CONGESTED_BYTES {
            self.shared = Vec::new();
        }
        if let (Some(cause), (_, Some(congested))) = (cause, fullest) {
            self.sessions.entry(cause).and_modify(|session| session.held_by = Some(congested));
        }
        for client in overflowed {
            let reason = format!("it is more than {} MB of callbacks behind", UNSENT_BYTES_MAX >> 20);
            self.sessions.remove(&client.0).inspect(|session| session.log_end(&reason));
            self.end(client.0, &reason, now);
        }
        if has_closed {
            self.wake_paused();
        }
    }

    /// Whether a session's connection may be read. If not, it is woken when that may have changed.
    pub fn may_read(&mut self, id: u64, now: Now) -> bool {
        let holder = self.sessions.get(&id).and_then(|session| session.held_by);
        let is_held = holder.and_then(|holder| self.sessions.get(&holder)).is_some_and(Session::holds_up);
        let Some(session) = self.sessions.get_mut(&id) else { return false };
        session.held_by = holder.filter(|_| is_held);
        let must_wait = is_held
            || self.is_held
            || session.pass.resting_ms.contains(&now.wall_ms)
            || self.node.backlog(ClientId(id)) >= CALLS_WAITING_PAUSE;
        if must_wait {
            // Its heartbeats wait unread too.
            session.hear(now.instant);
            if !self.paused.contains(&id) {
                self.paused.push(id);
            }
        }
        !must_wait
    }

    pub fn wake_paused(&mut self) {
        self.paused.drain(..).filter_map(|id| self.sessions.get(&id)).for_each(Session::wake);
    }

    /// Ends a session against its federate's will, and tells that why.
    pub fn lose(&mut self, id: u64, reason: &str, now: Instant) {
        let Some(session) = self.sessions.get_mut(&id).filter(|session| !session.has_ended()) else { return };
        session.log_end(reason);
        let reason = format!("the RTI ended the session: {reason}");
        session.call_back(&Callback::ConnectionLost { reason: reason.clone() });
        self.end(id, &reason, now);
    }

    fn end(&mut self, id: u64, reason: &str, now: Instant) {
        self.sessions.entry(id).and_modify(|session| session.end(now));
        self.node.detach(now, ClientId(id), reason);
        self.hand_on(None, now);
        self.wake_paused();
    }

    pub fn tick(&mut self, settings: &Settings, now: Now) {
        let mut lost = Vec::new();
        self.sessions.retain(|&id, session| {
            match session.overdue(settings, now.instant) {
                Some(Overdue::Forgotten) => {
                    session.wake();
                    return false;
                }
                Some(Overdue::Silent) => session.disconnect(now.instant),
                Some(Overdue::Lost(reason)) => lost.push((id, reason)),
                None if session.has_ended() => {}
                None => lost.extend(session.pass.review(now.instant, now.wall_ms).err().map(|reason| (id, reason))),
            }
            true
        });
        lost.into_iter().for_each(|(id, reason)| self.lose(id, &reason, now.instant));
        self.node.tick(now.instant);
        self.hand_on(None, now.instant);
        self.wake_paused();
    }
}
