//! Receiving and browsing.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use futures_core::Stream;
use tokio::task::coop;

use crate::message::now_ms;
use crate::tap::Tap;
use crate::transport::{Arrival, Outcome, Reply, Tag, Taken};
use crate::work::Work;
use crate::{Delivery, Destination, Error, ErrorKind, Mode, Result, Source};

/// Receives messages from one destination. It closes when dropped. A message that expires first is skipped.
///
/// It is a [`Stream`], which ends when its session or connection is closed, or after the error that has ended the
/// connection.
pub struct Consumer {
    tap: Arc<Tap>,
    work: Arc<Work>,
    destination: Destination,
    mode: Mode,
    prefetch: usize,
    is_browser: bool,
    has_stream_ended: bool,
    scratch: Vec<Tag>,
}

impl Consumer {
    pub(crate) async fn open(work: &Arc<Work>, source: Source, is_browser: bool) -> Result<Self> {
        work.check_open()?;
        let link = &work.link;
        let request = source.checked(is_browser, link.client_id.is_some())?;
        let destination = Destination(request.destination.clone());
        if destination.is_temporary() && !destination.name().starts_with(&*link.id) {
            let cause = format!("the temporary destination {destination} belongs to another connection");
            return Err(Error::new(ErrorKind::InvalidDestination, cause));
        }
        let mode = if is_browser { Mode::DupsOk } else { work.mode };
        let (tap, prefetch) = (Tap::new(link, matches!(mode, Mode::Auto | Mode::DupsOk)), request.prefetch as usize);
        work.taps.add(&tap);
        link.transport.open_consumer(tap.key, request, tap.inbox.clone()).await?;
        let (work, scratch) = (work.clone(), Vec::new());
        Ok(Self { tap, work, destination, mode, prefetch, is_browser, has_stream_ended: false, scratch })
    }

    /// What it consumes from.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    /// Waits for the next message. Cancelling this, as a timeout does, loses nothing.
    pub async fn receive(&mut self) -> Result<Delivery> {
        poll_fn(|context| self.poll(context)).await?.ok_or_else(|| Error::closed("consumer"))
    }

    /// The next message, if one has already arrived.
    #[inline]
    pub fn try_receive(&mut self) -> Result<Option<Delivery>> {
        match self.take(None) {
            Poll::Ready(taken) => taken,
            Poll::Pending => Ok(None),
        }
    }

    /// Closes the consumer, and waits until its acknowledgements have arrived.
    ///
    /// Unacknowledged messages go back; only those that were received are flagged as redelivered. If an open
    /// transaction has received from the consumer, all this happens when the transaction ends.
    pub async fn close(self) -> Result<()> {
        self.release().await
    }

    fn release(&self) -> Reply {
        if self.work.release(&self.tap) { self.tap.close("consumer") } else { Reply::DONE }
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Delivery>>> {
        let budget = ready!(coop::poll_proceed(context));
        let taken = ready!(self.take(Some(context.waker())));
        budget.made_progress();
        Poll::Ready(taken)
    }

    /// Gives `None` at the end of a browse.
    #[inline]
    fn take(&mut self, waker: Option<&Waker>) -> Poll<Result<Option<Delivery>>> {
        let mut has_refilled = false;
        loop {
            match self.tap.inbox.take(waker.filter(|_| has_refilled)) {
                Taken::Arrival { arrival, unreported, is_last } => {
                    let delivery = self.open_arrival(arrival);
                    let is_batch_due = is_last || unreported * 2 >= self.prefetch;
                    if self.mode == Mode::Auto || (self.mode == Mode::DupsOk && is_batch_due) {
                        self.tap.report(&mut self.scratch);
                    }
                    if let Some(delivery) = delivery? {
                        return Poll::Ready(Ok(Some(delivery)));
                    }
                    has_refilled = false;
                }
                Taken::Nothing { unreported, is_pulling } => {
                    // This keeps messages coming for an application that acknowledges less than once per prefetch.
                    if unreported > 0 && unreported * 2 >= self.prefetch {
                        self.tap.report(&mut self.scratch);
                    }
                    if self.prefetch == 0 && !is_pulling {
                        self.tap.link.transport.pull(self.tap.key);
                    }
                    if std::mem::replace(&mut has_refilled, true) {
                        return Poll::Pending;
                    }
                    self.tap.link.transport.refill(self.tap.key, waker);
                }
                Taken::Finished => return Poll::Ready(Ok(None)),
                Taken::Ended(cause) => return Poll::Ready(Err(cause)),
            }
        }
    }

    /// Gives `None` for a message that has expired.
    #[inline]
    fn open_arrival(&self, Arrival { tag, redeliveries, content }: Arrival) -> Result<Option<Delivery>> {
        let give_up = |outcome: Outcome<'_>| {
            if !self.is_browser {
                // A failure ends the inbox too.
                drop(self.tap.settle(&[tag], outcome));
            }
        };
        let received = match content {
            Ok(received) => received,
            Err(error) => {
                let reason = error.to_string();
                give_up(Outcome::Rejected(&reason));
                return Err(error);
            }
        };
        if received.expires_ms != 0 && now_ms() > received.expires_ms {
            give_up(Outcome::Expired);
            return Ok(None);
        }
        let unsettled = (!matches!(self.mode, Mode::Auto | Mode::DupsOk)).then(|| {
            let copy = Arrival { tag, redeliveries, content: Ok(received.clone()) };
            (Arc::downgrade(&self.work), self.work.hold(&self.tap, copy))
        });
        Ok(Some(Delivery { received, redeliveries, unsettled }))
    }

    /// What a stream or an iterator makes of a result. It yields a lasting failure once, and a closing not at all.
    pub(crate) fn item(&mut self, taken: Result<Option<Delivery>>) -> Option<Result<Delivery>> {
        match taken {
            // A browse that is cut short must not look complete.
            Err(error) if error.kind() == ErrorKind::Closed && !self.is_browser => None,
            Err(error) if error.kind() != ErrorKind::UnreadableMessage => {
                (!std::mem::replace(&mut self.has_stream_ended, true)).then_some(Err(error))
            }
            taken => taken.transpose(),
        }
    }

    pub(crate) async fn next_item(&mut self) -> Option<Result<Delivery>> {
        poll_fn(|context| Pin::new(&mut *self).poll_next(context)).await
    }
}

impl Stream for Consumer {
    type Item = Result<Delivery>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll(context).map(|taken| self.item(taken))
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        drop(self.release());
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer").field("destination", &self.destination).finish_non_exhaustive()
    }
}

/// Shows the messages of a queue without taking them. It is a [`Stream`], which ends after the last.
#[derive(Debug)]
pub struct Browser(pub(crate) Consumer);

impl Browser {
    /// The next message, or `None` after the last.
    pub async fn browse(&mut self) -> Result<Option<Delivery>> {
        poll_fn(|context| self.0.poll(context)).await
    }
}

impl Stream for Browser {
    type Item = Result<Delivery>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        Pin::new(&mut self.0).poll_next(context)
    }
}
