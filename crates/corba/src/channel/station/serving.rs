//! Answers a consumer's pulls.

use tokio::time::Instant;
use trunkline_broker::Outcome;
use trunkline_giop::{Completion, Fault};

use super::{Batch, Plan, State, Station, Worker};
use crate::channel::errors::DISCONNECTED;
use crate::channel::limits::{PULLED_BATCH_BYTES_MAX, PULLS_WAITING_MAX};
use crate::channel::qos::Property;
use crate::event::Parcel;
use crate::orb::{Exception, Responder};

pub(in crate::channel) struct Pull {
    pub responder: Responder,
    pub count_max: u32,
    /// It is a `try_pull`, which does not wait.
    pub is_try: bool,
}

impl Station {
    pub fn enqueue(&self, pull: Pull) {
        let mut state = self.state.lock();
        let Some(State { pulls, .. }) = &mut *state else {
            pull.responder.raise(Exception::user(DISCONNECTED));
            return;
        };
        if pulls.len() >= PULLS_WAITING_MAX {
            pull.responder.raise(Fault::ImpLimit.because("too many pulls wait at this proxy").into());
            return;
        }
        pulls.push_back(pull);
        self.bell.0.notify_one();
    }
}

impl State {
    /// The pull that can be answered now, and with how many events at most.
    fn next_pull(&mut self, pacer: &mut Option<Instant>) -> Option<(Pull, u32)> {
        self.pulls.retain(|pull| !pull.responder.is_abandoned());
        let (batch_size, is_paced) = (self.plan.batch_size(), self.plan.pacing().is_some());
        // The default of one would leave `max_number` without meaning.
        let is_capped = batch_size > 1 || self.plan.intake.qos.is_own(Property::MaximumBatchSize);
        let size_of = |pull: &Pull| if is_capped { pull.count_max.min(batch_size) } else { pull.count_max };
        if let Some(first) = self.pulls.front().filter(|pull| !pull.is_try).map(size_of) {
            if self.ready(if is_paced { first.min(batch_size) } else { 1 }, pacer) > 0 {
                return self.pulls.pop_front().map(|pull| (pull, first));
            }
        } else {
            *pacer = None;
        }
        let pull = self.pulls.remove(self.pulls.iter().position(|pull| pull.is_try)?)?;
        let count = self.watch(1).min(size_of(&pull).into()) as u32;
        Some((pull, count))
    }
}

impl Worker {
    pub(super) async fn serve(&mut self) -> Option<()> {
        let mut pacer = None;
        loop {
            let (plan, next) = self.station.turn(|state| (state.plan.clone(), state.next_pull(&mut pacer)))?;
            let Some((pull, count)) = next else {
                self.station.rest(pacer).await;
                continue;
            };
            let taken = match self.check_right(&plan) {
                Ok(()) if count == 0 => Ok(Batch::default()),
                Ok(()) => self.take(&plan, count).await.unwrap_or_else(|| Err(Exception::user(DISCONNECTED))),
                Err(exception) => Err(exception),
            };
            let taken = match (taken, &plan.typing) {
                (Ok(batch), Some(typing)) => Ok(self.without_misfits(typing, batch)?),
                (taken, _) => taken,
            };
            match taken {
                Err(exception) => pull.responder.raise(exception),
                // What waited has expired or been turned down. More may lie behind it.
                Ok(batch) if count > 0 && batch.events.is_empty() => match &mut *self.station.state.lock() {
                    Some(state) => state.pulls.push_front(pull),
                    None => pull.responder.raise(Exception::user(DISCONNECTED)),
                },
                Ok(batch) => self.answer(&plan, pull, &batch).await?,
            }
        }
    }

    /// A batch ends before an event that the client's code set or version cannot express. The next pull rejects that.
    async fn answer(&self, plan: &Plan, mut pull: Pull, Batch { events, receipts }: &Batch) -> Option<()> {
        let mut count = events.len();
        let sent = loop {
            let parcel = Parcel(plan.shape.form, &events[..count]);
            let bytes_max = if count > 1 { PULLED_BATCH_BYTES_MAX } else { usize::MAX };
            let sent = match (&plan.typing, pull.is_try) {
                (Some(typing), _) => super::typed::answer(&mut pull, typing, events.first()),
                (None, true) => pull.responder.try_reply_within(bytes_max, &(parcel, count > 0)),
                (None, false) => pull.responder.try_reply_within(bytes_max, &parcel),
            };
            if sent.is_ok() || count <= 1 {
                break sent;
            }
            count /= 2;
        };
        let (answered, rest) = receipts.split_at(if sent == Ok(false) { 0 } else { count });
        if !rest.is_empty() {
            self.station.settle(rest, &Outcome::Released { seen: false })?;
        }
        match sent {
            Ok(_) if answered.is_empty() => Some(()),
            Ok(_) => self.accept(answered, plan.is_persistent()).await,
            Err(fault) => {
                let reason = format!("a CORBA consumer cannot take it: {fault}");
                tracing::warn!(topic = ?&*plan.intake.topic.name, reason, "an event is rejected");
                pull.responder.raise(fault.completed(Completion::Yes).into());
                self.station.settle(answered, &Outcome::Rejected(reason.into()))
            }
        }
    }

    /// A pull has no acknowledgement. So the removal is logged at once, but after the reply has had its turn to leave.
    async fn accept(&self, receipts: &[trunkline_broker::Receipt], is_persistent: bool) -> Option<()> {
        if is_persistent {
            tokio::task::yield_now().await;
        }
        self.station.turn(|State { client, .. }| {
            client.settle(receipts, &Outcome::Accepted);
            if let Err(error) = client.barrier() {
                tracing::warn!(%error, "a pulled event's removal cannot be logged");
            }
        })
    }
}
