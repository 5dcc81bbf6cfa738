//! The RTI of one process: its clients, its replicas, and its links to other processes.

mod calls;
mod claims;
mod peers;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use rustc_hash::FxHashMap;
use trunkline_fedpro::*;

use self::claims::Claims;
use self::peers::Peers;
use crate::federation::{Caller, Federation, FederationId, Operation};
use crate::limits::CALLS_WAITING_MAX;
use crate::wire::Blob;
use crate::{ClientId, Effect, FederationStatus, NodeId, PlainError, PlainWrite};

/// Takes inputs, and gathers [`Effect`]s for [`drain`](Self::drain).
pub struct Node {
    id: NodeId,
    now: Instant,
    tapped: bool,
    clients: FxHashMap<ClientId, Client>,
    /// The clients that have a backlog.
    waiting: BTreeSet<ClientId>,
    federations: BTreeMap<FederationId, Federation>,
    peers: Peers,
    claims: Claims,
    /// The saves being stored or loaded by the shell: whose, and which attempt.
    tickets: BTreeMap<u64, (FederationId, u64)>,
    /// Numbers federations, claims and tickets.
    last_serial: u64,
    effects: Vec<Effect>,
}

#[derive(Default)]
struct Client {
    host: String,
    connected: bool,
    evolved: bool,
    /// The last that it asked to join, which knows whether it is a member.
    federation: Option<FederationId>,
    /// The last that it asked to destroy.
    destroying: Option<FederationId>,
    backlog: VecDeque<(u64, Call)>,
}

impl Node {
    pub fn new(id: NodeId, now: Instant) -> Self {
        Self {
            id,
            now,
            tapped: false,
            clients: FxHashMap::default(),
            waiting: BTreeSet::new(),
            federations: BTreeMap::new(),
            peers: Peers::default(),
            claims: Claims::default(),
            tickets: BTreeMap::new(),
            last_serial: 0,
            effects: Vec::new(),
        }
    }

    /// Whether to make [`Effect::Tap`] for the federations that come after this.
    pub fn set_tap(&mut self, on: bool) {
        self.tapped = on;
    }

    /// A session has opened, from `host`.
    pub fn attach(&mut self, client: ClientId, host: &str) {
        self.clients.insert(client, Client { host: host.into(), ..Client::default() });
    }

    /// Each call gets one reply, in the order of the calls, unless the client is closed first.
    pub fn call(&mut self, now: Instant, client: ClientId, token: u64, call: Call) {
        self.now = now;
        let waits = if self.waiting.contains(&client) { Some(call) } else { self.try_call(client, token, call) };
        if let (Some(call), Some(Client { backlog, .. })) = (waits, self.clients.get_mut(&client)) {
            backlog.push_back((token, call));
            self.waiting.insert(client);
            if backlog.len() > CALLS_WAITING_MAX {
                self.close(client, format!("over {CALLS_WAITING_MAX} calls are waiting for another process"));
            }
        }
        self.resume();
    }

    /// How many of the client's calls wait for another process. The shell should stop reading from it well short
    /// of [`CALLS_WAITING_MAX`].
    pub fn backlog(&self, client: ClientId) -> usize {
        self.clients.get(&client).map_or(0, |client| client.backlog.len())
    }

    /// The session is gone for good. If its federate is joined, it is lost.
    pub fn detach(&mut self, now: Instant, client: ClientId, reason: &str) {
        self.now = now;
        self.forget(client, reason.into());
        self.resume();
    }

    /// To be called about ten times a second.
    pub fn tick(&mut self, now: Instant) {
        self.now = now;
        self.tick_peers();
        self.with_each(Federation::tick);
        self.resume();
    }

    pub fn drain(&mut self) -> std::vec::Drain<'_, Effect> {
        self.effects.drain(..)
    }

    /// Answers [`Effect::Store`]. `Ok` means synced.
    pub fn stored(&mut self, now: Instant, ticket: u64, result: Result<(), String>) {
        self.redeem(now, ticket, |federation, attempt| {
            if let Err(cause) = &result {
                federation.out.log(format!("the save could not be stored: {cause}"));
            }
            Operation::Stored { attempt, synced: result.is_ok() }
        });
    }

    /// Answers [`Effect::Load`], with `None` if there is no such save.
    pub fn loaded(&mut self, now: Instant, ticket: u64, state: Option<Vec<u8>>) {
        self.redeem(now, ticket, |_, attempt| Operation::Loaded { attempt, save: state.map(|it| Blob(it.into())) });
    }

    fn redeem(&mut self, now: Instant, ticket: u64, answer: impl FnOnce(&mut Federation, u64) -> Operation) {
        self.now = now;
        if let Some((id, attempt)) = self.tickets.remove(&ticket) {
            self.with(id, |federation| {
                let operation = answer(federation, attempt);
                federation.submit(None, operation);
            });
            self.resume();
        }
    }

    /// Every federation of the domain.
    pub fn status(&self) -> Vec<FederationStatus> {
        let mut all: Vec<_> = self.federations.values().map(Federation::status).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    /// Takes a sample of a writer that is not a federate. Every node that reads the sample may be given it: only
    /// the coordinator acts.
    pub fn write_plain(
        &mut self,
        now: Instant,
        federation: &str,
        writer: &str,
        write: PlainWrite,
    ) -> Result<(), PlainError> {
        self.now = now;
        let written = self.find(federation).and_then(|id| self.with(id, |it| it.write_plain(writer, write)));
        self.resume();
        written.unwrap_or(Err(PlainError::NoFederation))
    }

    /// Processes that created the same name before they met leave two federations. Then one with federates here is
    /// preferred, then one with federates anywhere.
    fn find(&self, name: &str) -> Option<FederationId> {
        let named = self.federations.values().filter(|federation| *federation.name == *name);
        named.min_by_key(|it| (it.seats.is_empty(), it.state.members.is_empty())).map(|federation| federation.id)
    }

    fn serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// Gives a federation an input, lets it run, and takes its effects.
    fn with<T>(&mut self, id: FederationId, input: impl FnOnce(&mut Federation) -> T) -> Option<T> {
        let federation = self.federations.get_mut(&id)?;
        federation.now = self.now;
        let result = input(federation);
        federation.run();
        for mut effect in federation.out.effects.drain(..) {
            // A federation gives its number of the attempt, which other federations may have too.
            if let Effect::Store { ticket, .. } | Effect::Load { ticket, .. } = &mut effect {
                self.last_serial += 1;
                self.tickets.insert(self.last_serial, (id, std::mem::replace(ticket, self.last_serial)));
            }
            self.effects.push(effect);
        }
        for (peer, bytes) in federation.out.frames.drain(..) {
            self.peers.send(self.now, peer, bytes, &mut self.effects);
        }
        let closes = std::mem::take(&mut federation.out.closes);
        if federation.ended {
            self.federations.remove(&id);
        }
        closes.into_iter().for_each(|(client, reason)| self.close(client, reason));
        Some(result)
    }

    fn with_each(&mut self, mut input: impl FnMut(&mut Federation)) {
        for id in self.federations.keys().copied().collect::<Vec<_>>() {
            self.with(id, &mut input);
        }
    }

    fn install(&mut self, mut federation: Federation) {
        let id = federation.id;
        federation.out.tapped = self.tapped;
        self.federations.insert(id, federation);
        self.with(id, |federation| federation.tap_all(true));
    }

    /// Goes on with the calls that no longer have to wait.
    fn resume(&mut self) {
        let mut moved = true;
        while moved && !self.waiting.is_empty() {
            moved = false;
            for client in self.waiting.clone() {
                moved |= self.resume_client(client);
            }
        }
        self.release_claims();
    }

    fn resume_client(&mut self, client: ClientId) -> bool {
        let mut moved = false;
        while let Some((token, call)) = self.clients.get_mut(&client).and_then(|it| it.backlog.pop_front()) {
            if let Some(call) = self.try_call(client, token, call) {
                self.clients.entry(client).and_modify(|it| it.backlog.push_front((token, call)));
                return moved;
            }
            moved = true;
        }
        self.waiting.remove(&client);
        moved
    }

    fn close(&mut self, client: ClientId, reason: String) {
        if self.clients.contains_key(&client) {
            self.tell(client, Callback::ConnectionLost { reason: reason.clone() });
            self.effects.push(Effect::Close { client, reason: reason.clone() });
            self.forget(client, reason);
        }
    }

    fn forget(&mut self, client: ClientId, reason: String) {
        self.waiting.remove(&client);
        if let Some(id) = self.clients.remove(&client).and_then(|client| client.federation) {
            self.with(id, |federation| {
                if federation.out.federate(client).is_some() || federation.is_busy(client) {
                    federation.submit_call(client, Caller::Rti, None, Operation::Lose { reason });
                }
            });
        }
    }

    fn tell(&mut self, client: ClientId, callback: Callback) {
        self.effects.push(Effect::Callback { client, callback });
    }
}
