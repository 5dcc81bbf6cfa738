//! Pushes to a consumer. One call is under way at a time, since ORBs hand concurrent ones to threads that race.

use std::sync::Arc;

use trunkline_broker::Outcome;
use trunkline_giop::{Completion, Fault};

use super::{Batch, Plan, Worker};
use crate::channel::errors::Failure;
use crate::event::Parcel;
use crate::orb::Exception;

impl Worker {
    pub(super) async fn push(&mut self) -> Option<()> {
        let mut pacer = None;
        // So many go one by one, to find the one that spoilt their batch.
        let mut suspects = 0;
        loop {
            let (plan, count) = self.station.turn(|state| {
                let size = if suspects > 0 { 1 } else { state.plan.batch_size() };
                pacer.take_if(|_| state.plan.is_suspended);
                let count = if state.plan.is_suspended { 0 } else { state.ready(size, &mut pacer) };
                (state.plan.clone(), count)
            })?;
            if count == 0 {
                self.station.rest(pacer).await;
                continue;
            }
            let taken = match self.link(&plan) {
                Ok(_) => self.take(&plan, count).await?,
                Err(exception) => Err(exception),
            };
            match taken {
                Ok(batch) if batch.events.is_empty() => {}
                Ok(batch) => self.deliver(&plan, &batch, &mut suspects).await?,
                Err(exception) => self.back_off(&plan, &exception).await?,
            }
        }
    }

    async fn deliver(
        &mut self,
        plan: &Arc<Plan>,
        Batch { events, receipts }: &Batch,
        suspects: &mut usize,
    ) -> Option<()> {
        let form = plan.shape.form;
        let result = match (self.link(plan), &plan.typing) {
            (Ok(link), None) => link.call(form.push_operation(), &Parcel(form, events)).await.map(drop),
            (Ok(_), Some(typing)) => self.push_typed(plan, typing, &events[0]).await,
            (Err(exception), _) => Err(exception),
        };
        *suspects = suspects.saturating_sub(1);
        let Err(exception) = result else {
            self.note_success();
            return self.station.settle(receipts, &Outcome::Accepted);
        };
        let is_unsendable = is_unsendable(&exception);
        let is_repeated = plan.is_persistent() && self.orb.settings.retry_delay(self.refusals + 1).is_some();
        if is_unsendable && events.len() > 1 {
            *suspects = events.len();
            self.station.settle(receipts, &Outcome::Released { seen: false })
        } else if is_unsendable || (Failure::of(&exception) == Failure::Refused && !is_repeated) {
            // It would be the same again, and would keep all later events from the consumer.
            self.note_failure(plan, &exception);
            (self.failures, self.refusals) = (1, 0);
            self.station.settle(receipts, &Outcome::Rejected(format!("a CORBA consumer failed: {exception}").into()))
        } else {
            // In the queue they can expire, be discarded and be overtaken, like any other.
            self.station.settle(receipts, &Outcome::Released { seen: true })?;
            self.back_off(plan, &exception).await
        }
    }
}

/// Whether the consumer's code set or GIOP version cannot hold an event, or its ORB cannot read it.
fn is_unsendable(exception: &Exception) -> bool {
    let Exception::System(exception) = exception else { return false };
    matches!((exception.kind, exception.completion), (Fault::DataConversion, _) | (Fault::Marshal, Completion::No))
}
