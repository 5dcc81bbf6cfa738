//! Pulls from a supplier. It asks with `try_pull`, so that a suspension takes effect and a dead supplier is noticed.

use std::sync::Arc;
use std::time::Duration;

use trunkline_broker::Event as Notice;

use super::{Plan, State, Worker};
use crate::channel::errors::Failure;
use crate::channel::intake::Submitted;
use crate::channel::qos::Property;
use crate::event::{Event, Form};
use crate::orb::Exception;

/// The pause after a supplier had nothing. It doubles from the first to the second.
const IDLE_MIN: Duration = Duration::from_millis(1);
const IDLE_MAX: Duration = Duration::from_millis(100);
/// How many events a sequence supplier is asked for, unless its proxy's `MaximumBatchSize` has been set.
const BATCH_SIZE_DEFAULT: u32 = 100;

impl Worker {
    pub(super) async fn fetch(&mut self) -> Option<()> {
        let (mut idle, mut blocks) = (IDLE_MIN, false);
        loop {
            let plan = self.station.turn(|state| state.plan.clone())?;
            if plan.is_suspended {
                self.station.rest(None).await;
                continue;
            }
            match self.ask(&plan, blocks).await {
                Ok(events) if events.is_empty() => {
                    self.note_success();
                    self.pause(&plan, idle).await?;
                    idle = IDLE_MAX.min(idle * 2);
                }
                Ok(events) => {
                    idle = IDLE_MIN;
                    for event in &events {
                        self.pass_on(event).await?;
                    }
                    self.note_success();
                }
                Err(exception)
                    if !blocks && plan.typing.is_none() && Failure::of(&exception) == Failure::LacksOperation =>
                {
                    blocks = true
                }
                Err(exception) => self.back_off(&plan, &exception).await?,
            }
        }
    }

    /// It `blocks` in `pull` for a supplier that does not implement `try_pull`.
    async fn ask(&mut self, plan: &Arc<Plan>, blocks: bool) -> Result<Vec<Event>, Exception> {
        if let Some(typing) = &plan.typing {
            return self.ask_typed(plan, typing).await;
        }
        let (form, link) = (plan.shape.form, self.link(plan)?);
        let is_set = plan.batch_size() > 1 || plan.intake.qos.is_own(Property::MaximumBatchSize);
        let count_max = if is_set { plan.batch_size() } else { BATCH_SIZE_DEFAULT };
        let reply = match (form, blocks) {
            (Form::Sequence, true) => link.call_within(None, form.pull_operation(), &count_max).await,
            (Form::Sequence, false) => link.call(form.try_pull_operation(), &count_max).await,
            (_, true) => link.call_within(None, form.pull_operation(), &()).await,
            (_, false) => link.call(form.try_pull_operation(), &()).await,
        }?;
        let mut results = reply.reader();
        let events = form.read(&mut results)?;
        Ok(if blocks || results.read()? { events } else { Vec::new() })
    }

    /// The supplier has let go of the event, so it is held until the channel has room.
    async fn pass_on(&mut self, event: &Event) -> Option<()> {
        loop {
            let plan = self.station.turn(|state| state.plan.clone())?;
            match plan.intake.screen.passes(event, &self.orb).await {
                Ok(true) => {}
                Ok(false) => return Some(()),
                Err(exception) if Failure::of(&exception) != Failure::IsUnreachable => {
                    tracing::warn!(%exception, "a filter failed, so an event pulled from a CORBA supplier is dropped");
                    return Some(());
                }
                Err(exception) => {
                    self.back_off(&plan, &exception).await?;
                    continue;
                }
            }
            let mut submitted = Submitted::default();
            let mut result = self.station.turn(|state| plan.intake.submit(event, &mut state.client, &mut submitted))?;
            while self.station.turn(|State { client, .. }| {
                client.flush();
                while let Some(Notice::Unparked { result: unparked, .. }) = client.next_event() {
                    (result, submitted.parked) = (unparked, Vec::new());
                }
                !submitted.parked.is_empty() || client.is_ahead_of_disk()
            })? {
                self.station.rest(None).await;
            }
            match result {
                Ok(()) => return Some(()),
                Err(error)
                    if error.is_out_of_room() && !matches!(error, trunkline_broker::BrokerError::TooLarge { .. }) =>
                {
                    self.pause(&plan, IDLE_MAX).await?;
                }
                Err(error) => {
                    tracing::warn!(%error, "an event that was pulled from a CORBA supplier is refused");
                    return Some(());
                }
            }
        }
    }
}
