//! Connecting: joining the domain, and meeting whoever is there.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use trunkline_dds::{Entity, Guid, Participant};
use trunkline_peer::frame::PeerId;
use trunkline_peer::limits::{LEASE, LEASES, SILENCE_WAIT};
use trunkline_peer::machine::Node;
use trunkline_peer::{Patience, Port, names};
use trunkline_store::Log;

use super::driver::Driver;
use super::state::{Inquiry, State, now_since};
use super::storage::Storage;
use super::{Domain, Peer, refusal};
use crate::runtime::thread_waker;
use crate::transport::{Setup, Transport};
use crate::url::{self, Url};
use crate::{Error, ErrorKind, Result};

/// This process's peers. A new one waits for them, and learns from them whom else to expect.
static PRESENT: Mutex<Vec<Weak<Presence>>> = Mutex::new(Vec::new());

pub(super) struct Presence {
    domain: Domain,
    participant: Participant,
    has_listened: AtomicBool,
}

struct Options {
    domain: Domain,
    data: Option<String>,
    lease: Duration,
}

/// What a new peer waits for.
struct Meeting {
    own: Arc<Presence>,
    since: Instant,
    siblings: Vec<(PeerId, Weak<Presence>)>,
    /// The participants that a sibling knows, if one has listened for them.
    expected: Option<Vec<Guid>>,
    patience: Option<Patience>,
    inquiry: Option<Inquiry>,
}

/// Closes a connection that nobody waits for any longer.
struct Unclaimed {
    peer: Arc<Peer>,
    is_claimed: bool,
}

impl Drop for Unclaimed {
    fn drop(&mut self) {
        if !self.is_claimed {
            drop(self.peer.close());
        }
    }
}

pub(crate) async fn connect(url: Url, setup: Setup) -> Result<Arc<dyn Transport>> {
    let options = Options::read(url)?;
    if setup.login.is_some() {
        return Err(Error::unsupported("dds:// has no logins: whoever reaches the domain takes part"));
    }
    setup
        .client_id
        .iter()
        .try_for_each(|id| names::check_text(id))
        .map_err(|error| Error::new(ErrorKind::InvalidClientId, error.cause))?;
    let (started, starting) = oneshot::channel();
    let drive = move || match start(options, setup) {
        Ok((driver, meeting)) => {
            drop(started.send(Ok((Unclaimed { peer: driver.peer.clone(), is_claimed: false }, meeting))));
            driver.run();
        }
        Err(error) => drop(started.send(Err(error))),
    };
    let failed = |error| Error::new(ErrorKind::ResourceLimit, format!("cannot start the peer's thread: {error}"));
    std::thread::Builder::new().name("dds-peer".into()).spawn(drive).map_err(failed)?;
    let (mut unclaimed, mut meeting) = starting.await.map_err(|_| Error::lost("its thread has ended"))??;
    let peer = unclaimed.peer.clone();
    let met = peer.ask(|state| Ok(state.start(move |state| meeting.poll(state)))).await;
    unclaimed.is_claimed = true;
    if met.is_err() {
        // Its directory is to be free for the next attempt.
        drop(peer.close().await);
    }
    met.map(|()| peer as _)
}

impl Options {
    fn read(mut url: Url) -> Result<Self> {
        let (domain, data) = (Domain::read(&mut url)?, url.options.text("data"));
        let lease = url.options.milliseconds("lease")?.unwrap_or(LEASE);
        if !LEASES.contains(&lease) {
            let (min, max) = (LEASES.start().as_millis(), LEASES.end().as_millis());
            return Err(url::invalid(format!("the option lease must be from {min} to {max} milliseconds")));
        }
        if data.as_deref() == Some("") {
            return Err(url::invalid("the option data must name a directory"));
        }
        url.options.finish().map(|()| Self { domain, data, lease })
    }
}

/// Runs on the driver's thread.
fn start(Options { domain, data, lease }: Options, setup: Setup) -> Result<(Driver, Meeting)> {
    let waker = thread_waker();
    let storage = data.map(|directory| Storage::open(&directory, waker.clone())).transpose()?;
    let log = storage.as_ref().map(|storage| storage.journal.clone() as Arc<dyn Log>);
    let (participant, started_at) = (domain.join(|builder| builder.lease(lease))?, Instant::now());
    let mut node = Node::new(names::peer_of(participant.guid()), lease, log, now_since(started_at)).map_err(refusal)?;
    node.exchange().client_id = setup.client_id;
    let port = Port::open(&participant, false).map_err(refusal)?;
    let presence = Arc::new(Presence { domain, participant: participant.clone(), has_listened: false.into() });
    let (meeting, state) = (Meeting::new(&presence), State::new(node, participant, waker, started_at));
    let peer = Arc::new(Peer { first_source: state.first_source, state: Mutex::new(Ok(state)) });
    Ok((Driver { peer, port, storage, presence, ending: setup.ending, swept_at: started_at }, meeting))
}

impl Meeting {
    fn new(own: &Arc<Presence>) -> Self {
        let mut present = PRESENT.lock();
        present.retain(|presence| presence.strong_count() > 0);
        let all = Vec::from_iter(present.iter().filter_map(Weak::upgrade));
        present.push(Arc::downgrade(own));
        drop(present);
        let siblings = || all.iter().filter(|other| other.domain == own.domain);
        let known = |other: &Arc<Presence>| other.participant.discovered_participants().into_iter().map(|one| one.guid);
        let expected = siblings().find(|other| other.has_listened.load(Relaxed)).map(|other| known(other).collect());
        let siblings =
            siblings().map(|other| (names::peer_of(other.participant.guid()), Arc::downgrade(other))).collect();
        Self { own: own.clone(), since: Instant::now(), siblings, expected, patience: None, inquiry: None }
    }

    fn poll(&mut self, state: &mut State) -> Option<Result<()>> {
        if state.closing.is_some() {
            return Some(Err(Error::closed("connection")));
        }
        if self.inquiry.is_none() && self.has_met_all(state) {
            // Their answers follow their consumers and temporary destinations.
            self.inquiry = Some(state.ask_all());
        }
        state.is_polling = true;
        self.inquiry?.poll(state).map(|answered| {
            if state.node.exchange().has_namesake() {
                return Err(Error::new(ErrorKind::InvalidClientId, "another peer in the domain has this client id"));
            }
            self.own.has_listened.store(true, Relaxed);
            state.has_joined = true;
            answered
        })
    }

    fn has_met_all(&mut self, state: &mut State) -> bool {
        let (participant, exchange, wait) = (&state.participant, state.node.exchange(), self.own.domain.discovery_wait);
        if let Some(expected) = &mut self.expected {
            let found = participant.discovered_participants();
            expected.retain(|&guid| guid != participant.guid() && found.iter().all(|one| one.guid != guid));
        }
        self.siblings.retain(|(peer, presence)| presence.strong_count() > 0 && exchange.epoch(*peer).is_none());
        let has_listened = self.since.elapsed() >= wait || self.expected.as_ref().is_some_and(Vec::is_empty);
        // One that is found may never tell of its endpoints.
        let knows_endpoints = participant.knows_all_endpoints() || self.since.elapsed() >= wait + 2 * SILENCE_WAIT;
        if !(has_listened && knows_endpoints && self.siblings.is_empty()) {
            return false;
        }
        let found = names::discovered_peers(participant).into_iter().map(|(peer, _)| peer);
        let unmet = Vec::from_iter(found.filter(|&peer| exchange.epoch(peer).is_none()));
        !self.patience.get_or_insert_with(Patience::from_now).lasts_for_peers(participant, &unmet)
    }
}
