//! A connection's transactions, local and XA.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Client;
use super::parking::{Sent, Work};
use crate::change::Applied;
use crate::error::check_limit;
use crate::limits::{BRANCHES_MAX, TRANSACTIONS_PER_CLIENT_MAX, XID_PART_BYTES_MAX};
use crate::plan::{Directives, Submission};
use crate::transaction::{Fate, SharedTransaction, Transaction};
use crate::{BrokerError, Origin, Receipt, TransactionId, Xid};

impl Client {
    pub fn begin(&mut self) -> Result<TransactionId, BrokerError> {
        let transaction = Transaction::new(&self.broker, None, self.owner.source, self.sender.clone());
        self.take_part(Arc::new(Mutex::new(transaction)))
    }

    /// Acknowledges deliveries as part of a transaction. After a rollback they are their consumer's again.
    pub fn claim(&mut self, id: TransactionId, receipts: &[Receipt]) -> Result<(), BrokerError> {
        let result = receipts.chunk_by(|left, right| left.queue == right.queue).try_for_each(|run| {
            let Some(queue) = self.queue_of(run[0]) else { return Ok(()) };
            self.transactions.get(&id).ok_or(BrokerError::NoSuchTransaction)?.lock().claim(&queue, run, &self.broker)
        });
        result.inspect_err(|error| self.doom(id, error))
    }

    /// Like [`Self::claim`], for a client that does not keep what it has acknowledged. After a rollback, on whichever
    /// connection, the deliveries are [retried](Self::retry).
    pub fn claim_for_good(&mut self, id: TransactionId, receipts: &[Receipt]) -> Result<(), BrokerError> {
        let result = receipts.chunk_by(|left, right| left.queue == right.queue).try_for_each(|run| {
            let Some(queue) = self.queue_of(run[0]) else { return Ok(()) };
            let mut transaction = self.transactions.get(&id).ok_or(BrokerError::NoSuchTransaction)?.lock();
            transaction.claim(&queue, run, &self.broker)?;
            queue.lock(&self.broker.storage).let_go(run);
            Ok(())
        });
        result.inspect_err(|error| self.doom(id, error))
    }

    /// Puts back deliveries that the application has failed on. Those that have reached `max_deliveries` are rejected.
    pub fn retry(&mut self, receipts: &[Receipt]) {
        for run in receipts.chunk_by(|left, right| left.queue == right.queue) {
            if let Some(queue) = self.queue_of(run[0]) {
                queue.lock(&self.broker.storage).retry(run, &mut self.turn);
            }
        }
    }

    /// Makes the commit fail, because a step did.
    pub fn doom(&mut self, id: TransactionId, cause: &dyn std::fmt::Display) {
        if let Some(transaction) = self.transactions.get(&id) {
            transaction.lock().failure.get_or_insert_with(|| cause.to_string());
        }
    }

    /// Commits, parks, or rolls back and says why. To confirm it, wait for a [`Self::barrier`] taken once it is done.
    pub fn commit(&mut self, id: TransactionId) -> Result<Sent, BrokerError> {
        let transaction = self.transactions.remove(&id).ok_or(BrokerError::NoSuchTransaction)?;
        self.attempt_or_park(Work::Commit(transaction), true)
    }

    /// Rolls back a transaction that is still open.
    pub fn rollback(&mut self, id: TransactionId) {
        if let Some(transaction) = self.transactions.remove(&id) {
            let mut transaction = transaction.lock();
            if transaction.fate == Fate::Open && transaction.source == self.owner.source {
                transaction.end(Fate::RolledBack, &self.broker, &mut self.turn);
            }
        }
    }

    /// Starts an XA branch, or joins the one of that name, whichever connection started it. Returns whether it is new.
    pub fn begin_branch(&mut self, xid: &Xid) -> Result<(TransactionId, bool), BrokerError> {
        check_limit(
            "the length of a part of an XID",
            xid.global_id.len().max(xid.branch_qualifier.len()),
            XID_PART_BYTES_MAX,
        )?;
        self.check_transaction_count()?;
        let mut branches = self.broker.branches.lock();
        let is_new = !branches.contains_key(xid);
        check_limit("the number of XA branches", branches.len() + usize::from(is_new), BRANCHES_MAX)?;
        let fresh = || {
            Arc::new(Mutex::new(Transaction::new(
                &self.broker,
                Some(xid.clone()),
                self.owner.source,
                self.sender.clone(),
            )))
        };
        let branch = branches.entry(xid.clone()).or_insert_with(fresh).clone();
        drop(branches);
        self.check_branch(&branch.lock())?;
        if branch.lock().fate != Fate::Open {
            return Err(BrokerError::WrongPhase("it is already prepared"));
        }
        self.take_part(branch).map(|id| (id, is_new))
    }

    /// The first phase, which is where a branch waits for room. `None` for one that did nothing, and has then ended.
    pub fn prepare_branch(&mut self, xid: &Xid) -> Result<Option<Sent>, BrokerError> {
        let shared = self.branch(xid)?;
        let mut branch = shared.lock();
        match branch.fate {
            Fate::Open if branch.failure.is_none() && branch.sends.is_empty() && branch.claims.is_empty() => {
                branch.end(Fate::Committed, &self.broker, &mut self.turn);
                Ok(None)
            }
            Fate::Open => {
                drop(branch);
                self.attempt_or_park(Work::Prepare(shared), true).map(Some)
            }
            Fate::Prepared => Ok(Some(Sent::Done)),
            _ => Err(BrokerError::NoSuchTransaction),
        }
    }

    pub fn commit_branch(&mut self, xid: &Xid, is_one_phase: bool) -> Result<Sent, BrokerError> {
        let shared = self.branch(xid)?;
        let mut branch = shared.lock();
        match (branch.fate, is_one_phase) {
            (Fate::Prepared, _) => {
                branch.resolve(Fate::Committed, &self.broker, &mut self.routes, &mut self.turn)?;
                drop(branch);
                self.broker.queue_errands(&mut self.turn);
                Ok(Sent::Done)
            }
            (Fate::Open, true) => {
                drop(branch);
                self.attempt_or_park(Work::Commit(shared), true)
            }
            (Fate::Open, false) => Err(BrokerError::WrongPhase("it has not been prepared")),
            _ => Err(BrokerError::NoSuchTransaction),
        }
    }

    pub fn roll_back_branch(&mut self, xid: &Xid) -> Result<(), BrokerError> {
        let branch = self.branch(xid)?;
        let mut branch = branch.lock();
        match branch.fate {
            Fate::Prepared => branch.resolve(Fate::RolledBack, &self.broker, &mut self.routes, &mut self.turn),
            Fate::Open => {
                branch.end(Fate::RolledBack, &self.broker, &mut self.turn);
                Ok(())
            }
            _ => Err(BrokerError::NoSuchTransaction),
        }
    }

    pub fn prepared_branches(&mut self) -> Vec<Xid> {
        let branches = self.broker.branches.lock().clone();
        let prepared = branches
            .into_iter()
            .filter(|(_, branch)| branch.lock().fate == Fate::Prepared)
            .filter(|(_, branch)| self.may_see(&branch.lock()))
            .map(|(xid, _)| xid)
            .collect();
        self.turn.rely_on_log();
        prepared
    }

    /// What has become of a branch that this connection took part in. One that has ended is reported once.
    pub fn branch_fate(&mut self, id: TransactionId) -> Option<Fate> {
        let fate = self.transactions.get(&id)?.lock().fate;
        if matches!(fate, Fate::Committed | Fate::RolledBack) {
            self.transactions.remove(&id);
        }
        Some(fate)
    }

    pub(super) fn stage(&mut self, id: TransactionId, send: Submission) -> Result<(), BrokerError> {
        if send.origin.as_ref().is_some_and(Origin::is_stored) {
            self.turn.rely_on_log();
            return Ok(());
        }
        let stage = || {
            self.broker.storage.check_room()?;
            let message = send.arrival.entry.message(&mut self.turn)?;
            let route = self.routes.get(&send.destination, &self.broker, &mut self.turn)?;
            route.check_size(&message)?;
            route.check_gates(&message)?;
            if send.has_directives {
                Directives::read(&message, self.turn.now_ms)?;
            }
            if let Some(service) = crate::errand::Service::at(&send.destination) {
                self.broker.read_request(service, &message)?;
            }
            self.transactions.get(&id).ok_or(BrokerError::NoSuchTransaction)?.lock().stage(
                send,
                &self.broker,
                &mut self.turn,
            )
        };
        // A reply to a requester that has gone is not worth undoing the rest for.
        stage().inspect_err(|error| {
            if !matches!(error, BrokerError::NoSuchDestination(_)) {
                self.doom(id, error);
            }
        })
    }

    pub(super) fn attempt_commit(&mut self, transaction: &mut Transaction) -> Result<Applied, BrokerError> {
        if transaction.fate != Fate::Open {
            return Err(BrokerError::NoSuchTransaction);
        } else if let Some(cause) = transaction.failure.take() {
            return Err(self.fail_commit(transaction, cause));
        }
        let (sender, waiter) = (Some(&*transaction.sender), Some(&self.outbox));
        let applied = self
            .broker
            .carry_out(sender, waiter, &mut self.turn, |planner| transaction.plan(planner, &mut self.routes));
        if matches!(applied, Ok(Applied::Done)) {
            transaction.end(Fate::Committed, &self.broker, &mut self.turn);
        }
        applied.map_err(|error| {
            // It tells the sender that an earlier attempt has succeeded, so that it must not try again.
            let is_told = matches!(error, BrokerError::Duplicate(_)) && transaction.xid.is_none();
            let rolled_back = self.fail_commit(transaction, error.to_string());
            if is_told { error } else { rolled_back }
        })
    }

    pub(super) fn attempt_prepare(&mut self, branch: &mut Transaction) -> Result<Applied, BrokerError> {
        match (branch.fate, branch.failure.take()) {
            (Fate::Open, Some(cause)) => Err(self.fail_commit(branch, cause)),
            (Fate::Open, None) => branch
                .prepare(&self.broker, &self.outbox, &mut self.routes, &mut self.turn)
                .map_err(|error| self.fail_commit(branch, error.to_string())),
            // Another connection has prepared it meanwhile.
            (Fate::Prepared, _) => {
                self.turn.rely_on_log();
                Ok(Applied::Done)
            }
            _ => Err(BrokerError::NoSuchTransaction),
        }
    }

    pub(super) fn fail_commit(&mut self, transaction: &mut Transaction, cause: String) -> BrokerError {
        transaction.end(Fate::RolledBack, &self.broker, &mut self.turn);
        BrokerError::RolledBack(cause)
    }

    /// Whatever is said of a branch may rest on another connection's record, so it waits for the log.
    fn branch(&mut self, xid: &Xid) -> Result<SharedTransaction, BrokerError> {
        self.apply_gathered();
        let branch = self.broker.branches.lock().get(xid).cloned();
        // Waiting for its lock lets a step that another connection has under way reach the log first.
        branch.iter().try_for_each(|branch| self.check_branch(&branch.lock()))?;
        self.turn.rely_on_log();
        branch.ok_or(BrokerError::NoSuchTransaction)
    }

    fn take_part(&mut self, transaction: SharedTransaction) -> Result<TransactionId, BrokerError> {
        self.check_transaction_count()?;
        let id = transaction.lock().id;
        self.outbox.profile.note_transaction(&transaction, self.turn.now_ms);
        self.transactions.insert(id, transaction);
        Ok(id)
    }

    fn check_transaction_count(&self) -> Result<(), BrokerError> {
        check_limit(
            "the number of open transactions on a connection",
            self.transactions.len() + 1,
            TRANSACTIONS_PER_CLIENT_MAX,
        )
    }
}
