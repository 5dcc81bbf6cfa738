//! A session (2.5): its links, its windows, and how each of them ends.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use trunkline_amqp::{Begin, Body, Detach, End, Flow, Role, Transfer, condition};
use trunkline_broker::BrokerError;
use trunkline_message::Address;

use super::consumer::Consumer;
use super::producer::{Arrival, Producer};
use super::transmit::Unfinished;
use super::unsettled::Ledger;
use super::{Connection, Fault, Refusal};
use crate::context::Context;

/// Both of the broker's windows. Link credit does the limiting, so every flow opens them fully again.
pub(super) const WINDOW: u32 = i32::MAX as u32;

pub(super) struct Session {
    pub channel: u16,
    /// By the peer's handle.
    pub links: FxHashMap<u32, Link>,
    pub handles: Handles,
    pub unsettled: Ledger,
    pub next_incoming_id: u32,
    /// The value of `next_incoming_id` in the last flow.
    pub announced_incoming_id: u32,
    pub next_outgoing_id: u32,
    /// How many more transfer frames the peer takes.
    pub peer_window: u32,
    /// A delivery whose remaining frames wait for the window.
    pub unfinished: Option<Unfinished>,
    /// Links that have something to transmit, and consumers that wait for the window.
    pub due_links: Vec<u32>,
    pub blocked_links: VecDeque<u32>,
    pub owes_flow: bool,
    pub is_due: bool,
    /// The broker has ended it, and discards frames until the peer does too.
    has_failed: bool,
}

pub(super) struct Link {
    /// The broker's own handle.
    pub handle: u32,
    pub end: LinkEnd,
    /// The dynamic node that goes when the link does.
    pub temporary: Option<Address>,
    pub owes_flow: bool,
    pub is_due: bool,
}

pub(super) enum LinkEnd {
    Producer(Producer),
    Consumer(Consumer),
    /// The broker has detached it, and discards frames until the peer does too.
    Detached,
}

/// The broker's handles, which must not pass the peer's handle-max.
pub(super) struct Handles {
    free: Vec<u32>,
    unused: std::ops::RangeInclusive<u32>,
}

impl Handles {
    pub fn take(&mut self) -> Option<u32> {
        self.free.pop().or_else(|| self.unused.next())
    }
}

impl Session {
    pub fn begin(channel: u16, begin: &Begin<'_>, connection: &mut Connection, context: &mut Context) -> Self {
        let answer = Begin {
            remote_channel: Some(channel),
            incoming_window: WINDOW,
            outgoing_window: WINDOW,
            ..Begin::default()
        };
        connection.answer(channel, &answer, context);
        Self {
            channel,
            links: FxHashMap::default(),
            handles: Handles { free: Vec::new(), unused: 0..=begin.handle_max.unwrap_or(u32::MAX) },
            unsettled: Ledger::default(),
            next_incoming_id: begin.next_outgoing_id,
            announced_incoming_id: begin.next_outgoing_id,
            next_outgoing_id: answer.next_outgoing_id,
            peer_window: begin.incoming_window,
            unfinished: None,
            due_links: Vec::new(),
            blocked_links: VecDeque::new(),
            owes_flow: false,
            is_due: false,
            has_failed: false,
        }
    }

    pub fn handle(&mut self, body: &Body<'_>, connection: &mut Connection, context: &mut Context) -> Result<(), Fault> {
        match body {
            _ if self.has_failed => {}
            Body::Transfer(transfer, payload) => self.transfer(transfer, payload, connection, context)?,
            // The broker settles what it receives at once, so a sender's dispositions say nothing new.
            Body::Disposition(disposition) if disposition.role == Role::Receiver => {
                self.dispose(disposition, connection, context)?;
            }
            Body::Flow(flow) => self.flow(flow, connection, context)?,
            Body::Attach(attach) => self.attach(attach, connection, context)?,
            Body::Detach(detach) => self.detach(detach, connection, context)?,
            Body::End(_) => {
                self.dismantle(connection, context);
                let failure = connection.await_disk(context).err().map(Refusal::from);
                connection.answer(self.channel, &End { error: failure.as_ref().map(Refusal::error) }, context);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn fail(&mut self, refusal: &Refusal, connection: &mut Connection, context: &mut Context) {
        tracing::warn!(refusal.condition, reason = refusal.description, "an AMQP session is ended");
        self.dismantle(connection, context);
        connection.answer(self.channel, &End { error: Some(refusal.error()) }, context);
        (self.has_failed, self.owes_flow) = (true, false);
    }

    /// Gives up all links, without closing them: durable subscriptions stay.
    pub fn dismantle(&mut self, connection: &mut Connection, context: &mut Context) {
        let mut handles: Vec<_> = self.links.iter().map(|(handle, link)| (link.temporary.is_some(), *handle)).collect();
        // A temporary destination can go only after its consumers.
        handles.sort_unstable();
        handles.into_iter().for_each(|(_, handle)| drop(self.release_link(handle, connection, context)));
        connection.link_count -= std::mem::take(&mut self.links).len();
    }

    /// Closes one link with an error. The session goes on.
    pub fn fail_link(&mut self, handle: u32, refusal: &Refusal, connection: &mut Connection, context: &mut Context) {
        tracing::info!(refusal.condition, reason = refusal.description, "an AMQP link is closed");
        if let Some((own_handle, _)) = self.release_link(handle, connection, context) {
            let detach = Detach { handle: own_handle, closed: true, error: Some(refusal.error()) };
            connection.answer(self.channel, &detach, context);
        }
    }

    /// A send or a commit has found room, or has failed.
    pub fn unpark(
        &mut self,
        arrival: &Arrival,
        result: Result<(), BrokerError>,
        connection: &mut Connection,
        context: &mut Context,
    ) {
        if let Some(Link { end: LinkEnd::Producer(producer), owes_flow, .. }) = self.links.get_mut(&arrival.handle) {
            let result = producer.unpark(arrival, result, connection, context);
            *owes_flow |= producer.wants_credit();
            match result {
                Ok(()) => self.mark_due(Some(arrival.handle), connection),
                Err(refusal) => self.fail_link(arrival.handle, &refusal, connection, context),
            }
        }
    }

    pub fn mark_due(&mut self, handle: Option<u32>, connection: &mut Connection) {
        if let Some(handle) = handle
            && let Some(link) = self.links.get_mut(&handle)
            && !std::mem::replace(&mut link.is_due, true)
        {
            self.due_links.push(handle);
        }
        if !std::mem::replace(&mut self.is_due, true) {
            connection.due_channels.push(self.channel);
        }
    }

    fn link(&mut self, handle: u32) -> Result<&mut Link, Fault> {
        let unattached = || Refusal::new(condition::UNATTACHED_HANDLE, format!("handle {handle} is not attached"));
        self.links.get_mut(&handle).ok_or_else(|| Fault::Session(unattached()))
    }

    fn transfer(
        &mut self,
        transfer: &Transfer<'_>,
        payload: &[u8],
        connection: &mut Connection,
        context: &mut Context,
    ) -> Result<(), Fault> {
        let (channel, handle) = (self.channel, transfer.handle);
        self.next_incoming_id = self.next_incoming_id.wrapping_add(1);
        let is_window_low = self.next_incoming_id.wrapping_sub(self.announced_incoming_id) > WINDOW / 2;
        let link = self.link(handle)?;
        let result = match &mut link.end {
            LinkEnd::Producer(producer) => {
                let result = producer.transfer(channel, transfer, payload, connection, context);
                link.owes_flow |= producer.wants_credit() || is_window_low;
                result
            }
            LinkEnd::Consumer(_) => Err(Refusal::new(condition::NOT_ALLOWED, "a link's receiver cannot transfer")),
            LinkEnd::Detached => Ok(()),
        };
        match result {
            Ok(()) if link.owes_flow && !link.is_due => self.mark_due(Some(handle), connection),
            Ok(()) => {}
            Err(refusal) => self.fail_link(handle, &refusal, connection, context),
        }
        Ok(())
    }

    fn flow(&mut self, flow: &Flow<'_>, connection: &mut Connection, context: &mut Context) -> Result<(), Fault> {
        self.peer_window = remaining(flow.incoming_window, flow.next_incoming_id, self.next_outgoing_id);
        self.mark_due(flow.handle, connection);
        let Some(handle) = flow.handle else {
            self.owes_flow |= flow.echo;
            return Ok(());
        };
        let is_blocked = self.peer_window == 0;
        let link = self.link(handle)?;
        link.owes_flow |= flow.echo;
        match &mut link.end {
            LinkEnd::Consumer(_) if flow.properties.is_some_and(|map| map.get("txn-id").is_some()) => {
                let refusal = Refusal::new(condition::NOT_IMPLEMENTED, "transactional acquisition is not supported");
                self.fail_link(handle, &refusal, connection, context);
            }
            LinkEnd::Consumer(consumer) => {
                consumer.flow(flow);
                consumer.balance(is_blocked, &mut context.client);
            }
            LinkEnd::Producer(producer) => {
                producer.flow(flow);
                link.owes_flow |= producer.wants_credit();
            }
            LinkEnd::Detached => {}
        }
        Ok(())
    }

    fn detach(&mut self, detach: &Detach<'_>, connection: &mut Connection, context: &mut Context) -> Result<(), Fault> {
        let own_handle = self.link(detach.handle)?.handle;
        if let Some((_, end)) = self.release_link(detach.handle, connection, context) {
            let mut result = Ok(());
            // Closing, unlike detaching, ends a durable subscription. A receiver that fails has not asked for that.
            if let LinkEnd::Consumer(Consumer { durable_name: Some(name), .. }) = &end
                && detach.closed
                && detach.error.is_none()
            {
                result = context.client.unsubscribe(name);
            }
            let failure = result.and(connection.await_disk(context)).err().map(Refusal::from);
            let error = failure.as_ref().map(Refusal::error);
            connection.answer(self.channel, &Detach { handle: own_handle, closed: detach.closed, error }, context);
        }
        self.links.remove(&detach.handle);
        self.handles.free.push(own_handle);
        connection.link_count -= 1;
        Ok(())
    }

    /// Gives up what a link holds. Returns the broker's handle and what the link was, unless it was detached.
    fn release_link(
        &mut self,
        handle: u32,
        connection: &mut Connection,
        context: &mut Context,
    ) -> Option<(u32, LinkEnd)> {
        let link = self.links.get_mut(&handle)?;
        let (own_handle, temporary) = (link.handle, link.temporary.take());
        let mut end = std::mem::replace(&mut link.end, LinkEnd::Detached);
        match &mut end {
            LinkEnd::Producer(producer) => producer.close((self.channel, handle), connection, &mut context.client),
            LinkEnd::Consumer(consumer) => {
                let unfinished = self.unfinished.take_if(|unfinished| unfinished.handle == handle);
                self.close_consumer(consumer, unfinished.map(|cut| cut.receipt), connection, &mut context.client);
            }
            LinkEnd::Detached => return None,
        }
        if let Some(address) = temporary {
            // While another link still consumes from it, it stays, and goes with the connection.
            let _ = context.client.delete_destination(&address);
        }
        Some((own_handle, end))
    }
}

/// What is left of a window or of credit that the peer gave when it had seen `seen` of the broker's `sent`.
pub(super) fn remaining(given: u32, seen: Option<u32>, sent: u32) -> u32 {
    let in_flight = sent.wrapping_sub(seen.unwrap_or(0)).cast_signed();
    given.saturating_sub_signed(in_flight)
}
