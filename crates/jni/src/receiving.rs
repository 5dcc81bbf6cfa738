//! One thread's wait for a message from any of a session's consumers.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use trunkline_client::{Consumer, Delivery};

use crate::failure::{Failure, Result};
use crate::waiting::{wait, wait_for};

pub struct Receiver {
    consumer: Mutex<Option<Consumer>>,
    /// The last message, until Java says that its listener has returned.
    unaccepted: Mutex<Option<Delivery>>,
}

impl Receiver {
    pub fn new(consumer: Consumer) -> Self {
        Self { consumer: Mutex::new(Some(consumer)), unaccepted: Mutex::default() }
    }

    pub fn hold(&self, delivery: Delivery) {
        *self.unaccepted.lock() = Some(delivery);
    }

    pub fn accept(&self) -> Result<()> {
        let delivery = self.unaccepted.lock().take();
        Ok(delivery.map_or(Ok(()), |delivery| delivery.acknowledge())?)
    }

    pub fn close(&self) -> Result<()> {
        let consumer = self.consumer.lock().take();
        Ok(consumer.map_or(Ok(()), |consumer| wait(consumer.close()))?)
    }

    fn poll(&self, context: &mut Context<'_>) -> Poll<Result<Delivery>> {
        let mut consumer = self.consumer.lock();
        let receiving = consumer.as_mut().ok_or_else(Failure::closed)?.receive();
        let received = ready!(pin!(receiving).poll(context));
        Poll::Ready(Ok(received?))
    }
}

/// The place of the first receiver that has a message or a failure. `None` if `alarm` rings or the time runs out.
pub fn first_of(receivers: &[Arc<Receiver>], alarm: &Notify, patience: Duration) -> Option<(usize, Result<Delivery>)> {
    let mut rung = pin!(alarm.notified());
    let first = poll_fn(|context| {
        for (place, receiver) in receivers.iter().enumerate() {
            if let Poll::Ready(received) = receiver.poll(context) {
                return Poll::Ready(Some((place, received)));
            }
        }
        rung.as_mut().poll(context).map(|()| None)
    });
    wait_for(patience, first).flatten()
}
