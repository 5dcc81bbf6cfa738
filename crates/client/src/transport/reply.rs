//! The outcome of something that a transport has started.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::sync::oneshot;

use crate::{Error, Result};

/// Resolves once. Dropping it withdraws nothing.
pub(crate) enum Reply {
    Now(Result<()>),
    Later(oneshot::Receiver<Result<()>>),
    /// One of many numbered outcomes, which takes no allocation of its own.
    #[cfg_attr(not(any(feature = "dds", feature = "embedded")), allow(dead_code))]
    Ticket(Arc<dyn Tickets>, u64),
}

pub(crate) trait Tickets: Send + Sync {
    fn poll_ticket(&self, ticket: u64, context: &mut Context<'_>) -> Poll<Result<()>>;
}

/// The other end of a [`Reply::Later`].
pub(crate) struct Answer(oneshot::Sender<Result<()>>);

impl Answer {
    pub fn give(self, result: Result<()>) {
        // The caller may have dropped its reply.
        drop(self.0.send(result));
    }
}

impl Reply {
    pub const DONE: Self = Self::Now(Ok(()));

    pub fn later() -> (Answer, Self) {
        let (sender, receiver) = oneshot::channel();
        (Answer(sender), Self::Later(receiver))
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        Self::Now(Err(error))
    }
}

impl Future for Reply {
    type Output = Result<()>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match &mut *self {
            Self::Now(result) => Poll::Ready(result.clone()),
            Self::Later(receiver) => {
                Pin::new(receiver).poll(context).map(|answer| answer.unwrap_or_else(|_| Err(Error::no_runtime())))
            }
            Self::Ticket(tickets, ticket) => tickets.poll_ticket(*ticket, context),
        }
    }
}
