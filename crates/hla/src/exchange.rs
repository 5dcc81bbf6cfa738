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

#[cfg(test)]
mod tests {
    use std::task::Waker;

    use trunkline_fedpro::FomModule;
    use trunkline_rti::NodeId;

    use super::*;
    use crate::login::Pass;

    const MB: usize = 1 << 20;
    const SLOW: u64 = 1;
    const OTHER: u64 = 2;

    fn exchange() -> Exchange {
        let now = Instant::now();
        let mut exchange = Exchange::new(Node::new(NodeId(1), now), Box::new(drop));
        for id in [SLOW, OTHER] {
            let session =
                Session::new(id, ([127, 0, 0, 1], 1).into(), Pass::new(None, None), Waker::noop().clone(), now);
            exchange.sessions.insert(id, session);
            exchange.node.attach(ClientId(id), "host");
        }
        exchange
    }

    /// The slow federate gets a reply, as if by the doing of the other.
    fn call(exchange: &mut Exchange, call: Call) {
        exchange.node.call(Instant::now(), ClientId(SLOW), 1, call);
        exchange.hand_on(Some(OTHER), Instant::now());
    }

    /// The slow federate has so much unsent, in memory that is never touched, and then gets one more frame.
    fn with_one_more_after(unsent_bytes: usize) -> Exchange {
        let mut exchange = exchange();
        exchange.sessions.get_mut(&SLOW).unwrap().push(Kind::Callback, |out| {
            *out = vec![0; unsent_bytes + MB];
            out.truncate(unsent_bytes);
        });
        call(&mut exchange, Call::QueryLogicalTime);
        exchange
    }

    #[test]
    fn who_brings_a_federate_to_4_mb_is_not_read_until_that_is_at_2() {
        let frame_bytes = with_one_more_after(MB).sessions[&SLOW].unsent_bytes() - MB;
        assert!(with_one_more_after(4 * MB - frame_bytes - 1).may_read(OTHER, Now::read()));
        let mut exchange = with_one_more_after(4 * MB - frame_bytes);
        for bytes in [2 * MB - 1, 1] {
            assert!(!exchange.may_read(OTHER, Now::read()));
            exchange.sessions.get_mut(&SLOW).unwrap().send(bytes, &mut Vec::new(), Instant::now());
        }
        assert!(exchange.may_read(OTHER, Now::read()));
    }

    #[test]
    fn a_federate_that_is_over_512_mb_behind_is_lost() {
        for (bytes, stays) in [(512 * MB, true), (512 * MB + 1, false)] {
            let mut exchange = with_one_more_after(bytes);
            assert_eq!(exchange.sessions.contains_key(&SLOW), stays);
            assert_eq!(exchange.may_read(OTHER, Now::read()), !stays);
        }
    }

    #[test]
    fn a_federate_is_not_read_while_4096_calls_wait_for_another_process() {
        let mut exchange = exchange();
        exchange.node.peer_up(Instant::now(), NodeId(0));
        call(&mut exchange, Call::Connect { configuration: None, credentials: None });
        let content = r#"<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025"/>"#.into();
        let modules = vec![FomModule::File { name: "empty.xml".into(), content }];
        let (federation, time_implementation) = ("f".into(), None);
        call(&mut exchange, Call::CreateFederationExecution { federation, modules, mim: None, time_implementation });
        for _ in 1..4096 {
            assert!(exchange.may_read(SLOW, Now::read()));
            call(&mut exchange, Call::QueryLogicalTime);
        }
        assert!(!exchange.may_read(SLOW, Now::read()));
    }
}
