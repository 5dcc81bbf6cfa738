//! XA: which branch a session works in, the steps that end one, and its time-out.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use trunkline_artemis::{NO_CORRELATION, Packet, Xid};
use trunkline_broker::{self as broker, BrokerError, Client, Fate, Sent, TransactionId};

use super::{Answer, Channel, Parked};
use crate::context::Context;

pub(super) const XA_OK: i32 = 0;
const XA_READ_ONLY: i32 = 3;
const XA_ROLLED_BACK: i32 = 100;
const XA_TIMED_OUT: i32 = 106;
const XA_NO_SUCH_BRANCH: i32 = -4;
const XA_OUT_OF_TURN: i32 = -6;
/// The transaction manager tries again later.
const XA_FAILED: i32 = -7;
const XA_DUPLICATE: i32 = -8;

/// After this long, a branch that has not been prepared is rolled back, unless its session has set another time.
const TIMEOUT_DEFAULT: Duration = Duration::from_secs(300);

/// The branches that this connection has taken part in, until they end.
#[derive(Default)]
pub(super) struct Branches {
    known: HashMap<broker::Xid, Branch>,
    /// No branch times out before this.
    pub deadline: Option<Instant>,
}

struct Branch {
    id: TransactionId,
    /// Set where it began.
    deadline: Option<Instant>,
    is_suspended: bool,
}

pub(super) struct Failure(i32, String);

impl From<BrokerError> for Failure {
    fn from(error: BrokerError) -> Self {
        let code = match error {
            BrokerError::RolledBack(_) => XA_ROLLED_BACK,
            BrokerError::NoSuchTransaction => XA_NO_SUCH_BRANCH,
            BrokerError::WrongPhase(_) => XA_OUT_OF_TURN,
            _ => XA_FAILED,
        };
        Self(code, error.to_string())
    }
}

pub(super) fn result(result: Result<i32, Failure>) -> Answer {
    let (is_error, code, text) = match result {
        Ok(code) => (false, code, None),
        Err(Failure(code, text)) => (true, code, Some(text)),
    };
    Answer::with(Packet::XaResult { is_error, code, text, correlation: NO_CORRELATION })
}

fn core_xid(xid: &Xid) -> broker::Xid {
    let Xid { format_id, branch_qualifier, global_id } = xid.clone();
    broker::Xid { format_id, global_id: global_id.into(), branch_qualifier: branch_qualifier.into() }
}

impl Branches {
    /// `None` for a packet that is not a request of XA's.
    pub fn step(&mut self, channel: &mut Channel, packet: &Packet<'_>, context: &mut Context) -> Option<Answer> {
        let client = &mut context.client;
        self.forget_ended(client);
        let done = |()| Sent::Done;
        let outcome = match packet {
            Packet::XaRecover {} => {
                let xids = client.prepared_branches().into_iter().map(|it| Xid {
                    format_id: it.format_id,
                    branch_qualifier: it.branch_qualifier.to_vec(),
                    global_id: it.global_id.to_vec(),
                });
                return Some(Answer::with(Packet::XaInDoubt { xids: xids.collect() }));
            }
            Packet::XaSetTimeout { seconds } => {
                channel.branch_timeout = (*seconds > 0).then(|| Duration::from_secs(seconds.unsigned_abs().into()));
                return Some(Answer::with(Packet::XaTimeoutSet { is_set: true }));
            }
            Packet::XaGetTimeout {} => {
                let seconds = channel.branch_timeout.unwrap_or(TIMEOUT_DEFAULT).as_secs() as i32;
                return Some(Answer::with(Packet::XaTimeout { seconds }));
            }
            Packet::XaStart { xid } => self.start(channel, xid, context).map(done),
            Packet::XaJoin { xid } | Packet::XaResume { xid } => self.join(channel, xid, client).map(done),
            Packet::XaFailed { xid } => self.enter(channel, xid, client).map(|(id, _)| {
                client.doom(id, &"its connection failed");
                Sent::Done
            }),
            Packet::XaSuspend {} => self.suspend(channel).map(done),
            Packet::XaEnd { xid, has_failed } => self.end(channel, xid, *has_failed, client).map(done),
            Packet::XaPrepare { xid } => match self.at_rest(channel, xid).map(|xid| client.prepare_branch(&xid)) {
                Ok(Ok(None)) => return Some(result(Ok(XA_READ_ONLY))),
                outcome => outcome.and_then(|prepared| Ok(prepared?.unwrap_or(Sent::Done))),
            },
            Packet::XaCommit { xid, is_one_phase } => {
                self.at_rest(channel, xid).and_then(|xid| Ok(client.commit_branch(&xid, *is_one_phase)?))
            }
            Packet::XaRollback { xid } => {
                channel.branch.take_if(|(current, _)| current == xid);
                client.roll_back_branch(&core_xid(xid)).map(done).map_err(Failure::from)
            }
            // XA forgets only heuristic decisions, and the broker makes none.
            Packet::XaForget { .. } => Err(BrokerError::NoSuchTransaction.into()),
            _ => return None,
        };
        Some(match outcome {
            Ok(Sent::Parked(ticket)) => Answer::Later(ticket, Parked::Branch),
            outcome => result(outcome.map(|_| XA_OK)),
        })
    }

    /// Rolls back the branch that a session is in, if it is in one.
    pub fn abandon(&mut self, channel: &mut Channel, client: &mut Client) {
        if let Some((xid, id)) = channel.branch.take()
            && client.branch_fate(id) == Some(Fate::Open)
        {
            // It fails only if another connection has just ended it.
            let _ = client.roll_back_branch(&core_xid(&xid));
        }
    }

    pub fn time_out(&mut self, context: &mut Context) {
        if self.deadline.is_none_or(|deadline| deadline > context.now) {
            return;
        }
        for branch in self.known.values_mut() {
            if branch.deadline.take_if(|deadline| *deadline <= context.now).is_some()
                && context.client.branch_fate(branch.id) == Some(Fate::Open)
            {
                tracing::warn!(peer = %context.entrance.address, "an XA branch has timed out, and is rolled back");
                context.client.rollback(branch.id);
            }
        }
        self.deadline = self.known.values().filter_map(|branch| branch.deadline).min();
    }

    /// Any connection may have ended them.
    fn forget_ended(&mut self, client: &mut Client) {
        self.known.retain(|_, branch| matches!(client.branch_fate(branch.id), Some(Fate::Open | Fate::Prepared)));
    }

    /// Returns the branch, and whether it is new.
    fn enter(
        &mut self,
        channel: &mut Channel,
        xid: &Xid,
        client: &mut Client,
    ) -> Result<(TransactionId, bool), Failure> {
        let key = core_xid(xid);
        let (id, is_new) = client.begin_branch(&key)?;
        self.known.entry(key).or_insert(Branch { id, deadline: None, is_suspended: false }).is_suspended = false;
        channel.branch = Some((xid.clone(), id));
        Ok((id, is_new))
    }

    fn start(&mut self, channel: &mut Channel, xid: &Xid, context: &mut Context) -> Result<(), Failure> {
        let duplicate = || Failure(XA_DUPLICATE, "a branch with this XID exists".into());
        if self.known.contains_key(&core_xid(xid)) {
            return Err(duplicate());
        }
        // A transaction manager that has timed a branch out may never end it.
        self.abandon(channel, &mut context.client);
        match self.enter(channel, xid, &mut context.client) {
            Ok((_, true)) => {}
            Ok((_, false)) | Err(Failure(XA_OUT_OF_TURN, _)) => {
                channel.branch = None;
                return Err(duplicate());
            }
            Err(failure) => return Err(failure),
        }
        let deadline = context.now + channel.branch_timeout.unwrap_or(TIMEOUT_DEFAULT);
        self.known.entry(core_xid(xid)).and_modify(|branch| branch.deadline = Some(deadline));
        self.deadline = Some(self.deadline.map_or(deadline, |earlier| earlier.min(deadline)));
        Ok(())
    }

    fn join(&mut self, channel: &mut Channel, xid: &Xid, client: &mut Client) -> Result<(), Failure> {
        if channel.branch.as_ref().is_some_and(|(current, _)| current != xid) {
            return Err(BrokerError::WrongPhase("the session works in another branch").into());
        } else if self.enter(channel, xid, client)?.1 {
            self.abandon(channel, client);
            return Err(BrokerError::NoSuchTransaction.into());
        }
        Ok(())
    }

    fn suspend(&mut self, channel: &mut Channel) -> Result<(), Failure> {
        let (xid, _) = channel.branch.take().ok_or(BrokerError::WrongPhase("the session works in no branch"))?;
        self.known.entry(core_xid(&xid)).and_modify(|branch| branch.is_suspended = true);
        Ok(())
    }

    fn end(&mut self, channel: &mut Channel, xid: &Xid, has_failed: bool, client: &mut Client) -> Result<(), Failure> {
        let was_current = channel.branch.take_if(|(current, _)| current == xid).is_some();
        match self.known.get_mut(&core_xid(xid)) {
            Some(branch) => {
                branch.is_suspended = false;
                if has_failed {
                    client.doom(branch.id, &"its work was ended as failed");
                }
                Ok(())
            }
            None if was_current => Err(Failure(XA_TIMED_OUT, "the branch has timed out, or was rolled back".into())),
            None => Err(BrokerError::NoSuchTransaction.into()),
        }
    }

    /// A branch is prepared or committed only once its work has ended.
    fn at_rest(&self, channel: &Channel, xid: &Xid) -> Result<broker::Xid, Failure> {
        let key = core_xid(xid);
        let is_current = channel.branch.as_ref().is_some_and(|(current, _)| current == xid);
        if is_current || self.known.get(&key).is_some_and(|branch| branch.is_suspended) {
            return Err(BrokerError::WrongPhase("its work has not been ended").into());
        }
        Ok(key)
    }
}
