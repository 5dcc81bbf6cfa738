//! What a link needs to take messages in from another broker. They pass no filter for resends, so they may come back.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use trunkline_message::{Address, Message};

use super::Client;
use crate::arrival::Arrival;
use crate::change::Applied;
use crate::notes::Note;
use crate::plan::{Planner, report_address};
use crate::queue::CERTIFIED;
use crate::registry::{Route, Routes};
use crate::{BrokerError, ConsumerId, pattern, stays_local};

/// What a message does at its destination here.
#[derive(Debug, Clone, PartialEq)]
pub enum Landing {
    /// It is for this broker's own consumers or subscriptions.
    Here,
    /// It passes the destination's routes and policy, as if a client had sent it.
    Sent,
    /// It waits in its queue, where these remote consumers are served first.
    Onward(Vec<ConsumerId>),
    /// It only passes through trunks.
    Nowhere,
}

pub struct Forwarded {
    message: Arc<Message>,
    to: Address,
    is_certified: bool,
    pub redeliveries: u16,
    pub landing: Landing,
    /// The brokers that it goes on to.
    pub trunks: Vec<u64>,
}

/// The routes of one batch. `None` for a temporary destination that has gone.
type Narrowed = HashMap<(Address, bool), Option<Route>>;

impl Client {
    /// Stores messages and a note by one record. Returns false, with nothing done, while there is no room; the
    /// connection may be woken when there is. A virtual topic feeds only the queues that `feeds` picks.
    pub fn land(
        &mut self,
        batch: &[Forwarded],
        note: Option<Note>,
        feeds: &dyn Fn(&Address) -> bool,
    ) -> Result<bool, BrokerError> {
        self.apply_gathered();
        let mut attempt = |is_refusable: bool| {
            self.broker.storage.check_room()?;
            self.broker.carry_out(None, Some(&self.outbox), &mut self.turn, |planner| {
                let mut narrowed = Narrowed::new();
                planner.change.is_forwarded = true;
                planner.change.notes.extend(note.clone());
                batch
                    .iter()
                    .try_for_each(|one| one.plan(planner, (&mut self.routes, &mut narrowed), is_refusable, feeds))
            })
        };
        let must_wait = |error: &BrokerError| error.is_out_of_space() || matches!(error, BrokerError::Full(_));
        // There is no sender to tell that a message does not fit, so the second attempt dead-letters it.
        match attempt(true).or_else(|error| if must_wait(&error) { Err(error) } else { attempt(false) }) {
            Ok(Applied::Done) => {
                self.unshown_sends += batch.len() as u64;
                Ok(true)
            }
            Err(error) if !must_wait(&error) => Err(error),
            _ => Ok(false),
        }
    }
}

impl Forwarded {
    /// A message for a queue or a topic. It is reported on only at a destination that the link `may_write` to.
    pub fn new(message: Arc<Message>, to: Address, may_write: impl Fn(&Address) -> bool) -> Self {
        let headers = message.envelope.has_directives.then(|| message.headers().ok()).flatten();
        let report_to = headers.and_then(|headers| report_address(&headers.properties).ok().flatten());
        let members = report_to.and_then(|to| pattern::members(&to).ok());
        let is_certified = members.is_some_and(|members| members.iter().all(|to| may_write(to) && !stays_local(to)));
        Self { message, to, is_certified, redeliveries: 0, landing: Landing::Here, trunks: Vec::new() }
    }

    fn plan(
        &self,
        planner: &mut Planner<'_>,
        (routes, narrowed): (&mut Routes, &mut Narrowed),
        is_refusable: bool,
        feeds: &dyn Fn(&Address) -> bool,
    ) -> Result<(), BrokerError> {
        let (is_sent, is_topic) = (self.landing == Landing::Sent, self.to.kind.is_topic());
        // A queue has asked for what it gets on demand, and must not hold up the link's other messages.
        let is_refusable = is_refusable && (is_sent || is_topic);
        let mut arrival = Arrival { is_refusable, ..Arrival::new(self.message.clone()) };
        (arrival.entry.deliveries, arrival.entry.marks) = (self.redeliveries, u8::from(self.is_certified) * CERTIFIED);
        let number = planner.change.add(arrival);
        for broker in &self.trunks {
            // Only a broker that has been forgotten has none.
            let trunk = planner.broker.registry.read().trunk(*broker);
            trunk.inspect(|trunk| planner.change.place(number, trunk));
        }
        if self.landing == Landing::Nowhere {
            return Ok(());
        }
        let route = match narrowed.entry((self.to.clone(), is_sent)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(self.route(planner, routes, feeds)?),
        };
        let Some(route) = route else { return Ok(()) };
        if !is_topic {
            if self.message.envelope.group.is_some() && !is_sent {
                let onward = if let Landing::Onward(remote) = &self.landing { remote.clone() } else { Vec::new() };
                planner.change.forwarded_groups.push((number, onward));
            }
            let served = &mut planner.change.first_served;
            let mut serve = |first| served.extend((!served.contains(&first)).then_some(first));
            route.legs[0].for_each_plain(None, |cell| match &self.landing {
                Landing::Onward(remote) => remote.iter().for_each(|consumer| serve((cell.id, Some(*consumer)))),
                _ => serve((cell.id, None)),
            });
        }
        planner.follow(number, route, false)
    }

    fn route(
        &self,
        planner: &mut Planner<'_>,
        routes: &mut Routes,
        feeds: &dyn Fn(&Address) -> bool,
    ) -> Result<Option<Route>, BrokerError> {
        if stays_local(&self.to) || pattern::members(&self.to)? != [self.to.clone()] {
            tracing::warn!(destination = self.to.to_string(), "a message is dropped, as no link may carry it");
            return Ok(None);
        }
        match routes.get(&self.to, planner.broker, planner.turn) {
            Ok(route) => Ok(Some(route.for_forwarded(self.landing == Landing::Sent, feeds))),
            Err(BrokerError::NoSuchDestination(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
