//! One connection that acts at random, and tells the model what it did and saw.

use std::collections::VecDeque;

use fastrand::Rng;
use trunkline_broker::{
    Barrier, BrokerError, ConsumerId, Event, Origin, Outcome, Outgoing, Receipt, Subscribe, TransactionId, Upload,
};
use trunkline_message::Address;
use trunkline_store::Index;

use super::application::Application;
use super::ledger::{CopyId, Place, Step};
use super::model::{DeedId, Model, Moment, Rule, Violation, rejection_reason};
use super::topology::{DEAD_LETTERS, LONE_TOPIC, SOURCES, Source};
use super::uploads::Uploading;
use crate::harness::{COLOURS, Node, Peer, Spec, behead, whole};

/// A transaction keeps this much in memory, and stages the rest on disk.
const TRANSACTION_RESIDENT_BYTES: usize = 1 << 20;

type Checked<T = ()> = Result<T, Violation>;

/// What all actors share.
pub struct Stage<'a> {
    pub node: &'a Node,
    pub model: &'a mut Model,
    pub rng: &'a mut Rng,
    /// Whether the disk has been short of room since the broker started.
    pub was_squeezed: bool,
}

impl Stage<'_> {
    fn appended(&self) -> Index {
        // The log of a stopped broker may have been wound back, and keeps nothing more.
        self.node.broker.stopped().map_or(self.node.store.log.progress().appended, |_| Index::MAX)
    }

    fn record(&mut self, steps: Vec<Step>) -> DeedId {
        self.model.record(steps, self.appended())
    }

    fn has_fault(&self) -> bool {
        self.was_squeezed || self.node.store.disk.is_dead() || self.node.broker.stopped().is_some()
    }

    /// `None` for a refusal that a fault excuses.
    pub fn excuse<T>(&self, result: Result<T, BrokerError>) -> Checked<Option<T>> {
        if let Err(error) = &result {
            self.model.trace(format_args!("refused: {error}"));
            Rule::KeepsWorking.require(self.has_fault(), error)?;
        }
        Ok(result.ok())
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        self.rng.choice(choices).copied()
    }
}

#[derive(Clone, Copy)]
struct Holding {
    copy: CopyId,
    receipt: Receipt,
    consumer: ConsumerId,
    source: Source,
}

struct Transaction {
    id: TransactionId,
    sends: Vec<Spec>,
    claims: Vec<Holding>,
}

pub struct Actor {
    peer: Peer,
    consumers: Vec<(ConsumerId, Source)>,
    holdings: Vec<Holding>,
    transaction: Option<Transaction>,
    uploading: Option<Uploading>,
    /// Deeds that no barrier covers yet.
    fresh: Vec<DeedId>,
    awaited: VecDeque<(Barrier, Vec<DeedId>)>,
}

impl Actor {
    pub fn connect(node: &Node) -> Self {
        let (consumers, holdings, fresh, awaited) = Default::default();
        Self { peer: node.connect(), consumers, holdings, transaction: None, uploading: None, fresh, awaited }
    }

    pub fn act(&mut self, application: &mut Application, stage: &mut Stage<'_>) -> Checked {
        self.peer.client.begin_turn(stage.node.now_ms);
        match stage.rng.u8(..100) {
            0..8 => self.upload(application, stage)?,
            8..28 => (0..stage.rng.u8(1..8)).try_for_each(|_| {
                let spec = application.compose(stage);
                self.send(&spec, application, stage)
            })?,
            28..31 => self.resend(application, stage)?,
            31..43 => {
                let (source, credit) = (stage.pick(&SOURCES).expect("there are sources"), stage.rng.u32(..8));
                let colour =
                    (matches!(source, Source::Queue(_)) && stage.rng.u8(..4) == 0).then(|| stage.rng.u64(..COLOURS));
                self.subscribe(source, colour, credit, stage)?;
            }
            43..53 => {
                if let Some((consumer, _)) = stage.pick(&self.consumers) {
                    self.peer.client.grant(consumer, stage.rng.u32(1..12));
                }
            }
            53..70 => {
                let count = stage.rng.usize(1..6);
                self.acknowledge(count, stage)?;
            }
            70..78 => self.refuse(stage)?,
            78..92 if self.transaction.is_none() => self.begin(stage)?,
            78..89 => self.commit(application, stage)?,
            89..92 => self.roll_back(stage),
            92..97 => {
                if let Some((consumer, _)) = stage.pick(&self.consumers) {
                    self.close_consumer(consumer, stage);
                }
            }
            _ => self.delete(stage)?,
        }
        self.end_turn(stage)
    }

    /// Takes a turn if it has been woken, and says whether it had.
    pub fn attend(&mut self, stage: &mut Stage<'_>) -> Checked<bool> {
        let is_woken = self.peer.take_wake();
        if is_woken {
            self.peer.client.begin_turn(stage.node.now_ms);
            self.end_turn(stage)?;
        }
        Ok(is_woken)
    }

    /// Sends its latest messages again, as a client does after a failover.
    pub fn resend(&mut self, application: &mut Application, stage: &mut Stage<'_>) -> Checked {
        if self.transaction.is_some() {
            return Ok(());
        } else if stage.rng.u8(..3) == 0 {
            self.begin(stage)?;
        }
        application.resendable.clone().iter().try_for_each(|spec| self.send(spec, application, stage))?;
        self.commit(application, stage)?;
        self.end_turn(stage)
    }

    /// Commits a transaction that both acknowledges and sends, which is the kind that a crash could split.
    pub fn transact(&mut self, application: &mut Application, stage: &mut Stage<'_>) -> Checked {
        if self.transaction.is_none() {
            self.begin(stage)?;
        }
        self.acknowledge(usize::MAX, stage)?;
        self.send(&application.compose(stage), application, stage)?;
        self.commit(application, stage)?;
        self.end_turn(stage)
    }

    /// Consumes all that `source` has, looking only when woken.
    pub fn drain(&mut self, source: Source, stage: &mut Stage<'_>) -> Checked {
        self.subscribe(source, None, u32::MAX, stage)?;
        self.end_turn(stage)?;
        loop {
            while !self.holdings.is_empty() {
                self.acknowledge(usize::MAX, stage)?;
                self.end_turn(stage)?;
            }
            stage.node.store.commit();
            if !self.attend(stage)? {
                return Rule::KeepsWorking.require(self.awaited.is_empty(), "a confirmation never came");
            }
        }
    }

    /// The connection drops.
    pub fn hang_up(self, stage: &mut Stage<'_>) {
        for holding in self.holdings.iter().chain(self.transaction.iter().flat_map(|open| &open.claims)) {
            stage.model.let_go(holding.copy);
            stage.model.allow_returns(holding.source);
        }
        self.consumers.iter().for_each(|(_, source)| stage.model.allow_returns(*source));
    }

    fn end_turn(&mut self, stage: &mut Stage<'_>) -> Checked {
        if !self.fresh.is_empty()
            && let Some(barrier) = stage.excuse(self.peer.client.barrier())?
        {
            self.awaited.push_back((barrier, std::mem::take(&mut self.fresh)));
        }
        for event in self.peer.events() {
            let Event::Deliveries { consumer, deliveries, .. } = event else {
                return Err(Rule::NothingStray.broken(event));
            };
            let (node, open) = (stage.node, self.consumers.iter().find(|(id, _)| *id == consumer));
            let &(_, source) = open.ok_or_else(|| Rule::NothingStray.broken(&deliveries))?;
            let moment = Moment {
                now_ms: node.now_ms,
                committed: node.store.log.progress().committed,
                can_count: !stage.has_fault() || node.broker.stopped().is_some(),
            };
            for mut delivery in deliveries {
                let download = self.peer.client.begin_download(&delivery.message);
                match download.and_then(|download| whole(&delivery.message, download)) {
                    Ok(message) => delivery.message = message.into(),
                    Err(error) => {
                        Rule::Intact.require(node.store.disk.is_dead(), &error)?;
                        self.peer.client.set_aside(delivery.receipt, &error);
                        continue;
                    }
                }
                let copy = stage.model.deliver(consumer, &delivery, &moment)?;
                self.holdings.push(Holding { copy, receipt: delivery.receipt, consumer, source });
            }
        }
        while let Some((_, deeds)) = self.awaited.pop_front_if(|(barrier, _)| self.peer.client.has_passed(*barrier)) {
            deeds.into_iter().for_each(|deed| stage.model.confirm(deed));
        }
        Ok(())
    }

    /// Goes on with an upload, while checkpoints and the others' records come between its pieces.
    fn upload(&mut self, application: &mut Application, stage: &mut Stage<'_>) -> Checked {
        match Uploading::advance(&mut self.uploading, &mut self.peer.client, application, stage)? {
            Some((spec, upload)) => self.send_with(&spec, Some(upload), application, stage),
            None => Ok(()),
        }
    }

    fn send(&mut self, spec: &Spec, application: &mut Application, stage: &mut Stage<'_>) -> Checked {
        self.send_with(spec, None, application, stage)
    }

    fn send_with(
        &mut self,
        spec: &Spec,
        upload: Option<Box<Upload>>,
        application: &mut Application,
        stage: &mut Stage<'_>,
    ) -> Checked {
        let message = if upload.is_some() { behead(&spec.message()).0 } else { spec.message() };
        let client = &mut self.peer.client;
        let origin = (spec.persistent || stage.rng.bool())
            .then(|| Origin { producer: client.producer(&application.number.to_be_bytes()), sequence: spec.id });
        let transaction = self.transaction.as_ref().map(|open| open.id);
        if stage.excuse(client.send(Outgoing { origin, transaction, upload, ..message.into() }))?.is_none() {
            application.note(spec, false);
        } else if stage.model.ledger.stored.contains(&spec.id) {
            self.fresh.extend(stage.model.deed_that_stored(spec.id));
        } else if let Some(open) = &mut self.transaction {
            open.sends.push(spec.clone());
        } else {
            let step = arrive(spec, application, stage);
            self.fresh.push(stage.record(vec![step]));
        }
        Ok(())
    }

    fn subscribe(&mut self, source: Source, colour: Option<u64>, credit: u32, stage: &mut Stage<'_>) -> Checked {
        let request = Subscribe { streams: stage.rng.bool(), ..source.request(colour, credit) };
        if let Some(consumer) = stage.excuse(self.peer.client.subscribe(&request))? {
            if matches!(source, Source::Durable { .. }) {
                self.fresh.push(stage.record(vec![Step::Subscribe(source)]));
            }
            stage.model.open_reader(consumer, source, colour);
            self.consumers.push((consumer, source));
        }
        Ok(())
    }

    fn close_consumer(&mut self, consumer: ConsumerId, stage: &mut Stage<'_>) {
        let mut unseen = Vec::new();
        for holding in self.holdings.extract_if(.., |holding| holding.consumer == consumer) {
            stage.model.let_go(holding.copy);
            if stage.rng.u8(..4) == 0 {
                stage.model.observe(Step::Count(holding.copy, Place::of(holding.source), -1));
                unseen.push(holding.receipt);
            }
        }
        self.consumers
            .extract_if(.., |(id, _)| *id == consumer)
            .for_each(|(_, source)| stage.model.allow_returns(source));
        self.peer.client.close_consumer(consumer, unseen);
    }

    /// Takes up to `count` holdings, all of one consumer's, since only those are acknowledged in one step.
    fn take_holdings(&mut self, count: usize, stage: &mut Stage<'_>) -> Vec<Holding> {
        let Some(Holding { consumer, .. }) = stage.pick(&self.holdings) else { return Vec::new() };
        stage.rng.shuffle(&mut self.holdings);
        self.holdings.extract_if(.., |holding| holding.consumer == consumer).take(count).collect()
    }

    fn acknowledge(&mut self, count: usize, stage: &mut Stage<'_>) -> Checked {
        let taken = self.take_holdings(count, stage);
        let receipts: Vec<_> = taken.iter().map(|holding| holding.receipt).collect();
        if let Some(open) = &mut self.transaction {
            open.claims.extend(taken);
            return stage.excuse(self.peer.client.claim(open.id, &receipts)).map(drop);
        }
        self.peer.client.settle(&receipts, &Outcome::Accepted);
        match stage.excuse(self.peer.client.barrier())? {
            Some(_) => {
                let steps = acknowledgements(&taken, stage);
                self.fresh.push(stage.record(steps));
            }
            None => self.holdings.extend(taken),
        }
        Ok(())
    }

    /// Releases or rejects a delivery.
    fn refuse(&mut self, stage: &mut Stage<'_>) -> Checked {
        let Some(Holding { copy, receipt, source, .. }) = self.take_holdings(1, stage).pop() else { return Ok(()) };
        stage.model.let_go(copy);
        if source == DEAD_LETTERS || stage.rng.bool() {
            let seen = stage.rng.bool();
            stage.model.observe(Step::Count(copy, Place::of(source), -i32::from(!seen)));
            stage.model.allow_returns(source);
            self.peer.client.settle(&[receipt], &Outcome::Released { seen });
        } else {
            self.peer.client.settle(&[receipt], &Outcome::Rejected(rejection_reason(source).into()));
            stage.excuse(self.peer.client.barrier())?;
            self.fresh.push(stage.record(vec![Step::Reject { copy, certain: !stage.has_fault() }]));
        }
        Ok(())
    }

    fn begin(&mut self, stage: &mut Stage<'_>) -> Checked {
        let Some(id) = stage.excuse(self.peer.client.begin())? else { return Ok(()) };
        self.transaction = Some(Transaction { id, sends: Vec::new(), claims: Vec::new() });
        if stage.rng.u8(..12) == 0 {
            // After this, which nobody subscribes to, every message of the transaction is staged on disk.
            let ballast = Spec::persistent(0, Address::topic("ballast"));
            let message = Spec { persistent: false, size_bytes: TRANSACTION_RESIDENT_BYTES, ..ballast }.message();
            stage.excuse(self.peer.client.send(Outgoing { transaction: Some(id), ..message.into() }))?;
        }
        Ok(())
    }

    fn commit(&mut self, application: &mut Application, stage: &mut Stage<'_>) -> Checked {
        let Some(open) = self.transaction.take() else { return Ok(()) };
        if stage.excuse(self.peer.client.commit(open.id))?.is_none() {
            self.take_back(open.claims, stage);
            return Ok(());
        }
        let mut steps = acknowledgements(&open.claims, stage);
        steps.extend(open.sends.iter().map(|spec| arrive(spec, application, stage)));
        self.fresh.push(stage.record(steps));
        Ok(())
    }

    fn roll_back(&mut self, stage: &mut Stage<'_>) {
        if let Some(open) = self.transaction.take() {
            self.peer.client.rollback(open.id);
            self.take_back(open.claims, stage);
        }
    }

    fn take_back(&mut self, claims: Vec<Holding>, stage: &mut Stage<'_>) {
        for claim in claims {
            if self.consumers.contains(&(claim.consumer, claim.source)) {
                self.holdings.push(claim);
            } else {
                stage.model.let_go(claim.copy);
                stage.model.allow_returns(claim.source);
            }
        }
    }

    fn delete(&mut self, stage: &mut Stage<'_>) -> Checked {
        let Some(source) = stage.pick(&SOURCES).filter(|source| *source != DEAD_LETTERS) else { return Ok(()) };
        let by_topic = source.address() == Address::topic(LONE_TOPIC) && stage.rng.bool();
        let result = match source.subscription_name().filter(|_| !by_topic) {
            Some(name) => self.peer.client.unsubscribe(&name),
            None => {
                // Only an operator may take subscriptions with a topic. The client's request then waits for that.
                let mut operator = stage.node.broker.operator(stage.node.now_ms);
                let cleared = if by_topic { operator.delete(&source.address()) } else { Ok(()) };
                cleared.and_then(|()| self.peer.client.delete_destination(&source.address()))
            }
        };
        match result {
            Err(BrokerError::DestinationInUse(_) | BrokerError::SubscriptionInUse(_)) => Ok(()),
            Err(BrokerError::NoSuchSubscription(_)) => {
                Rule::NothingLost.require(!stage.model.ledger.exists(source), source)
            }
            result => {
                if stage.excuse(result)?.is_some() {
                    self.fresh.push(stage.record(vec![Step::Delete { source, now_ms: stage.node.now_ms }]));
                }
                Ok(())
            }
        }
    }
}

fn arrive(spec: &Spec, application: &mut Application, stage: &mut Stage<'_>) -> Step {
    application.note(spec, stage.model.ledger.homes(spec).is_empty());
    stage.model.arrival(spec)
}

/// Leaves out what was deleted with its queue while a transaction had claimed it.
fn acknowledgements(holdings: &[Holding], stage: &mut Stage<'_>) -> Vec<Step> {
    holdings.iter().for_each(|holding| stage.model.let_go(holding.copy));
    let remains = |holding: &&Holding| stage.model.ledger.copies[&holding.copy].places == [Place::of(holding.source)];
    holdings.iter().filter(remains).map(|holding| Step::Acknowledge(holding.copy)).collect()
}
