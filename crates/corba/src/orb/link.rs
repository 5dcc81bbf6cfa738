//! Calls to a client's object.

use std::sync::Arc;
use std::time::Duration;

use trunkline_giop::{
    Address, CharSet, Completion, Decode, Encode, Fault, Frame, Ior, Reader, ReplyStatus, SystemException,
};

use super::limits::ATTEMPTS_MAX;
use super::pool::{Line, Outcome, Shelf};
use super::{Exception, Orb};
use crate::places::may_call;

/// How long one of several addresses may take to connect, before the next has its turn.
const CONNECT_PATIENCE: Duration = Duration::from_secs(3);

/// An object that may be called. It holds no connection between calls.
#[derive(Clone)]
pub struct Link {
    orb: Arc<Orb>,
    ior: Arc<Ior>,
    /// The one that answered last comes first.
    routes: Vec<Route>,
    is_forwarded: bool,
}

#[derive(Clone)]
struct Route {
    address: Address,
    shelf: Arc<Shelf>,
}

#[derive(Clone)]
pub struct Reply {
    pub(super) frame: Frame<'static>,
    pub(super) start: usize,
    pub(super) chars: CharSet,
}

impl Reply {
    /// At the result, which the `out` parameters follow.
    pub fn reader(&self) -> Reader<'_> {
        let mut reader = self.frame.body(self.chars);
        reader.advance_to(self.start);
        reader
    }

    pub fn read<T: Decode>(&self) -> Result<T, SystemException> {
        self.reader().read()
    }
}

pub(super) fn forbidden(Address { host, port, .. }: &Address) -> SystemException {
    Fault::NoPermission.because(format!("the broker may not call {host:?}:{port}; corba.call_back lists where it may"))
}

impl Orb {
    /// It does no I/O, so a host's name may yet turn out to stand for a forbidden address.
    pub fn link(self: &Arc<Self>, ior: &Ior) -> Result<Link, SystemException> {
        Ok(Link { orb: self.clone(), ior: ior.clone().into(), routes: self.routes(ior)?, is_forwarded: false })
    }

    fn routes(&self, ior: &Ior) -> Result<Vec<Route>, SystemException> {
        let mut addresses = ior.addresses();
        addresses.retain(|address| address.port != 0);
        let Some(first) = addresses.first().cloned() else {
            return Err(Fault::BadParam.because("the reference is nil, or has no address for IIOP without TLS"));
        };
        addresses.retain(|address| may_call(self.settings.call_back.as_deref(), &address.host, address.port, None));
        if addresses.is_empty() {
            return Err(forbidden(&first));
        }
        Ok(addresses.into_iter().map(|address| Route { shelf: self.pool.shelf(&address), address }).collect())
    }
}

impl Link {
    pub fn ior(&self) -> &Ior {
        &self.ior
    }

    /// Follows forwards, and tries again at once only what is known not to have run. Dropping the future closes the
    /// connection that it uses.
    pub async fn call(
        &mut self,
        operation: &str,
        arguments: &(impl Encode + Sync + ?Sized),
    ) -> Result<Reply, Exception> {
        self.call_within(Some(self.orb.settings.call_timeout), operation, arguments).await
    }

    pub async fn call_within(
        &mut self,
        timeout: Option<Duration>,
        operation: &str,
        arguments: &(impl Encode + Sync + ?Sized),
    ) -> Result<Reply, Exception> {
        let attempts = self.attempts(operation, arguments);
        let Some(timeout) = timeout else { return attempts.await };
        tokio::time::timeout(timeout, attempts).await.unwrap_or_else(|_| {
            let reason = format!("the client did not answer {operation} within {timeout:?}");
            Err(Fault::Timeout.because(reason).completed(Completion::Maybe).into())
        })
    }

    async fn attempts(
        &mut self,
        operation: &str,
        arguments: &(impl Encode + Sync + ?Sized),
    ) -> Result<Reply, Exception> {
        let mut may_fall_back = self.is_forwarded;
        for _ in 0..ATTEMPTS_MAX {
            let fault = match self.attempt(operation, arguments).await {
                Ok(Outcome::Dismissed) => continue,
                Ok(Outcome::Answered(status, reply)) => match status {
                    ReplyStatus::NoException => return Ok(reply),
                    ReplyStatus::UserException => return Err(Exception::received(reply)),
                    ReplyStatus::SystemException => reply.read()?,
                    ReplyStatus::LocationForward | ReplyStatus::LocationForwardPermanent => {
                        (self.routes, self.is_forwarded) = (self.orb.routes(&reply.read()?)?, true);
                        continue;
                    }
                    ReplyStatus::NeedsAddressingMode => Fault::NoImplement.because("the client refuses object keys"),
                },
                Err(fault) => fault,
            };
            // The object may have moved again, which its first address would know.
            let is_gone = matches!(fault.kind, Fault::Transient | Fault::CommFailure | Fault::ObjectNotExist);
            if is_gone && self.is_forwarded {
                (self.routes, self.is_forwarded) = (self.orb.routes(&self.ior)?, false);
            }
            if !(is_gone && fault.completion == Completion::No && std::mem::take(&mut may_fall_back)) {
                return Err(fault.into());
            }
        }
        Err(Fault::Transient.because(format!("the call was forwarded or dismissed {ATTEMPTS_MAX} times")).into())
    }

    async fn attempt(
        &mut self,
        operation: &str,
        arguments: &(impl Encode + Sync + ?Sized),
    ) -> Result<Outcome, SystemException> {
        let idle = std::iter::from_fn(|| self.routes[0].shelf.lock().pop()).find(Line::is_usable);
        let line = match idle {
            Some(line) => line,
            None => Box::pin(self.connect()).await?,
        };
        let Route { address, shelf } = &self.routes[0];
        line.call((&address.key, operation), arguments, self.orb.message_bytes_max, shelf).await
    }

    async fn connect(&mut self) -> Result<Line, SystemException> {
        let timeout = self.orb.settings.call_timeout;
        let patience = if self.routes.len() > 1 { CONNECT_PATIENCE.min(timeout / 2) } else { timeout };
        let mut untried = self.routes.len();
        loop {
            let address = &self.routes[0].address;
            let slow = |_| Fault::Transient.because(format!("{:?}:{} does not answer", address.host, address.port));
            let line = tokio::time::timeout(patience, Line::connect(address, &self.orb)).await.map_err(slow).flatten();
            untried -= 1;
            if line.is_err() {
                self.routes.rotate_left(1);
            }
            if line.is_ok() || untried == 0 {
                return line;
            }
        }
    }
}
