//! Typed clients. One that is called hands out the object that takes or gives its events.

use std::sync::Arc;

use trunkline_broker::Outcome;
use trunkline_giop::{Encode, Fault, SystemException};

use super::{Batch, Plan, Pull, Worker};
use crate::channel::errors::gone;
use crate::event::Event;
use crate::orb::{Exception, Reply};
use crate::typed::Typing;

impl Worker {
    async fn call_typed(
        &mut self,
        plan: &Arc<Plan>,
        operation: &str,
        arguments: &(impl Encode + Sync),
    ) -> Result<Reply, Exception> {
        self.check_right(plan)?;
        let mut link = match self.typed_link.take().filter(|(of, _)| Arc::ptr_eq(of, plan)) {
            Some((_, link)) => link,
            None => {
                let getter = format!("get_typed_{}", plan.shape.side.client());
                let object = self.link(plan)?.call(&getter, &()).await?.read()?;
                self.orb.link(&object)?
            }
        };
        // After a failure it is asked for again, as a client that has restarted may have another.
        let reply = link.call(operation, arguments).await?;
        self.typed_link = Some((plan.clone(), link));
        Ok(reply)
    }

    pub(super) async fn push_typed(
        &mut self,
        plan: &Arc<Plan>,
        typing: &Typing,
        event: &Event,
    ) -> Result<(), Exception> {
        let (operation, arguments) = typing.call_of(event).map_err(|reason| Fault::DataConversion.because(reason))?;
        self.call_typed(plan, &operation.name, &arguments).await.map(drop)
    }

    /// Rejects an event whose arguments do not fit its operation.
    pub(super) fn without_misfits(&self, typing: &Typing, batch: Batch) -> Option<Batch> {
        let Some(reason) = batch.events.first().and_then(|event| typing.call_of(event).err()) else {
            return Some(batch);
        };
        tracing::warn!(reason, "an event does not fit a typed CORBA consumer");
        self.station.settle(&batch.receipts, &Outcome::Rejected(reason.into())).map(|()| Batch::default())
    }

    /// Tries the operations in turn, from the one after the last that had an event.
    pub(super) async fn ask_typed(&mut self, plan: &Arc<Plan>, typing: &Typing) -> Result<Vec<Event>, Exception> {
        let operations = typing.operations();
        for _ in operations {
            let operation = &operations[self.typed_turn % operations.len()];
            self.typed_turn = self.typed_turn.wrapping_add(1);
            let reply = self.call_typed(plan, &format!("try_{}", operation.name), &()).await?;
            let mut results = reply.reader();
            if results.read()? {
                return Ok(vec![operation.read(&mut results)?]);
            }
        }
        Ok(Vec::new())
    }
}

/// Returns whether the answer was sent.
pub(super) fn answer(pull: &mut Pull, typing: &Typing, event: Option<&Event>) -> Result<bool, SystemException> {
    let results = match event {
        Some(event) => {
            typing.call_of(event).map(|(_, results)| results).map_err(|it| Fault::DataConversion.because(it))
        }
        None => typing.operations().first().ok_or_else(gone).and_then(|operation| operation.blanks()),
    };
    if pull.is_try {
        pull.responder.try_reply(&(event.is_some(), results?))
    } else {
        pull.responder.try_reply(&results?)
    }
}
