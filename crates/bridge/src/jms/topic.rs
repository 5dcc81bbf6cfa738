//! One topic that peers use. It is read while any of them writes it, so that no first message is missed, and written
//! while any of them reads it.

use std::collections::VecDeque;
use std::time::{Instant, SystemTime};

use trunkline_broker::{Barrier, BrokerError, Client, Event, Outgoing, Sent};
use trunkline_dds::{Entity, Role, SampleIdentity, service};
use trunkline_message::{Address, AddressKind};
use trunkline_peer::frame::PeerId;
use trunkline_peer::topics::Subscriber;
use trunkline_peer::{Envelope, names};

use super::outlet::Outlet;
use super::{Domain, is_passing};
use crate::host::wall_ms;
use crate::limits::TICK;
use crate::turn::{Machine, Next, Turn};

pub(super) struct Topic {
    domain: Domain,
    name: String,
    address: Address,
    client: Option<Client>,
    /// Other brokers, whose endpoints do not count.
    brokers: Vec<PeerId>,
    inlet: Option<Inlet>,
    outlet: Option<Outlet>,
    /// When the last writer went.
    unwritten_since: Option<Instant>,
}

/// It acknowledges a sample only once the broker has it, on disk if it is kept there.
struct Inlet {
    subscriber: Subscriber,
    waiting: VecDeque<Envelope>,
    is_parked: bool,
    syncing: VecDeque<(Barrier, Vec<SampleIdentity>)>,
    has_warned: bool,
}

impl Topic {
    /// `None` unless a peer has an endpoint of it.
    pub fn new(domain: &Domain, name: &str) -> Option<Self> {
        let address = names::address_of(name).filter(|address| names::is_single(&address.name))?;
        let (domain, name, brokers) = (domain.clone(), name.to_owned(), Vec::new());
        let mut topic =
            Self { domain, name, address, client: None, brokers, inlet: None, outlet: None, unwritten_since: None };
        Some(topic.survey()).filter(|&(is_written, is_read)| is_written || is_read).map(|_| topic)
    }

    /// Whether peers write it, and read it. The outlet of a temporary topic is its owner's.
    fn survey(&mut self) -> (bool, bool) {
        let participant = &self.domain.participant;
        self.brokers = names::discovered_brokers(participant);
        let mut endpoints = participant.endpoints(&self.name);
        endpoints
            .retain(|one| one.participant() != participant.guid() && !self.brokers.contains(&names::peer_of(one.guid)));
        let has = |role| endpoints.iter().any(|one| one.role == role);
        (has(Role::Writer), has(Role::Reader) && self.address.kind == AddressKind::Topic)
    }

    fn follow_peers(&mut self, now: Instant) -> trunkline_peer::Result<()> {
        let (is_written, is_read) = self.survey();
        self.unwritten_since = self.unwritten_since.or(Some(now)).filter(|_| !is_written);
        if is_written && self.inlet.is_none() {
            let subscriber = Subscriber::new(&self.domain.participant, &self.address, None, true)?;
            service::hold_acknowledgements(subscriber.reader());
            let (waiting, syncing) = Default::default();
            self.inlet = Some(Inlet { subscriber, waiting, is_parked: false, syncing, has_warned: false });
        }
        if is_read && self.outlet.is_none() {
            self.outlet = Some(Outlet::open(&self.domain, &self.address, self.client.as_mut())?);
        } else if let Some((outlet, client)) = self.outlet.take_if(|_| !is_read).zip(self.client.as_mut()) {
            outlet.close(client);
        }
        Ok(())
    }
}

impl Machine for Topic {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        self.client.iter_mut().for_each(|client| client.begin_turn(wall_ms(SystemTime::now())));
        let is_dismissed = self.client.take_if(|client| self.domain.has_dismissed(client)).is_some();
        if is_dismissed {
            self.inlet.iter_mut().for_each(|inlet| inlet.is_parked = false);
        }
        if turn.has_news || is_dismissed {
            if self.client.is_none() {
                let label = format!("{} in domain {}", self.name, self.domain.participant.domain());
                self.client = self.domain.connect(label, turn.waker).ok();
                self.outlet.take_if(|_| is_dismissed || self.client.is_some());
            }
            if let Err(error) = self.follow_peers(turn.now) {
                tracing::warn!(topic = self.name, "DDS: the broker cannot join a topic of peers: {error}");
            }
        }
        if let Some(client) = &mut self.client {
            client.flush();
            while let Some(event) = client.next_event() {
                match (event, &mut self.outlet, &mut self.inlet) {
                    (Event::Deliveries { deliveries, .. }, Some(outlet), _) => outlet.add(deliveries),
                    (Event::Unparked { result, .. }, _, Some(inlet)) => {
                        inlet.is_parked = false;
                        result.unwrap_or_else(|error| inlet.warn(&error));
                    }
                    _ => {}
                }
            }
            self.outlet.iter_mut().for_each(|outlet| outlet.write(client, turn));
        }
        let mut has_more = false;
        if let Some(inlet) = &mut self.inlet {
            let is_wanted = self.domain.host.broker.demand(&self.address).is_wanted();
            let client = self.client.as_mut();
            has_more = inlet.take_turn(client, &self.address, |peer| is_wanted && !self.brokers.contains(&peer), turn);
            // Nothing wakes the task for a sample that has expired, yet its writer waits.
            turn.wake_at(turn.now + TICK);
            let idle_timeout = self.domain.host.settings.idle_timeout;
            let is_idle = self.unwritten_since.is_some_and(|since| turn.now >= since + idle_timeout);
            self.inlet.take_if(|inlet| is_idle && !has_more && inlet.waiting.is_empty() && !inlet.is_parked);
        }
        self.client.iter_mut().for_each(Client::flush);
        match self.inlet.is_none() && self.outlet.is_none() {
            true if self.survey() == (false, false) => Next::End,
            _ if has_more => Next::Again,
            _ => Next::Wait,
        }
    }
}

impl Inlet {
    /// Returns whether there may be more to take.
    fn take_turn(
        &mut self,
        mut client: Option<&mut Client>,
        address: &Address,
        is_heard: impl Fn(PeerId) -> bool,
        turn: &Turn<'_>,
    ) -> bool {
        let mut has_more = false;
        if self.send(client.as_deref_mut(), address) {
            let progress = service::unacknowledged(self.subscriber.reader());
            has_more = self.subscriber.take(Some(turn.waker), is_heard, |envelope| self.waiting.push_back(envelope));
            self.send(client.as_deref_mut(), address);
            // Writers stop at their windows, so the reader does run empty.
            let is_new = !progress.is_empty() && self.syncing.back().is_none_or(|(_, last)| *last != progress);
            if !has_more && is_new {
                let barrier = client.as_deref_mut().map_or(Ok(Barrier::default()), Client::barrier);
                self.syncing.extend(barrier.ok().map(|barrier| (barrier, progress)));
            }
        }
        let is_synced = |barrier: Barrier| client.as_deref().is_none_or(|client| client.has_passed(barrier));
        while let Some((_, progress)) = self.syncing.pop_front_if(|(barrier, _)| is_synced(*barrier)) {
            progress.into_iter().for_each(|last| service::acknowledge(self.subscriber.reader(), last));
        }
        has_more
    }

    /// Returns whether the broker has taken all, and has room for more.
    fn send(&mut self, client: Option<&mut Client>, address: &Address) -> bool {
        let Some(client) = client else {
            self.waiting.clear();
            return true;
        };
        while let Some(first) = self.waiting.front().filter(|_| !self.is_parked && client.paused_until_ms().is_none()) {
            let message = first.clone().into_message(address.clone(), client.next_serial(), client.now_ms());
            match client.send(Outgoing::from(message)) {
                Ok(sent) => self.is_parked = sent != Sent::Done,
                Err(error) if is_passing(&error) => break,
                Err(error) => self.warn(&error),
            }
            self.waiting.pop_front();
        }
        self.waiting.is_empty() && !self.is_parked && !client.is_ahead_of_disk()
    }

    fn warn(&mut self, error: &BrokerError) {
        if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!("DDS: messages of peers are dropped: {}", error.to_string().escape_debug());
        }
    }
}
