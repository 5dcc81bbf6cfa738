//! The same API for programs with no async runtime. Each call blocks its thread until it is done.
//!
//! One background thread serves all such connections, so keep-alives and reconnection go on between calls.
//!
//! ```no_run
//! use trunkline_client::blocking::Connection;
//! use trunkline_client::{Destination, Message, Mode};
//!
//! # fn main() -> trunkline_client::Result<()> {
//! let connection = Connection::connect("tcp://127.0.0.1:61616")?;
//! let session = connection.session(Mode::Client);
//! let orders = Destination::queue("orders");
//! session.send(&orders, &Message::new("two coffees"))?;
//! for delivery in session.consumer(&orders)?.take(1) {
//!     println!("{:?}", delivery?.body());
//!     session.acknowledge()?;
//! }
//! connection.close()
//! # }
//! ```

use std::ops::Deref;
use std::time::{Duration, Instant};

use crate::runtime::{block_on, block_until};
use crate::{Confirmation, Delivery, Destination, Error, Message, MessageId, Mode, Result, Source};

/// A blocking [`Connection`](crate::Connection). [`ConnectionBuilder::connect_blocking`] makes one with options.
///
/// [`ConnectionBuilder::connect_blocking`]: crate::ConnectionBuilder::connect_blocking
#[derive(Debug, Clone)]
pub struct Connection(pub(crate) crate::Connection);

impl Connection {
    /// Connects to [a URL](crate#urls), with no login.
    pub fn connect(url: impl Into<String>) -> Result<Self> {
        crate::Connection::builder(url).connect_blocking()
    }

    /// Makes a session, whose messages are acknowledged as `mode` says.
    pub fn session(&self, mode: Mode) -> Session {
        Session(self.0.session(mode))
    }

    /// Makes a queue that anybody can send to, and only this connection can consume from.
    pub fn temporary_queue(&self) -> Result<Temporary> {
        block_on(self.0.temporary_queue()).map(Temporary)
    }

    /// Makes a topic that anybody can send to, and only this connection can consume from.
    pub fn temporary_topic(&self) -> Result<Temporary> {
        block_on(self.0.temporary_topic()).map(Temporary)
    }

    /// Prepares to send requests to `destination`, and to await their replies.
    pub fn requester(&self, destination: &Destination) -> Result<Requester> {
        block_on(self.0.requester(destination)).map(Requester)
    }

    /// Removes a durable subscription, shared or not, with its messages. It must have no consumer.
    pub fn unsubscribe(&self, name: &str) -> Result<()> {
        block_on(self.0.unsubscribe(name))
    }

    /// The client id, if one was given.
    pub fn client_id(&self) -> Option<&str> {
        self.0.client_id()
    }

    /// Waits until the connection has ended for good, and says why.
    pub fn ended(&self) -> Error {
        block_on(self.0.ended())
    }

    /// See [`Connection::drain`](crate::Connection::drain).
    pub fn drain(&self) -> Result<()> {
        block_on(self.0.drain())
    }

    /// See [`Connection::close`](crate::Connection::close). Threads that wait for a message are woken.
    pub fn close(&self) -> Result<()> {
        block_on(self.0.close())
    }
}

/// A blocking [`Session`](crate::Session).
#[derive(Debug, Clone)]
pub struct Session(crate::Session);

impl Session {
    /// The mode that it was made with.
    pub fn mode(&self) -> Mode {
        self.0.mode()
    }

    /// Opens a producer for one destination.
    pub fn producer(&self, destination: &Destination) -> Result<Producer> {
        block_on(self.0.producer(destination)).map(Producer)
    }

    /// Opens a consumer of a `&Destination` or a [`Source`].
    pub fn consumer(&self, source: impl Into<Source>) -> Result<Consumer> {
        block_on(self.0.consumer(source)).map(Consumer)
    }

    /// Opens a browser, which shows a queue's messages without taking them.
    pub fn browser(&self, source: impl Into<Source>) -> Result<Browser> {
        block_on(self.0.browser(source)).map(Browser)
    }

    /// Does what [`Producer::send`] does, for any destination.
    pub fn send(&self, destination: &Destination, message: &Message) -> Result<MessageId> {
        block_on(self.0.send(destination, message))
    }

    /// Does what [`Producer::send_pipelined`] does, for any destination.
    pub fn send_pipelined(&self, destination: &Destination, message: &Message) -> Result<Confirmation> {
        block_on(self.0.send_pipelined(destination, message))
    }

    /// See [`Session::reply`](crate::Session::reply).
    pub fn reply(&self, request: &Delivery, reply: Message) -> Result<MessageId> {
        block_on(self.0.reply(request, reply))
    }

    /// Acknowledges all that the session has delivered.
    pub fn acknowledge(&self) -> Result<()> {
        self.0.acknowledge()
    }

    /// Delivers all that is unacknowledged again.
    pub fn recover(&self) -> Result<()> {
        self.0.recover()
    }

    /// See [`Session::commit`](crate::Session::commit).
    pub fn commit(&self) -> Result<()> {
        block_on(self.0.commit())
    }

    /// See [`Session::rollback`](crate::Session::rollback).
    pub fn rollback(&self) -> Result<()> {
        self.0.rollback()
    }

    /// See [`Session::close`](crate::Session::close). Threads that wait for a message are woken.
    pub fn close(&self) -> Result<()> {
        block_on(self.0.close())
    }
}

/// A blocking [`Producer`](crate::Producer).
#[derive(Debug, Clone)]
pub struct Producer(crate::Producer);

impl Producer {
    /// Where it sends.
    pub fn destination(&self) -> &Destination {
        self.0.destination()
    }

    /// Sends a message and waits for its confirmation. A confirmed persistent message is on disk.
    pub fn send(&self, message: &Message) -> Result<MessageId> {
        block_on(self.0.send(message))
    }

    /// Starts to send a message. [`Confirmation::wait`] gives the outcome later.
    pub fn send_pipelined(&self, message: &Message) -> Result<Confirmation> {
        block_on(self.0.send_pipelined(message))
    }
}

/// A blocking [`Consumer`](crate::Consumer). It is an iterator, which ends as that one's stream does.
#[derive(Debug)]
pub struct Consumer(crate::Consumer);

impl Consumer {
    /// What it consumes from.
    pub fn destination(&self) -> &Destination {
        self.0.destination()
    }

    /// Waits for the next message.
    pub fn receive(&mut self) -> Result<Delivery> {
        block_on(self.0.receive())
    }

    /// Waits for the next message, and gives `None` after `timeout`.
    pub fn receive_timeout(&mut self, timeout: Duration) -> Result<Option<Delivery>> {
        block_until(self.0.receive(), Instant::now().checked_add(timeout)).transpose()
    }

    /// The next message, if one has already arrived.
    pub fn try_receive(&mut self) -> Result<Option<Delivery>> {
        self.0.try_receive()
    }

    /// See [`Consumer::close`](crate::Consumer::close).
    pub fn close(self) -> Result<()> {
        block_on(self.0.close())
    }
}

impl Iterator for Consumer {
    type Item = Result<Delivery>;

    fn next(&mut self) -> Option<Self::Item> {
        block_on(self.0.next_item())
    }
}

/// A blocking [`Browser`](crate::Browser): an iterator over the messages of a queue.
#[derive(Debug)]
pub struct Browser(crate::Browser);

impl Iterator for Browser {
    type Item = Result<Delivery>;

    fn next(&mut self) -> Option<Self::Item> {
        block_on(self.0.0.next_item())
    }
}

/// A blocking [`Requester`](crate::Requester). Threads can share it.
#[derive(Debug)]
pub struct Requester(crate::Requester);

impl Requester {
    /// See [`Requester::request`](crate::Requester::request).
    pub fn request(&self, message: Message, timeout: Duration) -> Result<Delivery> {
        block_on(self.0.request(message, timeout))
    }
}

/// A blocking [`Temporary`](crate::Temporary). It dereferences to its [`Destination`].
#[derive(Debug)]
pub struct Temporary(crate::Temporary);

impl Temporary {
    /// Deletes it, with its messages. Fails while it has a consumer.
    pub fn delete(&self) -> Result<()> {
        block_on(self.0.delete())
    }
}

impl Deref for Temporary {
    type Target = Destination;

    fn deref(&self) -> &Destination {
        &self.0
    }
}

impl From<&Temporary> for Source {
    fn from(temporary: &Temporary) -> Self {
        Self::new(temporary)
    }
}
