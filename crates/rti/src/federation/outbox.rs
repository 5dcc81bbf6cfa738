//! Collects a federation's effects. Callbacks for federates on other nodes are dropped: their nodes make them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use trunkline_fedpro::*;

use crate::{ClientId, Effect, NodeId, Tap};

/// Who waits for the outcome of a call.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Caller {
    Federate {
        token: u64,
    },
    /// The management model, in the federate's name.
    Management,
    /// The RTI itself, which ignores it.
    Rti,
}

pub(crate) struct Outbox {
    federation: Arc<str>,
    coordinator: bool,
    pub tapped: bool,
    clients: BTreeMap<FederateHandle, ClientId>,
    federates: FxHashMap<ClientId, FederateHandle>,
    pub effects: Vec<Effect>,
    pub frames: Vec<(NodeId, Arc<[u8]>)>,
    /// Clients for the node to close, with the reason.
    pub closes: Vec<(ClientId, String)>,
    /// The federates whose services are reported, and their callbacks that have not been yet.
    pub reported: BTreeSet<FederateHandle>,
    pub to_report: Vec<(FederateHandle, Callback)>,
}

impl Outbox {
    pub fn new(federation: Arc<str>, coordinator: bool) -> Self {
        Self {
            federation,
            coordinator,
            tapped: false,
            clients: BTreeMap::new(),
            federates: FxHashMap::default(),
            effects: Vec::new(),
            frames: Vec::new(),
            closes: Vec::new(),
            reported: BTreeSet::new(),
            to_report: Vec::new(),
        }
    }

    pub fn bind(&mut self, federate: FederateHandle, client: ClientId) {
        self.clients.insert(federate, client);
        self.federates.insert(client, federate);
    }

    pub fn unbind(&mut self, federate: FederateHandle) {
        if let Some(client) = self.clients.remove(&federate) {
            self.federates.remove(&client);
        }
        self.reported.remove(&federate);
    }

    pub fn client(&self, federate: FederateHandle) -> Option<ClientId> {
        self.clients.get(&federate).copied()
    }

    pub fn federate(&self, client: ClientId) -> Option<FederateHandle> {
        self.federates.get(&client).copied()
    }

    pub fn tell(&mut self, federate: FederateHandle, callback: Callback) {
        if let Some(client) = self.client(federate) {
            if self.reported.contains(&federate) {
                self.to_report.push((federate, callback.clone()));
            }
            self.effects.push(Effect::Callback { client, callback });
        }
    }

    pub fn tell_shared(&mut self, federate: FederateHandle, callback: &Arc<Callback>) {
        if self.reported.contains(&federate) {
            self.tell(federate, Callback::clone(callback));
        } else if let Some(client) = self.client(federate) {
            self.effects.push(Effect::Shared { client, callback: callback.clone() });
        }
    }

    pub fn tell_all(&mut self, callback: &Callback) {
        for federate in self.clients.keys().copied().collect::<Vec<_>>() {
            self.tell(federate, callback.clone());
        }
    }

    pub fn close(&mut self, federate: FederateHandle, reason: &str) {
        self.closes.extend(self.client(federate).map(|client| (client, reason.to_owned())));
    }

    pub fn tap(&mut self, event: impl FnOnce() -> Tap) {
        if self.tapped {
            let (federation, coordinator) = (self.federation.clone(), self.coordinator);
            self.effects.push(Effect::Tap { federation, coordinator, event: event() });
        }
    }

    pub fn log(&mut self, text: String) {
        self.effects.push(Effect::Log { federation: self.federation.to_string(), text });
    }
}
