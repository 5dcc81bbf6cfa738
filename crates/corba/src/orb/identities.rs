//! Who a request is from. CORBA has no login: a password comes with each request, if at all.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use trunkline_access::{Access, Credentials, Peer, Principal};
use trunkline_giop::{Fault, Login, SystemException};

use super::limits::IDENTITIES_MAX;
use super::{Caller, Orb, Service, Session, Visitor};

/// A user's name and password.
type Password = (String, Vec<u8>);

/// The users of one connection, each with a session.
pub(super) struct Identities<'a> {
    orb: &'a Orb,
    access: &'a Arc<Access>,
    visitor: &'a Visitor,
    service: Arc<dyn Service>,
    waker: Waker,
    known: Vec<(Option<Password>, Box<dyn Session>)>,
    checking: Option<trunkline_access::Login>,
}

impl<'a> Identities<'a> {
    pub fn new(
        (orb, access): (&'a Orb, &'a Arc<Access>),
        visitor: &'a Visitor,
        service: Arc<dyn Service>,
        waker: Waker,
    ) -> Self {
        Self { orb, access, visitor, service, waker, known: Vec::new(), checking: None }
    }

    /// By when somebody has to be admitted, if nobody has been.
    pub fn deadline(&self) -> Option<Instant> {
        (self.known.is_empty() && self.checking.is_none() && !self.access.is_open()).then_some(self.visitor.deadline)
    }

    pub fn sessions(&mut self) -> impl Iterator<Item = &mut Box<dyn Session>> {
        self.known.iter_mut().map(|(_, session)| session)
    }

    /// While it is pending, it has to be asked again with the same login.
    pub fn session(&mut self, login: Option<&Login>, now_ms: u64) -> Poll<Result<&mut dyn Session, SystemException>> {
        let given = login.map(|login| (&login.user, &login.password));
        let is_it = |(known, _): &(Option<Password>, _)| known.as_ref().map(|(user, secret)| (user, secret)) == given;
        let index = self.known.iter().position(is_it).unwrap_or(self.known.len());
        if index == IDENTITIES_MAX {
            return Poll::Ready(Err(refusal(format!("{IDENTITIES_MAX} users have logged in on this connection"))));
        } else if index == self.known.len() {
            let peer = Peer { address: Some(self.visitor.address), protocol: "CORBA" };
            let principal = ready!(self.log_in(login, peer, now_ms))?;
            let session = self.service.clone().open(&Caller { principal, peer }, &self.waker)?;
            self.known.push((given.map(|(user, secret)| (user.clone(), secret.clone())), session));
        }
        Poll::Ready(Ok(&mut *self.known[index].1))
    }

    fn log_in(&mut self, login: Option<&Login>, peer: Peer, now_ms: u64) -> Poll<Result<Principal, SystemException>> {
        let certificate = self.visitor.certificate.as_deref();
        if login.is_none()
            && !self.access.is_open()
            && !certificate.is_some_and(|subject| self.access.admits_certificate(subject))
            && let Some(user) = self.user_at_address()
        {
            return Poll::Ready(Ok(self.access.internal(user, &[])));
        }
        let (user, password) = login.map(|login| (&*login.user, &*login.password)).unzip();
        let credentials = Credentials { user, password, token: None, certificate };
        let checking = self.checking.get_or_insert_with(|| self.access.login(credentials, peer, now_ms));
        let outcome = ready!(Pin::new(checking).poll(&mut Context::from_waker(&self.waker)));
        self.checking = None;
        Poll::Ready(outcome.map_err(|reason| refusal(reason.to_string())))
    }

    fn user_at_address(&self) -> Option<&'a str> {
        let (clients, address) = (&self.orb.settings.clients, self.visitor.address);
        let client =
            clients.iter().find(|it| it.from.iter().any(|from| from.has_address(address.ip(), address.port())));
        client.map(|client| &*client.user)
    }
}

fn refusal(reason: String) -> SystemException {
    Fault::NoPermission.because(reason)
}
