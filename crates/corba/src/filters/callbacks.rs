//! Objects that are told when a filter's event types change.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::mpsc;
use trunkline_giop::{Decode, Encode, Fault, Ior, Reader, SystemException, Writer};

use super::EventType;
use crate::orb::{Exception, Link, Orb};

const CALLBACK_NOT_FOUND: &str = "IDL:omg.org/CosNotifyFilter/CallbackNotFound:1.0";
/// Each is a proxy or an admin that uses the filter.
const CALLBACKS_MAX: usize = 256;
/// Changes that may wait for one callback. It is not told of more.
const UNTOLD_MAX: usize = 64;

/// The types that were added and removed.
type Change = Arc<(Vec<EventType>, Vec<EventType>)>;

#[derive(Clone, Default)]
pub(super) struct Callbacks {
    /// Each gets a task, which keeps its changes in order, at the first of them.
    by_id: BTreeMap<i32, (Ior, Option<mpsc::Sender<Change>>)>,
    last_id: i32,
}

impl Callbacks {
    pub fn attach(&mut self, callback: Ior, orb: &Arc<Orb>) -> Result<i32, SystemException> {
        orb.link(&callback)?;
        if self.by_id.len() >= CALLBACKS_MAX || self.last_id == i32::MAX {
            return Err(Fault::ImpLimit.because(format!("a filter has {CALLBACKS_MAX} callbacks at most")));
        }
        self.last_id += 1;
        self.by_id.insert(self.last_id, (callback, None));
        Ok(self.last_id)
    }

    pub fn detach(&mut self, id: i32) -> Result<(), Exception> {
        self.by_id.remove(&id).map(drop).ok_or_else(|| Exception::user(CALLBACK_NOT_FOUND))
    }

    pub fn ids(&self) -> Vec<i32> {
        self.by_id.keys().copied().collect()
    }

    pub fn tell(&mut self, added: &[EventType], removed: &[EventType], orb: &Arc<Orb>) {
        let change = Arc::new((added.to_vec(), removed.to_vec()));
        for (callback, sender) in self.by_id.values_mut() {
            *sender = sender.take().or_else(|| orb.link(callback).ok().map(start));
            if sender.as_ref().is_none_or(|sender| sender.try_send(change.clone()).is_err()) {
                tracing::warn!("a filter's callback is not told of a change, as it is far behind or may not be called");
            }
        }
    }
}

fn start(mut link: Link) -> mpsc::Sender<Change> {
    let (sender, mut changes) = mpsc::channel::<Change>(UNTOLD_MAX);
    tokio::spawn(async move {
        while let Some(change) = changes.recv().await {
            if let Err(exception) = link.call("subscription_change", &change).await {
                tracing::debug!(%exception, "a filter's callback failed");
            }
        }
    });
    sender
}

impl Encode for Callbacks {
    fn encode(&self, w: &mut Writer) {
        let all: Vec<_> = self.by_id.iter().map(|(id, (callback, _))| (id, callback)).collect();
        w.write(&self.last_id).write(&all);
    }
}

impl Decode for Callbacks {
    fn decode(r: &mut Reader<'_>) -> Result<Self, SystemException> {
        let (last_id, all): (_, Vec<(i32, Ior)>) = r.read()?;
        Ok(Self { by_id: all.into_iter().map(|(id, callback)| (id, (callback, None))).collect(), last_id })
    }
}
