//! A commit: its sends are logged as one record, its acknowledgements are confirmed by their one sender, and then its
//! sends are released together.

use rustc_hash::FxHashMap;
use trunkline_message::Address;
use trunkline_peer::Envelope;
use trunkline_peer::limits::HELD_BYTES_MAX;
use trunkline_peer::machine::{Batch, Claim, Place};
use trunkline_store::Index;

use super::convert::pack_addressed;
use super::refusal;
use super::state::State;
use crate::message::now_ms;
use crate::transport::{Key, Reply, Tag, Transaction};
use crate::{Error, ErrorKind, Result};

struct Commit {
    /// That of each send.
    addresses: Vec<Address>,
    /// So many of them are known to take messages.
    ready_count: usize,
    size_bytes: usize,
    envelopes: Vec<Envelope>,
    acknowledged: Vec<(Key, Vec<Tag>)>,
    record: Index,
    stage: Stage,
}

enum Stage {
    Preparing,
    Claiming(Batch, Claim),
    /// The places of the sends that a broker or subscribers may have yet to get.
    Released(Vec<Place>),
}

/// Numbers the messages for each topic, so that its subscribers can tell when they have them all.
fn number_sets(addresses: &[Address], envelopes: &mut [Envelope]) {
    let mut sets = FxHashMap::<&Address, Vec<&mut Envelope>>::default();
    for (address, envelope) in addresses.iter().zip(envelopes) {
        if address.kind.is_topic() && envelope.delivery_ms == 0 {
            sets.entry(address).or_default().push(envelope);
        }
    }
    for set in sets.into_values().filter(|set| set.len() > 1) {
        let size = set.len() as u32;
        set.into_iter().zip(0..).for_each(|(envelope, index)| (envelope.set_size, envelope.set_index) = (size, index));
    }
}

/// Keeps the kind that says why, and adds what became of the transaction.
fn undone(error: Error) -> Error {
    match error.kind() {
        ErrorKind::RolledBack => error,
        kind => Error::new(kind, Error::rolled_back(error).to_string()),
    }
}

impl State {
    pub fn commit(&mut self, Transaction { sends, acknowledged }: Transaction) -> Result<Reply> {
        let (first_source, now_ms) = (self.first_source, now_ms());
        let envelopes = sends.iter().map(|staged| pack_addressed(staged.outgoing(), first_source, now_ms));
        let mut envelopes = envelopes.collect::<Result<Vec<_>>>().map_err(undone)?;
        let size_bytes = envelopes.iter().map(Envelope::size_bytes).sum();
        if size_bytes > HELD_BYTES_MAX {
            let cause = format!("over dds://, its sends may take {} MiB", HELD_BYTES_MAX >> 20);
            return Err(undone(Error::new(ErrorKind::ResourceLimit, cause)));
        }
        let addresses = Vec::from_iter(sends.into_iter().map(|staged| staged.destination));
        number_sets(&addresses, &mut envelopes);
        let mut commit = Commit {
            addresses,
            ready_count: 0,
            size_bytes,
            envelopes,
            acknowledged,
            record: 0,
            stage: Stage::Preparing,
        };
        Ok(self.start(move |state| commit.advance(state).map(|is_done| is_done.then_some(())).transpose()))
    }
}

impl Commit {
    /// Returns whether it is done.
    fn advance(&mut self, state: &mut State) -> Result<bool> {
        if matches!(self.stage, Stage::Preparing) {
            self.prepare(state).map_err(undone)?;
        }
        match &mut self.stage {
            Stage::Preparing => Ok(false),
            Stage::Claiming(batch, claim) => {
                let Some(claimed) = state.node.poll_claim(claim) else { return Ok(false) };
                let batch = std::mem::take(batch);
                state.wake_driver();
                if let Err(error) = claimed {
                    state.node.abandon(batch);
                    return Err(refusal(error));
                }
                self.stage = Stage::Released(batch.places().collect());
                state.node.release(batch, state.now());
                Ok(false)
            }
            Stage::Released(places) => {
                let is_under_way = |address: &Address, place: Place| match state.topics.get(address) {
                    Some(topic) => topic.holds(place.1),
                    None => state.node.awaits_broker(address, place),
                };
                // The last goes last, as a rule, so most turns look at one.
                while places.last().is_some_and(|&place| !is_under_way(&self.addresses[places.len() - 1], place)) {
                    places.pop();
                }
                Ok(places.is_empty() && state.node.committed() >= self.record)
            }
        }
    }

    fn prepare(&mut self, state: &mut State) -> Result<()> {
        while let Some(address) = self.addresses.get(self.ready_count) {
            if !state.prepare_to_send(address)? {
                return Ok(());
            }
            self.ready_count += 1;
        }
        let lender = state.node.check_claim(&self.acknowledged).map_err(refusal)?;
        if self.size_bytes > 0 && state.node.tally().held_bytes + self.size_bytes > HELD_BYTES_MAX {
            return Ok(());
        }
        let (batch, record) = state.node.prepare(std::mem::take(&mut self.envelopes)).map_err(refusal)?;
        let claim = state.node.claim(lender, std::mem::take(&mut self.acknowledged));
        (self.record, self.stage) = (record, Stage::Claiming(batch, claim));
        Ok(())
    }
}
