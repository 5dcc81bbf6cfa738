//! Ties what the broker knows of a connection, session, producer or consumer to the lifetime of its handles.

use std::fmt;
use std::sync::Arc;

use trunkline_openwire::{Command, Identity, RemoveInfo};

use crate::link::{Link, NOTHING_DELIVERED, State};
use crate::{Confirmation, Result};

/// Removes its subject from the broker when dropped.
pub(crate) struct Registration {
    pub link: Arc<Link>,
    id: Identity,
    /// A consumer keeps its session open, and a session its connection.
    _parent: Option<Arc<Registration>>,
}

impl Registration {
    pub fn root(link: Arc<Link>, id: Identity) -> Self {
        Self { link, id, _parent: None }
    }

    pub fn child(self: &Arc<Self>, id: impl Into<Identity>) -> Self {
        Self { link: self.link.clone(), id: id.into(), _parent: Some(self.clone()) }
    }

    /// Sends the command that creates the subject, and waits for the broker to accept it.
    pub async fn announce(self, info: impl Into<Command<'static>>) -> Result<Self> {
        self.link.with(|state| state.request(info))?.await?;
        Ok(self)
    }

    /// Asks for a response even if nobody waits for it: a broker reports the failure of any other command as the
    /// failure of the whole connection.
    pub fn remove(&self, state: &mut State) -> Option<Result<Confirmation>> {
        match &self.id {
            Identity::Consumer(id) => state.remove_consumer(id.value),
            id => {
                let object_id = Some(id.clone());
                Some(state.request(RemoveInfo { object_id, last_delivered_sequence_id: NOTHING_DELIVERED }))
            }
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.link.with(|state| {
            self.remove(state);
            if let Identity::Connection(_) = self.id {
                state.shut_down();
            }
        });
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}
