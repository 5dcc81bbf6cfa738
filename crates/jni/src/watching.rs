//! The failures that no caller waits for, which go to the `ExceptionListener`.

use std::pin::Pin;
use std::time::Duration;

use tokio::sync::mpsc;
use trunkline_client::{Confirmation, Connection, Error, ErrorKind, Result};

use crate::waiting::wait;

/// With this many sends not yet looked at, a further one waits for its own confirmation.
const UNWATCHED_MAX: usize = 65_536;

/// The watcher lets sends gather for this long, so that a sender seldom has to wake it.
const NAP: Duration = Duration::from_millis(1);

/// Where a connection's sessions leave the sends that they do not wait for.
#[derive(Clone)]
pub struct OneWay(mpsc::Sender<Confirmation>);

impl OneWay {
    pub fn leave(&self, confirmation: Confirmation) -> Result<()> {
        self.0.try_send(confirmation).or_else(|refused| refused.into_inner().wait())
    }
}

pub struct Watcher {
    sends: mpsc::Receiver<Confirmation>,
    ended: Pin<Box<dyn Future<Output = Error> + Send>>,
}

pub enum Trouble {
    Refused(Error),
    Ended(Error),
}

impl Watcher {
    pub fn new(connection: &Connection) -> (Self, OneWay) {
        let (sender, sends) = mpsc::channel(UNWATCHED_MAX);
        (Self { sends, ended: Box::pin(connection.ended()) }, OneWay(sender))
    }

    /// Nothing follows [`Trouble::Ended`].
    pub fn next(&mut self) -> Trouble {
        loop {
            if self.sends.is_empty() {
                std::thread::sleep(NAP);
            }
            let next = wait(async {
                tokio::select! {
                    biased;
                    Some(confirmation) = self.sends.recv() => Ok(confirmation),
                    cause = &mut self.ended => Err(cause),
                }
            });
            match next.map(Confirmation::wait) {
                Err(cause) => return Trouble::Ended(cause),
                // The connection's end is told once, and not for each send that it cut off.
                Ok(Err(cause)) if cause.kind() != ErrorKind::ConnectionLost => return Trouble::Refused(cause),
                Ok(_) => {}
            }
        }
    }
}
