//! Commits. A transaction's steps are written together, and its commit once the broker has taken every one:
//! ActiveMQ would commit the rest of a transaction that it has refused a part of.

use trunkline_openwire::{AckType, TransactionInfo, TransactionOperation};

use super::convert;
use super::requests::Work;
use super::state::State;
use crate::transport::{Answer, Key, Reply, Tag, Transaction};
use crate::{Error, ErrorKind, Result};

pub(super) struct Committing {
    transaction: Transaction,
    answer: Answer,
    steps_left: usize,
    failure: Option<Error>,
    /// Whether a broker may have committed it.
    is_in_doubt: bool,
    /// Whether that was on an earlier socket.
    was_in_doubt: bool,
}

impl Committing {
    fn fail(self, cause: &Error, is_in_doubt: bool) {
        self.answer.give(Err(match cause.kind() {
            _ if is_in_doubt => Error::new(ErrorKind::InDoubt, format!("the commit's outcome is unknown: {cause}")),
            ErrorKind::RolledBack => cause.clone(),
            _ => Error::rolled_back(cause),
        }));
    }
}

impl State {
    pub fn commit(&mut self, transaction: Transaction) -> Reply {
        self.write_acknowledgements();
        let is_lost = |(key, tags): &(Key, Vec<Tag>)| {
            self.consumers.get(key).is_none_or(|consumer| tags.iter().any(|tag| consumer.ledger.is_lost(*tag)))
        };
        if transaction.acknowledged.iter().any(is_lost) {
            return Error::rolled_back("a message that it received went back when the connection was lost").into();
        }
        let (answer, reply) = Reply::later();
        self.start(Committing {
            transaction,
            answer,
            steps_left: 0,
            failure: None,
            is_in_doubt: false,
            was_in_doubt: false,
        });
        reply
    }

    fn start(&mut self, mut commit: Committing) {
        // No other transaction has it, since each writes a command.
        let number = self.requests.last_order + 1;
        let before = self.requests.awaited.len();
        commit.failure = self.write_steps(number, &commit.transaction).err();
        commit.steps_left = self.requests.awaited.len() - before;
        self.commits.insert(number, commit);
    }

    fn write_steps(&mut self, number: u64, transaction: &Transaction) -> Result<()> {
        let id = Some(self.ids.transaction(number));
        self.write_operation(number, TransactionOperation::Begin, Work::Step(number));
        for send in &transaction.sends {
            convert::write_message(send.outgoing(), id.clone(), &self.ids, &mut self.requests)?;
            self.requests.expect(Work::Step(number), None);
        }
        for (key, tags) in &transaction.acknowledged {
            let (Some(consumer), mut tags) = (self.consumers.get(key), &tags[..]) else { continue };
            while !tags.is_empty() {
                let run = consumer.ledger.run(tags);
                tags = &tags[run.as_ref().map_or(1, ExactSizeIterator::len)..];
                if let Some(run) = run {
                    self.requests.write(consumer.ack(run, AckType::Standard, id.clone()), true)?;
                    self.requests.expect(Work::Step(number), None);
                }
            }
        }
        Ok(())
    }

    fn write_operation(&mut self, number: u64, operation: TransactionOperation, work: Work) {
        let (connection_id, transaction_id) = (Some(self.ids.connection.clone()), Some(self.ids.transaction(number)));
        // The connection's login, which is larger, fitted a frame.
        drop(self.requests.write(TransactionInfo { connection_id, transaction_id, operation }, true));
        self.requests.expect(work, None);
    }

    pub fn step_done(&mut self, number: u64, result: Result<()>) {
        let Some(commit) = self.commits.get_mut(&number) else { return };
        commit.failure = commit.failure.take().or(result.err());
        commit.steps_left -= 1;
        match commit.failure.clone() {
            _ if commit.steps_left > 0 => {}
            None => {
                commit.is_in_doubt = true;
                self.write_operation(number, TransactionOperation::CommitOnePhase, Work::Commit(number));
            }
            Some(failure) => {
                self.write_operation(number, TransactionOperation::Rollback, Work::Once);
                self.commit_done(number, Err(failure));
            }
        }
    }

    pub fn commit_done(&mut self, number: u64, result: Result<()>) {
        let Some(commit) = self.commits.remove(&number) else { return };
        if let Err(cause) = result {
            let was_in_doubt = commit.was_in_doubt;
            return commit.fail(&cause, was_in_doubt);
        }
        for (key, tags) in &commit.transaction.acknowledged {
            let (Some(consumer), mut tags) = (self.consumers.get_mut(key), &tags[..]) else { continue };
            while !tags.is_empty() {
                let run = consumer.ledger.run(tags).unwrap_or_default();
                tags = &tags[run.len().max(1)..];
                consumer.ledger.held.drain(run);
            }
        }
        commit.answer.give(Ok(()));
    }

    /// Fails the commits that cannot start again. What they received has gone back. And only Trunkline is known to
    /// drop each send of a transaction that it has committed before, and only if that is persistent.
    pub fn interrupt_commits(&mut self, cause: &Error) {
        let is_trunkline = self.is_trunkline;
        let cannot_restart = |_: &u64, commit: &mut Committing| {
            let Transaction { sends, acknowledged } = &commit.transaction;
            let is_repeatable = is_trunkline && sends.iter().all(|send| send.message.is_persistent());
            !acknowledged.is_empty() || (commit.is_in_doubt && !is_repeatable)
        };
        for (_, commit) in self.commits.extract_if(cannot_restart) {
            let is_in_doubt = commit.is_in_doubt;
            commit.fail(cause, is_in_doubt);
        }
    }

    pub fn restart_commits(&mut self) {
        let mut commits = Vec::from_iter(self.commits.drain());
        commits.sort_unstable_by_key(|(number, _)| *number);
        for (_, commit) in commits {
            self.start(Committing { was_in_doubt: commit.is_in_doubt, ..commit });
        }
    }

    pub fn fail_commits(&mut self, cause: &Error) {
        for (_, commit) in self.commits.drain() {
            let is_in_doubt = commit.is_in_doubt;
            commit.fail(cause, is_in_doubt);
        }
    }
}
