//! Logging in, the same for every protocol.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker, ready};

use trunkline_access::{Access, Credentials, Login, Peer, Refusal};

use crate::artemis::Relay;
use crate::context::{CLIENT_ID_PATIENCE, Context};
use crate::{Habits, Signpost, Wire};

/// Who is at the other end, and who decides whether they come in.
pub struct Entrance {
    pub access: Arc<Access>,
    pub address: std::net::SocketAddr,
    /// The subject of the client's verified TLS certificate, as RFC 4514 writes it.
    pub certificate: Option<String>,
    pub signpost: Option<Arc<Signpost>>,
    pub habits: Habits,
    /// Set by [`Self::waker_for`].
    pub relay: Option<Arc<Relay>>,
}

impl Entrance {
    /// What the core is to wake. A connection of Core may move to the task of its client's next socket.
    pub fn waker_for(&mut self, wire: Wire, task: Waker) -> Waker {
        if wire == Wire::Core { self.relay.insert(Relay::new(task)).clone().into() } else { task }
    }
}

impl Context {
    /// While this is pending the protocol stalls, so nothing that follows the login is acted on before it passes.
    pub fn log_in(&mut self, user: Option<&str>, password: Option<&[u8]>) -> Poll<Result<(), Refusal>> {
        if self.client.principal().is_some() {
            return Poll::Ready(Ok(()));
        }
        let Entrance { access, address, certificate, .. } = &self.entrance;
        let (peer, waker) = (Peer { address: Some(*address), protocol: self.wire.name() }, self.client.waker());
        let credentials = Credentials { user, password, token: None, certificate: certificate.as_deref() };
        let login: &mut Login =
            self.login.get_or_insert_with(|| Box::new(access.login(credentials, peer, self.client.now_ms())));
        let outcome = ready!(Pin::new(login).poll(&mut task::Context::from_waker(waker)));
        let deadline = self.id_wait_deadline.take().unwrap_or(self.now + CLIENT_ID_PATIENCE);
        if outcome.as_ref().is_ok_and(|principal| !access.has_room_for(principal)) && self.now < deadline {
            self.id_wait_deadline = Some(deadline);
            return Poll::Pending;
        }
        self.login = None;
        let mut admission = access.admit(outcome?, peer, waker.clone())?;
        // The user may have been removed while the password was being checked.
        admission.refresh(self.client.now_ms())?;
        self.client.act_as(admission);
        Poll::Ready(Ok(()))
    }
}
