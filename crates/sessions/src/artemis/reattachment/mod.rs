//! A connection whose sessions have a confirmation window outlives its socket. The client's next connection takes its
//! place whole, and then asks for the sessions one by one; each side sends again what the other has not had.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use trunkline_artemis::{Packet, SESSIONS_CHANNEL};

use super::{Artemis, Channel};
use crate::context::{Context, Phase};
use crate::{CloseReason, Now, Session};

/// How long sessions wait for their client, if its time to live is longer or endless.
const DETACHED_MAX: Duration = Duration::from_secs(3600);

fn end_of_life(context: &Context) -> Instant {
    let latest = context.now + DETACHED_MAX;
    context.liveness.silence_deadline().map_or(latest, |deadline| deadline.min(latest))
}

fn is_detached(context: &Context) -> bool {
    matches!(context.phase, Phase::Closing { reason: CloseReason::Detached, .. })
}

impl Artemis {
    /// Returns whether the session goes on, in which case the client has been answered.
    pub(super) fn reattach(&mut self, name: &str, last_received: i32, context: &mut Context) -> Poll<bool> {
        let Some(tether) = &mut context.tether else { return self.claim(name, context) };
        let Some(id) = tether.detached_channel(name) else {
            // One right name must not buy endless guesses at the connection's other sessions.
            if !tether.forgives_miss() {
                self.stragglers_deadline = Some(context.now);
                self.abandon_stragglers(context);
            }
            return Poll::Ready(false);
        };
        let is_whole = tether.confirm(id, last_received);
        if is_whole {
            tether.attach(id);
        }
        self.stragglers_deadline = Some(end_of_life(context));
        let Some(channel) = self.channels.get_mut(&id).filter(|_| is_whole) else {
            let peer = context.entrance.address;
            tracing::warn!(%peer, "a session is not reattached, since not all that its client lacks has been kept");
            self.abandon_session(id, context);
            return Poll::Ready(false);
        };
        // The client takes this for the success of its sends.
        let reply = Packet::Reattached { last_confirmed: channel.resume(), is_attached: true };
        match context.client.barrier() {
            Ok(barrier) => self.reply(barrier, SESSIONS_CHANNEL, &reply, context),
            Err(error) => context.close(CloseReason::Refused(error.to_string())),
        }
        Poll::Ready(true)
    }

    /// The request stalls until the connection that has the session has taken this one's place, and is then its to read.
    fn claim(&self, name: &str, context: &mut Context) -> Poll<bool> {
        if context.successor.is_some() {
            return Poll::Pending;
        }
        let Some(signpost) = context.entrance.signpost.as_ref().filter(|_| !self.peer.has_logged_in()) else {
            return Poll::Ready(false);
        };
        let find = || signpost.berths.find(name, &context.entrance, context.now);
        let Some(berth) = find() else { return Poll::Ready(false) };
        context.successor = berth.claim(context.client.waker()).map(Box::new);
        // One that has ended just now wakes nobody.
        if context.successor.is_none() && find().is_none() { Poll::Ready(false) } else { Poll::Pending }
    }

    /// Ends the sessions that the client has not asked for within its time to live.
    pub(super) fn abandon_stragglers(&mut self, context: &mut Context) {
        if self.stragglers_deadline.take_if(|deadline| *deadline <= context.now).is_some() {
            let is_straggler = |id: &i64| context.tether.as_ref().is_some_and(|tether| tether.is_detached(*id));
            let stragglers: Vec<_> = self.channels.keys().copied().filter(is_straggler).collect();
            stragglers.into_iter().for_each(|id| self.abandon_session(id, context));
        }
    }

    /// If there are sessions to keep, gives up only the socket and the other sessions.
    pub(super) fn detach(&mut self, context: &mut Context) {
        let Some(tether) = &mut context.tether else { return };
        // The client does not send a restoration again, so one that may have been cut short must begin anew.
        let is_unfinished = |id: &i64| self.channels.get(id).is_some_and(Channel::is_restoring);
        self.peer.restored_last.take().filter(is_unfinished).into_iter().for_each(|id| tether.remove(id));
        if tether.is_empty() {
            return;
        }
        tether.detach();
        context.phase = Phase::Closing { reason: CloseReason::Detached, deadline: context.now };
        let untethered: Vec<_> = self.channels.keys().copied().filter(|id| !tether.has(*id)).collect();
        untethered.into_iter().for_each(|id| self.abandon_session(id, context));
    }

    pub(super) fn abandon_session(&mut self, id: i64, context: &mut Context) {
        let Some(channel) = self.channels.get_mut(&id) else { return };
        self.branches.abandon(channel, &mut context.client);
        // Closing cannot fail.
        let _ = self.execute(id, &Packet::Close {}, false, context);
        self.forget_session(id, context);
    }

    pub(super) fn forget_session(&mut self, id: i64, context: &mut Context) {
        self.channels.remove(&id);
        context.tether.iter_mut().for_each(|tether| tether.remove(id));
    }
}

impl Session {
    /// Follows the production of `out` from `start` on.
    pub(crate) fn tend_tether(&mut self, out: &mut Vec<u8>, start: usize) {
        let Some(tether) = &mut self.context.tether else { return };
        tether.pass(out, start);
        if tether.berth.is_claimed() {
            self.close(CloseReason::HungUp);
        }
        if self.context.is_closing() && !is_detached(&self.context) {
            self.context.tether = None;
        }
    }

    /// Becomes the connection that it has claimed, once it has said all of its own.
    pub(crate) fn yield_to_successor(&mut self, now: Now) {
        let is_ready = self.context.replies.is_empty() && !self.context.is_closing();
        let Some(successor) = self.context.successor.take_if(|_| is_ready) else { return };
        let Self { partial, context: mut former, .. } = std::mem::replace(self, *successor);
        former.client.close();
        let (context, address) = (&mut self.context, former.entrance.address);
        (self.partial, context.entrance.address, context.phase) = (partial, address, Phase::Open);
        (context.liveness.last_heard, context.is_stalled, context.id_wait_deadline) = (now.instant, false, None);
        self.begin_turn(now);
        self.context.client.introduce(self.context.wire.name(), address.to_string());
    }
}

/// A session that has finished as [`CloseReason::Detached`]. Dropping this ends it, unless it has been taken over.
pub struct Detached {
    kept: Arc<Mutex<Option<Session>>>,
    deadline: Instant,
}

impl Detached {
    pub fn new(mut session: Session) -> Self {
        // It has not been counted, so the client sends it again.
        (session.partial, session.share) = Default::default();
        let deadline = end_of_life(&session.context);
        let berth = session.context.tether.as_ref().map(|tether| tether.berth.clone());
        let kept = Arc::new(Mutex::new(Some(session)));
        berth.inspect(|berth| *berth.kept.lock() = Arc::downgrade(&kept));
        Self { kept, deadline }
    }

    /// Call it when woken. Returns when to call it at the latest, or `None` once there is nothing to keep.
    pub fn attend(&self, now: Now) -> Option<Instant> {
        let mut kept = self.kept.lock();
        let Session { context, .. } = kept.as_mut()?;
        context.now = now.instant;
        let client = &mut context.client;
        client.begin_turn(now.wall_ms);
        if now.instant >= self.deadline || client.is_evicted() || client.is_dismissed() || client.withdrawn().is_some()
        {
            tracing::warn!(peer = %context.entrance.address, "the sessions of a lost connection end, not reattached");
            client.close();
            *kept = None;
            return None;
        }
        // Deliveries stay where they are, so what is kept does not grow.
        let mut unsent = Vec::new();
        context.replies.release(client, &mut unsent);
        client.flush();
        let tether = context.tether.as_mut()?;
        tether.pass(&mut unsent, 0);
        tether.berth.wake_claimants();
        Some(self.deadline)
    }
}
