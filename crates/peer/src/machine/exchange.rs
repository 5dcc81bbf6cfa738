//! Who is there, and a channel to each.
//!
//! All that two peers have lent each other belongs to an epoch. Silence for a lease ends it on one side, and the other
//! follows when it hears of a higher one. So neither ever acts on a command whose context the other has forgotten.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use trunkline_store::Index;

use super::channel::Channel;
use crate::frame::{Beat, Command, EVERYONE, Frame, PeerId};
use crate::limits::{LEASES, PEERS_MAX};

const BEATS_PER_LEASE: u64 = 10;

#[derive(Debug)]
pub enum Event {
    Joined(PeerId),
    /// Its epoch has ended. It may join again.
    Left(PeerId),
    Command(PeerId, Command),
}

pub struct Exchange {
    id: PeerId,
    broker: Option<String>,
    pub client_id: Option<String>,
    lease_ms: u64,
    channels: BTreeMap<PeerId, Channel>,
    /// Above every epoch that has ended here, so that nothing need be remembered of a peer that is gone.
    next_epoch: u64,
    beat_at_ms: u64,
    owes_beat: bool,
    last_served: PeerId,
    /// Commands to its own consumers and queues.
    own: VecDeque<(Index, Command)>,
    events: VecDeque<Event>,
    /// The record that new commands wait for, and the last that is on disk.
    awaited: Index,
    committed: Index,
}

fn lease_ms(lease: Duration) -> u64 {
    lease.clamp(*LEASES.start(), *LEASES.end()).as_millis() as u64
}

impl Exchange {
    pub fn new(id: PeerId, broker: Option<String>, lease: Duration) -> Self {
        Self {
            id,
            broker,
            client_id: None,
            lease_ms: lease_ms(lease),
            channels: BTreeMap::new(),
            next_epoch: 1,
            beat_at_ms: 0,
            owes_beat: true,
            last_served: EVERYONE,
            own: VecDeque::new(),
            events: VecDeque::new(),
            awaited: 0,
            committed: 0,
        }
    }

    pub fn id(&self) -> PeerId {
        self.id
    }

    fn open(&self) -> impl Iterator<Item = (PeerId, &Channel)> {
        self.channels.iter().filter(|(_, channel)| channel.is_open).map(|(&peer, channel)| (peer, channel))
    }

    /// Those that have joined, and itself.
    pub fn peers(&self) -> Vec<PeerId> {
        self.open().map(|(peer, _)| peer).chain([self.id]).collect()
    }

    /// In the order of their names.
    pub fn brokers(&self) -> Vec<PeerId> {
        let mut named: Vec<_> = self.open().filter_map(|(peer, one)| Some((one.broker.as_ref()?, peer))).collect();
        named.sort_unstable();
        named.into_iter().map(|(_, peer)| peer).collect()
    }

    pub fn is_broker(&self, peer: PeerId) -> bool {
        self.channels.get(&peer).is_some_and(|channel| channel.broker.is_some())
    }

    pub fn has_broker(&self) -> bool {
        self.open().any(|(_, channel)| channel.broker.is_some())
    }

    /// Whether a peer that has joined has the same client id.
    pub fn has_namesake(&self) -> bool {
        self.client_id.is_some() && self.open().any(|(_, channel)| channel.client_id == self.client_id)
    }

    /// `None` unless the peer has joined.
    pub fn epoch(&self, peer: PeerId) -> Option<u64> {
        let other = || self.channels.get(&peer).filter(|channel| channel.is_open).map(|channel| channel.epoch);
        if peer == self.id { Some(0) } else { other() }
    }

    /// It is dropped if the peer has not joined, or leaves first.
    pub fn send(&mut self, peer: PeerId, command: Command) {
        let unsent = match self.channels.get_mut(&peer) {
            _ if peer == self.id => &mut self.own,
            Some(channel) if channel.is_open => &mut channel.unsent,
            _ => return,
        };
        if let (Command::Settle(more), Some((after, Command::Settle(last)))) = (&command, unsent.back_mut())
            && (last.outcome, &last.reason) == (more.outcome, &more.reason)
        {
            *after = self.awaited;
            return last.loans.extend_from_slice(&more.loans);
        }
        unsent.push_back((self.awaited, command));
    }

    pub fn send_to_others(&mut self, command: &Command) {
        let id = self.id;
        self.peers().into_iter().filter(|&peer| peer != id).for_each(|peer| self.send(peer, command.clone()));
    }

    /// Whether any command has yet to go into a frame.
    pub fn has_unsent(&self) -> bool {
        !self.own.is_empty() || self.channels.values().any(|channel| !channel.unsent.is_empty())
    }

    /// Commands that are sent from now on leave once this record is committed.
    pub fn await_record(&mut self, index: Index) {
        self.awaited = index;
    }

    pub fn handle_commit(&mut self, index: Index) {
        self.committed = index;
    }

    /// For when somebody new may be listening.
    pub fn beat_now(&mut self) {
        self.owes_beat = true;
    }

    /// Its last frame, which spares the others the wait for its lease.
    pub fn goodbye(&self) -> Frame {
        Frame { sender: self.id, beat: Some(Beat::default()), ..Frame::default() }
    }

    /// The caller handles all events before the next frame, so that no answer goes into a later epoch.
    pub fn handle_frame(&mut self, mut frame: Frame, now_ms: u64) {
        let peer = frame.sender;
        match frame.beat.take() {
            _ if peer == self.id || peer == EVERYONE => {}
            Some(Beat { lease_ms: 0, .. }) => self.end(peer),
            Some(beat) => self.handle_beat(peer, beat, now_ms),
            None if frame.receiver == self.id => {
                let commands = self.meet(peer, frame.epoch, now_ms).map(|channel| channel.handle_frame(frame));
                self.events.extend(commands.into_iter().flatten().map(|command| Event::Command(peer, command)));
            }
            None => {}
        }
    }

    fn handle_beat(&mut self, peer: PeerId, beat: Beat, now_ms: u64) {
        let has_room = self.channels.len() < PEERS_MAX;
        let channel = match self.channels.entry(peer) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) if has_room => {
                self.owes_beat = true;
                place.insert(Channel::new(self.next_epoch, now_ms))
            }
            Entry::Vacant(_) => return,
        };
        (channel.broker, channel.lease_ms) = (beat.broker, lease_ms(Duration::from_millis(beat.lease_ms.into())));
        channel.client_id = beat.client_id;
        if let Some(position) = beat.channels.iter().find(|position| position.peer == self.id)
            && let Some(channel) = self.meet(peer, position.epoch, now_ms)
        {
            channel.handle_position(position);
        }
    }

    /// The channel, renewed, unless the peer speaks from an epoch that has ended.
    fn meet(&mut self, peer: PeerId, epoch: u64, now_ms: u64) -> Option<&mut Channel> {
        let channel = self.channels.get_mut(&peer).filter(|channel| channel.epoch <= epoch)?;
        if channel.epoch < epoch {
            let old = std::mem::replace(channel, Channel::new(epoch, now_ms));
            (channel.broker, channel.client_id, channel.lease_ms) = (old.broker, old.client_id, old.lease_ms);
            self.events.extend(old.is_open.then_some(Event::Left(peer)));
        }
        if !std::mem::replace(&mut channel.is_open, true) {
            self.owes_beat = true;
            self.events.push_back(Event::Joined(peer));
        }
        channel.heard_ms = now_ms;
        Some(channel)
    }

    /// Ends the epoch with a peer, as its silence would.
    pub fn end(&mut self, peer: PeerId) {
        if let Some(channel) = self.channels.remove(&peer) {
            self.next_epoch = self.next_epoch.max(channel.epoch.saturating_add(1));
            self.events.extend(channel.is_open.then_some(Event::Left(peer)));
        }
    }

    pub fn handle_timeout(&mut self, now_ms: u64) {
        let silent = self.channels.iter().filter(|(_, channel)| channel.heard_ms + channel.lease_ms <= now_ms);
        silent.map(|(&peer, _)| peer).collect::<Vec<_>>().into_iter().for_each(|peer| self.end(peer));
        if self.beat_at_ms <= now_ms {
            (self.owes_beat, self.beat_at_ms) = (true, now_ms + self.lease_ms / BEATS_PER_LEASE);
        }
    }

    pub fn next_timeout_ms(&self) -> u64 {
        self.channels.values().map(|channel| channel.heard_ms + channel.lease_ms).fold(self.beat_at_ms, u64::min)
    }

    pub fn has_event(&self) -> bool {
        !self.events.is_empty() || self.own.front().is_some_and(|(after, _)| *after <= self.committed)
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front().or_else(|| {
            let (_, command) = self.own.pop_front_if(|(after, _)| *after <= self.committed)?;
            Some(Event::Command(self.id, command))
        })
    }

    /// Frames have to be written in the order in which they come from here.
    pub fn poll_frame(&mut self) -> Option<Arc<Frame>> {
        if std::mem::take(&mut self.owes_beat) {
            let channels = self.channels.iter().map(|(&peer, channel)| channel.position(peer)).collect();
            let (broker, client_id) = (self.broker.clone(), self.client_id.clone());
            let beat = Beat { lease_ms: self.lease_ms as u32, broker, client_id, channels };
            return Some(Arc::new(Frame { sender: self.id, beat: Some(beat), ..Frame::default() }));
        }
        let (id, committed, last) = (self.id, self.committed, self.last_served);
        let poll = |(&peer, channel): (&PeerId, &mut Channel)| channel.poll_frame(id, peer, committed);
        let later = self.channels.range_mut(last.saturating_add(1)..).find_map(poll);
        let frame = later.or_else(|| self.channels.range_mut(..=last).find_map(poll))?;
        self.last_served = frame.receiver;
        Some(frame)
    }
}
