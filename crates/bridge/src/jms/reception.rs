//! The broker's end of the exchange: a guest for each peer that wants something of it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_dds::Entity;
use trunkline_message::Address;
use trunkline_peer::frame::{Answer, Command, PeerId};
use trunkline_peer::limits::LEASE;
use trunkline_peer::machine::{Event, Exchange};
use trunkline_peer::{Error, Port, names};

use super::Domain;
use super::guest::Guest;
use crate::limits::TICK;
use crate::turn::{Machine, Next, Turn};

pub(super) struct Reception {
    domain: Domain,
    port: Port,
    exchange: Exchange,
    started_at: Instant,
    guests: BTreeMap<PeerId, Guest>,
    /// The temporary destinations that stand for those of peers.
    mirrors: HashSet<Address>,
    review_at: Instant,
    has_warned: bool,
}

impl Reception {
    pub fn new(domain: Domain) -> Result<Self, Error> {
        let (id, name) = (names::peer_of(domain.participant.guid()), domain.host.broker.name().to_owned());
        let (port, now) = (Port::open(&domain.participant, true)?, Instant::now());
        let (exchange, guests, mirrors) = (Exchange::new(id, Some(name), LEASE), BTreeMap::new(), HashSet::new());
        Ok(Self { domain, port, exchange, started_at: now, guests, mirrors, review_at: now, has_warned: false })
    }

    fn handle_events(&mut self, turn: &Turn<'_>) {
        while let Some(event) = self.exchange.poll_event() {
            match event {
                Event::Joined(_) => {}
                Event::Left(peer) => {
                    self.guests.remove(&peer).into_iter().for_each(|guest| guest.leave(&mut self.mirrors))
                }
                Event::Command(peer, _) if self.exchange.is_broker(peer) => {}
                Event::Command(peer, command) => self.handle_command(peer, command, turn),
            }
        }
    }

    fn handle_command(&mut self, peer: PeerId, command: Command, turn: &Turn<'_>) {
        if !self.guests.contains_key(&peer) {
            if let Command::Ask(subject) = command {
                return self.exchange.send(peer, Command::Answer(Answer { subject, refusal: None }));
            }
            let guest = Guest::new(self.domain.clone(), peer, turn.waker);
            if let Some(cause) = guest.exclusion().filter(|_| !std::mem::replace(&mut self.has_warned, true)) {
                tracing::warn!("DDS: a peer is not served: {cause}");
            }
            self.guests.insert(peer, guest);
        }
        if let Some(guest) = self.guests.get_mut(&peer) {
            guest.handle(command, &mut self.exchange, &mut self.mirrors);
        }
    }
}

impl Machine for Reception {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        let now_ms = (turn.now - self.started_at).as_millis() as u64;
        let dismissed = self.guests.iter_mut().filter_map(|(&peer, guest)| (!guest.begin_turn()).then_some(peer));
        // The peer joins again, and is then judged by the rights that hold now.
        dismissed.collect::<Vec<_>>().into_iter().for_each(|peer| self.exchange.end(peer));
        self.handle_events(turn);
        self.port.follow_matches(&mut self.exchange, turn.waker);
        for frame in self.port.receive(turn.waker) {
            self.exchange.handle_frame(frame, now_ms);
            self.handle_events(turn);
        }
        self.exchange.handle_timeout(now_ms);
        self.handle_events(turn);
        let is_review = turn.now >= self.review_at;
        if is_review {
            self.review_at = turn.now + TICK;
        }
        for guest in self.guests.values_mut() {
            guest.end_turn(&mut self.exchange, is_review, turn);
            turn.wake_at(self.review_at);
        }
        let mut goodbye = turn.is_last.then(|| Arc::new(self.exchange.goodbye()));
        self.port.transmit(turn.waker, || self.exchange.poll_frame().or_else(|| goodbye.take()));
        turn.wake_at(self.started_at + Duration::from_millis(self.exchange.next_timeout_ms()));
        Next::Wait
    }
}
